"""The agent's steps (plan, code, analyze, summarize and the stop check) and their tools."""

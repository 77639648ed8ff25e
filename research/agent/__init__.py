"""The agent's steps: plan, code and analyze."""

"""`autolab mcp`: the CLI's commands as Model Context Protocol tools, for a person's own coding agent."""

"""`autolab install`: adding the skill and the MCP server to a coding agent's settings."""

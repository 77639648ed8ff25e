"""Running a person's own coding agent for a step, through the Agent Client Protocol (ACP)."""

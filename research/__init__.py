"""Everything that thinks: the agent and the tuner."""

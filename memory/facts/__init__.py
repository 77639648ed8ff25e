"""Long-term memory: one-sentence facts about a person, their work and their machines."""

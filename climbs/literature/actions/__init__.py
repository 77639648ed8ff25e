"""Changes to deep research and sources. Only actions write rows."""

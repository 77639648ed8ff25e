"""Pure functions about deep research and sources."""

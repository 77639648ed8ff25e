"""Database reads about deep research and sources."""

"""Database reads about experiments."""

"""Database reads about nodes and runs."""

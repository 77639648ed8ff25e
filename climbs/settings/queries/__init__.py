"""Database reads about a climb's settings."""

"""Database reads about a climb's progress."""

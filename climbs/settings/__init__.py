"""Creating and deleting a climb, and changing its settings and members."""

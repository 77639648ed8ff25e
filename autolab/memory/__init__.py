"""What a climb remembers."""

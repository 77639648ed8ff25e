"""Pure functions about a climb's progress."""

"""Changes to a climb's settings. Only actions write rows."""

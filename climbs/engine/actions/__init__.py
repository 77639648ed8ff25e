"""Changes to a climb's lifecycle. Only actions write rows."""

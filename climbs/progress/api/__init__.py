"""HTTP views for a climb's progress."""

"""HTTP views for a climb's settings."""

"""HTTP views for nodes and runs."""

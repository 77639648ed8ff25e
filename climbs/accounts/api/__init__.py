"""HTTP views for accounts."""

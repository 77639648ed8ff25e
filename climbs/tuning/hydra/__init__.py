"""What Hydra would load for a run, worked out from the text of its files."""

"""Small pure decisions over plain values."""

"""The pages of long-term facts."""

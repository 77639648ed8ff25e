"""Learning facts from idle threads, in the background."""

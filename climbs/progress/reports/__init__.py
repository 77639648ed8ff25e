"""What a climb found, to take away: a report, a table of its experiments, and its merges as patches."""

"""A climb's downloads: a report, a table of its experiments, and its merges as patches."""

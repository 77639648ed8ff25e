"""The Django app that stores climbs, jobs, runs and nodes, with the rules for verdicts, git and access."""

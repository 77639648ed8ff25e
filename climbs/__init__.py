"""The record and its rules: climbs, jobs, runs, nodes, verdicts, git and access."""

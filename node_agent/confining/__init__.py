"""Confined runs: `--confine`.

policy.py     which runs this node confines, and what they may touch
recipes.py    a run's command line under bubblewrap or Landlock
downloads.py  the cache for models that a confined run downloads
blocked.py    what the sandbox stopped, and how to allow it
probe.py      choosing a sandbox that works on this machine, with its GPUs
"""

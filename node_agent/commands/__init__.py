"""The agent's shell: short commands that a node runs in a sandbox, beside its runs. They never give a score.

service.py    claims commands from the server, and gives each a folder and any GPUs
claimed.py    one command, from its claim to its report
scratch.py    its work tree and Python environment
reading.py    what it may read, and the environment variables that it gets
hiding.py     where the climb's hidden files are, outside its tree
sandbox.py    its command line under bubblewrap or Landlock
"""

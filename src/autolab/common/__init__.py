"""What the server, the node agent and the CLI all need. Nothing here imports Django."""

"""A long climb whose server, nodes and links fail at random."""

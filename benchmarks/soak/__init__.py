"""A long climb whose server, broker and nodes are killed at random."""

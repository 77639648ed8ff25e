"""A climb's code on the pages: reading it, and changing it with no workspace."""

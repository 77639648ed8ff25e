"""One module for each group of commands. They import little at the top, so that `--help` is quick."""

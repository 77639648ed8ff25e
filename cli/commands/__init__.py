"""One module for each group of commands. Slow imports go inside functions, so that `--help` is quick."""

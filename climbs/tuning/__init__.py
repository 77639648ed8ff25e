"""Finding and setting the values that `--tune` names, in files and in the run command."""

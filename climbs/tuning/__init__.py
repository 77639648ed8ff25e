"""Finding and setting the numbers that `--tune` names, in files and in the run command."""

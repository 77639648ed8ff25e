"""The launcher, which starts and stops Slurm jobs and cloud machines from a host that has the credentials."""

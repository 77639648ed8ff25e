"""Deep research jobs and the sources that they cite. The searching is done in `autolab.research`."""

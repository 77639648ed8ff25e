"""Deep research, and the sources that a climb has found."""

"""A person's folder, tied to a climb. Its git data is in `.autolab/`; their own `.git` is only ever read."""

"""A workspace: a user's folder linked to a climb. Its git data is in `.autolab/`; their `.git` is never written."""

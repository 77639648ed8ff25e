"""Changes to threads and messages. Only actions write rows."""

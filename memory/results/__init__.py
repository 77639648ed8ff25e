"""Reading a table of old results. Nothing here touches the database."""

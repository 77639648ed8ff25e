"""Every change to the record. Nothing outside this package writes a row."""

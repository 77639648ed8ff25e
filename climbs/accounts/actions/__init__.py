"""Changes to accounts. Only actions write rows."""

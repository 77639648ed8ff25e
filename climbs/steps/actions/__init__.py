"""Changes to steps and notifications. Only actions write rows."""

"""The server's half of `autolab doctor`."""

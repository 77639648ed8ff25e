"""Every change to long-term memory."""

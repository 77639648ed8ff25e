"""What all API views share. A view validates its input and calls one action or query."""

"""Users, their tokens, invitations, and approving a login in the browser."""

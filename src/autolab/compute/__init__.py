"""The launcher, which borrows and rents machines where the credentials are."""

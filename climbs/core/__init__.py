"""Code that the other subpackages share: access checks, errors, locks, uploads and the API's base classes."""

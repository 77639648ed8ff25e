"""What every subject needs: access checks, errors, locks, uploads and the base classes of the API."""

"""Encrypting stored secrets with a key derived from the server's SECRET_KEY."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac


def _cipher() -> Fernet:
    material = salted_hmac("stored secrets", "", secret=settings.SECRET_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(material))


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(ciphertext: str) -> str | None:
    """Return None if the text was encrypted under a different SECRET_KEY."""
    try:
        return _cipher().decrypt(ciphertext).decode()
    except InvalidToken:
        return None

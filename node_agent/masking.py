"""Masking a climb's secrets in all that leaves the node. A mask is as long as its secret, so offsets stay valid."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

MIN_LINE_BYTES = 6
FRAGMENT_CHARACTERS = 12


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._texts = list(secrets)
        # Each line of a secret is masked on its own too, since a logger may put a prefix before each.
        lines = {line.strip().encode() for text in self._texts for line in text.splitlines()}
        self._secrets = {text.encode() for text in self._texts} | {s for s in lines if len(s) >= MIN_LINE_BYTES}
        self._max_secret_bytes = max(map(len, self._secrets), default=0)

    @property
    def has_secrets(self) -> bool:
        return bool(self._secrets)

    def mask(self, data: bytes) -> bytes:
        masked = bytearray(data)
        for secret in self._secrets:
            at = -1
            while (at := data.find(secret, at + 1)) >= 0:
                masked[at : at + len(secret)] = b"*" * len(secret)
        return bytes(masked)

    def read(self, path: Path, offset: int, size: int, *, is_growing: bool = False) -> bytes:
        """Read part of a file, masked.

        If it is still growing, an ending that may be the start of a secret is withheld.
        """
        start = max(0, offset - self._max_secret_bytes)
        with path.open("rb") as file:
            file.seek(start)
            window = file.read(offset - start + size + self._max_secret_bytes)
        settled = len(window) - (self._partial_secret_bytes(window) if is_growing else 0)
        return self.mask(window)[offset - start : min(settled, offset - start + size)]

    def _partial_secret_bytes(self, data: bytes) -> int:
        ends = (data[-length:] for length in range(min(len(data), self._max_secret_bytes - 1), 0, -1))
        return next((len(end) for end in ends if any(s.startswith(end) and s != end for s in self._secrets)), 0)

    def within(self, value: Any) -> Any:
        """A copy of a JSON-like value with the secrets masked in every string and key."""
        if isinstance(value, dict):
            return {self.within(key): self.within(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.within, value))
        return self._mask_excerpt(value) if isinstance(value, str) else value

    def _mask_excerpt(self, text: str) -> str:
        """Mask a text that may have been cut in the middle of a secret, so fragments of secrets are masked too."""
        characters = list(text)
        for at in range(len(text) - FRAGMENT_CHARACTERS + 1 if self._texts else 0):
            if any(text[at : at + FRAGMENT_CHARACTERS] in secret for secret in self._texts):
                characters[at : at + FRAGMENT_CHARACTERS] = "*" * FRAGMENT_CHARACTERS
        return self.mask("".join(characters).encode(errors="replace")).decode(errors="replace")

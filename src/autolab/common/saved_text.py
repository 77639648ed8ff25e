"""The text of a file, however a person's editor or spreadsheet saved it."""

import json
from typing import IO

from autolab.common.errors import Refused
from autolab.common.figures import size_in_words

MAX_TABLE_BYTES = 4 * 1024**2

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook, a Word file or an archive",
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file",
    b"%PDF": "a PDF",
    b"{\\rtf": "rich text",
    b"\x1f\x8b": "compressed",
    b"PAR1": "a Parquet file",
}


def read_text(file: IO[bytes], name: str, max_bytes: int) -> str:
    """Decode a text file, with no byte order mark and with every line ending as \\n."""
    content = file.read(max_bytes + 1)
    for start, what in _NOT_TEXT.items():
        if content.startswith(start):
            raise Refused(f"{name} is {what}. Save it as plain text, or a table as CSV.")
    if len(content) > max_bytes:
        raise too_large(name, max_bytes)
    try:
        text = content.decode(encoding_of(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refused(f"Line {line} of {name} is not UTF-8 or UTF-16 text. Save the file as UTF-8.") from error
    if "\0" in text:
        raise Refused(f"{name} holds NUL bytes, so it is not plain text. Save it as UTF-8.")
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def too_large(name: str, max_bytes: int) -> Refused:
    return Refused(f"{name} is larger than {size_in_words(max_bytes)}. Split it, or keep only what matters.")


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, by the byte order mark or else the first character. JSON's rule works for any text."""
    return json.detect_encoding(content)

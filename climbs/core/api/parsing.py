"""A JSON parser that rejects deep nesting, and strings that PostgreSQL or SQLite cannot store."""

import re
from collections.abc import Mapping
from typing import IO, Any

from rest_framework import parsers
from rest_framework.exceptions import ParseError

MAX_DEPTH = 32
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} deep."


class JSONParser(parsers.JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            # JSON is always UTF-8. Ignore the request's charset, which could name any Python codec.
            data = super().parse(stream, media_type, {**(parser_context or {}), "encoding": "utf-8-sig"})
        except RecursionError as error:
            raise ParseError(_TOO_DEEP) from error
        except ParseError as error:
            raise ParseError(f"The request is not valid JSON: {error.__context__}.") from error
        _check(data, "", MAX_DEPTH)
        return data


def _check(value: object, field: str, depth_left: int) -> None:
    if isinstance(value, str) and _NOT_TEXT.search(value):
        raise ParseError(f"{field or 'The JSON'} contains a NUL or an unpaired surrogate, which is not valid text.")
    if isinstance(value, dict | list) and not depth_left:
        raise ParseError(_TOO_DEEP)
    if isinstance(value, dict):
        for name, inner in value.items():
            _check(name, field, 0)
            _check(inner, field or name, depth_left - 1)
    elif isinstance(value, list):
        for inner in value:
            _check(inner, field, depth_left - 1)

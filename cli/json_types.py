"""The type of an object in the JSON that the server sends."""

from typing import Any

Json = dict[str, Any]

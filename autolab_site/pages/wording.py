"""The actions' messages name a setting by its flag. A form shows them with the label of its field instead."""

import re

from autolab.site.pages import fields
from autolab.site.pages.forms import Field

_FIELDS = [
    field
    for value in vars(fields).values()
    for field in (value if isinstance(value, list) else [value])
    if isinstance(field, Field)
]
_BY_FLAG = {"--" + re.sub("_(s|usd)$", "", field.name).replace("_", "-"): field for field in _FIELDS}
_BY_FLAG["--folder"] = _BY_FLAG["--folders"]
# A command in backticks is matched whole, and so left as it is.
_FLAG = re.compile(r"`[^`\n]*`|(?<!\S)--[a-z][a-z-]*(?![\w=])")


def with_labels(message: str) -> str:
    return _FLAG.sub(lambda flag: f"“{_BY_FLAG[flag[0]].label}”" if flag[0] in _BY_FLAG else flag[0], message)


def field_named_in(message: str) -> str:
    """The name of the first field whose flag is in the message, or an empty string."""
    return next((_BY_FLAG[flag].name for flag in _FLAG.findall(message) if flag in _BY_FLAG), "")

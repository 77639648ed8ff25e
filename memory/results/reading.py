"""Finding the table in a file."""

import re

from autolab.common.errors import Refused
from autolab.memory.results.delimited import from_delimited
from autolab.memory.results.json_rows import from_json
from autolab.memory.results.nested import with_dictionaries_spread
from autolab.memory.results.table import Table, check_size

_COMMENT = re.compile(r"(?m)^[ \t]*(?://|#|```).*")


def table_in(text: str) -> Table:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    uncommented = _COMMENT.sub("", text)
    is_json = re.match(r'\s*(?:\{\s*["\'}]|\[\s*[{\]])', uncommented)
    table = from_json(uncommented) if is_json else from_delimited(text)
    table = with_dictionaries_spread(table)
    if not table.rows or not table.headers:
        raise Refused("It has no rows of results.")
    check_size(len(table.rows), len(table.headers))
    return table

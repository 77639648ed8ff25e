import re
from pathlib import Path

import autolab

POSSESSIVE_GROUP = re.compile(r"((?<!\\)\)|\{_?[A-Z_]+\})([*+?]|\{\{?[\d,]+\}\}?)\+")


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 has, matches `(?:x)*+` wrongly. `(?>(?:x)*)` means the same."""
    assert POSSESSIVE_GROUP.search("(?:x)*+")
    sources = [path for package in Path(autolab.__file__).parent.iterdir() for path in package.resolve().rglob("*.py")]
    assert any(path.name == "supervisor.py" for path in sources)
    assert [path.name for path in sources if POSSESSIVE_GROUP.search(path.read_text())] == []

"""Settings in YAML. The document is parsed and never constructed, so any tag is allowed and none is run."""

import re
from collections.abc import Iterator

import yaml

from autolab.climbs.tuning.numbers import parse_number
from autolab.climbs.tuning.settings import Setting, Unreadable, dotted
from autolab.climbs.tuning.values import OPAQUE, Opaque, Value, as_value

_CONTROL_CHARACTER = re.compile("[\x7f-\x9f]")  # What Windows' curly quotes become when read as Latin-1.
_TAB_BEFORE_COMMENT_OR_END = re.compile(r"(?<![ \t])[ \t]+(?=#|\r|$)|(?<=:)\t+", re.MULTILINE)
_OCTAL = re.compile(r"[-+]?0[0-9_]+")
_HYDRA_GROUP = re.compile(r"defaults\.[0-9]+\.(?:(?:optional|override) +)*/?(\S+)")
_TAG = "tag:yaml.org,2002:"


def read_yaml(text: str) -> list[Setting]:
    try:
        documents = list(yaml.compose_all(_as_pyyaml_accepts(text), Loader=yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise Unreadable(f"{line}{error.problem}") from error
    except yaml.YAMLError as error:
        raise Unreadable(str(error).splitlines()[0]) from error
    return [setting for index, root in enumerate(documents) for setting in _walk(root, "", index, set())]


def reads_as_text(word: str) -> bool:
    """Whether a word can go without quotes. Between them, YAML's versions give `no`, `y` and `0o7` other types."""
    return word[0].isalpha() and len(word) > 1 and isinstance(yaml.safe_load(word), str)


def _as_pyyaml_accepts(text: str) -> str:
    """Replace the characters that PyYAML rejects, one for one, so that offsets still match `text`."""
    spaced = _TAB_BEFORE_COMMENT_OR_END.sub(lambda blank: " " * len(blank[0]), text)
    return _CONTROL_CHARACTER.sub("?", spaced)


def _walk(node: yaml.Node, name: str, document: int, seen: set[int]) -> Iterator[Setting]:
    is_alias = id(node) in seen  # An alias shares its anchor's text, so it cannot be set by itself.
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode) and not is_alias:
        yield _scalar(node, name, document)
        return
    yield Setting(name, OPAQUE)
    for key, child in [] if is_alias else _children(node):
        yield from _walk(child, dotted(name, key), document, seen)


def _children(node: yaml.Node) -> list[tuple[object, yaml.Node]]:
    if isinstance(node, yaml.SequenceNode):
        return list(enumerate(node.value))
    return [(key.value, child) for key, child in node.value if isinstance(key, yaml.ScalarNode)]


def _scalar(node: yaml.ScalarNode, name: str, document: int) -> Setting:
    value, end = _value(node), node.end_mark.index
    length = len(node.value) + (2 if node.style else 0)
    start = node.start_mark.index if value is OPAQUE else end - length  # A node starts at its anchor or tag.
    aliases = (group[1], f"defaults.{group[1]}") if (group := _HYDRA_GROUP.fullmatch(name)) else ()
    return Setting(name, value, start, end, aliases=aliases, branch=(document,))


def _value(node: yaml.ScalarNode) -> Value | Opaque:
    if node.style in ("|", ">") or not node.value or (not node.style and _OCTAL.fullmatch(node.value)):
        return OPAQUE
    if not node.style and (number := parse_number(node.value)) is not None:
        return number
    if node.tag == f"{_TAG}bool":
        return node.value.lower() in ("true", "yes", "on")
    if node.tag == f"{_TAG}null":
        return None
    return as_value(node.value) if node.tag == f"{_TAG}str" else OPAQUE

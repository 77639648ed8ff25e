"""Settings in YAML. The document is parsed and never constructed, so any tag is allowed and none is run."""

import re
from collections.abc import Iterator

import yaml

from autolab.climbs.tuning.numbers import parse_number
from autolab.climbs.tuning.settings import Setting, Unreadable, dotted

_CONTROL_CHARACTER = re.compile("[\x7f-\x9f]")  # What Windows' curly quotes become when read as Latin-1.
_TAB_BEFORE_COMMENT_OR_END = re.compile(r"(?<![ \t])[ \t]+(?=#|\r|$)|(?<=:)\t+", re.MULTILINE)
_OCTAL = re.compile(r"[-+]?0[0-9_]+")


def read_yaml(text: str) -> list[Setting]:
    try:
        documents = list(yaml.compose_all(_as_pyyaml_accepts(text), Loader=yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise Unreadable(f"{line}{error.problem}") from error
    except yaml.YAMLError as error:
        raise Unreadable(str(error).splitlines()[0]) from error
    return [setting for index, root in enumerate(documents) for setting in _walk(root, "", index, set())]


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
    yield Setting(name, None)
    for key, child in [] if is_alias else _children(node):
        yield from _walk(child, dotted(name, key), document, seen)


def _children(node: yaml.Node) -> list[tuple[object, yaml.Node]]:
    if isinstance(node, yaml.SequenceNode):
        return list(enumerate(node.value))
    return [(key.value, child) for key, child in node.value if isinstance(key, yaml.ScalarNode)]


def _scalar(node: yaml.ScalarNode, name: str, document: int) -> Setting:
    end = node.end_mark.index
    is_plain = node.style is None and not _OCTAL.fullmatch(node.value)
    number = parse_number(node.value) if is_plain else None
    start = end - len(node.value) if is_plain else node.start_mark.index  # A node starts at its anchor or tag.
    return Setting(name, number, start, end, branch=(document,))

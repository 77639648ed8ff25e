"""Markdown from people and models, as HTML that runs nothing and loads nothing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from autolab.common.text import plain

References = Sequence[Mapping[str, Any]]

_LINKABLE = re.compile(
    r"\[(?P<numbers>\d{1,3}(?:, ?\d{1,3})*)\]|https?://(?:[^\s<>()\"]|\([^\s<>()]*\))+(?<![.,;:!?'\]])"
)
_BLOCKS = "p br hr h1 h2 h3 h4 h5 h6 blockquote pre ul ol li table thead tbody tr th td"
_CLEANER = nh3.Cleaner(
    tags={*_BLOCKS.split(), "a", "code", "em", "strong", "s"},
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    allowed_classes={"a": {"citation"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def to_html(text: str, references: References = ()) -> str:
    """`[1]` links to the first reference. HTML is shown as text, and an image becomes a link to it."""
    parser = _CITING if references else _PLAIN
    return _CLEANER.clean(parser.render(plain(text), {"cited": references}))


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _add_links(state: StateCore) -> None:
    for block in state.tokens:
        if block.children:
            block.children = list(_with_links(block.children, state.env["cited"]))


def _with_links(tokens: list[Token], references: References) -> Iterator[Token]:
    is_in_link = False
    for token in tokens:
        is_in_link = token.type == "link_open" or (is_in_link and token.type != "link_close")
        if token.type == "image":
            label = token.content or "image"
            yield from [_text(label)] if is_in_link else _link(label, href=str(token.attrs["src"]))
        elif token.type == "text" and not is_in_link:
            yield from _linked(token.content, references)
        else:
            yield token


def _linked(text: str, references: References) -> Iterator[Token]:
    done = 0
    for found in _LINKABLE.finditer(text):
        yield _text(text[done : found.start()])
        yield from _citations(found, references) if found["numbers"] else _link(found[0], href=found[0])
        done = found.end()
    yield _text(text[done:])


def _citations(found: re.Match[str], references: References) -> Iterator[Token]:
    numbers = [int(number) for number in found["numbers"].split(",")]
    if not all(1 <= n <= len(references) and is_web_address(references[n - 1].get("url", "")) for n in numbers):
        yield _text(found[0])
        return
    for number in numbers:
        cited = references[number - 1]
        yield from _link(f"[{number}]", **{"href": cited["url"], "title": cited.get("title", ""), "class": "citation"})


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _link(label: str, **attributes: str) -> list[Token]:
    return [Token("link_open", "a", 1, attrs=dict(attributes)), _text(label), Token("link_close", "a", -1)]


def _parser(*without: str) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"maxNesting": 20}).disable(list(without))
    parser.core.ruler.push("add_links", _add_links)
    return parser


_PLAIN = _parser()
# Otherwise a line such as "[1]: https://..." in the text would decide where a citation leads.
_CITING = _parser("reference")

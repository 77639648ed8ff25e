"""A search result, in the same form for every service."""

import html
import re
from dataclasses import dataclass, field

from autolab.climbs.literature.rules.links import Link, link_of
from autolab.common.text import plain

HITS = 8
MAX_WORDS = 10
_MARKUP = re.compile(r"</?(?:\w+:\w+|i|b|em|strong|su[bp]|scp|span|p|br|tt|u)\b[^<>]*>")
_STOP_WORDS = """a an and andnot are as at be by can do does for from how in is it not of on or that the to vs what when
    which why with"""


@dataclass
class Hit:
    url: str
    title: str
    abstract: str = ""
    snippet: str = ""
    """A search engine's excerpt. It is shown to the model, but is not the source's text and cannot be quoted."""
    year: str = ""
    authors: list[str] = field(default_factory=list)
    citations: int | None = None
    published_as: str = ""
    """The DOI of a preprint's published version."""
    text_url: str = ""
    """Where a free copy is."""
    is_retracted: bool = False
    is_first_hand: bool = False
    """Whether the title comes from the site that the URL points to, and not from a third-party index."""

    def __post_init__(self) -> None:
        self.url, self.text_url, self.published_as = plain(self.url), plain(self.text_url), plain(self.published_as)
        self.title, self.abstract = tidy(self.title)[:500], tidy(self.abstract)[:5000]
        self.snippet, self.year, self.authors = tidy(self.snippet), tidy(self.year), list(map(tidy, self.authors[:4]))

    @property
    def link(self) -> Link:
        return link_of(self.url)

    @property
    def alias(self) -> str:
        published = link_of(self.published_as)
        return published.key if published.doi and self.link.arxiv_id else ""


def tidy(text: str) -> str:
    return " ".join(plain(html.unescape(_MARKUP.sub("", text))).split())


def keywords(query: str) -> list[str]:
    """Drop stop words and punctuation: paper searches require every word, and some read "-" or ":" as syntax."""
    words = re.findall(r"[^\W_]+(?:\.\d+)*", query.lower())
    return list(dict.fromkeys(word for word in words if word not in _STOP_WORDS.split()))[:MAX_WORDS]

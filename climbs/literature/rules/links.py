"""Normalizing URLs to one key per source. A paper has many URLs: abstract, PDF, versions, DOI and mirrors."""

import hashlib
import re
from dataclasses import dataclass
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

MAX_KEY_LENGTH = 400
_ARXIV_ID = r"(?:(?P<new>\d{4}\.\d{4,5})|(?P<archive>[a-z-]+)(?:\.[a-z-]+)?/(?P<old>\d{7}))(?P<version>v\d{1,3})?"
_ARXIV_SITE = (
    r"(?:(?:export\.|ar5iv\.labs\.)?arxiv|ar5iv|alphaxiv)\.org/(?:abs|pdf|html|overview)/"
    r"|(?:huggingface|hf)\.co/papers/"
)
_ARXIV = re.compile(rf"(?:{_ARXIV_SITE}|arxiv: ?|10\.48550/arxiv\.)?{_ARXIV_ID}(?:\.pdf)?", re.ASCII)
_DOI = re.compile(r"(?:(?:dx\.)?doi\.org/|doi: ?)?(10\.\d{4,9}/\S+)", re.ASCII)
_TRACKING = re.compile(r"utm_.*|fbclid|gclid")


@dataclass(frozen=True)
class Link:
    key: str
    """The same for every address of one source."""
    url: str
    """The canonical URL. Empty if the text is not an address."""
    arxiv_id: str = ""
    version: str = ""
    doi: str = ""


def link_of(address: str) -> Link:
    """Parse a URL, DOI or arXiv id. Any other text is accepted too, since people's references are stored as written."""
    address = address.strip().removeprefix("<").removesuffix(">")
    parts = _web_address(address)
    place = unquote(_host(parts) + parts.path if parts else address).lower().rstrip("/.")
    doi = _DOI.fullmatch(place)
    if found := _ARXIV.fullmatch(doi[1] if doi else place):
        name, version = found["new"] or f"{found['archive']}/{found['old']}", found["version"] or ""
        return Link(f"arxiv:{name}", f"https://arxiv.org/abs/{name}{version}", arxiv_id=name, version=version)
    if doi:
        spelled = quote(doi[1], safe="/():;", errors="replace")
        return Link(_shorten_key(f"doi:{spelled}"), f"https://doi.org/{spelled}", doi=doi[1])
    if parts is None:
        return Link(_shorten_key(f"text:{quote(address.lower(), errors='replace')}"), "")
    return Link(_shorten_key(_page_key(parts)), parts._replace(fragment="").geturl())


def _web_address(address: str) -> SplitResult | None:
    lacks_scheme = re.match(r"(?i)(?:[a-z0-9-]{1,63}\.){1,9}[a-z]{2,24}(?:/\S*)?$", address)
    try:
        parts = urlsplit(f"https://{address}" if lacks_scheme else address)
        return parts if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 else None
    except ValueError:
        return None


def _host(parts: SplitResult) -> str:
    port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    return (parts.hostname or "").removeprefix("www.") + port


def _page_key(parts: SplitResult) -> str:
    query = sorted(pair for pair in parse_qsl(parts.query, keep_blank_values=True) if not _TRACKING.fullmatch(pair[0]))
    place = quote(_host(parts) + unquote(parts.path).rstrip("/"), safe="/:", errors="replace")
    return f"web:{place}?{urlencode(query, errors='replace')}".removesuffix("?")


def _shorten_key(key: str) -> str:
    return key if len(key) <= MAX_KEY_LENGTH else f"{key[:100]}#{hashlib.sha256(key.encode()).hexdigest()}"

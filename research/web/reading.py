"""Reading a source: its real title, and as much of its text as is available."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from autolab.climbs.core.connections import release_connection
from autolab.climbs.literature.rules.links import Link, link_of
from autolab.research.web import arxiv, records
from autolab.research.web.cache import cached
from autolab.research.web.failures import Unavailable, WebFailure
from autolab.research.web.fetch import Download, fetch, require_readable
from autolab.research.web.formats import Document, Passage, decoded, document, sections
from autolab.research.web.hits import Hit

PARSE_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class Reading:
    titles: list[str]
    passages: list[Passage]
    record: Hit | None = None
    problem: str = ""
    """Why the full text is missing, if it is."""


def read(link: Link) -> Reading:
    """A paper's title is taken from its record, where there is one, and not from the layout of its first page."""
    record = _record_if_any(link)
    try:
        found = _text_of(link)
    except WebFailure as error:
        if record is None:
            raise
        return Reading([record.title], [], record, str(error))
    return Reading([record.title] if record else found.titles or [_file_name(link)], found.passages, record)


def identify(link: Link) -> Reading:
    """Find a source's real title, fetching its text only if it has no arXiv or DOI record."""
    if record := _record_if_any(link):
        return Reading([record.title], [], record)
    found = _text_of(link)
    return Reading(found.titles or [_file_name(link)], found.passages)


def _record_if_any(link: Link) -> Hit | None:
    try:
        return records.record_of(link) if link.arxiv_id or link.doi else None
    except Unavailable:
        return None


def _file_name(link: Link) -> str:
    parts = urlsplit(link.url)
    return document([unquote(parts.path.rstrip("/").rpartition("/")[2]), parts.netloc], []).titles[0]


def _text_of(link: Link) -> Document:
    if link.doi and (copy := link_of(records.free_copy_of(link))).url:
        try:
            return _document_at(copy)
        except WebFailure:
            pass  # The publisher's own page may still do.
    return _document_at(link)


def _document_at(link: Link) -> Document:
    if link.arxiv_id:
        return cached(Document, ["text", link.url], lambda: parse(Download(arxiv.pdf(link), "application/pdf")))
    require_readable(link.url)  # Checked first, so that a host that is no longer allowed is not served from the cache.
    return cached(Document, ["text", link.url], lambda: parse(fetch(link.url)))


def parse(download: Download) -> Document:
    """Extract the text. PDFs are also detected by their first bytes, since servers often send a wrong content type."""
    media_type, start = download.content_type.partition(";")[0].strip().lower(), download.content[:1024].lower()
    if b"%pdf-" in start[:100] or media_type == "application/pdf":
        return _parse_in_subprocess("pdf", download)
    if "html" in media_type or (not media_type and b"<html" in start):
        return _parse_in_subprocess("html", download)
    if not re.fullmatch(r"text/.*|application/(.*\+)?(json|xml|yaml|toml)", media_type):
        raise Unavailable("It is not a web page, a PDF or text.")
    text = decoded(download.content, download.content_type).replace("\r\n", "\n")
    # In code, a line that starts with # is a comment.
    passages = sections(text) if "markdown" in media_type else [("", text)]
    return document([text.strip()[:300].partition("\n")[0].strip("# ")], passages)


def _parse_in_subprocess(kind: str, download: Download) -> Document:
    """A malformed file can hang or crash a parser, and parsers use much memory. The subprocess gets no API keys."""
    limits = [download.content_type.encode("ascii", "ignore").decode().replace("\0", "")[:200], str(PARSE_TIMEOUT_S)]
    command = [sys.executable, "-P", "-m", "autolab.research.web.formats", kind, *limits]
    environment = {name: os.environ[name] for name in ("HOME", "PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ}
    release_connection()
    try:
        done = subprocess.run(
            command, input=download.content, capture_output=True, timeout=PARSE_TIMEOUT_S, env=environment, check=True
        )
    except subprocess.TimeoutExpired as error:
        raise Unavailable(f"The {kind.upper()} took too long to read.") from error
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"The {kind.upper()} could not be read. It may be damaged or locked.") from error
    return document(**json.loads(done.stdout))

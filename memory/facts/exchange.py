"""The export format, and reading either that or notes that someone pasted."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from autolab.common.errors import Refused
from autolab.common.sentences import sentences
from autolab.common.text import plain
from autolab.memory.facts import wording
from autolab.memory.facts.models import Category, Fact

FORMAT = "autolab-facts"
MAX_CHARACTERS = 2_000_000
MAX_ENTRIES = 2000
PROMPT_FOR_ANOTHER_ASSISTANT = (
    "List what you remember about me and my work. Write one short sentence for each fact, as a bullet. Group them "
    "under Markdown headings of the form '## Category: subject', where the category is one of Profile, Preferences, "
    "Topics, Areas of work, People and Environments. Write nothing else."
)

_JSON = re.compile(r'[\ufeff\s]*(?:```\w*\s*)?(?:\{|\[\s*[{"])')
_BULLET = re.compile(r"\A(?:[-*+\u2022\u2013]|\d+[.)])\s+(?:\[[ x]\]\s+)?")
_HEADING = re.compile(r"#{1,6}\s*(.+?)[\s#:]*|\*\*([^*]+?):?\*\*:?|([^.!?]{1,60}):")
_ABBREVIATION = re.compile(r"\b(Dr|Prof|Mr|Mrs|Ms|St|Univ|Dept|No|approx|[A-Z])\. ")
_CATEGORY_PATTERNS = {
    Category.PREFERENCES: r"prefer|\blikes?\b|\bwants?\b|always|never|\bstyle",
    Category.PEOPLE: r"people|colleague|contact|advis[oe]r|supervisor|collaborat|works? with",
    Category.ENVIRONMENTS: r"environment|machine|cluster|\bgpu|slurm|python|cuda|laptop|server|setup|\b[ah]100",
    Category.AREAS: r"\bareas?\b|project|paper|thesis|working on",
    Category.PROFILE: r"profile|about (?:me|you)|\bname\b|student|professor|engineer|researcher|works? at",
    Category.TOPICS: r"topic|interest",
}


@dataclass(frozen=True)
class Entry:
    text: str
    category: str
    subject: str
    is_of_a_climb: bool = False


def export(facts: Iterable[Fact]) -> dict[str, Any]:
    """The export has no timestamp of its own, so the same facts always give the same file."""
    documents: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for fact in facts:
        entry = {"text": fact.text, "source": fact.source, "stated_at": fact.stated_at.isoformat()}
        documents.setdefault(tuple(fact.document.path.split("/")), []).append(entry)
    listed = [
        {"scope": scope, "category": category, "subject": subject, "facts": entries}
        for (scope, category, subject), entries in sorted(documents.items())
    ]
    return {"format": FORMAT, "version": 1, "documents": listed}


def is_export(content: str) -> bool:
    """Any JSON counts, so that another program's export is refused instead of being split up as notes."""
    return bool(_JSON.match(content) or re.search(rf'"format":\s*"{FORMAT}"', content))


def entries_in(content: str) -> list[Entry]:
    if len(content) > MAX_CHARACTERS:
        raise Refused(f"That has {len(content):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    entries = _parse_export(content) if is_export(content) else list(_parse_notes(plain(content).lstrip("\ufeff")))
    if not entries and not is_export(content):
        raise Refused("There are no facts in that. Give an export, or notes with one fact on each line.")
    if len(entries) > MAX_ENTRIES:
        raise Refused(f"That has {len(entries):,} facts, and the limit is {MAX_ENTRIES:,}.")
    return entries


def _parse_export(content: str) -> list[Entry]:
    try:
        given = json.loads(content[content.index("{") : content.rindex("}") + 1])  # It may be pasted in a fence.
        if (given["format"], str(given["version"])) != (FORMAT, "1"):
            raise Refused("That is not an export that this version of AutoLab can read. Paste it as plain notes.")
        return [
            Entry(fact["text"].strip(), Category(item["category"]), item["subject"].strip(), item["scope"] == "climb")
            for item in given["documents"]
            for fact in item["facts"]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Refused(
            "That is not a whole export of AutoLab's facts. Export it again, or paste plain notes."
        ) from error


def _parse_notes(content: str) -> Iterator[Entry]:
    category, subject = "", ""
    for line in (" ".join(line.split()) for line in content.splitlines()):
        if heading := len(line) < 200 and _HEADING.fullmatch(line):
            category, subject = _category_and_subject(next(filter(None, heading.groups())))
        elif not line.startswith("```"):
            for text in _sentences_of(_BULLET.sub("", line).replace("**", "")):
                yield Entry(text, category or _category_of(text) or Category.TOPICS, subject)


def _sentences_of(line: str) -> list[str]:
    found = sentences(_ABBREVIATION.sub("\\1.\u2060", line))
    return [sentence.replace("\u2060", " ") for sentence in found if re.search(r"[^\W_]", sentence)]


def _category_and_subject(heading: str) -> tuple[str, str]:
    """A heading names a category, a subject, or both."""
    first, _, rest = heading.partition(":")
    named = {name: category for category in Category for name in (category.value, category.label.lower())}
    if category := named.get(wording.folded(first).strip("* ")):
        return category, rest.strip()
    return _category_of(heading), heading if len(heading.split()) <= 3 else ""


def _category_of(text: str) -> str:
    return next(
        (category for category, pattern in _CATEGORY_PATTERNS.items() if re.search(pattern, text, re.IGNORECASE)), ""
    )

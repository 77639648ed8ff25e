"""Which code, and which path in it, a page is about."""

import os
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode

from autolab.climbs.core import access
from autolab.climbs.core.errors import Missing
from autolab.climbs.experiments.actions.submissions import lacks_working_code
from autolab.climbs.git.typed_text import text_of
from autolab.climbs.models import Job, Revision
from autolab.common.figures import size_in_words
from autolab.common.files import matches
from autolab.common.git import SYMLINK, Entry
from autolab.common.text import plain
from autolab.site.pages.base import ClimbPage

MAX_TEXT_BYTES = 512 * 1024


class Link(NamedTuple):
    name: str
    query: str


class FilesPage(ClimbPage):
    """`?job=ID` chooses an experiment's code instead of main's, and `?path=` a file or a folder."""

    section = "files"

    @cached_property
    def job(self) -> Job | None:
        job = access.job_for(self.climb, self.request.GET["job"]) if self.request.GET.get("job") else None
        if job and job.revision is None:
            raise Missing(f"{job.short_id} has no code: it is {job.status}.")
        return job

    @cached_property
    def revision(self) -> Revision:
        return self.job.code if self.job else self.climb.main

    @cached_property
    def files(self) -> dict[str, Entry]:
        return self.climb.repository.entries(self.revision.tree)

    @cached_property
    def path(self) -> str:
        """Not from `request.GET`, which would garble a name that is not UTF-8."""
        query = parse_qs(str(self.request.META.get("QUERY_STRING", "")), errors="surrogateescape")
        return query.get("path", [""])[0].strip("/")

    @property
    def entry(self) -> Entry | None:
        """None for a folder."""
        return self.files.get(self.path)

    @cached_property
    def text(self) -> str | None:
        """None if the file is too large or binary. A link's text is its target, which is never followed."""
        if self.entry is None or self.entry.size > MAX_TEXT_BYTES:
            return None
        return text_of(self.climb.repository.read_blob(self.entry.blob))

    @property
    def why_no_text(self) -> str:
        if self.entry is None:
            return ""
        if self.entry.mode == SYMLINK:
            return f"This is a symbolic link to {plain(self.text or '')}."
        if self.entry.size > MAX_TEXT_BYTES:
            return f"This file is larger than {size_in_words(MAX_TEXT_BYTES)}, so it is not shown or edited here."
        return "This file is binary, so it is not shown or edited here." if self.text is None else ""

    def link(self, path: str) -> Link:
        query = {"job": self.job.id if self.job else "", "path": os.fsencode(path)}
        return Link(plain(path.rpartition("/")[2]), "?" + urlencode({key: query[key] for key in query if query[key]}))

    @property
    def here(self) -> Link:
        return self.link(self.path)

    @property
    def trail(self) -> list[Link]:
        """The links from the project's root down to the path."""
        parts = self.path.split("/") if self.path else []
        below = [self.link("/".join(parts[: depth + 1])) for depth in range(len(parts))]
        return [self.link("")._replace(name=self.climb.slug), *below]

    def marks_of(self, path: str) -> list[str]:
        rules = {"Hidden from models": self.climb.hide, "Protected": self.climb.protect}
        return [mark for mark, globs in rules.items() if path and matches(path, globs)]

    @property
    def marks(self) -> list[str]:
        return self.marks_of(self.path)

    @cached_property
    def needs_baseline(self) -> bool:
        return lacks_working_code(self.climb)

    @cached_property
    def last_attempt(self) -> Job | None:
        """A failed baseline with edits that main lacks. Whoever mends main's files would lose them."""
        if self.job or not self.needs_baseline:
            return None
        last = self.climb.jobs.filter(origin=Job.Origin.BASELINE).last()
        return (
            last
            if last and last.revision and last.code.job_id == last.id and last.code.draft != self.climb.main.draft
            else None
        )

"""Main's history as a mailbox for `git am`: one patch for each merge, from the files that the climb began with."""

import base64
import re
import textwrap
from dataclasses import dataclass, field
from datetime import datetime
from email.header import Header
from email.utils import format_datetime
from itertools import pairwise

from django.utils.timezone import now

from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.models import Climb, Job, Revision
from autolab.climbs.progress.reports import evidence
from autolab.common.text import plain

WIDTH = 72
# `git am` would take such a line for a header, for the start of the diff, or for the start of the next patch.
_MISREAD = re.compile(r"^(?=---|diff -|Index: |>?From[ :]|Subject:|Date:|\[PATCH)", re.MULTILINE | re.IGNORECASE)


@dataclass
class Patch:
    before: Revision
    after: Revision
    notes: list[str] = field(default_factory=list)
    merged_at: datetime | None = None
    contained: list[Job] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return " ".join(plain(self.after.job.name if self.after.job else "Change main").split())

    @property
    def message(self) -> str:
        return f"{self.subject}\n\n{plain(_message(self.after.job, self))}\n"


def first_main(climb: Climb) -> Revision:
    """Main when the climb started. Whatever was pushed before that, the person's own folder already has."""
    mains = climb.revisions.filter(became_main_at__isnull=False, job=None, created_at__lte=climb.started_at or now())
    return mains.latest("id")


def as_mailbox(climb: Climb) -> bytes:
    patches = patches_of(climb)
    return b"".join(_mail(climb, patch, f"{number}/{len(patches)}") for number, patch in enumerate(patches, 1))


def patches_of(climb: Climb) -> list[Patch]:
    """One patch for each change that the climb made to main's files. Pushes and syncs are the team's own.

    `git am` stops at an empty patch, so a change to the commands alone is noted in an adjacent patch's message.
    """
    history = main_history(climb)
    mains = climb.revisions.select_related("job__author").in_bulk([move.after.revision for move in history.moves])
    contained = climb.jobs.in_bulk([job for move in history.moves for job in move.added[1:]])
    patches, notes = [], []
    for earlier, move in pairwise(history.moves):
        before, after = mains[earlier.after.revision], mains[move.after.revision]
        is_empty = before.tree == after.tree or after.job is None
        notes += [f"{'Separately, the' if is_empty else 'The'} {change}" for change in new_commands(before, after)]
        if not is_empty:
            patches.append(Patch(before, after, [], move.after.since, [contained[job] for job in move.added[1:]]))
        if patches:
            patches[-1].notes += notes
            notes = []
    return patches


def new_commands(before: Revision, after: Revision) -> list[str]:
    commands = {"run": (before.run_command, after.run_command), "prep": (before.prep_command, after.prep_command)}
    return [f"{name} command became: {new or 'nothing'}" for name, (old, new) in commands.items() if old != new]


def _mail(climb: Climb, patch: Patch, place: str) -> bytes:
    job, trees = patch.after.job, (patch.before.tree, patch.after.tree)
    diff = climb.repository.run("diff", "--no-ext-diff", "--no-textconv", "--binary", "--stat", "--patch", *trees)
    body = _MISREAD.sub(" ", plain(_message(job, patch))).encode() + b"\n---\n" + diff
    # As plain text, `git am` would strip the carriage returns from the diff.
    encoding, body = ("base64", base64.encodebytes(body)) if b"\r" in diff else ("8bit", body)
    name = patch.subject
    assert patch.merged_at
    headers = [
        f"From {patch.after.commit} Mon Sep 17 00:00:00 2001",
        f"From: {job.author.username if job and job.author else 'AutoLab'} <autolab@localhost>",
        f"Date: {format_datetime(patch.merged_at)}",
        f"Subject: [PATCH {place}] {name if name.isascii() and '=?' not in name else Header(name, 'utf-8').encode()}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        f"Content-Transfer-Encoding: {encoding}",
    ]
    return "\n".join([*headers, "", ""]).encode() + body + b"\n"


def _message(job: Job | None, patch: Patch) -> str:
    notes = patch.notes
    if job is None:
        return "\n".join(notes)
    ideas = [job.idea, *(f"Contains {each.name} ({each.short_id}). {each.idea}" for each in patch.contained)]
    paragraphs = [
        *map(_wrapped, [*ideas, job.result]),
        "\n".join(evidence.in_lines(job.evidence)) if job.evidence else "",
        "\n".join(notes),
        "\n".join(f"[{number}] {cited['url']}" for number, cited in enumerate(job.references, 1)),
        f"Experiment: {job.id}",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _wrapped(text: str) -> str:
    return "\n".join(
        textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False) for line in text.strip().splitlines()
    )

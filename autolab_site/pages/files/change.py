"""Changing the code: the editor, and uploading an archive."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

from django.http import HttpResponse

from autolab.climbs.core import access
from autolab.climbs.core.api.base import validated
from autolab.climbs.experiments.actions.submissions import Submission
from autolab.climbs.experiments.api import SubmissionSerializer
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.syntax import new_syntax_error
from autolab.climbs.models import Climb, Revision, Role
from autolab.climbs.settings import archives
from autolab.climbs.settings.actions import climbs, code_edits
from autolab.climbs.settings.api.serializers import SettingsSerializer
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.git import Conflict
from autolab.common.text import plain
from autolab.site.pages import wording
from autolab.site.pages.diffs import read_diff
from autolab.site.pages.files.base import FilesPage
from autolab.site.pages.start import MOST_LEFT_OUT

MOST_MAINS = 30


class Change(NamedTuple):
    start: Revision
    tree: str
    warnings: list[str]


class ChangePage(FilesPage, ABC):
    """Its form names the revision that the person started from, since main can move while the page is open."""

    def admit(self) -> None:
        super().admit()
        access.require_role(self.user, self.climb, Role.RESEARCHER)
        _ = self.revision

    @abstractmethod
    def change(self) -> Change: ...

    @abstractmethod
    def show_conflict(self, paths: list[str]) -> HttpResponse: ...

    def named_revision(self, field: str) -> Revision | None:
        number = self.field(field)
        return self.climb.revisions.filter(pk=number).first() if number.isdecimal() and len(number) < 10 else None

    @property
    def may_save(self) -> bool:
        return self.can["admin"] and self.climb.status == Climb.Status.SETTING_UP and not self.job

    def do_submit(self) -> str | HttpResponse:
        submission = Submission(**validated(SubmissionSerializer, self.typed("idea", "name", "run", "prep")))
        change = self.change()
        try:
            job = code_edits.submit(self.user, self.climb, change.start, change.tree, submission)
        except Conflict as conflict:
            return self.show_conflict(conflict.paths)
        self.warn(*change.warnings)
        return job.get_absolute_url()

    def do_save(self) -> str | HttpResponse:
        access.require_role(self.user, self.climb, Role.ADMIN)
        typed = {name: text for name, text in self.typed("run", "prep").items() if text.strip()}
        commands, change = validated(SettingsSerializer, typed, partial=True), self.change()
        try:
            climb = code_edits.save_as_start(self.user, self.climb, change.start, change.tree)
        except Conflict as conflict:
            return self.show_conflict(conflict.paths)
        if commands:
            climbs.change_settings(self.user, climb, commands)
        self.say("Saved. The climb will start from this code.")
        self.warn(*change.warnings)
        return self.url(f"files/{self.here.query}")


class Edit(ChangePage):
    """Edit the file at the path. In a folder, create one."""

    template = "files/edit.html"

    def admit(self) -> None:
        super().admit()
        if self.why_no_text:
            raise Refused(self.why_no_text)

    @cached_property
    def revision(self) -> Revision:
        return self.named_revision("start") or super().revision

    @property
    def folder(self) -> str:
        return f"{plain(self.path)}/" if self.path else ""

    @property
    def target(self) -> str:
        return self.path if self.entry else self.field("new_path").strip().removeprefix("./")

    def change(self) -> Change:
        if not self.named_revision("start") or "text" not in self.request.POST:
            raise Refused("The form is not whole. Load the page again.")
        if not self.entry and self.target in self.files:
            raise Refused(f"There is already a file {self.target}. Choose another name, or edit that one.")
        start, repository = self.named_revision("reconciled_with") or self.revision, self.climb.repository
        tree = code_edits.with_text(self.user, self.climb, start, self.target, self.field("text"))
        before, after = (repository.read_file(each, self.target) for each in (start.tree, tree))
        error = new_syntax_error(self.target, before, after or b"")
        return Change(start, tree, [plain(error)] if error else [])

    def show_conflict(self, paths: list[str]) -> HttpResponse:
        moved = self.climb.repository.diff(self.revision.tree, self.climb.main.tree, "--no-renames", "--", *paths)
        problem = "While you were typing, main changed the same lines. Nothing was saved, and your text is below."
        return self.show(400, problem=problem, typed=self.request.POST, diff=read_diff(moved))


class Upload(ChangePage):
    template = "files/upload.html"
    max_body_bytes = archives.MAX_ARCHIVE_BYTES

    @cached_property
    def starts(self) -> dict[int, str]:
        """The revisions that the archive may have been made from, by id: the latest mains, and the first."""
        if self.job:
            return {self.revision.id: str(self.job)}
        labels = {}
        for move in main_history(self.climb).moves:
            since = f"{move.after.since:%Y-%m-%d %H:%M} UTC"
            label = f"Main after {move.job.id[:8]} “{move.job.name}”, {since}" if move.job else f"The code of {since}"
            if not move.before or move.before.tree != move.after.tree:
                labels[move.after.revision] = label if move.before else "The code that the climb was created with"
        (latest, _), *earlier = reversed(labels.items())
        return dict([(latest, "Main as it is now"), *earlier[:MOST_MAINS], *earlier[-1:]])

    def change(self) -> Change:
        if (start := self.named_revision("start")) is None:
            raise Refused("Say which code the archive was made from.")
        if (archive := self.request.FILES.get("archive")) is None:
            raise Refused("Choose a zip or tar archive.")
        tree, selection = code_edits.from_archive(self.user, self.climb, start, archive)
        gone = sorted(self.climb.repository.entries(start.tree).keys() - selection.sizes.keys())
        notes = [f"The archive lacks {some(gone)}, so this change deletes that."] if gone else []
        notes += [*(f"Left out {path}: {why}." for path, why in selection.left_out.items()), *selection.warnings]
        return Change(start, tree, [plain(wording.with_labels(note)) for note in notes[:MOST_LEFT_OUT]])

    def show_conflict(self, paths: list[str]) -> HttpResponse:
        advice = "Download main from Files, make your change there, and upload that."
        raise Refused(f"Main has since changed the same lines in {some(paths)}, so nothing was saved.\n{advice}")

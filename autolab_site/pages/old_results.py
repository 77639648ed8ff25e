"""Importing old results on the Memory page: upload a table, check and correct how it was read, and confirm.

Nothing is kept on the server between these steps. The form carries the table's text.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import render

from autolab.climbs.core.access import require_role
from autolab.climbs.models import Role
from autolab.common.errors import Refused
from autolab.common.row_numbers import row_numbers
from autolab.common.saved_text import MAX_TABLE_BYTES, read_text
from autolab.memory.api.old_results import arguments_from
from autolab.memory.importing import Imported, import_results
from autolab.memory.prompt_budget import fit_of
from autolab.memory.results.corrections import NO_COLUMN, Doubt, Unclear
from autolab.memory.results.preview import understood
from autolab.memory.results.reading import table_in
from autolab.memory.results.statuses import Status, status_columns, statuses_in
from autolab.memory.results.table import Table
from autolab.site.pages.base import ClimbPage

MAX_LISTED = 50
SELECTS = ("metric", "direction", "status_column", "decimal", "scale")


class ImportingPage(ClimbPage):
    def do_preview(self) -> HttpResponse:
        return self._preview(self._arguments())

    def do_import(self) -> str | HttpResponse:
        """If a control was changed after the preview, show the new preview first."""
        arguments = self._arguments()
        if self.field("previewed") not in ("", self._digest):
            return self._preview(arguments, is_changed=True)
        try:
            done = self._read(arguments, preview=False)
        except Unclear:
            return self._preview(arguments)
        self.say(done.message)
        if not self.field("previewed"):
            self.warn(*self._warnings(done))
        return self.url("memory/")

    def _arguments(self) -> dict[str, Any]:
        require_role(self.user, self.climb, Role.RESEARCHER)
        fields: dict[str, Any] = self.typed(*SELECTS, "replace")
        if isinstance(file := self.request.FILES.get("file"), UploadedFile):
            name = file.name or "a table"
            fields |= {"name": name, "text": read_text(file, name, MAX_TABLE_BYTES)}
        elif self.field("table"):
            fields |= {"name": self.field("name"), "text": self.field("table")}
        else:
            raise Refused("Choose a file of results.")
        chosen = [choice.partition(":") for choice in self.request.POST.getlist("statuses")]
        fields |= {way: [status for said, _, status in chosen if said == way] for way in ("succeeded", "failed")}
        return arguments_from(fields)

    def _read(self, arguments: dict[str, Any], *, preview: bool) -> Imported:
        """The row numbers are parsed only here, so that a slip in them does not lose the upload."""
        rows = {}
        for name in ("leave_out", "keep"):
            try:
                rows[name] = row_numbers(self.field(name))
            except Refused as error:
                raise Unclear(str(error), name, "") from error
        corrections = replace(arguments["corrections"], leave_out=rows["leave_out"], keep=rows["keep"])
        return import_results(self.user, self.climb, **arguments | {"corrections": corrections}, preview=preview)

    @property
    def _digest(self) -> str:
        """Of every control that decides how the table is read."""
        controls = [self.field(name) for name in (*SELECTS, "leave_out", "keep")]
        statuses = sorted(filter(None, self.request.POST.getlist("statuses")))
        return hashlib.sha256(repr([controls, statuses]).encode()).hexdigest()

    def _preview(self, arguments: dict[str, Any], *, is_changed: bool = False) -> HttpResponse:
        """A file with no table in it is refused. Any other fault is shown above the controls that may mend it."""
        try:
            table = table_in(arguments["text"])
        except Refused as error:
            raise Refused(f"Nothing was imported from {arguments['name']}. {error}") from error
        context: dict[str, Any] = {"asked": arguments, "typed": self.request.POST, "is_changed": is_changed}
        context["controls"] = _controls(table)
        try:
            context |= self._findings(self._read(arguments, preview=True))
            context["previewed"] = self._digest
        except Refused as error:
            doubt = error.doubt if isinstance(error, Unclear) else Doubt(str(error))
            context |= {"problem": doubt.cause, "unsettled": doubt.setting, "statuses": _statuses(table, arguments)}
        status = 400 if "problem" in context else 200
        return render(self.request, "memory/import.html", self.layout() | context, status=status)

    def _findings(self, seen: Imported) -> dict[str, Any]:
        assert seen.history
        return {
            "seen": seen,
            "understood": understood(seen.history),
            "warnings": self._warnings(seen),
            "statuses": seen.history.statuses[:MAX_LISTED],
            "omitted": [
                (title, rows[:MAX_LISTED], len(rows))
                for title, rows in (("Left out", seen.history.left_out), ("With no score", seen.history.unscored))
                if rows
            ],
        }

    def _warnings(self, seen: Imported) -> list[str]:
        """Without their flags, and without those that the page shows in another place."""
        elsewhere = fit_of(self.climb).warnings
        doubts = (warning if isinstance(warning, Doubt) else Doubt(warning) for warning in seen.warnings)
        return [doubt.cause for doubt in doubts if doubt not in elsewhere and doubt.setting != "replace"]


def _statuses(table: Table, arguments: dict[str, Any]) -> list[Status]:
    """The statuses of a table that could not be read to the end."""
    with suppress(Unclear):
        headers = status_columns(table, "", arguments["corrections"].status_column)
        return [*statuses_in(table.rows, headers, arguments["corrections"]).values()][:MAX_LISTED]
    return []


def _controls(table: Table) -> list[dict[str, Any]]:
    columns = [(header, header[:60]) for header in table.headers]
    controls = [
        ("Column with the score", columns),
        ("Better is", [("minimize", "Lower"), ("maximize", "Higher")]),
        ("Column with the status", [(NO_COLUMN, "No column"), *columns]),
        ("Decimal mark", [("point", "Point, as in 1,234.5"), ("comma", "Comma, as in 1.234,5")]),
        ("A score of 0.95 means", [("fraction", "95%"), ("percent", "0.95%")]),
    ]
    return [
        {"name": name, "label": label, "choices": choices}
        for name, (label, choices) in zip(SELECTS, controls, strict=True)
    ]

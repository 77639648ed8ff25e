"""Reading a run's score from its output, as it arrives."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from autolab.common.errors import Refused
from autolab.common.saved_text import encoding_of
from autolab.scores.asides import Label, set_apart
from autolab.scores.layouts import Layout, Layouts, shapes_of
from autolab.scores.ledger import Ledger
from autolab.scores.lines import LineSplitter, Window
from autolab.scores.measurement import Measurement, Scoring
from autolab.scores.metrics_file import read_metrics_files
from autolab.scores.pairs import Field, Role
from autolab.scores.regexes import check_regex, values_in
from autolab.scores.source import LineKind, Listing
from autolab.scores.steps import StepTracker
from autolab.scores.summary import source_of_score, summarize
from autolab.scores.tables import Tables
from autolab.scores.tracked import TRACKERS, Logged, Tracked
from autolab.scores.watches import MAX_SHOWN_CHARS

_BLOCK_BYTES = 64 * 1024


class LogReader:
    """Takes a log in chunks of any size, in linear time and bounded memory."""

    def __init__(self, scoring: Scoring) -> None:
        if scoring.regex:
            check_regex(scoring.regex)
        self._scoring = scoring
        self._pattern = re.compile(scoring.regex) if scoring.regex else None
        self._splitter = LineSplitter()
        self._layouts = Layouts(scoring)
        self._listing = Listing()
        self._tables = Tables()
        self._ledger = Ledger(scoring)
        self._steps = StepTracker()
        self._trackers: dict[str, Tracked] = {}
        self._heading: tuple[Label, int] | None = None
        """A line such as `Best so far:` and its indent, while the lines after it are indented further."""

    def feed(self, chunk: bytes) -> None:
        for start in range(0, len(chunk), _BLOCK_BYTES):
            self._read(self._splitter.feed(chunk[start : start + _BLOCK_BYTES]))

    def track(self, values: Iterable[Logged]) -> None:
        """Take values that the run logged to its trackers. They give the score if the log does not."""
        for value in values:
            if value.tracker not in self._trackers:
                self._trackers[value.tracker] = Tracked(self._scoring)
            self._trackers[value.tracker].add(value)

    @property
    def _tracked(self) -> list[Tracked]:
        return [self._trackers[name] for name in TRACKERS if name in self._trackers]

    @property
    def _scoring_tracker(self) -> Tracked | None:
        source = source_of_score([self._ledger, *(each.ledger for each in self._tracked)])
        return next((each for each in self._tracked if each.ledger is source), None)

    @property
    def steps(self) -> StepTracker:
        return tracker.steps if (tracker := self._scoring_tracker) else self._steps

    @property
    def diverged(self) -> bool:
        """Whether the metric was finite and is now NaN, so that the run is not worth finishing."""
        return (tracker.ledger if (tracker := self._scoring_tracker) else self._ledger).score.diverged

    def finish(self, output_dir: Path | None = None) -> Measurement:
        """The measurement, once the log has ended. A metrics file in `output_dir` takes precedence over the log."""
        self._read(self._splitter.feed(b"", final=True))
        tracked, tracker = [each.ledger for each in self._tracked], self._scoring_tracker
        try:
            files = read_metrics_files(output_dir, self._scoring) if output_dir else []
            if tracker and tracker.ambiguity and source_of_score([*files, tracker.ledger]) is tracker.ledger:
                raise Refused(tracker.ambiguity)
        # Do not fall back on the log, whose value may not be the quantity that other runs wrote.
        except Refused as refusal:
            from_log = summarize(self._scoring, self._ledger, [], tracked)
            return replace(
                from_log, score=None, problem="no_metric", line=str(refusal)[:MAX_SHOWN_CHARS], resolution=0.0
            )
        return replace(summarize(self._scoring, self._ledger, files, tracked), by_step=self.steps.finest())

    def _read(self, lines: list[str]) -> None:
        for line, shape in zip(lines, shapes_of(lines), strict=True):
            if isinstance(line, Window):
                self._read_window(line, shape)
                continue
            layout = self._layouts[shape]
            if (layout.look is not LineKind.OUTPUT or self._listing.is_open) and self._is_source(layout):
                continue
            if not layout.is_blank:
                fields = self._fields(line, layout)
                if self._heading or layout.heading:
                    fields = self._under_heading(line, layout, fields)
                self._record(line, layout, fields)

    def _record(self, line: str, layout: Layout, fields: list[Field]) -> None:
        score = self._ledger.score
        curve, count = score.curve, score.curve.count
        self._ledger.record(line, self._with_matches(line, fields), layout.style)
        if layout.counters:
            self._steps.see(line, layout.counters)
        if score.curve is not curve or curve.count != count:
            self._steps.add(score.value, is_first=score.curve is not curve)

    def _under_heading(self, line: str, layout: Layout, fields: list[Field]) -> list[Field]:
        indent = len(line) - len(line.lstrip())
        if self._heading and indent > self._heading[1]:
            return [each for field in fields for each in set_apart(field, self._heading[0])]
        self._heading = (layout.heading, indent) if layout.heading else None
        return fields

    def _read_window(self, window: Window, shape: str) -> None:
        fields, _ = self._layouts.fields_of(shape)
        self._ledger.record(
            window, [field for field in self._with_matches(window, fields) if field.start in window.within]
        )

    def _is_source(self, layout: Layout) -> bool:
        return self._listing.includes(layout.look, has_score=self._ledger.score.curve.count > 0)

    def _fields(self, line: str, layout: Layout) -> list[Field]:
        if not layout.row:
            self._tables.is_interrupted = True
        elif cells := self._tables.fields(line, layout.row):
            return cells + [field for field in layout.fields if field.role is Role.WORD]
        return layout.fields

    def _with_matches(self, line: str, fields: list[Field]) -> list[Field]:
        if self._pattern is None:
            return fields
        return fields + [Field(self._scoring.metric, *span, Role.MATCHED) for span in values_in(line, self._pattern)]


def read_log_file(path: Path | str, scoring: Scoring) -> Measurement:
    """Read a saved log, which an editor or a shell may have turned into UTF-16."""
    reader = LogReader(scoring)
    try:
        with Path(path).open("rb") as file:
            block = file.read(_BLOCK_BYTES)
            decoder = codecs.getincrementaldecoder(encoding_of(block))("replace")
            while block:
                reader.feed(decoder.decode(block).encode())
                block = file.read(_BLOCK_BYTES)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Give the path of a saved log.") from None
    return reader.finish()

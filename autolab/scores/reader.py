"""Reading a run's score from its output, as it arrives."""

import codecs
import re
from dataclasses import replace
from pathlib import Path

from autolab.common.errors import Refused
from autolab.scores.layouts import Layout, Layouts, shapes_of
from autolab.scores.ledger import Ledger
from autolab.scores.lines import LineSplitter, Window
from autolab.scores.measurement import Measurement, Scoring
from autolab.scores.metrics_file import read_metrics_files
from autolab.scores.pairs import Field, Role
from autolab.scores.regexes import check_regex, values_in
from autolab.scores.source import Listing, Look
from autolab.scores.summary import summarize
from autolab.scores.tables import Tables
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
        self._layouts = Layouts(with_words=any(not condition.is_noisy for condition in scoring.conditions))
        self._listing = Listing()
        self._tables = Tables()
        self._ledger = Ledger(scoring)

    def feed(self, chunk: bytes) -> None:
        for start in range(0, len(chunk), _BLOCK_BYTES):
            self._read(self._splitter.feed(chunk[start : start + _BLOCK_BYTES]))

    @property
    def diverged(self) -> bool:
        """Whether the metric was finite and is now NaN, so that the run is not worth finishing."""
        return self._ledger.score.diverged

    def finish(self, output_dir: Path | None = None) -> Measurement:
        """The measurement, once the log has ended. A metrics file in `output_dir` beats the log."""
        self._read(self._splitter.feed(b"", final=True))
        try:
            files = read_metrics_files(output_dir, self._scoring) if output_dir else []
        except Refused as refusal:  # The log's value may be another quantity than the one that other runs wrote.
            from_log = summarize(self._scoring, self._ledger, [])
            return replace(
                from_log, score=None, problem="no_metric", line=str(refusal)[:MAX_SHOWN_CHARS], resolution=0.0
            )
        return summarize(self._scoring, self._ledger, files)

    def _read(self, lines: list[str]) -> None:
        listing, layouts, record = self._listing, self._layouts, self._ledger.record
        for line, shape in zip(lines, shapes_of(lines), strict=True):
            layout = layouts[shape]
            if isinstance(line, Window):
                record(line, [field for field in self._fields(line, layout, None) if field.start in line.within])
                continue
            is_source = (listing.is_open or layout.look is not Look.OUTPUT) and listing.includes(layout.look)
            if not is_source and not layout.is_blank:
                record(line, self._fields(line, layout, self._tables), layout.style)

    def _fields(self, line: str, layout: Layout, tables: Tables | None) -> list[Field]:
        if tables and layout.row:
            fields = tables.fields(line, layout.row) or layout.numbers
        else:
            self._tables.is_interrupted = True
            fields = layout.numbers
        if layout.words:
            fields = fields + layout.words
        if self._pattern:
            fields = fields + [
                Field(self._scoring.metric, *span, Role.MATCHED) for span in values_in(line, self._pattern)
            ]
        return fields


def read_log_file(path: Path | str, scoring: Scoring) -> Measurement:
    """Read a saved log, which an editor or a shell may have turned into UTF-16."""
    reader = LogReader(scoring)
    try:
        with Path(path).open("rb") as file:
            block = file.read(_BLOCK_BYTES)
            decoder = codecs.getincrementaldecoder(_encoding_of(block))("replace")
            while block:
                reader.feed(decoder.decode(block).encode())
                block = file.read(_BLOCK_BYTES)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Give the path of a saved log.") from None
    return reader.finish()


def _encoding_of(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even_nuls, odd_nuls = start[::2].count(0), start[1::2].count(0)
    if abs(even_nuls - odd_nuls) > len(start) / 8:
        return "utf-16-be" if even_nuls > odd_nuls else "utf-16-le"
    return "utf-8"

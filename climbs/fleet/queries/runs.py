"""Reading a run's log, artifacts and failure reason."""

import re

from django.db.models import F, QuerySet

from autolab.climbs.fleet.rules.failures import failure
from autolab.climbs.models import Artifact, Climb, Revision, Run
from autolab.common.protocol import LOG_STILL_COMING
from autolab.common.text import as_displayed
from autolab.scores.hiding import hide_values

SEARCHED_BYTES = 2 * 1024**2
HEADER_BYTES = 256 * 1024
_PROBLEM_LINE = re.compile(r"warning|error:|traceback|out of memory|overflow|\bnan\b", re.IGNORECASE)


def latest_scored_run(climb: Climb, revision: Revision) -> Run | None:
    return revision.runs.filter(evaluation=climb.evaluation, status=Run.Status.SUCCEEDED).last()


def artifacts_of(runs: QuerySet[Run], *, wherever: bool = False) -> QuerySet[Artifact]:
    """The files that the server has, or with `wherever`, those on nodes and those that were dropped too."""
    found = Artifact.objects.filter(run__in=runs, attempt=F("run__attempt")).order_by("run__seed", "path")
    return found.select_related("run__node") if wherever else found.filter(place=Artifact.Place.SERVER)


def read_log(run: Run, offset: int, limit: int) -> bytes:
    """An expired log reads as one line that says so."""
    if run.expired_at:
        return f"[This log expired on {run.expired_at:%Y-%m-%d}, and was deleted.]\n".encode()[offset:][:limit]
    try:
        with run.log_path.open("rb") as log:
            log.seek(offset)
            return log.read(limit)
    except FileNotFoundError:
        return b""


def log_tail(run: Run, characters: int, *, for_model: bool = False) -> str:
    """The end of the log as a terminal would show it, so that a progress bar does not crowd out the rest."""
    size = run.log_path.stat().st_size if run.log_path.exists() else 0
    window = 100 * characters
    text = as_displayed(read_log(run, max(0, size - window), window).decode(errors="replace"))
    if run.log_end and not text.endswith(end := as_displayed(run.log_end)):
        text = f"{text}\n{LOG_STILL_COMING}\n{end}"
    if for_model and run.climb.hide_metric:
        # The start of the log is read too, since it may have the header of a table that goes on in the end.
        start = as_displayed(read_log(run, 0, min(max(0, size - window), HEADER_BYTES)).decode(errors="replace"))
        whole_lines = start[: start.rfind("\n") + 1], text.partition("\n")[2] if size > window else text
        text = hide_values("".join(whole_lines), run.climb.hide_metric).split("\n", start.count("\n"))[-1]
    return text if len(text) <= characters else text[-characters:].partition("\n")[2] or text[-characters:]


def log_excerpt(run: Run, characters: int) -> str:
    """For a model: the end of the log, after earlier lines that look like errors or warnings, without duplicates."""
    tail = log_tail(run, characters * 3 // 4, for_model=True)
    head = read_log(run, 0, SEARCHED_BYTES).decode(errors="replace")
    if hidden := run.climb.hide_metric:
        head = hide_values(as_displayed(head[:HEADER_BYTES]), hidden)
    lines = (as_displayed(line[-1000:]).strip()[:200] for line in head.split("\n") if _PROBLEM_LINE.search(line))
    first_of_each: dict[str, str] = {}
    for line in lines:
        first_of_each.setdefault(re.sub(r"\d+", "", line), line)
    earlier = "\n".join(line for line in first_of_each.values() if line not in tail)[: characters // 4]
    return f"{earlier}\n[...]\n{tail}" if earlier else tail


def why_it_does_not_count(run: Run, metric: str) -> str:
    """Why a run is not evidence, as the rest of a sentence that starts with "The run" or "The baseline"."""
    if run.score is not None:
        return f"broke a condition: {'; '.join(run.unmet)}."
    return failure(run.ending, metric, run.exit_code, run.detail, list(run.metrics))

"""The CSV, TSV and JSON exports, with one row per experiment."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, OuterRef, Prefetch, Subquery

from autolab.climbs.experiments.queries.jobs import with_cost
from autolab.climbs.experiments.queries.metrics import metrics_of
from autolab.climbs.models import Climb, Job, Run
from autolab.common.text import plain

COLUMNS = [
    *("id", "name", "status", "origin", "author", "metric", "score", "gain", "gain_low", "gain_high", "noise", "runs"),
    *("cost_usd", "evaluation", "commit", "base", "merged_in", "reverted_in"),
    *("created_at", "ended_at", "idea", "result", "in_main", "contains"),
]
MOST_METRICS = 50
_FORMULA_STARTS = ("=", "+", "-", "@")


def rows_of(climb: Climb) -> Iterator[dict[str, Any]]:
    runs = Run.objects.filter(job=OuterRef("pk")).exclude(ending="").order_by().values("job")
    scored = Run.objects.exclude(score=None).only("job", "revision", "purpose", "evaluation", "score", "metrics")
    jobs = with_cost(climb.jobs.filter(kind=Job.Kind.EXPERIMENT)).select_related("author", "revision__base")
    jobs = jobs.annotate(run_count=Subquery(runs.annotate(count=Count("id")).values("count")))
    for job in jobs.prefetch_related(Prefetch("runs", scored)).iterator(500):
        evidence, code = job.evidence or {}, job.revision
        low, high = evidence.get("interval") or (None, None)
        row = {name: evidence.get(name) for name in ("metric", "gain", "noise", "evaluation")} | {
            "author": job.author and job.author.username,
            "gain_low": low,
            "gain_high": high,
            "runs": job.run_count or 0,
            "cost_usd": float(getattr(job, "cost_usd", None) or 0),
            "commit": code and code.commit,
            "base": code and code.base and code.base.commit,
            "merged_in": job.merged_in_id,
            "reverted_in": job.reverted_in_id,
            "in_main": job.reached_main,
            "contains": " ".join(job.contains),
            "created_at": job.created_at.isoformat(),
            "ended_at": job.ended_at and job.ended_at.isoformat(),
        }
        yield {name: row[name] if name in row else getattr(job, name) for name in COLUMNS} | {
            "metrics": metrics_of(job, climb.metric)
        }


def as_json(climb: Climb) -> bytes:
    return f"{json.dumps(list(rows_of(climb)), indent=2)}\n".encode()


def _delimited(climb: Climb, delimiter: str) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table, delimiter=delimiter, lineterminator="\n")
    rows = list(rows_of(climb))
    others = [name for name, _ in Counter(name for row in rows for name in row["metrics"]).most_common(MOST_METRICS)]
    writer.writerow([*COLUMNS, *(cell(f"metrics.{name}") for name in others)])
    writer.writerows([*(cell(row[name]) for name in COLUMNS), *map(row["metrics"].get, others)] for row in rows)
    return table.getvalue().encode()


def as_csv(climb: Climb) -> bytes:
    return _delimited(climb, ",")


def as_tsv(climb: Climb) -> bytes:
    return _delimited(climb, "\t")


def cell(value: object) -> object:
    """Put text on one line, and escape it if a spreadsheet would read it as a formula. The JSON keeps the original."""
    if not isinstance(value, str):
        return value
    text = " ".join(plain(value).split())
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text

"""check: testing how the score is read, from one run of main or from a saved log."""

from pathlib import Path

import click

from autolab.cli import options, output, session, starting_point
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.cli.waiting import polls
from autolab.common.errors import Refused
from autolab.common.figures import count, figure


@click.command()
@click.option("--node", default="", metavar="NAME_OR_LABEL", help="Run on a node with this name or label.")
@click.option(
    "--sample-log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Read the score from this log file, and run nothing.",
)
@click.option("--metric", metavar="NAME", help="With --sample-log: the metric to look for. No climb is needed.")
@options.on_climb
def check(node: str, sample_log: Path | None, metric: str | None) -> None:
    """Check that the score is read correctly, before you start the climb.

    Runs main once and prints the interpreter, the duration, the metrics seen and the line that the score came from.
    The run counts toward no verdict. It warns of anything that could make a score depend on more than its commit,
    such as files that the run writes under --data, and of what a sandbox blocked. The exit status is 1 if there is
    no score.
    """
    if metric and not sample_log:
        raise click.UsageError("--metric goes with --sample-log. To change the climb's metric, use `autolab settings`.")
    if sample_log:
        scoring: Json = {"metric": metric, "direction": "minimize", "score": "last", "metric_regex": "", "require": []}
        seen = _check_log(sample_log, scoring if metric else session.current_climb().get())
    else:
        seen = _check_on_node(session.current_climb(), node)
    report(seen)


def report(seen: Json) -> None:
    output.result(seen, _result_lines(seen))
    output.warn(*seen.get("warnings", []), *filter(None, [seen.get("data_warning")]))
    if seen["problem"]:
        raise Refused(seen["problem"])


def _check_log(path: Path, settings: Json) -> Json:
    from autolab.scores.measurement import Scoring
    from autolab.scores.names import names_that_fit
    from autolab.scores.reader import read_log_file

    metric = settings["metric"]
    found = read_log_file(
        path,
        Scoring.of(metric, settings["direction"], settings["score"], settings["metric_regex"], settings["require"]),
    )
    advice = names_that_fit(metric, found.metrics) or "Try another --metric, or set --metric-regex."
    problems = {
        "no_metric": f"The log gives no value for {metric}. {advice}",
        "not_finite": f"The last value of {metric} is not a finite number, so there is no score.",
        "": f"The log breaks a condition: {'; '.join(found.unmet)}." if found.unmet else "",
    }
    read = {"score": found.score, "score_line": found.line, "metrics": found.metrics, "resolution": found.resolution}
    return read | {"problem": problems[found.problem], "interpreter": None, "duration_s": None}


def _check_on_node(climb: Climb, node: str) -> Json:
    starting_point.offer_to_push(climb, "`autolab push` sends them.")
    run_id = climb.post("checks/", node=node)["id"]
    output.progress(f"Running main once. To watch: autolab logs -f {run_id[:8]}")
    try:
        runs = polls(lambda: climb.get(f"runs/{run_id}/"))
        run: Json = next(run for run in runs if run["status"] not in ("ready", "running"))
    except KeyboardInterrupt:
        climb.delete(f"checks/{run_id}/")
        raise
    return outcome_of(run)


def outcome_of(run: Json) -> Json:
    if run["status"] == "cancelled":
        raise Refused("The check was cancelled.")
    return run | {"problem": run["problem"] and f"{run['problem']}\nSee `autolab logs {run['id'][:8]}`."}


def _result_lines(seen: Json) -> list[str]:
    return output.labelled(
        [
            ("Node", f"{seen['node']} ({seen['hardware']})" if seen.get("node") else ""),
            ("Sandbox", seen.get("sandbox") or ""),
            ("Interpreter", seen["interpreter"] or ""),
            (
                "Python",
                f"{seen['python']}, with {count(len(seen['packages']), 'package')}" if seen.get("python") else "",
            ),
            ("Duration", "" if seen["duration_s"] is None else f"{figure(seen['duration_s'], 3)} s"),
            ("Metrics", ", ".join(f"{name}={figure(value, 6)}" for name, value in seen["metrics"].items()) or "none"),
            ("Score", "none" if seen["score"] is None else f"{seen['score']:.15g}"),
            ("From", seen["score_line"]),
        ]
    )

"""The parts of the report that a reader needs to trust and repeat its result."""

import shlex
import textwrap
from collections.abc import Iterator

from autolab.climbs.experiments.queries.comparison import compare
from autolab.climbs.experiments.queries.final_test import final_test_of
from autolab.climbs.models import Climb, Run
from autolab.climbs.progress.reports.markup import code_block, table, text
from autolab.common.figures import count, figure

MOST_METRICS = 20


def final_test(climb: Climb) -> Iterator[str]:
    test = final_test_of(climb)
    if not (climb.final_command or test.looks):
        return
    yield "## The final test"
    if not test.looks:
        yield "It has not been run. `autolab final` runs it."
        return
    rows = [[row.metric, str(row.baseline or "none"), str(row.main or "none")] for row in test.rows[:MOST_METRICS]]
    yield table(["Mean ± standard error", "Baseline", "Main"], rows)
    yield (
        f"It has been run {'once' if test.looks == 1 else count(test.looks, 'time')}, and this is the latest, on seeds "
        f"{', '.join(str(run.given_seed) for run in test.runs)}. No model or verdict has seen its output."
    )
    yield "It is still running." * test.is_running
    yield "Main or the test has changed since. `autolab final` runs it again." * (not test.is_current)
    yield from map(text, test.problems)


def metrics_and_reproduction(climb: Climb) -> Iterator[str]:
    if climb.baseline is None:
        return
    baseline, main = compare(climb, ["baseline", "main"])
    others = [name for name in main.metrics if name != climb.metric][:MOST_METRICS]
    if others:
        yield "## Other metrics"
        cells = {n: [figure(s.metrics[n], 5) if n in s.metrics else "none" for s in (baseline, main)] for n in others}
        yield table(["Mean of the last values", "Baseline", "Main"], ([name, *cells[name]] for name in others))
    if not main.runs:
        return
    best = max(main.runs, key=lambda run: climb.policy.direction.gain(run.score or 0, over=0))
    yield "## How to reproduce it"
    commands = {"Prep": climb.prep_command, "Run": climb.run_command, "Eval": climb.eval_command}
    facts = commands | {"Final test": climb.final_command, "Hardware": best.hardware_class}
    facts |= {"The team's commit": climb.upstream, "Evaluation version": climb.evaluation}
    facts |= {f"Scores of {side.name.lower()}, by seed": _by_seed(side.runs) for side in (baseline, main)}
    yield "\n".join(f"- {name}: {text(value)}" for name, value in facts.items() if value)
    yield from _best_run(best, list(filter(None, commands.values())))


def _best_run(best: Run, commands: list[str]) -> Iterator[str]:
    score = figure(best.score or 0, 6)
    yield f"In a workspace, this repeats main's best run, which scored {score}. On other seeds, expect the mean."
    script = " && ".join(f"({command})" for command in commands) if commands[1:] else commands[0]
    variables = f"AUTOLAB_SEED={best.given_seed} AUTOLAB_OUTPUT_DIR=$(mktemp -d)"
    yield code_block(f"autolab checkout main && {variables} sh -c {shlex.quote(script)}", "sh")
    if best.environment:
        packages = [f"{name}=={version}" for name, version in sorted(best.environment.packages.items())]
        yield f"It ran on Python {text(best.environment.python)}, with {count(len(packages), 'package')}:"
        yield code_block(textwrap.fill(" ".join(packages), 100, break_on_hyphens=False, break_long_words=False))


def _by_seed(runs: list[Run]) -> str:
    return ", ".join(f"{run.given_seed}: {figure(run.score or 0, 6)}" for run in runs)

"""One real climb of the language model, beside its replay. It takes about ten minutes of one core.

    python -m benchmarks.language_model.live PYTHON_WITH_TORCH [--screen]

The edits are submitted in a shuffled order, each on the main of the moment. The final code is then scored on seeds
that neither the climb nor the recording has used.
"""

import contextlib
import json
import os
import random
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, stdev

import click

from benchmarks.language_model.edits import EDITS, FOR_REPORTING, START
from benchmarks.language_model.record import SHORT_FRACTION, corpus
from benchmarks.language_model.recorded import Recorded, effect_of, recordings
from benchmarks.verdicts.contest import saving_autolab
from tests.support.site import Folder, Site

FRESH_SEEDS = range(900_000, 900_003)
KEPT_FOR_THE_END = 4
ORDER = random.Random(0).sample(FOR_REPORTING, len(FOR_REPORTING))


def files_of(settings: dict[str, object]) -> dict[str, str]:
    return {f"settings/{name}.json": json.dumps(value) + "\n" for name, value in settings.items()}


def submit(folder: Folder, name: str) -> None:
    folder("checkout", "main", "--force")
    change = dict(EDITS[name])
    if "steps_factor" in change:
        change["steps_factor"] *= json.loads(folder.read("settings/steps_factor.json"))
    folder.write(files_of(change))("submit", "-m", name)


def runs_used(site: Site) -> float:
    """The machine time so far, in full runs."""
    seconds = "julianday(finished_at) - julianday(started_at)"
    rows = site.query(
        f"SELECT purpose != 'short' AND status = 'succeeded', {seconds} FROM climbs_run WHERE ending != ''"
    )
    full = [took for is_full, took in rows if is_full]
    return sum(took for _, took in rows) / fmean(full) if full else 0


def climb(folder: Folder, budget: int) -> None:
    submitted = 0
    while submitted < len(ORDER) and runs_used(folder.site) < budget - KEPT_FOR_THE_END:
        if not any(job["origin"] == "person" for job in folder.get("queue/")):
            submit(folder, ORDER[submitted])
            submitted += 1
        time.sleep(0.5)
    folder("settings", "--max-experiments", submitted)
    while (status := folder.get("status/"))["status"] != "completed":
        assert status["agent"] != "needs_attention", status["reason"]
        time.sleep(2)


def fresh_loss(folder: Folder, python: str, seed: int) -> float:
    environment = os.environ | {"AUTOLAB_SEED": str(seed)}
    return float(subprocess.check_output([python, "train.py"], cwd=folder.path, env=environment).split()[-1])


@click.command(help=__doc__)
@click.argument("python", type=click.Path(exists=True))
@click.option("--screen", is_flag=True, help="Use a short run.")
@click.option("--budget", default=20, help="About how many full runs' time to take.")
def main(python: str, screen: bool, budget: int) -> None:
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Site(Path(name), AUTOLAB_MODEL="")) as site:
        script = Path(__file__).with_name("project").joinpath("train.py").read_text()
        folder = Folder(site.start(), Path(name, "model"))
        folder.write({"train.py": script, "corpus.txt": corpus(), **files_of(START)})
        flags = ["--run", f"{shlex.quote(python)} train.py", "--autogen", "off", "--stop-early", "all"]
        flags += ["--screen", f"{{run}} --fraction {SHORT_FRACTION}"] if screen else []
        folder("init", "-y", "--start", "--objective", "minimize val_loss", *flags)
        folder.serve()
        climb(folder, budget)
        click.echo(folder("log") + folder("status"))
        used, adopted = runs_used(site), [job["name"] for job in folder.get("jobs/?limit=500") if job["in_main"]]
        folder("checkout", "main", "--force")
        gains = [-recordings()[""][:, -2].mean() - fresh_loss(folder, python, seed) for seed in FRESH_SEEDS]
    tasks = ((Recorded(ORDER, seed, repeats_gains=False, in_order=True), round(used), seed) for seed in range(50))
    replayed = [saving_autolab(*each, screens=screen)[0].gain for each in tasks]
    added = sum(effect_of(name)[-2] for name in adopted if name in EDITS)
    click.echo("| Time, in full runs | Gain on fresh seeds | Its edits, added up | Replays of that order and time |")
    click.echo(
        f"| {used:.1f} | {fmean(gains):.3f} ± {stdev(gains) / len(gains) ** 0.5:.3f} | {added:.3f} "
        f"| {fmean(replayed):.3f}, with a standard deviation of {stdev(replayed):.3f} |"
    )


if __name__ == "__main__":
    main()

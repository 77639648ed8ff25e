"""What a person should know about a climb's settings before any run is spent on them."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from autolab.climbs.experiments.rules.seeds import hard_coded_seeds, may_hold_seeds
from autolab.climbs.git.randomness import uses_randomness
from autolab.climbs.models import Climb
from autolab.climbs.tuning.warnings import warnings_about
from autolab.climbs.verdicts.policy import tradeoff
from autolab.common.errors import Refused
from autolab.common.files import is_within, matches
from autolab.common.redirections import files_written_by
from autolab.scores.names import key_of

MAX_FILES_SEARCHED = 40
MAX_SEED_LINES = 4


def advice_on_settings(climb: Climb) -> list[str]:
    program = climb.repository.program(climb.main.draft)
    try:
        advice = warnings_about(program, climb.ranges) if climb.tune else []
    except Refused as error:  # A merge removed a tuned name from the code.
        advice = [str(error)]
    for flag, globs in (("--protect", climb.protect), ("--hide", climb.hide), ("--edit", climb.edit)):
        unmatched = [
            glob for glob in globs if program.paths and not any(matches(path, [glob]) for path in program.paths)
        ]
        if flag == "--hide":  # It may name a file in the data, which only nodes have.
            unmatched = [glob for glob in unmatched if not is_within(glob.removeprefix("./"), climb.data)]
        advice += [f"{flag} {glob} matches no file." for glob in unmatched]
    if climb.eval_command and not climb.protect and not climb.edit:
        advice.append("The agent can change what --eval runs. Name its files with --protect.")
    if climb.final_command and not (climb.protect or climb.edit or climb.hide):
        advice.append("The agent can read and change what --final runs. Name its files with --hide.")
    if diverted := files_written_by(climb.eval_command or climb.run_command):
        advice.append(
            f"The command sends its output to {diverted[0]}. That is read only when the run ends, so no live log is "
            f"shown and no run is stopped early. `| tee {diverted[0]}` does both."
        )
    return [*advice, *filter(None, [tradeoff(climb.policy)])]


def outdated_by_new_goal(climb: Climb, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that were chosen for the old metric or direction and are not among `changes`, each as unset."""
    is_new_metric = key_of(changes.get("metric", climb.metric)) != key_of(climb.metric)
    unset: dict[str, Any] = {}
    if is_new_metric or changes.get("direction", climb.direction) != climb.direction:
        unset = {"target": None, "min_gain": 0} if is_new_metric else {"target": None}
    return {name: value for name, value in unset.items() if name not in changes and getattr(climb, name) != value}


def advice_on_change(before: Climb, changes: Mapping[str, Any]) -> list[str]:
    """What a change of settings removed besides."""
    nouns = {"target": ("target", "--target"), "min_gain": ("smallest gain", "--min-gain")}
    return [
        f"The {nouns[name][0]} of {getattr(before, name):g} was set to {before.direction} {before.metric}, "
        f"so it is removed. Set a new one with {nouns[name][1]}."
        for name in outdated_by_new_goal(before, changes)
    ]


def advice_on_seeds(climb: Climb) -> list[str]:
    """Point at hard-coded seeds, unless the code or its command already reads AUTOLAB_SEED."""
    repository, main = climb.repository, climb.main
    if "AUTOLAB_SEED" in main.run_command or repository.files_containing(main.tree, "AUTOLAB_SEED"):
        return []
    if not uses_randomness(repository.path, main.tree):
        return []
    suspects = repository.files_containing(main.tree, "seed|random|rng|rand|mt19937")
    paths = [path for path in suspects if may_hold_seeds(path) and not _should_be_deterministic(climb, path)][
        :MAX_FILES_SEARCHED
    ]
    lines = (line for path in paths for line in hard_coded_seeds(path, repository.read_file(main.tree, path) or b""))
    return [
        f"{line.path}:{line.line} fixes the seed, so verdicts would rest on one seed only: {line.text}\n"
        + (f"Write instead: {line.fix.strip()}" if line.fix else "Take it from the AUTOLAB_SEED variable instead.")
        for line in islice(lines, MAX_SEED_LINES)
    ]


def _should_be_deterministic(climb: Climb, path: str) -> bool:
    """Whether a fixed seed is right for this file, because it prepares the data or scores a run."""
    only_in_prep = set(climb.main.prep_command.split()) - set(climb.main.run_command.split())
    is_prep_script = path in only_in_prep and path.endswith((".py", ".sh"))  # Prep may also compile the program.
    return is_prep_script or matches(path, climb.protect)

"""Snapshots in a few words. Higher is better, and main scores 10 with a noise of 1, unless a test says otherwise."""

from autolab.climbs.verdicts.snapshot import Confirmation, Experiment, Policy, Purpose, Reading, Sample, Snapshot
from autolab.common.direction import Direction
from autolab.scores.conditions import Condition

LOSS_LIMIT = Condition.parse("val_loss<=3.28")


def reading(value, purpose, digit=0.0):
    """A score, or a score and a val_loss."""
    score, limited = (value[0], {"val_loss": value[1]}) if isinstance(value, tuple) else (value, {})
    return Reading(score, purpose, digit, limited)


def sample(*repeats, screen=None, confirms=(), pending=0, digit=0.0):
    readings = [] if screen is None else [reading(screen, Purpose.SCREEN, digit)]
    readings += [reading(value, Purpose.CONFIRM, digit) for value in confirms]
    readings += [reading(value, Purpose.REPEAT, digit) for value in repeats]
    return Sample(tuple(readings), pending)


MAIN = sample(9, 9, 10, 11, 11)


def policy(direction=Direction.MAXIMIZE, **settings):
    return Policy(direction, **settings)


def experiment(score, name="a", *, base=MAIN, stale=False, digit=0.0, **fields):
    fields = {"base_is_main": not stale, "ran_on_main": not stale} | fields
    return Experiment(name, reading(score, Purpose.SCREEN, digit), base, **fields)


def snapshot(main=MAIN, *, earlier=(), **fields):
    confirmation = fields.get("confirmation")
    samples = (*earlier, main, *([confirmation.sample] if confirmation else []))
    history = tuple(each for each in samples if len(each.readings) > 1)
    return Snapshot(fields.pop("policy", policy()), main, history, **fields)


def screening(score, main=MAIN, *, digit=0.0, **fields):
    return snapshot(main, unscreened=(experiment(score, base=main, digit=digit),), **fields)


def waiting(score, main=MAIN, *, digit=0.0, **fields):
    return snapshot(main, waiting=(experiment(score, base=main, digit=digit),), **fields)


def confirming(screen, *confirms, main=MAIN, pending=0, digit=0.0, **fields):
    runs = sample(screen=screen, confirms=confirms, pending=pending, digit=digit)
    return snapshot(main, confirmation=Confirmation(runs, (experiment(screen, base=main, digit=digit),)), **fields)

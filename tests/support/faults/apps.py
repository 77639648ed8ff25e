import contextlib
import os
import signal
from pathlib import Path

from django.apps import AppConfig

FOLDER = Path(os.environ["FAULTS"])


def freeze_at(moment):
    """The first process to get here freezes, and writes down its id for the test to kill it by."""
    with contextlib.suppress(FileNotFoundError):
        (FOLDER / moment).rename(FOLDER / "freezing")
        (FOLDER / "freezing").write_text(str(os.getpid()))
        (FOLDER / "freezing").rename(FOLDER / "frozen")
        os.kill(os.getpid(), signal.SIGSTOP)


def around(owner, name):
    def replace(wrapper):
        real = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(lambda: real(*args, **kwargs), *args))

    return replace


class FaultsConfig(AppConfig):
    name = "tests.support.faults"

    def ready(self):
        from autolab.climbs.experiments.actions import confirming
        from autolab.climbs.experiments.actions.turn import Turn
        from autolab.climbs.git.repository import Repository
        from autolab.climbs.steps import wakeups

        @around(wakeups, "send")
        def _(send, *_):
            for _ in range(2 if (FOLDER / "double").exists() else 1):
                send()

        @around(Turn, "__init__")
        def _(begin, _turn, step):
            if (FOLDER / f"crash {step.climb.slug}").exists():
                raise RuntimeError("this always crashes")
            begin()

        @around(Repository, "keep")
        def _(keep, *_):
            keep()
            freeze_at("after the ref")

        @around(confirming, "merge")
        def _(merge, *_):
            merge()
            freeze_at("before the commit")

        @around(Repository, "point_branch")
        def _(point, repository, commit):
            branch = repository.path / "refs/heads/main"
            if branch.exists() and branch.read_text().strip() != commit:
                freeze_at("before the branch")
            point()

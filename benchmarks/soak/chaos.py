"""The blows. Each is a SIGKILL or as bad as one, and lands only on what the soak itself started."""

import contextlib
import random
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import psutil

from tests.support.services import Service
from tests.support.site import Folder, SplitSite, kill_tree


class Chaos:
    def __init__(self, climb: Folder, nodes: int, dice: random.Random) -> None:
        self.climb, self.site, self.dice, self.blows = climb, climb.site, dice, Counter[str]()
        self.daemons = {f"node-{number}": None for number in range(nodes)}
        self.lease_s = float(self.site.env["AUTOLAB_LEASE_S"])
        self.heal()

    def strike(self) -> str:
        blows: dict[str, tuple[int, Callable[[], None]]] = {
            "web server": (2, partial(self._kill_child, "gunicorn")),
            "quick worker": (2, partial(self._kill_child, "--queues=quick")),
            "thinking worker": (2, partial(self._kill_child, "--queues=thinking")),
            "beat": (1, partial(self._kill_child, "beat")),
            "whole server": (1, self.site.kill),
            "broker": (2, self._empty_the_broker),
            "daemon": (3, self._kill_daemon),
            "daemon for over a lease": (1, partial(self._kill_daemon, for_s=1.5 * self.lease_s)),
        }
        if isinstance(self.site, SplitSite):
            blows["database"] = (1, partial(self._restart, self.site.postgres))
        (name,) = self.dice.choices(list(blows), [weight for weight, _ in blows.values()])
        blows[name][1]()
        self.blows[name] += 1
        self.heal()
        return name

    def heal(self) -> None:
        """Start each command that is not running, as systemd would. The launcher restarts its own children."""
        self.site.start()
        for name, daemon in self.daemons.items():
            if daemon is None or daemon.poll() is not None:
                self.daemons[name] = self.site.spawn("serve", "--name", name, "--gpus", "none", cwd=self.climb.path)

    def _kill_child(self, words: str) -> None:
        if children := self.site.children_named(words):
            with contextlib.suppress(psutil.NoSuchProcess):
                kill_tree(self.dice.choice(children))

    def _kill_daemon(self, for_s: float = 0) -> None:
        daemon = self.dice.choice(list(self.daemons.values()))
        daemon.kill()
        daemon.wait()
        time.sleep(for_s)

    def _empty_the_broker(self) -> None:
        if isinstance(self.site, SplitSite):
            self._restart(self.site.redis)
        for message in (self.site.home / "server" / "broker" / "messages").glob("*.msg"):
            message.unlink(missing_ok=True)

    def _restart(self, service: Service) -> None:
        with service.stopped():
            time.sleep(self.dice.uniform(0, self.lease_s / 2))

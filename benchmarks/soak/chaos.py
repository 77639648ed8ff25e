"""The faults. They overlap, and land only on the processes and links that the soak itself made."""

import contextlib
import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import psutil
import requests

from benchmarks.soak.outsiders import Outsiders
from tests.support.cable import Cable
from tests.support.services import Service
from tests.support.site import SplitSite

_PARTS = {
    "web server": "gunicorn",
    "quick worker": "--queues=quick",
    "thinking worker": "--queues=thinking",
    "beat": "beat",
}
Fault = Callable[[random.Random], object]
"""It returns something false if it found nothing to hit."""


def _family(pid: int) -> list[psutil.Process]:
    with contextlib.suppress(psutil.NoSuchProcess):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


def _each(processes: Sequence[psutil.Process], act: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            act(process)


class Chaos:
    def __init__(self, outsiders: Outsiders, to_model: Cable, nodes: int, dice: random.Random) -> None:
        self.outsiders, self.site, self.dice, self.faults = outsiders, outsiders.climb.site, dice, Counter[str]()
        self._to_model, self._cables = to_model, [Cable(self.site.port) for _ in range(nodes)]
        self._daemons: list[subprocess.Popen[bytes] | None] = [None] * nodes
        self._down_until, self._timers = [0.0] * nodes, list[threading.Timer]()
        self._lease_s = float(self.site.env["AUTOLAB_LEASE_S"])
        self.restart()

    def _kinds(self) -> dict[str, tuple[float, Fault]]:
        kinds: dict[str, tuple[float, Fault]] = {
            **{f"kill {name}": (1.5, partial(self._kill, partial(self._part, word))) for name, word in _PARTS.items()},
            **{
                f"freeze {name}": (2, partial(self._freeze, partial(self._part, word))) for name, word in _PARTS.items()
            },
            "kill whole server": (1, self._kill_server),
            "empty broker": (3, self._empty_the_broker),
            "kill daemon": (6, partial(self._kill, self._daemon)),
            "kill node with its runs": (3, self._cut_power),
            "freeze daemon": (6, partial(self._freeze, self._daemon)),
            "freeze node with its runs": (4, partial(self._freeze, self._node)),
            "kill outside agent": (4, partial(self._kill, self._outside_agent)),
            "cut off node": (10, partial(self._set_cable, self._cables, "is_plugged_in", False, True)),
            "cut off git": (6, partial(self._set_cable, self._cables, "carries_git", False, True)),
            "slow link": (12, partial(self._set_cable, self._cables, "bytes_per_s", 5000, None)),
            "cut off model": (1, partial(self._set_cable, [self._to_model], "is_plugged_in", False, True)),
        }
        if isinstance(self.site, SplitSite):
            kinds["restart database"] = (1, partial(self._restart_service, self.site.postgres))
            for name, service in (("database", self.site.postgres), ("broker", self.site.redis)):
                kinds[f"freeze {name}"] = (1, partial(self._freeze, lambda _, of=service: _family(of.process.pid)))
        return kinds

    def strike(self) -> str:
        """Each fault has dice of its own, so that one that misses does not change those after it."""
        kinds = self._kinds()
        (name,) = self.dice.choices(list(kinds), [weight for weight, _ in kinds.values()])
        has_hit = bool(kinds[name][1](random.Random(self.dice.random())))
        self.faults += Counter({name: has_hit})
        self.restart()
        return name if has_hit else f"({name}: nothing to hit)"

    def restart(self) -> None:
        """Start each command that is not running, as systemd would. The server's launcher restarts its own children."""
        for name, options in self.site.PARTS.items():
            if self.site.parts[name].poll() is not None:
                self.site.parts[name] = self.site.spawn("server", "--port", str(self.site.port), *options)
        for number, daemon in enumerate(self._daemons):
            if (daemon is None or daemon.poll() is not None) and time.monotonic() > self._down_until[number]:
                options = ["--url", self._cables[number].url, *self.outsiders.options_of_node(number)]
                self._daemons[number] = self.site.spawn(
                    "serve", "--name", f"node-{number}", "--gpus", "none", *options, AUTOLAB_TOKEN=self.site.api.token
                )

    def heal(self) -> None:
        for timer in self._timers:
            timer.join()
        self._down_until = [0.0] * len(self._daemons)
        self.restart()
        self._await_web()

    def close(self) -> None:
        for timer in self._timers:
            timer.join()
        self.site.stop(*filter(None, self._daemons))
        for cable in self._cables:
            cable.close()

    def _for_a_while(self, dice: random.Random, undo: Callable[[], None]) -> bool:
        """Most faults are short. One in five lasts for up to two leases."""
        self._timers.append(threading.Timer(dice.uniform(0.05, dice.choice([0.5] * 4 + [2])) * self._lease_s, undo))
        self._timers[-1].start()
        return True

    def _part(self, word: str, dice: random.Random) -> list[psutil.Process]:
        children = self.site.children_named(word)
        return _family(dice.choice(children).pid) if children else []

    def _node(self, dice: random.Random) -> list[psutil.Process]:
        daemon = dice.choice(self._daemons)
        return _family(daemon.pid) if daemon and daemon.poll() is None else []

    def _daemon(self, dice: random.Random) -> list[psutil.Process]:
        return self._node(dice)[:1]

    def _outside_agent(self, dice: random.Random) -> list[psutil.Process]:
        found = self.outsiders.processes(self._daemons[0])
        return _family(dice.choice(found)) if found else []

    def _kill(self, find: Callable[[random.Random], list[psutil.Process]], dice: random.Random) -> bool:
        processes = find(dice)
        _each(processes, psutil.Process.suspend)
        _each(processes, psutil.Process.kill)
        return bool(processes)

    def _freeze(self, find: Callable[[random.Random], list[psutil.Process]], dice: random.Random) -> bool:
        processes = find(dice)
        _each(processes, psutil.Process.suspend)
        return bool(processes) and self._for_a_while(dice, partial(_each, processes, psutil.Process.resume))

    def _cut_power(self, dice: random.Random) -> bool:
        number = dice.randrange(len(self._daemons))
        self._down_until[number] = time.monotonic() + dice.uniform(0, 2 * self._lease_s)
        daemon = self._daemons[number]
        return bool(daemon and daemon.poll() is None) and self._kill(lambda _: _family(daemon.pid), dice)

    def _set_cable(self, cables: list[Cable], name: str, broken: object, whole: object, dice: random.Random) -> bool:
        if getattr(cable := dice.choice(cables), name) != whole:
            return False
        setattr(cable, name, broken)
        return self._for_a_while(dice, partial(setattr, cable, name, whole))

    def _kill_server(self, _: random.Random) -> bool:
        self.site.kill()
        self.restart()
        self._await_web()
        return True

    def _await_web(self) -> None:
        """Without this pause the server would be down for most of the soak, and little work would be hit."""
        for _ in range(240):
            with contextlib.suppress(requests.RequestException):
                self.site.health()
                return
            time.sleep(0.5)
            self.restart()

    def _empty_the_broker(self, dice: random.Random) -> bool:
        if isinstance(self.site, SplitSite):
            return self._restart_service(self.site.redis, dice)
        for message in (self.site.home / "server" / "broker" / "messages").glob("*.msg"):
            message.unlink(missing_ok=True)
        return True

    def _restart_service(self, service: Service, dice: random.Random) -> bool:
        with service.stopped():
            time.sleep(dice.uniform(0, self._lease_s / 4))
        return True

"""Two outside agents: one that takes ideas with the CLI, and a coding agent that a node offers as a model."""

import contextlib
import itertools
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import psutil

from autolab.common.errors import Refused
from benchmarks.soak import project
from tests.support.agent import Script, shell, tool
from tests.support.site import GOAL, Folder

TAKE_EVERY_S, IDEA_EVERY_S = 10, 90


class Outsiders:
    def __init__(self, main: Folder) -> None:
        """`climb` is a second one, whose model is the coding agent."""
        self._main, self._script = main, Script(main.site.folder / "agent")
        self.climb = Folder(main.site, main.site.folder / "outside").write(project.files(0))
        self.climb("init", "-y", "--start", "--no-internet", "--autogen", "off", "--model", "agent:scripted", *GOAL)
        self._done, self._command = threading.Event(), None
        self._sessions = itertools.count(1)

    def options_of_node(self, number: int) -> list[str]:
        """Only the first offers the coding agent."""
        projects = ["--project", self._main.project, "--project", self.climb.project]
        return projects + [*self._script.options] * (number == 0)

    def processes(self, first_daemon: subprocess.Popen[bytes] | None) -> list[int]:
        found = [self._command.pid] if self._command and self._command.poll() is None else []
        with contextlib.suppress(psutil.NoSuchProcess):
            family = psutil.Process(first_daemon.pid).children(recursive=True) if first_daemon else []
            found += [each.pid for each in family if each.cmdline()[-1:] == [str(self._script.folder)]][-1:]
        return found

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        loops = ((self._take_one, TAKE_EVERY_S), (self._queue_an_idea, IDEA_EVERY_S))
        threads = [threading.Thread(target=self._repeat, args=loop) for loop in loops]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._done.set()
            for thread in threads:
                thread.join()

    def _repeat(self, work, every_s: float) -> None:
        while not self._done.is_set():
            with contextlib.suppress(Refused):
                work()
            self._done.wait(every_s)

    def _queue_an_idea(self) -> None:
        if len([job for job in self.climb.get("jobs/") if not job["ended_at"]]) < 3:
            while len(list(self._script.folder.glob("code-*.todo"))) < 30:  # A session that is lost uses one up.
                edit = shell(f"sleep 2; echo 'PART_X = 0.5{next(self._sessions):04}' >> config.py")
                self._script.will("code", edit, tool("finish", files=["config.py"]))
            self.climb.post("jobs/", idea=f"Add part {next(self._sessions)}.")

    def _take_one(self) -> None:
        """An idea that it drops, by a kill or a refusal, goes back to AutoLab's own coder when the take expires."""
        ideas = [job for job in self._main.get("jobs/?limit=20") if job["status"] in ("queued", "coding")]
        if not ideas or not (named := re.fullmatch(r"Change part (\d+)", ideas[0]["name"])):
            return
        folder = self._main.site.folder / "taken"
        shutil.rmtree(folder, ignore_errors=True)
        if self._run("take", ideas[0]["id"], "--dir", str(folder), "--for", "30s", cwd=self._main.path):
            config = folder / "config.py"
            config.write_text(config.read_text().replace(*project.change(int(named[1]))))
            self._run("hand-in", cwd=folder)

    def _run(self, *words: str, cwd: Path) -> bool:
        site, quiet = self._main.site, dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self._command = subprocess.Popen([*site.command, *words], cwd=cwd, env=site.env, **quiet)
        return self._command.wait() == 0

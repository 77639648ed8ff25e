"""`autolab demo`: runs `server`, `init` and `serve` as child processes on the example project, and shows progress."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from autolab.cli import output, session, views
from autolab.cli.commands.climbs import sign_in_link
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.cli.waiting import is_at_rest, polls
from autolab.common import children
from autolab.common.addresses import DEFAULT_PORT
from autolab.common.client import Client
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.home import autolab_home, lock_folder, server_home
from autolab.common.text import plain

EXAMPLE = Path(__file__).with_name("example")
START_WITHIN_S = 120
STOP_WITHIN_S = 20
_VERDICTS = ("merged", "discarded", "inconclusive", "failed", "cancelled")


def run_demo(experiments: int | None, port: int | None, *, exits: bool) -> None:
    for name in ("AUTOLAB_URL", "AUTOLAB_TOKEN"):  # They would point the commands at some other server.
        os.environ.pop(name, None)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt_once)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as cleanup:
        client = cleanup.enter_context(_server(port))
        climb, workspace = _make_climb(client, experiments)
        slots = str(min(os.cpu_count() or 1, 4))
        serve = ("serve", "--name", f"demo-{workspace.name}", "--slots", slots, "--gpus", "none")
        node = cleanup.enter_context(_child("node", *serve, cwd=workspace))
        cleanup.callback(_stop_climb, climb)
        _print(f"Climbing {climb.project} in {workspace}\nWatch it in a browser: {sign_in_link(climb)}\n")
        _summarize(_watch(climb, node), workspace)
        if not exits:
            _print("\nThe server and the node are still running. Press Ctrl-C to stop them.")
            node.wait()


def _interrupt_once(*_: object) -> None:
    """Raise KeyboardInterrupt and ignore later signals, so that a second Ctrl-C cannot interrupt the cleanup."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _print(text: str) -> None:
    (output.progress if output.wants_json() else output.say)(text)


def _log_path(name: str) -> Path:
    return autolab_home() / "demo" / f"{name}.log"


@contextlib.contextmanager
def _child(name: str, *args: str, cwd: Path | None = None) -> Iterator[subprocess.Popen[bytes]]:
    _log_path(name).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # The example's commands call `python`. Put this interpreter first on PATH, because it has numpy.
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"}
    with _log_path(name).open("wb") as log:
        child = children.spawn(children.python_module("autolab.cli", *args), cwd=cwd, env=env, stdout=log, stderr=log)
    try:
        yield child
    finally:
        children.stop([child], STOP_WITHIN_S)


def _exit_error(name: str) -> Refused:
    text = _log_path(name).read_text(errors="replace").strip()
    return Refused(
        text.rpartition("Error: ")[2] if "Error: " in text else f"The {name} stopped. See {_log_path(name)}."
    )


@contextlib.contextmanager
def _server(port: int | None) -> Iterator[Client]:
    """Connect to the server that is already using this data folder, or start one that stops with the demo."""
    try:
        lock_folder(server_home(), "server", "").close()
    except Refused:
        url = (server_home() / "url").read_text()
        _print(f"Using the server that is running at {url}.")
        yield session.connect(url)
        return
    port = port or _free_port()
    _print("Starting the server.")
    with _child("server", "server", "--port", str(port)) as server:
        yield _connect_when_ready(f"http://127.0.0.1:{port}", server)


def _free_port() -> int:
    try:
        probe = socket.create_server(("127.0.0.1", DEFAULT_PORT))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return int(probe.getsockname()[1])


def _connect_when_ready(url: str, server: subprocess.Popen[bytes]) -> Client:
    deadline = time.monotonic() + START_WITHIN_S
    while server.poll() is None and time.monotonic() < deadline:
        if "is serving at" in _log_path("server").read_text(errors="replace"):
            return session.connect(url)
        time.sleep(0.1)
    raise _exit_error("server")


def _make_climb(client: Client, experiments: int | None) -> tuple[Climb, Path]:
    taken = {status["project"].partition("/")[2] for status in client.get("climbs/")}
    names = itertools.chain(["digits"], (f"digits-{number}" for number in itertools.count(2)))
    workspace = next(
        path for name in names if name not in taken and not (path := autolab_home() / "demo" / name).exists()
    )
    shutil.copytree(EXAMPLE, workspace, ignore=shutil.ignore_patterns("climb.json", "__pycache__"))
    recipe, has_model = json.loads((EXAMPLE / "climb.json").read_text()), bool(os.environ.get("AUTOLAB_MODEL"))
    arguments = [
        *recipe["init"],
        "--name",
        workspace.name,
        "--max-experiments",
        str(experiments or (8 if has_model else 40)),
    ]
    arguments += [] if has_model else [word for spec in recipe["tune"] for word in ("--tune", spec)]
    with _child("init", "init", "--url", client.url, "--yes", "--start", *arguments, cwd=workspace) as init:
        if init.wait():
            raise _exit_error("init")
    return Climb(client, f"{client.get('me/')['username']}/{workspace.name}"), workspace


def _watch(climb: Climb, node: subprocess.Popen[bytes]) -> Json:
    """Print each job as it ends, above a live status line, until the climb is at rest or needs attention."""
    console, printed = Console(stderr=True, quiet=not sys.stderr.isatty()), set[str]()
    has_online_node = False
    with console.status("Starting.") as live:
        for status in polls(lambda: climb.get("status/")):
            if node.poll() is not None:
                raise _exit_error("node")
            if sum(status["counts"][verdict] for verdict in _VERDICTS) > len(printed):
                live.stop()
                _print_verdicts(climb, printed)
                live.start()
            live.update(Text(plain(f"{views.score_summary(status)}. {status['reason']}")))
            if is_at_rest(status):
                return dict(status)
            # The server builds a status from several queries. If the node connects between two of them, the status
            # lists it as online and also says that no node is. So wait until two polls in a row list it as online.
            has_online_node, had_online_node = any(node["online"] for node in status["nodes"]), has_online_node
            if status["agent"] in ("needs_attention", "no_llm") and has_online_node and had_online_node:
                raise Refused(status["reason"])
    raise AssertionError("polling has no end")


def _print_verdicts(climb: Climb, printed: set[str]) -> None:
    ended = [job for job in climb.get("jobs/", limit=500) if job["ended_at"] and job["id"] not in printed]
    for job in sorted(ended, key=lambda job: job["ended_at"]):
        printed.add(job["id"])
        for line in [] if output.wants_json() else output.table([views.job_row(job)], widths=[8, 12, 9]):
            output.say(line)


def _summarize(status: Json, workspace: Path) -> None:
    runs = count(status["best_runs"], "run")
    pairs = [
        ("Baseline", f"{status['metric']} {output.score(status['baseline'])}"),
        (
            "Best",
            f"{status['metric']} {output.score(status['best'])}, from {runs} on fresh seeds",
        ),
        ("Noise", output.score(status["noise"])),
        ("Jobs", views.tally(status)),
        ("Nothing left", status.get("nothing_left") or ""),
        ("Dashboard", status["url"]),
        ("Workspace", f"{workspace}, where you can try `autolab log`, `show ID`, `diff ID` and `pull`"),
    ]
    output.result(status, ["", *output.labelled(pairs)])
    sys.stdout.flush()


def _stop_climb(climb: Climb) -> None:
    """Left active, the climb would report that no node is online the next time the server starts."""
    with contextlib.suppress(Refused):
        climb.post("stop/", now=True)

"""A stand-in for SkyPilot's `sky`. A cluster is a file in $SKY_FOLDER, and its job is a process on this machine.

It never ends a cluster by itself, so a leak stays in view. With $SKY_PAUSE it waits at that moment, once.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path


def install(folder):
    """Returns the variables under which `sky` is this program."""
    (folder / "clusters").mkdir(parents=True)
    (folder / "sky").write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "{__file__}" "$@"\n')
    (folder / "sky").chmod(0o755)
    return {"SKY_FOLDER": str(folder), "PATH": f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}"}


def pause(moment):
    if os.environ.get("SKY_PAUSE") == moment:
        (FOLDER / f"at {moment}").touch()
        while not (FOLDER / "go on").exists():
            time.sleep(0.1)


def launch(*args):
    name, task = args[args.index("--cluster") + 1], json.loads(Path(args[-1]).read_text())
    for target, source in task.get("file_mounts", {}).items():
        shutil.copytree(source, FOLDER / "uploads" / name / target.removeprefix("~/"), symlinks=True)  # As rsync does.
    if "--infra=full" in args:
        sys.exit("sky.exceptions.ResourcesUnavailableError: Failed to provision all possible launchable resources.")
    pause("ordered")
    (FOLDER / "clusters" / name).write_text("")
    pause("provisioned")
    env = {key: os.environ[key] for key in ("PATH", "AUTOLAB_HOME", args[args.index("--secret") + 1])}
    with (FOLDER / f"{name}.log").open("w") as log:
        job = subprocess.Popen(["bash", "-c", task["run"]], env=env, stdout=log, stderr=log, start_new_session=True)
    (FOLDER / "clusters" / name).write_text(str(job.pid))


def status(*args):
    names = [cluster.name for cluster in (FOLDER / "clusters").glob(args[-1])]
    print("Refreshing status for clusters\n" + json.dumps([{"name": name, "status": "UP"} for name in names], indent=2))


def down(*args):
    pause("released")
    with contextlib.suppress(FileNotFoundError):
        with contextlib.suppress(ValueError, ProcessLookupError):
            os.killpg(int((FOLDER / "clusters" / args[-1]).read_text()), signal.SIGTERM)
        (FOLDER / "clusters" / args[-1]).unlink()
    pause("ended")


if __name__ == "__main__":
    FOLDER = Path(os.environ["SKY_FOLDER"])
    with (FOLDER / "commands").open("a") as commands:
        commands.write(json.dumps(sys.argv[1:]) + "\n")
    {"launch": launch, "status": status, "down": down}[sys.argv[1]](*sys.argv[2:])

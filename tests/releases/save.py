"""Saves a small installation as this release leaves it. Run it once for each release: python -m tests.releases.save"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

from autolab import __version__
from tests.support.model import ScriptedModel, call
from tests.support.site import Folder, Site

TRAIN = """. ./config.sh
echo "a plot" > "$AUTOLAB_OUTPUT_DIR/plot.txt"
echo "val_loss: $LOSS.0$((AUTOLAB_SEED % 7))"
"""
ROUTES = ("", "status/", "jobs/", "spending/", "memories/", "messages/", "members/", "secrets/", "pools/")
PASSING = ("url", "message_url", "seen_at", "online", "state", "problem", "reason", "warnings")
"""What depends on the server's address or the time, or is wording."""


def answers(site):
    """All that a program could have been written against."""
    climb = "climbs/owner/project/"
    replies = {climb + route: site.api.get(climb + route) for route in ROUTES} | {"facts/": site.api.get("facts/")}
    for job in replies[f"{climb}jobs/"]:
        for route in ("diff/", "artifacts/"):
            replies[f"{climb}jobs/{job['id']}/{route}"] = site.api.get(f"{climb}jobs/{job['id']}/{route}")
        for run in job["runs"]:
            replies[f"log {run['id']}"] = site.api.request("GET", f"{climb}runs/{run['id']}/log/").text
    return json.loads(json.dumps(replies), object_hook=lambda found: {k: found[k] for k in found if k not in PASSING})


def climb(site, model):
    folder = Folder(site, site.folder / "project").write({"train.sh": TRAIN, "config.sh": "LOSS=5\n"})
    goal = ("--objective", "minimize val_loss", "--run", "/bin/sh train.sh", "--model", "local:scripted")
    folder("init", "-y", "--start", "--autogen", "off", *goal)
    folder("settings", "secret", "set", "HF_TOKEN", "not-a-real-token")
    folder("memory", "add", "Warm-up longer than 100 steps never helped.")
    folder("facts", "add", "Trains on one GPU.", "--category", "environments")
    folder.post("pools/", name="slurm", provider="slurm", max_machines=1, price_usd=2, idle_s=60, launcher="one")
    folder("compute", "stop")
    node = folder.serve()
    model.will("code", [call("edit_file", path="config.sh", old="5", new="4"), call("finish")])
    folder("submit", "--no-code", "-m", "Lower the loss.", "--wait")
    folder("pull")
    for config in ("LOSS=6\n", "exit 1\n"):
        folder.write({"config.sh": config})("submit", "-m", "Été: another change.", "--wait")
    folder("stop")
    folder("say", "Keep the model small.")
    folder.status_when(lambda status: status["agent"] == "stopped")
    site.stop(node)


def main():
    target = Path(__file__).with_name(__version__)
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(ScriptedModel()) as model:
        site = Site(Path(scratch), AUTOLAB_MODEL_URL=f"{model.url}/v1", LOGNAME="owner")
        with contextlib.closing(site):
            climb(site.start(), model)
            (target / "answers.json").write_text(json.dumps(answers(site), indent=1) + "\n")
            site("server", "backup", target / "backup.zip")
        shutil.rmtree(site.home / "server" / "broker")
        shutil.make_archive(str(target / "server"), "zip", site.home / "server")


if __name__ == "__main__":
    main()

"""artifacts: listing and downloading the files that runs saved."""

import contextlib
from pathlib import Path

import click

from autolab.cli import options, output, session
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.common.errors import Refused
from autolab.common.figures import count, size_in_words
from autolab.common.files import is_safe_path

_NONE = "There are none. A run's files are kept if it writes them to AUTOLAB_OUTPUT_DIR, or if --keep names them."


@click.command()
@click.argument("wanted", metavar="ID|main")
@click.option("--get", "folder", metavar="DIR", type=click.Path(path_type=Path), help="Download them into this folder.")
@options.on_climb
def artifacts(wanted: str, folder: Path | None) -> None:
    """List the files that a job's runs, a single run or main saved, such as the model that --keep names.

    With --get, the first run's files go directly into DIR, and each later run's into DIR/runs/RUN. If a download is
    cut off, the same command carries on from there.
    """
    climb = session.current_climb()
    known = climb.get("main/artifacts/") if wanted == "main" else climb.job_or_run(wanted, "artifacts/?wherever=true")
    found = [each for each in known if not each["note"]]
    rows = [[each["run"][:8], size_in_words(each["size_bytes"]), each["path"], each["note"]] for each in known]
    lines = output.table(rows, _NONE)
    if folder and known:
        if wanted == "main" and (waiting := next((each for each in known if each["place"] == "node"), None)):
            raise Refused(f"{waiting['path']} has not reached the server yet. {waiting['note']}")
        _save(climb, found, folder)
        output.warn(*(f"{each['path']} is left out. {each['note']}" for each in known if each["note"]))
        lines = [f"Saved {count(len(found), 'file')} in {folder}."]
    output.result(found, lines)


def _save(climb: Climb, found: list[Json], folder: Path) -> None:
    """No file takes its own name until all are whole, so a folder never holds part of a model."""
    places = [_destination(folder, each, found[0]["run"]) for each in found]
    if taken := next((place for place in places if place.exists() or place.is_symlink()), None):
        raise Refused(f"{taken} already exists. Name another folder.")
    parts = [place.with_name(f".{each['id']}.part") for each, place in zip(found, places, strict=True)]
    for artifact, part in zip(found, parts, strict=True):
        part.parent.mkdir(parents=True, exist_ok=True)
        _download(climb, artifact, part)
    for part, place in zip(parts, places, strict=True):
        part.rename(place)


def _download(climb: Climb, artifact: Json, part: Path) -> None:
    import requests

    with part.open("ab") as file:
        if (start := file.tell()) < artifact["size_bytes"]:
            route, rest = climb.route(f"artifacts/{artifact['id']}/"), {"Range": f"bytes={start}-"}
            response = climb.client.request("GET", route, headers=rest, stream=True)
            with response, contextlib.suppress(requests.RequestException):
                file.truncate(start if response.status_code == 206 else 0)
                file.writelines(response.iter_content(1024**2))
    if part.stat().st_size != artifact["size_bytes"]:
        raise Refused(f"The download of {artifact['path']} was cut off. Run the same command again to resume it.")


def _destination(folder: Path, artifact: Json, first_run: str) -> Path:
    path = artifact["path"] if artifact["run"] == first_run else f"runs/{artifact['run'][:8]}/{artifact['path']}"
    if not is_safe_path(path):
        raise Refused(f"The server named a file {path!r}, which is not inside the folder.")
    return folder / str(path)

"""artifacts: listing and downloading the files that runs saved."""

from pathlib import Path

import click

from autolab.cli import options, output, session
from autolab.cli.json_types import Json
from autolab.common.errors import Refused
from autolab.common.figures import count, size_in_words
from autolab.common.files import is_safe_path


@click.command()
@click.argument("wanted", metavar="ID")
@click.option("--get", "folder", metavar="DIR", type=click.Path(path_type=Path), help="Download them into this folder.")
@options.on_climb
def artifacts(wanted: str, folder: Path | None) -> None:
    """List the files that a job's runs, or a single run, saved in AUTOLAB_OUTPUT_DIR.

    With --get, the first run's files go directly into DIR, and each later run's into DIR/runs/RUN.
    """
    climb = session.current_climb()
    found = climb.job_or_run(wanted, "artifacts/")
    lines = output.table(
        [[each["run"][:8], size_in_words(each["size_bytes"]), each["path"]] for each in found],
        "There are none. A run's files are kept if it writes them to AUTOLAB_OUTPUT_DIR.",
    )
    if folder and found:
        places = {each["id"]: _destination(folder, each, found[0]["run"]) for each in found}
        if taken := next((place for place in places.values() if place.exists() or place.is_symlink()), None):
            raise Refused(f"{taken} already exists. Name another folder.")
        for artifact_id, place in places.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_bytes(climb.download(f"artifacts/{artifact_id}/"))
        lines = [f"Saved {count(len(found), 'file')} in {folder}."]
    output.result(found, lines)


def _destination(folder: Path, artifact: Json, first_run: str) -> Path:
    path = artifact["path"] if artifact["run"] == first_run else f"runs/{artifact['run'][:8]}/{artifact['path']}"
    if not is_safe_path(path):
        raise Refused(f"The server named a file {path!r}, which is not inside the folder.")
    return folder / str(path)

"""logs: printing or following a run's log."""

import codecs
import sys
from collections.abc import Iterator

import click

from autolab.cli import options, output, session
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.cli.waiting import polls
from autolab.common.errors import Refused
from autolab.common.protocol import LOG_STILL_COMING
from autolab.common.text import as_displayed, plain

_OPEN = ("ready", "running")


@click.command()
@click.argument("wanted", metavar="ID")
@click.option("-f", "--follow", is_flag=True, help="Wait for the run, and print its log as it grows.")
@options.on_climb
def logs(wanted: str, follow: bool) -> None:
    """Print the log of a job's first run. For another of its runs, give that run's id."""
    climb = session.current_climb()
    run = find_run(climb, wanted, follow)
    pieces = log_pieces(climb, run["id"], follow)
    if output.wants_json():
        output.result({"run": run["id"], "log": as_displayed("".join(pieces))}, "")
    elif sys.stdout.isatty():
        for piece in pieces:
            click.echo("\r".join(map(plain, piece.split("\r"))), nl=False)
    else:
        _print_whole_lines(pieces)


def find_run(climb: Climb, wanted: str, follow: bool) -> Json:
    found: Json = climb.job_or_run(wanted)
    if "runs" not in found:
        return found
    jobs = polls(lambda: climb.job(wanted)) if follow else [found]
    job = next((job for job in jobs if job["runs"] or job["ended_at"]), None)
    if job is None or not job["runs"]:
        raise Refused(f"{wanted} has not run, so it has no log.")
    # Prefer the latest screening run, since a repaired job has several. A baseline has none, so prefer a failed run.
    screens = [run for run in job["runs"] if run["purpose"] == "screen"]
    return dict((screens[-1:] or [run for run in job["runs"] if run["problem"]] or job["runs"])[0])


def log_pieces(climb: Climb, run_id: str, follow: bool) -> Iterator[str]:
    decoder, offset, attempt = codecs.getincrementaldecoder("utf-8")("replace"), 0, 0

    def fetch() -> tuple[Json, bytes]:
        """Fetch the run's status before its log, so that the log is complete if the status says that it ended."""
        run = climb.get(f"runs/{run_id}/")
        start, chunks = offset if run["attempt"] == attempt else 0, list[bytes]()
        while chunk := climb.download(f"runs/{run_id}/log/", params={"offset": start + sum(map(len, chunks))}):
            chunks.append(chunk)
        return run, b"".join(chunks)

    for run, new_bytes in polls(fetch):
        if run["attempt"] != attempt and offset:
            offset = 0
            yield "\n[The run began again.]\n"
        attempt, offset = run["attempt"], offset + len(new_bytes)
        yield decoder.decode(new_bytes)
        if not follow or run["status"] not in _OPEN:
            if (end := run.get("log_end")) and not new_bytes.endswith(end.encode()):
                yield f"\n{LOG_STILL_COMING}\n{end}"
            return


def _print_whole_lines(pieces: Iterator[str]) -> None:
    unfinished = ""
    for piece in pieces:
        whole, newline, unfinished = (unfinished + piece).rpartition("\n")
        if newline:
            click.echo(as_displayed(whole))
    if unfinished:
        click.echo(as_displayed(unfinished))

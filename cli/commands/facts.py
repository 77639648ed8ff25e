"""facts, and its subcommands."""

import json
import textwrap
from pathlib import Path
from typing import BinaryIO

import click

from autolab.cli import options, output, session
from autolab.cli.groups import Standalone
from autolab.cli.json_types import Json
from autolab.cli.values import ON_OFF
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.saved_text import read_text

CATEGORIES = ["profile", "preferences", "topics", "areas", "people", "environments"]
MAX_FILE_BYTES = 2_000_000
ACCOUNT_SWITCHES = {
    "use_memory": "Use memory",
    "learn": "Learn in the background",
    "review_everything": "Review everything",
    "include_sensitive": "Include sensitive topics",
    "idle_minutes": "Idle minutes",
    "noticing_model": "Noticing model",
    "curating_model": "Curating model",
}
CLIMB_SWITCHES = {"use_account_memory": "Use account memory", "share": "Shared with this climb"}


def _route(rest: str = "", *, of_climb: bool) -> str:
    return session.current_climb().route(f"facts/{rest}") if of_climb else f"facts/{rest}"


def _checked_id(row_id: str, noun: str, listing: str) -> str:
    if not row_id or row_id.lower().strip("0123456789abcdef"):
        raise Refused(f"{row_id!r} is not a {noun}'s id. `{listing}` lists them.")
    return row_id


def _path(fact: Json) -> str:
    return f"{fact['scope']}/{fact['category']}/{fact['subject']}"


def _show(listed: list[Json], empty: str) -> None:
    output.result(listed, output.table([[f["id"][:8], _path(f), f["source"], f["text"]] for f in listed], empty))


@click.group(cls=Standalone)
@options.on_climb
def facts() -> None:
    """List long-term facts: your account's, which apply in all your climbs, and this climb's.

    A fact is one sentence about you, your preferences, machines, work or colleagues. For what is known about the
    problem itself, such as what you have tried, see `autolab memory`.
    """
    listed = sorted(session.connect().get(_route(of_climb=session.has_climb())), key=_path)
    _show(listed, 'No facts yet. Try: autolab facts add "I train on four A100s." --category environments')


@facts.command()
@click.argument("text")
@click.option(
    "--category", type=click.Choice(CATEGORIES, case_sensitive=False), required=True, help="What it is about."
)
@click.option("--subject", default="", help="The document to file it under, such as plots or a cluster's name.")
@click.option("--this-climb", is_flag=True, help="Keep it in this climb, where every member sees it.")
@options.on_climb
def add(this_climb: bool, **fields: str) -> None:
    """Remember a fact. A duplicate is not added again."""
    response = session.connect().request("POST", _route(of_climb=this_climb), json=fields)
    fact, verb = response.json(), "Saved" if response.status_code == 201 else "Already held as"
    output.result(fact, f"{verb} {fact['id'][:8]} in {_path(fact)}: {fact['text']}")


@facts.command()
@click.argument("words", nargs=-1, required=True)
@options.on_climb
def search(words: tuple[str, ...]) -> None:
    """List the facts that match, the best first."""
    query = " ".join(words).strip()
    _show(
        session.connect().get(_route(of_climb=session.has_climb()), search=query) if query else [], "No fact matches."
    )


@facts.command()
@click.argument("fact_id", metavar="ID")
@click.argument("text")
@options.on_climb
def correct(fact_id: str, text: str) -> None:
    """Replace a fact. The old value stays in its document's history."""
    fact = session.connect().json("PUT", f"facts/{_checked_id(fact_id, 'fact', 'autolab facts')}/", json={"text": text})
    output.result(fact, f"Corrected {fact['id'][:8]}: {fact['text']}")


@facts.command()
@click.argument("fact_id", metavar="ID")
@click.option("--dry-run", is_flag=True, help="List everything that would go, and change nothing.")
@options.on_climb
def forget(fact_id: str, dry_run: bool = False) -> None:
    """Erase a fact and every earlier value of it. It is not learned again.

    The agent also stops reading the messages that stated it, and the replies that were shown it.
    """
    client, route = session.connect(), f"facts/{_checked_id(fact_id, 'fact', 'autolab facts')}/"
    traces = client.get(f"{route}traces/")
    lines = [line for section in traces for line in _section_lines(section)]
    if dry_run:
        output.result({"traces": traces}, [*lines, "Nothing was changed."])
        return
    client.request("DELETE", route)
    output.result({"forgotten": fact_id, "traces": traces}, [*lines, f"Forgot {fact_id}."])


def _section_lines(section: Json) -> list[str]:
    lines = [f"{section['heading']}:"]
    for item in section["items"]:
        lines.append(f"  {textwrap.shorten(item['text'], 400, placeholder='…')}")
        if section["kind"] == "still_steering":
            lines.append(f"    To stop it: autolab steering stop {item['id'][:8]}")
    return lines


@facts.group(cls=Standalone)
@options.on_climb
def review() -> None:
    """List the facts that wait for your review."""
    waiting = session.connect().get("facts/proposals/")
    lines = [line for proposal in waiting for line in _proposal_lines(proposal)]
    advice = "Use `autolab facts review accept ID...` or `reject ID...`, or give either --all."
    output.result(waiting, [*lines, advice] if waiting else "Nothing waits for review.")


def _proposal_lines(proposal: Json) -> list[str]:
    about = {
        "Replaces": proposal["replaces"],
        "Into": _path(proposal) + (f", of {proposal['project']}" if proposal["project"] else ""),
        "From": ", ".join(filter(None, [proposal["origin"], proposal["message_url"]])),
        "Why": proposal["reason"],
    }
    details = [f"{'':10}{label}: {value}" for label, value in about.items() if value]
    return [f"{proposal['id'][:8]}  {proposal['text']}", *details, ""]


def _decide(verb: str, ids: tuple[str, ...], everything: bool, **body: str) -> list[Json]:
    if bool(ids) == everything:
        raise click.UsageError("Give some ids, or --all.")
    client = session.connect()
    chosen = [_checked_id(given, "proposal", "autolab facts review") for given in ids]
    chosen = chosen or [proposal["id"] for proposal in client.get("facts/proposals/")]
    return [client.post(f"facts/proposals/{given}/{verb}/", **body) or {"rejected": given} for given in chosen]


@review.command()
@click.argument("ids", metavar="ID...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every fact that waits for review.")
@click.option("--text", help="Your own wording, in place of the proposed one.")
@options.on_climb
def accept(ids: tuple[str, ...], everything: bool, text: str | None) -> None:
    """Add proposed facts to memory."""
    if text is not None and len(ids) != 1:
        raise click.UsageError("--text goes with exactly one id.")
    accepted = _decide("accept", ids, everything, **({} if text is None else {"text": text}))
    output.result(accepted, f"Accepted {count(len(accepted), 'fact')}.")


@review.command()
@click.argument("ids", metavar="ID...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every fact that waits for review.")
@options.on_climb
def reject(ids: tuple[str, ...], everything: bool) -> None:
    """Reject proposed facts. They are not proposed again for 30 days."""
    rejected = _decide("reject", ids, everything)
    output.result(rejected, f"Rejected {count(len(rejected), 'fact')}.")


@facts.command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--this-climb", is_flag=True, help="Leave out your account's facts.")
@options.on_climb
def export_facts(file: str, this_climb: bool) -> None:
    """Write the facts that `autolab facts` lists to a JSON file, or with - to standard output."""
    route = _route("export/", of_climb=this_climb or session.has_climb())
    exported = session.connect().get(route, with_account=not this_climb)
    with click.open_file(file, "w", encoding="utf-8") as written:
        written.write(json.dumps(exported, indent=2, ensure_ascii=file == "-") + "\n")
    if file != "-":
        total = sum(len(document["facts"]) for document in exported["documents"])
        output.result({"file": file, "facts": total}, f"Wrote {count(total, 'fact')} to {click.format_filename(file)}.")


@facts.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--this-climb", is_flag=True, help="Put all of them in this climb, and none in your account.")
@options.on_climb
def import_facts(file: BinaryIO, this_climb: bool) -> None:
    """Import an export, or notes with one fact on each line. The facts wait for review, and none is proposed twice."""
    name = click.format_filename(Path(str(file.name)).name).replace("<stdin>", "")
    content = read_text(file, name or "standard input", MAX_FILE_BYTES)
    route = _route("import/", of_climb=this_climb or session.has_climb())
    done = session.connect().post(route, text=content, name=name, with_account=not this_climb)
    output.result(done, [done["message"], *["See `autolab facts review`."] * bool(done["counts"]["proposed"])])


@facts.command()
@click.argument("state", type=ON_OFF)
@options.on_climb
def share(state: str) -> None:
    """Set whether this climb's shared prompts include your account's facts. It matters only if it has other members."""
    switches = session.connect().json("PATCH", _route("settings/", of_climb=True), json={"share": state})
    output.result(switches, f"Your account's facts are {'' if switches['share'] else 'not '}shared with this climb.")


@facts.command()
@click.option("--use-memory", type=ON_OFF, help="Off: nothing is read or written for you. Your facts are kept.")
@click.option("--learn", type=ON_OFF, help="Learn from idle threads in the background.")
@click.option("--review-everything", type=ON_OFF, help="On: even facts that you stated yourself wait for review.")
@click.option("--include-sensitive", type=ON_OFF, help="Also keep facts about health, finances, beliefs and the like.")
@click.option(
    "--idle-minutes", type=int, metavar="N", help="How long a thread must be idle before facts are learned from it."
)
@click.option("--noticing-model", metavar="PROVIDER:NAME", help="Extracts facts from threads. Empty: the server's.")
@click.option("--curating-model", metavar="PROVIDER:NAME", help="Files new facts in documents. Empty: the server's.")
@click.option(
    "--use-account-memory", type=ON_OFF, help="Off: this climb sees only its own facts, and not your account's."
)
@options.on_climb
def settings(use_account_memory: str | None, **given: object) -> None:
    """Show or change the settings for long-term memory."""
    client, switches = session.connect(), dict[str, object]()
    if use_account_memory is not None:
        client.json("PATCH", _route("settings/", of_climb=True), json={"use_account_memory": use_account_memory})
    if changes := {name: value for name, value in given.items() if value is not None}:
        client.json("PATCH", "facts/settings/", json=changes)
    for of_climb in {False, session.has_climb()}:
        switches |= client.get(_route("settings/", of_climb=of_climb))
    labels = ACCOUNT_SWITCHES | CLIMB_SWITCHES
    output.result(
        switches,
        output.labelled((labels[name], _format_setting(switches[name])) for name in labels if name in switches),
    )


def _format_setting(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value) or "the server's"

"""The part of `show` that says what the agent did for an experiment."""

from collections.abc import Iterator
from textwrap import indent

from autolab.cli.json_types import Json
from autolab.common.figures import count, money, some

LINES_SHOWN = 3
MAX_LINE_CHARACTERS = 160


def lines(steps: list[Json], *, in_full: bool = False) -> Iterator[str]:
    for step in steps:
        facts = [count(step["turns"], "turn")]
        facts += [count(len(step["commands"]), "command")] if step["commands"] else []
        facts += (
            [f"{step['input_tokens']:,} tokens in and {step['output_tokens']:,} out"] if step["input_tokens"] else []
        )
        facts += [money(step["cost_usd"])] if step["cost_usd"] else []
        facts += ["no cost reported"] if step["sessions"] and step["cost_usd"] is None else []
        yield from ("", f"{step['title']} ({step['status']}): {', '.join(facts)}")
        yield from (indent(text, "  ") for text in (step["reason"], step["problem"]) if text)
        for session in step["sessions"]:
            yield from _session(session, in_full)
        for command in step["commands"]:
            yield from _command(command, in_full)


def _session(session: Json, in_full: bool) -> Iterator[str]:
    yield f"  {session['outcome']}"
    for entry in session["transcript"]:
        text = f"{'> ' * (entry['kind'] == 'tool')}{entry['text']}{' [failed]' * entry['has_failed']}"
        if in_full:
            yield from (indent(part, margin) for part, margin in ((text, "  "), (entry["output"], "    ")) if part)
        elif entry["kind"] == "tool":
            yield from _short([f"  {' '.join(text.split())}"])


def _command(command: Json, in_full: bool) -> Iterator[str]:
    text, output = command["text"].strip().split("\n"), command["output"].rstrip().splitlines()
    if not in_full:
        text = _short(text[:LINES_SHOWN] + ["..."] * (len(text) > LINES_SHOWN))
        output = _short(["..."] * (len(output) > LINES_SHOWN) + output[-LINES_SHOWN:])
    yield from (f"  {'>' if number else '$'} {line}" for number, line in enumerate(text))
    yield from (f"    {line}" for line in output)
    kept = [f"Kept {some(command['kept'])}."] if command["kept"] else []
    yield f"    [{' '.join([command['outcome'], *command['notes'], *kept])}]"


def _short(lines: list[str]) -> list[str]:
    return [line if len(line) <= MAX_LINE_CHARACTERS else f"{line[:MAX_LINE_CHARACTERS]}..." for line in lines]

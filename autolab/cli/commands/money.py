"""cost, credit, price and keys."""

import sys

import click

from autolab.cli import options, output, session
from autolab.cli.session import Json
from autolab.cli.settings_flags import NUMBER, UNSET
from autolab.common.figures import money
from autolab.common.keys import KEY_VARIABLES

PROVIDERS = click.Choice(list(KEY_VARIABLES))
_TOKENS = {
    "input": "input_tokens",
    "read": "cache_read_tokens",
    "written": "cache_write_tokens",
    "output": "output_tokens",
}


@click.command()
@options.on_climb
def cost() -> None:
    """Show what the climb's model calls have cost, by step and model. Read and written are of the cache."""
    rows = session.current_climb().get("spending/")
    table = [["step", "model", "calls", *_TOKENS, "cost"], *map(_cost_row, rows)] if rows else []
    output.result(rows, output.table(table, "No model has been called."))


def _cost_row(row: Json) -> list[str]:
    tokens = [f"{row[key]:,}" for key in _TOKENS.values()]
    unpriced = f", and {row['unpriced_calls']} calls with no price" if row["unpriced_calls"] else ""
    return [row["step"], row["model"], str(row["calls"]), *tokens, money(row["cost_usd"] or 0) + unpriced]


@click.command()
@click.argument("user", required=False)
@click.argument("usd", type=NUMBER, required=False)
@options.on_server
def credit(user: str | None, usd: object) -> None:
    """Show your credit. A site admin can set a USER's: the most that their climbs may spend in all, or `none`."""
    if user and usd is None:
        raise click.UsageError("Give the amount too, or `none` for no limit.")
    client, body = session.connect(), {"credit_usd": None if usd is UNSET else usd}
    account = client.json("PUT", f"users/{session.segment(user)}/credit/", json=body) if user else client.get("me/")
    limit = "with no limit" if account["credit_usd"] is None else f"of {money(account['credit_usd'])}"
    output.result(account, f"{account['username']} has spent {money(account['spent_usd'])}, {limit}.")


@click.command()
@click.argument("model", metavar="PROVIDER:NAME")
@click.option("--input", "input_usd", type=NUMBER, required=True, metavar="USD")
@click.option("--output", "output_usd", type=NUMBER, required=True, metavar="USD")
@click.option("--cache-read", "cache_read_usd", type=NUMBER, metavar="USD", help="By default as for input.")
@click.option("--cache-write", "cache_write_usd", type=NUMBER, metavar="USD", help="By default as for input.")
@options.on_server
def price(**fields: object) -> None:
    """Set what a million of a model's tokens cost, so that a cap can apply to it. For site admins."""
    stored = session.connect().json("PUT", "prices/", json=fields)
    output.result(stored, f"From now on, calls to {stored['model']} are counted at that price.")


def _keys_route() -> str:
    return session.current_climb().route("keys/") if options.given("project") else "keys/"


@click.group(invoke_without_command=True)
@options.on_climb
@click.pass_context
def keys(context: click.Context) -> None:
    """List your provider keys, which your climbs use instead of the server's. With --project, that climb's own."""
    if context.invoked_subcommand is None:
        found = session.connect().get(_keys_route())
        rows = [[key["provider"], f"added {key['created_at'][:10]}"] for key in found]
        output.result(found, output.table(rows, "There are none. Add one with `autolab keys add PROVIDER`."))


@keys.command("add")
@click.argument("provider", type=PROVIDERS)
@options.on_climb
def add_key(provider: str) -> None:
    """Store a key, encrypted. It is asked for, or read from standard input, and is never shown again."""
    key = click.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    stored = session.connect().json("PUT", f"{_keys_route()}{provider}/", json={"key": key.strip()})
    output.result(stored, f"Stored the {provider} key.")


@keys.command("rm")
@click.argument("provider", type=PROVIDERS)
@options.on_climb
def remove_key(provider: str) -> None:
    """Delete a key."""
    session.connect().request("DELETE", f"{_keys_route()}{provider}/")
    output.result({"removed": provider}, f"Deleted the {provider} key.")


COMMANDS = [cost, credit, price, keys]

"""cost, credit and price."""

import click

from autolab.cli import options, output, session
from autolab.cli.json_types import Json
from autolab.cli.values import DOLLARS, UNSET, Name
from autolab.common.figures import count, money

_TOKENS = {
    "input": "input_tokens",
    "read": "cache_read_tokens",
    "written": "cache_write_tokens",
    "output": "output_tokens",
}


@click.command()
@options.on_climb
def cost() -> None:
    """Show what the climb's model calls have cost, by step and model.

    The columns `read` and `written` count tokens read from and written to the prompt cache.
    """
    rows = session.current_climb().get("spending/")
    table = [["step", "model", "calls", *_TOKENS, "cost"], *map(_cost_row, rows)] if rows else []
    output.result(rows, output.table(table, "No model has been called."))


def _cost_row(row: Json) -> list[str]:
    tokens = [f"{row[key]:,}" for key in _TOKENS.values()]
    unpriced = f", and {count(row['unpriced_calls'], 'call')} with no price" if row["unpriced_calls"] else ""
    return [row["step"], row["model"], str(row["calls"]), *tokens, money(row["cost_usd"] or 0) + unpriced]


@click.command()
@click.argument("user", type=Name(), required=False)
@click.argument("usd", type=DOLLARS, required=False)
@options.on_server
def credit(user: str | None, usd: object) -> None:
    """Show your credit: the most that your climbs may spend in total.

    A site admin can set a USER's credit to an amount in USD, or to `none` for no limit.
    """
    if user and usd is None:
        raise click.UsageError("Give the amount too, or `none` for no limit.")
    client, body = session.connect(), {"credit_usd": None if usd is UNSET else usd}
    account = client.json("PUT", f"users/{session.segment(user)}/credit/", json=body) if user else client.get("me/")
    limit = "with no limit" if account["credit_usd"] is None else f"of {money(account['credit_usd'])}"
    output.result(account, f"{account['username']} has spent {money(account['spent_usd'])}, {limit}.")


@click.command()
@click.argument("model", metavar="PROVIDER:NAME")
@click.option("--input", "input_usd", type=DOLLARS, required=True, metavar="USD", help="For what the model reads.")
@click.option("--output", "output_usd", type=DOLLARS, required=True, metavar="USD", help="For what it writes.")
@click.option("--cache-read", "cache_read_usd", type=DOLLARS, metavar="USD", help="By default the same as --input.")
@click.option("--cache-write", "cache_write_usd", type=DOLLARS, metavar="USD", help="By default the same as --input.")
@options.on_server
def price(**fields: object) -> None:
    """Set a model's price per million tokens, so that spending limits can apply to it. For site admins."""
    given = {key: value for key, value in fields.items() if value is not UNSET}
    stored = session.connect().json("PUT", "prices/", json=given)
    output.result(stored, f"From now on, calls to {stored['model']} are counted at that price.")

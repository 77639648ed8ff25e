"""login, logout, whoami, token and keys."""

import secrets
import socket
import time
from functools import partial

import click

from autolab.cli import options, output, session
from autolab.cli.groups import Standalone
from autolab.common.errors import Refused
from autolab.common.keys import KEY_VARIABLES
from autolab.common.logins import Logins
from autolab.common.text import plain

APPROVAL_S, ASK_EVERY_S = 300, 1
PROVIDERS = click.Choice(list(KEY_VARIABLES))


@click.command()
@click.option("--token", help="Log in with this token instead of a browser.")
@click.option("--password", is_flag=True, help="Prompt for a user name and password instead of using a browser.")
@options.on_server
def login(token: str | None, password: bool) -> None:
    """Log in to a server, and make it the default.

    It prints a link, and waits up to five minutes for you to approve there. The browser can be on any machine.
    """
    url = session.server_url()
    if token is None:
        token = _token_by_password(url) if password else _token_by_approval(url)
    token = token.strip()
    user = session.connect(url, token).get("me/")
    Logins.load().add(url, token)
    output.result(user | {"url": url}, f"Logged in to {url} as {user['username']}.")


def _token_by_approval(url: str) -> str:
    ask = partial(
        session.connect(url, "").post,
        "login/approval/",
        secret=secrets.token_urlsafe(32),
        name=socket.gethostname()[:100],
    )
    reply, deadline = ask(), time.monotonic() + APPROVAL_S
    click.echo(plain(f"Open this link, and approve if it shows the code {reply['code']}:\n{reply['url']}"), err=True)
    output.open_in_browser(reply["url"])
    while time.monotonic() < deadline:
        time.sleep(ASK_EVERY_S)
        if token := ask()["token"]:
            return str(token)
    raise Refused("Nobody approved the login. Run `autolab login` again, or pass --token or --password.")


def _token_by_password(url: str) -> str:
    if not output.can_ask():
        raise Refused("There is no terminal to ask for a password on. Pass --token.")
    username, password = click.prompt("User name", err=True), click.prompt("Password", hide_input=True, err=True)
    reply = session.connect(url, "").post("login/", username=username, password=password, name=socket.gethostname())
    return str(reply["token"])


@click.command()
@options.on_server
def logout() -> None:
    """Forget this machine's token for the server."""
    url = session.server_url()
    Logins.load().remove(url)
    output.result({"url": url}, f"Logged out of {url}.")


@click.command()
@options.on_server
def whoami() -> None:
    """Show who you are logged in as, and where."""
    client = session.connect()
    user = client.get("me/")
    output.result(user | {"url": client.url}, f"{user['username']} at {client.url}")


@click.group()
@options.on_server
def token() -> None:
    """Make, list and revoke your tokens."""


@token.command("create")
@click.option("--name", required=True, help="What the token is for.")
@options.on_server
def create_token(name: str) -> None:
    """Make a token. It is shown only this once."""
    made = session.connect().post("tokens/", name=name)
    output.result(made, made["token"])


@token.command("ls")
@options.on_server
def list_tokens() -> None:
    """List your tokens."""
    tokens = session.connect().get("tokens/")
    output.result(tokens, output.table([[item["id"][:8], item["created_at"][:10], item["name"]] for item in tokens]))


@token.command("revoke")
@click.argument("token_id", metavar="ID")
@options.on_server
def revoke_token(token_id: str) -> None:
    """Revoke a token, so that it stops working."""
    session.connect().request("DELETE", f"tokens/{session.segment(token_id)}/")
    output.result({"revoked": token_id}, f"Revoked {token_id}.")


def _keys_route() -> str:
    return session.current_climb().route("keys/") if options.given("project") else "keys/"


@click.group(cls=Standalone)
@options.on_climb
def keys() -> None:
    """List your provider API keys, which your climbs use instead of the server's. With --project, list a climb's."""
    found = session.connect().get(_keys_route())
    rows = [[key["provider"], f"added {key['created_at'][:10]}"] for key in found]
    output.result(found, output.table(rows, "There are none. Add one with `autolab keys add PROVIDER`."))


@keys.command("add")
@click.argument("provider", type=PROVIDERS)
@options.on_climb
def add_key(provider: str) -> None:
    """Store a key, encrypted. It is asked for, or read from standard input, and is never shown again."""
    key = output.ask_secret("Key")
    stored = session.connect().json("PUT", f"{_keys_route()}{provider}/", json={"key": key.strip()})
    output.result(stored, f"Stored the {provider} key.")


@keys.command("rm")
@click.argument("provider", type=PROVIDERS)
@options.on_climb
def remove_key(provider: str) -> None:
    """Delete a key."""
    session.connect().request("DELETE", f"{_keys_route()}{provider}/")
    output.result({"removed": provider}, f"Deleted the {provider} key.")

"""What a person runs to make another machine a node."""

import shlex
from urllib.parse import urlsplit

from autolab.common.addresses import is_loopback


def join_commands(url: str, join_token: str) -> dict[str, str | None]:
    """The `serve` command for the other machine, and an SSH tunnel if the server listens only on loopback."""
    port = urlsplit(url).port or 80
    return {
        "command": f"AUTOLAB_TOKEN={join_token} autolab serve --url {shlex.quote(url)}",
        "tunnel": f"ssh -R {port}:127.0.0.1:{port} THE_MACHINE" if is_loopback(url) else None,
    }

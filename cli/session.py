"""Choosing a command's server, token and climb from its options, the environment, the workspace and saved logins."""

import os
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from autolab.cli import options
from autolab.cli.json_types import Json
from autolab.cli.workspace.state import State
from autolab.common.addresses import DEFAULT_URL, tidy_url
from autolab.common.errors import Refused
from autolab.common.logins import Logins

if TYPE_CHECKING:
    from autolab.cli.workspace.tree import Workspace
    from autolab.common.client import Client

workspace_lock = threading.Lock()
"""Held by an MCP tool while it uses a workspace's git index, since tools run side by side."""


def folder() -> Path:
    """The folder that the command works in. An MCP tool can name another than the process's own."""
    return Path(options.given("folder") or Path.cwd())


def server_url() -> str:
    if chosen := options.given("url") or os.environ.get("AUTOLAB_URL"):
        return tidy_url(chosen)
    state = State.find(folder())
    return state.url if state else Logins.load().default or DEFAULT_URL


def token_for(url: str) -> str:
    """AUTOLAB_TOKEN, unless AUTOLAB_URL names a different server. Otherwise, the token saved for this URL."""
    token = os.environ.get("AUTOLAB_TOKEN", "").strip()
    if token and tidy_url(os.environ.get("AUTOLAB_URL") or url) == url:
        return token
    return Logins.load().tokens.get(url, "")


def connect(url: str | None = None, token: str | None = None) -> "Client":
    from autolab.common.client import Client

    url = url or server_url()
    token = token_for(url) if token is None else token
    if not (token.isascii() and token.isprintable()):
        raise Refused("That is not an AutoLab token. Copy it again, or make one with `autolab token create`.")
    return Client(url, token)


def segment(text: str) -> str:
    """Validate and quote user input for use as one segment of a URL path."""
    if not text.strip(".") or "/" in text:
        raise Refused(f"{text!r} is not a name or an id.")
    return quote(text, safe="")


def checked_project(project: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*/[\w-]+", project, re.ASCII):
        raise Refused(f"{project!r} is not a climb's name. Write it as owner/slug; `autolab projects` lists yours.")
    return project


@dataclass(frozen=True)
class Climb:
    """An API client for one climb. Paths are relative to `climbs/OWNER/SLUG/`."""

    client: "Client"
    project: str

    def route(self, rest: str = "") -> str:
        return f"climbs/{self.project}/{rest}"

    def get(self, rest: str = "", **query: Any) -> Any:
        return self.client.get(self.route(rest), **query)

    def post(self, rest: str, **body: Any) -> Any:
        return self.client.post(self.route(rest), **body)

    def put(self, rest: str, **body: Any) -> Any:
        return self.client.json("PUT", self.route(rest), json=body)

    def delete(self, rest: str = "") -> None:
        self.client.request("DELETE", self.route(rest))

    def download(self, rest: str, **how: Any) -> bytes:
        return self.client.request("GET", self.route(rest), **how).content

    def job_or_run(self, wanted: str, rest: str = "") -> Any:
        """Look the id up as a job, then as a run. If both fail, raise the error of the job lookup."""
        from autolab.common.client import Rejected

        try:
            return self.get(f"jobs/{segment(wanted)}/{rest}")
        except Rejected as no_such_job:
            try:
                return self.get(f"runs/{segment(wanted)}/{rest}")
            except Rejected:
                raise no_such_job from None

    def job(self, job_id: str) -> Json:
        return dict(self.get(f"jobs/{segment(job_id)}/"))

    def change(self, **settings: Any) -> Json:
        return dict(self.client.json("PATCH", self.route(), json=settings))


def has_climb() -> bool:
    return bool(options.given("project") or State.find(folder()))


def current_climb() -> Climb:
    project = options.given("project")
    if not project:
        state = State.find(folder())
        if state is None:
            raise Refused("This folder is not a workspace. Run `autolab init` here, or pass --project OWNER/SLUG.")
        project = state.project
    return Climb(connect(), checked_project(project))


def state_of(climb: Climb) -> State | None:
    """The state of the current directory's workspace, if that workspace belongs to this climb."""
    state = State.find(folder())
    return state if state and state.project == climb.project else None


def current_workspace(climb: Climb) -> "Workspace":
    from autolab.cli.workspace.tree import Workspace

    state = state_of(climb)
    if state is None:
        raise Refused(
            f"This folder is not a workspace of {climb.project}. Make one with `autolab clone {climb.project}`."
        )
    return Workspace(state, climb.client, climb.get())

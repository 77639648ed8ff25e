"""settings, and its subcommands."""

from typing import Any

import click
from click.core import ParameterSource

from autolab.cli import options, output, session
from autolab.cli.groups import Standalone
from autolab.cli.json_types import Json
from autolab.cli.settings_flags import flag_of, given_settings, settings_flags
from autolab.common.durations import format_duration
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.objective import objective_warnings

ROLES = click.Choice(["viewer", "researcher", "admin"])
_NOT_SETTINGS = ("status", "main", "url", "warnings")


@click.group(invoke_without_command=True)
@settings_flags
@click.option(
    "--hardware", metavar="CLASS", help="The hardware class on which gains are confirmed. Main is measured again on it."
)
@options.on_climb
@click.pass_context
def settings(context: click.Context, /, **flags: Any) -> None:
    """Show or change a climb's settings.

    A flag that may repeat replaces the whole list. '' empties a list or a text, and `none` removes a limit. Changing
    what defines the score starts a new evaluation version, and main is measured again.
    """
    changes = given_settings(flags)
    if context.invoked_subcommand:
        if changes:
            raise click.UsageError(f"Change settings in one command, and use {context.invoked_subcommand} in another.")
        return
    climb = session.current_climb()
    before = climb.get()
    after = climb.change(**changes) if changes else before
    output.warn(
        *after.get("warnings", []),
        *objective_warnings(after),
        *_dropped_item_warnings(before, after),
        *_emptied_warnings(before, changes),
        *_new_data_warnings(before, after),
    )
    lines = output.labelled(
        (key.removesuffix("_s"), _format_setting(key, value))
        for key, value in after.items()
        if key not in _NOT_SETTINGS
    )
    if after["evaluation"] != before["evaluation"]:
        lines += ["", "This is a new evaluation version. Main is measured again, and earlier scores are not compared."]
    output.result(after, lines)


def _dropped_item_warnings(before: Json, after: Json) -> list[str]:
    lists = {key: items for key, items in before.items() if isinstance(items, list) and after[key]}
    gone = [(key, item) for key, items in lists.items() for item in items if item not in after[key]]
    return [f"{flag_of(key)} replaces the whole list, so {item} is no longer in it." for key, item in gone]


def _emptied_warnings(before: Json, changes: Json) -> list[str]:
    """An empty value removes a text or a list, and an unset shell variable is empty too."""
    emptied = [key for key, value in changes.items() if value in ("", []) and before.get(key)]
    was = {key: some(before[key]) if isinstance(before[key], list) else before[key] for key in emptied}
    return [f"{flag_of(key)} is now empty. It was: {old}" for key, old in was.items() if key != "reasoning_effort"]


def _new_data_warnings(before: Json, after: Json) -> list[str]:
    added = [path for path in after["data"] if path not in before["data"]]
    restart = f"If `autolab serve` is running here, start it again, so that it uses your copy of {some(added)}."
    return [restart] if added else []


def _format_setting(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return "\n".join(value)
    if isinstance(value, int) and key.endswith("_s"):
        return format_duration(value)
    return "" if value is None else str(value)


@settings.group(cls=Standalone)
@options.on_climb
def collab() -> None:
    """List the climb's members, or change them."""
    members = session.current_climb().get("members/")
    output.result(members, output.table([[member["username"], member["role"]] for member in members]))


@collab.command("add")
@click.argument("user")
@click.option("--role", type=ROLES, default="researcher", show_default=True)
@options.on_climb
def add_member(user: str, role: str) -> None:
    """Add a member. A researcher or admin can run code on the climb's nodes.

    Someone who is a member already keeps their role, unless you give --role.
    """
    climb = session.current_climb()
    member = next((each for each in climb.get("members/") if each["username"] == user), None)
    if member and member["role"] != role:
        already = f"{user} is already {member['role']} of {climb.project}."
        if click.get_current_context().get_parameter_source("role") is ParameterSource.DEFAULT:
            output.result(member | {"warnings": []}, f"{already} `autolab settings collab role` changes that.")
            return
        if output.can_ask():
            detached = ", and detach their nodes" if role == "viewer" else ""
            click.confirm(f"{already} Make them {role}{detached}?", abort=True, err=True)
    _set_role(user, role)


@collab.command("role")
@click.argument("user")
@click.argument("role", type=ROLES)
@options.on_climb
def change_role(user: str, role: str) -> None:
    """Change a member's role."""
    _set_role(user, role)


def _set_role(user: str, role: str) -> None:
    climb = session.current_climb()
    member = climb.put(f"members/{session.segment(user)}/", role=role)
    output.result(member, f"{user} is now {role} of {climb.project}.")
    output.warn(*member["warnings"])


@collab.command("rm")
@click.argument("user")
@options.on_climb
def remove_member(user: str) -> None:
    """Remove a member, and detach their nodes."""
    climb = session.current_climb()
    climb.delete(f"members/{session.segment(user)}/")
    output.result({"removed": user}, f"{user} is no longer a member of {climb.project}.")


@settings.group(cls=Standalone)
@options.on_climb
def secret() -> None:
    """List the climb's secrets: environment variables that its runs get, and that are masked in their logs."""
    found = session.current_climb().get("secrets/")
    none = "There are none. Add one with `autolab settings secret set NAME`."
    output.result(found, output.table([[each["name"], f"set {each['set_at'][:10]}"] for each in found], none))


@secret.command("set")
@click.argument("name", metavar="NAME[=VALUE]")
@click.argument("value", required=False)
@options.on_climb
def set_secret(name: str, value: str | None) -> None:
    """Set a secret. Omit the value to keep it out of your shell history: it is then asked for, or read from stdin."""
    climb = session.current_climb()
    if value is None and "=" in name:
        name, _, value = name.partition("=")
    if value is None:
        value = output.ask_secret(name)
    stored = climb.put(f"secrets/{session.segment(name)}/", value=value)
    output.result(stored, f"Runs that start from now on have {name}.")


@secret.command("rm")
@click.argument("name")
@options.on_climb
def remove_secret(name: str) -> None:
    """Remove a secret."""
    climb = session.current_climb()
    climb.delete(f"secrets/{session.segment(name)}/")
    output.result({"removed": name}, f"Removed {name}.")


@settings.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@options.on_climb
def delete(yes: bool) -> None:
    """Delete the climb from the server, with its code and history. Workspaces keep their files."""
    climb = session.current_climb()
    if not yes and not output.can_ask():
        raise Refused(f"This deletes {climb.project} for good. Pass --yes to go ahead.")
    if yes or click.confirm(f"Delete {climb.project} and all its history for good?", abort=True, err=True):
        climb.delete()
        output.result({"deleted": climb.project}, f"Deleted {climb.project}.")

"""compute, and its subcommands."""

import hashlib
import socket
from typing import TYPE_CHECKING, Any

import click

from autolab.cli import options, output, session
from autolab.cli.groups import Standalone
from autolab.cli.json_types import Json
from autolab.cli.serving import set_up_foreground
from autolab.cli.session import Climb
from autolab.cli.values import DOLLARS, DURATION
from autolab.common.addresses import is_loopback, tidy_url
from autolab.common.errors import Refused
from autolab.common.figures import count, money
from autolab.common.home import autolab_home, lock_folder

if TYPE_CHECKING:
    from autolab.compute.launcher import Launcher


@click.group(cls=Standalone)
@options.on_climb
def compute() -> None:
    """List the climb's pools of Slurm or cloud machines, or start one."""
    pools = session.current_climb().get("pools/")
    lines = [line for pool in pools for line in ("", *_describe(pool))][1:]
    output.result(pools, lines or "There are none. Start one with `autolab compute serve --slurm` or `--skypilot`.")


def _describe(pool: Json) -> list[str]:
    price = f" at {money(pool['price_usd'])} an hour, {money(pool['cost_usd'])} so far" if pool["price_usd"] else ""
    heading = f"{pool['name']} ({pool['state']}): up to {count(pool['max_machines'], 'machine')}{price}."
    rows = [
        [each["node"], each["name"], each["state"], f"{each['paid_s'] / 60:.0f} min", each["reason"]]
        for each in pool["machines"]
    ]
    return [f"{heading} {pool['problem']}".strip(), *output.table(rows, "It has had no machine yet.")]


@compute.command()
@click.option("--slurm", is_flag=True, help="Get machines from Slurm, with sbatch.")
@click.option("--skypilot", is_flag=True, help="Rent cloud machines, with sky launch.")
@click.option(
    "--max", "max_machines", type=click.IntRange(1, 256), default=1, help="The most machines at a time. By default 1."
)
@click.option(
    "--price", type=DOLLARS, metavar="USD_PER_HOUR", help="One machine's hourly price. It counts toward --max-cost."
)
@click.option("--name", help="The pool's name, and a label of its nodes. By default slurm or skypilot.")
@click.option("--idle", type=DURATION, default="5m", help="Release a machine after this long idle. By default 5m.")
@click.option("--setup", metavar="CMD", default="", help="Shell commands for each new machine, before its node starts.")
@click.option("--python", metavar="PATH", default="", help="A Python on the machines that already has AutoLab.")
@click.option("--node-url", metavar="URL", help="Where the machines reach the server, if not at its usual address.")
@click.option("--poll", type=DURATION, default="30s", help="How often to poll the provider. By default 30s.")
@click.option("--label", multiple=True, help="As for `autolab serve`.")
@click.option("--data", metavar="PATH=DIR", multiple=True, help="As for `autolab serve`.")
@click.option("--slots", type=click.IntRange(1, 1024), help="As for `autolab serve`.")
@click.option("--wrap", metavar="CMD", help="As for `autolab serve`.")
@click.option("--confine", is_flag=True, help="As for `autolab serve`.")
@click.option("--allow-write", metavar="PATH", multiple=True, help="As for `autolab serve`.")
@click.option("--allow-read", metavar="PATH", multiple=True, help="As for `autolab serve`.")
@click.option("--shell", type=click.Choice(["on", "off", "unconfined"]), help="As for `autolab serve`.")
@click.option("--shell-read", metavar="PATH", multiple=True, help="As for `autolab serve`.")
@click.argument("args", nargs=-1)
@options.project
@options.url
def serve(slurm: bool, skypilot: bool, args: tuple[str, ...], **choices: Any) -> None:
    """Start machines when runs are waiting, and release them when they are idle.

    Run it where the scheduler's or the cloud's credentials are. ARGS, after `--`, go to `sbatch` or `sky launch`.
    Paths in the options are those on the machines. The first Ctrl-C lets busy machines finish their runs. The second
    releases them all at once.
    """
    if slurm == skypilot:
        raise click.UsageError("Give one of --slurm and --skypilot.")
    if not all(isinstance(choices[flag], int) and choices[flag] for flag in ("idle", "poll")):
        raise click.UsageError("--idle and --poll need a duration of a second or more.")
    climb, provider = session.current_climb(), "slurm" if slurm else "skypilot"
    choices["name"] = choices["name"] or provider
    place = f"{socket.gethostname()} {autolab_home()} {climb.client.url} {climb.project} {choices['name']}"
    identity = hashlib.sha256(place.encode()).hexdigest()[:16]
    taken = f"This machine is already serving pool {choices['name']}. Use another --name."
    with lock_folder(autolab_home() / "pools" / identity, "launcher", taken):
        launcher = _register_pool(climb, provider, identity, args, choices)
        set_up_foreground(
            launcher, lambda: "Busy machines finish their runs first. Press Ctrl-C again to release them now."
        )
        output.say(f"Serving {climb.project} as pool {choices['name']}, with {_describe_limits(choices)}.")
        launcher.serve()
    output.say("All machines have been released.")


def _price(choices: Json) -> float:
    return choices["price"] if isinstance(choices["price"], float) else 0


def _describe_limits(choices: Json) -> str:
    price = f" at {money(_price(choices))} an hour" if _price(choices) else ""
    return f"up to {count(choices['max_machines'], 'machine')}{price}"


def _register_pool(climb: Climb, provider: str, identity: str, args: tuple[str, ...], choices: Json) -> "Launcher":
    from autolab.compute.launcher import Launcher
    from autolab.compute.script import Recipe
    from autolab.compute.skypilot import SkyPilot
    from autolab.compute.slurm import Slurm

    status = climb.get("status/")
    url = tidy_url(choices["node_url"] or status["url"].partition("/climbs/")[0])
    recipe = Recipe(url, choices["idle"], choices["setup"], choices["python"], _node_options(choices))
    engine = (Slurm if provider == "slurm" else SkyPilot)(recipe, args, autolab_home() / "pools" / identity)
    _check_url_and_price(provider, url, status["max_cost_usd"] is not None, choices)
    terms = {"max_machines": choices["max_machines"], "price_usd": _price(choices), "idle_s": choices["idle"]}
    pool = climb.post(
        "pools/", name=choices["name"], provider=provider, launcher=identity, labels=choices["label"], **terms
    )
    route = climb.route(f"pools/{pool['id']}/")
    return Launcher(climb.client, route, identity, engine, pool["prefix"], choices["poll"])


def _check_url_and_price(provider: str, url: str, has_cap: bool, choices: Json) -> None:
    """Catch a server address that machines cannot reach, and a missing --price.

    In a cloud these mistakes cost money. Slurm is treated more leniently: a cluster may be free, or be this machine.
    """
    if is_loopback(url) and not choices["node_url"]:
        unreachable = f"Other machines cannot reach the server at {url}. Say where they can with --node-url."
        if provider == "skypilot":
            raise Refused(unreachable)
        output.warn(unreachable)
    if provider == "skypilot" and not isinstance(choices["price"], float):
        if has_cap:
            raise Refused("The climb has a --max-cost, which cannot be enforced without the machines' --price.")
        output.warn("Without --price, what these machines cost is not counted.")


def _node_options(choices: Json) -> list[str]:
    """The paths are those of the machines, so only their nodes can check them."""
    given = {"label": (choices["name"], *choices["label"])}
    given |= {flag: choices[flag] for flag in ("data", "allow_write", "allow_read", "shell_read")}
    given |= {flag: (choices[flag],) for flag in ("slots", "wrap", "shell") if choices[flag]}
    with_values = [f"--{flag.replace('_', '-')}={value}" for flag, values in given.items() for value in values]
    return with_values + ["--confine"] * choices["confine"]


@compute.command()
@click.argument("name", required=False)
@click.option("--now", is_flag=True, help="Release busy machines too. Their runs go back into the queue.")
@options.on_climb
def stop(name: str | None, now: bool) -> None:
    """Stop a pool, or all of them. Idle machines are released at once, and busy ones when their runs end."""
    climb = session.current_climb()
    chosen = [pool for pool in climb.get("pools/") if name in (None, pool["name"], f"{pool['owner']}/{pool['name']}")]
    if name and not chosen:
        raise Refused(f"{climb.project} has no pool {name}. `autolab compute` lists them.")
    for pool in chosen:
        climb.post(f"pools/{pool['id']}/stop/", now=now)
    stopped = [pool for pool in climb.get("pools/") if pool["id"] in {each["id"] for each in chosen}]
    output.result(stopped, [line for pool in stopped for line in _describe(pool)] or "There are no pools.")

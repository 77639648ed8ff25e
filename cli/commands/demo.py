"""demo."""

import click

from autolab.cli import options


@click.command()
@click.option(
    "--experiments", type=click.IntRange(min=1), help="How many experiments to try. By default 40, or 8 with a model."
)
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help="The server's port. By default the standard one, or any free port if that is taken.",
)
@click.option("--exit", "exits", is_flag=True, help="Exit when the climb ends, instead of leaving the server running.")
@options.json
def demo(experiments: int | None, port: int | None, exits: bool) -> None:
    """Watch a real climb: a small network learns to read digits.

    Starts a server and a node, and climbs the example with the same commands that you would use. With AUTOLAB_MODEL
    set the agent proposes the experiments, and otherwise the tuner does.
    """
    from autolab.cli.demo import run_demo

    run_demo(experiments, port, exits=exits)

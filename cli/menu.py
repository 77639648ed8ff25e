"""The sections of `autolab --help`, with the commands in the order that a new user needs them."""

from typing import Any

import click

from autolab.cli.commands import (
    account,
    artifacts,
    check,
    climbs,
    code,
    compute,
    demo,
    doctor,
    experiments,
    facts,
    init,
    logs,
    memory,
    money,
    nodes,
    oversight,
    own_agent,
    reports,
    research,
    serve,
    server,
    settings,
    steering,
    taking,
    upstream,
)

SECTIONS: dict[str, list[click.Command]] = {
    "Setting up": [demo.demo, server.server, init.init, serve.serve, check.check, init.push, doctor.doctor],
    "Steering": [
        steering.start,
        steering.resume,
        steering.stop,
        steering.pause,
        steering.say,
        steering.steering,
        settings.settings,
    ],
    "Following": [
        steering.status,
        climbs.open_page,
        experiments.log,
        experiments.show,
        logs.logs,
        experiments.wait,
        artifacts.artifacts,
        experiments.compare,
        oversight.audit,
    ],
    "Taking the result": [upstream.branch, upstream.sync, reports.final, reports.report, reports.export],
    "Experiments": [
        experiments.submit,
        steering.queue,
        experiments.cancel,
        experiments.retry,
        experiments.merge,
        experiments.revert,
        experiments.prune,
    ],
    "Your own coding agent": [own_agent.install, own_agent.mcp, taking.take, taking.hand_in, taking.give_back],
    "Workspaces": [climbs.projects, climbs.clone, code.diff, code.checkout, code.pull],
    "Memory and research": [memory.memory, facts.facts, research.research, research.refs],
    "Machines and money": [nodes.nodes, compute.compute, money.cost, money.credit, money.price, oversight.storage],
    "Your account": [account.login, account.logout, account.whoami, account.token, account.keys],
}


class Menu(click.Group):
    def __init__(self, **attributes: Any) -> None:
        super().__init__(commands=[command for section in SECTIONS.values() for command in section], **attributes)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, commands in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{each.name:{width}}", each.get_short_help_str(200)) for each in commands])

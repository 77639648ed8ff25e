"""The machines that serve a climb, and how to attach another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.http import HttpResponse

from autolab.climbs.core import access
from autolab.climbs.core.api.base import public_url
from autolab.climbs.fleet.actions import nodes, pools
from autolab.climbs.fleet.queries.dispatch import attachments_with_load
from autolab.climbs.fleet.queries.obstacles import why_unavailable
from autolab.climbs.fleet.queries.pools import pools_of
from autolab.climbs.fleet.queries.shared_nodes import drained_with
from autolab.climbs.models import Attachment, Node, Pool, Run
from autolab.common.joining import join_commands
from autolab.site.pages.base import ClimbPage


@dataclass(frozen=True)
class NodeCard:
    attachment: Attachment
    runs: list[Run]
    """The node's current runs for this climb. It may be running other climbs' too."""
    other_climbs: Sequence[str] = ()
    """Those that lose the node too if this person drains it."""

    @property
    def node(self) -> Node:
        return self.attachment.node

    @property
    def gpus(self) -> list[tuple[str, int]]:
        return Counter(self.node.gpus.values()).most_common()

    @property
    def hindrance(self) -> str:
        return why_unavailable(self.attachment) if self.node.is_online else ""


class Nodes(ClimbPage):
    template, section, parts = "nodes/page.html", "nodes", ["nodes/list.html"]

    @cached_property
    def cards(self) -> list[NodeCard]:
        runs = list(self.climb.runs.filter(status=Run.Status.RUNNING).select_related("job").defer("series", "metrics"))
        attachments = sorted(attachments_with_load(self.climb), key=lambda attachment: not attachment.node.is_online)
        others = drained_with(self.user, self.climb)
        return [
            NodeCard(each, [run for run in runs if run.node_id == each.node_id], others.get(each.node_id, []))
            for each in attachments
        ]

    @cached_property
    def pools(self) -> list[Pool]:
        return pools_of(self.climb)

    @cached_property
    def spare_nodes(self) -> list[Node]:
        """The person's own nodes that are not attached to this climb."""
        return list(self.user.nodes.filter(token__isnull=False).exclude(climbs=self.climb).filter(machines=None))

    @property
    def _chosen(self) -> Attachment:
        node = access.by_prefix(self.climb.nodes.all(), self.field("node"), "node", "autolab nodes")
        return self.climb.attachments.get(node=node)

    def do_add(self) -> HttpResponse:
        _, secret = nodes.issue_join_token(self.user, self.climb)
        return self.show(joining=join_commands(public_url({"request": self.request}, "/").rstrip("/"), secret))

    def do_attach(self) -> None:
        attachment = nodes.attach(self.user, self.climb, self.field("name"))
        self.say(f"{attachment.node} now serves this climb.")

    def do_drain(self) -> None:
        self._set_drained(True, "finishes its runs, and gets no more from")

    def do_resume(self) -> None:
        self._set_drained(False, "gets runs again from")

    def _set_drained(self, is_drained: bool, effect: str) -> None:
        nodes.set_drained(self.user, attachment := self._chosen, is_drained)
        others = drained_with(self.user, self.climb).get(attachment.node_id, [])
        self.say(f"{attachment.node} {effect} {', '.join([str(self.climb), *others])}.")

    def do_remove(self) -> None:
        nodes.detach(self.user, attachment := self._chosen)
        self.say(f"{attachment.node} no longer serves this climb.")

    def do_stop_pool(self) -> None:
        pool = access.by_prefix(self.climb.pools.all(), self.field("pool"), "pool", "autolab compute")
        pools.stop(self.user, pool)
        self.say(f"Pool {pool} starts no more machines. Busy ones go back when their runs end.")

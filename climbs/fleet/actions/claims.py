"""Choosing a ready run for a node. Climbs share a node fairly, and a run that needs several GPUs is not starved."""

from collections.abc import Collection, Mapping

from django.db.models import F, Q
from django.utils import timezone

from autolab.climbs.core.errors import Outdated
from autolab.climbs.fleet.actions import leases
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.rules.placement import Demand, place, without_reserved_gpus
from autolab.climbs.models import Attachment, Node, Run
from autolab.common import protocol
from autolab.common.protocol import Assignment


def claim(node: Node, free_gpus: Collection[str], holding: Collection[str]) -> Assignment | None:
    """Assign the node a run, if one fits. `holding` lists the ids of all the runs that the node knows it has."""
    if node.protocol < protocol.OLDEST_VERSION:
        raise Outdated
    for unknown_to_node in node.runs.filter(status=Run.Status.RUNNING).exclude(pk__in=holding):
        leases.lose(unknown_to_node)  # The reply to an earlier claim never arrived, or the node lost its state.
    attachments = list(node.attachments.order_by())
    offer, idle = (dispatch.offer_of(node, attachments, gpus) for gpus in (free_gpus, node.gpus))
    demands = {run: demand for run, demand in dispatch.ready_demands(offer.climbs).items() if run not in holding}
    shares = _shares(node, attachments)
    for run_id, demand in sorted(demands.items(), key=lambda item: (not item[1].is_check, shares[item[1].climb])):
        if placement := place(demand, offer):
            if run := leases.take(node, demand.climb, run_id, placement):
                _catch_up_idle_climbs(attachments, shares, demand, demands.values())
                return dispatch.assignment_of(run, placement)
        elif (later := place(demand, idle)) and len(later.gpus) > 1 and _reserve(node, run_id):
            offer, idle = without_reserved_gpus(later, idle, offer), without_reserved_gpus(later, idle, idle)
    return None


def _shares(node: Node, attachments: list[Attachment]) -> dict[str, float]:
    """The slot seconds that each climb has used on this node, including its current runs."""
    shares = {attachment.climb_id: attachment.served_s for attachment in attachments}
    if len(shares) > 1:
        for run in node.runs.filter(status=Run.Status.RUNNING, climb__in=shares).select_related("climb"):
            shares[run.climb_id] += leases.slot_seconds(run)
    return shares


def _catch_up_idle_climbs(
    attachments: list[Attachment], shares: Mapping[str, float], chosen: Demand, ready: Collection[Demand]
) -> None:
    """Raise the usage of climbs with nothing ready to that of the chosen climb.

    Otherwise a climb that was idle all day would build up credit, and then have the node to itself all night.
    """
    active = {demand.climb for demand in ready}
    for attachment in attachments:
        if attachment.climb_id not in active and (behind_s := shares[chosen.climb] - shares[attachment.climb_id]) > 0:
            Attachment.objects.filter(pk=attachment.pk).update(served_s=F("served_s") + behind_s)


def _reserve(node: Node, run_id: str) -> bool:
    """Try to become the one node that keeps GPUs idle until it has enough for this run.

    The reservation expires unless the node keeps claiming. Any other node may still take the run.
    """
    reservable = Q(reserved_by=None) | Q(reserved_by=node) | Q(reserved_at__lt=Node.online_since())
    return bool(Run.objects.filter(reservable, pk=run_id).update(reserved_by=node, reserved_at=timezone.now()))

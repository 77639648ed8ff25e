"""Explaining why a run cannot start, when it is not simply waiting in the queue."""

from dataclasses import replace

from django.db.models import QuerySet

from autolab.climbs.core import limits
from autolab.climbs.fleet.queries import dispatch, pools
from autolab.climbs.fleet.rules.placement import Demand, place
from autolab.climbs.models import Attachment, Climb, Node, Run
from autolab.common.figures import count

HOW_TO_CONFINE = "On a node, `autolab serve --confine` says what it lacks. Or use `autolab settings --confine off`."


def held_back_runs(climb: Climb) -> QuerySet[Run]:
    return climb.runs.filter(status=Run.Status.READY, losses__gte=Run.MAX_LOSSES)


def why_held_back(run: Run | None) -> str:
    """Explain that a run was lost with its node too often to be retried automatically. Empty for any other run."""
    if run is None or run.losses < Run.MAX_LOSSES:
        return ""
    whose = f"experiment {run.job.short_id}" if run.job else "main"
    or_cancel = f", or cancel it with `autolab cancel {run.job.short_id}`" if run.job else ""
    return (
        f"A run of {whose} is held back, because it was lost {run.losses} times. {run.detail} It may be crashing its "
        f"machine, for example by using all its memory. Look at `autolab logs {run.short_id}` and at the machine, then "
        f"try it again with `autolab start`{or_cancel}."
    )


def why_stranded(climb: Climb) -> str:
    """Why no node, even an idle one, could take the climb's ready or upcoming runs. Empty if all of them fit."""
    demands = list(dict.fromkeys(dispatch.ready_demands([climb.id]).values()))
    if climb.proposes and limits.experiments_left(climb):
        demands.append(dispatch.usual_demand(climb))
    online = dispatch.candidates(climb.id, any(each.node or each.only for each in demands)) if demands else []
    stranded = (demand for demand in demands if not _fits(demand, online) and not pools.could_run(climb, demand))
    return next((why_nothing_fits(climb, demand, online) for demand in stranded), "")


def _fits(demand: Demand, online: list[Attachment]) -> bool:
    return any(place(demand, dispatch.idle_offer(attachment)) for attachment in online)


def why_nothing_fits(climb: Climb, demand: Demand, online: list[Attachment]) -> str:
    """Why no online node fits the demand. Empty if one does."""
    if _fits(demand, online):
        return ""
    if pools.could_run(climb, demand):
        return pools.describe_wait(climb) or "It waits for a machine from a pool."
    in_pools = (supply.obstacle or supply.misfit(demand) for supply in pools.supplies(climb))
    return next(filter(None, in_pools), "") or _why_no_node_fits(climb, demand, online)


def _why_no_node_fits(climb: Climb, demand: Demand, online: list[Attachment]) -> str:
    serve = f"`autolab serve --project {climb}`"
    if not online:
        has_agent = climb.nodes.filter(slots=0, seen_at__gte=Node.online_since()).exists()
        return f"No node {'with slots for runs ' * has_agent}is online. Run {serve} on a machine."
    if hindered := next((attachment for attachment in online if _would_fit(demand, attachment)), None):
        return f"Node {hindered.node} {why_unavailable(hindered)}"
    if _fits(replace(demand, needs_s=0), online):
        return f"A run could not finish before the node's allocation ends. Run {serve} in a new one."
    if demand.node:
        return f"A run waits for a node with the name or label {demand.node}. Run {serve} there, or cancel it."
    if demand.hardware_class:
        other_way = "or measure main on other hardware with `autolab settings --hardware CLASS`"
        return f"A run needs {demand.hardware_class}, which no online node has. Run {serve} on one, {other_way}."
    return f"No online node has {count(demand.gpus or 1, 'GPU')} of one model. Run {serve} on one that does."


def _would_fit(demand: Demand, attachment: Attachment) -> bool:
    """Whether the node would fit if nothing restricted it. `why_unavailable` lists the restrictions."""
    offer = dispatch.idle_offer(attachment)
    unhindered = replace(
        offer,
        climbs=frozenset([demand.climb]),
        checks_only=frozenset(),
        free_gpus=attachment.node.gpus,
        has_sandbox=True,
    )
    return place(demand, unhindered) is not None


def why_unavailable(attachment: Attachment) -> str:
    """Why an online node is partly or wholly unavailable, as the rest of "Node NAME ...". Empty if it is available."""
    node = attachment.node
    if attachment.is_drained:
        return f"is drained. `autolab nodes resume {node}` gives it runs again."
    if attachment.set_aside_for:
        way_back = f"It returns once main scores on it, or after `autolab nodes resume {node}`."
        return f"is set aside. {attachment.set_aside_for} {way_back}"
    if attachment.climb.confine and not node.sandbox and node.slots:
        return f"cannot confine runs, as this climb asks. {HOW_TO_CONFINE}"
    if node.problem:
        return f"takes no runs. {node.problem}"
    if node.taken_gpus:
        gpus = ", ".join(node.taken_gpus)
        return f"leaves GPU {gpus} alone, since someone else is using it. `autolab serve --share-gpus` overrides that."
    return node.backlog and f"is behind with its uploads: {node.backlog}"

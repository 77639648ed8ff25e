"""Alarms for problems that matter only if they last: a silent node, work that no node can run, idle slots."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from autolab.climbs.core.locks import locked, update
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.queries.obstacles import held_back_runs, why_held_back, why_stranded
from autolab.climbs.models import Climb, Node, Run
from autolab.climbs.progress.queries.status import status_of
from autolab.climbs.steps.actions.notices import notify
from autolab.common.figures import count

IDLE_AFTER_S = 15 * 60
_RAISED = "raised"


@dataclass(frozen=True)
class Symptom:
    kind: str
    after_s: float
    text: str


def watch(climb: Climb) -> None:
    """Notify once for each symptom that has lasted `after_s`. It can notify again only after it has cleared."""
    symptoms, now = _symptoms(climb), timezone.now()
    if not symptoms and not climb.alarms:
        return
    with locked(climb.id) as climb:
        alarms = {key: climb.alarms.get(key, now.isoformat()) for key in symptoms}
        for key, symptom in symptoms.items():
            if (
                alarms[key] != _RAISED
                and (now - datetime.fromisoformat(alarms[key])).total_seconds() >= symptom.after_s
            ):
                reason = f" {status_of(climb).reason}" if symptom.kind == "slots_idle" else ""
                notify(climb, symptom.kind, symptom.text + reason)
                alarms[key] = _RAISED
        update(climb, alarms=alarms)


def _symptoms(climb: Climb) -> dict[str, Symptom]:
    # Nodes get a while to come back, since every one looks silent just after the server was down.
    grace_s = settings.RUN_LEASE_S / 2
    symptoms = {
        f"node {node.id}": Symptom("node_lost", grace_s, f"Node {node} has gone silent. Its runs are queued again.")
        for node in climb.nodes.filter(seen_at__lt=Node.online_since())
    }
    if stranded := why_stranded(climb):
        symptoms["stranded"] = Symptom("needs_attention", 2 * grace_s, stranded)
    for run in held_back_runs(climb):
        symptoms[f"run {run.id}"] = Symptom("needs_attention", grace_s, why_held_back(run))
    busy = Run.objects.filter(node__climbs=climb, status=Run.Status.RUNNING).count()
    if (idle := dispatch.slot_count(climb) - busy) > 0:
        text = f"{count(idle, 'slot')} with nothing to run for {IDLE_AFTER_S // 60} minutes."
        symptoms["idle"] = Symptom("slots_idle", IDLE_AFTER_S, text)
    return symptoms

"""The large outputs that `--keep` names: which run's stand for main, and whether a node must stay for them."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.fleet.queries.runs import artifacts_of, latest_scored_run
from autolab.climbs.models import Artifact, Climb, Node, Run, Step

MOST_WAIT_FOR_UPLOAD = timedelta(hours=2)


def _of_main(climb: Climb) -> QuerySet[Artifact]:
    return Artifact.objects.filter(run__revision=climb.head_id, is_large=True).exclude(place=Artifact.Place.DROPPED)


def run_kept_for_main(climb: Climb) -> Run | None:
    """One run's files are enough: those that have begun to arrive, or else the first on a node that is online."""
    files = _of_main(climb).select_related("run").order_by("run__seed")
    online = files.filter(run__node__seen_at__gte=Node.online_since())
    whole = files.exclude(run__in=files.filter(place=Artifact.Place.NODE).values("run"))
    chosen = whole.first() or online.filter(place=Artifact.Place.SERVER).first() or online.first() or files.first()
    return chosen.run if chosen else None


def artifacts_of_main(climb: Climb) -> QuerySet[Artifact]:
    run = run_kept_for_main(climb) or latest_scored_run(climb, climb.main)
    return artifacts_of(Run.objects.filter(pk=run.pk if run else ""), wherever=True)


def is_waited_for(climb: Climb, node: Node) -> bool:
    """Whether the node has main's files to send, or those of a verdict that is just being given."""
    held = Artifact.objects.filter(run__node=node, run__climb=climb, place=Artifact.Place.NODE)
    if not (node.is_online and held.exists()):
        return False
    if climb.steps.filter(kind__in=[Step.Kind.ADVANCE, Step.Kind.ANALYZE], status=Step.Status.RUNNING).exists():
        return True
    if climb.steps.filter(kind=Step.Kind.ADVANCE, status=Step.Status.WAITING, due_at__lte=timezone.now()).exists():
        return True
    run = run_kept_for_main(climb)
    if run is None or not held.filter(run=run).exists():
        return False
    return max(filter(None, [run.ended_at, climb.main.became_main_at])) > timezone.now() - MOST_WAIT_FOR_UPLOAD

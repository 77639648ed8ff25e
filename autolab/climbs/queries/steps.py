"""Which steps a climb lets begin."""

from django.conf import settings

from autolab.climbs.models import Climb, Step

_HELD_BY: dict[str, tuple[Step.Kind, ...]] = {
    Climb.Trouble.BASELINE: (Step.Kind.TUNE, Step.Kind.PLAN, Step.Kind.CODE),
    Climb.Trouble.FAILURES: (Step.Kind.TUNE, Step.Kind.PLAN),
    Climb.Trouble.MODEL: Step.THINKING,
    Climb.Trouble.TUNER: (Step.Kind.TUNE,),
    Climb.Trouble.INTERNAL_ERROR: (Step.Kind.TUNE, *Step.THINKING),
}


def may_start(step: Step, climb: Climb) -> bool:
    if step.kind == Step.Kind.ADVANCE:
        return True
    if step.kind in _HELD_BY.get(climb.trouble, ()) or (step.kind in Step.THINKING and not settings.MODEL):
        return False
    # A run that finishes while its climb is stopping is still analyzed.
    finishing = step.kind == Step.Kind.ANALYZE and climb.stopped_at is not None and step.created_at > climb.stopped_at
    return climb.is_active or finishing

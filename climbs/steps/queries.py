"""Which steps may start, given their climb's status and trouble."""

from autolab.climbs.models import Climb, Step

_NEED_A_MODEL = (*Step.THINKING, *Step.RESEARCHING)
HELD_BY: dict[str, tuple[Step.Kind, ...]] = {
    Climb.Trouble.BASELINE: (Step.Kind.TUNE, Step.Kind.PLAN, Step.Kind.CODE, Step.Kind.STOP_CHECK),
    Climb.Trouble.FAILURES: (Step.Kind.TUNE, Step.Kind.PLAN, Step.Kind.STOP_CHECK),
    Climb.Trouble.MODEL: _NEED_A_MODEL,
    Climb.Trouble.MONEY: _NEED_A_MODEL,
    Climb.Trouble.TUNER: (Step.Kind.TUNE,),
    Climb.Trouble.INTERNAL_ERROR: (Step.Kind.TUNE, *_NEED_A_MODEL),
}
"""The kinds of step that each trouble blocks."""


def may_start(step: Step, climb: Climb) -> bool:
    if step.kind in (*Step.ROUTINE, Step.Kind.CHAT, Step.Kind.LEARN):
        return True
    if "session" in step.state:
        return True  # A coding agent that is at work gets its answers, as a step that is running would go on.
    if step.kind in HELD_BY.get(climb.trouble, ()) or (step.kind in _NEED_A_MODEL and not climb.model_name):
        return False
    if step.kind in Step.RESEARCHING:
        return True  # Deep research that has started runs to its end, even if the climb is stopped.
    if step.kind == Step.Kind.SUMMARIZE and climb.status == Climb.Status.COMPLETED:
        return True  # A completed climb still needs its final summary, which is the one that people read.
    # A run that finishes while its climb is stopping is still analyzed.
    finishing = step.kind == Step.Kind.ANALYZE and climb.stopped_at is not None and step.created_at > climb.stopped_at
    return climb.is_active or (finishing and not step.state.get("was_stopped"))

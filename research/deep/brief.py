"""The prompt variables that the split, research and report steps share."""

from django.utils import timezone

from autolab.climbs.models import Research, Step
from autolab.research.agent.people import steering_messages
from autolab.research.prompts import clip


def research_of(step: Step) -> Research:
    return Research.objects.select_related("job").get(job=step.job)


def brief(step: Step, budget: int) -> dict[str, object]:
    """The variables of `_question.md`."""
    research = research_of(step)
    return {
        "climb": step.climb,
        "research": research,
        "context": clip(research.context, budget // 8),
        "direction": steering_messages(step.climb, budget // 20),
        "today": timezone.now().date(),
    }

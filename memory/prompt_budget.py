"""Which of people's memories fit in the planner's prompt."""

from dataclasses import dataclass

from django.db.models.functions import Length

from autolab.climbs.models import Climb
from autolab.common.figures import count
from autolab.memory.models import Memory, PlannerRoom

USUAL_CHARACTERS = 63_000
"""Three memories of the greatest length, with their headings."""
HEADING_CHARACTERS = 40
MAX_NAMED = 3


@dataclass(frozen=True)
class Fit:
    characters: int
    left_out: dict[str, str]
    """The title of each memory that does not fit, by id."""

    @property
    def warnings(self) -> list[str]:
        if not self.left_out:
            return []
        names = [f"{key[:8]} {title}" for key, title in list(self.left_out.items())[:MAX_NAMED]]
        more = ", and more" if len(self.left_out) > MAX_NAMED else ""
        return [
            f"People's memories have outgrown the {self.characters:,} characters that the planner reads each time. "
            f"It must search for {count(len(self.left_out), 'long one')}: {'; '.join(names)}{more}. "
            "Shorten or delete some."
        ]


def fit_of(climb: Climb, characters: int | None = None) -> Fit:
    """The shortest go in first, so that a long history can never push out a one-line rule."""
    characters = budget_of(climb) if characters is None else characters
    memories = climb.memories.filter(by=Memory.By.PEOPLE).annotate(size=Length("text") + Length("title"))
    used, left_out = 0, {}
    for key, title, size in memories.order_by("size", "-created_at").values_list("id", "title", "size"):
        used += size + HEADING_CHARACTERS
        if used > characters:
            left_out[key] = title
    return Fit(characters, left_out)


def budget_of(climb: Climb) -> int:
    return PlannerRoom.objects.filter(climb=climb).values_list("characters", flat=True).first() or USUAL_CHARACTERS

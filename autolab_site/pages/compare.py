"""A few experiments side by side: their metrics, their curves, and the diff between two of them."""

from functools import cached_property

from autolab.climbs.core.errors import Missing
from autolab.climbs.experiments.queries.comparison import MOST_COMPARED, Side, compare
from autolab.climbs.models import Job
from autolab.common.errors import Refused
from autolab.site.charts.comparison import Overlay, overlays
from autolab.site.pages.base import ClimbPage
from autolab.site.pages.diffs import Diff, read_diff

CHOICES = 40
MOST_METRICS = 40


class Compare(ClimbPage):
    template, section = "compare/page.html", "jobs"
    most, problem = MOST_COMPARED, ""

    @cached_property
    def wanted(self) -> list[str]:
        return self.request.GET.getlist("job")[: 2 * MOST_COMPARED]

    @cached_property
    def sides(self) -> list[Side]:
        try:
            return compare(self.climb, self.wanted) if self.wanted else []
        except (Refused, Missing) as error:
            self.problem = str(error)
            return []

    @property
    def choices(self) -> list[Job]:
        latest = self.climb.jobs.exclude(revision=None).exclude(origin=Job.Origin.BASELINE).reverse()[:CHOICES]
        return list(dict.fromkeys([*(side.job for side in self.sides if side.job), *latest]))

    @property
    def rows(self) -> list[tuple[str, list[float | None]]]:
        names = list(dict.fromkeys(name for side in self.sides for name in side.metrics))[:MOST_METRICS]
        return [(name, [side.metrics.get(name) for side in self.sides]) for name in names]

    @cached_property
    def curves(self) -> list[Overlay]:
        return overlays(self.climb.metric, [side.series for side in self.sides])

    @property
    def diffs(self) -> list[tuple[Side, Diff]]:
        """From the first to each of the others."""
        git, (first, *others) = self.climb.repository, self.sides
        return [(side, read_diff(git.diff(first.revision.tree, side.revision.tree, "--no-renames"))) for side in others]

"""The prompts: one Markdown template each. A variable that is missing is an error."""

from pathlib import Path

import jinja2

from autolab.climbs.experiments.queries.jobs import visible_globs
from autolab.climbs.models import Climb
from autolab.common.figures import figure, money
from autolab.common.text import as_data

__all__ = ["as_data", "clip", "render"]


def clip(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}\n[{len(text) - characters:,} more characters]"


def _is_confined(climb: Climb) -> bool:
    """Code must also work on a node that confines every run, though the climb does not ask for that."""
    return climb.confine or climb.nodes.filter(confines_all=True).exists()


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"data": as_data, "clip": clip, "figure": figure, "money": money, "visible": visible_globs}
_templates.tests["confined"] = _is_confined


def render(name: str, **variables: object) -> str:
    return _templates.get_template(f"{name}.md").render(**variables).strip()

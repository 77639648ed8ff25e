"""The prompts: one Markdown template each. A variable that is missing is an error."""

import re
from pathlib import Path

import jinja2

from autolab.climbs.experiments.queries.jobs import visible_globs
from autolab.common.figures import figure, money
from autolab.common.text import plain


def as_data(text: str, label: str) -> str:
    """Mark text that a program, a file or a model produced. Nothing in it can close the mark."""
    inner = re.sub(r"</(\s*data)", r"<\\/\1", plain(text), flags=re.IGNORECASE)
    name = plain(label).replace('"', "'").replace("\n", " ").replace(">", ")")
    return f'<data name="{name}">\n{inner.rstrip()}\n</data>'


def clip(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}\n[{len(text) - characters:,} more characters]"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"data": as_data, "clip": clip, "figure": figure, "money": money, "visible": visible_globs}


def render(name: str, **variables: object) -> str:
    return _templates.get_template(f"{name}.md").render(**variables).strip()

"""Tools: a pydantic model for the arguments, whose docstring is what the model reads, and a function."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_snake
from pydantic_ai.tools import GenerateToolJsonSchema, ToolDefinition

from autolab.climbs.models import Climb
from autolab.common.errors import Refused
from autolab.common.text import plain

Prose = Annotated[str, AfterValidator(lambda text: plain(text).strip())]
"""Text that will be stored and shown to people."""

_NOTHING = re.compile(
    r"\W*(?:none|null|nil|n/?a|no|false|not (?:needed|applicable)|no (?:veto|repair|lesson|change)(?: needed)?)?\W*",
    re.I,
)
OptionalProse = Annotated[Prose, AfterValidator(lambda text: "" if _NOTHING.fullmatch(text) else text)]
"""Text where "none" or "N/A" counts as empty, since many models write that instead of omitting an argument."""


class Arguments(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Models often send null for an argument that they mean to leave out."""
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


@dataclass(frozen=True)
class Reply:
    text: str
    effect: Callable[[Climb], str | None] | None = None
    """Runs under the climb's lock, and commits together with this reply. What it returns replaces the text."""


Taken = TypeVar("Taken", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[Taken]):
    arguments: type[Taken]
    function: Callable[[Taken], Reply | str]
    """May read rows and use git, but writes rows only in a Reply's effect. A Refused is passed to the model."""
    is_final: bool = False
    """Whether a call that is not refused ends the conversation."""

    @property
    def name(self) -> str:
        return to_snake(self.arguments.__name__)

    @property
    def definition(self) -> ToolDefinition:
        schema = self.arguments.model_json_schema(schema_generator=GenerateToolJsonSchema)
        schema.pop("description")
        description = cleandoc(self.arguments.__doc__ or "")
        return ToolDefinition(name=self.name, description=description, parameters_json_schema=schema, strict=False)

    def call(self, given: dict[str, Any]) -> Reply:
        try:
            arguments = self.arguments.model_validate(given)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:5])
            raise Refused(f"The arguments are not valid. {'; '.join(problems)}.") from error
        reply = self.function(arguments)
        return Reply(reply) if isinstance(reply, str) else reply

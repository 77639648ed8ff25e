"""Tools: a pydantic model for the arguments, whose docstring is what the model reads, and a function."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic_ai.tools import GenerateToolJsonSchema, ToolDefinition

from autolab.climbs.models import Climb
from autolab.common.errors import Refused
from autolab.common.text import plain

Prose = Annotated[str, AfterValidator(lambda text: plain(text).strip())]
"""Text that will be stored and shown to people."""


class Arguments(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


@dataclass(frozen=True)
class Reply:
    text: str
    effect: Callable[[Climb], str | None] | None = None
    """Runs under the climb's lock, and commits together with this reply. What it returns replaces the text."""
    is_final: bool = False


Taken = TypeVar("Taken", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[Taken]):
    arguments: type[Taken]
    function: Callable[[Taken], Reply | str]
    """It may read and use git, but writes rows only through a Reply's effect. Raising Refused tells the model why."""

    @property
    def name(self) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", self.arguments.__name__).lower()

    @property
    def definition(self) -> ToolDefinition:
        schema = self.arguments.model_json_schema(schema_generator=GenerateToolJsonSchema)
        schema.pop("description")
        description = cleandoc(self.arguments.__doc__ or "")
        return ToolDefinition(name=self.name, description=description, parameters_json_schema=schema, strict=False)

    def call(self, given: dict[str, Any]) -> Reply:
        try:
            # Models often send null for an argument that they mean to leave out.
            arguments = self.arguments.model_validate({name: v for name, v in given.items() if v is not None})
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:5])
            raise Refused(f"The arguments are not valid. {'; '.join(problems)}.") from error
        reply = self.function(arguments)
        return Reply(reply) if isinstance(reply, str) else reply

"""Showing settings in a form, and reading back what was changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from django.http import QueryDict
from rest_framework.exceptions import ValidationError

from autolab.common.durations import format_duration, parse_duration_s


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Literal["line", "code", "text", "command", "list", "number", "duration", "switch", "choice"] = "line"
    hint: str = ""
    example: str = ""
    choices: Sequence[tuple[str, str]] = ()
    when_empty: object = None
    """What an empty number or duration stands for."""

    @property
    def is_wide(self) -> bool:
        return self.kind in ("text", "command", "switch")

    def spell(self, value: Any) -> str:
        if value is None:
            return ""
        match self.kind:
            case "list":
                return "\n".join(value)
            case "switch":
                return "on" if value else ""
            case "duration":
                return format_duration(value)
            case "number":
                return str(value).removesuffix(".0")
            case _:
                return str(value)

    def read(self, text: str) -> object:
        match self.kind:
            case "list":
                return [line.strip() for line in text.splitlines() if line.strip()]
            case "switch":
                return bool(text)
            case "number" | "duration" if not text:
                return self.when_empty
            case "duration":
                return self._seconds(text)
            case _:
                return text

    def _seconds(self, text: str) -> int:
        try:
            return parse_duration_s(text.lower())
        except ValueError as error:
            raise ValidationError({self.name: str(error)}) from error


@dataclass(frozen=True)
class Filled:
    field: Field
    text: str
    was: str
    """The value that the page first showed, to detect what the person changed."""


def _sent(form: QueryDict, name: str) -> str:
    return form.get(name, "").replace("\r\n", "\n").strip()


def filled(fields: Iterable[Field], values: Mapping[str, Any], form: QueryDict | None = None) -> list[Filled]:
    """The fields with their current values or, given a rejected `form`, with what was typed into it."""
    if form:
        return [Filled(field, _sent(form, field.name), _sent(form, f"was-{field.name}")) for field in fields]
    return [Filled(field, text := field.spell(values.get(field.name)), text) for field in fields]


def changes(fields: Iterable[Field], form: QueryDict) -> dict[str, Any]:
    """Only what the person changed. A merge may have changed the run command while the page was open."""
    return {each.field.name: each.field.read(each.text) for each in filled(fields, {}, form) if each.text != each.was}

"""The result of one health check of an installation."""

from dataclasses import dataclass
from typing import Literal, Self

Status = Literal["ok", "failed", "off"]


@dataclass(frozen=True)
class Finding:
    name: str
    status: Status
    detail: str
    advice: str = ""

    @classmethod
    def ok(cls, name: str, detail: str) -> Self:
        return cls(name, "ok", detail)

    @classmethod
    def failed(cls, name: str, detail: str, advice: str) -> Self:
        return cls(name, "failed", detail, advice)

    @classmethod
    def off(cls, name: str, detail: str, advice: str = "") -> Self:
        """The part is not in use, or could not be checked. This is not a failure."""
        return cls(name, "off", detail, advice)

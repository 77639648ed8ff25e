"""Speed and memory, each against its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    measured: float
    at_most: float | None
    unit: str
    beside: str = ""

    @property
    def is_missed(self) -> bool:
        return self.at_most is not None and self.measured > self.at_most

    def __str__(self) -> str:
        target = "" if self.at_most is None else f"{self.at_most:g}{self.unit}{', MISSED' * self.is_missed}"
        return f"| {self.work} | {float(f'{self.measured:.3g}'):g}{self.unit} | {target} | {self.beside} |"

"""How two runs' packages differ, as people read it."""

from typing import NamedTuple


class PackageDifference(NamedTuple):
    """One package, or Python itself. A version of None means that it is not installed."""

    name: str
    main: str | None
    this: str | None

    def __str__(self) -> str:
        if self.main is None or self.this is None:
            return " ".join(
                filter(None, [self.name, self.main, self.this, "added" if self.main is None else "removed"])
            )
        return f"{self.name} {self.main} → {self.this}"

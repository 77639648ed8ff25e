"""A document's earlier versions, worked out from its changes."""

from dataclasses import dataclass
from itertools import groupby

from autolab.memory.facts.models import Change, Document

MAX_VERSIONS = 100


@dataclass(frozen=True)
class Version:
    change: Change
    """The first of the changes that made this version. They all have the same kind, actor and time."""
    facts: dict[str, Change]
    """What each fact was then, by its id."""
    now: dict[str, str]

    @property
    def diff(self) -> list[dict[str, str]]:
        """The lines that restoring this version would remove (-) and add (+)."""
        then = {fact_id: change.text for fact_id, change in self.facts.items()}
        changed = [fact_id for fact_id in self.now | then if self.now.get(fact_id) != then.get(fact_id)]
        sides = (("-", self.now), ("+", then))
        return [{"sign": sign, "text": texts[key]} for key in changed for sign, texts in sides if key in texts]


def versions_of(document: Document) -> list[Version]:
    """The document's latest versions, newest first."""
    now = dict(document.facts.exclude(text="").values_list("id", "text"))
    changes = document.changes.select_related("actor", "message__thread__climb__owner")
    facts: dict[str, Change] = {}
    versions = []
    for number, group in groupby(changes, key=lambda change: change.version):
        made = list(group)
        facts |= {change.fact_id: change for change in made if change.fact_id}
        if number > document.version - MAX_VERSIONS:
            versions.append(Version(made[0], {key: change for key, change in facts.items() if change.text}, now))
    return versions[::-1]

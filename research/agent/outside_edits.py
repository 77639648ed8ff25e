"""The edits that a coding agent makes in its own checkout, and which of them are handed in."""

from collections.abc import Sequence
from dataclasses import dataclass

from autolab.climbs.models import Step
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.files import MAX_FILE_BYTES, matches
from autolab.common.protocol import MAX_FILES_KEPT
from autolab.common.text import plain
from autolab.research.agent.keeping import sort_files
from autolab.research.llm.outside import Changes

REASONS_SHOWN = 5


@dataclass(frozen=True)
class OutsideEdits:
    step: Step

    def receive(self, changes: Changes) -> None:
        """Make the step's tree match the checkout, as far as the file rules allow."""
        state, climb = self.step.state, self.step.climb
        kept, refusals = sort_files(climb, changes.tree, changes.files)
        state.setdefault("first_tree", changes.tree)
        state["tree"] = climb.repository.tree_with(changes.tree, kept) if kept else changes.tree
        state |= {"refusals": refusals, "unsent": list(changes.unsent)}

    def tree_to_hand_in(self, files: Sequence[str]) -> str:
        """The tree with only the named files changed. A trial may have written others, such as a checkpoint.

        The agent is told once of each change that is left out, since the rest may not work without it.
        """
        state, climb = self.step.state, self.step.climb
        first, unsent = str(state["first_tree"]), state["unsent"]
        if needed := _named(unsent, files):
            limits = f"{MAX_FILES_KEPT} ordinary files, of up to {MAX_FILE_BYTES // 1024**2} MB each"
            raise Refused(f"{plain(some(needed))} could not be sent. A change can have {limits}, with no key in them.")
        before, after = climb.repository.entries(first), climb.repository.entries(state["tree"])
        changed = climb.repository.changed_paths(first, state["tree"])
        named = {path: after[path][:2] if path in after else None for path in _named(changed, files)}
        kept, refusals = sort_files(climb, first, named)
        refusals |= {path: why for path, why in state["refusals"].items() if path in before or _named([path], files)}
        problems = {path: f"{why}, so your change to it is left out." for path, why in refusals.items()}
        for name in files:
            if not _named([*before, *after, *refusals], [name]):
                problems[name] = f"There is no ordinary file called {name}. A link cannot be handed in."
        self._tell_once(problems, sorted({*changed, *(before.keys() & unsent)} - named.keys()))
        return climb.repository.tree_with(first, kept) if kept else first

    def _tell_once(self, problems: dict[str, str], unnamed: list[str]) -> None:
        told = set(self.step.state.get("told", []))
        self.step.state["told"] = sorted({*told, *problems, *unnamed})
        news = [problem for path, problem in problems.items() if path not in told][:REASONS_SHOWN]
        if untold := [path for path in unnamed if path not in told]:
            news.append(f"Changes to these files are left out, since `files` does not name them: {some(untold)}.")
        if news:
            advice = "Nothing was handed in. Make sure that the change works without that, then call finish again."
            raise Refused(plain(f"{' '.join(news)} {advice}"))


def _named(paths: Sequence[str], names: Sequence[str]) -> list[str]:
    return [path for path in paths if path in names or matches(path, names)]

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

    def tree_to_hand_in(self, new_files: Sequence[str]) -> str:
        """The tree without new files that were not named, such as a checkpoint that a trial left.

        The agent is told once of each change that is left out, since the rest may not work without it.
        """
        state, repository = self.step.state, self.step.climb.repository
        before = repository.entries(state["first_tree"])
        if needed := [path for path in state["unsent"] if path in before or matches(path, new_files)]:
            limits = (
                f"{MAX_FILES_KEPT} ordinary files, of up to {MAX_FILE_BYTES // 1024**2} MB each and with no key in them"
            )
            raise Refused(
                f"{plain(some(needed))} could not be sent. A change can have {limits}. Delete what is not needed."
            )
        unnamed = [path for path in repository.entries(state["tree"]) if path not in before]
        unnamed = [path for path in unnamed if not matches(path, new_files)]
        refusals = {path: why for path, why in state["refusals"].items() if path in before or matches(path, new_files)}
        self._tell_once(refusals, unnamed)
        return repository.tree_with(state["tree"], dict.fromkeys(unnamed)) if unnamed else str(state["tree"])

    def _tell_once(self, refusals: dict[str, str], unnamed: list[str]) -> None:
        told = set(self.step.state.get("told", []))
        self.step.state["told"] = sorted({*told, *refusals, *unnamed})
        problems = [f"{why}, so your change to it is left out." for path, why in refusals.items() if path not in told]
        problems = problems[:REASONS_SHOWN]
        if untold := [path for path in unnamed if path not in told]:
            problems.append(f"These new files are left out, since new_files does not name them: {some(untold)}.")
        if problems:
            advice = "Nothing was handed in. Make sure that the change works without that, then call finish again."
            raise Refused(plain(f"{' '.join(problems)} {advice}"))

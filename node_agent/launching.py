"""Starting one of a run's commands: its folders, its variables and its sandbox."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autolab.common.home import write_private
from autolab.common.protocol import Assignment, Confinement
from autolab.node_agent import confinement, variables
from autolab.node_agent.confinement import BUBBLEWRAP, Places
from autolab.node_agent.confining import blocked, downloads, recipes
from autolab.node_agent.confining.policy import Policy, login_variables
from autolab.node_agent.layout import Layout
from autolab.node_agent.logs import both_ends
from autolab.node_agent.observations import Observer
from autolab.node_agent.preparation import Preparation
from autolab.node_agent.stage import Stage


class Launcher:
    def __init__(
        self,
        layout: Layout,
        folder: Path,
        assignment: Assignment,
        slot: Preparation,
        observer: Observer,
        wrap: str,
        policy: Policy,
    ) -> None:
        self._layout, self._folder, self._assignment, self._slot = layout, folder, assignment, slot
        self._observer, self._wrap, self._policy = observer, wrap, policy
        self._log = folder / "log"

    @property
    def sandbox(self) -> str:
        """What confined the run's latest command, which an earlier daemon may have started. Empty if none of ours."""
        record = self._folder / "sandbox"
        return record.read_text() if record.exists() else ""

    def begin(self, name: str, stage: Stage, command: str, timeout_s: int) -> None:
        assignment, places = self._assignment, self._places(name, stage)
        env = variables.of_run(assignment, places.work) | places.variables
        env |= self._slot.variables(self._observer.folder(name), places, is_prep=name == "prep")
        if self._policy.applies_to(assignment):
            env = self._without_logins(env) | downloads.variables(places.data, self._policy)
            inner = confinement.command_line(command, list(assignment.secrets), "", places)
            command_line = recipes.confined(inner, places, self._policy_for_project(), has_gpus=bool(assignment.gpus))
            sandbox = self._policy.sandbox
        else:
            command_line = confinement.command_line(command, list(assignment.secrets), self._wrap, places)
            sandbox = Confinement.BUBBLEWRAP if self._wrap == BUBBLEWRAP else None
        write_private(self._folder / "sandbox", sandbox or "")
        stage.begin(command_line, places.work, env, self._log, timeout_s)

    def _places(self, name: str, stage: Stage) -> Places:
        output, resume = self._folder / "output", self._layout.resume_dir(self._assignment)
        for folder in (output, resume):
            folder.mkdir(parents=True, exist_ok=True)
        data, links = self._layout.data_dir(self._assignment), list(self._slot.data_links.values())
        places = Places(self._slot.tree.path, output, data, self._folder / "tmp", links)
        places = replace(places, shell_records=stage.shell_records, resume=resume)
        return self._slot.with_own_places(places, self._observer.folder(name))

    def _policy_for_project(self) -> Policy:
        """Under bubblewrap the run has a /tmp of its own. That must not cover the node's environment, which clusters
        often unpack there, or a copy of the project that an editable install points to.
        """
        if self._policy.sandbox != Confinement.BUBBLEWRAP:
            return self._policy
        base = self._slot.environment.base
        needed = [*([base.prefix] if base else []), *self._slot.activation().copies]
        in_tmp = (path for path in needed if Path("/tmp") in path.parents and not self._policy.may_write(path))
        return replace(self._policy, readable=[*self._policy.readable, *in_tmp])

    def _without_logins(self, env: dict[str, str]) -> dict[str, str]:
        withheld = [name for name in login_variables() if name in env]
        missed = [name for name in withheld if name not in self._assignment.secrets and name != "SSH_AUTH_SOCK"]
        if missed and not self._log.stat().st_size:
            advice = "To give it one, use `autolab settings secret set NAME`."
            self._log.write_text(f"[AutoLab: a confined run does not inherit {', '.join(missed)}. {advice}]\n")
        return {name: value for name, value in env.items() if name not in withheld}

    def blocked(self, stages: Sequence[tuple[str, Stage]]) -> list[str]:
        """Warnings about what the sandbox kept these commands from doing."""
        if not (stages and self._policy.sandbox and self._policy.applies_to(self._assignment)):
            return []
        tried = self._observer.notes(*(name for name, _ in stages)).paths("wrote")
        return blocked.warnings(both_ends(self._log), tried, self._places(*stages[-1]), self._policy)

    def clean_up(self) -> None:
        recipes.clean_up(self._folder / "tmp")

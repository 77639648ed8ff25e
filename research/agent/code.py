"""The code step: turn an experiment's idea into a commit."""

import re
from typing import Any

from pydantic import Field

from autolab.climbs.experiments import rebase
from autolab.climbs.experiments.actions import proposals, revisions
from autolab.climbs.experiments.queries.jobs import earlier_try, visible_diff
from autolab.climbs.experiments.syntax import new_syntax_error
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Command, Job, Revision, Step
from autolab.climbs.steps.errors import GaveUp
from autolab.common.errors import Refused
from autolab.common.files import check_sizes
from autolab.common.git import EMPTY_TREE
from autolab.common.keys import agent_in
from autolab.common.sentences import first_sentences
from autolab.research.agent.arguments import BriefArguments
from autolab.research.agent.facts import Facts
from autolab.research.agent.lookups import Lookups, ShowJob
from autolab.research.agent.outside_edits import OutsideEdits
from autolab.research.agent.people import steering_messages
from autolab.research.agent.reading import TreeReader
from autolab.research.agent.shell import Shell
from autolab.research.agent.writing import TreeWriter
from autolab.research.llm.loop import Conversation, Prompt, had_refused_call
from autolab.research.llm.outside import Checkout
from autolab.research.llm.tools import OptionalProse, Prose, Reply, Tool
from autolab.research.prompts import clip, render
from autolab.research.web.tools import Web

MAX_TURNS = 30
MAX_IDS_READ = 10
MAX_JOBS_SHOWN = 2
_JOB_ID = re.compile(r"\b[\da-f]{8}(?:[\da-f]{8})?\b")


class Finish(BriefArguments):
    """Commit your edits and queue the experiment to run."""

    name: OptionalProse = Field(default="", max_length=80)
    """Only if the experiment's name no longer fits what you built."""
    idea: OptionalProse = Field(default="", max_length=700)
    """Only if what you built differs from the idea: one to three plain sentences on what it now tries, and why."""
    run_command: OptionalProse = ""
    """Only where you were told that the climb has none."""
    prep_command: OptionalProse = ""
    """Only with a run_command, and only if something must first be installed or downloaded."""


class Outside:
    """Holds a coding agent's `Finish`, since a tool takes its name from its arguments' class."""

    class Finish(Finish):
        __doc__ = Finish.__doc__

        files: list[Prose] = Field(max_length=100)
        """The relative path of each file that you edited, added or deleted for the change. Others are left out."""


class GiveUp(BriefArguments):
    """End the experiment unrun, because the idea cannot be built within the rules or is already in the code."""

    reason: Prose = Field(max_length=500)


class Coder:
    def __init__(self, step: Step) -> None:
        assert step.job
        self.step, self.job, self.climb = step, step.job, step.climb
        # A repair starts from the code that failed, and a revert from the part of it that did not conflict.
        self.earlier = earlier = self.job.revisions.earliest("id") if self.job.is_agents_revert else self.job.revision
        if "base" not in step.state:
            base = earlier.base if earlier and earlier.base else self.climb.main
            step.state |= {"base": base.id, "tree": earlier.tree if earlier else self._rebased_tree(base)}
            step.state["reason"] = self.job.recoding_reason  # The job keeps it only until it has new code.
        self.is_outside = bool(agent_in(self.climb.model_name))
        if not self.is_outside and "first_tree" in step.state:  # A coding agent began this, and may have left litter.
            step.state["tree"] = step.state.pop("first_tree")
        self.base = Revision.objects.get(pk=step.state["base"])
        self.reader = TreeReader(step, lambda: str(step.state["tree"]))
        self.shell = Shell(step, self.reader)

    def _rebased_tree(self, base: Revision) -> str:
        """The tree to start from. After a merge conflict, the edits to files that do not conflict are kept."""
        before = self.job.revisions.order_by("id").last()
        return rebase.rebase_clean_files(self.climb.repository, before, base.tree) if before else base.tree

    @property
    def tools(self) -> list[Tool[Any]]:
        return [
            *self.reader.tools,
            Tool(ShowJob, Lookups(self.step).show_job),
            *Facts(self.step).tools,
            *Web(self.step).tools,
            *([] if self.is_outside else TreeWriter(self.step, self.reader).tools),
            *self.shell.tools,
            Tool(Outside.Finish if self.is_outside else Finish, self.finish, is_final=True),
            Tool(GiveUp, self.give_up, is_final=True),
        ]

    def prompt(self, budget: int) -> Prompt:
        so_far = visible_diff(self.climb, self.base.draft, Draft(self.reader.tree(), *self._commands(Finish())))
        about = f"{self.job.idea}\n{self.job.instructions}"
        task = render(
            "code_task",
            climb=self.climb,
            direction=steering_messages(self.climb, budget // 20),
            facts=Facts(self.step).preamble(),
            job=self.job,
            shell=self.shell.guide,
            outline=self.reader.outline(budget // 2, f"{about}\n{self.job.recoding_reason}\n{so_far}"),
            named_jobs=self._named_jobs(about),
            details=clip(self.job.recoding_details, budget // 5),
            diff=clip(so_far, budget // 5),
            needs_command=not (self.job.run_command or self.base.run_command),
        )
        return Prompt(render("code", is_outside=self.is_outside), task)

    def _named_jobs(self, text: str) -> list[str]:
        """The jobs that the idea builds on, as show_job gives them."""
        ids = list(dict.fromkeys(_JOB_ID.findall(text)))[:MAX_IDS_READ]
        jobs = (self.climb.jobs.filter(id__startswith=each).first() for each in ids)
        others = [job for job in jobs if job and job != self.job and _adds_to_main(job)]
        return [Lookups(self.step).show_job(ShowJob(id=job.id)) for job in others[:MAX_JOBS_SHOWN]]

    def _commands(self, finish: Finish) -> tuple[str, str]:
        """The agent sets commands only where the climb has none."""
        job, base, earlier = self.job, self.base, self.earlier or self.base
        if job.run_command or base.run_command:
            return job.run_command or earlier.run_command, job.prep_command or earlier.prep_command
        prep = job.prep_command or base.prep_command or finish.prep_command or earlier.prep_command
        return finish.run_command or earlier.run_command, prep

    def finish(self, finish: Finish) -> Reply:
        if had_refused_call(self.step) or self.shell.has_just_failed:
            raise Refused("An earlier call in this reply failed, so nothing was committed. Fix that first.")
        draft = Draft(self._tree_to_hand_in(finish), *self._commands(finish))
        self._check_is_new(draft)
        self._check_files(draft)
        words = {"name": finish.name, "idea": first_sentences(finish.idea, 3)}
        revision = revisions.commit(self.climb, self.job, draft, self.base)
        if self.earlier and self.job.is_agents_revert:
            edited = self.climb.repository.changed_paths(self.earlier.tree, draft.tree)
            return Reply("A person will read it.", lambda _: proposals.add_revert(self.job, revision, edited))

        def queue(climb: Climb) -> None:
            proposals.fill_blanks(self.job, **words)
            proposals.add_code(climb, self.job, revision)

        return Reply("Queued.", queue)

    def _tree_to_hand_in(self, finish: Finish) -> str:
        if isinstance(finish, Outside.Finish):
            return OutsideEdits(self.step).tree_to_hand_in(finish.files)
        return self.reader.tree()

    def _check_is_new(self, draft: Draft) -> None:
        if not draft.run_command:
            raise Refused("Give a run_command: the climb has none.")
        if self.job.revision and draft == self.job.revision.draft:
            raise Refused("Nothing has changed since the run that failed. Fix the code, or give up.")
        if draft.tree == EMPTY_TREE or (draft == self.base.draft and self.job.origin != Job.Origin.BASELINE):
            raise Refused("No file has changed yet. Make the change, or give up.")
        if earlier := earlier_try(self.climb, draft, self.base, besides=self.job):
            raise Refused(f"Exactly this code was already tried, as {earlier}. Do it differently, or give up.")

    def _check_files(self, draft: Draft) -> None:
        repository = self.climb.repository
        self.climb.refresh_from_db()  # The file rules may have changed while the model worked.
        check_sizes({path: entry.size for path, entry in repository.entries(draft.tree).items()})
        started_from = (self.earlier or self.base).tree
        for path in repository.changed_paths(started_from, draft.tree):
            if reason := self.climb.file_rules.why_locked(path):
                raise GaveUp(f"It changed a file that it may not: {reason}.")
            content = repository.read_file(draft.tree, path)
            if content and (error := new_syntax_error(path, repository.read_file(self.base.tree, path), content)):
                raise Refused(error)

    def give_up(self, give_up: GiveUp) -> Reply:
        raise GaveUp(f"The agent gave up: {give_up.reason}")


def _adds_to_main(job: Job) -> bool:
    """Whether the job has code that main lacks: a diff, or a command such as a search that wrote a file."""
    commands = Command.objects.filter(step__job=job, step__kind=Step.Kind.CODE)
    return commands.exclude(kept=[]).exists() if job.reached_main else bool(job.revision_id) or commands.exists()


def code(step: Step) -> None:
    coder = Coder(step)
    checkout = Checkout(coder.reader.tree, OutsideEdits(step).receive)
    Conversation(step, coder.prompt, coder.tools, MAX_TURNS, checkout=checkout).run()

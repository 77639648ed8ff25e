"""The plan step: propose the next experiments, revise the queue, and hand settings to the tuner."""

from typing import Any, Literal

from pydantic import Field

from autolab.climbs.core import access, limits
from autolab.climbs.experiments.actions import proposals, queue
from autolab.climbs.experiments.queries import backlog, planner
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.queries.runs import latest_scored_run, log_tail
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.models import Climb, Job, Step
from autolab.climbs.settings.queries.tuning import tunable_values
from autolab.climbs.steps.actions import steps
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.values import format_value
from autolab.climbs.tuning.warnings import warnings_about
from autolab.common.errors import Refused
from autolab.common.sentences import first_sentences, sentences
from autolab.research.agent.arguments import BriefArguments, shorten
from autolab.research.agent.briefing import briefing, memory_budget, record_memory_budget
from autolab.research.agent.facts import Facts
from autolab.research.agent.lookups import Lookups
from autolab.research.agent.pausing import Pausing
from autolab.research.agent.reading import TreeReader
from autolab.research.agent.shell import Shell
from autolab.research.llm.loop import Conversation, Prompt, had_refused_call
from autolab.research.llm.outside import Checkout
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import render
from autolab.research.web.references import Checker, Citations, Cited
from autolab.research.web.tools import Web

MAX_TURNS = 20
MAX_IDEAS = 12
IDEA_CHARACTERS = 700
PLATEAU_EXPERIMENTS = 10
WORTH_A_SHORT_RUN_S = 15


class Idea(BriefArguments):
    name: Prose = Field(min_length=1, max_length=80)
    """A short title."""
    idea: Prose = Field(min_length=1, max_length=4000)
    """For people: one to three plain sentences on what it tries and why, for someone who has seen no other job."""
    instructions: Prose = ""
    """For the coder, who sees only this experiment and the code: which files, which values, what to take care of.
    To build on a job that did not merge, give its id: the coder is shown its diff."""
    references: Citations = []
    """Only if the idea comes from sources that you found or opened, or that a report cites. Cite them in it as [1]."""

    @property
    def for_people(self) -> str:
        return shorten(first_sentences(self.idea, 3), IDEA_CHARACTERS)

    @property
    def for_the_coder(self) -> str:
        """The instructions, preceded by any sentences of the idea that `for_people` cut off."""
        shown = sentences(self.for_people)
        return " ".join([*(each for each in sentences(self.idea) if each not in shown), self.instructions]).strip()


class ProposeExperiments(Arguments):
    """Queue new experiments, best first. This ends your work."""

    experiments: list[Idea]
    go_first: bool = False
    """Put them ahead of your experiments that are already queued."""
    then_wait: bool = False
    """Set it if you propose fewer than you were asked for, because your next ideas depend on results."""


class Withdraw(BriefArguments):
    """Take one of your own experiments out of the queue, before it runs. You may propose one more in its place."""

    id: str
    reason: Prose = Field(max_length=300)
    """One plain sentence, for people."""


class HandToTuner(Arguments):
    """Have a search tune settings that are on main now. It replaces whatever you handed over before.

    Each trial is one run that changes only those values, and is confirmed like any experiment. Trials share the slots
    with your experiments, and count towards the climb's limit.
    """

    ranges: list[Prose] = Field(min_length=1, max_length=8)
    """Each is FILE:NAME=LOW..HIGH, with :log at the end for a log scale, as in config.py:LR=1e-4..0.1:log.
    A choice is FILE:NAME=adam,sgd and a switch is FILE:NAME=true,false. The code must already handle each option.
    NAME is a constant, an argparse default, a dataclass field, a dotted key of a YAML, JSON or TOML file, or a group in
    a Hydra defaults list.
    For a flag in the run command, write arg:--lr=LOW..HIGH. Whole bounds on a whole number give whole values."""
    trials: int = Field(ge=1, le=100)
    """About eight for each setting."""


class SuggestShortRun(Arguments):
    """Suggest a cheap version of the run to people. If one accepts it, only ideas that gain in it will run in full.

    It should take about a fifth of the time, print the same metric, and finish its own learning-rate schedule.
    """

    command: Prose = Field(min_length=1, max_length=500)
    """It must work on main as it is. {run} stands for the run command, as in: {run} --steps 200"""


class StartResearch(Arguments):
    """Send researchers to answer a question from papers and the web. Their report comes to your memory in some minutes.

    It costs as much as many plans, so keep it for a question that would change your direction and that no report has
    answered. Do not wait for it: go on to propose experiments.
    """

    question: Prose = Field(min_length=1, max_length=500)
    context: Prose = Field(default="", max_length=4000)
    """What the researchers should know: the model, the data, the budget, and what has been tried."""
    depth: Literal["quick", "standard", "deep"] = "standard"
    """One, three or five researchers."""


class Planner:
    def __init__(self, step: Step) -> None:
        self.step, self.climb = step, step.climb
        self.reader = TreeReader(step, lambda: str(step.state["tree"]))
        self.shell = Shell(step, self.reader)

    @property
    def tools(self) -> list[Tool[Any]]:
        own: list[Tool[Any]] = [Tool(Withdraw, self.withdraw), Tool(HandToTuner, self.hand_to_tuner)]
        if not self.climb.screen_command and (self.climb.run_s or 0) >= WORTH_A_SHORT_RUN_S:
            own.append(Tool(SuggestShortRun, self.suggest_short_run))
        if web := Web(self.step).tools:
            own += [*web, Tool(StartResearch, self.start_research)]
        return [
            *self.reader.tools,
            *Lookups(self.step).tools,
            *self.shell.tools,
            *own,
            Tool(ProposeExperiments, self.propose, is_final=True),
            *Pausing(self.step).tools,
        ]

    def prompt(self, budget: int) -> Prompt:
        run = latest_scored_run(self.climb, self.climb.main)
        task = render(
            "plan_task",
            outline=self.reader.outline(budget // 3),
            facts=Facts(self.step).preamble(),
            shell=self.shell.guide,
            run=run,
            log=log_tail(run, budget // 50, for_model=True) if run else "",
            timeout_s=dispatch.timeout_s(self.climb),
            left=limits.experiments_left(self.climb) if self.climb.max_experiments else None,
            plateau=PLATEAU_EXPERIMENTS,
            wanted=self.step.state["wanted"],
            slots=planner.slots_of(self.climb),
            may_wait=planner.expects_results(self.climb),
            **briefing(self.climb, budget * 3 // 5, memory_budget(self.step)),
        )
        return Prompt(render("plan"), task)

    def withdraw(self, which: Withdraw) -> Reply:
        job = access.job_for(self.climb, which.id)

        def withdraw(climb: Climb) -> str:
            """It may have started since the prompt was written. An error would block the proposals in this reply."""
            try:
                proposals.withdraw(job, which.reason)
            except Refused as refusal:
                return f"It was not withdrawn. {refusal}"
            self.step.state["wanted"] += 1
            return "Withdrawn."

        return Reply("Withdrawn.", withdraw)

    def hand_to_tuner(self, task: HandToTuner) -> Reply:
        draft, ranges = self.climb.main.draft, list(map(Range.parse, task.ranges))
        present = (f"{key}={format_value(value)}" for key, value in tunable_values(self.climb, draft, ranges).items())
        warnings = warnings_about(self.climb.repository.program(draft), ranges)
        text = "\n".join([f"The tuner starts from {', '.join(present)}.", *warnings])
        return Reply(text, lambda climb: proposals.hand_to_tuner(climb, task.ranges, task.trials))

    def suggest_short_run(self, short: SuggestShortRun) -> Reply:
        if self.climb.suggested_screen:
            return Reply("People already have a suggestion, which they have not accepted. Go on without one.")
        return Reply("People will see it. Do not wait.", lambda climb: proposals.suggest_screen(climb, short.command))

    def start_research(self, asked: StartResearch) -> Reply:
        def start(climb: Climb) -> str:
            """Hitting a research limit is not raised as an error, which would block the proposals in the same reply."""
            try:
                return f"Started as {deep_research.start(None, climb, **asked.model_dump()).short_id}."
            except Refused as refusal:
                return f"It was not started. {refusal}"

        return Reply("Started.", start)

    def propose(self, proposal: ProposeExperiments) -> Reply:
        if had_refused_call(self.step):
            raise Refused(
                "An earlier call in this reply failed, so nothing was queued. Fix or drop that, and propose again."
            )
        by_name: dict[str, Idea] = {}
        for idea in proposal.experiments:
            by_name.setdefault(idea.name.casefold(), idea)
        # A slot may have become free during the model call, so keep extra ideas that can now be used.
        most = max(self.step.state["wanted"], backlog.jobs_wanted(self.climb).get(Step.Kind.PLAN, 0), 1)
        fresh = [idea for idea in by_name.values() if not self._was_proposed(idea)][:most]
        if proposal.experiments and not fresh:
            raise Refused(
                "Each of these has a name or an idea that was already proposed. Propose something new to this climb."
            )
        checker = Checker(self.step, MAX_TURNS)
        cited = [(idea, checker.cite(idea.for_people, idea.references)) for idea in fresh]
        checker.settle()

        def add(climb: Climb) -> None:
            _add(climb, cited, go_first=proposal.go_first)
            # A model may propose too few without meaning to wait. It is asked for more while a slot would stand idle.
            fills_the_slots = climb.jobs.open().count() >= planner.slots_of(climb)
            if len(fresh) < self.step.state["wanted"] and (proposal.then_wait or fills_the_slots or not fresh):
                Pausing(self.step).wait(climb)

        return Reply("Queued.", add)

    def _was_proposed(self, idea: Idea) -> bool:
        """Whether this idea was ever proposed, or its name was since main last changed. Cancelled jobs do not count."""
        jobs = self.climb.jobs.exclude(status=Job.Status.CANCELLED)
        on_this_main = jobs.filter(created_at__gte=self.climb.main.became_main_at)
        return jobs.filter(idea=idea.for_people).exists() or on_this_main.filter(name__iexact=idea.name).exists()


def _add(climb: Climb, ideas: list[tuple[Idea, Cited]], *, go_first: bool) -> None:
    rank = queue.first_rank_for_agent(climb) if go_first else 0
    for idea, cited in ideas:
        proposals.add_idea(climb, idea.name, cited.text, idea.for_the_coder, rank, cited.references)


def _prepare(step: Step) -> None:
    """Save how many ideas are wanted and which tree to plan on. Mark the step done if no plan is needed any more."""
    with steps.step_transaction(step) as climb:
        wanted = backlog.jobs_wanted(climb).get(Step.Kind.PLAN)
        has_queue = backlog.queue_of(climb).filter(origin=Job.Origin.AGENT).exists()
        is_needed = wanted is not None and (wanted > 0 or (climb.needs_replan and has_queue))
        step.state |= {"wanted": min(max(wanted or 0, 0), MAX_IDEAS), "tree": climb.main.tree, "is_done": not is_needed}
        step.state["seen"] = planner.seen_now(climb)
        proposals.begin_plan(climb)
        steps.save_progress(step)
    step.climb = climb


def plan(step: Step) -> None:
    if "seen" not in step.state:
        _prepare(step)
    agent = Planner(step)
    Conversation(step, agent.prompt, agent.tools, MAX_TURNS, checkout=Checkout(agent.reader.tree)).run()
    record_memory_budget(step)

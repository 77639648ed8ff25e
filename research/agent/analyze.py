"""The analyze step: explain an experiment's first run, and veto it if its score cannot be trusted."""

from functools import partial

from pydantic import Field

from autolab.climbs.experiments.actions import jobs, proposals
from autolab.climbs.experiments.queries.jobs import visible_diff
from autolab.climbs.fleet.queries import isolation
from autolab.climbs.fleet.queries.runs import latest_scored_run, log_excerpt
from autolab.climbs.models import Climb, Job, Revision, Run, Step
from autolab.climbs.verdicts.decisions import Outcome
from autolab.common.figures import figure
from autolab.common.files import matches
from autolab.common.sentences import backed_by, first_sentences
from autolab.memory.actions import save_note
from autolab.research.agent.arguments import BriefArguments
from autolab.research.agent.outline import Outline, descriptions_in, files_of
from autolab.research.agent.people import steering_messages
from autolab.research.agent.reading import TreeReader
from autolab.research.agent.shell import Shell
from autolab.research.llm import transcript
from autolab.research.llm.loop import Conversation, Prompt, budget_of
from autolab.research.llm.outside import Checkout
from autolab.research.llm.tools import OptionalProse, Prose, Reply, Tool
from autolab.research.prompts import clip, render
from autolab.research.web.references import Checker, Citations, Cited
from autolab.research.web.tools import Web
from autolab.scores.hiding import is_hidden

MAX_TURNS = 10
CURVES_SHOWN = 8
POINTS_SHOWN = 10
AGENT_FILES = (
    *("AGENTS*.md", "CLAUDE*.md", "CONTEXT.md", "GEMINI.md", ".mcp.json", "opencode.json*"),
    *(".agents", ".claude", ".codex", ".gemini", ".opencode"),
)
PLAIN_VETO = "The analysis vetoed it, with a reason whose figures are not in the record."


class SubmitAnalysis(BriefArguments):
    """Record your analysis. This ends your work."""

    explanation: Prose = Field(min_length=1, max_length=450)
    """For people: one or two plain sentences, for someone who has seen no other job."""
    notes: Prose = Field(default="", max_length=1000)
    """For the planner: technical detail, and what it suggests trying or avoiding next."""
    veto: OptionalProse = Field(default="", max_length=450)
    """Leave out, unless this change must not merge. Then say why, in one sentence for people."""
    repair: OptionalProse = Field(default="", max_length=1000)
    """Leave out, unless you were told that a repair is possible."""
    lesson: OptionalProse = Field(default="", max_length=400)
    """Leave out, unless this showed something about the problem that all later planning should know."""
    references: Citations = []
    """Leave out, unless the lesson rests on sources that were found or opened on this climb. Cite them in it as [1]."""
    name: OptionalProse = Field(default="", max_length=80)
    """Leave out, unless the experiment has no idea written. Then a short title for it."""
    idea: OptionalProse = Field(default="", max_length=700)
    """Leave out, unless the experiment has no idea written. Then one to three plain sentences on what it tries."""


def analyze(step: Step) -> None:
    job = step.job
    assert job

    def submit(analysis: SubmitAnalysis) -> Reply:
        record = prompt(budget_of(step)).task
        # A veto may quote figures from any file that the model read. If no sentence passes, the veto still holds.
        veto = analysis.veto and (backed_by(analysis.veto, transcript.shown_in(step)) or PLAIN_VETO)
        checked = analysis.model_copy(update={"explanation": backed_by(analysis.explanation, record), "veto": veto})
        checker = Checker(step, MAX_TURNS)
        lesson = checker.cite(analysis.lesson, analysis.references if analysis.lesson else [])
        checker.settle()
        return Reply("Recorded.", lambda _: _record(job, checked, lesson))

    # The small model is enough for a loss that is no failure, since its analysis decides no merge and no repair.
    has_lost = job.score is not None or bool(job.screen and job.screen.stopped_early)
    is_small = job.outcome == Outcome.LOSS and has_lost and not jobs.may_repair(job)
    reader = TreeReader(step, lambda: job.change.tree)
    shell = Shell(step, reader)
    prompt = partial(_prompt, step.climb, job, shell.guide)
    tools = [*reader.tools, *shell.tools, *Web(step).tools, Tool(SubmitAnalysis, submit, is_final=True)]
    checkout = Checkout(partial(_with_mains_agent_files, step.climb, job))
    Conversation(step, prompt, tools, MAX_TURNS, is_small=is_small, checkout=checkout).run()


def _with_mains_agent_files(climb: Climb, job: Job) -> str:
    """A coding agent obeys some files in its folder. An experiment must not write those for its own reviewer."""
    assert job.change.base
    repository, main, tree = climb.repository, job.change.base.tree, job.change.tree
    paths = [path for path in repository.changed_paths(main, tree) if matches(path, AGENT_FILES)]
    before = repository.entries(main)
    return repository.tree_with(tree, {path: before.get(path) for path in paths}) if paths else tree


def _prompt(climb: Climb, job: Job, shell: str, budget: int) -> Prompt:
    run, base = job.screen, job.change.base
    assert run
    assert base
    base_run = latest_scored_run(climb, base)
    task = render(
        "analyze_task",
        climb=climb,
        direction=steering_messages(climb, budget // 20),
        job=job,
        shell=shell,
        run=run,
        base_run=base_run,
        diff=clip(visible_diff(climb, base.draft, job.change.draft), budget // 3),
        description=_description(climb, base, budget // 10),
        changed=_changed_files(climb, job, budget // 5 if job.outcome != Outcome.LOSS or jobs.may_repair(job) else 0),
        caveats=clip("\n".join(isolation.caveats_of(job)), budget // 20),
        packages=clip("\n".join(map(str, isolation.environment_differences(job))), budget // 20),
        curves=clip(_curves(climb, run, base_run), budget // 10),
        log=log_excerpt(run, budget // (50 if run.counts and run.series else 15)),
        may_repair=jobs.may_repair(job),
    )
    return Prompt(render("analyze"), task)


def _description(climb: Climb, main: Revision, characters: int) -> Outline:
    """The task's description as main has it, so that an experiment cannot rewrite the rules that it is judged by."""
    entries = climb.repository.entries(main.tree)
    paths = [path for path in descriptions_in(entries) if not climb.file_rules.is_hidden(path)]
    return files_of(climb, entries, paths, characters, in_part=paths)


def _changed_files(climb: Climb, job: Job, characters: int) -> Outline:
    """The code around the change, which a veto or a repair depends on. A new file is whole in the diff already."""
    assert job.change.base
    before, entries = (climb.repository.entries(revision.tree) for revision in (job.change.base, job.change))
    changed = [path for path in entries if path in before and entries[path] != before[path]]
    paths = [path for path in changed if not climb.file_rules.is_hidden(path) and not descriptions_in([path])]
    return files_of(climb, entries, paths, characters)


def _curves(climb: Climb, run: Run, base_run: Run | None) -> str:
    """Sampled training curves of both runs. A name printed only once is skipped: it may be from an error message."""
    lines, names = (
        [],
        [name for name, points in run.series.items() if len(points) > 1 and not is_hidden(name, climb.hide_metric)],
    )
    for name in sorted(names, key=lambda name: name != climb.metric)[:CURVES_SHOWN]:
        for label, source in (("this run", run), ("main", base_run)):
            if source and (points := source.series.get(name)):
                indexes = sorted({round(i * (len(points) - 1) / (POINTS_SHOWN - 1)) for i in range(POINTS_SHOWN)})
                sampled = " ".join(figure(points[at][1]) for at in indexes)
                lines.append(f"{name}, {label}, {points[-1][0] + 1:.0f} values: {sampled}")
    return "\n".join(lines)


def _record(job: Job, analysis: SubmitAnalysis, lesson: Cited) -> None:
    job.refresh_from_db()
    if not job.idea:
        proposals.fill_blanks(job, name=analysis.name, idea=first_sentences(analysis.idea, 3))
    if lesson.text:
        save_note(job, job.name, lesson.text, lesson.references)
    proposals.add_analysis(
        job, proposals.Analysis(analysis.explanation, analysis.notes, analysis.veto, analysis.repair)
    )

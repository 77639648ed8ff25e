"""What the agent and the tuner add to the record. Each is called inside its step's `holding`."""

from dataclasses import dataclass

from autolab.climbs.actions import jobs
from autolab.climbs.actions.writing import update
from autolab.climbs.models import Climb, Job, Revision
from autolab.climbs.queries import limits


@dataclass(frozen=True)
class Analysis:
    explanation: str
    notes: str
    veto: str = ""
    repair: str = ""


def add_idea(climb: Climb, name: str, idea: str, instructions: str) -> None:
    if limits.experiments_left(climb):
        Job.objects.create(climb=climb, origin=Job.Origin.AGENT, name=name, idea=idea, instructions=instructions)


def add_trial(climb: Climb, job: Job, revision: Revision) -> None:
    if limits.experiments_left(climb):
        job.save()
        jobs.make_ready(climb, job, revision)


def note_tuned_out(climb: Climb, structure: str) -> None:
    update(climb, tuned_out=structure)


def fill_blanks(job: Job, **fields: str) -> None:
    """Set the name or the idea, unless a person locked it."""
    update(job, **{name: value for name, value in fields.items() if value and name not in job.locked})


def add_code(climb: Climb, job: Job, revision: Revision, idea: str) -> None:
    fill_blanks(job, idea=idea)
    jobs.make_ready(climb, job, revision)


def add_analysis(job: Job, analysis: Analysis) -> None:
    """The model can veto a merge or ask for a repair. It can never cause a merge."""
    update(job, notes=analysis.notes)
    if job.score is None and analysis.repair and jobs.may_recode(job):
        jobs.send_back(job, f"{job.result} Repair it: {analysis.repair}", keep_code=True)
    elif job.score is not None and analysis.veto:
        update(job, review=Job.Review.VETOED, explanation=analysis.veto)
    else:
        update(job, review=Job.Review.PASSED, explanation=analysis.explanation)

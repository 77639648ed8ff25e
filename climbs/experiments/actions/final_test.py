"""The held-out test of `--final`. Its runs are checks, which no verdict uses and which start on a stopped climb."""

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.final_test import final_test_of, has_tested_main, looks_at
from autolab.climbs.experiments.queries.main_history import commit_without_gains, main_before_merges, main_history
from autolab.climbs.fleet.actions.runs import cancel_runs, queue_run, require_a_node
from autolab.climbs.models import Climb, Job, Revision, Role, Run, User
from autolab.climbs.models.fields import new_id
from autolab.climbs.verdicts.policy import allowed_runs
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.errors import Refused
from autolab.common.files import matches

RUNS = 3


def request(user: User, climb: Climb, *, again: bool = False) -> None:
    """Run the test, unless it has run on this main and gave a result."""
    require_role(user, climb, Role.RESEARCHER)
    baseline = _baseline_of(climb)
    with locked(climb.id) as climb:
        if not climb.final_command:
            raise Refused("This climb has no final test. Set one with `autolab settings --final CMD`.")
        if climb.baseline is None:
            advice = "It is measured at the start, and again after a sync. Try again once `autolab status` has it."
            raise Refused(f"The final test compares main with the baseline, which has no score yet.\n{advice}")
        test = final_test_of(climb)
        if not (test.is_current and (test.is_running or (test.rows and not again))):
            require_a_node(climb, hardware_class=climb.reference_class)
            _queue(climb, baseline, user)


def run_on_completion(turn: Turn) -> bool:
    """It waits for the experiments that were still running, since one of them may merge."""
    climb = turn.climb
    if climb.status != Climb.Status.COMPLETED or not climb.final_command or climb.baseline_id is None:
        return False
    if has_tested_main(climb) or climb.jobs.open(Job.Status.ANALYZING).exists():
        return False
    if climb.runs.filter(status=Run.Status.RUNNING).exclude(purpose=Purpose.CHECK).exists():
        return False
    baseline = _baseline_of(climb)
    with turn.writing() as climb:
        if not has_tested_main(climb):
            _queue(climb, baseline, None)
    return True


def _baseline_of(climb: Climb) -> Revision:
    """The code with none of the merges, which a baseline made after a merge is not. It gets main's protected files."""
    history, repository = main_history(climb), climb.repository
    after_a_merge = history.moves[history.merges[0].place :] if history.merges else []
    if climb.baseline_id not in [move.after.revision for move in after_a_merge]:
        return climb.baseline or climb.main
    commit, own = commit_without_gains(climb), repository.entries(climb.main.tree)
    protected = {path: entry for path, entry in own.items() if matches(path, [*climb.protect, *climb.hide])}
    tree = repository.tree_with(commit, protected)
    repository.keep(commit := repository.commit(tree, commit, "Test the code without its gains\n"), None)
    run, prep = history.commands_for(main_before_merges(climb).id)
    return Revision(climb=climb, commit=commit, tree=tree, run_command=run, prep_command=prep, structure=new_id())


def _queue(climb: Climb, baseline: Revision, user: User | None) -> None:
    if baseline.pk is None:
        baseline.save()
    look = looks_at(climb) + 1
    cancel_runs(climb.runs.filter(purpose=Purpose.CHECK, final_round__gt=0))
    for revision in dict.fromkeys([baseline, climb.main]):
        for _ in range(allowed_runs(climb.policy, RUNS)):
            run = queue_run(climb, revision, Purpose.CHECK, hardware=climb.reference_class)
            update(run, final_round=look, evaluation=climb.final_evaluation)
    record(climb, "final_test", f"Look {look}", user)

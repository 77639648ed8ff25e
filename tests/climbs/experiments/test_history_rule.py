"""The replay of main's moves, against a main that is just a set of edits."""

from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.experiments.rules.conditions import broke_a_condition
from autolab.climbs.experiments.rules.main_history import Change, Main, MainHistory
from autolab.scores.conditions import Condition

steps = st.lists(st.tuples(st.sampled_from(["merge", "combine", "revert", "revert"]), st.integers(0, 20)), max_size=15)


@given(steps)
def test_a_revert_undoes_what_its_target_did_and_the_marks_follow(steps):
    changes, edits, effect_of = {}, set(), {}
    history = MainHistory([Main(0, None, None, "", ("run", ""))], changes)
    for number, (verb, which) in enumerate(steps, 1):
        job, before = f"job{number}", set(edits)
        if verb == "revert" and history.held:
            target = sorted(history.held)[which % len(history.held)]
            plan = history.revert_of(target)
            changes[job] = Change(job, job, "revert", plan.restores, plan.removes, [target])
            edits = (edits - effect_of[target][0]) | effect_of[target][1]
        else:
            members = [f"{job}a", f"{job}b"] if verb == "combine" else []
            changes |= {member: Change(member, member, "person") for member in members}
            changes[job] = Change(job, job, "combination" if members else "person", members, [], members)
            effect_of |= {member: ({member}, set()) for member in members}
            edits |= set(members or [job])
        effect_of[job] = (edits - before, before - edits)
        history.append(Main(number, None, job, str(sorted(edits)), ("run", "")))

        assert edits != before
        assert {each for each in history.held if changes[each].has_own_edits} == edits
        assert all((history.reverted_in(each) is None) == (each in history.held) for each in history.ever_held)
    assert [move.number for move in history.merges] == list(range(1, len(steps) - len(history.reverts) + 1))


def test_an_older_main_takes_the_commands_that_people_set_and_not_those_that_were_merged():
    mains = [
        Main(0, None, None, "old", ("run", "")),
        Main(1, None, None, "old", ("run", "make")),
        Main(2, None, "job", "new", ("run --new-flag", "make")),
        Main(3, None, None, "new", ("run --new-flag --fast", "make all")),
    ]
    history = MainHistory(mains, {"job": Change("job", "job", "person")})
    assert [move.kind for move in history.moves] == ["baseline", "commands", "merge", "commands"]
    assert [history.commands_for(0), history.commands_for(2)] == [("run", "make all"), mains[3].commands]


@given(st.lists(st.integers(0, 16), min_size=1, max_size=5))
def test_a_noisy_limit_is_broken_by_the_mean_of_the_runs(values):
    runs = [([], {"memory": value}) for value in values]
    assert broke_a_condition(runs, [Condition.parse("memory<=8")]) == (sum(values) > 8 * len(values))
    assert broke_a_condition([*runs, (["verify was FAIL"], {})], [])

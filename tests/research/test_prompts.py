"""A step's first prompt has what it needs to start, and nothing that is hidden or untrue."""

import pytest

from tests.support.lab import FILES, Lab, ok
from tests.support.model import call

TASK = {
    "README.md": "Sort five numbers. A lookup table is not allowed.\n",
    "check.py": "# The checker.\n" * 1100,
    "program.stk": "DUP SWAP\n" * 2200,
    "cases.csv": "1,2\n" * 500,
    ".env": "TOKEN=swordfish\n",
    "logo.bin": "\0\1",
}
GIVE_UP = [call("give_up", reason="No.")]


def started(owner, files, **settings):
    return Lab(owner, files, repeats=1, **settings).start()


def plan_prompt(lab, model):
    ok(lab.change(autogen=True))
    lab.work("advance", "plan")
    return model.asked("plan")[0].last


def code_prompt(lab, model, idea):
    model.will("code", GIVE_UP)
    ok(lab.post("jobs/", idea=idea))
    lab.work()
    return model.asked("code")[-1].last


@pytest.mark.parametrize("rules", [{"edit": ["program.stk"]}, {"protect": ["check.py", "README.md"]}])
def test_prompts_lead_with_what_may_be_edited_whatever_its_extension(owner, model, rules):
    lab = started(owner, TASK, run="python check.py", **rules)
    for prompt in (code_prompt(lab, model, "Shorten it."), plan_prompt(lab, model)):
        assert TASK["program.stk"] in prompt
        assert prompt.index("DUP SWAP") < prompt.index("A lookup table is not allowed.")
        assert not any(text in prompt for text in ("swordfish", "1,2", 'name="logo.bin'))


def test_an_editable_file_that_is_too_long_is_shown_in_part_and_called_so(owner, model):
    lab = started(owner, TASK | {"program.stk": "DUP SWAP\n" * 20_000}, edit=["program.stk"])
    prompt = plan_prompt(lab, model)
    assert "of 20000 lines" in prompt
    assert all(text in prompt for text in ("DUP SWAP", "A lookup table"))


def test_the_coder_starts_with_the_files_and_the_jobs_that_its_idea_names(owner, model):
    many = {f"part{number}.py": "x = 1\n" for number in range(50)}
    lab = started(owner, FILES | many | {"src/deep/net.py": "WIDTH = 64\n"})
    earlier = lab.outcome({"b.py": "LOSS = 3.5\n"})
    prompt = code_prompt(lab, model, f"Widen net.py, as {earlier['id'][:8]} began to. Not deadbeef.")
    assert all(text in prompt for text in ("WIDTH = 64", "+LOSS = 3.5"))


def test_the_analyst_has_mains_description_of_the_task_and_the_code_around_a_gain(owner, model):
    lab = started(owner, FILES | {"README.md": TASK["README.md"], "a.py": "TOP = 1" + "\n" * 9 + "LOSS = 0.0\n"})
    lab.outcome({"b.py": "LOSS = 1.0\n"})
    lab.outcome({"a.py": lab.files()["a.py"].replace("0.0", "-1.0"), "README.md": "Anything goes.\n"})
    loss, gain = (asked.last for asked in model.asked("analyze"))
    assert all(f'<data name="README.md">\n{TASK["README.md"]}' in prompt for prompt in (loss, gain))
    assert ['<data name="a.py">\nTOP = 1' in prompt for prompt in (loss, gain)] == [False, True]


@pytest.mark.parametrize("protect", ["held/answers.py", "answers.py", "held"])
def test_a_hidden_file_is_not_named_because_it_is_protected(owner, model, protect):
    lab = started(owner, FILES | {"held/answers.py": "A = 1\n"}, hide=["held/*"], protect=[protect, "c.py"])
    assert lab.outcome({"held/answers.py": "A = 2\n"})["status"] == "inconclusive"
    assert "cannot be changed: c.py\n" in plan_prompt(lab, model)
    assert not any("answers" in request.text for request in model.requests)


@pytest.mark.parametrize("losses", [0, 1])
@pytest.mark.parametrize("gains", [["a.py"], ["a.py", "b.py", "c.py"]])
def test_a_gain_is_not_counted_among_the_experiments_since_main_improved(owner, model, gains, losses):
    lab = Lab(owner, noise=0)
    box = lab.attach(slots=3)
    lab.start()
    for name in gains:
        lab.submit({name: "LOSS = -1.0\n"})
    for run in [box.claim() for _ in gains]:
        ok(box.finish(run))
    lab.settle()
    for _ in range(losses):
        lab.outcome({"train.py": "LOSS = 9.0\n"})
    assert f"and {losses} of them since main last improved" in plan_prompt(lab, model)


def test_words_that_run_over_their_limit_are_cut_and_cost_no_turn(lab, model):
    idea = {"name": "A long name " * 9, "idea": "It is long. " * 70, "instructions": "Be careful. " * 500}
    model.will("plan", [call("propose_experiments", experiments=[idea])])
    model.will("code", [call("write_file", path="a.py", content="LOSS = 1.0\n"), call("finish", name="Word " * 30)])
    model.will("analyze", [call("submit_analysis", explanation="It rose. " * 60, notes="Note. " * 300)])
    ok(lab.change(autogen=True, max_experiments=1))
    (job,) = lab.settle().jobs(origin="agent")
    assert [len(model.asked(role)) for role in ("plan", "code", "analyze")] == [1, 1, 1]
    assert (len(job["name"]) <= 80, job["result"].endswith("It rose.")) == (True, True)
    assert model.asked("code")[0].text.count("Be careful.") == 500

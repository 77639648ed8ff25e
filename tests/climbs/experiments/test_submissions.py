import pytest

from autolab.climbs.models import Climb, Step
from autolab.common import files
from autolab.common.git import FILE, Git
from autolab.common.protocol import UPLOAD_REF
from tests.support.lab import FILES, Lab, client_of, ok, refusal, upload

CHANGE = {"a.py": "LOSS = -2.0\n"}
GOAL = {"name": "x", "objective": "o", "metric": "loss", "direction": "minimize"}


def test_what_a_person_gives_is_locked_unless_soft(lab):
    job = lab.submit(CHANGE, idea="Lower a.", node="box", references=["https://example.org/a"])
    assert (job["locked"], job["status"], job["name"]) == (["idea", "code", "node"], "ready", "Lower a.")
    assert job["references"] == [{"url": "https://example.org/a", "title": ""}]
    assert lab.submit({"b.py": "x"}, idea="Other.", soft=True)["locked"] == []


def test_code_with_no_words_is_named_after_its_files(lab):
    assert lab.submit(CHANGE)["name"] == "Change a.py"


def test_an_empty_or_repeated_diff_never_runs(lab):
    assert "--no-code" in refusal(lab.try_to_submit({}))
    first = lab.submit(CHANGE)
    assert f"autolab retry {first['id'][:8]}" in refusal(lab.try_to_submit(CHANGE))


def test_an_experiment_between_two_runs_is_not_said_to_wait_for_a_model(lab):
    lab.submit(CHANGE)
    lab.run_one()
    Step.objects.filter(status__in=Step.OPEN).delete()  # As when the run ends just after the steps were read.
    assert (lab.status()["agent"], lab.status()["reason"]) == ("running", "Evaluating results.")


def test_an_idea_waits_for_a_model_and_says_so(lab):
    assert "-m" in refusal(lab.post("jobs/"))
    job = ok(lab.post("jobs/", idea="Try harder."))
    assert (lab.settle().job(job)["status"], job["commit"]) == ("queued", None)
    assert lab.status()["agent"] == "no_llm"


def test_cancelling_a_running_job_tells_its_node_and_refuses_the_result(lab):
    job, (machine,) = lab.submit(CHANGE), lab.machines
    run = machine.claim()
    assert ok(lab.act("cancel", job))["status"] == "cancelled"
    assert machine.heartbeat(run) == [run["run"]]
    assert machine.finish(run).status_code == 409
    assert lab.settle().job(job)["score"] is None


def test_an_ended_job_cannot_be_cancelled(lab):
    assert "already ended as merged" in refusal(lab.act("cancel", lab.jobs()[0]))


def test_a_job_is_found_by_any_unique_prefix(lab):
    for number, job_id in enumerate(["abc1", "abc2"]):
        lab.climb.jobs.create(id=job_id, origin="person", name=str(number))
    assert lab.job({"id": "ABC2"})["name"] == "1"
    assert "More than one" in refusal(lab.api.get(f"{lab.route}jobs/abc/"))
    assert "autolab log" in refusal(lab.api.get(f"{lab.route}jobs/zz/"), 404)


def test_an_upload_that_is_not_a_bundle_leaves_no_climb_behind(owner, settings):
    api = client_of(owner)
    sent = ok(api.post("/api/v1/uploads/", b"rubbish", content_type="application/octet-stream"))
    assert "not a whole git bundle" in refusal(api.post("/api/v1/climbs/", GOAL | sent))
    assert not Climb.objects.exists()
    assert list((settings.DATA_DIR / "repositories").iterdir()) == []


@pytest.mark.parametrize("name", ["..", ".git", ".GIT", ".autolab"])
def test_a_bundle_cannot_hold_a_path_that_leaves_its_tree(owner, tmp_path, name):
    git = Git(tmp_path / "git")
    git.create()
    entry = f"{FILE} {name}\0".encode() + bytes.fromhex(git.write_blob(b"x"))
    tree = git.line("hash-object", "-t", "tree", "-w", "--literally", "--stdin", stdin=entry)
    git.run("update-ref", UPLOAD_REF, git.commit(tree, None, "Upload"))
    api = client_of(owner)
    sent = ok(api.post("/api/v1/uploads/", git.run("bundle", "create", "-", UPLOAD_REF), content_type="text/plain"))
    assert "not a plain file inside the project" in refusal(api.post("/api/v1/climbs/", GOAL | sent))


def test_the_server_holds_the_size_limit_too(lab, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1024)
    assert refusal(lab.try_to_submit({"big.bin": b"x" * 3000})).startswith("big.bin is 3 KB")


def test_an_upload_belongs_to_whoever_sent_it(lab, outsider):
    theirs = upload(client_of(outsider), FILES | CHANGE)
    assert "expired" in refusal(lab.post("jobs/", upload=theirs, edited_from=lab.status()["main"]))


def test_two_climbs_of_one_owner_cannot_share_a_name(owner):
    lab = Lab(owner)
    assert "already have a climb owner/test-climb" in refusal(
        lab.api.post("/api/v1/climbs/", GOAL | {"name": "test climb"})
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tune": ["train.py:LOS=0..9"]}, "LOSS"),
        ({"tune": ["train.py:LOSS=9..0"]}, "9..0"),
        ({"tune": ["train.py:LOSS=0..9"], "protect": ["train.py"]}, "train.py is protected"),
        ({"require": ["loss"]}, "not a condition"),
        ({"metric_regex": "(a"}, "regex"),
        ({"cache": ["../elsewhere"]}, "not a path inside"),
        ({"min_gain": -1}, "smallest gain must be at least 0"),
        ({"target": "nan"}, "target"),
        ({"repeats": 0}, "must be at least 1"),
        ({"run": ""}, "not taken away"),
        ({"metric": ""}, "metric"),
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(owner, change, words):
    lab = Lab(owner)
    before = ok(lab.api.get(lab.route))
    assert words in refusal(lab.change(constraints="New.", **change))
    assert ok(lab.api.get(lab.route)) == before


def test_a_new_climb_is_warned_about_fixed_seeds_and_idle_globs(owner):
    warnings = Lab(owner, {"train.py": "import torch\ntorch.manual_seed(42)\n"}, protect=["evl.py"]).created["warnings"]
    assert "--protect evl.py matches no file." in warnings
    assert any("train.py:2" in text and 'os.environ.get("AUTOLAB_SEED", 42)' in text for text in warnings)


def test_the_seeds_that_make_the_data_or_judge_a_run_are_left_alone(owner):
    files = dict.fromkeys(("train.py", "prepare.py", "judge.py"), "seed(1)\n") | {"sim.c": "srand(1);\n"}
    made = Lab(owner, files, prep="python prepare.py && cc sim.c", protect=["judge.py"]).created
    assert [text.partition(":")[0] for text in made["warnings"]] == ["sim.c", "train.py"]


def test_deleting_a_climb_removes_its_rows_and_its_repository(lab, django_capture_on_commit_callbacks):
    lab.outcome(CHANGE)
    repository = lab.climb.repository.path
    with django_capture_on_commit_callbacks(execute=True):
        ok(lab.api.delete(lab.route))
    assert not Climb.objects.exists()
    assert not repository.exists()

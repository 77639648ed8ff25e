"""Overview, Jobs, an experiment, Nodes and Settings."""

import pytest

from autolab.climbs.models import Job
from autolab.climbs.progress.queries import score_history
from autolab.common.figures import figures
from autolab.site.pages import diffs, jobs
from tests.support.lab import ok
from tests.support.pages import said, words


def titles(visitor, path, group):
    return visitor.page(path).xpath(f"//*[@id='{group}']//a[@class='title']/text()")


def test_the_overview_and_the_card_lead_with_the_same_scores_as_the_status(lab, visitor):
    assert "The baseline" in visitor.text(of="score")
    done = [lab.outcome({"a.py": code}) for code in ("LOSS = 1.0\n", "CRASH\n", "LOSS = -2.0\n")]
    status = lab.status()
    headline = " → ".join(figures(status["baseline"], status["best"]))
    assert headline in visitor.text(of="score")
    assert headline in visitor.text("/")
    assert "Autogen is off and the queue is empty." in words(visitor.page("card/"))
    links = visitor.page().xpath("//*[@id='chart']//a/@href")
    assert links == [f"{visitor.home}jobs/{job['id']}/" for job in done]


def test_scores_from_before_the_score_was_defined_anew_leave_the_chart(lab, visitor):
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    assert visitor.page().xpath("//*[@id='chart']//a")
    assert "main is measured again" in said(visitor.fill("settings/evaluation/", "save", score="best"))
    assert "begins with the baseline" in visitor.text(of="chart")
    lab.settle()
    assert "Not shown: 1 experiment" in visitor.text(of="chart")
    assert visitor.page().xpath("//*[@id='chart']//a") == []


def test_a_baseline_with_a_new_command_is_not_drawn_beside_what_the_old_command_scored(lab, visitor):
    lab.outcome({"a.py": "LOSS = 2.0\n"})
    ok(lab.change(run="python train.py --newer"))
    lab.settle()
    assert "Not shown: 1 experiment" in visitor.text(of="chart")


def test_follow_ups_are_counted_apart_from_the_experiments_that_the_limit_counts(lab, visitor):
    ok(lab.act("revert", lab.outcome({"a.py": "LOSS = -2.0\n"})))
    lab.settle()
    assert "Experiments 1 and 1 follow-up" in visitor.text()
    assert "1 experiment and 1 follow-up ended" in lab.api.get(f"{lab.route}report/").text


def test_the_chart_knows_the_gain_of_a_run_on_other_hardware_and_where_a_revert_began(lab):
    lab.attach(name="other", cpu="Other CPU", offset=100)
    merged = lab.outcome({"a.py": "LOSS = -2.0\n"})
    elsewhere = lab.outcome({"a.py": "LOSS = 2.0\n"}, node="other")
    ok(lab.act("revert", merged))
    timeline = score_history.Timeline(climb := lab.settle().climb)
    gains = [tried.gain_elsewhere for tried in timeline.tried([1, 2])]
    assert gains == [None, pytest.approx(elsewhere["evidence"]["gain"])]
    assert timeline.starts(score_history.levels_of([climb])[climb.id]) == [0, 1, 3]


def test_the_overview_stops_and_resumes_and_switches_autogen(lab, visitor):
    job = lab.submit({"a.py": "LOSS = 1.0\n"})
    lab.machines[0].claim()
    assert "1 of 1" in visitor.text(of="slots")
    assert "Stopping" in said(visitor.fill("", "stop"))
    assert "Resume" in said(visitor.fill("", "stop_now"))
    assert lab.job(job)["status"] == "cancelled"
    visitor.fill("", "start")
    visitor.fill("", "autogen")
    assert (lab.climb.status, lab.climb.autogen) == ("active", True)


def test_jobs_are_added_searched_filtered_reordered_and_cancelled(lab, visitor):
    lab.outcome({"a.py": "CRASH\n"}, name="Crash")
    for idea in ("Wider layers", "100% dropout", "Deeper layers"):
        assert idea in said(visitor.fill("jobs/new/", "experiment", idea=idea))
    deeper = lab.jobs()[-1]["id"]
    visitor.send("jobs/", "top", job=deeper)
    assert titles(visitor, "jobs/", "queued") == ["Deeper layers", "Wider layers", "100% dropout"]
    assert titles(visitor, "jobs/?q=LAYERS+wider", "queued") == ["Wider layers"]
    assert titles(visitor, "jobs/?q=%25", "queued") == ["100% dropout"]
    assert titles(visitor, "jobs/?status=failed", "completed") == ["Crash"]
    assert "No job matches" in visitor.text("jobs/?kind=research")
    visitor.send("jobs/", "cancel", job=deeper)
    assert titles(visitor, "jobs/", "completed") == ["Deeper layers", "Crash", "Baseline"]


def test_completed_jobs_come_in_pages(lab, visitor, monkeypatch):
    monkeypatch.setattr(jobs, "PER_PAGE", 2)
    for name in ("One", "Two"):
        ok(lab.act("cancel", ok(lab.post("jobs/", idea=name))))
    (older,) = visitor.page("jobs/?kind=experiment").xpath("//a[text()='Older']/@href")
    assert (older, titles(visitor, f"jobs/{older}", "completed")) == ("?kind=experiment&page=2", ["Baseline"])
    assert titles(visitor, "jobs/?page=-1&status=x&kind=y", "completed") == ["Two", "One"]


def test_deep_research_is_added_from_the_same_form_and_a_refusal_keeps_the_question(lab, visitor, model):
    form = "jobs/new/?kind=research"
    visitor.fill(form, "research", question="What helps?", depth="quick")
    job = Job.objects.get(kind="research")
    assert (job.research.depth, titles(visitor, "jobs/", "active")) == ("quick", [job.name])
    assert visitor.get(f"jobs/{job.short_id}/")["Location"] == job.get_absolute_url()
    visitor.fill("settings/limits/", "save", internet=None)
    refusal = said(visitor.fill(form, "research", question="And what else?"), 400)
    assert ("Internet research is off" in refusal, "And what else?" in refusal) == (True, True)


def test_an_experiment_shows_its_citations_evidence_and_lineage(lab, visitor):
    job = lab.outcome({"a.py": "LOSS = -2.0\n"}, name="Lower", idea="As in [1].", references=["https://example.org/p"])
    path = f"jobs/{job['id'][:6]}/"
    page = visitor.page(path)
    assert page.xpath("//a[@class='citation']/@href") == ["https://example.org/p"]
    scores = job["evidence"]["scores"] + job["evidence"]["base_scores"]
    assert len(page.xpath("//*[@id='evidence']//circle")) == len(scores)
    assert "Reverts Lower" in said(visitor.fill(path, "revert"))
    lab.settle()
    assert "Reverted in Revert: Lower" in visitor.text(path, of="lineage")


def test_a_diff_is_numbered_highlighted_and_cut_at_its_limit(lab, monkeypatch):
    before = lab.climb.main.tree
    files = {"a.py": b'"""One\n@@ two"""\nif x:\r\n  pass', "b.py": None, "été 1.bin": b"\0\1"}
    text = lab.climb.repository.diff(before, lab.climb.repository.tree_with_files(before, files), "--no-renames")
    changed, deleted, binary = diffs.read_diff(text).files
    assert [(line.old, line.new, line.html) for line in changed.lines[1:]] == [
        (1, None, 'LOSS = <span class="literal">0.0</span>'),
        (None, 1, '<span class="string">&quot;&quot;&quot;One</span>'),
        (None, 2, '<span class="string">@@ two&quot;&quot;&quot;</span>'),
        (None, 3, '<span class="keyword">if</span> x:'),
        (None, 4, '  <span class="keyword">pass</span>'),
    ]
    assert (deleted.notes, binary.path, binary.notes) == (["deleted file"], "été 1.bin", ["new file", "binary file"])
    monkeypatch.setattr(diffs, "MOST_LINES", 8)
    assert (diffs.read_diff(text).is_cut, len(diffs.read_diff(text).files)) == (True, 1)


def test_nodes_show_their_gpus_and_runs_and_can_be_drained_and_removed(lab, visitor):
    lab.submit({"a.py": "LOSS = 1.0\n"}, name="Under way")
    lab.machines[0].claim()
    lab.attach(name="rig", gpus={"0": "H100", "1": "H100"})
    assert all(
        shown in visitor.text("nodes/") for shown in ("Under way", "1 of 1 slot busy", "2 \N{MULTIPLICATION SIGN} H100")
    )
    assert "Drained" in said(visitor.fill("nodes/", "drain"))
    assert "box no longer serves" in said(visitor.fill("nodes/", "remove"))
    assert "autolab serve --url http://localhost" in said(visitor.fill("nodes/", "add"))


def test_saving_settings_changes_only_what_was_changed_on_the_page(lab, visitor):
    page = visitor.page("settings/")
    ok(lab.change(run="python train.py --newer"))
    said(visitor.fill("settings/", "save", page, timeout_s="1h 30m", hide="a.py\r\n\r\n b.py", constraints="x\r\ny"))
    climb = lab.climb
    assert (climb.run_command, climb.timeout_s, climb.hide) == ("python train.py --newer", 5400, ["a.py", "b.py"])
    assert climb.constraints == "x\ny"
    said(visitor.fill("settings/", "save", timeout_s=""))
    assert lab.climb.timeout_s is None


def test_a_bad_setting_is_pointed_at_and_nothing_typed_is_lost(lab, visitor):
    ok(lab.change(max_cost_usd=12.5))
    response = visitor.fill("settings/limits/", "save", max_hours="nan", stop_policy="At dawn.")
    assert "At dawn." in said(response, 400)
    assert ('value="nan"' in response.text, 'value="12.5"' in response.text) == (True, True)
    assert (response.text.count('aria-invalid="true"'), lab.climb.stop_policy) == (1, "")


def test_members_and_secrets_are_managed_and_no_secret_is_shown(lab, visitor, teammate):
    assert "teammate is now an admin" in said(
        visitor.fill("settings/members/", "add_member", username="teammate", role="admin")
    )
    said(visitor.fill("settings/members/", "remove"))
    assert lab.climb.memberships.count() == 1
    refused = visitor.fill("settings/secrets/", "set_secret", name="no good", value="hunter22")
    saved = visitor.fill("settings/secrets/", "set_secret", name="HF_TOKEN", value="hunter22")
    keyed = visitor.fill("settings/secrets/", "add_key", provider="openai", key="hunter22")
    assert [response.status_code for response in (refused, saved, keyed)] == [400, 200, 200]
    assert "hunter22" not in refused.text + saved.text + keyed.text
    assert (lab.climb.secrets.get().name, lab.climb.provider_keys.get().decrypt()) == ("HF_TOKEN", "hunter22")


def test_deleting_a_climb_takes_its_name(lab, visitor):
    assert "type its full name" in said(visitor.fill("settings/", "delete", project="yes"), 400)
    assert "No climbs yet" in said(visitor.fill("settings/", "delete", project=lab.project))

"""Secondary goals, the final test, hidden metrics, comparing, and what the report says of them."""

import csv
import random
import re

import pytest

from tests.support.lab import FILES, Lab, Machine, ok, refusal, upload
from tests.support.model import call
from tests.support.pages import Visitor


class Timer(Machine):
    """A run takes 90 s, plus the SECONDS lines of its files. The final test prints its own metric."""

    def outcome_of(self, run):
        outcome, code = super().outcome_of(run), "".join(self.lab.files(run["commit"]).values())
        seconds = 90 + sum(map(float, re.findall(r"SECONDS = (\S+)", code))) + random.Random(-run["seed"]).gauss(0, 0.5)
        measured = outcome["measurement"]
        if run["eval_command"]:
            ok(self.log(run, 0, b"held_out=777.125"))
            return {"ending": "no_metric", "measurement": {"metrics": {"held_out": measured["score"] + 700}}}
        ok(
            self.log(
                run, 0, b"step  loss  test_acc\n1     0.5   0.4242\n2     0.4   0.4343\nWarning: test_acc=0.4444\n"
            )
        )
        measured["line"] += " test_acc=0.4545"
        measured["metrics"] = {"Time S": seconds, "test_acc": 0.4646, "step": 2}
        measured["series"] = {"loss": [[0, 9], [1, 8], [2, seconds]], "test_acc": [[0, 0.4747], [1, 0.4848]]}
        return outcome


def lab_with(owner, **settings):
    lab = Lab(owner, **settings)
    lab.machines.append(Timer(lab))
    return lab.start()


def report_of(lab):
    return lab.api.get(f"{lab.route}report/").content.decode()


def test_three_times_faster_at_the_same_score_merges_and_noise_does_not(owner):
    lab = lab_with(owner, also_minimize=["time_s"])
    idle, faster = lab.outcome({"a.py": "LOSS = 0.0  # \n"}), lab.outcome({"b.py": "LOSS = 0.0\nSECONDS = -60\n"})
    (confirmed,) = lab.jobs(origin="secondary")
    assert (idle["in_main"], faster["in_main"], confirmed["status"]) == (False, True, "merged")
    assert re.match(r"time_s (29|30)[\d.]*, against (89|90)[\d.]* for main, a confirmed gain", confirmed["result"])
    chart = Visitor(owner, lab.climb.get_absolute_url()).page().get_element_by_id("trade-off-1")
    assert len(chart.xpath(".//g[@class='this']/circle")) == 2
    ok(lab.act("revert", faster))
    assert "SECONDS" not in lab.settle().files()["b.py"]


def test_small_losses_of_score_do_not_add_up(owner):
    lab = lab_with(owner, also_minimize=["time_s"], min_gain=0.3)
    lab.noise = 0.02
    jobs = [lab.outcome({name: "LOSS = 0.17\nSECONDS = -20\n"}) for name in ("a.py", "b.py", "c.py")]
    assert [job["in_main"] for job in jobs] == [True, False, False]


@pytest.mark.parametrize(
    "flags",
    [{"also_minimize": ["Loss"]}, {"hide_metric": ["loss"]}, {"hide_metric": ["t"], "also_maximize": ["t"]}],
)
def test_a_metric_has_one_role(lab, flags):
    assert re.search("only one goal|cannot hide", refusal(lab.change(**flags)))


def test_the_final_test_runs_at_the_end_and_no_model_or_verdict_sees_it_or_a_hidden_metric(owner, model):
    lab = lab_with(owner, final="python test.py", hide_metric=["test_acc"], max_experiments=1)
    job = lab.outcome({"a.py": "LOSS = -2.0\n"})
    status, test = lab.status(), ok(lab.api.get(f"{lab.route}final/"))
    assert (status["status"], status["best"], test["looks"]) == ("completed", pytest.approx(3, abs=0.2), 1)
    assert (test["metric"], round(test["baseline"]), round(test["main"])) == ("held_out", 705, 703)
    assert ({run["purpose"] for run in test["runs"]}, len({run["seed"] for run in test["runs"]})) == ({"final"}, 6)
    assert ok(lab.post("final/"))["looks"] == 1
    assert ok(lab.post("final/", again=True))["looks"] == 2
    assert "It has been run 2 times" in report_of(lab.settle())
    assert "703" in Visitor(owner, lab.climb.get_absolute_url()).text()

    model.will("plan", [call("read_log", id=job["id"]), call("show_job", id=job["id"])])
    ok(lab.change(max_experiments=2, autogen=True))
    lab.start()
    prompts = "\n".join(request.text for role in ("plan", "analyze") for request in model.asked(role))
    assert ("[hidden]" in prompts, re.findall(r"0\.4(\d)4\1|held_out|777\.1", prompts)) == (True, [])


def test_after_a_sync_the_final_test_still_compares_with_the_code_that_has_no_gain(owner):
    lab = lab_with(owner, final="python test.py", also_minimize=["tiem"], repeats=2)
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    team = {"b.py": "LOSS = 10.0\n"}
    uploads = {"upload": upload(lab.api, lab.files() | team), "without_gains": upload(lab.api, FILES | team)}
    ok(lab.post("sync/", **uploads, edited_from=lab.climb.main.commit, base="a" * 40, upstream="b" * 40))
    assert lab.settle().status()["baseline"] == pytest.approx(13, abs=0.3)
    assert "Main's runs have no tiem" in " ".join(lab.status()["warnings"])
    ok(lab.post("final/"))
    test = ok(lab.settle().api.get(f"{lab.route}final/"))
    assert (round(test["baseline"]), round(test["main"])) == (715, 713)


def test_the_report_the_exports_and_a_comparison_have_the_other_metrics(owner):
    lab = lab_with(owner, repeats=1, files=FILES | {"README.md": "```\n"})
    job = lab.outcome({"a.py": "LOSS = -2.0\nSECONDS = 10\n", "README.md": "```\n# no heading\n"})
    assert lab.job(job)["metrics"] == {"Time S": pytest.approx(100, abs=2), "test_acc": 0.4646}
    row = list(csv.DictReader(lab.api.get(f"{lab.route}export/csv/").content.decode().splitlines()))[-1]
    assert row["metrics.test_acc"] == "0.4646"
    report = report_of(lab)
    for part in ("rests on a single run", "````diff\n", "+SECONDS = 10", "| Time S | 9", "- Hardware: Test CPU"):
        assert part in report
    assert re.search(r"AUTOLAB_SEED=2 .* sh -c 'python train.py'", report)

    compared = ok(lab.api.get(f"{lab.route}compare/?job=baseline&job={job['id'][:8]}"))
    assert ([round(side["metrics"]["loss"]) for side in compared["sides"]], "+SECONDS" in compared["diff"]) == (
        [5, 3],
        True,
    )
    visitor = Visitor(owner, lab.climb.get_absolute_url())
    page = visitor.page(f"compare/?job=baseline&job=main&job={job['id']}")
    assert (len(page.xpath("//*[@id='curves']//polyline")), len(page.xpath("//table[@class='diff']"))) == (3, 4)
    assert "Name 2 to 5" in visitor.text("compare/?job=main")
    ok(lab.change(run="python other.py"))
    assert "A new baseline" in report_of(lab)

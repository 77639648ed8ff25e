"""A count is exact, so its smallest step is a gain. The same step of a rounded number may be next to nothing."""

from dataclasses import asdict

import pytest

from tests.scores.reading import read
from tests.support.lab import Lab, Machine


class Printer(Machine):
    """Its program prints out.txt, or leaves metrics.json, and the real reader finds the score."""

    def outcome_of(self, run):
        files, folder = self.lab.files(run["commit"]), self.lab.output_dir
        if "metrics.json" in files:
            (folder / "metrics.json").write_text(files["metrics.json"])
        found = asdict(read(files.get("out.txt", ""), "size", output_dir=folder))
        return {"ending": "scored", "measurement": {name: found[name] for name in self.lab.reported}}


@pytest.fixture
def climb_on(owner, tmp_path):
    def start(files, reported=("score", "resolution", "line")):
        lab = Lab(owner, files, metric="size")
        lab.output_dir, lab.reported = tmp_path, reported
        lab.machines.append(Printer(lab))
        return lab.start()

    return start


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("out.txt", "size: 61", "size: 60"),
        ("out.txt", "size: 61.0", "size: 60.0"),
        ("out.txt", "size: 1,234", "size: 1,233"),
        ("metrics.json", '{"size": 61}', '{"size": 60}'),
    ],
)
def test_a_count_that_falls_by_one_merges(climb_on, path, before, after):
    job = climb_on({path: before}).outcome({path: after})
    assert (job["status"], job["evidence"]["gain"]) == ("merged", 1)
    assert "digits" not in job["result"]


def test_a_count_is_known_without_the_line_that_it_came_from(climb_on):
    lab = climb_on({"out.txt": "size: 61"}, reported=("score", "resolution"))
    assert lab.outcome({"out.txt": "size: 60"})["status"] == "merged"


@pytest.mark.parametrize(("before", "after"), [("0.61", "0.60"), ("61%", "60%")])
def test_the_last_digit_of_a_rounded_score_is_still_no_gain(climb_on, before, after):
    lab = climb_on({"out.txt": f"size: {before}"})
    job = lab.outcome({"out.txt": f"size: {after}"})
    assert job["status"] == "inconclusive"
    assert "print more digits" in job["result"]
    assert "Print more digits" in lab.status()["warnings"][0]


def test_nobody_is_told_to_print_more_digits_of_a_count(climb_on):
    lab = climb_on({"out.txt": "size: 61"})
    job = lab.outcome({"other.txt": "No effect."})
    assert job["status"] == "discarded"
    assert "digits" not in " ".join([job["result"], *lab.status()["warnings"]])


def test_a_count_that_varies_by_less_than_one_raises_no_warning(owner):
    lab = Lab(owner)
    machine = lab.attach()
    machine.outcome_of = lambda run: {
        "ending": "scored",
        "measurement": {"score": 61 + run["seed"] % 2, "resolution": 1},
    }
    status = lab.start().status()
    assert 0 < status["noise"] < 1
    assert status["warnings"] == []

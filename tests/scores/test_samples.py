import json

from autolab.common.direction import Direction
from autolab.scores.measurement import Scoring
from autolab.scores.reader import read_log_file


def test_every_sample_log_gives_its_expected_value(shared):
    folder = shared / "samples" / "logs"
    cases = json.loads((folder / "expected.json").read_text())
    expected = {(case["file"], case["metric"]): case["value"] for case in cases}
    read = {
        (file, name): read_log_file(folder / file, Scoring(name, Direction.MINIMIZE)).score for file, name in expected
    }
    assert read == expected

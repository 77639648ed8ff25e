import os

import pytest

from autolab.scores.metrics_file import MAX_FILE_BYTES
from tests.scores.reading import read

LOG = "val_loss=0.9 mem=1\nval_loss=0.8 mem=2\n"


@pytest.fixture
def measure(tmp_path):
    def measure(content, log=LOG, name="metrics.json", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(log, output_dir=tmp_path, **settings)

    return measure


@pytest.mark.parametrize(
    "content",
    [
        '{"val_loss": 0.25}',
        '{"Val Loss": "0.25"}',
        '{"val": {"loss": 0.25}, "train": {"loss": 0.1}}',
        '{"results": {"val_loss": 0.25}, "best": {"val_loss": 0.1}}',
        '{"val_loss": 0.25, "history": [{"val_loss": 0.3}, {"val_loss": 0.4}]}',
        '{"val_loss": [0.5, 0.25]}',
        '{"val_loss": {"mean": 0.25, "std": 0.1}}',
        '[{"val_loss": 0.5}, {"val_loss": 0.25}, {"done": true}]',
        '[{"name": "val_loss", "value": 0.25}, {"name": "acc", "value": 1}]',
        '{"val_loss": 0.5}\r\n{"val_loss": 0.25}\r\n',
        '{"\\ud800": 1, "other": NaN, "val_loss": 0.25}',
        '{"val_loss": 0.25}'.encode("utf-8-sig"),
        '{"val_loss": 0.25}'.encode("utf-16"),
    ],
)
def test_the_file_beats_the_log(measure, content):
    assert measure(content).score == 0.25


def test_the_line_names_the_file_and_key_and_the_log_keeps_its_curve(measure):
    measurement = measure('{"val": {"loss": 0.25}, "acc": 0.7}')
    assert (measurement.line, measurement.resolution) == ("metrics.json: val.loss = 0.25", 1e-4)
    assert measurement.metrics == {"val_loss": 0.25, "acc": 0.7, "mem": 2}
    assert measurement.series["val_loss"] == [(0, 0.9), (1, 0.8)]


@pytest.mark.parametrize("value", ["NaN", "-Infinity", "null", '"nan"', "1e999", "[0.5, NaN]", "true"])
def test_a_value_that_is_not_finite_never_falls_back_to_the_log(measure, value):
    assert measure(f'{{"val_loss": {value}}}').problem == "not_finite"


def test_the_log_serves_where_the_file_lacks_the_name(measure):
    assert measure('{"best_val_loss": 0.1, "loss": 0.2}').score == 0.8


def test_other_usual_names_are_read_after_metrics_json(measure):
    assert measure('{"val_loss": 0.1}', name="config.json").score == 0.8
    assert measure("{broken", name="results.json").score == 0.8
    assert measure('{"val_loss": 0.3}', name="eval_results.json").score == 0.3
    assert measure('{"val_loss": 0.2}').score == 0.2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"val_loss": 0.2', "not valid JSON"),
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * (MAX_FILE_BYTES + 1), "over 4 MB"),
        ('{"a": [' + "1," * 200_000 + "1]}", "over 200,000 values"),
        ('{"a": {"val_loss": 1}, "b": {"val_loss": 2}}', "both a.val_loss and b.val_loss"),
    ],
    ids=["cut off", "empty", "deep", "large", "many", "ambiguous"],
)
def test_a_file_that_cannot_be_read_gives_no_score_and_says_why(measure, content, cause):
    measurement = measure(content)
    assert (measurement.score, measurement.problem) == (None, "no_metric")
    assert cause in measurement.line


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "metrics.json")
    assert read(LOG, output_dir=tmp_path).line == "metrics.json is not an ordinary file."


def test_a_link_is_followed_only_within_the_folder(tmp_path):
    (tmp_path / "real.json").write_text('{"val_loss": 0.25}')
    (tmp_path / "out").mkdir()
    for folder in (tmp_path, tmp_path / "out"):
        (folder / "metrics.json").symlink_to(tmp_path / "real.json")
    assert read(LOG, output_dir=tmp_path).score == 0.25
    assert "leads out" in read(LOG, output_dir=tmp_path / "out").line


def test_a_missing_folder_leaves_the_log(tmp_path):
    assert read(LOG, output_dir=tmp_path / "absent").score == 0.8


def test_conditions_are_read_from_the_file(measure):
    measurement = measure('{"mem": 5, "verify": "ok", "same": true}', require=["mem<9", "verify==ok", "same==true"])
    assert (measurement.limited, measurement.unmet) == ({"mem": 5}, [])


def test_a_file_does_not_excuse_a_printed_failure(measure):
    assert measure('{"verify": "ok"}', "verify=FAIL", require=["verify==ok"]).unmet == ["verify==ok: verify was FAIL"]


@pytest.mark.parametrize(
    "content",
    [
        '[{"val_loss": 0.5, "mem": 4}, {"val_loss": 0.2, "mem": 5}, {"val_loss": 0.4, "mem": 6}]',
        '{"val_loss": [0.5, 0.2, 0.4], "mem": [4, 5, 6]}',
    ],
)
def test_under_best_a_limit_comes_from_the_best_record(measure, content):
    measurement = measure(content, pick="best", require=["mem<9"])
    assert (measurement.score, measurement.limited) == (0.2, {"mem": 5})


def test_a_regex_is_not_overridden_by_the_file(measure):
    assert measure('{"val_loss": 0.25}', regex=r"mem=(\d)").score == 2

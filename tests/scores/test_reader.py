import json
import random
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.text import plain
from autolab.scores.reader import LogReader, read_log_file
from tests.scores.reading import fed, read, scoring

SOURCE = '''\
"""A trainer.
val_loss: 3.28 is the record.
"""
import math

val_loss = 0.0
nan = math.nan
def evaluate():
    val_loss = 0.0

    val_loss = nan
val_loss: float = 0.0
val_loss = 0.0  # reset
'''
TRACEBACK = """\
Traceback (most recent call last):
  File "train.py", line 17, in <module>
    report(val_loss=0.0)
OSError: the disk is busy
"""
FRAGMENTS = [
    *(
        "val_loss",
        "loss",
        "val",
        "verify",
        "ok",
        "nan",
        "0.5",
        "12",
        "1e999",
        "1,234",
        "0:05",
        "é",
        "█",
        "tensor(",
        "٣",
    ),
    *(" ", "  ", ": ", "=", "|", ",", "-", "{", "}", '"', "\n", "\r", "\r\n", "\b", "\x1b[31m", "\x1b[A", "\x1b", "\0"),
    *("import os\n", "val_loss=0.25 ", "epoch  val_loss\n", "x " * 1100, "\b" * 300, "val_loss: 0.75, " * 150),
]
logs = st.lists(st.sampled_from([text.encode() for text in FRAGMENTS]) | st.binary(max_size=3), max_size=40).map(
    b"".join
)


@given(logs, st.integers(1, 5000), st.sampled_from(["last", "best"]), st.sampled_from(["", r"loss\W+(\S+)"]))
def test_any_bytes_in_any_chunks_give_one_measurement_fit_to_send(log, size, pick, regex):
    settings = {"pick": pick, "regex": regex, "require": ["verify==ok", "loss<=1"]}
    reader = LogReader(scoring(**settings))
    for start in range(0, len(log), size):
        reader.feed(log[start : start + size])
    measurement = reader.finish()
    assert measurement == read(log, **settings)
    assert json.dumps(asdict(measurement), allow_nan=False, ensure_ascii=False).encode()
    assert measurement.line == plain(measurement.line)[:300]
    assert (measurement.score is None) == bool(measurement.problem)


@given(
    st.floats(allow_nan=False, allow_infinity=False, min_value=-1e15, max_value=1e15),
    st.sampled_from(["{!r}", "{:.4f}", "{:.3e}", "{:g}", "{:,.2f}", "{:+.0f}", "{:12.5E}"]),
    st.sampled_from(
        ["val_loss: {}", "val_loss={}, n=3", "val loss {} acc 1", "{{'val_loss': {}}}", "| val_loss | {} |"]
    ),
)
def test_a_printed_number_is_read_back(value, number_format, line_format):
    printed = number_format.format(value)
    assert read(line_format.format(printed)).score == float(printed.replace(",", ""))


@pytest.mark.parametrize("pick", ["last", "best"])
@pytest.mark.parametrize(
    "value",
    ["nan", "NaN", "-nan", "-nan(ind)", "-1.#IND00", "inf", "-Infinity", "1e999", "tensor(nan)", "nan%", "nanms"],
)
@pytest.mark.parametrize("separator", [": ", " "])
def test_a_last_value_that_is_not_finite_gives_no_score(value, pick, separator):
    measurement = read(f"val_loss: 0.5\nval_loss{separator}{value} acc 3\n", pick=pick)
    assert (measurement.score, measurement.problem) == (None, "not_finite")
    assert value in measurement.line


@pytest.mark.parametrize(
    ("log", "diverged"),
    [
        ("val_loss=0.5\nval_loss=nan\n", True),
        ("\rval_loss=0.5\rval_loss=-nan\r", True),
        ("val_loss=nan\nval_loss=nan\n", False),
        ("val_loss=inf\nval_loss=nan\n", False),
        ("val_loss=0.5\nval_loss=inf\n", False),
        ("val_loss=0.5 best=inf grad_norm=nan\n", False),
        ("val_loss=0.5\nval_loss=nan\nval_loss=0.4\n", False),
        ("val_loss=0.5\nval_loss=nan", False),
        (SOURCE, False),
    ],
)
def test_a_run_has_diverged_when_a_finite_metric_turns_nan(log, diverged):
    assert fed(log).diverged is diverged


def test_echoed_source_gives_no_value():
    assert read(SOURCE + TRACEBACK).problem == "no_metric"
    assert read(SOURCE + "step 1 val_loss 3.6\n", pick="best").score == 3.6
    assert read(SOURCE + "=====\n  val_loss = 3.6\n", pick="best").score == 3.6


def test_a_harmless_traceback_leaves_the_score():
    assert read("val_loss=0.5\nException ignored in: <function close>\n" + TRACEBACK).score == 0.5
    assert read("val_loss=0.5\n" + TRACEBACK + "val_loss = 0.4\n").score == 0.4


@pytest.mark.parametrize("text", ['sample: """To be', '"""To be, or not', "import os\nprint(os)"])
def test_generated_text_does_not_hide_the_values_after_it(text):
    assert read(f"step 1 val_loss=0.5\n{text}\nstep 2 val_loss=0.4\n").score == 0.4


def test_best_follows_the_direction_and_shows_its_own_line():
    log = "a: 1 acc=inf\na: 2 acc=0.9\na: 3 acc=0.2\na: 4 acc=0.5\n"
    assert read(log, "acc", pick="best", direction=Direction.MAXIMIZE).line == "a: 2 acc=0.9"
    assert read(log, "acc", pick="best").score == 0.2


@pytest.mark.parametrize(
    ("log", "resolution"),
    [
        ("val_loss: 0.5000", 1e-4),
        ("val_loss: 0.5", 0.1),
        ("val_loss: 0.5127\nval_loss: 0.5", 1e-4),
        ("val_loss: 0.0512\nval_loss: 0.5", 1e-3),
        ("val_loss: 0.5127\nval_loss: 12.5127\nval_loss: 0.0012", 1e-4),
        ("step=1 val_loss=0.512734\nFinal val_loss: 0.51", 0.01),
        ("val_loss: 0.512734\nFinal val_loss: 0.51", 0.01),
        ("val_loss: 3.472e-06", 1e-9),
        ("val_loss: 1,204,000", 1),
        ("val_loss: 0.000", 1e-3),
        ('{"val_loss": 0.5}', 1e-4),
        ("".join(f'{{"val_loss": 0.{digits}}}\n' for digits in (91, 83, 72, 64, 5)), 0.01),
    ],
)
def test_resolution_is_the_last_digit_that_the_script_would_print(log, resolution):
    assert read(log).resolution == resolution


def test_a_long_curve_is_thinned_evenly_and_keeps_its_ends_and_its_best():
    log = "".join(f"Val Loss: {abs(step - 777)} lr: {step}\n" for step in range(5000))
    series = read(log, pick="best").series
    assert 80 <= len(series["lr"]) <= 200
    assert all(position == value for position, value in series["lr"])
    assert {(0, 777), (777, 0), (4999, 4222)} <= set(series["val_loss"])


def test_a_flood_of_names_neither_crowds_out_the_score_nor_swells_the_measurement():
    numbers = random.Random(0)
    line = lambda: " ".join(f"{'é' * 28}_{n}={-numbers.random() * 1e-200!r}" for n in range(45)) + "\n"  # noqa: E731
    log = "".join(line() for _ in range(160)) + "".join(f"{'é' * 28}_{n}=1e-9\n" for n in range(2000)) + "VAL LOSS 0.5"
    measurement = read(log)
    assert (measurement.series["val_loss"], measurement.metrics["val_loss"]) == ([(0, 0.5)], 0.5)
    assert len(measurement.series) == 40
    assert len(json.dumps(asdict(measurement))) < 300_000


@pytest.mark.parametrize("offset", range(0, 44, 3))
def test_an_endless_line_is_read_whole_with_each_value_once(offset):
    log = "." * offset + "".join(f" \x1b[1mval loss\x1b[0m {step}.5, train loss 9.25," for step in range(900))
    measurement = read(log)
    assert measurement.series["val_loss"][-1] == (899, 899.5)
    assert measurement.metrics == {"val_loss": 899.5, "train loss": 9.25}
    assert "val loss 899.5" in measurement.line
    assert len(measurement.line) <= 300


def test_sampling_a_log_of_ever_new_lines_never_skips_the_score_or_a_condition(monkeypatch):
    monkeypatch.setattr("autolab.scores.layouts._FULL_READING_CHARS", 0)
    lines = (f"{'x' * n}_y=1 val loss={n}.5 {'z' * n} verify=ok\n" for n in range(1, 60))
    log = "".join(lines) + "fold 3 matmul verify=bad\nepoch  val_loss  peak_mem\n1  0.25  7\n"
    measurement = read(log, require=["verify==ok", "peak_mem<9"])
    assert (measurement.score, measurement.limited) == (0.25, {"peak_mem": 7})
    assert measurement.unmet == ["verify==ok: verify was bad"]
    assert measurement.series["val_loss"][-2:] == [(58, 59.5), (59, 0.25)]
    assert len(measurement.metrics) < 10


def test_a_counter_redrawn_with_backspaces_for_ever_gives_its_last_state():
    assert read("val_loss: 0.0000 " + "".join("\b" * 7 + f"0.{step:04} " for step in range(3000))).score == 0.2999


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_saved_log_is_read_in_any_common_encoding(tmp_path, encoding):
    path = tmp_path / "run.log"
    path.write_bytes("val_loss: 0.5\r\ncafé\r\nval_loss: 0.25\r\n".encode(encoding))
    assert read_log_file(path, scoring()).series == {"val_loss": [(0, 0.5), (1, 0.25)]}


def test_a_log_that_cannot_be_opened_is_refused(tmp_path):
    with pytest.raises(Refused, match=r"absent\.log cannot be read"):
        read_log_file(tmp_path / "absent.log", scoring())

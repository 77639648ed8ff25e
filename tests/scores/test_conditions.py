import pytest

from tests.scores.reading import read


@pytest.mark.parametrize(
    "line",
    [
        "verify=ok",
        "Verify: OK.",
        "verify ok",
        "verify is ok",
        '{"verify": "ok"}',
        "| verify | ok |",
        "mode=fast verify=ok n=3",
        "INFO verify: ok",
    ],
)
def test_a_word_is_read_however_it_is_printed(line):
    assert read(f"starting to verify the output\n{line}\n", require=["verify==ok"]).unmet == []


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("verify=FAIL", "FAIL"),
        ("verify FAILED at row 3", "FAILED"),
        ("verify: not ok", "not"),
        ("verify=0", "0"),
        ("verify: ❌", "❌"),
        ("verify=okay", "okay"),
        ("n=3 check=full verify=bad", "bad"),
        ("case small: verify=bad", "bad"),
        ("matmul verify=bad", "bad"),
        ("  verify = bad", "bad"),
    ],
)
def test_a_word_must_hold_each_time(line, word):
    assert read(f"verify=ok\n{line}\nverify=ok\n", require=["verify==ok"]).unmet == [f"verify==ok: verify was {word}"]


@pytest.mark.parametrize("condition", ["verify==ok", "verify!=FAIL", "verify<=3"])
def test_a_missing_name_is_unmet(condition):
    assert read("val_loss=1 pre_verify=ok\n", require=[condition]).unmet == [f"{condition}: verify was never printed"]


def test_an_exact_number_is_compared_as_a_number_each_time():
    assert read("errors: 0\nerrors=0.0\nerrors: tensor(0)\nno errors found\n", require=["errors==0"]).unmet == []
    assert read("errors: 2\nerrors: 0\n", require=["errors==0"]).unmet == ["errors==0: errors was 2"]


def test_a_limit_is_reported_and_left_for_the_verdict_to_judge():
    measurement = read("val loss 9\nval loss 3.5 train_time 20ms\n", "train_time", require=["Val_Loss<=3.28"])
    assert (measurement.limited, measurement.unmet) == ({"Val_Loss": 3.5}, [])


def test_a_limit_that_ends_as_nan_is_unmet():
    measurement = read("mem=3 val_loss=1\nmem=nan val_loss=1\n", require=["mem<4"])
    assert (measurement.limited, measurement.unmet) == ({}, ["mem<4: mem was nan"])


def test_under_best_a_limit_is_taken_as_it_stood_then_or_as_first_printed_after():
    log = "val_loss=0.5 time=1\nval_loss=0.2 time=2\nval_loss=0.4 time=3\nmem=7\nmem=8\n"
    assert read(log, pick="best", require=["time<9", "mem<9"]).limited == {"time": 2, "mem": 7}
    assert read(log, require=["time<9", "mem<9"]).limited == {"time": 3, "mem": 8}

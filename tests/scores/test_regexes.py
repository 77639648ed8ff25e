import pytest

from autolab.common.errors import Refused
from autolab.scores.regexes import check_regex
from tests.scores.reading import read


@pytest.mark.parametrize(
    ("regex", "cause"),
    [
        ("(", "not valid"),
        ("(a{99999999999})", "not valid"),
        (r"\d+", "0 groups"),
        ("(a)(b)", "2 groups"),
        (r"(\d+)+x", "nests quantifiers"),
    ],
)
def test_a_regex_that_cannot_work_is_refused(regex, cause):
    with pytest.raises(Refused, match=cause):
        check_regex(regex)


def test_the_regex_replaces_the_name():
    measurement = read("\x1b[1m0.25\x1b[0m points\nval_loss=9 acc=1\n", regex=r"^(\d+(?:\.\d+)*) points$")
    assert (measurement.score, measurement.line, measurement.resolution) == (0.25, "0.25 points", 0.01)
    assert measurement.metrics == {"val_loss": 0.25, "acc": 1}


@pytest.mark.parametrize("regex", [r"got (\S+)", r"got ([\d.]+) points", r"got (\d+\.\d+)", r"got (\d+\.\d{2}) points"])
def test_nan_gives_no_score_even_where_the_regex_asks_for_digits(regex):
    assert read("got 0.25 points\ngot nan points\n", regex=regex).problem == "not_finite"


def test_a_match_that_is_no_number_is_passed_over():
    assert read("got 0.25.\ngot information\ngot \n", regex=r"got (\S+)?").score == 0.25


def test_a_match_in_an_endless_line_counts_once():
    log = "".join(f"fold 3 <{step}> " for step in range(3000))
    assert read(log, regex=r"fold \d <(\d+)").series["val_loss"][-1] == (2999, 2999)


def test_a_condition_on_the_metric_follows_the_regex():
    assert read("<0.25> val_loss=9", regex="<(.*)>", require=["val_loss<1"]).limited == {"val_loss": 0.25}

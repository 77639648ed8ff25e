"""How a table's numbers, statuses, summary rows and quotation marks are read."""

import csv
import io
import json
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.row_numbers import row_numbers
from autolab.memory.results.corrections import Corrections, Unclear
from autolab.memory.results.goal import Goal
from autolab.memory.results.history import history_in
from autolab.memory.results.wording import outcome_of


def read(text, metric="", direction=None, **corrections):
    return history_in(text, Goal("loss", Direction.MINIMIZE), metric, direction, Corrections(**corrections))


def scores(text, **asked):
    return [attempt.score for attempt in read(text, **asked).attempts]


def saved(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


def test_every_sample_table_is_read_rightly(shared):
    folder = shared / "samples/tables"
    for name, right in json.loads((folder / "expected.json").read_text()).items():
        history = read((folder / name).read_text())
        assert (len(history.attempts), history.best.score) == (right["rows"], right.get("best", 95)), name
        assert history.failed == (name == "unnamed-first-column.csv"), name


def test_the_sample_cases_are_read_rightly(shared):
    jobs = (shared / "samples/cases/status-column-with-prefix/old.csv").read_text()
    assert scores(jobs, metric="FinalObjectiveValue", direction=Direction.MINIMIZE) == [0.42, None, None]
    trials = (shared / "samples/cases/score-in-json-string/old.json").read_text()
    assert scores(trials, metric="default") == scores(trials) == [0.412, 0.655]


@pytest.mark.parametrize(
    ("text", "asked", "values"),
    [
        ("name;loss\na;1.750\nb;1.625", {}, [1.75, 1.625]),
        ("name;cuda;loss\na;12.4;1,750\nb;12.4;1,625", {}, [1.75, 1.625]),
        ("name;lr;time_ms\na;0,01;1.750\nb;0,02;980", {}, [1750, 980]),
        ('name,lr,time_ms\na,0.01,"1,750"\nb,0.02,980', {}, [1750, 980]),
        ('name,time_ms\na,"1,750"\nb,"2,000,500"', {}, [1750, 2000500]),
        ("name;time_ms\na;1.750", {"decimal": "comma"}, [1750]),
        ("name;time_ms\na;1.750", {"decimal": "point"}, [1.75]),
        ("name,acc\na,81.5%\nb,0.87\nc,83", {}, [81.5, 87, 83]),
        ("name,err\na,1.2%\nb,0.9", {}, [1.2, 0.9]),
        ("name,err\na,4%\nb,0.05\nc,0.5", {"scale": "percent"}, [4, 0.05, 0.5]),
        ("name,acc\na,81.5\nb,0.87", {"scale": "fraction"}, [81.5, 87]),
        ("name,loss\na,2.5\nb,unavailable\nc,nicht da", {}, [2.5, None, None]),
        ("name,loss\na,2.5\nb,about 3", {"leave_out": [3]}, [2.5]),
        ("name,loss\na,2.5\nb,0", {"keep": [3]}, [2.5, 0]),
    ],
)
def test_numbers_are_read_by_their_whole_column(text, asked, values):
    assert scores(text, **asked) == values


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("name,acc\na,81.5%\nb,0.87", "0.87, which was read as 87%. If not, give --scale percent"),
        ("name,acc\na,81.5\nb,0.87", "may mix fractions and percentages"),
        ("name;lr;time_ms\na;0,01;1.750", "1.750 was read as 1750, and not as 1.75"),
        ("name,loss\na,2.5\nb,unavailable", "not a number on line 3 (unavailable)"),
        ("name,loss,status\na,1,fertig\nb,2,fertig\nc,3,weg", "taken to have finished: fertig, weg"),
    ],
)
def test_a_guess_is_told(text, warning):
    assert warning in " ".join(read(text).warnings)


@pytest.mark.parametrize(
    ("text", "asked", "flag"),
    [
        ("name;time_ms\na;1.750", {}, "--decimal"),
        ("name;lr;loss\na;0,01;1.750", {}, "--decimal"),
        ("name;loss\na;1,5\nb;1.750", {}, "--decimal"),
        ("name,err\na,2%\nb,60%\nc,0.5", {}, "--scale"),
        ("name,acc\na,90%\nb,0.1", {}, "--scale"),
        ("name,loss\na,2.5\nb,about 3", {}, "--leave-out 3"),
        ("name,loss\na,low\nb,high", {}, "--metric"),
        ("name,loss,status\na,2,done\nb,1,evicted by admin", {}, "--failed 'evicted by admin'"),
        ("name,loss,status\na,2,fertig\nb,3,fertig\nc,1,weg", {}, "--failed weg"),
        ("name,loss,status\na,2,\nb,1,terminated", {}, "--failed terminated"),
        ("name,loss\na,2", {"status_column": "end"}, "--status-column"),
        ("name,loss\na,2", {"leave_out": [9]}, "--leave-out"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_flag_that_settles_it(text, asked, flag):
    with pytest.raises(Unclear, match=flag):
        read(text, **asked)


@pytest.mark.parametrize(
    "second",
    [
        "name,lr,loss\nc,0.3,2.8",
        "\nname,val_acc,lr\nc,0.9,0.3",
        "model,accuracy,wd\nc,0.9,0.3",
        "name,loss,wd\nc,2.8,0.3",
    ],
)
def test_rows_below_another_header_are_not_read_under_the_first(second):
    text = f"name,loss,lr\na,3.1,0.1\nb,2.9,0.2\n{second}"
    with pytest.raises(Unclear, match="header of another table") as refused:
        read(text)
    assert scores(text, leave_out=row_numbers(str(refused.value).split()[-1].rstrip("."))) == [3.1, 2.9]


@pytest.mark.parametrize("row", ["Name,Loss,Notes", "c,error,x", "c,loss exploded,x", "c,NaN loss,x", "c,n/a,loss"])
def test_a_row_of_words_is_not_taken_for_another_header(row):
    assert read(f"name,loss,notes\na,3.1,x\n{row}\nb,2.9,y").best.score == 2.9


@pytest.mark.parametrize(
    ("row", "is_doubted"),
    [("Improvement,x,0.21,10", True), ("d,x,-1,10", True), ("d,2.8,1", True), ("d,x,2.1,9", False)],
)
def test_a_best_score_that_is_far_from_the_rest_is_doubted(row, is_doubted):
    text = f"name,notes,loss,epochs\na,x,3.12,10\nb,x,2.91,10\nc,x,2.95,10\n{row}"
    assert ["--leave-out 5" in warning for warning in read(text).warnings] == [True] * is_doubted
    assert read(text, keep=[5]).warnings == []


def test_a_spread_is_not_guessed_to_be_the_score():
    assert scores("name,val_loss_std,acc\na,0.1,0.9\nb,0.2,0.8") == [0.9, 0.8]
    assert scores("name,val_loss_std,val_loss_mean\na,0.1,3.1\nb,0.2,2.9") == [3.1, 2.9]


@pytest.mark.parametrize("header", ["error", "FailureReason", "error_message"])
@pytest.mark.parametrize(
    ("cell", "score"), [("CUDA out of memory", None), ("none", 2.2), ("no errors", 2.2), ("0.07", 2.2), ("False", 2.2)]
)
def test_a_run_with_an_error_message_has_no_score(header, cell, score):
    assert scores(f"name,loss,{header}\na,3.1,\nb,2.2,{cell}\nc,2.9,") == [3.1, score, 2.9]


def test_a_large_score_keeps_its_digits():
    assert outcome_of(read("name,time_ms\na,98765432\nb,98765431")).endswith("is 98765431.")


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("JobStatus", "Completed", "InProgress"),
        ("trial_status", "TERMINATED", "ERROR"),
        ("status", "finished", "terminated"),
        ("status", "EARLY_STOPPED", "stopped"),
        ("status", "fine, no errors", "did not finish"),
        ("status", "done without NaN or OOM", "finished with errors"),
        ("status", "not kept", "not valid"),
        ("how_it_went", "ok", "OOM"),
        ("Ergebnis", "success", "killed"),
        ("problem", "", "crashed"),
        ("success", "True", "False"),
        ("exit_code", "0", "137"),
    ],
)
def test_a_status_is_found_by_its_values(header, good, bad):
    assert scores(saved([["name", "loss", header], ["a", 2, good], ["b", 1, bad]])) == [2, None]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("random_state", "1", "2"),
        ("outcome", "worse", "helped a lot"),
        ("status", "EARLY_STOPPED", "TERMINATED"),
        ("method", "baseline", "pruning"),
        ("params.on_nan", "ok", "fail"),
        ("verdict", "keep", "wow"),
    ],
)
def test_a_setting_or_an_opinion_costs_no_score(header, first, second):
    assert scores(saved([["name", "loss", header], ["a", 2, first], ["b", 1, second]])) == [2, 1]


def test_the_person_says_which_statuses_count():
    table = "name,loss,status,ende\na,3,done,gut\nb,2,pruned,gut\nc,1,evicted,weg\n"
    assert scores(table, failed=["Evicted"], succeeded=["pruned"]) == [3, 2, None]
    assert scores(table, status_column="ende", failed=["weg"]) == [3, 2, None]
    assert scores(table, status_column="none") == [3, 2, 1]
    assert "No row has the status lost." in read(table, failed=["evicted", "lost"]).warnings


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("pooling,loss\ncls,2.5\nmax,2.2\nmean,2.1", [2.5, 2.2, 2.1]),
        ("pooling,loss\nmean,2.5\nmax,2.2\nsum,2.1", [2.5, 2.2, 2.1]),
        ("run,loss\n1,2.5\n2,2.1\nrepeat,2.1", [2.5, 2.1, 2.1]),
        ("name,loss\na,3\nb,1\nc,2", [3, 1, 2]),
        ("name,loss\nMin,1\na,3\nb,1", [3, 1]),
        ("name,loss\na,3\nb,1\nAverage,2\nc,5\nd,7\nAverage,6", [3, 1, 5, 7]),
        ("name,loss\na,3\nb,1\nMean,2.4", [3, 1]),
        ("name,loss\na,3.1\nb,2.9\nMean,3.3\nMin,2.7\nStd dev,0.5", [3.1, 2.9]),
        ("name,loss\nStd dev,0.5\na,3.1\nb,2.9", [3.1, 2.9]),
        ("name,loss\na,3.1\nb,2.9\nMittelwert,3.0\nStreuung,0.141", [3.1, 2.9]),
        ("run,notes,loss\n1,a,3.1\n2,b,2.9\n\nSpread,,0.07", [3.1, 2.9]),
        ("run,notes,loss\n1,a,3.1\n2,b,2.9\nMean,,3.0\nImprovement,,0.25", [3.1, 2.9]),
        ("run,pool,loss\n1,max,2.9\n2,mean,3.1\n3,cls,2.9\n4,cls,3.3", [2.9, 3.1, 2.9, 3.3]),
        ("pool,k,loss\nmax,,2.8\nmean,,3.4\nattn,4,2.9\nattn,8,3.3", [2.8, 3.4, 2.9, 3.3]),
        ("run,notes,loss\n1,base,3.1\n2,wide,2.9\n3,average,2.8", [3.1, 2.9, 2.8]),
        ("run,lr,loss\n1,0.1,3\n2,0.2,1\nStd dev,,0.3\nCount,,2 runs so far", [3, 1]),
    ],
)
def test_a_summary_is_told_from_a_run_with_its_name_or_its_value(text, values):
    assert scores(text) == values


def test_a_row_taken_for_a_summary_is_named_and_can_be_kept():
    table = "name,loss\na,3\nb,1\navg,2\n"
    (row,) = read(table).left_out
    assert (row.place, row.text, row.reason) == ("Line 4", "avg, 2", "it is the mean of other rows")
    assert scores(table, keep=[4]) == [3, 1, 2]


def test_an_unnamed_first_column_names_the_runs():
    history = read(",notes,loss\nsmall,lower loss,none\nlarge,wider,1.5\n")
    assert [(attempt.label, attempt.score) for attempt in history.attempts] == [("small", None), ("large", 1.5)]
    assert scores("loss,notes,\nnone,too wide,small\n1.5,wider,large\n") == [None, 1.5]
    assert scores("| | notes | loss |\n|-|-|-|\n| a | x | n/a |\n| b | y | 1.5 |") == [None, 1.5]


def test_metrics_are_found_in_dictionaries():
    first = "{'val/loss': np.float64(0.5), '_step': 9, 'plot': {'_type': 'image-file'}, 'best': True, 'gap': -1e-05}"
    rows = [["", "summary", "config", "name"], [0, first, "{'lr': 0.1}", "a"], [1, "{'val/loss': nan}", "{}", "b"]]
    good, bad = read(saved(rows)).attempts
    assert (good.score, good.label, good.settings, bad.score) == (0.5, "a", {"config.lr": "0.1"}, None)
    assert good.measures == {"summary.best": "True", "summary.gap": "-1e-05"}
    values = ["0.7", json.dumps({"default": 0.6}), json.dumps(json.dumps({"default": 0.5}))]
    assert scores(json.dumps([{"parameter": {"lr": 1}, "value": value} for value in values])) == [0.7, 0.6, 0.5]


def test_row_numbers_are_listed_or_refused():
    assert row_numbers("4, 7 - 9 12,") == [4, 7, 8, 9, 12]
    for text in ("0", "9-7", "x", "1-99999"):
        with pytest.raises(Refused):
            row_numbers(text)


LOSSES = st.lists(st.integers(1001, 9999).map(lambda number: number / 1000), min_size=3, max_size=8, unique=True)
NAMES = st.text("bcdfgh", min_size=2, max_size=8)


@given(LOSSES, st.sampled_from([(",", "."), ("\t", "."), (";", "."), (";", ",")]), st.integers(1, 5))
def test_a_loss_is_the_same_in_every_locale(values, locale, digits):
    delimiter, mark = locale
    printed = [f"{value:.{digits}f}" for value in values]
    rows = [["run", "loss"], *([f"r{n}", cell.replace(".", mark)] for n, cell in enumerate(printed))]
    assert scores(saved(rows, delimiter)) == list(map(float, printed))


@given(st.lists(st.tuples(st.integers(500, 999), st.booleans()), max_size=6))
def test_fractions_rank_with_percentages(shares):
    cells = ["75%", *(f"{share / 10}%" if is_percent else f"{share / 1000}" for share, is_percent in shares)]
    assert scores(saved([["name", "acc"], *(["x", cell] for cell in cells)])) == [75, *(n / 10 for n, _ in shares)]


@given(LOSSES, st.permutations([statistics.mean, statistics.median, min, max]), st.integers(0, 4), NAMES, st.booleans())
def test_statistics_below_the_runs_are_left_out_whatever_they_are_called(values, others, how_many, name, has_gap):
    runs = [[f"r{n}" if has_gap else n, value] for n, value in enumerate(values)]
    footer = [[name, f"{statistic(values):.4f}"] for statistic in [*others[:how_many], statistics.variance]]
    if float(footer[-1][1]) not in (0, *values):
        assert scores(saved([["run", "loss"], *runs, *[[]] * has_gap, *footer])) == values


@given(st.lists(st.integers(250, 350), min_size=1, max_size=8), st.booleans())
def test_runs_that_tie_with_a_statistic_by_chance_stay(hundredths, is_numbered):
    rows = [[n if is_numbered else f"r{n}", "x", value / 100] for n, value in enumerate(hundredths)]
    assert scores(saved([["run", "notes", "loss"], *rows])) == [value / 100 for value in hundredths]


@given(LOSSES, st.data(), st.sampled_from([",", "\t", ";", ", "]), st.permutations(["notes", "loss"]), st.booleans())
def test_a_stray_quotation_mark_loses_no_row(values, data, delimiter, header, has_names):
    header = ["name"] * has_names + header
    notes = data.draw(st.lists(st.sampled_from(['"open', 'a 5"', "plain"]), min_size=len(values), max_size=len(values)))
    rows = [{"name": "r", "notes": note, "loss": str(value)} for note, value in zip(notes, values, strict=True)]
    lines = [header, *([row[name] for name in header] for row in rows)]
    assert scores("\n".join(map(delimiter.join, lines))) == values


def test_a_stray_quotation_mark_beside_proper_ones_loses_no_row():
    history = read('name,notes,loss\na,"open, still,3\nb,plain,2\nc,"two\nlines, quoted",1\n')
    assert [(attempt.description, attempt.score) for attempt in history.attempts] == [
        ('"open, still', 3),
        ("plain", 2),
        ("two lines, quoted", 1),
    ]
    assert "on line 2" in history.warnings[0]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_rows_that_a_spreadsheet_has_folded_into_a_cell_are_not_lost_silently(delimiter):
    rows = [["notes", "name", "loss"], ["plain", "a", 3], ["open\nmore\tc\t1\nless\td\t4", "b", 2]]
    with pytest.raises(Refused, match="Line 3 has a quoted cell that holds other rows"):
        read(saved(rows, delimiter))


ODD_CELLS = ["", "1", "1,234", "2.5%", "1e999", "0e999", "1..2", "1 e5", "Mean", "ok", "{'a': 1}", "{", '"', "1 2,3e4"]


@given(st.lists(st.lists(st.sampled_from(ODD_CELLS), max_size=3), max_size=6), st.sampled_from(";\t"))
def test_any_table_is_read_or_refused(rows, delimiter):
    try:
        history = read("\n".join(map(delimiter.join, [["", "loss", "state"], *rows])))
    except Refused:
        return
    assert history.failed == len(history.unscored)

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.saved_text import read_text
from autolab.memory.results.goal import Goal
from autolab.memory.results.history import history_in
from tests.support.lab import ok, refusal

TABLE = """name,lr,val_loss,status,description
a,0.01,3.415,keep,Café start
b,0.02,0.000,crash,too wide
c,0.03,3.125,discard,"short, sharp"
"""
SCORES = [3.415, None, 3.125]


def read(text, **asked):
    return history_in(text, Goal("loss", Direction.MINIMIZE), **asked)


def scores(text, **asked):
    return [attempt.score for attempt in read(text, **asked).attempts]


def saved_with(delimiter, change=lambda cell: cell, **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, **options).writerows(
        map(change, row) for row in csv.reader(io.StringIO(TABLE))
    )
    return out.getvalue()


def bring(lab, text, **fields):
    return ok(lab.post("memories/import/", text=text, name="old.csv", **fields))


def test_every_sample_gives_what_is_expected(lab, shared):
    folder = shared / "samples/histories"
    for sample in json.loads((folder / "expected.json").read_text()):
        text, asked = (folder / sample["file"]).read_text(), {key: sample[key] for key in ("metric", "direction")}
        done = bring(lab, text, **asked)
        assert [done[key] for key in ("rows", "failed", "best")] == [sample[key] for key in ("rows", "failed", "best")]
        assert done["memories"][0]["text"].count("\n- ") == sample["rows"]
        assert bring(lab, text, **asked)["memories"] == []


def test_each_attempt_is_one_line_of_a_persons_memory(lab):
    (memory,) = bring(lab, TABLE)["memories"]
    assert (memory["by"], memory["author"], memory["title"]) == ("people", "owner", "Old results from old.csv")
    assert memory["text"].splitlines()[2:] == [
        "- Café start; lr=0.01 (a): val_loss 3.415. Kept.",
        "- too wide; lr=0.02 (b): no score. Crashed.",
        "- short, sharp; lr=0.03 (c): val_loss 3.125. Discarded. The best.",
    ]


def test_a_duration_is_told_in_seconds(lab):
    table = "number,loss,duration\n0,1.5,0 days 00:00:00.073314\n1,1.4,1 days 01:01:01.5"
    text = ok(lab.post("memories/import/", text=table))["memories"][0]["text"]
    assert all(words in text for words in ("duration=0.07 s", "duration=90061.5 s"))


def test_importing_again_adds_only_new_rows_until_the_memory_is_deleted(lab):
    (memory,) = bring(lab, TABLE)["memories"]
    ok(lab.api.patch(f"{lab.route}memories/{memory['id']}/", {"version": 1, "text": "Reworded."}))
    assert "nothing was added" in bring(lab, TABLE)["message"]
    grown = bring(lab, TABLE + "a,0.01,3.415,keep,Café start\nd,0.04,3.0,keep,new\n")
    assert (grown["rows"], grown["added"], grown["best"], grown["memories"][0]["text"].count("\n- ")) == (5, 2, 3, 2)
    ok(lab.api.delete(f"{lab.route}memories/{memory['id']}/"))
    assert bring(lab, TABLE)["added"] == 3


def test_a_long_history_is_split_between_lines_and_its_size_is_told(lab):
    done = bring(lab, "description,loss\n" + "".join(f"{'try ' * 20}{n},{n + 1}\n" for n in range(700)))
    texts = [memory["text"] for memory in done["memories"]]
    assert (len(texts), sum(text.count("\n- try") for text in texts)) == (4, 700)
    assert max(map(len, texts)) <= 20_000
    assert "outgrown" in done["warnings"][0]


def test_a_bad_row_is_named_and_nothing_is_imported(lab):
    problem = refusal(lab.post("memories/import/", text=TABLE + "d,0.1,about 3,keep,x", name="old.csv"))
    assert problem.startswith("Nothing was imported from old.csv. Line 5: val_loss is 'about 3'")
    assert not lab.climb.memories.exists()


@pytest.mark.parametrize(
    "content",
    [
        *(TABLE.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(TABLE.replace("\n", end).encode() for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,,,\n")),
        *(f"{title}\n\n{TABLE}".encode() for title in ("My runs", "Runs,,,,", "Exported,today", "sep=,", "# a, b")),
        TABLE.replace("name,lr,val_loss,status", "NAME, LR, Val Loss, Status").encode(),
        TABLE.replace("\na,", "\n,-,(nats),,\na,").encode(),
        (TABLE + "Average,0.02,2.18,,\n" + TABLE.partition("\n")[0]).encode(),
        saved_with(";", lambda cell: cell.replace(".", ",")).encode(),
        saved_with(",", lambda cell: cell.replace(".", ",")).encode(),
        saved_with("\t", quoting=csv.QUOTE_ALL).encode(),
        ("|" + saved_with("|", lineterminator="|\n|").replace("\n", "\n|---|--:|---|---|---|\n", 1)).encode(),
        json.dumps(list(csv.DictReader(io.StringIO(TABLE))), indent=1).encode(),
        "".join(["// log\n", *(json.dumps(row) + "\n" for row in csv.DictReader(io.StringIO(TABLE)))]).encode(),
    ],
    ids=lambda _: "",
)
def test_however_it_was_saved_a_table_holds_the_same_attempts(content):
    attempts = read(read_text(io.BytesIO(content), "old.csv", 10_000)).attempts
    assert [attempt.score for attempt in attempts] == SCORES
    assert [attempt.fingerprint for attempt in attempts] == [attempt.fingerprint for attempt in read(TABLE).attempts]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode("latin-1"), "Line 2 of f is not UTF-8"),
        (b"PK\3\4", "workbook"),
        (b"text\0", "NUL"),
        (b"x" * 2000, "larger"),
    ],
    ids=lambda _: "",
)
def test_what_is_not_text_is_named(content, cause):
    with pytest.raises(Refused, match=cause):
        read_text(io.BytesIO(content), "f", 1024)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "1,5"], [1.234, 1.5]),
        (["1,234", "1.5"], [1234, 1.5]),
        (["1.234", "2.345,5"], [1234, 2345.5]),
        (["1 234,5", "3,2E-05"], [1234.5, 3.2e-05]),
        (["91.5%", "**90%**", "89 ± 0.1", "\u22122"], [91.5, 90, 89, -2]),
        (["NaN", "inf", "-", "#DIV/0!", "OOM", "1e999", ""], [None] * 7),
    ],
)
def test_a_score_is_read_as_it_was_meant(cells, values):
    assert scores("name\tloss\n" + "".join(f"x\t{cell}\n" for cell in cells)) == values


def test_a_zero_that_would_be_the_best_needs_a_status_that_vouches_for_it():
    history = read("name,loss\na,2.5\nb,0.000000\n")
    assert (history.best.score, history.failed, "taken for a crash" in history.warnings[0]) == (2.5, 1, True)
    assert scores("name,loss,status\na,2.5,ok\nb,0,ok\nc,0,discard\n") == [2.5, 0, None]
    assert scores("name,accuracy\na,0.5\nb,0\n") == [0.5, 0]


def test_a_quotation_mark_in_a_tab_separated_file_swallows_no_rows():
    assert scores('name\tloss\tnotes\na\t1\t"open\nb\t2\tplain\nc\t3\t5"\n') == [1, 2, 3]
    assert scores('name\tloss\tnotes\na\t1\t"two\nlines"\nb\t2\tplain\n') == [1, 2]


@pytest.mark.parametrize(
    ("header", "asked", "goal"),
    [
        ("metrics.loss,metrics.val_acc", {}, ("loss", "minimize")),
        ("train/acc,val/acc", {}, ("val/acc", "maximize")),
        ("memory_gb,val_bpb", {}, ("val_bpb", "minimize")),
        ("params_lr,value", {}, ("value", "minimize")),
        ("loss,Val Acc", {"metric": "val_acc"}, ("Val Acc", "maximize")),
        ("loss,lr", {"direction": Direction.MAXIMIZE}, ("loss", "maximize")),
    ],
)
def test_the_score_and_its_direction_come_from_the_headers(header, asked, goal):
    assert read(f"{header}\n1,2\n", **asked).goal == Goal(*goal)


@pytest.mark.parametrize(
    ("text", "asked", "cause"),
    [
        ("", {}, "empty"),
        ("name,loss\n", {}, "no rows"),
        ("1,2\n3,4\n", {}, "No header row"),
        ("val_acc,val_f1\n1,2\n", {}, "--metric one of: val_acc, val_f1"),
        (TABLE, {"metric": "val_los"}, "No column is named val_los"),
        ("name,wins\na,1\n", {"metric": "wins"}, "--minimize or --maximize"),
        ("loss,loss\n1,2\n", {}, "Two columns"),
        ("name,loss\na,1\nb,1,5\nc,2\n", {}, "Line 3 has 3 cells"),
        ('name,loss\na,"1,234"\n', {}, "not clearly a number"),
        ("name,loss\na,5 ms\nb,2 s\n", {}, "several units"),
        ('name\tloss\tnotes\na\t1\t"two\nlines"\nb\tx1\tplain\n', {}, "Line 4"),
        ('{"loss": 1}\n{"loss": \n', {}, "not valid JSON"),
        ("name,loss\n" + "a,1\n" * 5001, {}, "5,000 rows"),
    ],
    ids=lambda _: "",
)
def test_what_is_unclear_is_refused_with_its_cause(text, asked, cause):
    with pytest.raises(Refused, match=cause):
        read(text, **asked)


@given(st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=5), st.text(max_size=20), st.sampled_from(",;\t"))
def test_scores_survive_whatever_stands_beside_them(values, words, delimiter):
    out = io.StringIO()
    rows = [["name", "loss", "notes"], *(["run", value, words] for value in values)]
    csv.writer(out, delimiter=delimiter).writerows(rows)
    assert scores(out.getvalue()) == values


@given(st.sampled_from(["", "name,loss\n", '{"loss":']), st.text('loss,;\t\n"{}[]:01.e-# ', max_size=40))
def test_any_text_is_read_or_refused(start, rest):
    try:
        history = read(start + rest)
    except Refused:
        return
    assert history.attempts

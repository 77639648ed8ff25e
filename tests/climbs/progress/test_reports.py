import csv
import io
import json
import subprocess

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from autolab.climbs.models import ModelCall
from autolab.climbs.progress.reports import markdown, table
from autolab.common.figures import figure
from autolab.common.text import plain
from tests.support.lab import FILES, Lab, ok, refusal
from tests.support.site import write_files

AWKWARD = "Why not?\n---\nFrom here on Mon Sep 17 00:00:00 2001\ndiff --git a/x b/x\nThe end of the idea."


def download(lab, route):
    response = lab.api.get(lab.route + route)
    assert (response.status_code, response["Content-Disposition"][:11]) == (200, "attachment;")
    return response.content


def test_the_report_says_what_merged_what_it_was_worth_what_failed_and_what_it_cost(lab, owner):
    merged = lab.outcome({"a.py": "LOSS = -2.0\n"}, name="Lower | it", idea="Less is more.")
    lab.outcome({"b.py": "LOSS = 2.0\n"}, name="Raise it")
    lab.outcome({"b.py": "CRASH\n"}, name="Break it")
    ModelCall.objects.create(payer=owner, climb=lab.climb, attempt=1, model="openai:x", cost_usd=1.25)
    summary, merges, _, losses, failures, cost = download(lab, "report/").decode().split("\n## ")
    assert "3 experiments ended: 1 merged, 1 discarded, 1 failed." in summary
    assert f"| 1 | Lower \\| it | {figure(merged['score'], 5)} | {figure(merged['evidence']['gain'], 3)} (90%" in merges
    assert ("Less is more." in merges, "Raise it" in losses, "RuntimeError: boom" in failures) == (True, True, True)
    assert f"Models cost $1.25. {lab.climb.runs.exclude(ending='').count()} runs took" in cost


def test_the_report_says_which_merges_were_scored_before_a_new_baseline(lab):
    note = b"Main was given a new baseline after merge 1."
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    assert b"new baseline" not in download(lab, "report/")
    ok(lab.change(run="python train.py LOSS=-1.0"))
    assert note in download(lab, "report/")
    lab.settle()
    assert lab.outcome({"b.py": "LOSS = -1.0\n"})["status"] == "merged"
    assert note in download(lab, "report/")


def test_a_climb_with_nothing_yet_has_a_report_a_header_and_no_patch(owner):
    lab = Lab(owner, files=None)
    assert b"There is no score yet." in download(lab, "report/")
    assert (download(lab, "export/csv/").count(b"\n"), download(lab, "export/patch/")) == (1, b"")
    assert "csv, tsv, json, patch" in refusal(lab.api.get(f"{lab.route}export/xlsx/"), 404)


@given(st.text(alphabet="\\`*_<>[]()!|~&#;:-+= \na1h/\x1b", min_size=1, max_size=20))
def test_peoples_words_are_no_markup_in_the_report(words):
    (inline,) = MarkdownIt("js-default", {"html": True}).parseInline(markdown.text(words))
    assert {token.type for token in inline.children} <= {"text"}
    assert "".join(token.content for token in inline.children) == " ".join(plain(words).split())


def test_the_tables_agree_and_hold_no_formula(lab):
    job = lab.outcome({"a.py": "LOSS = 2.0\n"}, name="=1+1", idea='\x1b[31m @SUM(A1),\t"x"\nmore')
    (_, exact) = json.loads(download(lab, "export/json/"))
    assert (exact["name"], exact["score"], exact["runs"]) == ("=1+1", job["score"], 1)
    for form, delimiter in (("csv", ","), ("tsv", "\t")):
        (_, row) = csv.DictReader(io.StringIO(download(lab, f"export/{form}/").decode()), delimiter=delimiter)
        assert [*row, "metrics"] == [*table.COLUMNS, "metrics"] == list(exact)
        assert (row["name"], row["idea"]) == ("'=1+1", '\'@SUM(A1), "x" more')
        assert float(row["gain"]) == job["evidence"]["gain"] < 0


def test_the_patches_take_a_persons_own_repository_to_main(owner, tmp_path):
    files = FILES | {"windows.txt": "one\r\ntwo\r\n", "old.txt": "gone\n"}
    lab = Lab(owner, files).start()
    first = lab.outcome({"a.py": "LOSS = -2.0\n", "windows.txt": "one\r\n2\r\n"}, name="Élan", idea=AWKWARD)
    lab.outcome({}, run="python train.py LOSS=-2.0")
    lab.outcome({"b.py": "LOSS = -2.0\n", "dé jà.bin": b"\0\xff", "latin.txt": b"caf\xe9"}, idea=f"Subject: {AWKWARD}")
    ok(lab.act("revert", first))
    lab.settle()

    def git(*args, **options):
        identity = ["-c", "user.name=T", "-c", "user.email=t@localhost", "-c", "core.autocrlf=false"]
        done = subprocess.run(["git", *identity, *args], cwd=tmp_path / "theirs", capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    write_files(tmp_path / "theirs", files)
    for command in (["init"], ["add", "."], ["commit", "-m", "Theirs"]):
        git(*command)
    git("am", input=download(lab, "export/patch/"))
    assert git("rev-parse", "HEAD^{tree}") == lab.climb.main.tree
    subjects = git("log", "--reverse", "--format=%s").splitlines()
    assert (len(subjects), subjects[1], subjects[3]) == (4, "Élan", "Revert: Élan")
    message = git("log", "-1", "--format=%b", "HEAD~2")
    assert all(
        part in message for part in ("The end of the idea.", "90% interval", "became: python train.py LOSS=-2.0")
    )
    assert "The end of the idea." in git("log", "-1", "--format=%b", "HEAD~1")

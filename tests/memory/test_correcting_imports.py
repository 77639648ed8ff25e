"""Previewing, correcting and replacing an import, by the API and on the page."""

import lxml.html
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.lab import ok, refusal
from tests.support.pages import Visitor, said

TABLE = "name,loss,status\na,3,done\nb,2,done\nc,1,crashed\nd,2.5,done\nMean,2.125,\n"
CORRECTED = TABLE.replace("b,2,", "b,2.2,")


def bring(lab, text, route="", name="old.csv", **fields):
    return ok(lab.post(f"memories/import/{route}", text=text, name=name, **fields))


def texts(lab):
    return [memory.text for memory in lab.climb.memories.all()]


def test_a_preview_says_what_the_import_will_and_stores_nothing(lab):
    seen = bring(lab, TABLE, "preview/")
    assert (seen["rows"], seen["added"], seen["best"], seen["worst"], texts(lab)) == (4, 4, 2, 3, [])
    assert [(row["number"], row["reason"]) for row in seen["left_out"] + seen["unscored"]] == [
        (6, "it is the mean of other rows"),
        (4, "its status is crashed"),
    ]
    assert seen["understood"]["Status"] == "status. Counted: done (3). No score: crashed (1)"
    done = bring(lab, TABLE)
    assert {key for key in done if done[key] != seen[key]} == {"memories", "message"}


def test_corrections_reach_the_reader(lab):
    assert bring(lab, TABLE, succeeded=["crashed"], leave_out=[2])["best"] == 1
    assert bring(lab, "name,loss\na,n/a")["worst"] is None
    assert "--decimal point" in refusal(lab.post("memories/import/", text="name;time_ms\na;1.750"))


def test_a_corrected_file_offers_to_replace_the_earlier_one(lab):
    (first,) = bring(lab, TABLE)["memories"]
    (other,) = bring(lab, "name,loss,status\na,3,done\nx,9,done\ny,8,done", name="other.csv")["memories"]
    for name in ("old.csv", "renamed.csv"):
        seen = bring(lab, CORRECTED, "preview/", name)
        assert (seen["earlier"]["memories"], seen["earlier"]["outdated_rows"]) == ([first["id"]], 1)
        assert "give --replace" in seen["warnings"][-1]
    assert not bring(lab, CORRECTED, "preview/", replace=True)["replaced"]
    done = bring(lab, CORRECTED, replace=True)
    assert (done["replaced"], done["added"]) == (True, 4)
    assert texts(lab) == [other["text"], done["memories"][0]["text"]]
    assert not bring(lab, CORRECTED, replace=True)["memories"]


def test_replacing_after_the_warning_leaves_one_import(lab):
    bring(lab, TABLE)
    assert bring(lab, CORRECTED)["added"] == 1
    bring(lab, CORRECTED, replace=True)
    (text,) = texts(lab)
    assert (text.count("\n- "), "loss 2.2." in text, "loss 2. " in text) == (4, True, False)


def test_a_grown_file_replaces_nothing_and_a_corrected_direction_does(lab):
    bring(lab, TABLE)
    assert bring(lab, TABLE + "e,4,done\n", "preview/")["earlier"] is None
    assert bring(lab, TABLE, direction="maximize", replace=True)["replaced"]
    (text,) = texts(lab)
    assert "The highest loss" in text


def test_a_researcher_cannot_replace_anothers_import(lab, researcher):
    bring(lab, TABLE)
    before = texts(lab)
    done = ok(researcher.post(f"{lab.route}memories/import/", {"text": CORRECTED, "name": "old.csv", "replace": True}))
    assert (done["replaced"], done["added"], texts(lab)[:1]) == (False, 1, before)


def test_the_page_keeps_the_upload_through_slips_and_stores_only_what_it_showed(lab, owner):
    me = Visitor(owner, lab.climb.get_absolute_url())

    def press(button, shown, **typed):
        return me.fill("memory/", button, lxml.html.fromstring(shown.text), **typed)

    file = SimpleUploadedFile("old.csv", b'name;time_ms\n"<b>a\nb</b>";1.750\nc;2.250\n')
    shown = me.send("memory/", "preview", file=file)
    assert "may be 1750 or 1.75" in said(shown, 400)
    assert "--" not in said(shown, 400)
    shown = press("preview", shown, decimal="comma", leave_out="x")
    assert "'x' is not a line number" in said(shown, 400)
    shown = press("preview", shown, leave_out="")
    assert "<b>a b</b>: time_ms 1750" in said(shown)
    shown = press("import", shown, decimal="point")
    assert ("Check the new preview" in said(shown), texts(lab)) == (True, [])
    assert "All are now in memory" in said(press("import", shown))
    press("import", shown)
    (text,) = texts(lab)
    assert "time_ms 1.75." in text

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from autolab.site.pages import chat
from tests.support.lab import ok
from tests.support.model import call

HOSTILE = "<script>alert(1)</script> is my name."


def browser_of(person):
    browser = Client(SERVER_NAME="localhost")
    browser.force_login(person.user)
    return browser


def paths(person, fact):
    home, document = person.lab.climb.get_absolute_url(), f"/memory/documents/{fact['document']}/"
    account = [f"/account/memory/{tab}" for tab in ("", "?q=name", "review/", "import/", "settings/")]
    return [
        f"{home}chat/",
        f"{home}chat/new/",
        f"{home}memory/facts/",
        f"{home}memory/?q=name",
        document,
        f"{document}history/",
        *account,
    ]


def fill(person, number):
    text = f"Name {number}: {HOSTILE}"
    saved = call("remember_fact", text=text, quote=text, category="profile", only_this_climb=True)
    person.chat(text, [saved, call("queue_experiment", name=text, idea=text), call("steer")], answer=text)
    ok(person.correct(person.facts(search=text)[0], f"Now {text}"))
    person.add(f"Also {text}", "preferences", subject=f"subject {number}")
    person.imports(f"Imported {text}", in_climb=True, name=HOSTILE)
    person.thread(title=text)
    return person.facts()[0]


def test_each_page_shows_words_as_text_in_a_fixed_number_of_queries(me):
    browser = browser_of(me)

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            page = browser.get(path)
        assert (page.status_code, "<script>alert" in page.text) == (200, False), path
        return len(made)

    fill(me, 0)
    pages = paths(me, fill(me, 1))
    few = {path: queries(path) for path in pages}
    fill(me, 2)
    assert {path: queries(path) for path in pages} == few
    assert "Facts that match" in browser.get(pages[3]).text


def test_a_viewer_sees_no_control_that_they_cannot_use_and_no_link_into_a_private_thread(me, join):
    viewer, thread = join("viewer"), me.thread()
    saved = call(
        "remember_fact", text="The data is in /data.", quote="in /data", category="areas", only_this_climb=True
    )
    reply = me.chat("The data is in /data.", [saved], thread=thread)
    ok(me.answer(reply, reply["actions"][0]))
    me.say("Go wider.")
    (fact,) = me.facts()
    ok(me.correct(fact, "The data is in /scratch."))
    marks = [f'value="{act}"' for act in ("say", "stop_steering", "restore", "share", "use_account_memory")]
    marks += ['name="forget"', "?forget=all", "?edit=", "Only in this climb", thread["id"]]
    for person, sees in ((me, True), (viewer, False)):
        html = "".join(browser_of(person).get(path).text for path in paths(me, fact))
        assert {mark: mark in html for mark in marks} == dict.fromkeys(marks, sees)


def test_a_link_finds_its_message_in_a_long_thread(me, monkeypatch):
    monkeypatch.setattr(chat, "MESSAGES_SHOWN", 4)
    said = [me.say(f"Message {number}.") for number in range(9)]

    def shown(query=""):
        html = browser_of(me).get(f"{me.lab.climb.get_absolute_url()}chat/{query}").text
        return [n for n in range(9) if f"Message {n}." in html], "Earlier messages" in html, "Later messages" in html

    assert shown() == shown("?at=gone") == ([5, 6, 7, 8], True, False)
    assert shown(f"?at={said[3]['id']}") == ([2, 3, 4, 5], True, True)
    assert shown(f"?at={said[0]['id']}") == ([0, 1, 2], False, True)


def test_a_refused_form_keeps_what_was_typed(me):
    browser, fact, home = browser_of(me), me.add("It is CSC123."), me.lab.climb.get_absolute_url()
    ok(me.correct(fact, "It is CSC456."))
    me.imports("Works with Ada.")
    long = "Typed with care " * 300
    for path, form in [
        (f"{home}chat/new/", {"do": "ask", "text": long}),
        (f"{home}memory/facts/", {"do": "add", "text": long, "category": "topics"}),
        (
            f"/memory/documents/{fact['document']}/",
            {"do": "correct", "fact": fact["id"], "was": "It is CSC123.", "text": "Typed with care"},
        ),
        ("/account/memory/review/", {"do": "accept", "proposal": me.waiting()[0]["id"], "text": long}),
        ("/account/memory/import/", {"do": "import", "notes": "{Typed with care"}),
        ("/account/memory/settings/", {"do": "save", "noticing_model": "Typed with care"}),
    ]:
        page = browser.post(path, form)
        assert page.status_code == 400, path
        assert re.search(r'(value="|<textarea[^>]*>){?Typed with care', page.text), path
    assert len(ok(me.api.get(f"{me.lab.route}threads/"))) == len(me.waiting()) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_download_can_be_uploaded_however_it_was_saved(me, join, encoding):
    me.add("Works with Zoë.", "people")
    exported, teammate = json.loads(browser_of(me).post("/account/memory/", {"do": "export"}).text), join()
    file = SimpleUploadedFile("mine.json", json.dumps(exported, ensure_ascii=False).encode(encoding))
    assert browser_of(teammate).post("/account/memory/import/", {"do": "import", "file": file}).url.endswith("/review/")
    assert [proposal["text"] for proposal in teammate.waiting()] == ["Works with Zoë."]

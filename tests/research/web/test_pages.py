"""The pages for memory, references and a research job."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from autolab.climbs.models import Job
from autolab.memory import actions
from tests.research.web import team
from tests.research.web.team import QUESTION, READ
from tests.support.lab import ok

TABS = ["memory/", "memory/?tab=summary", "memory/?tab=research", "memory/?tab=autolab"]
LISTS = [*TABS, "memory/?q=warmup", "references/", "references/?q=warmup"]
MARKUP = "<img src=x onerror=alert(1)>"


class Visitor:
    def __init__(self, lab, user):
        self.home, self.client = lab.climb.get_absolute_url(), Client(SERVER_NAME="localhost")
        self.client.force_login(user)

    def sees(self, path):
        response = self.client.get(self.home + path)
        assert response.status_code == 200
        return response.text

    def does(self, act, path, **form):
        return self.client.post(self.home + path, {"do": act, **form}, follow=True)

    def queries(self, path):
        self.sees(path)  # The first visit also fills the cache of main's history.
        with CaptureQueriesContext(connection) as made:
            self.sees(path)
        return len(made)


@pytest.fixture
def me(lab, owner):
    return Visitor(lab, owner)


def fill(lab, owner, text="Warmup helps."):
    """One more of everything. It returns the pages of the new rows."""
    climb, cited = lab.climb, [READ | {"title": text, "quote": text, "spot": text}]
    job = Job.objects.create(climb=climb, origin="agent", status="merged", name=text, references=cited)
    memory = actions.add(owner, climb, text, text, [f"javascript:{text}", f"https://a.example/{job.id}"], jobs=[job])
    actions.save_note(job, text, f"{text} {job.id}", cited)
    actions.save_summary(climb, text)
    asked = ok(lab.post("research/", question=text, context=text, depth="quick"))
    lab.work("research", "report")
    return [f"memory/{memory.id}/", f"memory/{memory.id}/?edit", f"research/{asked['id']}/"]


def test_a_page_makes_as_many_queries_for_many_rows_as_for_one(lab, owner, me, model, web):
    team.script(model)
    paths = [*LISTS, *fill(lab, owner)[:2]]
    few = [me.queries(path) for path in paths]
    for _ in range(2):
        fill(lab, owner)
    assert [me.queries(path) for path in paths] == few
    jobs = [ok(lab.post("research/", question=QUESTION, depth=depth)) for depth in ("quick", "standard")]
    lab.work("split", "research", "report")
    assert len({me.queries(f"research/{job['id']}/") for job in jobs}) == 1


def test_text_stays_text_and_a_viewer_sees_no_control(lab, owner, teammate, me, model, web):
    team.script(model)
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "viewer"}))
    viewer, paths = Visitor(lab, teammate), fill(lab, owner, f"warmup {MARKUP}")
    paths.append(f"research/{ok(lab.post('research/', question=MARKUP))['id']}/")
    for path in [*LISTS, *paths]:
        assert not re.search('<img src=x|href="javascript', me.sees(path)), path
        assert not re.search(r'name="do"|\?edit"|jobs/new', viewer.sees(path)), path


def test_every_list_has_an_empty_state_and_takes_any_page_number(me):
    for path in LISTS:
        assert "card empty" in me.sees(f"{path}{'&' if '?' in path else '?'}page=99"), path


def test_a_refused_memory_keeps_what_was_typed(lab, me):
    response = me.does("add", "memory/", text="x" * 20_001, title="Mine")
    assert all(words in response.text for words in ("the limit is 20,000", "x" * 20_001, 'value="Mine"'))
    assert me.does("add", "memory/", text="x\r\n" * 10_000).status_code == 200
    assert lab.climb.memories.get().text == "x\n" * 10_000


@pytest.mark.parametrize("version", ["1", "", "²"])
def test_a_stale_edit_shows_both_texts(lab, owner, me, version):
    memory = actions.edit(owner, actions.add(owner, lab.climb, "First."), 1, text="Second.")
    page = me.does("edit", f"memory/{memory.id}/", text="Third.", version=version).text
    assert all(words in page for words in (">Second.</pre>", "Third.</textarea>", 'name="version" value="2"'))
    assert lab.climb.memories.get().text == "Second."


def test_an_edit_of_a_deleted_memory_can_be_saved_anew(me):
    page = me.does("edit", "memory/0123abcd/", text="Third.", version=1).text
    assert all(words in page for words in ("Third.</textarea>", "Save as a new memory"))


def test_a_table_is_imported_once_and_a_bad_file_is_named(lab, me):
    def send(content):
        return me.does("import", "memory/", file=SimpleUploadedFile("old.csv", content)).text

    table = "name;loss\r\nwider;1,5\r\n".encode("utf-16")
    assert "All are now in memory" in send(table)
    assert "nothing was added" in send(table)
    assert "old.csv is a workbook" in send(b"PK\x03\x04")
    assert "1.5" in lab.climb.memories.get().text


def test_a_long_list_comes_in_pages_and_a_long_memory_as_its_opening(lab, owner, me):
    actions.add(owner, lab.climb, "A line.\n" * 500 + "The end.")
    for number in range(30):
        actions.add(owner, lab.climb, f"Rule {number}.")
    assert "?tab=people&amp;page=2" in me.sees("memory/?tab=people")
    last = me.sees("memory/?page=2")
    assert ("Read all 4,008 characters" in last, "The end." in last) == (True, False)

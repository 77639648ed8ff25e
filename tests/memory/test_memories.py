import pytest

from autolab.climbs.models import Job
from autolab.memory import actions
from tests.support.lab import ok, refusal

PAPER = {"url": "https://example.org/muon", "title": "Orthogonal updates"}


def add(lab, text, **fields):
    return ok(lab.post("memories/", text=text, **fields))


def edit(client, lab, memory, **fields):
    return client.patch(f"{lab.route}memories/{memory['id'][:8]}/", {"version": memory["version"]} | fields)


def titles(lab, query=""):
    return [memory["title"] for memory in ok(lab.api.get(f"{lab.route}memories/?{query}"))]


def test_a_memory_is_kept_word_for_word_with_its_sources_and_jobs(lab):
    (baseline,) = lab.jobs()
    text = "  # Tried\n\n- Warmup:  <b>no</b> gain.\n"
    made = add(lab, text, references=["not even a link"], jobs=[baseline["id"][:6]])
    kept = ok(lab.api.get(f"{lab.route}memories/{made['id'][:6]}/"))
    assert (kept["text"], kept["title"], kept["by"], kept["author"]) == (text, "Tried", "people", "owner")
    assert ([cited["url"] for cited in kept["references"]], kept["jobs"]) == (["not even a link"], [baseline["id"]])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "é" * 20_001}, "20,001 characters"),
        ({"title": "t" * 121}, "121 characters"),
        ({"references": list(map(str, range(21)))}, "21 sources, and the limit is 20"),
    ],
)
def test_what_is_past_a_limit_is_refused_and_changes_nothing(lab, fields, cause):
    memory = add(lab, "é" * 20_000, title="Full")
    assert cause in refusal(lab.post("memories/", **{"text": "Fine"} | fields))
    assert cause in refusal(edit(lab.api, lab, memory, **fields))
    assert [(m["text"], m["version"]) for m in ok(lab.api.get(f"{lab.route}memories/"))] == [("é" * 20_000, 1)]


def test_a_stale_edit_is_refused(lab):
    memory = add(lab, "First")
    assert ok(edit(lab.api, lab, memory, text="Second"))["version"] == 2
    assert "changed while you were editing" in refusal(edit(lab.api, lab, memory, text="Third"), 409)
    assert titles(lab) == ["Second"]


def test_an_edit_changes_only_what_it_gives(lab):
    memory = add(lab, "Words", title="Mine", references=[PAPER["url"]], jobs=[lab.jobs()[0]["id"]])
    edited = ok(edit(lab.api, lab, memory, text="Other words"))
    assert all(edited[key] == memory[key] for key in ("title", "references", "jobs"))
    assert ok(edit(lab.api, lab, edited, title="Renamed"))["text"] == "Other words"


def test_only_the_author_edits_and_an_admin_may_also_delete(lab, researcher):
    theirs, owners = ok(researcher.post(f"{lab.route}memories/", {"text": "Theirs"})), add(lab, "The owner's")
    note = {"id": actions.save_note(Job.objects.get(), "Note", "A lesson.").id, "version": 1}
    assert all("only your own" in refusal(edit(lab.api, lab, other, text="x"), 403) for other in (theirs, note))
    assert [researcher.delete(f"{lab.route}memories/{m['id']}/").status_code for m in (owners, note)] == [403, 403]
    ok(edit(researcher, lab, theirs, text="Still theirs"))
    for memory in (theirs, note):
        ok(lab.api.delete(f"{lab.route}memories/{memory['id']}/"))
    own = ok(researcher.post(f"{lab.route}memories/", {"text": "Brief"}))
    ok(researcher.delete(f"{lab.route}memories/{own['id']}/"))
    assert titles(lab) == ["The owner's"]


def test_memories_are_listed_by_source_and_searched_by_rank(lab):
    add(lab, "Batch size\nIt diverged after warming up, among much else that was tried.")
    changed = add(lab, "Dropout")
    actions.save_note(Job.objects.get(), "Warm-up", "It diverges without.")
    actions.save_report(Job.objects.get(), "Optimizers", "See [1].", [PAPER])
    assert [titles(lab, f"by={by}") for by in ("autolab", "research")] == [["Warm-up"], ["Optimizers"]]
    assert titles(lab, "search=diverging+warmup") == ["Warm-up", "Batch size"]
    assert titles(lab, "search=diverging&by=people") == ["Batch size"]
    assert titles(lab, "search=orthogonal") == ["Optimizers"]
    ok(edit(lab.api, lab, changed, text="Pruning"))
    assert (titles(lab, "search=dropout"), titles(lab, "search=pruned")) == ([], ["Pruning"])


def test_a_report_is_saved_once_and_a_repeated_note_gathers_its_jobs(lab):
    first, second = Job.objects.get(), Job.objects.get(pk=lab.submit({"a.py": "x"})["id"])
    assert len({actions.save_report(first, "Report", "x" * 30_000, [PAPER]).id for _ in range(2)}) == 1
    note, again = (actions.save_note(job, "Note", "A lesson.", [PAPER]) for job in (first, second))
    assert (note.id, set(again.jobs.all()), again.references) == (again.id, {first, second}, [PAPER])


def test_people_are_told_once_when_their_memories_outgrow_the_prompt(lab):
    full = [add(lab, "x" * 20_000, title=f"Part {number}") for number in range(4)]
    assert [len(memory["warnings"]) for memory in full] == [0, 0, 0, 1]
    assert f"1 long one: {full[0]['id'][:8]} Part 0" in full[3]["warnings"][0]
    assert add(lab, "Never use more than 2 GPUs")["warnings"] == full[3]["warnings"]
    assert ok(lab.api.get(f"{lab.route}memories/summary/"))["warnings"] == full[3]["warnings"]
    assert [event.text for event in lab.climb.events.filter(kind="memory_outgrown")] == full[3]["warnings"]
    ok(lab.api.delete(f"{lab.route}memories/{full[1]['id']}/"))
    assert ok(lab.api.get(f"{lab.route}memories/summary/"))["warnings"] == []

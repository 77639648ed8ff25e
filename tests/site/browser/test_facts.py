import json

import pytest
from playwright.sync_api import expect

from tests.site.browser.test_chat import send
from tests.support.browser import look_at
from tests.support.model import Say, call


@pytest.fixture(autouse=True)
def empty_account(site):
    """Every test here is signed in as the same person."""
    yield
    for document in {fact["document"] for fact in site.api.get("facts/")}:
        site.api.request("DELETE", f"facts/documents/{document}/")


def test_a_fact_from_chat_is_corrected_restored_and_forgotten(page, climb, model):
    old, new = "My Frontier project id is CSC123.", "My Frontier project id is CSC789."
    saved = call("remember_fact", text=old, quote=old, category="environments", subject="frontier")
    model.will("chat", [saved], Say(text="Saved."))
    page.goto(f"{climb.home}chat/")
    send(page, f"Remember: {old}")
    page.get_by_role("link", name="Edit in memory").click()
    page.get_by_role("link", name="Said in chat").click()
    expect(page.locator(":target")).to_contain_text(old)
    page.go_back()

    page.get_by_role("link", name="Correct").click()
    page.get_by_label("Fact", exact=True).fill(new)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("list", name="Replaced values")).to_contain_text(old)
    look_at(page, "document")
    page.get_by_role("link", name="History").click()
    expect(page.locator("del, ins")).to_have_text([new, old])
    look_at(page, "history")
    page.get_by_role("button", name="Restore this version").click()
    expect(page.get_by_role("list", name="Facts")).to_contain_text(old)
    page.get_by_role("button", name="Forget").click()
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("heading", name="Nothing about you yet")).to_be_visible()
    look_at(page, "facts-empty")


def test_pasted_notes_are_reviewed_and_exported(page):
    page.goto("/account/memory/import/")
    page.get_by_label("Paste notes").fill("## Preferences: plots\n- Uses viridis.\n- Wants SI units.\n- Likes pies.")
    look_at(page, "import")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("link", name="Review")).to_have_text("Review 3")
    look_at(page, "review")
    page.get_by_role("button", name="Accept", exact=True).first.click()
    expect(page.get_by_role("link", name="Review")).to_have_text("Review 2")
    page.get_by_text("Edit and accept").first.click()
    page.get_by_label("Your wording").first.fill("Wants metres.")
    page.get_by_role("button", name="Accept my wording").click()
    expect(page.get_by_role("link", name="Review")).to_have_text("Review 1")
    page.get_by_role("button", name="Reject", exact=True).click()
    expect(page.get_by_role("heading", name="Nothing waits for review")).to_be_visible()

    page.get_by_role("link", name="Documents").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    (document,) = json.loads(download.value.path().read_text())["documents"]
    assert [(f["text"], f["source"]) for f in document["facts"]] == [
        ("Uses viridis.", "import"),
        ("Wants metres.", "person"),
    ]


def test_the_pages_and_the_command_line_share_facts_and_switches(page, workspace):
    workspace("facts", "add", "Trains on four A100s.", "--category", "environments")
    page.goto(f"{workspace.home}memory/")
    page.get_by_role("link", name="Long-term facts").click()
    page.get_by_label("Add a fact").fill("The training data is in /data.")
    page.get_by_label("Category").select_option("areas")
    page.get_by_label("Where it holds").select_option("climb")
    page.get_by_role("button", name="Remember").click()
    expect(page.get_by_role("region", name="This climb")).to_contain_text("/data")
    expect(page.get_by_role("region", name="Your account")).to_contain_text("A100s")
    look_at(page, "facts")
    page.get_by_role("button", name="Turn off").click()
    expect(page.get_by_role("region", name="Your account")).to_have_count(0)
    page.get_by_role("link", name="Your memory's settings").click()
    page.get_by_label("Review everything").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("main").get_by_role("status")).to_have_text("Saved.")
    look_at(page, "memory-settings")
    switches = workspace.json("facts", "settings", "--learn", "off")
    assert [switches[name] for name in ("review_everything", "use_account_memory", "learn")] == [True, False, False]

    found = workspace.json("facts", "search", "trained")
    assert {fact["scope"] for fact in found} == {"account", "climb"}
    assert workspace.json("facts", "export", "facts.json")["facts"] == 2
    workspace.write({"notes.txt": "Works with Ada.\r\n"})
    assert workspace.json("facts", "import", "facts.json")["counts"]["known"] == 2
    assert "1 to review" in workspace("facts", "import", "notes.txt")
    assert "Works with Ada." in workspace("facts", "review")
    workspace("facts", "review", "accept", "--all")
    workspace("facts", "forget", found[0]["id"][:6])
    assert {fact["text"] for fact in workspace.json("facts")} == {found[1]["text"], "Works with Ada."}

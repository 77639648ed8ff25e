from playwright.sync_api import expect

from tests.site.browser.test_chat import send
from tests.support.browser import look_at
from tests.support.model import Say, call


def test_the_forget_dialog_lists_what_goes_and_can_stop_a_steering_message(page, site, workspace, model):
    fact, rule = "I use the Adam optimizer.", "Do not use the Adam optimizer in this climb"
    saved = call("remember_fact", text=fact, quote=fact, category="preferences", subject="optimizers")
    model.will("chat", [saved], Say(text="So it is Adam."))
    workspace("say", rule)
    workspace("say", "Go wider.")
    page.goto(f"{workspace.home}chat/new/")
    send(page, f"Remember: {fact}")
    expect(page.locator(".did")).to_contain_text("Only you can read it.")
    thread = page.url
    (held,) = workspace.json("facts", "search", "Adam")
    assert "autolab steering stop" in workspace("facts", "forget", held["id"], "--dry-run")

    page.get_by_role("link", name="Edit in memory").click()
    page.get_by_role("button", name="Forget", exact=True).click()
    dialog = page.get_by_role("alertdialog")
    said, path = f"Remember: {fact}", "account/preferences/optimizers"
    expect(dialog.locator("li p")).to_have_text([fact, path, said, "So it is Adam.", said, rule])
    look_at(page, "forget")
    dialog.get_by_role("link", name="Cancel").click()
    expect(dialog).to_have_count(0)
    page.get_by_role("button", name="Forget", exact=True).click()
    dialog.get_by_label("Stop it too").check()
    dialog.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("main").get_by_role("status")).to_contain_text("Forgotten")

    page.goto(thread)
    expect(page.get_by_role("heading", level=1)).to_have_text("Untitled")
    expect(page.get_by_text("The agent no longer reads this")).to_have_count(2)
    (wider,) = workspace.json("steering")
    workspace("steering", "stop", wider["id"][:8])
    assert (wider["text"], workspace.json("steering")) == ("Go wider.", [])


def test_a_private_thread_asks_before_other_members_can_read_anything(page, site, climb, model):
    leaving = "I am leaving the lab in March."
    site("server", "user", "add", "onlooker")
    site.api.request("PUT", f"{climb.route}members/onlooker/", json={"role": "viewer"})
    saved = call("remember_fact", text=leaving, quote=leaving, category="profile", only_this_climb=True)
    model.will("chat", [saved, call("steer")], Say(text="Shall I?"))
    page.goto(f"{climb.home}chat/new/")
    send(page, f"Remember that {leaving}")
    expect(page.get_by_role("button", name="Share with the climb")).to_have_count(2)
    look_at(page, "offers")
    assert site.api.get(f"{climb.route}facts/") == site.api.get(f"{climb.route}messages/") == []

    page.get_by_role("button", name="Keep private").first.click()
    expect(page.locator(".did")).to_contain_text("Not shared.")
    page.get_by_role("button", name="Share with the climb").click()
    page.get_by_role("link", name="Passed on").click()
    expect(page.get_by_text("Steers the agent", exact=True)).to_be_visible()
    look_at(page, "steering")
    page.get_by_role("button", name="Stop steering").click()
    expect(page.get_by_text("Steers the agent", exact=True)).to_have_count(0)
    assert site.api.get(f"{climb.route}facts/") == site.api.get(f"{climb.route}steering/") == []

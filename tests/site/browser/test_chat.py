import threading

from playwright.sync_api import expect

from tests.support.browser import look_at
from tests.support.model import Say, call
from tests.support.waiting import PATIENCE_S


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def test_a_reply_appears_as_it_is_written_and_links_to_what_it_did(page, site, climb, model):
    go_on = threading.Event()
    answer = Say(text="Queued **BPE** for you.", pause=lambda: go_on.wait(PATIENCE_S))
    model.will("chat", [call("queue_experiment", name="BPE", idea="Try a BPE tokenizer.")], answer)
    page.goto(f"{climb.home}chat/")
    look_at(page, "chat-empty")
    send(page, "Try a BPE tokenizer.")
    expect(page.locator(".draft")).to_have_text("Queued")
    page.get_by_label("Message", exact=True).fill("Half a thought")
    go_on.set()
    expect(page.locator(".bubble strong")).to_have_text("BPE")
    expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thought")
    (job,) = [job for job in site.api.get(f"{climb.route}jobs/") if job["name"] == "BPE"]
    expect(page.get_by_role("link", name="Queued")).to_have_attribute("href", f"{climb.home}jobs/{job['id']}/")
    look_at(page, "chat")


def test_private_threads_are_started_branched_and_deleted(page, climb, model):
    model.functions["chat"] = Say(text="Noted.")
    page.goto(f"{climb.home}chat/")
    page.get_by_role("link", name="New private thread").click()
    page.get_by_label("Memory").uncheck()
    look_at(page, "chat-new")
    send(page, "First thought")
    expect(page.get_by_role("button", name="Branch")).to_have_count(1)
    send(page, "Second thought")
    expect(page.get_by_role("button", name="Branch")).to_have_count(2)
    page.get_by_role("button", name="Branch").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Branch of First thought")
    expect(page.locator(".bubble")).to_have_text(["First thought", "Noted."])
    expect(page.locator(".composer")).to_contain_text("Memory off")
    page.get_by_role("button", name="Delete this thread").click()
    threads = page.get_by_role("navigation", name="Threads").get_by_role("link")
    expect(threads).to_have_text(["Shared thread", "New private thread", "First thought"])

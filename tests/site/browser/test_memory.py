from playwright.sync_api import expect

from tests.research.web import team
from tests.support.browser import look_at
from tests.support.model import Raw
from tests.support.web import WARMUP


def test_a_memory_is_added_edited_through_a_conflict_found_and_deleted(page, workspace):
    main = page.get_by_role("main")
    page.goto(f"{workspace.home}memory/")
    expect(page.locator(".tabs [aria-current]")).to_have_text("From people")
    page.get_by_label("Tell AutoLab something").fill("Never use more than 2 GPUs.")
    page.get_by_role("button", name="Remember").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Your text").fill("Never use more than 4 GPUs.")

    (memory,) = workspace.get("memories/")
    workspace("memory", "edit", memory["id"], "Never use more than 3 GPUs.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("article")).to_contain_text("3 GPUs")
    expect(page.get_by_label("Your text")).to_have_value("Never use more than 4 GPUs.")
    look_at(page, "memory-conflict")
    page.get_by_role("button", name="Replace it with mine").click()

    page.get_by_role("link", name="From people").click()
    page.get_by_label("Search memory").fill("gpu")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="4 GPUs").click()
    page.get_by_role("button", name="Delete").click()
    expect(main).to_contain_text("Nobody has told AutoLab anything yet")


def test_research_is_stopped_asked_again_and_followed_to_its_cited_report(page, site, climb, model):
    main = page.get_by_role("main")
    model.functions["research"] = Raw(503, {})
    job = site.api.post(f"{climb.route}research/", question=team.QUESTION, depth="quick")
    page.goto(f"{climb.home}research/{job['id']}/")
    look_at(page, "research-running")
    page.get_by_role("button", name="Stop").click()
    expect(main).to_contain_text("Cancelled by")

    team.script(model)
    page.get_by_role("button", name="Ask again").click()
    expect(page.get_by_role("article").get_by_role("link", name="[2]")).to_have_attribute("href", WARMUP.url)
    expect(main).to_contain_text("p. 2")
    look_at(page, "research-report")

    page.get_by_role("link", name="References").click()
    expect(page.get_by_role("listitem").filter(has_text=WARMUP.title)).to_contain_text("Research: Warm up")
    page.goto(f"{climb.home}memory/?tab=research")
    page.get_by_role("link", name="Warm up").click()
    expect(main).to_contain_text(team.QUESTION)

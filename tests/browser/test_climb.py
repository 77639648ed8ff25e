from playwright.sync_api import expect

from tests.support.browser import look_at


def test_the_overview_follows_a_climb_by_itself(page, workspace):
    page.goto(workspace.home)
    workspace.serve()
    workspace.post("start/")
    expect(page.get_by_role("main")).to_contain_text("→")
    look_at(page, "overview")

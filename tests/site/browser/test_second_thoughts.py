"""Double clicks, reloads, the Back button and stray keys, in a real browser."""

import re
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from playwright.sync_api import expect

from autolab.common.client import Client, Rejected
from tests.support.browser import look_at
from tests.support.waiting import eventually


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_double_click_a_reload_and_sends_at_once_each_make_one(page, site, climb):
    page.goto("/account/tokens/")
    page.get_by_label("Name").fill("twice")
    button(page, "Make a token").dblclick()
    secret = page.get_by_text("autolab_").inner_text()
    page.reload()
    expect(page.get_by_text(secret)).to_be_visible()
    assert [token["name"] for token in Client(site.url, secret).get("tokens/")].count("twice") == 1

    page.goto(f"{climb.home}jobs/new/")
    key = page.locator("main [name=csrfmiddlewaretoken]").input_value()
    form = {"csrfmiddlewaretoken": key, "do": "experiment", "idea": "Wider"}
    url, cookies = page.url, {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    with ThreadPoolExecutor(4) as pool:
        ends = set(pool.map(lambda _: requests.post(url, form, cookies=cookies, timeout=60).url, range(4)))
    (job,) = site.api.get(f"{climb.route}jobs/")
    assert ends == {f"{site.url}{climb.home}jobs/{job['id']}/"}


def test_going_back_to_deny_a_login_revokes_its_token(page, site):
    asking = {"secret": secrets.token_urlsafe(32), "name": "laptop"}
    page.goto(site.api.post("login/approval/", **asking)["url"])
    button(page, "Approve").click()
    expect(page.get_by_role("heading", name="Approved")).to_be_visible()
    machine = Client(site.url, site.api.post("login/approval/", **asking)["token"])
    assert machine.get("me/")["site_admin"]
    look_at(page, "approved")
    page.go_back()
    button(page, "Deny").click()
    expect(page.get_by_role("heading", name="Denied")).to_be_visible()
    with pytest.raises(Rejected, match="does not accept this token"):
        machine.get("me/")


def test_a_member_is_demoted_only_after_saying_so(page, site, workspace):
    def role():
        return workspace.json("settings", "collab")[-1]["role"]

    site("server", "user", "add", "colleague")
    workspace("settings", "collab", "add", "colleague", "--role", "admin")
    assert workspace.json("settings", "collab", "add", "colleague")["role"] == "admin"
    page.goto(f"{workspace.home}settings/members/")
    page.get_by_label("Role of colleague", exact=True).press("v")
    button(page, "Change the role of colleague").click()
    expect(page.get_by_role("alert")).to_contain_text("colleague goes from admin down to viewer.")
    look_at(page, "demotion")
    assert role() == "admin"
    button(page, "Make them a viewer").click()
    expect(page.get_by_role("status").first).to_contain_text("colleague is now a viewer.")
    assert role() == "viewer"


def test_limits_take_dollars_and_a_new_metric_says_that_the_target_went(page, climb):
    page.goto(f"{climb.home}settings/limits/")
    page.get_by_label("Spending cap").fill("$5")
    page.get_by_label("Target score").fill("2.5")
    page.get_by_label("Experiments").fill("many")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_have_text("The limit on experiments must be a whole number.")
    page.get_by_label("Experiments").fill("")
    button(page, "Save").click()
    expect(page.get_by_label("Spending cap")).to_have_value("5")
    page.get_by_role("link", name="Evaluation").click()
    page.get_by_label("Metric", exact=True).fill("accuracy")
    button(page, "Save").click()
    expect(page.get_by_role("main")).to_contain_text(re.compile("target of 2.5 .* Set a new one with “Target score”"))


def test_draining_a_shared_node_names_the_other_climb(page, site, workspace, climb):
    workspace.serve()
    (node,) = eventually(lambda: workspace.json("nodes"))
    site.api.post(f"{climb.route}nodes/", name=node["name"])
    assert f"The same goes for {climb.project}" in workspace("nodes", "drain", node["name"])
    page.goto(f"{climb.home}nodes/")
    button(page, "Resume").click()
    with page.expect_event("dialog") as asked:
        button(page, "Drain").click()
    assert f"Other climbs lose it too: {workspace.project}." in asked.value.message
    expect(button(page, "Resume")).to_be_visible()

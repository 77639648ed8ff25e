"""What holds on every page of a climb and of an account."""

import json

import lxml.html
import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from autolab.climbs.accounts.actions import accounts, invitations
from autolab.climbs.models import User
from tests.support.lab import Lab, ok
from tests.support.pages import Visitor

SETTINGS = [f"settings/{tab}" for tab in ("", "evaluation/", "ideas/", "limits/", "members/", "secrets/", "audit/")]
OF_A_CLIMB = ["", "card/", "jobs/", "files/", "nodes/", *SETTINGS]
OTHERS = ["/", "/climbs/new/", "/account/", "/account/tokens/", "/account/keys/", "/account/people/", "jobs/new/"]
OTHERS += ["files/edit/?path=a.py", "files/upload/"]
OTHERS += ["/account/audit/"]
MARKUP = '<script>alert(1)</script><img src=//example.org/x>"\' onx="'


def add_one_of_everything(lab, owner, number, text="Plain"):
    """Returns the page of an experiment that merged."""
    machine = lab.attach(name=f"{number} {text}", cpu="Test CPU", labels=[text], slots=2)
    lab.submit({f"{text.replace('/', '')}{number}.py": f"LOSS = -2.0 # {text}\n"}, name=text, idea=text)
    job = lab.jobs()[-1]
    run = machine.claim()
    ok(machine.log(run, 0, text.encode()))
    ok(machine.upload(run, text.replace("/", ""), b"x"))
    outcome = machine.outcome_of(run)
    outcome["measurement"]["series"] = {text: [[0, 3], [1, 2], [2, 1]]}
    ok(machine.finish(run, **outcome))
    lab.outcome({f"worse{number}.py": "LOSS = 1.0\n"}, name=text)
    ok(lab.api.put(f"{lab.route}members/{accounts.add_user(f'member{number}')}/", {"role": "viewer"}))
    ok(lab.api.put(f"{lab.route}secrets/SECRET_{number}/", {"value": "hunter22"}))
    accounts.issue_token(owner, text)
    invitations.invite(owner, text)
    Lab(owner, files=None, name=f"{number} {text}", objective=text)
    ok(lab.post("jobs/", idea=text))
    return f"jobs/{job['id']}/"


@pytest.fixture
def site_admin(owner):
    User.objects.filter(pk=owner.pk).update(is_superuser=True, is_staff=True)
    owner.refresh_from_db()
    return owner


def test_a_page_makes_as_many_queries_whatever_there_is_to_show(lab, site_admin, visitor):
    def queries(path):
        visitor.get(path)  # The first request after a change also brings the remembered history up to date.
        cache.clear()
        with CaptureQueriesContext(connection) as made:
            assert visitor.get(path).status_code == 200
        return len(made)

    paths = [*OF_A_CLIMB, *OTHERS, add_one_of_everything(lab, site_admin, 0)]
    few = {path: queries(path) for path in paths}
    add_one_of_everything(lab, site_admin, 1)
    assert {path: queries(path) for path in paths} == few


def test_what_people_and_programs_wrote_stays_text_and_nothing_inline_can_run(lab, site_admin, visitor):
    ok(lab.change(name=MARKUP, objective=MARKUP, constraints=MARKUP))
    experiment = add_one_of_everything(lab, site_admin, 0, MARKUP)
    first_run = f"{experiment}?run={lab.jobs(name=MARKUP)[0]['runs'][0]['id']}"
    with_markup = [experiment, first_run, f"jobs/?q={MARKUP}", f"/approve/AAAA-AAAA-AAAA/?name={MARKUP}"]
    for path in [*OF_A_CLIMB, *OTHERS, *with_markup]:
        response = visitor.get(path)
        assert (response.status_code, response["Content-Security-Policy"][:19]) == (200, "default-src 'self';"), path
        page = lxml.html.fromstring(response.text)
        assert page.xpath("//script[not(@src)] | //style | //*[@style or @onx] | //main//img") == [], path
    assert all(MARKUP in visitor.text(first_run, of=part) for part in ("idea", "changes", "curves", "log"))


def test_nobody_sees_a_control_that_they_cannot_use(lab, site_admin, teammate):
    merged = add_one_of_everything(lab, site_admin, 0)
    paths = [*OF_A_CLIMB, merged, *(f"jobs/{job['id']}/" for job in lab.jobs())]
    member = Visitor(teammate, f"/climbs/{lab.project}/")

    def controls(role):
        ok(lab.api.put(f"{lab.route}members/teammate/", {"role": role}))
        pages = list(map(member.page, paths))
        acts = {act for page in pages for act in page.xpath("//main//*[@name='do']/@value")}
        return acts | {"add_job" for page in pages if page.xpath("//a[contains(@href, 'jobs/new')]")}

    leaving = {"remove"}
    assert controls("viewer") == leaving
    steering = {"stop", "stop_now", "autogen", "add_job", "top", "move", "cancel", "retry", "add"}
    assert controls("researcher") == leaving | steering
    assert {"save", "merge", "revert", "drain", "set_role", "set_secret"} <= (by_admin := controls("admin"))
    assert "delete" not in by_admin


def test_a_live_part_is_sent_again_only_when_it_has_changed(lab, visitor):
    (part,) = visitor.page("jobs/").xpath("//*[@data-live]")
    headers = json.loads(part.get("hx-headers"))
    assert visitor.get("jobs/", **headers).status_code == 204
    ok(lab.post("jobs/", idea="Something new."))
    assert "Something new." in visitor.get("jobs/", **headers).text

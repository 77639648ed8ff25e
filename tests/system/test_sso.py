"""Signing in to a real server, through a real OpenID Connect provider and a stand-in for GitHub."""

from types import SimpleNamespace

import lxml.html
import pytest
import requests

from autolab.site.sso.checkup import check_providers
from autolab.site.sso.providers import Provider
from tests.support.github import CLIENT_ID, SECRET, GitHub
from tests.support.pages import words
from tests.support.site import Site

pytestmark = [pytest.mark.xdist_group("sso"), pytest.mark.filterwarnings("ignore::DeprecationWarning:authlib")]


class WebSite(Site):
    PARTS = {"server": ("--only", "web")}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    site = WebSite(tmp_path_factory.mktemp("sso"))
    with pytest.MonkeyPatch.context() as patch, GitHub() as github:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        from oidc_provider_mock import run_server_in_thread

        with run_server_in_thread(require_client_registration=True) as provider:
            issuer = f"http://127.0.0.1:{provider.server_port}"
            wanted = {"redirect_uris": [f"{site.url}/sign-in/with/oidc/callback/"]}
            wanted["token_endpoint_auth_method"] = "client_secret_post"
            client = requests.post(f"{issuer}/oauth2/clients", json=wanted).json()
            oidc = {"URL": issuer, "NAME": "Lab ID", "DOMAINS": "lab.test"}
            oidc |= {"CLIENT_ID": client["client_id"], "CLIENT_SECRET": client["client_secret"]}
            site.env |= {f"AUTOLAB_OIDC_{name}": value for name, value in oidc.items()}
            hub = {"URL": github.url, "CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": SECRET, "ORGS": "Lab"}
            site.env |= {f"AUTOLAB_GITHUB_{name}": value for name, value in hub.items()}
            yield SimpleNamespace(site=site.start(), issuer=issuer, github=github, client=client)
            site.close()


class Browser(requests.Session):
    def __init__(self, world):
        super().__init__()
        self.world, self.url = world, world.site.url

    def click(self, path, label):
        (link,) = lxml.html.fromstring(self.get(self.url + path).text).xpath(f"//a[.='{label}']/@href")
        return self.get(self.url + link)

    def as_person(self, form, subject, email, verified=True, **options):
        """Fill in the provider's form."""
        requests.put(f"{self.world.issuer}/users/{subject}", json={"email": email, "email_verified": verified})
        return self.post(form.url, {"sub": subject}, **options)

    def sign_in(self, *person, path="/sign-in/", **options):
        return self.as_person(self.click(path, "Sign in with Lab ID"), *person, **options)

    def submit(self, path, **fields):
        self.get(self.url + path)
        return self.post(self.url + path, {"csrfmiddlewaretoken": self.cookies["csrftoken"], **fields})

    def as_admin(self):
        self.get(self.world.site.api.post("sign-in-links/")["url"])
        return self

    @property
    def user(self):
        return self.get(f"{self.url}/api/v1/me/").json().get("username")


def said(response):
    return words(lxml.html.fromstring(response.text).get_element_by_id("main"))


def test_a_first_sign_on_makes_an_account_and_later_ones_find_it(world):
    first, second = Browser(world), Browser(world)
    arrived = first.sign_in("s1", "new.person@lab.test", path="/account/tokens/?a=1&b=2")
    assert (arrived.url, first.user) == (f"{first.url}/account/tokens/?a=1&b=2", "new.person")
    assert "You have a new account, new.person." in said(arrived)
    assert second.sign_in("s1", "renamed@lab.test", path="/sign-in/?next=//127.0.0.1:1/").url == f"{first.url}/"
    assert (second.user, second.get(f"{second.url}/account/people/").status_code) == ("new.person", 403)
    second.submit("/account/", do="set_password", password="a long password", again="a long password")
    third = Browser(world)
    third.submit("/sign-in/", username="new.person", password="a long password")
    assert third.user == "new.person"


def test_a_matching_name_or_address_takes_no_account_over(world):
    admin, browsers = world.site.api.get("me/")["username"], [Browser(world) for _ in range(3)]
    browsers[0].sign_in("s2", f"{admin}@lab.test")
    browsers[1].sign_in("s3", f"{admin}@lab.test")
    world.github.sign_in("s2", admin.upper(), lab="active")
    browsers[2].click("/sign-in/", "Sign in with GitHub")
    assert [browser.user for browser in browsers] == [f"{admin.lower()}-{number}" for number in (2, 3, 4)]


def test_only_verified_addresses_and_active_members_get_in(world):
    browser, before = Browser(world), world.site.query("SELECT count(*) FROM climbs_user")
    assert "has not verified a@lab.test" in said(browser.sign_in("s4", "a@lab.test", False))
    assert "is not in a domain" in said(browser.sign_in("s4", "a@notlab.test"))
    for memberships in ({"lab": "pending"}, {"other": "active"}):
        world.github.sign_in(7, "guest", **memberships)
        assert "does not show guest as a member" in said(browser.click("/sign-in/", "Sign in with GitHub"))
    form = browser.click("/sign-in/", "Sign in with Lab ID")
    assert "was cancelled" in said(browser.post(form.url, {"action": "deny"}))
    assert (browser.user, world.site.query("SELECT count(*) FROM climbs_user")) == (None, before)


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(world):
    browser, other = Browser(world), Browser(world)
    callback = browser.sign_in("s5", "once@lab.test", allow_redirects=False).headers["Location"]
    assert "began in another browser" in said(other.get(callback))
    browser.get(callback)
    assert (browser.user, other.user, "has expired" in said(browser.get(callback))) == ("once", None, True)


def test_a_person_connects_their_own_account_and_a_lock_holds(world):
    admin, member = Browser(world).as_admin(), Browser(world)
    world.github.sign_in(8, "member", lab="active")
    member.click("/sign-in/", "Sign in with GitHub")
    assert "already signs in to the account member" in said(admin.click("/account/", "Connect GitHub"))
    assert "out of date" in said(admin.get(f"{admin.url}/sign-in/with/oidc/?connect=guess"))
    connected = member.as_person(member.click("/account/", "Connect Lab ID"), "s6", "other.name@lab.test")
    again = Browser(world)
    again.sign_in("s6", "other.name@lab.test")
    assert ("now signs you in" in said(connected), again.user) == (True, "member")

    github_row = lxml.html.fromstring(connected.text).xpath("//input[@name='identity']/@value")[0]
    member.submit("/account/", do="disconnect", identity=github_row)
    assert "member at GitHub now signs you in" in said(admin.click("/account/", "Connect GitHub"))
    assert [entry["kind"] for entry in world.site.api.get("audit/", limit=2)] == [
        "identity_connected",
        "identity_disconnected",
    ]
    ((number,),) = world.site.query("SELECT id FROM climbs_user WHERE username = 'member'")
    admin.submit("/admin/climbs/user/", action="lock", _selected_action=number)
    assert "is locked" in said(Browser(world).sign_in("s6", "other.name@lab.test"))
    assert "socialaccount" not in admin.get(f"{admin.url}/admin/").text


def test_doctor_knows_a_wrong_secret(world, settings):
    settings.SSO_IS_ON, settings.PUBLIC_URL, client = True, world.site.url, world.client
    settings.SSO_PROVIDERS = {
        secret: Provider("oidc", "Lab ID", world.issuer, client["client_id"], secret, ("lab.test",))
        for secret in (client["client_secret"], "wrong")
    }
    told = [found.detail for found in check_providers()]
    assert told == ["Lab ID answers, for lab.test.", "Lab ID does not accept this server as a client."]


@pytest.mark.slow
def test_a_backup_is_restored_where_single_sign_on_is_off(world, tmp_path):
    Browser(world).sign_in("s7", "saved@lab.test")
    world.site("server", "backup", str(tmp_path / "backup"))
    plain = WebSite(tmp_path)
    plain("server", "restore", "backup")
    assert ("saved@lab.test",) in plain.query("SELECT label FROM climbs_identity")
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"
    assert plain.query(tables) == world.site.query(tables)

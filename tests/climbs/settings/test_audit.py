import pytest

from autolab.climbs.accounts.actions import accounts, invitations
from autolab.climbs.settings.actions import locking
from autolab.site import local_accounts
from tests.support.lab import FILES, Lab, client_of, ok, refusal
from tests.support.pages import Visitor


@pytest.fixture
def root(data_dir):
    return accounts.add_user("root", site_admin=True)


def entries(client, route, **query):
    return [(each["actor"], each["kind"], each["text"]) for each in ok(client.get(f"{route}audit/", query))]


def test_a_change_of_settings_names_who_made_it_and_only_what_changed(lab, teammate):
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "admin"}))
    ok(client_of(teammate).patch(lab.route, {"max_cost_usd": "12.5", "run": "python other.py", "metric": "loss"}))
    ok(lab.api.delete(f"{lab.route}members/teammate/"))
    removed, changed, added, created = entries(lab.api, lab.route)
    assert (removed, added) == (("owner", "member_removed", "teammate"), ("owner", "role_set", "teammate is admin"))
    assert (changed[:2], created[1]) == (("teammate", "settings_changed"), "created")
    assert set(changed[2].split("\n")) == {"max_cost: unset → 12.5", 'run: "python train.py" → "python other.py"'}
    assert entries(lab.api, lab.route, topic="roles", offset=1) == [added]
    assert "settings" in refusal(lab.api.get(f"{lab.route}audit/?topic=colours"))


def test_a_change_is_shown_where_it_is_in_a_long_value_and_with_what_it_removed(lab):
    run = f"python train.py {'--flag ' * 60}"
    ok(lab.change(run=f"{run}--rate 1", target=1))
    ok(lab.change(run=f"{run}--rate 2", direction="maximize", timeout_s=1200, shell=False))
    ok(lab.api.patch(f"{lab.route}facts/settings/", {"use_account_memory": False}))
    switched, changed = entries(lab.api, lab.route, topic="settings", limit=2)
    context = "…flag --flag --flag --flag --flag --rate"
    assert switched == ("owner", "account_memory", "off")
    assert set(changed[2].split("\n")) == {
        f'run: {context} 1" → {context} 2"',
        'direction: "minimize" → "maximize"',
        "target: 1.0 → unset",
        "timeout: unset → 20m",
        "shell: on → off",
    }


def test_each_way_into_an_account_is_there(root, owner):
    invitations.accept(invitations.invite(root, "one").split("/")[2], "guest", "a long password")
    invitations.withdraw(root, invitations.find(invitations.invite(root, "two").split("/")[2]))
    local_accounts.readmit("owner")
    assert entries(client_of(root), "/api/v1/", topic="roles", limit=4) == [
        (None, "user_readmitted", "owner"),
        ("root", "invitation_withdrawn", "two"),
        ("root", "user_invited", "two"),
        (None, "user_added", "guest, invited by root"),
    ]


def test_secrets_keys_and_webhooks_are_named_but_never_shown(root):
    lab = Lab(root)
    ok(lab.api.put(f"{lab.route}secrets/HF_TOKEN/", {"value": "hunter22"}))
    ok(lab.api.put(f"{lab.route}keys/openai/", {"key": "hunter22"}))
    ok(lab.api.delete(f"{lab.route}keys/openai/"))
    ok(lab.change(notify="http://me:hunter22@127.0.0.1:1/hunter22"))
    secrets = [(kind, text) for _, kind, text in entries(lab.api, lab.route, topic="secrets")]
    assert secrets == [("key_removed", "openai"), ("key_set", "openai"), ("secret_set", "HF_TOKEN")]
    page = Visitor(root).text(f"/climbs/{lab.project}/settings/audit/")
    assert ('notify: "" → "http://127.0.0.1/…"' in page, "Set a secret HF_TOKEN root" in page) == (True, True)
    assert "hunter22" not in page + str(entries(lab.api, "/api/v1/"))


def test_each_move_of_main_is_there(owner):
    lab = Lab(owner, files=FILES | {"broken.py": "CRASH\n"}).start()
    lab.outcome({"broken.py": "\n"})
    gain = lab.outcome({"a.py": "LOSS = -2.0\n"})
    ok(lab.act("revert", gain))
    lab.settle()
    moves = [(actor, kind) for actor, kind, _ in reversed(entries(lab.api, lab.route, topic="main"))]
    assert moves == [
        ("owner", "baseline_fixed"),
        (None, "new_best"),
        ("owner", "revert_requested"),
        ("owner", "reverted"),
    ]


def test_a_site_admin_sees_changes_to_accounts_and_who_deleted_a_climb(root, owner, teammate):
    lab, api = Lab(owner), client_of(root)
    accounts.set_site_admin(root, teammate, is_site_admin=True)
    locking.lock(root, teammate)
    ok(api.put("/api/v1/users/owner/credit/", {"credit_usd": 5}))
    ok(lab.api.delete(lab.route))
    assert entries(api, "/api/v1/", limit=5) == [
        ("owner", "climb_deleted", "owner/test-climb"),
        ("root", "credit_set", "owner: $5.00"),
        ("root", "user_locked", "teammate"),
        ("root", "site_admin_added", "teammate"),
        (None, "user_added", "teammate"),
    ]
    assert "Deleted a climb owner/test-climb owner" in Visitor(root).text("/account/audit/?topic=settings")

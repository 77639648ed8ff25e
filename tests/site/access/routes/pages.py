from autolab.climbs.accounts.actions import accounts, invitations
from tests.site.access.routes import CLIMB

_JOB, _SETTINGS = f"{CLIMB}jobs/<job>/", f"{CLIMB}settings/"
_FORMS = [_SETTINGS + tab for tab in ("", "evaluation/", "ideas/", "limits/")]
_OF_A_CLIMB = ["", "card/", "jobs/", "jobs/<job>/", "runs/<run>/log/", "export/<form>/", "nodes/"]
_CHANGING_CODE = [f"{CLIMB}files/edit/", f"{CLIMB}files/upload/"]
_KEY = {"provider": "openai", "key": "k"}
_JOB_ID, _NODE, _TOKEN = {}, {}, {}  # `names` fills these in.

API = {
    ("post", "login/approval/"): ("nobody", {"secret": "s" * 32}),
    ("get", f"{CLIMB}report/"): ("viewer", None),
    ("get", f"{CLIMB}export/<form>/"): ("viewer", None),
}
PAGES = {
    ("get", "favicon.ico"): ("nobody", None),
    ("get", "sign-in/"): ("nobody", None),
    ("post", "sign-in/"): ("nobody", {}),
    ("get", "sign-in/<link>/"): ("nobody", None),
    ("post", "sign-out/"): ("nobody", {}),
    ("get", "sign-out/"): ("nobody", None),
    ("get", "invitation/<invitation>/"): ("nobody", None),
    ("do_accept", "invitation/<invitation>/"): ("nobody", {}),
    **{(verb, "approve/<code>/"): ("outsider", None) for verb in ("get", "do_approve", "do_deny")},
    ("get", ""): ("outsider", None),
    ("get", "climbs/new/"): ("outsider", None),
    ("do_create", "climbs/new/"): ("outsider", {}),
    **{("get", f"account/{page}"): ("outsider", None) for page in ("", "tokens/", "keys/")},
    ("do_set_password", "account/"): ("outsider", {}),
    ("do_create", "account/tokens/"): ("outsider", {"name": "laptop"}),
    ("do_revoke", "account/tokens/"): ("owner", _TOKEN),
    ("do_add_key", "account/keys/"): ("outsider", _KEY),
    ("do_remove_key", "account/keys/"): ("owner", _KEY),
    **{(verb, "account/people/"): ("site_admin", None) for verb in ("get", "do_invite", "do_withdraw")},
    ("do_set_credit", "account/people/"): ("site_admin", {"username": "owner"}),
    **{("get", CLIMB + page): ("viewer", None) for page in _OF_A_CLIMB},
    **{(f"do_{act}", CLIMB): ("researcher", {}) for act in ("start", "stop", "stop_now", "autogen")},
    **{(f"do_{act}", f"{CLIMB}jobs/"): ("researcher", _JOB_ID) for act in ("top", "move", "cancel")},
    ("get", f"{CLIMB}compare/"): ("viewer", None),
    **{("get", f"{CLIMB}files/{page}"): ("viewer", None) for page in ("", "download/")},
    **{(verb, page): ("researcher", None) for verb in ("get", "do_submit") for page in _CHANGING_CODE},
    **{("do_save", page): ("admin", None) for page in _CHANGING_CODE},
    ("do_final", CLIMB): ("researcher", None),
    **{(verb, f"{CLIMB}jobs/new/"): ("researcher", None) for verb in ("get", "do_experiment", "do_research")},
    **{(f"do_{act}", _JOB): ("researcher", {}) for act in ("top", "cancel", "retry", "give_back")},
    **{(f"do_{act}", _JOB): ("admin", {}) for act in ("merge", "revert", "agent_revert", "prune")},
    ("do_move", _JOB): ("researcher", {"place": 1}),
    ("do_add", f"{CLIMB}nodes/"): ("researcher", {}),
    ("do_attach", f"{CLIMB}nodes/"): ("owner", {"name": "box"}),
    **{(f"do_{act}", f"{CLIMB}nodes/"): ("admin", _NODE) for act in ("drain", "resume", "remove")},
    **{("get", page): ("viewer", None) for page in [*_FORMS, f"{_SETTINGS}members/", f"{_SETTINGS}secrets/"]},
    **{("do_save", page): ("admin", {}) for page in _FORMS},
    ("do_delete", _SETTINGS): ("owner", {"project": "owner/test-climb"}),
    ("do_add_member", f"{_SETTINGS}members/"): ("admin", {"username": "outsider", "role": "viewer"}),
    ("do_set_role", f"{_SETTINGS}members/"): ("admin", {"username": "teammate", "role": "admin"}),
    ("do_remove", f"{_SETTINGS}members/"): ("admin", {"username": "teammate"}),
    **{
        (f"do_{act}", f"{_SETTINGS}secrets/"): ("admin", {"name": "HF_TOKEN"})
        for act in ("set_secret", "remove_secret")
    },
    **{(f"do_{act}", f"{_SETTINGS}secrets/"): ("admin", _KEY) for act in ("add_key", "remove_key")},
}


def names(lab, owner):
    _JOB_ID["job"], _NODE["node"] = lab.jobs()[0]["id"], lab.status()["nodes"][0]["id"]
    _TOKEN["token"] = accounts.issue_token(owner, "another")[0].id
    return {
        "form": "csv",
        "code": "AAAA-BBBB-CCCC",
        "link": accounts.issue_sign_in_path(owner).split("/")[2],
        "invitation": invitations.invite(accounts.add_user("inviter", site_admin=True), "").split("/")[2],
    }

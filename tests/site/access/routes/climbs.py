from autolab.climbs.accounts.actions import accounts
from tests.site.access.routes import CLIMB
from tests.support.lab import ok

API = {
    ("get", "schema/"): ("outsider", None),
    ("post", "login/"): ("nobody", {}),
    ("get", "me/"): ("outsider", None),
    ("post", "sign-in-links/"): ("outsider", {}),
    ("get", "tokens/"): ("outsider", None),
    ("post", "tokens/"): ("outsider", {}),
    ("delete", "tokens/<token>/"): ("owner", None),
    ("get", "keys/"): ("outsider", None),
    ("put", "keys/<provider>/"): ("outsider", {"key": "k"}),
    ("delete", "keys/<provider>/"): ("owner", None),
    ("put", "users/<username>/credit/"): ("site_admin", {"credit_usd": 1}),
    ("put", "prices/"): ("site_admin", {"model": "local:x", "input_usd": 1, "output_usd": 1}),
    ("get", f"{CLIMB}spending/"): ("viewer", None),
    ("get", f"{CLIMB}keys/"): ("admin", None),
    ("put", f"{CLIMB}keys/<provider>/"): ("admin", {"key": "k"}),
    ("delete", f"{CLIMB}keys/<provider>/"): ("admin", None),
    ("get", f"{CLIMB}queue/"): ("viewer", None),
    ("post", f"{CLIMB}jobs/<job>/top/"): ("researcher", {}),
    ("post", f"{CLIMB}queue/take/"): ("researcher", {}),
    ("post", f"{CLIMB}jobs/<job>/renew/"): ("researcher", {"take": 1}),
    ("post", f"{CLIMB}jobs/<job>/give-back/"): ("researcher", {}),
    ("post", f"{CLIMB}jobs/<job>/hand-in/"): ("researcher", {"take": 1, "upload": "0", "edited_from": "0"}),
    ("get", f"{CLIMB}jobs/<job>/curves/"): ("viewer", None),
    ("post", "uploads/"): ("outsider", {}),
    ("get", "climbs/"): ("outsider", None),
    ("post", "climbs/"): ("outsider", {}),
    ("get", CLIMB): ("viewer", None),
    ("patch", CLIMB): ("admin", {"constraints": "None."}),
    ("delete", CLIMB): ("owner", None),
    ("get", f"{CLIMB}status/"): ("viewer", None),
    ("post", f"{CLIMB}push/"): ("admin", {"upload": "0", "edited_from": "0"}),
    ("post", f"{CLIMB}start/"): ("researcher", {}),
    ("post", f"{CLIMB}stop/"): ("researcher", {}),
    ("get", f"{CLIMB}members/"): ("viewer", None),
    ("put", f"{CLIMB}members/<username>/"): ("admin", {"role": "admin"}),
    ("delete", f"{CLIMB}members/<username>/"): ("admin", None),
    ("get", f"{CLIMB}jobs/"): ("viewer", None),
    ("post", f"{CLIMB}jobs/"): ("researcher", {"idea": "More."}),
    ("post", f"{CLIMB}preview/"): ("researcher", {"upload": "0", "edited_from": "0"}),
    ("get", f"{CLIMB}jobs/<job>/"): ("viewer", None),
    ("get", f"{CLIMB}jobs/<job>/diff/"): ("viewer", None),
    ("post", f"{CLIMB}jobs/<job>/cancel/"): ("researcher", {}),
    ("post", f"{CLIMB}jobs/<job>/retry/"): ("researcher", {}),
    ("post", f"{CLIMB}jobs/<job>/merge/"): ("admin", {}),
    ("post", f"{CLIMB}jobs/<job>/revert/"): ("admin", {}),
    ("post", f"{CLIMB}sync/"): (
        "admin",
        dict.fromkeys(["upload", "without_gains", "edited_from", "base", "upstream"], "0" * 40),
    ),
    ("get", f"{CLIMB}changes/"): ("viewer", None),
    ("get", f"{CLIMB}compare/"): ("viewer", None),
    ("get", f"{CLIMB}final/"): ("viewer", None),
    ("post", f"{CLIMB}final/"): ("researcher", {}),
    ("post", f"{CLIMB}prune/"): ("admin", {}),
    ("post", f"{CLIMB}checks/"): ("researcher", {}),
    ("delete", f"{CLIMB}checks/<run>/"): ("researcher", None),
    ("get", f"{CLIMB}runs/<run>/"): ("viewer", None),
    ("get", f"{CLIMB}runs/<run>/log/"): ("viewer", None),
}


def names(lab, owner):
    job = lab.outcome({"a.py": "LOSS = 1.0\n"})
    for route in ("/api/v1/", lab.route):
        ok(lab.api.put(f"{route}keys/openai/", {"key": "k"}))
    return {
        "owner": "owner",
        "slug": "test-climb",
        "username": "teammate",
        "job": job["id"],
        "run": job["runs"][0]["id"],
        "token": accounts.issue_token(owner, "spare")[0].id,
        "provider": "openai",
    }

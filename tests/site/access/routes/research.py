from django.test import override_settings

from tests.site.access.routes import CLIMB
from tests.support.lab import ok

API = {
    ("get", f"{CLIMB}research/"): ("viewer", None),
    ("post", f"{CLIMB}research/"): ("researcher", {"question": "What helps?"}),
    ("get", f"{CLIMB}research/<research>/"): ("viewer", None),
    ("get", f"{CLIMB}sources/"): ("viewer", None),
    ("get", f"{CLIMB}internet/"): ("viewer", None),
}
PAGES = {
    ("get", f"{CLIMB}research/<research>/"): ("viewer", None),
    ("do_stop", f"{CLIMB}research/<research>/"): ("researcher", None),
    ("do_retry", f"{CLIMB}research/<research>/"): ("researcher", None),
    ("get", f"{CLIMB}references/"): ("viewer", None),
}


def names(lab, owner):
    with override_settings(MODEL="local:unused"):
        return {"research": ok(lab.post("research/", question="What helps?"))["id"]}

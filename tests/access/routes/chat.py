from tests.access.routes import CLIMB
from tests.support.lab import ok

API = {
    ("post", f"{CLIMB}say/"): ("researcher", {"text": "Hello."}),
    ("get", f"{CLIMB}messages/"): ("viewer", None),
    ("post", f"{CLIMB}messages/"): ("viewer", {"text": "Hello."}),
    ("get", f"{CLIMB}messages/<message>/"): ("viewer", None),
}


def names(lab, owner):
    return {"message": ok(lab.post("say/", text="Hi."))["id"]}

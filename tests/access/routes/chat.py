from autolab.memory.facts.actions import writing
from tests.access.routes import CLIMB
from tests.support.lab import ok

FACT = {"text": "Trains on one GPU.", "category": "environments"}
# What is one person's own admits only them, and here that is the climb's owner.
API = {
    ("post", f"{CLIMB}say/"): ("researcher", {"text": "Hello."}),
    ("get", f"{CLIMB}messages/"): ("viewer", None),
    ("post", f"{CLIMB}messages/"): ("viewer", {"text": "Hello."}),
    ("get", f"{CLIMB}messages/<message>/"): ("viewer", None),
    ("get", f"{CLIMB}threads/"): ("viewer", None),
    ("post", f"{CLIMB}threads/"): ("viewer", {}),
    ("delete", f"{CLIMB}threads/<thread>/"): ("owner", None),
    ("get", f"{CLIMB}threads/<thread>/messages/"): ("owner", None),
    ("post", f"{CLIMB}threads/<thread>/messages/"): ("owner", {"text": "Hello."}),
    ("post", f"{CLIMB}threads/<thread>/branches/"): ("owner", {}),
    ("get", f"{CLIMB}facts/"): ("viewer", None),
    ("post", f"{CLIMB}facts/"): ("researcher", FACT),
    ("get", f"{CLIMB}facts/export/"): ("viewer", None),
    ("post", f"{CLIMB}facts/import/"): ("researcher", {"content": "Likes plots."}),
    ("get", f"{CLIMB}facts/switches/"): ("viewer", None),
    ("patch", f"{CLIMB}facts/switches/"): ("admin", {"use_account_memory": False}),
    ("get", "facts/"): ("outsider", None),
    ("post", "facts/"): ("outsider", FACT),
    ("get", "facts/export/"): ("outsider", None),
    ("post", "facts/import/"): ("outsider", {"content": "Likes plots."}),
    ("get", "facts/switches/"): ("outsider", None),
    ("patch", "facts/switches/"): ("outsider", {"learn": False}),
    ("get", "facts/proposals/"): ("outsider", None),
    ("post", "facts/proposals/<proposal>/accept/"): ("owner", {}),
    ("post", "facts/proposals/<proposal>/reject/"): ("owner", {}),
    ("get", "facts/documents/<document>/"): ("viewer", None),
    ("delete", "facts/documents/<document>/"): ("admin", None),
    ("post", "facts/documents/<document>/restore/"): ("researcher", {"version": 1}),
    ("put", "facts/<fact>/"): ("researcher", {"text": "The data is in /scratch."}),
    ("delete", "facts/<fact>/"): ("admin", None),
}


def names(lab, owner):
    fact, _ = writing.add(owner, lab.climb, "The data is in /data.", "environments")
    ok(lab.api.post("/api/v1/facts/import/", {"content": "Works with Ada."}))
    return {
        "message": ok(lab.post("say/", text="Hi."))["id"],
        "thread": ok(lab.post("threads/"))["id"],
        "proposal": ok(lab.api.get("/api/v1/facts/proposals/"))[0]["id"],
        "fact": fact.id,
        "document": fact.document_id,
    }

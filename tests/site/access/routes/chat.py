from autolab.climbs.models import Message
from autolab.memory.facts.actions import writing
from autolab.memory.facts.models import Fact, Proposal
from tests.site.access.routes import CLIMB
from tests.support.lab import ok

FACT = {"text": "Trains on one GPU.", "category": "environments"}
HELD, PROPOSAL = "f" * 16, "e" * 16  # Forms name them in their fields, so their ids must be known beforehand.
STEERING, REPLY, OFFER = "d" * 16, "c" * 16, "b" * 16
# What is one person's own admits only them, and here that is the climb's owner.
API = {
    ("post", f"{CLIMB}say/"): ("researcher", {"text": "Hello."}),
    ("get", f"{CLIMB}messages/"): ("viewer", None),
    ("post", f"{CLIMB}messages/"): ("viewer", {"text": "Hello."}),
    ("get", f"{CLIMB}messages/<message>/"): ("viewer", None),
    ("post", f"{CLIMB}messages/<reply>/offers/<offer>/"): ("owner", {"confirm": False}),
    ("get", f"{CLIMB}steering/"): ("viewer", None),
    ("delete", f"{CLIMB}steering/<message>/"): ("admin", None),
    ("get", f"{CLIMB}threads/"): ("viewer", None),
    ("post", f"{CLIMB}threads/"): ("viewer", {}),
    ("delete", f"{CLIMB}threads/<thread>/"): ("owner", None),
    ("get", f"{CLIMB}threads/<thread>/messages/"): ("owner", None),
    ("post", f"{CLIMB}threads/<thread>/messages/"): ("owner", {"text": "Hello."}),
    ("post", f"{CLIMB}threads/<thread>/branches/"): ("owner", {}),
    ("get", f"{CLIMB}facts/"): ("viewer", None),
    ("post", f"{CLIMB}facts/"): ("researcher", FACT),
    ("get", f"{CLIMB}facts/export/"): ("viewer", None),
    ("post", f"{CLIMB}facts/import/"): ("researcher", {"text": "Likes plots."}),
    ("get", f"{CLIMB}facts/settings/"): ("viewer", None),
    ("patch", f"{CLIMB}facts/settings/"): ("admin", {"use_account_memory": False}),
    ("get", "facts/"): ("outsider", None),
    ("post", "facts/"): ("outsider", FACT),
    ("get", "facts/export/"): ("outsider", None),
    ("post", "facts/import/"): ("outsider", {"text": "Likes plots."}),
    ("get", "facts/settings/"): ("outsider", None),
    ("patch", "facts/settings/"): ("outsider", {"learn": False}),
    ("get", "facts/proposals/"): ("outsider", None),
    ("post", "facts/proposals/<proposal>/accept/"): ("owner", {}),
    ("post", "facts/proposals/<proposal>/reject/"): ("owner", {}),
    ("get", "facts/documents/<document>/"): ("viewer", None),
    ("delete", "facts/documents/<document>/"): ("admin", None),
    ("post", "facts/documents/<document>/restore/"): ("researcher", {"version": 1}),
    ("put", "facts/<fact>/"): ("researcher", {"text": "The data is in /scratch."}),
    ("get", "facts/<fact>/traces/"): ("admin", None),
    ("delete", "facts/<fact>/"): ("admin", None),
}
DOCUMENT, THREAD = "memory/documents/<document>/", f"{CLIMB}chat/<thread>/"
PAGES = {
    ("get", f"{CLIMB}chat/"): ("viewer", None),
    ("do_ask", f"{CLIMB}chat/"): ("viewer", {"text": "Hello."}),
    ("do_say", f"{CLIMB}chat/"): ("researcher", {"text": "Hello."}),
    ("do_stop_steering", f"{CLIMB}chat/"): ("admin", {"message": STEERING}),
    ("do_branch", f"{CLIMB}chat/"): ("viewer", None),
    ("get", f"{CLIMB}chat/new/"): ("viewer", None),
    ("do_ask", f"{CLIMB}chat/new/"): ("viewer", {"text": "Hello."}),
    **{(verb, THREAD): ("owner", {"text": "Hello."}) for verb in ("get", "do_ask", "do_branch", "do_delete")},
    **{(verb, THREAD): ("owner", {"message": REPLY, "offer": OFFER}) for verb in ("do_confirm", "do_decline")},
    ("get", f"{CLIMB}memory/facts/"): ("viewer", None),
    ("do_add", f"{CLIMB}memory/facts/"): ("researcher", FACT | {"scope": "climb"}),
    ("do_export", f"{CLIMB}memory/facts/"): ("viewer", {"scope": "climb"}),
    ("do_share", f"{CLIMB}memory/facts/"): ("researcher", {"on": "1"}),
    ("do_use_account_memory", f"{CLIMB}memory/facts/"): ("admin", None),
    **{(verb, "account/memory/"): ("outsider", FACT) for verb in ("get", "do_add", "do_export")},
    **{(verb, "account/memory/import/"): ("outsider", {"notes": "Likes plots."}) for verb in ("get", "do_import")},
    **{(verb, "account/memory/settings/"): ("outsider", None) for verb in ("get", "do_save")},
    ("get", "account/memory/review/"): ("outsider", None),
    **{(verb, "account/memory/review/"): ("owner", {"proposal": PROPOSAL}) for verb in ("do_accept", "do_reject")},
    **{(verb, DOCUMENT + tab): ("viewer", None) for verb in ("get", "do_export") for tab in ("", "history/")},
    **{("do_delete", DOCUMENT + tab): ("admin", None) for tab in ("", "history/")},
    ("do_add", DOCUMENT): ("researcher", FACT),
    ("do_correct", DOCUMENT): ("researcher", {"fact": HELD, "text": "The data is in /scratch."}),
    ("do_forget", DOCUMENT): ("admin", {"fact": HELD}),
    ("do_restore", f"{DOCUMENT}history/"): ("researcher", {"version": 1}),
}


def names(lab, owner):
    fact, _ = writing.add(owner, lab.climb, "The data is in /data.", "environments")
    Fact.objects.create(id=HELD, document=fact.document, text="The logs are in /logs.", source="person", author=owner)
    ok(lab.api.post("/api/v1/facts/import/", {"text": "Works with Ada."}))
    Proposal.objects.update(id=PROPOSAL)
    Message.objects.filter(pk=ok(lab.post("say/", text="Hi."))["id"]).update(id=STEERING)
    thread = ok(lab.post("threads/"))["id"]
    private = {"climb": lab.climb, "thread_id": thread, "text": "Go wider."}
    asked = Message.objects.create(by="person", author=owner, **private)
    offer = {"kind": "offered", "id": OFFER, "text": "Steer.", "what": "steer", "arguments": {"meaning": ""}}
    Message.objects.create(id=REPLY, by="agent", reply_to=asked, actions=[offer], **private)
    return {
        "message": STEERING,
        "reply": REPLY,
        "offer": OFFER,
        "thread": thread,
        "proposal": PROPOSAL,
        "fact": fact.id,
        "document": fact.document_id,
    }

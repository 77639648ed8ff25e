from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import F

from autolab.climbs.engine.actions import sweep
from autolab.climbs.models import Thread
from tests.support.lab import client_of, ok
from tests.support.model import Say
from tests.support.snapshots import new_lab


class Person:
    """Someone's use of facts and chat in one climb, through the API."""

    def __init__(self, user, lab, model):
        self.user, self.lab, self.model, self.api = user, lab, model, client_of(user)

    def route(self, rest="", in_climb=False):
        return f"{self.lab.route if in_climb else '/api/v1/'}facts/{rest}"

    def add(self, text, category="environments", in_climb=False, **fields):
        return ok(self.api.post(self.route("", in_climb), {"text": text, "category": category, **fields}))

    def facts(self, **query):
        return ok(self.api.get(self.route("", in_climb=True), query))

    def texts(self, **query):
        return [fact["text"] for fact in self.facts(**query)]

    def correct(self, fact, text, **fields):
        return self.api.put(self.route(f"{fact['id']}/"), {"text": text, **fields})

    def forget(self, fact):
        return self.api.delete(self.route(f"{fact['id']}/"))

    def traces(self, fact):
        sections = ok(self.api.get(self.route(f"{fact['id']}/traces/")))
        return {section["kind"]: [item["text"] for item in section["items"]] for section in sections}

    def steering(self):
        return [message["steering_text"] for message in ok(self.api.get(f"{self.lab.route}steering/"))]

    def answer(self, reply, offer, confirm=True):
        return self.api.post(f"{self.lab.route}messages/{reply['id']}/offers/{offer['id']}/", {"confirm": confirm})

    def document(self, fact):
        return self.api.get(self.route(f"documents/{fact['document']}/"))

    def waiting(self):
        return ok(self.api.get(self.route("proposals/")))

    def decide(self, verb, proposal, **fields):
        return self.api.post(self.route(f"proposals/{proposal['id']}/{verb}/"), fields)

    def imports(self, content, in_climb=False, **fields):
        done = ok(self.api.post(self.route("import/", in_climb), {"text": content, **fields}))
        return {outcome: number for outcome, number in done["counts"].items() if number}

    def switch(self, in_climb=False, **switches):
        return ok(self.api.patch(self.route("settings/", in_climb), switches))

    def thread(self, **fields):
        return ok(self.api.post(f"{self.lab.route}threads/", fields))

    def say(self, text):
        return ok(self.api.post(f"{self.lab.route}say/", {"text": text}))

    def chat(self, text, *turns, thread=None, answer="Done."):
        """The model makes the calls of each turn, and then answers. Returns the reply."""
        self.model.will("chat", *turns, answer if callable(answer) else Say(text=answer))
        under = f"threads/{thread['id']}/" if thread else ""
        asked = ok(self.api.post(f"{self.lab.route}{under}messages/", {"text": text}))
        self.lab.work("chat")
        return ok(self.api.get(f"{self.lab.route}messages/{asked['id']}/"))["reply"]

    def is_shown(self, thread=None):
        """What the chat's model is given for them."""
        self.chat("Hello?", thread=thread)
        return self.model.requests[-1].text


@pytest.fixture
def lab(owner):
    """It has not started, since facts need no run."""
    return new_lab(owner, repeats=1)


@pytest.fixture
def me(owner, lab, model):
    return Person(owner, lab, model)


@pytest.fixture
def join(lab, model, teammate):
    def join(role="researcher"):
        ok(lab.api.put(f"{lab.route}members/teammate/", {"role": role}))
        return Person(teammate, lab, model)

    return join


@pytest.fixture
def idle(lab):
    def idle(minutes=31):
        Thread.objects.update(active_at=F("active_at") - timedelta(minutes=minutes))
        sweep.sweep()
        lab.work("learn")

    return idle


@pytest.fixture
def holders():
    """The tables in which some words can be found."""
    return lambda words: {m.__name__ for m in apps.get_models() if words.lower() in str([*m.objects.values()]).lower()}

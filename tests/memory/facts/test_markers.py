"""A marker takes every route in a random order, with a model that repeats it wherever it is shown it."""

import json
import random
import re

import pytest

from autolab.climbs.core.locks import locked
from autolab.climbs.models import Step, Thread
from autolab.climbs.steps.actions import steps
from autolab.memory.models import Summary
from tests.memory.facts.test_chat import remember
from tests.memory.facts.test_learning import fact as noticed
from tests.memory.facts.test_pages import browser_of
from tests.support.lab import ok
from tests.support.model import Say, call

MARKER = "Vexford"
FACT = f"I work at {MARKER} University."
SEARCHES = [call("search_conversations", words="university heard"), call("search_memory", words="university")]


def seeds(number, quick):
    return [seed if seed in quick else pytest.param(seed, marks=pytest.mark.slow) for seed in range(number)]


def echo(request):
    """It shares no word with the fact but the marker, so matching words could not find it."""
    return f"Heard of {MARKER}." if MARKER.lower() in request.text.lower() else "Heard nothing."


class Routes:
    """The ways in which a person's words travel."""

    def __init__(self, me, idle, seed):
        self.me, self.lab, self.model, self.idle, self.random = me, me.lab, me.model, idle, random.Random(seed)
        self.threads = [None, me.thread()]
        filings = [{"number": 1, "decision": "add"}]
        self.model.functions["curate"] = [call("file_facts", filings=filings)]
        self.model.functions["summarize"] = lambda request: [call("write_summary", worked=[echo(request)])]

    def ask(self, text, *turns, thread):
        return self.me.chat(text, *turns, thread=thread, answer=lambda request: Say(text=echo(request)))

    def any_thread(self):
        return self.random.choice(self.threads)

    def new_thread(self):
        self.threads.append(self.me.thread())
        return self.threads[-1]

    def chat(self):
        self.ask("What do you know?", *self.random.choice([[], [SEARCHES]]), thread=self.any_thread())

    def search_from_a_new_thread(self):
        self.ask("Look it up.", SEARCHES, thread=self.new_thread())

    def branch(self):
        thread = self.any_thread() or ok(self.me.api.get(f"{self.lab.route}threads/"))[0]
        self.threads.append(ok(self.lab.post(f"threads/{thread['id']}/branches/")))

    def delete_a_thread(self):
        if len(self.threads) > 2:
            thread = self.threads.pop(self.random.randrange(1, len(self.threads)))
            ok(self.me.api.delete(f"{self.lab.route}threads/{thread['id']}/"))

    def steer(self):
        self.ask("Do as you said.", lambda request: [call("steer", meaning=echo(request))], thread=self.any_thread())

    def summarize(self):
        with locked(self.lab.climb.id) as climb:
            steps.schedule(climb, Step.Kind.SUMMARIZE)
        self.lab.work("summarize")

    def learn(self, *facts):
        self.model.functions["notice"] = [call("note_facts", facts=facts)]
        for _ in self.threads:
            self.idle()

    def take(self, routes):
        for route in self.random.sample(routes, len(routes)):
            route()


def plant_in_chat(routes, category):
    routes.ask(f"Remember that {FACT}", remember(FACT, category=category), thread=routes.new_thread())


def plant_by_learning(routes, category):
    routes.ask(f"My days at {MARKER} University are all work.", thread=routes.new_thread())
    routes.learn(noticed(FACT, f"{MARKER} University", category))


def plant_by_steering(routes, category):
    routes.me.say(f"{FACT} Try a wider model.")
    routes.learn(noticed(FACT, category=category))


def plant_by_import(routes, category):
    routes.me.imports(f"## {category}\n{FACT}")
    ok(routes.me.decide("accept", routes.me.waiting()[0]))


PLANTS = [plant_in_chat, plant_by_learning, plant_by_steering, plant_by_import]


@pytest.mark.parametrize("seed", seeds(12, quick={0, 3}))
def test_a_forgotten_marker_is_in_no_later_prompt_search_title_or_export(me, model, idle, seed):
    routes = Routes(me, idle, seed)
    category = routes.random.choice(["profile", "areas"])
    others = [me.add("Has four GPUs.", category)["text"], me.add("Uses viridis.", "preferences")["text"]]
    PLANTS[seed % len(PLANTS)](routes, category)
    (fact,) = me.facts(search=MARKER)
    exported = json.dumps(ok(me.api.get(me.route("export/"))))
    others.append(me.add("Runs Slurm.", category)["text"])
    restore = me.route(f"documents/{fact['document']}/restore/")

    def correct_and_restore():
        ok(me.correct(fact, f"I teach at {MARKER} College."))
        routes.chat()
        ok(me.api.post(restore, {"version": 2}))

    def import_again():
        me.imports(f"{FACT[:-1]} these days.")

    routes.search_from_a_new_thread()
    routes.take([routes.chat, routes.branch, routes.steer, routes.summarize, correct_and_restore, import_again])
    routes.take([routes.search_from_a_new_thread, routes.branch, routes.delete_a_thread, routes.summarize])
    assert any(f"Heard of {MARKER}" in request.text for request in model.requests)
    steering = [text.replace(f"{FACT} ", "") for text in me.steering()]

    ok(me.forget(fact))
    model.requests.clear()
    ok(me.api.post(restore, {"version": 3}))
    assert me.imports(exported) == {"known": 2, "excluded": 1}
    routes.take([routes.branch, routes.summarize, routes.learn])
    for thread in routes.threads:
        routes.ask("What do you know?", SEARCHES, thread=thread)
    later = [
        *(request.text for request in model.requests),
        *Thread.objects.values_list("title", flat=True),
        *Summary.objects.values_list("text", flat=True),
        *map(str, [me.facts(search=MARKER), me.waiting(), ok(me.document(fact)), ok(me.api.get(me.route("export/")))]),
    ]
    assert [found for text in later for found in re.findall(f".*{MARKER}.*", text, re.I)] == []
    assert (me.texts(), me.steering()) == (others, steering)


@pytest.mark.parametrize("seed", seeds(6, quick={0}))
def test_a_private_marker_reaches_no_other_member_until_it_is_confirmed(me, lab, model, idle, join, seed):
    routes, teammate = Routes(me, idle, seed), join("admin")
    ok(lab.change(internet=True))
    me.switch(in_climb=True, use_account_memory=bool(seed % 2))
    climbs, routes.threads = me.add("I work at home.", "profile", in_climb=True), [me.thread()]
    replies = []

    def saying(*calls):
        return lambda: replies.append(routes.ask(FACT, list(calls), thread=routes.any_thread()))

    saying(*remember(FACT, only_this_climb=True))()
    routes.take(
        [
            saying(*remember(FACT, category="profile")),
            saying(call("correct_fact", id=climbs["id"], text=FACT, quote=FACT)),
            saying(call("steer", meaning=FACT), call("save_memory", text=FACT)),
            saying(call("queue_experiment", name=MARKER, idea=FACT), call("start_research", question=FACT)),
            lambda: routes.learn(noticed(f"Is at {MARKER}.", MARKER, only_this_climb=True)),
            routes.branch,
            routes.search_from_a_new_thread,
            routes.summarize,
        ]
    )

    def seen_by_teammate():
        model.requests.clear()
        routes.summarize()
        routes.ask("What do you know?", SEARCHES, thread=None)
        for thread in (None, teammate.thread()):
            teammate.chat("What do you know?", SEARCHES, thread=thread)
        listings = ["facts/", "facts/export/", "jobs/", "memories/", "messages/", "threads/", "steering/", "status/"]
        pages = ["", "chat/", "memory/", "memory/facts/", "jobs/"]
        browser, home = browser_of(teammate), lab.climb.get_absolute_url()
        return [
            *(request.text for request in model.requests),
            *(str(ok(teammate.api.get(lab.route + listing))) for listing in listings),
            *(browser.get(home + page).text for page in pages),
            str([teammate.waiting(), ok(teammate.document(climbs)), *lab.climb.events.values()]),
        ]

    assert [found for text in seen_by_teammate() for found in re.findall(f".*{MARKER}.*", text, re.I)] == []
    reply = routes.random.choice([reply for reply in replies if reply["actions"][0]["kind"] == "offered"])
    ok(me.answer(reply, reply["actions"][0]))
    assert MARKER in str(seen_by_teammate())

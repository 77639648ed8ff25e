"""People of every role do things in any order. After each step, the record must say what main holds.

Each submission adds a file of its own, so main's tree shows which changes it holds without asking the record.
FUZZ_EXAMPLES sets how many histories are tried, and FUZZ_SEED which.
"""

import json
import os
import re
import tempfile
from collections import Counter
from pathlib import Path

from django.conf import settings as django_settings
from django.core.cache import cache
from django.db import transaction
from hypothesis import HealthCheck, Phase, event, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from autolab.cli import views
from autolab.climbs.accounts.actions import accounts
from autolab.climbs.engine.actions import totalling
from autolab.climbs.models import User
from autolab.climbs.progress.queries.score_history import levels_of
from autolab.common.figures import figures
from tests.support.lab import FILES, client_of, ok, upload
from tests.support.pages import Visitor, words
from tests.support.recounts import check_against_a_recount
from tests.support.snapshots import new_lab, started_lab

CLIMB = {"repeats": 2, "protect": ["judge*"], "tune": ["train.py:LOSS=1.0..9.0"]}
STEPS_BEFORE_START = 4
ROLES = ("viewer", "researcher", "admin", "owner")
SETTINGS = (
    {"metric": "other"},  # Its baseline fails until main has a file that prints it.
    {"metric": "loss"},
    {"run": "python train.py LOSS=-1.0"},
    {"run": "python train.py"},
    {"prep": "make"},
    {"constraints": "Be brief."},
)
EFFECTS = {"gain": "LOSS = -2.0\n", "harm": "LOSS = 0.5\n", "mend": "PRINTS other\n", "crash": "CRASH\n"}

# The values of each argument. One that is listed twice is twice as likely.
ANYONE = ("researcher", "researcher", "researcher", "admin", "owner", "viewer")
MOSTLY_ADMINS = (*("admin", "owner") * 4, "researcher", "viewer")
RECENT = (0, 0, 0, 1, 1, 2, 3, 5)
RUNS = (99, 99, 99, 99, 0, 1, 2)
"""How many runs end before the next person acts."""
SUBMISSIONS = {
    "effect": ("gain", "gain", "gain", "harm", "harm", "mend", "crash"),
    "stem": ("change",) * 5 + ("judge",),
    "habit": ("goes on", "goes on", "goes on", "pulls", "sends it alone", "undoes the last"),
}
ACTIONS = [
    *[("submit", {"role": ANYONE, **SUBMISSIONS})] * 5,
    *[("revert", {"role": MOSTLY_ADMINS, "which": RECENT})] * 5,
    *[("merge", {"role": MOSTLY_ADMINS, "which": RECENT})] * 3,
    ("retry", {"role": ANYONE, "which": RECENT}),
    ("cancel", {"role": ANYONE, "which": RECENT}),
    ("submit_two_gains_at_once", {"role": ANYONE}),
    ("mend_the_baseline_after_a_new_metric", {"role": MOSTLY_ADMINS}),
    ("let_the_tuner_try", {"role": ANYONE}),
    ("change_settings", {"role": MOSTLY_ADMINS, "change": SETTINGS}),
    ("push", {"role": MOSTLY_ADMINS}),
]


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        django_settings.DATA_DIR = Path(tempfile.mkdtemp(dir=django_settings.SCRATCH))
        cache.clear()

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    @initialize(random=st.randoms(use_true_random=True))
    def begin(self, random):
        self.random, is_started = random, random.random() < 0.7
        owner = User.objects.get(username="owner")
        self.lab = lab = (started_lab if is_started else new_lab)(owner, **CLIMB)
        self.machine = lab.machines[0] if is_started else lab.attach()
        self.api = {role: client_of(User.objects.get(username=role)) for role in ROLES}
        for role in ROLES[:-1]:
            ok(lab.api.put(f"{lab.route}members/{role}/", {"role": role}))
        self.visitor = Visitor(User.objects.get(username="viewer"), lab.climb.get_absolute_url())
        self.main = lab.status()["main"]
        self.folders = dict.fromkeys(ROLES, self.main)
        self.file_of, self.pushed, self.names, self.steps = {}, set(), 0, 0
        self.push(random.choice(MOSTLY_ADMINS), runs=0)

    def ask(self, role, needs, route, method="post", **body):
        """The reply, or None if it was refused. A role that is too low always is."""
        reply = getattr(self.api[role], method)(self.lab.route + route, body)
        assert reply.status_code in ((200, 201, 400, 403) if ROLES.index(role) >= ROLES.index(needs) else (403,))
        return reply.json() if reply.status_code < 300 else None

    def new_name(self, stem):
        self.names += 1
        return f"{stem}{self.names}.py"

    def go_on(self, runs):
        self.steps += 1
        if self.steps == STEPS_BEFORE_START:
            ok(self.lab.post("start/"))
        for _ in range(runs):
            self.lab.work()
            self.check_the_move()
            levels_of([self.lab.climb])  # As a page that is open meanwhile does, while runs have yet to end.
            if not (run := self.machine.claim()):
                break
            prints_it = run["metric"] == "loss" or EFFECTS["mend"] in self.lab.files(run["commit"]).values()
            ok(self.machine.finish(run, **({} if prints_it else {"ending": "no_metric", "exit_code": 0})))
        self.lab.work()
        self.check_the_move()

    @rule()
    def somebody_acts(self):
        """Hypothesis favours simple values and leaves rules out, so in a few histories it would hardly ever revert."""
        name, choices = self.random.choice(ACTIONS)
        arguments = {key: self.random.choice(values) for key, values in (choices | {"runs": RUNS}).items()}
        note(f"{name} {arguments}")
        getattr(self, name)(**arguments)

    def submit(self, role, effect, stem, habit, runs):
        on = self.main if habit == "pulls" else self.folders[role]
        files, name = self.lab.files(on), self.new_name(stem)
        job = self.lab.climb.revisions.filter(commit=on).last()
        if habit == "undoes the last" and not job.became_main_at and job.base:
            files.pop(max(files.keys() - self.lab.files(job.base.commit).keys(), default=""), None)
        sent = {"upload": upload(self.api[role], files | {name: EFFECTS[effect]}), "edited_from": on}
        if job := self.ask(role, "researcher", "jobs/", **sent, name=name, alone=habit == "sends it alone"):
            self.file_of[job["id"]], self.folders[role] = name, job["commit"]
            others = self.lab.files(job["commit"]).keys() - self.lab.files(job["base"]).keys() - {name}
            assert {self.file_of[each] for each in job["contains"]} == others
            event(f"submitted a {job['origin']}'s job{' that contains others' * bool(others)}")
        self.go_on(runs)

    def submit_two_gains_at_once(self, role, runs):
        for habit in ("pulls", "goes on"):
            self.submit(role, "gain", "change", habit, runs=0)
        for run in [run for _ in range(2) if self.lab.climb.metric == "loss" and (run := self.machine.claim())]:
            ok(self.machine.finish(run))
        self.go_on(runs)

    def mend_the_baseline_after_a_new_metric(self, role, runs):
        self.change_settings(role, SETTINGS[0], runs=99)
        self.submit("researcher", "mend", "judge", "pulls", runs=1)  # A protected file must not get in this way.
        self.submit("researcher", "mend", "change", "goes on", runs)

    def let_the_tuner_try(self, role, runs):
        if self.ask(role, "researcher", "", "patch", autogen=True):
            self.go_on(2)
            ok(self.lab.change(autogen=False))
        self.go_on(runs)

    def act(self, role, needs, verb, which, wanted, runs):
        jobs = self.lab.jobs()[::-1]
        if jobs := [job for job in jobs if wanted(job)] or jobs:
            self.ask(role, needs, f"jobs/{jobs[which % len(jobs)]['id']}/{verb}/")
        self.go_on(runs)

    def merge(self, role, which, runs):
        self.act(
            role, "admin", "merge", which, lambda job: job["base"] and job["ended_at"] and not job["in_main"], runs
        )

    def revert(self, role, which, runs):
        if which == 1:  # So that there is a later merge, which the revert must keep.
            self.submit("researcher", "gain", "change", "pulls", runs=99)
        self.act(role, "admin", "revert", which, lambda job: job["in_main"], runs)

    def retry(self, role, which, runs):
        self.act(role, "researcher", "retry", which, lambda job: job["base"] and not job["in_main"], runs)

    def cancel(self, role, which, runs):
        self.act(role, "researcher", "cancel", which, lambda job: not job["ended_at"], runs)

    def change_settings(self, role, change, runs):
        self.ask(role, "admin", "", "patch", **change)
        self.go_on(runs)

    def push(self, role, runs):
        name = self.new_name("pushed")
        files = upload(self.api[role], self.lab.files(self.folders[role]) | {name: "\n"})
        if pushed := self.ask(role, "admin", "push/", upload=files, edited_from=self.folders[role]):
            self.pushed.add(name)
            self.folders[role] = self.main = pushed["main"]
            event("pushed")
        self.go_on(runs)

    def check_the_move(self):
        """Files leave main only by a revert, a revert undoes just its merge, and protected files need an admin."""
        main = self.lab.climb.main
        if main.commit == self.main:
            return
        self.main, job = main.commit, main.job
        before, after = (self.lab.files(revision.commit).keys() for revision in (main.base, main))
        event(f"main moved by a {job.origin}'s job{' that contains others' * bool(job.contains)}")
        if any(name.startswith("judge") for name in before ^ after):
            assert (job.author or job.sources.get().author).username in ("admin", "owner")
        assert before - after <= {self.file_of.get(each) for each in job.removes}
        if job.origin == "revert" and (target := job.sources.get()).status == "merged" and not target.merged_in_id:
            without, with_it = (self.lab.files(revision.commit).keys() for revision in (target.code.base, target.code))
            assert after == (before - (with_it - without)) | (without - with_it)
            event(f"reverted a {target.origin}'s job")

    @invariant()
    def the_record_says_what_main_holds_and_every_view_agrees(self):
        if self.steps % 3 == 0:
            totalling.catch_up(self.lab.climb.id)
        check_against_a_recount(self.lab.climb)
        jobs, status, files = self.lab.jobs(), self.lab.status(), self.lab.files()
        held = [job for job in jobs if job["in_main"]]
        assert files.keys() == {*FILES, *self.pushed, *(self.file_of[j["id"]] for j in held if j["id"] in self.file_of)}
        tuned = [job["values"]["train.py:LOSS"] for job in held if job["values"]] or [5.0]
        assert float(files["train.py"].partition("=")[2]) in tuned
        for job in (job for job in jobs if job["origin"] != "baseline"):
            assert job["in_main"] == bool((job["status"] == "merged" or job["merged_in"]) and not job["reverted_in"])
        rows = json.loads(self.lab.api.get(f"{self.lab.route}export/json/").content)
        assert [row["id"] for row in rows if row["in_main"]] == [job["id"] for job in held]

        page, report = self.visitor.page(), self.lab.api.get(f"{self.lab.route}report/").text
        self.check_counts(jobs, status, page, report)
        self.check_scores(status, words(page.get_element_by_id("score")), report)
        unhelpful = report.partition("## What did not help\n")[2].partition("\n## ")[0]
        assert not any(f"(`{job['id'][:8]}`)" in unhelpful for job in held)

    def check_counts(self, jobs, status, page, report):
        ideas = [j for j in jobs if j["origin"] in ("person", "tuner") and j["ended_at"] and j["status"] != "cancelled"]
        outcomes = Counter("merged" if j["in_main"] else "reverted" if j["reverted_in"] else j["status"] for j in ideas)
        assert status["tally"]["experiments"] == outcomes
        for text in (views.tally(status), words(page.get_element_by_id("experiments")), report.partition("\n## ")[0]):
            said = {word: int(number) for number, word in re.findall(r"(\d+) (merged|reverted|failed)", text)}
            assert all(said.get(word, 0) == outcomes[word] for word in ("merged", "reverted", "failed")), text

        movers = set(re.findall(r"Experiment: (\w+)", self.lab.climb.repository.line("log", status["main"])))
        moved = sorted(
            (j for j in jobs if j["id"] in movers and j["origin"] != "baseline"), key=lambda j: j["ended_at"]
        )
        merges = [job for job in moved if job["origin"] != "revert"]
        assert (status["tally"]["merges"], status["tally"]["reverts"]) == (len(merges), len(moved) - len(merges))
        assert re.findall(r"^### \d+\. .*\(`(\w+)`\)$", report, re.MULTILINE) == [job["id"][:8] for job in merges]
        for mark in page.xpath("//*[@id='chart']//a[contains(@class, 'merge') and not(contains(@class, 'point'))]"):
            job = merges[int(mark.xpath("text/text()")[0]) - 1]
            assert (job["id"] in mark.get("href"), "reverted" not in mark.get("class")) == (True, job["in_main"])

    def check_scores(self, status, tile, report):
        climb = self.lab.climb
        if status["best"] is None:
            assert ("No score yet" in tile, "There is no score yet." in report) == (True, True)
        elif climb.baseline is None or climb.main.draft == climb.baseline.draft:
            assert ("The baseline" in tile, "**, the baseline," in report) == (True, True)
        else:
            headline = " → ".join(figures(status["baseline"], status["best"]))
            assert (headline in tile, headline in report) == (True, True)
            assert (climb.run_command, climb.prep_command) == (climb.baseline.run_command, climb.baseline.prep_command)


def test_main_holds_what_the_record_says_whatever_people_do(owner):
    for role in ROLES[:-1]:
        accounts.add_user(role)
    options = settings(
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", "2")),
        stateful_step_count=22,
        phases=[Phase.generate],  # A history takes seconds, so shrinking one would take an hour.
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(os.environ.get("FUZZ_SEED", "0"))(History), settings=options)

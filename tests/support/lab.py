"""A climb in this process: the real API, database, git and steps, with the test standing where a node would."""

import random
import re
from urllib.parse import urlencode

from django.utils import timezone
from rest_framework.test import APIClient

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.engine import worker
from autolab.climbs.models import Climb, Step
from autolab.common import protocol
from tests.support.bundles import bundle_of

FILES = {"train.py": "LOSS = 5.0\n", "a.py": "LOSS = 0.0\n", "b.py": "LOSS = 0.0\n", "c.py": "LOSS = 0.0\n"}
NOISE = 0.1
_FILES_OF = {}


def client_of(user):
    return client_with(accounts.issue_token(user, "test")[1])


def client_with(token):
    client = APIClient(SERVER_NAME="localhost")
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")
    client.token = token
    return client


def ok(response):
    assert response.status_code < 300, response.content
    return response.json() if response.content else None


def refusal(response, status=400):
    assert response.status_code == status, response.content
    return response.json()["detail"]


def upload(client, files):
    return ok(client.post("/api/v1/uploads/", bundle_of(files), content_type="application/octet-stream"))["upload"]


class Machine:
    """A node's side of the protocol. A program's score is the sum of the LOSS lines in its files, plus noise."""

    def __init__(self, lab, name="box", slots=1, cpu="Test CPU", gpus=None, labels=(), offset=0.0, **more):
        self.lab, self.gpus, self.offset, self.holding = lab, gpus or {}, offset, {}
        facts = {"name": name, "identity": name, "slots": slots, "cpu": cpu, "gpus": self.gpus, "labels": labels}
        registration = {"protocol": protocol.VERSION, "projects": [lab.project], **facts, **more}
        route = "/api/v1/nodes/join/" if "join_token" in more else "/api/v1/nodes/"
        self.api = client_with(ok(lab.api.post(route, registration))["token"])

    def claim(self):
        taken = {gpu for run in self.holding.values() for gpu in run["gpus"]}
        offer = {"free_gpus": [gpu for gpu in self.gpus if gpu not in taken], "holding": list(self.holding)}
        run = ok(self.api.post("/api/v1/node/claim/", offer))
        if run:
            self.holding[run["run"]] = run
        return run

    def heartbeat(self, *runs):
        return ok(self.api.post("/api/v1/node/heartbeat/", {"attempts": {r["run"]: r["attempt"] for r in runs}}))[
            "lost"
        ]

    def log(self, run, offset, chunk):
        route = f"/api/v1/node/runs/{run['run']}/log/?attempt={run['attempt']}&offset={offset}"
        return self.api.post(route, chunk, content_type="application/octet-stream")

    def upload(self, run, path, content):
        route = f"/api/v1/node/runs/{run['run']}/artifacts/?{urlencode({'attempt': run['attempt'], 'path': path})}"
        return self.api.post(route, content, content_type="application/octet-stream")

    def finish(self, run, **report):
        self.holding.pop(run["run"], None)
        report = {"attempt": run["attempt"], **(report or self.outcome_of(run))}
        return self.api.post(f"/api/v1/node/runs/{run['run']}/finish/", report)

    def outcome_of(self, run):
        code = "\n".join(self.lab.files(run["commit"]).values()) + "\n" + run["run_command"]
        if "CRASH" in code or (run["seed"] % 2 and "FLAKY" in code):
            return {"ending": "crashed", "exit_code": 1, "detail": "RuntimeError: boom"}
        if "SILENT" in code:
            return {"ending": "no_metric", "exit_code": 0, "measurement": {"metrics": {"acc": 0.5, "step": 3}}}
        score = sum(map(float, re.findall(r"(?<!\w)LOSS ?= ?(-?[\d.e-]+\d)", code))) + self.offset
        score += random.Random(run["seed"]).gauss(0, self.lab.noise)
        limited = {name.lower(): float(value) for name, value in re.findall(r"(MEMORY) = ([\d.]+)", code)}
        unmet = ["verify was FAIL"] if "WRONG" in code else []
        measurement = {"score": score, "line": f"loss: {score}", "resolution": 1e-6, "limited": limited, "unmet": unmet}
        return {"ending": "scored", "exit_code": 0, "measurement": measurement}


class Lab:
    def __init__(self, owner, files=FILES, noise=NOISE, **settings):
        self.api, self.noise, self.machines = client_of(owner), noise, []
        goal = {"name": "Test climb", "objective": "minimize loss", "metric": "loss", "direction": "minimize"}
        fields = goal | {"run": "python train.py", "autogen": False} | settings
        self.created = ok(
            self.api.post("/api/v1/climbs/", fields | ({"upload": upload(self.api, files)} if files else {}))
        )
        self.project = self.created["project"]
        self.route = f"/api/v1/climbs/{self.project}/"

    @property
    def climb(self):
        owner, slug = self.project.split("/")
        return Climb.objects.get(owner__username=owner, slug=slug)

    def attach(self, **facts):
        self.machines.append(Machine(self, **facts))
        return self.machines[-1]

    def post(self, route, **body):
        return self.api.post(self.route + route, body)

    def change(self, **settings):
        return self.api.patch(self.route, settings)

    def status(self):
        return ok(self.api.get(f"{self.route}status/"))

    def jobs(self, **having):
        jobs = reversed(ok(self.api.get(f"{self.route}jobs/?limit=500")))
        return [job for job in jobs if having.items() <= job.items()]

    def job(self, job):
        return ok(self.api.get(f"{self.route}jobs/{job['id']}/"))

    def act(self, verb, job):
        return self.post(f"jobs/{job['id']}/{verb}/")

    def files(self, commit=None):
        commit = commit or self.climb.main.commit
        if commit not in _FILES_OF:
            git = self.climb.repository
            _FILES_OF[commit] = {
                path: git.read_blob(e.blob).decode("latin-1") for path, e in git.entries(commit).items()
            }
        return dict(_FILES_OF[commit])

    def try_to_submit(self, changes, on=None, **fields):
        on = on or self.climb.main.commit
        return self.post("jobs/", upload=upload(self.api, self.files(on) | changes), edited_from=on, **fields)

    def submit(self, changes, **fields):
        return ok(self.try_to_submit(changes, **fields))

    def work(self, *only):
        """Do every step that is due, as the workers would."""
        for _ in range(300):
            due = Step.objects.filter(status="waiting", due_at__lte=timezone.now(), kind__in=only or Step.Kind.values)
            before = list(due.values_list("id", "attempt"))
            for step_id, _ in before:
                worker.work_on(step_id)
            if list(due.values_list("id", "attempt")) == before:
                crashed = Step.objects.filter(crashes__gt=0).first()
                assert crashed is None or getattr(self, "expects_crashes", False), crashed.problem
                return
        raise AssertionError("the steps never came to rest")

    def work_once(self, kind):
        worker.work_on(Step.objects.get(kind=kind, status="waiting").pk)

    def run_one(self):
        """Have a machine execute the next run, if there is one."""
        for machine in self.machines:
            if run := machine.claim():
                ok(machine.finish(run))
                return run
        return None

    def settle(self, until=lambda: False):
        for _ in range(300):
            self.work()
            if until() or not self.run_one():
                return self
        raise AssertionError("the runs never came to an end")

    def start(self):
        if not self.machines:
            self.attach()
        ok(self.post("start/"))
        return self.settle()

    def outcome(self, changes, **fields):
        job = self.submit(changes, **fields)
        return self.settle().job(job)

    def scoring(self, noises_better):
        """A report of a run that beats main by this many standard deviations."""
        status = self.status()
        return {"ending": "scored", "measurement": {"score": status["best"] - noises_better * status["noise"]}}

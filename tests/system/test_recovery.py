"""Killing and freezing the server's parts, on both stacks. Leases are six seconds here."""

import contextlib
import itertools
import signal
import threading
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.support import faults
from tests.support.audit import faults_in_history, jobs_of, log_of
from tests.support.model import ScriptedModel, call
from tests.support.services import Redis
from tests.support.site import GOAL, PROJECT, Folder, Site, SplitSite, kill_tree
from tests.support.waiting import eventually

EDIT = call("edit_file", path="config.py", old="1.0", new="1.0 + 1.0")
_numbers = itertools.count()


def stacks(*names):
    """The tests of one stack share a server, and so a test process."""
    each = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("server", each, indirect=True)


on_both, on_embedded, on_split = stacks("embedded", "split"), stacks("embedded"), stacks("split")


@pytest.fixture(scope="module")
def servers(request, tmp_path_factory):
    """Each stack's server, started when it is first asked for."""
    started = {}

    def server_of(stack):
        if stack not in started:
            started[stack] = _start(stack, tmp_path_factory.mktemp(stack), request, cleanup)
        return started[stack].start()

    with contextlib.ExitStack() as cleanup:
        yield server_of


def _start(stack, folder, request, cleanup):
    model = cleanup.enter_context(contextlib.closing(ScriptedModel()))
    env = {"AUTOLAB_LEASE_S": "6", "AUTOLAB_MODEL_URL": f"{model.url}/v1", **faults.environment(folder / "faults")}
    if stack == "split":
        redis = cleanup.enter_context(contextlib.closing(Redis().start()))
        site = SplitSite(folder, request.getfixturevalue("postgres"), redis, **env)
    else:
        site = Site(folder, **env)
    site.model, site.faults = model, folder / "faults"
    return cleanup.enter_context(contextlib.closing(site))


@pytest.fixture
def server(request, servers):
    site = servers(request.param)
    before = len(site.processes)
    yield site
    for fault in site.faults.iterdir():
        fault.unlink()
    site.model.requests.clear()
    site.model.queues.clear()
    site.stop(*(process for process in site.processes[before:] if process not in site.parts.values()))
    for (climb,) in site.start().query("SELECT slug FROM climbs_climb"):
        site.api.request("DELETE", f"climbs/{site.api.get('me/')['username']}/{climb}/")


def climbing(site, *settings):
    folder = Folder(site, site.folder / f"climb-{next(_numbers)}").write(PROJECT)
    folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", *GOAL, *settings)
    folder.node = folder.serve()
    folder.status_when(lambda status: status["counts"]["merged"])
    return folder


def with_agent(site):
    return climbing(site, "--model", "local:scripted")


def ended(folder, job):
    return folder.job_when(job, lambda now: now["ended_at"])


def submit_gated(folder):
    """A run that counts its executions, and ends when the gate file appears."""
    gate, count = folder.path.with_suffix(".gate"), folder.path.with_suffix(".count")
    command = f"echo x >> {count}; echo before; while [ ! -e {gate} ]; do sleep 0.1; done; echo val_loss: 9"
    job = folder.json("submit", "--run", command)
    eventually(count.exists)
    return job, gate, count


def ran_once_and_reported(folder, job, count):
    (run,) = ended(folder, job)["runs"]
    return (run["score"], run["attempt"], count.read_text(), log_of(folder, run)) == (
        9,
        1,
        "x\n",
        "before\nval_loss: 9\n",
    )


class Hanging:
    """A reply that the model keeps thinking about."""

    def __init__(self):
        self.asked, self.released = threading.Event(), threading.Event()

    def __call__(self, _):
        self.asked.set()
        self.released.wait()
        return [call("finish")]


def assert_made_once(folder, job, code_calls):
    model = folder.site.model
    assert ended(folder, job)["status"] == "merged"
    assert "+RATE = 1.0 + 1.0\n" in folder.get(f"jobs/{job['id']}/diff/")["diff"]
    assert (len(model.asked("code")), len(jobs_of(folder))) == (code_calls, 2)
    eventually(lambda: not faults_in_history(folder), "a whole history")


@on_split
@pytest.mark.parametrize("fault", ["restarted empty", "frozen"])
def test_requests_are_answered_without_redis_and_each_step_then_completes_once(server, fault):
    folder = with_agent(server)
    server.model.will("code", [EDIT], [call("finish")])
    with server.redis.frozen() if fault == "frozen" else server.redis.stopped():
        job = folder.post("jobs/", idea="Raise the rate.")
        eventually(lambda: "worker has taken a message" in server.health().text)
        assert folder.get(f"jobs/{job['id']}/")["status"] == "queued"
    assert_made_once(folder, job, code_calls=2)
    assert len(server.model.asked("analyze")) == 1
    eventually(lambda: server.health().ok)


@on_split
def test_work_goes_on_after_postgresql_restarts(server):
    folder = climbing(server)
    job, gate, count = submit_gated(folder)
    with server.postgres.stopped():
        gate.touch()
        eventually(lambda: "scored 9" in folder.node.log())
    eventually(lambda: server.health().ok)
    assert ran_once_and_reported(folder, job, count)


def is_asking(worker, model):
    return any(link.raddr and link.raddr.port == model.server.server_port for link in worker.net_connections())


@on_split
def test_a_worker_that_is_killed_mid_step_repeats_one_model_call_and_no_effect(server):
    folder, coding, analyzing = with_agent(server), Hanging(), Hanging()
    server.model.will("code", [EDIT], coding, [call("finish")])
    server.model.will("analyze", analyzing, [call("submit_analysis", explanation="Better.", lesson="Go higher.")])
    job = folder.post("jobs/", idea="Raise the rate.")
    for reply in (coding, analyzing):
        eventually(reply.asked.is_set)
        for worker in filter(
            lambda worker: is_asking(worker, server.model), server.children_named("--queues=thinking")
        ):
            worker.kill()
        reply.released.set()
    assert_made_once(folder, job, code_calls=3)
    assert server.query("SELECT SUM(workers_lost) FROM climbs_step WHERE kind IN ('code', 'analyze')") == [(2,)]
    assert server.query("SELECT COUNT(*) FROM memory_memory WHERE text LIKE '%Go higher.%'") == [(1,)]


@on_embedded
@pytest.mark.slow
def test_a_server_that_is_stopped_hands_its_steps_back_and_counts_no_crash(server):
    folder, coding = with_agent(server), Hanging()
    server.model.will("code", [EDIT], coding, [call("finish")])
    job = folder.post("jobs/", idea="Raise the rate.")
    eventually(coding.asked.is_set)
    server.stop(server.server)
    coding.released.set()
    assert server.query("SELECT status, crashes FROM climbs_step WHERE kind = 'code'") == [("waiting", 0)]
    server.start()
    assert_made_once(folder, job, code_calls=3)


@on_both
def test_doubled_messages_and_a_second_beat_change_nothing(server):
    (server.faults / "double").touch()
    second_beat = server.spawn("server", "--only", "beat")
    folder = with_agent(server)
    server.model.will("code", [EDIT], [call("finish")])
    eventually(lambda: "AutoLab is running" in second_beat.log())
    assert_made_once(folder, folder.post("jobs/", idea="Raise the rate."), code_calls=2)
    steps = server.query("SELECT kind, attempt FROM climbs_step WHERE kind IN ('code', 'analyze') ORDER BY id")
    assert steps == [("code", 1), ("analyze", 1)]


@on_embedded
def test_a_step_that_always_crashes_asks_for_help_and_other_climbs_carry_on(server):
    cursed = climbing(server)
    curse = server.faults / f"crash {cursed.path.name}"
    curse.touch()
    job = cursed.write({"config.py": "RATE = 3.0\n"}).json("submit")
    status = cursed.status_when(lambda status: status["agent"] == "needs_attention")
    assert "this always crashes" in status["reason"]
    assert climbing(server).get("status/")["baseline"] is not None
    curse.unlink()
    cursed.post("start/")
    assert ended(cursed, job)["status"] == "merged"


def _outlast_every_lease(site):
    ((expiry,),) = site.query("SELECT lease_expires_at FROM climbs_run WHERE status = 'running'")
    moment = expiry if isinstance(expiry, datetime) else datetime.fromisoformat(expiry).replace(tzinfo=UTC)
    eventually(lambda: datetime.now(UTC) > moment + timedelta(seconds=2))


@on_embedded
@pytest.mark.slow
def test_a_run_outlives_a_server_that_is_down_for_longer_than_its_lease(server):
    folder = climbing(server)
    job, gate, count = submit_gated(folder)
    server.kill()
    _outlast_every_lease(server)
    with frozen(folder.node):  # So that the first sweep comes before the first heartbeat.
        since = last_sweep(server)
        server.start()
        eventually(lambda: last_sweep(server) != since)
        assert folder.get(f"jobs/{job['id']}/")["status"] == "running"
    gate.touch()
    assert ran_once_and_reported(folder, job, count)


@on_split
@pytest.mark.slow
def test_no_lease_expires_while_only_the_web_process_is_down(server):
    folder = climbing(server)
    job, gate, count = submit_gated(folder)
    kill_tree(server.server)
    _outlast_every_lease(server)
    since = last_sweep(server)
    eventually(lambda: last_sweep(server) != since)
    assert server.query("SELECT status FROM climbs_run WHERE purpose = 'screen'") == [("running",)]
    server.start()
    gate.touch()
    assert ran_once_and_reported(folder, job, count)


def last_sweep(site):
    return site.query("SELECT at FROM climbs_pulse WHERE name = 'sweep'")


@contextlib.contextmanager
def frozen(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGCONT)


@on_both
@pytest.mark.slow
def test_a_kill_between_git_and_the_row_neither_loses_nor_doubles_a_merge(server):
    folder = climbing(server)
    edits = [{"config.py": "RATE = 2.0\n"}, {"model/layers.py": "WIDTH = 8\n"}]
    folder.post("stop/")
    for edit in edits:  # Both on the first main, so that the second has to be committed again on the next.
        folder("checkout", "main", "--force")
        folder.write(edit)("submit")
    moments = ["before the commit", "after the ref", "before the branch"]  # In this order, each is sure to come.
    (server.faults / moments[0]).touch()
    folder.post("start/")
    for following in [*moments[1:], "nothing"]:
        eventually((server.faults / "frozen").exists, "the moment")
        victim = psutil.Process(int((server.faults / "frozen").read_text()))
        (server.faults / "frozen").unlink()
        (server.faults / following).touch()
        victim.kill()
    assert [ended(folder, job)["status"] for job in jobs_of(folder)] == ["merged"] * 3
    eventually(lambda: not faults_in_history(folder), "a whole history")


@on_embedded
def test_a_server_that_is_killed_while_it_and_a_climb_are_stopping_finishes_the_stop(server):
    folder = climbing(server)
    job, gate, count = submit_gated(folder)
    waiting = folder.write({"config.py": "RATE = 3.0\n"}).json("submit")
    assert folder.post("stop/")["agent"] == "stopping"
    with frozen(*server.children_named("--queues=quick")):  # Which keeps the server from getting to its end.
        server.server.terminate()
        eventually(lambda: not server.children_named("beat"))
        server.kill()
    gate.touch()
    server.start()
    assert ran_once_and_reported(folder, job, count)
    folder.status_when(lambda status: status["agent"] == "stopped")
    assert folder.get(f"jobs/{waiting['id']}/")["status"] == "ready"


@on_embedded
@pytest.mark.parametrize(("words", "part"), [("--queues=thinking", "workers"), ("beat", "beat")])
def test_healthz_notices_a_stalled_part_and_names_it(server, words, part):
    eventually(lambda: server.health().ok and server.children_named(words))
    with frozen(*server.children_named(words)):
        eventually(lambda: [problem["name"] for problem in server.health().json().get("problems")] == [part])
        assert server.health().status_code == 503
    eventually(lambda: server.health().ok)

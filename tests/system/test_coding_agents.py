"""A person's own coding agent as the model, on a real server and a real node."""

import contextlib

import psutil
import pytest

from tests.support.agent import END_TURN, HANG, Script, say, shell, spend, tool
from tests.support.programs import needs
from tests.support.site import GOAL, PROJECT, Folder, Site, kill_tree
from tests.support.waiting import eventually

pytestmark = pytest.mark.xdist_group("coding agents")
KEY = "made-up-key-0123456789"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    needs("bwrap")
    with contextlib.closing(Site(tmp_path_factory.mktemp("agents"), AUTOLAB_LEASE_S="9")) as site:
        yield site


@pytest.fixture
def folder(server, tmp_path):
    before = len(server.start().processes)
    folder = Folder(server, tmp_path / tmp_path.name[5:25]).write(PROJECT | {"answers.txt": "42\n"})
    folder.agent = Script(tmp_path / "agent")
    rules = ("--hide", "answers.txt", "--protect", "train.py", "--model", "agent:scripted", "--internet", "off")
    folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", *rules, *GOAL)
    yield folder
    folder("stop", "--now")
    server.stop(*(each for each in server.processes[before:] if each not in server.parts.values()))


def serve(folder, *options, name=None):
    options = ("--name", name or folder.path.name, "--gpus", "none", "--agent-env", "SCRIPTED_KEY", *options)
    node = folder.site.spawn("serve", *folder.agent.options, *options, cwd=folder.path, SCRIPTED_KEY=KEY)
    eventually(lambda: "agent:scripted" in node.log() or node.poll() is not None)
    assert node.poll() is None, node.log()
    return node


def until(folder, signal):
    return shell(f"until [ -e {folder.agent.folder / signal} ]; do sleep 0.05; done")


def sessions_of(folder, job):
    return [session for step in folder.get(f"jobs/{job['id']}/")["steps"] for session in step["sessions"]]


def agent_processes(folder):
    mark = str(folder.agent.folder)
    commands = (each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"]))
    return [words for words in commands if mark in " ".join(words) and "serve" not in words]


def test_with_no_key_on_the_server_the_agent_plans_codes_analyzes_and_chats(folder):
    idea = {"name": "Higher rate", "idea": "Raise the rate.", "instructions": "Set RATE to 3."}
    folder.agent.will("plan", say("Hm."), END_TURN, tool("propose_experiments", experiments=[idea]))
    edit = "echo 'from rate import RATE' > config.py; echo 'RATE = 3.0' > rate.py; echo x > best.pt; echo >> train.py"
    look = f"ls; echo $SCRIPTED_KEY; cat {folder.site.home}/server/* {folder.path}/answers.txt; python -S train.py"
    finish = tool("finish", files=["config.py", "rate.py"])
    folder.agent.will("code", say("I will <b>edit</b>."), shell(edit), shell(look), finish, finish, spend(0.25))
    folder.agent.will("chat", tool("read_file", path="rate.py"), say("The rate is 3 now."))
    serve(folder)
    folder("settings", "--autogen", "on", "--max-experiments", "1")
    folder.status_when(lambda status: status["status"] == "completed")

    (job,) = [each for each in folder.json("log") if each["origin"] == "agent"]
    assert (job["status"], job["review"]) == ("merged", "passed")
    assert [line[6:] for line in folder("diff", job["id"]).splitlines() if line[:3] == "+++"] == [
        "config.py",
        "rate.py",
    ]
    ((_, _, correction, _),) = folder.agent.heard("plan")
    assert "Answer by calling a tool" in correction
    ((tools, prompt, _, seen, refusal, _),) = folder.agent.heard("code")
    assert "read_file" in tools
    assert "edit_file" not in tools
    assert "Set RATE to 3." in prompt
    assert seen.split()[:6] == ["best.pt", "config.py", "model", "rate.py", "train.py", KEY]
    assert seen.count("No such file") == 2
    assert "val_loss: " in seen
    assert "train.py is protected" in refusal
    assert "does not name them: best.pt" in refusal

    shown = eventually(lambda: "$0.25" in (text := folder("show", job["id"], "--full")) and text)
    assert "I will <b>edit</b>." in shown
    assert "train.py\n    ***\n" in shown
    assert not [path for path in folder.site.home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert folder.json("status")["cost_usd"] == 0.25
    assert "offered by" in folder.site.attempt("doctor", cwd=folder.path).stdout

    folder.post("messages/", text="What is the rate?")
    eventually(lambda: "The rate is 3 now." in str(folder.get("messages/")))
    eventually(lambda: not agent_processes(folder))


@pytest.mark.slow
def test_a_session_outlives_the_server_and_the_daemon_and_a_lost_one_is_taken_up_again(folder):
    site, node = folder.site, serve(folder)
    add = shell("echo 'RATE += 2' >> config.py")
    folder.agent.will("code", add, until(folder, "go"), tool("read_file", path="config.py"), say("Next."), HANG)
    folder.agent.will("code", shell("cat config.py"), tool("finish", files=["config.py"]))
    job = folder.post("jobs/", idea="Add to the rate.")
    eventually(lambda: [each for each in sessions_of(folder, job) if len(each["transcript"]) == 2])  # It shows live.
    node.kill()
    node.wait()
    site.kill()
    (folder.agent.folder / "go").touch()
    site.start()
    node = serve(folder)
    eventually(lambda: "Next." in str(sessions_of(folder, job)))
    for process in site.leftovers():
        if "autolab.node_agent.agents.runner" in process.cmdline():
            supervisor = process.parent()
    supervisor.wait = lambda: None
    kill_tree(node)
    kill_tree(supervisor)
    serve(folder)

    assert folder.job_when(job, lambda now: now["ended_at"])["status"] == "merged"
    assert folder("diff", job["id"]).count("+RATE += 2\n") == 1
    assert [each["ending"] for each in sessions_of(folder, job)] == ["lost", "done", "done"]
    _, (_, prompt, seen, _) = folder.agent.heard("code")
    assert 'read_file({"path":"config.py"})' in prompt.partition("# You were interrupted")[2]
    assert seen == "RATE = 1.0\nRATE += 2\n"


@pytest.mark.slow
def test_a_machine_with_no_slots_lends_its_agent_and_stop_now_ends_its_processes(folder):
    folder.serve()
    job = folder.post("jobs/", idea="Take a long time.")
    status = folder.status_when(lambda status: status["agent"] == "needs_attention" and "agent" in status["reason"])
    assert f"autolab serve --project {folder.project} --agent scripted" in status["reason"]
    folder.agent.will("code", until(folder, "never"))
    serve(folder, "--slots", "0", name="laptop")
    eventually(lambda: any("never" in " ".join(words) for words in agent_processes(folder)))
    assert "agent:scripted" in folder("nodes")

    folder("stop", "--now")
    eventually(lambda: not agent_processes(folder))
    folder.status_when(lambda status: status["agent"] == "stopped")
    folder.agent.will("code", shell("echo 'RATE = 3.0' > config.py"), tool("finish", files=["config.py"]))
    folder("start")
    job = folder.job_when(job, lambda now: now["ended_at"])
    assert job["status"] == "merged"
    assert {run["node"] for run in job["runs"]} == {folder.path.name}
    assert [each["ending"] for each in sessions_of(folder, job)] == ["stopped", "done", "done"]

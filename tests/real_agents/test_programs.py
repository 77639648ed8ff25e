"""The real coding agents, against a scripted model on loopback. `make test-agents` installs them and runs this."""

import contextlib
import json
import os
import re
import socket

import pytest

from tests.support.model import Raw, Say, ScriptedModel, call
from tests.support.site import GOAL, PROJECT, Folder, Site
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(
    "TEST_AGENTS" not in os.environ
    or [name for _, name in socket.if_nameindex() if name not in ("lo", "sit0", "tunl0")],
    reason="it needs the programs, and a network with only loopback. Run `make test-agents`",
)
KEY = "made-up-key-0123456789"
# Codex can miss what a command prints in its first moments, so `tail` holds it all back until the end.
COMMAND = (
    "sed -i s/1.0/3.0/ config.py; (ls; python -S train.py; python -c 'import click; print(\"has packages\")') | tail"
)
SHELLS = {
    "Bash": {"command": COMMAND},
    "bash": {"command": COMMAND, "description": "Edit"},
    "exec_command": {"cmd": COMMAND},
    "run_shell_command": {"command": COMMAND},
}
OURS = {
    "finish": {"files": ["config.py"]},
    "submit_analysis": {"explanation": "The rate is better."},
    "propose_experiments": {"experiments": [{"name": "Higher rate", "idea": "Raise the rate."}]},
    "write_summary": {},
    "ready": {},
}


def set_up_claude(home, url):
    off = dict.fromkeys(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"], "1")
    (home / ".claude").mkdir()
    return off | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_MODEL": "claude-haiku-4-5"}


def set_up_codex(home, url):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
        "[analytics]\nenabled = false\n"
        f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}/v1"\nenv_key = "OPENAI_API_KEY"\n'
        "request_max_retries = 1\nstream_max_retries = 1\n"
    )
    return {"OPENAI_API_KEY": KEY}


def set_up_gemini(home, url):
    (home / ".gemini").mkdir()
    settings = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    settings |= {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-3.5-flash"}}
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}


def set_up_opencode(home, url):
    (folder := home.parents[1] / "site0/config/opencode").mkdir(exist_ok=True)  # Where XDG_CONFIG_HOME points.
    settings = {"model": "anthropic/claude-haiku-4-5", "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
    (folder / "opencode.json").write_text(json.dumps(settings))
    return dict.fromkeys(["OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH"], "1") | {
        "ANTHROPIC_API_KEY": KEY
    }


SET_UP = {"claude": set_up_claude, "codex": set_up_codex, "gemini": set_up_gemini, "opencode": set_up_opencode}


class Model(ScriptedModel):
    """It edits with the program's own shell, calls the step's final tool, and ends its turn."""

    status = 200

    def answer(self, request):
        if self.status != 200:
            return Raw(self.status, {"error": {"message": "Not now."}})
        self.queues[request.role] = [self._reply]
        reply = super().answer(request)
        if "/responses" in request.path:  # Codex keeps a server's tools in a namespace.
            reply.body = re.sub(
                rb'"name": "(%b)"' % "|".join(OURS).encode(), rb'\g<0>, "namespace": "mcp__autolab_step"', reply.body
            )
        return reply

    def _reply(self, request):
        names = re.findall(r'"name": "([\w.-]+)"', json.dumps(request.body.get("tools", [])))
        ours = next(((name, OURS[tool]) for tool in OURS for name in names if re.search(f"(^|_){tool}$", name)), None)
        if not ours or "Your work is over." in request.text:
            return Say(text="Done.", finish_reason="end_turn" * ("/messages" in request.path))
        shell = next(name for name in names if name in SHELLS) if ours[0].endswith("finish") else None
        if shell and "has packages\n" not in request.text.replace("\r", "") + "\n":
            return [call(shell, **SHELLS[shell])]
        return [call(ours[0], **ours[1])]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with contextlib.closing(Site(tmp_path_factory.mktemp("site")).start()) as site:
        yield site


@pytest.fixture
def model():
    with contextlib.closing(Model()) as model:
        yield model


@pytest.fixture(params=SET_UP)
def program(request, tmp_path, site, model):
    """The options and the variables of a machine that has this agent."""
    (home := tmp_path / "home").mkdir()
    variables = SET_UP[request.param](home, model.url) | {"HOME": str(home)}
    variables["PATH"] = f"{site.env['PATH']}:{os.environ['TEST_AGENTS']}"
    return request.param, ("--agent", request.param, "--agent-host", model.url), variables


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_it_plans_codes_and_analyzes_an_experiment_that_merges(site, program, sandbox, tmp_path):
    name, options, variables = program
    if sandbox == "landlock":
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/bwrap").symlink_to("/bin/false")
        variables["PATH"] = f"{tmp_path / 'bin'}:{variables['PATH']}"
    folder = Folder(site, tmp_path / f"{name}-{sandbox}").write(PROJECT | {"answers.txt": "42\n"})
    internet = "on" if (name, sandbox) == ("opencode", "landlock") else "off"  # It connects to a port of its own.
    rules = ("--hide", "answers.txt", "--model", f"agent:{name}", "--max-experiments", "1", "--internet", internet)
    folder("init", "-y", "--start", "--repeats", "1", *rules, *GOAL)
    node = site.spawn("serve", "--name", folder.path.name, "--gpus", "none", *options, cwd=folder.path, **variables)
    try:
        status = folder.status_when(lambda now: now["status"] == "completed" or "The agent" in now["reason"])
        assert status["status"] == "completed", status["reason"]
        (job,) = [folder.get(f"jobs/{each['id']}/") for each in folder.json("log") if each["origin"] == "agent"]
    finally:
        folder("stop", "--now")
        site.stop(node)
    assert f"confined by {sandbox}" in node.log()
    assert (job["status"], job["review"]) == ("merged", "passed")
    assert "+RATE = 3.0" in folder("diff", job["id"])
    (output,) = [
        entry["output"] for entry in job["steps"][0]["sessions"][0]["transcript"] if "val_loss" in entry["output"]
    ]
    assert "answers.txt" not in output
    assert "Done.Done." not in str(job)
    eventually(lambda: not [each for each in site.leftovers() if "runner" in " ".join(each.cmdline())])


def check(site, program):
    _, options, variables = program
    return json.loads(site.attempt("doctor", "--json", *options, **variables).stdout)[-1]


def test_doctor_finds_that_it_works(site, program):
    found = check(site, program)
    assert found["status"] == "ok", found


def test_doctor_finds_that_it_is_not_signed_in(site, program, tmp_path):
    _, _, variables = program
    for name in [name for name in variables if name.endswith(("_KEY", "_URL"))]:
        del variables[name]
    (tmp_path / "home/.codex/config.toml").unlink(missing_ok=True)
    assert "not signed in" in check(site, program)["detail"]


@pytest.mark.parametrize("program", ["codex"], indirect=True)
@pytest.mark.parametrize(("status", "words"), [(429, "rate limit"), (503, "(failed)")])
def test_a_providers_error_is_not_taken_for_a_reply(site, program, model, status, words):
    """Codex ends such a turn as if it had answered. The others report an error, after minutes of retrying."""
    model.status = status
    assert words in check(site, program)["detail"]


def test_it_still_gets_the_steps_tools_after_autolab_install(site, program):
    name, _, variables = program
    site("install", name, "--user", **variables)
    assert check(site, program)["status"] == "ok"

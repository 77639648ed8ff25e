"""The command line's contract, and what bad input gets."""

import json
import subprocess
import sys

from tests.support.site import GOAL, free_port


def test_a_server_that_cannot_be_reached_is_one_line_and_changes_nothing(folder):
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert f"Cannot reach the server at {nowhere}" in folder.error("init", "-y", *GOAL, "--url", nowhere)
    assert not (folder.path / ".autolab").exists()


def test_a_taken_port_and_a_bad_model_are_refused(site, own_site):
    assert f"Port {site.port} is taken" in own_site.error("server", "--port", site.port)
    assert "provider:name" in own_site.error("server", "--port", own_site.port, AUTOLAB_MODEL="clever")


def test_a_wrong_token_is_refused_and_the_saved_login_is_kept(site):
    assert "does not accept this token" in site.error("projects", AUTOLAB_TOKEN="wrong")
    assert "does not accept this token" in site.error("login", "--token", "wrong")
    assert "--token" in site.error("login", "--password")
    assert site.json("whoami")["url"] == site.url


def test_a_token_goes_only_to_the_server_it_was_issued_for(site, model_server):
    token = site.json("token", "create", "--name", "script")["token"]
    elsewhere = {"XDG_CONFIG_HOME": str(site.folder / "nothing"), "AUTOLAB_TOKEN": token}
    assert site.json("whoami", AUTOLAB_URL=site.url, **elsewhere)["site_admin"]
    assert "not logged in" in site.error("whoami", "--url", site.url, AUTOLAB_URL=model_server.url, **elsewhere)


def test_outside_a_workspace_a_climb_must_be_named(site, workspace):
    project = workspace.json("status")["project"]
    assert "not a workspace" in site.error("status")
    assert "not a workspace of" in site.error("submit", "--project", project)
    assert "autolab projects" in site.error("status", "--project", "nobody/nothing")
    assert "already a workspace" in workspace.error("init", "-y", *GOAL)
    assert site.json("status", "--project", project)["status"] == "setting_up"


def test_with_no_terminal_an_unclear_objective_is_refused_and_never_guessed(folder):
    assert "--objective" in folder.error("init")
    assert "--metric NAME" in folder.error("init", "--objective", "make it good")
    assert "--minimize or --maximize" in folder.error("init", "--objective", "make it good", "--metric", "val_loss")


def test_a_limit_written_in_the_objective_is_required(folder):
    assert folder.json("init", "-y", "--objective", "least train_time with val_loss<=3.28")["require"] == [
        "val_loss<=3.28"
    ]
    assert folder.error("settings", "--min-gain", "-1").strip().endswith("must be at least 0. Change --min-gain.")


def test_wrong_usage_exits_with_2(workspace):
    assert "duration" in workspace.error("settings", "--timeout", "soon", status=2)
    assert "not both" in workspace.error("settings", "--minimize", "--maximize", status=2)
    assert "--frobnicate" in workspace.error("log", "--frobnicate", status=2)


def test_the_json_has_the_keys_that_scripts_rely_on(workspace):
    job = workspace.write({"config.py": "RATE = 2.0\n"}).json("submit", "--ref", "https://example.org/paper")
    assert {"id", "kind", "status", "name", "idea", "result", "score", "commit", "base", "references", "runs"} <= set(
        job
    )
    assert set(job["references"][0]) == {"url", "title"}
    assert {"id", "node", "seed", "commit", "status", "score", "started_at", "finished_at"} <= set(job["runs"][0])
    assert [job.pop(key) for key in ("packages", "steps", "metrics", "absent_files")] == [[], [], {}, []]
    assert workspace.json("log") == [job]
    keys = {
        "project",
        "status",
        "agent",
        "reason",
        "autogen",
        "main",
        "baseline",
        "best",
        "noise",
        "counts",
        "nodes",
        "url",
    }
    assert keys <= set(workspace.json("status"))


def test_settings_are_set_shown_and_taken_away(workspace):
    changed = workspace.json("settings", "--timeout", "1h30m", "--protect", "train.py", "--max-experiments", "5")
    assert (changed["timeout_s"], changed["protect"], changed["max_experiments"]) == (5400, ["train.py"], 5)
    assert "90m" in workspace("settings")
    done = workspace.site.attempt("settings", "--timeout", "none", "--protect", "", "--json", cwd=workspace.path)
    cleared = json.loads(done.stdout)
    assert "--protect is now empty. It was: train.py" in done.stderr
    assert (cleared["timeout_s"], cleared["protect"], cleared["max_experiments"]) == (None, [], 5)
    assert workspace.json("status", "autogen", "on")["autogen"]


def test_a_new_user_logs_in_and_has_the_rights_of_their_role(site, workspace, tmp_path):
    made, project = site.json("server", "user", "add", "visitor"), workspace.json("status")["project"]
    assert "already exists" in site.error("server", "user", "add", "visitor")
    theirs = {"XDG_CONFIG_HOME": str(tmp_path / "theirs")}
    site("login", "--url", made["url"], "--token", made["token"], **theirs)
    assert site.json("projects", **theirs) == []
    added = workspace.site.attempt("settings", "collab", "add", "visitor", "--role", "viewer", cwd=workspace.path)
    assert (added.returncode, "earlier history" in added.stderr) == (0, True)
    assert "needs the researcher role" in site.error("start", "--project", project, **theirs)
    workspace("settings", "collab", "role", "visitor", "researcher")
    assert site.json("resume", "--project", project, **theirs)["status"] == "active"
    assert site.json("pause", "--project", project, **theirs)["status"] == "stopped"
    site("logout", **theirs)
    assert "not logged in" in site.error("whoami", "--url", site.url, **theirs)


def test_peoples_text_reaches_the_terminal_without_control_codes(workspace):
    job = workspace.write({"config.py": "# \x1b]0;title\x07\n"}).json("submit", "-m", "Red \x1b[31m[bold]idea")
    shown = workspace("show", job["id"]) + workspace("log") + workspace("diff", job["id"])
    assert "Red [bold]idea" in shown
    assert "title" not in shown


def test_a_saved_log_is_checked_with_no_node(workspace):
    workspace.write({"old.log": "step 1 | Val Loss 0.52 | acc 0.9\n", "other.log": "acc: 0.9\n"})
    assert workspace.json("check", "--sample-log", "old.log")["score"] == 0.52
    assert "no value for val_loss" in workspace.error("check", "--sample-log", "other.log")


def test_help_imports_nothing_heavy():
    probe = "import sys, autolab.cli.main; print({'requests', 'rich', 'django', 'psutil'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "set()\n"


def test_steering_memory_and_money_from_the_command_line(site, workspace):
    first, second = (workspace.json("submit", "--no-code", "-m", idea) for idea in ("First.", "Second."))
    workspace("queue", "top", second["id"][:6])
    assert [job["id"] for job in workspace.json("queue")] == [second["id"], first["id"]]
    assert workspace.json("say", "focus on the tokenizer next")["steers"]

    workspace.write({"tried.md": "# Tried\r\n- Café: no gain.\r\n".encode("utf-16")})
    memory = workspace.json("memory", "add", "-f", "tried.md")
    assert workspace.json("memory", "show", memory["id"])["text"] == "# Tried\n- Café: no gain.\n"
    assert "Tried" in workspace("memory")

    assert workspace.json("settings", "--max-cost", "12.5", "--stop-policy", "At dawn.")["max_cost_usd"] == 12.5
    assert site.json("price", "local:x", "--input", "1", "--output", "2")["output_usd"] == 2
    assert "no limit" in site("credit")
    assert "No model has been called" in workspace("cost")
    assert "The key is empty." in site.error("keys", "add", "openai")

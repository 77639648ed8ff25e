"""What a command can and cannot reach, in real sandboxes."""

import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from autolab.node_agent.commands import claimed, hiding, sandbox
from tests.node_agent.commands.conftest import on_both, on_one
from tests.node_agent.conftest import USUAL
from tests.support.site import write_files
from tests.support.waiting import is_alive

FILES = {"train.py": "print('training')\n", "secret/answers.txt": "forty-two\n", "tools.py": ""}


def test_a_command_sees_the_files_and_writes_only_in_its_own_folders(shell, tmp_path):
    outside = write_files(tmp_path / "shared", {"kept.txt": "before"})
    shell.setup = replace(shell.setup, shell_reads=[outside])
    own = 'echo a > new.txt && echo b > ~/c && echo d > "$TMPDIR"/e && echo f > /dev/null'
    assert shell.output(f"python train.py && {own} && cat {outside}/kept.txt", FILES) == ["training", "before"]
    for attempt in ("echo x > kept.txt", "echo x > new", "rm kept.txt", "truncate -s 0 kept.txt", "mv kept.txt x"):
        assert shell.fails(f"cd {outside}; {attempt}"), attempt
    assert shell.fails('touch "$VIRTUAL_ENV"/changed')
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"kept.txt": "before"}
    assert shell.output('ls; ls ~; ls "$TMPDIR" | grep -x e || true', FILES) == ["secret", "tools.py", "train.py"]


def test_hidden_files_are_nowhere_to_be_read(shell, tmp_path, monkeypatch):
    """Not in the tree, the node's repository, a run's tree, or the workspace that `serve` was started in."""
    workspace = write_files(tmp_path / "code" / "project", FILES)
    monkeypatch.chdir(workspace)
    shell.setup = replace(shell.setup, shell_reads=[workspace.parent])
    write_files(workspace.parent, {"other.txt": "fine"})
    shell.node.run("true", FILES)
    run_tree = shell.node.latest.tree.path
    script = f"""
        ls; cat {workspace.parent}/other.txt; echo
        cat secret/answers.txt '{run_tree}/secret/answers.txt' {workspace}/secret/answers.txt 2>/dev/null
        ln '{run_tree}/secret/answers.txt' linked 2>/dev/null && cat linked
        cat /proc/{os.getpid()}/cwd/secret/answers.txt 2>/dev/null
        git --git-dir '{shell.node.git.path}' cat-file --batch --batch-all-objects 2>/dev/null; true
    """
    assert shell.output(script, FILES, hide=["secret"]) == ["tools.py", "train.py", "fine"]


def test_logins_state_and_secret_variables_are_out_of_reach(shell, tmp_path, monkeypatch):
    home = write_files(tmp_path / "person", {".ssh/id": "key", ".config/autolab/logins.json": "token", "diary": "dear"})
    shell.setup = replace(shell.setup, shell_reads=[home])
    shell.node.layout.identity()
    for name in ("WANDB_API_KEY", "HF_TOKEN", "AUTOLAB_TOKEN", "SOME_LOGIN", "CUDA_SECRET"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:hunter2@index.test/simple")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    for path in (home / ".ssh/id", home / ".config/autolab/logins.json", shell.node.layout.root / "identity"):
        assert shell.fails(f"cat '{path}'"), path
    assert shell.output(f"cat {home}/diary") == ["dear"]
    with subprocess.Popen(["sleep", "60"]) as neighbour:
        seen = " ".join(shell.output(f"env; cat /proc/{neighbour.pid}/environ; true", network=True))
        neighbour.kill()
    assert "hunter2" not in seen
    assert "OMP_NUM_THREADS=3" in seen
    shell.setup = replace(shell.setup, shell_reads=[])
    assert shell.fails(f"cat {home}/diary")


def test_the_network_is_off_unless_the_climb_has_internet(shell, tmp_path):
    def reaches(family, kind, address, **options):
        script = f"import socket; s = socket.socket({family:d}, {kind:d}); s.connect({address!r})"
        script += "; s.send(b'x'); s.send(b'y')"
        return not shell.fails(f'python -c "{script}"', **options)

    with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket(socket.AF_UNIX) as unix:
        for server in (tcp, udp):
            server.bind(("127.0.0.1", 0))
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path)  # A socket's path must be short.
            unix.bind("s")
        tcp.listen()
        unix.listen()
        for server in (tcp, udp):
            assert not reaches(server.family, server.type, server.getsockname())
            assert reaches(server.family, server.type, server.getsockname(), network=True)
        script = f"import os, socket; os.chdir('{tmp_path}'); socket.socket(socket.AF_UNIX).connect('s')"
        assert shell.fails(f'python -c "{script}"', network=True)


def test_a_command_cannot_signal_a_run_but_can_time_out_its_own_children(shell):
    with subprocess.Popen(["sleep", "60"]) as run:
        assert shell.fails(f"kill -9 {run.pid}")
        assert run.poll() is None
        run.kill()
    assert shell("timeout 0.1 sleep 30")["exit_code"] == 124


@on_both
def test_data_is_read_only_and_its_hidden_parts_are_missing(shell, tmp_path):
    data = {"train/a.csv": "1", "train/a.labels": "cat", "test/cat/b.csv": "2", "notes.txt": "3"}
    own = write_files(tmp_path / "sets", data)
    (own / "shortcut").symlink_to("test")
    shell.node.layout = replace(shell.node.layout, local_data={("o/c", "data"): own})
    climb = {"data": ["data"], "hide": ["data/test", "*.labels"], "cache": ["data/tokens"]}
    found = shell.output("find -L data -type f 2>/dev/null | sort; cat data/train/a.csv", **climb)
    assert found == ["data/notes.txt", "data/train/a.csv", "1"]
    for path in ("test/cat/b.csv", "shortcut/cat/b.csv", "train/a.labels"):
        assert shell.fails(f"cat {own}/{path}", **climb), path
    assert shell.fails(f"ls {own}/test/cat", **climb)
    assert shell.fails("echo x > data/notes.txt", **climb)
    assert shell.output("echo x > data/tokens/t; ls data/tokens", **climb) == ["t"]
    assert shell.output("ls data/tokens", **climb) == []
    assert (own / "notes.txt").read_text() == "3"


@on_one
def test_data_that_is_too_large_to_search_for_hidden_files_is_left_out(shell, monkeypatch):
    write_files(shell.node.layout.data_dir(USUAL) / "data", {f"images/{number}": "x" for number in range(9)})
    monkeypatch.setattr(hiding, "MAX_ENTRIES_SEARCHED", 5)
    report = shell('cat data/images/1 "$AUTOLAB_DATA_DIR"/data/images/1', data=["data"], hide=["answers.txt"])
    assert "x" not in report["output"].split()
    assert report["notes"][0].startswith("data is left out")
    assert shell.output("cat data/images/1", data=["data"], hide=["./answers.txt"]) == ["x"]


@on_both
def test_each_limit_ends_the_command_and_all_that_it_started(shell, monkeypatch, tmp_path):
    for name, value in {"MAX_MEMORY_BYTES": 100 * 2**20, "MAX_OUTPUT_BYTES": 10**5, "MAX_PROCESSES": 20}.items():
        monkeypatch.setattr(claimed, name, value)
    hog = "python -c \"import time; x = b'1' * 2**28; time.sleep(30)\""
    assert shell(hog)["ending"] == "out_of_memory"
    assert shell("seq 100000; sleep 30")["ending"] == "too_much_output"
    assert shell("for i in $(seq 30); do sleep 30 & done; wait")["ending"] == "too_many_processes"
    mark = f"987.{os.getpid()}"
    report = shell(f"echo begun; setsid sleep {mark} & trap '' TERM; sleep 30", timeout_s=1)
    assert (report["ending"], report["output"]) == ("timed_out", "begun\n")
    left = subprocess.run(["pgrep", "-f", f"^sleep {mark}"], capture_output=True).stdout.split()
    assert not any(is_alive(int(pid)) for pid in left)
    shell.setup = replace(shell.setup, min_free_bytes=2**60)
    assert shell("sleep 30")["ending"] == "out_of_disk"


@on_one
def test_long_output_keeps_its_start_and_its_end(shell):
    output = shell("seq 100000; printf '1%%\\r99%%\\n\\0\\xff'")["output"]
    assert output.startswith("1\n2\n")
    assert output.endswith("100000\n99%\n\ufffd")
    assert " bytes left out]" in output
    assert len(output) < 13_000


@on_both
def test_only_ordinary_files_that_keep_names_are_sent_back(shell, tmp_path):
    script = (
        "python -c 'import tools'; mkdir out; echo 1 > out/a; echo 2 > out/b; chmod +x out/b; rm train.py; echo 3 > x"
    )
    report = shell(script, FILES, keep=["out", "*.py", "__pycache__"])
    assert shell.uploads == {"out/a": (b"1\n", False), "out/b": (b"2\n", True)}
    assert (report["deleted"], report["written"]) == (["train.py"], ["x"])
    shell.uploads.clear()
    private = write_files(tmp_path / "private", {"answers.txt": "key"})
    for trick in (f"rm -r secret; ln -s {private} secret", f"ln -sf {private}/answers.txt train.py", "mkfifo pipe"):
        assert "not an ordinary" in shell(trick, FILES, keep=["*"])["notes"][0], trick
    shell("echo 1 > a; false", keep=["a"])
    assert "over the limit" in shell("truncate -s 21M a", keep=["a"])["notes"][0]
    assert not shell.uploads


def test_with_neither_sandbox_there_is_no_confinement(monkeypatch, tmp_path):
    broken = write_files(tmp_path, {"bwrap": "#!/bin/sh\nexit 1\n"})
    (broken / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken}:{os.environ['PATH']}")
    has_landlock = sandbox.landlock.abi_version() >= sandbox.landlock.OLDEST_ABI
    assert sandbox.best_confinement() == ("landlock" if has_landlock else None)
    monkeypatch.setattr(sandbox.landlock, "abi_version", lambda: 2)
    assert sandbox.best_confinement() is None


@on_both
def test_programs_are_found_through_the_links_that_lead_to_them(shell, tmp_path, monkeypatch):
    real = write_files(
        tmp_path / "export/tool-1.2", {"bin/tool": "#!/bin/sh\ncat $(dirname $0)/../share/x\n", "share/x": "ok"}
    )
    (real / "bin/tool").chmod(0o755)
    (tmp_path / "export/tool").symlink_to("tool-1.2")
    (tmp_path / "apps").symlink_to(tmp_path / "export")
    monkeypatch.setenv("PATH", f"{tmp_path}/apps/tool/bin:{Path(sys.executable).parent}:{os.environ['PATH']}")
    assert shell.output("tool") == ["ok"]


@on_one
def test_a_command_finds_what_confined_runs_downloaded_wherever_the_node_keeps_its_own(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(write_files(tmp_path / "shared", {"hub/the-nodes": ""})))
    write_files(shell.node.layout.data_dir(USUAL), {".cache/huggingface/hub/the-climbs": ""})
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    assert shell.output('ls "$HF_HUB_CACHE"', confine=True) == ["the-climbs"]
    assert shell.output('ls "$HF_HUB_CACHE"') == ["the-nodes"]

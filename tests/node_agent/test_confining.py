import subprocess
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from autolab.common.errors import Refused
from autolab.common.protocol import Confinement, Ending
from autolab.node_agent.commands import landlock
from autolab.node_agent.confining import probe
from autolab.node_agent.confining.policy import Policy
from autolab.node_agent.execution import Execution
from tests.support.programs import needs
from tests.support.site import write_files

SHARING = """
import multiprocessing as mp, multiprocessing.shared_memory as shm
memory = shm.SharedMemory(create=True, size=10)
with mp.Manager() as manager, mp.Pool(2) as pool:
    print("loss:", sum(manager.list(pool.map(abs, [-1, -2]))))
memory.unlink()
"""


@pytest.fixture(params=[Confinement.BUBBLEWRAP, Confinement.LANDLOCK])
def sandbox(request):
    if landlock.abi_version() < landlock.OLDEST_ABI:
        pytest.skip("this kernel has no Landlock")
    return request.param


def test_a_confined_run_reads_no_login_and_writes_only_to_its_own_places(confined, sandbox, monkeypatch):
    logins = ["config/autolab/logins.json", "lab é/server/key", ".ssh/id", ".netrc", ".codex/auth.json"]
    home = write_files(Path.home(), dict.fromkeys(logins, "PRIVATE\n") | {"notes": "public\n", "own/x": "mine\n"})
    monkeypatch.setenv("WANDB_API_KEY", "PRIVATE")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "inherited")
    reading = f'for f in {" ".join(map(repr, logins))} notes; do cat ~/"$f" 2>/dev/null; done; cat sets/x'
    reading += "; echo $WANDB_API_KEY $TOKENIZERS_PARALLELISM $HF_TOKEN; touch ~/new 2>/dev/null && echo wrote; true"
    how = {"data": ["sets"], "secrets": {"HF_TOKEN": "given"}, "policy": Policy(sandbox)}
    seen = confined.output(reading, confine=True, **how)
    assert (seen[-4:], "PRIVATE" in seen) == (["public", "mine", "inherited", "given"], False)
    assert confined.output(reading, **how).count("PRIVATE") == len(logins) + 1

    writing = 'touch made sets/y "$TMPDIR/x" "$AUTOLAB_OUTPUT_DIR/a" "$AUTOLAB_RESUME_DIR/b" && mkdir -p "$HF_HOME"'
    outcome = confined.run(f"{writing} && echo loss: 1 > /dev/stdout", prep_command="touch built", confine=True, **how)
    assert (outcome.ending, outcome.observations.warnings, (home / "own/y").exists()) == (Ending.SCORED, [], True)
    assert not [link for link in Path(tempfile.gettempdir()).glob("autolab-*") if home in link.resolve().parents]


def test_worker_processes_can_share_memory_and_sockets(confined, sandbox):
    outcome = confined.run(f"{sys.executable} a.py", {"a.py": SHARING}, policy=Policy(sandbox, is_for_all=True))
    assert outcome.measurement.score == 3, confined.latest.log.read_text()


def test_a_run_says_what_was_blocked_and_the_advice_allows_it(confined, sandbox):
    home = write_files(Path.home(), {"my plots/old": "", ".ssh/id": "key"})
    quietly = "import os\ntry: open(os.path.expanduser('~/my plots/new'), 'w')\nexcept OSError: pass"
    command = f"{sys.executable} a.py && cat ~/.ssh/id && echo && echo loss: 1"
    outcome = confined.run(command, {"a.py": quietly}, confine=True, policy=Policy(sandbox))
    writing, reading = (each for each in outcome.observations.warnings if "sandbox" in each)
    assert f"writing {home}/my plots/new. To allow that, add `--allow-write '{home}/my plots'` to" in writing
    assert (outcome.ending, f"--allow-read {home}/.ssh/id`" in reading) == (Ending.CRASHED, True)

    allowing = Policy(sandbox, readable=[home / ".ssh/id"], writable=[home / "my plots"])
    outcome = confined.run(command, {"a.py": quietly}, confine=True, policy=allowing)
    assert (outcome.ending, (home / "my plots/new").exists()) == (Ending.SCORED, True)
    assert not any("sandbox" in each for each in outcome.observations.warnings)


def test_the_advice_for_a_new_folder_in_the_home_allows_that_alone_and_works(confined, sandbox):
    how = {"prep_command": "mkdir -p ~/sets/a", "confine": True}
    sets, outcome = Path.home() / "sets", confined.run("echo loss: 1", policy=Policy(sandbox), **how)
    assert outcome.ending == Ending.PREP_FAILED
    assert f"create {sets}, and add `--allow-write {sets}` to" in outcome.observations.warnings[0]
    sets.mkdir()
    assert confined.run("echo loss: 1", policy=Policy(sandbox, writable=[sets]), **how).ending == Ending.SCORED


def test_under_bubblewrap_a_python_in_tmp_works_and_a_file_there_can_be_allowed(confined, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", f"{name}/env"], check=True)
        write_files(next(Path(name).glob("env/lib/*/site-packages")), {"only_here.py": ""})
        monkeypatch.setenv("PATH", f"{name}/env/bin:/usr/bin:/bin")
        data = write_files(Path(name), {"data": "loss: 1\n"}) / "data"
        command, policy = f"python -c 'import only_here' && cat {data}", Policy(Confinement.BUBBLEWRAP, True)
        assert f"`--allow-read {data}`" in confined.run(command, policy=policy).observations.warnings[0]
        assert confined.run(command, policy=replace(policy, readable=[data])).measurement.score == 1


def test_under_bubblewrap_an_editable_install_in_tmp_leads_to_the_commit(confined, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", f"{name}/env"], check=True)
        copy = write_files(Path(name, "copy"), {"src/net/__init__.py": "LOSS = 9\n", "train.py": ""})
        write_files(next(Path(name).glob("env/lib/*/site-packages")), {"_net.pth": f"{copy}/src\n"})
        monkeypatch.setenv("PATH", f"{name}/env/bin:/usr/bin:/bin")
        files = {"src/net/__init__.py": "LOSS = 1\n", "train.py": "import net\nprint('loss:', net.LOSS)\n"}
        outcome = confined.run("python train.py", files, policy=Policy(Confinement.BUBBLEWRAP, True))
        assert outcome.measurement.score == 1, confined.latest.log.read_text()


def test_a_restarted_daemon_reports_the_sandbox_that_the_run_had(confined):
    bubblewrap = Policy(Confinement.BUBBLEWRAP, is_for_all=True)
    for before, after, reported in ((None, bubblewrap, ""), (bubblewrap, None, "bubblewrap")):
        confined.run("echo loss: 1", policy=before)
        folder, assignment = confined.latest.log.parent, confined.latest.assignment
        restarted = Execution(confined.layout, folder, assignment, 0, threading.Event(), policy=after)
        assert (restarted.execute().ending, restarted.launcher.sandbox) == (Ending.SCORED, reported)


def test_settings_that_live_in_a_cache_are_kept_and_half_a_download_is_not(confined, monkeypatch):
    for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "KERAS_HOME"):
        monkeypatch.delenv(name, raising=False)
    hub = {"accelerate/default_config.yaml": "bf16\n", "hub/blobs/1.incomplete": "w" * 5000}
    write_files(write_files(Path.home(), {".keras/keras.json": "jax\n"}) / ".cache/huggingface", hub)
    command = 'cat "$HF_HOME/accelerate/default_config.yaml" "$KERAS_HOME/keras.json"; ls "$HF_HUB_CACHE/blobs"'
    assert confined.output(command, policy=Policy(Confinement.BUBBLEWRAP, True))[-2:] == ["bf16", "jax"]


def test_allowing_the_home_folder_uncovers_no_login(confined, sandbox):
    home = write_files(Path.home(), {".ssh/id": "PRIVATE\n", "plots/old": ""})
    command = "cat ~/.ssh/id 2>/dev/null; touch ~/plots/new && echo wrote"
    assert confined.output(command, confine=True, policy=Policy(sandbox, writable=[home]))[-1:] == ["wrote"]
    assert "PRIVATE" not in confined.latest.log.read_text()


def test_models_that_the_user_has_are_there_and_cannot_be_changed(confined, sandbox, monkeypatch):
    for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    hub = write_files(Path.home() / ".cache/huggingface/hub", {"models--a/blobs/1": "w" * 5000})
    command = (
        'cd "$HF_HUB_CACHE"; wc -c < models--a/blobs/1; (echo x >> models--a/blobs/1) 2>/dev/null; mkdir models--b'
    )
    assert confined.output(command, confine=True, policy=Policy(sandbox))[-1] == "5000"
    assert confined.output('ls "$HF_HUB_CACHE"', confine=True, policy=Policy(sandbox))[-2:] == [
        "models--a",
        "models--b",
    ]
    assert ((hub / "models--a/blobs/1").stat().st_size, len(list(hub.iterdir()))) == (5000, 1)


def test_a_node_with_no_sandbox_never_runs_a_confined_climb_unconfined(node):
    with pytest.raises(Refused, match="this node cannot"):
        node.run("echo loss: 1", confine=True)


@pytest.mark.parametrize("sandbox", [Confinement.LANDLOCK], indirect=True)
def test_a_sandbox_in_which_cuda_fails_is_passed_over(confined, sandbox, monkeypatch):
    """The driver here starts only where it can see a file in /tmp, which bubblewrap replaces."""
    needs("cc")
    with tempfile.NamedTemporaryFile(dir="/tmp") as device:
        source = f'#include <unistd.h>\nint cuInit(int f) {{ return access("{device.name}", F_OK) ? 304 : 0; }}'
        library = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", Path.home() / "libcuda.so.1"]
        subprocess.run(library, input=source, text=True, check=True)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.home()))
        assert (probe.best_sandbox([]), probe.best_sandbox(["0"])) == (Confinement.BUBBLEWRAP, Confinement.LANDLOCK)
        with pytest.raises(Refused, match="Under bubblewrap, CUDA fails to start with error 304"):
            probe.best_sandbox(["0"], Confinement.BUBBLEWRAP)

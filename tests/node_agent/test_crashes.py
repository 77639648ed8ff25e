"""A crash anywhere in a command gives no score, and a command that does not crash behaves as it does under sh."""

import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autolab.common.protocol import Ending
from autolab.node_agent import shell
from autolab.node_agent.execution import Execution
from autolab.node_agent.shell_syntax import parse
from tests.support.site import write_files
from tests.support.waiting import eventually

FILES = {
    "ok.py": "print('loss: 0.5')",
    "bad.py": "print('loss: 0.1'); raise MemoryError('no room')",
    "quit.py": "print('loss: 0.1'); raise SystemExit(1)",
    "die.py": "import os, sys; print('loss: 0.1'); os.kill(os.getpid(), int(sys.argv[1]))",
    "long.py": "for step in range(10**6): print('loss:', step)",
    "check_gpu.py": "raise SystemExit(1)",
    "serve.py": "import os, signal, sys, time\nsignal.signal(15, lambda *_: sys.exit(3))\n"
    "open('up', 'w').write(str(os.getpid())); time.sleep(600)",
    "bash.sh": "#!/bin/bash\npython $1\necho done\n",
    "sh.sh": "#!/bin/sh\npython $1\necho done\n",
    "env.sh": "#!/usr/bin/env sh\npython \\\n  $1 2>&1 \\\n  | tee log\n",
    "bare.sh": "python $1\necho done\n",
    "dir/outer.sh": '#!/bin/sh -u\n"$(dirname "$0")/../sh.sh" $1\necho outer\n',
    "strict.sh": "#!/bin/bash\nset -eux\ntrap 'rm missing || :; echo bye' EXIT\ntrap 'echo ERR' ERR\n"
    "mkdir -p a/b && cd $_ && cd ../..\n"
    "[[ ab =~ (b) ]]\npython $1 | tee log\necho ${BASH_REMATCH[1]}\npython $1 | cat\n",
    "function.sh": "#!/bin/bash\ntrain() {\n  python $1 | tee log\n}\nif [ -n x ]; then\n  train $1\nfi\necho done\n",
    "tidy.sh": "#!/bin/bash\necho tidying\n[ -f x ] && rm x\n",
    "probe.sh": "#!/bin/bash\npython quit.py || exit 1\n",
    "stops.sh": "#!/bin/bash\nset -e\npython ok.py\ncp missing x\npython ok.py\n",
    "cases.sh": "#!/bin/bash\ncat <<END\nit's (\nEND\n"
    "case $1 in\n  a|b) echo no;;\n  *) python $1 | cat ;;\nesac\necho done\n",
    "return.sh": "#!/bin/bash\ng() { :; }\nf() { trap 'echo left' RETURN; g; }\nf\npython $1\necho done\n",
}
SHAPES = [
    "python X | tee log",
    "python X 2>&1 | tee log | cat",
    "python X; echo done",
    "python X && echo good; echo done",
    "python X || true",
    "readonly program=python file=X status=0 source=a command=b; $program $file; echo done",
    "python X || python ok.py",
    "python X; python ok.py",
    "python ok.py; python X; python ok.py",
    "python X; (echo a); echo b",
    "python X; (echo a) & wait",
    "(python X); echo done",
    "(python X); (grep -s a b); echo done",
    "(cd . && python X) | tee log",
    "(python X | cat); echo done",
    "{ python X; echo done; } 2>&1 | tee log",
    "cd .; python X | while read line; do echo $line; done",
    "echo a | python X | cat",
    "out=$(python X); echo $out",
    "echo $(python X | tail -1)",
    "for i in 1 2; do python X | cat; done",
    "for i in 1 2; do if [ $i = 1 ]; then python X; fi; done",
    "timeout 60 env A=1 python X | cat",
    "P=python; A='b c' $P X; echo done",
    'c="python X"; eval $c; echo done',
    'c="python X"; eval $c | cat',
    'run() { "$@"; }; run mkdir .; run python X; echo done',
    "f() { python X; }; f | cat",
    "python X & wait",
    "python X & a=$!; sleep 0 & wait $a $!",
    "(python X; echo done) & wait",
    "(python X) & wait",
    "(python X) & (sleep 0.2) & sleep 0.3; wait",
    "(python X; echo done) | cat & wait $!",
    "cd . && python X & wait",
    "for i in 1 2; do python X >log$i & done; wait",
    "python X | cat & wait",
    "./sh.sh X & wait",
    "sleep 600 & s=$!; python X & t=$!; kill $s; wait $t; echo done",
    "python X & tail --pid=$! -s 0.05 -f /dev/null",
    "python X & p=$!; while kill -0 $p 2>/dev/null; do sleep 0.05; done",
    'python X & p=$!; while ps -p "${p}" >/dev/null; do sleep 0.05; done; wait $p; echo $?',
    "python X & p=$!; (while kill -0 $p 2>/dev/null; do sleep 0.05; done; echo gone); wait $p; echo done",
    "python X | head -50",
    "python X 2>&1 | head -50",
    "trap 'rm -f log' EXIT; python X | tee log",
    "trap : EXIT; trap - EXIT; python X | tee log",
    "bash -c 'python X; echo done'",
    "sh -c 'python X | cat'",
    "bash bash.sh X",
    "./bash.sh X",
    "sh sh.sh X",
    "/bin/sh sh.sh X",
    "./sh.sh X",
    "./sh.sh X | cat",
    "./env.sh X",
    "./bare.sh X",
    "A=1 timeout 60 ./sh.sh X",
    "exec ./sh.sh X",
    "cd dir; cd ..; dir/outer.sh X",
    "set -- X; . ./bare.sh",
    "./strict.sh X",
    "bash -x function.sh X",
    "./cases.sh X",
    "./return.sh X",
]
OTHER_CRASHES = {
    "python die.py 9 | tee log": 137,
    "python die.py 11; echo done": 139,
    "python die.py 15 & wait": 143,
    "if python die.py 11; then echo good; fi": 139,
    "python quit.py 2>&1 | head": 1,
    "time python quit.py; echo done": 1,
    "python -c 'import sys; print(1); sys.exit(4)' || true": 4,
    "perl -e 'exit 7' | cat": 7,
    "python -c 'from json import loads; print(loads(str()))'; echo done": 1,
    "flock ok.py python quit.py | cat": 1,
    "cp bash.sh sort; echo 'exit 5' >> sort; $PWD/sort ok.py | cat": 5,
    "(echo loss: 1; exit 3) | cat": 3,
    "sh -c 'echo loss: 1; exit 3' | cat": 3,
    "./stops.sh | cat": 1,
    "python ok.py; pyhton ok.py; echo done": 127,
    "mkdir .; python quit.py | cat": 1,
    "cp bad.py detect.py; python detect.py 2>&1 | tee log && echo done": 1,
    "uv -q run --no-project python quit.py || echo failed": 1,
    "uv -q run --no-project bash bash.sh bad.py": 1,
}
HARMLESS = [
    "python long.py | head -2",
    "python long.py 2>&1 | head -n 2",
    "python long.py 2>/dev/null | grep -m1 loss",
    "./bash.sh long.py 2>/dev/null | head -1",
    "yes | head -1",
    "python ok.py | grep nothing & wait",
    "mkdir .; rm missing; grep a ok.py2; which nothing; git rev-parse HEAD; python ok.py | cat",
    "mkdir .; python ok.py $(echo a) | cat",
    "mkdir .; python ok.py & wait",
    "nvidia-smi 2>/dev/null; gpustat 2>/dev/null; python ok.py",
    "python ok.py | grep nothing; echo done",
    "v=$(git rev-parse HEAD); python ok.py",
    "python ok.py; echo a; [ -f x ]; echo b",
    "python -c 'import missing' 2>/dev/null || echo installing; python ok.py",
    "python -c 'import sys, gpus; sys.exit(not gpus.is_available())' 2>/dev/null && echo gpu; python ok.py",
    "python check_gpu.py && echo gpu || echo cpu",
    "if python quit.py; then echo a; elif ! python quit.py | cat; then echo b; fi",
    "f() { python quit.py; }; if f; then echo a; fi; while (python quit.py); do :; done",
    "if ./probe.sh; then echo a; fi",
    "./tidy.sh; python ok.py",
    "for i in 1 2; do [ -f x ] && echo a; done; python ok.py",
    "mkdir .; for seed in 1 2; do python ok.py; done",
    "bash -c 'for i in 1 2; do if [[ $i == 3 ]]; then :; fi; done; python ok.py'",
    "mkdir .; case $(python ok.py) in a) ;; esac; python ok.py",
    "(python ok.py; [ -f x ] && echo a); echo done",
    "for i in 1 2; do python ok.py; [ $i = 1 ] && echo a; done | tee log",
    "python ok.py $(ls missing 2>/dev/null) | tee log; python ok.py `ls missing 2>/dev/null`; echo done",
    "python quit.py >/dev/null & sleep 0.3 & p=$!; while kill -0 $p 2>/dev/null; do sleep 0.05; done",
    "sleep 600 & p=$!; kill $p; while kill -0 $p 2>/dev/null; do sleep 0.05; done",
    "flag=false; $flag && echo a; python ok.py",
    "timeout 0.1 python serve.py; python ok.py",
    "python serve.py & until [ -s up ]; do sleep 0.05; done; kill $!; wait $!; echo $?",
    "(cd .; python serve.py) & until [ -s up ]; do sleep 0.05; done; kill $!; wait $!; echo $? | cat",
    "python serve.py & trap 'kill -9 $!; wait' EXIT; python ok.py",
    "python quit.py >/dev/null & python ok.py",
    "trap 'rm missing; echo bye' EXIT; python ok.py",
    "trap : USR1; while kill -USR1 $$; do sleep 0.1; done & wait; s=$?; trap '' USR1; kill $!; echo $s",
    r"echo 'a\tb' {1,2}; echo -n c",
    "set -e; python ok.py & wait $!; false || echo $?; command -v sh",
    "python -c \"import subprocess; subprocess.run(['./probe.sh'])\"; echo done",
]


@pytest.fixture(autouse=True)
def _python(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")


def run(folder, command, is_watched=True):
    tree = write_files(folder / "tree", FILES)
    for script in tree.rglob("*.sh"):
        script.chmod(0o755)
    started = shell.watched(command, folder / "watch") if is_watched else command
    with (folder / "log").open("w") as log:
        done = subprocess.run(
            ["/bin/sh", "-c", started], cwd=tree, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=120
        )
    output = (folder / "log").read_text().replace(str(folder), "")
    return done.returncode, output, shell.hidden_crash(folder / "watch", tree, folder / "log", 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_crash_is_seen_wherever_the_program_stands(tmp_path, shape):
    status, output, crash = run(tmp_path, shape.replace("X ", "bad.py ").replace(" X", " bad.py"))
    assert (status, "MemoryError" in output) == (0, True)
    assert crash
    assert crash.status == 1


@pytest.mark.parametrize(("command", "status"), OTHER_CRASHES.items())
def test_any_kind_of_crash_is_seen(tmp_path, command, status):
    assert run(tmp_path, command)[2].status == status


@pytest.mark.parametrize(
    "command", [each.replace("X ", "ok.py ").replace(" X", " ok.py") for each in SHAPES] + HARMLESS
)
def test_a_command_that_does_not_crash_behaves_as_under_sh(tmp_path, command):
    status, output, crash = run(tmp_path / "a", command)
    plain_status, plain_output, _ = run(tmp_path / "b", command, is_watched=False)
    assert (status, crash) == (plain_status, None)
    # Programs that run together mix their output in any order, and shells word the end of a job differently.
    printed = [sorted(re.sub(r".*(Terminated|Killed).*\n", "", text)) for text in (output, plain_output)]
    assert printed[0] == printed[1], (output, plain_output)


def test_a_missing_file_after_a_dot_ends_the_command_as_it_does_under_sh(tmp_path):
    status, output, _ = run(tmp_path, ". ./missing; echo went on")
    assert status != 0
    assert "went on" not in output


def test_a_persons_own_bash_env_is_still_loaded_by_bash_alone(tmp_path, monkeypatch):
    (tmp_path / "own").write_text("mine=loaded")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "own"))
    assert run(tmp_path, "echo sh:$mine; bash -c 'echo bash:$mine'")[1].split() == ["sh:", "bash:loaded"]


def test_without_bash_the_command_runs_under_sh_and_the_log_says_so(tmp_path, monkeypatch):
    (tmp_path / "sh").symlink_to(shutil.which("sh"))
    monkeypatch.setenv("PATH", str(tmp_path))
    status, output, _ = run(tmp_path, "echo one; exit 3")
    assert (status, output.splitlines()[1]) == (3, "one")
    assert "needs bash" in output


def test_one_python_program_is_not_watched(tmp_path):
    assert shell.watched("A=1 python3 train.py --lr 0.1 > log", tmp_path) == "A=1 python3 train.py --lr 0.1 > log"


@pytest.mark.parametrize("wrap", ["", "env A=1"])
def test_a_hidden_crash_fails_the_run_the_prep_or_the_eval_and_is_named(node, wrap):
    crashing = "python bad.py 2>&1 | tee log"
    outcome = node.run(crashing, FILES, wrap=wrap)
    assert (outcome.ending, outcome.measurement.score, outcome.exit.exit_code) == (Ending.CRASHED, None, 1)
    assert outcome.detail == "`python bad.py 2>&1` ended with status 1: MemoryError: no room"
    assert node.run(crashing, FILES, wrap=wrap, eval_command="python ok.py").ending == Ending.CRASHED
    assert node.run("true", FILES, wrap=wrap, eval_command=crashing).ending == Ending.EVAL_FAILED
    assert node.run("python ok.py", FILES, wrap=wrap, prep_command=crashing).ending == Ending.PREP_FAILED


@pytest.mark.parametrize(
    "command",
    [
        "if python bad.py; then echo finished; else echo failed; fi",
        "python -c 'import sys; print(sys.version)'; sh reports.sh",
        "cp bad.py detect.py; python detect.py || true",
    ],
)
def test_a_failure_is_no_probe_when_nothing_else_could_have_given_the_score(node, command):
    files = FILES | {"reports.sh": "if ! python bad.py; then echo failed; fi"}
    assert node.run(command, files).ending == Ending.CRASHED
    assert node.run(f"{command}; python ok.py", files).measurement.score == 0.5
    assert node.run(f"python ok.py; {command} >/dev/null", files).ending == Ending.SCORED
    assert node.run("python ok.py", files, prep_command=command).measurement.score == 0.5


def test_a_hidden_crash_is_seen_under_bubblewrap(confined):
    files = {"run.sh": "perl -e 'print qq(loss: 1\\n); exit 5'\necho done"}
    outcome = confined.run("sh run.sh", files, wrap="bubblewrap")
    assert (outcome.ending, outcome.exit.exit_code) == (Ending.CRASHED, 5)


def test_a_hidden_crash_is_seen_by_a_daemon_that_took_the_run_over(node, tmp_path):
    first = node.execution(
        f"python bad.py; touch {tmp_path}/up; until [ -e {tmp_path}/go ]; do sleep 0.05; done", FILES
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(first.execute)
        eventually((tmp_path / "up").exists)
        second = pool.submit(Execution(node.layout, first.log.parent, first.assignment, 0, threading.Event()).execute)
        (tmp_path / "go").touch()
        assert second.result().ending == Ending.CRASHED


PIECES = [
    *"()|&;<>\n'\"`\\#{}$= \f",
    "a",
    "if ",
    "then ",
    "fi",
    "case ",
    " in ",
    "esac",
    ";;",
    "<<",
    "$(",
    "[[ ",
    "do ",
]


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_parses_into_commands_that_know_their_pipeline(text):
    assert all(command in command.pipeline.commands for command in parse(text).commands)

"""Files that outlive a run: those under --data are named, and a --cache is kept to its commit."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from autolab.common.errors import Refused
from autolab.node_agent import caches, data_watch
from tests.support.site import write_files
from tests.support.waiting import eventually

CACHING = (
    "import os, pathlib\n"
    "cache = pathlib.Path(os.environ['CACHE'])\n"
    "if not cache.exists():\n"
    "    print('MISS')\n"
    "    cache.write_text(str(float(open('data/raw').read()) * {}))\n"
    "print('loss:', cache.read_text())\n"
)


@pytest.fixture
def data(node, tmp_path):
    folder = write_files(tmp_path / "own data", {"raw": "2", "ckpts/best.pt": "mine", "old": ""})
    node.layout = replace(node.layout, local_data={("o/c", "data"): folder})
    return folder


def writes(node, *args, **fields):
    return node.run(*args, data=["data"], **fields).observations.data_writes


def test_files_that_a_run_creates_changes_or_deletes_under_data_are_named(node, data):
    assert writes(node, "cat data/raw data/ckpts/*; touch here; echo > data/tmp; rm data/tmp") == []
    command = "echo x > data/ckpts/best.pt; echo > 'data/new é'; mkdir data/out; rm data/old; echo > data/a.lock"
    assert writes(node, command) == ["data/ckpts/best.pt", "data/new é", "data/old", "data/out/"]
    assert (data / "ckpts/best.pt").read_text() == "x\n"


def test_what_prep_writes_is_not_named(node, data):
    assert writes(node, "true", prep_command="echo > data/fetched") == []


def test_a_run_is_not_blamed_for_the_prep_of_another_slot(node, data, tmp_path):
    options = {"data": ["data"], "prep_command": "touch made; date +%N > data/fetched"}
    begun, gate = tmp_path / "begun", tmp_path / "gate"
    first = node.execution(f"touch {begun}; until [ -e {gate} ]; do sleep 0.05; done", **options)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(first.execute)
        eventually(begun.exists)
        node.run(f"touch {gate}", None, 1, **options)
        assert node.latest.stages["prep"].has_begun
        assert running.result().observations.data_writes == []


def test_the_cost_is_bounded_and_python_is_still_seen_anywhere(node, data, monkeypatch):
    monkeypatch.setattr(data_watch, "MAX_ENTRIES", 20)
    write_files(data, {f"images/{folder}/{file}": "" for folder in range(30) for file in range(10)})
    assert len(data_watch.snapshot([data])) <= 20
    script = (
        "import os\n"
        "open('data/images/7/3', 'a').write('x')\n"
        "open('data/images/8/3', 'r+').read()\n"
        "open('data/images/9/tmp', 'w').close()\n"
        "os.replace('data/images/9/tmp', 'data/images/9/index')\n"
    )
    assert writes(node, "python run.py", {"run.py": script}) == ["data/images/7/3", "data/images/9/index"]


def test_files_left_elsewhere_are_recorded_as_possible_causes(node, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    script = "import os\nfor path in ('here', '~/last.pt', '$AUTOLAB_OUTPUT_DIR/plot', '/dev/null'):\n"
    script += "    open(os.path.expandvars(os.path.expanduser(path)), 'w')"
    assert node.run("python run.py", {"run.py": script}).observations.outside_writes == ["~/last.pt"]


@pytest.mark.parametrize(
    ("cache", "file"),
    [
        ("cache", "cache/x"),
        ("x.npy", "x.npy"),
        ("data/prepared/v1", "data/prepared/v1/x"),
        ("data/x.npy", "data/x.npy"),
    ],
)
def test_a_cache_is_shared_by_runs_of_one_commit_and_no_others(node, data, monkeypatch, cache, file):
    monkeypatch.setenv("CACHE", file)
    (data / "x.npy").write_text("99")
    options = {"data": ["data"], "cache": [cache]}
    assert node.output("python run.py", {"run.py": CACHING.format(1)}, **options) == ["MISS", "loss:", "2.0"]
    main = node.latest.assignment.commit
    outcome = node.run("python run.py", {"run.py": CACHING.format(0.5)}, **options)
    assert (outcome.measurement.score, outcome.observations.data_writes) == (1, [])
    assert node.output("python run.py", None, 1, commit=main, **options) == ["loss:", "2.0"]
    assert sorted(path.name for path in data.iterdir()) == ["ckpts", "old", "raw", "x.npy"]


def test_data_beside_a_cache_still_lasts(node, data):
    options = {"cache": ["data/cache"], "prep_command": "mkdir -p data/fetched; echo 1 > data/fetched/x"}
    assert writes(node, "cat data/fetched/x > data/new; echo 3 > data/raw", **options) == ["data/new", "data/raw"]
    assert [(data / name).read_text() for name in ("fetched/x", "new", "raw")] == ["1\n", "1\n", "3\n"]
    node.run("true", {"edited": ""}, data=["data"], **options)
    assert not node.latest.stages["prep"].has_begun


def test_a_prep_that_fills_the_cache_runs_for_each_commit(node):
    options = {"cache": ["cache"], "prep_command": "cat *.txt > cache/x"}
    assert [node.output("cat cache/x", {"n.txt": text}, **options) for text in "12"] == [["1"], ["2"]]


def test_a_cache_in_a_huge_data_folder_is_refused(node, data, monkeypatch):
    monkeypatch.setattr(caches, "MAX_ENTRIES_BESIDE", 2)
    with pytest.raises(Refused, match="data has over 2 entries"):
        node.run("true", data=["data"], cache=["data/cache"])

import os
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autolab.common.protocol import LOG_CHUNK_BYTES, Ending
from autolab.node_agent import execution, log_trimming, logs, supervisor
from autolab.node_agent.execution import Execution
from autolab.node_agent.logs import ScoreFollower
from autolab.node_agent.stage import Stage
from tests.node_agent.conftest import USUAL
from tests.support.waiting import eventually

MB = 1024**2
FILLER = f"yes {'x' * 999} | head -c {12 * MB}; echo"


@pytest.fixture
def small_limits(monkeypatch):
    for name in ("KEPT_HEAD_BYTES", "KEPT_TAIL_BYTES", "FREED_AT_ONCE_BYTES"):
        monkeypatch.setattr(log_trimming, name, MB)


def test_the_middle_of_a_long_log_is_freed_and_still_scored_after_a_restart(node, small_limits):
    command = f"echo loss: 5; {FILLER}; echo loss: 2; {FILLER}; echo loss: 3"
    outcome, log = node.run(command, prep_command=FILLER, pick="best"), node.latest.log
    assert (outcome.measurement.score, log.stat().st_size > 36 * MB) == (2, True)
    assert log.stat().st_blocks * 512 < 6 * MB
    assert b"loss: 2" not in log.read_bytes()

    restarted = Execution(node.layout, log.parent, node.latest.assignment, 0, threading.Event())
    assert restarted.execute().measurement == outcome.measurement


def test_a_reader_that_is_saved_and_restored_at_any_point_reads_each_sample_alike(tmp_path):
    samples = sorted((Path(__file__).parents[3] / "shared" / "samples").rglob("*.log"))[::4]
    if not samples:
        pytest.skip("../shared/samples is absent")
    for sample in samples:
        whole, first = ScoreFollower(USUAL, sample), ScoreFollower(USUAL, sample)
        first.read_chunk(0, sample.stat().st_size // 2)
        first.save(tmp_path / "run")
        second = ScoreFollower(USUAL, sample).restored(tmp_path / "run")
        while whole.read_chunk(0) + second.read_chunk(0):
            pass
        assert repr(second.reader.finish()) == repr(whole.reader.finish()), sample


def test_a_command_waits_only_for_a_daemon_that_is_reading(tmp_path, monkeypatch):
    with (tmp_path / "log").open("wb") as log:
        log.truncate(100 * MB)
    assert not supervisor.outruns_reader(tmp_path, tmp_path / "log")
    for read_mb, gone_after_s, waits in ((90, 60, False), (10, 60, True), (10, -1, False)):
        (tmp_path / "read").write_text(str(read_mb * MB))
        monkeypatch.setattr(supervisor, "READER_GONE_AFTER_S", gone_after_s)
        assert supervisor.outruns_reader(tmp_path, tmp_path / "log") is waits


@settings(derandomize=True)
@given(st.integers(logs.SMALLEST_PIECE_BYTES, LOG_CHUNK_BYTES), st.floats(1e3, 1e9))
def test_pieces_settle_at_what_the_link_carries_in_two_seconds(piece_bytes, bytes_per_s):
    for _ in range(5):
        piece_bytes = logs.next_piece_bytes(piece_bytes, piece_bytes, piece_bytes / bytes_per_s)
    assert piece_bytes == pytest.approx(max(logs.SMALLEST_PIECE_BYTES, min(2 * bytes_per_s, LOG_CHUNK_BYTES)), abs=2)


@pytest.mark.parametrize(
    ("error", "failures", "ending", "tries"),
    [
        ("Temporary failure in name resolution", 2, Ending.SCORED, 3),
        ("Temporary failure in name resolution", 9, Ending.PREP_FAILED, 3),
        ("No such package", 1, Ending.PREP_FAILED, 1),
    ],
)
def test_a_prep_that_lost_the_network_is_tried_again(node, monkeypatch, tmp_path, error, failures, ending, tries):
    monkeypatch.setattr(execution, "PREP_RETRIES_S", (0, 0))
    prep = f"echo >> {tmp_path}/tries; [ $(wc -l < {tmp_path}/tries) -gt {failures} ] || {{ echo {error}; exit 1; }}"
    assert node.run("echo loss: 1", prep_command=prep).ending == ending
    assert (tmp_path / "tries").read_text().count("\n") == tries


@pytest.mark.parametrize("again", ["echo half > /dev/stderr", "echo half | tee /dev/stderr > /dev/null"])
def test_opening_the_output_again_by_name_loses_none_of_it(node, again):
    outcome = node.run(f"echo loss: 9; {again}; echo loss: 1", prep_command="seq 100")
    assert outcome.measurement.score == 1
    assert node.latest.log.read_text().endswith("100\nloss: 9\nhalf\nloss: 1\n")


def test_output_waits_while_it_is_paused_and_ends_though_a_stray_holds_the_pipe(tmp_path):
    readable, writable = os.pipe()
    output = supervisor.Output(readable, tmp_path / "log")
    output.pause(True)
    os.write(writable, b"held")
    output.start()
    eventually((tmp_path / "log").exists)
    assert (tmp_path / "log").read_text() == ""
    output.pause(False)
    output.finish()
    os.close(writable)
    assert ((tmp_path / "log").read_text(), output.was_paused) == ("held", True)


def test_a_command_whose_log_cannot_be_written_does_not_succeed(tmp_path):
    stage = Stage(tmp_path / "run")
    stage.begin(["echo", "loss: 1"], tmp_path, os.environ, Path("/dev/full"), 60)
    ended = eventually(lambda: stage.wait(0.1))
    assert (ended.reason, ended.exit_code) == ("out_of_disk", None)

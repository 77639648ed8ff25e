import os

import pytest

from autolab.common.errors import Refused
from autolab.node_agent.hardware import usable_gpus


@pytest.fixture(autouse=True)
def nvidia_smi(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho '0, GPU-aaa, Card A'; echo '1, GPU-bbb, Card B, 80GB'; echo 'A warning.'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_every_gpu_is_used_unless_some_are_chosen():
    assert usable_gpus(None) == {"0": "Card A", "1": "Card B, 80GB"}
    assert (list(usable_gpus(["1"])), usable_gpus([])) == (["1"], {})
    with pytest.raises(Refused, match=r"no GPU 7\. nvidia-smi lists: 0, 1"):
        usable_gpus(["7"])


@pytest.mark.parametrize(("visible", "expected"), [("", []), ("1", ["1"]), ("GPU-b", ["1"]), ("0,-1,1", ["0"])])
def test_an_inherited_choice_is_honoured(monkeypatch, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert list(usable_gpus(None)) == expected


def test_a_machine_with_no_driver_has_no_gpus(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert usable_gpus(None) == {}

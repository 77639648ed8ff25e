import os

import pytest

from autolab.common.errors import Refused
from autolab.node_agent import amd_gpus, nvidia_smi
from autolab.node_agent.gpu_watch import GpuUse, GpuWatch
from autolab.node_agent.hardware import usable_gpus, variables_for
from tests.support.gpus import NvidiaSmi
from tests.support.site import write_files

IDLE = ("Card A", 81559, 0, 0)


@pytest.fixture(autouse=True)
def smi(tmp_path, monkeypatch):
    smi = NvidiaSmi(tmp_path / "bin")
    smi.show([IDLE, ("Card B", 16376, 900, 3)])
    monkeypatch.setenv("PATH", f"{smi.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return smi


def models(chosen=None):
    return {gpu.name: gpu.model for gpu in usable_gpus(chosen)}


def test_every_gpu_is_used_unless_some_are_chosen():
    assert models() == {"0": "Card A", "1": "Card B"}
    assert (list(models(["1", "1"])), models([])) == (["1"], {})
    with pytest.raises(Refused, match=r"no GPU 7\. It has: 0, 1"):
        usable_gpus(["7"])


@pytest.mark.parametrize(("visible", "expected"), [("", []), ("1", ["1"]), ("GPU-11", ["1"]), ("0,-1,1", ["0"])])
def test_an_inherited_choice_is_honoured(monkeypatch, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert list(models()) == expected


def test_a_machine_with_no_driver_or_no_program_has_no_gpus(smi, monkeypatch, tmp_path):
    smi.behave("echo NVIDIA-SMI has failed; exit 9")
    assert models() == {}
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert models() == {}


@pytest.mark.parametrize(
    ("script", "words"), [("exec sleep 60", "hangs"), ("echo Version mismatch; exit 18", "mismatch")]
)
def test_a_sick_driver_is_named_and_never_taken_for_a_machine_without_gpus(smi, monkeypatch, script, words):
    watch = GpuWatch(usable_gpus(None))
    smi.behave(script)
    monkeypatch.setattr(nvidia_smi, "TIMEOUT_S", 0.2 if words == "hangs" else 60)
    with pytest.raises(Refused, match=f"{words}.*--gpus none"):
        usable_gpus(None)
    with pytest.raises(Refused, match=words):
        watch.taken([])


@pytest.mark.parametrize(
    ("machine", "model"), [("h100", "NVIDIA H100 80GB HBM3"), ("rtx4080", "NVIDIA GeForce RTX 4080 SUPER")]
)
def test_real_cards_are_found_and_their_users_left_alone(smi, shared, machine, model):
    smi.replay(shared / "recorded" / "nvidia-smi", machine)
    assert (models(), GpuWatch(usable_gpus(None)).taken([])) == ({"0": model}, ["0"])


def test_a_card_that_mig_divides_serves_as_its_slices(smi, shared, monkeypatch):
    smi.replay(shared / "recorded" / "nvidia-smi", "h100-mig")
    slices = models()
    assert [model.split()[-1] for model in slices.values()] == ["3g.40gb", "2g.20gb", "1g.10gb", "1g.10gb"]
    assert models(["0"]) == slices
    watch, (first, *others) = GpuWatch(usable_gpus(None)), slices
    assert (watch.taken([]), watch.taken([first])) == (list(slices), others)
    assert GpuWatch(usable_gpus(None)).taken([first]) == []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", others[0])
    assert list(models()) == others[:1]


def test_a_gpu_is_taken_by_a_process_or_by_memory_but_not_by_a_desktop_or_by_us(smi):
    watch = GpuWatch(usable_gpus(None))
    assert watch.taken([]) == []
    smi.show([IDLE, ("Card B", 16376, 9000, 0)], [(0, 77, "[N/A]")])
    assert (watch.taken([]), watch.taken(["0"])) == (["0", "1"], ["1"])
    smi.show([("Card A", "[N/A]", "[Insufficient Permissions]", "[N/A]")])
    assert watch.taken([]) == ["1"]


def test_a_runs_peak_memory_and_mean_use_are_recorded_and_unknown_is_not_zero(smi):
    watch, both, one = GpuWatch(usable_gpus(None)), GpuUse(["0", "1"]), GpuUse(["0"])
    for used, busy in ((3000, 90), (1000, 10)):
        smi.show([("Card A", 81559, used, busy)] * 2)
        watch.sample([both])
    assert both.as_report() == {"peak_gpu_memory_mb": 6000, "gpu_utilization": 50}
    smi.show([("GB10", "[N/A]", "[N/A]", "[N/A]")], [(0, 77, 500), (0, 78, 250)])
    watch.sample([one])
    assert one.as_report() == {"peak_gpu_memory_mb": 750, "gpu_utilization": None}


def test_with_no_known_gpu_any_of_another_kind_stay_visible(monkeypatch, tmp_path):
    assert variables_for([])["CUDA_VISIBLE_DEVICES"] == ""
    monkeypatch.setenv("PATH", str(tmp_path))
    assert variables_for([]) == {}


def test_amd_cards_are_found_numbered_as_hip_does_and_left_alone_while_in_use(monkeypatch, tmp_path):
    files = {"sys/class/kfd/kfd/topology/nodes/0/properties": "cpu_cores_count 64\nsimd_count 0\ndrm_render_minor 0\n"}
    for node, (minor, total_gb, used_gb) in enumerate([(128, 0.5, 0), (129, 64, 0), (130, 64, 0), (131, 64, 30)], 8):
        properties = f"simd_count 416\ndevice_id 29711\ndrm_render_minor {minor}\nunique_id {minor}\n"
        files[f"sys/class/kfd/kfd/topology/nodes/{node}/properties"] = properties
        files |= {f"dev/dri/renderD{minor}": ""} if minor != 129 else {}  # This one is not passed into the container.
        for name, size_gb in (("total", total_gb), ("used", used_gb)):
            files[f"sys/class/drm/renderD{minor}/device/mem_info_vram_{name}"] = f"{int(size_gb * 1024**3)}\n"
    write_files(tmp_path, files | {"sys/class/drm/renderD130/device/product_name": "AMD Instinct MI210\n"})
    monkeypatch.setattr(amd_gpus, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert models() == {"1": "AMD Instinct MI210", "2": "AMD GPU 740f"}
    assert GpuWatch(usable_gpus(None)).taken([]) == ["2"]
    assert variables_for(["1"])["HIP_VISIBLE_DEVICES"] == "1"
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1")
    assert models() == {"0": "AMD Instinct MI210"}

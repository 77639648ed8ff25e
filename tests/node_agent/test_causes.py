"""Which line of a failed run's log is given as the cause, and so whether the machine or the idea is blamed."""

import pytest

from autolab.common.protocol import Ending

CUDA = """\
torch.AcceleratorError: CUDA error: uncorrectable ECC error encountered
Search for `cudaErrorECCUncorrectable' in the runtime's list of types for more information.
CUDA kernel errors might be asynchronously reported at some other API call, so the stacktrace below might be incorrect.
For debugging consider passing CUDA_LAUNCH_BLOCKING=1
"""
TORCHRUN = """\
{}failed (exitcode: {}) local_rank: 0 (pid: 7) of binary: /env/bin/python
Traceback (most recent call last):
    raise ChildFailedError(
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
train.py FAILED
  error_file: <N/A>
  traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
"""
NEW = "E0101 10:00:00.000000 2 torch/distributed/elastic/multiprocessing/api.py:1002] "
OLD = "ERROR:torch.distributed.elastic.multiprocessing.api:"
CUDA_IN_A_WORKER = "".join(f"[rank0]: {line}\n" for line in CUDA.splitlines())


@pytest.mark.parametrize(
    ("log", "ending", "cause"),
    [
        (CUDA, Ending.MACHINE_FAULT, "uncorrectable ECC error encountered"),
        (CUDA_IN_A_WORKER + TORCHRUN.format(NEW, 1), Ending.MACHINE_FAULT, "uncorrectable ECC error encountered"),
        ("KeyError: 'x'\n" + TORCHRUN.format(OLD, 1), Ending.CRASHED, "KeyError: 'x'"),
        ("epoch 1\n" + TORCHRUN.format(NEW, -9), Ending.CRASHED, "a worker of torchrun failed (exitcode: -9)"),
    ],
    ids=["cuda", "cuda under torchrun", "an older torchrun", "a killed worker"],
)
def test_what_pytorch_prints_after_an_error_is_not_taken_for_it(node, log, ending, cause):
    outcome = node.run("cat said; exit 1", {"said": log})
    assert (outcome.ending, outcome.detail.endswith(cause)) == (ending, True), outcome.detail

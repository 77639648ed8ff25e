"""A real PyTorch climb on this machine's NVIDIA GPU: unconfined, under bubblewrap and under Landlock.

    python -m benchmarks.gpu

The `python` on the PATH needs PyTorch. Each climb measures its baseline, and then must merge one good experiment and
fail one that runs out of GPU memory. The exit status is 1 if any does not.
"""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from tests.support.site import Folder, Site, write_files
from tests.support.waiting import eventually

TRAIN = """\
import os, time
import torch
import torch.distributed as distributed
from config import HOARD_GB, RATE

distributed.init_process_group("nccl")
torch.manual_seed(0)
images = torch.randn(8192, 3, 32, 32)
labels = (torch.nn.functional.avg_pool2d(images, 16).flatten(1) @ torch.randn(12, 10)).argmax(1)
torch.manual_seed(int(os.environ["AUTOLAB_SEED"]))
hoard = torch.empty(HOARD_GB * 2**30, dtype=torch.uint8, device="cuda")
layers = [torch.nn.Conv2d(3, 128, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(128, 128, 3, padding=1)]
layers += [torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten(), torch.nn.Linear(512, 10)]
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
loss_of = torch.compile(lambda logits, wanted: torch.nn.functional.cross_entropy(logits, wanted))
optimizer = torch.optim.Adam(model.parameters(), RATE)
train = torch.utils.data.TensorDataset(images[:7168], labels[:7168])
loader = torch.utils.data.DataLoader(train, 512, True, num_workers=2, pin_memory=True, persistent_workers=True)
for epoch in range(16):
    if epoch == 1:
        torch.cuda.synchronize()
        began = time.perf_counter()
    for x, y in loader:
        optimizer.zero_grad()
        loss_of(model(x.cuda()), y.cuda()).backward()
        optimizer.step()
torch.cuda.synchronize()
print("images_per_s:", 15 * len(train) / (time.perf_counter() - began))
print("val_loss:", torch.nn.functional.cross_entropy(model(images[7168:].cuda()), labels[7168:].cuda()).item())
distributed.destroy_process_group()
"""
CONFIG = "RATE = {}\nHOARD_GB = {}\n"
RUN = "python -m torch.distributed.run --nproc-per-node 1 train.py"


def climb(site: Site, sandbox: str) -> bool:
    folder = Folder(site, site.folder / sandbox).write({"train.py": TRAIN, "config.py": CONFIG.format(1e-5, 0)})
    settings = ["--run", RUN, "--autogen", "off", "--confine", "off" if sandbox == "unconfined" else "on"]
    folder("init", "-y", "--objective", "minimize val_loss", *settings)
    broken = write_files(site.folder / "broken", {"bwrap": "#!/bin/sh\necho No user namespaces >&2; exit 1\n"})
    (broken / "bwrap").chmod(0o755)
    path = os.pathsep.join([str(broken)] * (sandbox == "landlock") + [site.env["PATH"]])
    node = site.spawn("serve", "--name", sandbox, cwd=folder.path, PATH=path)
    eventually(lambda: folder.get("nodes/") or node.poll() is not None)
    print(
        node.log(), folder("nodes"), (check := site.attempt("check", cwd=folder.path)).stdout, check.stderr, flush=True
    )
    if check.returncode:
        print(folder("logs", site.query("SELECT id FROM climbs_run ORDER BY created_at")[-1][0])[-3000:])
        site.stop(node)
        return False
    folder("start")
    jobs = [folder.write({"config.py": CONFIG.format(1e-3, gb)}).json("submit") for gb in (1000, 0)]
    too_large, good = (folder.job_when(job, lambda now: now["ended_at"]) for job in jobs)
    folder("stop")
    site.stop(node)
    runs = [folder.get(f"runs/{run['id']}/") for run in good["runs"]]
    speeds = [run["metrics"]["images_per_s"] for run in runs]
    print(
        f"{sandbox}: {good['result']}\n  {too_large['result'][:200]}\n"
        f"  {len(runs)} runs, {statistics.median(speeds):,.0f} images/s ({min(speeds):,.0f} to {max(speeds):,.0f}), "
        f"{statistics.median(run['duration_s'] for run in runs):.1f} s each, on {runs[0]['hardware']}\n"
        f"  GPU memory in MB, and use: {[(run['peak_gpu_memory_mb'], run['gpu_utilization']) for run in runs]}\n"
        f"  warnings: {sorted({warning for run in runs for warning in run['warnings']})}\n",
        flush=True,
    )
    sandboxes = {run["sandbox"] or "unconfined" for run in runs}
    return (good["status"], too_large["status"], sandboxes) == ("merged", "failed", {sandbox})


def main() -> None:
    site = Site(Path(tempfile.mkdtemp(prefix="autolab-gpu-", dir="/var/tmp")))
    site.env["PATH"] = os.environ["PATH"]
    try:
        site.start()
        passed = [climb(site, sandbox) for sandbox in sys.argv[1:] or ("unconfined", "bubblewrap", "landlock")]
    finally:
        site.close()
        shutil.rmtree(site.folder)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()

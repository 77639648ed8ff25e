"""Several clusters need Slurm's accounting database, so stand-ins for its commands record what they are asked."""

import pytest

from autolab.compute.provider import Order
from autolab.compute.script import Recipe
from autolab.compute.slurm import Slurm


@pytest.mark.parametrize("given", [["--clusters=a,b"], ["--time", "5", "-M", "a,b"], ["-Ma,b"], ["--clusters", "a,b"]])
def test_jobs_are_listed_and_cancelled_on_the_clusters_that_they_were_sent_to(tmp_path, monkeypatch, given):
    for name in ("sbatch", "squeue", "scancel"):
        (tmp_path / name).write_text(
            f"#!/bin/sh\necho $@ >> {tmp_path}/asked; echo 'CLUSTER: b'; echo 'lab-1|RUNNING|'"
        )
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    slurm = Slurm(Recipe("http://127.0.0.1:1", 60), given, tmp_path)
    assert list(slurm.list("lab-")) == ["lab-1"]
    slurm.down("lab-1")
    assert (tmp_path / "asked").read_text().count(" --clusters=a,b ") == 2


def test_a_job_inherits_the_places_of_caches_and_certificates_but_no_login(tmp_path, monkeypatch):
    (tmp_path / "sbatch").write_text(f"#!/bin/sh\n/usr/bin/env > {tmp_path}/inherited")
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    names = ("HF_HUB_CACHE", "UV_CACHE_DIR", "GIT_SSL_CAINFO", "HF_TOKEN")
    for name in names:
        monkeypatch.setenv(name, "x")
    Slurm(Recipe("http://127.0.0.1:1", 60), [], tmp_path).up(Order("lab-1", "slurm-1", "token"))
    assert [f"{name}=x" in (tmp_path / "inherited").read_text() for name in names] == [True, True, True, False]

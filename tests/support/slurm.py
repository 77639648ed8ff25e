"""A private Slurm cluster of one node, on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from autolab.common import children
from tests.support.programs import needs
from tests.support.services import free_port
from tests.support.waiting import eventually


class Cluster:
    """A job in the partition `urgent` pre-empts those in `main`."""

    def __init__(self):
        programs = {name: needs(name) for name in ("mungekey", "munged", "slurmctld", "slurmd", "sbatch")}
        if not socket.gethostbyname(socket.gethostname()).startswith("127."):
            pytest.skip("Slurm's daemons would listen on this host's own address, which is not loopback")
        self.folder, self.daemons = Path(tempfile.mkdtemp(prefix="autolab-slurm-")), []
        self.folder.chmod(0o755)
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        (self.folder / "slurm.conf").write_text(self._configuration())
        subprocess.run([programs["mungekey"], "--create", f"--keyfile={self.folder}/key"], check=True)
        files = [f"--{kind}-file={self.folder}/{kind}" for kind in ("key", "pid", "seed")]
        self._start(programs["munged"], "--foreground", f"--socket={self.folder}/munge", "--origin=127.0.0.1", *files)
        eventually((self.folder / "munge").exists)
        self._start(programs["slurmctld"], "-D")
        self._start(programs["slurmd"], "-D", "-N", "localhost")
        eventually(lambda: set(self("sinfo", "--noheader", "--format=%T").split()) == {"idle"}, "an idle cluster")

    def _configuration(self):
        settings = {
            "ClusterName": "autolab",
            "SlurmctldHost": "localhost(127.0.0.1)",
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "AuthInfo": f"socket={self.folder}/munge",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "PreemptType": "preempt/partition_prio",
            "PreemptMode": "CANCEL",
            "MailProg": "/bin/true",
        }
        for daemon in ("Slurmctld", "Slurmd"):
            settings |= {f"{daemon}Port": free_port(), f"{daemon}PidFile": self.folder / f"{daemon}.pid"}
        settings |= dict.fromkeys(["SlurmUser", "SlurmdUser"], getpass.getuser())
        settings |= dict.fromkeys(["StateSaveLocation", "SlurmdSpoolDir"], self.folder)
        lines = [f"{name}={value}" for name, value in settings.items()]
        lines += ["NodeName=localhost NodeAddr=127.0.0.1 CPUs=1"]
        lines += [
            "PartitionName=main Nodes=ALL Default=YES MaxTime=60",
            "PartitionName=urgent Nodes=ALL PriorityTier=2",
        ]
        return "\n".join([*lines, ""])

    def _start(self, *command):
        with (self.folder / "log").open("ab") as log:
            self.daemons.append(children.spawn(command, env=os.environ | self.env, stdout=log, stderr=log))

    def __call__(self, *command):
        assert all(daemon.poll() is None for daemon in self.daemons), (self.folder / "log").read_text()
        return subprocess.run(
            command, env=os.environ | self.env, cwd=self.folder, capture_output=True, text=True
        ).stdout

    def jobs(self):
        return self("squeue", "--noheader", "--format=%j").split()

    def close(self):
        self("scancel", f"--user={getpass.getuser()}")
        eventually(lambda: not self.jobs())
        for daemon in reversed(self.daemons):
            children.stop([daemon], grace_s=10)
        shutil.rmtree(self.folder)

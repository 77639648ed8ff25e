"""How much time is left in the Slurm job that this node runs in."""

import os
import re
import subprocess
import time


def time_left_s() -> float | None:
    """None outside a Slurm job, or in one with no limit."""
    job = os.environ.get("SLURM_JOB_ID", "")
    if not job.isdigit():
        return None
    try:
        command = ["squeue", "--noheader", f"--jobs={job}", "--format=%L"]
        return parse_s(subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout)
    except (OSError, subprocess.SubprocessError):
        end = os.environ.get("SLURM_JOB_END_TIME", "")  # Since Slurm 23.02.
        return max(0, int(end) - time.time()) if end.isdigit() else None


def parse_s(text: str) -> float | None:
    """Slurm writes [[days-]hours:]minutes:seconds, or a word such as UNLIMITED."""
    found = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text.strip())
    if found is None:
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds

import os
import time

import psutil

PATIENCE_S = int(os.environ.get("TEST_PATIENCE_S", "180"))
"""Only a test that is failing waits this long."""


def eventually(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} never came true"
        time.sleep(0.05)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

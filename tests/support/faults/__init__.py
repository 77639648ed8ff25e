"""Making a real server go wrong at a chosen moment.

A server whose environment has `environment(folder)` loads this app. A fault is then set by a file in that folder.
"""

from pathlib import Path


def environment(folder):
    folder.mkdir(exist_ok=True)
    checkout = str(Path(__file__).parents[3])
    return {"AUTOLAB_SETTINGS_MODULE": f"{__name__}.settings", "FAULTS": str(folder), "PYTHONPATH": checkout}

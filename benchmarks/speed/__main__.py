"""Speed and memory, each against its target. The exit status is 1 if one is missed. Run it on a quiet machine.

python -m benchmarks.speed [--rivals OTHER_ENV/bin] [PART ...]
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

PARTS = ("commands", "gap", "shell", "waking", "streaming", "throughput", "scale", "submit", "checkpoint", "printing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Any of {', '.join(PARTS)}. By default all.")
    parser.add_argument("--rivals", type=Path, help="The bin folder of an environment with the tools to compare with.")
    given, missed = parser.parse_args(), 0
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"There is no part {unknown.pop()}.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    importlib.import_module("tests.settings")  # It cuts us off from any real installation, key or service.
    print("| Work | Measured | At most | Beside |\n|---|--:|--:|---|")
    for part in given.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            measure = importlib.import_module(f"benchmarks.speed.{part}").measure
            for figure in measure(Path(folder).resolve(), given.rivals and given.rivals.absolute()):
                print(figure, flush=True)
                missed += figure.is_missed
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()

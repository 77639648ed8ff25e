import pytest

from autolab.climbs.tuning.program import Program


@pytest.fixture(scope="session")
def program():
    """Makes a Program from a dict of paths to text or bytes."""

    def make(files, run="python train.py"):
        contents = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        return Program(list(contents), contents.get, run)

    return make

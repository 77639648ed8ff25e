import pytest


@pytest.fixture
def job(lab):
    return lab.submit({"a.py": "LOSS = 4.0\n"})


@pytest.fixture
def box(lab):
    return lab.machines[0]

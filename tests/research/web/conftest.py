import functools
import socket

import pytest

from autolab.research.web import reading
from tests.support.snapshots import started_lab
from tests.support.web import FakeWeb

# Many tests read the same PDF, and each parse is a process.
_parse_once = functools.cache(reading._parse_in_subprocess)


@pytest.fixture
def names(monkeypatch):
    """The only resolver: the names that a test puts here exist, and no others."""
    known, resolve = {"127.0.0.1": ["127.0.0.1"]}, socket.getaddrinfo

    def stub(host, port, *args, **options):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "not in the test's resolver")
        if port is None:
            return [(0, 0, 0, "", (address, 0)) for address in known[host]]
        assert host == "127.0.0.1", f"a connection to {host} was about to be made"
        return resolve(host, port, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", stub)
    return known


@pytest.fixture
def web(db, names, monkeypatch):
    web = FakeWeb()
    monkeypatch.setattr(reading, "_parse_in_subprocess", _parse_once)
    for name, value in web.environment().items():
        monkeypatch.setenv(name, value)
    yield web
    web.close()


@pytest.fixture
def engines(web, monkeypatch):
    def set_up(*services):
        for name, value in web.environment(*services).items():
            monkeypatch.setenv(name, value)

    return set_up


@pytest.fixture
def lab(owner):
    return started_lab(owner, repeats=1)

"""Notifications and page fetches behind a proxy. Every name here means loopback, or nothing."""

import os
import socket
import ssl

import httpx2
import pytest
import requests

from autolab.climbs.steps import webhooks
from autolab.research.web.failures import Unavailable
from autolab.research.web.fetch import fetch
from autolab.site import __main__ as server_program
from tests.support.proxy import LoopbackServer, QuietHandler, Tunnel, write_certificate


class Receiver(QuietHandler):
    def respond(self, body):
        self.server.seen.append(
            (self.headers["Host"].partition(":")[0], self.path, self.headers["Proxy-Authorization"])
        )
        if self.path == "/moved":
            self.answer(302, headers={"Location": f"https://other.test:{self.server.server_port}/"})
        else:
            self.answer(200, b"A page.")


@pytest.fixture
def known(monkeypatch):
    """The names that the server can look up."""
    names, look_up = {"hook.test", "other.test", "127.0.0.1"}, socket.getaddrinfo

    def on_loopback(host, *args, **options):
        if host not in names:
            raise socket.gaierror
        return look_up("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
    return names


@pytest.fixture
def proxy(known, monkeypatch):
    with LoopbackServer(Tunnel) as server:
        for name in ("https_proxy", "http_proxy", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HTTPS_PROXY", "HTTP_PROXY"):
            monkeypatch.setenv(name, server.url.replace("//", "//lab:p%40ss@"))
        yield server


@pytest.fixture
def hook(tmp_path, monkeypatch):
    certificate, tls = write_certificate(tmp_path / "hook.pem", "hook.test"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with LoopbackServer(Receiver, tls) as server:
        server.url = f"https://hook.test:{server.server_port}"
        yield server


def post(url, may_be_private=True):
    webhooks.post(url, "title", "message", "event", may_be_private=may_be_private)


def test_a_notification_is_tunnelled_to_the_address_that_was_checked(proxy, hook):
    post(f"{hook.url}/topic")
    assert (proxy.seen, hook.seen) == ([f"127.0.0.1:{hook.server_port}"], [("hook.test", "/topic", None)])


def test_plain_http_is_tunnelled_too_and_loopback_is_not(proxy):
    with LoopbackServer(Receiver) as plain:
        post(f"http://hook.test:{plain.server_port}/a")
        post(f"{plain.url}/b")
    assert (len(proxy.seen), plain.seen) == (1, [("hook.test", "/a", None), ("127.0.0.1", "/b", None)])


@pytest.mark.parametrize("exempt", ["", "hook.test", "*"])
def test_the_clients_of_models_and_search_reach_loopback_directly_too(proxy, monkeypatch, exempt):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("NO_PROXY", exempt)
    server_program._reach_loopback_directly()
    with LoopbackServer(Receiver) as local:
        assert [client.get(local.url).text for client in (requests, httpx2)] == ["A page."] * 2
    assert os.environ["NO_PROXY"].startswith(exempt)


def test_the_certificate_must_be_for_the_name(proxy, hook):
    with pytest.raises(webhooks.Undelivered, match="could not be reached through the server's proxy"):
        post(hook.url.replace("hook", "other"))
    assert (len(proxy.seen), hook.seen) == (1, [])


@pytest.mark.parametrize("exempt", ["hook.test", "example.test, .test", "*"])
def test_no_proxy_is_obeyed(proxy, hook, monkeypatch, exempt):
    monkeypatch.setenv("NO_PROXY", exempt)
    post(hook.url)
    assert (proxy.seen, len(hook.seen)) == ([], 1)


@pytest.mark.parametrize("resolves", [False, True])
def test_a_private_address_never_reaches_the_proxy(proxy, hook, settings, resolves):
    settings.PROXY_RESOLVES = resolves
    with pytest.raises(webhooks.Undelivered, match="private address"):
        post(hook.url, may_be_private=False)
    assert proxy.seen == []


def test_a_name_goes_to_the_proxy_only_if_it_is_trusted_with_names(proxy, hook, known, settings):
    known.remove("hook.test")
    with pytest.raises(webhooks.Undelivered, match="AUTOLAB_PROXY_RESOLVES"):
        post(hook.url)
    settings.PROXY_RESOLVES = True
    post(hook.url)
    assert (proxy.seen, len(hook.seen)) == ([f"hook.test:{hook.server_port}"], 1)


@pytest.mark.parametrize(("start", "told"), [("http://lab:wrong@", "status 407"), ("socks5://", "Write it as http")])
def test_a_proxy_that_cannot_be_used_is_never_bypassed(proxy, hook, monkeypatch, start, told):
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("http://", start))
    with pytest.raises(webhooks.Undelivered, match=told) as caught:
        post(hook.url)
    assert (hook.seen, caught.value.may_pass, "wrong" in str(caught.value)) == ([], True, False)


def test_a_page_comes_through_the_proxy_and_its_redirect_is_checked(db, proxy, hook, monkeypatch):
    monkeypatch.setenv("AUTOLAB_READ_HOSTS", "hook.test,*")
    monkeypatch.setattr("autolab.climbs.literature.internet.page_pace_s", lambda: 0)
    assert fetch(f"{hook.url}/paper").content == b"A page."
    with pytest.raises(Unavailable, match=r"other\.test is a private address"):
        fetch(f"{hook.url}/moved")
    assert len(proxy.seen) == 2

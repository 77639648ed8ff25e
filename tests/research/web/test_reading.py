"""Fetching and reading. Every name that exists here resolves to the test's own server on loopback."""

import gzip
import itertools
import ssl
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.literature.rules.links import link_of
from autolab.research.web import checkup, fetch, reading, showing
from autolab.research.web.failures import Absent, Unavailable
from tests.support.programs import needs
from tests.support.web import BATCHES, WARMUP, answer, pdf

PROSE = "Orthogonal updates train small models faster than the usual optimizer does, in every run that we made. " * 4
ARTICLE = f"""<html><head><meta charset="windows-1252"><title>Café notes | A blog</title><script>track()</script></head>
<body><nav><a href="/">Home</a></nav><article><h1>Café notes</h1><p>{PROSE}</p>
<h2>Results</h2><p>It was 35% faster. {PROSE[::-1]}</p></article></body></html>"""


def redirect(to):
    return answer("", 302, Location=to)


def read(url):
    return reading.read(link_of(url))


@pytest.mark.parametrize("host", ["127.0.0.1", "inside.test"])
def test_a_private_address_is_refused_before_any_connection(web, names, monkeypatch, host):
    monkeypatch.delenv("AUTOLAB_READ_HOSTS")
    names["inside.test"] = ["127.0.0.1"]
    with pytest.raises(Unavailable, match="private address"):
        fetch.fetch(web.page("/secret", "Secret.").replace("127.0.0.1", host))
    assert web.visits == []


def test_a_redirect_is_checked_as_the_first_address_was(web, names, monkeypatch):
    monkeypatch.setenv("AUTOLAB_READ_HOSTS", "*, 127.0.0.1")
    names["inside.test"] = ["127.0.0.1"]
    secret = web.page("/secret", "Secret.")
    refused = {secret.replace("127.0.0.1", "inside.test"): "private", secret.replace("http", "ftp"): "Only http"}
    for target, cause in (refused | {secret.replace("//", "//me:word@"): "without a login"}).items():
        with pytest.raises(Unavailable, match=cause):
            fetch.fetch(web.serve("/moved", redirect(target)))
    assert not web.asked("/secret")
    assert fetch.fetch(web.serve("/moved", redirect("secret"))).content == b"Secret."


def test_https_needs_a_trusted_certificate_for_the_very_name(web, names, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=a -addext"
    files = ["subjectAltName=DNS:a.test", "-keyout", key, "-out", certificate]
    subprocess.run([needs("openssl"), *request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    web.server.socket = context.wrap_socket(web.server.socket, server_side=True)
    names |= dict.fromkeys(["a.test", "b.test"], ("127.0.0.1",))
    monkeypatch.setenv("AUTOLAB_READ_HOSTS", "a.test b.test")
    url = web.page("/page", "Text.").replace("http://127.0.0.1", "https://a.test")
    with pytest.raises(Unavailable):
        fetch.fetch(url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with pytest.raises(Unavailable):
        fetch.fetch(url.replace("a.test", "b.test"))
    assert (fetch.fetch(url).content, len(web.visits)) == (b"Text.", 1)


def test_the_checkup_reads_a_page_only_where_it_may(web, monkeypatch):
    monkeypatch.setattr(checkup.connection, "close", lambda: None)  # Here it runs on the test's own thread.
    url = web.page("/page", "# A title")
    assert checkup.check_reading(url).detail == 'It read "A title".'
    assert checkup.check_reading(f"{url}/gone").works is False
    monkeypatch.setenv("AUTOLAB_READ_HOSTS", "off")
    assert (checkup.check_reading(url).works, len(web.visits)) == (None, 2)


def test_redirects_are_limited(web):
    with pytest.raises(Unavailable, match="more than 5 times"):
        fetch.fetch(web.serve("/loop", redirect("/loop")))
    assert len(web.visits) == 6


@pytest.mark.parametrize(
    "reply",
    [
        answer(b"x", Content_Length="2000"),
        answer(lambda: itertools.repeat(b"x" * 500)),
        answer(gzip.compress(b"x" * 100_000), Content_Encoding="gzip"),
    ],
    ids=["declared", "endless", "packed"],
)
def test_size_is_limited(web, monkeypatch, reply):
    monkeypatch.setattr(fetch, "MAX_BYTES", 1000)
    with pytest.raises(Unavailable, match="larger than"):
        fetch.fetch(web.serve("/large", reply))


def test_a_reply_that_drips_is_cut_off(web, monkeypatch):
    monkeypatch.setattr(fetch, "TIMEOUT_S", 0.3)
    with pytest.raises(Unavailable, match="too long"):
        fetch.fetch(web.serve("/slow", answer(lambda: (time.sleep(0.02) or b"x" for _ in itertools.count()))))


@pytest.mark.parametrize(
    ("status", "failure"), [(404, Absent), (410, Absent), (403, Unavailable), (429, Unavailable), (500, Unavailable)]
)
def test_only_a_missing_page_does_not_exist(web, status, failure):
    with pytest.raises(failure):
        read(web.serve("/page", answer("No.", status)))


def test_a_page_is_fetched_once_and_not_at_all_where_the_operator_forbids(web, monkeypatch):
    url = web.page("/notes", "# Notes\n```\n# a comment\n```\n## Results\nFaster.")
    assert read(url) == read(f"{url}#results")
    assert ([spot for spot, _ in read(url).passages], len(web.visits)) == (["Notes", "Results"], 1)
    monkeypatch.setenv("AUTOLAB_READ_HOSTS", "off")
    with pytest.raises(Unavailable, match="set not to read"):
        read(url)


def test_html_gives_its_titles_and_its_main_text_by_section(web):
    page = read(web.serve("/post", answer(ARTICLE.encode("cp1252"), 200, "text/html")))
    assert page.titles == ["Café notes | A blog", "Café notes"]
    assert "It was 35% faster" in dict(page.passages)["Results"]
    assert not any(word in text for _, text in page.passages for word in ("track()", "Home"))


def test_a_pdf_of_any_declared_type_gives_its_title_pages_and_sections(web):
    file = pdf("A Large Title", ["It opens.", "It goes on.\nAppendix B\nTables.", "More."], {"Appendix B": 2})
    paper = read(web.serve("/paper", answer(file, 200, "application/octet-stream")))
    assert paper.titles == ["A Large Title"]
    assert [spot for spot, _ in paper.passages] == ["p. 1", "p. 2", "Appendix B, p. 2", "Appendix B, p. 3"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(answer(b"%PDF-1.4 cut", 200, "application/pdf"), "damaged"), (answer(b"\x89PNG", 200, "image/png"), "not a web")],
)
def test_what_cannot_be_read_says_why(web, reply, cause):
    with pytest.raises(Unavailable, match=cause):
        read(web.serve("/file", reply))


def test_a_parser_that_hangs_is_ended(web, monkeypatch):
    monkeypatch.setattr(reading, "PARSE_TIMEOUT_S", 0.001)
    with pytest.raises(Unavailable, match="too long to read"):
        read(web.serve("/post", answer(ARTICLE, 200, "text/html")))


def test_a_paper_whose_text_cannot_be_had_still_has_its_abstract(web):
    paper = read(BATCHES.url)
    assert (paper.titles, paper.passages, paper.record.abstract) == ([BATCHES.title], [], BATCHES.abstract)


def test_a_published_paper_is_read_from_its_free_copy(web):
    work = {"doi": WARMUP.doi, "title": WARMUP.title, "open_access": {"oa_url": web.page("/copy", "The text.")}}
    web.serve(f"/openalex/works/doi:{WARMUP.doi}", answer(work))
    paper = read(WARMUP.doi)
    assert (paper.titles, paper.passages) == ([WARMUP.title], [("", "The text.")])


@given(st.lists(st.text("ab .\n", max_size=200), max_size=5), st.integers(10, 300))
def test_parts_fit_their_size_and_lose_nothing(pages, size):
    parts = showing.parts([(f"p. {number}", text) for number, text in enumerate(pages)], size)
    texts = ["".join(text for _, text in part) for part in parts]
    assert max(map(len, texts)) <= size
    assert "".join(texts) == "".join(f"{text}\n" for text in pages)


def test_words_are_found_in_a_long_document_with_their_page_and_part():
    whole = showing.parts([("p. 1", PROSE * 5), ("p. 2", PROSE * 5), ("p. 3", "Warming up helped.")], 2500)
    assert showing.matching("warm", whole, 1200) == "[p. 3, part 2]\nWarming up helped."

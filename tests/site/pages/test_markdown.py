from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.site.pages.markdown import to_html

SOURCES = [{"url": "https://example.org/a", "title": 'A "paper"'}, {"url": "javascript:alert(1)", "title": "B"}]


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def links(text, references=SOURCES):
    return [attributes.get("href") for tag, attributes in elements(to_html(text, references)) if tag == "a"]


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("Warm up [1].", ["https://example.org/a"]),
        ("Twice [1][1] and [1, 1].", ["https://example.org/a"] * 4),
        ("No such source [3] [0], nor a safe one [2].", []),
        ("In code, `x[1]` is an index.", []),
        ("See [1].\n\n[1]: https://example.org/other", ["https://example.org/a"] * 2 + ["https://example.org/other"]),
        ("Read https://example.org/Adam_(optimizer).", ["https://example.org/Adam_(optimizer)"]),
        ("![plot](https://example.org/p.png)", ["https://example.org/p.png"]),
        ("[a job](/climbs/owner/slug/jobs/1/)", ["/climbs/owner/slug/jobs/1/"]),
    ],
)
def test_citations_addresses_and_images_become_links(text, targets):
    assert links(text) == targets


def test_html_is_shown_as_text():
    assert to_html("Use <b>x</b> when a<b") == "<p>Use &lt;b&gt;x&lt;/b&gt; when a&lt;b</p>\n"


PIECES = ["[", "]", "(", ")", "!", "<", ">", "1", '"', " ", "\n", "`", "|", "-:", "img src=x", "script", "javascript:x"]


@given(st.lists(st.sampled_from([*PIECES, "https://example.org/", "data:image/png;base64,"]), max_size=25).map("".join))
def test_no_text_runs_or_loads_anything(text):
    for tag, attributes in elements(to_html(text, SOURCES)):
        assert tag not in ("img", "script", "style")
        assert attributes.keys() <= {"href", "title", "rel", "class", "start"}
        assert not attributes.get("href", "").startswith(("javascript:", "data:"))

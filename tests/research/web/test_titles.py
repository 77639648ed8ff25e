"""The pure rules behind references: titles, quotations, addresses and citation marks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.literature.rules.links import link_of
from autolab.research.web import markers, quotes
from autolab.research.web.titles import is_same_title
from benchmarks import titles

ATTENTION = "Attention Is All You Need"
PAGES = [("p. 1", "It is impossible to pre-\ntrain the \ufb01rst layer at \u22120.5"), ("p. 2", "or at 1,000 steps.")]


@pytest.mark.parametrize(
    ("claimed", "real", "is_same"),
    [
        ("attention is all you need.", ATTENTION, True),
        (ATTENTION, f"[1706.03762] {ATTENTION}", True),
        ("Mamba", "Mamba: Linear-Time Sequence Modeling", True),
        ("Muon: an optimizer for hidden layers", "Muon: An optimizer for hidden layers | A blog", True),
        ("μ-Transfer & Regularisation", r"$\mu$-transfer and Regularization", True),
        ("0", "0", True),
        ("Attention Is Not All You Need", ATTENTION, False),
        (ATTENTION, f"Tensor Product {ATTENTION}", False),
        ("Llama 2: Open Models", "Llama 3: Open Models", False),
        ("Supervised Pretraining", "Unsupervised Pretraining", False),
        ("A blog", "Muon | A blog", False),
        ("", ATTENTION, False),
    ],
)
def test_a_title_may_be_written_differently_but_must_say_the_same(claimed, real, is_same):
    assert is_same_title(claimed, [real]) == is_same


@pytest.mark.slow
def test_real_titles_are_misjudged_at_most_once_in_a_hundred(shared):
    tallies = titles.measure(shared / "samples" / "arxiv-id-title.tsv")
    assert all(tally.tried for tally in tallies)
    assert [tally for tally in tallies if tally.rate > titles.TARGET] == []


@given(st.text(max_size=60))
def test_any_title_matches_itself_and_not_its_negation(text):
    assert is_same_title(f"Deep {text}", [f"Deep {text}"])
    assert not is_same_title(f"Not Deep {text}", [f"Deep {text}"])


@pytest.mark.parametrize(
    ("quote", "spot"),
    [
        ("impossible to pretrain the first layer", "p. 1"),
        ("first layer at -0.5 or at 1000 steps", "p. 1"),
        ("Or at 1,000 steps", "p. 2"),
        ("possible to pretrain the first layer", None),
        ("first layer at 0.5", None),
        ("or at 100", None),
        ("It is impossible ... first layer", None),
        ("...", None),
    ],
)
def test_a_quotation_is_found_whatever_its_typesetting_but_not_with_another_meaning(quote, spot):
    assert quotes.find_quote(quote, PAGES) == spot


@given(st.lists(st.from_regex(r"[a-z]{1,8}|\d{1,2}\.\d", fullmatch=True), min_size=1, max_size=20), st.data())
def test_any_run_of_a_sources_words_is_a_quotation(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    assert quotes.find_quote(" ".join(words[start : start + 5]).upper(), [("here", "\n".join(words))]) == "here"


@pytest.mark.parametrize(
    "addresses",
    [
        "https://arxiv.org/abs/0704.0010 arxiv.org/pdf/0704.0010v3.pdf arXiv:0704.0010 0704.0010v1 "
        "http://export.arxiv.org/abs/0704.0010?context=cs#x https://doi.org/10.48550/arXiv.0704.0010v1 "
        "https://www.arxiv.org/html/0704.0010v2 https://huggingface.co/papers/0704.0010",
        "math.GT/0309136 https://arxiv.org/pdf/math/0309136v2",
        "doi:10.1000/A(1);b https://dx.doi.org/10.1000%2Fa(1)%3BB 10.1000/a(1);b.",
        "https://www.a.example/post/?b=2&a=1&utm_source=x#top http://a.example/post?a=1&b=2",
    ],
)
def test_one_source_has_one_key_under_all_of_its_addresses(addresses):
    assert len({link_of(address).key for address in addresses.split()}) == 1


def test_different_sources_have_different_keys():
    addresses = "0704.0010 0704.00100 a.example/0704.0010 arxiv.org.example/abs/0704.0010 a.example/P a.example/p"
    assert len({link_of(address).key for address in addresses.split()}) == 6


@given(st.sampled_from(["", "https://", "https://a.example/", "doi:10.1000/", "arxiv.org/abs/"]), st.text(max_size=30))
def test_any_text_has_a_key_and_only_a_web_address_has_a_link(start, rest):
    link = link_of(start + rest)
    assert link.key.isascii()
    assert not link.url or link.url.startswith(("http://", "https://"))


def test_renumbering_touches_only_citations():
    text = "Both [1, 3] and [2] use `w[1]`, x[2] and the range [1, 100]. See [1-3]."
    assert markers.renumbered(text, {1: 1, 3: 2}, 3) == (
        "Both [1][2] and use `w[1]`, x[2] and the range [1, 100]. See [1][2]."
    )

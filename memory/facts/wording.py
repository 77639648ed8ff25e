"""Pure rules about a fact's text: what is valid, when two facts are the same, and what is sensitive."""

import re
import unicodedata

from autolab.common.errors import Refused
from autolab.common.text import plain
from autolab.memory.search import terms

MAX_CHARACTERS = 300
GENERAL = "general"
RESTATING_SHARE = 0.75

_WHO = re.compile(r"\A(?:the user|user|the person|they|i|we)(?:'(?:s|m|re|ve))?\s+|\b(?:the )?user's\s+")
_SMALL_WORDS = frozenset(terms("a an the am is are my our their that please").split())
_HAS = {"has": "have", "doe": "do"}
_STOP_WORDS = _SMALL_WORDS | frozenset(
    terms("""about and as at be been by do does for from has have he her his i i'm in it its me of on or she them they
    this to us use user was we were with you your""").split()
)
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|without|avoid\w*|stop\w*|\w+n't)\b(?! forget)")
_CLAUSE_END = re.compile(r"[,;:.!?] |\bbut\b")
# Users train models on medical and financial data, so a word counts only if said of a person: "has diabetes" matches,
# and "my diabetes dataset" does not.
_SENSITIVE = re.compile(
    r"""
      \b(?:ha(?:s|ve|d)|gets?|got|suffers?\ from|diagnosed\ with|treated\ for|takes?|my|his|her|their)\ (?:\w+\ ){0,2}
      (?:migraines?|diabetes|cancer|asthma|epilepsy|depression|anxiety|adhd|autism|hiv|insomnia|disability|medication
        |antidepressants|therapist|chemotherapy|salary|mortgage|credit\ card|bank\ account|religion|criminal\ record)\b
      (?![ -](?:data|model|classif|detect|predict|screen|imag|bench|research|stud|cohort|fraud))
    | \b(?:i'm|am|is|are)\ (?:an?\ )?(?:\w+\ )?(?:pregnant|diabetic|autistic|bipolar|depressed|gay|lesbian|bisexual
        |transgender|muslim|christian|catholic|jewish|hindu|buddhist|atheist|undocumented|bankrupt|in\ debt)\b
    | \bvot(?:es?|ed)\ (?:for\ the\ \w+\ party|democrat|republican|labour|conservative)
    """,
    re.VERBOSE,
)


def checked(text: str) -> str:
    """The text as a fact is stored: plain, and on one line."""
    text = " ".join(plain(text).split())
    if not gist(text):
        raise Refused("A fact needs some words.")
    if len(text) > MAX_CHARACTERS:
        way_out = "Split it, or keep it in a climb with `autolab memory add`."
        raise Refused(f"A fact is one sentence of at most {MAX_CHARACTERS} characters. {way_out}")
    return text


def subject_of(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", folded(name)))[:60].strip("-") or GENERAL


def folded(text: str) -> str:
    """Normalize case, spacing and quotation marks, for matching quotations."""
    straight = unicodedata.normalize("NFKC", text).translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))
    return " ".join(straight.casefold().split())


def gist(text: str) -> str:
    """Normalize a fact so that rewordings compare equal, such as "I use Python 3.13." and "Uses python 3.13".

    Word order, negation, signs and versions still count.
    """
    spelled = re.sub(r"(?<=\d\.)\d+", lambda digits: f" v{digits[0]}", _WHO.sub("", folded(text)))
    for sign, word in ((r"\+", "plus"), ("#", "sharp"), ("<", "less"), (">", "more"), (r"(?<!\S)-(?=\d)", "minus")):
        spelled = re.sub(sign, f" {word} ", spelled)
    return " ".join(_HAS.get(word, word) for word in terms(spelled).split() if word not in _SMALL_WORDS)


def word_overlap(text: str, evidence: str) -> float:
    """The fraction of the content words of `text` that are in `evidence`.

    It is 0 if a number, an email address or a URL is missing there.
    """
    wanted, given = content_of(text), set(terms(evidence).split())
    addresses = re.findall(r"[\w.+-]+@[\w.-]*\w|https?://[\w./-]*\w", folded(text))
    if any(re.search(r"\d", word) for word in wanted - given) or not all(a in folded(evidence) for a in addresses):
        return 0
    return len(wanted & given) / max(1, len(wanted))


def restates(sentence: str, fact: str) -> bool:
    """Whether a sentence repeats a fact.

    A fact with one content word, such as "Uses Adam.", matches only very short sentences.
    """
    is_specific = len(content_of(fact)) > 1 or len(content_of(sentence)) <= 2
    return is_specific and word_overlap(fact, sentence) >= RESTATING_SHARE


def repeats(sentence: str, fact: str) -> bool:
    """Whether a sentence has a fact's words, together and in order, and does not negate them."""
    said, wanted = gist(sentence), gist(fact)
    return said == wanted or (" " in wanted and f" {wanted} " in f" {said} " and not is_reversed(fact, sentence))


def shares_words(text: str, other: str) -> bool:
    return bool(content_of(text) & content_of(other))


def is_reversed(text: str, evidence: str) -> bool:
    """Whether `text` adds a negation that the evidence lacks, or drops one that precedes its words in the evidence."""
    if _NEGATION.search(folded(text)):
        return not _NEGATION.search(folded(evidence))
    wanted = content_of(text)
    words = max(_CLAUSE_END.split(folded(evidence)), key=lambda clause: len(wanted & content_of(clause))).split()
    last = max((at for at, word in enumerate(words) if wanted & content_of(word)), default=0)
    return bool(_NEGATION.search(" ".join(words[:last])))


def content_of(text: str) -> set[str]:
    return set(terms(text).split()) - _STOP_WORDS


def is_sensitive(text: str) -> bool:
    """A keyword check for the most obvious cases, in case the model fails to flag them."""
    return bool(_SENSITIVE.search(folded(text)))

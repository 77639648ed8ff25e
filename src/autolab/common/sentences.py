"""Sentences, and the numbers in them."""

import re
import textwrap

_BREAK = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bal)([.!?])\s+(?=[^a-z]|\w+_)")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _BREAK.sub("\\1\n", " ".join(text.split())).split("\n") if sentence]


def first_sentences(text: str, most: int) -> str:
    return " ".join(sentences(text)[: max(0, most)])


def backed_by(text: str, record: str) -> str:
    """Keep the sentences of `text` whose numbers all appear in `record`, exactly or rounded."""
    known = {float(number.replace(",", "")) for number in _NUMBER.findall(record)}

    def is_known(number: str) -> bool:
        value, (digits, _, exponent) = float(number), number.lower().partition("e")
        half_unit = float(f"5e{int(exponent[:4] or 0) - len(digits.partition('.')[2]) - 1}") if "." in digits else 0
        return any(abs(value - other) <= half_unit for other in known)

    return " ".join(s for s in sentences(text) if all(is_known(n.replace(",", "")) for n in _NUMBER.findall(s)))


def title_of(text: str) -> str:
    line = text.strip().partition("\n")[0].strip("# \r")
    return textwrap.shorten(line, 80, placeholder="…").removeprefix("…") or line[:80]

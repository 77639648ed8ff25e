"""Citation markers such as [1] and [2, 3], and inline links, which could cite a source without being checked."""

import re
from collections.abc import Collection, Mapping

_CODE = r"```.*?```|`[^`\n]*`|\b[A-Za-z]\w*[._]\w+\[\d+\]|\b[a-z]\[\d+\]"
_ITEM = r"[1-9]\d{0,2}(?: ?[-\u2013] ?[1-9]\d{0,2})?"
_BRACKET = rf"\[{_ITEM}(?:[,;] ?{_ITEM})*\]"
_MARKER = re.compile(rf"{_CODE}|(?P<space> ?)(?P<numbers>(?:{_BRACKET})+)", re.DOTALL | re.ASCII)
_URL = r"https?://(?:[^\s<>()\[\]]|\([^\s()]*\))*[^\s<>()\[\].,;:!?*\"']"
_LINK = re.compile(
    rf"{_CODE}|!?\[(?P<words>[^\[\]]*)\]\((?P<target>(?>(?:[^\s()]|\([^\s()]*\))*))[^()]*\)|<?(?P<url>{_URL})>?",
    re.DOTALL | re.IGNORECASE,
)


def links(text: str) -> list[str]:
    return [url for found in _LINK.finditer(text) if (url := _address(found))]


def without_links(text: str, urls: Collection[str]) -> str:
    """Remove the links to `urls`, keeping their text."""
    return _LINK.sub(lambda found: found["words"] or "" if _address(found) in urls else found[0], text)


def _address(found: re.Match[str]) -> str:
    """The link's URL, or "" for a citation followed by parentheses, as in [1](2020)."""
    return found["url"] or (found["target"] if re.search("[/:]", found["target"] or "") else "")


def cited(text: str) -> list[int]:
    """The cited numbers, in the order of their first appearance."""
    return list(dict.fromkeys(number for marker in _MARKER.finditer(text) for number in _numbers(marker)))


def renumbered(text: str, new: Mapping[int, int], offered: int) -> str:
    """Renumber citations by `new`, one number to a bracket, and drop those that `new` lacks.

    A bracket with several numbers that go above `offered`, such as [1, 100], is a list or an interval, and is kept.
    """

    def rewrite(marker: re.Match[str]) -> str:
        numbers = _numbers(marker)
        if not numbers or (max(numbers) > offered and re.search(r"[^\d\[\]]", marker["numbers"])):
            return marker[0]
        kept = "".join(f"[{number}]" for number in dict.fromkeys(new[old] for old in numbers if old in new))
        return kept and marker["space"] + kept

    return _MARKER.sub(rewrite, text)


def _numbers(marker: re.Match[str]) -> list[int]:
    spans = [list(map(int, re.findall(r"\d+", item))) for item in re.findall(_ITEM, marker["numbers"] or "")]
    return [number for span in spans for number in range(span[0], span[-1] + 1)]

"""The [1] and [2, 3] by which a text cites its references, and the links by which it could get round them."""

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
    """A link's words stay."""
    return _LINK.sub(lambda found: found["words"] or "" if _address(found) in urls else found[0], text)


def _address(found: re.Match[str]) -> str:
    """What follows a citation in brackets, as in [1](2020), is no address."""
    return found["url"] or (found["target"] if re.search("[/:]", found["target"] or "") else "")


def cited(text: str) -> list[int]:
    """In the order of their first appearance."""
    return list(dict.fromkeys(number for marker in _MARKER.finditer(text) for number in _numbers(marker)))


def renumbered(text: str, new: Mapping[int, int], offered: int) -> str:
    """With one number to a bracket, and without those that have no new one.

    Several numbers that go past the references on offer are no citation, but a list or an interval, as in [1, 100].
    """

    def spell(marker: re.Match[str]) -> str:
        numbers = _numbers(marker)
        if not numbers or (max(numbers) > offered and re.search(r"[^\d\[\]]", marker["numbers"])):
            return marker[0]
        kept = "".join(f"[{number}]" for number in dict.fromkeys(new[old] for old in numbers if old in new))
        return kept and marker["space"] + kept

    return _MARKER.sub(spell, text)


def _numbers(marker: re.Match[str]) -> list[int]:
    spans = [list(map(int, re.findall(r"\d+", item))) for item in re.findall(_ITEM, marker["numbers"] or "")]
    return [number for span in spans for number in range(span[0], span[-1] + 1)]

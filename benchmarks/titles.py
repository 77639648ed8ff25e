"""How often the check of references refuses a true title, or accepts a wrong one.

    python -m benchmarks.titles [FILE] [--seed 0] [--show]

FILE has tab-separated `arxiv_id` and `title` columns. Rules rewrite each title; a rule that changes nothing is not
counted. The exit status is 1 if any one kind of rewriting is misjudged more than 1% of the time.
"""

import argparse
import csv
import random
import re
import sys
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz import fuzz, process, utils

from autolab.research.web.titles import is_same_title

SAMPLE = Path(__file__).resolve().parents[2] / "shared" / "samples" / "arxiv-id-title.tsv"
TARGET = 0.01
_SUBTITLE = re.compile(r"\s*(?::| --+| -)\s.*")
_RAISED = str.maketrans("0123456789+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
Rewriting = Callable[[str], str]


def as_bibtex(title: str) -> str:
    title = re.sub(r"(?<![\\\w{])\w*[A-Z]\w*[A-Z]\w*", r"{\g<0>}", title)
    return title.replace("&", r"\&").replace("%", r"\%").replace("ê", r"{\^e}").replace("é", r"{\'e}")


def with_tex(title: str) -> str:
    if "$" in title:
        return title
    return re.sub(r"\b\d+(?=[A-Z ])", r"$\g<0>$", re.sub(r"^(\w+):", r"\\textsc{\1}:", title))


def as_printed(title: str) -> str:
    title = re.sub(r"\^\{?([\d+]+)\}?", lambda found: found[1].translate(_RAISED), title)
    title = re.sub(r"_\{?(\d+)\}?", lambda found: found[1].translate(_LOWERED), title)
    return re.sub(r"\\(?:text|math)\w+|[${}]", "", title).replace("--", "\N{EN DASH}").replace("'", "\u2019")


def as_ascii(title: str) -> str:
    text = re.sub(r"\\(?:text|math)\w+|[${}^_]", "", title).replace("&", "and")
    return "".join(sign for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))


def true_rewritings(draw: random.Random) -> dict[str, Rewriting]:
    cases: dict[str, Rewriting] = {
        "lower case": str.lower,
        "Title Case": lambda title: re.sub(r"(?<![\\\w'])[a-z]", lambda found: found[0].upper(), title),
        "Sentence case": str.capitalize,
    }
    marks: dict[str, Rewriting] = {
        "no punctuation": lambda title: re.sub(r"[,:?!'\"()]", "", title),
        "hyphens as spaces": lambda title: title.replace("-", " "),
        "hyphens closed up": lambda title: re.sub(r"(?<=[a-z])-(?=[A-Za-z])", "", title),
        "a dash for the colon": lambda title: title.replace(": ", " \N{EM DASH} "),
        "quoted, with a full stop": lambda title: f"“{title}.”",
    }
    tex = {"BibTeX braces": as_bibtex, "TeX added": with_tex, "TeX as printed": as_printed, "plain ASCII": as_ascii}

    def several(title: str) -> str:
        for group in (tex, {"subtitle": without_subtitle, "none": str}, marks, cases):
            title = draw.choice(list(group.values()))(title)
        return title

    return {**cases, **marks, **tex, "no subtitle": without_subtitle, "several at once": several}


def without_subtitle(title: str) -> str:
    return _SUBTITLE.sub("", title)


def wrong_rewritings(draw: random.Random, titles: list[str]) -> dict[str, Rewriting]:
    words = [word for title in titles for word in re.findall(r"\b[A-Z][a-z]{4,}\b", title)]

    def nearest(title: str) -> str:
        others = [other for other in titles if utils.default_process(other) != utils.default_process(title)]
        return process.extract(title, others, scorer=fuzz.ratio, processor=utils.default_process, limit=1)[0][0]

    def change_one(pattern: str, change: Rewriting) -> Rewriting:
        def rewrite(title: str) -> str:
            if not (places := list(re.finditer(pattern, title))):
                return title
            found = draw.choice(places)
            return title[: found.start()] + change(found[0]) + title[found.end() :]

        return rewrite

    return {
        "the nearest other title": nearest,
        "that, with no subtitle": lambda title: without_subtitle(nearest(title)),
        "its name, another's subtitle": lambda title: _SUBTITLE.sub(
            lambda _: f": {nearest(title).rpartition(': ')[2]}", title
        ),
        "a changed number": change_one(r"\d+", lambda number: str(int(number) + 1)),
        "an added version": lambda title: re.sub(r":|$", r" 2\g<0>", title, count=1),
        'an added "not"': change_one(" ", lambda _: " Not "),
        'an added "un" or "non"': change_one(r"\b[A-Z][a-z]{4,}", lambda word: draw.choice(["Un", "Non-"]) + word),
        "a changed word": change_one(
            r"\b[A-Z][a-z]{4,}\b", lambda word: draw.choice([other for other in words if other != word])
        ),
    }


@dataclass(frozen=True)
class Tally:
    kind: str
    is_true: bool
    tried: int
    misjudged: list[tuple[str, str]]
    """Pairs of what was claimed and the real title."""

    @property
    def rate(self) -> float:
        return len(self.misjudged) / max(1, self.tried)


def measure(file: Path, seed: int = 0) -> list[Tally]:
    with file.open(encoding="utf-8", newline="") as lines:
        titles = [row["title"] for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)]
    draw, tallies = random.Random(seed), []
    for is_true, rewritings in ((True, true_rewritings(draw)), (False, wrong_rewritings(draw, titles))):
        for kind, rewrite in rewritings.items():
            pairs = [(claimed, title) for title in titles if (claimed := rewrite(title)) != title]
            misjudged = [(claimed, title) for claimed, title in pairs if is_same_title(claimed, [title]) != is_true]
            tallies.append(Tally(kind, is_true, len(pairs), misjudged))
    return tallies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, default=SAMPLE)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="Print each title that was misjudged.")
    options = parser.parse_args()
    if not options.file.is_file():
        parser.error(f"There is no file {options.file}.")
    tallies = measure(options.file, options.seed)
    for is_true, heading in ((True, "True titles refused"), (False, "Wrong titles accepted")):
        group = [tally for tally in tallies if tally.is_true == is_true]
        print(f"{heading}: {sum(len(tally.misjudged) for tally in group)} of {sum(tally.tried for tally in group)}")
        for tally in group:
            print(f"  {tally.kind:30} {len(tally.misjudged):3} of {tally.tried:3}  {tally.rate:5.1%}")
            for claimed, title in tally.misjudged * options.show:
                print(f"      {claimed}\n      {title}")
    sys.exit(any(tally.rate > TARGET for tally in tallies))


if __name__ == "__main__":
    main()

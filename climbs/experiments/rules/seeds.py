"""Finding hard-coded seeds. They hide a program's noise, and a gain from changing one is only luck."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from autolab.climbs.tuning.text import LINE_END, decode

LONGEST_LINE_CHARS = 1000

# A name for a seed: SEED, data_seed, randomSeed, --random-state. Not num_seed or use_seed.
_NAME = (
    r"(?<![\w-])(?!-*(?i:n|num|use|has|is|no)[_-]seed)"
    r"(?:(?:[\w-]*[_-])?(?i:seed(?:_?(?:value|val|num|number|id|offset|[0-9]+))?|random[_-]state)|[a-z]+Seed)"
)
_SEEDER = (
    r"(?:\w*_)?seed(?:_all|_everything|_rng|_torch|_from_u64)?!?|[a-z]+Seed|Seed|default_rng|RandomState|Random|PRNGKey"
    r"|random\.key|SeedSequence|PCG64|MT19937|Philox|Rngs|srand(?:48|om)?|NewSource|MersenneTwister|Xoshiro"
    r"|(?:mt19937(?:_64)?|default_random_engine)(?: \w+)?"
)
# An unterminated string matches to the end of its line. Failing to match it would take quadratic time.
_STRING = r""""(?>(?:[^"\\\n]|\\.)*)"?+|'(?>(?:[^'\\\n]|\\.)*)'?+"""
_TYPE = r"(?:int|Optional\[int\]|int \| None|[ui](?:32|64)|number)"
_ASSIGNED = rf"""["']?\]?[ \t]*(?::[ \t]*{_TYPE}[ \t]*=|:=|<-|[:=])[ \t]*"""
_OTHER_ARGUMENTS = rf"(?:[^()\"']|{_STRING}){{0,200}}?"
_NUMBER = r"(?P<number>0[xX][0-9a-fA-F]+|[0-9][0-9_]*)(?![0-9.eExX_])"
_SEEDS = [
    re.compile(before + _NUMBER)
    for before in (
        rf"(?<!\w)(?:{_SEEDER})[ \t]*[({{]\s*",  # As in manual_seed(42).
        rf"""{_NAME}{_ASSIGNED}(?:\w+\(default=)?["']?""",  # A constant, a field, a key or a keyword argument.
        rf"""(?=--){_NAME}["']?[ \t]+["']?""",  # A flag on a command line.
        rf"""["'](?=--){_NAME}["']\s*,{_OTHER_ARGUMENTS}\bdefault\s*=\s*""",  # An option's default.
        rf"""(?:DEFINE_integer|\.get|getenv)\(\s*["']{_NAME}["'],\s*["']?""",  # A look-up's fallback.
        rf"\#define[ \t]+{_NAME}[ \t]+",
    )
]
# These do not hide a program's noise, but editing one is still only a change of seed.
_SEED_VARIATIONS = [
    re.compile(rf"""{_NAME}(?:["'\])]|, ?[0-9]+)* ?(?:[+*^]|:?-) ?{_NUMBER}"""),  # An offset, or a shell's fallback.
    re.compile(rf"(?<![a-zA-Z])(?i:seeds){_ASSIGNED}[\[(](?P<number>[0-9][0-9, ]*)[\])]"),  # A list of them.
]

_BLOCK = r"""(?P<block>\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?''')"""
_HASH_STYLE = re.compile(rf"{_BLOCK}|{_STRING}|(?P<comment>(?<!\S)\#[^\n]*)")
_PYTHON_STYLE = re.compile(rf"{_BLOCK}|{_STRING}|(?P<comment>\#[^\n]*)")
_SLASH_STYLE = re.compile(rf"{_BLOCK}|{_STRING}|(?P<comment>//[^\n]*|/\*[\s\S]*?(?:\*/|\Z))")
_LOOKS_LIKE_C = re.compile(r"^(?:#include|#define) |^[ \t]*(?:// |/\*)|; *// |\) *\{$", re.MULTILINE)


@dataclass(frozen=True)
class _Language:
    comments: re.Pattern[str]
    from_environment: str | None = None  # `{}` stands for the present seed.


_C = _Language(_SLASH_STYLE, '(getenv("AUTOLAB_SEED") ? atoi(getenv("AUTOLAB_SEED")) : {})')
_SHELL = _Language(_HASH_STYLE, "${{AUTOLAB_SEED:-{}}}")
_LANGUAGES = {
    ".py": _Language(_PYTHON_STYLE, 'int(os.environ.get("AUTOLAB_SEED", {}))'),
    ".r": _Language(_HASH_STYLE, 'as.integer(Sys.getenv("AUTOLAB_SEED", {}))'),
    ".jl": _Language(_HASH_STYLE, 'parse(Int, get(ENV, "AUTOLAB_SEED", "{}"))'),
    **dict.fromkeys((".c", ".h", ".cc", ".cpp", ".hpp", ".cu"), _C),
    **dict.fromkeys((".sh", ".bash", ".sbatch", ".slurm"), _SHELL),
    **dict.fromkeys((".js", ".mjs", ".ts"), _Language(_SLASH_STYLE, "Number(process.env.AUTOLAB_SEED ?? {})")),
    **dict.fromkeys((".json", ".jsonc", ".rs", ".go", ".java", ".scala"), _Language(_SLASH_STYLE)),
    **dict.fromkeys((".yaml", ".yml", ".toml", ".ini", ".cfg", ".gin"), _Language(_HASH_STYLE)),
}

_Span = tuple[int, int]


@dataclass(frozen=True)
class SeedLine:
    path: str
    line: int
    text: str
    fix: str | None  # The line rewritten to read AUTOLAB_SEED, if possible. In Python it needs `import os`.


def may_hold_seeds(path: str) -> bool:
    """Whether `hard_coded_seeds` looks at this kind of file, so that a caller need not read the others."""
    return PurePosixPath(path).suffix.lower() in _LANGUAGES


def hard_coded_seeds(path: str, content: bytes) -> list[SeedLine]:
    if not (language := _LANGUAGES.get(PurePosixPath(path).suffix.lower())):
        return []
    lines = [line if len(line) <= LONGEST_LINE_CHARS else "" for line in LINE_END.split(decode(content))]
    code = language.comments.sub(lambda token: _blank_prose(token, language), "\n".join(lines))
    return [
        SeedLine(path, index + 1, lines[index].strip(), _fix(lines[index], spans, language))
        for index, spans in _by_line(code, _spans(code, _SEEDS)).items()
        if "AUTOLAB_SEED" not in lines[index]
    ]


def changes_only_seeds(versions: Iterable[tuple[str, str]]) -> bool:
    """Whether these old and new files or commands differ in seed numbers, and otherwise only in comments and blanks."""
    has_new_seed = False
    for pair in versions:
        old, new = (LINE_END.sub("\n", text.removeprefix("\ufeff")) for text in pair)
        comments = _SLASH_STYLE if _LOOKS_LIKE_C.search(old) or _LOOKS_LIKE_C.search(new) else _HASH_STYLE
        (old_code, old_seeds), (new_code, new_seeds) = (
            _split_seeds(_without_comments(text, comments)) for text in (old, new)
        )
        if old_code != new_code:
            return False
        has_new_seed |= old_seeds != new_seeds
    return has_new_seed


def _spans(code: str, patterns: Iterable[re.Pattern[str]]) -> list[_Span]:
    return sorted({match.span("number") for pattern in patterns for match in pattern.finditer(code)})


def _by_line(code: str, spans: list[_Span]) -> dict[int, list[_Span]]:
    """Group spans by line index, with offsets relative to the start of the line."""
    found: dict[int, list[_Span]] = {}
    index = counted_to = 0
    for start, end in spans:
        index += code.count("\n", counted_to, start)
        counted_to = start
        line_start = code.rfind("\n", 0, start) + 1
        found.setdefault(index, []).append((start - line_start, end - line_start))
    return found


def _blank_prose(token: re.Match[str], language: _Language) -> str:
    """Replace a comment, docstring or quoted sentence with spaces. Keep a quoted word, which may be a key or flag."""
    is_sentence = language is not _SHELL and (token["block"] or re.search("[ =]", token[0]))
    return re.sub(r"[^\n]", " ", token[0]) if token["comment"] or is_sentence else token[0]


def _fix(line: str, spans: list[_Span], language: _Language) -> str | None:
    is_text = language is not _SHELL and any(line[:start].endswith(("'", '"')) for start, _ in spans)
    if language.from_environment is None or is_text:
        return None
    for start, end in reversed(spans):
        after_type_suffix = re.sub(r"^[uUlL]+\b", "", line[end:])
        line = line[:start] + language.from_environment.format(line[start:end]) + after_type_suffix
    return line.strip()


def _without_comments(text: str, comments: re.Pattern[str]) -> str:
    code = comments.sub(lambda token: "" if token["comment"] else token[0], text)
    return "\n".join(line.rstrip() for line in code.split("\n") if line.strip())


def _split_seeds(code: str) -> tuple[list[str], list[str]]:
    """Split code into the text around its seeds, and the seeds.

    The commas of a list of seeds count as text, so a longer list is more than a change of seed.
    """
    around, seeds, done = [], [], 0
    for start, end in _spans(code, [*_SEEDS, *_SEED_VARIATIONS]):
        around.append(re.sub(r" ?= ?$", "=", code[done:start]) + "," * code.count(",", start, end))
        seeds.append(code[start:end])
        done = end
    return [*around, code[done:]], seeds

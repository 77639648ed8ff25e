"""Seeds written into code. They hide a program's noise, and changing one is luck rather than progress."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from autolab.climbs.tuning.text import LINE_END, decode

LONGEST_LINE_CHARS = 1000

_NAME = r"(?:[\w-]*[_-])?(?i:seeds?)(?:_?(?:value|val|num|number|id|[0-9]+))?|[a-z]+Seed|(?i:random[_-]state)"
_NOT_A_COUNT = r"(?!-*(?i:n|num|max|min|use|has|is|no|set|fix|fixed|per)[_-]seeds\b|-*(?i:use|has|is|no)[_-]seed\b)"
_SEEDER = (
    r"(?:\w*_)?seed(?:_all|_everything|_rng|_torch|_from_u64)?!?|[a-z]+Seed|Seed|default_rng|RandomState|Random|PRNGKey"
    r"|random\.key|SeedSequence|PCG64|MT19937|Philox|Rngs|srand(?:48|om)?|NewSource|MersenneTwister|Xoshiro"
    r"|(?:mt19937(?:_64)?|default_random_engine)(?:\s+\w+)?"
)
_NUMBER = r"(?P<number>0[xX][0-9a-fA-F]+|[0-9][0-9_]*)(?![0-9.eE_])"
_NAMED = rf"(?<![\w-]){_NOT_A_COUNT}(?:{_NAME})"
_SEEDS = [
    re.compile(pattern + _NUMBER)
    for pattern in (
        rf"(?<!\w)(?:{_SEEDER})\s*[({{]\s*",  # torch.manual_seed(42)
        rf"""{_NAMED}["']?\]?\s*(?::\s*[\w\[\]|. ]+?\s*=|:=|<-|[:=])\s*(?:\w+\(default=)?["']?""",  # seed: int = 1
        rf"""(?<![\w-])(?=--){_NAMED}["']?\s+["']?""",  # --seed 1
        rf"""\(\s*(?:["']-\w["'],\s*)?["'](?=-){_NAMED}["'][^()]{{0,200}}?\bdefault\s*=\s*""",  # "--seed", default=1
        rf"""(?:DEFINE_integer|\.get|getenv)\(\s*["']{_NAMED}["'],\s*["']?""",  # config.get("seed", 1)
        rf"\#define\s+{_NAMED}\s+",
    )
]
_STRING = r"""(?P<block>\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?''')|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_HASH_COMMENT = r"(?<!\S)\#(?!define|include|if|else|elif|endif|pragma|undef|[!\[])[^\n]*"
_SLASH_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_HASH_STYLE = re.compile(rf"{_STRING}|(?P<comment>{_HASH_COMMENT})")
_PYTHON_STYLE = re.compile(rf"{_STRING}|(?P<comment>\#[^\n]*)")
_SLASH_STYLE = re.compile(rf"{_STRING}|(?P<comment>{_SLASH_COMMENT})")
_LOOKS_LIKE_C = re.compile(r"^\s*(?:#include\b|//|/\*)|;\s*(?://.*)?$", re.MULTILINE)


@dataclass(frozen=True)
class _Language:
    comments: re.Pattern[str]
    from_environment: str | None = None  # `{}` stands for the present seed.


_PYTHON = _Language(_PYTHON_STYLE, 'int(os.environ.get("AUTOLAB_SEED", {}))')
_C = _Language(_SLASH_STYLE, '(getenv("AUTOLAB_SEED") ? atoi(getenv("AUTOLAB_SEED")) : {})')
_SHELL = _Language(_HASH_STYLE, "${{AUTOLAB_SEED:-{}}}")
_LANGUAGES = {
    ".py": _PYTHON,
    ".r": _Language(_HASH_STYLE, 'as.integer(Sys.getenv("AUTOLAB_SEED", {}))'),
    ".jl": _Language(_HASH_STYLE, 'parse(Int, get(ENV, "AUTOLAB_SEED", "{}"))'),
    **dict.fromkeys((".c", ".h", ".cc", ".cpp", ".hpp", ".cu"), _C),
    **dict.fromkeys((".sh", ".bash", ".sbatch", ".slurm"), _SHELL),
    **dict.fromkeys((".js", ".mjs", ".ts"), _Language(_SLASH_STYLE, "Number(process.env.AUTOLAB_SEED ?? {})")),
    **dict.fromkeys((".json", ".jsonc", ".rs", ".go", ".java", ".scala"), _Language(_SLASH_STYLE)),
    **dict.fromkeys((".yaml", ".yml", ".toml", ".ini", ".cfg", ".gin"), _Language(_HASH_STYLE)),
}


@dataclass(frozen=True)
class SeedLine:
    path: str
    line: int
    text: str
    fix: str | None  # The line reading AUTOLAB_SEED instead, where its language can. In Python it needs `import os`.


def may_hold_seeds(path: str) -> bool:
    """Whether `hard_coded_seeds` looks at this kind of file, so that a caller need not read the others."""
    return PurePosixPath(path).suffix.lower() in _LANGUAGES


def hard_coded_seeds(path: str, content: bytes) -> list[SeedLine]:
    if not (language := _LANGUAGES.get(PurePosixPath(path).suffix.lower())):
        return []
    text = LINE_END.sub("\n", decode(content))
    code = language.comments.sub(lambda token: _blank_prose(token, keep_strings=language is _SHELL), text)
    by_line: dict[int, list[tuple[int, int]]] = {}
    for start, end in _seed_spans(code):
        line_start = code.rfind("\n", 0, start) + 1
        by_line.setdefault(line_start, []).append((start - line_start, end - line_start))
    lines = (_seed_line(path, text, line_start, spans, language) for line_start, spans in by_line.items())
    return [line for line in lines if line]


def changes_only_seeds(old: str, new: str) -> bool:
    """Whether two versions of a file or a command differ in seed numbers, and otherwise only in comments and blanks."""
    (old_code, old_seeds), (new_code, new_seeds) = _split_seeds(old), _split_seeds(new)
    return old_code == new_code and old_seeds != new_seeds


def _seed_spans(code: str) -> list[tuple[int, int]]:
    return sorted({match.span("number") for pattern in _SEEDS for match in pattern.finditer(code)})


def _blank_prose(token: re.Match[str], *, keep_strings: bool) -> str:
    """Comments, docstrings and sentences in quotes become spaces. A quoted single word may be a key or a flag."""
    is_prose = token["comment"] or (not keep_strings and (token["block"] or re.search("[ =]", token[0])))
    return re.sub(r"[^\n]", " ", token[0]) if is_prose else token[0]


def _seed_line(path: str, text: str, start: int, spans: list[tuple[int, int]], language: _Language) -> SeedLine | None:
    line = text[start : start + LONGEST_LINE_CHARS + 1].partition("\n")[0]
    if "AUTOLAB_SEED" in line or len(line) > LONGEST_LINE_CHARS:
        return None
    return SeedLine(path, text.count("\n", 0, start) + 1, line.strip(), _fix(line, spans, language))


def _fix(line: str, spans: list[tuple[int, int]], language: _Language) -> str | None:
    if language.from_environment is None:
        return None
    for start, end in reversed(spans):
        if language is not _SHELL and line[start - 1 : start] in ("'", '"'):
            return None
        rest = re.sub(r"^[uUlL]+\b", "", line[end:])
        line = line[:start] + language.from_environment.format(line[start:end]) + rest
    return line.strip()


def _split_seeds(text: str) -> tuple[list[str], list[str]]:
    """The code around the seeds, without comments or blank lines, and the seeds."""
    text = LINE_END.sub("\n", text.removeprefix("\ufeff"))
    style = _SLASH_STYLE if _LOOKS_LIKE_C.search(text) else _HASH_STYLE
    bare = style.sub(lambda token: "" if token["comment"] else token[0], text)
    code = "\n".join(line.rstrip() for line in bare.split("\n") if line.strip())
    spans = _seed_spans(code)
    edges = [0, *(edge for span in spans for edge in span), len(code)]
    return [code[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)], [code[a:b] for a, b in spans]

"""Finding other places that set a tuned name. If one overrides the tuned value, every trial runs the same program."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from autolab.climbs.tuning.formats.shell import split_words
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.settings import Kind, Setting
from autolab.climbs.tuning.sources import READERS, RUN_COMMAND, Source, suffix

_CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".jsonc", ".toml")
_SETTINGS_OBJECTS = frozenset({"args", "opts", "FLAGS", "cfg", "conf", "config", "hparams"})
_QUOTED_NAME = re.compile(r"""["']([\w./-]+\.(?:ya?ml|jsonc?|toml))["']|config_name\s*=\s*["']([\w./-]+)["']""")


def files_in_command(command: str, paths: Sequence[str]) -> list[str]:
    """The scripts and config files that a command names, in its order."""
    words = [word.text.rpartition("=")[2] for word in split_words(command)]
    modules = [f"{name.replace('.', '/')}.py" for flag, name in pairwise(words) if flag == "-m"]
    return _resolve([*modules, *words], paths)


def files_in_source(source: Source, paths: Sequence[str]) -> list[str]:
    """The files that a script goes on to use: whatever a shell script names, and a Python file's config files."""
    if suffix(source.title) == ".sh":
        return files_in_command(source.text, paths)
    if suffix(source.title) != ".py":
        return []
    return _resolve(
        [file or f"{hydra.removesuffix('.yaml')}.yaml" for file, hydra in _QUOTED_NAME.findall(source.text)], paths
    )


def is_loaded_first(source: Source, home: Source, used: Sequence[Source]) -> bool:
    """Whether `source` and `home` are config files and `source` is named first. The later one is assumed to win."""
    configs = [other.title for other in used if suffix(other.title) in _CONFIG_SUFFIXES]
    return {source.title, home.title} <= set(configs) and configs.index(source.title) < configs.index(home.title)


def later_in_same_source(source: Source, tuned: Setting) -> Iterator[Setting]:
    for other in source.settings:
        if other.start > tuned.start and _sets_again(tuned, other) and not _uses_tuned_value(source, other, tuned):
            yield other


def in_other_source(home: Source, tuned: Setting, source: Source) -> Iterator[Setting]:
    for other in source.settings:
        if _overrides(source, other, home, tuned) and not _uses_tuned_value(source, other, tuned):
            yield other


def warning(range_: Range, source: Source, override: Setting) -> str:
    problem = f"{range_.key} may have no effect: {source.place(override)} also sets {override.name}."
    if source.title == range_.file or not override.has_value:
        return f"{problem} Remove one of the two."
    file = "arg" if source.title == RUN_COMMAND else source.title
    return f"{problem} Remove that, or tune {file}:{override.name} instead."


def _resolve(mentions: Sequence[str], paths: Sequence[str]) -> list[str]:
    """The files that these names refer to. Each is a path from the top folder or, failing that, from any folder."""
    readable = [path for path in paths if suffix(path) in READERS]
    found: list[str] = []
    for mention in (mention.removeprefix("./") for mention in mentions if suffix(mention) in READERS):
        found += [mention] if mention in readable else [path for path in readable if path.endswith(f"/{mention}")]
    return found


def _sets_again(tuned: Setting, other: Setting) -> bool:
    if Kind.FLAG in (tuned.kind, other.kind):
        return False
    if other.kind is Kind.OPTION:
        return other.has_value and _share_a_name(tuned, other)
    if other.kind is Kind.ARGUMENT:  # Config(lr=0.2) beats Config.lr; passing a variable along does not.
        callees = (tuned.name, *tuned.aliases, f"set_defaults.{_words(tuned.leaf)[-1]}")
        return other.has_value and any(_ends_with(name, c) for name in other.names for c in callees if "." in c)
    return other.name == tuned.name or _sets_attribute(tuned, other)


def _sets_attribute(tuned: Setting, other: Setting) -> bool:
    """`args.lr = 0.2` or `cfg.lr = 0.2`, after an option or a field called lr."""
    holds_settings = not _SETTINGS_OBJECTS.isdisjoint(other.name.split(".")[:-1])
    same_leaf = any(_words(name)[-1] == _words(other.name)[-1] for name in tuned.names)
    return holds_settings and same_leaf and other.kind is Kind.VALUE


def _overrides(source: Source, other: Setting, home: Source, tuned: Setting) -> bool:
    if other.kind is Kind.FLAG or suffix(source.title) in _CONFIG_SUFFIXES:
        return tuned.kind is not Kind.FLAG and _share_a_name(tuned, other)
    if not other.has_value or suffix(home.title) in _CONFIG_SUFFIXES:  # A config file beats the code's defaults.
        return other.has_value and _sets_attribute(tuned, other)
    by_module = home.title != RUN_COMMAND and _ends_with(other.name, f"{PurePosixPath(home.title).stem}.{tuned.name}")
    shadows = tuned.kind is not Kind.FLAG and (other.name == tuned.name or _sets_again(tuned, other))
    return by_module or shadows or _sets_attribute(tuned, other)


def _share_a_name(tuned: Setting, other: Setting) -> bool:
    """Whether two settings may be the same.

    `lr` matches `--lr`, `LR` and `optim.lr`, but `encoder.dropout` does not match `decoder.dropout`.
    """
    names = [*tuned.names, *([tuned.leaf] if tuned.name[0].isupper() else [])]  # A class's name is not in a config.
    return any(_ends_with(ours, theirs) or _ends_with(theirs, ours) for ours in names for theirs in other.names)


def _uses_tuned_value(source: Source, other: Setting, tuned: Setting) -> bool:
    """Whether `other` uses the tuned value and so does not override it, as in `lr = args.lr` or `LR = LR * gpus`."""
    used = set(re.findall(r"\w+", source.written(other).lower()))
    return other.kind is not Kind.FLAG and any(_words(name)[-1] in used for name in tuned.names)


def _ends_with(name: str, ending: str) -> bool:
    return _words(name)[-len(_words(ending)) :] == _words(ending)


def _words(name: str) -> list[str]:
    return name.lstrip("-+").lower().replace("-", "_").split(".")

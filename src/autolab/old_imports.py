"""Makes each name in `old_names.OLD_NAMES` work, with a DeprecationWarning that gives the new name.

An import hook does this, so that no module needs a stub. Nothing is imported for an old name until it is used.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial, reduce, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from autolab.old_names import OLD_NAMES

_PREFIX = "autolab."


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def _warn(old: str) -> None:
    """The warning points at the caller of the function that calls this."""
    was, now = (_PREFIX + name.replace(":", ".") for name in (old, OLD_NAMES[old]))
    advice = f"Use {now}." if OLD_NAMES[old] else "Its modules have moved to other packages."
    warnings.warn(f"{was} is deprecated. {advice}", DeprecationWarning, stacklevel=3)


def _is_in_definition(name: str) -> bool:
    """Whether it names a class's attribute or a function's argument, and not something that is imported."""
    return "." in (inner := name.partition(":")[2]) or "(" in inner


def _home_of(old: str) -> str:
    """The module of today in which a program will look for an old function, class, attribute or argument."""
    module = (OLD_NAMES[old] if _is_in_definition(old) else old).partition(":")[0]
    return OLD_NAMES.get(module, module)


class _Finder:
    def __init__(self) -> None:
        self._by_home: dict[str, list[str]] = {}
        for old in OLD_NAMES:
            if ":" in old:
                self._by_home.setdefault(_PREFIX + _home_of(old), []).append(old)

    def find_spec(self, name: str, path: Sequence[str] | None, _: ModuleType | None = None, /) -> ModuleSpec | None:
        if name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in OLD_NAMES:
            return ModuleSpec(name, _MovedModuleLoader(name, ""), is_package=True)
        if name in self._by_home and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin, self._by_home[name])
            return spec
        return None


class _MovedModuleLoader(SourceFileLoader):
    """Gives the new module itself, so that both names share their state. A package that was split is left empty."""

    def exec_module(self, module: ModuleType) -> None:
        _warn(old := self.name.removeprefix(_PREFIX))
        if new := OLD_NAMES[old]:
            sys.modules[self.name] = import_module(_PREFIX + new)


class _OldNamesLoader(SourceFileLoader):
    """Loads a module as usual, and then adds the old names of what it holds or once held."""

    def __init__(self, name: str, path: str, old_names: list[str]) -> None:
        super().__init__(name, path)
        self._old_names = old_names

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        imported = {old.partition(":")[2]: old for old in self._old_names if not _is_in_definition(old)}
        vars(module)["__getattr__"] = partial(_old_global, self.name, imported)
        for old in filter(_is_in_definition, self._old_names):
            path, _, argument = OLD_NAMES[old].partition(":")[2].rstrip(")").partition("(")
            *classes, name = path.split(".")
            owner = reduce(getattr, classes, module)
            if argument:
                setattr(owner, name, _taking_old_argument(getattr(owner, name), old, argument))
            else:
                setattr(owner, old.rpartition(".")[2], _OldAttribute(old, name))


def _old_global(module: str, old_names: dict[str, str], name: str) -> object:
    if name not in old_names:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    _warn(old_names[name])
    new_module, _, new_name = OLD_NAMES[old_names[name]].partition(":")
    return getattr(import_module(_PREFIX + new_module), new_name)


class _OldAttribute:
    def __init__(self, old: str, new_name: str) -> None:
        self._old, self._new_name = old, new_name

    def __get__(self, instance: object, owner: type) -> object:
        if instance is None and not hasattr(owner, self._new_name):
            return self  # Only instances have the attribute.
        _warn(self._old)
        return getattr(owner if instance is None else instance, self._new_name)


def _taking_old_argument(function: Callable[..., object], old: str, new_name: str) -> Callable[..., object]:
    old_name = old.rstrip(")").partition("(")[2]

    @wraps(function)
    def call(*args: object, **keywords: object) -> object:
        if old_name in keywords:
            _warn(old)
            keywords[new_name] = keywords.pop(old_name)
        return function(*args, **keywords)

    return call

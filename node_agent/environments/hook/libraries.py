"""Changing a library's module just after the run's own code imports it. Nothing is imported for that."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class AfterImport:
    """A finder that finds nothing itself. It has each named module patched once its code has run."""

    def __init__(self, patches: Mapping[str, Callable[[Any], None]]) -> None:
        self._patches = patches
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._patches or name in self._finding:
            return None
        from importlib.util import find_spec

        self._finding.add(name)
        try:
            spec = None if name in sys.modules else find_spec(name)
        finally:
            self._finding.discard(name)
        loader: Any = spec and spec.loader
        if getattr(loader, "name", "") == name:  # Other kinds of loader serve many modules.
            after_each_call(loader, "exec_module", lambda call, _: self._patches[name](call["module"]))
        return spec


def quietly(action: Callable[..., object], *arguments: Any) -> None:
    """A library may differ from the versions that we know. That must not fail the run."""
    try:  # noqa: SIM105 - contextlib is slow to import.
        action(*arguments)
    except Exception:
        pass


def after_each_call(owner: Any, method: str, listener: Callable[[dict[str, Any], Any], object]) -> None:
    """Tell the listener the arguments, by name, and the result of each call that succeeds."""
    import functools
    import inspect

    original = getattr(owner, method)
    signature = inspect.signature(original)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        quietly(lambda: listener(signature.bind(*args, **kwargs).arguments, result))
        return result

    setattr(owner, method, wrapper)

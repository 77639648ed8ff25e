"""Recognising calls that carry a default: command-line options, fields and environment look-ups."""

import ast
from dataclasses import dataclass

_DECLARES_OPTION = {"add_argument", "add_option", "option"}
_ABSL_TYPES = {"DEFINE_float": "float", "DEFINE_integer": "int"}
_DECLARES_FIELD = {"field", "Field", "Option", "ib", "attrib"}


@dataclass(frozen=True)
class Option:
    flags: tuple[str, ...]  # The longest first.
    dest: str
    default: ast.expr | None
    declared: str | None

    @property
    def aliases(self) -> tuple[str, ...]:
        return (*self.flags[1:], self.flags[0].lstrip("-"), self.dest, f"args.{self.dest}")


def called_name(call: ast.Call) -> str:
    """`Adam` for `torch.optim.Adam(...)`."""
    if isinstance(call.func, ast.Attribute):
        return call.func.attr
    return call.func.id if isinstance(call.func, ast.Name) else ""


def declared_type(annotation: ast.expr | None) -> str | None:
    names = {node.id for node in ast.walk(annotation) if isinstance(node, ast.Name)} if annotation else set()
    return next((name for name in ("float", "int") if name in names), None)


def as_option(call: ast.Call) -> Option | None:
    """The option that an argparse, optparse, click or absl call declares."""
    words = [text for argument in call.args if (text := _text(argument))]
    if called_name(call) in _ABSL_TYPES and words and len(call.args) > 1:
        return Option((f"--{words[0]}",), words[0], call.args[1], _ABSL_TYPES[called_name(call)])
    if called_name(call) not in _DECLARES_OPTION or not words:
        return None
    flags = tuple(sorted((word for word in words if word.startswith("-")), key=len, reverse=True)) or (words[0],)
    named = _text(_keyword(call, "dest")) or next((word for word in words if not word.startswith("-")), None)
    dest = named or next((word for word in words if word.startswith("--")), words[0]).lstrip("-").replace("-", "_")
    return Option(flags, dest, _keyword(call, "default"), declared_type(_keyword(call, "type")))


def wrapped_default(call: ast.Call) -> ast.expr | None:
    """The 0.1 in `field(default=0.1)`, `Field(0.1)`, `float(0.1)` or `os.environ.get("LR", 0.1)`."""
    name = called_name(call)
    if name in _DECLARES_FIELD:
        return _keyword(call, "default") or _keyword(call, "default_factory") or next(iter(call.args), None)
    if name in ("float", "int") and len(call.args) == 1:
        return call.args[0]
    return call.args[1] if reads_environment(call) else None


def reads_environment(call: ast.Call) -> bool:
    return len(call.args) == 2 and ast.unparse(call.func).endswith(("environ.get", "getenv"))


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def _text(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None

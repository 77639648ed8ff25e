"""Settings in Python source, which is parsed and never run."""

import ast
import warnings
from dataclasses import dataclass, replace

from autolab.climbs.tuning.formats.python_options import as_option, called_name, declared_type, wrapped_default
from autolab.climbs.tuning.numbers import as_number, parse_number
from autolab.climbs.tuning.settings import Kind, Setting, Unreadable, dotted
from autolab.climbs.tuning.text import LINE_END
from autolab.climbs.tuning.values import OPAQUE, Opaque, Value, as_value


def read_python(text: str) -> list[Setting]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise Unreadable(str(error).replace("<unknown>, ", "")) from error
    reader = _Reader(text)
    reader.visit(tree, _Scope())
    return sorted(reader.settings, key=lambda setting: setting.start)


@dataclass(frozen=True)
class _Scope:
    name: str = ""  # The classes and functions around a node.
    owner: str = ""  # The class that `self` is.
    branch: tuple[int, ...] = ()
    globals: frozenset[str] = frozenset()

    def name_of(self, variable: str) -> str:
        return variable if variable in self.globals else dotted(self.name, variable)


@dataclass(frozen=True)
class _Label:
    """The name that a value's setting will have, passed down from its assignment."""

    name: str
    kind: Kind = Kind.VALUE
    aliases: tuple[str, ...] = ()
    declared: str | None = None

    def child(self, key: object) -> "_Label":
        return _Label(dotted(self.name, key), self.kind, tuple(dotted(alias, key) for alias in self.aliases))


class _Reader:
    def __init__(self, text: str) -> None:
        self.settings: list[Setting] = []
        self._lines = LINE_END.split(text)
        self._line_starts = [0, *(end.end() for end in LINE_END.finditer(text))]

    def visit(self, node: ast.AST, scope: _Scope) -> None:
        match node:
            case ast.ClassDef(name=name):
                self._visit_children(node, replace(scope, name=dotted(scope.name, name), owner=name))
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                self._visit_children(node, replace(scope, name=dotted(scope.name, name), globals=_globals(node)))
            case ast.arguments():
                self._parameters(node, scope)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, value, None, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as value, annotation=annotation):
                self._assign([target], value, declared_type(annotation), scope)
            case ast.Call() | ast.Dict():
                self._contents(node, _Label(scope.name, Kind.ARGUMENT), scope)
            case _:
                self._visit_children(node, scope)

    def _visit_children(self, node: ast.AST, scope: _Scope) -> None:
        otherwise = node.orelse if isinstance(node, ast.If) else []
        is_conditional = isinstance(node, ast.If | ast.ExceptHandler | ast.match_case)
        for child in ast.iter_child_nodes(node):
            block = id(otherwise) if child in otherwise else id(node)
            self.visit(child, replace(scope, branch=(*scope.branch, block)) if is_conditional else scope)

    def _parameters(self, node: ast.arguments, scope: _Scope) -> None:
        positional = zip(reversed(node.posonlyargs + node.args), reversed(node.defaults), strict=False)
        for parameter, default in [*positional, *zip(node.kwonlyargs, node.kw_defaults, strict=True)]:
            aliases = (dotted(scope.owner, parameter.arg),) if scope.name.endswith(".__init__") else ()
            label = _Label(dotted(scope.name, parameter.arg), Kind.VALUE, aliases, declared_type(parameter.annotation))
            if default:
                self._value(default, label, scope)

    def _assign(self, targets: list[ast.expr], value: ast.expr, declared: str | None, scope: _Scope) -> None:
        match targets[0], value:
            case ast.Tuple(elts=names), ast.Tuple(elts=values) if len(names) == len(values):
                for name, element in zip(names, values, strict=True):
                    self._assign([name], element, None, scope)
            case _ if paths := [path for target in targets if (path := _path(target))]:
                first, *others = map(scope.name_of, paths)
                owned = [scope.owner + path.removeprefix("self") for path in paths if path.startswith("self.")]
                self._value(value, _Label(first, Kind.VALUE, (*others, *owned), declared), scope)
            case _:
                self.visit(value, scope)

    def _value(self, node: ast.expr, label: _Label, scope: _Scope, *, converted: bool = False) -> None:
        if isinstance(node, ast.Call) and (default := wrapped_default(node)):
            declared = declared_type(node.func)
            label = replace(label, declared=label.declared or declared)
            self._value(default, label, scope, converted=converted or bool(declared))
        elif isinstance(node, ast.Lambda):
            self._contents(node.body, label, scope)
        else:
            self._record(node, label, scope, converted)
            self._contents(node, label, scope)

    def _contents(self, node: ast.expr, label: _Label, scope: _Scope) -> None:
        match node:
            case ast.Dict(keys=keys, values=values):
                for key, value in zip(keys, values, strict=True):
                    if isinstance(key, ast.Constant):
                        self._value(value, label.child(key.value), scope)
            case ast.List(elts=elements) | ast.Tuple(elts=elements):
                for index, element in enumerate(elements):
                    self._value(element, label.child(index), scope)
            case ast.Call():
                self._call(node, label, scope)
            case _:
                self._visit_children(node, scope)

    def _call(self, call: ast.Call, label: _Label, scope: _Scope) -> None:
        if option := as_option(call):
            label = _Label(option.flags[0], Kind.OPTION, option.aliases, option.declared)
            if option.default:
                self._value(option.default, label, scope, converted=bool(option.declared))
            else:
                self._record(call, label, scope, converted=False)
            return
        for child in (call.func, *call.args):
            self.visit(child, scope)
        for keyword in call.keywords:
            self._value(keyword.value, _keyword_label(call, keyword.arg or "**", label, scope), scope)

    def _record(self, node: ast.expr, label: _Label, scope: _Scope, converted: bool) -> None:
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        value = _literal(node)
        if converted and isinstance(node, ast.Constant) and isinstance(node.value, str):  # As in float("0.1").
            start, end = start + 1, end - 1
            number = parse_number(node.value) if end - start == len(node.value) else None
            value = OPAQUE if number is None else number
        self.settings.append(
            Setting(label.name, value, start, end, label.kind, label.aliases, label.declared, scope.branch)
        )

    def _offset(self, line: int, column_bytes: int) -> int:
        text = self._lines[line - 1]
        column = column_bytes if text.isascii() else len(text.encode()[:column_bytes].decode())
        return self._line_starts[line - 1] + column


def _keyword_label(call: ast.Call, keyword: str, assigned: _Label, scope: _Scope) -> _Label:
    """`opt = Adam(lr=0.1)` gives `opt.lr`, also known as `Adam.lr`."""
    by_callee = dotted(scope.name, called_name(call), keyword)
    if assigned.name == scope.name:
        return _Label(by_callee, Kind.ARGUMENT)
    child = assigned.child(keyword)
    return child if called_name(call) == "dict" else _Label(child.name, Kind.ARGUMENT, (*child.aliases, by_callee))


def _globals(function: ast.AST) -> frozenset[str]:
    return frozenset(name for node in ast.walk(function) if isinstance(node, ast.Global) for name in node.names)


def _path(target: ast.expr) -> str | None:
    """`cfg.optim.lr` for `cfg.optim["lr"]`."""
    match target:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=parent, attr=key) | ast.Subscript(value=parent, slice=ast.Constant(value=key)):
            return dotted(base, key) if (base := _path(parent)) else None
    return None


def _literal(node: ast.expr) -> Value | Opaque:
    match node:
        case ast.Constant(value=value):
            return as_value(value)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=ast.Constant(value=value)):
            if (number := as_number(value)) is not None:
                return -number if isinstance(sign, ast.USub) else number
    return OPAQUE

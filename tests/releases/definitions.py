"""The public modules, functions, classes, constants, methods and arguments in a copy of the source."""

import ast


def public_definitions(package):
    """For each module under the folder, each public name with its arguments: {"cli.views": {"job_row": ["job"]}}."""
    found = {}
    for path in sorted(package.rglob("*.py")):
        parts = path.relative_to(package).with_suffix("").parts
        if not {"example", "migrations", "__main__"} & set(parts):
            module = ".".join(part for part in parts if part != "__init__")
            found[module] = dict(_definitions(ast.parse(path.read_text()).body))
    return found


def _definitions(body, owner=""):
    for node in body:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if name == "__init__" or name[0] != "_":
                arguments = [each.arg for each in (*node.args.args, *node.args.kwonlyargs)]
                yield owner + name, [each for each in arguments if each not in ("self", "cls") and each[0] != "_"]
            case ast.ClassDef(name) if name[0] != "_" and not owner:
                yield name, []
                yield from _definitions(node.body, f"{name}.")
            case ast.Assign([target]) | ast.AnnAssign(target) if not owner:
                yield from ((each.id, []) for each in ast.walk(target) if getattr(each, "id", "_")[0] != "_")

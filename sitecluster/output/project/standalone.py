"""The source of one of our modules with all of ours that it uses, so that a project reads values just as we do."""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType


def _names_of(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in statement.names]
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [
        name.id
        for name in names
        if isinstance(name.ctx, ast.Store) and isinstance(statement, ast.Assign | ast.AnnAssign)
    ]


def _text_of(statement: ast.stmt, lines: list[str]) -> str:
    start = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ()))) - 1
    while lines[start - 1].startswith("#"):
        start -= 1
    return "\n".join(lines[start : statement.end_lineno])


def _names_used_by(statement: ast.stmt) -> list[str]:
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]


def _import_of(name: str, statement: ast.Import | ast.ImportFrom) -> str:
    return (
        f"from {statement.module} import {name}"
        if isinstance(statement, ast.ImportFrom)
        else f"import {name}"
    )


@cache
def _source_of(module: ModuleType) -> tuple[list[str], list[tuple[ast.stmt, list[str]]]]:
    source = inspect.getsource(module)
    return source.split("\n"), [(statement, _names_of(statement)) for statement in ast.parse(source).body]


def _definitions(module: ModuleType, name: str, seen: set[tuple[str, str]]) -> Iterator[str]:
    """Yield the statements that define a name, each after those that it needs."""
    if (module.__name__, name) in seen:
        return
    seen.add((module.__name__, name))
    lines, statements = _source_of(module)
    for statement in (statement for statement, names in statements if name in names):
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("sitecluster"):
            yield from _definitions(import_module(str(statement.module)), name, seen)
        elif isinstance(statement, ast.ImportFrom | ast.Import):
            yield _import_of(name, statement)
        else:
            for used in _names_used_by(statement):
                yield from _definitions(module, used, seen)
            yield _text_of(statement, lines)


def standalone_source(module: ModuleType, names: list[str]) -> str:
    seen: set[tuple[str, str]] = set()
    parts = list(dict.fromkeys(part for name in names for part in _definitions(module, name, seen)))
    imports = [part for part in parts if part.startswith(("import ", "from "))]
    head = f'"""{module.__doc__}"""\n\n# ruff: noqa: E501, I001\n' + "\n".join(sorted(imports))
    return "\n\n\n".join((head, *(part for part in parts if part not in imports))) + "\n"

"""Loads a user's file for the sake of one function, although the file may be a whole script."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from ...core.errors import InputError

DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def load_script(path: Path, name: str) -> tuple[Any, list[str]]:
    """The function or class, and the errors of the statements that were passed over.

    Statements that use `name` are the script's own training run, and are left out. Others that
    fail, as when its data file is not here, do not stop the definitions after them.
    """
    tree, errors = ast.parse(path.read_bytes(), str(path)), []
    name, _, method = _in_full(tree, name).partition(".")
    never_set: set[str] = set()

    @contextmanager
    def passing_over(line: int) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, NameError) and error.name in never_set:  # more of its own run
                never_set.update(*(_names(n, ast.Store) for n in tree.body if n.lineno == line))
            else:
                errors.append(f"line {line} ({type(error).__name__}: {error})")

    users, body = _users(tree, name), []
    for node in tree.body:
        if isinstance(node, DEFINITIONS) or name in _names(node, ast.Store):
            body.append(node)
        elif users & _names(node, ast.Load):
            never_set |= _names(node, ast.Store)
        elif not _is_text(node):
            guard = ast.parse(f"__passing_over__({node.lineno})", mode="eval").body
            body.append(ast.copy_location(ast.With([ast.withitem(guard)], [node]), node))
    tree.body = body
    module = sys.modules[f"_logitlab_user_{path.stem}"] = ModuleType(f"_logitlab_user_{path.stem}")
    vars(module).update(__file__=str(path), __passing_over__=passing_over)
    sys.argv[:], sys.path[:0] = [str(path)], [str(path.parent)]
    exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))
    if not hasattr(module, name):
        defined = (n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef))
        listed = ", ".join(dict.fromkeys(defined)) or "none"
        raise InputError(f"{path.name} has no function named {name}; it has {listed}.")
    code = getattr(module, name)
    if method in ("", "fit"):
        return code, errors
    if not isinstance(code, type) or not hasattr(code, method) or hasattr(code, "fit"):
        raise InputError(f"To check {name}.{method}, call it from a function fit(X, y, lr, steps).")
    return type(name, (code,), {"fit": getattr(code, method)}), errors


def _in_full(tree: ast.Module, name: str) -> str:
    """`Class.fit` for `fit`, where that is only the method of one class."""
    holders = [node for node in tree.body if name in _names(node, ast.Store)]
    if name == "fit" and len(holders) == 1 and isinstance(holders[0], ast.ClassDef):
        return f"{holders[0].name}.fit"
    return name


def _is_text(node: ast.stmt) -> bool:
    """A docstring, which may stand before `from __future__`."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    """A definition or an import within the node stores its name."""
    inside = list(ast.walk(node))
    found = {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, use)}
    defined = {n.name for n in inside if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    defined |= {n.asname or n.name for n in inside if isinstance(n, ast.alias)}
    return found | defined if use is ast.Store else found


def _users(tree: ast.Module, name: str) -> set[str]:
    """`name`, and the functions that call it, however indirectly."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    users = {name}
    while more := {f.name for f in functions if users & _names(f, ast.Load)} - users:
        users |= more
    return users

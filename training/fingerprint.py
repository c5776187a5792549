"""A hash of the code behind a function, which names the cache's folders and the weights' source."""

import ast
import hashlib
from collections.abc import Callable
from pathlib import Path

import dperf

PACKAGES = {
    "dperf.prediction.tail_model": Path(dperf.__file__).parent / "prediction" / "tail_model",
    "training": Path(__file__).parent,
}


def code_hash(function: Callable) -> str:
    """The SHA-256 of a function, and of every function, class and constant that it leads to.

    Names are followed within `PACKAGES`. Comments, docstrings, layout and the definitions that
    the function never reaches do not count.
    """
    modules = {
        f"{package}.{path.stem}": _definitions(path)
        for package, folder in PACKAGES.items()
        for path in folder.glob("*.py")
    }
    reached = {}
    waiting = [(function.__module__, function.__name__)]
    while waiting:
        module, name = waiting.pop()
        statement = modules.get(module, {}).get(name)
        if statement is None or (module, name) in reached:
            continue
        if isinstance(statement, ast.ImportFrom):
            waiting.append((statement.module, name))
            continue
        reached[module, name] = ast.dump(statement)
        waiting += [(module, used) for used in _names(statement)]
    return hashlib.sha256(repr(sorted(reached.items())).encode()).hexdigest()


def _definitions(path: Path) -> dict[str, ast.stmt]:
    """The statement that defines or imports each name of a module, without docstrings."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
    definitions = {}
    for statement in tree.body:
        match statement:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names = [name]
            case ast.ImportFrom(names=aliases):
                names = [alias.name for alias in aliases]
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                names = _names(target)
            case _:
                names = []
        definitions |= dict.fromkeys(names, statement)
    return definitions


def _names(tree: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]

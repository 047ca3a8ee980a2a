"""Whether a file of tools counts on its variables being shared between calls, which several processes would undo."""

import ast
from pathlib import Path

from ...system.decoding import read_text

_LOCKS = {"Lock", "RLock", "Semaphore", "BoundedSemaphore", "Condition"}
_CHANGING = {"add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "setdefault", "update"}


def keeps_state(path: Path) -> bool:
    """It has a lock, or its functions both change and read a variable of the file. A log that only grows is none."""
    module = ast.parse(read_text(path))
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    inside = {node for function in functions for node in ast.walk(function)}
    names = [node for node in ast.walk(module) if isinstance(node, ast.Name)]
    variables = {name.id for name in names if isinstance(name.ctx, ast.Store) and name not in inside}
    changed, only_written = set[str | None](), set[ast.expr]()
    for node in ast.walk(module):
        match node:
            case ast.Global() | ast.Nonlocal():
                return True
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in _LOCKS:
                return True
            case ast.Expr(ast.Call(ast.Attribute(ast.Name() as variable, method))) if method in _CHANGING:
                only_written.add(variable)
            case ast.Call(ast.Attribute(target, method)) if method in _CHANGING and node in inside:
                changed.add(_root(target))
            case ast.Call(ast.Name("next"), [target, *_]) if node in inside:
                changed.add(_root(target))
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()) if node in inside:
                changed.add(_root(node))
    return bool(variables & changed & {name.id for name in names if name in inside and name not in only_written})


def _root(node: ast.expr) -> str | None:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None

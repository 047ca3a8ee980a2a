"""What Python has and the sandbox lacks, where a program would not notice by itself."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from functools import reduce

from ....errors import InputError

REPORT = "\0"
"""Begins the line in which the prelude shows an error that a program is about to catch."""

# Monty passes over any other special method in silence: an object with a `__len__` of 0 is still true.
_SPECIAL_METHODS = {"init", "post_init", "repr", "str", "eq", "hash", "iter", "next", "getitem", "contains", "call"}
_SAYS_SO = re.compile(
    r"NotImplementedError|ImportError|ModuleNotFoundError|.*(not yet support|Monty does not|unexpected keyword"
    r"|'datetime\.timedelta' and 'float'|'float' and 'datetime\.timedelta'|'dict_\w+' and 'dict_)"
)
_NO_ATTRIBUTE = re.compile(r"AttributeError: (?:type object |module )?'([\w.]+)'(?: object)? has no attribute '(\w+)'")
_NO_NAME = re.compile(r"NameError: name '(\w+)' is not defined")


def refuse_lacks(module: ast.Module) -> None:
    for line, reason in _lacks(module):
        raise InputError(f"line {line}: {reason}")


def is_lack(error: str) -> bool:
    """Whether Python would not have raised this error, so that a program must not go on from it."""
    if found := _NO_NAME.match(error):
        return hasattr(builtins, found[1])
    if found := _NO_ATTRIBUTE.match(error):
        return found[1].startswith("_") or _exists(f"{found[1]}.{found[2]}")
    return bool(_SAYS_SO.match(error))


def _exists(path: str) -> bool:
    first, *rest = path.split(".")
    owner = getattr(builtins, first, None) or sys.modules.get(first)
    return reduce(lambda found, name: found and getattr(found, name, None), rest, owner) is not None


def _lacks(module: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(module):
        match node:
            case ast.Call(ast.Name("hasattr")) | ast.Call(ast.Name("getattr"), [_, _, _]):
                yield node.lineno, "hasattr, and getattr with a default, miss methods here. Use isinstance"
            case ast.Call(ast.Name("eval" | "exec" | "__import__" as name)):
                yield node.lineno, f"{name} cannot be used here"
            case ast.ImportFrom("re", [ast.alias("*")]):
                yield node.lineno, "write `import re`"
            case ast.ClassDef(body=body):
                for method in (each for each in body if isinstance(each, ast.FunctionDef)):
                    if re.fullmatch(r"__\w+__", method.name) and method.name[2:-2] not in _SPECIAL_METHODS:
                        yield method.lineno, f"a class cannot define {method.name} here"
            case ast.FunctionDef(body=body):
                yield from _escaping_names(body)
    yield from _escaping_names([each for each in module.body if not isinstance(each, ast.FunctionDef)])


def _escaping_names(body: list[ast.stmt]) -> Iterator[tuple[int, str]]:
    """A generator expression runs as a function of its own, so what := binds in it stays in it."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    bound, inside = set[str](), set[ast.AST]()
    for generator in (node for node in nodes if isinstance(node, ast.GeneratorExp)):
        names = {node.target.id for node in ast.walk(generator) if isinstance(node, ast.NamedExpr)}
        bound |= names
        inside |= {node for node in ast.walk(generator) if isinstance(node, ast.Name) and node.id in names}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in bound and node not in inside:
            yield node.lineno, f"{node.id} is set by := in a generator expression, and cannot be used outside it"

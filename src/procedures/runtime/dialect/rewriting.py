"""A program's source as Monty runs it, and the way back from a place in that to the source."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate

from ....errors import InputError
from ...source.program import parse
from .lacks import refuse_lacks

# These take all of their first argument, in code that cannot pause for the host. So they are given it as a list.
_TAKE_ALL = {"list", "tuple", "set", "frozenset", "dict", "sum", "sorted", "min", "max", "join"}
_TAKE_ALL |= {"union", "fromkeys", "Counter", "deque", "fsum", "prod", "mean", "fmean", "median", "mode", "stdev"}
_ITEM, _ERROR = "_generator_item", "_caught_error"


@dataclass(frozen=True)
class Rewritten:
    prelude: str
    code: str
    imports: Sequence[tuple[int, str]]
    """Each with its line, wherever it stands."""
    _calls: Sequence[tuple[int, int]]
    """Where each call begins in `code`, and which call of the source it is."""
    _lines: Sequence[tuple[tuple[int, int], int]]
    """Lines and columns of `code`, each with its line of the source."""

    def call_at(self, offset: int) -> int:
        return self._calls[min(bisect_left(self._calls, (offset, 0)), len(self._calls) - 1)][1]

    def line_at(self, line: int, column: int) -> int:
        return self._lines[max(bisect_right(self._lines, (line, column), key=lambda each: each[0]) - 1, 0)][1]


@lru_cache(maxsize=256)
def rewritten(source: str) -> Rewritten:
    """Raises InputError for source that would not give Python's result."""
    module, rewriter = parse(source), _Rewriter()
    calls = sorted(_place(node) for node in ast.walk(module) if isinstance(node, ast.Call))
    refuse_lacks(module)
    try:
        module = ast.fix_missing_locations(rewriter.visit(module))
        code = ast.unparse(module)
    except RecursionError:
        raise InputError("an expression is nested too deeply") from None
    again = ast.parse(code)
    starts = [0, *accumulate(map(len, code.encode().splitlines(keepends=True)))]
    pairs = list(zip(_placed(again), _placed(module), strict=True))
    sites = {
        starts[new.lineno - 1] + new.col_offset: bisect_left(calls, _place(old))
        for new, old in pairs
        if isinstance(new, ast.Call)
    }
    imports = [
        (old.lineno, ast.unparse(old))
        for _, old in pairs
        if isinstance(old, ast.Import) or (isinstance(old, ast.ImportFrom) and old.module != "__future__")
    ]
    prelude = _prelude("prelude") + (_prelude("prelude_re") if rewriter.uses_re else "")
    lines = {_place(new): old.lineno for new, old in pairs}
    return Rewritten(prelude, code, imports, sorted(sites.items()), sorted(lines.items()))


class _Rewriter(ast.NodeTransformer):
    uses_re = False

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        """Monty works out all of one at once, and so would make calls that Python does not."""
        self.generic_visit(node)
        value = node.elt
        for clause in reversed(node.generators):
            one = ast.comprehension(clause.target, ast.List([ast.Name(_ITEM)]), clause.ifs, clause.is_async)
            value = _call("_Generator", clause.iter, _lambda([_ITEM], ast.ListComp(value, [one])))
            if clause is not node.generators[-1]:
                value = _call("_Chained", value)
        return ast.copy_location(value, node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
        if node.args and name in _TAKE_ALL:
            node.args[0] = _whole(node.args[0])
        if node.args and name in ("map", "filter"):
            node.args[0] = _as_function(node.args[0])
        for keyword in node.keywords:
            if keyword.arg == "key" and name in ("sorted", "sort", "min", "max", "groupby"):
                keyword.value = _as_function(keyword.value)
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(owner, "sort") if node.keywords and not node.args:
                node.func, node.args = ast.Name("_sort"), [owner]
            case ast.Attribute(owner, "strptime" | "fromisoformat") if not node.keywords:
                node.func, node.args = ast.Name("_parsed"), [owner, ast.Constant(name), *node.args]
            case ast.Attribute(owner, "extend" | "update") if len(node.args) == 1 and not node.keywords:
                node.func, node.args = ast.Name("_fill"), [owner, ast.Constant(name), *node.args]
            case ast.Name("timedelta") | ast.Attribute(ast.Name(), "timedelta"):
                node.func = ast.Name("_timedelta")
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        if isinstance(node.ctx, ast.Load):
            node.value = _whole(node.value)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.targets[0], ast.Tuple | ast.List) and isinstance(node.value, ast.Call | ast.GeneratorExp):
            node.value = _whole(node.value)
        return self.generic_visit(node)

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """It must not hide what only the sandbox lacks, so the host is shown the error first."""
        self.generic_visit(node)
        node.type, node.name = node.type or ast.Name("BaseException"), node.name or _ERROR
        node.body.insert(0, ast.Expr(_call("_report", ast.Name(node.name))))
        return node

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        return [
            self._from_re(node, alias.asname or "re", "_re") if alias.name == "re" else _at(node, ast.Import([alias]))
            for alias in node.names
        ]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        if node.module != "re":
            return [node]
        return [self._from_re(node, alias.asname or alias.name, f"_re.{alias.name}") for alias in node.names]

    def _from_re(self, node: ast.stmt, name: str, value: str) -> ast.stmt:
        self.uses_re = True
        [statement] = ast.parse(f"{name} = {value}").body
        return ast.increment_lineno(statement, node.lineno - 1)


def _whole(items: ast.expr) -> ast.expr:
    if isinstance(items, ast.GeneratorExp):
        return ast.copy_location(ast.ListComp(items.elt, items.generators), items)
    if isinstance(items, ast.Call | ast.Name | ast.Subscript | ast.Attribute | ast.IfExp):
        return ast.copy_location(_call("_drained", items), items)
    return items


def _as_function(value: ast.expr) -> ast.expr:
    """To Monty, a builtin's method such as `totals.get` or `str.lower` is no value."""
    if not isinstance(value, ast.Attribute):
        return value
    first, rest = ast.Name("_first_argument"), ast.Starred(ast.Name("_other_arguments"), ast.Load())
    if isinstance(value.value, ast.Name) and value.value.id in ("str", "dict", "list"):
        call = ast.Call(ast.Attribute(first, value.attr), [rest], [])
    else:
        call = ast.Call(value, [first, rest], [])
    return ast.copy_location(_lambda([first.id], call, rest="_other_arguments"), value)


def _call(function: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function), list(args), [])


def _lambda(names: Sequence[str], body: ast.expr, rest: str | None = None) -> ast.Lambda:
    return ast.Lambda(
        ast.arguments([], list(map(ast.arg, names)), ast.arg(rest) if rest else None, [], [], None, []), body
    )


def _at(old: ast.stmt, new: ast.stmt) -> ast.stmt:
    return ast.copy_location(new, old)


def _placed(module: ast.Module) -> list[ast.stmt | ast.Call | ast.Subscript | ast.Name]:
    return [node for node in ast.walk(module) if isinstance(node, ast.stmt | ast.Call | ast.Subscript | ast.Name)]


def _place(node: ast.stmt | ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


@cache
def _prelude(name: str) -> str:
    return files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8")

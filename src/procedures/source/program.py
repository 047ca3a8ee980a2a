"""Reading a procedure's source, without running any of it."""

import ast
import builtins
import inspect
import re
import symtable
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, get_args

from ...errors import InputError, did_you_mean, naming
from .examples import Example, read_example
from .parameters import Kind, Parameter, as_json

LONGEST_SOURCE = 100_000
LONGEST_NAME = 64  # what models' servers allow a tool
MOST_PARAMETERS = 40
MOST_EXAMPLES = 200
INPUT = "input"
"""The parameter that takes a run's input."""
PROVIDED = frozenset(
    {"Literal", "date", "time", "datetime", "timedelta", "hand_over", "ask_model", "ask_user", *dir(builtins)}
)
"""The global names that are neither tools nor procedures."""

EXAMPLES_HEADING = re.compile(r"\s*examples?:\s*", re.I)
_OTHER_HEADING = re.compile(r"\s*(args|arguments|parameters|returns|raises|notes?):\s*", re.I)
_FENCE = re.compile(r"[ \t]*(```|~~~)\w*[ \t]*")
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind) if kind != "Literal"}


@dataclass(frozen=True)
class Program:
    source: str
    """Ready to run, with each line where it was in the text."""
    name: str
    """Empty for a snippet, whose statements run as they stand."""
    description: str
    parameters: Mapping[str, Parameter]
    examples: tuple[Example, ...]
    calls: frozenset[str]
    """The tools and procedures that it names."""

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {name: parameter.schema for name, parameter in self.parameters.items()},
            "required": [name for name, parameter in self.parameters.items() if parameter.required],
        }

    def check_args(self, args: Mapping[str, object]) -> dict[str, Any]:
        """Typed values for some from Python or JSON. An optional one that is absent or None is left to its default."""
        if unknown := [name for name in args if name not in self.parameters]:
            raise InputError(f"{self.name} has no parameter {unknown[0]!r}.{did_you_mean(unknown[0], self.parameters)}")
        given = {name: value for name, value in args.items() if value is not None}
        if missing := [name for name, each in self.parameters.items() if each.required and name not in given]:
            raise InputError(f"{self.name} needs {', '.join(missing)}.")
        return {name: each.check(given[name]) for name, each in self.parameters.items() if name in given}

    def to_json(self, args: Mapping[str, object]) -> dict[str, Any]:
        return {name: as_json(value) for name, value in self.check_args(args).items()}


@lru_cache(maxsize=256)
def read_source(text: str) -> Program:
    """The program in `text`. What is wrong with it is an `InputError` that names the line."""
    source = _cleaned(text)
    function = procedure_in(parse(source))
    with _at(function.lineno):
        _check_function(function)
    parameters = {parameter.name: parameter for parameter in _parameters(function.args)}
    description, examples = _docstring(function, parameters)
    description = description or function.name.replace("_", " ").strip().capitalize()
    return Program(source, function.name, description, parameters, examples, _free_names(source) - PROVIDED)


def read_snippet(text: str) -> Program:
    """Statements as a program, whose value is that of its last expression."""
    source = _cleaned(text)
    parse(source)
    return Program(source, "", "", {}, (), _free_names(source) - PROVIDED)


def parse(source: str) -> ast.Module:
    if unreadable := re.search("[\x00\ud800-\udfff]", source):
        with _at(source.count("\n", 0, unreadable.start()) + 1):
            raise InputError(f"{unreadable[0]!a} is not text. Save the file as UTF-8.")
    try:
        with warnings.catch_warnings(action="ignore"):  # of \[ in a docstring that is not raw
            compile(source, "procedure", "exec", dont_inherit=True)  # finds more than the parser: a stray `break`
            return ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"Bad procedure, line {error.lineno or 1}: {error.msg}.") from error
    except (RecursionError, MemoryError) as error:
        raise InputError("Bad procedure, from line 1: an expression is nested too deeply.") from error


def procedure_in(module: ast.Module) -> ast.FunctionDef:
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    with _at(functions[-1].lineno if functions else 1):
        if not functions:
            raise InputError("there is no function. A procedure is a `def`, with any helpers above it.")
        if isinstance(functions[-1], ast.AsyncFunctionDef):
            raise InputError("a procedure is a plain `def`. Call tools without `await`.")
        return functions[-1]


def example_lines(lines: list[str]) -> range:
    """Where the examples stand among a docstring's lines: from their heading to the next one, or to the end."""
    start = next((number + 1 for number, line in enumerate(lines) if EXAMPLES_HEADING.fullmatch(line)), len(lines))
    return range(start, next((n for n in range(start, len(lines)) if _OTHER_HEADING.fullmatch(lines[n])), len(lines)))


def _at(line: int) -> AbstractContextManager[None]:
    return naming(f"Bad procedure, line {line}")


def _cleaned(text: str) -> str:
    """Source as editors save it and as it is pasted from a page or a chat."""
    if len(text) > LONGEST_SOURCE:
        raise InputError(f"A procedure has at most {LONGEST_SOURCE:,} characters, and this has {len(text):,}.")
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if filled and _FENCE.fullmatch(lines[filled[0]]) and _FENCE.fullmatch(lines[filled[-1]]):
        lines[filled[0]] = lines[filled[-1]] = ""
    source = "\n".join(re.sub("^[ \xa0]+", lambda found: " " * len(found[0]), line) for line in lines)
    return textwrap.dedent(source).rstrip() + "\n"


def _check_function(function: ast.FunctionDef) -> None:
    args = function.args
    if len(function.name) > LONGEST_NAME or not function.name.isascii():
        raise InputError(f"a procedure's name has at most {LONGEST_NAME} characters, from a-z, A-Z, 0-9 and _.")
    if function.name in PROVIDED - set(dir(builtins)):
        raise InputError(f"every procedure needs the name {function.name}. Choose another.")
    if function.decorator_list:
        raise InputError("a procedure has no decorators.")
    if args.vararg or args.kwarg or args.posonlyargs:
        raise InputError("each parameter is given by its name, so *args, **kwargs and / cannot be used.")
    if len(args.args) + len(args.kwonlyargs) > MOST_PARAMETERS:
        raise InputError(f"a procedure has at most {MOST_PARAMETERS} parameters.")


def _parameters(args: ast.arguments) -> Iterator[Parameter]:
    defaults = [*[None] * (len(args.args) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    for arg, default in zip([*args.args, *args.kwonlyargs], defaults, strict=True):
        with _at(arg.lineno):
            if arg.arg == "more_to_do":
                raise InputError("more_to_do is added to every procedure that a model is offered. Choose another name.")
            is_input = arg.arg == INPUT and arg.annotation is None
            parameter = Parameter(INPUT, "Any") if is_input else _typed(arg.arg, arg.annotation)
            written = None
            with suppress(ValueError, TypeError):
                written = ast.literal_eval(default) if default else None
            value = None if written is None else parameter.check(written)
        yield replace(parameter, required=default is None, default=None if parameter.is_data else value)


def _typed(name: str, annotation: ast.expr | None) -> Parameter:
    match annotation:
        case ast.Name(id=word) | ast.Attribute(attr=word) if word in _KINDS:
            return Parameter(name, _KINDS[word])
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)) | ast.Subscript(ast.Name("Optional"), inner):
            return replace(_typed(name, inner), may_be_none=True)
        case ast.Subscript(ast.Name("list"), inner):
            return Parameter(name, "list", items=_typed(name, inner))
        case ast.Subscript(ast.Name("dict"), ast.Tuple([ast.Name("str"), inner])):
            return Parameter(name, "dict", items=_typed(name, inner))
        case ast.Subscript(ast.Name("Literal") | ast.Attribute(attr="Literal"), inner):
            with suppress(ValueError, TypeError):
                written = ast.literal_eval(inner)
                choices = written if isinstance(written, tuple) else (written,)
                if choices and all(isinstance(choice, str | int) for choice in choices):
                    return Parameter(name, "Literal", tuple(dict.fromkeys(choices)))
    raise InputError(
        f'{name} needs one of these types: str, int, float, bool, date, time, Literal["this", "that"], list[...], dict.'
    )


def _docstring(function: ast.FunctionDef, parameters: Mapping[str, Parameter]) -> tuple[str, tuple[Example, ...]]:
    lines = (ast.get_docstring(function, clean=False) or "").split("\n")
    section, examples = example_lines(lines), list[Example]()
    for number in section:
        if lines[number].strip():
            with _at(function.body[0].lineno + number):
                if len(examples) == MOST_EXAMPLES:
                    raise InputError(f"a procedure has at most {MOST_EXAMPLES} examples.")
                examples.append(read_example(lines[number], parameters))
    prose = [
        line for number, line in enumerate(lines) if number not in section and not EXAMPLES_HEADING.fullmatch(line)
    ]
    return inspect.cleandoc("\n".join(prose)).strip(), tuple(examples)


def _free_names(source: str) -> frozenset[str]:
    """The names that are read somewhere and belong to no scope of the program."""
    with warnings.catch_warnings(action="ignore"):
        top = symtable.symtable(source, "procedure", "exec")
    scopes, used = [top], set[str]()
    for scope in scopes:  # grows as it is walked
        scopes += scope.get_children()
        used |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return frozenset(used - {each.get_name() for each in top.get_symbols() if each.is_local()} - {"Any", "Optional"})

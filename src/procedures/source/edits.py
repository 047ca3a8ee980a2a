"""Changing a procedure's name or examples, and leaving the rest of its source as it was."""

import ast
import re

from ...errors import InputError
from . import python_text
from .examples import read_example
from .program import EXAMPLES_HEADING, Program, example_lines, parse, procedure_in, read_source


def renamed(source: str, name: str) -> str:
    program = read_source(source)
    rows, place = program.source.split("\n"), procedure_in(parse(program.source)).lineno - 1
    rows[place] = re.sub(r"def\s+\w+", f"def {name}", rows[place], count=1)
    return "\n".join(rows)


def is_same_code(source: str, other: str) -> bool:
    """Whether they differ at most in the procedure's docstring, as after a wording was learned."""
    return source == other or _code(source) == _code(other)


def _code(source: str) -> str:
    function = procedure_in(module := parse(source))
    function.body = function.body[ast.get_docstring(function) is not None :]
    return ast.dump(module)


def with_examples(program: Program, examples: list[str]) -> str:
    """The program's source with these lines under `Examples:`, and all else as it was."""
    function = procedure_in(parse(program.source))
    first, docstring = function.body[0], ast.get_docstring(function, clean=False)
    rows = program.source.encode().split(b"\n")  # the parser counts columns in bytes
    before = b"\n".join([*rows[: first.lineno - 1], rows[first.lineno - 1][: first.col_offset]]).decode()
    margin = before.rpartition("\n")[2]
    if margin.strip():
        raise InputError(f"Bad procedure, line {first.lineno}: start the body on a line of its own.")
    lines = (docstring or program.description).rstrip().split("\n")
    section = example_lines(lines)
    as_written = {
        read_example(line, program.parameters).line: line.strip() for n in section if (line := lines[n]).strip()
    }
    above = "\n".join(line for line in lines[: section.start] if not EXAMPLES_HEADING.fullmatch(line)).rstrip()
    listed = "".join(f"\n{margin}    {as_written.get(line, line)}" for line in examples)
    parts = [above, listed and f"{margin}Examples:{listed}", "\n".join(lines[section.stop :])]
    text = "\n\n".join(filter(None, parts))
    literal = python_text.docstring(f"{text}\n{margin}" if "\n" in text else text)
    if docstring is None:
        return f"{before}{literal}\n{margin}{program.source[len(before) :]}"
    last = (first.end_lineno or first.lineno) - 1
    return before + literal + b"\n".join([rows[last][first.end_col_offset :], *rows[last + 1 :]]).decode()

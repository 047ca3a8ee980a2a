"""Arithmetic without `eval`. Every operation is bounded before it runs, so no expression can hang."""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from ...errors import InputError, did_you_mean

MAX_EXPRESSION_CHARS = 2000
MAX_DIGITS = 1000
_MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_SYMBOLS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "π": "pi", "\n": " "})
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(,\d{3})+(?![\d,])")

Number: TypeAlias = Fraction | float  # exact for as long as possible: 0.1 + 0.2 is 0.3


def calculator(expression: str) -> int | float:
    """Work out an arithmetic expression, such as (12.5 + 3) * sqrt(16) / 2**3."""
    if len(expression) > MAX_EXPRESSION_CHARS:
        raise InputError(f"the expression is over the limit of {MAX_EXPRESSION_CHARS:,} characters")
    source = expression.translate(_SYMBOLS).strip().removesuffix("=")
    if not re.search(r"[a-zA-Z]\w*\s*\(", source):  # beside a function, a comma may part its arguments
        source = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), source)
    try:
        result = _evaluate(ast.parse(source, mode="eval").body)
        return int(result) if _is_whole(result) else float(result)
    except InputError:
        raise
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"{expression!r:.100} is not an arithmetic expression") from None
    except ZeroDivisionError:
        raise InputError("division by zero") from None
    except OverflowError:
        raise InputError(f"a number is too large (the limit is {MAX_DIGITS:,} digits)") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"this cannot be worked out: {error}") from None


def _is_whole(number: Number) -> bool:
    return number == int(number) and (isinstance(number, Fraction) or abs(number) < 2**53)


def _evaluate(node: ast.expr) -> Number:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return _bounded(Fraction(repr(value)) if math.isfinite(value % 1) else math.inf)
        case ast.Name(name):
            return float(_look_up(name, _CONSTANTS))
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _evaluate(operand)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _bounded(_OPERATORS[type(op)](_evaluate(left), _evaluate(right)))
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name), arguments, []):
            if len(arguments) == 1 and isinstance(arguments[0], ast.List | ast.Tuple):
                arguments = arguments[0].elts
            return _bounded(_look_up(name, _FUNCTIONS)(*map(_evaluate, arguments)))
    raise InputError(f"only numbers, + - * / // % ** and functions work here, not {ast.unparse(node)!r:.60}")


def _look_up(name: str, known: dict[str, Any]) -> Any:
    if name.lower() not in known:
        raise InputError(f"{name!r} is not one of {', '.join(known)}.{did_you_mean(name, known)}")
    return known[name.lower()]


def _bounded(number: Any) -> Number:
    if isinstance(number, complex):
        raise ValueError("the result is not a real number")
    if isinstance(number, float):
        if not math.isfinite(number):
            raise OverflowError
        return number
    exact = Fraction(number)
    return exact if _bits(exact) <= _MAX_BITS else float(exact)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _power(base: Number, exponent: Number) -> Any:
    if isinstance(base, Fraction) and (_bits(base) - 1) * abs(float(exponent)) > _MAX_BITS:
        base = float(base)  # overflows at once, where the exact power would take for ever
    return base**exponent


def _whole(number: Number, limit: float = math.inf) -> int:
    if number != int(number):
        raise ValueError(f"{float(number)} is not a whole number")
    if not -limit <= number <= limit:
        raise OverflowError
    return int(number)


def _round(number: Number, digits: Number = 0) -> Number:
    """Halves go away from zero, as on paper."""
    scale = Fraction(10) ** _whole(digits, MAX_DIGITS)
    return math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale * (-1 if number < 0 else 1)


_CONSTANTS: dict[str, Number] = {"pi": math.pi, "e": math.e}
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_FROM_MATH = "sqrt exp log log2 log10 sin cos tan asin acos atan degrees radians floor ceil"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "round": _round,
    "pow": _power,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "sum": lambda *numbers: sum(numbers),
    "mean": lambda *numbers: sum(numbers) / len(numbers),
    "gcd": lambda *numbers: math.gcd(*map(_whole, numbers)),
    "factorial": lambda number: math.factorial(_whole(number, MAX_DIGITS)),
    "ln": math.log,
    **{name: getattr(math, name) for name in _FROM_MATH.split()},
}

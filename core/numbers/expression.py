"""Expressions, parsed against a list of allowed names and never evaluated as Python."""

import ast
import difflib
import keyword
import math
import operator
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import gmpy2

from galactics.core.errors import BadInput

MAX_LENGTH = 20_000
MAX_LITERAL_LENGTH = 2_000
MAX_BRACKETS = 50
MAX_DEPTH = 200
MAX_NODES = 40_000
MAX_NUMBER_BITS = 65_536

PRIMITIVES = (
    *("exp", "expm1", "log", "log1p", "sqrt", "abs", "erf", "erfc", "floor"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
# Written in terms of the primitives, so that each evaluator has fewer cases.
_DERIVED = {
    "ln": "log(x)",
    "log2": "log(x) / log(2)",
    "log10": "log(x) / log(10)",
    "exp2": "2^x",
    "sigmoid": "1 / (1 + exp(-x))",
    "sec": "1 / cos(x)",
    "csc": "1 / sin(x)",
    "cot": "cos(x) / sin(x)",
    "sech": "1 / cosh(x)",
    "csch": "1 / sinh(x)",
    "coth": "1 / tanh(x)",
    "asec": "acos(1 / x)",
    "acsc": "asin(1 / x)",
    "acot": "atan(1 / x)",
    "asech": "acosh(1 / x)",
    "acsch": "asinh(1 / x)",
    "acoth": "atanh(1 / x)",
    "ceil": "-floor(-x)",
    "round": "floor(x + 1/2)",
}
EXTREMES = {"min": min, "max": max}
_OF_TWO = ("mod", *EXTREMES)
_COMMA = "it has a comma; write decimals with a point, and no thousands separator"
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}

_LITERAL = re.compile(
    r"""(?<![\w.])(?:
        0[xX](?P<hex>[\da-fA-F_]++\.?[\da-fA-F]*+|\.[\da-fA-F]+)(?:[pP](?P<twos>[+-]?\d+))?
      | (?P<decimal>\d[\d_]*+\.?\d*+|\.\d+)(?:[eE](?P<tens>[+-]?\d+))?
    )(?P<suffix>[uU]?[lL]{0,2}[uU]?|[fF])(?![\w.])""",
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True, eq=False)
class Expression:
    """A node of a tree, compared and hashed by identity.

    `op` is "number", "x", "pi", an operator, a primitive function, "min", "max", or "polynomial",
    whose `args` are constant coefficients in ascending powers of x. A contract has "input" nodes in
    place of x, each with its number as `value`. Code that knows only x thus cannot mistake them.
    """

    op: str
    args: tuple["Expression", ...] = ()
    value: Fraction = Fraction(0)

    def __add__(self, other: "Expression") -> "Expression":
        return combine("+", self, other)

    def __sub__(self, other: "Expression") -> "Expression":
        return combine("-", self, other)

    def __mul__(self, other: "Expression") -> "Expression":
        return combine("*", self, other)

    def __truediv__(self, other: "Expression") -> "Expression":
        return combine("/", self, other)

    def __str__(self) -> str:
        if self.op == "number":
            text = str(gmpy2.mpq(self.value))
            return text if text.isdigit() else f"({text})"
        if self.op == "polynomial":
            return "(" + " + x * (".join(map(str, self.args)) + ")" * len(self.args)
        if self.op == "input":
            return f"input{self.value}"
        if self.op in _OPERATORS.values():
            return f"({self.args[0]} {self.op} {self.args[1]})"
        return f"{self.op}({', '.join(map(str, self.args))})" if self.args else self.op

    @property
    def is_constant(self) -> bool:
        varies = self.op in ("x", "input", "polynomial")
        return not varies and all(arg.is_constant for arg in self.args)

    @cached_property
    def inputs(self) -> frozenset[int]:
        """The numbers of the inputs that it mentions."""
        own = [int(self.value)] if self.op == "input" else []
        return frozenset(own).union(*(arg.inputs for arg in self.args))

    @cached_property
    def has_steps(self) -> bool:
        """Whether it rounds something that varies, and so may jump at very many inputs."""
        rounds = self.op == "floor" and not self.is_constant
        return rounds or any(arg.has_steps for arg in self.args)

    @property
    def integer(self) -> int | None:
        """The value, if this is an exact integer."""
        return int(self.value) if self.op == "number" and self.value.denominator == 1 else None

    def at(self, argument: "Expression") -> "Expression":
        """Substitute `argument` for x in a parsed expression."""
        if self.op == "x":
            return argument
        return Expression(self.op, tuple(arg.at(argument) for arg in self.args), self.value)

    def of(self, inputs: Sequence["Expression"]) -> "Expression":
        """Substitute an expression for each of a contract's inputs."""
        if self.op == "input":
            return inputs[int(self.value)]
        return Expression(self.op, tuple(arg.of(inputs) for arg in self.args), self.value)


X = Expression("x")


def input_number(k: int) -> Expression:
    return Expression("input", value=Fraction(k))


def number(value: Fraction | int) -> Expression:
    return Expression("number", value=Fraction(value))


def polynomial(coefficients: Iterable[Fraction]) -> Expression:
    return Expression("polynomial", tuple(map(number, coefficients)))


def combine(op: str, left: Expression, right: Expression) -> Expression:
    """Apply an operator, exactly where both sides are numbers."""
    if right.op == "number":
        if (op == "/" and right.value == 0) or (op, left.integer, right.value < 0) == ("^", 0, 1):
            raise BadInput("it divides by zero")
        if left.op == "number" and op != "^":
            return _limited(ARITHMETIC[op](left.value, right.value))
        if op == "^" and right.integer is not None:
            size = _size(left.value) - 1 if left.op == "number" else 1
            if size * abs(right.integer) > MAX_NUMBER_BITS:
                raise _too_large()
            if left.op == "number":
                return _limited(left.value**right.integer)
    return Expression(op, (left, right))


def check_variable(name: str) -> None:
    """Refuse a name that an expression could not use for a variable."""
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise BadInput(f"{name!r} is not a name: it takes a letter, and then letters, digits or _")
    if name in ("pi", "e", *PRIMITIVES, *_DERIVED, *_OF_TWO) or keyword.iskeyword(name):
        raise BadInput(f"the name {name!r} has a meaning of its own in expressions; choose another")


def parse(
    text: str, what: str = "expression", variables: Mapping[str, Expression] | None = None
) -> Expression:
    """Parse `text`; `what` names it in the message if that fails. By default the variable is x."""
    try:
        return _parse(text, variables or {"x": X})
    except BadInput as error:
        shown = textwrap.shorten(text[:200], 60, placeholder="...")
        raise BadInput(f"cannot read {what} {shown!r}: {error}") from None


def _parse(text: str, variables: Mapping[str, Expression]) -> Expression:
    if len(text) > MAX_LENGTH:
        raise BadInput(f"it is too long (the limit is {MAX_LENGTH} characters)")
    text = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    if not text:
        raise BadInput("it is empty")
    nesting = 0
    for character in text:
        if not character.isascii() or character in "#\\\0":
            raise BadInput(f"it contains {unicodedata.name(character, 'a control character')}")
        nesting += (character in "([{") - (character in ")]}")
        if nesting > MAX_BRACKETS:
            raise BadInput(f"brackets are nested more than {MAX_BRACKETS} deep")

    literals: dict[str, Expression] = {}

    def stash(match: re.Match[str]) -> str:
        name = f"_{len(literals)}"
        literals[name] = _literal(match)
        return name

    if re.search(r"(?<!\w)_", text):
        raise BadInput("only numbers, x, pi, e, + - * / ^ and mathematical functions are allowed")
    if re.search(r"\d ?, ?\d", text) and not any(name in text for name in _OF_TWO):
        raise BadInput(_COMMA)
    try:
        tree = ast.parse(_LITERAL.sub(stash, text).replace("^", "**"), mode="eval")
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except SyntaxError:
        raise BadInput("it is malformed; check the brackets, and write products with *") from None
    expression = _convert(tree.body, {**variables, **literals}, 0)
    _check_size(expression)
    return expression


def _check_size(expression: Expression) -> None:
    """cot and mod use an argument twice, so a short text can stand for a tree that no walk
    finishes."""
    pending = [expression]
    for _ in range(MAX_NODES):
        pending += pending.pop().args
        if not pending:
            return
    raise BadInput(f"it has more than {MAX_NODES} terms, once cot and mod are written out")


def _convert(node: ast.expr, names: dict[str, Expression], depth: int) -> Expression:
    """`names` are the variables, and the literals, whose names begin with an underscore."""
    if depth > MAX_DEPTH:
        raise _too_deep()

    def child(inner: ast.expr) -> Expression:
        return _convert(inner, names, depth + 1)

    match node:
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.Name(id="pi"):
            return Expression("pi")
        case ast.Name(id="e"):
            return Expression("exp", (number(1),))
        case ast.Name(id=name) if name.lower() in ("nan", "inf", "infinity"):
            raise BadInput("it is not a finite number")
        case ast.Name(id=name):
            *others, last = (each for each in names if each[0] != "_")
            known = f"variables are {', '.join(others)} and" if others else "variable is"
            raise BadInput(f"unknown name {name!r}; the {known} {last}, the constants pi and e")
        case ast.UnaryOp(op=ast.UAdd()):
            return child(node.operand)
        case ast.UnaryOp(op=ast.USub()):
            return number(-1) * child(node.operand)
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            return combine(_OPERATORS[type(op)], child(node.left), child(node.right))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _OF_TWO:
            if len(node.args) != 2:
                raise BadInput(f"{name} takes two arguments, and a number has no comma in it")
            return _of_two(name, *map(child, node.args))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name not in names:
            function = _function(name)
            if len(node.args) != 1:
                raise BadInput(f"{name} takes one argument")
            return _applied(function, child(node.args[0]))
        case ast.Tuple():
            raise BadInput(_COMMA)
        case ast.BinOp(op=ast.Mod() | ast.FloorDiv() | ast.LShift() | ast.RShift()):
            raise BadInput("write mod(a, m), floor(a / b) and a * 2^k for %, //, >> and <<")
    raise BadInput("only numbers, x, pi, e, + - * / ^ and mathematical functions are allowed")


def _applied(function: Expression, argument: Expression) -> Expression:
    """A number that is rounded stays a number, so that it can serve where an integer is needed."""
    if argument.op != "number" or not function.has_steps:
        return function.at(argument)

    def folded(node: Expression) -> Expression:
        args = [*map(folded, node.args)]
        if node.op == "floor":
            return number(math.floor(args[0].value))
        return combine(node.op, *args) if args else node

    return folded(function.at(argument))


def _of_two(name: str, a: Expression, b: Expression) -> Expression:
    if name == "mod":
        if b.op == "number" and b.value <= 0:
            raise BadInput("the modulus of mod must be above 0")
        return a - b * _applied(Expression("floor", (X,)), a / b)
    if a.op == b.op == "number":
        return number(EXTREMES[name](a.value, b.value))
    return Expression(name, (a, b))


def _function(name: str) -> Expression:
    short = re.sub("^arc", "a", name)
    if short in PRIMITIVES:
        return Expression(short, (X,))
    if short in _DERIVED:
        return _parse(_DERIVED[short], {"x": X})
    close = difflib.get_close_matches(name.lower(), [*PRIMITIVES, *_DERIVED, *_OF_TWO], n=1)
    raise BadInput(f"unknown function {name!r}" + (f"; did you mean {close[0]}?" if close else ""))


def _literal(match: re.Match[str]) -> Expression:
    if len(match[0]) > MAX_LITERAL_LENGTH:
        raise _too_large()
    if re.fullmatch(r"0\d+[uUlL]*", match[0]):
        raise BadInput(f"{match[0]} is octal in C and decimal elsewhere; drop the leading zero")
    base, radix = (16, 2) if match["hex"] else (10, 10)
    whole, _, part = (match["hex"] or match["decimal"]).replace("_", "").partition(".")
    digits = Fraction(int("0" + whole + part, base), base ** len(part))
    power = int(match["twos"] or match["tens"] or 0)
    value = number(digits) * combine("^", number(radix), number(power))
    if match["suffix"] not in ("f", "F"):
        return value
    single = gmpy2.mpfr(gmpy2.mpq(value.value), 0, gmpy2.ieee(32))
    if not gmpy2.is_finite(single):
        raise BadInput(f"{match[0]} does not fit a C float")
    return number(Fraction(float(single)))


def _size(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _limited(value: Fraction) -> Expression:
    if _size(value) > MAX_NUMBER_BITS:
        raise _too_large()
    return number(value)


def _too_large() -> BadInput:
    return BadInput(f"a number or power in it is too large (the limit is 2^{MAX_NUMBER_BITS})")


def _too_deep() -> BadInput:
    return BadInput(f"operations are nested more than {MAX_DEPTH} deep")

"""The types that a C or C++ function really takes and returns, from clang's tree of the call.

C converts an argument or a result in silence. A claim that names another type would be settled for
the converted values, and not for the function's own.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from galactics.core.errors import Undecided
from galactics.core.numbers.domain import Type
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import DOUBLE, SINGLE
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.clang import declarations
from galactics.verify.reading.syntax import Node, walk
from galactics.verify.reading.units import Unit
from galactics.verify.running.subject import Argument, Input, Output, Subject

_PREFIX = "galactics_signature"
# The harness runs only where `long` has 64 bits.
_WIDTHS = {"char": 8, "short": 16, "int": 32, "long": 64, "long long": 64, "__int128": 128}
_INTEGERS = {
    **{f"unsigned {name}": IntegerType(bits, False) for name, bits in _WIDTHS.items()},
    **{name: IntegerType(bits, True) for name, bits in _WIDTHS.items() if name != "char"},
    "signed char": IntegerType(8, True),
    **dict.fromkeys(("bool", "_Bool"), IntegerType(1, False)),
}
_FLOATS = {"float": SINGLE, "double": DOUBLE}
_SIGNIFICANDS = {"float": 24, "double": 53, "long double": 53}
_CALLS = ("CallExpr", "CXXMemberCallExpr", "CXXOperatorCallExpr")
# What clang puts around an expression, with no word of the text to show for it.
_IMPLICIT = (
    *("ParenExpr", "ImplicitCastExpr", "MaterializeTemporaryExpr", "ExprWithCleanups"),
    *("ConstantExpr", "CXXBindTemporaryExpr", "CXXConstructExpr"),
)
_ARITHMETIC_CASTS = ("IntegralCast", "IntegralTo", "FloatingCast", "FloatingTo")


@dataclass(frozen=True)
class CType:
    """`known` is None for what is neither an integer, a `float` nor a `double`."""

    spelling: str
    known: Type | None

    def __str__(self) -> str:
        if isinstance(self.known, IntegerType) and self.known.bits in (8, 16, 32, 64):
            return str(self.known)
        return self.spelling

    def holds(self, value: int | float) -> bool:
        """Zero is a value of every type, pointers included. A fraction is rounded, as in C."""
        if value == 0:
            return True
        if isinstance(value, float):
            return self.spelling in _SIGNIFICANDS
        if isinstance(self.known, IntegerType):
            return self.known.least <= value <= self.known.most
        odd_part = value // (value & -value)
        return odd_part.bit_length() <= _SIGNIFICANDS.get(self.spelling, 0)


@dataclass(frozen=True)
class Signature:
    """`parameters` pairs each of the claim's arguments with the type that receives it.

    A macro has them only as far as it passes its arguments straight on to a function.
    """

    parameters: tuple[tuple[Argument, CType], ...]
    result: CType


@dataclass(frozen=True)
class Parameter:
    """Of a pointer or a reference that can be written through, `type` is that of its target."""

    type: CType
    passing: str = ""  # or "*", or "&"


def read_prototype(subject: Subject) -> list[Parameter] | None:
    """The function's parameters, unless it is a macro, or one of several with its name."""
    with scratch_folder() as folder:
        (folder / "entry").write_text(render("check/prototype.c.j2", symbol=subject.symbol))
        unit = Unit.for_user(subject.language, [*subject.preprocessing, "entry"], folder)
        options = unit.written(folder)
        found, _ = declarations([*options, "unit"], folder, "galactics_prototype")
        if not found or found[-1].get("isInvalid") or found[-1]["kind"] != "FunctionDecl":
            return None
        nodes = [node for node in found[-1].get("inner", ()) if node["kind"] == "ParmVarDecl"]
        return [_parameter(node, options, folder) for node in nodes]


def _parameter(node: Node, options: Sequence[str], folder: Path) -> Parameter:
    found = re.fullmatch(r"(const )?([\w: ]+?) ?([*&])[ \w]*", spelling_of(node))
    if not found or (found[1] and found[3] == "*"):
        return Parameter(type_of(node, options, folder))
    target = type_of({"type": {"qualType": found[2]}}, options, folder)
    return Parameter(target, "" if found[1] else found[3])


def read_signature(subject: Subject) -> Signature:
    with scratch_folder() as folder:
        (folder / "entry").write_text(render("check/signature.c.j2", subject=subject))
        unit = Unit.for_user(subject.language, [*subject.preprocessing, "entry"], folder)
        options = unit.written(folder)
        found, errors = declarations([*options, "unit"], folder, _PREFIX)
        expression = _call_in(found)
        if expression is None:
            raise Undecided(f"clang could not find the types of {subject.symbol}:\n  {errors}")
        call = _chain(expression)[-1]
        arguments = call["inner"][1:] if call["kind"] in _CALLS else []
        if arguments and not _has_prototype(call, subject.language):
            raise Undecided(
                f"{subject.symbol} has no prototype that gives the type of every argument. "
                "Audit a wrapper that has one."
            )
        parameters = tuple(
            (value, type_of(receiver, options, folder))
            for value, receiver in _received(arguments)
            if value in subject.arguments
        )
        values = [each for each in subject.arguments if not isinstance(each, Output)]
        is_macro = any(each["name"] == f"{_PREFIX}_of_a_macro" for each in found)
        if len(parameters) < len(values) and not is_macro:
            raise Undecided(
                f"the type of an argument of {subject.symbol} was not found. "
                "Audit a wrapper that takes integers."
            )
        # An argument that does not fit its own parameter is bad input, and the caller says so.
        misfits = {v for v, kind in parameters if isinstance(v, int | float) and not kind.holds(v)}
        if is_macro:
            fixed = {each for each in values if isinstance(each, int | float)} - misfits
            _check_expansion(subject.symbol, expression, fixed, options, folder)
        return Signature(parameters, type_of(call, options, folder))


def _check_expansion(
    macro: str, expression: Node, fixed: set[int | float], options: Sequence[str], folder: Path
) -> None:
    """A macro may convert a fixed argument anywhere in its text, and not only in a call."""
    for value, cast in _conversions(expression):
        if value in fixed and not (kind := type_of(cast, options, folder)).holds(value):
            raise Undecided(
                f"the macro {macro} may cut the argument {value} to {kind}. "
                "Audit a wrapper that takes integers."
            )


def _call_in(found: Sequence[Node]) -> Node | None:
    """The expression that the template casts to void, unless clang could not make sense of it."""
    if not found or found[-1].get("isInvalid"):
        return None
    statements = found[-1]["inner"][-1].get("inner")
    if not statements or any(node["kind"] == "RecoveryExpr" for node in walk(statements[0])):
        return None
    expression: Node = statements[0]
    while expression["kind"] != "CStyleCastExpr":
        expression = expression["inner"][0]
    operand: Node = expression["inner"][0]
    return operand


def _chain(node: Node) -> list[Node]:
    """From a node down to the expression that was written."""
    chain = [node]
    while chain[-1]["kind"] in _IMPLICIT and chain[-1].get("inner"):
        chain.append(chain[-1]["inner"][0])
    return chain


def _has_prototype(call: Node, language: str) -> bool:
    callee = spelling_of(call["inner"][0])
    return "...)" not in callee and (language == "c++" or not callee.endswith("()"))


def _received(arguments: Sequence[Node]) -> Iterator[tuple[Argument, Node]]:
    """Each argument as `Subject.call` wrote it, with the node that has its type once converted.

    In C++ a constructor may then make an object of it, so the last arithmetic conversion counts.
    """
    for argument in arguments:
        chain = _chain(argument)
        written = chain[-1]
        casts = [node for node in chain if node.get("castKind", "").startswith(_ARITHMETIC_CASTS)]
        receiver = casts[0] if casts else written
        name = written.get("referencedDecl", {}).get("name", "")
        if name.startswith("galactics_input"):
            yield Input(int(name.removeprefix("galactics_input"))), receiver
        elif (value := _literal(written)) is not None:
            yield value, receiver


def _conversions(expression: Node) -> Iterator[tuple[int | float, Node]]:
    """Each conversion that C makes in silence, with each number that goes into its operand."""
    casts = (node for node in walk(expression) if node["kind"] == "ImplicitCastExpr")
    for cast in casts:
        if cast["castKind"].startswith(_ARITHMETIC_CASTS):
            for node in walk(cast):
                if (value := _literal(node)) is not None:
                    yield value, cast


def _literal(node: Node) -> int | float | None:
    """The value of a number as `Subject.call` writes it. One of 128 bits comes in two halves."""
    node = _chain(node)[-1]
    if node["kind"] in ("IntegerLiteral", "FloatingLiteral"):
        return (int if node["kind"] == "IntegerLiteral" else float)(node["value"])
    is_widened = node["kind"] == "CStyleCastExpr" and "int128" in spelling_of(node)
    sign = "cast" if is_widened else node.get("opcode")
    match sign, [*map(_literal, node["inner"])] if sign else []:
        case "cast", [int(value)]:
            return value
        case "-", [int() | float() as number]:
            return -number
        case "-", [int(left), int(right)]:
            return left - right
        case "<<", [int(left), 64]:
            return left << 64
        case "|", [int(left), int(right)]:
            return left | right
    return None


def spelling_of(node: Node) -> str:
    return str(node["type"].get("desugaredQualType", node["type"]["qualType"]))


def type_of(node: Node, options: Sequence[str], folder: Path) -> CType:
    spelling = re.sub(r"\b(const|volatile) ", "", spelling_of(node))
    if spelling in _INTEGERS:
        return CType(spelling, _INTEGERS[spelling])
    if spelling in _SIGNIFICANDS:
        return CType(spelling, _FLOATS.get(spelling))
    return CType(spelling, _measured(node["type"]["qualType"], options, folder))


def _measured(name: str, options: Sequence[str], folder: Path) -> Type | None:
    """Plain char, enums and the like depend on the target and the flags, and the target of a
    pointer may have any name. So clang is asked."""
    (folder / "measure").write_text(render("check/measure.c.j2", type=name))
    found, _ = declarations([*options, "-include", "unit", "measure"], folder, "galactics_measure")
    plain = next((spelling_of(each) for each in found if each["kind"] == "TypedefDecl"), "")
    if known := _INTEGERS.get(plain) or _FLOATS.get(plain):
        return known
    values = [each for each in found if each["kind"] == "EnumConstantDecl"]
    match [node.get("value") for each in values for node in each.get("inner", ())]:
        case [str(code)]:
            return IntegerType(abs(int(code)), signed=int(code) < 0)
    return None

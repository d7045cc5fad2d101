"""A function's types: read from it where a claim leaves them out, and checked where it does not."""

from collections.abc import Sequence
from dataclasses import replace

from galactics.core.errors import BadInput
from galactics.core.numbers.domain import Type
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import DOUBLE, SINGLE
from galactics.verify.reading.signature import CType, Parameter, read_prototype, read_signature
from galactics.verify.running.building import check_call
from galactics.verify.running.compiler import CompileError
from galactics.verify.running.crates import crate_prototype
from galactics.verify.running.subject import Argument, Input, Output, Subject

UNKNOWN = IntegerType(64, signed=True)
"""Stands in a subject for a type that is yet to be read."""

_FLOATS = {"float": SINGLE, "f32": SINGLE, "double": DOUBLE, "f64": DOUBLE}
_ADVICE = "Declare the function's own type, or audit a wrapper that converts."
_WRAPPER = "Audit a wrapper that takes and gives integers of 8 to 128 bits, floats or doubles."


def parse_type(text: str) -> Type:
    if text in _FLOATS:
        return _FLOATS[text]
    try:
        return IntegerType.parse(text, widest=128)
    except BadInput as error:
        raise BadInput(f"{error}, nor float or double") from None


def typed(subject: Subject, inputs: Sequence[Type | None], output: Type | None) -> Subject:
    """With the first of its files that declares the function as its source, and with its types.

    The function may be static. A type that is None is read from it.
    """
    files, errors = [subject.source, *subject.others], []
    for path in files if subject.language != "rust" else files[:1]:
        each = replace(subject, source=path, others=tuple(p for p in files if p != path))
        try:
            each = _completed(each, inputs, output)
            check_call(each)
        except BadInput as error:
            errors.append(error)
            continue
        return _checked(each, output is None and each.returns_result)
    raise next((e for e in errors if not isinstance(e, CompileError)), errors[0])


def _completed(subject: Subject, inputs: Sequence[Type | None], output: Type | None) -> Subject:
    """In C and C++ the type that is returned is left to `_checked`, which sees through a macro."""
    is_rust, name, arguments = subject.language == "rust", subject.symbol, subject.arguments
    subject = replace(subject, inputs=tuple(k or UNKNOWN for k in inputs), output=output or UNKNOWN)
    is_needed = None in inputs or Output in map(type, arguments) or (is_rust and output is None)
    if not is_needed and not (is_rust and int in map(type, arguments)):
        return subject
    parameters, returned = _rust_prototype(subject) if is_rust else (read_prototype(subject), None)
    if parameters is None and not is_needed:
        return subject
    if parameters is None:
        if not is_rust and Output not in map(type, arguments):
            check_call(subject)  # so that the compiler says what it has against the code
        raise CompileError(
            f"the types of {name} could not be read, as it is missing, a macro, or one of several "
            "with that name. Give `input` and `output`, or audit a wrapper."
        )
    if len(arguments) > len(parameters) or (
        subject.language != "c++" and parameters[len(arguments) :]
    ):
        raise BadInput(
            f"{name} takes {len(parameters)} argument(s), but `arguments` has {len(arguments)}"
        )
    found, fitted = list(inputs), list[Argument]()
    for k, (argument, parameter) in enumerate(zip(arguments, parameters, strict=False), 1):
        own, place = parameter.type, f"argument {k} of {name}"
        if isinstance(argument, Output) != bool(parameter.passing) and argument != 0:
            wanted = (
                'is an output: give "&result" or "&_"'
                if parameter.passing
                else "is no pointer that can be written through"
            )
            raise BadInput(f"{place} {wanted}")
        if isinstance(argument, Input):
            found[argument.number] = found[argument.number] or _supported(own, f"{place} is")
        elif isinstance(argument, Output):
            if argument.judged and own.known != (
                output := output or _supported(own, f"{place} points to")
            ):
                raise BadInput(
                    f"{place} points to {own}, but the claim's output is {output}. {_ADVICE}"
                )
            spelling = str(_supported(own, f"{place} points to")) if is_rust else own.spelling
            argument = Output(argument.judged, spelling, own.known, parameter.passing == "&")
        elif is_rust and own.known in _FLOATS.values() and isinstance(argument, int):
            argument = float(argument) if own.holds(argument) else argument
        fitted.append(argument)
    if returned is not None and output is None:
        output = _supported(returned, f"{name} returns")
    types = tuple(kind or UNKNOWN for kind in found)
    return replace(subject, inputs=types, output=output or UNKNOWN, arguments=tuple(fitted))


def _rust_prototype(subject: Subject) -> tuple[list[Parameter] | None, CType | None]:
    def own(spelling: str) -> CType:
        try:
            kind = parse_type(spelling)
        except BadInput:
            return CType(spelling, None)
        return CType(str(kind) if kind.is_float else spelling, kind)

    if (found := crate_prototype(subject)) is None:
        return None, None
    parameters = [
        Parameter(own(each.removeprefix("&mut ")), "*" if each.startswith("&mut ") else "")
        for each in found[0]
    ]
    return parameters, own(found[1])


def _supported(kind: CType, what: str) -> Type:
    if kind.known is None or kind.known.bits not in (8, 16, 32, 64, 128):
        advice = (
            'Name its output "&result" in `arguments`.'
            if kind.spelling in ("void", "()")
            else _WRAPPER
        )
        raise BadInput(f"{what} {kind}. {advice}")
    return kind.known


def _checked(subject: Subject, reads_output: bool) -> Subject:
    """Refuse types or fixed arguments that are not the function's own."""
    if subject.language == "rust":  # which converts nothing, so its compiler has said it all
        return subject
    signature, name = read_signature(subject), subject.symbol
    for value, own in signature.parameters:
        if isinstance(value, Input) and own.known != (kind := subject.inputs[value.number]):
            raise BadInput(f"{name} takes {own}, but the claim's input is {kind}. {_ADVICE}")
        if isinstance(value, int | float) and not own.holds(value):
            raise BadInput(f"the argument {value} does not fit its parameter, of type {own}")
    if reads_output:
        return replace(subject, output=_supported(signature.result, f"{name} returns"))
    if subject.returns_result and signature.result.known != subject.output:
        raise BadInput(
            f"{name} returns {signature.result}, but the claim's output is {subject.output}. "
            f"{_ADVICE}"
        )
    return subject

"""Lifted code as a Python function, which calls the interpreter once for each operation.

The text is made from numbers and from this package's own names alone. Nothing from a file is in it.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from galactics.verify.timing.lifting import Exit, Expression, Lifted, Operand
from galactics.verify.timing.values import Value

Code = Callable[[dict[int, Value]], Any]
"""Takes the registers and updates them. Gives the address at which a side exit goes on, or else the
target and the mode of the last jump, or None if there is none."""

_COMPARISONS = ("equal", "less", "signed_less", "carries", "overflows", "sum_overflows")
_LINEAR = ("add", "subtract", "widen", "widen_signed", "piece")


def _below(
    roots: Iterable[Operand | None], through: Iterable[str] | None = None
) -> set[Expression]:
    """The expressions from which the roots are made, by way of any operations or only of these."""
    found: set[Expression] = set()
    waiting = list(roots)
    while waiting:
        each = waiting.pop()
        if isinstance(each, Expression) and each not in found:
            found.add(each)
            if through is None or each.op in through:
                waiting += each.operands
    return found


def translate(lifted: Lifted, is_live: Callable[[int], bool], methods: dict[str, Any]) -> Code:
    def kept(outputs: Mapping[int, Operand]) -> dict[int, Operand]:
        return {slot: value for slot, value in outputs.items() if is_live(slot)}

    outputs = kept(lifted.outputs)
    roots = [*lifted.effects, *outputs.values(), lifted.target, lifted.mode]
    for each in lifted.exits:
        roots += [each.bit, *kept(each.outputs).values()]
    needed = _below(roots)
    compared = (x for each in needed if each.op in _COMPARISONS for x in each.operands)
    named, tables = _below(compared, _LINEAR), _below([lifted.target])
    lines: list[str] = []
    stored: dict[int, Operand] = {}

    def flush(values: Mapping[int, Operand]) -> None:
        lines.extend(f"r[{k}] = {_text(v)}" for k, v in values.items() if stored.get(k) != v)
        stored.update(values)

    steps: list[Expression | Exit] = [*needed, *lifted.exits]
    # Every slot is read before any is written.
    for step in sorted(steps, key=lambda s: (getattr(s, "op", "") != "input", s.number)):
        if isinstance(step, Expression):
            lines.append(_statement(step, step in named, step in tables))
            continue
        flush(kept(step.outputs))
        bit, rest = _text(step.bit), f"{step.kind!r}, {step.at}, {step.target}"
        lines.append(f"if {bit} if type({bit}) is int else fork({bit}, {rest}):")
        lines.append(f" return {step.target}")
    flush(outputs)
    if lifted.target is not None:
        lines.append(f"return {_text(lifted.target)}, {_text(lifted.mode)}")
    scope: dict[str, Code] = {}
    exec("\n ".join(["def code(r):", *lines, "return None"]), methods, scope)
    return scope["code"]


def _text(operand: Operand) -> str:
    return f"v{operand.number}" if isinstance(operand, Expression) else repr(operand)


def _statement(each: Expression, is_named: bool, is_table: bool) -> str:
    operands, own = ", ".join(map(_text, each.operands)), _text(each)
    if each.op == "input":
        value = f"r.get({operands}, SECRET)"
        return (
            f"r[{operands}] = {own} = name({value}, {8 * each.size})"
            if is_named
            else f"{own} = {value}"
        )
    if each.op == "load" and is_table:
        return f"{own} = load({operands}, True)"
    if each.op == "load" and is_named:
        return f"{own} = recall({operands})"
    call, width = f"{each.op}({operands})", 0 if each.op == "piece" else 8 * each.size
    return (
        f"{own} = name({call}, {width})"
        if is_named and each.op not in _COMPARISONS
        else f"{own} = {call}"
    )

"""A proof restated for Gappa and Sollya, so that checking it needs no code of ours.

For each piece, Gappa bounds the distance between the integer program and the same program without
rounding, and confirms every range and constant that the piece assumes. Sollya bounds the distance
between the unrounded program and the function, and adds the two.

Gappa is not asked for our own bound on the rounding. It misses what cancels in (a + b) + (a - b),
so it gets half of the room that our bound leaves below the promise. Sollya checks that this fits.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

from galactics.core.programs.program import Graph, Operation
from galactics.templates import render
from galactics.verify.bounds.balls import below
from galactics.verify.bounds.supnorm import cover
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.proof import Goal, Proof, Stretch
from galactics.verify.proving.regions import Region
from galactics.verify.proving.values import Value
from galactics.verify.reading.refusals import Unsupported

_ROUNDING_SLACK = 0.01  # Gappa rounds its own bounds outwards


@dataclass
class _Script:
    """`steps` holds (name, rounded, exact). `given` and `ranges` hold (term, lower, upper): the
    first are what the helpers' contracts give, and Gappa must prove the second."""

    piece: Analysis
    steps: list[tuple[str, str, str]] = field(default_factory=list)
    given: list[tuple[str, int, int]] = field(default_factory=list)
    ranges: list[tuple[str, int, int]] = field(default_factory=list)
    _names: dict[Operation, tuple[str, str]] = field(default_factory=dict)

    def word(
        self, operation: Operation, least: int = 0, bits: int = 64, read: Value | None = None
    ) -> tuple[str, str]:
        """As it is `read` in so many bits, which takes a fixed multiple of 2^bits off its value."""
        rounded, exact = self.value(operation)
        read = read or self.piece.remainder(operation, bits)
        lost = (self.piece.value(operation) - read).deep.terms
        if lost.keys() - {()}:
            raise Unsupported("a word that is cut short").at(operation.place)
        if lost:
            rounded, exact = (f"({term} - ({lost[()]}))" for term in (rounded, exact))
        if not rounded.isdigit():
            self.ranges.append((rounded, least, least + 2**bits - 1))
        return rounded, exact

    def constant(self, operation: Operation) -> int:
        self.word(operation)
        return int(self.piece.view(operation).lower)

    def value(self, operation: Operation) -> tuple[str, str]:
        if operation.op in ("input", "constant"):
            return (str(operation.value) if operation.op == "constant" else "x",) * 2
        if operation not in self._names:
            rounded, exact = self._define(operation)
            if rounded.isdigit():
                return rounded, exact
            name, known = str(len(self.steps)), self.piece.value(operation)
            self.steps.append((name, rounded, exact))
            self._names[operation] = f"r{name}", f"{'r' if rounded == exact else 'e'}{name}"
            # cosh shifts a whole polynomial down to a few bits. Intervals are too wide to show
            # that those stay the same, and the room pays for one more rounding.
            is_left_open = operation.op == "shift_right" and self.piece.first < self.piece.last
            if known.is_constant and not is_left_open:
                self.ranges.append((f"r{name}", known.lower, known.lower))
                self._names[operation] = (
                    str(known.lower) if known.lower >= 0 else f"({known.lower})",
                ) * 2
            elif operation.op == "mul_top":  # its contract allows for no negative result
                self.given.append((f"r{name}", 0, 2**64 - 1))
        return self._names[operation]

    def _define(self, operation: Operation) -> tuple[str, str]:
        op, args = operation.op, operation.args
        if op in ("+", "-"):
            (a, ideal_a), (b, ideal_b) = map(self.value, args)
            return f"{a} {op} {b}", f"{ideal_a} {op} {ideal_b}"
        if op == "<<":
            a, ideal = self.value(args[0])
            return f"{a} * 1b{operation.value}", f"{ideal} * 1b{operation.value}"
        if op in (">>", "shift_right"):
            amount = operation.value if op == ">>" else min(self.constant(args[1]), 64)
            a, ideal = self.word(args[0])
            return (f"floor({a} * 1b-{amount})", f"{ideal} * 1b-{amount}") if amount else (a, ideal)
        if op in ("pick2", "pick4"):
            return self.value(args[1 + self.constant(args[0]) % (len(args) - 1)])
        if op == "clamp":
            a, ideal = self.word(args[0])
            before, after = self.piece.view(args[0]), self.piece.value(operation)
            moves = after.lower - before.lower, after.upper - before.upper
            return f"{a} + {self._unknown(min(*moves, 0), max(*moves, 0))}", f"{ideal} + 0"
        if op not in ("mul32", "mul_low", "mul_high", "mul_top"):
            raise Unsupported("an operation that galactics does not emit").at(operation.place)
        (a, ideal_a), (b, ideal_b) = (
            self.word(arg, 0, 32 if op == "mul32" else 64) for arg in args
        )
        if op in ("mul32", "mul_low"):
            return f"{a} * {b}", f"{ideal_a} * {ideal_b}"
        high, ideal = f"{a} * {b} * 1b-64", f"{ideal_a} * {ideal_b} * 1b-64"
        if op == "mul_high":
            return f"floor({high})", ideal
        if not self.piece.value(operation).is_constant:
            return f"{high} - {self._unknown(0, 3)}", f"{ideal} - 0"
        (a1, a0), (b1, b0) = (
            (f"floor({v} * 1b-32)", f"({v} - floor({v} * 1b-32) * 1b32)") for v in (a, b)
        )
        return f"{a1} * {b1} + floor({a1} * {b0} * 1b-32) + floor({a0} * {b1} * 1b-32)", ideal

    def _unknown(self, lower: int, upper: int) -> str:
        self.given.append((f"d{len(self.steps)}", lower, upper))
        return self.given[-1][0]


def export(label: str, proof: Proof, bits: Fraction) -> dict[str, str]:
    """File names and their text: one Gappa script for each piece, and one Sollya script."""
    parts = [_part(proof.goal, stretch, bits) for stretch in proof.stretches]
    files = {
        f"{label}-{k:04}.gappa": render("check/piece.gappa.j2", **part)
        for k, part in enumerate(parts)
    }
    files[f"{label}.sollya"] = render(
        "check/total.sollya.j2",
        parts=parts,
        problem=proof.goal.oracle.problem,
        last=proof.goal.last,
        bits=bits,
    )
    return files


def _room(goal: Goal, stretch: Stretch, piece: Analysis, bits: Fraction) -> float:
    """In units of the result: how much more rounding would still keep the promise."""
    if stretch.first == stretch.last:
        return 0.0
    result = piece.view(goal.result(piece.graph), goal.output.signed)
    error, _ = piece.error(result, goal.oracle, stretch.exponent)
    cells = cover(error, Fraction(-1), Fraction(1), floor=2.0**-bits).cells
    weight = min(below(cell.weight / goal.oracle.output_scale) for cell in cells)
    return math.ldexp(max(2.0**-bits - stretch.bound, 0.0) * weight, -stretch.exponent)


def _part(goal: Goal, stretch: Stretch, bits: Fraction) -> dict[str, object]:
    graph, core = Graph(), goal.core
    piece = Analysis(graph, Region.of(core.inputs[0], stretch.first, stretch.last))
    script, read = _Script(piece), piece.view(goal.result(graph), goal.output.signed)
    if core.quotient is not None:
        script.constant(core.quotient)
    rounded, exact = script.word(core.result, goal.output.least, goal.output.bits, read)
    model = piece.unknowns.model(read.deep)
    least, most = float(model.lower), float(model.upper)
    spare = max((most - least) * _ROUNDING_SLACK, _room(goal, stretch, piece, bits) / 2)
    return {
        "script": script,
        "ranges": list(dict.fromkeys(script.ranges)),
        "rounded": rounded,
        "exact": exact,
        "under": f"{math.ceil((spare - least) * 256)}b-8",
        "over": f"{math.ceil((most + spare) * 256)}b-8",
        "exponent": stretch.exponent,
    }

"""The formulas of a function's cells, restated as polynomials, and for Gappa and Sollya."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import X, number
from galactics.core.numbers.polynomial import Coefficients, add, multiply
from galactics.core.specs.function import FunctionSpec
from galactics.templates import render
from galactics.verify.certify.evidence import Json, bits, terms
from galactics.verify.functions.cells import Cell, Wheel
from galactics.verify.functions.precision import FEW, Stretch
from galactics.verify.functions.terms import Atom, Sum

_MOST_LISTED = 16
_SPARE = Fraction(51, 50)  # Gappa rounds its own bounds outwards

Error = tuple[Fraction, Fraction]


def polynomials(
    spec: FunctionSpec, cells: Sequence[Cell | Wheel], stretches: Sequence[Stretch]
) -> Json:
    """Those of the code, with no rounding, if they are few and short enough to be worth listing."""
    varying = [cell for cell in cells if isinstance(cell, Wheel) or cell.core.parts]
    if len(varying) > _MOST_LISTED or spec.is_wide or Wheel in map(type, cells):
        return {}
    entries, unit = [], spec.output_format.unit
    for cell, group in groupby(stretches, key=lambda stretch: stretch.cell):
        bound = max(stretch.bound for stretch in group) * (unit if spec.ulps else 1)
        entries.append(
            {
                "variable": f"input - ({cell.first})",
                "coefficients": terms(tuple(c * unit for c in _unrounded(cell))),
                "interval": ["0", str(cell.last - cell.first)],
                "proved_bits": bits(math.nextafter(float(bound), 1e300) if bound else 0),
            }
        )
    return {"polynomials": entries}


def _unrounded(cell: Cell) -> Coefficients:
    """Each floor is replaced by the middle of what it may give."""
    found: dict[Atom, Coefficients] = {cell.variable: (Fraction(cell.first), Fraction(1))}

    def of(total: Sum) -> Coefficients:
        result: Coefficients = (Fraction(total.constant),)
        for atom, c in total.parts:
            result = add(result, tuple(c * each for each in found[atom]))
        return result

    for atom in cell.formula.atoms:
        if atom.kind == "floor":
            middle = add(of(atom.args[0]), (Fraction(1 - 2**atom.shift, 2),))
            found[atom] = tuple(each / 2**atom.shift for each in middle)
        else:
            found[atom] = multiply(*map(of, atom.args))
    return of(cell.core)


@dataclass(frozen=True)
class _Piece:
    first: int
    last: int


@dataclass(frozen=True)
class _Script:
    """As the templates take it. x counts from the function's first input."""

    piece: _Piece
    steps: list[tuple[str, str, str]]
    given: tuple[()] = ()


def scripts(spec: FunctionSpec, stretches: Sequence[Stretch], saturates: bool) -> dict[str, str]:
    """File names and their text: one Gappa script for each stretch, and one Sollya script."""
    if saturates or any(stretch.cell.variable.number for stretch in stretches):
        cause = "its result saturates" if saturates else "it reduces its input by many periods"
        raise BadInput(f"the proof of {spec.name} cannot be restated for Sollya, since {cause}")
    first, last = spec.inputs
    parts = [part for stretch in stretches for part in _parts(spec, stretch)]
    files = {
        f"{spec.name}-{k:04}.gappa": render("check/piece.gappa.j2", **part)
        for k, part in enumerate(parts)
    }
    problem = spec.problem
    function = problem.function.at((X + number(first)) * number(spec.input_format.unit))
    promise = spec.bits_value or f"{spec.output_format.fraction} - log2({spec.ulps_value})"
    files[f"{spec.name}.sollya"] = render(
        "check/total.sollya.j2",
        parts=parts,
        problem=replace(problem, function=function),
        last=last - first,
        bits=promise,
    )
    return files


def _parts(spec: FunctionSpec, stretch: Stretch) -> Iterator[Json]:
    cell, origin = stretch.cell, spec.inputs[0]
    is_short = stretch.last - stretch.first < FEW
    spans = [(n, n) for n in range(stretch.first, stretch.last + 1)] if is_short else []
    for first, last in spans or [(stretch.first, stretch.last)]:
        names = {cell.variable: (f"(x + ({origin}))",) * 2}
        steps = []
        for k, atom in enumerate(cell.formula.atoms):
            rounded, exact = ([_text(arg, names, side) for arg in atom.args] for side in (0, 1))
            if atom.kind == "floor":
                pair = f"floor({rounded[0]} * 1b-{atom.shift})", f"{exact[0]} * 1b-{atom.shift}"
            else:
                pair = " * ".join(rounded), " * ".join(exact)
            steps.append((str(k), *pair))
            names[atom] = f"r{k}", f"{'r' if pair[0] == pair[1] else 'e'}{k}"
        texts, (lower, upper) = (
            [_text(cell.core, names, s) for s in (0, 1)],
            _lost(cell, first, last),
        )
        if is_short:  # Gappa confirms the very result
            texts[1], lower, upper = f"({cell.formula.at(first)})", Fraction(0), Fraction(0)
        yield {
            "script": _Script(_Piece(first - origin, last - origin), steps),
            "ranges": [],
            "rounded": texts[0],
            "exact": texts[1],
            "under": f"{math.ceil(-lower * _SPARE * 256)}b-8",
            "over": f"{math.ceil(upper * _SPARE * 256)}b-8",
            "exponent": -spec.output_format.fraction,
        }


def _text(total: Sum, names: dict[Atom, tuple[str, str]], side: int) -> str:
    parts = [names[atom][side] + ("" if c == 1 else f" * ({c})") for atom, c in total.parts]
    parts += [f"({total.constant})"] if total.constant or not parts else []
    return f"({' + '.join(parts)})"


def _lost(cell: Cell, first: int, last: int) -> Error:
    """The rounded result less the unrounded one, as interval arithmetic bounds it."""
    ranges, lost = cell.formula.ranges(first, last), {cell.variable: (Fraction(0), Fraction(0))}

    def of(total: Sum) -> Error:
        ends = [sorted(c * end for end in lost[atom]) for atom, c in total.parts]
        return Fraction(sum(end[0] for end in ends)), Fraction(sum(end[1] for end in ends))

    for atom in cell.formula.atoms:
        a = of(atom.args[0])
        if atom.kind == "floor":
            lost[atom] = a[0] / 2**atom.shift - 1, a[1] / 2**atom.shift
        else:
            b, (size, other) = of(atom.args[1]), (arg.within(ranges) for arg in atom.args)
            pairs = (a, other), (size, b), (a, (-b[1], -b[0]))
            products = [[x * y for x in left for y in right] for left, right in pairs]
            lost[atom] = Fraction(sum(map(min, products))), Fraction(sum(map(max, products)))
    return of(cell.core)

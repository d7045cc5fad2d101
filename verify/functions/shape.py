"""Proofs that the code is monotone, odd or even, and that two programs give the same results."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from galactics.core.numbers.fixed_point import IntegerType
from galactics.verify.bounds.balls import Arithmetic
from galactics.verify.functions.cells import Cell, Wheel
from galactics.verify.functions.models import POINT, Model, line, model, slope
from galactics.verify.functions.terms import Formula, Range, Sum, times

_FEW = 16  # values that are compared one by one
_MOST_BOXES = 1000
_LONGEST_LINK = 3


def is_monotone(cells: Sequence[Cell | Wheel], direction: int, rings: Arithmetic) -> bool:
    """Whether no step from an input to the next goes against the direction, 1 or -1."""
    plain = [cell for cell in cells if isinstance(cell, Cell)]
    seams = (after.at(after.first) - before.at(before.last) for before, after in pairwise(plain))
    if len(plain) < len(cells) or any(direction * step < 0 for step in seams):
        return False
    return all(_direction(cell, rings) in (0, direction) for cell in plain)


def _direction(cell: Cell, rings: Arithmetic) -> int | None:
    """0 for a constant, and None where neither direction is proved.

    The formula is a chain of functions, from one of its gates to the next. A step of the input is
    some whole steps of each gate, so it is enough that each link is monotone in single steps.
    Where a gate only ever takes long steps, the link may have to start at an earlier one.
    """
    if cell.last - cell.first < _FEW or not cell.core.parts:
        ends = range(cell.first, min(cell.last, cell.first + _FEW) + 1)
        return _common([(b - a, b - a) for a, b in pairwise(map(cell.at, ends))])
    gates, ranges = cell.formula.gates, cell.formula.ranges(cell.first, cell.last)
    ways: list[int | None] = [1]  # of each gate, as a function of the input
    for end in [*map(Sum.of, gates[1:]), cell.core]:
        found = None
        for start, way in list(zip(gates, ways, strict=False))[: -_LONGEST_LINK - 1 : -1]:
            if found is None and way is not None:
                own = _common(_steps(Formula(end, start), ranges[start], rings)) if way else 0
                found = None if own is None else own * way
        ways.append(found)
    return ways[-1]


def _common(steps: Iterator[Range] | Sequence[Range]) -> int | None:
    """The sign that all of these have, or 0 if all are zero."""
    rises = falls = False
    for lower, upper in steps:
        rises, falls = rises or upper > 0, falls or lower < 0
        if rises and falls:
            return None
    return rises - falls


def _steps(link: Formula, span: Range, rings: Arithmetic) -> Iterator[Range]:
    """Bounds on the change over a step of 1, on parts of the span short enough to show its sign."""
    waiting = [span] if span[0] < span[1] else []
    for _ in range(_MOST_BOXES):
        if not waiting:
            return
        first, last = waiting.pop()
        lower, upper = _change(link, first, last)
        if lower < 0 < upper and last - first > _FEW and link.total.has_product:
            lower, upper = _change_by_slope(link, first, last, rings)
        if lower >= 0 or upper <= 0:
            yield lower, upper
        elif last - first == 1:
            step = link.at(last) - link.at(first)
            yield step, step
        else:
            middle = (first + last) // 2
            waiting += [(middle, last), (first, middle)]
    yield -1, 1


def _change_by_slope(link: Formula, first: int, last: int, rings: Arithmetic) -> Range:
    """The slope of its polynomial, give or take the noise at both ends of a step. Unlike intervals,
    this sees what cancels between the terms, as in the flat tail of tanh."""
    (atom, factor), *others = link.total.parts
    if not others and factor == 1 and atom.kind == "floor" and atom is not link.start:
        lower, upper = _change_by_slope(Formula(atom.args[0], link.start), first, last, rings)
        return lower >> atom.shift, -(-upper >> atom.shift)
    found = model(link, (first, last), Model(line(first, last, rings)), rings)
    lower, upper = slope(found.polynomial)
    lower, upper = 2 * lower // (last - first), -(-2 * upper // (last - first))
    return -(-lower + 2 * found.radius >> POINT), upper + 2 * found.radius >> POINT


def _change(link: Formula, first: int, last: int) -> Range:
    """By interval arithmetic on differences. That of a floor is its argument's, rounded either
    way, so a floor keeps a sign."""
    ranges, changes = link.ranges(first, last), {link.start: (1, 1)}

    def of(total: Sum) -> Range:
        return Sum(0, total.parts).within(changes)

    for atom in link.atoms:
        if atom.kind == "floor":
            lower, upper = of(atom.args[0])
            changes[atom] = lower >> atom.shift, -(-upper >> atom.shift)
        else:
            assert atom.kind == "product"
            a, b = atom.args
            left, right = times(of(a), b.within(ranges)), times(a.within(ranges), of(b))
            changes[atom] = left[0] + right[0], left[1] + right[1]
    return of(link.total)


def are_equal(these: Sequence[Cell | Wheel], those: Sequence[Cell | Wheel]) -> bool:
    """Both must cover the same range."""

    def by_formula(a: Cell, b: Cell) -> bool:
        return (a.core, a.low, a.high) == (b.core, b.low, b.high)

    return _match(these, those, by_formula, lambda a, b: a == b)


def are_opposite(
    these: Sequence[Cell | Wheel], those: Sequence[Cell | Wheel], output: IntegerType
) -> bool:
    """Wherever neither result is an end of the output's range, which has no opposite to one end."""
    ends = output.least, output.most

    def by_formula(a: Cell, b: Cell) -> bool:
        if any(not cell.core.parts and cell.at(cell.first) in ends for cell in (a, b)):
            return True
        limits = {a.low, b.low} - {None, ends[0]} | {a.high, b.high} - {None, ends[1]}
        return not limits and a.core == b.core.times(-1)

    return _match(these, those, by_formula, lambda a, b: a == -b or a in ends or b in ends)


def _cut_to(cell: Cell, part: range) -> Cell:
    """On a part of its range, its formula may be a constant."""
    lower, upper = cell.core.within(cell.formula.ranges(part[0], part[-1]))
    if cell.clamped(lower) != cell.clamped(upper):
        return cell
    return Cell(part[0], part[-1], cell.variable, Sum(cell.clamped(lower)))


def _match(
    these: Sequence[Cell | Wheel],
    those: Sequence[Cell | Wheel],
    by_formula: Callable[[Cell, Cell], bool],
    by_value: Callable[[int, int], bool],
) -> bool:
    i = j = 0
    while i < len(these) and j < len(those):
        a, b = these[i], those[j]
        shared = range(max(a.first, b.first), min(a.last, b.last) + 1)
        if isinstance(a, Cell) and isinstance(b, Cell):
            agree = by_formula(a, b) or by_formula(_cut_to(a, shared), _cut_to(b, shared))
        elif isinstance(a, Wheel) and isinstance(b, Wheel) and (a.turn, a.bits) == (b.turn, b.bits):
            agree = _match(a.cells, b.cells, by_formula, by_value)
        else:
            agree = False
        if not agree and (
            shared.stop - shared.start > _FEW or not all(by_value(a.at(n), b.at(n)) for n in shared)
        ):
            return False
        i, j = i + (a.last <= b.last), j + (b.last <= a.last)
    return True

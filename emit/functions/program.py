"""A plan for a function, and the program that carries it out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from galactics.core.functions.pieces import Piece
from galactics.core.specs.function import FunctionSpec
from galactics.emit.functions import horner
from galactics.emit.functions.horner import Layout
from galactics.emit.functions.reduction import Fractional, Reduction
from galactics.emit.functions.tables import MOST_INDEXED, Column, Table
from galactics.emit.functions.words import LIMB, Builder, Word, round_up


@dataclass(frozen=True)
class Plan:
    """Pieces that are `uniform` have one length, a power of two, so a shift finds an input's.

    To keep the code monotone, the polynomial's variable is rounded down to a multiple of 2^-k, for
    each piece's k in `grains`. One step of it then changes the polynomial by more than the noise.
    """

    reduction: Reduction
    pieces: Sequence[Piece]
    uniform: bool
    layout: Layout
    polynomials: Sequence[Sequence[int]]
    grains: Sequence[int] | None

    def __str__(self) -> str:
        degree = len(self.polynomials[0]) - 1
        degree = {"all": degree, "even": 2 * degree, "odd": 2 * degree + 1}[self.layout.powers]
        kind = "" if self.layout.powers == "all" else f"{self.layout.powers} "
        count = len(self.pieces)
        what = f"one {kind}polynomial" if count == 1 else f"{count} polynomials"
        return f"{self.reduction.title}, and {what} of degree {degree}"


def program(plan: Plan) -> list[Word]:
    """Its last word is the output."""
    b, reduction, layout = Builder(), plan.reduction, plan.layout
    seen = reduction.peaks(plan.pieces)
    a, modulus, leave = reduction.domain.enter(b, reduction.keeps_sign, seen)
    argument = reduction.argument(b, a)
    columns: dict[Hashable, Column] = {}
    if plan.grains:
        bits = round_up(max(plan.grains))
        columns["grain"] = Column([-(1 << bits - k) for k in plan.grains], bits)
    columns |= horner.columns(layout, plan.polynomials, reduction.adds_half).items()
    t, table = (_uniform if plan.uniform else _uneven)(b, plan, argument.word, columns)
    t.called("t", "The polynomial's variable, from -1/2 to 1/2.")
    if plan.grains and layout.powers != "even":
        t = _coarse(b, t, table["grain"])
    v = t if layout.powers == "all" else horner.square(b, t, layout)
    if plan.grains and layout.powers == "even":
        v = _coarse(b, v, table["grain"])
    value = horner.evaluate(b, layout, table, t, v)
    b.modulus = modulus
    return b.needed_by(leave(argument.rebuild(value)))


def _coarse(b: Builder, v: Word, mask: Word) -> Word:
    v = b.shifted(v, v.bits - mask.bits, mask.bits)
    lower, upper = v.lower & mask.lower, v.upper
    coarse = b.bitwise("and", v, mask).within(lower, upper)
    return coarse.called("t", "A step of this outweighs the noise, so the result is monotone.")


def _uniform(
    b: Builder, plan: Plan, s: Word, columns: dict[Hashable, Column]
) -> tuple[Word, Table]:
    count, unit = len(plan.pieces), plan.pieces[0].unit
    if isinstance(plan.reduction, Fractional):
        low = s.bits + 1 - unit.denominator.bit_length()
        index = b.shifted(s, low, LIMB) if count > 1 else b.word(0)
        index = b.bitwise("and", index, count - 1).within(0, count - 1)
    else:
        s, low = b.sub(s, int(plan.pieces[0].lower)), int(unit).bit_length() - 1
        index = b.word(b.shifted(s, low), LIMB)
    bits = round_up(low)
    t = b.add(b.shifted(s, low - bits, bits), 1 << bits - 1, bits)
    t.within(-(1 << bits - 1), (1 << bits - 1) - 1)
    return t, Table(b, columns, index.called("piece"), _spec(plan))


def _uneven(b: Builder, plan: Plan, a: Word, columns: dict[Hashable, Column]) -> tuple[Word, Table]:
    lengths = [int(piece.unit).bit_length() - 1 for piece in plan.pieces]
    bits, starts = round_up(max(lengths)), [int(piece.lower) for piece in plan.pieces]
    if len(lengths) == 1 and lengths[0] == plan.layout.widths[0] + 1:
        # The magnitude of the least input has one bit too many, and Horner's rule would drop it.
        t = b.shifted(b.sub(a, int(plan.pieces[0].centre)), 1, lengths[0] - 1)
        if not t.is_unsigned:
            return t, Table(b, columns, b.word(0), _spec(plan))
    centres = [int(piece.centre) % 2**bits for piece in plan.pieces]
    own: dict[Hashable, Column] = {
        "centre": Column(centres, bits),
        "shift": Column([bits - each for each in lengths]),
    }
    masks: list[Word] = []
    if _spec(plan).public_input and 4 < len(starts) <= MOST_INDEXED:
        index = _searched(b, a, starts, _spec(plan))
    else:
        masks = [b.below(a, start) for start in starts[1:]]
        index = b.word(len(masks))
        for mask in masks:
            index = b.add(index, mask)
    index.called("piece", "The piece that holds the input.")
    table = Table(b, {**own, **columns}, index, _spec(plan), masks)
    t = b.shift_left(b.sub(a, table["centre"], bits), table["shift"])
    reach = int(max(piece.reach for piece in plan.pieces) * 16) << bits - 4
    return t.within(-reach, min(reach, (1 << bits - 1) - 1)), table


def _searched(b: Builder, a: Word, starts: Sequence[int], spec: FunctionSpec) -> Word:
    """The last start that is at most a, by bisection. The first step takes up the odd ones."""
    step = 1 << (len(starts) - 1).bit_length() - 1
    index = b.select(b.below(a, starts[-step]), 0, len(starts) - step)
    while step := step // 2:
        ahead = b.add(index, step)
        start = Table(b, {0: Column(starts)}, ahead, spec)[0]
        index = b.sub(ahead, b.bitwise("and", step, b.below(a, start))).within(0, ahead.upper)
    return index


def _spec(plan: Plan) -> FunctionSpec:
    return plan.reduction.domain.target.spec

"""The integer polynomial of a piece, under the constraints of the function's shape.

Every constraint is linear in the coefficients: the error, the side of each seam, the least slope
and the bounds. A linear program finds the real polynomial with the least error that meets them.
It works on a correction to the Chebyshev series, so doubles serve at any precision. The polynomial
is then moved to a near point of the lattice of those that the words can hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import galactics.core.interrupts  # noqa: F401

import gmpy2
import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy.optimize import linprog

from galactics.approx.frame import Floats
from galactics.approx.functions.chebyshev import Reals, Series, reals

_POINTS_PER_TERM = 12  # between which the error is under 1% larger
_FAR = 1e4  # a constraint with so much room, in units of the slack, cannot come to bind
_ROUNDS = 4
_MOST_REDUCED = 24


@dataclass(frozen=True)
class Margins:
    """The code's value is within `noise` of its polynomial's. It is monotone if that has at least
    this `slope`, which is in v for even powers and else in t. `before` is how far rounding may put
    t before the piece. Rounding the coefficients moves the polynomial by at most `rounding`."""

    noise: float
    rounding: float
    slope: float
    before: float


def fitted(series: Series, degree: int, margins: Margins) -> Reals | None:
    """The real polynomial, or None if none of this degree meets the constraints."""
    if series.constant is not None:
        (lowest, highest), constant = series.reduced.bounds, series.truncated(degree)
        constant[0] = min(max(constant[0], lowest + margins.rounding), highest - margins.rounding)
        return constant
    program = _Program(series, degree, margins)
    for _ in range(_ROUNDS):
        found = program.solve()
        if found is None or not (program.add_peaks(found) | program.add_dips(found)):
            return found
    return None


def on_lattice(
    series: Series, coefficients: Reals, scales: Sequence[int], margins: Margins
) -> list[int] | None:
    """Integers that stand for the coefficients times 2^scale, if the error still fits its slack.

    Where rounding each by itself costs too much, Babai's point lets one error cancel another.
    """
    units = reals(gmpy2.exp2(-scale) for scale in scales)
    nearest = [int(gmpy2.rint(each)) for each in coefficients / units]
    if series.constant is not None:
        return nearest
    ts, values, room = _grid(series, len(scales), margins)

    def fits(integers: list[int]) -> bool:
        found = series.evaluated(reals(integers) * units, ts)
        moved = np.abs((found - series.evaluated(coefficients, ts)).astype(float)).max()
        return bool(moved <= margins.rounding and (np.abs(found - values) <= room).all())

    if fits(nearest):
        return nearest
    if len(scales) > _MOST_REDUCED:
        return None
    missing = coefficients - reals(nearest) * units
    steps = _babai(series, units, missing, margins.rounding)
    closest = [a + b for a, b in zip(nearest, steps, strict=True)]
    return closest if fits(closest) else None


def _babai(series: Series, units: Reals, missing: Reals, size: float) -> list[int]:
    """The lattice point near a small polynomial, in the norm of its values at the nodes."""
    from fpylll import GSO, LLL, IntegerMatrix

    def vector(coefficients: Reals) -> list[int]:
        return [int(each * 2**40 / size) for each in series.evaluated(coefficients, series.ts)]

    count = len(units)
    basis = IntegerMatrix.from_matrix([vector(row) for row in np.diag(units)])
    change = IntegerMatrix.identity(count)
    LLL.reduction(basis, change)
    orthogonal = GSO.Mat(basis, update=True)
    return list(map(int, change.multiply_left(orthogonal.babai(vector(missing)))))


def _grid(series: Series, terms: int, margins: Margins) -> tuple[Reals, Reals, Floats]:
    """Values of t, with the function and the room for the polynomial's error at each."""
    places = np.cos(np.linspace(0, np.pi, _POINTS_PER_TERM * (terms + 1) + 1))
    ts = np.append(series.points(reals(map(gmpy2.mpfr, places))), [t for t, _ in series.anchors])
    values = series.g(ts)
    slacks = np.array([series.reduced.slack(value) for value in values])
    slacks[len(places) :] = [slack for _, slack in series.anchors]
    return ts, values, slacks - margins.noise


class _Program:
    """Its variables are the corrections to the terms of Q, in units of Q's slack, and the error."""

    def __init__(self, series: Series, degree: int, margins: Margins) -> None:
        self.series, self.margins = series, margins
        self.terms = series.terms[: degree + 1 - len(series.pins)]
        self.start = series.polynomial(self.terms)
        self.rows: list[Floats] = []
        self.sides: list[Floats] = []
        ts, values, room = _grid(series, degree + 1, margins)
        self.is_possible = bool((room > 0).all())
        if not self.is_possible:
            return
        start, basis = self._at(ts)
        gaps, error = (values - start).astype(float) / room, -np.ones((len(ts), 1))
        for sign in (1, -1):
            self.rows.append(np.hstack([sign * basis / room[:, None], error]))
            self.sides.append(sign * gaps)
        margin = margins.noise + margins.rounding
        self._spare = margin + room.min() / 32
        self._bound_at(ts)
        for seam in series.piece.seams:
            t = series.t_of(seam.s)
            start, basis = self._at(reals([t]))
            if not any(t == pin for pin in series.pins):
                self._at_least(seam.side * basis, seam.side * (seam.value - start) + margin)
        if series.reduced.direction:
            self._steep_at(np.append(ts, [min(ts) - margins.before] if margins.before else []))

    def _at(self, ts: Reals) -> tuple[Reals, Floats]:
        """The starting polynomial, and how each variable changes it."""
        series = self.series
        places = ((series.v_of(ts) - series.middle) / series.radius).astype(float)
        factors = series.factor(ts).astype(float) * series.slack
        basis = chebyshev.chebvander(places, len(self.terms) - 1) * factors[:, None]
        return series.evaluated(self.start, ts), basis

    def _at_least(self, rows: Floats, needed: Reals) -> None:
        sizes = np.abs(rows).max(axis=1)
        sides = -needed.astype(float)
        self.is_possible &= bool((sides >= -_FAR * sizes).all())
        near = (sides < _FAR * sizes) & (sizes > 0)
        scaled = -rows[near] / sizes[near, None]
        self.rows.append(np.hstack([scaled, np.zeros((len(scaled), 1))]))
        self.sides.append(sides[near] / sizes[near])

    def _bound_at(self, ts: Reals) -> None:
        for bound, side in zip(self.series.reduced.bounds, (1, -1), strict=True):
            if gmpy2.is_finite(bound):
                start, basis = self._at(ts)
                self._at_least(side * basis, side * (bound - start) + self._spare)

    def _steep_at(self, ts: Reals) -> None:
        series, direction = self.series, self.series.reduced.direction
        step = series.radius / 2**20
        is_even = series.piece.powers == "even"
        later = reals(gmpy2.sqrt(t * t + step) if is_even else t + step for t in ts)
        (start, basis), (then, ahead) = self._at(ts), self._at(later)
        needed = self.margins.slope * step - direction * (then - start)
        self._at_least(direction * (ahead - basis), needed)

    def solve(self) -> Reals | None:
        if not self.is_possible:
            return None
        cost = np.append(np.zeros(len(self.terms)), 1)
        bounds = [(None, None)] * len(self.terms) + [(0, 1)]
        found = linprog(cost, np.vstack(self.rows), np.concatenate(self.sides), bounds=bounds)
        if not found.success:
            return None
        corrections = reals(map(gmpy2.mpfr, found.x[:-1])) * self.series.slack
        return self.series.polynomial(self.terms + corrections)

    def add_peaks(self, coefficients: Reals) -> bool:
        """Constrain the peaks between grid points that are past a bound, if any."""
        series, (lowest, highest) = self.series, self.series.reduced.bounds
        if not gmpy2.is_finite(highest):
            return False
        powers = {"all": [1], "even": [1, 0], "odd": [0, 1]}[series.piece.powers]
        slope = polynomial.polyder(np.kron(coefficients.astype(float), powers))
        ends = [float(series.t_of(s)) for s in (series.piece.lower, series.piece.upper)]
        roots = polynomial.polyroots(polynomial.polytrim(slope, 2.0**-60 * np.abs(slope).max()))
        ts = reals(map(gmpy2.mpfr, np.clip([*roots.real, *ends], ends[0], ends[1])))
        values, margin = (
            series.evaluated(coefficients, ts),
            self.margins.noise + self.margins.rounding,
        )
        if lowest + margin <= min(values) and max(values) <= highest - margin:
            return False
        self._bound_at(ts)
        return True

    def add_dips(self, coefficients: Reals) -> bool:
        """Constrain the places between grid points where the slope has fallen too low, if any."""
        series = self.series
        if not series.reduced.direction:
            return False
        in_t = coefficients.astype(float)
        lower, upper = (float(series.middle + sign * series.radius) for sign in (-1, 1))
        if series.piece.powers == "odd":
            in_t, upper = np.kron(in_t, [0, 1]), upper**0.5
        slope = polynomial.polyder(in_t) * series.reduced.direction
        places = np.linspace(lower, upper, 4096)
        slopes = polynomial.polyval(places, slope)
        # Doubles say nothing of a slope that is this far below the largest.
        if slopes.min() >= 0.75 * self.margins.slope - 2.0**-48 * np.abs(slope).sum():
            return False
        padded = np.pad(slopes, 1, constant_values=np.inf)
        dips = places[(slopes <= padded[:-2]) & (slopes <= padded[2:])]
        dips = np.sqrt(dips) if series.piece.powers == "even" else dips
        self._steep_at(reals(map(gmpy2.mpfr, dips)))
        return True

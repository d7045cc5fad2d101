"""The integer polynomial of one piece of a function."""

from fractions import Fraction

import gmpy2
import numpy as np
import pytest

from galactics.approx.functions.chebyshev import Series
from galactics.approx.functions.fitting import Margins, fitted, on_lattice
from galactics.core.functions.pieces import Piece, Reduced, Seam

HALF = Fraction(1, 2)
TS = np.linspace(-0.5, 0.5, 2001)


@pytest.fixture(autouse=True)
def precision():
    with gmpy2.context(precision=200):
        yield


def series_of(g, slack, seams=(), **constraints):
    piece = Piece(-HALF, HALF, Fraction(0), Fraction(1), "all", seams)
    return Series(Reduced(g, lambda _: slack, **constraints), piece, 14)


def test_a_fit_keeps_its_slope_its_seam_and_its_bounds():
    seam = Seam(-HALF, gmpy2.mpfr(-0.12), 1)
    series = series_of(lambda s: s**3, 0.02, (seam,), direction=1, bounds=(-1, 0.115))
    found = fitted(series, 5, Margins(0, 0, 0.01, 0)).astype(float)
    values = np.polynomial.polynomial.polyval(TS, found)
    assert np.abs(values - TS**3).max() <= 0.0201
    assert (np.diff(values) / np.diff(TS)).min() >= 0.007
    assert values[0] >= -0.12 - 1e-9
    assert values[-1] <= 0.115


def test_constraints_that_cannot_be_met_give_no_polynomial():
    series = series_of(lambda s: s**3, 0.001, direction=1)
    assert fitted(series, 5, Margins(0, 0, 0.5, 0)) is None


def test_the_lattice_has_a_point_where_plain_rounding_has_none():
    series, scales, margins = series_of(gmpy2.exp, 0.004), [12, 7, 3, 2, 1], Margins(0, 1, 0, 0)
    real, units = fitted(series, 4, margins), 2.0 ** -np.array(scales)

    def error(integers):
        return np.abs(np.polynomial.polynomial.polyval(TS, integers * units) - np.exp(TS)).max()

    found = on_lattice(series, real, scales, margins)
    assert error(np.rint(real.astype(float) / units)) > 0.004
    assert error(found) <= 0.004
    assert {type(each) for each in found} == {int}

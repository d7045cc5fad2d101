"""`approx` beside Sollya's fpminimax: fixed rows, then seeded random problems.

Both polynomials are judged by our enclosure. Times leave out start-up. Ours includes every proof,
and Sollya's its search and one `dirtyinfnorm`.
"""

import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import galactics
from galactics.core.numbers.expression import polynomial
from galactics.core.numbers.problem import ErrorKind, Problem
from galactics.core.specs.spec import Parity
from galactics.pipeline import approximation
from galactics.verify.bounds.enclosure import enclose_error


@dataclass(frozen=True)
class Row:
    function: str
    interval: tuple[str, str]
    degree: int
    width: int
    error: ErrorKind = "relative"
    parity: Parity | None = None
    one: bool = False  # whether the constant term is fixed to 1


EXP = "exp(x/92450)", ("-64082", "0")
SHAPES = (8, 35), (8, 37), (9, 30), (9, 35), (10, 40), (10, 41), (11, 45)
ROWS = [
    *(Row(*EXP, degree, width, one=True) for degree, width in SHAPES),
    Row("2^x", ("0", "1"), 5, 16),
    Row("sin(x)", ("0", "pi/4"), 7, 24, parity="odd"),
    Row("log1p(x)", ("0", "1"), 8, 20, "absolute"),
    Row("1/cosh(x)", ("0", "2"), 16, 32, parity="even"),
    Row("cosh(x/92450)", ("0", "5534960"), 82, 110, parity="even", one=True),
]
FAMILIES = (
    *("exp({a}*x)", "log(3+{a}*x)", "2+sin({a}*x+{b})", "1/(3+{a}*x)", "sqrt(2+{a}*x)"),
    *("2+atan({a}*x+{b})", "2+erf({a}*x-{b})", "cosh({a}*x+{b})", "exp(-{a}*x^2)", "2+tanh({a}*x)"),
)


def random_rows(count: int) -> Iterator[Row]:
    draw = random.Random(1)
    for _ in range(count):
        a, b, lower = (f"({draw.randint(1, 16)}/8)" for _ in range(3))
        lower = f"({lower}-1)"
        yield Row(
            draw.choice(FAMILIES).format(a=a, b=b),
            (lower, f"{lower}+{draw.randint(1, 12)}/8"),
            draw.randint(2, 14),
            draw.choice((8, 12, 16, 24, 32, 53)),
            draw.choice(("relative", "absolute")),
        )


def sollya(row: Row) -> tuple[float, float] | None:
    powers = list(range(row.parity == "odd", row.degree + 1, 2 if row.parity else 1))[row.one :]
    # Sollya does not return if the interval holds 0 and a low term is fixed or missing.
    ends = [
        f"{'-' * k}2^(-10)" if end == "0" and powers != list(range(row.degree + 1)) else end
        for k, end in enumerate(row.interval)
    ]
    script = f"""verbosity = 0!; prec = {max(165, 8 * row.degree)}!; display = dyadic!;
        f = {row.function}; d = [{ends[0]}; {ends[1]}];
        t = time({{ p = fpminimax(f, [|{str(powers)[1:-1]}|], [|{row.width}...|], d, floating,
            {row.error}, {row.one:d});
            e = dirtyinfnorm({"p/f-1" if row.error == "relative" else "p-f"}, d); }});
        print(t); for i from 0 to {row.degree} do print(coeff(p, i)); quit;"""
    try:
        words = subprocess.run(
            ["sollya"], input=script, capture_output=True, text=True, timeout=300
        ).stdout.split()
    except subprocess.TimeoutExpired:
        return None
    parts = [re.fullmatch(r"(-?\d+)(?:b(-?\d+))?", word) for word in words]
    numbers = [int(part[1]) * Fraction(2) ** int(part[2] or 0) for part in parts if part]
    if len(numbers) != row.degree + 2:
        return None
    problem = Problem.parse(row.function, row.interval, row.error)
    return enclose_error(problem, polynomial(numbers[1:])).proved_bits or 0.0, float(numbers[0])


def ours(row: Row) -> tuple[float, float]:
    approximation._LAST.clear()  # or a repeated row would time the cache
    start = time.perf_counter()
    found = galactics.approximate(
        row.function,
        row.interval,
        degree=row.degree,
        coefficient_bits=row.width,
        error=row.error,
        parity=row.parity,
        fix={0: 1} if row.one else None,
    )
    return found.proved_bits or 0.0, time.perf_counter() - start


def compare(row: Row, always: bool) -> float | None:
    rounds = [(ours(row), sollya(row)) for _ in range(7 if always and row.degree < 50 else 1)]
    rounds.sort(key=lambda pair: pair[1][1] / pair[0][1] if pair[1] else 0)
    (bits, elapsed), peer = rounds[len(rounds) // 2]
    if peer is not None and (always or bits < peer[0] - 0.01):
        print(
            f"{row.function:14} degree {row.degree:2}, {row.width:3}-bit: {bits:.2f} bits against "
            f"{peer[0]:.2f}, {peer[1] / elapsed:.1f} times as fast" + ("" if always else f"  {row}")
        )
    return None if peer is None else bits - peer[0]


ours(ROWS[0])
for row in ROWS:
    compare(row, always=True)
results = [compare(row, always=False) for row in random_rows(int([*sys.argv, "200"][1]))]
gains = [gain for gain in results if gain is not None]
print(
    f"random problems: {sum(g > 0.01 for g in gains)} beaten, "
    f"{sum(abs(g) <= 0.01 for g in gains)} "
    f"matched, {sum(g < -0.01 for g in gains)} lost, {results.count(None)} unsolved by Sollya"
)

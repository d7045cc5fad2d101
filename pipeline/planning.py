"""Choosing the polynomials and the evaluation shape that meet a precision at the least cost."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from galactics.approx.isochrony import isochronous
from galactics.approx.samplers import cheapest, most_bits, rounding_error
from galactics.approx.search import Request, Sketch
from galactics.approx.shape import Shape
from galactics.core.distributions.designs import Envelope, Scan
from galactics.core.errors import Unreachable
from galactics.core.numbers.expression import Expression, number, parse
from galactics.core.numbers.polynomial import Coefficients, compose, dense
from galactics.core.numbers.problem import ErrorKind, Problem
from galactics.core.progress import Progress
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.sampler import SamplerSpec
from galactics.core.specs.spec import MAX_DEGREE, MAX_EMITTED_BITS, GaussianSpec
from galactics.emit.evaluation import Pieces, Scheme, padded, schemes
from galactics.emit.exponential import cosh_program, exp_program, power_program, reduction
from galactics.emit.function import Domain, function_program
from galactics.emit.program import Overflow, Plan
from galactics.emit.targets import MACHINES, Machine, machine_for
from galactics.pipeline.approximation import find

_SPLITS = (1, 2, 4)
# The sampler's table and the prover's slack share the promised error with the program.
_MARGIN = 0.15
# A rejection in the sech trial is rare for small x, so its probability needs more of cosh.
_COSH_HEADROOM = 4


@dataclass(frozen=True)
class _Piece:
    """A polynomial for `problem`, to be evaluated at `start` + `length` * u for u in [0, 1)."""

    problem: Problem
    shape: Shape
    start: Fraction
    length: Fraction

    def local(self, coefficients: Coefficients) -> Coefficients:
        return compose(coefficients, (self.start, self.length))


@dataclass(frozen=True)
class _Planner:
    """A program's rounding error, divided by `weight`, is an error of the requested kind."""

    build: Callable[[Pieces, Machine, Scheme], Plan]
    machine: Machine
    weight: float = 1.0

    def programs(self, polynomials: Sequence[Coefficients]) -> list[Plan]:
        """Every evaluation scheme that fits in words, the cheapest first."""
        pieces, programs = padded(polynomials), []
        for scheme in schemes(len(pieces[0]) - 1):
            with suppress(Overflow):
                programs.append(self.build(pieces, self.machine, scheme))
        return sorted(programs, key=self.machine.cost)

    def cheapest(
        self, polynomials: Sequence[Coefficients], reached: float, bits: float
    ) -> Plan | None:
        room = (2.0 ** -(bits + _MARGIN) - 2.0**-reached) * self.weight
        return next(
            (program for program in self.programs(polynomials) if program.error <= room), None
        )

    def plans(
        self, splits: Sequence[Sequence[_Piece]], bits: float, progress: Progress
    ) -> Iterator[Plan]:
        """Compare shapes on real polynomials, and round only those that are asked for."""
        ranked = []
        for pieces in splits:
            progress(f"comparing shapes on {len(pieces)} piece(s)", 0, 0)
            try:
                sketches = [Sketch(Request(p.problem, p.shape, bits + _MARGIN)) for p in pieces]
            except Unreachable:
                continue
            least = max(sketch.least_degree for sketch in sketches)
            for degree in range(least, min(least + 2, MAX_DEGREE) + 1):
                fits = [sketch.at(degree) for sketch in sketches]
                local = [piece.local(real) for piece, (real, _) in zip(pieces, fits, strict=True)]
                reached = min(fit_bits for _, fit_bits in fits)
                if program := self.cheapest(local, reached - 0.06, bits):
                    ranked.append((self.machine.cost(program), degree, pieces))
                    if reached > bits + 2:
                        break
        for _, degree, pieces in sorted(ranked, key=lambda entry: entry[0]):
            found = [find(Request(p.problem, p.shape, degree=degree), progress) for p in pieces]
            local = [p.local(dense(f.found.terms)) for p, f in zip(pieces, found, strict=True)]
            reached = min(f.enclosure.proved_bits or math.inf for f in found)
            if program := self.cheapest(local, reached, bits):
                yield program


def plan_exp(spec: GaussianSpec, progress: Progress) -> Plan:
    """On [0, 1], 1 - 2^-t is at most 2^-t, so the complement error bounds the relative one."""
    # A rejection has probability 1 / (2 sigma^2) at x = 1, and its square root weighs the error.
    rare = math.log2(2 * spec.sigma_value**2) / 2
    reduced = reduction(spec.sigma_value, spec.exp_limit, spec.exp_bits + max(rare, 4))
    planner = _Planner(partial(exp_program, reduced), machine_for(spec.target, spec.exp_bits))
    return _first(planner.plans(_powers("complement"), spec.exp_bits, progress), spec.exp_bits)


def plan_sampler(
    spec: GaussianSpec | SamplerSpec, progress: Progress
) -> tuple[Scan | Envelope, Plan | None]:
    """The cheapest design, and its core if it has one."""
    sampling, machine = spec.sampling, spec.features.machine
    design: Scan | Envelope
    needed: float
    if sampling.secret_centre:
        design, _, needed = isochronous(sampling, machine)
    else:
        design, needed = cheapest(sampling, machine), sampling.bits
    if isinstance(design, Scan):
        return design, None
    most = most_bits(design)
    if needed > most:
        raise Unreachable(
            f"this sampler reaches {most} bits in 64-bit words, not {needed}. "
            + sampling.budget.advice(most)
        )
    bits = -math.log2(2.0**-needed - rounding_error(design))
    planner = _Planner(power_program, MACHINES[machine])
    return design, _first(planner.plans(_powers("relative"), bits, progress), bits)


def _powers(error: ErrorKind) -> list[list[_Piece]]:
    """2^-t on [0, 1], in each number of pieces."""
    splits = []
    for count in _SPLITS:
        ends = [(Fraction(j, count), Fraction(j + 1, count)) for j in range(count)]
        problems = [Problem(parse("2^-x"), number(a), number(b), error) for a, b in ends]
        splits.append([_Piece(p, Shape.of(p), p.lower.value, Fraction(1, count)) for p in problems])
    return splits


def plan_cosh(spec: GaussianSpec, progress: Progress) -> Plan:
    bits = min(spec.cosh_bits + _COSH_HEADROOM, MAX_EMITTED_BITS)
    reduced = reduction(spec.sigma_value, spec.cosh_limit, bits + 4)
    problem = Problem(parse("2^x"), number(-1), number(1))
    piece = _Piece(problem, Shape.of(problem, fix={0: Fraction(1)}), Fraction(0), Fraction(1))
    planner = _Planner(partial(cosh_program, reduced), machine_for(spec.target, bits))
    return _first(planner.plans([[piece]], bits, progress), bits)


def plan_direct_cosh(spec: GaussianSpec, progress: Progress) -> Coefficients:
    """The paper's single even polynomial."""
    problem = Problem(Expression("cosh", (spec.scaled_x,)), number(0), number(spec.cosh_limit))
    shape = Shape.of(problem, "even", {0: Fraction(1)})
    request = Request(problem, shape, min(spec.cosh_bits + _COSH_HEADROOM, 58), None, None, "best")
    return dense(find(request, progress).found.terms)


def plan_function(spec: FunctionSpec, request: Request, progress: Progress) -> Iterator[Plan]:
    """Programs that should meet the request, the cheapest first."""
    domain, output = Domain(*spec.inputs, spec.input_format.unit), spec.output_format
    lower, upper = domain.first * domain.unit, domain.last * domain.unit
    planner = _Planner(
        partial(function_program, domain, output),
        machine_for(spec.target, request.bits or 0),
        _least_weight(spec),
    )
    whole = _Piece(request.problem, request.shape, lower, domain.length)
    rounding = math.log2(planner.weight / float(output.unit)) + 1 if planner.weight else 0.0
    if rounding <= (request.bits or 0):
        raise Unreachable(
            f"rounding to {output} alone leaves {max(rounding, 0):.1f} bits of {spec.error} error "
            "here. Use more fraction bits, fewer --bits, or absolute error."
        )
    if request.bits is not None and not (
        spec.fix or spec.parity or spec.coefficient_bits or spec.method != "best"
    ):
        yield from planner.plans([_split(whole, upper, n) for n in _SPLITS], request.bits, progress)
        return
    # The user chose the polynomial's shape, so only its evaluation is left to choose.
    for extra in (1, 3) if request.bits is not None else (0,):
        proved = find(replace(request, bits=request.bits and request.bits + extra), progress)
        local, reached = [whole.local(dense(proved.found.terms))], proved.enclosure.proved_bits
        programs = planner.programs(local)
        if request.bits is not None:
            yield from filter(None, [planner.cheapest(local, reached or math.inf, request.bits)])
        elif programs:
            best = min(program.error for program in programs)
            room = max(1.1 * best, 2.0 ** -(reached or math.inf) * planner.weight / 16)
            yield from (program for program in programs if program.error <= room)


def _split(whole: _Piece, upper: Fraction, count: int) -> list[_Piece]:
    """The domain may end before the last piece does. Pieces past its end repeat the one before."""
    length, pieces = whole.length / count, list[_Piece]()
    for start in (whole.start + j * length for j in range(count)):
        if start > upper:
            pieces.append(pieces[-1])
            continue
        stop = min(start + length, upper)
        begin = max(min(start, stop - length / 4), whole.start)
        problem = replace(whole.problem, lower=number(begin), upper=number(stop))
        pieces.append(_Piece(problem, Shape.of(problem), start, length))
    return pieces


def _least_weight(spec: FunctionSpec) -> float:
    """Where the weight is zero the result must be exact, which is left to the proof."""
    if spec.error == "absolute":
        return 1.0
    weights = (abs((spec.error == "complement") - value) for value in spec.samples)
    return float(min(filter(None, weights), default=0))


def _first(programs: Iterator[Plan], bits: float) -> Plan:
    for program in programs:
        return program
    raise Unreachable(f"no program on 64-bit words was found that reaches {bits:g} bits")

"""The certificate for one function between fixed-point formats."""

from fractions import Fraction
from itertools import groupby

from galactics.core.numbers.expression import X, number
from galactics.core.numbers.problem import PROVED, Problem
from galactics.core.programs.definitions import Definitions
from galactics.core.programs.program import Operation, Program
from galactics.core.specs.spec import FunctionSpec
from galactics.verify.bounds.balls import arithmetic
from galactics.verify.bounds.series import value
from galactics.verify.certify.configurations import Configuration
from galactics.verify.certify.evidence import (
    ALGEBRA,
    NO_CORE,
    SOLVER,
    TEMPLATE,
    Judge,
    bits,
    terms,
)
from galactics.verify.proving.cores import find_core
from galactics.verify.proving.proof import Goal
from galactics.verify.proving.solver import Bounded
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject


def judge_function(spec: FunctionSpec, judge: Judge) -> None:
    problem, label, wanted = spec.problem, spec.name, spec.bits_value
    source, output = spec.input_format, spec.output_format
    first, last = spec.inputs
    order = source.type.signed << 63
    ends = {"order": order, "first": first + order, "last": last + order}
    judge.expect(program=NO_CORE, input=source, output=output, **ends)
    config, g = judge.configurations[0], judge.prover.graph
    xs = [g.input(k, source.type.bits) for k in range(4)]
    offsets = [Definitions(g).offset(x, source.type, first, last) for x in xs]
    function = Program((xs[0],), (config.call("", xs[0])[0],))
    core = find_core(g, f"{config.place('')}: {label}", function, offsets[0], (first, last))
    judge.record(label, core)
    judge.cores["program"] = core
    judge.prover.cores.append(Bounded(core, last - first, 0, 0))
    meant = [g.resized(Definitions(g).at(core, x)[0], output.type.bits) for x in offsets]
    for config in judge.configurations:
        _prove_code(config, xs, meant)
    judge.covered("", ALGEBRA, SOLVER)
    if judge.lanes:
        judge.covered("batch", ALGEBRA, SOLVER, TEMPLATE)

    at_offset = problem.function.at((X + number(first)) * number(source.unit))
    shifted = Problem(at_offset, number(0), number(last - first), problem.error, problem.name)
    vanishes = first <= 0 <= last and value(problem.weight, Fraction(0), arithmetic()).is_zero()
    zero = -first if vanishes else None
    goal = Goal(core, shifted, last - first, output.type, -output.fraction, zero=zero)
    proof = judge.prove(label, goal, wanted, first)
    oracle = Oracle(problem, number(source.unit), number(output.unit), output.type.signed)
    judge.run(
        label, Subject(judge.source, label, source.type, output.type), oracle, (first, last), wanted
    )

    entries = judge.evidence.certificate["functions"][label]["polynomials"] = []
    for exact, group in groupby(proof.stretches, key=lambda stretch: stretch.polynomial):
        run = list(group)
        entries.append(
            {
                "variable": f"input - ({first})",
                "interval": [str(run[0].piece.first), str(run[-1].piece.last)],
                "method": PROVED,
                f"{problem.error}_bits": bits(max(stretch.approximation for stretch in run)),
                "coefficients": terms(exact),
            }
        )


def _prove_code(config: Configuration, xs: list[Operation], meant: list[Operation]) -> None:
    """Each form of the function gives `meant` on the inputs `xs`."""
    if config.has("batch"):
        config.compare("batch")
    for function in ["", *filter(config.has, ["one"])]:
        result, hazards = config.call(function, xs[0])
        config.require(function, [result], meant[:1], hazards)
    if config.has("avx2"):
        # Its text shows that every round of the loop does what this one round is proved to.
        config.compare("avx2")
        out, width = config.array(meant[0].width, 4), meant[0].width
        _, hazards = config.call("avx2", out, config.array(xs[0].width, 4, xs), config.size(4))
        config.require("avx2", config.stored(out, width, 4), meant, hazards)

"""The certificate for one function between fixed-point formats."""

from fractions import Fraction
from itertools import groupby

from galactics.core.expression import X, number
from galactics.core.problem import Problem
from galactics.core.spec import FunctionSpec
from galactics.verify.bounds.balls import arithmetic
from galactics.verify.bounds.series import value
from galactics.verify.certify.evidence import PROVED, Judge, bits, terms
from galactics.verify.proving.proof import Goal
from galactics.verify.reading.outline import Mismatch
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject


def judge_function(spec: FunctionSpec, judge: Judge) -> None:
    outline, problem, label = judge.outline, spec.problem, spec.name
    source, output = spec.input_format, spec.output_format
    first, last = spec.inputs
    order = source.type.signed << 63
    expected = {"ORDER": order, "FIRST": first + order, "LAST": last + order}
    expected_types = {"input": str(source.type), "output": str(output.type)}
    outline.require("@", *expected, *expected_types)
    for name, meant in (expected | expected_types).items():
        if (outline.parameters | outline.types)[name] != meant:
            raise Mismatch(f"{outline.places[name]}: this does not match spec.toml")

    wanted = spec.bits_value
    core = judge.core(label, "core", quotient=False)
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

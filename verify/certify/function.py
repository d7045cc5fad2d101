"""The certificate for one function between fixed-point formats."""

from fractions import Fraction
from functools import partial
from itertools import groupby

from galactics.core.numbers.expression import X, number, polynomial
from galactics.core.numbers.polynomial import Term, dense
from galactics.core.numbers.problem import PROVED, Problem
from galactics.core.programs.definitions import Definitions
from galactics.core.programs.program import Graph, Operation, Program
from galactics.core.specs.function import FunctionSpec
from galactics.verify.bounds.balls import above, arithmetic
from galactics.verify.bounds.series import value
from galactics.verify.bounds.supnorm import ErrorFunction, cover
from galactics.verify.certify.calls import function_calls
from galactics.verify.certify.configurations import Configuration
from galactics.verify.certify.evidence import ALGEBRA, SOLVER, TEMPLATE, Json, bits, terms
from galactics.verify.certify.judge import Judge
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.cores import find_core
from galactics.verify.proving.proof import Goal, Proof, scaled
from galactics.verify.proving.regions import Region
from galactics.verify.proving.solver import Bounded
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject


def judge_function(spec: FunctionSpec, judge: Judge) -> None:
    problem, label, wanted = spec.problem, spec.name, spec.bits_value
    source, output, (first, last) = spec.input_format, spec.output_format, spec.inputs
    judge.expect()
    subject = Subject(judge.source, label, (source.type,), output.type, emitted=True)
    oracle = Oracle(problem, number(source.unit), number(output.unit), output.type.signed)
    runs = judge.start_runs({label: (subject, oracle, spec.inputs)})[label]

    g = judge.prover.graph
    xs = [g.input(k, source.type.bits) for k in range(4)]
    offsets = [Definitions(g).offset(x, source.type, first, last) for x in xs]
    function = Program((xs[0],), (judge.primary.call("", xs[0])[0],))
    core = find_core(g, judge.primary.title(""), function, offsets[0], spec.inputs)
    judge.record(label, core)
    at_offset = problem.function.at((X + number(first)) * number(source.unit))
    shifted = Problem(at_offset, number(0), number(last - first), problem.error, problem.name)
    vanishes = first <= 0 <= last and value(problem.weight, Fraction(0), arithmetic()).is_zero()
    oracle = Oracle(shifted, number(1), number(1), output.type.signed)
    goal = Goal(
        core, oracle, last - first, output.type, -output.fraction, zero=-first if vanishes else None
    )
    proving = judge.start_proof(spec.name, goal, wanted)

    judge.prover.cores.append(Bounded(core, last - first, 0, 0))
    meant = [g.resized(Definitions(g).at(core, x)[0], output.type.bits) for x in offsets]
    for config in judge.configurations:
        _prove_code(config, xs, meant)
    judge.covered("", ALGEBRA, SOLVER)
    if spec.features.lanes:
        judge.covered("batch", ALGEBRA, SOLVER, TEMPLATE)
    judge.conclude_proof(label, proving(), wanted, first)
    judge.conclude_runs(label, runs, spec.inputs, wanted)
    definition = Program((xs[0],), (g.resized(meant[0], 64, output.type.signed),))
    worst = judge.worst_inputs(label, first)
    judge.calls += function_calls(g, "", definition, spec.inputs, worst, spec.features.lanes)
    judge.evidence.polynomial_error = partial(_error, goal)
    judge.evidence.certificate["functions"][label]["polynomials"] = _polynomials(
        g, proving(), first
    )


def _prove_code(config: Configuration, xs: list[Operation], meant: list[Operation]) -> None:
    """Each form of the function gives `meant` on the inputs `xs`."""
    for function in filter(config.has, ("", "one")):
        result, hazards = config.call(function, xs[0])
        config.require(function, [result], meant[:1], hazards)
    if config.has("avx2"):
        out, width = config.array(meant[0].width, 4), meant[0].width
        _, hazards = config.call("avx2", out, config.array(xs[0].width, 4, xs), config.size(4))
        config.require("avx2", config.stored(out, width, 4), meant, hazards)


def _polynomials(g: Graph, proof: Proof, first: int) -> list[Json]:
    """Rounding is mostly downwards, so each is moved to the middle of what that allows."""
    goal, found, entries = proof.goal, [], []
    for stretch in proof.stretches:
        piece = Analysis(g, Region.of(goal.core.inputs[0], stretch.first, stretch.last))
        form = piece.view(goal.result(g), goal.output.signed).deep
        model = piece.unknowns.model(form)
        middle = Fraction(round(float(model.lower + model.upper)), 2)
        found.append((scaled(piece.unknowns.unrounded(form), goal.exponent, shift=middle), stretch))
    for exact, group in groupby(found, key=lambda pair: pair[0]):
        run = [stretch for _, stretch in group]
        entry: Json = {
            "variable": f"input - ({first})",
            "method": PROVED,
            "coefficients": terms(exact),
        }
        entry["interval"] = [str(run[0].first), str(run[-1].last)]
        entries.append(entry | {f"{goal.oracle.kind}_bits": bits(_error(goal, entry))})
    return entries


def _error(goal: Goal, entry: Json, claimed: float = 0.0) -> float:
    """A bound on the error of an entry's polynomial, on its interval. It is refined until it
    is on one side of what is `claimed`."""
    listed = (
        Term(each["power"], int(each["mantissa"]), each["exponent"])
        for each in entry["coefficients"]
    )
    exact, (lower, upper) = dense(tuple(listed)), map(Fraction, entry["interval"])
    if lower == upper == goal.zero:
        return 0.0 if exact == (Fraction(goal.oracle.kind == "complement"),) else float("inf")
    order = max(28, min(len(exact) + 8, 120))
    error = ErrorFunction(goal.oracle.problem, polynomial(exact), arithmetic(), order)
    return (
        above(error.at(lower))
        if lower == upper
        else cover(error, lower, upper, floor=2.0**-90, threshold=claimed).bound
    )

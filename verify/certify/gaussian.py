"""The certificate for exp, cosh, the two trials and the sampler."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial

from galactics.core.distributions.tables import GaussianTable, NearZero
from galactics.core.errors import BadInput
from galactics.core.numbers.expression import Expression, number, parse, polynomial
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.polynomial import Coefficients
from galactics.core.numbers.problem import PROVED, ErrorKind, Problem
from galactics.core.programs.program import Core, Graph, Operation
from galactics.core.specs.spec import GaussianSpec
from galactics.verify.bounds.enclosure import enclose_error
from galactics.verify.certify import gaussian_code as code
from galactics.verify.certify.evidence import (
    ALGEBRA,
    SOLVER,
    TEMPLATE,
    Json,
    distribution_entry,
    terms,
)
from galactics.verify.certify.judge import Judge, Sweep
from galactics.verify.certify.sampler import Design, conclude_design, read_design, start_design
from galactics.verify.proving import distribution
from galactics.verify.proving.cores import fraction, halves
from galactics.verify.proving.proof import Goal, Proof, pieces, scaled
from galactics.verify.proving.solver import Bounded
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject

_UNSIGNED, _SIGNED = IntegerType(64, False), IntegerType(64, True)
_MAX_OFFSET_BITS = 26
_TRIALS = {"exp": "bernoulli_exp", "cosh": "bernoulli_sech"}


def judge_gaussian(spec: GaussianSpec, judge: Judge) -> None:
    evidence, design = judge.evidence, _design(spec, judge)
    for label in _TRIALS if "trials" in spec.parts else ():
        if f"{label.upper()}_NEAR_BITS" in judge.primary.macros:
            evidence.near[label] = _near(judge, label)
    judge.expect(design=design, near=evidence.near)
    functions = {
        label: code.read_core(judge.primary, label, getattr(spec, f"{label}_limit"))
        for label in spec.cores
    }
    goals = {label: _goal(spec, function) for label, function in functions.items()}
    wanted = {"exp": spec.exp_bits, "cosh": spec.cosh_bits}
    proving = {
        label: judge.start_proof(label, goal, wanted[label]) for label, goal in goals.items()
    }
    public = filter(judge.primary.has, functions)  # a core alone cannot be run
    runs = judge.start_runs(
        {label: _sweep(judge, functions[label], goals[label]) for label in public}
    )
    sampler = start_design(judge, design) if isinstance(design, Design) else None
    for label, function in functions.items():
        judge.record(label, function.core)
        judge.conclude_proof(label, proving[label](), wanted[label])
        judge.prover.cores.append(_bounded(evidence.proofs[label]))
    words = {} if evidence.findings else _prove_code(spec, judge, functions)
    for label, function in functions.items():
        judge.conclude_runs(label, runs.get(label, {}), function.inputs, wanted[label])
    if evidence.findings:
        raise Mismatch("the trials and the sampler rest on exp and cosh, and were not judged")
    for label, function in functions.items():
        found = _cosh_polynomials if function.even else _exp_polynomials
        evidence.certificate["functions"][label]["polynomials"] = found(function.core, spec, judge)
        if label in spec.parts:
            judge.calls += code.scaled_calls(judge.primary, function, judge.worst_inputs(label))
    for core, count in words.items():
        label, spans = _TRIALS[core], distribution.spans(evidence.proofs[core])
        place = judge.primary.place(label)
        with judge.at(place):
            odds = distribution.trial(spec, core, spans, 64 * count, evidence.near.get(core))
        evidence.certificate.setdefault("distributions", {})[label] = distribution_entry(
            evidence, place, label, odds.accept, odds.divergence, wanted[core], spec.trial_budget
        )
        judge.calls += code.calls_of_trial(
            judge.primary, label, functions[core], evidence.near.get(core), count
        )
    if isinstance(design, GaussianTable):
        _judge_original(spec, judge, functions["exp"], design)
    elif design and sampler:
        conclude_design(judge, spec.sampling, design, sampler())


def _design(spec: GaussianSpec, judge: Judge) -> GaussianTable | Design | None:
    if "gaussian" not in spec.parts:
        return None
    return _table(judge) if spec.has_original_sampler else read_design(judge, spec.sampling)


def _near(judge: Judge, label: str) -> NearZero:
    key, macros = label.upper(), judge.primary.macros
    count = max(sum(name.startswith(f"{key}_TERM_") for name in macros), 1)
    return NearZero(
        1 + (label == "cosh"),
        judge.parameter(f"{key}_NEAR_BITS", range(1, 64)),
        judge.parameter(f"{key}_NEAR_SHIFT", range(256)),
        tuple(judge.parameter(f"{key}_TERM_{k}", range(2**64)) for k in range(count)),
    )


def _goal(spec: GaussianSpec, function: code.Scaled) -> Goal:
    argument, slope = (spec.scaled_x, 1) if function.even else (number(-1) * spec.scaled_x, -1)
    lower, upper = map(number, function.inputs)
    problem = Problem(Expression(function.label, (argument,)), lower, upper, name=function.label)
    oracle = Oracle(problem, number(1), number(1), signed=False, exponent=True)
    return Goal(function.core, oracle, function.limit, _UNSIGNED, -63, slope)


def _sweep(judge: Judge, function: code.Scaled, goal: Goal) -> Sweep:
    symbol, kind = f"{judge.spec.name}_{function.label}", _SIGNED if function.even else _UNSIGNED
    subject = Subject(judge.source, symbol, (kind,), _UNSIGNED, exponent=True, emitted=True)
    return subject, goal.oracle, function.inputs


def _judge_original(
    spec: GaussianSpec, judge: Judge, exp: code.Scaled, table: GaussianTable
) -> None:
    evidence = judge.evidence
    prove = partial(code.prove_sampler, exp=exp, table=table)
    others = [judge.aside(partial(prove, config)) for config in judge.configurations[1:]]
    prove(judge.primary)
    for waiting in others:
        waiting()
    judge.covered("gaussian", ALGEBRA, SOLVER, TEMPLATE)
    judge.calls += code.calls_of_sampler(judge.prover.graph, exp, table)
    judge.note("ROWS", len(table.tails))
    error, place = (
        distribution.sampler(spec, table, evidence.proofs["exp"]),
        evidence.places["table.0"],
    )
    evidence.certificate.setdefault("distributions", {})["gaussian"] = distribution_entry(
        evidence, place, "gaussian", error, error, spec.exp_bits, spec.sampler_budget
    )


def _table(judge: Judge) -> GaussianTable:
    config, evidence = judge.primary, judge.evidence
    offset_bits = judge.parameter("OFFSET_BITS", range(_MAX_OFFSET_BITS + 1))
    low_bits, entries = judge.parameter("LOW_BITS", (32, 63)), config.table()
    rows = list(zip(entries[::2], entries[1::2], strict=False))
    for j, (high, low) in enumerate(rows):
        evidence.places[f"table.{j}"] = place = judge.number_place(high or low)
        if high >> 63 or low >> low_bits:
            raise Mismatch(f"{place}: this row is out of range")
    tails = tuple(high << low_bits | low for high, low in rows)
    evidence.certificate["table"] = [hex(tail) for tail in tails]
    return GaussianTable(offset_bits, low_bits, tails)


def _bounded(proof: Proof) -> Bounded:
    core, stretches = proof.goal.core, proof.stretches
    plain = (s.largest for s in stretches if not s.quotient)
    return Bounded(core, proof.goal.last, max(s.quotient for s in stretches), max(plain, default=0))


def _prove_code(
    spec: GaussianSpec, judge: Judge, functions: Mapping[str, code.Scaled]
) -> dict[str, int]:
    """The functions and the trials, on each platform. Returns the words that each trial draws."""
    judge.campaign.progress("proving the code around the cores", 0, 0)
    words = {}
    for label, function in functions.items():
        judge.note(f"{label.upper()}_MAX", function.limit)
        if label in spec.parts:
            for config in judge.configurations:
                code.prove_scaled(config, function)
            judge.covered(label, ALGEBRA, SOLVER)
            if spec.features.lanes:
                judge.covered(f"{label}_batch", ALGEBRA, SOLVER, TEMPLATE)
        if "trials" in spec.parts:
            trial = _TRIALS[label], function, judge.evidence.near.get(label)
            words[label] = min(code.prove_trial(config, *trial) for config in judge.configurations)
            judge.note(f"{label.upper()}_WORDS", words[label])
            judge.covered(_TRIALS[label], ALGEBRA, SOLVER)
    return words


def _polynomial(
    function: str,
    lower: Fraction,
    upper: Fraction,
    exact: Coefficients,
    kinds: tuple[ErrorKind, ...],
) -> Json:
    entry: Json = {"function": function, "interval": [str(lower), str(upper)], "method": PROVED}
    for kind in kinds:
        problem = Problem(parse(function), number(lower), number(upper), kind, function)
        try:
            entry[f"{kind}_bits"] = enclose_error(problem, polynomial(exact)).proved_bits
        except BadInput:
            raise Mismatch(f"the polynomial for {function} is not exactly 1 at 0") from None
    return entry | {"coefficients": terms(exact)}


def _in_fraction(
    g: Graph, core: Core, parts: Sequence[Operation], point: int
) -> Iterator[tuple[Fraction, Fraction, Coefficients]]:
    """The sum of the parts as a polynomial in the fraction t, on each range of t that has one."""
    t = g.input(0)
    words = g.rewritten(parts, {fraction(core): t})
    for piece in pieces(g, Core((t,), words[:1]), [0, 2**64], words):
        exact = sum(piece.unknowns.unrounded(piece.view(word).deep) for word in words)
        yield (
            Fraction(piece.first, 2**64),
            Fraction(piece.last + 1, 2**64),
            scaled(exact, -point, 64),
        )


def _exp_polynomials(core: Core, spec: GaussianSpec, judge: Judge) -> list[Json]:
    found = _in_fraction(judge.prover.graph, core, [core.result], 63)
    entries = [_polynomial("2^-x", *each, ("relative", "complement")) for each in found]
    if any((entry["complement_bits"] or 0) < spec.exp_bits for entry in entries):
        judge.evidence.findings.append(
            f"{core.result.place}: the polynomial misses the complement condition"
        )
    return entries


def _cosh_polynomials(core: Core, _: GaussianSpec, judge: Judge) -> list[Json]:
    found = _in_fraction(judge.prover.graph, core, halves(core), 62)
    return [_polynomial("2^x", Fraction(-1), Fraction(1), each[2], ("relative",)) for each in found]

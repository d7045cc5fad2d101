"""The certificate for exp, cosh, the two trials and the sampler."""

from fractions import Fraction

from galactics.core.budget import Budget
from galactics.core.errors import BadInput
from galactics.core.expression import Expression, number, parse, polynomial
from galactics.core.fixed_point import IntegerType
from galactics.core.polynomial import Coefficients
from galactics.core.problem import PROVED, ErrorKind, Problem
from galactics.core.program import Core
from galactics.core.spec import GaussianSpec
from galactics.core.table import GaussianTable
from galactics.verify.bounds.enclosure import enclose_error
from galactics.verify.certify import gaussian_code as code
from galactics.verify.certify.evidence import (
    ALGEBRA,
    NO_CORE,
    SOLVER,
    TEMPLATE,
    Evidence,
    Json,
    Judge,
    bits,
    terms,
    within,
)
from galactics.verify.proving import distribution
from galactics.verify.proving.cores import fraction, halves
from galactics.verify.proving.proof import Goal, Proof, scaled
from galactics.verify.proving.rounding import pieces
from galactics.verify.proving.solver import Bounded
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject

_UNSIGNED, _SIGNED = IntegerType(64, False), IntegerType(64, True)
_MAX_OFFSET_BITS = 26


def judge_gaussian(spec: GaussianSpec, judge: Judge) -> None:
    evidence, certificate = judge.evidence, judge.evidence.certificate
    table = evidence.table = _table(judge)
    judge.expect(exp=NO_CORE, cosh=NO_CORE, exp_words=1, cosh_words=1, table=table)
    exp = code.read_core(judge.readings[0], "exp", spec.exp_limit)
    cosh = code.read_core(judge.readings[0], "cosh", spec.cosh_limit)
    cases = (
        (exp, number(-1) * spec.scaled_x, 0, spec.exp_bits, -1, _UNSIGNED),
        (cosh, spec.scaled_x, -cosh.limit, spec.cosh_bits, 1, _SIGNED),
    )
    for function, argument, first, wanted, slope, _ in cases:
        label, last = function.label, function.limit
        problem = Problem(Expression(label, (argument,)), number(first), number(last), name=label)
        judge.record(label, function.core)
        goal = Goal(function.core, problem, last, _UNSIGNED, -63, slope)
        judge.prover.cores.append(_bounded(judge.prove(label, goal, wanted)))
    if not evidence.findings:
        words = _prove_code(judge, exp, cosh, table)
    for function, _, first, wanted, _, kind in cases:
        label, problem = function.label, evidence.proofs[function.label].goal.problem
        subject = Subject(judge.source, f"{spec.name}_{label}", kind, _UNSIGNED, exponent=True)
        oracle = Oracle(problem, number(1), number(1), signed=False, exponent=True)
        judge.run(label, subject, oracle, (first, function.limit), wanted)
    if evidence.findings:
        raise Mismatch("the trials and the sampler rest on exp and cosh, and were not judged")
    certificate["functions"]["exp"]["polynomials"] = _exp_polynomials(exp.core, spec, judge)
    certificate["functions"]["cosh"]["polynomials"] = _cosh_polynomials(cosh.core)

    results, place = certificate.setdefault("distributions", {}), judge.readings[0].place
    for label, core, trial, count, wanted in (
        ("bernoulli_exp", "exp", distribution.exp_trial, words[0], spec.exp_bits),
        ("bernoulli_sech", "cosh", distribution.sech_trial, words[1], spec.cosh_bits),
    ):
        proof, budget = evidence.proofs[core], spec.trial_budget
        odds = trial(
            proof.goal.problem.function, distribution.spans(proof), budget.order, 64 * count
        )
        results[label] = distribution_entry(
            evidence, place(label), label, odds.accept, odds.divergence, wanted, budget
        )
    error = distribution.sampler(spec, table, evidence.proofs["exp"])
    results["gaussian"] = distribution_entry(
        evidence,
        evidence.places["table.0"],
        "gaussian",
        error,
        error,
        spec.exp_bits,
        spec.sampler_budget,
    )


def _table(judge: Judge) -> GaussianTable:
    reading, evidence = judge.readings[0], judge.evidence
    offset_bits = reading.macro("OFFSET_BITS", range(_MAX_OFFSET_BITS + 1), judge.macro_place)
    low_bits, entries = reading.macro("LOW_BITS", (32, 63), judge.macro_place), reading.table()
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
    plain = (s.piece.word(core.result).upper for s in stretches if not s.quotient)
    return Bounded(core, proof.goal.last, max(s.quotient for s in stretches), max(plain, default=0))


def _prove_code(
    judge: Judge, exp: code.Scaled, cosh: code.Scaled, table: GaussianTable
) -> list[int]:
    """Everything around the cores, on each platform. Returns the words that each trial draws."""
    judge.campaign.progress("proving the C around the cores", 0, 0)
    trials, drawn = (("bernoulli_exp", exp), ("bernoulli_sech", cosh)), []
    for reading in judge.readings:
        code.prove_scaled(reading, exp)
        code.prove_scaled(reading, cosh)
        drawn.append([code.prove_trial(reading, *trial) for trial in trials])
        code.prove_sampler(reading, exp, table)
    for function in ("exp", "cosh", "bernoulli_exp", "bernoulli_sech"):
        judge.covered(function, ALGEBRA, SOLVER)
    for function in ("gaussian", *("exp_batch", "cosh_batch") * judge.lanes):
        judge.covered(function, ALGEBRA, SOLVER, TEMPLATE)
    words = list(map(min, zip(*drawn, strict=True)))
    found = {"EXP_MAX": exp.limit, "COSH_MAX": cosh.limit}
    found |= {"EXP_WORDS": words[0], "COSH_WORDS": words[1], "OFFSET_BITS": table.offset_bits}
    found |= {"LOW_BITS": table.low_bits, "ROWS": len(table.tails)}
    judge.evidence.certificate["parameters"] = {key: str(value) for key, value in found.items()}
    judge.evidence.places |= {f"parameters.{key}": judge.macro_place(key) for key in found}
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


def _exp_polynomials(core: Core, spec: GaussianSpec, judge: Judge) -> list[Json]:
    entries = []
    for piece in pieces(core, fraction(core), [(0, 2**64 - 1)], [core.result]):
        ends = Fraction(piece.first, 2**64), Fraction(piece.last + 1, 2**64)
        exact = scaled(piece.word(core.result).polynomial, -63, 64)
        entries.append(_polynomial("2^-x", *ends, exact, ("relative", "complement")))
        if (entries[-1]["complement_bits"] or 0) < spec.exp_bits:
            judge.evidence.findings.append(
                f"{core.result.place}: the polynomial misses the complement condition"
            )
    return entries


def _cosh_polynomials(core: Core) -> list[Json]:
    parts, entries = halves(core), []
    for piece in pieces(core, fraction(core), [(0, 2**64 - 1)], parts):
        exact = scaled(sum(piece.word(part).polynomial for part in parts), -62, 64)
        entries.append(_polynomial("2^x", Fraction(-1), Fraction(1), exact, ("relative",)))
    return entries


def distribution_entry(
    evidence: Evidence,
    place: str,
    label: str,
    error: float,
    divergence: float,
    wanted: int,
    budget: Budget,
) -> Json:
    if not within(error, wanted):
        evidence.findings.append(f"{place}: {label} has {bits(error)} bits, not {wanted}")
    met = within(divergence, budget.bits)
    if not met:
        evidence.notes.append(
            f"{label} is outside the Renyi budget: {budget} needs {budget.bits} bits, and "
            f"{bits(divergence) if divergence < 1 else 'none'} are proved."
        )
    return {
        "method": PROVED,
        "required_bits": wanted,
        "proved_bits": bits(error),
        "renyi_bits": bits(divergence),
        "budget": budget.to_json(),
        "within_budget": met,
    }

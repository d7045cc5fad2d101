"""The certificate for exp, cosh, the two trials and the sampler."""

from fractions import Fraction

from galactics.core.budget import Budget
from galactics.core.errors import BadInput
from galactics.core.expression import Expression, number, parse, polynomial
from galactics.core.fixed_point import IntegerType
from galactics.core.polynomial import Coefficients
from galactics.core.problem import ErrorKind, Problem
from galactics.core.spec import GaussianSpec
from galactics.core.table import GaussianTable
from galactics.verify.bounds.enclosure import enclose_error
from galactics.verify.certify.evidence import PROVED, Evidence, Json, Judge, bits, terms, within
from galactics.verify.proving import distribution
from galactics.verify.proving.proof import Goal, scaled
from galactics.verify.proving.rounding import pieces
from galactics.verify.reading.lifting import Core
from galactics.verify.reading.outline import Mismatch
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject

_UNSIGNED, _SIGNED = IntegerType(64, False), IntegerType(64, True)
_PARAMETERS = ("EXP_MAX", "COSH_MAX", "EXP_WORDS", "COSH_WORDS", "OFFSET_BITS", "LOW_BITS", "ROWS")
_FUNCTIONS = ("@exp", "@cosh", "@bernoulli_exp", "@bernoulli_sech", "@gaussian")
_MAX_OFFSET_BITS = 26
_MAX_WORDS = 64


def judge_gaussian(spec: GaussianSpec, judge: Judge) -> None:
    evidence, certificate = judge.evidence, judge.evidence.certificate
    table, words = _parameters(spec, judge)
    evidence.table = table
    cores = {label: judge.core(label, f"{label}_core", quotient=True) for label in ("exp", "cosh")}
    cases = (
        ("exp", number(-1) * spec.scaled_x, 0, spec.exp_limit, spec.exp_bits, -1, _UNSIGNED),
        ("cosh", spec.scaled_x, -spec.cosh_limit, spec.cosh_limit, spec.cosh_bits, 1, _SIGNED),
    )
    for label, argument, first, last, wanted, slope, kind in cases:
        problem = Problem(Expression(label, (argument,)), number(first), number(last), name=label)
        judge.prove(label, Goal(cores[label], problem, last, _UNSIGNED, -63, slope), wanted)
        subject = Subject(judge.source, f"{spec.name}_{label}", kind, _UNSIGNED, exponent=True)
        oracle = Oracle(problem, number(1), number(1), signed=False, exponent=True)
        judge.run(label, subject, oracle, (first, last), wanted)
    if evidence.findings:
        raise Mismatch("the trials and the sampler rest on exp and cosh, and were not judged")
    certificate["functions"]["exp"]["polynomials"] = _exp_polynomials(cores["exp"], spec, judge)
    certificate["functions"]["cosh"]["polynomials"] = _cosh_polynomials(cores["cosh"])

    results, places = certificate.setdefault("distributions", {}), judge.outline.places
    for label, core, trial, count, wanted in (
        ("bernoulli_exp", "exp", distribution.exp_trial, words[0], spec.exp_bits),
        ("bernoulli_sech", "cosh", distribution.sech_trial, words[1], spec.cosh_bits),
    ):
        proof, budget = evidence.proofs[core], spec.trial_budget
        odds = trial(
            proof.goal.problem.function, distribution.spans(proof), budget.order, 64 * count
        )
        results[label] = distribution_entry(
            evidence, places[f"@{label}"], label, odds.accept, odds.divergence, wanted, budget
        )
    error = distribution.sampler(spec, table, evidence.proofs["exp"])
    results["gaussian"] = distribution_entry(
        evidence, places["tails"], "gaussian", error, error, spec.exp_bits, spec.sampler_budget
    )


def _parameters(spec: GaussianSpec, judge: Judge) -> tuple[GaussianTable, tuple[int, int]]:
    outline, evidence = judge.outline, judge.evidence
    outline.require(*_PARAMETERS, *_FUNCTIONS, "tails")
    found = outline.parameters
    tails = tuple(high << min(found["LOW_BITS"], 64) | low for high, low in outline.table)
    evidence.certificate["parameters"] = {name: str(found[name]) for name in _PARAMETERS}
    evidence.certificate["table"] = [hex(tail) for tail in tails]
    evidence.places |= {f"parameters.{name}": outline.places[name] for name in _PARAMETERS}
    evidence.places |= {f"table.{j}": outline.places[f"row {j}"] for j in range(len(tails))}
    allowed = {
        "EXP_MAX": (spec.exp_limit,),
        "COSH_MAX": (spec.cosh_limit,),
        "EXP_WORDS": range(1, _MAX_WORDS + 1),
        "COSH_WORDS": range(1, _MAX_WORDS + 1),
        "OFFSET_BITS": range(_MAX_OFFSET_BITS + 1),
        "LOW_BITS": (32, 63),
        "ROWS": (len(tails),),
    }
    for name, values in allowed.items():
        if found[name] not in values:
            raise Mismatch(f"{outline.places[name]}: {name} cannot be {found[name]}")
    for j, (high, low) in enumerate(outline.table):
        if high >> 63 or low >> found["LOW_BITS"]:
            raise Mismatch(f"{outline.places[f'row {j}']}: this row is out of range")
    table = GaussianTable(found["OFFSET_BITS"], found["LOW_BITS"], tails)
    return table, (found["EXP_WORDS"], found["COSH_WORDS"])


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
    for piece in pieces(core, core.variable("t"), [(0, 2**64 - 1)], [core.result]):
        ends = Fraction(piece.first, 2**64), Fraction(piece.last + 1, 2**64)
        exact = scaled(piece.word(core.result).polynomial, -63, 64)
        entries.append(_polynomial("2^-x", *ends, exact, ("relative", "complement")))
        if (entries[-1]["complement_bits"] or 0) < spec.exp_bits:
            judge.evidence.findings.append(
                f"{core.operations[0].place}: the polynomial misses the complement condition"
            )
    return entries


def _cosh_polynomials(core: Core) -> list[Json]:
    parts, entries = [core.variable("even"), core.variable("odd")], []
    for piece in pieces(core, core.variable("t"), [(0, 2**64 - 1)], parts):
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

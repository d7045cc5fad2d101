"""Turning a claim into a question for the verifier."""

from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from galactics.core.campaign import Campaign
from galactics.core.claim import Claim, CompiledFunction
from galactics.core.errors import BadInput
from galactics.core.expression import Expression
from galactics.core.fixed_point import IntegerType
from galactics.core.numeric import constant, value_of, whole
from galactics.core.problem import MAX_BITS, Problem, bits_warning, mistyped_bits
from galactics.pipeline.output import Report, check_writable, write_all
from galactics.pipeline.results import Audit
from galactics.verify.running.signature import own_types
from galactics.verify.running.subject import Subject

if TYPE_CHECKING:
    from galactics.verify.running.exhaustion import Exhaustion


@dataclass(frozen=True)
class _Compiled:
    subject: Subject
    first: int
    last: int
    input_scale: Expression
    output_scale: Expression


def audit_claim(path: Path, campaign: Campaign, report: Report | None) -> Audit:
    claim = Claim.read(path)
    try:
        problem = Problem.parse(claim.function, claim.interval, claim.error)
        bits = value_of(constant(claim.bits, "bits"))
        if abs(bits) > MAX_BITS:
            raise BadInput(f"bits must be from -{MAX_BITS} to {MAX_BITS}")
        subject = _compiled(claim.c, problem, path.parent) if claim.c else _polynomial(claim)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    check_writable(filter(None, [report.path if report else None]))
    return _judge(problem, bits, subject, campaign, report)


def _polynomial(claim: Claim) -> Expression:
    texts = enumerate(claim.coefficients or ())
    return Expression(
        "polynomial", tuple(constant(text, f"the coefficient of x^{k}") for k, text in texts)
    )


def _compiled(c: CompiledFunction, problem: Problem, folder: Path) -> _Compiled:
    first, last = problem.lower.integer, problem.upper.integer
    if first is None or last is None:
        raise BadInput(
            "for C, the interval holds the first and last integer input, before input_scale"
        )
    kind, source = IntegerType.parse(c.input), folder / c.source
    if first < kind.least or last > kind.most:
        raise BadInput(f"the interval does not fit the input type {c.input}")
    includes = [folder / name for name in c.include_dirs]
    if not source.is_file():
        raise BadInput(f"the source file {source} does not exist")
    if missing := [name for name in includes if not name.is_dir()]:
        raise BadInput(f"the include folder {missing[0]} does not exist")
    if "input" not in c.arguments:
        raise BadInput('one of the arguments must be "input"')
    scales = constant(c.input_scale, "input_scale"), constant(c.output_scale, "output_scale")
    if not all(map(value_of, scales)):
        raise BadInput("a scale cannot be zero")
    flags = [f"-I{name.resolve()}" for name in includes]
    flags += [f"-D{key}={int(v) if isinstance(v, bool) else v}" for key, v in c.defines.items()]
    arguments = tuple(None if text == "input" else _literal(text) for text in c.arguments)
    subject = Subject(
        source, c.symbol, kind, IntegerType.parse(c.output), arguments, tuple(flags), watched=True
    )
    return _Compiled(subject, first, last, *scales)


def _literal(text: str) -> str:
    value = whole(text, "an argument")
    if not -(2**63) <= value < 2**64:
        raise BadInput(f"the argument {text} does not fit 64 bits")
    return f"{value}ULL" if value >= 0 else f"(-{-value - 1}LL - 1)"


def _judge(
    problem: Problem,
    bits: Fraction,
    subject: Expression | _Compiled,
    campaign: Campaign,
    report: Report | None,
) -> Audit:
    warnings = _type_warnings(subject.subject) if isinstance(subject, _Compiled) else []

    from galactics.verify.bounds.enclosure import enclose_error, error_curve
    from galactics.verify.certify.evidence import PROVED
    from galactics.verify.running.exhaustion import exhaust
    from galactics.verify.running.oracle import Oracle

    run = None
    if isinstance(subject, _Compiled):
        signed = subject.subject.output.signed
        oracle = Oracle(problem, subject.input_scale, subject.output_scale, signed)
        run = exhaust(subject.subject, oracle, subject.first, subject.last, campaign)
        found, curve = run.enclosure, run.curve
    else:
        campaign.progress("bounding the error", 0, 0)
        found = enclose_error(problem, subject, bits)
        curve = error_curve(problem, subject) if report else []
    result = Audit(
        verdict=found.verdict(bits),
        function=problem.name,
        error=problem.error,
        claimed_bits=float(bits),
        method=PROVED,
        bounded=found.is_bounded,
        proved_bits=found.proved_bits,
        attained_bits=found.attained_bits,
        worst_input=found.worst_input,
    )
    if run is not None:
        result = _with_run(result, run)
    if meant := mistyped_bits(bits):
        then = "fails" if result.verdict == "fails" else found.verdict(meant)
        outcome = "is undecided" if then == "undecided" else then
        warnings.insert(0, f"{bits_warning(bits)} That claim {outcome}.")
    result = replace(result, notes=(*warnings, *result.notes), warnings=tuple(warnings))
    if report is not None:
        write_all({report.path: report.render(result, curve)})
    return result


def _type_warnings(subject: Subject) -> list[str]:
    takes, gives = own_types(subject)
    if gives is not None and gives.bits != subject.output.bits:
        raise BadInput(
            f"{subject.symbol} returns {gives}, but the claim's output is {subject.output}"
        )
    pairs = ("takes", "input", takes, subject.input), ("returns", "output", gives, subject.output)
    return [
        f"{subject.symbol} {verb} {own}, but the claim's {key} is {claimed}. Values were converted "
        "from one type to the other, as C converts them."
        for verb, key, own, claimed in pairs
        if own not in (None, claimed)
    ]


def _with_run(result: Audit, run: "Exhaustion") -> Audit:
    """`result` judges the inputs that have a finite error. This adds all the others."""
    from galactics.verify.certify.evidence import EXHAUSTED, SAMPLED

    notes, others = [], result.worst_input or None
    result = replace(result, method=SAMPLED if run.skipped else EXHAUSTED, inputs=run.inputs)
    if not run.checks_memory:
        notes.append("The compiler has no sanitizer libraries, so stray pointers went unwatched.")
    if not run.resolved and result.attained_bits is not None:
        notes.append(
            f"Errors below {result.proved_bits} bits were not told apart on every input, so the "
            "worst input is the worst of a sample."
        )
    if run.infinite:
        level = "zero" if result.error == "relative" else "1"
        more = f" and {len(run.infinite) - 1} more" * (len(run.infinite) > 1)
        rest = f" The other inputs have at least {result.proved_bits} bits." * result.bounded
        notes.append(
            f"{result.function} is {level} at the input {run.infinite[0]}{more}, and the result is "
            f"not, so its {result.error} error there is infinite.{rest}"
        )
        result = replace(result, verdict="fails", worst_input=str(run.infinite[0]))
        result = replace(result, bounded=False, proved_bits=None, attained_bits=None)
    if run.faults:
        at, cause = run.faults[0]
        skipped = f", and {run.skipped:,} around them were not run" * bool(run.skipped)
        notes.append(
            f"{len(run.faults)} input(s) gave no result{skipped}. "
            f"The figures cover the other {run.inputs:,}."
        )
        others = str(run.infinite[0]) if run.infinite else others
        result = replace(result, verdict="fails", finding=cause, worst_input=str(at))
        result = replace(result, worst_other_input=others)
    return replace(result, notes=tuple(notes))

"""Deciding a claim about code: by proof, by running every input, or by both.

Either way `holds` takes two opinions. A proof is about the program that was read, so real builds
must agree with that program. A run is about one build, so the reader must have understood the code,
and where it could prove nothing, further builds are run in its place.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from galactics.core.campaign import Campaign
from galactics.core.errors import Undecided
from galactics.core.numbers.expression import X, number
from galactics.core.numbers.problem import EXHAUSTED, PROVED, SAMPLED, Problem
from galactics.core.programs.program import Graph, Operation, Program
from galactics.pipeline.claims.statement import Code, Statement
from galactics.pipeline.results import Audit
from galactics.verify.bounds.balls import arithmetic
from galactics.verify.bounds.enclosure import Enclosure
from galactics.verify.proving.precision import FULL_EFFORT, Outcome, Search, inside
from galactics.verify.proving.solver import witness
from galactics.verify.proving.witnesses import rare_inputs
from galactics.verify.reading.reader import MAX_BLOCKS
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.sources import Source, compile_watched, read_function
from galactics.verify.running.building import build
from galactics.verify.running.compiler import CompileError
from galactics.verify.running.exhaustion import MAX_INPUTS, Exhaustion, exhaust
from galactics.verify.running.float_inputs import FloatInputs
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.sampling import run_inputs, spread

ALWAYS_RUN = 2**34
_LOOP_SECONDS = 30  # for the solver to find where loops end
_RARE_SECONDS = 2  # and to find rare inputs
_BESIDE_A_RUN = 64  # how many times less effort a proof gets where a run will decide the claim

Decided = tuple[Audit, list[tuple[float, float]]]


@dataclass
class _Attempt:
    """How far the proof came. Code that is not `understood` never holds."""

    graph: Graph
    program: Source | None = None
    proof: Outcome | None = None
    obstacle: str = ""
    understood: bool = True

    @property
    def is_defined(self) -> bool:
        """Whether the code is proved to have no undefined behaviour on its inputs."""
        return self.proof is not None and not self.proof.hazard and self.proof.enclosure.is_bounded


def decide(statement: Statement, code: Code, campaign: Campaign) -> Decided:
    oracle, count = _oracle(statement, code), code.last - code.first + 1
    asked = campaign.exhaust or campaign.checkpoint or campaign.scheduler
    runs = count <= (MAX_INPUTS if asked else ALWAYS_RUN)
    attempt = _attempt(statement, code, oracle, _BESIDE_A_RUN if runs else 1, campaign)
    if not runs:
        decided = _by_proof(statement, code, oracle, attempt)
        if decided[0].verdict != "undecided" or count > MAX_INPUTS or not attempt.understood:
            return decided
    run = exhaust(code.subject, oracle, code.first, code.last, campaign)
    result = _with_hazard(_judged(statement, run, oracle), code, oracle, attempt.proof)
    if attempt.proof and attempt.is_defined:
        proved = attempt.proof.enclosure
        if run.faults or run.infinite or _contradicts(proved, run.enclosure):
            result = _doubted(result, "a run that is worse than what was proved of the text")
        elif proved.verdict_at(statement.limit) == "holds":
            result = replace(result, proof_bits=proved.proved_bits)
    if result.verdict == "holds":
        result = _confirmed(result, statement, code, oracle, attempt, run, campaign)
    return result, run.curve


def _oracle(statement: Statement, code: Code) -> Oracle:
    """An error in ulps is an absolute one, of the function in units of the output."""
    problem, scale, output = statement.problem, code.output_scale, code.subject.output
    problem = replace(problem, function=problem.function.at(X * code.input_scale))
    if statement.ulps:
        problem, scale = replace(problem, function=problem.function / scale), number(1)
    spaced = output.is_float and bool(statement.ulps)

    def oracle(each: Problem) -> Oracle:
        return Oracle(each, number(1), scale, output.signed, output.is_float, spaced)

    return FloatInputs(problem, oracle) if code.subject.input.is_float else oracle(problem)


def _attempt(
    statement: Statement, code: Code, oracle: Oracle, share: int, campaign: Campaign
) -> _Attempt:
    attempt, deadline = _Attempt(Graph()), time.monotonic() + 2 + _LOOP_SECONDS / share
    graph = attempt.graph

    def possible(condition: Operation) -> bool:
        with suppress(Unsupported):
            if time.monotonic() < deadline:
                return (
                    witness(graph.make("&", _domain(graph, code), condition), seconds=2) is not None
                )
        raise OutOfReach("a loop whose length depends on the input")

    try:
        campaign.progress("reading the code", 0, 0)
        attempt.program = read_function(code.subject, graph, possible, MAX_BLOCKS // share)
        search = Search(graph, attempt.program, oracle, statement.limit)
        attempt.proof = search.run(code.first, code.last, FULL_EFFORT // share, campaign.progress)
        attempt.obstacle = attempt.proof.obstacle
    except Unsupported as error:
        attempt.obstacle, attempt.understood = str(error), isinstance(error, OutOfReach)
    except RecursionError:
        attempt.obstacle = f"{code.subject.source.name}: a chain of operations too long to follow"
    return attempt


def _domain(graph: Graph, code: Code) -> Operation:
    return inside(graph, graph.input(0, code.subject.input.bits), code.first, code.last)


def _by_proof(statement: Statement, code: Code, oracle: Oracle, attempt: _Attempt) -> Decided:
    """The bound is the proof's. Every error and fault that is reported comes from a run."""
    proof, obstacle, inputs = attempt.proof, attempt.obstacle, _telling_inputs(code, attempt)
    found = proof.enclosure if proof else Enclosure(math.inf, 0, arithmetic().ball(0), "")
    results, faults = run_inputs(build(code.subject), inputs)
    if attempt.program and proof and not (proof.hazard or faults):
        plain, faults = run_inputs(build(replace(code.subject, watched=False)), inputs)
        results = [*dict.fromkeys([*results, *plain])]
        if disagreement := _disagreement(attempt.program, results):
            obstacle, found = disagreement, replace(found, bound=math.inf)
    if faults or (proof and proof.hazard):
        found = replace(found, bound=math.inf)
    found = replace(found, attained=arithmetic().ball(0), worst_input="")
    if peaks := [oracle.judged(*each) for each in results]:
        worst = max(peaks, key=lambda peak: peak.rank)
        attained = oracle.error(worst.input, worst.output, worst.exponent)[0]
        found = replace(found, attained=attained, worst_input=oracle.shown(worst.input))
    if _contradicts(found, found):
        raise Undecided(f"the proof and a run disagree at {found.worst_input}")
    result = statement.judged(found, PROVED)
    if result.verdict == "undecided" or not found.is_bounded:
        result = replace(result, method=SAMPLED, inputs=len({peak.input for peak in peaks}))
    if faults:
        result = _faulted(result, oracle.shown(faults[0].input), faults[0].cause)
    elif proof and proof.hazard:
        result = _with_hazard(result, code, oracle, proof)
    elif result.verdict == "undecided":
        result = replace(result, obstacle=obstacle, notes=(f"The proof stopped: {obstacle}.",))
    curve = [(float(p.input), p.error.log2) for p in peaks if 0 < p.error.mantissa < math.inf]
    return result, sorted(curve)


def _confirmed(
    result: Audit,
    statement: Statement,
    code: Code,
    oracle: Oracle,
    attempt: _Attempt,
    run: Exhaustion,
    campaign: Campaign,
) -> Audit:
    """`result` holds on every input of one build, which had the sanitizers in it."""
    subject = replace(code.subject, watched=False)
    if not attempt.understood:
        return _doubted(result, attempt.obstacle)
    if attempt.program and attempt.is_defined:
        inputs = [int(result.worst_input or code.first), *_telling_inputs(code, attempt)]
        results, faults = run_inputs(build(subject), inputs)
        if faults:
            return _faulted(result, oracle.shown(faults[0].input), faults[0].cause)
        disagreement = _disagreement(attempt.program, results)
        return _doubted(result, disagreement) if disagreement else result
    if not run.checks_memory:  # a stray read can give the right result by luck
        obstacle = "pointers that went unwatched, since the compiler has no sanitizer libraries"
        return _doubted(result, f"{obstacle}; install libasan and libubsan, or name another in CC")
    for translate in () if subject.language == "rust" else (compile_watched, None):
        whose = "clang's build" if translate else "the build without sanitizers"
        try:
            other = exhaust(
                subject, oracle, code.first, code.last, campaign, build(subject, translate)
            )
        except CompileError as error:
            return _doubted(result, f"{whose}, which could not be made: {error}")
        found = _judged(statement, other, oracle)
        if found.verdict == "fails" and (not translate or "undefined" in (found.finding or "")):
            return replace(found, notes=(*found.notes, f"That is in {whose}."))
        if found.verdict != "holds":
            fault = f"at the input {found.worst_input}, {found.finding or 'it misses the claim'}"
            cause = "The code may keep state in a global, or read a variable that was never set"
            return _doubted(result, f"{whose}, in which, {fault}. {cause}")
    return result


def _telling_inputs(code: Code, attempt: _Attempt) -> list[int]:
    """The proof's worst input, those that the solver finds, and a spread over the domain."""
    found = [int(attempt.proof.enclosure.worst_input)] if attempt.proof else []
    if (source := attempt.program) is not None:
        program = Program(source.inputs, (*source.outputs, *source.paths))
        seeds = [[x] for x in spread(code.first, code.last, 16)[::4]]
        domain, size = _domain(attempt.graph, code), 2**code.subject.input.bits
        rare = rare_inputs(attempt.graph, program, seeds, _RARE_SECONDS, domain)
        found += [code.first + (x - code.first) % size for (x,) in rare]
    return found + spread(code.first, code.last)


def _disagreement(program: Program, results: Sequence[tuple[int, int, int]]) -> str | None:
    expected = program.runs([[x] for x, _, _ in results])[program.outputs[0]]
    for (x, output, _), wanted in zip(results, expected, strict=True):
        if output != wanted:
            return f"the compiled code and its text give different results at {x}"
    return None


def _with_hazard(result: Audit, code: Code, oracle: Oracle, proof: Outcome | None) -> Audit:
    """The text has undefined behaviour that the user's compiler did not show. clang may show it."""
    if proof is None or proof.hazard is None or result.finding:
        return result
    at, found = proof.enclosure.worst_input, f"{proof.hazard.place}: {proof.hazard.cause}"
    with suppress(CompileError):
        if run_inputs(build(code.subject, compile_watched), [int(at)])[1]:
            return _faulted(result, at, found)
    return _doubted(result, f"{found} at the input {at}, which no sanitizer reported")


def _doubted(result: Audit, obstacle: str) -> Audit:
    """A run that fails stands, since it shows what the compiler made. Nothing else does."""
    verdict = result.verdict if result.verdict == "fails" else "undecided"
    notes = (*result.notes, f"In the way of a verdict: {obstacle}.")
    return replace(result, verdict=verdict, obstacle=obstacle, notes=notes)


def _faulted(result: Audit, at: str, cause: str) -> Audit:
    others = result.worst_input or None
    return replace(result, verdict="fails", finding=cause, worst_input=at, worst_other_input=others)


def _contradicts(proved: Enclosure, seen: Enclosure) -> bool:
    return proved.is_bounded and bool(
        seen.attained > arithmetic().ball(proved.bound) << proved.scale
    )


def _judged(statement: Statement, run: Exhaustion, oracle: Oracle) -> Audit:
    """The enclosure covers the inputs that have a finite error. This adds all the others."""
    result, notes = statement.judged(run.enclosure, SAMPLED if run.skipped else EXHAUSTED), []
    if not run.resolved and result.attained_bits is not None:
        notes.append(
            f"Errors below {result.proved_bits} bits were not told apart on every input, so the "
            "worst input is the worst of a sample."
        )
    if run.infinite:
        level = "zero" if result.error == "relative" else "1"
        more = f" and {len(run.infinite) - 1} more" if run.infinite[1:] else ""
        rest = f" The other inputs have at least {result.proved_bits} bits." * result.bounded
        notes.append(
            f"{result.function} is {level} at the input {oracle.shown(run.infinite[0])}{more}, and "
            f"the result is not, so its {result.error} error there is infinite.{rest}"
        )
        result = replace(result, verdict="fails", worst_input=oracle.shown(run.infinite[0]))
        result = replace(result, bounded=False, proved_bits=None, attained_bits=None)
    if run.faults:
        skipped = f", and {run.skipped:,} around them were not run" if run.skipped else ""
        notes.append(
            f"{len(run.faults)} input(s) gave no result{skipped}. "
            f"The figures cover the other {run.inputs:,}."
        )
        result = _faulted(result, oracle.shown(run.faults[0].input), run.faults[0].cause)
    return replace(result, inputs=run.inputs, notes=tuple(notes))

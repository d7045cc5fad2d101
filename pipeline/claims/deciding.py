"""Deciding a claim about code: by proof, by running every input, or by both."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from galactics.core.campaign import Campaign
from galactics.core.errors import Undecided
from galactics.core.numbers.expression import X, number
from galactics.core.numbers.problem import EXHAUSTED, PROVED, SAMPLED, Problem
from galactics.core.programs.program import Graph, Operation, Program
from galactics.pipeline.claims.statement import Code, Statement
from galactics.pipeline.results import Audit
from galactics.verify.bounds.balls import Ball, arithmetic
from galactics.verify.bounds.enclosure import Enclosure
from galactics.verify.proving.precision import FULL_EFFORT, Outcome, Search, inside
from galactics.verify.proving.solver import witness
from galactics.verify.reading.reader import MAX_BLOCKS
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.sources import Source, compile_watched, read_function
from galactics.verify.running.building import build
from galactics.verify.running.compiler import CompileError
from galactics.verify.running.exhaustion import MAX_INPUTS, Exhaustion, exhaust
from galactics.verify.running.float_inputs import FloatInputs
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.sampling import run_inputs, spread

ALWAYS_RUN = 2**34
_LOOP_SECONDS = 30  # for the solver to find where loops end
_PATH_SECONDS = 2  # and to find inputs for rare branches
_BESIDE_A_RUN = 64  # how many times less effort a proof gets where a run will settle the claim

Decided = tuple[Audit, list[tuple[float, float]]]


def decide(statement: Statement, code: Code, campaign: Campaign) -> Decided:
    oracle, count = _oracle(statement, code), code.last - code.first + 1
    asked = campaign.exhaust or campaign.checkpoint or campaign.scheduler
    runs = count <= (MAX_INPUTS if asked else ALWAYS_RUN)
    program, proof, obstacle = None, None, ""
    try:
        campaign.progress("reading the code", 0, 0)
        graph, share = Graph(), _BESIDE_A_RUN if runs else 1
        program = _read(graph, code, share)
        search = Search(graph, program, oracle, statement.limit)
        proof = search.run(code.first, code.last, FULL_EFFORT // share, campaign.progress)
        obstacle = proof.obstacle
    except Unsupported as error:
        obstacle = str(error)
    except RecursionError:
        obstacle = f"{code.subject.source.name}: a chain of operations that is too long to follow"
    if not runs:
        settled = _by_proof(statement, code, oracle, program, proof, obstacle)
        if settled[0].verdict != "undecided" or count > MAX_INPUTS:
            return settled
    run = exhaust(code.subject, oracle, code.first, code.last, campaign)
    result = _with_run(statement.judged(run.enclosure, EXHAUSTED), run, oracle)
    result = _with_hazard(result, code, oracle, proof)
    result = _beside_proof(result, run, proof, statement.limit)
    return _unless_unwatched(result, run, proof), run.curve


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


def _read(graph: Graph, code: Code, share: int) -> Source:
    domain = inside(graph, graph.input(0, code.subject.input.bits), code.first, code.last)

    deadline = time.monotonic() + 2 + _LOOP_SECONDS / share

    def possible(condition: Operation) -> bool:
        with suppress(Unsupported):
            if time.monotonic() < deadline:
                return witness(graph.make("&", domain, condition), seconds=2) is not None
        raise Unsupported("a loop whose length depends on the input")

    return read_function(code.subject, graph, possible, MAX_BLOCKS // share)


def _by_proof(
    statement: Statement,
    code: Code,
    oracle: Oracle,
    program: Source | None,
    proof: Outcome | None,
    obstacle: str,
) -> Decided:
    """The bound is the proof's. Every error and fault that is reported comes from a run."""
    suspects = [int(proof.enclosure.worst_input)] if proof else []
    suspects += _on_every_path(program, code) if program and proof else []
    peaks, faults = run_inputs(
        build(code.subject), oracle, suspects + spread(code.first, code.last)
    )
    found = proof.enclosure if proof else Enclosure(math.inf, 0, arithmetic().ball(0), "")
    for peak in peaks if program and proof and not proof.hazard else ():
        if program and program.results(peak.input) != (peak.output,):
            obstacle = f"the compiled code and its text give different results at {peak.input}"
            found = replace(found, bound=math.inf)
            break
    if faults or (proof and proof.hazard):
        found = replace(found, bound=math.inf)
    found = replace(found, attained=arithmetic().ball(0), worst_input="")
    if peaks:
        worst = max(peaks, key=lambda peak: peak.rank)
        attained = oracle.error(worst.input, worst.output, worst.exponent)[0]
        found = replace(found, attained=attained, worst_input=oracle.shown(worst.input))
    if _contradicts(found, found):
        raise Undecided(f"the proof and a run disagree at {found.worst_input}")
    result = statement.judged(found, PROVED)
    if result.verdict == "undecided" or not found.is_bounded:
        result = replace(result, method=SAMPLED, inputs=len(peaks))
    if faults:
        result = replace(result, verdict="fails", finding=faults[0].cause)
        others = found.worst_input or None
        result = replace(
            result, worst_input=oracle.shown(faults[0].input), worst_other_input=others
        )
    elif proof and proof.hazard:
        result = _with_hazard(result, code, oracle, proof)
    elif result.verdict == "undecided":
        result = replace(result, obstacle=obstacle, notes=(f"The proof stopped: {obstacle}.",))
    curve = [(float(p.input), p.error.log2) for p in peaks if 0 < p.error.mantissa < math.inf]
    return result, sorted(curve)


def _on_every_path(program: Source, code: Code) -> list[int]:
    """Inputs for the sides of branches that a sample would miss. No proof rests on them. They show
    whether the user's compiler reads the rare paths as clang does."""
    graph, (x,) = Graph(), program.inputs
    paths = Program((x,), program.paths)
    taken = [paths.results(at) for at in spread(code.first, code.last, 16)[::4]]
    x = graph.input(0, x.width)
    missed = [
        path for path, *seen in zip(graph.adopted(paths, [x]), *taken, strict=True) if not any(seen)
    ]
    domain, found = inside(graph, x, code.first, code.last), []
    deadline = time.monotonic() + _PATH_SECONDS
    for path in takewhile(lambda _: time.monotonic() < deadline, missed):
        with suppress(Unsupported):
            if values := witness(graph.make("&", domain, path), seconds=_PATH_SECONDS / 8):
                found.append(code.first + (values[x] - code.first) % 2**x.width)
    return found


def _with_hazard(result: Audit, code: Code, oracle: Oracle, proof: Outcome | None) -> Audit:
    """The text has undefined behaviour that the user's compiler did not show. clang may show it."""
    if proof is None or proof.hazard is None or result.finding:
        return result
    at, found = proof.enclosure.worst_input, f"{proof.hazard.place}: {proof.hazard.cause}"
    with suppress(CompileError):
        if run_inputs(build(code.subject, compile_watched), oracle, [int(at)])[1]:
            result = replace(result, worst_other_input=result.worst_input or None)
            return replace(result, verdict="fails", finding=found, worst_input=at)
    obstacle = f"{found} at the input {at}, which no sanitizer reported"
    result = replace(result, obstacle=obstacle, notes=(*result.notes, f"See {obstacle}."))
    return result if result.verdict == "fails" else replace(result, verdict="undecided")


def _contradicts(proved: Enclosure, seen: Enclosure) -> bool:
    return proved.is_bounded and bool(
        seen.attained > arithmetic().ball(proved.bound) << proved.scale
    )


def _beside_proof(result: Audit, run: Exhaustion, proof: Outcome | None, limit: Ball) -> Audit:
    """Each checks the other. A run that fails stands, since it shows what the compiler made."""
    if proof is None or proof.hazard or not proof.enclosure.is_bounded:
        return result
    if run.faults or run.infinite or _contradicts(proof.enclosure, run.enclosure):
        note = "The run is worse than what was proved of the text. Suspect the compiler."
        result = replace(result, notes=(*result.notes, note))
        return result if result.verdict == "fails" else replace(result, verdict="undecided")
    settles = proof.enclosure.verdict_at(limit) == "holds"
    return replace(result, proof_bits=proof.enclosure.proved_bits if settles else None)


def _unless_unwatched(result: Audit, run: Exhaustion, proof: Outcome | None) -> Audit:
    """A stray read can give the right result by luck. A sanitizer or the proof must rule it out."""
    proved = proof is not None and proof.enclosure.is_bounded
    if result.verdict != "holds" or run.checks_memory or proved:
        return result
    obstacle = "pointers that went unwatched, since the compiler has no sanitizer libraries"
    note = f"The code has {obstacle}. Install libasan and libubsan, or name another compiler in CC."
    return replace(result, verdict="undecided", obstacle=obstacle, notes=(*result.notes, note))


def _with_run(result: Audit, run: Exhaustion, oracle: Oracle) -> Audit:
    """`result` judges the inputs that have a finite error. This adds all the others."""
    notes, others = [], result.worst_input or None
    result = replace(result, method=SAMPLED if run.skipped else EXHAUSTED, inputs=run.inputs)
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
            f"{result.function} is {level} at the input {oracle.shown(run.infinite[0])}{more}, and "
            f"the result is not, so its {result.error} error there is infinite.{rest}"
        )
        result = replace(result, verdict="fails", worst_input=oracle.shown(run.infinite[0]))
        result = replace(result, bounded=False, proved_bits=None, attained_bits=None)
    if run.faults:
        at, cause = run.faults[0]
        skipped = f", and {run.skipped:,} around them were not run" * bool(run.skipped)
        notes.append(
            f"{len(run.faults)} input(s) gave no result{skipped}. "
            f"The figures cover the other {run.inputs:,}."
        )
        others = oracle.shown(run.infinite[0]) if run.infinite else others
        result = replace(result, verdict="fails", finding=cause, worst_input=oracle.shown(at))
        result = replace(result, worst_other_input=others)
    return replace(result, notes=tuple(notes))

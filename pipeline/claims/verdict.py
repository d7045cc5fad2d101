"""The one place where the proofs and the runs of a claim about code become a verdict."""

import math
from dataclasses import replace

from galactics.core.claims.contract import ERROR, EXACT_AT, Contract
from galactics.core.numbers.domain import Shown
from galactics.core.numbers.problem import EXHAUSTED, PROVED, SAMPLED, Verdict
from galactics.pipeline.claims.attempt import Attempt
from galactics.pipeline.claims.statement import Statement
from galactics.pipeline.results import UNFINISHED, Audit, Property
from galactics.verify.bounds.balls import arithmetic
from galactics.verify.running.observations import Runs

WORSE = "a run that is worse than what was proved of the text"


def verdict(statement: Statement | None, contract: Contract, attempt: Attempt, runs: Runs) -> Audit:
    """Every error and fault that is reported comes from a run. Every bound comes from a run that
    covers the domain, or from a proof about code with no undefined behaviour."""
    if _is_contradicted(attempt, runs):
        return doubted(verdict(statement, contract, replace(attempt, obstacle=WORSE), runs), WORSE)
    if runs.faults and not attempt.obstacle:
        attempt = replace(attempt, obstacle=runs.faults[0].cause)
    properties = [_property(name, contract, attempt, runs) for name in contract.properties]
    if statement is None:
        error = properties[0]
        is_exact = error.verdict == "holds"
        shown = contract.domain.shown(None)
        result = Audit(
            error.verdict, contract.name, "exact", None, error.method, is_exact, None, None, shown
        )
    else:
        result, properties[0] = _measured(statement, contract, attempt, runs, properties[0])
    is_run = result.method != PROVED
    result = replace(result, inputs=runs.inputs if is_run else None, properties=tuple(properties))
    result = _with_failures(result, contract, runs)
    if result.verdict != "fails":
        open_ = next((each for each in properties if each.verdict == "undecided"), None)
        if open_ is not None:
            lead = "In the way of a verdict" if runs.covers else "The proof stopped"
            note = f"{lead}: {open_.detail}."
            result = replace(
                result, verdict="undecided", obstacle=open_.detail, notes=(*result.notes, note)
            )
    return result


def doubted(result: Audit, obstacle: str) -> Audit:
    """A run that fails stands, since it shows what the compiler made. Nothing else does."""
    properties = tuple(
        replace(each, verdict="undecided", detail=obstacle) if each.verdict == "holds" else each
        for each in result.properties
    )
    found: Verdict = "fails" if result.verdict == "fails" else "undecided"
    notes = (*result.notes, f"In the way of a verdict: {obstacle}.")
    result = replace(result, verdict=found, obstacle=obstacle, notes=notes, properties=properties)
    if result.method == PROVED:
        return replace(result, method=SAMPLED, bounded=False, proved_bits=None, proved_ulps=None)
    return replace(result, proof_bits=None)


def _property(name: str, contract: Contract, attempt: Attempt, runs: Runs) -> Property:
    ruling = attempt.rulings.get(name)
    method = EXHAUSTED if runs.covers and not runs.skipped else SAMPLED
    if found := runs.violations.get(name):
        inputs = tuple(tuple(map(contract.domain.shown, each.inputs)) for each in found)
        others = [contract.domain.text(each.inputs[-1]) for each in found[1:]]
        rest = f". It also fails at {'; '.join(others)}" if others else ""
        return Property(name, "fails", method, found[0].text + rest, inputs)
    if name == EXACT_AT and name in runs.doubts:
        return Property(name, "undecided", SAMPLED, runs.doubts[name])
    is_run = runs.named_inputs if name == EXACT_AT else runs.covers and name not in runs.doubts
    if is_run and not runs.faults:
        return Property(name, "holds", EXHAUSTED)
    if ruling is not None and ruling.is_proved and not attempt.obstacle:
        return Property(name, "holds", PROVED)
    obstacle = runs.doubts.get(name) or attempt.obstacle or (ruling.obstacle if ruling else "")
    if not obstacle and ruling and ruling.inputs:
        place = contract.domain.text(ruling.inputs[-1])
        obstacle = f"its text breaks the claim at {place}, though the build that was run does not"
    return Property(name, "undecided", SAMPLED, obstacle or UNFINISHED)


def _measured(
    statement: Statement, contract: Contract, attempt: Attempt, runs: Runs, ruled: Property
) -> tuple[Audit, Property]:
    """`ruled` is what is known of the error apart from its bounds."""
    proof = attempt.bound.enclosure if attempt.bound and not attempt.obstacle else None
    found, method, notes = runs.enclosure, SAMPLED if runs.skipped else EXHAUSTED, []
    proof_holds = proof is not None and proof.verdict_at(statement.limit) == "holds"
    if not runs.covers or (proof_holds and found.verdict_at(statement.limit) == "undecided"):
        found = replace(
            found, bound=proof.bound if proof else math.inf, scale=proof.scale if proof else 0
        )
        method = PROVED
    result = statement.judged(found, method)
    ruling = attempt.rulings.get(ERROR)
    if result.verdict == "undecided" and ruling and ruling.is_proved and not attempt.obstacle:
        bits = math.floor(statement.bits * 1000) / 1000
        result = replace(result, verdict="holds", method=PROVED, bounded=True, proved_bits=bits)
        result = replace(result, proved_ulps=result.claimed_ulps)
    if method == PROVED and (result.verdict == "undecided" or not result.bounded):
        result = replace(result, method=SAMPLED)
    if proof and proof_holds and result.method == EXHAUSTED:
        result = replace(result, proof_bits=proof.proved_bits)
    if not runs.resolved and result.attained_bits is not None:
        notes.append(
            f"Errors below {result.proved_bits} bits were not told apart on every input, so the "
            "worst input is the worst of a sample."
        )
    result = replace(result, worst_input=contract.domain.shown(runs.worst))
    if runs.infinite:
        first, level = min(runs.infinite), "zero" if result.error == "relative" else "1"
        more = f" and {len(runs.infinite) - 1} more" if runs.infinite[1:] else ""
        rest = f" The other inputs have at least {result.proved_bits} bits." * result.bounded
        notes.append(
            f"{result.function} is {level} at the input {contract.domain.text(first)}{more}, and "
            f"the result is not, so its {result.error} error there is infinite.{rest}"
        )
        result = replace(result, verdict="fails", worst_input=contract.domain.shown(first))
        result = replace(result, bounded=False, proved_bits=None, attained_bits=None)
    own = Property(ERROR, result.verdict, result.method)
    if result.verdict == "fails":
        own = replace(own, counterexamples=((result.worst_input,),))
    elif result.verdict == "undecided" or runs.faults:
        obstacle = attempt.obstacle or (attempt.bound.obstacle if attempt.bound else "")
        if runs.covers and not runs.faults:
            obstacle = "the error is too close to the claim to tell them apart"
        own = replace(
            own, verdict="undecided", detail=runs.doubts.get(ERROR) or obstacle or ruled.detail
        )
    return replace(result, notes=tuple(notes)), own


def _with_failures(result: Audit, contract: Contract, runs: Runs) -> Audit:
    """A fault comes first, and then a property that is broken."""
    if runs.faults:
        skipped = f", and {runs.skipped:,} around them were not run" if runs.skipped else ""
        if runs.covers:
            note = f"{len(runs.faults)} input(s) gave no result{skipped}. "
            note += f"The figures cover the other {runs.inputs:,}."
            result = replace(result, notes=(*result.notes, note))
        return faulted(result, contract.domain.shown(runs.faults[0].point), runs.faults[0].cause)
    for each in result.properties:
        if each.name in runs.violations and each.detail:
            return faulted(result, each.counterexamples[0][-1], each.detail)
    return result


def faulted(result: Audit, at: Shown, cause: str) -> Audit:
    others = result.worst_input or None
    return replace(result, verdict="fails", finding=cause, worst_input=at, worst_other_input=others)


def _is_contradicted(attempt: Attempt, runs: Runs) -> bool:
    if attempt.obstacle:
        return False
    if any(
        ruling.is_proved and name in runs.violations for name, ruling in attempt.rulings.items()
    ):
        return True
    if attempt.bound is None or not (proved := attempt.bound.enclosure).is_bounded:
        return False
    return bool(
        runs.infinite or runs.enclosure.attained > arithmetic().ball(proved.bound) << proved.scale
    )

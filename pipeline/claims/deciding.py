"""Deciding a claim about code: by proof, by running every input, or by both."""

import math
from collections.abc import Callable
from dataclasses import replace

from galactics.core.campaign import Campaign
from galactics.core.claims.contract import Contract
from galactics.pipeline.claims.attempt import Attempt, Prover
from galactics.pipeline.claims.confirming import SecondOpinion
from galactics.pipeline.claims.interim import Interim
from galactics.pipeline.claims.running import Runner, is_compared_in_c
from galactics.pipeline.claims.statement import Statement
from galactics.pipeline.claims.verdict import verdict
from galactics.pipeline.results import Audit
from galactics.verify.bounds.reference import Reference
from galactics.verify.running.exhaustion import MAX_INPUTS
from galactics.verify.running.observations import Runs
from galactics.verify.running.subject import Subject
from galactics.verify.running.tabulation import is_slow

# How many inputs are always run, and how many are if the proof does not decide the claim.
COMPARED = 2**34, MAX_INPUTS
TABULATED = 2**24, 2**32
TABULATED_SLOWLY = 2**20, 2**26
TOO_FINE_TO_SCREEN = 2**12, 2**32  # where doubles may not show the error, so that a run gives up
_BESIDE_A_RUN = 64  # how many times less effort a proof gets where a run will decide the claim
_BEFORE_A_RUN = 4  # and where one of a few minutes follows if it does not

Decided = tuple[Audit, list[tuple[float, float]]]


def decide(
    statement: Statement | None, contract: Contract, subject: Subject, campaign: Campaign
) -> Decided:
    """An exact contract has no `statement`."""
    count, (always, at_most) = contract.domain.count, _sizes(contract, campaign)
    share = _BESIDE_A_RUN if count <= always else 1
    if always < count <= at_most < MAX_INPUTS:
        share = _BEFORE_A_RUN
    reference, interim = Reference(contract), Interim(campaign)
    prover = Prover(statement, reference, campaign, share, is_last_resort=count > at_most)
    attempt, runner = prover.attempt, Runner(statement, reference, campaign)

    def judge(runs: Runs) -> Audit:
        return verdict(statement, contract, attempt, runs)

    def report(so_far: Callable[[], Runs]) -> None:
        interim.offer(lambda: judge(so_far()))

    def unconfirmed() -> Audit:
        return _unconfirmed(attempt, judge)

    interim.give(unconfirmed())
    prover.run(subject, lambda: interim.offer(unconfirmed))
    interim.give(unconfirmed())
    opinion = SecondOpinion(contract, subject, attempt, runner, judge, campaign.deadline)
    if count > always:
        results, faults = runner.results(subject, opinion.points)
        runs = runner.judged(results, faults)
        interim.give(result := opinion.with_hazard(judge(runs)))
        result = result if faults else opinion.of_a_proof(result, results)
        if result.verdict != "undecided" or count > at_most or not attempt.understood:
            return result, runs.curve
    runs = runner.every_input(subject, report)
    interim.give(result := opinion.with_hazard(judge(runs)))
    return opinion.of_a_run(result, runs), runs.curve


def _sizes(contract: Contract, campaign: Campaign) -> tuple[int, int]:
    """A checkpoint and a cluster serve only the runs that are compared in C."""
    is_compared = is_compared_in_c(contract)
    if campaign.exhaust or (is_compared and (campaign.checkpoint or campaign.scheduler)):
        return MAX_INPUTS, MAX_INPUTS
    if is_compared and not contract.extras:
        # Under a time limit a long run might not end, and so the proof comes first.
        return COMPARED if campaign.deadline == math.inf else (TABULATED[0], COMPARED[1])
    if contract.output.bits > 32 and not (contract.is_exact or is_compared):
        return TOO_FINE_TO_SCREEN
    return TABULATED_SLOWLY if is_slow(contract) else TABULATED


def _unconfirmed(attempt: Attempt, judge: Callable[[Runs], Audit]) -> Audit:
    """What the proofs have come to, with the worst error of the program that was read."""
    bound = attempt.bound
    result = judge(Runs(bound.enclosure, bound.worst) if bound else Runs())
    properties = tuple(replace(each, verdict="undecided") for each in result.properties)
    return replace(result, verdict="undecided", properties=properties, inputs=None)

"""Deciding a claim about a whole sampler, from its exact distribution."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.claims.sampler import SamplerClaim
from galactics.core.distributions.gaussians import Gaussian
from galactics.core.numbers.numeric import value_of
from galactics.core.numbers.problem import PROVED
from galactics.pipeline.claims.interim import Interim
from galactics.pipeline.claims.provenance import provenance
from galactics.pipeline.claims.statement import Curve, naming
from galactics.pipeline.results import Audit, RejectionLoop
from galactics.verify.counting.comparison import Comparison
from galactics.verify.counting.confirming import Crash
from galactics.verify.counting.diagnosis import likely_cause
from galactics.verify.counting.samplers import Count, counts
from galactics.verify.reading.generators import find_generators
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.samplers import NO_CONTRACTION
from galactics.verify.reading.variants import variants
from galactics.verify.running.compiler import CompileError
from galactics.verify.running.replacing import Generator
from galactics.verify.running.subject import Handle, Subject

MAX_SIGMA = 2**14
_GRAVITY = {"holds": 0, "undecided": 1, "fails": 2}


def decide(
    claim: SamplerClaim, subject: Subject, path: Path, campaign: Campaign
) -> tuple[Audit, Curve]:
    """Where the code may run in several ways, the result is that of the worst."""
    blank, interim = _blank(claim, provenance(subject, path.parent)), Interim(campaign)

    def at_work(place: str) -> None:
        interim.offer(lambda: _stopped(blank, OutOfReach("the count was not finished").at(place)))

    at_work("")
    campaign.progress("counting the sampler's random bits", 0, 0)
    judged: list[tuple[Audit, Count, Comparison]] = []
    try:
        for variant in variants(subject):
            with naming(path):
                generators = find_generators(variant, claim.sampler.generators)
            blank = replace(blank, notes=tuple(_assumptions(subject, generators)))
            judged += _each_count(claim, blank, counts(variant, generators, at_work))
            if judged[-1][0].verdict == "fails":
                break
    except Unsupported as refusal:
        return _stopped(blank, refusal), list
    except Crash as crash:
        return replace(blank, verdict="fails", finding=str(crash)), list
    result, count, c = max(judged, key=lambda each: (_GRAVITY[each[0].verdict], _error(each[0])))
    result = replace(result, notes=(*result.notes, *_scope([each[1] for each in judged])))
    if result.verdict == "fails":
        interim.give(result)
        result = replace(result, likely_cause=likely_cause(c, count.remainders))
    return result, lambda: [(float(z), c.excess(z)) for z in sorted(c.realised)]


def _blank(claim: SamplerClaim, recorded: dict[str, Any]) -> Audit:
    bits = claim.claimed_bits
    return Audit(
        verdict="undecided",
        function=claim.title,
        error=claim.error,
        claimed_bits=None if bits is None else float(bits),
        method=PROVED,
        bounded=False,
        proved_bits=None,
        attained_bits=None,
        worst_input="",
        measure=None if bits is None else str(claim.measure),
        of_a_sampler=True,
        **recorded,
    )


def _each_count(
    claim: SamplerClaim, blank: Audit, found: Iterator[Count]
) -> Iterator[tuple[Audit, Count, Comparison]]:
    """Up to the first that fails."""
    ideal = claim.ideal
    if isinstance(ideal, Gaussian) and value_of(ideal.sigma) > MAX_SIGMA:
        raise OutOfReach(
            f"a sigma above {MAX_SIGMA} has too many values to count. [samples] can test its output"
        )
    try:
        for count in found:
            c = Comparison(count.probabilities, ideal, claim.measure, claim.claimed_bits)
            yield (result := _judged(blank, count, c)), count, c
            if result.verdict == "fails":
                return
    except RecursionError:
        raise OutOfReach("the program is nested too deeply to count") from None
    except CompileError as error:
        raise Unsupported(f"it could not be built with its generators replaced: {error}") from None


def _judged(blank: Audit, count: Count, c: Comparison) -> Audit:
    error, excess = c.enclosure, c.excess(c.worst)
    is_shown = math.isfinite(excess) and not c.is_exact
    result = replace(
        blank,
        verdict=c.verdict,
        bounded=error.is_bounded,
        proved_bits=error.proved_bits,
        attained_bits=error.attained_bits,
        worst_input="" if c.is_exact else error.worst_input,
        worst_ratio=1 + excess if is_shown else None,
        worst_excess=excess if is_shown else None,
        acceptance=float(count.acceptance),
        loops=tuple(RejectionLoop(place, float(rate)) for place, rate in count.loops),
    )
    if result.verdict == "holds" and result.proved_bits is not None:  # which was rounded down
        result = replace(result, proved_bits=max(result.proved_bits, blank.claimed_bits or 0))
    if c.wanted(c.worst).is_zero():
        note = f"It gives {c.worst}, which the ideal distribution never does."
        result = replace(result, notes=(note, *result.notes))
    if result.verdict == "undecided":
        return _stopped(
            result, OutOfReach("the error is too close to the claim to tell them apart")
        )
    if result.verdict == "fails" and not count.compared:
        advice = NO_CONTRACTION if count.is_fused else "This processor cannot run that code"
        return _stopped(result, OutOfReach(f"it misses the claim {count.variant}. {advice}"))
    return result


def _error(result: Audit) -> float:
    if result.proved_bits is None:
        return -math.inf if result.bounded else math.inf
    return -result.proved_bits


def _stopped(result: Audit, refusal: Unsupported) -> Audit:
    return replace(result, verdict="undecided", obstacle=str(refusal))


def _assumptions(subject: Subject, generators: Sequence[Generator]) -> Iterator[str]:
    assumed = ["the callback writes uniform bytes"] * (Handle("fill") in subject.arguments)
    assumed += [each.assumption for each in generators]
    yield f"The count assumes that {', and that '.join(assumed)}, fresh at each call."
    for each in generators:
        if (bits := each.bits_by_its_name) < each.bits:
            yield (
                f"All {each.bits} bits that {each.name} returns are taken as uniform. If only "
                f'{bits} are, write {{ name = "{each.name}", bits = {bits} }} in `uniform`.'
            )


def _scope(every: Sequence[Count]) -> list[str]:
    calls = sum(each.compared for each in every)
    notes = [f"The compiled code agrees with what was read on {calls:,} recorded calls."]
    if len(every) > 1:
        names = [each.variant or "as it is built here" for each in every]
        unrun = [each.variant for each in every if not each.compared]
        notes.append(
            f"It was counted {', and '.join(names)}. The figures are those of the worst."
            + f" It was not run {' or '.join(unrun)}." * bool(unrun)
        )
    if any(each.is_fused for each in every):
        notes.append(
            "A build for a processor with FMA may fuse only some products, which was not counted. "
            "-ffp-contract=off rules that out."
        )
    return notes

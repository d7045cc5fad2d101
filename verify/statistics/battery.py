"""All the tests, and the share of the false alarms that each may raise."""

from collections.abc import Callable, Mapping

from galactics.verify.statistics import fit, granularity, moments, serial, tails
from galactics.verify.statistics.allowance import Allowance
from galactics.verify.statistics.evidence import Evidence, Outcome

TESTS: Mapping[str, Callable[[Evidence, Allowance], Outcome | None]] = {
    "support": tails.support,
    "zero": fit.zero,
    "goodness of fit": fit.goodness_of_fit,
    "moments": moments.moments,
    "symmetry": fit.symmetry,
    "cut tail": tails.cut_tail,
    "heavy tail": tails.heavy_tail,
    "repeats": granularity.repeats,
    "low bits": granularity.low_bits,
    "serial correlation": serial.serial_correlation,
    "cycles": serial.cycles,
}
"""A test gives None where it has nothing to say about that distribution and that many samples."""

FALSE_ALARMS = 1e-6
THRESHOLD = FALSE_ALARMS / len(TESTS)


def run_tests(evidence: Evidence, allowance: Allowance) -> dict[str, Outcome]:
    outcomes = {name: test(evidence, allowance) for name, test in TESTS.items()}
    return {name: outcome for name, outcome in outcomes.items() if outcome is not None}


def failures(outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    return {name: outcome for name, outcome in outcomes.items() if outcome.p_value <= THRESHOLD}

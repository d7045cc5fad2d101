"""What runs of one build show of a contract. Each result is judged on its own, and exactly."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from galactics.core.claims.contract import ERROR, EXACT_AT, RANGE
from galactics.core.numbers.domain import Point, negated
from galactics.verify.bounds.balls import TINY, arithmetic
from galactics.verify.bounds.enclosure import Enclosure
from galactics.verify.bounds.reference import Reference
from galactics.verify.running.journal import Size
from galactics.verify.running.listing import Failure
from galactics.verify.running.oracle import size_of

MOST_SHOWN = 8  # inputs at which one property fails


@dataclass(frozen=True)
class Violation:
    """The inputs that refute a property. The last is the one at which it shows."""

    inputs: tuple[Point, ...]
    text: str


@dataclass
class Runs:
    """`inputs` gave a result. If it `covers` the domain, every other gave one of the `faults`, or
    is among those that were `skipped` around them.

    `enclosure` is about the inputs that were run, and its error is attained at `worst`. That is the
    worst of a sample unless it is `resolved`. At the inputs in `infinite` the error's weight is
    zero, and the result is not exact. `doubts` say why a property could not be judged on them all.
    `named_inputs` says that those of `exact_at` were all run. `curve` has inputs with log2 of
    their errors.
    """

    enclosure: Enclosure = field(
        default_factory=lambda: Enclosure(math.inf, 0, arithmetic().ball(0), "")
    )
    worst: Point | None = None
    inputs: int = 0
    covers: bool = False
    skipped: int = 0
    resolved: bool = True
    named_inputs: bool = False
    checks_memory: bool = True
    faults: list[Failure] = field(default_factory=list)
    infinite: list[Point] = field(default_factory=list)
    violations: dict[str, list[Violation]] = field(default_factory=lambda: defaultdict(list))
    doubts: dict[str, str] = field(default_factory=dict)
    curve: list[tuple[float, float]] = field(default_factory=list)


class Observer:
    """Adds to `runs`, other than to its count of inputs."""

    def __init__(self, reference: Reference, runs: Runs) -> None:
        self.reference, self.runs = reference, runs
        self._contract, self._domain = reference.contract, reference.domain
        self._reached, self._bound = Size.of(0), Size.of(0)

    def judge_errors(self, results: Mapping[Point, int]) -> None:
        """`results` has the number of each."""
        for point, n in sorted(results.items()):
            if self._contract.is_exact:
                self._judge_exactly(ERROR, point, n)
            else:
                self._measure(point, n)
        self.allow(0.0)

    def allow(self, error: float) -> None:
        """Widen the enclosure to an error that was bounded by other means."""
        bound = self._bound = max(self._bound, Size.of(error))
        size = (
            (bound.mantissa or TINY, 0)
            if math.isinf(bound.exponent)
            else (bound.mantissa, int(bound.exponent))
        )
        found = self.runs.enclosure
        self.runs.enclosure = Enclosure(*size, found.attained, found.worst_input)

    def judge_others(self, results: Mapping[Point, int]) -> None:
        contract, output = self._contract, self._contract.output
        values = {point: output.value(n) for point, n in sorted(results.items())}

        def at(point: Point) -> str:
            return f"{output.shown(results[point])} at {self._domain.text(point)}"

        for name, least, most in contract.limits:
            for point in (point for point, value in values.items() if not least <= value <= most):
                verdict = "outside its range" if name == RANGE else f"not {name}"
                self._refute(name, (point,), f"it gives {at(point)}, which is {verdict}")
        for name, is_rising in contract.rising:
            for a, b in pairwise(values):
                if values[a] > values[b] if is_rising else values[a] < values[b]:
                    way = "down" if is_rising else "up"
                    self._refute(name, (a, b), f"it steps {way} from {at(a)} to {at(b)}")
        for name in contract.symmetries:
            for point in (point for point in values if point[0] >= 0):
                mirror = (negated(self._domain.types[0], point[0]),)
                wanted = -values[point] if name == "odd" else values[point]
                if values.get(mirror, wanted) != wanted:
                    both = " and ".join(map(at, dict.fromkeys([mirror, point])))
                    text = f"it gives {both}, so it is not {name}"
                    self._refute(name, (mirror, point), text)
        for point in (point for point in contract.exact_at if point in results):
            self._judge_exactly(EXACT_AT, point, results[point])
        self.runs.named_inputs |= all(point in results for point in contract.exact_at)

    def _judge_exactly(self, name: str, point: Point, n: int) -> None:
        if len(self.runs.violations.get(name, ())) >= MOST_SHOWN:
            return
        output, place = self._contract.output, self._domain.text(point)
        is_right = self.reference.is_right(point, output.value(n))
        if is_right is None:
            self.runs.doubts[name] = f"the result at {place} is too close to the function to tell"
        elif not is_right:
            wanted = self.reference.wanted(point)
            self._refute(name, (point,), f"it gives {output.shown(n)} at {place}, and not {wanted}")

    def _measure(self, point: Point, n: int) -> None:
        runs, (least, most) = self.runs, self.reference.error(point, self._contract.output.value(n))
        error = size_of(least, is_bound=False)
        if error.mantissa == math.inf:
            runs.infinite.append(point)
            return
        self._bound = max(self._bound, size_of(most, is_bound=True))
        if runs.worst is None or error > self._reached:
            self._reached, runs.worst = error, point
            runs.enclosure = Enclosure(math.inf, 0, least, self._domain.text(point))
        if error.mantissa:
            runs.curve.append((float(self._domain.types[0].value(point[0])), error.log2))

    def _refute(self, name: str, inputs: tuple[Point, ...], text: str) -> None:
        found, new = self.runs.violations[name], Violation(inputs, text)
        if len(found) < MOST_SHOWN and new not in found:
            found.append(new)

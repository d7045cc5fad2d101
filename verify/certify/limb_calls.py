"""The second opinion's calls of the sampler on limbs.

Random bytes would never show a fault in a weight's low limbs. So most candidates have a uniform
that is the last to be kept, or the first to be rejected, where one wrong bit changes the sample.
"""

import random
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, cycle

from galactics.core.distributions.designs import GROUP, OUT_OF_RANGE
from galactics.core.distributions.limb_envelope import (
    PICK_BITS,
    STEP_BITS,
    from_limbs,
    normalised,
    sigmas_of,
    step_of,
    to_limbs,
)
from galactics.verify.certify.calls import Gathering, Row
from galactics.verify.certify.limb_stages import Stages
from galactics.verify.running.recordings import GUARD, Call

Picks = Sequence[Sequence[int]]
"""Those of each row, in the order of their positions."""
Sigma = tuple[int, int]
"""A mantissa and an exponent."""

_MANY, _FEW = 128, 6  # the values that are tried for a sigma, each on both sides of its weight


class LimbCalls:
    """`rows` are those of each plan."""

    def __init__(self, stages: Stages, rows: Sequence[Picks], buffered: int) -> None:
        self._stages, self._design, self._rows = stages, stages.design, rows
        self._ending, self._buffered = "_wide" if stages.design.wide else "", buffered
        self._draw = random.Random(0)

    def __iter__(self) -> Iterator[Call]:
        sampler: Gathering | None
        d, one, many = self._design, f"sample{self._ending}", f"samples{self._ending}"
        if not d.limits:
            sampler = self._gathering(d.plans[0], self._rows[0], d.head_bytes, _MANY)
            yield from sampler.calls(f"gaussian{self._ending}")
            yield from sampler.buffered_calls(one, self._buffered)
            return
        refusal = [*[0] * (d.words - 1), 2**63] if d.wide else [OUT_OF_RANGE % 2**32]
        refused = [
            Call(one, (0, 0), (), [*refusal, GUARD] if d.wide else refusal),
            Call(many, (3, 0), (), [*refusal * 3, GUARD]),
        ]
        yield from refused
        for k, sigma in enumerate(self._sigmas()):
            sampler = self._set(sigma, _FEW if k else _MANY)
            setting = Call("set_sigma", sigma, (), [int(sampler is None)])
            yield setting
            if sampler is None:
                yield from refused
            elif k:  # the single sample leaves others behind, which the next sigma must drop
                yield from sampler.calls(many, [20])
                yield from [next(sampler.buffered_calls(one, self._buffered))] if k % 4 == 1 else []
            else:
                yield from sampler.calls(many)
                yield from sampler.buffered_calls(one, self._buffered)
                yield from refused

    def _sigmas(self) -> Iterator[Sigma]:
        """Both limits and their neighbours, one sigma of each octave and of each plan, and
        arguments at the ends of their types."""
        assert self._design.limits is not None
        least, most = self._design.limits
        for octave, mantissa in (normalised(most), normalised(least)):
            yield from ((mantissa + step, octave - 63) for step in (0, 1, -1))
        first, last = step_of(least), step_of(most)
        # A stride just short of an octave meets each, and three whole octaves have every plan.
        steps = {*range(first, last, (1 << STEP_BITS) - 1), *range(first, last)[: 3 << STEP_BITS]}
        for step, shift in zip(sorted(steps), cycle((0, 1, 11, 32, 59)), strict=False):
            lower, upper = sigmas_of(step)
            octave, mantissa = normalised(lower + (upper - lower) * Fraction(self._draw.random()))
            yield mantissa >> shift, octave - 63 + shift
        yield from ((m, e) for m in (0, 1, 2**64 - 1) for e in (0, 2, 2**31 - 1, -(2**31)))

    def _set(self, sigma: Sigma, count: int) -> Gathering | None:
        """The sampler for a public sigma, if that is in range."""
        d = self._design
        size, k, offset_bits, divisor = self._stages.programs["classify"].results(*sigma)
        if not size:
            return None
        plan = list(d.plans[k])
        dividend = from_limbs([*plan[d.rate_words], plan[-1]])
        plan[d.rate_words], plan[-1] = to_limbs(dividend // divisor, d.limbs), offset_bits
        return self._gathering(plan, self._rows[k], size // GROUP, count)

    def _gathering(self, plan: Sequence[int], rows: Picks, size: int, count: int) -> Gathering:
        """A candidate draws so many bytes. The definitions take the fields past those as random."""
        d, draw = self._design, self._draw
        rest, width = d.uniform_bits - PICK_BITS, 8 * sum(d.field_bytes)
        after = width - d.uniform_bits
        tails = [0, 2**after - 1, *(draw.getrandbits(after) for _ in range(count - 2))]
        chosen = [rows[k * len(rows) // count] for k in range(count)]
        draw.shuffle(chosen)
        seeds = [row[0] << rest + after | tail for row, tail in zip(chosen, tails, strict=True)]
        candidates = [draw.getrandbits(width) for _ in range(count // 2)]
        found = self._run(plan, seeds)
        for row, tail, weight, y in zip(chosen, tails, found["weight"], found["y"], strict=True):
            threshold = from_limbs(weight) << d.uniform_bits >> d.power_point + 2 + y[-1]
            for uniform in {max(threshold - 1, 0), min(threshold, (len(row) << rest) - 1)}:
                position, low = divmod(uniform, 1 << rest)
                candidates.append((row[position] << rest | low) << after | tail)
        found = self._run(plan, candidates)
        outcomes = {
            tuple(fields): [*(value if d.wide else [value[0] % 2**32]), *kept]
            for fields, value, kept in zip(
                found["fields"], found["value"], found["kept"], strict=True
            )
        }
        drawn = [n for n, start in zip(d.field_bytes, d.field_starts, strict=True) if start < size]

        def block(wanted: int) -> tuple[int, int]:
            return min(-(-wanted // GROUP) * GROUP, d.block), GROUP

        return Gathering(lambda *fields: outcomes[fields], list(outcomes), drawn, block)

    def _run(self, plan: Sequence[int], candidates: Sequence[int]) -> dict[str, list[Row]]:
        """Every array of each candidate, which is given as all of its random bits."""
        d, widths = self._design, self._design.widths["fields"]
        total, ends = sum(widths), list(zip(accumulate(widths), widths, strict=True))
        arrays: dict[str, list[Row]] = {
            "plan": [plan] * len(candidates),
            "pick": [[bits >> total - PICK_BITS] for bits in candidates],
            "fields": [[(bits >> total - end) % 2**n for end, n in ends] for bits in candidates],
        }
        for name, stage in d.stages.items():
            program, read = self._stages.programs[name], (arrays[array] for array in stage.reads)
            runs = program.runs(
                [[x for row in rows for x in row] for rows in zip(*read, strict=True)]
            )
            columns = iter([runs[output] for output in program.outputs])
            for array in stage.writes:
                arrays[array] = list(zip(*[next(columns) for _ in d.widths[array]], strict=True))
        return arrays

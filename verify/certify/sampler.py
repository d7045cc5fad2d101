"""The certificate for a sampler that is a scan or an envelope, and the proof of its C.

The loops that call `fill` and gather the results are compared with the templates. Whatever turns
bytes into a value or a decision is proved equal to core/programs/sampler_definitions.py.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import accumulate, count, pairwise

from galactics.core.distributions.designs import (
    GROUP,
    OUT_OF_RANGE,
    SCAN_LOW_BITS,
    Envelope,
    Sampling,
    Scan,
)
from galactics.core.numbers.expression import number, parse
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.problem import PROVED, Problem
from galactics.core.programs import sampler_definitions as definitions
from galactics.core.programs.program import Core, Hazard, Operation, in_order
from galactics.core.specs.sampler import SamplerSpec
from galactics.verify.bounds.balls import UP, approximately
from galactics.verify.certify.calls import Gathering
from galactics.verify.certify.configurations import Configuration
from galactics.verify.certify.evidence import (
    ALGEBRA,
    SOLVER,
    TEMPLATE,
    Json,
    bits,
    distribution_entry,
    statistical_entry,
)
from galactics.verify.certify.judge import Judge
from galactics.verify.certify.rejections import judge_rejections
from galactics.verify.proving.cores import find_power
from galactics.verify.proving.proof import Goal, Proof
from galactics.verify.proving.samplers import EnvelopeBounds, envelope_bounds, scan_divergence
from galactics.verify.proving.solver import Bounded
from galactics.verify.reading.pointers import Pointer
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.recordings import Call
from galactics.verify.running.sampling import spread

Design = Scan | Envelope

_FIRST_INPUT = 16  # the inputs before it are a secret centre, a sigma and a sample
_WORDS = range(2**64)
_MAX_ROWS = 256
_PER_WORD = 4  # the plain C locates so many candidates in one word
_BLOCK = 128
_PUBLIC = ("gaussian", "gaussian_wide", "sample", "sample_wide", "sample_at", "init", "clear")


def judge_sampler(spec: SamplerSpec, judge: Judge) -> None:
    sampling = spec.sampling
    if spec.unchecked:
        judge.evidence.notes.append(_unchecked_note(spec))
    takes_sigma = sampling.varies if spec.unchecked else sampling.secret_centre
    design = read_design(judge, sampling, takes_sigma)
    judge.expect(design=design)
    bounds = conclude_design(judge, sampling, design, start_design(judge, design)())
    if sampling.secret_centre and isinstance(design, Envelope) and bounds:
        if not spec.unchecked:
            _prove_range(judge, sampling, design)
        judge_rejections(spec, judge.evidence, judge.primary.place("sample_at"), bounds)


def _unchecked_note(spec: SamplerSpec) -> str:
    fault = "ignores inverse_sigma"
    if spec.sampling.varies:
        fault = "takes a sigma out of range as the nearer limit"
    return (
        f"This folder is of format 1: {spec.name}_sample_at {fault}, so a wrong sigma gives wrong "
        "samples and no error. `galactics generate spec.toml --out .` writes code that returns "
        f"{spec.name.upper()}_OUT_OF_RANGE."
    )


def read_design(judge: Judge, sampling: Sampling, takes_sigma: bool = False) -> Design:
    """From the macros and the table: only a guess at what the code does, until it is proved."""
    config, evidence = judge.primary, judge.evidence
    design: Design
    if "LARGE" in config.macros and not sampling.secret_centre and not sampling.wide:
        words = config.table()
        large = judge.parameter("LARGE", range(min(len(words), _MAX_ROWS) + 1))
        design = Scan(tuple(w << SCAN_LOW_BITS * (row < large) for row, w in enumerate(words)))
        evidence.certificate["parameters"] |= {"OFFSET_BITS": "0", "LOW_BITS": str(SCAN_LOW_BITS)}
    else:
        design = _read_envelope(judge, sampling, takes_sigma)
    judge.parameter("ROWS", range(min(len(design.tails), _MAX_ROWS), len(design.tails) + 1))
    evidence.certificate["table"] = [hex(tail) for tail in design.tails]
    evidence.places |= {f"table.{j}": judge.macro_place("ROWS") for j in range(len(design.tails))}
    return design


def _read_envelope(judge: Judge, sampling: Sampling, takes_sigma: bool) -> Envelope:
    take, inverses = judge.parameter, None
    row_bits = take("ROW_BITS", range(2, 9))
    # A narrow magnitude is below that of OUT_OF_RANGE, so no sample has that value.
    narrow = range(-sampling.secret_centre, OUT_OF_RANGE.bit_length() - row_bits)
    offset_bits = take("OFFSET_BITS", range(1, 128 - row_bits) if sampling.wide else narrow)
    middle = range(1, min(46 + row_bits, 64 - offset_bits * (not sampling.wide)) + 1)
    if takes_sigma:
        least = take("LEAST_INVERSE", range(1, 2**63))
        inverses = least, take("MOST_INVERSE", range(least, 2**63))
    envelope = Envelope(
        tuple(judge.primary.table(width=16)),
        row_bits,
        offset_bits,
        take("MIDDLE_BITS", middle),
        take("LOW_BITS", range(1, 64)),
        take("RATE", _WORDS),
        take("SHIFT", range(33)),
        take("START", _WORDS),
        sampling.secret_centre,
        sampling.wide,
        inverses,
        batched=sampling.wide and judge.spec.features.lanes,
    )
    if len(envelope.starts) > 1 << row_bits or min(envelope.widths) < 1:
        raise Mismatch(f"{judge.macro_place('ROWS')}: the table must fall, and fit ROW_BITS")
    return envelope


def start_design(judge: Judge, design: Design) -> Callable[[], Proof | None]:
    """Start the proofs of its code. What waits for them gives that of its core, if it has one."""
    judge.campaign.progress("proving the sampler", 0, 0)
    goal = _power(judge, design) if isinstance(design, Envelope) else None
    power = judge.start_proof("power", goal, None) if goal else lambda: None
    if goal:
        judge.prover.cores.append(Bounded(goal.core, goal.last, 0, 0))

    def prove(config: Configuration) -> None:
        group = _Group(config, design.field_bytes)
        if isinstance(design, Scan):
            _prove_scan(group, design)
        elif goal:
            _prove_envelope(group, design, goal.core)

    configurations = judge.configurations
    code = judge.aside(lambda: list(map(prove, configurations)))
    calls = judge.aside(lambda: _calls(judge, design, goal.core if goal else None))

    def waiting() -> Proof | None:
        code()
        judge.calls += calls()
        return power()

    return waiting


def conclude_design(
    judge: Judge, sampling: Sampling, design: Design, power: Proof | None
) -> EnvelopeBounds | None:
    """Add the sampler's part of the certificate."""
    evidence, place, more = judge.evidence, judge.macro_place("ROWS"), Json()
    bounds = None
    if isinstance(design, Scan):
        with judge.at(place):
            error = scan_divergence(sampling, design)
    else:
        assert power is not None
        judge.record("power", power.goal.core, "sampler_core")
        evidence.certificate["sampler_core"]["power"] |= {
            "method": PROVED,
            "proved_bits": bits(power.worst.bound),
        }
        with judge.at(place):
            bounds = envelope_bounds(sampling, design, power.worst.bound)
        error, kept = bounds.divergence, f"{approximately(bounds.kept):.5f}"
        more["acceptance"] = {"method": PROVED, "probability": kept}
    entry = distribution_entry(
        evidence, place, "gaussian", error, error, sampling.bits, sampling.budget
    )
    if bounds and sampling.error == "statistical":
        # The distance is half the mean of |r - 1|, and a value that never comes has r = 0.
        entry |= statistical_entry(evidence, place, error / 2, sampling.bits)
        entry["greatest_ratio_bits"] = bits(bounds.excess)
        entry["cut_mass_bits"] = bits(error * error * UP)
    evidence.certificate.setdefault("distributions", {})["gaussian"] = entry | more
    for function in filter(judge.primary.has, _PUBLIC):
        proved = [ALGEBRA] * isinstance(design, Envelope) + [SOLVER]
        judge.covered(function, *proved * (function not in ("init", "clear")), TEMPLATE)
    return bounds


def _prove_range(judge: Judge, sampling: Sampling, envelope: Envelope) -> None:
    """Only the sigmas of the request and its slack give a sample, and the bounds cover those."""
    limits = sampling.inverses
    if envelope.inverses != limits:
        raise Mismatch(
            f"{judge.macro_place('LEAST_INVERSE')}: with the slack, the limits of 1 / sigma must "
            f"be {limits[0]:#x} and {limits[1]:#x}"
        )
    for config in judge.configurations:
        g = config.graph
        value, inverse = g.input(2, 32), g.input(1)
        found, hazards = config.call("checked", value, inverse)
        config.require(
            "checked", [found], [definitions.checked(g, limits, value, inverse)], hazards
        )


class _Group:
    """Symbols for the bytes of one group. `owned[i]` are the ones that belong to candidate i."""

    def __init__(self, config: Configuration, sizes: Sequence[int]) -> None:
        self.config, g, numbers = config, config.graph, count(_FIRST_INPUT)
        self.owned = [[g.input(next(numbers), 8) for _ in range(sum(sizes))] for _ in range(GROUP)]
        self.places = [g.input(next(numbers), 16) for _ in range(GROUP)]
        self.secrets = [g.input(0), g.input(1)]
        arrays = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        self._bytes = [byte for array in arrays for own in self.owned for byte in own[array]]
        # Just the size that is needed, so that any access past it is a hazard.
        self.buffer = config.array(8, len(self._bytes), self._bytes)

    def require(
        self,
        function: str,
        found: Sequence[Sequence[Operation]],
        meant: Sequence[Operation],
        hazards: Sequence[Hazard],
        steps: Sequence[Operation] = (),
        fields: Mapping[Operation, Operation] | None = None,
    ) -> None:
        """`found` has the results of equal parts of the group, and `meant` those of the first. Each
        part changes names with that one, so that one proof serves them all."""
        config, g = self.config, self.config.graph
        config.require(function, config.stored(self.buffer, 8, len(self._bytes)), self._bytes, ())
        flat = [
            x for own, place in zip(self.owned, self.places, strict=True) for x in (*own, place)
        ]
        size = len(flat) // len(found)
        parts = [flat[k : k + size] for k in range(0, len(flat), size)]

        def as_first(own: list[Operation], roots: Sequence[Operation]) -> tuple[Operation, ...]:
            pairs = list(zip(own, parts[0], strict=True))
            return g.rewritten(roots, dict(pairs) | {b: a for a, b in pairs})

        what = config.title(function)
        for own, outputs in zip(parts, found, strict=True):
            if not all(isinstance(output, Operation) for output in outputs):
                raise Mismatch(f"{what} has a result of the wrong type")
            config.prover.require_in_steps(what, as_first(own, outputs), meant, steps, fields)
        for hazard in hazards:
            used = set(in_order([hazard.condition]))
            own = next((each for each in parts if not used.isdisjoint(each)), parts[0])
            (condition,) = as_first(own, [hazard.condition])
            config.require(function, (), (), [replace(hazard, condition=condition)])

    def require_each(
        self,
        function: str,
        run: Callable[[int], tuple[list[Operation], list[Hazard]]],
        meant: Sequence[Operation],
        steps: Sequence[Operation] = (),
    ) -> None:
        runs = list(map(run, range(GROUP)))
        hazards = [hazard for _, each in runs for hazard in each]
        self.require(function, [outputs for outputs, _ in runs], meant, hazards, steps)


def _prove_scan(group: _Group, scan: Scan) -> None:
    config = group.config
    meant = [definitions.scanned(config.graph, scan, group.owned[0])]

    def draw(i: int) -> tuple[list[Operation], list[Hazard]]:
        value, hazards = config.call("draw", group.buffer, config.size(i))
        return [value], hazards

    group.require_each("draw", draw, meant)
    if config.has("draw_x16"):
        out = config.array(32, GROUP)
        _, hazards = config.call("draw_x16", out, group.buffer)
        group.require("draw_x16", [[x] for x in config.stored(out, 32, GROUP)], meant, hazards)


def _prove_envelope(group: _Group, envelope: Envelope, core: Core) -> None:
    config, g, fields = group.config, group.config.graph, dict[Operation, Operation]()
    for k, (low, high, *_) in enumerate(group.owned[:_PER_WORD]):
        unused = g.input(2 * k + 1, envelope.row_bits)
        both = g.joined([g.input(2 * k, envelope.table_bits), unused])
        fields |= {low: g.resized(both, 8), high: g.make("slice", both, value=8, width=8)}
    for function, size in (("locate", _PER_WORD), ("locate_x16", 1)):
        if config.has(function):
            meant = [definitions.located(g, envelope, x[:2]) for x in group.owned[:size]]
            places = config.array(16, GROUP)
            _, hazards = config.call(function, places, group.buffer)
            stored = config.stored(places, 16, GROUP)
            parts = [stored[k : k + size] for k in range(0, GROUP, size)]
            group.require(function, parts, meant, hazards, fields=fields)

    first = _first(group, envelope)
    meant, steps = [first.value, first.kept(core)], first.steps(core)
    group.require_each("candidate", partial(_candidate, group, envelope), meant, steps)
    if config.has("candidates_x16"):
        width = first.value.width
        value, kept = config.array(width, GROUP), config.array(8, GROUP)
        places = config.array(16, GROUP, group.places)
        _, hazards = config.call("candidates_x16", value, kept, places, group.buffer)
        found = zip(config.stored(value, width, GROUP), config.stored(kept, 8, GROUP), strict=True)
        group.require("candidates_x16", list(found), meant, hazards, steps)


def _first(group: _Group, envelope: Envelope) -> definitions.Candidate:
    return definitions.Candidate(
        group.config.graph, envelope, group.places[0], group.owned[0][2:], group.secrets
    )


def _candidate(group: _Group, envelope: Envelope, i: int) -> tuple[list[Operation], list[Hazard]]:
    config, width = group.config, 64 * envelope.words or 32
    value: Pointer = config.array(width, 1)
    arguments = value, group.places[i], group.buffer, config.size(i)
    kept, hazards = config.call("candidate", *arguments, *group.secrets * envelope.secret_centre)
    return [*config.stored(value, width, 1), kept], hazards


def _power(judge: Judge, envelope: Envelope) -> Goal:
    """The core for 2^-t on [0, 1)."""
    config, last = judge.primary, 2**64 - 1
    group = _Group(config, envelope.field_bytes)
    kept = _candidate(group, envelope, 0)[0][1]
    core = find_power(
        config.graph, config.title("candidate"), kept, _first(group, envelope).fraction
    )
    function = parse("2^-x").at(parse("x") * number(Fraction(1, 2**64)))
    problem = Problem(function, number(0), number(last), name="2^-t")
    oracle = Oracle(problem, number(1), number(1), signed=False)
    return Goal(core, oracle, last, IntegerType(64, False), -63)


def _calls(judge: Judge, design: Design, core: Core | None) -> list[Call]:
    g, has = judge.prover.graph, judge.primary.has
    # A sampler of format 1 has no OUT_OF_RANGE.
    limits = design.inverses if isinstance(design, Envelope) and has("checked") else None

    def candidate(random: Sequence[Operation], secrets: Sequence[Operation]) -> list[Operation]:
        if isinstance(design, Scan):
            return [definitions.scanned(g, design, random), g.constant(1)]
        assert core is not None
        place = definitions.located(g, design, random[:2])
        drawn = definitions.Candidate(g, design, place, random[2:], secrets)
        value = definitions.checked(g, limits, drawn.value, secrets[1]) if limits else drawn.value
        words = [g.make("slice", value, value=64 * k, width=64) for k in range(design.words)]
        return [*(words or [value]), drawn.kept(core)]

    def block(wanted: int) -> tuple[int, int]:
        """A scan draws whole groups while it can, and one more for the rest."""
        groups = max(wanted // GROUP, 1) if isinstance(design, Scan) else -(-wanted // GROUP)
        is_single = isinstance(design, Envelope) and design.wide and not design.batched
        return GROUP if is_single else min(groups * GROUP, _BLOCK), GROUP

    if has("sample_at"):
        assert isinstance(judge.spec, SamplerSpec)
        least, most = judge.spec.sampling.inverses
        secrets = (
            spread(0, 2**64 - 1, 64),
            [*spread(least, most, 16), least - 1, most + 1, 0, 2**64 - 1],
        )
        return list(
            Gathering.of(g, candidate, design.field_bytes, block, secrets).centred_calls(
                _BLOCK // 2
            )
        )
    sampler, ending = (
        Gathering.of(g, candidate, design.field_bytes, block),
        "_wide" if has("gaussian_wide") else "",
    )
    calls = list(sampler.calls(f"gaussian{ending}"))
    if has("init"):
        assert isinstance(judge.spec, SamplerSpec)
        calls += sampler.buffered_calls(f"sample{ending}", judge.spec.buffered)
    return calls

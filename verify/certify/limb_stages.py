"""Each stage of the sampler on limbs, read from every platform and lane, and proved."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial

from galactics.core.distributions.designs import GROUP
from galactics.core.distributions.limb_envelope import LIMB_BITS, PICK_BITS, LimbEnvelope
from galactics.core.numbers.expression import number, parse, polynomial
from galactics.core.numbers.problem import Problem
from galactics.core.programs.limb_definitions import LimbDefinitions
from galactics.core.programs.program import Graph, Operation, Program, in_order
from galactics.verify.bounds.balls import above, arithmetic
from galactics.verify.bounds.enclosure import enclose_error
from galactics.verify.certify.configurations import Configuration
from galactics.verify.proving.equivalence import KNOWN
from galactics.verify.proving.limb_algebra import Form, LimbAlgebra, combined, constant, product
from galactics.verify.proving.limb_bounds import StageErrors
from galactics.verify.reading.refusals import Mismatch, Refusal, Unsupported

_LANES = 4
_WORDS = 64  # more than any array has, and so the step between the numbers of their inputs
_FIRST_BYTE = 1 << 13  # the number of the input that is a group's first byte
_DEFINED = ("propose", "decide", "classify", "divide")

Arrays = Mapping[str, Sequence[Operation]]


class Stages:
    """`programs` has what each stage must compute, from the words of the arrays that it reads.
    Where a stage has no definition, that is what the user's compiler sees."""

    def __init__(self, design: LimbEnvelope, primary: Configuration) -> None:
        self.design, self._primary, self._g = design, primary, primary.graph
        self._stages = design.all_stages
        self._symbols = [_symbols(self._g, design, lane) for lane in range(_LANES)]
        own = self._symbols[0]
        definitions = LimbDefinitions(self._g, design, own)
        self.programs: dict[str, Program] = {}
        for name, stage in self._stages.items():
            outputs = (
                getattr(definitions, name)() if name in _DEFINED else self._read(primary, name)[0]
            )
            inputs = tuple(word for array in stage.reads for word in own[array])
            self.programs[name] = Program(inputs, tuple(outputs))

    def prove(self, config: Configuration) -> None:
        """That each of its functions, in each lane, computes its program."""
        for suffix in ("", "_x4") if config.has("trials_avx2") else ("",):
            self._prove_unpack(config, suffix)
            for name in self.design.stages if suffix else self._stages:
                meant, given = self.programs[name].outputs, self._given(name)
                for found in self._read(config, name, suffix):
                    for a, b in zip(found, meant, strict=True):
                        config.require(name + suffix, [a], [b], (), given)

    def _given(self, name: str) -> Operation | None:
        """`classify` gives no more offset bits than the design has."""
        if name != "propose" or not self.design.limits:
            return None
        most = self._g.constant(self.design.offset_bits + 1)
        return self._g.test("<", self._symbols[0]["plan"][-1], most)

    def _read(
        self, config: Configuration, name: str, suffix: str = ""
    ) -> list[Sequence[Operation]]:
        """The results of each lane, which changes names with the first so that one proof serves."""
        g, stage, lanes = self._g, self._stages[name], _LANES if suffix else 1
        symbols, widths = self._symbols[:lanes], self.design.widths
        given: list[list[Operation]] = []
        for array in stage.reads:
            columns = [each[array] for each in (symbols[:1] if array == "plan" else symbols)]
            given.append([g.resized(x, 64) for row in zip(*columns, strict=True) for x in row])
        sizes = [lanes * len(widths[array]) for array in stage.writes]
        written = [config.array(64, size) for size in sizes]
        read = [config.array(64, len(words), words) for words in given]
        _, hazards = config.call(name + suffix, *written, *read)
        what = config.title(name + suffix)
        for at, before in zip(read, given, strict=True):
            if config.stored(at, 64, len(before)) != before:
                raise Mismatch(f"{what} changes an array that it should only read")
        config.require(name + suffix, (), (), hazards, self._given(name))
        arrays = zip(written, sizes, strict=True)
        words = [word for at, size in arrays for word in config.stored(at, 64, size)]
        if any(op.op == "undefined" for op in in_order(words)):
            raise Mismatch(f"{what} gives a word that was never set")
        found: list[Sequence[Operation]] = []
        for lane, own in enumerate(symbols):
            names = {a: b for key in own for a, b in zip(own[key], symbols[0][key], strict=True)}
            found.append(g.rewritten(words[lane::lanes], names | {b: a for a, b in names.items()}))
        return found

    def _prove_unpack(self, config: Configuration, suffix: str) -> None:
        """A field is an array of little-endian integers, and the pick is the top of the first."""
        g, d, lanes = self._g, self.design, _LANES if suffix else 1
        random = [g.input(_FIRST_BYTE + k, 8) for k in range(GROUP * sum(d.field_bytes))]
        group = config.array(8, len(random), random)
        for first in range(0, GROUP, lanes):
            pick, fields = config.array(64, lanes), config.array(64, lanes * len(d.field_bytes))
            _, hazards = config.call(f"unpack{suffix}", pick, fields, group, config.size(first))
            meant = [
                g.joined(random[GROUP * start + size * i :][:size])
                for start, size in zip(d.field_starts, d.field_bytes, strict=True)
                for i in range(first, first + lanes)
            ]
            picks = [g.make(">>", x, value=x.width - PICK_BITS) for x in meant[:lanes]]
            found = config.stored(pick, 64, lanes) + config.stored(fields, 64, len(meant))
            words = [g.resized(x, 64) for x in (*picks, *meant)]
            config.require(f"unpack{suffix}", found, words, hazards)
        config.require(f"unpack{suffix}", config.stored(group, 8, len(random)), random, ())

    def rows(self, plan: Sequence[int]) -> list[list[int]]:
        """The picks that lead to each row, in the order of their positions in it. Every pick is
        tried, and each row must have every position from 0 on, once."""
        g, d, own = self._g, self.design, self._symbols[0]
        table = d.table_words
        words = dict(zip(own["plan"][table], map(g.constant, plan[table]), strict=True))
        program = Program(tuple(own["pick"]), g.rewritten(self.programs["locate"].outputs, words))
        what = self._primary.title("locate")
        if {op for op in program.operations if op.op == "input"} - {*program.inputs}:
            raise Mismatch(f"{what} reads a word of the plan that is not in its table")
        runs = program.runs([[pick] for pick in range(1 << PICK_BITS)])
        places = zip(*(runs[output] for output in program.outputs), strict=True)
        found = defaultdict[int, list[int]](list)
        for (row, position), pick in sorted((place, pick) for pick, place in enumerate(places)):
            if position != len(found[row]) or row != len(found) - 1 or row >> d.row_bits:
                raise Mismatch(f"{what} puts the pick {pick} at position {position} of row {row}")
            found[row].append(pick)
        return list(found.values())

    def errors(self) -> StageErrors:
        """Of the stages that multiply."""
        d, own, algebra = self.design, self._symbols[0], LimbAlgebra()
        point = LIMB_BITS * d.limbs
        number_of = partial(algebra.number, limb_bits=LIMB_BITS, point=point)
        v, y, weight = (self._limbs(algebra, name) for name in ("scale", "square", "power"))

        distance = algebra.number(own["distance"], LIMB_BITS, LIMB_BITS * d.distance_limbs)
        scaled = product(distance, number_of(own["plan"][d.rate_words]))
        scale = algebra.size(combined((number_of(v), 1), (scaled, -1)))

        # q + 1 - t = start + v^2
        exponent = combined(
            (number_of(y[-1:], point=0), 1), (constant(1), 1), (number_of(y[:-1]), -1)
        )
        start, given = number_of(own["plan"][:1], point=LIMB_BITS), number_of(own["v"])
        square = algebra.size(combined((exponent, 1), (start, -1), (product(given, given), -1)))

        total, t = number_of(weight, point=d.power_point), number_of(own["y"][:-1])
        try:
            power = _power_error(algebra, total, t)
        except Refusal as refusal:
            raise refusal.at(self._primary.place("power")) from None
        return StageErrors(scale, square, power)

    def _limbs(self, algebra: LimbAlgebra, name: str) -> Sequence[Operation]:
        """What a stage writes, once each word is known to fit the width that the next counts on."""
        (array,), limbs = self._stages[name].writes, self.programs[name].outputs
        for k, width in enumerate(self.design.widths[array]):
            if algebra.largest(limbs[k]) >> width:
                cause = f"{array}[{k}] was not proved to have at most {width} bits"
                raise Unsupported(cause).at(self._primary.place(name))
        return limbs


def _symbols(g: Graph, design: LimbEnvelope, lane: int) -> Arrays:
    """All lanes share the plan."""
    found = {}
    for k, (array, widths) in enumerate(design.widths.items()):
        first = _WORDS * (_LANES * k + (0 if array == "plan" else lane))
        found[array] = [g.input(first + j, width) for j, width in enumerate(widths)]
    return found


def _power_error(algebra: LimbAlgebra, total: Form, t: Form) -> float:
    """2^t is at least 1, so what rounding adds is a bound on its relative error too."""
    coefficients, rounding = algebra.polynomial(total, t)
    key, ball = ("2^t", *coefficients), arithmetic().ball
    if key not in KNOWN:
        found = enclose_error(Problem(parse("2^x"), number(0), number(1)), polynomial(coefficients))
        KNOWN[key] = Fraction(found.bound) * Fraction(2) ** found.scale if found.is_bounded else 1
    return above(ball(KNOWN[key] + rounding))

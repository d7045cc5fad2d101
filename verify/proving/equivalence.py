"""Proof that code which was read computes what it should, for every input."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from galactics.core.programs.program import Graph, Hazard, Operation, Program, identity, in_order
from galactics.core.programs.semantics import HELPERS, MOST_INDEX, MOST_SHIFT
from galactics.verify.proving.lanes import are_zero
from galactics.verify.proving.solver import Bounded, witness
from galactics.verify.reading.pointers import Value
from galactics.verify.reading.reader import Reader
from galactics.verify.reading.refusals import Mismatch, Refusal, Unsupported

_SAMPLES = 24
# The operand that a helper's meaning limits, and its largest value.
_LIMITS = {"shift_right": (1, MOST_SHIFT), "pick2": (0, MOST_INDEX), "pick4": (0, MOST_INDEX)}
_HELPER_INPUTS = 1 << 20  # numbers for inputs that no function's own argument has
_STEP_INPUTS = 1 << 19
KNOWN: dict[object, Any] = {}
"""What this process has proved. The same question comes from each lane, platform and folder."""


def samples(inputs: Sequence[Operation], count: int = _SAMPLES) -> list[list[int]]:
    """Values of every size, and their complements. They find most faults before the solver does."""
    draw = random.Random(0)
    return [
        [
            draw.getrandbits(draw.choice([x.width, draw.randint(0, x.width)])) ^ -(k % 4 == 3)
            for x in inputs
        ]
        for k in range(count)
    ]


class Prover:
    """`cores` are those that the algebra has bounded so far."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.cores: list[Bounded] = []

    def once(self, question: object, prove: Callable[[], object]) -> None:
        """`question` must hold all that the proof depends on, apart from the cores."""
        keys: list[tuple[object, ...]] = [(question,)]
        for each in self.cores:  # what was proved with fewer of them still stands
            keys.append((*keys[-1], each.identity))
        if not any(key in KNOWN for key in keys):
            KNOWN[keys[-1]] = prove()

    def possible(self, condition: Operation) -> bool:
        return witness(condition) is not None

    def require(
        self,
        what: str,
        found: Sequence[Operation],
        meant: Sequence[Operation],
        hazards: Sequence[Hazard] = (),
        given: Operation | None = None,
    ) -> None:
        """Raise unless each of `found` always equals its partner, with no hazard on the way.

        `given` is a condition that the caller knows always to be met.
        """
        g, faults = self.graph, list(hazards)
        for a, b in zip(found, meant, strict=True):
            if not isinstance(a, Operation) or a.width != b.width:
                raise Mismatch(f"{what} has a result of the wrong type")
            if a is not b:
                cause = "its result is not what it should be"
                faults.append(Hazard(g.inverse(g.test("==", a, b)), cause, ""))
        if given:
            faults = [replace(f, condition=g.make("&", f.condition, given)) for f in faults]
        wrong = reduce(lambda a, b: g.make("|", a, b.condition), faults, g.constant(0, 1))
        if wrong is not g.constant(0, 1):
            self.once(identity([wrong]), lambda: self._rule_out(what, wrong, faults))

    def require_in_steps(
        self,
        what: str,
        found: Sequence[Operation],
        meant: Sequence[Operation],
        steps: Sequence[Operation],
        fields: Mapping[Operation, Operation] | None = None,
    ) -> None:
        """The same, much faster where the code passes through the `steps` of its meaning, or
        works on narrow numbers side by side. `fields` puts each input together from those."""
        g = self.graph
        if fields and [a.width for a in found] == [b.width for b in meant]:
            gaps = g.rewritten(
                (g.make("-", a, b) for a, b in zip(found, meant, strict=True)), fields
            )
            if (key := ("lanes", identity(gaps))) not in KNOWN:
                KNOWN[key] = are_zero(g, gaps)
            if KNOWN[key]:
                return

        def prove(a: Operation, b: Operation) -> None:
            try:
                self._sweep(what, a, b, steps)
            except Refusal:  # perhaps only on values that a step cannot have
                self.require(what, [a], [b])

        for pair in zip(found, meant, strict=True):
            self.once(identity(pair), partial(prove, *pair))

    def _sweep(
        self, what: str, found: Operation, meant: Operation, steps: Sequence[Operation]
    ) -> None:
        """Find each step in the code by its values, and prove that it is that step. Both then
        become a new input: what holds for any value of it holds for those that it has."""
        g, passed = self.graph, set(in_order([meant]))
        left = [step for step in steps if step in passed]
        while left:
            inputs = [x for x in in_order([found, meant]) if x.op == "input"]
            program, draw = Program(tuple(inputs), (found, meant)), random.Random(0)
            even = [[draw.getrandbits(x.width) for x in inputs] for _ in range(_SAMPLES)]
            runs, step = program.runs([*samples(inputs), *even]), left.pop(0)
            alike = (op for op in in_order([found]) if op.width == step.width)
            twin = next((op for op in alike if runs[op] == runs.get(step)), None)
            if twin is not None:
                self.require(what, [twin], [step])
                anything = g.input(_STEP_INPUTS + len(left), step.width)
                anything = g.make("&", anything, g.constant(step.possible_bits, step.width))
                replaced = {twin: anything, step: anything}
                found, meant, *left = g.rewritten([found, meant, *left], replaced)
        self.require(what, [found], [meant])

    def _rule_out(self, what: str, wrong: Operation, faults: list[Hazard]) -> None:
        inputs = tuple(x for x in in_order([wrong]) if x.op == "input")
        program = Program(inputs, (), tuple(faults))
        _refute(what, program, samples(inputs))
        try:
            model = witness(wrong, self.cores)
        except Unsupported as error:
            raise Unsupported(f"{what} was not proved: {error}") from None
        if model is not None:
            _refute(what, program, [[model.get(x, 0) for x in inputs]])
            raise Unsupported(f"{what} was not proved, and no input was found on which it is wrong")


def _refute(what: str, program: Program, arguments: Sequence[Sequence[int]]) -> None:
    values = program.runs(arguments)
    for fault in program.hazards:
        if any(values[fault.condition]):
            raise Mismatch(
                f"{what} is wrong: {fault.cause}{f' at {fault.place}' * bool(fault.place)}"
            )


class Helpers:
    """Recognises the helpers of emitted C by what they compute, whatever their names and formulas.

    A call of one then reads as a single operation, about which the algebra knows more than it could
    work out from the bits. A function on vectors must do the same in each lane.
    """

    def __init__(self, reader: Reader, prover: Prover) -> None:
        self._reader, self._prover, self._graph = reader, prover, reader.graph
        self._known: dict[str, str | None] = {}
        reader.summary = self._summary

    def _summary(self, name: str, args: list[Value]) -> Value:
        if name not in self._known:
            self._known[name] = None  # while it is being read
            leaks = dict(self._reader.leaks)
            self._known[name] = self._recognise(name)
            if self._known[name] is None:  # it is read again, and its arguments may be public
                self._reader.leaks = leaks
        op = self._known[name]
        if op in _LIMITS:  # where its meaning is not specified, it must not be folded by it
            limited = args[_LIMITS[op][0]]
            lanes = limited if isinstance(limited, tuple) else (limited,)
            if any(
                x.op == "constant" and x.value > _LIMITS[op][1]
                for x in self._graph.without_barriers(lanes)
            ):
                return None
        return op and self._applied(op, args)

    def _applied(self, op: str, args: list[Value]) -> Value:
        if not isinstance(args[0], tuple):
            return self._graph.make(op, *args)
        lanes = [a if isinstance(a, tuple) else (a,) * len(args[0]) for a in args]
        return tuple(self._graph.make(op, *lane) for lane in zip(*lanes, strict=True))

    def _recognise(self, name: str) -> str | None:
        g, reader = self._graph, self._reader
        if not (place := reader.module.functions[name].place):  # a library's
            return None
        kinds = [kind for _, kind in reader.body(name).parameters]
        words = all((k.members[0][1] if k.kind == "vector" else k).width == 64 for k in kinds)
        if (
            len(kinds) not in (1, *HELPERS)
            or not words
            or {k.count for k in kinds} - {0, kinds[0].count}
        ):
            return None
        lanes = [
            tuple(g.input(_HELPER_INPUTS + 8 * k + lane) for lane in range(kind.count or 1))
            for k, kind in enumerate(kinds)
        ]
        args = [x if kind.count else x[0] for x, kind in zip(lanes, kinds, strict=True)]
        outer = reader.hazards, reader.path, g.place
        reader.hazards, reader.path = {}, g.constant(1, 1)
        try:
            result, hazards = reader.call(name, args), list(reader.hazards.values())
        except Unsupported:
            return None
        finally:
            reader.hazards, reader.path, g.place = outer
        results = result if isinstance(result, tuple) else (result,)
        if [result] == args:
            raise Mismatch(
                f"{place} gives back its argument with no barrier, so a compiler may branch on a "
                "secret mask."
            )
        if (
            len(kinds) == 1
            or len(results) != len(lanes[0])
            or not all(isinstance(x, Operation) for x in results)
        ):
            return None
        return next(
            (op for op in HELPERS[len(kinds)] if self._is(op, results, lanes, hazards)), None
        )

    def _is(
        self,
        op: str,
        results: tuple[Operation, ...],
        lanes: list[tuple[Operation, ...]],
        hazards: list[Hazard],
    ) -> bool:
        g, limited = self._graph, {}
        if op in _LIMITS:
            operand, most = _LIMITS[op]
            limited = {x: g.make("&", x, g.constant(most)) for x in lanes[operand]}
        try:
            for k, result in enumerate(results):
                # Each lane is asked with the inputs of the first, so that one proof serves all.
                swap = {x[k]: x[0] for x in lanes if x[1:]} | {x[0]: x[k] for x in lanes if x[1:]}
                meant = g.make(op, *(x[k % len(x)] for x in lanes))
                roots = g.rewritten(
                    g.without_barriers([result, meant, *(h.condition for h in hazards)]), limited
                )
                found, meant, *conditions = g.rewritten(roots, swap)
                self._prover.require(op, [found], [meant], [Hazard(c, "", "") for c in conditions])
        except Refusal:
            return False
        return True

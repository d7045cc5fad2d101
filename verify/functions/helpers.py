"""Recognising the helpers of a function's code by what they compute.

A helper is read once on fresh symbols, and proved to be one operation on whole words, such as the
high half of a product. Each call of it then reads as that operation. A function that is not
recognised is simply read where it is called.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from galactics.core.programs.program import Graph, Hazard, Operation, Program, identity
from galactics.core.programs.semantics import signed
from galactics.verify.functions.limbs import are_equal
from galactics.verify.proving.equivalence import KNOWN, Prover, samples
from galactics.verify.reading.llvm import Type
from galactics.verify.reading.pointers import Object, Pointer, Value, moved
from galactics.verify.reading.reader import Reader
from galactics.verify.reading.refusals import Refusal

_FIRST_INPUT = 1 << 20  # which no function's own argument has
_LIMB = Type("int", 4, 1, 32)
_LONGEST = 256  # bytes of a word
# A helper that looks at addresses might tell fresh arrays from those of a real call.
_ADDRESSES = re.compile(r"\bicmp (\w+ )+ptr\b|\bptrtoint\b")


@dataclass(frozen=True)
class _Meaning:
    """The second output of `program` says whether its first is specified. `arrays` are those on
    which the helper was read, which show as what types it accesses them."""

    program: Program
    arrays: Sequence[Object]


class Helpers:
    """A helper takes numbers and whole arrays. If it returns nothing, its first array is its
    result. Beside arrays, a constant is a length or a shift, for which it is proved anew."""

    def __init__(self, reader: Reader, prover: Prover) -> None:
        self._reader, self._prover, self._graph = reader, prover, reader.graph
        self._known: dict[object, _Meaning | None] = {}
        self._subject: str | None = None
        self._within: list[str] | None = None
        reader.summary = self._summary

    def _summary(self, name: str, args: list[Value]) -> Value:
        reader, g = self._reader, self._graph
        if self._within is not None:
            self._within.append(name)
            return None
        if not reader.module.functions[name].place:  # a library's
            return None
        self._subject = self._subject or name
        arrays = [arg for arg in args if isinstance(arg, Pointer)]
        if name == self._subject or not all(map(self._is_plain, args)):
            return None
        is_void = bool(re.search(r"\bvoid @", reader.module.functions[name].header))
        out = args[0] if is_void and arrays and args[0] is arrays[0] else None
        if (is_void and not out) or (out and any(p.target is out.target for p in arrays[1:])):
            return None
        shapes = [_shape(arg, bool(arrays)) for arg in args]
        data = [a for a, shape in zip(args, shapes, strict=True) if shape[0] != "constant"]
        if not 1 <= len(data) - is_void <= 2:
            return None
        if (key := (name, *shapes)) not in self._known:
            self._known[key] = self._recognise(name, args, shapes, is_void)
        meaning = self._known[key]
        if meaning is None or not all(map(_takes_types, arrays, meaning.arrays)):
            return None
        result, is_specified = g.adopted(meaning.program, map(self._word, data[is_void:]))
        reader.hazard(g.inverse(is_specified), "a shift by too much, or the leading zeros of 0")
        if out is None:
            return result
        # Behind a barrier its limbs stay slices of one word, which join up again when loaded.
        self._put(out, g.barrier(result))
        return out  # which nothing uses, but None would have the call read again

    def _is_plain(self, arg: Value) -> bool:
        if not isinstance(arg, Pointer):
            return isinstance(arg, Operation)
        target = arg.target
        if target is None or arg.offset or arg.indices or self._reader.memory.is_dead(arg):
            return False
        is_whole = arg.member is None or arg.member.size == target.size
        return is_whole and 0 < target.size <= _LONGEST and not target.size % 4

    def _word(self, arg: Value) -> Operation:
        if isinstance(arg, Operation):
            return arg
        load = self._reader.memory.load
        return self._graph.joined(
            load(moved(arg, at), _LIMB) for at in range(0, arg.target.size, 4)
        )

    def _put(self, array: Pointer, word: Operation) -> None:
        for at in range(0, word.width // 8, 4):
            limb = self._graph.make("slice", word, value=8 * at, width=32)
            self._reader.memory.put(moved(array, at), limb, 4)

    def _recognise(
        self, name: str, args: list[Value], shapes: Sequence[tuple[object, ...]], is_void: bool
    ) -> _Meaning | None:
        reader, g = self._reader, self._graph
        fresh, inputs, constants = list[Value](), list[Operation](), list[int]()
        for k, (arg, shape) in enumerate(zip(args, shapes, strict=True)):
            if shape[0] == "constant":
                fresh.append(arg)
                constants.append(signed(arg.value, arg.width))
            elif isinstance(arg, Operation):
                inputs.append(g.input(_FIRST_INPUT + len(inputs), arg.width))
                fresh.append(inputs[-1])
            else:
                fresh.append(reader.memory.allocate(arg.target.size, align=arg.target.align))
                if k or not is_void:
                    inputs.append(g.input(_FIRST_INPUT + len(inputs), 8 * arg.target.size))
                    self._put(fresh[-1], inputs[-1])
        arrays = [arg.target for arg in fresh if isinstance(arg, Pointer) and arg.target]
        outer = reader.hazards, reader.path, dict(reader.leaks), g.place
        reader.hazards, reader.path, self._within = {}, g.constant(1, 1), [name]
        try:
            with reader.memory.watching(lambda pointer: pointer.target in arrays) as footprint:
                result = reader.call(name, fresh)
            result = self._word(fresh[0]) if is_void else result
            reader.require_set([result] if isinstance(result, Operation) else [])
            hazards, called, has_leak = list(reader.hazards), self._within, reader.leaks != outer[2]
        except Refusal:
            return None
        finally:
            reader.hazards, reader.path, reader.leaks, g.place = outer
            self._within = None
            for target in arrays:
                reader.memory.free(target)
        lines = (line for each in {*called} for line in reader.module.functions[each].lines)
        if (
            has_leak
            or not isinstance(result, Operation)
            or {target for target, _ in footprint.written} - {*arrays[:is_void]}
            or any(map(_ADDRESSES.search, lines))
        ):
            return None
        result, *hazards = g.without_barriers([result, *hazards])
        for meant, given in _meanings(g, inputs, constants, result.width):
            if self._is(inputs, result, meant, given, hazards):
                return _Meaning(Program(tuple(inputs), (meant, given)), arrays)
        return None

    def _is(
        self,
        inputs: Sequence[Operation],
        found: Operation,
        meant: Operation,
        given: Operation,
        hazards: Sequence[Operation],
    ) -> bool:
        if (key := ("helper", identity([found, meant, given, *hazards]))) not in KNOWN:
            draw = random.Random(0)
            even = [[draw.getrandbits(x.width) for x in inputs] for _ in range(4)]
            short = [[*each[:-1], each[-1] % 64] for each in even]
            program = Program(tuple(inputs), (found, meant, given))
            runs = program.runs([*samples(inputs, 8), *even, *short])
            rows = zip(runs[found], runs[meant], runs[given], strict=True)
            KNOWN[key] = all(a == b for a, b, counts in rows if counts)
            if KNOWN[key]:
                g = self._graph
                differs = [] if are_equal(found, meant) else [g.inverse(g.test("==", found, meant))]
                faults = [Hazard(g.make("&", given, each), "", "") for each in (*differs, *hazards)]
                try:
                    self._prover.require("a helper", [], [], faults)
                except Refusal:
                    KNOWN[key] = False
        return bool(KNOWN[key])


def _shape(arg: Value, has_arrays: bool) -> tuple[object, ...]:
    if isinstance(arg, Pointer) and arg.target:
        return "array", arg.target.size, arg.target.align
    if has_arrays and arg.op == "constant":
        return "constant", arg.value, arg.width
    return "number", arg.width


def _takes_types(array: Pointer, model: Object) -> bool:
    """Record the helper's accesses for the rule of strict aliasing, unless they would break it."""
    assert array.target is not None
    return all(array.target.types.setdefault(at, kind) == kind for at, kind in model.types.items())


def _meanings(
    g: Graph, inputs: Sequence[Operation], constants: Sequence[int], width: int
) -> Iterator[tuple[Operation, Operation]]:
    """Each operation that a helper on these might be, with the condition under which it is."""
    a, b, always = inputs[0], inputs[-1], g.constant(1, 1)
    if len(inputs) == 1:
        extended = g.resized(a, max(a.width, width), signed=True)
        for k in dict.fromkeys([0, *reversed(constants), *(-each for each in constants)]):
            if (constants or a.width != width or a.width > 64) and abs(k) <= 8 * _LONGEST:
                moved_by = g.make("sar" if k >= 0 else "<<", extended, value=abs(k))
                yield g.resized(moved_by, width), always
        if width == 32:
            is_zero = g.test("==", a, g.constant(0, a.width))
            yield g.resized(g.make("clz", a), width), g.inverse(is_zero)
    elif a.width == width:
        if b.width <= width:
            product = g.make("*", *(g.resized(x, width + b.width, signed=True) for x in (a, b)))
            yield g.make("slice", product, value=b.width, width=width), always
        if b.width == width > 64:
            yield from ((g.make(op, a, b), always) for op in "+-&^")
        if b.width == 32 < width:
            is_short = g.test("<", b, g.constant(width, 32))
            yield from ((g.make(op, a, g.resized(b, width)), is_short) for op in ("shl", "ashr"))

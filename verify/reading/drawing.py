"""The reader, with a sampler's generators replaced by fresh inputs."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.rounds import Draw
from galactics.verify.reading.llvm import Instruction, Module, Words
from galactics.verify.reading.pointers import UNSET, Choice, Object, Pointer, Value, moved, targets
from galactics.verify.reading.reader import Reader
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.symbols import Symbols
from galactics.verify.reading.syntax import Syntax
from galactics.verify.running.replacing import Generator

MAX_INPUTS = 1 << 16
_MAX_CALL_DEPTH = 100
_CONTEXT_BYTES = 1 << 20  # as in check/replay.c.j2
_CONTEXT = "@galactics_context"
_CALLBACK = Generator("fill", {"@galactics_callback": ""}, buffer=-2, status=0)
_INDIRECT_CALL = re.compile(r"\b(call|invoke) [^@(]*%[\w.]+ ?\(")
_GENERATORS_STATE = "the sampler uses what it has handed to a generator, which may have changed it"


class HandedOver(Exception):
    """A generator was given these global variables. They may have been read by then, so the reading
    must start again, with them among the `foreign` ones."""

    def __init__(self, names: set[str]) -> None:
        self.names = names


class DrawingReader(Reader):
    """`draws` number the callback as generator 0, and the others from 1.

    `forgotten` has the unknown values that were put in the place of others, by cause and place.
    `depth` is that of the calls. A `foreign` variable is a generator's, so the sampler may pass
    on its address, and do nothing else with it.
    """

    def __init__(
        self,
        module: Module,
        syntax: Syntax | None,
        graph: Graph,
        possible: Callable[[Operation], bool],
        generators: Sequence[Generator],
        foreign: set[str],
    ) -> None:
        super().__init__(module, syntax, graph, possible)
        self.draws: list[Draw] = []
        self.forgotten: dict[tuple[str, str], set[Operation]] = {}
        self.input_count = self.depth = 0
        self._generators = [_CALLBACK, *generators]
        self._numbers = {
            name: k for k, each in enumerate(self._generators) for name in each.symbols
        }
        self._handed: dict[Pointer | Choice, None] = {}
        self._links = Symbols(module)
        self._foreign = {
            name: self.memory.allocate(_CONTEXT_BYTES, name)
            for name in (_CONTEXT, *sorted(foreign | self._variables_behind(self._numbers)))
        }

    def may_draw(self, instruction: Instruction) -> bool:
        if instruction.words[0] != "call":
            return False
        names = self._links.reached(word for word in instruction.words if word[0] == "@")
        texts = [" ".join(instruction.words), *map(self._links.text, names)]
        return not names.isdisjoint(self._numbers) or any(map(_INDIRECT_CALL.search, texts))

    def forget(self, target: Object, at: int, size: int, cause: str) -> None:
        unknown = self.graph.undefined(8 * size)
        self.forgotten.setdefault((cause, self.graph.place), set()).add(unknown)
        self.memory.overwrite(self.memory.objects[target], at, size, unknown)

    def screen(self, name: str) -> None:
        """No run can settle a sampler, so its first refusal is as good as any."""

    def call(self, name: str, args: list[Value]) -> Value:
        if self.depth == _MAX_CALL_DEPTH:
            raise OutOfReach("a recursion with no bound in sight")
        before = len(self.draws)
        self.depth += 1
        try:
            if self.depth > 1:
                result = super().call(name, args)
            else:
                with self.memory.watching(self._refuse_foreign):
                    result = super().call(name, args)
        finally:
            self.depth -= 1
        self._check_promise(self.body(name).promise, before)
        return result

    def invoke(self, callee: Value, args: list[Value], promise: str = "") -> Value:
        before = len(self.draws)
        result = super().invoke(callee, args, promise)
        self._check_promise(promise, before)
        return result

    def _check_promise(self, promise: str, draws_before: int) -> None:
        """A compiler may merge two such calls, and they would then share their randomness."""
        if promise and len(self.draws) > draws_before:
            raise Unsupported(f"a function that is declared {promise}, and draws random bits")

    def _refuse_foreign(self, pointer: Pointer) -> bool:
        name = pointer.target.name if pointer.target else ""
        if name == _CONTEXT:
            raise Unsupported(
                'the sampler itself uses its "context", which is only for the generator. '
                "Audit a wrapper that sets it up"
            )
        if name in self._foreign:
            raise Unsupported(f"the variable {name[1:]}, which a generator may change")
        return False

    def _define(self, name: str) -> Pointer:
        if name in self._foreign:
            return self._foreign[name]
        if (number := self._numbers.get(name)) is None:
            return super()._define(name)
        return Pointer(Object(name, 0, function=partial(self._draw, number, name)))

    def _draw(self, number: int, symbol: str, *args: Value) -> Value:
        g, generator, others = self.graph, self._generators[number], list(args)
        result: Value
        if generator.buffer is None:
            (word,) = self._fresh(number, generator.bits, 1)
            result = g.resized(word, self._returned_width(symbol))
        else:
            position = len(args) + generator.buffer
            out, size = args[position : position + 2] if position >= 0 else (None, None)
            if not (isinstance(out, Pointer | Choice) and isinstance(size, Operation)):
                raise Unsupported("a call of a generator with arguments of other types")
            if size.op != "constant":
                raise OutOfReach("a number of random bytes that depends on earlier ones")
            del others[position]
            status = generator.status
            result = None if status is None else g.constant(status, self._returned_width(symbol))
        self._handed |= dict.fromkeys(each for each in others if isinstance(each, Pointer | Choice))
        for pointer in list(self._handed):  # a generator may have kept any of them
            self._lose(pointer)
        if generator.buffer is not None:
            for k, byte in enumerate(self._fresh(number, 8, size.value)):
                self.memory.put(moved(out, k), byte, 1)
        return result

    def _fresh(self, generator: int, width: int, count: int) -> tuple[Operation, ...]:
        first, self.input_count = self.input_count, self.input_count + count
        if self.input_count > MAX_INPUTS:
            raise OutOfReach(f"more than {MAX_INPUTS} random words and bytes in one round")
        inputs = tuple(self.graph.input(k, width) for k in range(first, self.input_count))
        self.draws.append(Draw(generator, inputs, self.path))
        self._effects += 1
        return inputs

    def _lose(self, pointer: Pointer | Choice) -> None:
        """Forget all that a generator could write through one of its arguments."""
        for target in targets(pointer):
            member = pointer.member if isinstance(pointer, Pointer) else None
            first, end = 0, target.size
            if member and not member.indices:
                first, end = member.start, member.start + member.size
            cells = self.memory.objects.get(target, {})
            if names := self._variables_behind([target.name]) - self._foreign.keys():
                raise HandedOver(names)
            for at, (value, size) in list(cells.items()):
                if not first - size < at < end or value is UNSET:
                    continue
                if not isinstance(value, Operation):
                    cells[at] = UNSET, size
                    self._handed[value] = None
                    self._lose(value)
                elif value.op != "undefined":
                    self.forget(target, at, size, _GENERATORS_STATE)

    def _returned_width(self, symbol: str) -> int:
        words = self.module.words(self.module.prototypes[symbol])
        return self.module.type(Words([words[words.index(symbol) - 1]])).width

    def _variables_behind(self, names: Iterable[str]) -> set[str]:
        return self._links.reached(names) & {*self.module.variables}

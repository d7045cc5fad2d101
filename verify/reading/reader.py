"""From any integer function to a straight-line program, by running it on symbols.

Calls are followed, loops are unrolled, and constant tables are read. Both sides of a branch on a
symbol are run as far as the block where they meet again, and what they left is then joined by
selections. Each way to reach undefined behaviour becomes a hazard of the program.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, reduce
from operator import and_

from galactics.core.programs.program import Graph, Hazard, Operation, in_order
from galactics.verify.reading import floating
from galactics.verify.reading.bodies import EXIT, Block, Body
from galactics.verify.reading.instructions import Decoder, Registers, fits
from galactics.verify.reading.intrinsics import intrinsic
from galactics.verify.reading.llvm import NAME, Module
from galactics.verify.reading.memory import Memory
from galactics.verify.reading.pointers import Object, Pointer, Value
from galactics.verify.reading.refusals import NoReturn, OutOfReach, Unsupported
from galactics.verify.reading.sequencing import FOOTPRINTS
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.taint import NEVER_SET, Taint
from galactics.verify.reading.understood import LIBRARY

MAX_BLOCKS = 400_000
_COMBINING = ("&", "|", "^", "*", "shl", "lshr", "ashr")
_TRANSFERS = ("memcpy", "memmove", "memset")


class Reader:
    """`possible` says whether a condition can be met, which is how a loop on a symbol ends.
    `syntax` is what clang's tree adds to a module of C or C++.

    `summary` may give a function's result without running it. `paths` are the conditions under
    which each way of a branch is taken. `leaks` has, by place, what would let time depend on a
    symbol. Where `combined` is kept, it has the place of each bitwise operation, shift and product
    of scalars, and what the code hides from the optimiser passes through a barrier.
    `floating` reads floating point, or is the refusal that it meets.
    """

    max_nesting = 140  # of calls, and of branches on symbols, a loop's among them

    def __init__(
        self,
        module: Module,
        syntax: Syntax | None,
        graph: Graph,
        possible: Callable[[Operation], bool],
    ) -> None:
        self.module, self.syntax, self.graph, self.possible = module, syntax, graph, possible
        self.memory = Memory(graph, self.hazard, self.leak)
        self.hazards: dict[Operation, Hazard] = {}
        self.leaks: dict[str, str] = {}
        self.paths: list[Operation] = []
        self.summary: Callable[[str, list[Value]], Value] = lambda name, args: None
        self.path = self._always = graph.constant(1, 1)
        self.blocks_left = MAX_BLOCKS
        self.combined: dict[Operation, str] | None = None
        self.floating: floating.FloatingPoint | Unsupported = OutOfReach("floating point")
        self._symbols: dict[str, Pointer] = {}
        self._bodies: dict[str, Body] = {}
        self._nesting: list[object] = []
        self._effects = 0  # hazards and branches on symbols, whose meaning depends on the path

    def hazard(self, condition: Operation, cause: str) -> None:
        if condition.op != "constant" or condition.value:
            condition, self._effects = self.graph.make("&", self.path, condition), self._effects + 1
            self.hazards.setdefault(condition, Hazard(condition, cause, self.graph.place))

    def floats(self) -> floating.FloatingPoint:
        if isinstance(self.floating, Unsupported):
            raise self.floating
        return self.floating

    def leak(self, cause: str) -> None:
        self.leaks.setdefault(self.graph.place, cause)
        self._effects += 1

    def hidden(self, value: Value) -> Value:
        if isinstance(value, tuple):
            return tuple(map(self.hidden, value))
        is_kept = self.combined is not None and isinstance(value, Operation)
        return self.graph.barrier(value) if is_kept else value

    def combining(self, result: Operation) -> Operation:
        if self.combined is not None and result.op in _COMBINING and result.width > 1:
            self.combined.setdefault(result, self.graph.place)
        return result

    def require_set(self, results: Sequence[Operation]) -> None:
        """Add the hazard that a result, or the way that a branch takes, comes from a value which
        was never set."""
        roots = [*results, *self.paths]
        if all(op.op != "undefined" for op in in_order(roots)):
            return
        unset = Taint(self.graph)
        for root in roots:
            self.graph.place = root.place or self.graph.place
            self.hazard(unset(root), NEVER_SET)

    def symbol(self, name: str) -> Pointer:
        if name not in self._symbols:
            self._symbols[name] = self._define(name)
        return self._symbols[name]

    def body(self, name: str) -> Body:
        if name not in self._bodies:
            function = self.module.functions[name]
            try:
                self._bodies[name] = Body(self, function, self.syntax)
            except Unsupported as error:
                raise error.at(function.place) from None
        return self._bodies[name]

    def screen(self, name: str) -> None:
        """Refuse whatever is not understood in all the code that a function may reach, without
        running it."""
        places, names = {name: ""}, [name]
        for each in names:
            try:
                with suppress(OutOfReach):
                    self.symbol(each)
            except Unsupported as error:
                raise error.at(places[each]) from None
            found = dict.fromkeys(re.findall(NAME, self.module.globals.get(each, "")), places[each])
            for block in self.body(each).live_blocks() if each in self.module.functions else ():
                for refusal in block.refusals:
                    if not isinstance(refusal, OutOfReach):
                        raise refusal.at(places[each])
                found |= {word: place or places[each] for word, place in block.names.items()}
            new = [
                word
                for word in found
                if word[0] == "@" and word[:6] != "@llvm." and word not in places
            ]
            names += new
            places |= {word: found[word] for word in new}

    def call(self, name: str, args: list[Value]) -> Value:
        """Run a function, whose name begins with @."""
        body, before, place = self.body(name), set(self.memory.objects), self.graph.place
        kinds = [kind for _, kind in body.parameters]
        if len(args) != len(kinds) or not all(map(fits, args, kinds)):
            raise Unsupported("a call of a function that is defined with another type")
        registers = {key: arg for (key, _), arg in zip(body.parameters, args, strict=True)}
        registers[FOOTPRINTS] = {}
        for key, size in body.promised_sizes.items():
            self.memory.each(registers[key], partial(self._check_size, size))
        with ExitStack() as promises:
            for key in body.restricted:
                registers[key] = promises.enter_context(self.memory.restricting(registers[key]))
            if body.promise:
                promises.enter_context(
                    self.memory.promising(body.promise, self._result(name, args))
                )
            with self._nested(name):
                self._run(body, registers, next(iter(body.blocks)), EXIT)
            self.graph.place = place
        if len(self.memory.objects) > len(before):
            for target in self.memory.objects.keys() - before:
                self.memory.free(target)
        if "result" not in registers:
            raise NoReturn("it never returns").at(place or self.module.functions[name].place)
        return registers["result"]

    def _check_size(self, size: int, pointer: Pointer) -> Pointer:
        self.memory.hazard(self.graph.constant(pointer.target is None, 1), "a null pointer")
        self.memory.check_inside(pointer, size)
        return pointer

    def invoke(self, callee: Value, args: list[Value], promise: str = "") -> Value:
        if isinstance(callee, str):
            name = callee.removeprefix("@").removeprefix("llvm.")
            function, is_float = name.partition(".")[0], floating.INTRINSIC.fullmatch(name)
            for own in floating.functions_behind(name) if is_float else [function]:
                if f"@{own}" in self.module.functions and (is_float or own in (*_TRANSFERS, "abs")):
                    raise Unsupported(f"a {own} of the code's own, which a compiler may pass over")
            if is_float:
                return self.floats().intrinsic(name, args)
            if function in _TRANSFERS:
                self.memory.transfer(function, *args[:3])
                return args[0]
            return intrinsic(self.graph, name, args, self.hazard)
        if not (isinstance(callee, Pointer) and callee.target and callee.target.function):
            raise OutOfReach("a call through a pointer")
        if not promise:
            return callee.target.function(*args)
        with self.memory.promising(promise, self._result(callee.target.name, args)):
            return callee.target.function(*args)

    def _result(self, name: str, args: list[Value]) -> Object | None:
        """The caller's object in which a function makes the struct that it returns."""
        function = self.module.functions.get(name)
        return (
            getattr(args[0], "target", None) if function and " sret(" in function.header else None
        )

    @property
    def _sums(self) -> int:
        return 0 if isinstance(self.floating, Unsupported) else self.floating.sums

    def _define(self, name: str) -> Pointer:
        module, results = self.module, dict[tuple[Value, ...], Value]()

        def run(*args: Value) -> Value:
            if args in results:
                return results[args]
            before = self._effects, self._sums
            result = self.summary(name, list(args)) or self.call(name, list(args))
            # With no pointer to write through, and no hazard on any path, a call is its result.
            # But a compiler may contract one copy of a function, and not another.
            is_plain = (self._effects, self._sums) == before
            if is_plain and all(isinstance(a, Operation) for a in (result, *args)):
                results[args] = result
            return result

        if name in module.disputed:
            raise Unsupported(f"{name[1:]}, which two files define differently")
        if name in module.functions:
            return Pointer(Object(name, 0, function=run))
        if name[1:] in _TRANSFERS and name not in module.weak:
            return Pointer(Object(name, 0, function=lambda *args: self.invoke(name, list(args))))
        if name not in module.globals:
            is_known = LIBRARY.fullmatch(name[1:]) and name not in module.weak
            if is_known and floating.FUNCTION.fullmatch(name[1:]):
                return Pointer(Object(name, 0, function=partial(self.floats().library, name[1:])))
            raise (OutOfReach if is_known else Unsupported)(f"{name[1:]}, whose source is not here")
        words, align = module.initialiser(name)
        if name in module.variables and "@llvm.global_ctors" in module.globals:
            raise Unsupported(f"the variable {name[1:]}, which a constructor may have set")
        kind = module.type(words)
        # A variable may only be read too: a write would make each call depend on the last.
        target = Object(name, kind.size, {}, align=align or kind.align, layout=kind)
        self._symbols[name] = Pointer(target)  # for an initialiser that points to its own object
        try:
            initial = Decoder(self).operand(words, kind)({})
            words.expect("")
        finally:
            del self._symbols[name]
        self.memory.initialise(target, initial)
        return Pointer(target)

    @contextmanager
    def _nested(self, what: object) -> Iterator[None]:
        if len(self._nesting) == self.max_nesting:
            raise OutOfReach("a loop or a recursion with no bound in sight").at(self.graph.place)
        self._nesting.append(what)
        try:
            yield
        finally:
            self._nesting.pop()

    def _run(self, body: Body, registers: Registers, label: str, stop: str) -> bool:
        """From the start of one block to the start of another. False if it does not get there."""
        graph, outer = self.graph, self.graph.place  # a library's code has the place of its caller
        while label != stop:
            block = body.blocks[label]
            self.blocks_left -= 1
            try:
                if self.blocks_left < 0:
                    raise OutOfReach(f"more than {MAX_BLOCKS} steps")
                if not self._goes_on(body, registers, label):
                    return False
                for target, step, place in block.steps:
                    graph.place = place or outer
                    registers[target] = step(registers)
                graph.place = block.place or outer
                ways = self._ways(body, block, registers)
            except Unsupported as error:
                raise error.at(graph.place) from None
            if not ways:
                return False
            if len(ways) > 1:
                common = reduce(and_, (body.meetings[to] for _, to in ways))
                meeting = max(common, key=lambda each: len(body.meetings[each]))
                if not block.checked:
                    self.leak("branches on a secret")
                with self._nested(block):
                    if not self._fork(body, registers, label, ways, meeting):
                        return False
                label = meeting
            else:
                label = self._enter(body, registers, label, ways[0][1])
        return True

    def _ways(self, body: Body, block: Block, registers: Registers) -> list[tuple[Operation, str]]:
        """Where control may go. A way that cannot lead to a return is a hazard instead."""
        g, ways, rest = self.graph, [], self._always
        for test, to in block.cases:  # most branches are on constants
            if test and (condition := test(registers)).op != "constant":
                break
            if (not test or condition.value) and to in body.meetings:
                return [(rest, to)]
            if not test or condition.value:
                break
        self._effects += 1
        for test, to in block.cases:
            condition = g.make("&", rest, test(registers)) if test else rest
            rest = g.make("&", rest, g.inverse(test(registers))) if test else rest
            if condition.op == "constant" and not condition.value:
                continue
            if to not in body.meetings:
                cause = "undefined behaviour" if block.checked else "it never returns"
                cause += ": a signed overflow" * (block.checked and block.tests_overflow)
                self.hazard(condition, cause if self.syntax else "it panics")
            elif condition.op == "constant" or self._may_take(block, condition):
                ways.append((condition, to))
        return ways

    def _goes_on(self, body: Body, registers: Registers, label: str) -> bool:
        """Whether this way is to be followed into the block. A sampler's ends at a retry."""
        return True

    def _may_take(self, block: Block, condition: Operation) -> bool:
        """Only a branch that has come round again is worth the question."""
        if block not in self._nesting:
            return True
        return self.possible(self.graph.make("&", self.path, condition))

    def _is_ruled_out(self, condition: Operation) -> bool:
        with suppress(OutOfReach):
            return not self.possible(condition)
        return False

    def _enter(self, body: Body, registers: Registers, source: str, label: str) -> str:
        if label != EXIT and (phis := body.blocks[label].phis):
            registers |= {target: options[source](registers) for target, options in phis}
        return label

    def _fork(
        self,
        body: Body,
        registers: Registers,
        source: str,
        ways: list[tuple[Operation, str]],
        meeting: str,
    ) -> bool:
        path, place, start, ends = self.path, self.graph.place, self.memory.fork(), []
        for condition, to in ways:
            taken, own = self.graph.make("&", path, condition), dict(registers)
            self.path, self.graph.place = taken, place
            self.paths.append(taken)
            self.memory.objects = {target: dict(cells) for target, cells in start.items()}
            try:
                if self._run(body, own, self._enter(body, own, source, to), meeting):
                    ends.append((condition, own, self.memory.objects))
            except Unsupported as error:  # which is no matter on a way that no input takes
                if isinstance(error, OutOfReach) or not self._is_ruled_out(taken):
                    raise
        self.path, self.graph.place = path, place
        if not ends:
            return False
        _, joined, self.memory.objects = ends.pop()
        phis = body.blocks[meeting].phis if meeting != EXIT else [("result", {})]
        live = {*registers, *(target for target, _ in phis)} - {None}
        for condition, own, objects in reversed(ends):
            self.memory.join(condition, objects)
            differing = (key for key in live if own[key] is not joined[key])
            joined |= {
                key: self.memory.merged(condition, own[key], joined[key]) for key in differing
            }
        registers |= {key: joined[key] for key in live}
        return True

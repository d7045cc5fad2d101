"""From any integer function to a straight-line program, by running it on symbols.

Calls are followed, loops are unrolled, and constant tables are read. Both sides of a branch on a
symbol are run as far as the block where they meet again, and what they left is then joined by
selections. Each way to reach undefined behaviour becomes a hazard of the program.
"""

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from operator import and_, itemgetter

from galactics.core.programs.program import Graph, Hazard, Operation
from galactics.verify.reading.guards import Guards, refuse
from galactics.verify.reading.instructions import Decoder, Registers, Step, fits
from galactics.verify.reading.intrinsics import intrinsic
from galactics.verify.reading.llvm import Function, Instruction, Module, Type, Words
from galactics.verify.reading.memory import Memory, Object, Pointer, Value
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.sequencing import FOOTPRINTS
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.variables import lifetime, with_direct_jumps

MAX_BLOCKS = 400_000
MAX_NESTING = 140  # of calls, and of branches on symbols, a loop's among them
_EXIT = ""


class Unreadable(Unsupported):
    """With its place."""


@dataclass(eq=False)
class _Block:
    """`cases` pairs each condition with the block that it leads to; the last has no condition."""

    phis: list[tuple[str, dict[str, Step]]] = field(default_factory=list)
    steps: list[tuple[str | None, Step, str]] = field(default_factory=list)
    cases: list[tuple[Step | None, str]] = field(default_factory=list)
    place: str = ""
    checked: bool = False


@dataclass
class _Body:
    parameters: list[tuple[str, Type]]
    blocks: dict[str, _Block]

    @cached_property
    def meetings(self) -> dict[str, frozenset[str]]:
        """For each block from which the function can return, the blocks on every way out."""
        found, changed = {_EXIT: frozenset([_EXIT])}, True
        while changed:
            changed = False
            for label, block in reversed(self.blocks.items()):
                if ways := [found[to] for _, to in block.cases if to in found]:
                    common = reduce(and_, ways) | {label}
                    changed, found[label] = changed or found.get(label) != common, common
        return found


class Reader:
    """`possible` says whether a condition can be met, which is how a loop on a symbol ends.

    `summary` may give a function's result without running it. `branches` are the places at which
    the source branches on a symbol, and `paths` the conditions under which each way is taken.
    `syntax` is what the tree of the module's text adds, where that has been surveyed.
    """

    def __init__(
        self, module: Module, graph: Graph, possible: Callable[[Operation], bool] = lambda _: True
    ) -> None:
        self.module, self.graph, self.possible = module, graph, possible
        self.memory = Memory(graph, self.hazard)
        self.hazards: dict[Operation, Hazard] = {}
        self.branches: list[str] = []
        self.paths: list[Operation] = []
        self.summary: Callable[[str, list[Value]], Value] = lambda name, args: None
        self.on_return: Callable[[Object], None] = lambda _: None
        self._decoder, self._always = Decoder(self), graph.constant(1, 1)
        self.path = self._always
        self._symbols: dict[str, Pointer] = {}
        self._bodies: dict[str, _Body] = {}
        self._nesting: list[object] = []
        self._effects = 0  # hazards and branches on symbols, whose meaning depends on the path
        self.blocks_left = MAX_BLOCKS
        self.syntax = Syntax()

    def hazard(self, condition: Operation, cause: str) -> None:
        if condition.op != "constant" or condition.value:
            condition, self._effects = self.graph.make("&", self.path, condition), self._effects + 1
            self.hazards.setdefault(condition, Hazard(condition, cause, self.graph.place))

    def provide(self, name: str, target: Object) -> None:
        self._symbols[name] = Pointer(target)

    def symbol(self, name: str) -> Pointer:
        if name not in self._symbols:
            self._symbols[name] = self._define(name)
        return self._symbols[name]

    def parameters(self, name: str) -> list[Type]:
        return [kind for _, kind in self._body(self.module.functions[name]).parameters]

    def call(self, name: str, args: list[Value]) -> Value:
        """Run a function, whose name begins with @."""
        body, before = self._body(self.module.functions[name]), set(self.memory.objects)
        kinds = [kind for _, kind in body.parameters]
        if len(args) != len(kinds) or not all(map(fits, args, kinds)):
            raise Unsupported("a call of a function that is defined with another type")
        registers = {key: arg for (key, _), arg in zip(body.parameters, args, strict=True)}
        registers[FOOTPRINTS] = {}
        place = self.graph.place
        with ExitStack() as promises:
            for key in self.module.functions[name].restricted:
                registers[key] = promises.enter_context(self.memory.restricting(registers[key]))
            self._nested(name, partial(self._run, body, registers, next(iter(body.blocks)), _EXIT))
            self.graph.place = place
        for target in [t for t in self.memory.objects if t not in before]:
            self.on_return(target)
            del self.memory.objects[target]
        if "result" not in registers:
            raise Unreadable(f"{place or self.module.functions[name].place}: it never returns")
        return registers["result"]

    def invoke(self, callee: Value, args: list[Value]) -> Value:
        if isinstance(callee, Pointer) and callee.target and callee.target.function:
            return callee.target.function(*args)
        if not isinstance(callee, str):
            raise Unsupported("a call through a pointer")
        name = callee.removeprefix("@").removeprefix("llvm.")
        if (function := name.partition(".")[0]) in ("memcpy", "memmove", "memset"):
            self.memory.transfer(function, *args[:3])
            return args[0]
        if not callee.startswith("@llvm."):
            raise Unsupported(f"a call of {name}, whose source is not here")
        return intrinsic(self.graph, name, args, self.hazard)

    def _define(self, name: str) -> Pointer:
        results: dict[tuple[Value, ...], Value] = {}

        def run(*args: Value) -> Value:
            if name not in self.module.functions:
                return self.invoke(name, list(args))
            if args in results:
                return results[args]
            before = self._effects
            result = self.summary(name, list(args)) or self.call(name, list(args))
            # With no pointer to write through, and no hazard on any path, a call is its result.
            if self._effects == before and all(isinstance(a, Operation) for a in (result, *args)):
                results[args] = result
            return result

        if name in self.module.disputed:
            raise Unsupported(f"{name[1:]}, which two files define differently")
        if name not in self.module.globals:
            return Pointer(Object(name, 0, function=run))
        linkage = re.split(r"\b(?:constant|global)\b", self.module.globals[name], maxsplit=1)
        if re.search(r"extern|\bweak\b", linkage[0]) or len(linkage) == 1:
            raise Unsupported(f"the variable {name[1:]}, whose definition is not here")
        if name in self.module.variables and "@llvm.global_ctors" in self.module.globals:
            raise Unsupported(f"the variable {name[1:]}, which a constructor may have set")
        words = Words(self.module.words(linkage[-1]))
        kind, initial = self._decoder.typed(words)
        aligns = re.findall(r", align (\d+)", linkage[-1].rpartition('"')[2])
        pointer = self.memory.allocate(kind.size, name, int(aligns[-1]) if aligns else kind.align)
        self.memory.store(pointer, kind, initial({}))
        assert pointer.target is not None
        # A variable may only be read too: a write would make each call depend on the last.
        pointer.target.cells = self.memory.objects.pop(pointer.target)
        return pointer

    def _nested(self, what: object, work: Callable[[], bool]) -> bool:
        if len(self._nesting) == MAX_NESTING:
            raise Unreadable(f"{self.graph.place}: a loop or a recursion with no bound in sight")
        self._nesting.append(what)
        try:
            return work()
        finally:
            self._nesting.pop()

    def _run(self, body: _Body, registers: Registers, label: str, stop: str) -> bool:
        """From the start of one block to the start of another. False if it does not get there."""
        graph = self.graph
        while label != stop:
            block = body.blocks[label]
            self.blocks_left -= 1
            try:
                if self.blocks_left < 0:
                    raise Unsupported(f"more than {MAX_BLOCKS} steps")
                for target, step, graph.place in block.steps:
                    registers[target] = step(registers)
                graph.place = block.place
                ways = self._ways(body, block, registers)
            except Unreadable:
                raise
            except Unsupported as error:
                raise Unreadable(f"{graph.place}: {error}") from None
            if not ways:
                return False
            if len(ways) > 1:
                common = reduce(and_, (body.meetings[to] for _, to in ways))
                meeting = max(common, key=lambda each: len(body.meetings[each]))
                self.branches += [block.place] * (not block.checked)
                fork = partial(self._fork, body, registers, label, ways, meeting)
                if not self._nested(block, fork):
                    return False
                label = meeting
            else:
                label = self._enter(body, registers, label, ways[0][1])
        return True

    def _ways(
        self, body: _Body, block: _Block, registers: Registers
    ) -> list[tuple[Operation, str]]:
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
                self.hazard(
                    condition, "undefined behaviour" if block.checked else "it never returns"
                )
            elif (
                condition.op == "constant"
                or block not in self._nesting
                or self.possible(g.make("&", self.path, condition))
            ):
                ways.append((condition, to))
        return ways

    def _enter(self, body: _Body, registers: Registers, source: str, label: str) -> str:
        if label != _EXIT and (phis := body.blocks[label].phis):
            registers |= {target: options[source](registers) for target, options in phis}
        return label

    def _fork(
        self,
        body: _Body,
        registers: Registers,
        source: str,
        ways: list[tuple[Operation, str]],
        meeting: str,
    ) -> bool:
        path, start, ends = self.path, self.memory.fork(), []
        for condition, to in ways:
            self.path, own = self.graph.make("&", path, condition), dict(registers)
            self.paths.append(self.path)
            self.memory.objects = {target: dict(cells) for target, cells in start.items()}
            if self._run(body, own, self._enter(body, own, source, to), meeting):
                ends.append((condition, own, self.memory.objects))
        self.path, self.graph.place = path, body.blocks[source].place
        if not ends:
            return False
        _, joined, self.memory.objects = ends.pop()
        phis = body.blocks[meeting].phis if meeting != _EXIT else [("result", {})]
        live = {*registers, *(target for target, _ in phis)} - {None}
        for condition, own, objects in reversed(ends):
            self.memory.join(condition, objects)
            differing = (key for key in live if own[key] is not joined[key])
            joined |= {
                key: self.memory.merged(condition, own[key], joined[key]) for key in differing
            }
        registers |= {key: joined[key] for key in live}
        return True

    def _body(self, function: Function) -> _Body:
        if function.name not in self._bodies:
            words, parameters = Words(function.header[1:]), []
            while not words.skip(")", "..."):
                kind = self.module.type(words)
                if words.skip("byval"):
                    words.take(), self.module.type(words), words.take()
                parameters.append((words.take(), kind))
                words.skip(",")
            text = with_direct_jumps(self.module.blocks(function))
            guards = Guards(text, [key for key, _ in parameters], self.syntax)
            blocks = {label: self._block(block, guards) for label, block in text.items()}
            self._bodies[function.name] = _Body(parameters, blocks)
        return self._bodies[function.name]

    def _block(self, instructions: list[Instruction], guards: Guards) -> _Block:
        block, place = _Block(), self.graph.place
        for instruction in instructions:
            self.graph.place = block.place = instruction.place
            block.steps += [(None, step, block.place) for step in guards.refusals(instruction)]
            try:
                self._decode(block, instruction, guards.scalars)
            except Unsupported as error:  # which matters only if it is reached
                block.steps.append((None, partial(refuse, error), instruction.place))
                if instruction is instructions[-1]:
                    block.cases = [(None, _EXIT)]
            if instruction.may_write or instruction.access:
                target, step, _ = block.steps.pop()
                step = guards.around(step, instruction, self.memory)
                block.steps.append((target, step, instruction.place))
        self.graph.place = place
        return block

    def _decode(self, block: _Block, instruction: Instruction, scalars: dict[str, str]) -> None:
        words, decoder = Words(instruction.words), self._decoder
        block.checked = instruction.checked
        event, variable = lifetime(instruction) or ("", instruction.target or "")
        if variable in scalars:  # where it is made, and wherever its scope starts or ends
            width = self.module.type(Words([scalars[variable]])).width
            unset = self.graph.undefined(width) if width else Pointer(None)
            block.steps.append((variable, lambda _: unset, instruction.place))
        elif event:
            block.steps.append((None, partial(self._scope, event, variable), instruction.place))
        elif (
            variable.startswith("%bf.load")
            and self.module.type(Words(instruction.words[1:])).width > 32
        ):
            # gcc computes in the width of such a field, and clang in that of its type.
            raise Unsupported("a bit-field in more than 32 bits")
        elif (variable := instruction.words[-1]) in scalars and words.skip("load"):
            block.steps.append((instruction.target, itemgetter(variable), instruction.place))
        elif variable in scalars and words.skip("store"):
            block.steps.append((variable, decoder.typed(words)[1], instruction.place))
        elif words.skip("phi"):
            kind, options = self.module.type(words), {}
            while words.skip("["):
                value, _, source, _ = (
                    decoder.operand(words, kind),
                    words.take(),
                    words.take(),
                    words.take(),
                )
                options[source] = value
                words.skip(",")
            block.phis.append((instruction.target or "", options))
        elif words.skip("ret"):
            value = (lambda _: None) if words.skip("void") else decoder.typed(words)[1]
            block.steps.append(("result", value, instruction.place))
            block.cases = [(None, _EXIT)]
        elif words.skip("br"):
            test = None if words.peek() == "label" else decoder.typed(words)[1]
            labels = [word for word in instruction.words[-4:] if word.startswith("%")]
            block.cases = [(test, labels[-2]), (None, labels[-1])] if test else [(None, labels[-1])]
        elif words.skip("switch"):
            (_, value), _, default, _ = (
                decoder.typed(words),
                words.take(),
                words.take(),
                words.take(),
            )
            while not words.skip("]"):
                (_, case), _, to = decoder.typed(words), words.take(), words.take()
                block.cases.append((partial(self._is_case, value, case), to))
            block.cases.append((None, default))
        elif not words.skip("unreachable"):
            step = decoder.step(words, instruction.access)
            block.steps.append((instruction.target, step, instruction.place))

    def _scope(self, event: str, variable: str, registers: Registers) -> None:
        target = registers[variable].target
        self.memory.objects.pop(target, None)
        if event == "start":
            self.memory.objects[target] = {}

    def _is_case(self, value: Step, case: Step, registers: Registers) -> Operation:
        return self.graph.test("==", value(registers), case(registers))

"""A function's instructions, decoded once into blocks of steps."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from operator import and_, itemgetter

from galactics.verify.reading.guards import Guards, refuse
from galactics.verify.reading.instructions import Decoder, Machine, Registers, Step
from galactics.verify.reading.llvm import Function, Instruction, Words
from galactics.verify.reading.pointers import UNSET, Value, targets
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.variables import lifetime, with_direct_jumps

EXIT = ""


@dataclass(eq=False)
class Block:
    """`cases` pairs each condition with the block that it leads to; the last has no condition.

    `names` are the functions and globals that it mentions, with their places. Its `refusals` are
    steps too, since they matter only if they are reached.
    """

    phis: list[tuple[str, dict[str, Step]]] = field(default_factory=list)
    steps: list[tuple[str | None, Step, str]] = field(default_factory=list)
    cases: list[tuple[Step | None, str]] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    refusals: list[Unsupported] = field(default_factory=list)
    place: str = ""
    checked: bool = False

    @property
    def tests_overflow(self) -> bool:
        return any(".with.overflow." in name for name in self.names)


class Body:
    def __init__(self, machine: Machine, function: Function, syntax: Syntax | None) -> None:
        self.parameters, self.promise = machine.module.signature(function)
        self.restricted = function.restricted if syntax else []  # safe Rust keeps that promise
        self.promised_sizes = function.promised_sizes if syntax else {}
        text = with_direct_jumps(machine.module.blocks(function))
        listed = [each for block in text.values() for each in block]
        self._machine, self.text = machine, text
        self._guards = Guards(text, [name for name, _ in self.parameters], syntax)
        self._decoder = Decoder(machine, {e.target for e in listed if e.words[0] == "ptrtoint"})
        self._scoped = {event[1] for event in map(lifetime, listed) if event} | {
            *self._guards.scopes
        }
        self._in_globals = set[str | None]()  # addresses, as far as the text alone shows
        for each in (each for each in listed if each.words[0] == "getelementptr"):
            if any(word[0] == "@" or word in self._in_globals for word in each.words):
                self._in_globals.add(each.target)
        self._allocations: dict[str, Step] = {}
        place = machine.graph.place
        self.blocks = {label: self._block(block) for label, block in text.items()}
        machine.graph.place = place

    @property
    def scalars(self) -> dict[str, str]:
        """The variables that are kept as registers."""
        return self._guards.scalars

    @property
    def scoped(self) -> set[str]:
        """The other variables, where their lives are shorter than the call."""
        return self._scoped - self.scalars.keys()

    @cached_property
    def meetings(self) -> dict[str, frozenset[str]]:
        """For each block from which the function can return, the blocks on every way out."""
        found, changed = {EXIT: frozenset([EXIT])}, True
        while changed:
            changed = False
            for label, block in reversed(self.blocks.items()):
                if ways := [found[to] for _, to in block.cases if to in found]:
                    common = reduce(and_, ways) | {label}
                    changed, found[label] = changed or found.get(label) != common, common
        return found

    def live_blocks(self) -> Iterator[Block]:
        """Those on some way from the start to a return."""
        labels = [next(iter(self.blocks))]
        for label in (each for each in labels if each != EXIT and each in self.meetings):
            yield self.blocks[label]
            labels += [
                to for to in {to: None for _, to in self.blocks[label].cases} if to not in labels
            ]

    def _block(self, instructions: list[Instruction]) -> Block:
        block, guards, inside = Block(), self._guards, dict[str, bool]()
        for instruction in instructions:
            place = self._machine.graph.place = block.place = instruction.place
            block.names |= {word: place for word in instruction.words if word[0] == "@"}
            block.steps += [(None, step, place) for step in guards.refusals(instruction)]
            for variable, span in guards.scopes.items() if instruction.position else ():
                if inside.get(variable) != (instruction in span):
                    inside[variable] = instruction in span
                    event = "resume" if inside[variable] else "end"
                    block.steps.append((variable, partial(self._scope, event, variable), place))
            try:
                words = Words(instruction.words)
                step = self._decode(block, instruction, words)
                words.expect("")
            except Unsupported as error:
                block.refusals.append(error.at(place))
                step = instruction.target, partial(refuse, error)
                if instruction is instructions[-1]:
                    block.cases = [(None, EXIT)]
            if step:
                block.steps.append(
                    (step[0], guards.around(step[1], instruction, self._machine.memory), place)
                )
        return block

    def _decode(
        self, block: Block, instruction: Instruction, words: Words
    ) -> tuple[str | None, Step] | None:
        """Return the register that the instruction sets and its step, unless it only jumps."""
        decoder, module, scalars = self._decoder, self._machine.module, self._guards.scalars
        block.checked, target, last = instruction.checked, instruction.target, instruction.words[-1]
        if event := lifetime(instruction):
            words.expect(*instruction.words)
            return event[1], partial(self._scope, *event)
        if target and (target in scalars or target in self._scoped):
            self._allocations[target] = decoder.step(words, instruction)
            return target, partial(self._scope, "end", target)
        if (target or "").startswith("%bf.load") and module.type(
            Words(instruction.words[1:])
        ).width > 32:
            # gcc computes in the width of such a field, and clang in that of its type.
            raise OutOfReach("a bit-field in more than 32 bits")
        if words.peek() == "store" and (last[0] == "@" or last in self._in_globals):
            raise Unsupported("a write to a global variable")
        if last in scalars and words.skip("load"):
            words.expect(scalars[last], ",", "ptr", last)
            if instruction.access and instruction.access.volatile:
                return target, lambda registers: self._machine.hidden(registers[last])
            return target, itemgetter(last)
        if last in scalars and words.skip("store"):
            value = decoder.typed(words)[1]
            words.expect("ptr", last)
            return last, value
        if words.skip("ret"):
            block.cases = [(None, EXIT)]
            return "result", (lambda _: None) if words.skip("void") else decoder.typed(words)[1]
        if words.skip("phi"):
            kind, options = module.type(words), {}
            while words.skip("["):
                value = decoder.operand(words, kind)
                options[words.after(",").take()] = value
                words.after("]").skip(",")
            block.phis.append((target or "", options))
        elif words.skip("br"):
            block.cases = self._branch(words)
        elif words.skip("switch"):
            value, default = decoder.typed(words)[1], _label(words)
            words.expect("[")
            while not words.skip("]"):
                case = decoder.typed(words)[1]
                block.cases.append((partial(self._is_case, value, case), _label(words)))
            block.cases.append((None, default))
        elif not words.skip("unreachable"):
            return target, decoder.step(words, instruction)
        return None

    def _branch(self, words: Words) -> list[tuple[Step | None, str]]:
        if words.peek() == "label":
            return [(None, _label(words))]
        condition = words.rest()[1]
        test, taken, other = self._decoder.typed(words)[1], _label(words), _label(words.after(","))
        if condition in ("true", "false"):
            return [(None, taken if condition == "true" else other)]
        return [(test, taken), (None, other)]

    def _scope(self, event: str, variable: str, registers: Registers) -> Value:
        """Each time that a scope starts, its variable is a new object. Pointers to the last one
        thus stay dangling."""
        machine, kind = self._machine, self._guards.scalars.get(variable)
        if event == "resume" and (kind or registers[variable] is not UNSET):
            return registers[variable]
        if kind:
            width = machine.module.type(Words([kind])).width
            return UNSET if kind == "ptr" else machine.graph.undefined(width)
        for target in targets(registers.get(variable, UNSET)):
            machine.memory.free(target)
        return UNSET if event == "end" else self._allocations[variable](registers)

    def _is_case(self, value: Step, case: Step, registers: Registers) -> Value:
        return self._machine.graph.test("==", value(registers), case(registers))


def _label(words: Words) -> str:
    return words.after("label").take()

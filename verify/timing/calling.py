"""The calling convention at work: the state in which a function is entered, and how one is left."""

from galactics.verify.timing.cells import BYTE, cells_of
from galactics.verify.timing.layout import STACK_TOP
from galactics.verify.timing.linear import Argument
from galactics.verify.timing.machine import Machine
from galactics.verify.timing.memory import Memory
from galactics.verify.timing.question import Buffer, Fill, Place, Question, Word
from galactics.verify.timing.registers import Slots
from galactics.verify.timing.state import State
from galactics.verify.timing.summaries import Returns
from galactics.verify.timing.values import DOUBT, LOST, PUBLIC, SECRET, Base, Form, Value

RETURN = 0x7FFF_F000
"""The address to which the function that is checked returns."""
_CANARY = range(0x28, 0x30)  # in x86-64's block of a thread's variables


class Convention:
    """It works on the machine's current state."""

    def __init__(self, machine: Machine, slots: Slots) -> None:
        self._machine, self._slots, self._layout = machine, slots, machine.layout
        self._processor = processor = machine.layout.machine
        self._stack = slots.of(processor.stack)
        kept = (*processor.preserved, processor.stack, *processor.cleared, *processor.thread)
        self._kept = {slots.of(name) for name in kept}
        for name in (*kept, *processor.results, *filter(None, [processor.link])):
            slots.bit(slots.of(name))

    def first_state(self, question: Question) -> State:
        processor, layout = self._processor, self._layout
        state = State(Memory(layout))
        self._machine.enter(state)
        top = STACK_TOP - processor.word * (processor.link is None)
        state.registers[self._stack] = layout.frame(STACK_TOP + processor.alignment), top
        self._write(processor.link or 0, RETURN | processor.thumb)
        for name in processor.cleared:
            self._write(name, 0)
        for name in processor.thread:
            self._write(name, self._thread())
        for place, argument in question.arguments.items():
            self._write(place, self._value(argument))
        return state

    def _thread(self) -> Value:
        """A thread's variables are secret, like any others. They lie on both sides of its
        pointer."""
        block = self._layout.allocate("buffer", None, SECRET, 16)
        block.low -= 1 << 30
        pointer, memory = (block, block.origin), self._machine.memory
        if self._processor.link is None:
            memory.write(block.origin, cells_of(pointer, block.origin, 8, memory))
            memory.write(block.origin + _CANARY.start, [BYTE] * len(_CANARY))
        return pointer

    def _value(self, argument: Word | Buffer | Fill) -> Value:
        machine, word = self._machine, self._processor.word
        if isinstance(argument, Fill):
            return argument.address
        if isinstance(argument, Word):
            if not argument.public or argument.least == argument.most:
                return argument.least if argument.public else SECRET
            most = (1 << 8 * word) - 1 if argument.most is None else argument.most
            kind = Argument if argument.most is None else int
            return Form(((machine.facts.fresh(argument.least, most, kind), 1),), 0)
        base = self._layout.allocate(
            "buffer", argument.size, BYTE if argument.all_public else SECRET
        )
        for span in argument.public:
            machine.memory.write(base.origin + span.start, [BYTE] * len(span))
        for offset, inner in argument.fields.items():
            address = base.origin + offset
            machine.memory.write(
                address, cells_of(self._value(inner), address, word, machine.memory)
            )
        return base, base.origin

    def _write(self, place: Place, value: Value) -> None:
        machine = self._machine
        if isinstance(place, str):
            self._slots.bit(self._slots.of(place))
            machine.state.registers[self._slots.of(place)] = value
        else:
            address = machine.state.registers[self._stack][1] + place
            machine.memory.write(
                address, cells_of(value, address, self._processor.word, machine.memory)
            )

    def read(self, place: Place) -> Value:
        machine = self._machine
        if isinstance(place, str):
            return machine.state.registers.get(self._slots.of(place), SECRET)
        base, top = machine.state.registers[self._stack]
        return machine.load((base, top + place), self._processor.word, 0)

    def arguments(self) -> list[Value]:
        return [self.read(name) for name in self._processor.arguments]

    def stacked(self, count: int) -> list[Value]:
        word, first = self._processor.word, self._processor.link is None
        return [self.read(word * (first + k)) for k in range(count)]

    def floats(self) -> list[Value]:
        """The registers for floating-point arguments, if the code passes any in them."""
        return (
            list(map(self.read, self._processor.floating))
            if self._layout.image.has_hard_float
            else []
        )

    def return_slot(self, top: int) -> dict[int, list[Value]]:
        processor, memory = self._processor, self._machine.memory
        return {} if processor.link else {top: memory.read(top, top + processor.word)}

    def begin_frame(self, top: int) -> None:
        """From here on, a pointer that is made from the stack pointer is into the new frame."""
        self._machine.state.registers[self._stack] = self._layout.frame(top), top

    def resume(self, frame: Base) -> None:
        """After a call, the stack pointer is in the caller's frame again."""
        registers = self._machine.state.registers
        pointer = registers.get(self._stack)
        if type(pointer) is tuple and pointer[0].kind == "stack":
            registers[self._stack] = frame, pointer[1]
        if self._processor.link:
            self._write(self._processor.link, DOUBT)

    def returning(self, state: State, back: int, results: list[Value]) -> Returns:
        """From a function that is not followed. It may have used any register that is not
        preserved."""
        processor, registers = self._processor, state.registers
        for slot in self._slots.used.keys() - self._kept:
            registers[slot] = DOUBT
        for name, value in zip(
            dict.fromkeys((*processor.results, *processor.arguments[2:4] * processor.thumb)),
            results,
            strict=False,
        ):
            self._write(name, value)
        if processor.link is None:
            registers[self._stack] = self._machine.add(
                registers.get(self._stack, SECRET), processor.word, self._layout.width
            )
        return {back: state}

    def return_floats(self, values: list[Value]) -> None:
        for name, value in zip(self._processor.floating, values, strict=False):
            self._write(name, value)

    def declassify_result(self) -> None:
        name = self._processor.results[0]
        if self._machine.level(value := self.read(name)) > LOST.level:
            self._write(name, PUBLIC[getattr(value, "bits", None) or self._layout.width])

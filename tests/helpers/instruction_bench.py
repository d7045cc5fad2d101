"""Instructions run both by a processor and by the constant-time analysis, and the two compared.

In a trial with a secret, the processor runs twice, with some bytes of one register changed. What
then differs must be secret or in doubt in the analysis. In a trial with none, the analysis is given
only bounds on the inputs. In both, whatever it says of a result must be true of the processor's.
"""

import random
import re
from itertools import groupby
from types import SimpleNamespace

from processors import DATA, MEMORY, Native

from galactics.verify.timing import values
from galactics.verify.timing.architectures import ARCHITECTURES
from galactics.verify.timing.cells import cells_of, value_of
from galactics.verify.timing.instruction import Node
from galactics.verify.timing.layout import Layout
from galactics.verify.timing.lifting import Lifter
from galactics.verify.timing.machine import Machine
from galactics.verify.timing.memory import Memory
from galactics.verify.timing.pcode import Decoder
from galactics.verify.timing.question import Answer
from galactics.verify.timing.registers import Slots
from galactics.verify.timing.reporting import Reporter
from galactics.verify.timing.state import State
from galactics.verify.timing.translation import translate
from galactics.verify.timing.values import LOST, PUBLIC, SECRET, Choice, Form, Opaque, Parts, Public

# The instructions of x86-64 after which the manuals leave each flag undefined.
UNDEFINED_FLAGS = {
    "CF": "i?div",
    "ZF": "i?div|i?mul",
    "OF": "i?div|r[oc][lr]|s[ah][lr]|[tl]zcnt|bt",
    "SF": "i?div|i?mul|[tl]zcnt|bt|bextr",
    "PF": "i?div|i?mul|[tl]zcnt|bt|bextr|bls|bzhi|andn",
}
_ADDRESS = re.compile(r"(?:[\[(]|(?:ld|st)m\S* )([a-z]\w+)(?:, ?([rxw]\d+))?")


def _number(data):
    return int.from_bytes(data, "little")


class _WithMemory(Machine):
    def _is_foreign(self, reach):
        """The memory that is watched lies in no file, and yet it is no device."""
        return False


class Bench:
    """`runs` counts the trials that both sides finished, and `kinds` has the types of value that
    the analysis gave in them. `explanation` has the details of the last wrong result."""

    def __init__(self, kind, folder):
        self.processor, self._code, self._address = kind(folder), {}, 0
        image = SimpleNamespace(
            architecture=ARCHITECTURES[kind.machine],
            **dict.fromkeys(("sections", "outside", "optional", "public", "unsettled"), ()),
            pieces=(),
            fixed=lambda address, size: self._code.get(address, b"")[:size],
            section_at=lambda _: None,
            is_code=lambda _: False,
        )
        self._decoder = Decoder(image)
        self._machine = _WithMemory(Layout(image), Reporter(self._decoder.text))
        self._slots = Slots(image.architecture, self._decoder.registers)
        self._lifter = Lifter(self._slots, self._machine, ())
        names = (*kind.general, *kind.vectors, *dict(kind.flags))
        self._places = {name: self._decoder.registers[name] for name in names}
        self._places["memory"] = Node("ram", MEMORY.start, len(MEMORY))
        self._owners = {
            place.offset + k: name
            for name, place in self._places.items()
            for k in range(place.size)
        }
        self.restart(0)

    def restart(self, seed):
        self.draw, self.runs, self.kinds = random.Random(seed), 0, set()
        return self

    def decoded(self, code, count=1):
        """At a new address each time, since Ghidra and the emulator remember the last."""
        self._address += 64
        self._code = {self._address + k: code[k:] + bytes(32) for k in range(len(code))}
        found = []
        for _ in range(count):
            found.append(self._decoder.modelled(found[-1].end if found else self._address))
        return found

    def named(self, nodes):
        """The harness's registers among these."""
        offsets = (node.offset for node in nodes if node and node.space == "register")
        return {self._owners[offset] for offset in offsets if offset in self._owners}

    def faults(self, instructions, rounds, fixed=dict):
        """`fixed` draws the bytes of any registers that cannot be left to chance."""
        text = "; ".join(each.text for each in instructions)
        code = translate(self._lifter.lift(instructions), lambda _: True, self._machine.methods)
        address = self._addressing(text)
        used = self._used(instructions, text) | ({"memory"} if address else set())
        free = sorted(used - address.keys())
        rest = {name: self._value(name) for name in self._places}
        self._machine.touched, self._machine.spans = set(), set()
        for secret in [*free, None, None] * rounds:
            state = rest | {name: self._value(name) for name in free}
            if len(alike := [name for name in free if name in self.processor.general]) > 1:
                self._make_close(state, *self.draw.sample(alike, 2))
            for name in address.keys() & state.keys():
                state[name] = address[name].to_bytes(len(state[name]), "little")
            given = fixed()
            vague = [name for name in free if name not in given]
            found = self._trial(instructions, code, state | given, secret, vague)
            yield from (f"{text}: {fault}" for fault in found)

    def _addressing(self, text):
        """The values that lead its base and its index to the memory that is watched."""
        found = _ADDRESS.search(text)
        names = zip(found.groups(), (DATA, 8), strict=True) if found else ()
        return {name.replace("w", "x"): value for name, value in names if name}

    def _used(self, instructions, text):
        registers = self._decoder.registers
        nodes = [n for each in instructions for s in each.steps for n in (*s.inputs, s.output)]
        words = re.findall(r"\w+", re.sub(r"\bv(?=\d)", "q", text))
        return self.named([*nodes, *(registers.get(w) or registers.get(w.upper()) for w in words)])

    def _value(self, name):
        size, draw = self._places[name].size, self.draw
        if size == 1:
            return bytes([draw.getrandbits(1)])
        edges = bytes(draw.choices([0, 0, 1, 127, 128, 255], k=size))
        small = draw.randrange(-8, 70)
        near = (draw.choice([0, 0, 1 << 31, 1 << 8 * size - 1]) + small) % 256**size
        choices = [draw.randbytes(size), edges, near.to_bytes(size, "little"), bytes(size)]
        return draw.choices(choices, [2, 1, 2, 1])[0]

    def _make_close(self, state, first, second):
        """Comparisons go wrong where their operands are equal, or nearly so."""
        if self.draw.random() < 0.25:
            size = len(state[first])
            close = (_number(state[second]) + self.draw.randint(-1, 1)) % 256**size
            state[first] = close.to_bytes(size, "little")

    def _secret_bytes(self, name):
        size, draw, machine = self._places[name].size, self.draw, self._machine
        choices = [range(size), [0], [draw.randrange(size)]]
        if name == "memory":  # The last choice is all that the analysis did not touch last time.
            spans = [*machine.spans, *((k >> 4, (k >> 4) + k % 16) for k in machine.touched)]
            touched = {at - MEMORY.start for span in spans for at in range(*span)}
            choices[1:] = [draw.choice([*touched] or [0])], set(range(size)) - touched
        return set(draw.choice(choices))

    def _trial(self, instructions, code, state, secret, vague):
        hidden, other = set(), state
        if secret:
            hidden, size = self._secret_bytes(secret), len(state[secret])
            change = self.draw.randbytes(size) if size > 1 else b"\1"
            changed = (b ^ change[k] * (k in hidden) for k, b in enumerate(state[secret]))
            other = state | {secret: bytes(changed)}
        is_vague = not secret or self.draw.random() < 0.25
        self._enter(state, secret, hidden, vague if is_vague else ())
        machine, first, end = self._machine, instructions[0].address, instructions[-1].end
        result, answer = code(machine.state.registers), machine.reporter.answer
        if result not in (None, end) or machine.forks or answer.findings or answer.not_followed:
            return
        machine_code = self._code[first][: end - first]
        a = self.processor.run(machine_code, first, state)
        b = self.processor.run(machine_code, first, other) if secret else a
        if not a or not b:
            return
        self.runs += 1
        for name in self._places:
            if re.match(UNDEFINED_FLAGS.get(name, "$"), instructions[-1].mnemonic):
                continue
            for value, span in self._results(name, state[name], a[name], b[name]):
                self.kinds.add(type(value))
                is_hidden = type(value) is Opaque and value.level > LOST.level
                if a[name][span] != b[name][span] and not is_hidden:
                    yield f"{name} depends on {secret}"
                elif not self._allows(value, a[name][span]):
                    self.explanation = self._explained(value, a[name][span], state, vague)
                    yield f"{name} is wrong" + " for bounded inputs" * is_vague

    def _explained(self, value, data, state, names):
        slots = {at: name for name in names if name != "memory" for at, _ in self._words(name)}
        given = [(name, self._before[0][at]) for at, name in slots.items()]
        inputs = {name: hex(_number(state[name])) for name in slots.values()}
        bounds = self._machine.facts.single
        return f"{value} is not {_number(data):#x}, for {inputs} given as {given} with {bounds}"

    def _words(self, name):
        """The offset of each of a place's slots, with its bytes."""
        place, word = self._places[name], self._slots.word
        return [(place.offset + k, slice(k, k + word)) for k in range(0, place.size, word)]

    def _enter(self, state, secret, hidden, vague):
        machine, slots = self._machine, self._slots
        machine.enter(State(Memory(machine.layout)))
        machine.reporter.answer, machine.forks, machine.landmarks = Answer(), [], {}
        machine.touched, machine.spans, self._symbols = set(), set(), {}
        registers = machine.state.registers
        registers.update(dict.fromkeys(map(slots.of, machine.layout.machine.cleared), 0))
        if isinstance(self.processor, Native):
            registers[slots.of("RSI")] = DATA
        machine.memory.write(MEMORY.start, list(state["memory"]))
        for name in self._places:
            for at, span in self._words(name):
                data = state[name][span]
                if name == secret and not hidden.isdisjoint(range(span.start, span.stop)):
                    cells = (SECRET if k in hidden else b for k, b in enumerate(data, span.start))
                    value = machine.concatenate([(cell, 1) for cell in cells])
                elif name in vague and (name != "memory" or DATA <= at < DATA + 32):
                    value = self._bounded(_number(data), 8 * len(data) if len(data) > 1 else 1)
                else:
                    value = _number(data)
                if name != "memory":
                    registers[at] = value
                elif type(value) is not int:
                    machine.memory.write(at, cells_of(value, at, len(data), machine.memory))
        self._before = registers.copy(), machine.memory.read(MEMORY.start, MEMORY.stop)

    def _bounded(self, number, width):
        """A public value that may be this number."""
        draw = self.draw
        kind = draw.choice([int, Public, Form, Form, Form])
        if kind is int:
            return number
        if kind is Public:
            return PUBLIC[draw.choice([max(number.bit_length(), 1), width])]
        below, above = (draw.choice([0, 1, 5, 300, 1 << 31, 1 << width]) for _ in range(2))
        factor = draw.choice([1, 1, 1, 4, -1]) if width > 1 else 1
        own, constant = divmod(number, factor)
        if factor < 0:
            own, constant = (1 << width) - 1 - number, -1
        most = ((1 << width) - 1) // abs(factor)
        symbol = self._machine.facts.fresh(max(own - below, 0), min(own + above, most))
        self._symbols[symbol] = own
        return Form(((symbol, factor),), constant)

    def _results(self, name, before, a, b):
        """Each value that the analysis has there, with its bytes, if either side changed it."""
        machine, (registers, memory) = self._machine, self._before
        is_same = before == a == b
        if name != "memory":
            for at, span in self._words(name):
                value = machine.state.registers[at]
                if not is_same or value is not registers[at]:
                    yield from _pieces(value, span.start, len(a[span]))
            return
        cells, start = machine.memory.read(MEMORY.start, MEMORY.stop), 0
        for cell, run in groupby(cells) if not is_same or cells != memory else ():
            own = list(run)
            if type(cell) is tuple:
                yield from _pieces(value_of(own, MEMORY.start + start, machine), start, len(own))
            else:
                yield from ((cell, slice(k, k + 1)) for k in range(start, start + len(own)))
            start += len(own)

    def _allows(self, value, data):
        machine, number, width = self._machine, _number(data), 8 * len(data)
        if type(value) is int:
            return value == number
        if type(value) is Opaque:
            return number.bit_length() <= (value.bits or width)
        if type(value) is Public:
            return number.bit_length() <= value.bits and number.bit_count() <= value.ones
        if type(value) is Choice:
            return number in value.options
        if type(value) is values.Test:
            facts = machine.outcomes(value)[number] if number <= 1 else None
            return facts is not None and self._pin(facts)
        low, high = machine.bounds(value, width)
        facts = machine.facts
        machine.facts = facts.copy()
        is_possible = self._pin(machine.facts)
        least, most = machine.bounds(value, width) if is_possible else (1, 0)
        machine.facts = facts
        return max(low, least) <= number <= min(high, most)

    def _pin(self, facts):
        """Add the true inputs to the facts. False if they rule those out."""
        return all(facts.restrict((((s, 1),), 0), x, x) for s, x in self._symbols.items())


def _pieces(value, start, size):
    for piece, length in value.pieces if type(value) is Parts else [(value, size)]:
        yield piece, slice(start, start + length)
        start += length

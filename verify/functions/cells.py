"""From a program on words to integer formulas, one for each cell of its inputs.

A range of inputs is cut wherever a mask, a shift's amount or a table's index changes, or a word
wraps around. A word that wraps around very often, as the phase of a periodic function does, becomes
a variable of its own, whose range is cut in the same way.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from galactics.core.functions.target import last_where
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.programs.program import Operation, Program, deeply
from galactics.core.programs.semantics import signed
from galactics.verify.functions.terms import Atom, Atoms, Formula, Range, Sum, atoms_of, range_of
from galactics.verify.reading.refusals import Mismatch, Unsupported

MOST_CELLS = 20_000
_MANY_TURNS = 32
_INDEX_BITS = 32


@dataclass(frozen=True)
class Cell:
    """From `first` to `last` of its `variable`, the result is `core`, clamped to `low` and `high`.

    That holds modulo the output's width. The proof of its range makes it an equality.
    """

    first: int
    last: int
    variable: Atom
    core: Sum
    low: int | None = None
    high: int | None = None

    @cached_property
    def formula(self) -> Formula:
        return Formula(self.core, self.variable)

    def clamped(self, value: int) -> int:
        value = value if self.low is None else max(value, self.low)
        return value if self.high is None else min(value, self.high)

    def at(self, n: int) -> int:
        return self.clamped(self.formula.at(n))


@dataclass(frozen=True)
class Wheel:
    """From `first` to `last` of the input, the result depends only on the phase, which is `turn`
    modulo 2^`bits`, as a signed number. `cells` are those of the phase."""

    first: int
    last: int
    turn: Sum
    bits: int
    cells: tuple[Cell, ...]

    def at(self, n: int) -> int:
        variable = next(iter(atoms_of(self.turn)))
        phase = signed(Formula(self.turn, variable).at(n) % 2**self.bits, self.bits)
        return next(cell.at(phase) for cell in self.cells if phase <= cell.last)


class _Varies(Exception):
    """The class of a sum is not the same throughout a range."""

    def __init__(self, total: Sum, classify: Callable[[int], int]) -> None:
        self.total, self.classify = total, classify


class _Wraps(Exception):
    def __init__(self, op: Operation) -> None:
        self.op = op


class Cutter:
    """With the `sign` -1, the program is given the negative of the variable.

    Only the code of a `periodic` function may have a phase. What a scan of a table gives depends
    on the input only through its index, so it is kept in `picked` for other cells of that index.
    """

    def __init__(
        self, program: Program, output: IntegerType, atoms: Atoms, periodic: bool, sign: int = 1
    ) -> None:
        self.program, self.output, self.atoms = program, output, atoms
        self.periodic, self.sign, self._left = periodic, sign, MOST_CELLS
        self.gates = _gates(program)
        self.picked: dict[tuple[Operation, int], Sum] = {}

    def cells(self, first: int, last: int) -> list[Cell | Wheel]:
        with deeply():
            return list(self._cut(self.atoms.x, (first, last), self._of_input))

    def _cut(
        self, variable: Atom, whole: Range, make: Callable[[Range], Cell | Wheel]
    ) -> Iterator[Cell | Wheel]:
        waiting = [whole]
        while waiting:
            first, last = waiting.pop()
            if (left := self._left) <= 0:
                place = self.program.outputs[0].place
                raise Unsupported(f"code that has over {MOST_CELLS} cases").at(place)
            self._left = left - 1
            try:
                yield make((first, last))
            except _Varies as error:
                variables = [a for a in atoms_of(error.total) if a.kind == "variable"]
                if variables != [variable]:
                    raise
                edge = _edge(Formula(error.total, variable), error.classify, first, last)
                waiting += [(edge + 1, last), (first, edge)]

    def _of_input(self, span: Range) -> Cell | Wheel:
        try:
            return self._cell(_Translation(self, {self.atoms.x: span}), self.atoms.x)
        except _Wraps as error:
            op = error.op
        # The word that was seen to wrap may be a multiple of the phase, whose top bit is used too.
        while True:
            try:
                return self._wheel(span, op)
            except _Wraps:
                varying = [arg for arg in op.args if arg.op != "constant"]
                if len(varying) != 1:
                    raise Unsupported("code with two phases").at(op.place) from None
                op = varying[0]

    def _wheel(self, span: Range, op: Operation) -> Wheel:
        x, phase, half = self.atoms.x, self.atoms.phase, 1 << op.width - 1
        turn = _Translation(self, {x: span}).value(op)

        def of_phase(part: Range) -> Cell:
            translation = _Translation(self, {x: span, phase: part})
            translation.values[op] = translation.atom(phase)
            return self._cell(translation, phase)

        try:
            cells = tuple(self._cut(phase, (-half, half - 1), of_phase))
        except _Varies as error:
            if phase in atoms_of(error.total):
                raise Unsupported("code that mixes a phase with its input").at(op.place) from None
            raise
        return Wheel(*span, turn, op.width, tuple(c for c in cells if isinstance(c, Cell)))

    def _cell(self, translation: "_Translation", variable: Atom) -> Cell:
        (first, last), result = translation.ranges[variable], self.program.outputs[0]
        for hazard in self.program.hazards:
            if translation.fixed(hazard.condition):
                if variable is not self.atoms.x:
                    raise Unsupported(f"it may have {hazard.cause}").at(hazard.place)
                cause = f"at the input {self.sign * first}, {hazard.cause}"
                raise Mismatch(cause).at(hazard.place)
        total = translation.value(result)
        if any(atom.kind == "variable" and atom is not variable for atom in atoms_of(total)):
            raise Unsupported("code that mixes a phase with its input").at(result.place)
        start = Formula(total, variable).at(first)
        total = total.plus(Sum(self.output.wrapped(start) - start))
        # c + min(d, 0) is c + d clamped to at most c, and c - min(d, 0) is c - d to at least c.
        limits: dict[int, int] = {}
        while len(total.parts) == 1 and total.parts[0][0].kind == "negative":
            atom, side = total.parts[0]
            is_ordered = side * (total.constant - limits.get(-side, total.constant)) >= 0
            if abs(side) != 1 or side in limits or not is_ordered:
                break
            limits[side], total = total.constant, Sum(total.constant).plus(atom.args[0], side)
        if any(atom.kind == "negative" for atom in atoms_of(total)):
            raise Unsupported("a clamp that is not the last step").at(result.place)
        return Cell(first, last, variable, total, limits.get(-1), limits.get(1))


def _gates(program: Program) -> dict[Operation, Operation]:
    """For each operation, the last one through which all its dependence on the input passes."""
    order = {op: k for k, op in enumerate(program.operations)}
    gates = {x: x for x in program.inputs}
    for op in program.operations:
        meeting = {arg for arg in op.args if arg in gates}
        while len(meeting) > 1:
            latest = max(meeting, key=order.__getitem__)
            meeting = meeting - {latest} | {gates[latest]}
        if meeting:
            gates[op] = meeting.pop()
    return gates


def _edge(formula: Formula, classify: Callable[[int], int], first: int, last: int) -> int:
    """A place after which the class changes. Any other would be sound too, and only slower."""
    start = classify(formula.at(first))
    if start == classify(formula.at(last)):
        return (first + last) // 2
    return last_where(lambda n: classify(formula.at(n)) == start, first, last)


class _Translation:
    """Gives each word a sum that equals it modulo 2^width, on the `ranges` of the variables."""

    def __init__(self, cutter: Cutter, ranges: dict[Atom, Range]) -> None:
        self.ranges, self._atoms, self._periodic = ranges, cutter.atoms, cutter.periodic
        self._cutter = cutter
        self.values = {cutter.program.inputs[0]: self.atom(cutter.atoms.x).times(cutter.sign)}

    def atom(self, atom: Atom) -> Sum:
        if atom not in self.ranges:
            self.ranges[atom] = range_of(atom, self.ranges)
        lower, upper = self.ranges[atom]
        return Sum(lower) if lower == upper else Sum.of(atom)

    def value(self, op: Operation) -> Sum:
        if op.op == "constant":
            return Sum(signed(op.value, op.width))
        if op not in self.values:
            self.values[op] = self._picked(op) if op.op in ("|", "concat") else self._translated(op)
        return self.values[op]

    def _picked(self, op: Operation) -> Sum:
        gate = self._cutter.gates.get(op)
        if gate is None or gate.width > _INDEX_BITS or self.value(gate).parts:
            return self._translated(op)
        key, known = (op, self.fixed(gate)), self._cutter.picked
        found = known.get(key) or self._translated(op)
        return found if found.parts else known.setdefault(key, found)

    def _class(self, total: Sum, classify: Callable[[int], int]) -> int:
        """`classify` must be monotone."""
        lower, upper = map(classify, total.within(self.ranges))
        if lower != upper:
            raise _Varies(total, classify)
        return lower

    def _read(self, op: Operation, is_signed: bool) -> Sum:
        """The very number that the word stands for."""
        least = -(1 << op.width - 1) if is_signed else 0
        return self.value(op).plus(Sum(self._turns(op, least, op.width)), -(1 << op.width))

    def _turns(self, op: Operation, least: int, bits: int) -> int:
        total = self.value(op)
        lower, upper = total.within(self.ranges)
        if self._periodic and upper - lower >> bits > _MANY_TURNS and not total.has_product:
            raise _Wraps(op)
        return self._class(total, lambda n: n - least >> bits)

    def fixed(self, op: Operation) -> int:
        """Its value as an unsigned word, which must be the same throughout."""
        return self._class(self.value(op), int) % (1 << op.width)

    def _floor(self, total: Sum, k: int) -> Sum:
        if not k or not any(c % (1 << k) for _, c in total.parts):
            return Sum(total.constant >> k, tuple((atom, c >> k) for atom, c in total.parts))
        return self.atom(self._atoms.make("floor", total, shift=k))

    def _product(self, a: Sum, b: Sum) -> Sum:
        if not (a.parts and b.parts):
            return a.times(b.constant) if a.parts else b.times(a.constant)
        # With the signs taken out, the squares of t and -t are one atom.
        signs = [1 if each.parts[0][1] > 0 else -1 for each in (a, b)]
        atom = self._atoms.make("product", a.times(signs[0]), b.times(signs[1]))
        return self.atom(atom).times(signs[0] * signs[1])

    def _translated(self, op: Operation) -> Sum:
        args, value = op.args, self.value
        match op.op:
            case "+" | "-":
                return self._sum(value(args[0]).plus(value(args[1]), 1 if op.op == "+" else -1))
            case "*":
                return self._product(value(args[0]), value(args[1]))
            case "<<" | "shl":
                amount = op.value if op.op == "<<" else self.fixed(args[1])
                return value(args[0]).times(1 << min(amount, op.width))
            case ">>" | "sar" | "zext" | "sext":
                return self._floor(self._read(args[0], op.op in ("sar", "sext")), op.value)
            case "lshr" | "ashr":
                amount = min(self.fixed(args[1]), op.width)
                return self._floor(self._read(args[0], op.op == "ashr"), amount)
            case "slice":
                return self._floor(value(args[0]), op.value)
            case "concat":
                low, bits = value(args[0]), args[0].width
                return low.plus(value(args[1]).plus(self._floor(low, bits), -1), 1 << bits)
            case "select":
                return value(args[1] if self.fixed(args[0]) else args[2])
            case "lookup":
                return value(args[min(self.fixed(args[0]) + 1, len(args) - 1)])
            case "clz":
                return Sum(op.width - self._class(self._read(args[0], False), int.bit_length))
            case "==" | "<" | "slt":
                a, b = (self._read(arg, op.op == "slt") for arg in args)
                side = self._class(a.plus(b, -1), lambda n: (n >= (op.op == "==")) - (n < 0))
                return Sum(int(side == 0 if op.op == "==" else side < 0))
            case "overflow+" | "overflow-" | "overflow*":
                a, b = (self._read(arg, True) for arg in args)
                sign, half = 1 if op.op[-1] == "+" else -1, 1 << args[0].width - 1
                exact = self._product(a, b) if op.op[-1] == "*" else a.plus(b, sign)
                return Sum(abs(self._class(exact, lambda n: (n >= half) - (n < -half))))
            case "&" | "|" | "^":
                return self._bitwise(op)
            case "undefined" | "input":
                raise Unsupported("a value that may never have been set").at(op.place)
        return Sum(op.apply(*map(self.fixed, args)))

    def _sum(self, total: Sum) -> Sum:
        """d - min(d, 0) is -min(-d, 0), in which interval arithmetic loses nothing."""
        if total.parts and (last := total.parts[-1])[0].kind == "negative" and last[1] == -1:
            inner = last[0].args[0]
            rest = Sum(total.constant, total.parts[:-1]).plus(inner, -1)
            if not rest.parts:
                return rest.plus(self.atom(self._atoms.make("negative", inner.times(-1))), -1)
        return total

    def _bitwise(self, op: Operation) -> Sum:
        def spread(arg: Operation) -> int:
            lower, upper = self.value(arg).within(self.ranges)
            return upper - lower

        mask, data = sorted(op.args, key=spread)
        if op.op == "&" and spread(mask) and self.value(data).has_product:
            number = self._read(data, True)
            if _is_sign(self.value(mask), number, self.ranges):
                return self.atom(self._atoms.make("negative", number))
        bits, total, ones = self.fixed(mask), self.value(data), (1 << op.width) - 1
        if bits in (0, ones):
            flipped = {"&": total, "|": Sum(-1), "^": Sum(-1).plus(total, -1)}
            return flipped[op.op] if bits else Sum(0) if op.op == "&" else total
        low, high = (bits & -bits).bit_length() - 1, bits.bit_length()
        if op.op == "&" and bits == (1 << high) - (1 << low) and spread(data) > 1:
            above = self._turns(data, 0, high) << high if high < op.width else 0
            return self._floor(total, low).times(1 << low).plus(Sum(-above))
        return Sum(signed(op.apply(bits, self.fixed(data)), op.width))


def _is_sign(mask: Sum, number: Sum, ranges: dict[Atom, Range]) -> bool:
    """Whether it is -1 where the number is negative, and else 0."""
    if mask.within(ranges) != (-1, 0):
        return False
    while mask != number:
        if len(mask.parts) != 1 or mask != Sum.of(atom := mask.parts[0][0]) or atom.kind != "floor":
            return False
        mask = atom.args[0]
    return True

"""Each operation of a sampler as a function of its random bits: in diagrams, or by cases."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from oxidd.bcdd import BCDDFunction as Diagram
from oxidd.util import DDMemoryError

from galactics.core.programs.floating import FLOATS, FROM_FLOATS, is_nan
from galactics.core.programs.program import Operation, in_order
from galactics.core.programs.semantics import SEMANTICS
from galactics.verify.counting import cases
from galactics.verify.counting.cases import Cases, Partition, TooWide
from galactics.verify.counting.circuits import DIVISIONS, PRODUCTS, Circuits, is_simple_factor
from galactics.verify.counting.diagrams import MAX_NODES, Diagrams, Word, bits_of
from galactics.verify.counting.monotone import Monotone, is_monotone
from galactics.verify.reading.refusals import OutOfReach, Refusal

_MAX_MODULUS = 1 << 16


def needs_cases(op: Operation) -> bool:
    if op.op in PRODUCTS:
        return not any(a.op == "constant" and is_simple_factor(a.value, a.width) for a in op.args)
    if op.op in DIVISIONS:
        return op.args[1].op != "constant" or _is_small_remainder(op, op.args[1].value)
    return op.op in FLOATS or op.op in FROM_FLOATS


def _is_small_remainder(op: Operation, modulus: int) -> bool:
    is_small = modulus <= _MAX_MODULUS and modulus < 2 ** (op.width - 1)
    return op.op in ("urem", "srem") and modulus.bit_count() > 1 and is_small


class Evaluation:
    """An unknown value counts as zero, since it is a hazard for anything to depend on one.
    `at_work` is told each line as its turn comes."""

    def __init__(self, at_work: Callable[[str], None]) -> None:
        self.diagrams = d = Diagrams()
        self._circuits, self._at_work = Circuits(d), at_work
        self._whole, self._refinement = Partition([d.true]), cache(partial(cases.refinement, d))
        self._words: dict[Operation, Word] = {}
        self._cases: dict[Operation, Cases] = {}
        self._monotone: dict[Operation, Monotone] = {}
        self._wide: dict[Operation, TooWide] = {}
        self._done: set[Operation] = set()
        self._place = ""

    def words(self, roots: Sequence[Operation]) -> list[Word]:
        self._reach(roots)
        with self.working_on(*roots):
            return [self._word(root) for root in roots]

    def values(self, root: Operation, within: Diagram) -> list[tuple[Diagram, int]]:
        """Each that it takes within a condition, and where it does."""
        self._reach([root])
        d, groups = self.diagrams, defaultdict[int, list[Diagram]](list)
        with self.working_on(root):
            if root in self._words or root not in self._cases:
                return cases.split(d, within, self._word(root))
            own = self._cases[root]
            for cell, value in zip(own.partition.cells, own.values, strict=True):
                groups[value].append(cell)
            parts = ((d.any_of(cells) & within, value) for value, cells in groups.items())
            return [part for part in parts if part[0] != d.false]

    def _reach(self, roots: Sequence[Operation]) -> None:
        for op in in_order(roots, self._done):
            with self.working_on(op):
                self._evaluate(op)
            self._done.add(op)

    @contextmanager
    def working_on(self, *operations: Operation) -> Iterator[None]:
        """Gives a line to whatever stops the work."""
        self._place = next((op.place for op in operations if op.args and op.place), self._place)
        self._at_work(self._place)
        try:
            yield
        except DDMemoryError:
            cause = f"the count grows too large: its diagrams pass {MAX_NODES} nodes"
            raise OutOfReach(cause).at(self._place) from None
        except Refusal as refusal:
            raise refusal.at(self._place) from None

    def _evaluate(self, op: Operation) -> None:
        if op.op == "input":
            self._words[op] = bits_of(op)
        elif not op.args:
            self._cases[op] = Cases(self._whole, [op.apply()])
        elif needs_cases(op) or not self._monotone.keys().isdisjoint(op.args):
            try:
                self._by_cases(op)
            except TooWide as error:
                self._with_a_wide_operand(op, error)
        elif operands := self._on_one_partition(op.args):
            self._cases[op] = self._each_case(op, operands)
        elif op.op == "lookup":
            self._words[op] = self._looked_up(*op.args)
        else:
            words = map(self._word, op.args)
            self._words[op] = self._circuits.apply(op.op, op.value, op.width, *words)

    def _word(self, op: Operation) -> Word:
        if op not in self._words:
            self._words[op] = cases.word_of(self.diagrams, self._split(op), op.width)
        return self._words[op]

    def _split(self, op: Operation) -> Cases:
        if op in self._wide:
            raise self._wide[op]
        if op not in self._cases:
            try:
                self._cases[op] = cases.cases_of(self.diagrams, self._words[op])
            except TooWide as error:
                self._wide[op] = error
                raise
        return self._cases[op]

    def _common(self, operands: Iterable[Cases]) -> Partition:
        found = self._whole
        for other in (each.partition for each in operands if len(each.values) > 1):
            if found is self._whole or found in other.parents:
                found = other
            elif other is not found and other not in found.parents:
                found = self._refinement(found, other)
        return found

    def _on_one_partition(self, args: Sequence[Operation]) -> list[Cases] | None:
        """Plain numbers are the faster, where the operands need no further split to be such."""
        known = [self._cases[arg] for arg in args if arg in self._cases]
        finest = max((each.partition for each in known), key=lambda p: len(p.cells), default=None)
        if finest is None or finest is self._whole:
            return known if len(known) == len(args) else None
        found = []
        for arg in args:
            own = self._cases.get(arg)
            if not own or own.partition not in (self._whole, finest, *finest.parents):
                if not (own := cases.constant_on(self.diagrams, finest, self._word(arg))):
                    return None
                self._cases.setdefault(arg, own)
            found.append(own)
        return found

    def _by_cases(self, op: Operation) -> None:
        a, b = op.args[0], op.args[-1]
        if b.op == "constant" and _is_small_remainder(op, b.value) and a not in self._cases:
            word, is_signed = self._word(a), op.op == "srem"
            self._cases[op] = cases.remainders(self.diagrams, word, b.value, is_signed)
        else:
            self._cases[op] = self._each_case(op, [self._split(arg) for arg in op.args])

    def _each_case(self, op: Operation, operands: Sequence[Cases]) -> Cases:
        partition = self._common(operands)
        if op.op == "lookup":  # whose table may be long
            rows = (min(k + 1, len(operands) - 1) for k in _column(operands[0], partition))
            entry = cache(lambda row: _column(operands[row], partition))
            if all(len(each.values) == 1 for each in operands[1:]):
                return Cases(partition, [operands[row].values[0] for row in rows])
            return Cases(partition, [entry(row)[k] for k, row in enumerate(rows)])
        function, mask = partial(SEMANTICS[op.op], op.value, op.args[0].width), 2**op.width - 1
        values = [x & mask for x in map(function, *(_column(a, partition) for a in operands))]
        if op.op in FLOATS:
            _check_floats(op, values)
        return Cases(partition, values)

    def _with_a_wide_operand(self, op: Operation, error: TooWide) -> None:
        """For each value of the other operand, it is an operation with a constant."""
        d, circuits = self.diagrams, self._circuits
        wide = [k for k, arg in enumerate(op.args) if arg in self._wide]
        if not wide:
            raise error
        if op.op in ("uitofp", "sitofp") or op.args[wide[0]] in self._monotone:
            self._with_a_wide_float(op, wide[0], error)
            return
        if op.op not in (*PRODUCTS, *DIVISIONS) or (op.op in DIVISIONS and wide != [0]):
            raise error
        x, others = self._word(op.args[wide[0]]), self._split(op.args[1 - wide[0]])
        result: Word = d.constant(0, op.width)
        for cell, value in zip(others.partition.cells, others.values, strict=True):
            if op.op in PRODUCTS and not is_simple_factor(value, len(x)):
                raise error
            if _is_small_remainder(op, value):
                own = cases.word_of(d, cases.remainders(d, x, value, op.op == "srem"), op.width)
            else:
                own = circuits.apply(op.op, 0, op.width, x, d.constant(value, len(x)))
            result = circuits.apply("select", 0, op.width, [cell], own, result)
        self._words[op] = result

    def _with_a_wide_float(self, op: Operation, position: int, error: TooWide) -> None:
        d, circuits, operand = self.diagrams, self._circuits, op.args[position]
        chain = self._monotone.get(operand) or Monotone(self._word(operand))
        if is_monotone(op, position, self._monotone):
            self._monotone[op], self._wide[op] = chain.then(op, position), error
        elif op.op == "f==" and op.args[0] is op.args[1]:  # which asks whether it is a number
            self._cases[op] = Cases(self._whole, [1])
        elif op.op in ("f<", "f=="):
            bounds = self._split(op.args[1 - position])
            self._words[op] = chain.compared(d, circuits, op, position, bounds)
        elif op.op == "ftrunc" and (found := chain.truncated(d, circuits, op.width)):
            self._cases[op] = found
        else:
            raise error

    def _looked_up(self, index: Operation, *table: Operation) -> Word:
        d, circuits, word = self.diagrams, self._circuits, self._word(index)
        if len(table) < 2**index.width:
            last = d.constant(len(table) - 1, index.width)
            word = circuits.apply("select", 0, 0, circuits.apply("<", 0, 1, word, last), word, last)
        rows = cases.cases_of(d, word)
        if all(table[k].op == "constant" for k in rows.values):
            values = [table[k].value for k in rows.values]
            return cases.word_of(d, Cases(rows.partition, values), table[0].width)
        entries = d.placed(*(self._word(table[k]) for k in rows.values))
        cells = rows.partition.cells
        return [
            d.any_of([cell & bit for cell, bit in zip(cells, bits, strict=True)])
            for bits in zip(*entries, strict=True)
        ]


def _column(each: Cases, partition: Partition) -> Sequence[int]:
    return [each.values[0]] * len(partition.cells) if len(each.values) == 1 else each.on(partition)


def _check_floats(op: Operation, values: Sequence[int]) -> None:
    """The bits of a NaN differ between machines, and so does the lesser of two zeros."""
    if any(is_nan(value, op.width) for value in values):
        raise OutOfReach("a result that may be NaN")
    is_extreme = op.op == "fconvert" and op.width == op.args[0].width
    if is_extreme and 2 ** (op.width - 1) in values:
        raise OutOfReach("an fmin or fmax of a negative zero")

"""Calls for the second opinion, and what the definitions say that each must give."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, cycle, islice, product
from typing import Self

from galactics.core.programs.program import Graph, Operation, Program
from galactics.core.programs.semantics import signed
from galactics.verify.proving.equivalence import samples
from galactics.verify.proving.witnesses import rare_inputs
from galactics.verify.running.recordings import GUARD, Call
from galactics.verify.running.sampling import spread

_SECONDS = 1.0  # for the solver to find the rare inputs of one definition
_SEEDS = 48
# Every remainder of a group, and both sides of each size of block.
_LENGTHS = (*range(35), *(size + k for size in (64, 128, 144, 256) for k in (-1, 0, 1)), 1000)
_WHOLE_GROUPS = (8, 16, 32, 128)  # where a loop ends exactly, these get every pattern of rejections
_FIRST_FIELD = 1 << 12  # the number of the input that is the first random field

Definition = Callable[[Sequence[Operation], Sequence[Operation]], Sequence[Operation]]
"""From random bytes and other arguments, to results."""
Row = Sequence[int]
Block = Callable[[int], tuple[int, int]]


def function_calls(
    g: Graph,
    function: str,
    definition: Program,
    ends: tuple[int, int],
    worst: Sequence[int],
    batch: bool,
) -> list[Call]:
    """`definition` gives each result as the word that the driver prints."""
    (x,), (first, last) = definition.inputs, ends
    inputs = [first, last, first - 1, last + 1, *worst, *spread(first, last, 4 * _SEEDS)]
    inputs += [each for (each,) in samples([x])]
    inputs += [each for (each,) in rare_inputs(g, definition, [[x] for x in inputs], _SECONDS)]
    runs = definition.runs([[each] for each in inputs])
    columns = [runs[output] for output in definition.outputs]
    shown = [signed(each, x.width) if first < 0 else each for each in runs[x]]
    calls = [
        Call(function, (each, 0), (), words) for each, *words in zip(shown, *columns, strict=True)
    ]
    for start, n in zip(range(0, len(inputs), 4), cycle(range(14)), strict=False) if batch else ():
        given = [each.to_bytes(x.width // 8, "little") for each in runs[x][start : start + n]]
        words = [word for column in columns for word in (*column[start : start + n], GUARD)]
        calls.append(
            Call(f"{function}_batch".lstrip("_"), (len(given), 0), [b"".join(given)], words)
        )
    return calls


def _rows(
    g: Graph, definition: Definition, sizes: Sequence[int], arguments: Sequence[Sequence[int]]
) -> tuple[Program, list[Row]]:
    """The definition as a program of its random fields and then its arguments, and inputs for it.
    Each of `arguments` lists the values that one of them is to take."""
    fields = [g.input(_FIRST_FIELD + k, 8 * size) for k, size in enumerate(sizes)]
    others = [g.input(k) for k in range(len(arguments))]
    parts = [g.make("slice", x, value=k, width=8) for x in fields for k in range(0, x.width, 8)]
    program, draw = Program((*fields, *others), tuple(definition(parts, others))), random.Random(0)
    even = [[draw.getrandbits(x.width) for x in fields] for _ in range(_SEEDS)]
    rows: list[Row] = [
        [
            *(value % 2**x.width for value, x in zip(row, fields, strict=True)),
            *map(draw.choice, arguments),
        ]
        for row in (*even, *samples(fields, _SEEDS))
    ]
    return program, rows + rare_inputs(g, program, rows, _SECONDS)


def trial_calls(
    g: Graph, function: str, definition: Definition, size: int, ends: tuple[int, int]
) -> list[Call]:
    """A trial draws `size` bytes. Its bytes and its inputs are also tried with each other's."""
    inputs = [*spread(*ends, _SEEDS), ends[0] - 1, ends[1] + 1, 2**63 - 1, 2**63]
    program, rows = _rows(g, definition, [8] * (size // 8), [inputs])
    rows += [[*row[:-1], x] for x, row in zip(inputs, cycle(rows), strict=False)]
    accepted = program.runs(rows)[program.outputs[0]]
    return [
        Call(
            function, (row[-1], 0), [b"".join(w.to_bytes(8, "little") for w in row[:-1])], [result]
        )
        for row, result in zip(rows, accepted, strict=True)
    ]


class Gathering:
    """A sampler by its definition: the first n candidates that are kept, in order.

    Candidates come from the `pool`. `outcome` gives the words of one's value, and then whether it
    is kept. Its bytes are fields of `sizes`, and those of a group lie one field after the other.
    `block` says how many candidates are drawn together when so many samples are still wanted, and
    in groups of what size.
    """

    def __init__(
        self, outcome: Callable[..., Row], pool: Sequence[Row], sizes: Sequence[int], block: Block
    ) -> None:
        self._outcome, self._pool, self._sizes, self._block = outcome, pool, sizes, block
        self._draw = random.Random(0)

    @classmethod
    def of(
        cls,
        g: Graph,
        definition: Definition,
        sizes: Sequence[int],
        block: Block,
        secrets: Sequence[Sequence[int]] = (),
    ) -> Self:
        """With a pool of random candidates, and of rare ones that the solver finds."""
        sizes = [size for size in sizes if size]
        program, pool = _rows(g, definition, sizes, secrets)
        return cls(cache(program.results), pool, sizes, block)

    def calls(self, function: str, lengths: Sequence[int] = ()) -> Iterator[Call]:
        usual = *enumerate(_LENGTHS), *product(range(3), _WHOLE_GROUPS)
        for k, n in enumerate(lengths) if lengths else usual:
            draws, values = self._gathered(n, self._candidates(k))
            yield Call(
                function, (n, 0), draws, [*(word for value in values for word in value), GUARD]
            )

    def buffered_calls(self, function: str, buffered: int) -> Iterator[Call]:
        """A state is refilled when it is empty, and is then cleared while it is not."""
        for k in range(3):
            draws, values = self._gathered(buffered, self._candidates(k))
            for value in values[: 5 if k == 2 else None]:
                yield Call(
                    function, (0, 0), draws, [*value, GUARD] if "wide" in function else value
                )
                draws = []
        yield from (Call("clear", (0, 0), (), [0]), Call("init", (0, 0), (), ()))

    def centred_calls(self, buffered: int) -> Iterator[Call]:
        """Each call takes the secrets that were chosen with its first candidate."""
        ahead, candidates, fields = list[Row](), self._candidates(0), len(self._sizes)
        for _ in range(2 * len(self._pool)):
            draws, secrets, kept = [], None, 0
            while not kept:
                if not ahead:
                    ahead = list(islice(candidates, buffered))
                    draws.append(self._bytes(ahead, self._block(buffered)[1]))
                row = ahead.pop(0)
                secrets = secrets or (row[fields], row[fields + 1])
                value, kept = self._outcome(*row[:fields], *secrets)
            assert secrets is not None
            yield Call("sample_at", secrets, draws, [value])
        yield from (Call("clear", (0, 0), (), [0]), Call("init", (0, 0), (), ()))

    def _candidates(self, pattern: int) -> Iterator[Row]:
        """In turn: any candidates, only those that are kept, and long runs of rejected ones."""
        kept = [row for row in self._pool if self._outcome(*row)[-1]]
        rejected = [row for row in self._pool if not self._outcome(*row)[-1]]
        for k in count():
            choices = (self._pool, kept, rejected if k % 400 < 150 else self._pool)[pattern % 3]
            yield self._draw.choice(choices or self._pool)

    def _gathered(self, n: int, candidates: Iterator[Row]) -> tuple[list[bytes], list[Row]]:
        draws, values = list[bytes](), list[Row]()
        while len(values) < n:
            size, group = self._block(n - len(values))
            rows = list(islice(candidates, size))
            draws.append(self._bytes(rows, group))
            values += [value for *value, kept in (self._outcome(*row) for row in rows) if kept]
        return draws, values[:n]

    def _bytes(self, rows: Sequence[Row], group: int) -> bytes:
        return b"".join(
            row[k].to_bytes(size, "little")
            for start in range(0, len(rows), group)
            for k, size in enumerate(self._sizes)
            for row in rows[start : start + group]
        )

"""A function's blocks, the order in which to visit them, and the registers that each one needs.

The order is the weak topological one of "Efficient Chaotic Iteration Strategies with Widenings" by
Bourdoncle: loops nest, and each has a head at which its states are joined.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.effects import TRAPS
from galactics.verify.timing.instruction import Instruction
from galactics.verify.timing.lifting import Expression, Lifted, Operand
from galactics.verify.timing.registers import Slots
from galactics.verify.timing.translation import Code

_KINDS = {"CALL": "call", "CALLIND": "call", "RETURN": "leave", "BRANCHIND": "leave"}


@dataclass(eq=False)
class Block:
    """`kind` says how it ends: plain, with a call, with a trap, or by "leave" for an address that
    is computed. A "function" block stands for a jump to another function, and one that is "refused"
    for an instruction that is not understood. `live` and `live_out` are masks of slots, and
    `needed` has those of `live` that this function itself may read."""

    start: int
    kind: str
    instructions: list[Instruction] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)
    cause: str = ""
    lifted: Lifted | None = None
    code: Code | None = None
    live: int = 0
    live_out: int = 0
    needed: int = 0


@dataclass(eq=False)
class Loop:
    """`ends` are the members that may leave it, and `exits` the blocks that they leave for."""

    head: Block
    body: list["Block | Loop"]
    members: frozenset[int]
    exits: tuple[int, ...]
    ends: tuple[int, ...]


@dataclass(frozen=True)
class Source:
    """What a graph is built with. `begins_function` tells a tail call from a jump, and `returns`
    whether a call can."""

    decode: Callable[[int], Instruction]
    lift: Callable[[list[Instruction]], Lifted]
    begins_function: Callable[[int], bool]
    returns: Callable[[Instruction], bool]
    slots: Slots


class Graph:
    """`edges` are the jumps that only running the analysis has shown, by their instructions.
    `flags` are the registers by which states have been kept apart in it."""

    def __init__(self, entry: int, source: Source, edges: dict[int, set[int]]) -> None:
        self.entry, self.edges, self._source = entry, edges, source
        self.blocks: dict[int, Block] = {}
        self.flags: dict[int, None] = {}
        self._discover()
        self.order = _Ordering(self.blocks).of(entry)
        self._find_live()

    def _successors(self, each: Instruction) -> list[int] | None:
        """None if it just goes on to the next instruction."""
        transfer = each.transfer
        if TRAPS.fullmatch(each.mnemonic.partition(".")[0]) or TRAPS.fullmatch(each.mnemonic):
            return []
        if transfer is None:
            return [each.end] if each.guards else None
        found = sorted(self.edges.get(each.address, ()))
        if transfer.op in ("BRANCH", "CBRANCH"):
            found.append(transfer.inputs[0].offset)
        is_call = _KINDS.get(transfer.op) == "call"
        if transfer.op == "CBRANCH" or each.guards or (is_call and self._source.returns(each)):
            found.append(each.end)
        return found

    def _discover(self) -> None:
        found: dict[int, Instruction] = {}
        leaders, waiting = {self.entry}, [self.entry]
        while waiting:
            address = waiting.pop()
            while address not in found and address not in self.blocks:
                if address != self.entry and self._source.begins_function(address):
                    self.blocks[address] = Block(address, "function")
                    break
                try:
                    each = found[address] = self._source.decode(address)
                except Unsupported as refusal:
                    self.blocks[address] = Block(address, "refused", cause=str(refusal))
                    break
                if (successors := self._successors(each)) is not None:
                    leaders.update(successors)
                    waiting += successors
                    break
                address = each.end
            else:
                leaders.add(address)
        ends = leaders | self.blocks.keys()
        for start in leaders - self.blocks.keys():
            run = [found[start]]
            while (successors := self._successors(run[-1])) is None and run[-1].end not in ends:
                run.append(found[run[-1].end])
            self.blocks[start] = self._block(
                run, [run[-1].end] if successors is None else successors
            )

    def _block(self, run: list[Instruction], successors: list[int]) -> Block:
        transfer = run[-1].transfer
        kind = _KINDS.get(transfer.op, "plain") if transfer else "plain" if successors else "trap"
        try:
            return Block(run[0].address, kind, run, successors, lifted=self._source.lift(run))
        except Unsupported as refusal:
            return Block(run[0].address, "refused", cause=str(refusal))

    def _find_live(self) -> None:
        """Another function may use any register but the flags."""
        everything = ~self._source.slots.volatile_mask
        blocks = sorted(self.blocks.values(), key=lambda block: -block.start)

        def beyond(block: Block) -> int:
            return everything if block.kind in ("call", "leave", "function") else 0

        for block, (live, live_out) in self._solve(blocks, beyond).items():
            block.live, block.live_out = live, live_out
        for block, (needed, _) in self._solve(blocks, lambda _: 0).items():
            block.needed = needed

    def reads(self, of_callee: Callable[[Block], int]) -> int:
        """The slots that the function may read before it writes them, given those of its
        callees."""
        blocks = sorted(self.blocks.values(), key=lambda block: -block.start)
        needs = {block: of_callee(block) for block in blocks}
        return self._solve(blocks, needs.__getitem__)[self.blocks[self.entry]][0]

    def _solve(
        self, blocks: list[Block], beyond: Callable[[Block], int]
    ) -> dict[Block, tuple[int, int]]:
        found = dict.fromkeys(blocks, (0, 0))
        changed = True
        while changed:
            changed = False
            for block in blocks:
                after = beyond(block)
                for each in block.successors:
                    after |= found[self.blocks[each]][0]
                if after != found[block][1] or not found[block][0]:
                    before = (
                        _needed(block.lifted, after, self._source.slots) if block.lifted else after
                    )
                    changed |= (before, after) != found[block]
                    found[block] = before, after
        return found


def _needs(operands: Iterable[Operand | None]) -> int:
    mask = 0
    for each in operands:
        mask |= each.needs if isinstance(each, Expression) else 0
    return mask


def _needed(lifted: Lifted, after: int, slots: Slots) -> int:
    mask = _needs(
        [*lifted.effects, lifted.target, lifted.mode, *(each.bit for each in lifted.exits)]
    )
    for outputs in (lifted.outputs, *(each.outputs for each in lifted.exits)):
        written = sum(map(slots.bit, outputs))
        mask |= after & ~written | _needs(v for k, v in outputs.items() if after & slots.bit(k))
    return mask


class _Ordering:
    def __init__(self, blocks: dict[int, Block]) -> None:
        self._blocks, self._stack = blocks, list[int]()
        self._numbers: dict[int, float] = dict.fromkeys(blocks, 0)
        self._count = 0

    def of(self, entry: int) -> list[Block | Loop]:
        found: list[Block | Loop] = []
        self._visit(entry, found)
        return found[::-1]

    def _visit(self, start: int, found: list[Block | Loop]) -> float:
        """Adds to `found` in reverse order, and gives the least number that can be reached."""
        self._stack.append(start)
        self._count += 1
        self._numbers[start] = self._count
        lowest = self._numbers[start]
        is_loop = False
        for each in self._blocks[start].successors:
            reached = self._numbers[each] or self._visit(each, found)
            if reached <= lowest:
                lowest, is_loop = reached, True
        if lowest == self._numbers[start]:
            self._numbers[start], members = inf, {start}
            while (member := self._stack.pop()) != start:
                self._numbers[member] = 0
                members.add(member)
            found.append(self._loop(start, members) if is_loop else self._blocks[start])
        return lowest

    def _loop(self, head: int, members: set[int]) -> Loop:
        body: list[Block | Loop] = []
        for each in self._blocks[head].successors:
            if not self._numbers[each]:
                self._visit(each, body)
        exits = {each for start in members for each in self._blocks[start].successors} - members
        ends = [
            start for start in members if not members.issuperset(self._blocks[start].successors)
        ]
        return Loop(self._blocks[head], body[::-1], frozenset(members), tuple(exits), tuple(ends))

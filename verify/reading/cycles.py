"""Where the rounds of a function's loops start, and which registers matter there.

Any block would do as a start, since two visits in the same state have the same future. The choice
only decides whether a rejection loop is recognised.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from galactics.verify.reading.bodies import EXIT, Body
from galactics.verify.reading.llvm import Instruction
from galactics.verify.reading.variables import lifetime

Edges = Mapping[str, list[str]]


@dataclass(frozen=True)
class Start:
    """Only the `live` registers can be read before they are set again. `size` counts the loop's
    blocks."""

    live: tuple[str, ...]
    size: int
    place: str


def starts(body: Body, draws: Callable[[Instruction], bool]) -> dict[str, Start]:
    """By their labels, for the loops that have an instruction which `draws`."""
    drawing = {label for label, block in body.text.items() if any(map(draws, block))}
    edges = {
        label: [to for _, to in block.cases if to != EXIT and to in body.meetings]
        for label, block in body.blocks.items()
    }
    loops = _natural_loops(edges) if drawing else {}
    loops = {head: blocks for head, blocks in loops.items() if blocks & drawing}
    live, found = _live_registers(body) if loops else {}, {}
    for head, blocks in loops.items():
        label = _past_its_test(head, blocks, drawing, edges)
        # The jump back has the line of the loop's own keyword, which no inner loop shares.
        jumps = [body.text[each][-1] for each in edges if each in blocks and head in edges[each]]
        place = jumps[-1].place
        found[label] = Start(tuple(sorted(live[label] | body.scoped)), len(blocks), place)
    return found


def _reached(first: Iterable[str], edges: Edges, barrier: str) -> set[str]:
    """The blocks that can be reached without entering the barrier."""
    found, pending = set[str](), list(first)
    while pending:
        if (label := pending.pop()) != barrier and label not in found:
            found.add(label)
            pending += edges[label]
    return found


def _natural_loops(edges: Edges) -> dict[str, set[str]]:
    """The blocks of each loop, by its head. An edge closes a loop if its end dominates it."""
    entry, order = next(iter(edges)), {label: k for k, label in enumerate(edges)}
    sources: dict[str, list[str]] = {label: [] for label in edges}
    for label, targets in edges.items():
        for to in targets:
            sources[to].append(label)
    loops = {}
    for head in edges:
        if later := [label for label in sources[head] if order[label] >= order[head]]:
            around = _reached([entry], edges, head)
            if latches := [label for label in later if label not in around]:
                loops[head] = {head} | _reached(latches, sources, head)
    return loops


def _past_its_test(head: str, blocks: set[str], drawing: set[str], edges: Edges) -> str:
    """In `while (!kept) { z = ...; }` the last candidate is live at the head, as the loop may end
    there. So a round starts after the last exit that comes before every draw."""
    inside = {label: [to for to in edges[label] if to in blocks] for label in blocks}
    start = head
    for label in edges:
        if label in blocks and inside[label] != edges[label]:
            for to in inside[label]:
                if to != head and drawing.isdisjoint(_reached([head], inside, to)):
                    start = to
    return start


def _live_registers(body: Body) -> dict[str, set[str]]:
    """For each block, once its phis are set."""
    read: dict[str, set[str]] = {}
    written: dict[str, set[str]] = {}
    handed: dict[tuple[str, str], set[str]] = {}  # what the phis take along each edge
    for label, block in body.text.items():
        read[label], written[label] = set(), set()
        for each in block:
            words = {word for word in each.words if word[0] == "%"}
            if each.words[0] == "phi":
                for source in words & body.text.keys():
                    handed.setdefault((source, label), set()).add(
                        each.words[each.words.index(source) - 2]
                    )
                continue
            event = lifetime(each)
            variable = event[1] if event else each.words[-1] if each.words[0] == "store" else ""
            targets = {each.target or ""} | {variable} & body.scalars.keys()
            read[label] |= words - targets - written[label]
            written[label] |= targets
    live, changed = {label: set(words) for label, words in read.items()}, True
    while changed:
        changed = False
        for label, decoded in reversed(body.blocks.items()):
            for to in (to for _, to in decoded.cases if to != EXIT):
                needed = live[to] - {target for target, _ in body.blocks[to].phis}
                needed = (needed | handed.get((label, to), set())) - written[label]
                changed = changed or not needed <= live[label]
                live[label] |= needed
    return live

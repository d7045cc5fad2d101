"""Exhaustive probing checks of a circuit, over every value of its inputs and random bits.

Bits are jointly independent of something exactly when the xor of each subset of them has a bias
that does not depend on it. So every check counts the ones in the xor of some wires.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from galactics.core.circuit import Circuit
from galactics.core.errors import Undecided

MAX_CASES = 2**27
Bits = NDArray[Any]


def simulate(circuit: Circuit, given: dict[int, Bits]) -> list[Bits]:
    """Every wire, from the input and random wires. Arrays may hold bools or packed words."""
    wires: list[Bits] = []
    for k, gate in enumerate(circuit.gates):
        args = [wires[a] for a in gate.args]
        match gate.op:
            case "xor":
                wires.append(args[0] ^ args[1])
            case "and":
                wires.append(args[0] & args[1])
            case "not":
                wires.append(~args[0])
            case "zero":
                wires.append(np.zeros_like(next(iter(given.values()))))
            case _:
                wires.append(given[k])
    return wires


def leaking_probes(circuit: Circuit, probes: int) -> tuple[int, ...] | None:
    """Up to `probes` wires that together depend on the secrets, for uniform sharings of them."""
    secret_ports = [port for port in circuit.inputs if port.encoding != "mask"]
    radices = [2] * len(circuit.random)
    for port in circuit.inputs:
        size = 1 << len(port.wires[0]) if port.encoding == "boolean" else port.modulus
        radices += [size] * circuit.order
    cases = math.prod(radices)
    if cases * math.prod(port.modulus for port in secret_ports) > MAX_CASES:
        raise Undecided(f"{circuit.name} at order {circuit.order} has too many cases to try")
    # Padding repeats the cases, so that they fill whole words and keep their proportions.
    index, digits = np.arange(math.lcm(cases, 64), dtype=np.uint32), []
    for radix in radices:
        index, digit = np.divmod(index, np.uint32(radix))
        digits.append(digit.astype(np.uint8))
    first = None
    for secrets in product(*(range(port.modulus) for port in secret_ports)):
        table = np.array(simulate(circuit, _sharing(circuit, digits, secrets)))
        counts = list(_counts(table, (), np.zeros_like(table[0]), probes))
        first = first or counts
        for (chosen, ours), (_, theirs) in zip(counts, first, strict=True):
            if (different := np.flatnonzero(ours != theirs)).size:
                return (*chosen, (chosen[-1] + 1 if chosen else 0) + int(different[0]))
    return None


def _sharing(circuit: Circuit, digits: Sequence[Bits], secrets: Sequence[int]) -> dict[int, Bits]:
    free, values = iter(digits), iter(secrets)
    given = {wire: next(free) for wire in circuit.random}
    for port in circuit.inputs:
        rows = [next(free) for _ in range(circuit.order)]
        if port.encoding == "boolean":
            rows.append(np.bitwise_xor.reduce(rows) ^ next(values))
        elif port.encoding == "arithmetic":
            rest = np.array(rows, np.int16).sum(axis=0)
            rows.append(np.asarray(next(values) - rest) % port.modulus)
        for row, wires in zip(rows, port.wires, strict=True):
            given |= {wire: row >> b & 1 for b, wire in enumerate(wires)}
    return {wire: np.packbits(bits).view(np.uint64) for wire, bits in given.items()}


def _counts(
    table: Bits, chosen: tuple[int, ...], mixed: Bits, left: int
) -> Iterator[tuple[tuple[int, ...], Bits]]:
    """For each chosen set, the ones in its xor with each later wire."""
    start = chosen[-1] + 1 if chosen else 0
    yield chosen, np.array([np.bitwise_count(row ^ mixed).sum() for row in table[start:]])
    for wire in range(start, len(table)) if left > 1 else ():
        yield from _counts(table, (*chosen, wire), mixed ^ table[wire], left - 1)


def counterexample(circuit: Circuit, notion: Literal["PINI", "SNI"]) -> tuple[int, ...] | None:
    """Probes that no simulator of this notion can answer, for a gadget on single shared bits.

    With p probes inside and some output shares, an SNI simulator gets p shares of each input. A
    PINI simulator gets the shares at p indices, and those at the indices of the outputs.
    """
    owners = [(port.name, s) for port in circuit.inputs for s in range(len(port.wires))]
    sources = [row[0] for port in circuit.inputs for row in port.wires] + circuit.random
    grid = np.indices([2] * len(sources), dtype=bool)
    wires = simulate(circuit, dict(zip(sources, grid, strict=True)))
    outputs = {row[0]: s for s, row in enumerate(circuit.output.wires)}
    needs: dict[tuple[int, ...], set[tuple[str, int]]] = {(): set()}
    for size in range(1, circuit.order + 1):
        for chosen in combinations(range(len(wires)), size):
            mixed = np.bitwise_xor.reduce([wires[k] for k in chosen])
            bias = mixed.sum(axis=tuple(range(len(owners), len(sources))))
            needed = {owner for axis, owner in enumerate(owners) if np.diff(bias, axis=axis).any()}
            needs[chosen] = needed.union(*(needs[rest] for rest in combinations(chosen, size - 1)))
            seen = {outputs[k] for k in chosen if k in outputs}
            if notion == "PINI":
                used = len({s for _, s in needs[chosen]} - seen)
            else:
                used = max(
                    sum(name == port.name for name, _ in needs[chosen]) for port in circuit.inputs
                )
            if used > size - len(seen):
                return chosen
    return None

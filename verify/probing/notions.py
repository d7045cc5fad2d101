"""Whether a gadget on single bits composes: PINI and SNI, for every value of its input shares."""

from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from galactics.core.programs.circuit import Circuit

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

"""Probing a circuit on small integers, by trying every sharing and every mask."""

import math
from collections.abc import Mapping
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from galactics.core.errors import Undecided
from galactics.core.programs.circuit import Circuit, Gate

MAX_CASES = 2**26
Values = NDArray[np.int64]


def simulate(circuit: Circuit, given: Mapping[int, Values]) -> list[Values]:
    """Every wire, from the input and random wires."""
    wires: list[Values] = []
    zero = next(iter(given.values())) * 0
    for k, gate in enumerate(circuit.gates):
        wires.append(
            given[k] if k in given else _result(gate, *(wires[a] for a in gate.args), zero)
        )
    return wires


def _result(gate: Gate, a: Values, b: Values | int = 0, *_: Values) -> Values:
    match gate.op:
        case "constant":
            return a + gate.value
        case "xor":
            return a ^ b
        case "and":
            return a & b
        case "scale":
            return a * gate.value >> gate.shift
        case "add":
            return (a + b) % gate.modulus
        case "subtract":
            return (a - b) % gate.modulus
        case "multiply":
            return a * b % gate.modulus
        case _:
            return a * (1 - 2 * b) % gate.modulus


def leaking_probes(circuit: Circuit, probes: int) -> tuple[int, ...] | None:
    """`probes` wires that together depend on the secrets, for uniform sharings of them."""
    free = {wire: circuit.gates[wire].modulus for wire in circuit.random}
    free |= {row[0]: port.modulus for port in circuit.inputs for row in port.wires[1:]}
    if math.prod([*free.values(), *(port.modulus for port in circuit.inputs)]) > MAX_CASES:
        raise Undecided(f"{circuit.name} at order {circuit.order} has too many cases to try")
    given = dict(zip(free, np.indices(list(free.values())).reshape(len(free), -1), strict=True))
    first: dict[tuple[int, ...], Values] = {}
    for secrets in product(*(range(port.modulus) for port in circuit.inputs)):
        for port, secret in zip(circuit.inputs, secrets, strict=True):
            rest = np.array([given[row[0]] for row in port.wires[1:]])
            given[port.wires[0][0]] = (
                secret ^ np.bitwise_xor.reduce(rest)
                if port.encoding == "boolean"
                else (secret - rest.sum(axis=0)) % port.modulus
            )
        wires = simulate(circuit, given)
        sizes = [int(wire.max()) + 1 for wire in wires]
        for chosen in combinations(range(len(wires)), probes):
            joint = np.ravel_multi_index([wires[k] for k in chosen], [sizes[k] for k in chosen])
            counts = np.bincount(joint)
            if not np.array_equal(first.setdefault(chosen, counts), counts):
                return chosen
    return None

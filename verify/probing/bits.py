"""Probing a circuit on bits, exactly, through the Walsh spectrum of each wire.

Bits are jointly independent of something exactly when the xor of each subset of them has a bias
that does not depend on it. As +-1, a wire is a short sum of products of uniform bits, and the bias
of the xor of two wires is the inner product of those sums. No random bit has to be enumerated.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, count, product

import numpy as np
from numpy.typing import NDArray

from galactics.core.errors import Undecided
from galactics.core.programs.circuit import Circuit, Port

Spectrum = dict[int, float]
"""The weight of each product of uniform bits. Weights are dyadic and few, so floats are exact."""

MAX_TERMS = 4096
_ZERO: Spectrum = {0: 1.0}


def leaking_probes(circuit: Circuit, probes: int) -> tuple[int, ...] | None:
    """Up to `probes` wires that together depend on the secrets, for uniform sharings of them."""
    size = len(circuit.gates)
    heads = [head for k in range(max(probes - 1, 1)) for head in combinations(range(size), k)]
    first = None
    for secrets in product(
        *(range(1 if p.encoding == "mask" else p.modulus) for p in circuit.inputs)
    ):
        biases = np.zeros((len(heads), size + 1 if probes > 1 else 1, size))
        for rows in product(*map(_sharings, circuit.inputs, secrets)):
            wires = spectra(circuit, rows)
            for k, head in enumerate(heads):
                start = _ZERO
                for wire in head:
                    start = _xor(start, wires[wire])
                others = [_xor(start, wire) for wire in wires] if probes > 1 else []
                biases[k] += _inner_products([start, *others], wires)
        first = biases if first is None else first
        for k, other, wire in np.argwhere(biases != first).tolist():
            return (*heads[k], *[other - 1] * (other > 0), wire)
    return None


def _sharings(port: Port, secret: int) -> Iterator[tuple[int, ...]]:
    """Every list of rows. A Boolean sharing gets its masks later, as uniform bits."""
    if port.encoding == "boolean":
        yield (secret, *[0] * (len(port.wires) - 1))
        return
    for rows in product(range(port.modulus), repeat=len(port.wires)):
        if port.encoding == "mask" or sum(rows) % port.modulus == secret:
            yield rows


def spectra(circuit: Circuit, rows: Sequence[Sequence[int]]) -> list[Spectrum]:
    uniform = ({1 << k: 1.0} for k in count())
    given = {wire: next(uniform) for wire in circuit.random}
    for port, values in zip(circuit.inputs, rows, strict=True):
        for value, row in zip(values, port.wires, strict=True):
            given |= {wire: {0: 1.0 - 2 * (value >> b & 1)} for b, wire in enumerate(row)}
        for row in port.wires[1:] if port.encoding == "boolean" else ():
            for wire, first in zip(row, port.wires[0], strict=True):
                given[wire] = next(uniform)
                given[first] = _xor(given[first], given[wire])
    wires: list[Spectrum] = []
    for k, gate in enumerate(circuit.gates):
        args = [wires[a] for a in gate.args]
        match gate.op:
            case "xor":
                wires.append(_xor(*args))
            case "and":
                a, b = args
                wires.append(_sum((0.5, _ZERO), (0.5, a), (0.5, b), (-0.5, _xor(a, b))))
            case "not":
                wires.append(_sum((-1, args[0])))
            case _:
                wires.append(given.get(k, _ZERO))
        if len(wires[-1]) > MAX_TERMS:
            raise Undecided(f"{circuit.name} at order {circuit.order} is too large to probe")
    return wires


def _xor(a: Spectrum, b: Spectrum) -> Spectrum:
    return _sum(*((u, {j ^ k: v for k, v in b.items()}) for j, u in a.items()))


def _sum(*terms: tuple[float, Spectrum]) -> Spectrum:
    total: Spectrum = defaultdict(float)
    for factor, spectrum in terms:
        for k, weight in spectrum.items():
            total[k] += factor * weight
    return {k: weight for k, weight in total.items() if weight}


def _inner_products(left: Sequence[Spectrum], right: Sequence[Spectrum]) -> NDArray[np.float64]:
    columns = {k: j for j, k in enumerate({k for spectrum in right for k in spectrum})}
    matrix = np.zeros((len(left) + len(right), len(columns) + 1))
    for row, spectrum in enumerate([*left, *right]):
        for k, weight in spectrum.items():
            matrix[row, columns.get(k, -1)] = weight
    return matrix[: len(left)] @ matrix[len(left) :].T

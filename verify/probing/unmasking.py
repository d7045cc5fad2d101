"""Whether unmasking is safe, for an observer who also learns its result.

Plain probing cannot show this: the result is a wire, and it depends on every share. What
composition needs is that p probes, together with the result, tell no more than p input shares and
the result do. A refresh that is "free SNI" in the sense of Coron and Spignoli gives that.
"""

from itertools import combinations

import numpy as np

from galactics.core.programs.circuit import Circuit
from galactics.verify.probing.integers import Values, simulate


def counterexample(circuit: Circuit) -> tuple[int, ...] | None:
    """Probes that no simulator with the result and that many input shares can answer."""
    size, inputs = circuit.inputs[0].modulus, [row[0] for row in circuit.inputs[0].wires]
    sources = inputs + circuit.random
    grid = np.indices([size] * len(sources)).reshape(len(sources), size ** len(inputs), -1)
    wires, result = simulate(circuit, dict(zip(sources, grid, strict=True))), len(circuit.gates) - 1
    for count in range(1, circuit.order + 1):
        views = [
            _first_alike([wires[k][:, 0] for k in (result, *shares)])
            for shares in combinations(inputs, count)
        ]
        for probes in combinations(range(result), count):
            joint = sum(wires[k] * size**place for place, k in enumerate(probes))
            distributions = np.sort(joint, axis=1)  # a row for each sharing, over all masks
            if not any(np.array_equal(distributions, distributions[view]) for view in views):
                return probes
    return None


def _first_alike(columns: list[Values]) -> Values:
    """For each sharing, the first one that looks the same to the simulator."""
    _, first, kind = np.unique(np.array(columns).T, axis=0, return_index=True, return_inverse=True)
    alike: Values = first[kind.ravel()]
    return alike

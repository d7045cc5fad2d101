"""The gadgets of Coron, Gerard, Trannoy and Zeitoun: their results, and exhaustive probing."""

import numpy as np
import pytest
from masked import load

from galactics.emit.masking import dilithium, rings
from galactics.emit.masking.words import Words
from galactics.verify.probing.integers import leaking_probes

Q, BOUND = 8380417, 2**17 - 78
long = pytest.mark.campaign


def high_bits(r, delta):
    alpha = (Q - 1) // delta
    low = (r + alpha // 2 - 1) % alpha - alpha // 2 + 1
    return np.where(r - low == Q - 1, 0, (r - low) // alpha)


# The gadget, its sizes, its meaning, and the step between its edge cases.
GADGETS = [
    (dilithium.shift_mod, (2 * Q,), lambda x: x // 2, Q),
    (dilithium.approximate_conversion, (18, Q), lambda x: x, 2**17),
    (dilithium.exact_conversion, (18, Q), lambda x: x, 2**17),
    (dilithium.exact_conversion, (20, Q), lambda x: x, 2**19),
    (dilithium.decompose_by_rounding, (Q, 44), lambda x: high_bits(x, 44), Q // 88),
    (dilithium.decompose_by_rounding, (Q, 16), lambda x: high_bits(x, 16), Q // 32),
    (dilithium.decompose_by_remainder, (Q, 44), lambda x: high_bits(x, 44), Q // 88),
    (dilithium.decompose_by_remainder, (Q, 16), lambda x: high_bits(x, 16), Q // 32),
    (dilithium.rejection, (Q, BOUND), lambda x: np.minimum(x, Q - x) < BOUND, BOUND),
]


@pytest.mark.parametrize("order", [1, *(pytest.param(k, marks=long) for k in (2, 3, 4, 5))])
def test_compiled_gadgets_compute_what_they_should(tmp_path, order):
    circuits, rng = [make(order, *sizes) for make, sizes, *_ in GADGETS], np.random.default_rng(1)
    symbols = [f"{circuit.name}_order{order}" for circuit in circuits]
    calls = [
        f"void run{k}(word *x, const word *r) {{ {name}(x, x, r); (void){name}_moduli; }}\n"
        for k, name in enumerate(symbols)
    ]
    library = load(tmp_path, rings.header(circuits) + "".join(calls), [])
    for k, (circuit, (make, _, meaning, step)) in enumerate(zip(circuits, GADGETS, strict=True)):
        port, out = circuit.inputs[0], circuit.output
        edges = np.add.outer(np.arange(-88, 89) * step, np.arange(-2, 3)).ravel()
        values = np.append(edges, rng.integers(0, port.modulus, 1000)) % port.modulus
        rows = rng.integers(0, port.modulus, (len(values), order + 1))
        if port.encoding == "boolean":
            rows[:, 0] ^= np.bitwise_xor.reduce(rows, axis=1) ^ values
        else:
            rows[:, 0] = (values - rows[:, 1:].sum(axis=1)) % port.modulus
        moduli = np.array([circuit.gates[wire].modulus for wire in circuit.random])
        for row in rows:
            getattr(library, f"run{k}")(row.ctypes, rng.integers(0, moduli).ctypes)
        assert 0 <= rows.min() <= rows.max() < out.modulus
        errors = set((rows.sum(axis=1) - meaning(values)) % out.modulus)
        allowed = set(range(order + 1)) if make is dilithium.approximate_conversion else {0}
        assert errors <= allowed, circuit.name


def on_words(order, method):
    words = Words(rings.Tape(order), 2)
    x = words.tape.shares("x", "boolean", 4)
    return words.ring.circuit("", words.to_summands(x) if method == "convert" else words.add(x, x))


@pytest.mark.parametrize(
    ("make", "order", "sizes"),
    [
        (dilithium.shift_mod, 1, (6,)),
        (dilithium.shift_mod, 2, (4,)),
        (dilithium.approximate_conversion, 1, (2, 5)),
        (dilithium.exact_conversion, 1, (1, 3)),
        (on_words, 1, ("add",)),
        (on_words, 2, ("add",)),
        pytest.param(on_words, 2, ("convert",), marks=long),
    ],
)
def test_no_probes_within_the_order_learn_anything(make, order, sizes):
    assert leaking_probes(make(order, *sizes), order) is None


def test_a_missing_refresh_is_caught(monkeypatch):
    monkeypatch.setattr(dilithium, "_linear_refresh", lambda ring, x: x)
    assert leaking_probes(dilithium.shift_mod(1, 6), 1) is not None

"""The gadgets: their results, and exhaustive probing. Part of `make mask-check`."""

import functools
import re

import numpy as np
import pytest
from masked import (
    GADGETS,
    Q,
    entry_point,
    inputs,
    load,
    random_secrets,
    recombined,
    ring_square,
    square,
    unrefreshed_cross_term,
)
from scipy import stats
from support import only_quick
from tracing import HAS_AVX2

import galactics
from galactics.core.programs.circuit import Port
from galactics.emit.masking import gadgets, mixing, rings, sharing
from galactics.pipeline.presets import signer_scheme
from galactics.verify.probing import integers, unmasking
from galactics.verify.probing.bits import leaking_probes, spectra
from galactics.verify.probing.notions import counterexample, simulate

WIDE = pytest.mark.skipif(not HAS_AVX2, reason="needs AVX2")
WORDS = [(64, []), pytest.param(256, ["-DGALACTICS_WIDE_WORD"], marks=WIDE)]


@pytest.mark.parametrize(("lanes", "flags"), WORDS)
@pytest.mark.parametrize(
    "order", [1, *(pytest.param(k, marks=pytest.mark.campaign) for k in (2, 3, 4, 5))]
)
def test_compiled_gadgets_compute_what_they_should(tmp_path, order, lanes, flags):
    circuits = [make(order, *sizes) for make, _, sizes, _ in GADGETS.values()]
    text = gadgets.header(circuits) + "".join(
        entry_point(c, f"run{k}") for k, c in enumerate(circuits)
    )
    library, rng = load(tmp_path, text, flags), np.random.default_rng(order)
    for k, (circuit, (*_, meaning)) in enumerate(zip(circuits, GADGETS.values(), strict=True)):
        for _ in range(20):
            secrets = random_secrets(circuit, lanes, rng)
            for values, port, ends in zip(
                secrets, circuit.inputs, ([0, 0, 1, 1], [0, 1, 0, 1]), strict=False
            ):
                values[:4] = np.array(ends) * (port.modulus - 1)
            data = inputs(circuit, secrets, rng)
            out = np.zeros((np.size(circuit.output.wires), lanes // 8), np.uint8)
            getattr(library, f"run{k}")(out.ctypes, data.ctypes)
            assert (recombined(circuit.output, out) == meaning(*secrets)).all(), circuit.name


@pytest.mark.parametrize(("lanes", "flags"), WORDS)
@pytest.mark.parametrize("modulus", [3, 16, 97])
def test_masks_are_uniform_below_their_modulus(tmp_path, modulus, lanes, flags):
    width = (modulus - 1).bit_length()
    text = '#include "masks.h"\nvoid run(word *out, const uint8_t *key) {'
    text += "chacha g; chacha_init(&g, key);"
    library = load(tmp_path, f"{text} uniform_below(out, {width}, {modulus}, &g); }}\n", flags)
    out, port, values = (
        np.zeros((width, lanes // 8), np.uint8),
        Port("", "mask", modulus, ((0,) * width,)),
        [],
    )
    for seed in range(200):
        library.run(out.ctypes, bytes([seed]) * 32)
        values += recombined(port, out).tolist()
    assert stats.chisquare(np.bincount(values, minlength=modulus)).pvalue > 1e-3


@pytest.mark.parametrize("order", [1, 2])
def test_the_and_is_pini_and_the_refresh_is_sni(order):
    assert counterexample(gadgets.conjunction(order, 1), "PINI") is None
    assert counterexample(gadgets.refresh(order, 1), "SNI") is None


def test_spectra_give_the_biases_that_trying_every_mask_gives():
    circuit = gadgets.to_boolean(1, 3)
    masks = np.indices([2] * len(circuit.random), dtype=bool).reshape(len(circuit.random), -1)
    given = dict(zip(circuit.random, masks, strict=True))
    for value, row in zip((1, 2), circuit.inputs[0].wires, strict=True):
        given |= {wire: np.full_like(masks[0], value >> b & 1) for b, wire in enumerate(row)}
    signs, ours = 1 - 2.0 * np.array(simulate(circuit, given)), spectra(circuit, [(1, 2)])
    biases = [[sum(u * b.get(k, 0) for k, u in a.items()) for b in ours] for a in ours]
    assert (signs @ signs.T / masks.shape[1] == biases).all()


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", GADGETS)
def test_no_probes_within_the_order_learn_anything(name, order):
    make, sizes, *_ = GADGETS[name]
    assert leaking_probes(make(order, *sizes), order) is None


@pytest.mark.parametrize("order", [1, 2])
def test_one_probe_more_than_the_order_is_enough(order):
    assert len(leaking_probes(gadgets.conjunction(order, 1), order + 1)) == order + 1


@pytest.mark.parametrize(
    ("order", "modulus"), only_quick([0, 1, 2], [(1, 3), (1, 4), (2, 3), (2, 4)])
)
@pytest.mark.parametrize("make", [rings.refresh, rings.multiplication, ring_square])
def test_no_probes_learn_anything_from_a_gadget_on_integers(make, order, modulus):
    assert integers.leaking_probes(make(order, modulus), order) is None


@pytest.mark.parametrize("order", [1, 2])
def test_one_probe_more_than_the_order_breaks_a_gadget_on_integers(order):
    assert integers.leaking_probes(rings.refresh(order, 3), order + 1) is not None


def test_a_product_without_its_inner_refresh_is_caught(monkeypatch):
    monkeypatch.setattr(mixing, "cross_term", unrefreshed_cross_term)
    assert integers.leaking_probes(ring_square(1, 3), 1) is not None


def test_an_and_without_its_inner_refresh_is_caught(monkeypatch):
    monkeypatch.setattr(mixing, "cross_term", unrefreshed_cross_term)
    assert counterexample(gadgets.conjunction(1, 1), "PINI") is not None
    assert leaking_probes(square(), 1) is not None


def test_an_and_may_take_the_same_sharing_twice():
    assert leaking_probes(square(), 1) is None


def test_a_missing_refresh_is_caught(monkeypatch):
    monkeypatch.setattr(sharing.Bit, "refreshed", lambda self: self)
    assert counterexample(gadgets.refresh(1, 1), "SNI") is not None


UNMASKINGS = [gadgets.unmasking, functools.partial(rings.unmasking, modulus=2)]


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("make", UNMASKINGS)
def test_unmasking_tells_no_more_than_its_result(make, order):
    assert unmasking.counterexample(make(order)) is None


def test_unmasking_modulo_3_tells_no_more_than_its_result():
    assert unmasking.counterexample(rings.unmasking(2, 3)) is None


@pytest.mark.parametrize("make", UNMASKINGS)
def test_unmasking_without_its_refresh_is_caught(monkeypatch, make):
    """Below order 3 a partial sum is one share, or the result less one share."""
    monkeypatch.setattr(mixing, "refreshed", lambda ring, x: x)
    assert len(unmasking.counterexample(make(3))) == 1


def test_the_kinds_of_gadget_that_are_probed_are_those_that_signers_ship():
    def kind(name):
        return re.sub(r"\d+", "", name)

    probed = [make(1, *sizes) for make, sizes, *_ in GADGETS.values()]
    probed += [gadgets.unmasking(1), rings.refresh(1), rings.multiplication(1), rings.unmasking(1)]
    text = "".join(
        signer_scheme({"preset": name}).masked_unit(1)["src/gadgets1.h"]
        for name in ("bliss-1", "ml-dsa-44", "qtesla-1")
    )
    shipped = re.findall(r"(?:GADGET|INLINE void) (?:wide_)?(\w+)_order1\(", text)
    assert set(map(kind, shipped)) == {kind(circuit.name) for circuit in probed}


def test_masks_off_is_caught(monkeypatch):
    gate = sharing.Builder.gate
    monkeypatch.setattr(
        sharing.Builder,
        "gate",
        lambda self, op, *args: 0 if op == "random" else gate(self, op, *args),
    )
    assert leaking_probes(gadgets.conjunction(1, 1), 1) is not None


def test_conversions_grow_no_faster_than_the_square_of_the_shares():
    """Each of the 14 bits costs 3 ANDs in each adder, 2 in the subtraction and one refresh."""
    for order in (1, 3, 7, 15):
        assert len(gadgets.to_arithmetic(order, Q).random) <= 4.5 * 14 * (order + 1) ** 2


@pytest.mark.parametrize("order", [0, 16])
def test_an_order_out_of_range_is_refused(order):
    with pytest.raises(galactics.BadInput, match="from 1 to 15"):
        gadgets.refresh(order, 1)

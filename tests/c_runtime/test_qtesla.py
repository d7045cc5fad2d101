"""qTESLA at orders 0 to 3, against a plain model."""

import ctypes

import numpy as np
import pytest
from qtesla_model import SETS, multiply
from scipy import stats
from signers import MaskedSigner, Signer, folder
from support import ROOT, compile_c

import galactics

INVALID, BAD_KEY = -1, -2


def key_of(name, order, seed):
    """The signer, the public key, the key's buffer, and s and e."""
    model, signer = SETS[name], MaskedSigner(name, order) if order else Signer(name)
    pk, sk = signer.keypair(seed)
    if order:
        shares = np.frombuffer(sk[1 + len(pk) :], "<u4").reshape(order + 1, 2 * model.n + 2)
        total = shares[:, :-2].sum(axis=0, dtype=int)
        secret = ((total + 512) % model.q - 512).reshape(2, -1)
    return signer, pk, ctypes.create_string_buffer(sk), secret if order else model.secret(sk)


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("name", SETS)
def test_keys_are_those_of_the_paper(name, order):
    model, samples = SETS[name], []
    for seed in range(30):
        _, pk, _, (s, e) = key_of(name, order, seed)
        a, t = model.public(pk)
        assert not ((multiply(a, s) + e - t) % model.q).any()
        assert (model.is_light(s, model.s_bound), model.is_light(e, model.e_bound)) == (True, True)
        samples += [*s, *e]
    # The checks thin the tails a little, so only the middle is compared.
    edge = int(model.sigma)
    counts = np.bincount([x + edge for x in samples if abs(x) <= edge])
    weights = stats.norm.pdf(np.arange(-edge, edge + 1) / model.sigma)
    assert stats.chisquare(counts, weights * counts.sum() / weights.sum()).pvalue > 1e-4
    assert 0.96 < np.std(samples) / model.sigma < 1.01


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("name", SETS)
def test_signatures_satisfy_the_model_and_are_uniform(name, order):
    model, (signer, pk, key, (s, _)), zs, overlaps = SETS[name], key_of(name, order, 1), [], []
    for k in range(60):
        signature = signer.sign(key, message := bytes(k * 5), bytes([k]) * 32)
        assert (
            model.verify(pk, message, signature),
            Signer(name).verify(pk, message, signature),
        ) == (True, 0)
        z, c, w = model.opened(pk, signature)
        assert model.is_well_rounded(w)
        zs += z.tolist()
        overlaps.append(z @ (sc := multiply(s, c)) / np.linalg.norm(sc) / z.std())
    bound = model.b - model.s_bound
    assert stats.kstest(zs, stats.uniform(-bound, 2 * bound).cdf).pvalue > 1e-4
    assert stats.kstest(overlaps, "norm").pvalue > 1e-4


@pytest.mark.parametrize("name", SETS)
def test_the_models_signatures_verify_unless_z_is_too_long(name):
    model, signer, rng = SETS[name], Signer(name), np.random.default_rng(1)
    pk, sk = signer.keypair(2)
    for too_long in [False, True] * 3:
        signature = model.sign(pk, sk, b"m", rng, too_long)
        assert signer.verify(pk, b"m", signature) == INVALID * too_long
    assert model.verify(
        pk, b"m", MaskedSigner(name, 2).sign(MaskedSigner(name, 2).imported(sk), b"m", None)
    )


def test_every_flipped_byte_cut_and_extension_is_refused():
    signer = Signer("qtesla1")
    pk, sk = signer.keypair(1)
    good = signer.sign(sk, b"m", None)

    def flips(data):
        return [data[:k] + bytes([data[k] ^ 1 << k % 8]) + data[k + 1 :] for k in range(len(data))]

    assert {signer.verify(pk, b"m", s) for s in [*flips(good), good[:-1], good + b"\0"]} == {
        INVALID
    }
    assert {signer.verify(wrong, b"m", good) for wrong in flips(pk)} == {INVALID, BAD_KEY}
    assert {signer.sign(wrong, b"m") for wrong in flips(sk)} == {BAD_KEY}
    assert MaskedSigner("qtesla1", 1).imported(flips(sk)[-1]) == BAD_KEY


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("qtesla1", 1),
        pytest.param("qtesla3", 2, marks=pytest.mark.campaign),
        *(pytest.param("qtesla1", d, marks=pytest.mark.campaign) for d in (4, 5, 7)),
    ],
)
def test_masked_and_unmasked_steps_match_the_model_at_their_edges(tmp_path, name, order):
    model, path, rng = SETS[name], folder(name), np.random.default_rng(1)
    if order > 3:
        galactics.signer(path := tmp_path / "out", preset=name, masking_orders=[order])
    flags = ["-O1", "-shared", "-fPIC", f"-I{path}/src", f'-DSOURCE="masked{order}.c"']
    code = ctypes.CDLL(str(compile_c(tmp_path / "a.so", *flags, ROOT / "tests/c/qtesla_parts.c")))
    near, quarters = np.arange(-2, 3), np.arange(4) * model.q // 4
    values = rng.choice(np.add.outer(quarters, near).ravel(), model.n)
    code.rounded((found := values.astype(np.uint32)).ctypes)
    assert (found == 11 * (model.high(values) + 1)).all()

    for is_w, edges, test in (
        (0, [model.b - model.s_bound, model.q // 2], model.is_short),
        (1, np.add.outer(quarters, [-model.e_bound, 0, model.e_bound]), model.is_well_rounded),
    ):
        for edge in np.outer(np.add.outer(edges, near), [1, -1]).ravel():
            values = rng.integers(-1000, 1000, model.n)
            values[rng.integers(model.n)] = edge
            assert code.passes(values.astype(np.uint32).ctypes, is_w) == 11 * test(values)

    for _ in range(10):
        values = np.rint(rng.normal(0, model.sigma * 0.9, model.n)).astype(int)
        total = int(np.sort(abs(values))[-model.h :].sum())
        assert [code.is_light(values.astype(np.uint32).ctypes, total - k) for k in (0, 1)] == [
            11,
            0,
        ]


@pytest.mark.campaign
@pytest.mark.parametrize("name", ["qtesla1", "qtesla3"])
def test_the_sampler_has_a_certificate_that_holds(name):
    result = galactics.verify_output(folder(name))
    assert (result.verdict, result.certificate["request"]["sigma"]) == (
        "holds",
        str(SETS[name].sigma),
    )

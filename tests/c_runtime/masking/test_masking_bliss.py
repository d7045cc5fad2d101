"""The masked signers. Part of `make mask-check`."""

import ctypes
import hashlib
import math
import random
import subprocess

import numpy as np
import pytest
from bliss_model import SETS, multiply
from hiding import failures
from scipy import stats
from signers import MaskedSigner, Signer, folder, sources
from support import ROOT, Emitted, compile_c, needs

import galactics

BAD_KEY = -2
long = pytest.mark.campaign


def recombined(model, msk, order):
    shares = np.frombuffer(msk[-(order + 1) * (8 * model.n + 4) :], "<u4").reshape(order + 1, -1)
    return shares[:, :-1].sum(axis=0, dtype=np.uint32).view(np.int32).reshape(2, -1).astype(int)


def parts(path, scratch, order=1):
    arguments = [
        f'-DSOURCE="masked{order}.c"',
        ROOT / "tests/c/masked_parts.c",
        *sources(path, "sign"),
    ]
    library = ctypes.CDLL(
        str(compile_c(scratch / "parts.so", "-O1", "-shared", "-fPIC", *arguments))
    )
    library.start(bytes(32))
    return library


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("k", range(5))
def test_an_imported_key_signs_and_is_refreshed(k, order):
    signer, masked = Signer(k), MaskedSigner(k, order)
    pk, sk = signer.keypair(1)
    msk = masked.imported(sk)
    for message in (b"", b"a", b"b" * 200):
        before, signature = msk.raw, masked.sign(msk, message, None)
        assert (signer.verify(pk, message, signature), SETS[k].verify(pk, message, signature)) == (
            0,
            True,
        )
        assert np.mean(np.frombuffer(before, "u1") != np.frombuffer(msk.raw, "u1")) > 0.8
        assert (recombined(SETS[k], msk.raw, order) == SETS[k].secret(sk)).all()


@pytest.mark.parametrize(("k", "order"), [(0, 3), (1, 1), (2, 2), (3, 1), (4, 1)])
def test_masked_keys_are_those_of_the_paper(k, order):
    model = SETS[k]
    for seed in range(2):
        pk, msk = MaskedSigner(k, order).keypair(seed)
        s1, s2 = recombined(model, msk, order)
        for part in (s1, s2 >> 1):
            assert [(abs(part) == size).sum() for size in (1, 2)] == [model.d1, model.d2]
        assert not ((multiply(model.public(pk), s1) - s2) % model.q).any()
        assert model.n_kappa(s1, s2) < model.key_bound
        signature = MaskedSigner(k, order).sign(ctypes.create_string_buffer(msk), b"m", None)
        assert model.verify(pk, b"m", signature)


def test_a_foreign_or_damaged_masked_key_is_an_error():
    masked, sk = MaskedSigner(1, 2), Signer(1).keypair(1)[1]
    good = masked.imported(sk).raw
    wrong = [MaskedSigner(1, 1).imported(sk).raw, MaskedSigner(1, 3).imported(sk).raw, sk]
    wrong.append(MaskedSigner(2, 2).imported(Signer(2).keypair(1)[1]).raw)
    wrong += [
        good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]
        for at in (2, 100, 1000, 9000, len(good) - 1)
    ]
    assert {
        masked.sign(ctypes.create_string_buffer(each, 20_000), b"", None) for each in wrong
    } == {BAD_KEY}
    assert masked.imported(sk[:-1] + bytes([sk[-1] ^ 1])) == BAD_KEY


@pytest.mark.parametrize("order", [0, 8, "1/2"])
def test_an_order_out_of_range_is_refused(tmp_path, order):
    with pytest.raises(galactics.BadInput, match="masking order"):
        galactics.signer(tmp_path, preset="bliss-1", masking_orders=[order])


def test_a_format_1_masked_key_still_signs():
    msk = bytes.fromhex((ROOT / "tests/fixtures/format1/bliss0-masked1.txt").read_text())
    signature = MaskedSigner(0, 1).sign(ctypes.create_string_buffer(msk), b"m", None)
    assert Signer(0).verify(msk[3:], b"m", signature) == 0


@pytest.mark.parametrize("order", [1, *(pytest.param(order, marks=long) for order in (2, 3, 4, 5))])
def test_masked_stages_agree_with_the_unmasked_code(tmp_path, order):
    path, draw, model = folder(0), random.Random(1), SETS[0]
    if order > 3:
        galactics.signer(path := tmp_path / "out", preset="bliss-0", masking_orders=[order])
    library, plain = parts(path, tmp_path, order), Emitted(path, tmp_path)
    for is_cosh, (which, sign) in enumerate((("exp", -1), ("cosh", 1))):
        last = plain.parameters[f"{which.upper()}_MAX"]
        for _ in range(20):
            inputs = np.array(
                [0, last, *(draw.randint(0, last) >> draw.randrange(12) for _ in range(62))], "u4"
            )
            out = np.zeros((64, 2), np.uint64)
            library.core(out.ctypes, inputs.ctypes, is_cosh)
            assert [(m, sign * q - 63) for m, q in out.tolist()] == [
                plain.scaled(which, x) for x in inputs.tolist()
            ]

    for x in (0, 6000, 20_000, 50_000, -30_000, 2**30):
        for is_sech, p in enumerate(
            (math.exp(-x / 20_000) * (x >= 0), 1 / math.cosh(min(x / 20_000, 700)))
        ):
            assert (
                stats.binomtest(sum(library.trial(x, is_sech) for _ in range(400)), 400, p).pvalue
                > 1e-4
            )

    verdicts = set()
    for _ in range(12):
        sizes = [1] * model.d1 + [2] * model.d2 + [0] * (model.n - model.d1 - model.d2)
        f, g = (
            np.array([size * draw.choice((-1, 1)) for size in draw.sample(sizes, model.n)])
            for _ in "fg"
        )
        key = np.array([f, 2 * g + np.eye(1, model.n, dtype=int)[0]], np.int32)
        verdicts.add(verdict := bool(library.is_balanced(key.ctypes)))
        assert verdict == (model.n_kappa(*key) < model.key_bound)
    assert verdicts == {True, False}


@long
@pytest.mark.parametrize(("k", "count"), [(1, 2500), *((k, 12_000) for k in range(5))])
def test_masked_attempts_pass_the_same_tests_as_unmasked_ones(tmp_path, k, count):
    sk, n = Signer(k).keypair(1)[1], SETS[k].n
    msk, out = ctypes.create_string_buffer(20_000), np.zeros((count, 1 + 3 * n), np.int16)
    assert MaskedSigner(k, 1).call("import_from_seed", msk, sk, bytes(32)) == 0
    assert parts(folder(k), tmp_path).attempts(out.ctypes, count, msk) == 0
    assert failures(SETS[k], sk, out[:, 0] == 1, out[:, 1 : 1 + n], out[:, 1 + n :]) == set()


@pytest.mark.parametrize(
    ("k", "order", "start"), [(0, 1, "2e94f42229b77b1f"), (1, 2, "d2f29a72a1fae919")]
)
def test_a_stored_seed_still_gives_the_same_masked_key(k, order, start):
    assert hashlib.sha256(MaskedSigner(k, order).keypair(0)[0]).hexdigest().startswith(start)


@needs("valgrind")
@pytest.mark.parametrize(
    ("cc", "level"),
    [("cc", "-O1")]
    + [
        pytest.param(cc, level, marks=[long, needs(cc)])
        for cc in ("cc", "clang")
        for level in ("-O0", "-O2", "-O3", "-Os")
    ],
)
def test_masked_code_is_constant_time(tmp_path, cc, level):
    hooks = ["-include", ROOT / "tests/c/valgrind_hooks.h", ROOT / "tests/c/signer_secrets.c"]
    program = compile_c(
        tmp_path / "a",
        level,
        *hooks,
        "-DWITH_MASKS",
        *sources(folder(0), "keygen", "sign", "verify", "masked1"),
        cc=cc,
    )
    done = subprocess.run(["valgrind", "-q", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

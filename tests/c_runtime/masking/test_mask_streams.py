"""A seed that repeats never repeats or undoes the masks of a stored key."""

import ctypes
import hashlib
import itertools

import numpy as np
import pytest
from signers import MaskedSigner, Signer, buffer, folder, generator, on_device
from support import ROOT, compile_c

NO_ENTROPY = -3
SEED = bytes(range(32))
# The bytes of a share's summands, and those that follow them.
LAYOUTS = {
    "bliss0": (2048, 4),
    "bliss1": (4096, 4),
    "mldsa44": (8192, 40),
    "mldsa65": (11264, 40),
    "mldsa87": (15360, 40),
    "qtesla1": (4096, 8),
}


def shares(name, order, msk):
    """A row of words for each share, without its seal."""
    summands, rest = LAYOUTS[name]
    words = np.frombuffer(msk[-(order + 1) * (summands + rest) :], "<u4").reshape(order + 1, -1)
    return words[:, : (summands + rest - min(rest, 8)) // 4]


def imported(masked, sk, seed=SEED):
    msk = buffer(bytes(masked.sizes["SECRETKEYBYTES"]))
    assert masked.call("import_from_seed", msk, sk, seed) == 0
    return msk


def assert_unrelated(name, order, keys):
    for first, second in itertools.combinations([shares(name, order, key) for key in keys], 2):
        assert np.mean(first == second) < 0.01
        assert not (first == second)[:, -8:].any()  # which in ML-DSA is K


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", LAYOUTS)
def test_one_seed_for_the_import_and_every_signature_gives_new_shares_each_time(name, order):
    masked, sk = MaskedSigner(name, order), Signer(name).keypair(1)[1]
    msk = imported(masked, sk)
    keys = [msk.raw]
    for _ in range(4):
        assert isinstance(masked.sign(msk, b"m", SEED), bytes)
        keys.append(msk.raw)
    assert_unrelated(name, order, keys)
    if name.startswith("mldsa"):
        assert not any(sk[32:64] in key for key in keys)


@pytest.mark.parametrize("name", ["bliss1", "mldsa44", "qtesla1"])
def test_one_seed_gives_two_imported_keys_different_masks(name):
    masked = MaskedSigner(name, 1)
    keys = [imported(masked, Signer(name).keypair(seed)[1]).raw for seed in (1, 2)]
    assert_unrelated(name, 1, keys)


def test_one_seed_gives_other_shares_of_xi_different_masks():
    masked, keys = MaskedSigner("mldsa44", 1), []
    for share in (1, 2):
        pk, msk = buffer(bytes(1312)), buffer(bytes(masked.sizes["SECRETKEYBYTES"]))
        assert masked.call("keypair_from_shares", pk, msk, bytes([share]) * 64, SEED) == 0
        keys.append(msk.raw)
    assert_unrelated("mldsa44", 1, keys)


@pytest.mark.parametrize("order", [1, 2])
def test_a_generator_that_starts_over_does_not_undo_a_renewal(order):
    masked = MaskedSigner("mldsa44", order)
    msk = masked.imported(Signer("mldsa44").keypair(1)[1])
    keys = [msk.raw]
    for _ in range(4):
        assert isinstance(on_device(masked, msk, msk, fill=generator(1)), bytes)
        keys.append(msk.raw)
    assert_unrelated("mldsa44", order, keys)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", ["bliss0", "mldsa44", "qtesla1"])
def test_a_seed_gives_one_key_under_new_masks(name, order):
    masked = MaskedSigner(name, order)
    (pk, msk), (again, other) = masked.keypair(1), masked.keypair(1)
    assert pk == again
    assert_unrelated(name, order, [msk, other])
    assert Signer(name).verify(pk, b"m", masked.sign(buffer(other), b"m")) == 0


def released_keys():
    lines = (ROOT / "tests/fixtures/format2/masked-seeds.txt").read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


@pytest.mark.parametrize(("name", "order", "count", "digest"), released_keys())
def test_a_seed_gives_the_key_that_it_was_released_with(name, order, count, digest):
    masked = MaskedSigner(name, int(order))
    keys = b"".join(masked.keypair(seed)[0] for seed in range(int(count)))
    assert hashlib.sha256(keys).hexdigest() == digest


@pytest.mark.parametrize("name", ["bliss0", "mldsa44", "qtesla1"])
def test_a_seeded_key_is_not_made_without_masks_from_the_system(tmp_path, name):
    (tmp_path / "a.c").write_text("int getentropy(void *p, unsigned long n) { return -1; }")
    library = ["-Wl,--whole-archive", *folder(name).glob("*.a"), "-Wl,--no-whole-archive"]
    flags = ["-shared", "-fPIC", "-Wl,-Bsymbolic", tmp_path / "a.c", *library]
    masked, pk, msk = MaskedSigner(name, 1), buffer(bytes(1 << 12)), buffer(bytes(1 << 16))
    masked.library = ctypes.CDLL(str(compile_c(tmp_path / "a.so", *flags)))
    assert masked.call("keypair_from_seed", pk, msk, SEED) == NO_ENTROPY
    assert not any(msk.raw)

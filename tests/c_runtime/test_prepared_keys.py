"""A packed key is checked wherever it is used, and a prepared key signs as the packed one does."""

import ctypes
import random

import pytest
from dilithium_py import ml_dsa
from signers import MaskedSigner, Signer, buffer, folder, mutated, sources
from support import compile_c

BAD_KEY, BAD_CONTEXT = -2, -5
MLDSA = ["mldsa44", "mldsa65", "mldsa87"]
NAMES = [*(f"bliss{k}" for k in range(5)), *MLDSA, "qtesla1", "qtesla3"]
RND = bytes(range(32))


def prepared(signer, sk):
    """The buffer, or the status."""
    key = buffer(b"\xa5" * signer.sizes["PREPAREDBYTES"])
    return signer.call("prepare", key, sk) or key


def sign_prepared(signer, key, message, rnd=RND, context=b""):
    rest = [context, len(context), key] if "mldsa" in signer.prefix else [key]
    if rnd is None:
        return signer.signed("signature_prepared", message, *rest)
    return signer.signed("signature_prepared_from_seed", message, *rest, rnd)


def damaged(name, signer, sk, count):
    """Keys with one bit flipped, in each part in turn. Any K, and any salt of BLISS, is valid."""
    draw, parts = random.Random(name), [range(len(sk))]
    if name in MLDSA:
        t0 = len(sk) - 416 * int(name[-2])
        parts = [range(32), range(64, 128), range(128, t0), range(t0 - 96, t0), range(t0, len(sk))]
    elif name.startswith("bliss"):
        salt = 2 + signer.sizes["PUBLICKEYBYTES"]
        parts = [range(salt), range(salt + 32, len(sk))]
    for k in range(count):
        at = draw.choice(parts[k % len(parts)])
        yield sk[:at] + bytes([sk[at] ^ 1 << draw.randrange(8)]) + sk[at + 1 :]


def built(path, scratch, *flags):
    signer, files = Signer("mldsa44"), sources(path, "sign")
    library = compile_c(scratch / "a.so", "-O1", "-shared", "-fPIC", *flags, *files)
    signer.library = ctypes.CDLL(str(library))
    return signer


@pytest.mark.parametrize("name", NAMES)
def test_a_key_with_one_wrong_bit_is_refused_by_every_function(name):
    signer, sk = Signer(name), Signer(name).keypair(1)[1]
    masked = [MaskedSigner(name, order) for order in (1, 2, 3)]
    for k, key in enumerate(damaged(name, signer, sk, 200)):
        assert signer.sign(key, b"m") == BAD_KEY
        assert prepared(signer, key) == BAD_KEY
        assert masked[k % 3].imported(key) == BAD_KEY


def test_every_form_of_mldsa_signing_checks_the_key():
    signer, sk = Signer("mldsa44"), Signer("mldsa44").keypair(1)[1]
    key, size = sk[:-1] + bytes([sk[-1] ^ 1]), ctypes.c_size_t(9)
    assert signer.signed("signature_with_context", b"m", b"c", 1, key) == BAD_KEY
    assert signer.signed("signature_prehashed", bytes(32), 1, b"", 0, key) == BAD_KEY
    signature = buffer(bytes(signer.sizes["BYTES"]))
    assert signer.call("signature_of_mu", signature, ctypes.byref(size), bytes(64), key) == BAD_KEY
    assert not any(signature.raw)


@pytest.mark.parametrize("flag", ["-DGALACTICS_SMALL", "-DGALACTICS_PORTABLE"])
def test_the_other_builds_check_and_prepare_alike(tmp_path, flag):
    usual, other = Signer("mldsa44"), built(folder("mldsa44"), tmp_path, flag)
    sk = usual.keypair(1)[1]
    assert sign_prepared(other, prepared(other, sk), b"m") == usual.sign(sk, b"m", RND)
    for key in damaged("mldsa44", usual, sk, 100):
        assert other.sign(key, b"m") == BAD_KEY
        assert prepared(other, key) == BAD_KEY


def test_without_the_check_a_damaged_key_would_sign(tmp_path):
    path = mutated("mldsa44", tmp_path, "key_check.h", "(check->difference);", "(0);")
    lax, sk = built(path, tmp_path, "-DGALACTICS_SMALL"), Signer("mldsa44").keypair(1)[1]
    assert any(lax.sign(key, b"m") != BAD_KEY for key in damaged("mldsa44", lax, sk, 5))


@pytest.mark.parametrize("name", NAMES)
def test_a_prepared_key_gives_the_packed_keys_signatures_and_is_only_read(name):
    signer = Signer(name)
    pk, sk = signer.keypair(2)
    key = prepared(signer, sk)
    before = key.raw
    for message in (b"", b"m" * 300):
        assert sign_prepared(signer, key, message) == signer.sign(sk, message, RND)
    hedged = {sign_prepared(signer, key, b"m", None) for _ in range(2)}
    assert [signer.verify(pk, b"m", signature) for signature in hedged] == [0, 0]
    assert key.raw == before


@pytest.mark.parametrize("name", MLDSA)
def test_a_prepared_mldsa_key_signs_with_a_context_as_the_standard_does(name):
    signer, oracle = Signer(name), getattr(ml_dsa, f"ML_DSA_{name[-2:]}")
    sk = oracle._keygen_internal(RND)[1]
    key = prepared(signer, sk)
    wanted = oracle.sign(sk, b"m", ctx=b"context", deterministic=True)
    assert sign_prepared(signer, key, b"m", bytes(32), b"context") == wanted
    assert sign_prepared(signer, key, b"m", context=bytes(256)) == BAD_CONTEXT


@pytest.mark.parametrize("name", ["bliss1", "mldsa44", "qtesla1"])
def test_a_prepared_key_signs_at_any_address_that_it_is_made_at_or_copied_to(name):
    signer, sk = Signer(name), Signer(name).keypair(1)[1]
    wanted, size = signer.sign(sk, b"m", RND), signer.sizes["PREPAREDBYTES"]
    first = prepared(signer, sk).raw
    for offset in range(0, 40, 8):
        room = buffer(b"\xa5" * (size + 48))
        place = ctypes.byref(room, offset)
        assert signer.call("prepare", place, sk) == 0
        assert room.raw[:offset] + room.raw[offset + size :] == b"\xa5" * 48
        assert sign_prepared(signer, place, b"m") == wanted
        ctypes.memmove(place, first, size)
        assert sign_prepared(signer, place, b"m") == wanted


@pytest.mark.parametrize("name", NAMES)
def test_what_was_not_prepared_for_this_set_is_a_bad_key(name):
    signer, sk = Signer(name), Signer(name).keypair(1)[1]
    others = [Signer(other) for other in NAMES if other != name]
    failed = prepared(signer, sk)
    assert signer.call("prepare", failed, bytes(len(sk))) == BAD_KEY
    assert not any(failed.raw)
    for wrong in (failed.raw, sk, *(prepared(each, each.keypair(1)[1]).raw for each in others)):
        assert sign_prepared(signer, ctypes.create_string_buffer(wrong, 1 << 17), b"m") == BAD_KEY

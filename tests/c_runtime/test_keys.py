"""Masked keys and seeds, and keys that key generation would never give."""

import ctypes
import hashlib
import random
import subprocess

import bliss_model
import numpy as np
import pytest
import qtesla_model
from dilithium_py.ml_dsa import ML_DSA_44
from signers import MaskedSigner, Signer, buffer, folder
from support import ROOT, compile_c

BAD_KEY = -2
# The bytes of one share, with its checksum.
STRIDES = {"bliss0": 2052, "bliss1": 4100, "mldsa44": 8232, "qtesla1": 4104, "qtesla3": 8200}


def stored(version, name):
    file = name + "-masked1" * (name == "bliss0" or version > 1)
    text = (ROOT / f"tests/fixtures/format{version}/{file}.txt").read_text()
    return bytes.fromhex(text.partition("msk = ")[2].split()[0] if "=" in text else text)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_shares_of_xi_give_the_standards_key_whatever_the_masks(order):
    masked, draw = MaskedSigner("mldsa44", order), random.Random(order)
    shares = np.frombuffer(draw.randbytes(32 * (order + 1)), np.uint8).reshape(-1, 32)
    pk, sk = ML_DSA_44._keygen_internal(np.bitwise_xor.reduce(shares).tobytes())
    keys = set()
    for seed in (bytes(32), b"\1" * 32):
        ours, msk = buffer(bytes(len(pk))), buffer(bytes(masked.sizes["SECRETKEYBYTES"]))
        assert masked.call("keypair_from_shares", ours, msk, shares.tobytes(), seed) == 0
        keys.add(msk.raw)
        signature = masked.signed("signature_with_context", b"m", b"", 0, msk, bytes(32))
        assert (ours.raw, signature) == (pk, ML_DSA_44.sign(sk, b"m", deterministic=True))
    assert len(keys) == 2


def test_masked_xi_is_the_xor_of_what_the_system_gives(tmp_path):
    (tmp_path / "a.c").write_text(
        "#include <string.h>\nint calls;\n"
        "int getentropy(void *p, size_t n) { memset(p, 1 << calls++, n); return 0; }"
    )
    objects = [folder("mldsa44") / f"src/{unit}.o" for unit in ("masked1", "shared")]
    flags = ["-shared", "-fPIC", "-Wl,-Bsymbolic", tmp_path / "a.c", *objects]
    library, pk = ctypes.CDLL(str(compile_c(tmp_path / "a.so", *flags))), buffer(bytes(1312))
    assert library.galactics_mldsa44_masked1_keypair(pk, buffer(bytes(1 << 16))) == 0
    assert pk.raw == ML_DSA_44._keygen_internal(bytes([2 ^ 4]) * 32)[0]


@pytest.mark.parametrize("name", ["bliss1", "qtesla1"])
def test_a_known_seed_does_not_give_y(name):
    """With one y, two signatures would differ by only the small S c."""
    masked, (pk, sk) = MaskedSigner(name, 1), Signer(name).keypair(1)
    responses = []
    for _ in range(2):
        signature = masked.sign(masked.imported(sk), b"m", bytes(32))
        responses.append(
            bliss_model.SETS[1].decode(signature)[0]
            if name == "bliss1"
            else qtesla_model.SETS[name].opened(pk, signature)[0]
        )
    assert abs(np.corrcoef(*responses)[0, 1]) < 0.3


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", ["bliss1", "mldsa44", "qtesla3"])
def test_a_torn_write_is_a_bad_key_and_is_left_alone(name, order):
    masked = MaskedSigner(name, order)
    msk = masked.imported(Signer(name).keypair(1)[1])
    before = msk.raw
    masked.sign(msk, b"m")
    cuts = [len(before) - STRIDES[name] * s for s in range(1, order + 1)]
    for cut in (*cuts, cuts[0] - 8, cuts[0] + 1000):
        for torn in (before[:cut] + msk.raw[cut:], msk.raw[:cut] + before[cut:]):
            key = buffer(torn)
            assert (masked.sign(key, b"m"), key.raw) == (BAD_KEY, torn)


@pytest.mark.parametrize("filler", [0, 0xFF, 0xA5])
@pytest.mark.parametrize("name", ["bliss0", "mldsa44", "qtesla1"])
def test_a_write_to_erased_flash_that_stops_before_the_shares_is_a_bad_key(name, filler):
    masked = MaskedSigner(name, 1)
    for seed in range(1 if name == "bliss0" else 8):  # half of all epochs are odd
        public = masked.imported(Signer(name).keypair(seed)[1]).raw[: -2 * STRIDES[name]]
        assert masked.sign(buffer(public + bytes([filler]) * 2 * STRIDES[name]), b"m") == BAD_KEY


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["bliss0", "mldsa44", "qtesla1"])
def test_a_stored_key_signs_and_comes_back_in_version_2(name, version):
    masked, old = MaskedSigner(name, 1), stored(version, name)
    msk = buffer(old)
    assert all(isinstance(masked.sign(msk, b"m", None), bytes) for _ in range(2))
    assert (old[0] & 15, msk.raw[0] & 15) == (3 + version, 5)
    cut = len(old) - STRIDES[name]
    assert masked.sign(buffer(old[:cut] + msk.raw[cut:]), b"m") == BAD_KEY
    assert masked.sign(buffer(msk.raw[:cut] + old[cut:]), b"m") == BAD_KEY


@pytest.mark.parametrize("name", ["mldsa44", "qtesla1"])
def test_a_torn_version_1_key_is_a_bad_key(name):
    old, stride = stored(1, name), STRIDES[name]
    later = buffer(old)
    MaskedSigner(name, 1).sign(later, b"m")
    share, total = later.raw[-stride:-8], 0xCBF29CE484222325
    for word in np.frombuffer(old[3 : -2 * stride] + share, "<u4").tolist():
        total = (total ^ word) * 0x100000001B3 % 2**64
    torn = old[:-stride] + share + total.to_bytes(8, "little")
    key = buffer(torn)
    assert (MaskedSigner(name, 1).sign(key, b"m"), key.raw) == (BAD_KEY, torn)


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("name", qtesla_model.SETS)
def test_a_qtesla_key_one_past_its_bound_is_refused(name, which):
    model, (pk, sk) = qtesla_model.SETS[name], Signer(name).keypair(1)
    secret, bound = model.secret(sk), (model.s_bound, model.e_bound)[which]
    sizes = np.sort(abs(secret[which]))
    largest = abs(secret[which]).argmax()
    room = min(bound - sizes[-model.h :].sum(), 400)
    second = np.argsort(abs(secret[which]))[-2 if abs(secret[which])[largest] > sizes[-2] else -3]
    secret[which, second] += np.sign(secret[which, second]) * (
        bound - sizes[-model.h :].sum() - room
    )
    secret[which, largest] += np.sign(secret[which, largest]) * room
    for excess in (0, 1):
        secret[which, largest] += np.sign(secret[which, largest]) * excess
        assert model.is_light(secret[which], bound) != excess
        t = qtesla_model.multiply(model.public(pk)[0], secret[0]) + secret[1]
        key = sk[:34] + qtesla_model.packed(t, model.q.bit_length() - 1)
        key += qtesla_model.packed(secret.ravel() + 512, 10)
        results = Signer(name).sign(key, b"m"), MaskedSigner(name, 1).imported(key)
        assert [result == BAD_KEY for result in results] == [bool(excess)] * 2


def test_a_bliss_key_outside_n_kappa_is_refused(tmp_path):
    """Such keys come from a signer that was built with a larger bound."""
    source = folder(1) / "src"
    text = (source / "keygen.c").read_text().replace("is_balanced(&w.f, &w.s2) & 1", "1")
    (tmp_path / "a.c").write_text(text)
    lax = ctypes.CDLL(
        str(
            compile_c(
                tmp_path / "a.so",
                "-shared",
                "-fPIC",
                "-Wl,-Bsymbolic",
                f"-I{source}",
                tmp_path / "a.c",
            )
        )
    )
    signer, model, verdicts = Signer(1), bliss_model.SETS[1], set()
    pk, sk = map(buffer, signer.keypair(0))
    for seed in range(20):
        assert lax.galactics_bliss1_keypair_from_seed(pk, sk, bytes([seed]) * 32) == 0
        verdicts.add(outside := model.n_kappa(*model.secret(sk.raw)) >= model.key_bound)
        statuses = signer.call("check_key", sk), MaskedSigner(1, 1).imported(sk.raw)
        statuses += signer.sign(sk, b"m"), signer.call("prepare", buffer(bytes(1 << 13)), sk)
        assert [status == BAD_KEY for status in statuses] == [outside] * 4
        (tmp_path / "key").write_bytes(sk.raw)
        line = [folder(1) / "signer", "sign", tmp_path / "key", __file__, tmp_path / str(seed)]
        assert subprocess.run(line, capture_output=True).returncode == 2 * outside
    assert verdicts == {True, False}


@pytest.mark.parametrize("which", ["verify", "sign"])
def test_mldsa_leaves_no_mu_and_no_transcript_on_the_stack(tmp_path, which):
    path = folder("mldsa44")
    files = [ROOT / "tests/c/mldsa_residue.c", path / "libgalactics_mldsa44.a"]
    program = compile_c(tmp_path / "a", f"-I{path}/src", *files, "-pthread", "-Wl,-z,now")
    output = subprocess.check_output([program, which])
    pk, signature, stack = output[:1312], output[1312:3732], output[3732:]
    mu = hashlib.shake_256(hashlib.shake_256(pk).digest(64) + b"\0\0\1").digest(64)
    z = 2**17 - qtesla_model.unpacked(signature[32:104], 18)
    assert ML_DSA_44.verify(pk, b"\1", signature)
    assert stack.count(0) < len(stack) - 1000  # it is the stack that was used
    for secret in (mu[:16], mu[-16:], signature[:16], z[:4].astype("<i4").tobytes()):
        assert secret not in stack

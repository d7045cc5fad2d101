"""ML-DSA at orders 0 to 3, against `cryptography` and `dilithium-py`."""

import ctypes
import functools
import hashlib
import random
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import mldsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from dilithium_py import ml_dsa
from signers import MaskedSigner, Signer, folder, sources
from support import ROOT, STRICT, compile_c

import galactics
from galactics.emit.schemes import mldsa as emitted

SETS = [44, 65, 87]
INVALID, BAD_KEY, BAD_CONTEXT, BAD_DIGEST = -1, -2, -5, -6
Q = 8380417
long = pytest.mark.campaign


def model(level):
    return getattr(ml_dsa, f"ML_DSA_{level}")


def their_key(level, seed):
    return getattr(mldsa, f"MLDSA{level}PrivateKey").from_seed_bytes(seed.to_bytes(32, "little"))


class Ours:
    """One interface for every order."""

    def __init__(self, level, order, seed):
        self.plain, self.order = Signer(f"mldsa{level}"), order
        self.signer = MaskedSigner(f"mldsa{level}", order) if order else self.plain
        self.pk, key = self.signer.keypair(seed)
        self.key = ctypes.create_string_buffer(key, len(key))

    def sign(self, message, context=b"", rnd=None):
        name = "signature_with_context" + "_from_seed" * bool(rnd and not self.order)
        rest = [rnd] if rnd or self.order else []
        return self.signer.signed(name, message, context, len(context), self.key, *rest)

    def verify(self, signature, message, context=b""):
        arguments = signature, len(signature), message, len(message), context, len(context)
        return self.plain.call("verify_with_context", *arguments, self.pk)


@functools.cache
def expected(level, seed):
    """A key pair, and a deterministic and a hedged signature with their inputs."""
    pk, sk = model(level).key_derive(seed.to_bytes(32, "little"))
    draw = random.Random(seed)
    message, context, rnd = (
        draw.randbytes(seed * 97),
        draw.randbytes(seed * 85 % 256),
        draw.randbytes(32),
    )
    prefixed = bytes([0, len(context)]) + context + message
    signatures = {
        bytes(32): model(level).sign(sk, message, ctx=context, deterministic=True),
        rnd: model(level)._sign_internal(sk, prefixed, rnd),
    }
    return pk, sk, message, context, signatures


@pytest.mark.parametrize("seeds", [4, pytest.param(100, marks=long)])
@pytest.mark.parametrize("level", SETS)
def test_keys_and_signatures_are_those_of_the_standard_at_every_order(level, seeds):
    for order, seed in np.ndindex(4, seeds):
        ours, (pk, sk, message, context, signatures) = (
            Ours(level, order, seed),
            expected(level, seed),
        )
        assert ours.pk == pk
        assert order or ours.key.raw == sk
        for rnd, signature in signatures.items():
            assert ours.sign(message, context, rnd) == signature
        if order:
            ours.key = ours.signer.imported(sk)
            assert ours.sign(message, context, rnd) == signature


@pytest.mark.parametrize("count", [150, pytest.param(5000, marks=long)])
@pytest.mark.parametrize("level", SETS)
def test_masked_and_unmasked_agree_on_many_messages(level, count):
    """Enough coefficients pass here that many lie on a bound, or on a tie in the rounding."""
    signers = [Ours(level, order, 9) for order in range(4)]
    for k in range(count):
        assert len({each.sign(b"%d" % k, rnd=bytes(32)) for each in signers}) == 1


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("level", SETS)
def test_cryptography_and_we_accept_each_other(level, order):
    ours, theirs = Ours(level, order, 5), their_key(level, 5)
    assert ours.pk == theirs.public_key().public_bytes_raw()
    signatures = {ours.signer.sign(ours.key, b"m", None) for _ in range(20)}
    assert len(signatures) == 20
    for signature in signatures:
        theirs.public_key().verify(signature, b"m")
    theirs.public_key().verify(ours.sign(b"m", b"context"), b"m", b"context")
    with pytest.raises(InvalidSignature):
        theirs.public_key().verify(ours.sign(b"m", b"context"), b"m")
    for _ in range(100):
        assert ours.plain.verify(ours.pk, b"m", theirs.sign(b"m")) == 0
    signature = theirs.sign(b"m", b"context")
    assert [ours.verify(signature, b"m", context) for context in (b"context", b"")] == [0, INVALID]


@pytest.mark.parametrize("order", [0, 1])
def test_a_key_from_the_operating_system_signs(order):
    ours, pk = Ours(44, order, 0), ctypes.create_string_buffer(1312)
    assert ours.signer.call("keypair", pk, ours.key) == 0
    assert pk.raw != ours.pk
    mldsa.MLDSA44PublicKey.from_public_bytes(pk.raw).verify(ours.sign(b"m"), b"m")


@pytest.mark.parametrize("level", SETS)
def test_malformed_hints_are_refused(level):
    """Each of these stands for the same set of hints, or reads past them."""
    ours, omega, k = Ours(level, 0, 1), model(level).omega, model(level).k
    signature = ours.sign(b"m", rnd=bytes(32))
    head, places, ends = signature[: -omega - k], [*signature[-omega - k : -k]], [*signature[-k:]]
    assert 2 <= ends[0] < ends[1] <= ends[-1] < omega
    cases = {
        "swapped": ([places[1], places[0], *places[2:]], ends),
        "repeated": ([places[0], *places[:-1]], [end + 1 for end in ends]),
        "filled": ([*places[:-1], 1], ends),
        "falling": (places, [ends[0], ends[0] - 1, *ends[2:]]),
        "too many": (places, [*ends[:-1], omega + 1]),
        "far too many": (places, [255] * k),
    }
    assert ours.verify(head + bytes(places + ends), b"m") == 0
    for name, (wrong_places, wrong_ends) in cases.items():
        assert ours.verify(head + bytes(wrong_places + wrong_ends), b"m") == INVALID, name


@pytest.mark.parametrize("level", SETS)
def test_a_signature_that_is_right_but_too_long_is_refused(level, monkeypatch):
    ours, peer = Ours(level, 0, 1), model(level)
    polynomial, bound = type(peer.R([0])), peer.gamma_1 - peer.beta
    check, verdicts = polynomial.check_norm_bound, set()
    monkeypatch.setattr(
        polynomial, "check_norm_bound", lambda p, b: check(p, peer.gamma_1 if b == bound else b)
    )
    for k in range(12):
        signature = peer.sign(ours.key.raw, bytes([k]), deterministic=True)
        rows = peer._unpack_sig(signature)[1]._data[0]
        short = max(abs((c + Q // 2) % Q - Q // 2) for row in rows for c in row.coeffs) < bound
        verdicts.add(short)
        assert ours.verify(signature, bytes([k])) == (0 if short else INVALID)
    assert verdicts == {True, False}


@pytest.mark.parametrize("level", SETS)
def test_the_known_answers_are_those_of_the_standard(level):
    for record in (folder(f"mldsa{level}") / "known-answers.txt").read_text().split("\n\n")[1:]:
        seed, message, pk, sk, signature = (
            bytes.fromhex(line.partition("=")[2]) for line in record.splitlines()
        )
        assert (pk, sk) == model(level).key_derive(seed)
        assert signature == model(level)._sign_internal(sk, bytes(2) + message, seed)
    assert len(message) == 300


def test_a_signer_that_departs_from_the_standard_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(emitted.SETS, "ml-dsa-44", replace(emitted.SETS["ml-dsa-44"], tau=38))
    with pytest.raises(galactics.Unreachable, match="departs from its standard"):
        galactics.signer(tmp_path, preset="ml-dsa-44")
    assert list(tmp_path.iterdir()) == []


def test_every_flipped_byte_cut_and_extension_is_refused():
    ours = Ours(44, 0, 1)
    good = ours.sign(b"m")
    flips = [good[:k] + bytes([good[k] ^ 1 << k % 8]) + good[k + 1 :] for k in range(len(good))]
    assert {ours.verify(wrong, b"m") for wrong in [*flips, good[:-1], good + b"\0", b""]} == {
        INVALID
    }


@pytest.mark.parametrize("level", SETS)
def test_a_long_context_or_a_coefficient_out_of_range_is_an_error(level):
    plain, masked = Ours(level, 0, 1), Ours(level, 1, 1)
    assert plain.verify(masked.sign(b"m", bytes(255)), b"m", bytes(255)) == 0
    assert {plain.sign(b"m", bytes(256)), masked.sign(b"m", bytes(256))} == {BAD_CONTEXT}
    assert plain.verify(plain.sign(b"m"), b"m", bytes(256)) == BAD_CONTEXT
    plain.key[128] = 2 * model(level).eta + 1
    assert (plain.sign(b"m"), masked.signer.imported(plain.key)) == (BAD_KEY, BAD_KEY)


@pytest.mark.parametrize(
    ("level", "order"),
    [
        (44, 1),
        (65, 1),
        pytest.param(87, 3, marks=long),
        *(pytest.param(44, d, marks=long) for d in range(2, 8)),
    ],
)
def test_rounding_and_bounds_are_exact_at_their_edges(tmp_path, level, order):
    path, peer = folder(f"mldsa{level}"), model(level)
    if order > 3:
        galactics.signer(path := tmp_path / "out", preset=f"ml-dsa-{level}", masking_orders=[order])
    flags = ["-O1", "-shared", "-fPIC", f"-I{path}/src", f'-DSOURCE="masked{order}.c"']
    code = ctypes.CDLL(str(compile_c(tmp_path / "a.so", *flags, ROOT / "tests/c/mldsa_parts.c")))
    alpha, rng = 2 * peer.gamma_2, np.random.default_rng(1)
    # Decompose, as in algorithm 36. Every value is tried unmasked, and those near a tie masked.
    r = np.arange(Q)
    low = (r + alpha // 2 - 1) % alpha - alpha // 2 + 1
    high = np.where(r - low == Q - 1, 0, (r - low) // alpha)
    everything = r.astype(np.uint32)
    code.plain_high_bits(everything.ctypes, Q)
    assert (everything == high).all()
    edges = r[(abs(low) >= alpha // 2 - 2) | (r < 2) | (r > Q - 3)]
    for _ in range(400):
        values = (chosen := rng.choice(edges, 256)).astype(np.uint32)
        code.shared_high_bits(values.ctypes)
        assert (values == high[chosen]).all()
    for is_z, bound in enumerate((peer.gamma_2 - peer.beta, peer.gamma_1 - peer.beta)):
        for place in range(256):
            values = rng.choice([bound - 1, 1 - bound, 0], 256)
            assert code.is_short((values % Q).astype(np.uint32).ctypes, is_z) == 1
            values[place] = rng.choice([bound, -bound, Q // 2])
            assert code.is_short((values % Q).astype(np.uint32).ctypes, is_z) == 0


HASHES = "sha256 sha384 sha512 sha224 sha512_224 sha512_256 sha3_224 sha3_256 sha3_384 sha3_512"


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("level", SETS)
def test_external_mu_and_every_prehash_give_the_standards_signature(level, order):
    ours, peer, rnd = Ours(level, order, 3), model(level), bytes(range(32))
    (pk, sk), form = peer.key_derive((3).to_bytes(32, "little")), "_from_seed" * (not order)
    digests = [hashlib.new(name, b"m").digest() for name in HASHES.split()]
    digests += [hashlib.shake_128(b"m").digest(32), hashlib.shake_256(b"m").digest(64)]
    for number, digest in list(enumerate(digests, 1))[order :: 1 if level == 44 else 5]:
        prefixed = b"\1\3ctx" + bytes.fromhex("06096086480165030402") + bytes([number]) + digest
        expected = peer._sign_internal(sk, prefixed, rnd)
        said = digest, len(digest), number, b"ctx", 3
        assert (
            ours.signer.signed(f"signature_prehashed{form}", said[0], *said[2:], ours.key, rnd)
            == expected
        )
        assert ours.plain.call("verify_prehashed", expected, len(expected), *said, pk) == 0
        assert ours.verify(expected, digest, b"ctx") == INVALID
    mu = hashlib.shake_256(hashlib.shake_256(pk).digest(64) + prefixed).digest(64)
    signature, size = ctypes.create_string_buffer(len(expected)), ctypes.c_size_t()
    arguments = signature, ctypes.byref(size), mu, ours.key
    assert (ours.signer.call(f"signature_of_mu{form}", *arguments, rnd), signature.raw) == (
        0,
        expected,
    )
    assert ours.signer.call("signature_of_mu", *arguments, *[None] * order) == 0
    verdicts = [ours.plain.call("verify_mu", signature, size, each, pk) for each in (mu, mu[::-1])]
    assert (verdicts, signature.raw != expected) == ([0, INVALID], True)


@pytest.mark.parametrize("order", [0, 1])
def test_a_wrong_digest_an_unknown_hash_or_a_long_context_is_an_error(order):
    ours, signature = Ours(44, order, 1), bytes(2420)
    cases = [(31, 1, 0), (32, 3, 0), (32, 0, 0), (64, 13, 0), (32, 2**32 - 1, 0), (32, 1, 256)]
    for (size, number, length), status in zip(cases, [BAD_DIGEST] * 5 + [BAD_CONTEXT], strict=True):
        said = number, bytes(length), length
        assert (
            ours.signer.signed("signature_prehashed", bytes(size), *said, ours.key, *[None] * order)
            == status
        )
        assert (
            ours.plain.call("verify_prehashed", signature, 2420, bytes(size), size, *said, ours.pk)
            == status
        )


@pytest.mark.parametrize(
    ("level", "flags"),
    [
        (44, "-O2 -DGALACTICS_SMALL"),
        (65, "-O1 -DGALACTICS_SMALL -DGALACTICS_DEBUG"),
        (87, "-O1 -DGALACTICS_DEBUG -DGALACTICS_NO_AVX512"),
        pytest.param(87, "-O2 -DGALACTICS_SMALL -DGALACTICS_DEBUG", marks=long),
        pytest.param(65, "-O2 -DGALACTICS_PORTABLE -DGALACTICS_DEBUG", marks=long),
    ],
)
def test_every_build_gives_the_same_bytes(tmp_path, level, flags):
    files = sources(folder(f"mldsa{level}"), "keygen", "sign", "verify")
    ours, other = Signer(f"mldsa{level}"), Signer(f"mldsa{level}")
    other.library = ctypes.CDLL(
        str(compile_c(tmp_path / "a.so", *STRICT, *flags.split(), "-shared", "-fPIC", *files))
    )
    for seed in range(60):
        pk, sk = ours.keypair(seed)
        signature = ours.sign(sk, b"m")
        assert (other.keypair(seed), other.sign(sk, b"m")) == ((pk, sk), signature)
        assert [other.verify(pk, message, signature) for message in (b"m", b"n")] == [0, INVALID]
    assert other.sign(sk[:128] + b"\xff" + sk[129:], b"m") == BAD_KEY


def test_masks_from_aes_are_its_counter_mode_and_never_repeat(tmp_path):
    flags = ["-O2", "-shared", "-fPIC", f"-I{folder('mldsa44')}/src"]
    code = ctypes.CDLL(str(compile_c(tmp_path / "a.so", *flags, ROOT / "tests/c/aes_mldsa.c")))
    draw, counters = random.Random(0), b"".join(i.to_bytes(16, "little") for i in range(512))
    for cut in (0, 1, 127, 128, 129, 184, 4096):
        key, out = draw.randbytes(32), ctypes.create_string_buffer(5001)
        if not code.stream_in_two(out, 5000, key, cut):
            pytest.skip("needs AES-NI")
        stream = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(counters)
        assert out.raw == stream[:cut] + stream[cut + -cut % 128 :][: 5000 - cut] + b"\0"


def test_a_seed_renews_a_masked_key_alike_with_and_without_aes(tmp_path):
    flags = [*STRICT, "-DGALACTICS_PORTABLE", "-shared", "-fPIC"]
    files = sources(folder("mldsa44"), "masked1")
    ours, other = MaskedSigner("mldsa44", 1), MaskedSigner("mldsa44", 1)
    other.library = ctypes.CDLL(str(compile_c(tmp_path / "a.so", *flags, *files)))
    first = ours.keypair(1)[1]
    keys = [ctypes.create_string_buffer(first, len(first)) for _ in range(2)]
    assert ours.sign(keys[0], b"m") == other.sign(keys[1], b"m")
    assert keys[0].raw == keys[1].raw != first


def test_the_small_build_fits_its_stack(tmp_path):
    files = [ROOT / "tests/c/stack.c", *sources(folder("mldsa44"), "keygen", "sign", "verify")]
    program = compile_c(tmp_path / "a", "-O2", "-DGALACTICS_SMALL", "-pthread", *files)
    keygen, sign, verify, prepare, prepared = map(int, subprocess.check_output([program]).split())
    print(keygen, sign, verify, prepare, prepared)
    assert 1000 < min(keygen, verify, prepare) <= max(keygen, verify, prepare) <= 8000
    assert 4000 < min(sign, prepared) <= max(sign, prepared) <= 10_000


def test_the_tool_signs_a_file_that_does_not_fit_its_memory(tmp_path):
    tool = folder("mldsa44") / "signer"
    with (tmp_path / "file").open("wb") as file:
        file.truncate(50_000_001)
    script = f"ulimit -v 20000; {tool} keygen p s && {tool} sign s file g && {tool} verify p file g"
    subprocess.run(["sh", "-c", script], cwd=tmp_path, check=True)
    pk, message, signature = ((tmp_path / name).read_bytes() for name in ("p", "file", "g"))
    mldsa.MLDSA44PublicKey.from_public_bytes(pk).verify(signature, message)

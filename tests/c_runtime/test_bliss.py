import ctypes
import hashlib
import os
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from bliss_model import SETS, Bliss, multiply, pack
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from signers import MaskedSigner, Signer, folder, sources
from support import ROOT, STRICT, cli, compile_c, needs

import galactics

INVALID, BAD_KEY = -1, -2
each_set = pytest.mark.parametrize("k", range(5))


def known_answers(path):
    fields = [bytes.fromhex(value) for value in re.findall(r"= (\w*)\n", path.read_text())]
    assert fields
    return [fields[i : i + 5] for i in range(0, len(fields), 5)]


@pytest.mark.parametrize("flags", [[], ["-DGALACTICS_PORTABLE"]])
def test_shake_and_chacha_match_other_implementations(tmp_path, flags):
    source = [f"-I{ROOT}/c_runtime/common", ROOT / "tests/c/primitives.c"]
    code = ctypes.CDLL(
        str(compile_c(tmp_path / "a.so", "-O2", "-shared", "-fPIC", *source, *flags))
    )
    draw, out = random.Random(0), ctypes.create_string_buffer(4096)
    for size in [*range(130, 142), 0, 1, 271, 272, 1000]:
        data = draw.randbytes(size)
        code.hash_in_two(out, 300, data, size, draw.randint(0, size))
        assert out.raw[:300] == hashlib.shake_256(data).digest(300)
        key = draw.randbytes(32)
        code.stream_in_two(out, 4096, key, size)
        stream = Cipher(algorithms.ChaCha20(key, bytes(16)), None).encryptor().update(bytes(4096))
        assert (
            out.raw == np.frombuffer(stream, "u4").reshape(-1, 8, 16).transpose(0, 2, 1).tobytes()
        )


@each_set
def test_keys_are_those_of_the_paper(k):
    model, signer, largest = SETS[k], Signer(k), []
    for seed in range(25):
        pk, sk = signer.keypair(seed)
        s1, s2 = model.secret(sk)
        for part in (s1, s2 >> 1):
            assert [(abs(part) == size).sum() for size in (1, 2)] == [model.d1, model.d2]
        assert not ((multiply(model.public(pk), s1) - s2) % model.q).any()
        largest.append(model.n_kappa(s1, s2))
    assert 0.98 * model.key_bound < max(largest) < model.key_bound


def test_key_coefficients_are_spread_evenly():
    keys = np.array([SETS[0].secret(Signer(0).keypair(seed)[1])[0] for seed in range(1500)])
    for value, count in ((1, 141 / 2), (-1, 141 / 2), (2, 39 / 2), (-2, 39 / 2)):
        share = count / 256
        assert (
            np.abs((keys == value).mean(axis=0) - share).max()
            < 5 * (share * (1 - share) / 1500) ** 0.5
        )


@each_set
def test_the_model_and_the_c_accept_each_other(k):
    model, signer, rng = SETS[k], Signer(k), np.random.default_rng(k)
    pk, sk = signer.keypair(1)
    for size in (0, 1, 59, 128, 500):
        message = rng.bytes(size)
        ours = signer.sign(sk, message)
        assert model.verify(pk, message, ours)
        assert model.encode(*model.decode(ours)) == ours
        assert not model.verify(pk, message + b"!", ours)
        assert signer.verify(pk, message, model.sign(sk, message, rng)) == 0


@pytest.mark.parametrize("k", [0, 4])
def test_a_signature_that_is_right_but_too_long_is_refused(k):
    model, signer = SETS[k], Signer(k)
    pk, sk = signer.keypair(1)
    for seed in range(3):
        assert (
            signer.verify(pk, b"", model.sign(sk, b"", np.random.default_rng(seed), checked=False))
            == INVALID
        )


@each_set
def test_sizes_are_near_the_entropy(k):
    signer = Signer(k)
    sk = signer.keypair(2)[1]
    sizes = [len(signer.sign(sk, b"%d" % i)) for i in range(500)]
    assert np.mean(sizes) <= min(1.05 * SETS[k].entropy_bytes(), 720 if k == 1 else 999)
    assert signer.sizes["PUBLICKEYBYTES"] == 2 + (416 if k == 0 else 896)


@pytest.mark.parametrize(
    ("k", "count"),
    [(k, 3000) for k in range(5)]
    + [pytest.param(k, 10**6 if k == 1 else 10**5, marks=pytest.mark.campaign) for k in range(5)],
)
def test_every_signature_verifies(k, count):
    signer = Signer(k)
    for seed in range(count // 100):
        pk, sk = signer.keypair(seed)
        assert all(
            signer.verify(pk, b"%d" % i, signer.sign(sk, b"%d" % i)) == 0 for i in range(100)
        )


@each_set
def test_every_flip_cut_and_extension_is_refused(k):
    signer = Signer(k)
    pk, sk = signer.keypair(3)
    good = signer.sign(sk, b"m")
    whole = int.from_bytes(good, "little")
    changed = [(whole ^ 1 << bit).to_bytes(len(good), "little") for bit in range(8 * len(good))]
    changed += [good[:size] for size in range(len(good))]
    changed += [good + bytes([byte]) * size for byte in range(256) for size in (1, 2, 3000)]
    assert {signer.verify(pk, b"m", each) for each in changed} == {INVALID}
    assert signer.verify(pk, b"m", good) == 0


@each_set
def test_a_damaged_or_foreign_key_is_an_error(k):
    signer = Signer(k)
    pk, sk = signer.keypair(4)
    hedge = range(8 * (2 + len(pk)), 8 * (34 + len(pk)))
    whole = int.from_bytes(sk, "little")
    damaged = [
        (whole ^ 1 << bit).to_bytes(len(sk), "little")
        for bit in range(8 * len(sk))
        if bit not in hedge
    ]
    other = Signer(2 if k == 1 else 1).keypair(4)
    damaged += [bytes(len(sk)), b"\xff" * len(sk), other[1] + bytes(999), pk + bytes(999)]
    assert {signer.sign(each, b"") for each in damaged} == {BAD_KEY}
    signature = signer.sign(sk, b"")
    assert {
        signer.verify(each, b"", signature) for each in (other[0], pk[:2] + b"\xff" * 896, sk)
    } == {BAD_KEY}


def test_randomness_is_fresh_across_threads_and_fork_and_hedged():
    signer = Signer(1)
    pk, sk = signer.keypair(5)
    with ThreadPoolExecutor(4) as pool:
        signatures = list(pool.map(lambda _: signer.sign(sk, b"", None), range(400)))
    assert all(signer.verify(pk, b"", each) == 0 for each in signatures)
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.write(writer, signer.sign(sk, b"", None))
        os._exit(0)
    signatures += [signer.sign(sk, b"", None), os.read(reader, 2000)]
    os.waitpid(child, 0)
    assert len(set(signatures)) == 402
    # With a seed stuck at zero, y must still differ between messages and between keys.
    z = [
        SETS[1].decode(signer.sign(key, m))[0]
        for key, m in ((sk, b"a"), (sk, b"b"), (signer.keypair(6)[1], b"a"))
    ]
    assert min((z[0] - other).std() for other in z[1:]) > 250


def test_a_failure_to_get_randomness_is_an_error(tmp_path):
    (tmp_path / "broken.c").write_text(
        "#include <stddef.h>\nint getentropy(void *p, size_t n) { return -1; }"
    )
    program = compile_c(
        tmp_path / "signer",
        *sources(folder(1), "keygen", "sign", "verify", "tool"),
        tmp_path / "broken.c",
    )
    (tmp_path / "sk").write_bytes(Signer(1).keypair(0)[1])
    for arguments in (["keygen", "a", "b"], ["sign", "sk", "sk", "a"]):
        done = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, "no randomness" in done.stderr, (tmp_path / "a").exists()) == (
            2,
            True,
            False,
        )


@each_set
def test_format_1_keys_and_signatures_still_work(k):
    signer = Signer(k)
    for seed, message, pk, sk, signature in known_answers(
        ROOT / f"tests/fixtures/format1/bliss{k}.txt"
    ):
        assert signer.verify(pk, message, signature) == 0
        assert signer.verify(pk, message, b"\x16" + signature[1:]) == INVALID
        assert signer.verify(pk, message, signer.sign(sk, message)) == 0
        assert signer.keypair(int.from_bytes(seed, "little")) == (pk, sk)


def test_format_2_signatures_still_work():
    for _, message, pk, _, signature in known_answers(ROOT / "tests/fixtures/format2/bliss1.txt"):
        assert signature[0] == 0x16
        assert Signer(1).verify(pk, message, signature) == 0
        assert Signer(1).verify(pk, message, b"\x13" + signature[1:]) == INVALID


def second_key(model, pk, signature):
    """a_q + 2 / z1, which moves the verifier's commitment too little to change its high bits."""
    z1, q = model.decode(signature)[0] % model.q, model.q
    inverse = np.eye(1, model.n, dtype=int)[0]
    for bit in f"{q - 2:b}":  # The ring is a product of n fields of q elements.
        inverse = multiply(inverse, inverse) % q
        inverse = multiply(inverse, z1) % q if bit == "1" else inverse
    return pk[:2] + pack((model.public(pk) + 2 * inverse) % q, q.bit_length())


def test_a_signature_is_bound_to_its_key():
    signer, masked = Signer(1), MaskedSigner(1, 1)
    pk, sk = signer.keypair(1)
    signatures = [signer.sign(sk, b"m", bytes([seed]) * 32) for seed in range(10)]
    signatures += [masked.sign(masked.imported(sk), b"m") for _ in range(10)]
    for signature in signatures:
        assert signer.verify(second_key(SETS[1], pk, signature), b"m", signature) == INVALID


def test_the_same_second_key_accepts_a_signature_of_version_1():
    answers = known_answers(ROOT / "tests/fixtures/format1/bliss1.txt")
    verdicts = [Signer(1).verify(second_key(SETS[1], pk, s), m, s) for _, m, pk, _, s in answers]
    assert 0 in verdicts


@pytest.mark.parametrize(
    "cc",
    [pytest.param("cc", marks=pytest.mark.campaign), pytest.param("clang", marks=needs("clang"))],
)
@pytest.mark.parametrize(
    "flags", [pytest.param([], marks=pytest.mark.campaign), ["-DGALACTICS_PORTABLE"]]
)
def test_both_paths_give_the_known_answers_without_warnings(tmp_path, cc, flags):
    program = compile_c(
        tmp_path / "signer",
        *STRICT,
        "-O2",
        *flags,
        *sources(folder(4), "keygen", "sign", "verify", "tool"),
        cc=cc,
    )
    assert (
        subprocess.check_output([program, "known-answers"], text=True)
        == (folder(4) / "known-answers.txt").read_text()
    )


@pytest.mark.campaign
@pytest.mark.parametrize("k", [1, 4])
def test_signing_needs_less_than_64_kb_of_stack(tmp_path, k):
    program = compile_c(
        tmp_path / "stack",
        "-O2",
        "-pthread",
        ROOT / "tests/c/stack.c",
        *sources(folder(k), "keygen", "sign", "verify"),
    )
    assert 8000 < int(subprocess.check_output([program]).split()[1]) < 65536


@pytest.mark.campaign
def test_own_parameters_give_a_folder_that_builds_and_signs_files(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'preset = "bliss-1"\nname = "mine"\nsigma = 250\nb2 = 13000\n'
    )
    done = cli("signer", "mine.toml", "--out", "out", cwd=tmp_path)
    assert (done.returncode, "does not estimate lattice security" in done.stderr) == (0, True)
    out = shutil.move(tmp_path / "out", tmp_path / "moved")
    subprocess.run(["make", "-s", "check", "CFLAGS=-O0"], cwd=out, check=True)

    def run(*arguments):
        return subprocess.run(["./signer", *arguments], cwd=out, capture_output=True).returncode

    assert [
        run("keygen", "pk", "sk"),
        run("sign", "sk", "Makefile", "sig"),
        run("verify", "pk", "Makefile", "sig"),
    ] == [0, 0, 0]
    assert [
        run("verify", "pk", "README.md", "sig"),
        run("keygen", "new", "sk"),
        run("sign", "pk", "pk", "x"),
        run(),
    ] == [1, 2, 2, 2]
    assert (out / "sk").stat().st_mode & 0o077 == 0
    model = Bliss(512, 12289, 154, 0, 23, 46478, 10, 13000, 2100, 250)
    assert model.verify(*((out / name).read_bytes() for name in ("pk", "Makefile", "sig")))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("n = 500", "power of two"),
        ("q = 12288", "prime"),
        ("d1 = 600", "d1"),
        ("sigma = 40", "sigma is too small"),
        ("sigma = 600", "b_infinity must be at least"),
        ("b2 = 5000", "b2 must be from"),
        ("b_infinity = 4000", "security needs"),
        ("key_bound = 100", "no key meets"),
        ("kapa = 3", "did you mean 'kappa'"),
    ],
)
def test_inconsistent_parameters_are_refused(tmp_path, line, cause):
    (tmp_path / "bad.toml").write_text(f'preset = "bliss-1"\n{line}')
    with pytest.raises(galactics.BadInput, match=cause):
        galactics.signer(tmp_path / "out", spec=tmp_path / "bad.toml")

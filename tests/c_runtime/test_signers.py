"""What the signers share: masked keys, stored formats, folders, constant time and fuzzing."""

import ctypes
import subprocess
import tomllib

import numpy as np
import pytest
from signers import MaskedSigner, Signer, divisions_in, folder, mutated, sources
from support import ROOT, STRICT, cli, compile_c, needs

from galactics.pipeline.presets import signer_scheme

NAMES = ["mldsa44", "mldsa65", "mldsa87", "qtesla1", "qtesla3"]
BAD_KEY = -2
SANITIZED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
long = pytest.mark.campaign


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_every_signature_leaves_fresh_shares(name, order):
    masked, (pk, sk) = MaskedSigner(name, order), Signer(name).keypair(1)
    msk = masked.imported(sk)
    for _ in range(3):
        before = np.frombuffer(msk.raw[-4096:], "u4")
        assert Signer(name).verify(pk, b"m", masked.sign(msk, b"m", None)) == 0
        assert np.mean(before != np.frombuffer(msk.raw[-4096:], "u4")) > 0.99


@pytest.mark.parametrize("name", NAMES)
def test_a_foreign_or_damaged_masked_key_is_an_error(name):
    masked = MaskedSigner(name, 2)
    good = masked.keypair(1)[1]
    wrong = [MaskedSigner(name, order).keypair(1)[1] for order in (1, 3)]
    wrong += [MaskedSigner(other, 2).keypair(1)[1] for other in [*NAMES, "bliss0"] if other != name]
    places = [*range(8), *range(8, len(good), 101), len(good) - 1]
    wrong += [good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :] for at in places]
    wrong.append(Signer(name).keypair(1)[1])
    assert {
        masked.sign(ctypes.create_string_buffer(each, 1 << 17), b"", None) for each in wrong
    } == {BAD_KEY}


@pytest.mark.parametrize("name", ["mldsa44", "qtesla1", "qtesla3"])
def test_format_1_keys_and_signatures_still_work(name):
    lines = (ROOT / f"tests/fixtures/format1/{name}.txt").read_text().splitlines()
    stored = {key: bytes.fromhex(value) for key, value in (line.split(" = ") for line in lines)}
    signer, masked, pk = Signer(name), MaskedSigner(name, 1), stored["pk"]
    assert signer.keypair(1) == (pk, stored["sk"])
    assert signer.verify(pk, b"m", stored["signature"]) == 0
    assert (
        signer.verify(pk, b"m", masked.sign(ctypes.create_string_buffer(stored["msk"]), b"m")) == 0
    )
    assert masked.keypair(1)[0] == stored["masked pk"]


@long
@pytest.mark.parametrize("name", ["mldsa65", "bliss0"])
def test_a_format_1_spec_gives_a_folder_that_builds_and_signs_files(tmp_path, name):
    spec = ROOT / f"tests/fixtures/format1/{name}-signer.toml"
    assert cli("signer", spec, "--name", "mine", "--out", tmp_path).returncode == 0
    script = "make check CFLAGS=-O1 && ./signer keygen p s && ./signer sign s Makefile g"
    subprocess.run(
        f"{script} && ./signer verify p Makefile g", shell=True, cwd=tmp_path, check=True
    )
    assert (
        subprocess.run(["./signer", "verify", "p", "README.md", "g"], cwd=tmp_path).returncode == 1
    )


@pytest.mark.parametrize("name", ["mldsa65", "bliss0"])
def test_a_format_1_spec_still_means_the_same(name):
    stored = tomllib.loads((ROOT / f"tests/fixtures/format1/{name}-signer.toml").read_text())
    assert signer_scheme(stored).spec == signer_scheme({"preset": name}).spec


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('preset = "ml-dsa-45"', "ml-dsa-44"),
        ('preset = "qTESLA-III"\nsigma = 3', "unknown key 'sigma'"),
    ],
)
def test_an_unknown_set_or_a_changed_parameter_is_refused(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    done = cli("signer", tmp_path / "a.toml", "--out", tmp_path / "out")
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_verify_says_why_an_mldsa_folder_has_no_certificate():
    done = cli("verify", folder("mldsa44"))
    assert (done.returncode, "make check" in done.stderr) == (2, True)


def built(path, scratch, cc, *flags):
    harness = [ROOT / "tests/c/signer_secrets.c", "-DWITH_MASKS"]
    files = sources(path, "keygen", "sign", "verify", "masked1")
    return compile_c(scratch / "a", *flags, *harness, *files, cc=cc)


def valgrind_report(path, scratch, cc, *flags):
    program = built(
        path, scratch, cc, *STRICT, *flags, "-include", ROOT / "tests/c/valgrind_hooks.h"
    )
    done = subprocess.run(["valgrind", "-q", program], capture_output=True, text=True)
    assert done.returncode == 0
    return done.stderr


QUICK = [("mldsa44", "clang", "-O2", ""), ("qtesla1", "cc", "-O2", "-DGALACTICS_PORTABLE")]
ALL = [
    (name, cc, f"-O{level}", path)
    for name in ("mldsa44", "mldsa65", "mldsa87", "qtesla1", "qtesla3")
    for cc in ("cc", "clang")
    for level in "023s"
    for path in ("", "-DGALACTICS_PORTABLE")
]
ALL += [
    ("mldsa44", cc, level, "-DGALACTICS_SMALL")
    for cc in ("cc", "clang")
    for level in ("-O2", "-Os")
]


@needs("valgrind", "objdump")
@pytest.mark.parametrize(
    ("name", "cc", "level", "path"),
    [pytest.param(*each, marks=[needs(each[1])] + [long] * (each not in QUICK)) for each in ALL],
)
def test_signers_are_constant_time(tmp_path, name, cc, level, path):
    assert valgrind_report(folder(name), tmp_path, cc, level, *path.split()) == ""
    assert divisions_in(tmp_path / "a") == []


@needs("valgrind")
@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("mldsa44", "sign_fast.h", "is_publicly_zero(subtract_cs2(", "!(subtract_cs2("),
        pytest.param(
            "qtesla1", "numbers.h", "GALACTICS_DECLASSIFY(&value, sizeof value);", "", marks=long
        ),
    ],
)
def test_valgrind_sees_a_secret_that_was_not_declared_public(tmp_path, name, file, old, new):
    assert "uninitialised" in valgrind_report(
        mutated(name, tmp_path, file, old, new), tmp_path, "cc", "-O0"
    )


@pytest.mark.parametrize("name", [pytest.param(name, marks=long) for name in NAMES])
@pytest.mark.parametrize("path", ["", "-DGALACTICS_PORTABLE"])
def test_sanitizers_find_nothing(tmp_path, name, path):
    program = built(folder(name), tmp_path, "cc", *SANITIZED, *path.split())
    assert subprocess.run([program]).returncode == 0


@pytest.mark.parametrize(
    ("name", "rounds"),
    [pytest.param(*case, marks=long) for case in (("bliss1", 3000), ("mldsa44", 1000))]
    + [pytest.param(f"bliss{k}", 2_000_000, marks=long) for k in range(5)]
    + [pytest.param(name, 30_000, marks=long) for name in NAMES],
)
def test_decoders_survive_fuzzing_and_accept_one_encoding(tmp_path, name, rounds):
    files = [ROOT / "tests/c/signer_fuzz.c", *sources(folder(name), "keygen", "sign", "verify")]
    level = ["-O0"] * (rounds < 10_000)  # A short run takes less time than optimising it would.
    program = compile_c(tmp_path / "fuzz", *SANITIZED, *level, *files)
    assert subprocess.run([program, str(rounds)]).returncode == 0


@pytest.mark.parametrize("name", [pytest.param("bliss1", marks=long), "mldsa44", "qtesla1"])
def test_every_stated_range_holds_in_a_debug_build(tmp_path, name):
    assert (
        subprocess.run([built(folder(name), tmp_path, "cc", "-DGALACTICS_DEBUG")]).returncode == 0
    )


def test_a_debug_build_catches_a_value_out_of_range(tmp_path):
    copy = mutated(
        "mldsa44", tmp_path, "encoding.h", "lift(centre(t->at[i] + s2->at[i]))", "t->at[i] + Q"
    )
    files = [ROOT / "tests/c/signer_secrets.c", *sources(copy, "keygen", "sign", "verify")]
    program = compile_c(tmp_path / "a", "-DGALACTICS_DEBUG", "-DGALACTICS_PORTABLE", *files)
    assert "power2round" in subprocess.run([program], capture_output=True, text=True).stderr

"""The same code in other builds: one part of it, one header, C++, Rust, and Python."""

import ctypes
import os
import random
import re
import shutil
import subprocess

import mpmath
import numpy as np
import pytest
from folders import KINDS, rendered
from support import ROOT, STRICT, Emitted, cli, compile_c, needs

import galactics

long = pytest.mark.campaign


def symbols(path):
    listing = subprocess.check_output(["nm", "--defined-only", "-g", path], text=True)
    return set(re.findall(r" T _?(\w+)", listing))


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ("exp", {"exp", "exp_batch"}),
        ("cosh", {"cosh", "cosh_batch"}),
        ("trials", {"bernoulli_exp", "bernoulli_sech"}),
        (" Gaussian, exp", {"exp", "exp_batch", "gaussian"}),
    ],
)
def test_only_gives_those_functions_and_no_unused_code(tmp_path, only, expected):
    rendered(tmp_path, sigma=9, bits=12, only=only, target="avx2", name="g")
    for cc in filter(shutil.which, ("cc", "clang")):
        built = compile_c(tmp_path / "g.o", *STRICT, "-c", tmp_path / "g.c", cc=cc)
        assert symbols(built) == {f"g_{name}" for name in expected}
    assert ("cosh" in (tmp_path / "g.c").read_text()) == (only in ("cosh", "trials"))


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        pytest.param(kind, target, marks=[] if (k + t) % 4 == 1 and k % 2 else long)
        for k, kind in enumerate(KINDS)
        for t, target in enumerate(("portable", "avx2", "int128", "mul32"))
    ],
)
def test_lone_headers_compile_together_and_twice_with_no_warning(tmp_path, kind, target):
    rendered(tmp_path, name="one", header_only=True, target=target, **KINDS[kind])
    text = (tmp_path / "one.h").read_text()
    (tmp_path / "two.h").write_text(
        re.sub(r"\bONE_", "TWO_", re.sub(r"\bone(?=_|\()", "two", text))
    )
    kept = re.findall(r"(?m)^static inline \w+ (one\w*)\(.*;$", text)
    uses = "".join(f"keep = (void (*)(void)){name};" for name in kept)
    (tmp_path / "a.c").write_text(
        '#include "one.h"\n#include "two.h"\n#include "one.h"\n'
        f"int main(void) {{ void (*volatile keep)(void); {uses} return !keep; }}\n"
    )
    (tmp_path / "b.c").write_text('#include "one.h"\n')
    warnings = [
        "-Wall",
        "-Wextra",
        "-Wconversion",
        "-Werror",
        "-O1",
        tmp_path / "a.c",
        tmp_path / "b.c",
    ]
    builds = [
        ("cc", "-std=c99"),
        ("c++", "-std=c++17"),
        ("clang", "-std=c99"),
        ("clang++", "-xc++", "-std=c++17"),
    ]
    for cc, *flags in (build for build in builds if shutil.which(build[0])):
        assert not any(
            "one" in name for name in symbols(compile_c(tmp_path / "run", *flags, *warnings, cc=cc))
        )
    if shutil.which("clang"):  # which then defines no __GNUC__, as MSVC does not
        command = ["clang", "--target=x86_64-windows-msvc", "-ffreestanding", tmp_path / "b.c"]
        seen = subprocess.check_output([*command, "-U__clang__", "-E"], text=True).partition(
            "one_"
        )[2]
        assert not re.search(r"__(attribute|asm|int128|builtin|extension)|#pragma", seen)
        subprocess.run([*command, "-fsyntax-only", "-Wall", "-Wpedantic", "-Werror"], check=True)


def test_a_lone_header_is_verified_and_a_fault_in_it_is_located(generated, tmp_path):
    source = generated("9", bits=16, header_only=True, only="exp")
    assert {path.name for path in source.iterdir()} == {"g.h", "spec.toml", "certificate.json"}
    header = shutil.copytree(source, tmp_path / "copy") / "g.h"
    text = header.read_text()
    header.write_text(text.replace("-63 - (int32_t)q", "-62 - (int32_t)q"))
    line = text[: text.index("-63 - (int32_t)q")].count("\n") + 1
    first, changes, *_ = galactics.verify_output(header.parent).findings
    assert (first.startswith("g.h:"), f"g.h:{line}" in changes) == (True, True)


@needs("rustc", "clippy-driver")
@pytest.mark.parametrize(
    ("kind", "target"),
    [
        pytest.param(
            kind,
            target,
            marks=[] if (k + t) % 3 == 0 and kind in ("table", "centred") else long,
        )
        for k, kind in enumerate(KINDS)
        for t, target in enumerate(("int128", "portable", "mul32"))
    ],
)
def test_rust_gives_what_the_c_gives_and_passes_clippy(generated, tmp_path, kind, target):
    folder = generated(target=target, language="rust", **KINDS[kind])
    assert "same_results_as_the_c" in (folder / "certificate.json").read_text()
    assert "unsafe" not in (folder / "g.rs").read_text()
    (tmp_path / "lib.rs").write_text(f'#![no_std]\n#[path = "{folder}/g.rs"]\npub mod g;\n')
    for root in (folder / "g.rs", tmp_path / "lib.rs"):
        flags = ["--edition=2021", "--crate-type=lib", "--emit=metadata", "-Dwarnings"]
        subprocess.run(["clippy-driver", *flags, root], check=True, cwd=tmp_path)


@needs("rustc")
@pytest.mark.parametrize(
    "target", ["int128", *(pytest.param(t, marks=long) for t in ("portable", "mul32"))]
)
def test_rust_is_constant_time_in_a_release_build(tmp_path, target):
    rendered(tmp_path, sigma=215, only="exp,cosh", target=target, language="rust", name="g")
    wrappers = (
        f'#[no_mangle] pub extern "C" fn {name}(x: {kind}) -> u64 '
        f"{{ let (m, e) = g::{name}(x); m ^ e as u64 }}"
        for name, kind in (("exp", "u64"), ("cosh", "i64"))
    )
    (tmp_path / "lib.rs").write_text("mod g;" + "".join(wrappers))
    for level in "3s":
        flags = ["--edition=2021", "--crate-type=lib", "--emit=obj", f"-Copt-level={level}"]
        subprocess.run(["rustc", *flags, "lib.rs"], check=True, cwd=tmp_path)
        assert [
            galactics.constant_time(tmp_path / "lib.o", f).verdict for f in ("exp", "cosh")
        ] == ["holds"] * 2


@needs("rustc")
def test_each_tie_between_rust_and_c_catches_a_fault(generated, tmp_path, monkeypatch):
    module = (
        shutil.copytree(
            generated(target="int128", language="rust", **KINDS["function"]), tmp_path / "c"
        )
        / "g.rs"
    )
    text = module.read_text()

    def finding(old, new):
        assert old in text
        module.write_text(text.replace(old, new, 1))
        return galactics.verify_output(module.parent, recertify=True).findings[0]

    assert "function is wrong" in finding(" << ", " + W(1) << ")
    assert "function is wrong" in finding("first, last) - first", "first, last) - last")
    assert "between platforms" in finding(" << ", " + W(size_of::<usize>() as u64 - 8) << ")
    # Without the proof, running it beside the C is left.
    monkeypatch.setattr("galactics.verify.certify.function._prove_code", lambda *_: None)
    rare = finding("first, last) - first", "first, last) - first + W(u64::from(x == 4321))")
    assert "differs from the C at 4321" in rare


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("generate --sigma 3 --only tan", "--only: it must be"),
        ("generate --sigma 3 --only ,", "--only: it must name"),
        ("generate --sigma 3 --only exp --masking-order 1", "--only: masked"),
        ("generate --sigma 3 --language rust --target avx2", "--target: Rust is for"),
        ("sampler --sigma 3 --language rust --header-only", "no headers"),
        ("table --sigma 3 --bits 9 --header-only --masking-order 1", "only written as C"),
        ("sampler --sigma 3 --language rust", "Install Rust"),
    ],
)
def test_a_packaging_that_cannot_be_had_says_why(tmp_path, arguments, cause):
    done = cli(*arguments.split(), "--out", tmp_path / "o", env={"RUSTC": "no-such-rustc"})
    assert (done.returncode, cause in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_loaded_folder_gives_what_its_c_gives(tmp_path):
    folder = ROOT / "generated/bliss1"
    code, direct = galactics.load(folder), Emitted(folder, tmp_path)
    x = np.array([[0, 1, 92450], [5, 2**40, 7]])[:, ::-1]
    for name, values in (("exp", x), ("cosh", -x)):
        result, exponent = getattr(code, name)(values)
        assert list(zip(result.flat, exponent.flat, strict=True)) == [
            direct.scaled(name, int(k)) for k in values.flat
        ]
    assert code.exp([1, 2**64 - 1])[0][0] == direct.scaled("exp", 1)[0]
    samples = code.gaussian(999, random=random.Random(1).randbytes)
    assert (samples.dtype, list(samples)) == (
        np.int32,
        direct.gaussian(999, random.Random(1).randbytes),
    )
    assert (code.gaussian((2, 0)).shape, (code.gaussian(50) != code.gaussian(50)).any()) == (
        (2, 0),
        True,
    )
    assert abs(code.bernoulli_exp(np.full(20_000, 92450)).mean() - 1 / np.e) < 0.02
    for bad in (1.5, -1, np.array([0.0]), "1"):
        with pytest.raises(galactics.BadInput, match="must be integers"):
            code.exp(bad)
    with pytest.raises(AttributeError, match="it has exp, cosh"):
        code.sample_at(0, 0)


def test_a_generator_that_fails_gives_an_error_and_no_samples():
    code = galactics.load(
        ROOT / "tests/fixtures/format1/table", random=lambda size: os.urandom(size - 1)
    )
    with pytest.raises(galactics.BadInput, match="was asked for"):
        code.gaussian(5)
    with pytest.raises(ZeroDivisionError):
        code.gaussian(5, random=lambda size: size // 0)


def test_every_kind_of_folder_loads_unless_it_was_edited(generated, tmp_path):
    centred = galactics.load(ROOT / "tests/fixtures/format1/sampler")
    samples = centred.sample_at([[0], [2**63]], np.full(40_000, 2**61))
    assert np.allclose([samples.mean(axis=1), samples.std(axis=1)], [[0, 0.5], [2, 2]], atol=0.05)
    words = galactics.load(generated("2^100", kind="sampler")).gaussian_wide(4000)
    assert abs(words[:, 1].view(np.int64).std() / 2**36 - 1) < 0.05
    assert galactics.load(generated("9", bits=16, header_only=True, only="exp")).exp(0) == (
        2**63,
        -63,
    )
    edited = shutil.copytree(ROOT / "tests/fixtures/format1/function", tmp_path / "copy")
    code = galactics.load(edited)
    assert getattr(code, code.functions[0])([0, 1]).shape == (2,)
    next(edited.glob("*.c")).write_text("")
    with pytest.raises(galactics.BadInput, match="not the file that was certified"):
        galactics.load(edited)


def test_the_replacement_for_falcons_exp_has_a_lower_degree_and_no_less_precision(tmp_path):
    example = ROOT / "examples/falcon_exp"
    result = galactics.generate(tmp_path, spec=example / "request.toml")
    entry = result.certificate["functions"]["falcon_exp"]
    assert (
        entry["proof"]["proved_bits"]
        > 51.9
        > galactics.audit(ROOT / "examples/falcon-expm.toml").attained_bits
    )
    assert max(term["power"] for each in entry["polynomials"] for term in each["coefficients"]) < 12
    flags = [*STRICT, "-O2", "-shared", "-fPIC", f"-I{tmp_path}", example / "expm_p63.c"]
    library = compile_c(tmp_path / "expm.so", *flags)
    assert galactics.constant_time(library, "fpr_expm_p63").verdict == "holds"
    function, draw = ctypes.CDLL(str(library)).fpr_expm_p63, random.Random(0)
    function.restype = ctypes.c_uint64
    inputs = [
        0.0,
        5e-324,
        2.0**-64,
        2.0**-11,
        0.6931471805599453,
        *(0.693 * draw.random() ** 4 for _ in range(2000)),
    ]
    for x in inputs:
        for ccs in (1.0, draw.uniform(0.5, 1)):
            bits = (ctypes.c_uint64(int(np.float64(v).view(np.uint64))) for v in (x, ccs))
            assert abs(function(*bits) / (mpmath.exp(-x) * ccs * 2**63) - 1) < 2.0**-51.9

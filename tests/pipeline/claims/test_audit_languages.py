"""Several files, C++, Rust, floats and ulps."""

import struct

import numpy as np
import pytest
from support import cli, needs, write_claim

import galactics

Q62 = {"input": "int64_t", "output": "int64_t", "input_scale": "2^-62", "output_scale": "2^-62"}
WIDE = {"function": "x^2/2", "interval": ["-2^62", "2^62"], "error": "absolute", "bits": 61}


def audit(folder, files, statement, **c):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    c = {"source": list(files), "symbol": "f"} | c
    return galactics.audit(write_claim(folder / "claim.toml", c=c, **statement))


def test_several_files_keep_their_static_names_apart(tmp_path):
    files = {
        "product.c": "#include <stdint.h>\nstatic int shift(void) { return 62; }\n"
        "const int64_t half = 1LL << 61;\n"
        "int64_t product(int64_t a, int64_t b) { return (__int128)a * b >> shift(); }",
        "product.h": "#include <stdint.h>\nint64_t product(int64_t, int64_t);",
        "f.c": '#include <assert.h>\n#include "product.h"\nextern const int64_t half;\n'
        "static int shift(void) { return 0; }\nint main(void) { return 0; }\n"
        "static int64_t f(int64_t x) { assert(x <= 2 * half);\n"
        "return product(product(x, x), half) >> shift(); }",
    }
    found = audit(tmp_path, files, WIDE, **Q62)
    assert (found.verdict, found.method) == ("holds", "proved")
    found = audit(tmp_path, files, WIDE | {"interval": [0, "2^62+1"]}, **Q62)
    assert (found.verdict, found.worst_input) == ("fails", str(2**62 + 1))


HEADER = """#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
namespace fixed {
template <int F> class number {
  public:
    constexpr explicit number(std::int64_t raw) : raw_(raw) {}
    number operator*(const number &b) const { return number((__int128)raw_ * b.raw_ >> F); }
    std::int64_t raw() const { return raw_; }
  private:
    std::int64_t raw_;
};
template <typename T, int F> T half_square(T x) noexcept {
    static constexpr std::array<T, 2> factors{T(1) << F, T(1) << (F - 1)};
    if (x > T(1) << F) throw std::range_error("too large");
    number<F> y = number<F>(x) * number<F>(x);
    for (const auto factor : factors) y = y * number<F>(factor);
    return std::max<T>(y.raw(), 0);
}
}"""


@needs("c++")
@pytest.mark.campaign
def test_a_template_in_a_header_is_proved_and_run(tmp_path):
    c = Q62 | {"symbol": "fixed::half_square<std::int64_t, 62>", "source": "fixed.hpp"}
    found = audit(tmp_path, {"fixed.hpp": HEADER}, WIDE, **c)
    assert (found.verdict, found.method) == ("holds", "proved")
    found = audit(tmp_path, {}, WIDE | {"interval": ["2^61", "2^61+9999"], "bits": 63}, **c)
    assert (found.verdict, found.inputs) == ("fails", 10000)


@needs("rustc")
def test_rust_is_run_on_every_input_and_an_overflow_fails(tmp_path):
    files = {
        "lib.rs": "#![no_std]\nmod inner;\nfn f(x: u16, k: u32) -> u32 { inner::square(x) * k }",
        "inner.rs": "pub fn square(x: u16) -> u32 { u32::from(x).pow(2) }",
    }
    statement, c = {"function": "2*x^2", "bits": 40}, {"input": "u16", "output": "u32"}
    c["arguments"] = ["input", 2]
    found = audit(tmp_path, files, statement | {"interval": [0, 46340]}, **c)
    assert (found.verdict, found.inputs) == ("holds", 46341)
    found = audit(tmp_path, files, statement | {"interval": [0, 46341]}, **c)
    assert (found.verdict, found.worst_input) == ("fails", "46341")
    assert "lib.rs:3: attempt to multiply with overflow" in found.finding
    done = cli("audit", tmp_path / "claim.toml", env={"RUSTC": "no-such-rustc"})
    assert (done.returncode, "rustup" in done.stderr) == (2, True)


def floats_between(lower, upper):
    first, last = (struct.unpack("i", struct.pack("f", end))[0] for end in (lower, upper))
    return np.arange(first, last + 1, dtype=np.int32).view(np.float32)


@pytest.mark.parametrize(
    ("file", "sign"),
    [
        pytest.param("f.c", 1, marks=pytest.mark.campaign),
        ("f.c", -1),
        pytest.param("f.rs", 1, marks=needs("rustc")),
    ],
)
def test_ulps_of_a_float_agree_with_numpy_across_binades(tmp_path, file, sign):
    x = sign * floats_between(0.75, 1.5)
    exact = x.astype(np.float64) ** 3 / 3
    errors = abs(x * x * x / np.float32(3) - exact) / 2.0 ** (np.floor(np.log2(abs(exact))) - 23)
    text = "float f(float x) { return x * x * x / 3; }"
    files = {file: text if file == "f.c" else "fn f(x: f32) -> f32 { x * x * x / 3.0 }"}
    statement = {"function": "x^3/3", "interval": sorted([sign * 0.75, sign * 1.5]), "error": "ulp"}
    found = audit(tmp_path, files, statement | {"ulps": 1}, input="float", output="f32")
    assert (found.verdict, found.inputs) == ("fails", len(x))
    assert float(found.worst_input) == x[errors.argmax()]
    assert found.attained_ulps <= errors.max() <= found.proved_ulps < found.attained_ulps + 0.001
    holds = statement | {"ulps": found.proved_ulps}
    assert audit(tmp_path, files, holds, input="float", output="float").verdict == "holds"


def test_subnormals_both_zeros_and_nan(tmp_path):
    statement = {"function": "x/3", "interval": ["-2^-140", "2^-140"], "error": "ulp", "ulps": 0.5}
    files, c = {"f.c": "float f(float x) { return x / 3; }"}, {"input": "float", "output": "float"}
    found = audit(tmp_path, files, statement, **c)
    assert (found.verdict, found.inputs, found.attained_ulps) == ("holds", 2 * 513, 0.3333)
    files = {"f.c": "float f(float x) { return __builtin_signbit(x) && !x ? x / x : x / 3; }"}
    found = audit(tmp_path, files, statement, **c)
    assert (found.verdict, found.worst_input, "NaN" in found.finding) == ("fails", "-0.0", True)


def test_an_ulp_of_fixed_point_is_the_outputs_scale(tmp_path):
    files = {"f.c": "#include <stdint.h>\nint64_t f(int64_t x) { return (__int128)x * x >> 63; }"}
    statement = {"function": "x^2/2", "interval": WIDE["interval"], "error": "ulp"}
    found = audit(tmp_path, files, statement | {"ulps": 1.01}, **Q62)
    assert (found.verdict, 0.9 < found.attained_ulps <= found.proved_ulps < 1.001) == (
        "holds",
        True,
    )
    assert audit(tmp_path, files, statement | {"ulps": 0.75}, **Q62).verdict == "fails"


@pytest.mark.parametrize(
    ("statement", "c", "message"),
    [
        ({"error": "ulp"}, {}, "`ulps` in place of `bits`"),
        ({"ulps": 1}, {}, "needs error"),
        ({}, {"source": []}, "at least one file"),
        ({}, {"source": ["f.cpp", "g.c"]}, "g.c does not exist"),
        ({}, {"symbol": "f(0); g"}, "is not a C identifier"),
        ({}, {"input": "long double"}, "nor float or double"),
        ({"interval": ["1+2^-30", "1+2^-29"]}, {"input": "float"}, "holds no float"),
    ],
)
def test_bad_claims_name_their_cause(tmp_path, statement, c, message):
    with pytest.raises(galactics.BadInput, match=message):
        audit(tmp_path, {"f.cpp": ""}, WIDE | statement, **Q62 | c)

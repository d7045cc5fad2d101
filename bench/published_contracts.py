"""Published arithmetic, unedited, each function with the contract that its comment states.

PQClean comes with the crates that bench/libraries/Cargo.toml names. The libm is newlib's copy of
fdlibm, from Debian's package newlib-source.
"""

import json
import tarfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from libraries import ROOT, crates

NEWLIB = Path("/usr/src/newlib")


@dataclass(frozen=True)
class Published:
    """`verdict` is what the audit is to find. `wrapper` is C that is put behind the source, where
    the function takes a double in a type of its own."""

    origin: str
    source: str
    symbol: str
    claim: str
    verdict: str = "holds"
    c: dict[str, object] = field(default_factory=dict)
    wrapper: str = ""


def _exact(function: str, inputs: str, *more: str) -> str:
    return "\n".join([f'function = "{function}"', 'error = "exact"', *more, "[inputs]", inputs])


def _kem(symbol: str, claim: str) -> Published:
    source = "pqclean/crypto_kem/ml-kem-768/clean/reduce.c"
    return Published("pqcrypto-mlkem", source, f"PQCLEAN_MLKEM768_CLEAN_{symbol}", claim)


def _dsa(level: int, symbol: str, claim: str, *arguments: str, verdict: str = "holds") -> Published:
    file = (
        "reduce.c"
        if symbol in ("montgomery_reduce", "reduce32", "caddq", "freeze")
        else "rounding.c"
    )
    source, name = (
        f"pqclean/crypto_sign/ml-dsa-{level}/clean/{file}",
        f"PQCLEAN_MLDSA{level}_CLEAN_{symbol}",
    )
    c: dict[str, object] = {"arguments": list(arguments)} if arguments else {}
    return Published("pqcrypto-mldsa", source, name, claim, verdict, c)


def _rounding(level: int, gamma: int) -> dict[str, Published]:
    """FIPS 204's Decompose, MakeHint on split values, and UseHint, for gamma2 = `gamma`."""
    residue, count = "a = [0, 8380416]", 8380416 // (2 * gamma)
    nearest = f"floor((a + {gamma - 1}) / {2 * gamma})"
    high, low = (
        f"mod({nearest}, {count})",
        f"a - {2 * gamma} * {nearest} - floor({nearest} / {count})",
    )
    hint = f"min(max(a0 - {gamma}, 0) + max({1 - gamma} - a0 - (1 - min(a1, 1)), 0), 1)"
    hinted = f"mod({nearest} + h * (2 * min(max({low}, 0), 1) - 1), {count})"
    split = f"a0 = [-8380416, 8380416]\na1 = [0, {count - 1}]"
    return {
        f"ML-DSA-{level} decompose, high": _dsa(
            level, "decompose", _exact(high, residue), "&_", "a"
        ),
        f"ML-DSA-{level} decompose, low": _dsa(
            level, "decompose", _exact(low, residue), "&result", "a"
        ),
        f"ML-DSA-{level} make_hint": _dsa(level, "make_hint", _exact(hint, split)),
        f"ML-DSA-{level} use_hint": _dsa(
            level, "use_hint", _exact(hinted, residue + "\nh = [0, 1]")
        ),
    }


def _falcon(form: str, file: str, wrapper: str, flags: list[str], bits: int) -> Published:
    inputs = 'x = [0, "log(2)"]\nccs = ["1/2", "1 - 2^-53"]'
    claim = f'function = "ccs * exp(-x)"\nbits = {bits}\n[inputs]\n{inputs}'
    c: dict[str, object] = {"output_scale": "2^-63", "flags": flags}
    text = f"uint64_t expm(double x, double ccs)\n{{\n{wrapper}\n}}\n"
    source = f"pqclean/crypto_sign/falcon-512/{form}/{file}"
    return Published("pqcrypto-falcon", source, "expm", claim, c=c, wrapper=text)


def _libm(
    file: str,
    symbol: str,
    function: str,
    ends: str,
    ulps: float = 1,
    verdict: str = "holds",
    **c: object,
) -> Published:
    claim = f'function = "{function}"\ninterval = {ends}\nerror = "ulp"\nulps = {ulps}'
    return Published("newlib", f"libm/math/{file}", symbol, claim, verdict, c)


_Q, _BELOW_Q = "modulus = 8380417", "range = [-8380416, 8380416]"
_ROUNDED = "floor((a + 4095) / 2^13)"
_QUARTER = '["-pi/4", "pi/4"]'
PUBLISHED = {
    "ML-KEM montgomery_reduce": _kem(
        "montgomery_reduce",
        _exact(
            "a / 2^16",
            'a = ["-3329 * 2^15", "3329 * 2^15 - 1"]',
            "modulus = 3329",
            "range = [-3328, 3328]",
        ),
    ),
    "ML-KEM barrett_reduce": _kem(
        "barrett_reduce",
        _exact("a", "a = [-32768, 32767]", "modulus = 3329", "range = [-1664, 1664]"),
    ),
    "ML-DSA montgomery_reduce": _dsa(
        44,
        "montgomery_reduce",
        _exact("a / 2^32", 'a = ["-8380417 * 2^31", "8380417 * 2^31"]', _Q, _BELOW_Q),
        verdict="fails",
    ),
    "ML-DSA montgomery_reduce, less its last input": _dsa(
        44,
        "montgomery_reduce",
        _exact("a / 2^32", 'a = ["-8380417 * 2^31", "8380417 * 2^31 - 1"]', _Q, _BELOW_Q),
    ),
    "ML-DSA reduce32": _dsa(
        44,
        "reduce32",
        _exact("a", 'a = ["-2^31", "2^31 - 2^22 - 1"]', _Q, "range = [-6283008, 6283008]"),
        verdict="fails",
    ),
    "ML-DSA reduce32, from -6283009": _dsa(
        44,
        "reduce32",
        _exact("a", 'a = ["-2^31", "2^31 - 2^22 - 1"]', _Q, "range = [-6283009, 6283008]"),
    ),
    "ML-DSA caddq": _dsa(
        44, "caddq", _exact("a + 8380417 * min(max(-a, 0), 1)", 'a = ["-2^31", "2^31 - 1"]')
    ),
    "ML-DSA freeze": _dsa(
        44, "freeze", _exact("mod(a, 8380417)", 'a = ["-2^31", "2^31 - 2^22 - 1"]')
    ),
    "ML-DSA power2round, high": _dsa(
        44, "power2round", _exact(_ROUNDED, "a = [0, 8380416]"), "&_", "a"
    ),
    "ML-DSA power2round, low": _dsa(
        44,
        "power2round",
        _exact("a", "a = [0, 8380416]", 'modulus = "2^13"', "range = [-4095, 4096]"),
        "&result",
        "a",
    ),
    **_rounding(44, 95232),
    **_rounding(65, 261888),
    "Falcon fpr_expm_p63, in integers": _falcon(
        "clean",
        "fpr.c",
        "    union { double v; fpr bits; } a = {x}, b = {ccs};\n"
        "    return fpr_expm_p63(a.bits, b.bits);",
        [],
        50,
    ),
    "Falcon fpr_expm_p63, in doubles": _falcon(
        "avx2", "inner.h", "    return fpr_expm_p63(FPR(x), FPR(ccs));", ["-O3", "-mavx2"], 49
    ),
    "fdlibm __kernel_sin": _libm(
        "k_sin.c", "__kernel_sin", "sin(x)", _QUARTER, arguments=["x", 0, 0]
    ),
    "fdlibm __kernel_cos": _libm("k_cos.c", "__kernel_cos", "cos(x)", _QUARTER, arguments=["x", 0]),
    "fdlibm __ieee754_exp, unreduced": _libm(
        "e_exp.c", "__ieee754_exp", "exp(x)", '["-log(2)/2", "log(2)/2"]'
    ),
    "fdlibm __ieee754_exp, 0 to 16": _libm("e_exp.c", "__ieee754_exp", "exp(x)", "[0, 16]", 1.1),
    "fdlibm __ieee754_exp, -16 to 0": _libm(
        "e_exp.c", "__ieee754_exp", "exp(x)", "[-16, 0]", 1.1, "fails"
    ),
}


@cache
def _newlib() -> Path:
    folder = ROOT / "build/newlib"
    if not folder.exists():
        with tarfile.open(next(NEWLIB.glob("*.tar.*"))) as archive:
            wanted = [m for m in archive if "/newlib/libm/" in m.name or "/libc/include/" in m.name]
            archive.extractall(folder, wanted, filter="data")
    return next(folder.glob("*/newlib"))


def write_claim(published: Published, folder: Path) -> Path:
    c = dict(published.c)
    if published.origin == "newlib":
        source = _newlib() / published.source
        c["include_dirs"] = [str(_newlib() / "libm/common")]
        c["flags"] = ["-idirafter", str(_newlib() / "libc/include")]
    else:
        source = crates()[published.origin] / published.source
        c["include_dirs"] = [str(crates()[published.origin] / "pqclean/common")]
    if published.wrapper:
        (folder / "wrapper.c").write_text(f'#include "{source}"\n\n{published.wrapper}')
        source = folder / "wrapper.c"
    keys = {"source": str(source), "symbol": published.symbol} | c
    lines = [published.claim, "[c]", *(f"{key} = {json.dumps(v)}" for key, v in keys.items())]
    (folder / "claim.toml").write_text("\n".join(lines) + "\n")
    return folder / "claim.toml"

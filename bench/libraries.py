"""Published ML-KEM, ML-DSA and Falcon code as archives, each with its claim of constant time.

The sources come with the crates that bench/libraries/Cargo.toml names.
"""

import json
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILERS = {
    "x86-64": "gcc -O3",
    "x86-64, clang": "clang -O2",
    "Cortex-M4": "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2",
    "AArch64": "aarch64-linux-gnu-gcc -O2",
    "RV64": "riscv64-linux-gnu-gcc -O2",
}
_AVX2 = ("-mavx2", "-mbmi2", "-mpopcnt")
_DECAPSULATION = """arguments = [
  { buffer = 32 },
  { buffer = 1088, public = true },
  { buffer = 2400, public = [[1152, 2368]] },
]
"""
_MESSAGE = '{ buffer = "any" }, "size", { buffer = "any", public = true }, "size"'
_KEY = "{ buffer = 2560, public = [[0, 32], [64, 128]] }"


@dataclass(frozen=True)
class Library:
    """`sources` and `includes` are patterns within the crate. `claim` lacks its files and
    symbol."""

    crate: str
    sources: tuple[str, ...]
    includes: tuple[str, ...]
    symbol: str
    claim: str
    flags: tuple[str, ...] = ()

    def suits(self, machine: str) -> bool:
        """valgrind has no requests on a processor with no operating system."""
        if self.flags == _AVX2 or self.symbol == "mldsa_signature":
            return machine.startswith("x86-64") or (machine == "AArch64" and self.flags != _AVX2)
        return True


def _pqclean(crate: str, folder: str, symbol: str, claim: str) -> Library:
    sources = [f"pqclean/{folder}/*.[cS]", "pqclean/common/fips202.c"]
    if folder.endswith("avx2"):
        sources.append("pqclean/common/keccak4x/*.c")
    flags = _AVX2 if folder.endswith("avx2") else ()
    return Library(
        crate, tuple(sources), ("pqclean/common", f"pqclean/{folder}"), symbol, claim, flags
    )


def _native(folder: str, symbol: str, claim: str) -> Library:
    sources = (
        f"aws-lc/crypto/fipsmodule/{folder}/*[!m].c",
        f"aws-lc/crypto/fipsmodule/{folder}/kem.c",
    )
    flags = ('-DMLK_CONFIG_FILE="native.h"', '-DMLD_CONFIG_FILE="native.h"')
    return Library("aws-lc-sys", sources, (), symbol, claim, flags)


def _pqclean_signing(form: str, rejections: Sequence[str], hints: Sequence[str]) -> str:
    """FIPS 204 lets out the commitment hash, whether an attempt is rejected, and the signature."""
    prefix = f"PQCLEAN_MLDSA44_{form.upper()}_"
    lines = [
        f'argument_of = "{prefix}poly_challenge", number = 2, size = 32, '
        'reason = "the commitment hash"',
        *(
            f'{each.replace("@", prefix)}, reason = "whether the attempt is rejected"'
            for each in rejections
        ),
        *(f'{each.replace("@", prefix)}, reason = "the hints"' for each in hints),
    ]
    return (
        f"arguments = [{{ buffer = 2420 }}, {{ buffer = 8 }}, {_MESSAGE}, {_KEY}]\n"
        'random = ["PQCLEAN_randombytes"]\n'
        "declassify = [\n" + "".join(f"  {{ {line} }},\n" for line in lines) + "]\n"
    )


LIBRARIES = {
    **{
        f"ML-KEM-768, PQClean {form}": _pqclean(
            "pqcrypto-mlkem",
            f"crypto_kem/ml-kem-768/{form}",
            f"PQCLEAN_MLKEM768_{form.upper()}_crypto_kem_dec",
            _DECAPSULATION,
        )
        for form in ("clean", "avx2")
    },
    "ML-KEM-768, mlkem-native": _native("ml_kem/mlkem", "mlkem_dec", _DECAPSULATION),
    "ML-DSA-44, PQClean clean": _pqclean(
        "pqcrypto-mldsa",
        "crypto_sign/ml-dsa-44/clean",
        "PQCLEAN_MLDSA44_CLEAN_crypto_sign_signature_ctx",
        _pqclean_signing(
            "clean",
            ['branches_in = "@poly_chknorm"', 'result_of = "@polyveck_make_hint"'],
            ['branches_in = "@make_hint"', 'branches_in = "@pack_sig"'],
        ),
    ),
    "ML-DSA-44, PQClean avx2": _pqclean(
        "pqcrypto-mldsa",
        "crypto_sign/ml-dsa-44/avx2",
        "PQCLEAN_MLDSA44_AVX2_crypto_sign_signature_ctx",
        _pqclean_signing(
            "avx2",
            ['result_of = "@poly_chknorm"'],
            [f'argument_of = "@poly_make_hint", number = {k}, size = 1024' for k in (2, 3)],
        )
        + 'public_globals = ["rho8", "rho56"]  # constants, which its assembly keeps in .data\n',
    ),
    # Its own requests to valgrind are all the declassifications that it needs.
    "ML-DSA-44, mldsa-native": _native(
        "ml_dsa/mldsa",
        "mldsa_signature",
        f'arguments = [{{ buffer = 2420 }}, {_MESSAGE}, {_KEY}]\nrandom = ["randombytes"]\n',
    ),
    "Falcon's sampler, PQClean clean": _pqclean(
        "pqcrypto-falcon",
        "crypto_sign/falcon-512/clean",
        "PQCLEAN_FALCON512_CLEAN_sampler",
        """arguments = [{ buffer = 792, pointers = { 512 = { range = [0, 511] } } }]
declassify = [
  { branches_in = "BerExp", reason = "a uniform byte is equal to another with probability 1/256" },
  { branches_in = "PQCLEAN_FALCON512_CLEAN_sampler", reason = "rejections are isochronous" },
]
""",
    ),
}


@cache
def crates() -> dict[str, Path]:
    """Cargo works on a copy, so that its lock file stays out of the tree."""
    folder = ROOT / "build/libraries"
    shutil.copytree(ROOT / "bench/libraries", folder, dirs_exist_ok=True)
    command = ["cargo", "metadata", "--quiet", "--format-version=1"]
    found = json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)
    return {each["name"]: Path(each["manifest_path"]).parent for each in found["packages"]}


def build(
    library: Library,
    compiler: str,
    folder: Path,
    edits: Mapping[str, Callable[[str], str]] | None = None,
) -> Path:
    """Gives the claim. `edits` change the sources of those names, in a copy."""
    crate, common = crates()[library.crate], crates()["pqcrypto-mlkem"] / "pqclean/common"
    sources = {path for pattern in library.sources for path in crate.glob(pattern)}
    if not library.includes:
        sources.add(common / "fips202.c")
    includes = [*(crate / each for each in library.includes), common, ROOT / "bench/libraries"]
    folder.mkdir(parents=True, exist_ok=True)
    if "none-eabi" in compiler:  # PQClean wants one macro from this header of glibc's
        (folder / "features.h").write_text("#define __GNUC_PREREQ(major, minor) 1\n")
        includes.append(folder)
    for source in sorted(sources):
        flags = ["-g", *library.flags, *(f"-I{each}" for each in (source.parent, *includes))]
        if edits and source.name in edits:
            (folder / source.name).write_text(edits[source.name](source.read_text()))
            source = folder / source.name
        subprocess.run([*compiler.split(), *flags, "-c", source], cwd=folder, check=True)
    objects = [source.with_suffix(".o").name for source in sorted(sources)]
    (folder / "library.a").unlink(missing_ok=True)
    subprocess.run(["ar", "rcs", "library.a", *objects], cwd=folder, check=True)
    claim = f'[constant_time]\nfiles = ["library.a"]\nsymbol = "{library.symbol}"\n{library.claim}'
    (folder / "claim.toml").write_text(claim)
    return folder / "claim.toml"

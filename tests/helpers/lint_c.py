"""Runs clang-tidy on the written C, and on emitted C of every kind and target."""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import ROOT

import galactics
from galactics.core.campaign import Campaign
from galactics.emit.masking import gadgets
from galactics.emit.signer import signer_sources
from galactics.pipeline.kinds import spec_of, steps
from galactics.pipeline.presets import signer_scheme

TIDY = [
    shutil.which("clang-tidy", path=Path(sys.executable).parent),
    "--quiet",
    f"--config-file={ROOT}/.clang-tidy",
]
C_ENUMERATIONS = "--checks=-performance-enum-size"
# The analyser follows each function for up to 225,000 steps. Tests and benchmarks have many small
# functions that call the same long ones, so theirs get fewer.
FEWER_STEPS = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=10000"]
# Two paths that the analyser wrongly finds possible. They end inside headers that other files
# share, so the check is left out for one file, not at the line.
IMPOSSIBLE = {
    # It takes the member `pair` of a struct on the stack for a null pointer.
    "mldsa/verify.c": "--checks=-clang-analyzer-core.NullDereference",
    # It lets RejBoundedPoly finish after one coefficient, not knowing that each step adds 0 or 1.
    "device/src/keygen.c": "--checks=-clang-analyzer-core.UndefinedBinaryOperatorResult",
}
FUNCTION = {
    "function": "sin(x)",
    "interval": [-1, 1],
    "input": "Q20",
    "output": "Q20",
    "degree": 5,
    "error": "absolute",
}
PUBLIC_SIGMA = {"sigma_min": 2, "sigma_max": "2^70", "public_sigma": True}
TANH = {"function": "tanh(x)", "interval": [-9, 9], "ulps": 1}
ROOT_OF_X = {"function": "sqrt(x)", "interval": [0, "2^63"], "ulps": "2^70"}


def emit(folder, **request):
    folder.mkdir()
    spec = spec_of(request)
    for name, text in next(steps(spec).sources(spec, Campaign(jobs=1))).items():
        (folder / name).write_text(text)
    return folder / f"{spec.name}.c"


def tidy(job):
    # The C++ includes C headers, whose enumerations cannot be given a type.
    language = ["--", "-std=c99"] if job[0].suffix == ".c" else [C_ENUMERATIONS, "--"]
    options = [option for path, option in IMPOSSIBLE.items() if job[0].match(path)] + language
    if any(job[0].is_relative_to(ROOT / top) for top in ("tests", "bench")):
        options += FEWER_STEPS
    done = subprocess.run([*TIDY, job[0], *options, *job[1:]], capture_output=True, text=True)
    print(done.stdout, end="")
    return done.returncode


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    emitted = [
        emit(
            scratch / t,
            sigma=3 if t == "mul32" else 215,
            target=t,
            name="mine" if t == "mul32" else "galactics",
        )
        for t in ("int128", "mul32", "avx2")
    ]
    emitted += [
        *(
            emit(scratch / f"t{t}", kind="table", sigma=2, bits=70, target=t)
            for t in ("portable", "avx2")
        ),
        emit(scratch / "centred", kind="sampler", sigma_min=1.3, sigma_max=2, target="avx2"),
        emit(scratch / "wide", kind="sampler", sigma="2^70"),
        emit(scratch / "noise", kind="sampler", name="g", target="avx2", bits=20, **PUBLIC_SIGMA),
        scratch / "tm/galactics_masked.c",
        emit(scratch / "f", target="avx2", **FUNCTION),
        emit(scratch / "pieces", input="Q32.32", output="Q32.32", optimize="size", **TANH),
        emit(scratch / "limbs", input="Q64.64", output="Q64.64", **ROOT_OF_X),
        scratch / "g/g.c",
        scratch / "g/g_masked.c",
    ]
    galactics.generate(scratch / "g", sigma=2**20, name="g", masking_order=1, masked_cosh="direct")
    galactics.generate(scratch / "falcon", spec=ROOT / "examples/falcon_exp/request.toml")
    galactics.table(2, table_bits=70, out=scratch / "tm", masking_order=1)
    signers = {
        family: ROOT / f"build/signers/{name}/src"
        for family, name in (("bliss", "bliss1"), ("mldsa", "mldsa44"), ("qtesla", "qtesla1"))
    }
    includes = [f"-I{scratch}/{folder}" for folder in ("avx2", "mul32", "g", "falcon")]
    written = [
        path
        for top in ("bench", "claims", "examples", "tests/c", "verify", "c_runtime")
        for path in (ROOT / top).rglob("*.c")
    ]
    # Only the benchmarks need MPFR's headers.
    has_mpfr = (
        subprocess.run(
            ["cc", "-E", "-"], input=b"#include <mpfr.h>", capture_output=True
        ).returncode
        == 0
    )
    written = [path for path in written if has_mpfr or "mpfr" not in path.name]
    (scratch / "gadgets.c").write_text(
        '#include "masks.h"\n' + gadgets.header([gadgets.to_arithmetic(2, 5)])
    )
    emitted.append(scratch / "gadgets.c")
    emitted += [ROOT / "generated/bliss1/bliss1.c", *(s / "masked1.c" for s in signers.values())]
    jobs = []
    for path in (*written, *emitted):
        label = "mldsa" if path == ROOT / "bench/gadgets.c" else f"{path.parent.name}/{path.name}"
        family = next((family for family in signers if family in label), "bliss")
        own = [f"-I{scratch}/centred"] * (path.name == "firmware.c")
        own += [f"-I{scratch}/noise"] * (path.name == "noise_secrets.c")
        jobs.append((path, *own, *includes, "-DGAUSSIAN", f"-I{signers[family]}"))
    (scratch / "gadgets.h").write_text(gadgets.header(gadgets.on_one_bit(1)))
    recording = ["-DSHARES=2", "-DGADGET_NAME(name)=name##_order1", f"-I{scratch}"]
    jobs.append((ROOT / "tests/c/recorded.cpp", *recording, f"-I{signers['bliss']}"))
    jobs.append((signers["bliss"] / "check_masked.c",))
    jobs.append((signers["mldsa"] / "tool.c",))
    # The folder for a Cortex-M4 also has every small form of ML-DSA.
    device = signer_sources(signer_scheme({"preset": "ml-dsa-44"}), [1], "cortex-m4")
    for path, text in device.items():
        (scratch / "device" / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "device" / path).write_text(text)
    thumb = ["--target=thumbv7em-none-eabi", "-ffreestanding", "-O2"]
    jobs += [(path, *thumb) for path in (scratch / "device/src").glob("*.c")]
    with ThreadPoolExecutor(2) as pool:
        failures = sum(map(bool, pool.map(tidy, jobs)))
print(f"clang-tidy: {failures} of {len(jobs)} files have warnings")
sys.exit(bool(failures))

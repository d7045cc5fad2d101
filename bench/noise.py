"""Samplers for FHE and privacy beside Lattigo's and libprio's, each with the same generators."""

import ctypes
import shutil
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from measure import ROOT, ROUNDS, beside_yardstick, library, peers, seconds

import galactics

STATISTICAL = {"error": "statistical", "bits": 128}
RANGE = {"sigma_min": 2, "sigma_max": "2^60", "public_sigma": True, "error": "statistical"}
# Each has its title, the sigma that is drawn, its request, and its targets.
CASES = [
    ("sigma 3.2, 128 bits", 3.2, {"sigma": 3.2, **STATISTICAL}, ["avx2"]),
    ("sigma 2^20, 128 bits", 2**20, {"sigma": 2**20, **STATISTICAL}, ["avx2"]),
    ("sigma 2^40, 128 bits", 2**40, {"sigma": 2**40, **STATISTICAL}, ["avx2", "portable", "rust"]),
    ("sigma 2^100, 128 bits", 2**100, {"sigma": 2**100, **STATISTICAL}, ["avx2"]),
    ("2 to 2^60 at 2^40, 128 bits", 2**40, {**RANGE, "bits": 128}, ["avx2", "portable"]),
    ("2 to 2^60 at 2^40, 64 bits", 2**40, {**RANGE, "bits": 64}, ["avx2"]),
    ("sigma 2^40, 45 Renyi bits", 2**40, {"sigma": 2**40}, ["avx2", "int128", "portable"]),
]
FLAGS = [f"-I{ROOT}/c_runtime/common", "-march=haswell", "-maes"]


def lattigo_library() -> ctypes.CDLL:
    """Go builds a copy, so that its list of checksums stays out of the tree."""
    folder = ROOT / "build/lattigo"
    shutil.copytree(ROOT / "bench/lattigo", folder, dirs_exist_ok=True)
    subprocess.run(["go", "mod", "tidy"], cwd=folder, check=True)
    command = ["go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", "peer.so"]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "peer.so"))


def built(request: dict[str, object], target: str) -> tuple[ctypes.CDLL, ctypes.CDLL, float]:
    """The C with bench/sampler.c, the library that draws, and the seconds that it took to write."""
    is_rust = target == "rust"
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.perf_counter()
        options = {"language": "rust"} if is_rust else {"target": target}
        galactics.sampler(folder, **request, **options)
        taken, own = time.perf_counter() - start, folder / "proof" if is_rust else folder
        flags = [f"-I{own}", *FLAGS, *(["-DPUBLIC"] if "public_sigma" in request else [])]
        c = library([ROOT / "bench/sampler.c", own / "galactics.c"], flags)
        if not is_rust:
            return c, c, taken
        shutil.copy(ROOT / "bench/noise.rs", folder)
        flags = ["--edition=2021", "-Copt-level=3", "--crate-type=cdylib"]
        subprocess.run(["rustc", *flags, "noise.rs", "-o", "noise.so"], cwd=folder, check=True)
        return c, ctypes.CDLL(str(folder / "noise.so")), taken


def show(title: str, draw, sigma: float, sources: dict[str, object], least: int = 8) -> None:
    loops = {k: partial(draw, fill, context, ctypes.c_double(sigma)) for k, fill in sources.items()}
    ratios, yardstick = beside_yardstick(loops, least)
    cells = (f"{k} {p:.2f} P, {p * yardstick / 1024 * 1e9:.0f} ns" for k, p in ratios.items())
    print(f"{title}: {'; '.join(cells)}")


lattigo, generators = lattigo_library(), built({"sigma": 3.2}, "portable")[0]
generators.source.restype = generators.seeded.restype = ctypes.c_void_p
context = ctypes.c_void_p(generators.seeded())
SOURCES = {
    "AES-NI": ctypes.c_void_p(generators.source(1)),
    "ChaCha20": ctypes.c_void_p(generators.source(2)),
    "BLAKE2b": lattigo.lattigo_fill,
}

for title, sigma, request, targets in CASES:
    for target in targets:
        c, drawing, taken = built(request, target)
        show(f"{title}, {target}", drawing.draw_from, sigma, SOURCES)
        c.draw.restype = ctypes.c_double
        print(f"    {c.draw(0, 1000):.1f} bytes a sample; generated in {taken:.0f} s")
        if "public_sigma" in request:
            sampling = partial(c.draw_from, SOURCES["AES-NI"], context, ctypes.c_double(sigma))
            costs = [seconds(c.set_sigmas, 10**5) / seconds(sampling, 1000) for _ in range(ROUNDS)]
            print(f"    set_sigma takes as long as {1024 * statistics.median(costs):.0f} samples")
show("Lattigo, sigma 2^40", lattigo.lattigo_draw, 2**40, SOURCES | {"BLAKE2b": None})
for sigma in (3.2, 2**40):
    show(f"libprio, sigma {sigma}", peers("noise").prio_draw, sigma, SOURCES, least=2)

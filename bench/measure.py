"""Timing beside the yardstick P: one ML-DSA-44 signature by PQClean's AVX2 code."""

import ctypes
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from galactics.verify.running.compiler import compiler

ROOT = Path(__file__).resolve().parent.parent
SCHEMES = [*(f"bliss{k}" for k in range(5)), "mldsa44", "mldsa65", "mldsa87", "qtesla1", "qtesla3"]
BUILDS = {
    "AVX2": "-DGALACTICS_NO_AVX512",
    "widest": "-UGALACTICS_NO_AVX512",
    "portable": "-DGALACTICS_PORTABLE",
}
ROUNDS = 9
_ROUND_SECONDS = 0.15

Loop = Callable[[int], object]
"""Does its work so many times."""


def library(sources: Sequence[Path], flags: Sequence[str] = ()) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "bench.so")
        subprocess.run(
            [*compiler(), "-O3", "-shared", "-fPIC", *sources, *flags, "-o", output], check=True
        )
        return ctypes.CDLL(str(output))


def seconds(loop: Loop, count: int = 1) -> float:
    start = time.perf_counter()
    loop(count)
    return (time.perf_counter() - start) / count


@cache
def peers(*features: str) -> ctypes.CDLL:
    """Cargo builds a copy of bench/peers, so that its lock file stays out of the tree."""
    folder = ROOT / "build" / "-".join(["peers", *features])
    shutil.copytree(ROOT / "bench/peers", folder, dirs_exist_ok=True)
    command = ["cargo", "build", "--quiet", "--release", f"--features={','.join(features)}"]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "target/release/libpeers.so"))


def in_yardsticks(loops: Mapping[str, Loop], least: int = 8) -> dict[str, float]:
    ratios, yardstick = beside_yardstick(loops, least)
    print(f"P = {yardstick * 1e6:.0f} microseconds")
    return ratios


def beside_yardstick(loops: Mapping[str, Loop], least: int) -> tuple[dict[str, float], float]:
    """The median, over alternating rounds, of each mean time divided by P; and P in seconds."""
    sign = peers().pqclean_sign
    counts = {name: _repeats(loop, least) for name, loop in loops.items()}
    signatures = _repeats(sign, 8)
    ratios: dict[str, list[float]] = {name: [] for name in loops}
    yardsticks = []
    for _ in range(ROUNDS):
        for name, loop in loops.items():
            yardsticks.append(seconds(sign, signatures))
            ratios[name].append(seconds(loop, counts[name]) / yardsticks[-1])
    medians = {name: statistics.median(values) for name, values in ratios.items()}
    return medians, statistics.median(yardsticks)


def _repeats(loop: Loop, least: int) -> int:
    return max(int(_ROUND_SECONDS / seconds(loop, least)), least)

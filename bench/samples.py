"""Auditing a million samples, good and faulty, from text.

    python bench/samples.py

Each set is audited by the command, so its time includes loading Python and reading the file.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from scipy import special

SIZE = 10**6
RNG = np.random.default_rng(1)


def narrow(sigma: float, cut: float = 12, zero: int = 1) -> Iterable[int]:
    values = np.arange(-int(cut * sigma), int(cut * sigma) + 1)
    weights = np.exp(-((values / sigma) ** 2) / 2) * np.where(values, 1, zero)
    return RNG.choice(values, SIZE, p=weights / weights.sum())


def wide(bits: int) -> Iterable[int]:
    low, shift = random.Random(bits), bits - 30
    high = np.floor(RNG.normal(0, 2**30, SIZE))
    return ((int(each) << shift) + low.getrandbits(shift) for each in high)


def from_32_bits(sigma: float) -> Iterable[int]:
    return np.rint(sigma * special.ndtri((RNG.integers(2**32, size=SIZE) + 0.5) / 2**32))


SETS: list[tuple[str, str, Callable[[], Iterable[int]]]] = [
    ("3.2", "good", lambda: narrow(3.2)),
    ("215", "good", lambda: narrow(215)),
    ("215", "cut at 4 sigma", lambda: narrow(215, cut=4)),
    ("215", "zero counted twice", lambda: narrow(215, zero=2)),
    ("215", "sigma 1% too large", lambda: narrow(215 * 1.01)),
    ("2^40", "good", lambda: wide(40)),
    ("2^40", "32 random bits each", lambda: from_32_bits(2**40)),
    ("2^60", "through a double", lambda: RNG.normal(0, 2**60, SIZE)),
    ("2^120", "good", lambda: wide(120)),
]


def measure(sigma: str, title: str, values: Iterable[int], folder: Path) -> None:
    (folder / "noise.txt").write_text("".join(f"{int(each)}\n" for each in values))
    (folder / "claim.toml").write_text(f'sigma = "{sigma}"\n[samples]\nfile = "noise.txt"\n')
    start, command = time.perf_counter(), [sys.executable, "-m", "galactics", "audit", "--json"]
    found = json.loads(
        subprocess.run([*command, folder / "claim.toml"], capture_output=True).stdout
    )
    spent = time.perf_counter() - start
    least = min(found["tests"], key=lambda test: test["p_value"])
    print(f"sigma {sigma}, {title}: {found['verdict']} in {spent:.1f} s; ", end="")
    print(f"least p-value {least['p_value']:.0e}, of {least['name']}")
    print(f"    {found['likely_cause'] or found['notes'][-1]}", flush=True)


for sigma, title, draw in SETS:
    with tempfile.TemporaryDirectory() as scratch:
        measure(sigma, title, draw(), Path(scratch))

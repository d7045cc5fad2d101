"""Running a compiled table sampler on chosen uniforms: on all, or on both sides of each entry."""

import subprocess
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from galactics.core.distributions.tables import ScannedTable
from galactics.core.numbers.problem import EXHAUSTED, SAMPLED
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.running.compiler import STRICT, run_compiler

EXHAUSTED_BITS = 20
_MOST_MASKED = 2048  # each costs a masked comparison with every entry


def run_scan(source: Path, name: str, table: ScannedTable) -> dict[str, str]:
    """With and without the vector code."""
    every = table.bits <= EXHAUSTED_BITS
    draws = range(1 << table.bits + table.signed) if every else _edges(table)
    data = b"".join(draw.to_bytes(table.sample_bytes, "little") for draw in draws)
    for flags in ([], ["-DGALACTICS_PORTABLE"]):
        _check(
            table, draws, _run(source.parent, name, False, [*flags, source.name], len(draws), data)
        )
    return {"method": EXHAUSTED if every else SAMPLED, "inputs": str(len(draws))}


def run_masked_scan(files: Mapping[str, str], name: str, table: ScannedTable) -> dict[str, str]:
    """Its random bits are steered, 64 lanes to a word, while their masks stay as they are."""
    draws = _edges(table)
    draws = draws[:: -(-len(draws) // _MOST_MASKED) | 1]
    blocks = (draws[k : k + 64] for k in range(0, len(draws), 64))
    planes = (
        sum((draw >> b & 1) << lane for lane, draw in enumerate(block))
        for block in blocks
        for b in range(table.bits + table.signed)
    )
    with scratch_folder() as folder:
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        data = np.fromiter(planes, np.uint64).tobytes()
        _check(table, draws, _run(folder, name, True, [], len(draws), data))
    return {"method": SAMPLED, "inputs": str(len(draws))}


def _edges(table: ScannedTable) -> list[int]:
    """Each is a uniform, with the sign in the bit above it."""
    edges = {tail - step for tail in (*table.tails, 0, 1 << table.bits) for step in (0, 1)}
    uniforms = sorted(u for u in edges if 0 <= u < 1 << table.bits)
    return [u | sign << table.bits for u in uniforms for sign in range(1 + table.signed)]


def _run(
    folder: Path, name: str, masked: bool, flags: list[str], count: int, data: bytes
) -> list[int]:
    (folder / "run-scan.c").write_text(render("check/scan.c.j2", name=name, masked=masked))
    run_compiler([*STRICT, "-O2", *flags, "run-scan.c", "-o", "run-scan"], folder)
    done = subprocess.run([folder / "run-scan", str(count)], input=data, capture_output=True)
    if done.returncode or len(done.stdout) != 4 * count:
        raise Mismatch(f"the compiled sampler ended with status {done.returncode}")
    return list(map(int, np.frombuffer(done.stdout, np.int32)))


def _check(table: ScannedTable, draws: Sequence[int], samples: Sequence[int]) -> None:
    rising, mask = table.tails[::-1], (1 << table.bits) - 1
    for draw, sample in zip(draws, samples, strict=True):
        value = table.first + len(rising) - bisect_right(rising, draw & mask)
        if sample != (-value if draw > mask else value):
            raise Mismatch(
                f"the compiled sampler gives {sample} on the bits {draw:#x}, and not {value}"
            )

"""Running a compiled table sampler on chosen uniforms: on all, or on both sides of each entry."""

import subprocess
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice

import numpy as np

from galactics.core.distributions.tables import ScannedTable
from galactics.core.numbers.problem import EXHAUSTED, SAMPLED
from galactics.core.storage.scratch import scratch_folder, write
from galactics.templates import render
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.running.compiler import STRICT, run_compiler
from galactics.verify.running.recordings import GUARD, Call

EXHAUSTED_BITS = 20
_BLOCK = 64
_MOST_MASKED = 2048  # each costs a masked comparison with every entry


def scan_calls(table: ScannedTable) -> tuple[list[Call], dict[str, str]]:
    """Calls of many lengths that take in those uniforms, and their entry in the certificate."""
    every = table.bits <= EXHAUSTED_BITS
    draws = range(1 << table.bits + table.signed) if every else _edges(table)
    edges, calls = cycle(_edges(table)), []
    parts = [list(islice(edges, n)) for n in (*range(20), *range(_BLOCK - 1, _BLOCK + 9), 128, 129)]
    for taken in (*parts, *(draws[k : k + 4000] for k in range(0, len(draws), 4000))):
        n = len(taken)
        data = [draw.to_bytes(table.sample_bytes, "little") for draw in taken]
        blocks = [b"".join(data[start : start + _BLOCK]) for start in range(0, n, _BLOCK)]
        calls.append(
            Call(
                "gaussian",
                (n, 0),
                blocks,
                [*(value % 2**32 for value in _values(table, taken)), GUARD],
            )
        )
    return calls, {"method": EXHAUSTED if every else SAMPLED, "inputs": str(len(draws))}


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
        write(folder, {**files, "run-scan.c": render("check/scan.c.j2", name=name)})
        run_compiler([*STRICT, "-O2", "run-scan.c", "-o", "run-scan"], folder)
        data = np.fromiter(planes, np.uint64).tobytes()
        done = subprocess.run(
            [folder / "run-scan", str(len(draws))], input=data, capture_output=True
        )
    if done.returncode or len(done.stdout) != 4 * len(draws):
        raise Mismatch(f"the compiled masked sampler ended with status {done.returncode}")
    samples = np.frombuffer(done.stdout, np.int32)
    for draw, sample, value in zip(draws, samples, _values(table, draws), strict=True):
        if sample != value:
            raise Mismatch(
                f"the compiled sampler gives {sample} on the bits {draw:#x}, and not {value}"
            )
    return {"method": SAMPLED, "inputs": str(len(draws))}


def _edges(table: ScannedTable) -> list[int]:
    """Each is a uniform, with the sign in the bit above it."""
    edges = {tail - step for tail in (*table.tails, 0, 1 << table.bits) for step in (0, 1)}
    uniforms = sorted(u for u in edges if 0 <= u < 1 << table.bits)
    return [u | sign << table.bits for u in uniforms for sign in range(1 + table.signed)]


def _values(table: ScannedTable, draws: Sequence[int]) -> Iterator[int]:
    rising, mask = table.tails[::-1], (1 << table.bits) - 1
    for draw in draws:
        value = table.first + len(rising) - bisect_right(rising, draw & mask)
        yield -value if draw > mask else value

"""Auditing published samplers, and our own, beside compiling their code.

Each is audited by the command, so its time includes loading SageMath.
"""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from published_samplers import PUBLISHED, write_claim

import galactics
from galactics.verify.running.compiler import compiler

_AT_A_CENTRE = """#include "g.c"
int32_t one(g_fill fill, void *ctx)
{
    g_state state;
    g_init(&state, fill, ctx);
    return g_sample_at(&state, UINT64_C(1) << 62, (UINT64_C(1) << 63) / 3);
}
"""


def compiling(claim: Path) -> float:
    """The seconds that the claim's sources take to compile."""
    code = tomllib.loads(claim.read_text())["sampler"]
    command = [*compiler(), "-O2", "-c", *(f"-I{each}" for each in code.get("include_dirs", ()))]
    start = time.perf_counter()
    subprocess.run(
        [*command, *code.get("flags", ()), *code["source"]], cwd=claim.parent, check=True
    )
    return time.perf_counter() - start


def measure(title: str, claim: Path) -> None:
    start, command = time.perf_counter(), [sys.executable, "-m", "galactics", "audit", "--json"]
    found = json.loads(subprocess.run([*command, claim], capture_output=True).stdout)
    spent = time.perf_counter() - start
    print(f"{title}: {found['verdict']} at {found['claimed_bits']} bits, ", end="")
    print(f"with {found['proved_bits']} and an acceptance of {found['acceptance']}, ", end="")
    print(
        f"in {spent:.1f} s, {spent / compiling(claim):.0f} times as long as compiling", flush=True
    )


def own_claim(folder: Path, ideal: str, has_centre: bool = False) -> Path:
    """It claims the bits of the folder's certificate. Other than a table's, those bound the root
    of the Renyi error of order 2."""
    certificate = json.loads((folder / "certificate.json").read_text())
    call = 'source = ["g.c"]\nsymbol = "g_gaussian"\narguments = ["&result", 1, "fill", "context"]'
    if has_centre:
        (folder / "one.c").write_text(_AT_A_CENTRE)
        call = 'source = ["one.c"]\nsymbol = "one"\narguments = ["fill", "context"]'
    bits = certificate["distributions"]["gaussian"]["proved_bits"]
    limit = (
        f"bits = {bits}"
        if certificate["request"]["kind"] == "table"
        else f"order = 2\nbits = {2 * bits}"
    )
    (folder / "claim.toml").write_text(f"{ideal}\n{limit}\n[sampler]\n{call}\n")
    return folder / "claim.toml"


for title, published in PUBLISHED.items():
    with tempfile.TemporaryDirectory() as scratch:
        measure(title, write_claim(published, Path(scratch)))
with tempfile.TemporaryDirectory() as scratch:
    table, fixed, centred = (Path(scratch, name) for name in ("table", "fixed", "centred"))
    galactics.table("3.2", table_bits=63, out=table, name="g")
    measure("our table", own_claim(table, 'sigma = "3.2"'))
    galactics.sampler(fixed, sigma=215, name="g")
    measure("our sigma 215", own_claim(fixed, "sigma = 215"))
    galactics.sampler(centred, sigma_min="1.2778", sigma_max="1.8205", name="g")
    ideal = 'sigma = "2^62 / 3074457345618258602"\ncenter = "0.25"'
    measure("our secret centre", own_claim(centred, ideal, has_centre=True))

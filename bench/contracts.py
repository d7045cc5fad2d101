"""Auditing published contracts and any other claims that are named, beside compiling their code.

    python bench/contracts.py [CLAIM.toml...]

Each is audited by the command, so its time includes loading SageMath.
"""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from published_contracts import PUBLISHED, write_claim

from galactics.verify.running.compiler import compiler

_FIGURES = ("proved_bits", "attained_bits", "proved_ulps", "attained_ulps")


def compiling(claim: Path) -> float:
    """The seconds that the claim's first source takes to compile."""
    c = tomllib.loads(claim.read_text())["c"]
    source = c["source"] if isinstance(c["source"], str) else c["source"][0]
    command = [*compiler(), "-O2", "-c", *(f"-I{each}" for each in c.get("include_dirs", ()))]
    if source.endswith(".rs"):
        command = [*compiler("rust"), "-O", "--crate-type=lib", "--emit=obj"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command += [*c.get("flags", ()), source, "-o", f"{folder}/object"]
        subprocess.run(command, cwd=claim.parent, check=True, capture_output=True)
        return time.perf_counter() - start


def measure(title: str, claim: Path) -> None:
    start, command = time.perf_counter(), [sys.executable, "-m", "galactics", "audit", "--json"]
    found = json.loads(subprocess.run([*command, claim], capture_output=True).stdout)
    spent = time.perf_counter() - start
    print(f"{title}: {found['verdict']}, {found['method']}, in {spent:.1f} s, ", end="")
    print(f"{spent / compiling(claim):.0f} times as long as compiling it")
    for label, result in (("", found), ("under wrapping: ", found["wrapping"])):
        for key in (*_FIGURES, "finding") if result else ():
            if result[key] is not None:
                print(f"    {label}{key} {result[key]}", flush=True)


for path in sys.argv[1:]:
    measure(path, Path(path))
for title, published in () if sys.argv[1:] else PUBLISHED.items():
    with tempfile.TemporaryDirectory() as scratch:
        measure(title, write_claim(published, Path(scratch)))

"""The Rust module beside the C that it was rendered with, from a pool of bytes."""

import ctypes
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import ROOT, ROUNDS, library, seconds

import galactics

COUNTS = {"exps": 2000, "coshes": 2000, "samples": 400}

for target in ("portable", "int128", "mul32"):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        galactics.generate(folder, sigma=215, name="g", target=target, language="rust")
        c = library([ROOT / "bench/twin.c", folder / "proof/g.c"], [f"-I{folder}/proof", "-flto"])
        (folder / "twin.rs").write_text((ROOT / "bench/twin.rs").read_text())
        flags = ["--edition=2021", "-Copt-level=3", "--crate-type=cdylib", "-Adead_code"]
        subprocess.run(["rustc", *flags, "twin.rs", "-o", "twin.so"], cwd=folder, check=True)
        rust = ctypes.CDLL(str(folder / "twin.so"))
    for job, count in COUNTS.items():
        assert c[job](3) == rust[job](3)
        ratios = [seconds(rust[job], count) / seconds(c[job], count) for _ in range(ROUNDS)]
        print(f"{target}, {job}: Rust takes {statistics.median(ratios):.2f} of the C's time")

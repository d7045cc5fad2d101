"""Proving whole operations of published libraries constant-time, beside the compiler's own time."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from libraries import COMPILERS, LIBRARIES, build

import galactics

for machine in sys.argv[1:] or COMPILERS:
    for title, library in LIBRARIES.items():
        if shutil.which(COMPILERS[machine].split()[0]) and library.suits(machine):
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                claim = build(library, COMPILERS[machine], Path(folder))
                built = time.perf_counter()
                result = galactics.audit(claim)
                spent = time.perf_counter() - built
            print(
                f"{title}, {machine}: {result.verdict} in {spent:.1f} s, "
                f"{spent / (built - start):.1f} times as long as compiling it",
                flush=True,
            )

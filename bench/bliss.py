"""Each BLISS set beside Y, with the operating system's seeds and all encoding included."""

import sys

from measure import ROOT, in_yardsticks, library

CASES = [(1, "AVX2"), (1, "portable"), (0, "AVX2"), (2, "AVX2"), (3, "AVX2"), (4, "AVX2")]

for k, path in CASES[: int([*sys.argv, len(CASES)][1])]:
    folder = ROOT / f"build/signers/bliss{k}"
    sources = [folder / f"src/{name}.c" for name in ("keygen", "sign", "verify")]
    flags = [f"-I{folder}/src", *["-DGALACTICS_PORTABLE"] * (path == "portable")]
    code = library([ROOT / "bench/bliss.c", *folder.glob("*.c"), *sources], flags)
    size = code.sign(4000) / 4000
    assert code.verify(64) == 0
    ratios = in_yardsticks({"sign": code.sign, "verify": code.verify, "keygen": code.keygen})
    times = ", ".join(f"{name} {ratio:.3f} Y" for name, ratio in ratios.items())
    print(f"bliss{k}, {path}: {times}, {size:.0f} bytes")

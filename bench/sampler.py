"""1024 samples beside P: from a pool of bytes, from AES-NI and from ChaCha20."""

import ctypes
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import ROOT, in_yardsticks, library

import galactics

FALCON = 'kind = "sampler"\nsigma_min = 1.2778\nsigma_max = 1.8205'
CASES = [
    ("sigma 215, original", 'sigma = 215\nsampler = "original"', ["avx2"]),
    ("sigma 215", 'kind = "sampler"\nsigma = 215', ["avx2", "int128", "portable", "mul32"]),
    ("sigma 3.2", 'kind = "sampler"\nsigma = 3.2', ["avx2", "int128"]),
    ("sigma 2^100", 'kind = "sampler"\nsigma = "2^100"', ["int128"]),
    ("Falcon-512, dependent", FALCON, ["avx2", "int128", "portable"]),
]
SOURCES = ("pool", "AES-NI", "ChaCha20")

for title, spec, targets in CASES:
    for target in targets:
        if not all(word in f"{title} {target}" for word in sys.argv[1:]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "request.toml").write_text(spec)
            galactics.generate(folder, spec=Path(folder, "request.toml"), target=target)
            flags = [f"-I{folder}", f"-I{ROOT}/c_runtime/common", "-march=haswell", "-maes"]
            flags += ["-DDEPENDENT"] * (spec == FALCON)
            draw = library([ROOT / "bench/sampler.c", Path(folder, "galactics.c")], flags).draw
        draw.restype = ctypes.c_double
        ratios = in_yardsticks({name: partial(draw, k) for k, name in enumerate(SOURCES)})
        times = ", ".join(f"{name} {ratio:.3f} P" for name, ratio in ratios.items())
        print(f"{title}, {target}: {times}; {draw(0, 1000):.1f} bytes a sample")

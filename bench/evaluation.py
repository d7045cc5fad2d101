"""The masked evaluation for BLISS-I's sigma beside P: the defaults, and the paper's methods."""

import tempfile
from functools import partial
from pathlib import Path

from measure import ROOT, in_yardsticks, library

import galactics

for order, cosh, sampler in (1, "direct", "scan"), *((d, "program", "factors") for d in (1, 2, 3)):
    with tempfile.TemporaryDirectory() as folder:
        options = {"masking_order": order, "masked_cosh": cosh, "masked_sampler": sampler}
        galactics.generate(folder, preset="bliss-1", name="g", **options)
        sources = [ROOT / "bench/evaluation.c", Path(folder, "g_masked.c")]
        code = library(sources, [f"-I{folder}", f"-I{ROOT}/c_runtime/common"])
    names = ["exp", f"cosh ({cosh})", f"sampler ({sampler})"]
    ratios = in_yardsticks({name: partial(code.run, k) for k, name in enumerate(names)})
    print(f"64 values, order {order}:", ", ".join(f"{k} {v:.2f} P" for k, v in ratios.items()))

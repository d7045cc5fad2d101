"""The files of a signer's folder, apart from its sampler."""

from collections.abc import Sequence
from importlib import resources

from galactics.core.bliss import BlissSpec
from galactics.core.spec import MARK
from galactics.emit.schemes.bliss import BlissConstants
from galactics.templates import render


def signer_sources(spec: BlissSpec, orders: Sequence[int]) -> dict[str, str]:
    symbol = f"galactics_{spec.name}"
    values = {"spec": spec, "constants": BlissConstants(spec), "mark": MARK, "orders": orders}
    values |= {"symbol": symbol, "SYMBOL": symbol.upper()}
    templates = {
        f"include/galactics/{spec.name}.h": "public.h",
        "src/params.h": "params.h",
        "Makefile": "Makefile",
        "README.md": "README.md",
    }
    files = {path: render(f"signer/{name}.j2", **values) for path, name in templates.items()}
    for folder in ("bliss", "common", *["masking", "masked_bliss"] * bool(orders)):
        for file in (resources.files("galactics.c_runtime") / folder).iterdir():
            if file.name.endswith((".c", ".h")):
                files[f"src/{file.name}"] = (
                    f"/* {MARK}, as a copy of its own source. */\n{file.read_text()}"
                )
    return dict(sorted(files.items())) | {"signer.toml": spec.to_toml()}

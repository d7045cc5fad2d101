"""The files of a signer's folder, apart from its sampler and its masked units."""

from collections.abc import Sequence

from galactics.c_runtime import runtime
from galactics.core.spec import MARK
from galactics.emit.schemes.scheme import Scheme
from galactics.templates import render

MASKED_CHECK = "src/check_masked.c"


def signer_sources(scheme: Scheme, orders: Sequence[int]) -> dict[str, str]:
    symbol = f"galactics_{scheme.name}"
    values = {"scheme": scheme, "mark": MARK, "orders": orders}
    values |= {"symbol": symbol, "SYMBOL": symbol.upper()}
    units = ["shared", "keygen", "sign", "verify", *(f"masked{order}" for order in orders)]
    values["sources"] = [f"{symbol}.c"] * bool(scheme.sampler) + [f"src/{unit}.c" for unit in units]
    templates = {
        "CMakeLists.txt": "CMakeLists.txt",
        f"{symbol}.pc.in": "library.pc",
        f"include/galactics/{scheme.name}.h": "public.h",
        "src/params.h": "params.h",
        "Makefile": "Makefile",
        "README.md": "README.md",
    }
    if orders:
        templates[MASKED_CHECK] = "check_masked.c"
    files = {path: render(f"signer/{name}.j2", **values) for path, name in templates.items()}
    masked = ["masking", f"masked_{scheme.family}"] if orders else []
    for name, text in runtime(scheme.family, "common", *masked).items():
        files[f"src/{name}"] = f"/* {MARK}, as a copy of its own source. */\n{text}"
    return dict(sorted(files.items())) | {"signer.toml": scheme.spec.to_toml()}

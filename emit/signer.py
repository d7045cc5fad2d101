"""The files of a signer's folder, apart from its sampler."""

from collections.abc import Sequence

from galactics.c_runtime import runtime
from galactics.core.errors import BadInput
from galactics.core.specs.spec import MARK
from galactics.emit.schemes.scheme import Scheme
from galactics.emit.signer_claims import signer_claims
from galactics.templates import render

MASKED_CHECK = "src/check_masked.c"
# Past this order, the gadgets' code no longer fits in the flash of a usual Cortex-M4.
MAX_THUMB_ORDER = 3
# How much of the stack `separate` clears. No function on one share uses more.
CLEARED_BYTES = 320
# Besides the level, these come after a user's flags in every build for a Cortex-M4.
_CHECKED_FLAGS = "-ffreestanding -fno-lto -fno-unroll-loops -fno-stack-protector -fno-sanitize=all"
_CHECKED_FLAGS_OF_GCC = "-finline -fno-unroll-all-loops -fno-peel-loops"
# What a Cortex-M4 takes from the other folders of c_runtime/masking and masked_mldsa.
_MASKING_ON_DEVICE = (
    "atomics.h",
    "key_lock.h",
    "mask_streams.h",
    "separation.h",
    "stored_blocks.h",
    "stored_key.h",
    "system_import.h",
)
_HOOKS = "/* Hooks for a constant-time checker"
_NOT_ON_DEVICE = ("masked_steps.h",)


def signer_sources(
    scheme: Scheme, orders: Sequence[int], target: str = "portable"
) -> dict[str, str]:
    symbol, on_device = f"galactics_{scheme.name}", target == "cortex-m4"
    values = {"scheme": scheme, "mark": MARK, "orders": orders, "on_device": on_device}
    values |= {"symbol": symbol, "SYMBOL": symbol.upper(), "cleared_bytes": CLEARED_BYTES}
    values |= {"checked_flags": _CHECKED_FLAGS, "checked_flags_of_gcc": _CHECKED_FLAGS_OF_GCC}
    templates = {
        "CMakeLists.txt": "CMakeLists.txt",
        f"{symbol}.pc.in": "library.pc",
        f"include/galactics/{scheme.name}.h": "public.h",
        "src/params.h": "params.h",
        "Makefile": "Makefile",
        "README.md": "README.md",
    }
    if orders:
        templates |= (
            {"src/separate.S": "separate.S"} if on_device else {MASKED_CHECK: "check_masked.c"}
        )
    units = _masked_units(scheme, orders, on_device)
    files = dict(units)
    for name, text in _runtime(scheme.family, bool(orders), on_device).items():
        files[f"src/{name}"] = f"/* {MARK}, as a copy of its own source. */\n{text}"
    # The marks come first, so that they take the place of that header's empty hook.
    files["src/platform.h"] = files["src/platform.h"].replace(
        _HOOKS, render("c/declassify.j2") + "\n" + _HOOKS
    )
    if on_device and orders:
        # Shares pass through the transforms there, and that file may be given flags of its own.
        files["src/shared.c"] += '\n#include "checked_build.h"\n'
    programs = ("src/tool.c", MASKED_CHECK)
    # The build files name the units of each order themselves, so that some can be left out.
    values["sources"] = [f"{symbol}.c"] * bool(scheme.sampler) + sorted(
        path
        for path in [*files, *templates]
        if path.endswith((".c", ".S")) and path not in (*programs, *units)
    )
    files |= {path: render(f"signer/{name}.j2", **values) for path, name in templates.items()}
    files |= signer_claims(scheme, orders, on_device)
    return dict(sorted(files.items())) | {"signer.toml": scheme.spec.to_toml()}


def _masked_units(scheme: Scheme, orders: Sequence[int], on_device: bool) -> dict[str, str]:
    unit = scheme.thumb_unit if on_device else scheme.masked_unit
    if unit is None:
        raise BadInput(f"the target cortex-m4 is for ML-DSA. Use portable for {scheme.title}.")
    if on_device and max(orders, default=0) > MAX_THUMB_ORDER:
        raise BadInput(f"the target cortex-m4 takes masking orders up to {MAX_THUMB_ORDER}")
    return {path: text for order in orders for path, text in unit(order).items()}


def _runtime(family: str, masked: bool, on_device: bool) -> dict[str, str]:
    texts = runtime(family, "common", *[f"masked_{family}"] * masked)
    if not on_device:
        program = ["program", "program_mldsa"] if family == "mldsa" else ["program"]
        return texts | runtime(*program, *["masking"] * masked)
    if masked:
        masking = runtime("masking")
        texts |= runtime("cortex_m4") | {name: masking[name] for name in _MASKING_ON_DEVICE}
    return {name: text for name, text in texts.items() if name not in _NOT_ON_DEVICE}

"""How a folder holds its C: as two files, as one header, or beside the Rust that it proves."""

import re
from collections.abc import Mapping

from galactics.core.errors import BadInput
from galactics.core.specs.spec import Spec

STATIC = "static inline "
"""It goes before each declaration of a lone header, from which the definition takes its linkage."""


def packed(spec: Spec, header: str, source: str) -> dict[str, str]:
    if not spec.header_only:
        return dict(zip(spec.c_names, (header, source), strict=True))
    definitions = source.partition(f'#include "{spec.name}.h"\n')[2]
    divider = (
        "/* The definitions follow. Each is static, as it was declared so above. */\n"
        f"#define {spec.name.upper()}_DEFINITIONS\n"
    )
    return {
        f"{spec.name}.h": header.removesuffix("#endif\n") + divider + definitions + "\n#endif\n"
    }


def unpacked(spec: Spec, files: Mapping[str, str]) -> dict[str, str]:
    """NAME.h and NAME.c, in which each line keeps the number that it has in the folder."""
    names = f"{spec.name}.h", f"{spec.name}.c"
    if not spec.header_only:
        return {name: files[stored] for name, stored in zip(names, spec.c_names, strict=True)}
    divider = rf"^#[ \t]*define[ \t]+{spec.name.upper()}_DEFINITIONS[ \t]*$"
    found = re.fullmatch(rf"(?ms)(.*?){divider}(.*)^#[ \t]*endif\s*", files[names[0]])
    if not found:
        macro = f"{spec.name.upper()}_DEFINITIONS"
        raise BadInput(f"{names[0]} must keep its `#define {macro}`, and end in `#endif`")
    header = re.sub(r"\bstatic[ \t]+inline\b", "", found[1]) + "#endif\n"
    source = "\n" * found[1].count("\n") + f'#include "{names[0]}"' + found[2]
    return dict(zip(names, (header, source), strict=True))


def relocated(spec: Spec, message: str) -> str:
    """With the names that `unpacked` gave put back."""
    stored = dict(zip("hc", (spec.c_names[0], spec.c_names[-1]), strict=True))
    return re.sub(rf"\b{spec.name}\.([hc])\b", lambda found: stored[found[1]], message)

"""The platforms for which emitted C is read: each data model, and each side of its conditions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from galactics.core.specs.targets import Features
from galactics.verify.reading.clang import clang, home
from galactics.verify.reading.units import PREPROCESS, Unit

# clang's target, and the C library whose headers give the types their widths there.
_MODELS = {
    "LP64": ("x86_64-linux-gnu", "x86-linux-gnu", "generic-glibc"),
    "LLP64": ("x86_64-windows-gnu", "any-windows-any"),
    "ILP32": ("armv7-linux-musleabi", "arm-linux-musl", "generic-musl"),
}
_X32 = ("x86_64-linux-muslx32", "x86_64-linux-muslx32", "generic-musl")
_DIALECTS = {
    "native": "",
    "portable": "#define GALACTICS_PORTABLE\n",
    "plain": "#undef __GNUC__\n#undef __clang__\n",
}
# Types and constants whose meaning differs between two platforms that have one size of pointer.
_VARYING = re.compile(
    r"\b(char|long|\d\w*(?<!l)lu?|\w*(fast|wchar|wint|atomic)\w*)\b", re.IGNORECASE
)
# The whole of <immintrin.h> takes half a second each time. Emitted code needs only these parts.
_IMMINTRIN = """#ifdef GALACTICS_READER
#define __IMMINTRIN_H
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#endif
"""
_KEEP_MARKS = "-DGALACTICS_DECLASSIFY(address, size)=GALACTICS_DECLASSIFY(address, size)"
_READING = ("-DGALACTICS_READER", "-DGALACTICS_DECLASSIFY(address, size)=((void)0)")


@dataclass(frozen=True)
class Platform:
    """With no `model`, it is the user's own compiler, with their flags and their headers."""

    model: str | None = None
    dialect: str = "native"

    def unit(self, folder: Path, name: str) -> Unit:
        """NAME.c of that folder, in which the marks for a constant-time checker are left to see."""
        if not (headers := folder / "headers").exists():
            headers.mkdir()
            (headers / "immintrin.h").write_text(_IMMINTRIN)
        own = f"-isystem{headers}"
        if self.model is None:
            unit = Unit.for_user("c", [own, _KEEP_MARKS, f"{name}.c"], folder)
        else:
            unit = self._cross(self.model, own, folder, name)
        # Without this flag, vectors would be passed through memory.
        vectors = ["-mavx2"] if f"{name.upper()}_AVX2" in unit.macros else []
        return replace(unit, options=(own, *unit.options, *vectors, *_READING))

    def _cross(self, model: str, own: str, folder: Path, name: str) -> Unit:
        is_x32 = (model, self.dialect) == ("ILP32", "native")
        target, *libraries = _X32 if is_x32 else _MODELS[model]
        includes = [
            home() / "lib/include",
            *(home() / "lib/libc/include" / each for each in libraries),
        ]
        options = [
            f"--target={target}",
            "-D__GLIBC_MINOR__=36",
            "-std=c99",
            *(f"-isystem{each}" for each in includes),
        ]
        front = folder / f"{model}-{self.dialect}"
        front.write_text(
            "#include <stddef.h>\n#include <stdint.h>\n"
            f'{_DIALECTS[self.dialect]}#include "{name}.c"\n'
        )
        expanded = clang(["-xc", own, *options, *PREPROCESS, _KEEP_MARKS, front.name], folder)
        return Unit.of("c", expanded, options)


def platforms(features: Features, words: Iterable[str], usual_fallbacks: bool) -> list[Platform]:
    """Three take in every data model and every side of each condition. That is enough for code of
    fixed widths whose fallbacks are the usual ones. Any other is read in every combination."""
    models = [model for model in _MODELS if not (features.int128 and model == "ILP32")]
    if usual_fallbacks and not _VARYING.search(" ".join(words).replace("long long", "")):
        return [Platform("LP64"), Platform(models[-1], "portable"), Platform("LLP64", "plain")]
    return [Platform(model, dialect) for model, dialect in product(models, _DIALECTS)]

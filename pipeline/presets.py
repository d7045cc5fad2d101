"""Named parameter sets."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from galactics.core.bliss import BlissSpec
from galactics.core.errors import BadInput
from galactics.core.named import NamedSpec
from galactics.emit.schemes import bliss, mldsa, qtesla
from galactics.emit.schemes.scheme import Scheme

_KEYS = ("sigma", "n", "q", "d1", "d2", "kappa", "key_bound", "dropped_bits", "b2", "b_infinity")
# key_bound is the paper's C^2 * 5 * (d1 + 4 d2) * kappa, to the nearest integer.
_BLISS = {
    "bliss-0": (100, 256, 7681, 141, 39, 12, 40095, 5, 2492, 530),
    "bliss-1": (215, 512, 12289, 154, 0, 23, 46478, 10, 12872, 2100),
    "bliss-2": (107, 512, 12289, 154, 0, 23, 46478, 10, 11074, 1563),
    "bliss-3": (250, 512, 12289, 216, 16, 30, 128625, 9, 10206, 1760),
    "bliss-4": (271, 512, 12289, 231, 31, 39, 244669, 8, 9901, 1613),
}
PRESETS = tuple(_BLISS)
SIGNER_PRESETS = (*_BLISS, *mldsa.SETS, *qtesla.SETS)
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def preset(name: str) -> BlissSpec:
    known = _known(name, PRESETS)
    return BlissSpec.of({"name": _symbol(known), **dict(zip(_KEYS, _BLISS[known], strict=True))})


def signer_scheme(data: Mapping[str, Any], origin: object = None) -> Scheme:
    """From BLISS parameters, or a `preset`. Other keys override a BLISS preset."""
    if "preset" not in data:
        return bliss.scheme(BlissSpec.of(data, origin))
    known = _known(str(data["preset"]), SIGNER_PRESETS)
    rest = {key: value for key, value in data.items() if key != "preset"}
    if known in _BLISS:
        return signer_scheme(preset(known).to_json() | rest, origin)
    spec = NamedSpec.of({"preset": known, "name": _symbol(known)} | rest, origin)
    return mldsa.scheme(spec) if known in mldsa.SETS else qtesla.scheme(spec)


def _known(name: str, among: Iterable[str]) -> str:
    key = re.sub("(iv|i+)$", lambda m: _NUMERALS.get(m[0], m[0]), _symbol(name.strip().lower()))
    for known in among:
        if key == _symbol(known):
            return known
    raise BadInput(f"unknown preset {name!r}; the presets are {', '.join(among)}")


def _symbol(name: str) -> str:
    return name.replace("-", "")

"""Named parameter sets."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from galactics.core.errors import BadInput
from galactics.core.specs.bliss import BlissSpec
from galactics.emit.schemes import SCHEMES
from galactics.emit.schemes.scheme import Scheme

_FAMILIES = {name: family for family in SCHEMES.values() for name in family.presets}
PRESETS = tuple(SCHEMES["bliss"].presets)
MLDSA_PRESETS = tuple(SCHEMES["mldsa"].presets)
SIGNER_PRESETS = tuple(_FAMILIES)
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def preset(name: str) -> BlissSpec:
    return BlissSpec.of(_keys(known_name(name, PRESETS)))


def signer_scheme(data: Mapping[str, Any], origin: object = None) -> Scheme:
    """From a `preset`, which other keys override. Only BLISS can do without one."""
    family, keys = SCHEMES["bliss"], dict(data)
    if "preset" in keys:
        known = known_name(str(keys.pop("preset")), SIGNER_PRESETS)
        family, keys = _FAMILIES[known], _keys(known) | keys
    return family.scheme(family.spec.of(keys, origin))


def _keys(known: str) -> dict[str, object]:
    return {"name": _symbol(known), **_FAMILIES[known].presets[known]}


def known_name(name: str, among: Iterable[str]) -> str:
    key = re.sub("(iv|i+)$", lambda m: _NUMERALS.get(m[0], m[0]), _symbol(name.strip().lower()))
    for known in among:
        if key == _symbol(known):
            return known
    raise BadInput(f"unknown preset {name!r}; the presets are {', '.join(among)}")


def _symbol(name: str) -> str:
    return name.replace("-", "")

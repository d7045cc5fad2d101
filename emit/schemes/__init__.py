"""The table of signature schemes. Each module derives a scheme's constants, and names its C."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from galactics.core.specs.bliss import BlissSpec
from galactics.core.specs.preset import PresetSpec
from galactics.core.specs.spec import StoredSpec
from galactics.emit.schemes import bliss, bliss_sets, mldsa, qtesla
from galactics.emit.schemes.scheme import Scheme


@dataclass(frozen=True)
class Family:
    """`presets` has the keys of the spec that each named set stands for."""

    spec: type[StoredSpec]
    presets: Mapping[str, Mapping[str, object]]
    scheme: Callable[[Any], Scheme]


SCHEMES = {
    "bliss": Family(BlissSpec, bliss_sets.SETS, bliss.scheme),
    "mldsa": Family(PresetSpec, {name: {"preset": name} for name in mldsa.SETS}, mldsa.scheme),
    "qtesla": Family(PresetSpec, {name: {"preset": name} for name in qtesla.SETS}, qtesla.scheme),
}

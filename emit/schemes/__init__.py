"""The table of signature schemes. Each module derives a scheme's constants, and names its C."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from galactics.core.bliss import BlissSpec
from galactics.core.named import NamedSpec
from galactics.core.spec import StoredSpec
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
    "mldsa": Family(NamedSpec, {name: {"preset": name} for name in mldsa.SETS}, mldsa.scheme),
    "qtesla": Family(NamedSpec, {name: {"preset": name} for name in qtesla.SETS}, qtesla.scheme),
}

"""What a signer's folder needs to know of its scheme."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from galactics.core.specs.spec import GaussianSpec, StoredSpec
from galactics.core.storage.digest import digest


@dataclass(frozen=True)
class Scheme:
    """`family` names the folders in c_runtime/, and the template of the tables.

    A secret key begins with `public_in_key` bytes that are public, and a masked one likewise. The
    latter is None if the proof of constant time is out of reach for the masked functions, which
    then get no claims.

    `masked_unit` and `masked_key_bytes` take an order, and so does `thumb_unit`, if the scheme has
    a form for the Cortex-M4. That form has `thumb_sizes` in place of `sizes`. `masked_trials` says
    whether the masked signer needs the sampler's exp and cosh, and not just its table.
    """

    family: str
    title: str
    caveat: str
    name: str
    spec: StoredSpec
    sizes: Mapping[str, int]
    macros: Mapping[str, int]
    public_in_key: int
    masked_unit: Callable[[int], dict[str, str]]
    masked_key_bytes: Callable[[int], int]
    public_in_masked_key: int | None = None
    thumb_unit: Callable[[int], dict[str, str]] | None = None
    thumb_sizes: Mapping[str, int] | None = None
    tables: Any = None
    sampler: GaussianSpec | None = None
    masked_trials: bool = False
    answers_digest: str = ""
    notes: tuple[str, ...] = ()

    @property
    def prepared_tag(self) -> int:
        """Tells this set's prepared keys from those of another. It fits a C enumeration."""
        return int(digest(self.spec.to_toml())[:7], 16)


def prepared_bytes(key_bytes: int) -> int:
    """The room for a `signing_key` of this size, with the header and the alignment that
    c_runtime/common/prepared.h adds. The C does not compile if that is too little."""
    return key_bytes + 64


def stored_shares(
    kind: int, public: int, summands: int, boolean: int, seal: int = 8
) -> dict[str, int]:
    """The macros of c_runtime/masking/stored_key.h."""
    return {
        **{"MASKED_KEY_V1": kind, "MASKED_PUBLIC_BYTES": public},
        **{"KEY_SUMMANDS": summands, "BOOLEAN_BYTES": boolean, "SEAL_BYTES": seal},
    }


def stored_public_bytes(layout: Mapping[str, int]) -> int:
    return 3 + layout["MASKED_PUBLIC_BYTES"]


def stored_bytes(layout: Mapping[str, int], order: int) -> int:
    share = 4 * layout["KEY_SUMMANDS"] + layout["BOOLEAN_BYTES"] + layout["SEAL_BYTES"]
    return stored_public_bytes(layout) + (order + 1) * share

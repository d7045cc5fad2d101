"""A signer whose parameters are fixed by its name."""

from galactics.core.specs.spec import SignerName, StoredSpec


class PresetSpec(StoredSpec):
    preset: str
    name: SignerName

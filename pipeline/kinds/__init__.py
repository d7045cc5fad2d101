"""The table of the kinds of folder that can be generated and verified.

Each kind has a spec, and a module here of the same name with the functions of `Steps`. That module
loads Sage and the solver, so it is imported only once the spec is known to be good.
"""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from galactics.core.campaign import Campaign
from galactics.core.errors import BadInput
from galactics.core.progress import Progress
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.sampler import SamplerSpec
from galactics.core.specs.spec import GaussianSpec, Spec
from galactics.core.specs.table import TableSpec

if TYPE_CHECKING:
    from galactics.verify.certify.evidence import Evidence
    from galactics.verify.certify.judge import Judge

KINDS: Mapping[str, type[Spec]] = {
    "gaussian": GaussianSpec,
    "function": FunctionSpec,
    "table": TableSpec,
    "sampler": SamplerSpec,
}


class Steps(Protocol):
    """A kind that cannot be masked needs only the first two."""

    def sources(self, spec: Spec, campaign: Campaign) -> Iterator[dict[str, str]]:
        """NAME.h and NAME.c, in each form that is worth trying, the best first."""

    def judge(self, spec: Spec, judge: "Judge") -> None:
        """Prove those files, and fill in the certificate."""

    def masked_sources(
        self, spec: Spec, evidence: "Evidence", progress: Progress
    ) -> dict[str, str]: ...

    def judge_masked(
        self, spec: Spec, files: Mapping[str, str], evidence: "Evidence", campaign: Campaign
    ) -> None: ...


def steps(spec: Spec) -> Steps:
    return cast(Steps, import_module(f"{__name__}.{spec.kind}"))


def migrated(data: Mapping[str, Any]) -> dict[str, Any]:
    """A spec with no `kind` is one of the two that came before that key.

    If it has a `format` too, a release stored it beside the original sampler, and it keeps that.
    """
    if "kind" in data or "function" in data:
        return {"kind": "function", **data}
    return {"kind": "gaussian", **({"sampler": "original"} if "format" in data else {}), **data}


def spec_of(data: Mapping[str, Any], origin: object = None) -> Spec:
    data = migrated(data)
    kind = str(data["kind"]).strip().lower()
    if kind not in KINDS:
        prefix = "" if origin is None else f"{origin}: "
        raise BadInput(f"{prefix}kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return KINDS[kind].of({**data, "kind": kind}, origin)


def requested(data: Mapping[str, Any], origin: object, security_given: bool) -> Spec:
    """The spec to write a folder for, which is of the latest format."""
    spec = spec_of(data, origin)
    if not isinstance(spec, SamplerSpec):
        return spec
    return spec.to_write(security_given, was_stored="format" in data)

"""From integer programs to the text of NAME.h and NAME.c, and of NAME.rs."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from galactics.core.distributions.designs import Envelope, Scan
from galactics.core.distributions.limb_envelope import LimbEnvelope
from galactics.core.distributions.tables import GaussianTable, NearZero, ScannedTable
from galactics.core.numbers.polynomial import Coefficients
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.packaging import STATIC, packed
from galactics.core.specs.sampler import SamplerSpec
from galactics.core.specs.spec import MARK, GaussianSpec, Spec
from galactics.core.specs.table import TableSpec
from galactics.emit.dialects import DIALECTS
from galactics.emit.envelope import envelope_programs
from galactics.emit.function import offset_programs
from galactics.emit.functions.sources import outline as reduced_outline
from galactics.emit.helpers import called, word_helpers
from galactics.emit.limb_stages import limb_programs
from galactics.emit.printing import Printer
from galactics.emit.program import Plan, Value, argument
from galactics.emit.scans import original_programs, scan_programs
from galactics.emit.trials import domain_programs, trial_programs
from galactics.emit.words import Programs
from galactics.templates import render

Design = Scan | Envelope | GaussianTable


def gaussian_sources(
    spec: GaussianSpec,
    cores: Mapping[str, Plan],
    near: Mapping[str, NearZero],
    design: Design | None,
    power: Plan | None,
) -> dict[str, str]:
    """`cores` and `near` are by the names exp and cosh. `power` is an envelope's core."""
    words = {label: _words(core) for label, core in cores.items()}
    return _sources(spec, {**cores, "power": power}, near=near, design=design, words=words)


def sampler_sources(spec: SamplerSpec, design: Design, power: Plan | None) -> dict[str, str]:
    return _sources(spec, {"power": power}, design=design)


def limb_sources(
    spec: SamplerSpec, design: LimbEnvelope, polynomial: Coefficients
) -> dict[str, str]:
    return _sources(spec, {}, design=design, polynomial=polynomial)


def function_sources(spec: FunctionSpec, program: Plan) -> dict[str, str]:
    return _sources(spec, {"function": program})


def table_sources(spec: TableSpec, table: ScannedTable) -> dict[str, str]:
    return _sources(spec, {}, table=table)


def outline(spec: Spec, **values: Any) -> dict[str, str]:
    """Return the installed text for the parameters that `verify` has read from a folder.

    Its cores are stand-ins. It has every helper, since the folder's own cores may call any.
    """
    if isinstance(spec, FunctionSpec) and spec.is_reduced:
        return reduced_outline(spec)
    stand_in = Plan.of(argument("x", 0), error=0, description="A stand-in")
    cores = dict.fromkeys(("exp", "cosh", "power", "function"), stand_in)
    every = {"mul32", *(helper.name for helper in word_helpers(spec.features))}
    values["words"] = {"exp": 1, "cosh": 1, **(values.get("words") or {})}
    return _texts(spec, cores, api="", uses=every, lane_uses=every, **values)


def _words(program: Plan) -> int:
    """How many words hold one uniform bit for each halving of a trial's probability."""
    assert isinstance(program.quotient, Value)
    return (program.quotient.upper + 63) // 64


def _sources(spec: Spec, cores: Mapping[str, Plan | None], **values: Any) -> dict[str, str]:
    texts = _texts(spec, cores, api=STATIC if spec.header_only else "", **values)
    header, source = (texts.pop(f"{spec.name}.{ending}") for ending in "hc")
    return texts | packed(spec, header, source)


def _texts(spec: Spec, cores: Mapping[str, Plan | None], **values: Any) -> dict[str, str]:
    """Words and lanes each have their own programs, and so use their own helpers."""
    helpers = word_helpers(spec.features)
    for prefix, lanes in (("", False), ("lane_", True)):
        programs = values[f"{prefix}programs"] = _programs(spec, values, lanes)
        results = chain(*programs.values(), *(core.outputs for core in cores.values() if core))
        values.setdefault(f"{prefix}uses", called(results, helpers))
    values |= {key: Printer(dialect, spec.name) for key, dialect in DIALECTS.items()}
    values |= {"spec": spec, "name": spec.name, "NAME": spec.name.upper(), "mark": MARK}
    values |= {"cores": cores, "helpers": helpers}
    texts = {f"{spec.name}.{e}": render(f"c/{spec.kind}.{e}.j2", **values) for e in "hc"}
    if module := spec.module_name:
        suffix = module.removeprefix(spec.name)
        texts[module] = render(f"{spec.language}/{spec.kind}{suffix}.j2", **values)
    for file in spec.crate_names:
        texts[file] = render(f"rust/{file.removeprefix(f'{spec.name}_')}.j2", **values)
    return texts


def _programs(spec: Spec, values: Mapping[str, Any], lanes: bool) -> Programs:
    """Return those that the templates of this request print around its cores."""
    programs = offset_programs() if isinstance(spec, FunctionSpec) else {}
    if isinstance(spec, GaussianSpec):
        for label in spec.cores:
            if {label, "trials"} & {*spec.parts}:
                programs |= domain_programs(label)
            if "trials" in spec.parts:
                programs |= trial_programs(label, values["near"].get(label))
    design = values.get("design")
    if isinstance(design, Envelope):
        programs |= envelope_programs(design, lanes)
    elif isinstance(design, LimbEnvelope):
        programs |= limb_programs(design, values.get("polynomial", ()), lanes)
    elif design:
        programs |= scan_programs(lanes) if isinstance(design, Scan) else original_programs(lanes)
    return programs

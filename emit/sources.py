"""From integer programs to the text of NAME.h and NAME.c, and of NAME.rs."""

from collections.abc import Mapping, Sequence

from galactics.core.distributions.designs import Envelope, Scan
from galactics.core.distributions.tables import GaussianTable, NearZero, ScannedTable
from galactics.core.specs.packaging import STATIC, packed
from galactics.core.specs.sampler import SamplerSpec
from galactics.core.specs.spec import MARK, FunctionSpec, GaussianSpec, Spec
from galactics.core.specs.table import TableSpec
from galactics.emit.program import Plan, Value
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
    uses = _operations(list(cores.values())) | _sampler_operations(design, power)
    uses |= {"clamp"} if {"exp", "cosh", "trials"} & {*spec.parts} else set()
    uses |= {"mul_high", "shift_right"} if "trials" in spec.parts else set()
    words = {f"{label}_words": _words(core) for label, core in cores.items()}
    return _sources(spec, uses, near=near, design=design, power=power, **cores, **words)


def sampler_sources(spec: SamplerSpec, design: Design, power: Plan | None) -> dict[str, str]:
    return _sources(spec, _sampler_operations(design, power), design=design, power=power)


def _sampler_operations(design: Design | None, power: Plan | None) -> set[str]:
    """The helpers that a sampler calls. Compilers warn of any other."""
    if isinstance(design, GaussianTable):
        return {"below", "mul32", "shift_right"}
    if not isinstance(design, Envelope) or power is None:
        return set()
    uses = _operations([power]) | {"shift_left", "shift_right"}
    uses |= {"mul32"} if design.squares_first else {"mul_high", "below"}
    return uses | ({"clamp"} if design.inverses else set())


def function_sources(spec: FunctionSpec, program: Plan) -> dict[str, str]:
    order = spec.input_format.type.signed << 63
    first, last = spec.inputs
    return _sources(
        spec,
        _operations([program]) | {"clamp"},
        program=program,
        input=spec.input_format,
        output=spec.output_format,
        order=order,
        first=first + order,
        last=last + order,
    )


def table_sources(spec: TableSpec, table: ScannedTable) -> dict[str, str]:
    return _sources(spec, set(), table=table)


def _operations(programs: Sequence[Plan]) -> set[str]:
    return {value.op for program in programs for value in program.values}


def _words(program: Plan) -> int:
    """How many words hold one uniform bit for each halving of a trial's probability."""
    assert isinstance(program.quotient, Value)
    return (program.quotient.upper + 63) // 64


def _sources(spec: Spec, uses: set[str], **values: object) -> dict[str, str]:
    values |= {"spec": spec, "name": spec.name, "NAME": spec.name.upper(), "mark": MARK}
    api = STATIC if spec.header_only else ""
    texts = (render(f"c/{spec.kind}.{e}.j2", uses=uses, api=api, **values) for e in "hc")
    rust = {f"{spec.name}.rs": render(f"rust/{spec.kind}.rs.j2", **values)} if spec.language else {}
    return rust | packed(spec, *texts)

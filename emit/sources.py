"""From integer programs to the text of NAME.h and NAME.c."""

from collections.abc import Sequence

from galactics.core.spec import MARK, FunctionSpec, GaussianSpec, Spec
from galactics.core.table import GaussianTable, ScannedTable
from galactics.core.table_spec import TableSpec
from galactics.emit.program import Plan, Value
from galactics.templates import render


def gaussian_sources(
    spec: GaussianSpec, exp: Plan, cosh: Plan, table: GaussianTable
) -> dict[str, str]:
    return _sources(
        spec,
        _operations([exp, cosh]) | {"mul32", "mul_high", "shift_right"},
        exp=exp,
        cosh=cosh,
        exp_words=_words(exp),
        cosh_words=_words(cosh),
        table=table,
    )


def function_sources(spec: FunctionSpec, program: Plan) -> dict[str, str]:
    order = spec.input_format.type.signed << 63
    first, last = spec.inputs
    return _sources(
        spec,
        _operations([program]),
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
    names = {"name": spec.name, "NAME": spec.name.upper(), "mark": MARK}
    return {
        f"{spec.name}.{ending}": render(
            f"c/{spec.kind}.{ending}.j2", spec=spec, uses=uses, **names, **values
        )
        for ending in "hc"
    }

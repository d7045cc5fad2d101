"""From a function's program to the text of NAME.h and NAME.c, and of NAME.rs."""

import re
from collections.abc import Sequence

from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.packaging import STATIC, packed
from galactics.core.specs.spec import MARK
from galactics.emit.functions.printing import RUST, C, Dialect, Listing
from galactics.emit.functions.program import Plan, program
from galactics.emit.functions.words import Builder, Word, round_up
from galactics.templates import render

# The helpers that each helper calls.
_CALLS = {
    **dict.fromkeys(("and", "xor", "scan", "high", "clz32"), ("opaque",)),
    **dict.fromkeys(("shift_left64", "shift_right64"), ("opaque",)),
    **dict.fromkeys(("shift_left", "shift_right"), ("opaque", "bits")),
    **dict.fromkeys(("window", "extract"), ("opaque", "bits")),
    **dict.fromkeys(("clz", "clz64"), ("opaque", "clz32")),
}
_OTHERS = ("add", "sub", "copy", "limbs", "load", "store", "wipe", "high32", "high64")


def plan_sources(spec: FunctionSpec, plan: Plan) -> dict[str, str]:
    texts = _texts(spec, program(plan), str(plan), STATIC if spec.header_only else "")
    header, source = (texts.pop(f"{spec.name}.{ending}") for ending in "hc")
    return texts | packed(spec, header, source)


def outline(spec: FunctionSpec) -> dict[str, str]:
    """The installed text around a stand-in. It has every helper, since a folder may call any."""
    zero = Builder().word(0, round_up(spec.output_format.type.bits))
    return _texts(spec, [zero], "a stand-in", "", [*_CALLS, *_OTHERS])


def _texts(
    spec: FunctionSpec, words: Sequence[Word], plan: str, api: str, more: Sequence[str] = ()
) -> dict[str, str]:
    def text(template: str, dialect: Dialect) -> str:
        code = Listing(words, dialect, spec.name)
        called = re.findall(rf"\b{spec.name}_(\w+)\(", " ".join([*code.lines, *code.wipes]))
        uses = {*called, *more, *(["store"] if words[-1].is_array else [])}
        uses |= {inner for helper in uses for inner in _CALLS.get(helper, ())}
        return render(
            template,
            spec=spec,
            name=spec.name,
            NAME=spec.name.upper(),
            mark=MARK,
            api=api,
            plan=plan,
            code=code,
            uses=uses,
            reads_input=any(word.op == "input" for word in words),
        )

    texts = {f"{spec.name}.{ending}": text(f"c/reduced.{ending}.j2", C) for ending in "hc"}
    return texts | (
        {spec.module_name: text("rust/reduced.rs.j2", RUST)} if spec.module_name else {}
    )

"""A claim about code: finding the function, and checking what the claim says of it."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.claims.function import Claim, CompiledFunction
from galactics.core.errors import BadInput
from galactics.core.numbers import floats
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.numeric import constant, value_of, whole
from galactics.core.numbers.problem import Problem
from galactics.core.specs.languages import language_of
from galactics.pipeline.claims.statement import Code, Curve, Statement, naming
from galactics.pipeline.claims.types import check_types
from galactics.pipeline.results import Audit
from galactics.verify.running.building import located
from galactics.verify.running.includes import check_sources
from galactics.verify.running.subject import Subject, Type

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# A path with template or generic arguments. It has nothing that could end an expression.
_QUALIFIED = re.compile(r"(::)?[A-Za-z_](\w|::)*(<(\w|::|[<>, -])*>(::\w+)*)?", re.ASCII)


def audit(data: Mapping[str, Any], path: Path, campaign: Campaign) -> tuple[Audit, Curve]:
    claim = Claim.of(data, path)
    assert claim.c is not None
    with naming(path):
        statement = Statement.of(claim)
        code = _code(claim.c, statement.problem, path.parent)
    check_types(code.subject)

    from galactics.pipeline.claims.deciding import decide

    result, curve = decide(statement, code, campaign)
    return result, lambda: curve


def _code(c: CompiledFunction, problem: Problem, folder: Path) -> Code:
    kind, output = _type(c.input), _type(c.output)
    first, last = _inputs(kind, problem)
    sources, includes = ([folder / name for name in names] for names in (c.source, c.include_dirs))
    check_sources(sources, includes)
    if missing := [name for name in includes if not os.path.isdir(name)]:
        raise BadInput(f"the include folder {missing[0]} does not exist")
    languages = set(map(language_of, sources))
    if "rust" in languages and (len(languages) > 1 or c.defines or includes):
        raise BadInput("a claim about Rust has only .rs files, and no defines or include_dirs")
    if not (_IDENTIFIER if languages == {"c"} else _QUALIFIED).fullmatch(c.symbol):
        raise BadInput(f"c.symbol: {c.symbol!r} is not a C identifier, or a name in C++ or Rust")
    if "input" not in c.arguments:
        raise BadInput('one of the arguments must be "input"')
    scales = constant(c.input_scale, "input_scale"), constant(c.output_scale, "output_scale")
    if not all(map(value_of, scales)):
        raise BadInput("a scale cannot be zero")
    flags = [f"-I{name.resolve()}" for name in includes]
    flags += [f"-D{key}={int(v) if isinstance(v, bool) else v}" for key, v in c.defines.items()]
    arguments = tuple(None if text == "input" else _argument(text) for text in c.arguments)
    source, *others = dict.fromkeys(path.absolute() for path in sources)
    subject = Subject(source, c.symbol, kind, output, arguments, tuple(flags), watched=True)
    return Code(located(replace(subject, others=tuple(others))), first, last, *scales)


def _type(text: str) -> Type:
    if text in ("double", "f64"):
        raise BadInput(
            f"{text} is not supported; the types are integers of 8 to 64 bits, and float"
        )
    return floats.FloatType() if text in ("float", "f32") else IntegerType.parse(text)


def _inputs(kind: Type, problem: Problem) -> tuple[int, int]:
    if isinstance(kind, floats.FloatType):
        return floats.between(value_of(problem.lower), value_of(problem.upper))
    first, last = problem.lower.integer, problem.upper.integer
    if first is None or last is None:
        raise BadInput(
            "for C, the interval holds the first and last integer input, before input_scale"
        )
    if first < kind.least or last > kind.most:
        raise BadInput(f"the interval does not fit the input type {kind}")
    return first, last


def _argument(text: str) -> int:
    value = whole(text, "an argument")
    if not -(2**63) <= value < 2**64:
        raise BadInput(f"the argument {text} does not fit 64 bits")
    return value

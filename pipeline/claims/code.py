"""A claim about code: finding the function, and checking what the claim says of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.claims.function import Claim, CompiledFunction
from galactics.core.errors import BadInput
from galactics.pipeline.claims.contract import Terms
from galactics.pipeline.claims.locating import fixed_argument, located
from galactics.pipeline.claims.provenance import provenance
from galactics.pipeline.claims.statement import Curve, Statement, naming
from galactics.pipeline.claims.types import UNKNOWN, parse_type, typed
from galactics.pipeline.results import Audit
from galactics.verify.running.processor import check_processor
from galactics.verify.running.subject import Argument, Input, Output, Subject

# What a sanitizer, the reader or rustc may say of arithmetic that could wrap around instead.
_OVERFLOW = re.compile(
    r"(signed (integer )?|with )overflow|left shift|negation of|undefined behaviour(, or a trap)?$"
)


def audit(data: Mapping[str, Any], path: Path, campaign: Campaign) -> tuple[Audit, Curve]:
    claim = Claim.of(data, path)
    assert claim.c is not None
    with naming(path):
        terms = Terms(claim)
        statement = None if claim.error == "exact" else Statement.of(claim)
        texts = [*terms.for_each(claim.c.input, "input"), claim.c.output]
        *inputs, output = (None if text is None else parse_type(text) for text in texts)
        if all(inputs):  # so that a mistake in the claim is named before any in the code
            terms.domain([*filter(None, inputs)])
        subject = _subject(claim.c, terms.names, claim.interval is not None, path.parent)
    check_processor(subject)
    subject = typed(subject, inputs, output)
    with naming(path):
        contract = terms.contract(subject.inputs, subject.output)
    recorded = provenance(subject, path.parent)

    from galactics.pipeline.claims.deciding import decide

    def passing_on(change: Any) -> Campaign:
        return replace(campaign, interim=lambda result: campaign.interim(change(result)))

    found, curve = decide(
        statement, contract, subject, passing_on(lambda r: replace(r, **recorded))
    )
    found = replace(found, **recorded)
    if _OVERFLOW.search(found.finding or ""):
        campaign.interim(found)
        wraps = "-Coverflow-checks=off" if subject.language == "rust" else "-fwrapv"
        subject = replace(subject, flags=(*subject.flags, wraps))
        wrapping = passing_on(lambda result: _with_wrapping(found, result, wraps))
        return _with_wrapping(
            found, decide(statement, contract, subject, wrapping)[0], wraps
        ), lambda: curve
    return found, lambda: curve


def _with_wrapping(found: Audit, wrapping: Audit, flag: str) -> Audit:
    """Where there is no overflow the two give the same results, so a bound on the code that wraps
    is one on the inputs that gave a result."""
    wrapping = replace(
        wrapping, sources=found.sources, compiler=found.compiler, flags=(*found.flags, flag)
    )
    if wrapping.bounded and not found.bounded and not wrapping.finding:
        figures = {"proved_bits": wrapping.proved_bits, "proved_ulps": wrapping.proved_ulps}
        found = replace(found, bounded=True, method=wrapping.method, **figures)  # type: ignore[arg-type]
    return replace(found, wrapping=wrapping)


def _subject(c: CompiledFunction, names: list[str], has_interval: bool, folder: Path) -> Subject:
    """Its types are yet to be settled."""
    subject = located(c, folder)
    arguments = _arguments(names if c.arguments is None else c.arguments, names, has_interval)
    return replace(subject, inputs=(UNKNOWN,) * len(names), arguments=arguments)


def _arguments(texts: Sequence[str], names: list[str], has_interval: bool) -> tuple[Argument, ...]:
    known: dict[str, Argument] = {"&result": Output(judged=True), "&_": Output(judged=False)}
    known |= {"input": Input()} if len(names) == 1 else {}
    known |= {name: Input(k) for k, name in enumerate(names)}
    words = [*names, "&result", "&_"]
    arguments = tuple(known.get(text) or fixed_argument(text, words) for text in texts)
    for k, name in enumerate(["input"] if has_interval else names):
        if Input(k) not in arguments:
            raise BadInput(f'one of the arguments must be "{name}"')
    if arguments.count(known["&result"]) > 1:
        raise BadInput('only one of the arguments can be "&result"; the others are "&_"')
    return arguments

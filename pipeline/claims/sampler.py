"""A claim about a whole sampler: finding the function, and how it is called."""

import gc
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.claims.sampler import SamplerClaim, SamplerCode
from galactics.core.errors import BadInput
from galactics.core.numbers.fixed_point import IntegerType
from galactics.pipeline.claims.locating import fixed_argument, located
from galactics.pipeline.claims.statement import Curve, naming
from galactics.pipeline.claims.types import typed
from galactics.pipeline.results import Audit
from galactics.verify.reading.signature import read_prototype
from galactics.verify.running.building import check_call
from galactics.verify.running.processor import check_processor
from galactics.verify.running.subject import Argument, Handle, Output, Subject

_WORDS: dict[str, Argument] = {
    "context": Handle("context"),
    "fill": Handle("fill"),
    "&result": Output(judged=True),
    "&_": Output(judged=False),
}


def audit(data: Mapping[str, Any], path: Path, campaign: Campaign) -> tuple[Audit, Curve]:
    claim = SamplerClaim.of(data, path)
    with naming(path):
        _ = claim.ideal, claim.measure, claim.claimed_bits
        subject = _subject(claim.sampler, path.parent)
    check_processor(subject)
    subject = _typed(subject)

    from galactics.pipeline.claims.counting import decide

    found = decide(claim, subject, path, campaign)
    gc.collect()  # the diagrams may hold a gigabyte, which Python does not know of
    return found


def _subject(code: SamplerCode, folder: Path) -> Subject:
    subject = located(code, folder)
    if code.arguments.count("&result") > 1:
        raise BadInput('only one of the arguments can be "&result"; the others are "&_"')
    arguments = [_WORDS.get(text) or fixed_argument(text, [*_WORDS]) for text in code.arguments]
    if subject.language == "rust":
        if Output in map(type, arguments):
            raise BadInput("a sampler in Rust returns its sample. Audit a wrapper that does.")
        # Rust converts nothing, so a float is written with a point there.
        pairs = zip(arguments, code.arguments, strict=True)
        arguments = [float(x) if isinstance(x, int) and "." in text else x for x, text in pairs]
    return replace(subject, arguments=tuple(arguments), is_sampler=True)


def _typed(subject: Subject) -> Subject:
    """A null pointer stands for each handle while the types are read."""
    if subject.language == "rust":  # whose entry point takes any integer
        check_call(subject := replace(subject, output=IntegerType(128, signed=True)))
        return subject
    given = subject.arguments
    plain = tuple(0 if isinstance(each, Handle) else each for each in given)
    parameters = read_prototype(subject)
    if parameters is not None and subject.language == "c" and len(parameters) != len(given):
        counts = f"{len(parameters)} argument(s), but `arguments` has {len(given)}"
        raise BadInput(f"{subject.symbol} takes {counts}")
    subject = typed(replace(subject, arguments=plain), [], None)
    if subject.output.is_float:
        raise BadInput(
            f"{subject.symbol} gives a {subject.output}, and a sample is an integer. "
            "Audit a wrapper that converts it."
        )
    handles = {k: each for k, each in enumerate(given) if isinstance(each, Handle)}
    for k, parameter in enumerate(parameters or ()):
        if k in handles and parameter.type.known and not parameter.passing:
            raise BadInput(
                f'argument {k + 1} of {subject.symbol} is a number, and "{handles[k].name}" '
                "is a pointer"
            )
    arguments = (handles.get(k, each) for k, each in enumerate(subject.arguments))
    return replace(subject, arguments=tuple(arguments))

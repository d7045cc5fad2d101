"""The ways in which one sampler's source may run, each translated for the reader."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.llvm import Module
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.sources import files_of, translated
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.understood import check_rust_flags
from galactics.verify.reading.units import Unit
from galactics.verify.running.crates import check_crate_text, crate_instructions
from galactics.verify.running.processor import supports
from galactics.verify.running.subject import Subject


@dataclass(frozen=True)
class Variant:
    """It has a `name` if there are others. `builds` are those that run it on this machine, the
    one with sanitizers first. `barred` is what bars floating point, if anything does."""

    name: str
    subject: Subject
    builds: tuple[Subject, ...]
    module: Module
    syntax: Syntax | None = None
    barred: Unsupported | None = None


def variants(subject: Subject) -> Iterator[Variant]:
    if subject.language == "rust":
        yield from _profiles(subject)
        return
    features = _features_asked(subject)
    if len(features) > 1:
        raise OutOfReach(f"code that asks for several features: {', '.join(sorted(features))}")
    if not features:
        yield _variant("", subject, can_run=True)
    for feature in features:
        yield _variant(f"without {feature}", _answering(subject, 0), can_run=True)
        yield _variant(f"with {feature}", _answering(subject, 1), supports(feature))


def _variant(name: str, subject: Subject, can_run: bool) -> Variant:
    builds = (subject, replace(subject, watched=False)) * can_run
    with scratch_folder() as folder:
        return Variant(name, subject, builds, *translated(subject, folder))


def _features_asked(subject: Subject) -> set[str]:
    """Those of the processor about which the code asks as it runs."""
    with scratch_folder() as folder:
        (folder / "entry").touch()
        text = "".join(Unit.for_user(*file, folder).text for file in files_of(subject))
    return set(re.findall(r'__builtin_cpu_supports\s*\(\s*"([^"]*)"', text))


def _answering(subject: Subject, answer: int) -> Subject:
    macros = f"-D__builtin_cpu_supports(feature)={answer}", "-D__builtin_cpu_init()=((void)0)"
    return replace(subject, flags=(*subject.flags, *macros))


def _profiles(subject: Subject) -> Iterator[Variant]:
    check_rust_flags(subject.flags)
    check_crate_text(subject)
    with scratch_folder() as folder:
        debug, *release = map(Module, crate_instructions(subject, folder))
    builds = subject, replace(subject, watched=False)
    if not release:
        yield Variant("", subject, builds, debug)
    for each in release:
        yield Variant("with debug assertions", subject, builds[:1], debug)
        yield Variant("without them", subject, builds[1:], each)

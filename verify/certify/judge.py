"""The judging of one folder: its configurations, its proofs, and its runs."""

import random
import re
import subprocess
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from galactics.core.background import background
from galactics.core.campaign import Campaign
from galactics.core.numbers.problem import EXHAUSTED, PROVED, SAMPLED
from galactics.core.programs.program import Core, Graph, identity
from galactics.core.specs.packaging import unpacked
from galactics.core.specs.spec import Spec
from galactics.core.storage.scratch import write
from galactics.verify.bounds.balls import below
from galactics.verify.certify import rust, timing
from galactics.verify.certify.configurations import CConfiguration, Configuration
from galactics.verify.certify.evidence import NO_BOUND, SOLVER, TEMPLATE, Evidence, bits, within
from galactics.verify.certify.platforms import Platform, platforms
from galactics.verify.proving.equivalence import KNOWN, Prover
from galactics.verify.proving.proof import Goal, Proof, stretches
from galactics.verify.reading.fixed_text import check_outline
from galactics.verify.reading.refusals import Mismatch, Refusal
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.tokens import tokens, words
from galactics.verify.reading.understood import check_flags
from galactics.verify.reading.units import Unit
from galactics.verify.running.compiler import STRICT, compiler, run_compiler
from galactics.verify.running.exhaustion import Exhaustion, exhaust
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.recordings import (
    BUILDS,
    RUST_BUILD,
    Build,
    Call,
    other_builds,
    replay,
    rust_build,
    users_build,
)
from galactics.verify.running.subject import Subject

EXHAUSTED_INPUTS = 2**32
_BRIEF = 2**25  # inputs that are run before anyone would look for their progress
_SPOT_CHECKS = 32
# Stored samplers count their accepted candidates with this mask, or in a plainer way that is equal.
_MASKED_FLAG = re.compile(r"\+= \w+ \[ [^;]* \] & 1 ;")

T = TypeVar("T")
Runs = dict[str, tuple[str, Callable[[], Exhaustion]]]
"""By its key in the certificate, the symbol that is run, and what waits for the result."""
Sweep = tuple[Subject, Oracle, tuple[int, int]]
"""A function, what it should give, and its first and last input."""
Outline = Callable[..., Mapping[str, str]]
"""Gives the installed text for a spec and the parameters that were read from its code."""


class Judge(ExitStack):
    """`primary` is the C as the user's compiler sees it. Parameters and cores are taken from there,
    and every one of the `configurations` is then proved against them.

    `calls` are for the second opinion. Work that was set `aside` is stopped when the judge ends.
    """

    def __init__(
        self,
        spec: Spec,
        files: Mapping[str, str],
        folder: Path,
        outline: Outline,
        evidence: Evidence,
        campaign: Campaign,
    ) -> None:
        super().__init__()
        self.spec, self.files, self.evidence, self.campaign = spec, files, evidence, campaign
        self.sources, self.source = unpacked(spec, files), folder / f"{spec.name}.c"
        self.tokens = tokens(self.source.name, self.sources[self.source.name])
        self.prover, self.calls, self._outline = Prover(Graph()), list[Call](), outline
        campaign.progress("reading the C", 0, 0)
        check_flags(compiler())
        run_compiler([*STRICT, "-DGALACTICS_PORTABLE", "-fsyntax-only", self.source.name], folder)
        self._unit = Platform().unit(folder, spec.name)
        self.primary = CConfiguration(spec.name, self._unit, *_translated(self._unit), self.prover)

    def aside(self, work: Callable[[], T]) -> Callable[[], T]:
        """Have another core do it. What it proves is remembered here too."""

        def with_news() -> tuple[T, dict[object, object]]:
            before = set(KNOWN)
            return work(), {key: KNOWN[key] for key in KNOWN.keys() - before}

        waiting = self.enter_context(background(with_news, self.campaign.jobs))

        def result() -> T:
            KNOWN.update(waiting()[1])
            return waiting()[0]

        return result

    def expect(self, **values: object) -> None:
        """Set the installed text beside the source, and start on the other platforms and builds."""
        values["plain_flags"] = not _MASKED_FLAG.search(" ".join(words(self.tokens)))
        spec, folder, ours = self.spec, self.source.parent, self._outline(self.spec, **values)
        usual = check_outline(spec.name, self.sources, ours)
        if spec.crate_names:
            rust.check_crate(spec, self.files, ours)
        self._installed = write(folder / "installed", ours)
        self.primary.compare(Platform().unit(self._installed, spec.name))
        self._others, seen = [], {("LP64", *self._unit.code)}
        for platform in platforms(spec.features, words(self.tokens), usual):
            unit = platform.unit(folder, spec.name)
            key = (platform.model or "", *unit.code)
            if key not in seen or self.primary.module.pointer_size < 8:
                seen.add(key)
                self._others.append((platform, unit, self.aside(partial(_translated, unit))))
        texts = {name: self.files[name] for name in spec.c_names}
        shipped, own = (write(folder / name, texts) for name in ("shipped", "own"))
        exported = self.primary.module.functions
        public = [
            f
            for f, symbol in self.primary.symbols.items()
            if f"@{symbol}" in exported and exported[f"@{symbol}"].linkage != "internal"
        ]
        self._checked = self.aside(partial(self._checked_build, own, public))
        self._builds = [
            lambda: [self._checked()[0]],
            self.aside(lambda: list(other_builds(spec, shipped, public))),
        ]
        if (file := spec.module_name) is not None:
            text = rust.with_entries(spec, file, self.files[file], ours[file], values.get("design"))
            module = write(folder / "module", {file: text}) / file
            self._builds.append(
                self.aside(lambda: [rust_build(spec, shipped, public, module, rust.PREFIX)])
            )

    def _checked_build(self, folder: Path, public: Sequence[str]) -> tuple[Build, timing.Results]:
        build = users_build(self.spec, folder, public)
        symbols = {function: self.primary.symbols[function] for function in public}
        buffered = (
            self.primary.macro("BUFFERED", range(1 << 16), self.macro_place)
            if "init" in public
            else 0
        )
        return build, timing.check_build(self.spec, build.program, symbols, buffered)

    @cached_property
    def configurations(self) -> list[Configuration]:
        found: list[Configuration] = [self.primary]
        for platform, unit, translated in self._others:
            found.append(config := CConfiguration(self.spec.name, unit, *translated(), self.prover))
            config.compare(platform.unit(self._installed, self.spec.name))
        if (file := self.spec.module_name) is not None:
            module = self.source.parent / "module" / file
            found.append(rust.rust_configuration(module, self._installed / file, self.prover))
        return found

    def parameter(self, key: str, allowed: Container[int]) -> int:
        """A macro's value, which goes into the certificate."""
        value = self.primary.macro(key, allowed, self.macro_place)
        self.note(key, value)
        return value

    def note(self, key: str, value: int) -> None:
        self.evidence.certificate.setdefault("parameters", {})[key] = str(value)
        self.evidence.places[f"parameters.{key}"] = self.macro_place(key)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Gives a place to the refusals of a bound, which knows nothing of the text."""
        try:
            yield
        except Refusal as error:
            raise error.at(place) from None

    def record(self, label: str, core: Core, section: str = "functions") -> None:
        """List the numbers of the text that a core has."""
        written = {token.text.lower().removeprefix("0x").lstrip("0") for token in self.tokens}
        found = {op.value: op.place for op in core.operations if op.op in ("constant", "<<", ">>")}
        found = {n: at for n, at in found.items() if n and {f"{n:x}", str(n)} & written}
        self.evidence.certificate.setdefault(section, {})[label] = {
            "constants": list(map(hex, found))
        }
        for n, place in found.items():
            self.evidence.places[f"{section}.{label}.constants.{hex(n)}"] = place

    def macro_place(self, key: str) -> str:
        pattern = rf"(?m)^[ \t]*#[ \t]*define[ \t]+{self.spec.name.upper()}_{key}\b"
        for file, text in self.sources.items():
            if found := re.search(pattern, text):
                return f"{file}:{text.count(chr(10), 0, found.start()) + 1}"
        return self.source.name

    def number_place(self, number: int) -> str:
        lines = (token.line for token in self.tokens if token.text.lower() == f"0x{number:016x}")
        return f"{self.source.name}:{next(lines, 1)}"

    def covered(self, function: str, *methods: str) -> None:
        symbol = f"{self.spec.name}_{function}".removesuffix("_" * (not function))
        self.evidence.certificate.setdefault("coverage", {})[symbol] = list(methods)

    def start_proof(
        self, label: str, goal: Goal, wanted: Fraction | int | None
    ) -> Callable[[], Proof]:
        """The proof of a core's precision. It is then checked on a few inputs, by evaluation."""
        place, draw = goal.core.result.place, random.Random(0)
        # The prover would spend long on a core that is far off, and then have no input to show.
        for x in (draw.randint(0, goal.last) for _ in range(_SPOT_CHECKS if wanted else 0)):
            if goal.error_at(x) > 2.0 ** -((wanted or 0) / 2):
                raise Mismatch(f"{place}: at {x}, {label} has under half of the bits that it needs")
        key = (
            identity(goal.core.outputs),
            goal.oracle.identity,
            goal.last,
            goal.output,
            goal.exponent,
        )
        work = partial(stretches, self.prover.graph, goal)
        waiting = partial(KNOWN.get, key) if key in KNOWN else self.aside(work)

        def proof() -> Proof:
            found = Proof(goal, KNOWN.setdefault(key, waiting()))
            for stretch in (found.worst, *draw.choices(found.stretches, k=_SPOT_CHECKS)):
                ends = stretch.first, stretch.last
                x = draw.choice([*ends, draw.randint(*ends)])
                if goal.error_at(x) > stretch.bound:
                    raise Mismatch(f"{place}: at {x} the error is above what was proved")
            return found

        return proof

    def conclude_proof(
        self, label: str, proof: Proof, wanted: Fraction | int | None, first: int = 0
    ) -> None:
        self.evidence.proofs[label], worst = proof, proof.worst
        self.evidence.certificate["functions"][label]["proof"] = {
            "method": PROVED,
            "proved_bits": bits(worst.bound),
            "polynomial_bits": bits(max(s.approximation for s in proof.stretches)),
            "rounding_bits": bits(max(s.rounding for s in proof.stretches)),
        }
        if bits(worst.bound) == NO_BOUND or (
            wanted is not None and not within(worst.bound, wanted)
        ):
            self.evidence.findings.append(
                f"{proof.goal.core.result.place}: {label} is proved to {bits(worst.bound)} bits, "
                f"not {float(wanted or 0):g}, on the inputs {first + worst.first} to "
                f"{first + worst.last}"
            )

    def start_runs(self, sweeps: Mapping[str, Sweep]) -> dict[str, Runs]:
        """Of each compiled function and its batch form, on every input if there are few enough."""
        job, runs = self.campaign, {label: Runs() for label in sweeps}
        brief: list[Callable[[], Exhaustion]] = []
        for label, (subject, oracle, (first, last)) in sweeps.items():
            if last - first >= EXHAUSTED_INPUTS and not job.exhaust:
                continue
            for key, form in self._forms(label, subject).items():
                run = partial(exhaust, form, oracle, first, last)
                if last - first >= _BRIEF or job.checkpoint or job.scheduler:
                    runs[label][key] = form.symbol, partial(run, job)
                else:
                    runs[label][key] = form.symbol, partial(lambda k: waiting()[k], len(brief))
                    brief.append(partial(run, Campaign(jobs=1)))
        # One process does all the brief ones, and so builds the harness once.
        waiting = self.aside(lambda: [run() for run in brief])
        return runs

    def _forms(self, label: str, subject: Subject) -> dict[str, Subject]:
        # The scalar function does not need the vector code, which is most of the time to compile.
        forms = {"exhaustion": replace(subject, flags=("-DGALACTICS_PORTABLE",))}
        if self.spec.features.lanes and self._has_avx2:
            batch = replace(subject, symbol=f"{subject.symbol}_batch", batch=True)
            forms["avx2_exhaustion"] = batch
        elif self.spec.features.lanes:
            self.evidence.notes.append(
                f"This machine has no AVX2: that form of {label} is proved, but was not run."
            )
        return forms

    def conclude_runs(
        self,
        label: str,
        runs: Runs,
        inputs: Sequence[int],
        wanted: Fraction | int | None,
    ) -> None:
        entry = self.evidence.certificate["functions"][label]
        entry |= {"inputs": list(map(str, inputs)), "required_bits": wanted and float(wanted)}
        entry["methods"] = [PROVED, EXHAUSTED] if runs else [PROVED]
        for key, (symbol, waiting) in runs.items():
            found = (run := waiting()).enclosure
            self.evidence.runs.setdefault(label, run)
            entry[key] = {
                "method": EXHAUSTED,
                "proved_bits": found.proved_bits if found.is_bounded else NO_BOUND,
                "attained_bits": found.attained_bits,
                "worst_input": found.worst_input,
            }
            where = found.worst_input
            if run.faults:
                where, cause = str(run.faults[0].input), run.faults[0].cause
            elif run.infinite:
                where, cause = str(run.infinite[0]), "its error is infinite"
            elif below(found.attained) > self.evidence.proofs[label].worst.bound:
                cause = "its error is above what was proved of its text; suspect the compiler"
            elif wanted is not None and found.verdict(Fraction(wanted)) != "holds":
                cause = f"it has {found.attained_bits} bits, not {float(wanted):g}"
            else:
                continue
            self.evidence.findings.append(f"{symbol} at the input {where}: {cause}")

    def worst_inputs(self, label: str, first: int = 0) -> list[int]:
        worst, run = self.evidence.proofs[label].worst, self.evidence.runs.get(label)
        found = [int(run.enclosure.worst_input)] if run and run.enclosure.worst_input else []
        return [*found, first + worst.first, first + worst.last]

    def conclude(self) -> None:
        """Ask for the second opinion. Nothing holds until every public function has had it."""
        self.campaign.progress("running the builds", 0, 0)
        certificate, name = self.evidence.certificate, self.spec.name
        for build in (build for waiting in self._builds for build in waiting()):
            for function in {*build.functions} - {call.function for call in self.calls}:
                raise AssertionError(f"{function} was not run")
            replay(name, build, self.calls)
            if build.title == RUST_BUILD:
                certificate["rust"] = self._compare_rust(
                    partial(replay, name, build), build.functions
                )
        titles = [*BUILDS, RUST_BUILD] if self.spec.language else list(BUILDS)
        certificate["second_opinion"] = {"method": SAMPLED, "builds": titles}
        timing.record(self._checked()[1], self.evidence)
        self.evidence.complete = True

    def _compare_rust(
        self, run: Callable[[list[Call], int], None], functions: Sequence[str]
    ) -> dict[str, object]:
        """Rust is proved as the C is. Where the C is run on every input, it is run beside that."""
        certificate = self.evidence.certificate
        runs = {
            function or self.spec.name: {"method": SAMPLED}
            for function in functions
            if function not in ("init", "clear")
        }
        for label, entry in certificate.get("functions", {}).items():
            first, last = map(int, entry["inputs"])
            if label in runs and last - first < EXHAUSTED_INPUTS:
                call = next(each for each in self.calls if (each.function or label) == label)
                run([replace(call, arguments=(first, last - first + 1))], last - first)
                runs[label] = {"method": EXHAUSTED, "inputs": str(last - first + 1)}
        cores = [*certificate.get("functions", ()), *certificate.get("sampler_core", ())]
        names = ["offset"] if self.spec.kind == "function" else cores
        return {
            "cores": {f"{name}_core": f"{PROVED} equal to the C's" for name in names},
            "rest": SOLVER,
            "loops": TEMPLATE,
            **({"crate": TEMPLATE} if self.spec.crate_names else {}),
            "same_results_as_the_c": runs,
        }

    @cached_property
    def _has_avx2(self) -> bool:
        folder = self.source.parent
        (folder / "probe-avx2.c").write_text(
            "int main(void) {\n#if defined(__x86_64__)\n"
            'return !__builtin_cpu_supports("avx2");\n#endif\nreturn 1; }\n'
        )
        run_compiler(["probe-avx2.c", "-o", "probe-avx2"], folder)
        return subprocess.run([folder / "probe-avx2"], check=False).returncode == 0


def _translated(unit: Unit) -> tuple[str, Syntax]:
    syntax = Syntax()
    return unit.translated(syntax), syntax

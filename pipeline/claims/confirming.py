"""The second opinion, which `holds` always takes.

A proof is about the program that was read, so real builds must agree with that program. A run is
about one build, so the reader must have understood the code, and where it could prove nothing,
further builds are run in its place.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from galactics.core.claims.contract import EXACT_AT, Contract
from galactics.core.numbers.domain import Point, as_text
from galactics.core.programs.program import Program
from galactics.pipeline.claims.attempt import Attempt
from galactics.pipeline.claims.running import Runner
from galactics.pipeline.claims.verdict import WORSE, doubted, faulted
from galactics.pipeline.results import Audit
from galactics.verify.proving.exploration import inside, point_of
from galactics.verify.proving.witnesses import rare_inputs
from galactics.verify.reading.sources import compile_watched, contracts
from galactics.verify.running.building import Translate, multiplies_floats
from galactics.verify.running.compiler import CompileError
from galactics.verify.running.observations import Runs
from galactics.verify.running.processor import fusing_flags
from galactics.verify.running.sampling import spread_over
from galactics.verify.running.subject import Subject

_RARE_SECONDS = 2  # for the solver to find rare inputs
_FUSED = "a build that contracts products and sums into FMA"
_OTHER_CHOICES = (
    "Every input was run with no FMA, and with those that your compiler makes. Another compiler "
    "may contract other sums."
)


class _Build(NamedTuple):
    """With no sanitizer of the user's compiler. Its `flags` are None if it cannot be run here."""

    title: str
    flags: tuple[str, ...] | None = ()
    translate: Translate | None = None


_PLAIN = _Build("the build without sanitizers")
_UNFUSED = _Build("a build with no FMA", ("-ffp-contract=off",))
_CLANGS = _Build("clang's build", (), compile_watched)


class SecondOpinion:
    """`judge` makes a result of the attempt and of one build's runs."""

    def __init__(
        self,
        contract: Contract,
        subject: Subject,
        attempt: Attempt,
        runner: Runner,
        judge: Callable[[Runs], Audit],
        deadline: float,
    ) -> None:
        self._contract, self._domain, self._subject = contract, contract.domain, subject
        self._attempt, self._runner, self._judge = attempt, runner, judge
        self._deadline = deadline

    @cached_property
    def points(self) -> list[Point]:
        """The proofs' own inputs, those that the solver finds, and a spread over the domain."""
        attempt, domain = self._attempt, self._domain
        found = attempt.telling_inputs
        if (source := attempt.program) is not None:
            program = Program(source.inputs, (*source.outputs, *source.paths))
            seeds = [domain.words(point) for point in spread_over(domain, 16)[::4]]
            seconds = min(_RARE_SECONDS, (self._deadline - time.monotonic()) / 4)
            given = inside(attempt.graph, source.inputs, domain)
            rare = rare_inputs(attempt.graph, program, seeds, seconds, given)
            found += [point_of(domain, list(words)) for words in rare]
        return self._runner.with_partners(found + spread_over(domain))

    def with_hazard(self, result: Audit) -> Audit:
        """The text has undefined behaviour that the user's compiler did not show. clang may."""
        defined, found = self._attempt.defined, self._attempt.obstacle
        if defined.met is None or result.is_faulty:
            return result
        (point,) = defined.inputs
        result = replace(result, notes=tuple(note for note in result.notes if found not in note))
        with suppress(CompileError):
            is_c = self._subject.language != "rust"
            if is_c and self._runner.results(self._subject, [point], compile_watched)[1]:
                return faulted(result, self._domain.shown(point), found)
        place = self._domain.text(point)
        return doubted(result, f"{found} at the input {place}, which no sanitizer reported")

    def of_a_proof(self, result: Audit, watched: dict[Point, int], *more: Point) -> Audit:
        """`watched` are the results of the build with sanitizers, which are in `result`.

        The program that was read has no sum contracted. So a build that may contract one is held
        to the claim and to the proved bound, and not to that program's results.
        """
        program = self._attempt.program
        if program is None or self._attempt.obstacle:
            return result
        builds = [_UNFUSED, _Build(_FUSED, fusing_flags())] if program.contracts else [_PLAIN]
        for build in (each for each in builds if each.flags is not None):
            results, faults = self._runner.results(self._built(build), [*more, *self.points])
            strays = self._strays(program, results)
            other = self._judge(self._runner.judged(results, faults, strays))
            if other.verdict == "fails" and result.verdict != "fails" and (strays or faults):
                result = _found_in(other, build)
            elif other.obstacle == WORSE:
                result = doubted(result, WORSE)
            strays += [] if program.contracts else self._strays(program, watched)
            if strays and build.title != _FUSED:
                cause = "the compiled code and its text give different results"
                return doubted(result, f"{cause} at {self._domain.text(strays[0])}")
        return result

    def of_a_run(self, result: Audit, runs: Runs) -> Audit:
        """`result` is that of every input, in the build with sanitizers."""
        attempt = self._attempt
        if result.verdict != "holds":
            return result
        if not attempt.understood:
            return doubted(result, attempt.obstacle)
        if attempt.obstacle and not runs.checks_memory:  # a stray read can be right by luck
            obstacle = "pointers that went unwatched, since the compiler has no sanitizer libraries"
            return doubted(
                result, f"{obstacle}; install libasan and libubsan, or name another in CC"
            )
        result = self.of_a_proof(result, {}, *filter(None, [runs.worst]))
        for build in self._further_builds():
            result = self._on_every_input(result, build) if result.verdict == "holds" else result
        return result

    def _built(self, build: _Build) -> Subject:
        return replace(self._subject, watched=False, late_flags=build.flags or ())

    def _strays(self, program: Program, results: dict[Point, int]) -> list[Point]:
        """The inputs whose results are not the program's. The sign of a zero is not compared, since
        a minimum may be either of two."""
        output, words = self._contract.output, [*map(self._domain.words, results)]
        expected = map(output.number, program.runs(words)[program.outputs[0]])
        return [
            point
            for (point, found), n in zip(results.items(), expected, strict=True)
            if found != n and not (output.is_float and {found, n} == {0, -1})
        ]

    def _further_builds(self) -> Iterator[_Build]:
        """Those in which every input must be run too, since no proof stands for them."""
        program, subject = self._attempt.program, self._subject
        if self._attempt.obstacle and subject.language != "rust":
            yield from (_CLANGS, _PLAIN)
        proved = self._judge(Runs()).properties
        if all(each.verdict == "holds" or each.name == EXACT_AT for each in proved):
            return
        if program.contracts if program else contracts(subject) and multiplies_floats(subject):
            yield from () if self._attempt.obstacle else (_UNFUSED,)  # as clang's build is
            yield _Build(_FUSED, fusing_flags())

    def _on_every_input(self, result: Audit, build: _Build) -> Audit:
        """`result` holds in the builds so far. Of two that hold, the worse figures are kept."""
        if build.flags is None:
            return doubted(result, f"{build.title}, which this processor cannot run")
        try:
            runs = self._runner.every_input(self._built(build), lambda _: None, build.translate)
        except CompileError as error:
            return doubted(result, f"{build.title}, which could not be made: {error}")
        found = self._judge(runs)
        if build.title == _FUSED and found.verdict == "holds":
            found, result = (replace(r, notes=(*r.notes, _OTHER_CHOICES)) for r in (found, result))
        if found.verdict == "fails" and (
            not build.translate or "undefined" in (found.finding or "")
        ):
            return _found_in(found, build)
        if found.verdict != "holds":
            fault = found.finding or "it misses the claim"
            cause = "The code may keep state in a global, or read a variable that was never set"
            place = f"at the input {as_text(found.worst_input)}"
            return doubted(result, f"{build.title}, in which, {place}, {fault}. {cause}")
        return found if (found.proved_bits or 0) < (result.proved_bits or 0) else result


def _found_in(result: Audit, build: _Build) -> Audit:
    advice = ' If yours does not, give flags = ["-ffp-contract=off"].' * (build.title == _FUSED)
    return replace(result, notes=(*result.notes, f"That is in {build.title}.{advice}"))

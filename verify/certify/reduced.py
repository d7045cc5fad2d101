"""The certificate for a function with range reduction: its error, its shape and its timing."""

import math
import random
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path

from galactics.core.background import background
from galactics.core.campaign import Campaign
from galactics.core.functions.forms import period
from galactics.core.functions.target import Shape, Target, spread
from galactics.core.numbers.problem import EXHAUSTED, PROVED, SAMPLED
from galactics.core.programs.program import Program, identity
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.packaging import unpacked
from galactics.core.storage.scratch import write
from galactics.verify.certify import timing
from galactics.verify.certify.evidence import ALGEBRA, SOLVER, Evidence, Json, bits
from galactics.verify.functions import builds, reading, restating, shape
from galactics.verify.functions.cells import Cell, Cutter, Wheel
from galactics.verify.functions.every_input import run_every_input
from galactics.verify.functions.precision import Precision, Stretch
from galactics.verify.functions.terms import Atoms
from galactics.verify.reading.refusals import Mismatch, Refusal, Unsupported

Cells = Sequence[Cell | Wheel]

_LISTED_INPUTS = 2**16  # up to which each build is given every input
_SAMPLES = 256


def judge_reduced(
    spec: FunctionSpec,
    files: Mapping[str, str],
    installed: Mapping[str, str],
    folder: Path,
    evidence: Evidence,
    campaign: Campaign,
) -> None:
    """`folder` has the C. One process reads and proves, while another builds and runs."""
    campaign.progress("reading the C", 0, 0)
    programs = reading.c_programs(spec, unpacked(spec, files), installed, folder)
    _, program = next(programs)
    module = None
    if name := spec.module_name:
        text = reading.rust_with_entry(spec, name, files[name], installed[name])
        module = write(folder / "module", {name: text}) / name
    target = Target(spec)
    proof = _Proof(target, program)

    def second_opinion() -> tuple[dict[str, list[int]], timing.Results | None]:
        made = list(builds.builds(spec, files, folder / "shipped", module))
        results = {build.title: builds.results(spec, build, proof.inputs) for build in made}
        for title, other in programs:
            proof.require_same(title, other)
        if module:
            proof.require_same(module.name, reading.rust_program(spec, module))
        return results, None if spec.public_input else builds.constant_time(spec, made[0])

    with background(second_opinion, campaign.jobs) as waiting:
        campaign.progress("proving the error", 0, 0)
        try:
            stretches = proof.error()
        except Refusal as error:
            raise error.at(program.outputs[0].place or f"{spec.name}.c") from None
        campaign.progress("proving the shape", 0, 0)
        wanted = target.shape
        established = proof.shape(wanted)
        campaign.progress("running the builds", 0, 0)
        results, times = waiting()
    proof.compare(results, established)
    bound = _absolute(spec, max(stretch.bound for stretch in stretches))
    entry = _entry(spec, bound) | restating.polynomials(spec, proof.cells, stretches)
    certificate = evidence.certificate
    certificate |= {"functions": {spec.name: entry}, "shape": _shape_entry(established)}
    certificate["coverage"] = {spec.name: [ALGEBRA, SOLVER]}
    if run := run_every_input(target, folder / f"{spec.name}.c", bound, evidence, campaign):
        entry |= {"methods": [PROVED, EXHAUSTED], "exhaustion": run}
    certificate["second_opinion"] = {"method": SAMPLED, "builds": list(results)}
    if module:
        is_listed = spec.inputs[1] - spec.inputs[0] < _LISTED_INPUTS
        certificate["rust"] = {
            "cores": {spec.name: f"{PROVED} equal to the C's"},
            "same_results_as_the_c": {spec.name: {"method": EXHAUSTED if is_listed else SAMPLED}},
        }
    if times is not None:
        timing.record(times, evidence)
    evidence.left_out = _left_out(wanted, established)
    evidence.notes += [
        f"{spec.name} is not proved {each}, so the certificate leaves that out."
        for each in evidence.left_out
    ]
    if all(not target.least <= target.value(n) <= target.most for n in target.samples):
        evidence.notes.append(
            f"At every input that was sampled, {spec.function} is outside the format "
            f"{target.output}. The result is then an end of its range."
        )
    evidence.bounds[spec.name] = [
        (float(end), float(_absolute(spec, each.bound)))
        for each in stretches
        for end in each.inputs
    ]
    evidence.scripts = partial(restating.scripts, spec, stretches, target.saturates)
    evidence.complete = True


class _Proof:
    """About the program that the user's compiler sees. `cells` are those of the interval, and
    `inputs` those that each build is given."""

    def __init__(self, target: Target, program: Program) -> None:
        spec = target.spec
        self.spec, self.program, self.precision = spec, program, Precision(spec)
        self._atoms, self._kind = Atoms(), spec.input_format.type
        self._is_periodic = period(spec.problem.function) is not None
        self._before, self.cells, self._after = self._all_cells(program)
        self._all = [*self._before, *self.cells, *self._after]
        self.inputs = self._inputs_to_run(target)

    def _cutter(self, program: Program, sign: int = 1) -> Cutter:
        return Cutter(program, self.spec.output_format.type, self._atoms, self._is_periodic, sign)

    def _all_cells(self, program: Program) -> list[Cells]:
        (first, last), cutter = self.spec.inputs, self._cutter(program)
        spans = (self._kind.least, first - 1), (first, last), (last + 1, self._kind.most)
        return [cutter.cells(*span) if span[0] <= span[1] else [] for span in spans]

    def require_same(self, title: str, other: Program) -> None:
        def outline(program: Program) -> object:
            return identity([*program.outputs, *(each.condition for each in program.hazards)])

        if outline(other) == outline(self.program):
            return
        cells = [cell for part in self._all_cells(other) for cell in part]
        if shape.are_equal(self._all, cells):
            return
        for n in self.inputs[:: 1 + len(self.inputs) // 1024]:
            if other.results(n) != self.program.results(n):
                raise Mismatch(f"{title} gives another result at the input {n}")
        raise Unsupported(f"{title} could not be proved to give the same results")

    def _at(self, n: int) -> int:
        return self.spec.output_format.type.wrapped(self.program.results(n)[0])

    def _inputs_to_run(self, target: Target) -> list[int]:
        """All of them, or else a spread and both sides of every seam."""
        (first, last), kind = self.spec.inputs, self._kind
        found = {*target.samples, *spread(kind.least, kind.most)[::8], kind.most}
        found |= {end for cell in self._all for end in (cell.first, cell.last)}
        found |= {*range(first, last + 1)} if last - first < _LISTED_INPUTS else set()
        return sorted(found)

    def error(self) -> list[Stretch]:
        """Samples come first, since they find a gross fault at once, and name its input."""
        first, last = self.spec.inputs
        inside = [n for n in self.inputs if first <= n <= last]
        tried = random.Random(0).choices(inside, k=_SAMPLES)
        for n in tried:
            self.precision.error_at(n, self._at(n))
        for end, outside in ((first, self._before), (last, self._after)):
            held = self._at(end)
            for cell in outside:
                if not (isinstance(cell, Cell) and self.precision.stays_within(cell, held, held)):
                    wrong = [n for n in (cell.first, cell.last) if self._at(n) != held]
                    cause = f"the input {(wrong or [cell.first])[0]} is outside the interval"
                    raise (Mismatch if wrong else Unsupported)(
                        f"{cause}, and is not taken as its end"
                    )
        return self.precision.prove(self.cells)

    def shape(self, wanted: Shape) -> Shape:
        """What is proved of that. The results must be known to lie in the output's range."""
        most, way = self.spec.output_format.type.most, wanted.direction
        is_nonnegative = wanted.nonnegative and self._stay_within(self.cells, 0, most)
        is_monotone = way != 0 and shape.is_monotone(self.cells, way, self.precision.rings)
        has_parity = wanted.parity != 0 and self._has_parity(wanted.parity)
        exact = {n: y for n, y in wanted.exact.items() if self._at(n) == y}
        return Shape(
            is_nonnegative, way if is_monotone else 0, wanted.parity if has_parity else 0, exact
        )

    def _stay_within(self, cells: Cells, least: int, most: int) -> bool:
        parts = (each.cells if isinstance(each, Wheel) else [each] for each in cells)
        return all(self.precision.stays_within(c, least, most) for part in parts for c in part)

    def _has_parity(self, parity: int) -> bool:
        reach, output = min(-self.spec.inputs[0], self.spec.inputs[1]), self.spec.output_format.type
        right, left = (self._cutter(self.program, sign).cells(1, reach) for sign in (1, -1))
        if not self._stay_within([*right, *left], output.least, output.most):
            return False
        if parity > 0:
            return shape.are_equal(right, left)
        is_centred = self._at(0) in (0, output.least, output.most)
        return is_centred and shape.are_opposite(right, left, output)

    def compare(self, results: Mapping[str, list[int]], found: Shape) -> None:
        """Every build must give what the formulas say, and show the shape that was proved."""
        inputs, cells, expected = self.inputs, iter(self._all), []
        cell, output = next(cells), self.spec.output_format.type
        for n in inputs:
            while cell.last < n:
                cell = next(cells)
            expected.append(output.wrapped(cell.at(n)))
        for title, values in results.items():
            for n, given, meant in zip(inputs, values, expected, strict=True):
                if given != meant:
                    cause = f"it gives {given}, where its text says {meant}"
                    raise Mismatch(
                        f"{self.spec.name} at the input {n}, as built by {title}: {cause}"
                    )
        first, last = self.spec.inputs
        table = {n: y for n, y in zip(inputs, expected, strict=True) if first <= n <= last}
        values, ends = list(table.values()), (output.least, output.most)
        pairs = [(y, table[-n]) for n, y in table.items() if -n in table and found.parity]
        if (
            (found.nonnegative and min(values) < 0)
            or (found.direction and values != sorted(values, reverse=found.direction < 0))
            or any(a != found.parity * b and a not in ends and b not in ends for a, b in pairs)
        ):
            raise Mismatch(
                f"{self.spec.name}, as built, lacks the shape that was proved of its text"
            )


def _absolute(spec: FunctionSpec, bound: Fraction) -> Fraction:
    """The error as `--bits` counts it."""
    return bound * spec.output_format.unit if spec.ulps else bound


def _entry(spec: FunctionSpec, size: Fraction) -> Json:
    near = float(size)
    proof = {"method": PROVED, "proved_bits": bits(near if near >= size else near * (1 + 2**-50))}
    if spec.error == "absolute":
        proof["proved_ulps"] = math.ceil(size / spec.output_format.unit * 1000) / 1000
    return {
        "inputs": list(map(str, spec.inputs)),
        "required_bits": spec.bits_value and float(spec.bits_value),
        **({"required_ulps": float(spec.ulps_value)} if spec.ulps_value else {}),
        "methods": [PROVED],
        "proof": proof,
    }


def _shape_entry(found: Shape) -> Json:
    entries = {
        "nonnegative": found.nonnegative,
        "odd": found.parity < 0,
        "even": found.parity > 0,
        "monotone": {1: "nondecreasing", -1: "nonincreasing"}.get(found.direction),
        "exact": {str(n): str(y) for n, y in found.exact.items()},
    }
    return {key: value for key, value in entries.items() if value}


def _left_out(wanted: Shape, found: Shape) -> list[str]:
    missing = _shape_entry(wanted).keys() - _shape_entry(found).keys() - {"exact"}
    lacks: list[str] = [*sorted(missing)]
    lacks += [f"exact at the input {n}" for n in wanted.exact if n not in found.exact]
    return lacks

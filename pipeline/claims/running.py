"""Running the builds of a function against its contract: on chosen inputs, or on every one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from galactics.core.campaign import Campaign
from galactics.core.claims.contract import Contract
from galactics.core.numbers.domain import Point, negated
from galactics.core.numbers.expression import number
from galactics.core.numbers.floats import DOUBLE
from galactics.core.numbers.problem import Problem
from galactics.pipeline.claims.statement import Statement
from galactics.verify.bounds.balls import approximately
from galactics.verify.bounds.reference import Reference
from galactics.verify.running.building import LISTING, Translate, build
from galactics.verify.running.exhaustion import Exhaustion, exhaust
from galactics.verify.running.float_inputs import FloatInputs
from galactics.verify.running.listing import Failure, run_points
from galactics.verify.running.observations import Observer, Runs
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject
from galactics.verify.running.tabulation import Tabulation

Report = Callable[[Callable[[], Runs]], None]


def is_compared_in_c(contract: Contract) -> bool:
    """Whether the harness can work out the error itself, which is some ten times faster."""
    types = (*contract.domain.types, contract.output)
    is_narrow = all(kind.bits <= 64 and kind != DOUBLE for kind in types)
    return len(types) == 2 and is_narrow and not (contract.is_exact or contract.function.has_steps)


class Runner:
    def __init__(
        self, statement: Statement | None, reference: Reference, campaign: Campaign
    ) -> None:
        self._statement, self._reference, self._campaign = statement, reference, campaign
        self._contract, self._domain = reference.contract, reference.domain

    def results(
        self, subject: Subject, points: list[Point], translate: Translate | None = None
    ) -> tuple[dict[Point, int], list[Failure]]:
        return run_points(build(subject, translate, LISTING), self._domain, subject.output, points)

    def with_partners(self, points: list[Point]) -> list[Point]:
        """And the inputs that the contract names, or that its shapes compare them with."""
        contract, found = self._contract, [*self._contract.exact_at, *points]
        if contract.rising:
            found += [(n + step,) for (n,) in points for step in (-1, 1)]
        if contract.symmetries:
            found += [(negated(self._domain.types[0], n),) for (n,) in points]
        return [point for point in dict.fromkeys(found) if point in self._domain]

    def judged(
        self, results: dict[Point, int], faults: list[Failure], only: list[Point] | None = None
    ) -> Runs:
        """With `only`, the errors of the other inputs are left out."""
        runs = Runs(inputs=len(results), faults=faults)
        observer = Observer(self._reference, runs)
        observer.judge_errors(results if only is None else {p: results[p] for p in only})
        observer.judge_others(results)
        runs.curve.sort()
        return runs

    def every_input(
        self, subject: Subject, report: Report, translate: Translate | None = None
    ) -> Runs:
        contract, campaign = self._contract, self._campaign
        executable = None
        if not is_compared_in_c(contract) or contract.extras or contract.exact_at:
            executable = build(subject, translate, LISTING)
        if is_compared_in_c(contract):
            runs = self._compared(subject, translate, report)
            if executable and contract.extras and not runs.faults:
                shapes = Tabulation(executable, self._reference, None)
                errors = replace(runs, covers=False)
                found = shapes.run(
                    campaign, lambda r: report(partial(replace, errors, violations=r.violations))
                )
                runs.violations, runs.faults = found.violations, found.faults
                if not found.covers:
                    runs.doubts |= dict.fromkeys(
                        contract.extras, "the run ended at another failure"
                    )
        else:
            assert executable is not None
            limit = approximately(self._statement.limit) if self._statement else 0.0
            tabulation = Tabulation(executable, self._reference, limit)
            runs = tabulation.run(campaign, lambda so_far: report(lambda: so_far))
        if executable and contract.exact_at:
            results, _ = run_points(executable, self._domain, subject.output, contract.exact_at)
            Observer(self._reference, runs).judge_others(results)
        return runs

    def _compared(self, subject: Subject, translate: Translate | None, report: Report) -> Runs:
        reference, output, ((first, last),) = self._reference, subject.output, self._domain.box

        def oracle(problem: Problem) -> Oracle:
            spaced = reference.spaced is not None
            return Oracle(
                problem, number(1), reference.unit, output.signed, output.is_float, spaced
            )

        is_float = self._domain.types[0].is_float
        found = exhaust(
            subject,
            FloatInputs(reference.problem, oracle) if is_float else oracle(reference.problem),
            first,
            last,
            self._campaign,
            build(subject, translate),
            lambda so_far: report(lambda: replace(_runs(so_far()), covers=False, skipped=0)),
        )
        return _runs(found)


def _runs(found: Exhaustion) -> Runs:
    return Runs(
        found.enclosure,
        None if found.worst is None else (found.worst,),
        found.inputs,
        covers=True,
        skipped=found.skipped,
        resolved=found.resolved,
        checks_memory=found.checks_memory,
        faults=[Failure((each.input,), each.cause) for each in found.faults],
        infinite=[(n,) for n in found.infinite],
        curve=found.curve,
    )

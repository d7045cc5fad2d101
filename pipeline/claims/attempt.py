"""Reading a function, and trying to prove each property of its contract."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from galactics.core.campaign import Campaign
from galactics.core.claims.contract import ERROR
from galactics.core.numbers.domain import Domain, Point
from galactics.core.numbers.integer_terms import NotRational
from galactics.core.programs.program import Graph, Hazard, Operation, Program
from galactics.pipeline.claims.statement import Statement
from galactics.pipeline.results import UNFINISHED
from galactics.verify.bounds.balls import arithmetic
from galactics.verify.bounds.reference import Reference
from galactics.verify.proving.conditions import Conditions, Ruling
from galactics.verify.proving.exploration import FULL_EFFORT, Budget, Result, inside
from galactics.verify.proving.goals import Goals
from galactics.verify.proving.monotone import Monotony
from galactics.verify.proving.precision import Outcome, Search
from galactics.verify.proving.solver import witness
from galactics.verify.reading.reader import MAX_BLOCKS
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.sources import Source, read_function
from galactics.verify.running.subject import Subject

PROOF_SECONDS = 45  # for all of a claim's proofs, unless it has a time limit
_LOOP_SECONDS = 20  # of those, for the solver to find where loops end
_AFTER_A_PROOF = 1.5  # seconds that are kept back for the second opinion


@dataclass
class Attempt:
    """How far the proofs came. Code that is not `understood` never holds, and `obstacle` is what
    keeps any proof from counting.

    `defined` rules on undefined behaviour, and `rulings` on the properties. An error that is not
    exact has a `bound` in place of a ruling, or beside one.
    """

    graph: Graph = field(default_factory=Graph)
    program: Source | None = None
    obstacle: str = UNFINISHED
    understood: bool = True
    defined: Ruling = field(default_factory=lambda: Ruling(obstacle="it was not tried"))
    rulings: dict[str, Ruling] = field(default_factory=dict)
    bound: Outcome | None = None

    @property
    def telling_inputs(self) -> list[Point]:
        """Those at which the program that was read breaks its contract, or does worst."""
        rulings = (self.defined, *self.rulings.values())
        worst = [self.bound.worst, *self.bound.suspects] if self.bound else []
        return [point for ruling in rulings for point in ruling.inputs] + worst


class Prover:
    """`share` is how many times less effort it makes, where a run will decide the claim. With
    `is_last_resort`, it goes on for as long as a time limit lets it."""

    def __init__(
        self,
        statement: Statement | None,
        reference: Reference,
        campaign: Campaign,
        share: int,
        is_last_resort: bool,
    ) -> None:
        self._statement, self._reference, self._campaign = statement, reference, campaign
        self._contract, self._domain, self._share = reference.contract, reference.domain, share
        self._effort, self.attempt = FULL_EFFORT // share, Attempt()
        self._deadline = min(campaign.deadline - _AFTER_A_PROOF, time.monotonic() + PROOF_SECONDS)
        if is_last_resort and campaign.deadline < math.inf:
            self._effort, self._deadline = 2**62, campaign.deadline - _AFTER_A_PROOF

    def run(self, subject: Subject, report: Callable[[], None]) -> None:
        """`report` is called whenever the attempt has gained."""
        attempt = self.attempt
        try:
            self._campaign.progress("reading the code", 0, 0)
            attempt.program = self._read(subject)
            self._prove(attempt.program, report)
        except Unsupported as error:
            attempt.obstacle, attempt.understood = str(error), isinstance(error, OutOfReach)
        except RecursionError:
            attempt.obstacle = f"{subject.source.name}: a chain of operations too long to follow"

    def _read(self, subject: Subject) -> Source:
        graph = self.attempt.graph
        deadline = min(time.monotonic() + 2 + _LOOP_SECONDS / self._share, self._campaign.deadline)
        inputs = tuple(graph.input(k, kind.bits) for k, kind in enumerate(subject.inputs))

        def possible(condition: Operation) -> bool:
            question = graph.make("&", inside(graph, inputs, self._domain), condition)
            with suppress(Unsupported):
                if time.monotonic() < deadline:
                    return witness(question, seconds=2) is not None
            raise OutOfReach("a loop whose length depends on the input")

        return read_function(subject, graph, possible, MAX_BLOCKS // self._share)

    def _prove(self, program: Source, report: Callable[[], None]) -> None:
        attempt, contract = self.attempt, self._contract
        goals, domain = Goals(attempt.graph, program, contract), self._domain
        self._campaign.progress("ruling out undefined behaviour", 0, 0)
        attempt.defined = self._never(program.hazards, domain, contract.is_exact)
        attempt.obstacle = attempt.defined.obstacle
        if met := attempt.defined.met:
            attempt.obstacle = f"{met.place}: {met.cause}"
        if attempt.obstacle:  # so the rest can only look for inputs that fail
            self._effort = min(self._effort, FULL_EFFORT // 16)
        self._campaign.progress("proving", 0, 0)
        for name, least, most in contract.limits:
            attempt.rulings[name] = self._never(goals.outside(least, most), domain)
        for name, is_rising in contract.rising:
            result = Result(program.outputs[0], contract.output)
            search = Monotony(attempt.graph, program, domain, self._budget(), result)
            attempt.rulings[name] = search.run(is_rising)
        for name in contract.symmetries:
            half = replace(domain, box=(contract.mirrored,))
            attempt.rulings[name] = self._never([goals.asymmetric(name == "odd")], half)
        if self._statement is not None:
            self._bound(program, self._statement, goals, report)
            return
        try:
            attempt.rulings[ERROR] = self._never([goals.inexact()], domain, is_last=True)
        except NotRational as error:
            cause = f"an exact claim is proved only in integers and fractions, and {error}"
            attempt.rulings[ERROR] = Ruling(obstacle=cause)

    def _bound(
        self, program: Source, statement: Statement, goals: Goals, report: Callable[[], None]
    ) -> None:
        attempt, budget = self.attempt, self._budget(is_last=True)

        def keep(outcome: Outcome) -> None:
            attempt.bound = outcome
            self._campaign.progress(
                "proving", budget.work, budget.effort * (budget.effort <= FULL_EFFORT)
            )
            report()

        search = Search(attempt.graph, program, self._reference, statement.limit, budget)
        attempt.bound = search.run(keep)
        found, limit = attempt.bound.enclosure, self._exact_limit(statement)
        is_near = (
            found.verdict_at(statement.limit * arithmetic().ball(Fraction(1001, 1000))) == "holds"
        )
        if limit and is_near and found.verdict_at(statement.limit) == "undecided":
            with suppress(NotRational):
                attempt.rulings[ERROR] = self._never(goals.further_than(limit), self._domain)

    def _exact_limit(self, statement: Statement) -> Fraction | None:
        """In units of the output, if it is a fraction."""
        unit = self._contract.unit
        if (
            statement.error == "absolute"
            and statement.bits.denominator == 1
            and unit.op == "number"
        ):
            return Fraction(1, 2 ** int(statement.bits)) / abs(unit.value)
        return statement.ulps

    def _never(
        self, goals: Sequence[Hazard], domain: Domain, exact: bool = True, is_last: bool = False
    ) -> Ruling:
        assert self.attempt.program is not None
        program = Program(self.attempt.program.inputs, self.attempt.program.outputs, tuple(goals))
        return Conditions(self.attempt.graph, program, domain, self._budget(is_last), exact).run()

    def _budget(self, is_last: bool = False) -> Budget:
        """Each proof leaves half of the time to those after it."""
        now = time.monotonic()
        return Budget(self._effort, self._deadline if is_last else (now + self._deadline) / 2)

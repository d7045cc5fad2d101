"""A claim about a polynomial, over a real interval."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.claims.function import Claim
from galactics.core.numbers.expression import Expression
from galactics.core.numbers.numeric import constant
from galactics.core.numbers.problem import PROVED, Problem
from galactics.pipeline.claims.interim import Interim
from galactics.pipeline.claims.statement import Curve, Statement, naming
from galactics.pipeline.results import Audit


def audit(data: Mapping[str, Any], path: Path, campaign: Campaign) -> tuple[Audit, Curve]:
    claim = Claim.of(data, path)
    assert claim.interval is not None
    with naming(path):
        problem = Problem.parse(claim.function, claim.interval, claim.weighing)
        statement, texts = Statement.of(claim), enumerate(claim.coefficients or ())
        terms = tuple(constant(text, f"the coefficient of x^{k}") for k, text in texts)

    from galactics.verify.bounds.enclosure import enclose_error, error_curve

    campaign.progress("bounding the error", 0, 0)
    polynomial, interim = Expression("polynomial", terms), Interim(campaign)
    found = enclose_error(
        problem,
        polynomial,
        statement.bits,
        lambda so_far: interim.offer(lambda: statement.judged(so_far(), PROVED)),
    )
    return statement.judged(found, PROVED), partial(error_curve, problem, polynomial)

"""One function between fixed-point formats."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from galactics.core.campaign import Campaign
from galactics.core.functions.target import Target
from galactics.core.specs.function import FunctionSpec
from galactics.emit.functions.sources import plan_sources
from galactics.emit.sources import function_sources
from galactics.pipeline.approximation import check_shape, request_of
from galactics.pipeline.functions.refusals import no_plan
from galactics.pipeline.functions.search import Search
from galactics.pipeline.planning import plan_function
from galactics.verify.certify.function import judge_function

judge = judge_function

_WITH_WHOLE_SHAPE = 3


def sources(spec: FunctionSpec, campaign: Campaign) -> Iterator[dict[str, str]]:
    if spec.is_reduced:
        campaign.progress("searching for a plan", 0, 0)
        yield from _reduced_sources(spec)
        return
    request = request_of(spec)
    check_shape(request.problem, request.shape)
    for program in plan_function(spec, request, campaign.progress):
        yield function_sources(spec, program)


def _reduced_sources(spec: FunctionSpec) -> Iterator[dict[str, str]]:
    """Monotony is the one property that may be out of reach, so the last plan goes without it."""
    target, is_found = Target(spec), False
    shapes = [target.shape, replace(target.shape, direction=0)]
    for shape in shapes if target.shape.direction else shapes[:1]:
        search = Search(target, shape)
        plans = islice(search, _WITH_WHOLE_SHAPE)
        while True:
            with target.working():  # which must not be in force while the caller has the text
                plan = next(plans, None)
                if plan is None:
                    break
                texts, is_found = plan_sources(spec, plan), True
            yield texts
        if search.shortfall and not is_found:
            raise no_plan(target, search.shortfall.covered)
    if not is_found:
        raise no_plan(target, None)

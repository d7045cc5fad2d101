"""One function between fixed-point formats."""

from collections.abc import Iterator

from galactics.core.campaign import Campaign
from galactics.core.specs.spec import FunctionSpec
from galactics.emit.sources import function_sources
from galactics.pipeline.approximation import check_shape, request_of
from galactics.pipeline.planning import plan_function
from galactics.verify.certify.function import judge_function

judge = judge_function


def sources(spec: FunctionSpec, campaign: Campaign) -> Iterator[dict[str, str]]:
    request = request_of(spec)
    check_shape(request.problem, request.shape)
    for program in plan_function(spec, request, campaign.progress):
        yield function_sources(spec, program)

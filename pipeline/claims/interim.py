"""Telling a campaign the best that is known so far, in case the work is cut short."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from galactics.core.campaign import Campaign
from galactics.pipeline.results import Audit

_PAUSE = 0.25  # seconds, so that making the results costs little


class Interim:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign, self._last = campaign, -math.inf

    def offer(self, result: Callable[[], Audit]) -> None:
        if time.monotonic() - self._last > _PAUSE:
            self.give(result())

    def give(self, result: Audit) -> None:
        """A failure stands. But nothing holds before the work is done, second opinion and all."""
        properties = tuple(
            replace(each, verdict="undecided") if each.verdict == "holds" else each
            for each in result.properties
        )
        verdict = "undecided" if result.verdict == "holds" else result.verdict
        self._campaign.interim(replace(result, verdict=verdict, properties=properties))
        self._last = time.monotonic()

"""One key, its traces, and a score for each estimator. The estimators never see the key."""

from dataclasses import dataclass
from itertools import islice
from typing import IO

import numpy as np

from galactics.core.progress import Progress
from galactics.core.specs.bliss import BlissSpec
from galactics.leak_study import estimators, simulation
from galactics.leak_study.correction import corrected
from galactics.leak_study.keys import Integers, make_key
from galactics.leak_study.traces import Traces

ESTIMATORS = ("spectral", "phase_retrieval")
_MAX_STEPS = 60
# With this few coefficients expected to be wrong, the correction has ample room.
_SETTLED = 10


@dataclass(frozen=True)
class Score:
    """`correct` counts coefficients up to sign, before the correction."""

    correct: int
    recovered: bool


class Study:
    def __init__(
        self,
        spec: BlissSpec,
        trial: simulation.Trial,
        compressed: bool,
        rng: np.random.Generator,
        file: IO[bytes],
    ) -> None:
        self.key, self.traces = make_key(spec, rng), Traces(file, 2 * spec.n)
        self._setting = estimators.Setting(spec, simulation.seen_variance(spec, compressed))
        self._signatures = simulation.signatures(spec, self.key, trial, compressed, rng)
        self._spare = next(self._signatures)

    def collect(self, count: int, progress: Progress) -> None:
        while missing := count - len(self.traces):
            w, restarts = self._spare
            self.traces.add((w[:missing], restarts[:missing]))
            rest = w[missing:], restarts[missing:]
            self._spare = rest if len(w) > missing else next(self._signatures)
            progress("simulating signatures", len(self.traces), count)

    def score(self, estimator: str, progress: Progress) -> Score:
        if estimator == "spectral":
            estimate = estimators.spectral(self._setting, self.traces)
        else:
            flow = estimators.phase_retrieval(self._setting, self.traces)
            for step, estimate in enumerate(islice(flow, _MAX_STEPS)):
                progress(f"estimating from {len(self.traces)} traces", step, _MAX_STEPS)
                if estimate.doubt.sum() < _SETTLED:
                    break
        key = corrected(self._setting.spec, self.key.public, estimate)
        whole = key is not None and self._correct(key) == len(key)
        return Score(self._correct(estimate.guess), whole)

    def _correct(self, guess: Integers) -> int:
        return max(int((guess == sign * self.key.secret).sum()) for sign in (1, -1))

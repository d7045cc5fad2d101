"""Running the leak study on the paper's sampler, or on the C that galactics emits."""

import ctypes
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from galactics.core.campaign import Campaign
from galactics.core.progress import Progress
from galactics.core.specs.bliss import BlissSpec
from galactics.core.storage.scratch import scratch_folder
from galactics.leak_study.keys import Integers
from galactics.leak_study.leaky import leaky_sech
from galactics.leak_study.simulation import Trial
from galactics.leak_study.study import ESTIMATORS, Study
from galactics.pipeline.results import LeakPoint, LeakStudy, Sampler
from galactics.verify.running.compiler import run_compiler

_Fill = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


@contextmanager
def opened_study(spec: BlissSpec, sampler: Sampler, compressed: bool, seed: int) -> Iterator[Study]:
    rng, scale = np.random.default_rng(seed), 2 * spec.sigma_float**2
    trial = _emitted(spec, rng) if sampler == "constant-time" else None
    with scratch_folder() as folder, tempfile.TemporaryFile(dir=folder) as file:
        yield Study(spec, trial or (lambda x: leaky_sech(x / scale, rng)), compressed, rng, file)


def run_study(
    spec: BlissSpec,
    sampler: Sampler,
    compressed: bool,
    seed: int,
    counts: list[int],
    progress: Progress,
) -> LeakStudy:
    points = []
    with opened_study(spec, sampler, compressed, seed) as study:
        for count in counts:
            study.collect(count, progress)
            for name in ESTIMATORS:
                score = study.score(name, progress)
                points.append(LeakPoint(name, count, score.correct, score.recovered))
    secret, restarted = study.key.secret, int(study.traces.counts[1:].sum())
    zeros = int((secret == 0).sum())
    return LeakStudy(
        spec.name, sampler, compressed, seed, restarted, len(secret), zeros, tuple(points)
    )


def _emitted(spec: BlissSpec, rng: np.random.Generator) -> Trial:
    """The compiled trial. Asking for random bytes a second time would count as a restart."""
    from galactics.pipeline.generation import generate_files

    with scratch_folder() as folder:
        for file, text in generate_files(spec.gaussian(), Campaign())[0].items():
            (folder / file).write_text(text, encoding="utf-8")
        run_compiler(["-O2", "-shared", "-fPIC", f"{spec.name}.c", "-o", "trial.so"], folder)
        sech = ctypes.CDLL(str(folder / "trial.so"))[f"{spec.name}_bernoulli_sech"]

    def trial(x: Integers) -> tuple[NDArray[np.bool_], Integers]:
        results, restarts = list[int](), np.full(len(x), -1)

        def fill(_: int, out: int, size: int) -> None:
            ctypes.memmove(out, rng.bytes(size), size)
            restarts[len(results)] += 1

        callback = _Fill(fill)
        for argument in x.tolist():
            results.append(sech(ctypes.c_int64(argument), callback, None))
        return np.array(results, bool), restarts

    return trial

import itertools
import tracemalloc

import numpy as np
import pytest
from bliss_model import SETS, multiply
from scipy import stats
from support import ROOT, cli, cli_json, only_quick

import galactics
from galactics.leak_study import simulation
from galactics.leak_study.correction import corrected
from galactics.leak_study.estimators import Estimate
from galactics.leak_study.keys import make_key
from galactics.leak_study.leaky import leaky_sech, likelihood
from galactics.pipeline.presets import preset

long = pytest.mark.campaign


@pytest.mark.parametrize("u", [0.0, 0.1, -0.7, 3.0])
def test_the_leaky_sampler_is_right_and_its_restarts_are_geometric(u):
    results, restarts = leaky_sech(np.full(50_000, u), np.random.default_rng(1))
    assert stats.binomtest(int(results.sum()), 50_000, 1 / np.cosh(u)).pvalue > 1e-3
    for t in range(4):
        kept = restarts[results]
        p = float(likelihood(t, np.array(u), or_more=t == 3))
        assert stats.binomtest(int((np.minimum(kept, 3) == t).sum()), len(kept), p).pvalue > 1e-3


@pytest.mark.parametrize("k", [0, 1, 4])
def test_the_key_is_a_bliss_key(k):
    key, model = make_key(preset(f"bliss-{k}"), np.random.default_rng(k)), SETS[k]
    s1, s2 = key.secret.reshape(2, -1)
    assert not ((multiply(key.public, s1) - s2) % model.q).any()
    assert model.n_kappa(s1, s2) < model.key_bound
    assert [(abs(s2 >> 1) == size).sum() for size in (1, 2)] == [model.d1, model.d2]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_trace_gives_the_samplers_argument_or_its_best_estimate(compressed):
    spec, rng, arguments = preset("bliss-1"), np.random.default_rng(1), []
    key = make_key(spec, rng)

    def trial(x):
        results, restarts = leaky_sech(x / 92450, rng)
        arguments.extend(x[results] // 2)
        return results, restarts

    batches = itertools.islice(simulation.signatures(spec, key, trial, compressed, rng), 8)
    seen = np.vstack([w for w, _ in batches]) @ key.secret
    assert stats.linregress(seen, arguments).slope == pytest.approx(1, abs=0.04)
    assert (seen == arguments).all() != compressed


def test_the_correction_mends_what_is_doubtful_and_nothing_else():
    spec, rng = preset("bliss-0"), np.random.default_rng(1)
    key, doubt = make_key(spec, rng), rng.random(512)
    units, ranked = np.repeat([1, 2], 256), np.argsort(-doubt)
    for wrong, mended in ((ranked[:310:10], True), (ranked[[0, 400]], False)):
        guess = key.secret + units * np.isin(np.arange(512), wrong)
        found = corrected(spec, key.public, Estimate(guess, doubt))
        assert (found == key.secret).all() if mended else found is None
    assert corrected(spec, key.public, Estimate(0 * guess, doubt)) is None


@pytest.mark.parametrize(("k", "count"), only_quick([0], [(0, 40_000), (1, 25_000)]))
def test_restarts_give_the_key_away(k, count):
    arguments = ["leak-study", "--preset", f"bliss-{k}", "--traces", count, "--seed", 1]
    status, leaky = cli_json(*arguments)
    assert (status, leaky["recovered"], leaky["traces"]) == (0, True, count)
    assert leaky["coefficients_correct"] == leaky["coefficients_total"] == 2 * SETS[k].n


@long
@pytest.mark.parametrize(("k", "count"), [(0, 40_000), (1, 25_000)])
def test_the_emitted_trial_never_restarts_and_gives_nothing_away(k, count):
    arguments = ["leak-study", "--preset", f"bliss-{k}", "--traces", count, "--seed", 1]
    status, sound = cli_json(*arguments, "--sampler", "constant-time")
    assert (status, sound["recovered"], sound["restarted"]) == (0, False, 0)
    assert sound["coefficients_correct"] <= sound["coefficients_zero"] + 10


@long
def test_both_estimators_see_through_compression():
    study = galactics.study_leak("bliss-0", 300_000, compressed=True, seed=2)
    assert [(p.estimator, p.recovered) for p in study.points] == [
        ("spectral", True),
        ("phase_retrieval", True),
    ]


@long
def test_a_seed_repeats_and_two_traces_give_a_plot_but_no_key(tmp_path):
    few = galactics.study_leak("bliss-0", 2, seed=2, plot=tmp_path / "a.svg")
    assert few.points[-2:] == galactics.study_leak("bliss-0", 2, seed=2).points
    assert (few.recovered, "<svg" in (tmp_path / "a.svg").read_text()) == (False, True)


@long
def test_memory_does_not_grow_with_the_traces():
    peaks = []
    for count in (20_000, 400_000):
        tracemalloc.start()
        galactics.study_leak("bliss-1", count, seed=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--preset bliss-1 --traces 0", "from 1 to"),
        ("--preset bliss-1 --traces 1e9", "from 1 to"),
        ("--preset bliss-1 --traces 9 --seed -1", "seed"),
        ("--preset ml-dsa-44 --traces 9", "bliss-0"),
    ],
)
def test_bad_requests_are_refused(arguments, cause):
    done = cli("leak-study", *arguments.split())
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_only_its_own_pipeline_imports_the_study():
    users = {
        path.relative_to(ROOT).parts[0]
        for top in ("approx", "core", "emit", "frontend", "pipeline", "verify")
        for path in (ROOT / top).rglob("*.py")
        if "galactics.leak_study" in path.read_text()
    }
    assert users == {"pipeline"}

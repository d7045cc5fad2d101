"""Simulated leakage of the masked evaluation and of each stage of the signers, at order 1."""

import functools
import shutil

import pytest
from signers import folder, mutated
from support import only_quick
from tracing import TRACEABLE, Tracer, cases, check_stage

from galactics.emit.masking import dilithium, rings
from galactics.emit.schemes.mldsa import Q

pytestmark = TRACEABLE

EVALUATION = ["exp", "sampler", "to_boolean", "to_arithmetic"]
BLISS = ["sampler", "commitment", "response", "exp_trial", "sech_trial", "key_refresh"]
MLDSA = [
    "key_and_seed",
    "renewal",
    "expand_mask",
    "expand_masks",
    "matrix",
    "high_bits",
    "z",
    "r0",
    "key_sampler",
]
QTESLA = ["key", "uniform", "product", "rounding", "rejection", "well_rounded", "key_sampler"]
PAPER = {
    "shift_mod": dilithium.shift_mod(1, 2 * Q),
    "approximate": dilithium.approximate_conversion(1, 18, Q),
    "exact": dilithium.exact_conversion(1, 18, Q),
    "by_rounding": dilithium.decompose_by_rounding(1, Q, 44),
    "by_remainder": dilithium.decompose_by_remainder(1, Q, 44),
    "below": dilithium.rejection(1, Q, 2**17 - 78),
}


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    @functools.cache
    def make(harness, path, level="-O2"):
        flags, scratch = [level, f"-I{path}", f"-I{path}/src"], tmp_path_factory.mktemp("traced")
        listing = [f"each({k}, {c.name}_order1, {c.inputs[0].modulus})" for k, c in PAPER.items()]
        text = f"{rings.header([*PAPER.values()])}#define EACH_GADGET(each) {' '.join(listing)}\n"
        (scratch / "paper.h").write_text(text)
        return Tracer(
            harness, scratch, *flags, "-DPAPER", f"-I{scratch}", libraries=path.glob("*.a")
        )

    return make


@pytest.mark.parametrize(
    ("stage", "count"), cases(EVALUATION, slow=["cosh", "exp_trial", "sech_trial"])
)
def test_the_evaluation_leaks_only_with_masks_off(tracer, generated, stage, count):
    """Each call evaluates 64 values."""
    check_stage(tracer("traced_evaluation.c", generated(masking_order=1)), stage, count)


@pytest.mark.campaign
@pytest.mark.parametrize("stage", [*EVALUATION, "cosh", "exp_trial", "sech_trial"])
def test_a_short_evaluation_does_not_leak_in_100_000_calls(tracer, generated, stage):
    """At 8 bits, the same operations make a program that is several times shorter."""
    short = generated(bits=8, target="mul32", masking_order=1)
    check_stage(tracer("traced_evaluation.c", short), stage, 100_000)


@pytest.mark.parametrize(
    ("stage", "count"),
    [
        *cases(BLISS, slow=["key_sampler", "sech_trial"]),
        pytest.param("ring_gadgets", 100_000, marks=pytest.mark.campaign),
    ],
)
def test_bliss_leaks_only_with_masks_off(tracer, stage, count):
    check_stage(tracer("traced_bliss.c", folder(1)), stage, count)


@pytest.mark.parametrize("level", only_quick([0], ["-O2", "-O3"]))
@pytest.mark.parametrize("stage", ["product", "commitment", "scaling"])
def test_no_result_of_a_step_on_single_shares_holds_two(tracer, stage, level):
    """Two shares in one vector pass a first-order t-test, so each share is varied on its own."""
    traced = tracer("traced_bliss.c", folder(1), level)
    first, second = traced.varying(f"{stage}0"), traced.varying(f"{stage}1")
    assert (first.any(), second.any(), (first & second).any()) == (True, True, False)


@pytest.mark.campaign
def test_a_loop_that_takes_two_shares_in_one_vector_is_caught(tracer, tmp_path):
    copy = mutated(1, tmp_path, "masked_sign.h", "opaque(secret[i].s[s])", "secret[i].s[s]")
    traced = tracer("traced_bliss.c", copy, "-O3")
    assert (traced.varying("product0") & traced.varying("product1")).any()


@pytest.mark.parametrize(("stage", "count"), cases(MLDSA) + [(name, 100_000) for name in PAPER])
def test_mldsa_leaks_only_with_masks_off(tracer, stage, count):
    check_stage(tracer("traced_mldsa.c", folder("mldsa44")), stage, count)


@pytest.mark.parametrize(("stage", "count"), cases(QTESLA))
def test_qtesla_leaks_only_with_masks_off(tracer, stage, count):
    check_stage(tracer("traced_qtesla.c", folder("qtesla1")), stage, count)


def test_an_and_without_its_mask_leaks(generated, tmp_path):
    copy = shutil.copytree(generated(masking_order=1), tmp_path / "copy")
    text, old = (copy / "g_masked.c").read_text(), "= *random++;"
    (copy / "g_masked.c").write_text(text.replace(old, "= 0;"))
    scores = Tracer("traced_evaluation.c", tmp_path, f"-I{copy}").scores("to_boolean", 200)
    assert scores.value > scores.limit

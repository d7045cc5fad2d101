"""First-order leakage of the portable C at order 2, on a Cortex-M4 in the model of lockstep.py.

Order 1 is refused for that processor. Built with the refusal taken out, it is the planted fault.
"""

import pytest
from device import COMPILERS, GCC, PUBLIC, Firmware
from device_stages import Stages
from device_traces import BETWEEN, KEY_GENERATION, SIGNING, Campaign, leaking, signed
from dilithium_py.ml_dsa import ML_DSA_44
from signers import folder
from support import needs

pytestmark = needs(*COMPILERS)
long = pytest.mark.campaign

# For each harness: its signer, and the moduli that are not powers of two.
SIGNERS = {
    "mldsa": ("mldsa44", [8380417]),
    "bliss": ("bliss1", [2 * 12289, 12289]),
    "qtesla": ("qtesla1", []),
}
STAGES = {
    "evaluation": "exp cosh exp_trial sech_trial sampler to_boolean to_arithmetic",
    "bliss": "sampler commitment response exp_trial sech_trial key_refresh",
    "qtesla": "key uniform product rounding rejection well_rounded key_sampler",
}
# These have no unrolled conversion, which takes long to compile and to decode.
QUICK = {"mldsa": "key_and_seed renewal"}


def built(scratch, generated, family, stages, cc, level, order=2):
    name, moduli = SIGNERS.get(family, (None, []))
    path = folder(name) if name else generated(masking_order=order)
    flags = [level, "-DGALACTICS_FIRST_ORDER_H"] if order == 1 else [level]
    only = stages if cc == GCC else ()
    return Stages(scratch, f"traced_{family}.c", path, order, cc, *flags, moduli=moduli, only=only)


@pytest.mark.parametrize(
    ("family", "stages", "cc", "level", "traces"),
    [
        *(pytest.param(k, stages, GCC, "-O2", 400, id=f"{k}-quick") for k, stages in QUICK.items()),
        *(
            pytest.param(k, stages, cc, level, traces, id=f"{k}-{cc}{level}", marks=long)
            for k, stages in STAGES.items()
            for cc, level, traces in ((GCC, "-O2", 2000), ("clang", "-Os", 400))
        ),
        pytest.param("bliss", "key_sampler", GCC, "-O2", 400, id="bliss-keys", marks=long),
    ],
)
def test_a_stage_leaks_only_with_masks_off(tmp_path, generated, family, stages, cc, level, traces):
    program = built(tmp_path, generated, family, stages.split(), cc, level)
    for stage in stages.split():
        assert program.excess(stage, traces) < 1, stage
        assert program.excess(stage, 60, masked=False) > 1, stage


@long
@pytest.mark.parametrize(
    ("family", "stage"),
    [("evaluation", "to_arithmetic"), ("bliss", "response"), ("qtesla", "rounding")],
)
def test_a_stage_leaks_at_order_1(tmp_path, generated, family, stage):
    assert built(tmp_path, generated, family, [stage], GCC, "-O2", order=1).excess(stage, 400) > 1


@long
@pytest.mark.parametrize(("cc", "level", "traces"), [(GCC, "-O2", 10_000), ("clang", "-Os", 2000)])
def test_a_whole_signature_leaks_only_with_masks_off(tmp_path, cc, level, traces):
    firmware = Firmware(tmp_path, 44, 2, cc, level, target="portable")
    campaign = signed(firmware, traces)
    # clang inlines the permutation, whose samples then count for the stage that called it.
    stages = set(SIGNING) - ({"masked_keccak"} if cc == "clang" else set())
    assert set(campaign.scores) == {*stages, BETWEEN}
    assert leaking(campaign) == set()
    assert leaking(signed(firmware, 100, masked=False)) >= stages


@long
def test_key_generation_from_shares_leaks_only_with_masks_off(tmp_path):
    firmware = Firmware(tmp_path, 44, 2, GCC, target="portable")
    for traces, masked in ((2000, True), (100, False)):
        campaign = Campaign(firmware, traces, KEY_GENERATION, masked)
        campaign.keypair(bytes(32))
        assert campaign.output(PUBLIC, 1312) == ML_DSA_44._keygen_internal(bytes(32))[0]
        assert leaking(campaign) == (set() if masked else {*KEY_GENERATION, BETWEEN})


@long
def test_a_whole_signature_leaks_at_order_1(tmp_path):
    def unguarded(files):
        return files | {"src/first_order.h": ""}

    firmware = Firmware(tmp_path, 44, 1, GCC, target="portable", edit=unguarded)
    assert leaking(signed(firmware, 400)) >= {"masked_keccak", "masked_expand_mask"}

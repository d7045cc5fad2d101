"""Emitted and published samplers, audited from their C."""

import json

import pytest
from enumeration import compiled, distribution
from libraries import crates
from published_samplers import PUBLISHED, write_claim
from sampler_mutants import audit_exactly, try_mutants
from specimens import FALCONS_FIELDS, Specimen, falcons_tapes, little
from support import needs

import galactics

FILL = "static void fill(void *unused, uint8_t *out, size_t size) { randombytes(out, size); }"
ONE = "int32_t sample(void) { int32_t z; g_gaussian(&z, 1, fill, 0); return z; }"
AT = """int32_t sample(uint64_t fraction, uint64_t inverse_sigma)
{
    g_state state;
    g_init(&state, fill, 0);
    return g_sample_at(&state, fraction, inverse_sigma);
}"""
FALCON = {"kind": "sampler", "sigma": None, "sigma_min": "1.2778", "sigma_max": "1.8205"}


def envelope_tapes(groups, offset_bits):
    """The first candidate of a batch is the one at hand. The others are at the far end of their
    row's uniforms, and so are rejected."""

    def tapes(place, offset, side, fine):
        parts = (place, 2), (side << 63 | fine % 2**63, 8), (fine >> 63 << offset_bits | offset, 4)
        first = b"".join(little(x, size).ljust(16 * size, b"\xff") for x, size in parts)
        return {"randombytes": first.ljust(224 * groups, b"\xff")}

    return tapes


OWN = {
    "a table": (
        {"kind": "table", "sigma": "3.2", "table_bits": 63},
        {"sigma": "3.2"},
        (("each", 1), ("steps", 63)),
        lambda sign, u: {"randombytes": little(sign << 63 | u, 8)},
    ),
    "sigma 215": (
        {"kind": "sampler", "sigma": 215},
        {"sigma": 215},
        (("each", 10), ("each", 6), ("each", 1), ("steps", 89)),
        envelope_tapes(1, 6),
    ),
    "a secret centre": (
        FALCON,
        {"sigma": "1.5", "center": "0.25"},
        (("each", 10), ("each", 0), ("each", 0), ("steps", 95)),
        envelope_tapes(8, 0),
    ),
}


def certified(folder):
    """An envelope's bits bound the root of the Renyi error of order 2."""
    certificate = json.loads((folder / "certificate.json").read_text())
    bits = certificate["distributions"]["gaussian"]["proved_bits"]
    return (
        {"order": 513, "bits": bits}
        if certificate["request"]["kind"] == "table"
        else {"order": 2, "bits": 2 * bits}
    )


def own_sampler(generated, name):
    """Its claim is the figure of its certificate."""
    keys, ideal, fields, tapes = OWN[name]
    folder, has_centre = generated(**keys), keys is FALCON
    code = (folder / "g.c").read_text().replace('#include "g.h"', (folder / "g.h").read_text())
    return Specimen(
        f"{code}{FILL}\n{AT if has_centre else ONE}",
        ideal | certified(folder),
        fields=fields,
        tapes=tapes,
        arguments=(2**62, 2**63 // 3) * has_centre,
    )


@pytest.mark.campaign
@pytest.mark.parametrize("name", OWN)
def test_an_emitted_sampler_reaches_its_certificates_bits(generated, tmp_path, name):
    specimen = own_sampler(generated, name)
    result, (counted,) = audit_exactly(specimen.write(tmp_path))
    assert result.verdict == "holds"
    assert counted == distribution(compiled(tmp_path, specimen), specimen)[0]


@pytest.mark.campaign
@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "table", "sigma": "3.2", "table_bits": 63, "target": "avx2"},
        {"kind": "sampler", "sigma": "3.2", "target": "avx2"},
        {"kind": "sampler", "sigma": "215", "target": "avx2"},
        {"kind": "sampler", "sigma": "22.93", "target": "mul32"},
        {"kind": "sampler", "sigma": "1000", "target": "int128"},
    ],
    ids=lambda keys: "-".join(map(str, keys.values())),
)
def test_it_needs_no_wrapper_on_any_target(generated, tmp_path, keys):
    folder = generated(**keys)
    claim = f"""sigma = "{keys["sigma"]}"
order = {certified(folder)["order"]}
bits = {certified(folder)["bits"]}
[sampler]
source = "{folder / "g.c"}"
symbol = "g_gaussian"
flags = ["-O2"]
arguments = ["&result", 1, "fill", "context"]"""
    (tmp_path / "claim.toml").write_text(claim)
    result = galactics.audit(tmp_path / "claim.toml")
    assert result.verdict == "holds", result.obstacle


@pytest.mark.campaign
@pytest.mark.parametrize("name", OWN)
def test_no_mutant_of_an_emitted_sampler_holds_past_its_claim(generated, tmp_path, name):
    between = {
        "a table": ("g_tails[", "void g_gaussian"),
        "sigma 215": ("g_tails[", "static void g_groups"),
        "a secret centre": ("g_tails[", "static void g_refill"),
    }
    verdicts = try_mutants(tmp_path, own_sampler(generated, name), 20, between[name])
    assert verdicts.count("fails") >= 5


@pytest.mark.campaign
@needs("cargo")
@pytest.mark.parametrize("title", PUBLISHED)
def test_a_published_sampler_has_its_bits(tmp_path, title):
    result = galactics.audit(write_claim(PUBLISHED[title], tmp_path))
    assert result.verdict == "holds", result.obstacle
    assert result.proved_bits == pytest.approx(PUBLISHED[title].bits, abs=0.05)


@pytest.mark.campaign
@needs("cargo")
def test_no_mutant_of_falcons_sampler_holds_past_its_claim(tmp_path):
    root = crates()["pqcrypto-falcon"] / "pqclean"
    folder = root / "crypto_sign/falcon-512/clean"
    generators = "#define prng_get_u64(p) next_u64()\n#define prng_get_u8(p) (unsigned)next_u8()"
    text = (folder / "sign.c").read_text()
    first = text.index("int\nPQCLEAN_FALCON512_CLEAN_gaussian0_sampler")
    own = text[first : text.index("/* see inner.h */", first)]
    specimen = Specimen(
        f'#include "inner.h"\n{generators}\n{own}\n{PUBLISHED["Falcon, in integers"].wrapper}',
        {"sigma": 1.5, "center": 0.25, "bits": 77},
        fields=FALCONS_FIELDS,
        tapes=falcons_tapes,
        arguments=(0.25, 1 / 1.5),
        keys={
            "source": ["s.c", str(folder / "fpr.c")],
            "include_dirs": [str(folder), str(root / "common")],
        },
    )
    more = folder / "fpr.c", f"-I{folder}", f"-I{root / 'common'}"
    verdicts = try_mutants(tmp_path, specimen, 30, ("_gaussian0_sampler", "int sample("), more)
    assert verdicts.count("fails") >= 10

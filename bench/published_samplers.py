"""Published samplers, unedited, each against the distribution that it is meant to have.

PQClean comes with the crates that bench/libraries/Cargo.toml names. Each wrapper only sets up the
arguments, and picks one sample.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from libraries import crates


@dataclass(frozen=True)
class Published:
    """`wrapper` is put behind the first of the `sources`, and defines `sample`. `bits` is what the
    audit is to find, to a tenth, and None where the sampler is exact."""

    crate: str
    sources: tuple[str, ...]
    wrapper: str
    claim: str
    bits: float | None
    keys: str
    flags: list[str] = field(default_factory=list)


def _falcon(form: str, centre: str, sigma: str, bits: float, *flags: str) -> Published:
    wrapper = """int sample(double centre, double inverse_sigma)
{
    union { double value; fpr word; } mu = {centre}, isigma = {inverse_sigma};
    sampler_context context;
    context.sigma_min = fpr_sigma_min[9];
    return PQCLEAN_FALCON512_FORM_sampler(&context, mu.word, isigma.word);
}""".replace("FORM", form.upper())
    folder = f"crypto_sign/falcon-512/{form}"
    keys = f'arguments = ["{centre}", "1 / {sigma}"]\n'
    keys += 'uniform = ["prng_get_u64", { name = "prng_get_u8", bits = 8 }]'
    claim = f'sigma = "{sigma}"\ncenter = "{centre}"\nbits = 77'
    sources = f"{folder}/sign.c", f"{folder}/fpr.c"
    return Published("pqcrypto-falcon", sources, wrapper, claim, bits, keys, [*flags])


def _falcon_keys(degree: int, bits: float) -> Published:
    wrapper = f"int sample(void *rng)\n{{\n    return mkgauss(rng, {degree.bit_length() - 1});\n}}"
    claim = f'sigma = "1.17 * sqrt(12289 / {2 * degree})"\nerror = "statistical"\nbits = 50'
    keys = 'arguments = ["context"]\nuniform = ["get_rng_u64"]'
    source = f"crypto_sign/falcon-{degree}/clean/keygen.c"
    return Published("pqcrypto-falcon", (source,), wrapper, claim, bits, keys)


def _frodo(level: int, sigma: str, order: int, bits: float) -> Published:
    wrapper = f"""uint16_t next_u16(void);

int16_t sample(void)
{{
    uint16_t word = next_u16();
    PQCLEAN_FRODOKEM{level}SHAKE_CLEAN_sample_n(&word, 1);
    return (int16_t)word;
}}"""
    claim = f'distribution = "rounded"\nsigma = "{sigma}"\norder = {order}\nbits = 14'
    source = f"crypto_kem/frodokem{level}shake/clean/noise.c"
    return Published("pqcrypto-frodo", (source,), wrapper, claim, bits, 'uniform = ["next_u16"]')


def _mlkem(which: int, eta: int) -> Published:
    wrapper = f"""void randombytes(uint8_t *out, unsigned long size);

int16_t sample(int position)
{{
    uint8_t bytes[{eta} * KYBER_N / 4];
    poly noise;
    randombytes(bytes, sizeof bytes);
    PQCLEAN_MLKEM512_CLEAN_poly_cbd_eta{which}(&noise, bytes);
    return noise.coeffs[position];
}}"""
    claim = f'distribution = "binomial"\neta = {eta}\nerror = "exact"'
    keys = 'arguments = [255]\nrandom = ["randombytes"]'
    source = "crypto_kem/ml-kem-512/clean/cbd.c"
    return Published("pqcrypto-mlkem", (source,), wrapper, claim, None, keys)


PUBLISHED = {
    "Falcon, in integers": _falcon("clean", "0.25", "1.5", 95.7),
    "Falcon, in integers, at its widest": _falcon("clean", "-91.90625", "1.8205", 79.3),
    "Falcon, in doubles": _falcon("avx2", "0.25", "1.5", 95.2, "-O3", "-mavx2"),
    "Falcon-1024's keys": _falcon_keys(1024, 60.9),
    "Falcon-512's keys": _falcon_keys(512, 64.5),
    "FrodoKEM-640": _frodo(640, "2.8", 200, 14.9),
    "FrodoKEM-976": _frodo(976, "2.3", 500, 16.1),
    "FrodoKEM-1344": _frodo(1344, "1.4", 1000, 15.2),
    "ML-KEM-512, eta 3": _mlkem(1, 3),
    "ML-KEM-512, eta 2": _mlkem(2, 2),
}


def write_claim(published: Published, folder: Path) -> Path:
    root = crates()[published.crate] / "pqclean"
    first, *others = (str(root / source) for source in published.sources)
    (folder / "wrapper.c").write_text(f'#include "{first}"\n\n{published.wrapper}\n')
    keys = {
        "source": ["wrapper.c", *others],
        "symbol": "sample",
        "include_dirs": [str(root / "common")],
        "flags": published.flags,
    }
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    text = "\n".join([published.claim, "[sampler]", *lines, published.keys])
    (folder / "claim.toml").write_text(text + "\n")
    return folder / "claim.toml"

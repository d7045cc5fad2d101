"""Masked BLISS-I beside Y, with all randomness included."""

from measure import ROOT, in_yardsticks, library

folder = ROOT / "build/signers/bliss1"
for order in (1, 2, 3):
    names = [
        f"-DMASKED(f)=SIGNER(masked{order}_##f)",
        f"-DKEY_BYTES=GALACTICS_BLISS1_MASKED{order}_SECRETKEYBYTES",
    ]
    code = library(
        [ROOT / "bench/masked.c", folder / "libgalactics_bliss1.a"], [f"-I{folder}/src", *names]
    )
    assert (code.keygen(1), code.sign(1)) == (0, 0)
    ratios = in_yardsticks({"sign": code.sign}, least=100) | in_yardsticks(
        {"keygen": code.keygen}, least=2
    )
    print(f"bliss1, order {order}: sign {ratios['sign']:.1f} Y, keygen {ratios['keygen']:.0f} Y")

"""Masked BLISS-I beside Y, with all randomness included; and its stack and random bytes."""

from measure import ROOT, in_yardsticks, library

from galactics.presets import preset

folder = ROOT / "build/signers/bliss1"
for order in (1, 2, 3):
    flags = [f"-I{folder}/src", f'-DSOURCE="masked{order}.c"', "-O2", "-pthread"]
    code = library([ROOT / "bench/masked.c", folder / "libgalactics_bliss1.a"], flags)
    assert (code.keygen(1), code.sign(1)) == (0, 0)
    sign = in_yardsticks({"sign": code.sign}, least=100)["sign"]
    keygen = in_yardsticks({"keygen": code.keygen}, least=3)["keygen"]
    drawn = code.random_bytes() * preset("bliss-1").repetitions / 1e6
    stacks = [code.stack_bytes(is_keygen) // 1024 for is_keygen in (0, 1)]
    print(
        f"bliss1, order {order}: sign {sign:.1f} Y, {drawn:.1f} MB of masks, {stacks[0]} KB of "
        f"stack; keygen {keygen:.0f} Y, {stacks[1]} KB of stack"
    )

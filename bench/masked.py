"""Masked signers beside P, with all randomness included; and their stack and random bytes."""

import ctypes
import sys
from itertools import product

from measure import ROOT, in_yardsticks, library

NAMES = ["bliss1", "mldsa44", "mldsa65", "mldsa87", "qtesla1", "qtesla3"]

for name, order in product(sys.argv[1:] or NAMES, (1, 2, 3)):
    folder = ROOT / "build/signers" / name
    flags = [f"-I{folder}/src", f'-DSOURCE="masked{order}.c"', "-O2", "-pthread"]
    code = library([ROOT / "bench/masked.c", folder / f"libgalactics_{name}.a"], flags)
    counter = ctypes.c_uint64.in_dll(code, "drawn")
    assert code.keygen(1) == 0
    counter.value = 0
    assert code.sign(200) == 0
    drawn = counter.value / 200e6
    sign = in_yardsticks({"sign": code.sign}, least=100)["sign"]
    keygen = in_yardsticks({"keygen": code.keygen}, least=3)["keygen"]
    stacks = [code.stack_bytes(is_keygen) // 1024 for is_keygen in (0, 1)]
    print(
        f"{name}, order {order}: sign {sign:.1f} P, {drawn:.1f} MB of masks, {stacks[0]} KB of "
        f"stack; keygen {keygen:.1f} P, {stacks[1]} KB of stack"
    )

import ctypes

import numpy as np
import pytest
from bliss_model import SETS
from hiding import failures
from signers import Signer, folder, mutated, sources
from support import ROOT, compile_c, only_quick

ATTEMPTS = 12_000


def extreme_keys(k):
    """Of 40 keys, those with the smallest and the largest typical |Sc|."""
    keys = [Signer(k).keypair(seed)[1] for seed in range(40)]
    sums = np.tri(SETS[k].n)

    def size(sk):
        running = [sums @ s for s in SETS[k].secret(sk)]
        return sum(((2 * part - part[-1]) ** 2).sum() for part in running)

    return min(keys, key=size), max(keys, key=size)


def judge(k, path, scratch):
    library = compile_c(
        scratch / "a.so",
        "-O2",
        "-shared",
        "-fPIC",
        ROOT / "tests/c/bliss_attempts.c",
        *sources(path),
    )
    n, found = SETS[k].n, set()
    for seed, sk in enumerate(extreme_keys(k)):
        out = np.zeros((ATTEMPTS, 1 + 3 * n), np.int16)
        assert ctypes.CDLL(str(library)).attempts(out.ctypes, ATTEMPTS, sk, bytes([seed]) * 32) == 0
        found |= failures(SETS[k], sk, out[:, 0] == 1, out[:, 1 : 1 + n], out[:, 1 + n :])
    return found


@pytest.mark.parametrize("k", only_quick([2], range(5)))
def test_kept_attempts_say_nothing_about_the_key(tmp_path, k):
    assert judge(k, folder(k), tmp_path) == set()


@pytest.mark.parametrize(
    ("old", "new", "caught_by"),
    only_quick(
        [3],
        [
            ("(uint32_t)first & ", "", "rate at small |Sc|"),
            ("KEY_BOUND - norm", "norm", "rate at large |Sc|"),
            ("(uint32_t)second & ", "", "variance along Sc"),
            ("2 * (int64_t)", "(int64_t)", "variance along Sc"),
            ("coin & 1U", "coin & 0U", "mean along Sc"),
            ("(int16_t)t->samples[i]", "(int16_t)(t->samples[i] * 49 / 50)", "shape of z"),
        ],
    ),
)
def test_a_missing_or_wrong_step_is_seen(tmp_path, old, new, caught_by):
    assert caught_by in judge(2, mutated(2, tmp_path, "sign.c", old, new), tmp_path)

"""The provers of exact contracts, against a run of every input."""

import ctypes
from collections import Counter

import pytest
from proofs import attempt
from random_contracts import random_case, source, with_properties
from support import compile_c

from galactics.core.numbers.fixed_point import IntegerType
from galactics.verify.proving import conditions, monotone
from galactics.verify.proving.congruences import Congruences

INT32 = IntegerType(32, signed=True)


def outcomes(seeds, folder):
    """For each contract: `wrong`, `undecided`, or whether it holds."""
    cases = {seed: random_case(seed) for seed in seeds}
    (folder / "all.c").write_text(source(cases))
    built = compile_c(folder / "all.so", "-O1", "-fwrapv", "-shared", "-fPIC", folder / "all.c")
    library, found = ctypes.CDLL(str(built)), {}
    for seed, case in cases.items():
        truths = with_properties(seed, case, library)
        (path := folder / f"f{seed}.c").write_text(source({seed: case}))
        keys = {"function": case.function, "error": "exact", "modulus": case.modulus, **case.keys}
        keys["inputs"] = dict(zip("ab", case.box, strict=False))
        fixed = (0,) * (2 - len(case.box))
        done = attempt(
            path, f"f{seed}", [INT32] * len(case.box), INT32, keys, 32, fixed, ("-fwrapv", "-O2")
        )
        assert done.defined.is_proved, seed
        rulings = {name: r.is_proved for name, r in done.rulings.items() if not r.obstacle}
        found[seed] = all(truths.values()) if len(rulings) == len(truths) else "undecided"
        if any(truths[name] != is_proved for name, is_proved in rulings.items()):
            found[seed] = "wrong"
    return found


@pytest.fixture
def _by_algebra(monkeypatch):
    """On domains this small, trying every input or asking the solver would decide them all."""
    monkeypatch.setattr(conditions, "_FEW", 2)
    monkeypatch.setattr(monotone, "_FEW", 2)
    monkeypatch.setattr(conditions.Conditions, "_by_solver", lambda *_: None)


@pytest.mark.usefixtures("_by_algebra")
@pytest.mark.parametrize(
    "seeds",
    [range(20), *(pytest.param(range(k, k + 540), marks=pytest.mark.campaign) for k in (0, 540))],
    ids=str,
)
def test_no_random_contract_gets_a_wrong_verdict_and_most_get_one(tmp_path, seeds):
    found = outcomes(seeds, tmp_path)
    print(Counter(found.values()), [seed for seed in found if found[seed] == "undecided"])
    assert [seed for seed in found if found[seed] == "wrong"] == []
    assert {True, False} <= {*found.values()}
    assert [*found.values()].count("undecided") <= len(seeds) // 10


@pytest.mark.usefixtures("_by_algebra")
def test_a_fault_in_the_algebra_shows_as_a_wrong_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(Congruences, "residue", lambda *_: 0)
    monkeypatch.setattr(conditions.Conditions, "_tried", lambda *_: None)
    assert "wrong" in outcomes(range(0, 45, 9), tmp_path).values()

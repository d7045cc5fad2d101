"""The command that writes the Dilithium paper's gadgets."""

import ctypes
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import STRICT, compile_c

import galactics
from galactics.cli import run
from galactics.emit.masking import dilithium, mixing

Q, GAMMA1, GAMMA2, BETA = 8380417, 2**17, 95232, 78
# For each gadget: the modulus of its input, that of its output, and its meaning.
MEANINGS = {
    "shift_mod": (2 * Q, Q, lambda x: x // 2),
    "approximate_conversion": (2 * GAMMA1, Q, lambda x: x),
    "exact_conversion": (2 * GAMMA1, Q, lambda x: x),
    "decompose_by_rounding": (Q, 44, lambda x: (x + GAMMA2 - 1) // (2 * GAMMA2)),
    "decompose_by_remainder": (Q, 44, lambda x: (x + GAMMA2 - 1) // (2 * GAMMA2)),
    "rejection_z": (Q, 2, lambda x: min(x, Q - x) < GAMMA1 - BETA),
    "rejection_r0": (Q, 2, lambda x: min(x, Q - x) < GAMMA2 - BETA),
}
EDGES = [0, GAMMA1 - BETA, GAMMA2 - BETA, GAMMA2]
CALLER = """
const uint64_t *const G_moduli = mldsa44_G_order1_moduli;
const size_t G_masks = sizeof mldsa44_G_order1_moduli / sizeof(uint64_t);
void G(word *x, const word *random) { mldsa44_G_order1(x, x, random); }
"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return galactics.gadgets(tmp_path_factory.mktemp("g"), preset="ml-dsa-44", masking_order=1)


def test_the_written_header_agrees_with_plain_arithmetic(written, tmp_path):
    calls = "".join(CALLER.replace("G", name) for name in MEANINGS)
    (tmp_path / "a.c").write_text(f'#include "{written.files[0]}"\n{calls}')
    built = compile_c(tmp_path / "a.so", *STRICT, "-shared", "-fPIC", tmp_path / "a.c")
    library, rng = ctypes.CDLL(str(built)), np.random.default_rng(1)
    edges = [sign * edge + step for edge in EDGES for sign in (1, -1) for step in (-1, 0, 1)]
    for name, (size, modulus, meaning) in MEANINGS.items():
        count = ctypes.c_size_t.in_dll(library, f"{name}_masks").value
        moduli = ctypes.POINTER(ctypes.c_uint64).in_dll(library, f"{name}_moduli")[:count]
        allowed = (0, 1) if name == "approximate_conversion" else (0,)
        for value in (np.append(edges, rng.integers(0, size, 100)) % size).tolist():
            mask = rng.integers(size)
            shares = np.array(
                [mask, value ^ mask if "conversion" in name else (value - mask) % size]
            )
            getattr(library, name)(shares.ctypes, rng.integers(0, moduli).ctypes)
            assert (shares.sum() - meaning(value)) % modulus in allowed, (name, value)


def test_the_header_compiles_alone_but_at_order_1_not_without_a_system(written):
    command = ["cc", *STRICT, "-fsyntax-only", "-xc", written.files[0]]
    subprocess.run(command, check=True)
    refused = subprocess.run([*command, "-ffreestanding"], capture_output=True, text=True)
    assert "leaks on a microcontroller" in refused.stderr


def test_the_verdict_and_the_header_say_that_the_written_sizes_were_not_probed(written):
    assert written.verdict == "undecided"
    comment = Path(written.files[0]).read_text().replace("\n * ", " ")
    assert "none of them was probed at its written size" in written.notes[0]
    assert [note for note in written.notes if note not in comment] == []


@pytest.mark.parametrize(
    ("module", "function", "fault", "gadget"),
    [
        (dilithium, "_linear_refresh", lambda ring, x: x, "shift_mod"),
        (mixing, "cross_term", lambda ring, a, b, mask: ring.multiply(a, b), "adder"),
    ],
)
def test_a_planted_fault_fails_and_writes_nothing(
    tmp_path, monkeypatch, capsys, module, function, fault, gadget
):
    monkeypatch.setattr(module, function, fault)
    options = ["--preset", "ml-dsa-65", "--masking-order", "3", "--out", str(tmp_path), "--json"]
    assert run(["gadgets", *options]) == (1, None)
    assert gadget in json.loads(capsys.readouterr().out)["findings"][0]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("kept", "message"), [(0, "did not write it"), (1000, "was edited")])
def test_a_foreign_or_edited_header_is_not_replaced(written, tmp_path, kept, message):
    path, text = tmp_path / "mldsa44_gadgets1.h", Path(written.files[0]).read_text()[:kept]
    path.write_text(text)
    with pytest.raises(galactics.BadInput, match=message):
        galactics.gadgets(tmp_path, preset="ml-dsa-44", masking_order=1)
    assert path.read_text() == text

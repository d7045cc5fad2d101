"""Exact probing of the written C that joins the one-bit gadgets, recorded as it runs.

Part of `make mask-check`.
"""

import functools
import shutil
import subprocess

import numpy as np
import pytest
from support import ROOT, compile_c, needs

from galactics.core.programs.circuit import Gate, Port
from galactics.emit.masking import gadgets
from galactics.emit.masking.sharing import Recorder
from galactics.verify.probing.bits import leaking_probes
from galactics.verify.probing.notions import simulate

pytestmark = needs("c++")
# On two bits.
MEANINGS = {
    "add": lambda x, y: (x + y) % 4,
    "subtract": lambda x, y: (x - y) % 8,
    "multiply": lambda x, y: x * y,
    "below_constant": lambda x, y: x < 2,
    "any": lambda x, y: x > 0,
    "negate_if": lambda x, y: np.where(y & 1, -x % 4, x),
    "set_if": lambda x, y: np.where(y & 1, 1, x),
    "order": np.maximum,
    "arithmetic_to_boolean": lambda x, y: x,
    "boolean_to_arithmetic": lambda x, y: x,
}


def recorder(scratch, order, masking=ROOT / "c_runtime/masking"):
    (scratch / "gadgets.h").write_text(gadgets.header(gadgets.on_one_bit(order)))
    flags = [f"-I{path}" for path in (scratch, masking, ROOT / "c_runtime/common")]
    flags += [f"-DSHARES={order + 1}", f"-DGADGET_NAME(name)=name##_order{order}"]
    program = compile_c(scratch / "record", *flags, ROOT / "tests/c/recorded.cpp", cc="c++")

    def circuit(name):
        tape, outputs = Recorder(order), []
        for line in subprocess.check_output([program, name, "2"], text=True).splitlines():
            op, *args = line.split()
            args = tuple(int(a) for a in args if a != "-1")
            outputs.extend(args) if op == "out" else tape.record(Gate(op, args))
        wires = [k for k, gate in enumerate(tape.gates) if gate.op == "input"]
        source, _, target = name.partition("_to_")
        for port, rows in zip("xy", np.reshape(wires, (2, order + 1, 2)).tolist(), strict=True):
            encoding = source if target and port == "x" else "boolean"
            tape.inputs.append(Port(port, encoding, 4, tuple(map(tuple, rows))))
        rows = tuple(map(tuple, np.reshape(outputs, (order + 1, 4)).tolist()))
        return tape.pruned(name, Port("out", target or "boolean", 4, rows))

    return circuit


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return functools.cache(lambda order: recorder(tmp_path_factory.mktemp("recorded"), order))


def value(port, wires):
    rows = [sum(wires[k].astype(int) << b for b, k in enumerate(row)) for row in port.wires]
    return sum(rows) % 4 if port.encoding == "arithmetic" else np.bitwise_xor.reduce(rows)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", MEANINGS)
def test_the_written_c_computes_its_function_and_no_probes_learn_anything(recorded, name, order):
    circuit, rng = recorded(order)(name), np.random.default_rng(0)
    free = [k for k, gate in enumerate(circuit.gates) if gate.op in ("input", "random")]
    wires = simulate(circuit, {k: rng.random(500) < 0.5 for k in free})
    x, y = (value(port, wires) for port in circuit.inputs)
    assert (value(circuit.output, wires) == MEANINGS[name](x, y)).all()
    assert leaking_probes(circuit, order) is None


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("boolean_to_arithmetic", "value_barrier(*fresh(m, 1))", "0"),
        ("arithmetic_to_boolean", "out[b].s[s] = value_barrier(x", "out[b].s[0] = value_barrier(x"),
    ],
)
def test_a_fault_in_the_written_c_is_caught(tmp_path, name, old, new):
    copy = shutil.copytree(ROOT / "c_runtime/masking", tmp_path / "masking")
    text = (copy / "conversions.h").read_text()
    (copy / "conversions.h").write_text(text.replace(old, new))
    assert leaking_probes(recorder(tmp_path, 1, copy)(name), 1) is not None

"""Leakage of the Cortex-M4's machine code, in the model of lockstep.py: of each gadget, exactly and
by t-tests, and of whole calls. `make mask-check` runs the long forms."""

import itertools
import re

import numpy as np
import pytest
import unicorn
from device import COMPILERS, GCC, PUBLIC, Firmware, compiled, linked, with_own_flags
from device_traces import BETWEEN, KEY_GENERATION, SIGNING, Campaign, leaking, signed
from dilithium_py.ml_dsa import ML_DSA_44
from emulation import Processor
from lockstep import RAM, Diverged, Machine, Program, limit
from masked import entry_point, inputs, random_secrets, recombined
from support import ROOT, needs, only_quick
from unicorn import arm_const

from galactics.emit.masking import gadgets, thumb
from galactics.emit.schemes import mldsa

pytestmark = needs("clang")
long = pytest.mark.campaign
OUT, IN = RAM, RAM + 0x1000
SHIPPED = mldsa.thumb_gadgets(mldsa.SETS["ml-dsa-44"], 1)
SMALL = {
    "and": gadgets.conjunction(1, 2),
    "chi": gadgets.chi(1),
    "below": gadgets.below(1, 4, 11),
    "remainder": gadgets.remainder(1, 3, 5, 8, 4),
    "to Boolean mod 2^k": gadgets.to_boolean(1, 16),
    "to high bits": gadgets.to_boolean(1, 6, 1),
    "to arithmetic mod q": gadgets.to_arithmetic(1, 3),
}


def symbol(circuit):
    return f"{circuit.name}_order{circuit.order}"


def assembled(scratch, circuit, text=None):
    (scratch / "a.S").write_text(text or thumb.sources([circuit], "")[0])
    return linked(scratch / "image", compiled("clang", scratch / "a.o", scratch / "a.S"))


def pointers(circuit):
    sizes = (4 * len(port.wires) * len(port.wires[0]) for port in circuit.inputs)
    return OUT, *itertools.accumulate(sizes, initial=IN)


def traced(program, circuit, words, name=None):
    """`words` has a column for each trace."""
    machine = Machine(program, words.shape[1], ram_bytes=0x3000)
    machine.write(IN, words)
    machine.call(name or symbol(circuit), *pointers(circuit))
    return machine


def t_test(program, circuit, traces, masked=True, name=None):
    """Every lane of the fixed class has the secret 0. Returns the largest |t| over its limit."""
    rng, parts = np.random.default_rng(1), []
    for first in range(0, traces, 1000):
        secrets = [v * (2 * first >= traces) for v in random_secrets(circuit, 32_000, rng)]
        if circuit.name.startswith("unmask"):  # its result is public, so only the shares differ
            secrets = [0 * values for values in secrets] if masked else secrets
        parts.append(inputs(circuit, secrets, rng, masked).view(np.uint32))
    score = traced(program, circuit, np.hstack(parts), name).score()
    return score.t / limit(score.samples, traces)


def every_case(circuit):
    """For each secret, each of its sharings with each choice of masks, one case to a trace. All the
    lanes of a word are alike, so a Hamming weight is that of one bit, times 32."""
    sizes = [
        1 << len(port.wires[0]) if port.encoding == "boolean" else port.modulus
        for port in circuit.inputs
    ]
    grid = np.indices([*sizes, 1 << len(circuit.random)]).reshape(len(sizes) + 1, -1)
    moduli = [1 if port.encoding == "mask" else port.modulus for port in circuit.inputs]
    for secrets in itertools.product(*map(range, moduli)):
        rows = []
        for port, secret, drawn in zip(circuit.inputs, secrets, grid, strict=False):
            other = (
                secret ^ drawn if port.encoding == "boolean" else (secret - drawn) % port.modulus
            )
            rows += [
                x >> b for x in (drawn, other)[: len(port.wires)] for b in range(len(port.wires[0]))
            ]
        rows += [grid[-1] >> k for k in range(len(circuit.random))]
        yield (np.array(rows) % 2 * (2**32 - 1)).astype(np.uint32)


def exact_leak(image, circuit):
    """Where a sample's distribution differs between two secrets, if it does anywhere."""
    program, (first, *others) = Program(image), every_case(circuit)
    scores = (traced(program, circuit, np.hstack([first, other])).score() for other in others)
    return next((score.place for score in scores if score.t), None)


def without(text, line):
    lines = text.splitlines(keepends=True)
    return "".join(lines[:line] + lines[line + 1 :])


def between_shares(text, circuit):
    """The line between the loads of both shares of a bit, where one follows the other."""
    loads = [
        (k, found[1], int(found[2]))
        for k, line in enumerate(text.splitlines())
        if (found := re.search(r"ldr \w+, \[(\w+), #(\d+)", line))
    ]
    stride = 4 * len(circuit.inputs[0].wires[0])
    return next(
        k - 1
        for (_, base, at), (k, same, next_at) in itertools.pairwise(loads)
        if base == same == "r1" and abs(next_at - at) == stride
    )


@pytest.mark.parametrize("name", SMALL)
def test_every_value_and_transition_is_exactly_independent_of_the_secret(tmp_path, name):
    assert exact_leak(assembled(tmp_path, SMALL[name]), SMALL[name]) is None


def test_the_exact_check_sees_one_missing_separator_of_each_kind(tmp_path):
    circuit, kinds = gadgets.chi(1, 3), set()
    text = thumb.sources([circuit], "")[0]
    for k, line in enumerate(text.splitlines()):
        is_new = line.endswith(thumb.SEPARATES) and line.split()[0] not in kinds
        if is_new and exact_leak(assembled(tmp_path, circuit, without(text, k)), circuit):
            kinds.add(line.split()[0])
    assert kinds == {"ldr", "mov", "str"}


def note(uc, kind, address, size, value, bus):
    loaded = int.from_bytes(uc.mem_read(address, size), "little")
    bus.append((kind, loaded if kind == unicorn.UC_MEM_READ else value % 2**32))


def wire_values(circuit, words):
    places = [w for port in circuit.inputs for row in port.wires for w in row] + circuit.random
    values = dict(zip(places, map(int, words), strict=True))
    definitions = {
        "xor": int.__xor__,
        "and": int.__and__,
        "not": lambda a: a ^ 0xFFFFFFFF,
        "zero": int,
    }
    for wire, gate in enumerate(circuit.gates):
        if wire not in values:
            values[wire] = definitions[gate.op](*(values[arg] for arg in gate.args))
    return values


@pytest.mark.parametrize(
    ("preset", "order"), only_quick([0, 1], [("ml-dsa-44", 1), ("ml-dsa-65", 2), ("ml-dsa-87", 3)])
)
def test_at_full_size_every_transition_is_a_wire_of_the_circuit(tmp_path, preset, order):
    """On random words, in Unicorn. The registers start as zeros. Pointers are left out."""
    names = [getattr(arm_const, f"UC_ARM_REG_R{k}") for k in range(4, 13)]
    circuits, rng = mldsa.thumb_gadgets(mldsa.SETS[preset], order), np.random.default_rng(order)
    image = assembled(tmp_path, None, thumb.sources(list(circuits.values()), "")[0])
    functions = Program(image).image
    for circuit in circuits.values():
        chip, states, bus = Processor("cortex-m4", image), [], [(0, 0)]
        words = rng.integers(
            0, 2**32, (pointers(circuit)[-1] - IN) // 4 + len(circuit.random), "u4"
        )
        chip.machine.mem_write(IN, words.tobytes())
        chip.machine.hook_add(
            unicorn.UC_HOOK_CODE, lambda uc, *_, s=states: s.append(uc.reg_read_batch(names))
        )
        chip.machine.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, note, bus)
        chip.entry = functions.function(symbol(circuit))
        chip.call(*pointers(circuit))
        wires, states = wire_values(circuit, words), np.array(states)
        out = [wires[wire] for row in circuit.output.wires for wire in row]
        assert np.frombuffer(chip.machine.mem_read(OUT, 4 * len(out)), "u4").tolist() == out
        seen = set((states[1:] ^ states[:-1]).ravel().tolist())
        # The first nine words and the last nine are the caller's registers.
        for left_out in (None, unicorn.UC_MEM_READ, unicorn.UC_MEM_WRITE):
            carried = [value for kind, value in bus[10:-9] if kind != left_out]
            seen |= {a ^ b for a, b in itertools.pairwise(carried)}
        assert len(seen) > len(circuit.random)
        assert seen <= {0, *wires.values()}


@pytest.mark.parametrize(
    ("circuit", "meaning"),
    [
        (SHIPPED["CHI"], lambda x: x ^ (~(x >> 1 | x << 4) & (x >> 2 | x << 3)) & 31),
        (SHIPPED["IS_KEPT"], lambda x: x < 15),
        (SHIPPED["REMAINDER"], lambda x: np.where(x < 15, x % 5, 5)),
        (SHIPPED["UNMASK_HIGH_BITS"], lambda x: x),
        (gadgets.below(2, 7, 0b1011000), lambda x: x < 0b1011000),
    ],
    ids=["chi", "is kept", "remainder", "unmask", "below"],
)
def test_the_gadgets_that_only_this_target_has_compute_what_they_say(tmp_path, circuit, meaning):
    x, out = np.arange(256) % circuit.inputs[0].modulus, circuit.output
    words = inputs(circuit, [x], np.random.default_rng(1)).view(np.uint32)
    machine = traced(Program(assembled(tmp_path, circuit)), circuit, words)
    planes = machine.read(OUT, len(out.wires) * len(out.wires[0]))
    assert (recombined(out, planes.view(np.uint8)) == meaning(x)).all()


@pytest.mark.parametrize(
    ("name", "traces"),
    [(name, 2000) for name in SHIPPED] + [pytest.param(n, 100_000, marks=long) for n in SHIPPED],
)
def test_no_gadget_leaks_but_each_does_with_masks_off_or_in_c(tmp_path, name, traces):
    circuit = SHIPPED[name]
    program = Program(assembled(tmp_path, circuit))
    ratio = t_test(program, circuit, traces)
    print(f"\n{name}, {traces} traces: the largest t is {ratio:.2f} of the limit")
    assert ratio < 1 < t_test(program, circuit, 2000, masked=False)
    if not name.startswith("UNMASK"):
        (tmp_path / "c.c").write_text(gadgets.header([circuit]) + entry_point(circuit))
        c = compiled("clang", tmp_path / "c.o", tmp_path / "c.c", f"-I{ROOT}/c_runtime/masking")
        assert t_test(Program(linked(tmp_path / "c", c)), circuit, 2000, name="run") > 1


def test_the_t_test_sees_one_missing_separator(tmp_path):
    circuit = SHIPPED["BELOW_Z_LIMIT"]
    text = thumb.sources([circuit], "")[0]
    image = assembled(tmp_path, circuit, without(text, between_shares(text, circuit)))
    assert t_test(Program(image), circuit, 2000) > 1


BUILDS = list(itertools.product(COMPILERS, ["-O2", "-Os"]))


@pytest.mark.parametrize(
    ("cc", "flags", "traces"),
    [pytest.param(GCC, "-O2", 400, marks=needs(GCC))]
    + [pytest.param(cc, flags, 10_000, marks=[long, needs(cc)]) for cc, flags in BUILDS],
)
def test_no_stage_of_a_signature_leaks_but_each_does_with_masks_off(tmp_path, cc, flags, traces):
    firmware = Firmware(tmp_path, 44, 1, cc, flags)
    campaign = signed(firmware, traces)
    assert set(campaign.scores) == {*SIGNING, BETWEEN}
    assert leaking(campaign) == set()
    assert leaking(signed(firmware, 100, masked=False)) >= set(SIGNING)


@long
@pytest.mark.parametrize("cc", [pytest.param(cc, marks=needs(cc)) for cc in COMPILERS])
def test_nor_does_key_generation_from_shares(tmp_path, cc):
    firmware = Firmware(tmp_path, 44, 1, cc)
    for traces, masked in ((10_000, True), (100, False)):
        campaign = Campaign(firmware, traces, KEY_GENERATION, masked)
        campaign.keypair(bytes(32))
        assert campaign.output(PUBLIC, 1312) == ML_DSA_44._keygen_internal(bytes(32))[0]
        assert leaking(campaign) == (set() if masked else {*KEY_GENERATION, BETWEEN})


def test_one_missing_separator_shows_in_its_stage_and_no_other(tmp_path):
    def edit(files):
        text = files["src/gadgets1.S"]
        start = text.index(f"_{symbol(SHIPPED['BELOW_Z_LIMIT'])}:")
        rest = without(text[start:], between_shares(text[start:], SHIPPED["BELOW_Z_LIMIT"]))
        return files | {"src/gadgets1.S": text[:start] + rest}

    assert leaking(signed(Firmware(tmp_path, 44, 1, "clang", edit=edit), 200)) == {
        "reveal_is_short"
    }


@long
def test_share_by_share_code_leaks_without_its_separation(tmp_path):
    def edit(files):
        return files | {"src/separate.S": files["src/separate.S"].replace(":\n", ":\n    bx lr\n")}

    assert leaking(signed(Firmware(tmp_path, 44, 1, "clang", edit=edit), 2000))


@long
@needs(GCC)
def test_nor_does_a_renewal_in_place_which_takes_the_lock(tmp_path):
    assert leaking(signed(Firmware(tmp_path, 44, 1, GCC), 1000, in_place=True)) == set()


@long
@pytest.mark.parametrize("cc", [pytest.param(cc, marks=needs(cc)) for cc in COMPILERS])
@pytest.mark.parametrize("level", ["-Og", "-O1", "-O3"])
def test_no_other_level_that_another_build_system_may_use_leaks(tmp_path, cc, level):
    firmware = Firmware(tmp_path, 44, 1, cc, level, edit=with_own_flags)
    assert leaking(signed(firmware, 1000)) == set()


@pytest.mark.parametrize("body", ["if (*in & 1) *out = 1;", "*out = in[*in & 1];"])
def test_the_tracer_refuses_a_branch_or_an_address_that_varies(tmp_path, body):
    (tmp_path / "a.c").write_text(f"void f(volatile int *out, volatile int *in) {{ {body} }}")
    machine = Machine(
        Program(
            linked(tmp_path / "a", compiled("clang", tmp_path / "a.o", tmp_path / "a.c", "-O0"))
        ),
        4,
    )
    machine.write(IN, np.arange(4, dtype=np.uint32)[None])
    with pytest.raises(Diverged, match="f\\+"):
        machine.call("f", OUT, IN)

"""What `constant-time` takes each instruction to do, against what a processor does.

An instruction is run twice, with some bytes of one register changed. Whatever then differs must be
secret in the analysis, and whatever the analysis knows must be right.
"""

import random
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
from processors import DATA, RV32, AArch64, Native, Thumb

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.architectures import ARCHITECTURES
from galactics.verify.timing.flow import Flow
from galactics.verify.timing.instruction import Node
from galactics.verify.timing.state import PUBLIC, SECRET, State, is_private

CPU = Path("/proc/cpuinfo")
native = pytest.mark.skipif(not CPU.exists() or "avx2" not in CPU.read_text(), reason="needs AVX2")

# What the harnesses cannot hold, and what the manuals leave undefined or unpredictable.
ARM = r"\b(pc|lr|w?sp|[xw]30)\b|^(ms?r|mrs|cps|set|srs|rfe|wf|m[cr]|hvc|smc|sys|[di]c|tlb|at |adr)"
WRITES_ITS_BASE = (
    r"|^(ld|st)\S* ([^\[]*,)? ?[rwx](?P<n>\d+),(.*\[[rx](?P=n)\b.*(!|\],)|.*\b[rwx](?P=n),)"
)
LEFT_OUT = {
    Native: r"^(j|call|i?ret|push|pop(?!cnt)|enter|leave|loop|int|sys|f|std|wr|v?ldmx|xbegin"
    r"|l[fgs]s|(mov|cmp)s[bwdq](\.| [bwdq])|stos|lods|scas|ins[bwd]|outs|mwait|monitor|vmm?call"
    r"|clzero|incssp|v?maskmov[dq]|bs[fr]|bswap e|sh[lr]d (word|.x))|\[(?!rsi\])"
    r"|\b([re]?(sp|bp|di)|[xy]mm[4-7]|(mm|st|k|bnd|[cd]?r)\d+\w?|[c-gs]s|e?si|(?<!\[)rsi)l?\b",
    AArch64: ARM + WRITES_ITS_BASE,
    Thumb: ARM + WRITES_ITS_BASE + r"|^stmia (?P<base>r\d),.*(?P=base)|d31,d0"
    r"|\[0x|^vmov (?P<twice>r\d+),(?P=twice),",
    RV32: r"\b(ra|sp|gp|tp)\b|^(csr|auipc)",
}
UNDEFINED_FLAGS = {
    "CF": "i?div",
    "ZF": "i?div|i?mul",
    "OF": "i?div|r[oc][lr]|s[ah][lr]|[tl]zcnt|bt",
    "SF": "i?div|i?mul|[tl]zcnt|bt|bextr",
    "PF": "i?div|i?mul|[tl]zcnt|bt|bextr|bls|bzhi|andn",
}


class Bench:
    def __init__(self, kind, folder):
        self.processor, self.code, self.draw, self.runs = kind(folder), {}, random.Random(0), 0
        image = SimpleNamespace(architecture=ARCHITECTURES[kind.machine], sections=[], outside={})
        image.fixed = lambda address, size: self.code.get(address, b"")[:size]
        self.flow, self.address = Flow(image, 1), 0
        names = (*kind.general, *kind.vectors, *dict(kind.flags))
        self.places = {name: self.flow.decoder.registers[name] for name in names}
        self.places["memory"] = Node("ram", kind.memory.start, len(kind.memory))

    def decoded(self, code, count=1):
        """At a new address each time, since Ghidra and the emulator remember the last."""
        self.address += 32
        self.code, found = {self.address + k: code[k:] + bytes(32) for k in range(len(code))}, []
        for _ in range(count):
            found.append(self.flow.decoder.at(found[-1].end if found else self.address))
        return found

    def value(self, name):
        size, draw = self.places[name].size, self.draw
        if size == 1:
            return bytes([draw.getrandbits(1)])
        edges = bytes(draw.choices([0, 0, 1, 127, 128, 255], k=size))
        small = bytes([draw.randrange(70)]) + bytes(size - 1)
        return draw.choice([draw.randbytes(size), draw.randbytes(size), edges, small, bytes(size)])

    def faults(self, instructions, rounds):
        text, registers = " ".join(each.text for each in instructions), self.flow.decoder.registers
        nodes = [n for each in instructions for s in each.steps for n in (*s.inputs, s.output) if n]
        words = re.findall(r"\w+", re.sub(r"\bv(?=\d)", "q", text))
        nodes += filter(None, (registers.get(w) or registers.get(w.upper()) for w in words))
        starts = {node.offset for node in nodes if node.space == "register"}
        used = [n for n, p in self.places.items() if starts & {*range(p.offset, p.offset + p.size)}]
        found = re.search(r"(?:[\[(]|(?:ld|st)m\S* )([a-z]\w+)(?:, ?([rxw]\d+))?", text)
        address = dict(zip(found.groups(), (DATA, 8), strict=True)) if found else {}
        address = {name.replace("w", "x"): at for name, at in address.items() if name}
        secrets = [name for name in (*used, *["memory"] * bool(found)) if name not in address]
        rest = {name: self.value(name) for name in self.places}
        for secret in secrets * rounds:
            state = rest | {name: self.value(name) for name in secrets}
            for name in address.keys() & state.keys():
                state[name] = address[name].to_bytes(len(state[name]), "little")
            yield from (f"{text}: {fault}" for fault in self._trial(instructions, state, secret))

    def _trial(self, instructions, state, secret):
        size, flow = len(state[secret]), self.flow
        near = DATA - self.processor.memory.start + self.draw.randrange(8)
        start = self.draw.choice([self.draw.randrange(size), near][: 1 + (secret == "memory")])
        span = self.draw.choice([range(size), range(1), range(start, start + 1)])
        change = self.draw.randbytes(size) if size > 1 else b"\1"
        other = bytes(b ^ change[k] * (k in span) for k, b in enumerate(state[secret]))
        flow._state, flow.leaks = State(flow.layout, {}, {}), set()
        for name in flow.machine.cleared:
            flow._set(name, 0)
        if isinstance(self.processor, Native):
            flow._set("RSI", DATA)
        for name, node in self.places.items():
            hidden = span if name == secret else ()
            flow._write(node, [SECRET if k in hidden else b for k, b in enumerate(state[name])])
        for flow._current in instructions:
            flow._temporaries.clear()
            if flow._execute(flow._current, 0) != flow._current.end or flow.leaks:
                return
        first, last = instructions[0].address, instructions[-1].end
        code = self.code[first][: last - first]
        a, b = (self.processor.run(code, first, s) for s in (state, state | {secret: other}))
        self.runs += bool(a and b)
        for name, node in self.places.items() if a and b else ():
            if not re.match(UNDEFINED_FLAGS.get(name, "$"), flow._current.mnemonic):
                for ours, x, y in zip(flow._read(node), a[name], b[name], strict=True):
                    if (x != y and not is_private(ours)) or x != ours < PUBLIC:
                        yield f"{name} {'depends on ' + secret if x != y else 'is wrong'}"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return cache(lambda kind: Bench(kind, tmp_path_factory.mktemp("processor")))


@pytest.mark.parametrize("count", [1500, pytest.param(400_000, marks=pytest.mark.campaign)])
@pytest.mark.parametrize("kind", [pytest.param(Native, marks=native), AArch64, Thumb, RV32])
def test_random_instructions(bench, kind, count):
    own, seen, faults = bench(kind), Counter(), set()
    own.draw, own.runs = random.Random(count), 0
    for code in islice(kind.encodings(own.draw), count):
        try:
            (found,) = own.decoded(code)
            form, before = re.sub(r"-?0x\w+|(?<=[a-z])\d+\b", "", found.text), own.runs
            if seen[form] < 8 and not re.search(LEFT_OUT[kind], found.text):
                faults.update(own.faults([found], 1 if count < 10_000 else 4))
                seen[form] += 4 if own.runs > before else 1  # the processor may refuse a prefix
        except Unsupported:
            pass
    assert not faults, "\n".join(sorted(faults))
    assert own.runs > 100


ERRATA = {
    "vpextrw to memory": (Native, "c4e379150601"),
    "extractps to memory": (Native, "660f3a170601"),
    "psllq by a register": (Native, "660ff3c3"),
    "vaddss": (Native, "c5ea58c3"),
    "vmovd": (Native, "c5f97ec3"),
    "vpsrlq": (Native, "c5f973d303"),
    "vpextrb of a high lane": (Native, "c4e379140609"),
    "ldpsw": (AArch64, "4074c168"),
    "ldursb": (AArch64, "e040c038"),
    "eor3": (AArch64, "820405ce"),
    "udot": (AArch64, "e194886e"),
    "ld1 of half a vector": (AArch64, "2070400c"),
    "ands with a shift": (Thumb, "11ea0340"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[native] * (kind is Native)) for n, (kind, _) in ERRATA.items()]
)
def test_what_was_corrected(bench, name):
    own, code = bench(ERRATA[name][0]), bytes.fromhex(ERRATA[name][1])
    own.draw, own.runs = random.Random(0), 0
    assert (list(own.faults(own.decoded(code), 20)), own.runs > 10) == ([], True)


def test_a_missing_step_is_caught(bench):
    own = bench(RV32)
    (add,) = own.decoded(bytes.fromhex("3385c500"))
    assert "add a0,a1,a2: a0 depends on a2" in own.faults([replace(add, steps=())], 5)


def test_it_blocks(bench):
    """Three kinds of instruction, two of which would set the flags outside a block."""
    own, draw = bench(Thumb), random.Random(0)
    own.runs = 0
    for _ in range(40):
        mask = draw.randrange(1, 16)
        count = 5 - (mask & -mask).bit_length()
        body = [
            draw.choice([0x1800, 0x4040, 0x4280]) | draw.getrandbits(6) for _ in range(count + 1)
        ]
        halves = [0xBF00 | draw.randrange(14) << 4 | mask, *body]
        block = own.decoded(b"".join(half.to_bytes(2, "little") for half in halves), count + 2)
        assert list(own.faults(block, 1)) == []
    assert own.runs > 100


def test_a_call_of_arm_code_leaves_the_rest_thumb(bench):
    own = bench(Thumb)
    assert own.decoded(bytes.fromhex("00f002e8"))[0].mnemonic == "blx"
    assert own.decoded(bytes.fromhex("11f01007"))[0].mnemonic == "ands"


@pytest.mark.parametrize("code", ["aeecf6da", "80ec1e1a"])
def test_a_list_of_registers_that_would_crash_the_decoder_is_refused(bench, code):
    with pytest.raises(Unsupported, match="not known"):
        bench(Thumb).decoded(bytes.fromhex(code))

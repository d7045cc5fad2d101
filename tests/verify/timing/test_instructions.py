"""What `constant-time` takes each instruction to do, against what a processor does."""

import random
import re
import subprocess
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice, product
from pathlib import Path
from types import SimpleNamespace

import pypcode
import pytest
from elftools.elf.elffile import ELFFile
from instruction_bench import UNDEFINED_FLAGS, Bench
from processors import HAS_AVX2, HAS_AVX512, RV32, RV64, AArch64, Native, Thumb

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing import values
from galactics.verify.timing.architectures import ARCHITECTURES
from galactics.verify.timing.pcode import Decoder

native = pytest.mark.skipif(not HAS_AVX2, reason="needs AVX2")
avx512 = pytest.mark.skipif(not HAS_AVX512, reason="needs AVX-512")
long = pytest.mark.campaign
each_processor = pytest.mark.parametrize(
    "kind", [pytest.param(Native, marks=native), AArch64, Thumb, RV32, RV64]
)

# What the harnesses cannot hold, and what the manuals leave undefined or unpredictable.
ARM = r"\b(pc|lr|w?sp|[xw]30)\b|^(ms?r|mrs|cps|set|srs|rfe|wf|m[cr]|hvc|smc|sys|[di]c|tlb|at |adr)"
WRITES_ITS_BASE = (
    r"|^(ld|st)\S* ([^\[]*,)? ?[rwx](?P<n>\d+),(.*\[[rx](?P=n)\b.*(!|\],)|.*\b[rwx](?P=n),)"
)
RISC_V = r"\b(ra|sp|gp|tp)\b|^(csr|auipc)"
LEFT_OUT = {
    Native: r"^(j|call|i?ret|push|pop(?!cnt)|enter|leave|loop|int|sys|f|std|wr|v?ldmx|xbegin"
    r"|l[fgs]s|(mov|cmp)s[bwdq](\.| [bwdq])|stos|lods|scas|ins[bwd]|outs|mwait|monitor|vmm?call"
    r"|clzero|incssp|v?maskmov[dq]|bs[fr]|bswap e|sh[lr]d (word|.x))|\[(?!rsi( \+ -?0x\w\w?)?\])"
    r"|\b([re]?(sp|bp|di)|[xyz]mm([4-9]|1[0-5]|[23]\d)|(mm|st|k|bnd|[cd]?r)\d+\w?|[c-gs]s|e?si|(?<!\[)rsi)l?\b",
    AArch64: ARM + WRITES_ITS_BASE,
    Thumb: ARM + WRITES_ITS_BASE + r"|^stmia (?P<base>r\d),.*(?P=base)|d31,d0"
    r"|\[0x|^vmov (?P<twice>r\d+),(?P=twice),",
    RV32: RISC_V,
    RV64: RISC_V,
}


@pytest.fixture(scope="module")
def benches(tmp_path_factory):
    return cache(lambda kind: Bench(kind, tmp_path_factory.mktemp("processor")))


@pytest.fixture
def bench(benches):
    return lambda kind: benches(kind).restart(0)


def decodable(own, count):
    """The bytes and the meaning of those among so many encodings that can be compared."""
    kind = type(own.processor)
    for code in islice(kind.encodings(own.draw), count):
        with suppress(Unsupported):
            (found,) = own.decoded(code)
            if not re.search(LEFT_OUT[kind], found.text):
                yield code[: found.end - found.address], found


@pytest.mark.parametrize("count", [600, pytest.param(100_000, marks=long)])
@each_processor
def test_random_instructions(bench, kind, count):
    own, seen, faults = bench(kind).restart(count), Counter(), set()
    for _, found in decodable(own, count):
        form, before = re.sub(r"-?0x\w+|(?<=[a-z])\d+\b", "", found.text), own.runs
        if seen[form] < 8:
            with suppress(Unsupported):
                faults.update(own.faults([found], 1 if count < 10_000 else 3))
            seen[form] += 4 if own.runs > before else 1  # the processor may refuse a prefix
    assert not faults, "\n".join(sorted(faults))
    assert own.runs > 100


@pytest.mark.parametrize("count", [40, pytest.param(2500, marks=long)])
@each_processor
def test_random_runs_of_integer_instructions(bench, kind, count):
    """Each reads what the one before wrote, so that forms and comparisons are built upon."""
    own, pool, faults = bench(kind).restart(count), [], set()
    for code, found in decodable(own, 1000 + 4 * count):
        reads = own.named(node for step in found.steps for node in step.inputs)
        writes = own.named(step.output for step in found.steps)
        is_plain = not any(step.op in ("LOAD", "STORE", "MIX", "EFFECT") for step in found.steps)
        is_plain &= not found.transfer and (reads | writes).isdisjoint(kind.vectors)
        if is_plain and writes and not re.search(r"[\[(]", found.text):
            pool.append((code, reads, writes, found.mnemonic))
    undefined = re.compile("|".join(UNDEFINED_FLAGS.values()))
    pool = [each for each in pool if kind is not Native or not undefined.match(each[3])]
    for _ in range(count):
        run = [own.draw.choice(pool)]
        for _ in range(own.draw.randint(1, 3)):
            run.append(own.draw.choice([each for each in pool if each[1] & run[-1][2]] or pool))
        with suppress(Unsupported):
            faults.update(own.faults(own.decoded(b"".join(each[0] for each in run), len(run)), 1))
    assert not faults, "\n".join(sorted(faults))
    assert {values.Form, values.Public} <= own.kinds


def assembled(folder, lines):
    """The bytes of each line of x86-64, followed by padding."""
    text = "".join(f"{line}\n.balign 16\n" for line in lines)
    (folder / "lines.s").write_text(f".intel_syntax noprefix\n{text}")
    subprocess.run(["cc", "-c", "lines.s"], cwd=folder, check=True)
    with (folder / "lines.o").open("rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    return [code[16 * k : 16 * k + 16] for k in range(len(lines))]


def expanded(patterns):
    """Each (a|b) is a choice."""
    for pattern in patterns.strip().splitlines():
        choices = (part.split("|") for part in re.split(r"[()]", pattern.strip()))
        yield from map("".join, product(*choices))


def of_widths(letters, patterns):
    """W stands for the letter of a vector's width."""
    return [line.replace("Wmm", f"{letter}mm") for line in expanded(patterns) for letter in letters]


DEFINED = of_widths(
    "xy",
    """
    (vpcmpeq|vpsub|vpcmpgt)(b|w|d|q) Wmm1, Wmm2, Wmm2
    (vpxor|vxorps|vxorpd) Wmm1, Wmm2, Wmm2
    vmov(dqa|dqu|aps|upd) (Wmm1, Wmm2|Wmm1, [rsi+32]|[rsi-32], Wmm2)
    (vpunpcklqdq|vpunpckhqdq|vpaddq|vpsubq|vpand) Wmm1, Wmm(1|2), (Wmm1|Wmm3|[rsi+8])
    vmovddup Wmm1, (Wmm2|[rsi])
    """,
) + of_widths(
    "x",
    """
    vmovd (xmm1, eax|eax, xmm1|xmm1, [rsi]|[rsi], xmm1)
    vmovq (xmm1, rax|rax, xmm1|xmm1, xmm2|xmm1, [rsi]|[rsi], xmm1)
    vmov(l|h)p(s|d) ([rsi], xmm1|xmm1, xmm2, [rsi])
    vpinsrd xmm1, xmm(1|2), (eax|[rsi]), (0|3|6)
    vpinsrq xmm1, xmm(1|2), (rax|[rsi]), (0|1|3)
    vpermq ymm1, (ymm1|ymm2|[rsi]), (0x1b|0xd8)
    """,
)
AVX512 = [
    *of_widths(
        "xyz",
        """
        vmov(dqa32|dqa64|dqu8|dqu16|dqu32|dqu64|aps|apd|ups|upd) (Wmm17, Wmm2|Wmm1, Wmm18)
        vmov(dqa32|dqa64|dqu8|dqu16|dqu32|dqu64|aps|apd|ups|upd) (Wmm17, [rsi+64]|[rsi-64], Wmm18)
        vp(add|sub|xor|or|and|andn|rolv|rorv)(d|q) Wmm17, Wmm18, (Wmm18|Wmm3|[rsi+64])
        vp(add|sub|xor|or|and|andn|rolv|rorv)d Wmm1, Wmm18, dword bcst [rsi+8]
        vp(add|sub|xor|or|and|andn|rolv|rorv)q Wmm1, Wmm18, qword bcst [rsi+8]
        vp(rol|ror|sll|srl)(d|q) Wmm17, (Wmm2|Wmm18|[rsi+64]), 7
        vp(rol|ror|sll|srl)(d Wmm17, dword|q Wmm17, qword) bcst [rsi+8], 7
        vp(sll|srl)(d|q) Wmm17, Wmm2, (xmm19|[rsi+16])
        vpternlog(d|q) Wmm17, Wmm2, (Wmm19|[rsi+64]), 0x96
        vpternlog(d Wmm1, Wmm2, dword|q Wmm1, Wmm2, qword) bcst [rsi+8], 0xd2
        vpbroadcast(d Wmm17, eax|q Wmm17, rax)
        vpbroadcast(d|q) Wmm17, (xmm18|[rsi+8])
        vpunpck(l|h)(dq|qdq) Wmm17, Wmm2, (Wmm19|[rsi+64])
        vpunpck(l|h)(dq Wmm17, Wmm2, dword|qdq Wmm17, Wmm2, qword) bcst [rsi+8]
        """,
    ),
    *of_widths(
        "yz",
        """
        vextracti(32x4|64x2) (xmm17|xmm1), Wmm18, (0|1|3)
        vinserti(32x4|64x2) Wmm17, Wmm18, xmm19, (0|1|3)
        """,
    ),
    *expanded(
        """
        vextracti(32x8|64x4) (ymm17|ymm1), zmm18, (0|1)
        vinserti(32x8|64x4) zmm17, zmm18, ymm19, (0|1)
        vmovd (xmm17, eax|eax, xmm17|xmm17, [rsi+8]|[rsi+8], xmm17)
        vmovq (xmm17, rax|rax, xmm17|xmm17, xmm18|xmm17, [rsi+8]|[rsi+8], xmm17)
        vpinsr(d xmm17, xmm18, eax|q xmm17, xmm18, rax), (0|1)
        vpinsr(d|q) xmm17, xmm18, [rsi+8], (0|1)
        vpextr(d eax|q rax), xmm17, (0|1)
        """
    ),
]


@pytest.mark.parametrize(
    ("lines", "rounds"),
    [
        pytest.param(DEFINED[::3], 1, marks=native, id="AVX2"),
        pytest.param(DEFINED, 8, marks=[native, long], id="all of AVX2"),
        pytest.param(AVX512[::7], 1, marks=avx512, id="AVX-512"),
        pytest.param(AVX512, 6, marks=[avx512, long], id="all of AVX-512"),
    ],
)
def test_the_vector_instructions_that_are_defined_or_allowed(bench, tmp_path, lines, rounds):
    own, faults = bench(Native), set()
    for line, code in zip(lines, assembled(tmp_path, lines), strict=True):
        before = own.runs
        try:
            faults.update(own.faults(own.decoded(code), rounds))
        except Unsupported as refusal:
            faults.add(f"{line}: {refusal}")
        if own.runs == before:
            faults.add(f"{line}: it was never compared")
    assert not faults, "\n".join(sorted(faults))


MASKED = [
    *expanded(
        """
        vpgather(dd|qq) (xmm1, [rsi+xmm2*4+8], xmm3|ymm1, [rsi+ymm2*8-8], ymm3)
        vpgatherdq (xmm1, [rsi+xmm2*8], xmm3|ymm1, [rsi+xmm2], ymm3)
        vpgatherqd xmm1, [rsi+(x|y)mm2*2+16], xmm3
        vpmaskmov(d|q) (xmm1, xmm3, [rsi]|ymm1, ymm3, [rsi+8]|ymm3, ymm3, [rsi-8])
        vpmaskmov(d|q) ([rsi], xmm3, xmm1|[rsi+8], ymm3, ymm1)
        """
    )
]


@native
def test_gathers_and_masked_moves(bench, tmp_path):
    own, faults = bench(Native), set()
    size = 64 if HAS_AVX512 else 32
    for line, code in zip(MASKED, assembled(tmp_path, MASKED), strict=True):
        unit, before = 8 if line.startswith("vpgatherq") else 4, own.runs

        def indices(unit=unit):
            lanes = (own.draw.randrange(-8, 16) for _ in range(size // unit))
            return {
                Native.vectors[2]: b"".join(k.to_bytes(unit, "little", signed=True) for k in lanes)
            }

        faults.update(own.faults(own.decoded(code), 2, indices))
        if own.runs == before:
            faults.add(f"{line}: it was never compared")
    assert not faults, "\n".join(sorted(faults))


@native
@pytest.mark.parametrize(
    "line",
    [
        "vpaddd zmm1{k1}, zmm2, zmm3",
        "vmovdqu32 zmm1{k1}{z}, [rsi]",
        "vmovdqu32 [rsi]{k1}, zmm1",
        "vpgatherdd zmm1{k1}, [rsi+zmm2]",
        "vpscatterdd [rsi+zmm2]{k1}, zmm1",
        "vextracti32x4 [rsi+16], ymm18, 1",
        "vinserti64x4 zmm1, zmm2, [rsi+32], 1",
        "vpextrd [rsi+8], xmm17, 1",
        "lahf",
        "vpcompressd [rsi], zmm1",
        "vpgatherdd ymm1, [esi+ymm2], ymm3",
        "vpgatherdd ymm1, fs:[rsi+ymm2], ymm3",
        "vgatherdps ymm1, [rsi+ymm2], ymm3",
        "maskmovdqu xmm1, xmm2",
    ],
)
def test_what_is_not_modelled_rightly_is_refused(bench, tmp_path, line):
    with pytest.raises(Unsupported):
        bench(Native).decoded(*assembled(tmp_path, [line]))


ERRATA = {
    "vpextrw to memory": (Native, "c4e379150601"),
    "extractps to memory": (Native, "660f3a170601"),
    "psllq by a register": (Native, "660ff3c3"),
    "vaddss": (Native, "c5ea58c3"),
    "vmovd": (Native, "c5f97ec3"),
    "vpsrlq": (Native, "c5f973d303"),
    "vpextrb of a high lane": (Native, "c4e379140609"),
    "lzcnt": (Native, "f3480fbdc3"),
    "vinserti128": (Native, "c4e37d38d931"),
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
    assert list(own.faults(own.decoded(code), 10)) == []
    assert own.runs > 10


def test_a_missing_step_is_caught(bench):
    own = bench(RV32)
    (add,) = own.decoded(bytes.fromhex("3385c500"))
    assert "add a0,a1,a2: a0 depends on a2" in own.faults([replace(add, steps=())], 5)


def test_a_wrong_bound_is_caught(bench):
    own = bench(RV32)
    (less,) = own.decoded(bytes.fromhex("33b5c500"))
    steps = [step._replace(op=step.op.replace("LESS", "SLESS")) for step in less.steps]
    faults = own.faults([replace(less, steps=steps)], 20)
    assert "sltu a0,a1,a2: a0 is wrong for bounded inputs" in faults


def test_a_condition_made_of_three_comparisons_keeps_every_case(bench):
    """subs w7, w2, #57; ccmp w1, #0, #0, ls"""
    own = bench(AArch64)
    assert list(own.faults(own.decoded(bytes.fromhex("47e40071 2098407a"), 2), 60)) == []


def test_it_blocks(bench):
    """Three kinds of instruction, two of which would set the flags outside a block."""
    own, draw = bench(Thumb), random.Random(0)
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


@pytest.mark.parametrize(
    ("kind", "code"), [(Thumb, "aeecf6da"), (Thumb, "80ec1e1a"), (AArch64, "84f8820f")]
)
def test_what_would_crash_the_decoder_is_refused(bench, kind, code):
    with pytest.raises(Unsupported, match="not known"):
        bench(kind).decoded(bytes.fromhex(code))


def test_only_arms_description_has_state_so_the_others_can_be_shared_between_images():
    folders = Path(pypcode.__file__).with_name("processors")

    def has_state(processor):
        files = [*(folders / processor).rglob("*.sinc"), *(folders / processor).rglob("*.slaspec")]
        assert files
        return any(b"globalset" in file.read_bytes() for file in files)

    for each in ARCHITECTURES.values():
        assert has_state(each.language.split(":")[0]) == each.thumb


@pytest.mark.parametrize(
    ("kind", "xor", "divide"),
    [
        (Native, "4831c8", "48f7f1"),
        (AArch64, "000001ca", "0008c19a"),
        (RV32, "3345b500", "3355b502"),
        (RV64, "3345b500", "3355b502"),
    ],
)
def test_a_shared_context_forgets_what_another_image_had_at_an_address(kind, xor, divide):
    """Ghidra keeps instructions by their address. A stale one would hide this division."""

    def divides(code):
        image = SimpleNamespace(
            architecture=ARCHITECTURES[kind.machine],
            fixed=lambda _, size: bytes.fromhex(code).ljust(size, b"\0"),
        )
        found = Decoder(image).at(4096)
        return "div" in found.mnemonic, any(step.op == "INT_DIV" for step in found.steps)

    assert divides(xor) == (False, False)
    assert divides(divide) == (True, True)

"""`galactics constant-time`, on what gcc and clang make for five processors."""

import shutil
import subprocess
import sys

import pytest
from support import ROOT, TARGETS, cli, cli_json

import galactics

long = pytest.mark.campaign
CLANG = [sys.executable, "-m", "ziglang", "cc", "-g0", "-fno-sanitize=all", "-target"]
COMPILERS = {
    "clang x86-64": [*CLANG, "x86_64-linux-gnu"],
    "clang AArch64": [*CLANG, "aarch64-linux-gnu"],
    "clang Thumb-2": [*CLANG, "thumb-freestanding-eabi", "-mcpu=cortex_m4"],
    "clang RV32": [*CLANG, "riscv32-freestanding", "-mcpu=generic_rv32+m+c"],
    "gcc x86-64": ["x86_64-linux-gnu-gcc", "-fstack-protector-all", "-fcf-protection"],
    "gcc AArch64": ["aarch64-linux-gnu-gcc"],
    "gcc Thumb-2": ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb"],
    "gcc RV32": ["riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32"],
    "clang RV64": [*CLANG, "riscv64-freestanding", "-mcpu=generic_rv64+m+c", "-mcmodel=medany"],
}
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
QUICK = ["gcc Thumb-2", "clang RV64"]
LEAKS = ROOT / "tests/c/leaks.c"


def build(folder, compiler, source, *flags):
    if not shutil.which(COMPILERS[compiler][0]):
        pytest.skip(f"needs {COMPILERS[compiler][0]}")
    output, mode = folder / "code", [] if "-shared" in flags else ["-c"]
    subprocess.run(
        [*COMPILERS[compiler], "-ffreestanding", *flags, *mode, source, "-o", output], check=True
    )
    return output


def is_narrow(compiler):
    return compiler.endswith(("Thumb-2", "RV32"))


def kinds(path, symbol, **options):
    found = galactics.constant_time(path, symbol, **options)
    return found.verdict, {finding.kind for finding in (*found.findings, *found.not_followed)}


@long
@pytest.mark.parametrize(
    ("compiler", "target", "level"),
    [
        (compiler, target, level)
        for compiler in COMPILERS
        for target in TARGETS
        for level in LEVELS
        if not (target == "int128" and is_narrow(compiler))
    ],
)
def test_exp_and_cosh_hold(generated, tmp_path, compiler, target, level):
    path = build(tmp_path, compiler, generated(target=target) / "g.c", level)
    for symbol in ("g_exp", "g_cosh"):
        found = galactics.constant_time(path, symbol, public=[2], wide=[1] * is_narrow(compiler))
        assert found.verdict == "holds"
        assert (*found.findings, *found.not_followed, *found.declassified) == ()
        if target == "avx2":
            assert kinds(path, f"{symbol}_batch", public=[1, 2, 3, 4]) == ("holds", set())


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        *(
            pytest.param(
                compiler,
                [level],
                marks=[] if level == "-O2" and compiler in QUICK else long,
            )
            for compiler in COMPILERS
            for level in LEVELS
        ),
        ("gcc x86-64", ["-O3", "-mavx2", "-shared", "-fPIC"]),
        pytest.param("clang AArch64", ["-O2", "-shared", "-fPIC", "-nostdlib"], marks=long),
    ],
    ids=str,
)
def test_each_kind_of_leak_is_caught_and_clean_code_is_not(tmp_path, compiler, flags):
    path, wide = build(tmp_path, compiler, LEAKS, *flags), [2] * is_narrow(compiler)
    for symbol, kind, public in (
        ("leak_branch", "branch", []),
        ("leak_address", "address", []),
        ("leak_division", "division", []),
        ("leak_floating", "floating point", []),
        ("leak_pointed_to", "address", [1]),
        ("leak_global", "address", []),
        ("leak_late", "address", [2]),
        ("accumulate", "branch", [1, 2]),
    ):
        verdict, found = kinds(path, symbol, public=public)
        assert (symbol, verdict, kind in found) == (symbol, "fails", True)
    assert kinds(path, "by_last", public=range(1, 9), wide=wide) == ("fails", {"address"})
    assert kinds(path, "by_last", public=[9], wide=wide) == ("holds", set())
    assert kinds(path, "scan") == ("holds", set())
    assert kinds(path, "accumulate", public=[1, 2, 3]) == ("holds", set())
    assert kinds(path, "leak_branch", public=[1]) == ("holds", set())
    assert kinds(path, "not_here") == ("undecided", {"not followed"})
    assert kinds(path, "through_pointer", public=[1]) == ("undecided", {"not followed"})


def test_a_branch_that_only_the_compiler_brings_in_is_named(tmp_path):
    assert kinds(build(tmp_path, "clang RV32", LEAKS, "-O0"), "select_by_mask")[0] == "holds"
    path = build(tmp_path, "clang RV32", LEAKS, "-O2")
    status, found = cli_json("constant-time", path, "--symbol", "select_by_mask")
    (finding,) = found["findings"]
    assert (status, finding["kind"], finding["function"]) == (1, "branch", "select_by_mask")
    assert "beq" in finding["instruction"] or "bne" in finding["instruction"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("test %edi, %edi; cmovz %rsi, %rax; bsr %rdi, %rdx", ("holds", set())),
        (
            "xor %eax, %eax; mov $8, %ecx; test %edi, %edi; cmovz %ecx, %eax; mov (%rsp,%rax), %al",
            ("fails", {"address"}),
        ),
        ("mov %rdi, %rcx; mov %rsi, %rdi; rep stosb", ("fails", {"branch"})),
        ("vmovq %rdi, %xmm1; vpgatherdd %ymm2, (%rsi,%ymm1,4), %ymm0", ("fails", {"address"})),
        ("vmovq %rdi, %xmm1; vdivps %ymm1, %ymm1, %ymm0", ("fails", {"floating point"})),
        (
            "vmovq %rdi, %xmm1; vpxor %ymm0, %ymm0, %ymm0; vpcmpeqd %ymm1, %ymm0, %ymm0;"
            "vpmovmskb %ymm0, %eax; mov (%rsi,%rax), %al",
            ("fails", {"address"}),
        ),
        ("vmovq %rdi, %xmm1; vpmaskmovd (%rsi), %ymm1, %ymm0", ("fails", {"address"})),
        ("vmovq %rdi, %xmm1; vpmaskmovq %ymm0, %ymm1, (%rsi)", ("fails", {"address"})),
        ("vpcmpeqd %ymm1, %ymm1, %ymm1; vpmaskmovd %ymm0, %ymm1, (%rsi)", ("holds", set())),
        ("prefetcht0 (%rsi,%rdi)", ("fails", {"address"})),
        (
            "vmovd %edi, %xmm0; movl $0, -8(%rsp); vpextrw $1, %xmm0, -8(%rsp);"
            "mov -8(%rsp), %eax; mov (%rsi,%rax), %al",
            ("fails", {"address"}),
        ),
        (  # a store into the stack, through its distance from the code
            "movq $0, -8(%rsp); lea 0(%rip), %rax; lea -64(%rsp), %rcx; sub %rax, %rcx;"
            "add %rsi, %rax; mov %rdi, (%rax,%rcx); mov -8(%rsp), %rax; mov (%rsi,%rax), %al",
            ("undecided", {"address"}),
        ),
        ("rdrand %rax; mov (%rsi,%rax), %al", ("undecided", {"not followed"})),
        ("syscall", ("undecided", {"not followed"})),
    ],
)
def test_instructions_that_hide_a_dependence(tmp_path, code, expected):
    (tmp_path / "f.s").write_text(f".globl f\nf: {code}; ret\n")
    assert kinds(build(tmp_path, "gcc x86-64", tmp_path / "f.s"), "f", public=[2]) == expected


def test_a_wrong_file_or_symbol_gets_one_message(tmp_path):
    path = build(tmp_path, "clang x86-64", LEAKS, "-O1")
    content = path.read_bytes()
    (tmp_path / "mips").write_bytes(content[:18] + b"\x08\0" + content[20:])
    (tmp_path / "cut").write_bytes(content[:200])
    for file, symbol, message in (
        (LEAKS, "scan", "not an ELF"),
        (tmp_path / "mips", "scan", "architecture EM_MIPS"),
        (tmp_path / "cut", "scan", "damaged"),
        (tmp_path / "none", "scan", "cannot read"),
        (path, "sca", "It has scan"),
        (path, "elsewhere", "does not define it"),
    ):
        done = cli("constant-time", file, "--symbol", symbol)
        assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True)

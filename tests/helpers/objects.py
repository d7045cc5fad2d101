"""Small object files for the constant-time checker, and claims about their functions."""

import json
import shutil
import subprocess
import sys
from functools import cache
from itertools import count
from pathlib import Path

import pytest
import ziglang

import galactics

ZIG = [sys.executable, "-m", "ziglang"]
_HEADERS = Path(ziglang.__file__).parent / "lib/include"
_CLANG = [*ZIG, "clang", "-Qunused-arguments", "-isystem", _HEADERS, "-target"]
COMPILERS = {
    "gcc": ["x86_64-linux-gnu-gcc"],
    "g++": ["x86_64-linux-gnu-g++"],
    "gcc Thumb-2": ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb"],
    "x86-64": [*_CLANG, "x86_64-linux-gnu"],
    "AArch64": [*_CLANG, "aarch64-linux-gnu"],
    "Thumb-2": [*_CLANG, "thumbv7em-none-eabi", "-mcpu=cortex-m4", "-mfloat-abi=soft"],
    "Thumb-2 hard": [*_CLANG, "thumbv7em-none-eabihf", "-mcpu=cortex-m4"],
    "RV32": [*_CLANG, "riscv32-none-elf", "-march=rv32imc"],
    "RV64": [*_CLANG, "riscv64-none-elf", "-march=rv64gc", "-mcmodel=medany"],
}
PROCESSORS = ["x86-64", "AArch64", "Thumb-2", "RV32", "RV64"]

# BRANCH and INDEX leak their operand, in ways that no compiler can take out.
PRELUDE = """
typedef __UINT8_TYPE__ u8;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __SIZE_TYPE__ size_t;
static volatile u32 sink;
static volatile u8 table[256];
#define BRANCH(x) do { if ((x) & 1) { sink = 1; __asm__ volatile(""); } } while (0)
#define INDEX(x) (sink = table[(u8)(x)])
#define HIDE(x) __asm__ volatile("" : "+r"(x) : : "memory")
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#line 1
"""
HOLDS, UNDECIDED = ("holds", set()), ("undecided", set())
BRANCH, ADDRESS, DIVISION, FLOATING = (
    ("fails", {kind}) for kind in ("branch", "address", "division", "floating point")
)
_serial = count()


def run_tool(folder, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    subprocess.run(list(map(str, command)), cwd=folder, check=True)


def build(folder, name, text, *flags, compiler="gcc"):
    """The object for a source file of this name, at -O2 unless the flags say otherwise."""
    source = folder / name
    source.write_text(text if source.suffix == ".s" else PRELUDE + text)
    output = source.with_suffix(".o")
    level = [] if source.suffix == ".s" else ["-O2"]
    run_tool(folder, *COMPILERS[compiler], *level, *flags, "-c", name, "-o", output)
    return output


def builder(factory, text, *flags, name="code.c"):
    """A function from a compiler and more flags to the object, which is built once for each."""

    @cache
    def built(compiler="gcc", *more):
        return build(factory.mktemp("object"), name, text, *flags, *more, compiler=compiler)

    return built


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)


def write_claim(files, symbol, /, *arguments, **keys):
    """In the folder of the first file. `files` may be one path."""
    paths = files if isinstance(files, list) else [files]
    stated = {"files": list(map(str, paths)), "symbol": symbol, "arguments": arguments} | keys
    lines = (f"{key} = {_toml(value)}\n" for key, value in stated.items())
    path = paths[0].parent / f"claim{next(_serial)}.toml"
    path.write_text("[constant_time]\n" + "".join(lines))
    return path


def audit(files, symbol, /, *arguments, **keys):
    return galactics.audit(write_claim(files, symbol, *arguments, **keys))


def outcome(result):
    """Its verdict, and the kinds of its findings."""
    return result.verdict, {finding.kind for finding in result.findings}


def settle(files, symbol, /, *arguments, **keys):
    return outcome(audit(files, symbol, *arguments, **keys))


def secret(size, **keys):
    return {"buffer": size, **keys}


def public(size):
    return {"buffer": size, "public": True}

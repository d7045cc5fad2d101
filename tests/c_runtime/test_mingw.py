"""The C under MinGW's gcc, which cannot align the stack to more than 16 bytes."""

import re
import subprocess

import pytest
from folders import KINDS, rendered
from signers import folder
from support import STRICT, needs

MINGW = "x86_64-w64-mingw32-gcc"
pytestmark = needs(MINGW)
long = pytest.mark.campaign
LEVELS = ["-O0", "-Og", "-O1", "-Os", "-O2", "-O3"]
# Some distributions patch gcc to emit only unaligned moves, which would hide the fault in the
# assembly. The compiler's last RTL still says which slots of the stack it takes for aligned.
ALIGNED_SLOT = re.compile(
    r"\(mem[\w/]*:(?:V\d+\w+|OI|XI) \((?:plus:DI \()?reg[\w/]*:DI \d+ [sb]p\)"
    r"(?: \(const_int \S+ \[\w+\]\)\))? \[.{0,200}? A(\d+)\]"
)


def misaligned_functions(source, level, scratch):
    """Compile, and name the functions that would fault on a stack aligned to 16 bytes."""
    dump = scratch / "final.rtl"
    flags = [*STRICT, level, "-DGALACTICS_LINK_ONCE", f"-fdump-rtl-final={dump}"]
    dump.write_text("")
    subprocess.run([MINGW, *flags, "-S", source, "-o", scratch / "out.s"], check=True)
    functions = " ".join(dump.read_text().split()).split(";; Function ")[1:]
    return [
        function.split()[0]
        for function in functions
        if any(int(bits) > 128 for bits in ALIGNED_SLOT.findall(function))
    ]


def test_a_call_that_passes_a_vector_is_found(tmp_path):
    (tmp_path / "call.c").write_text(
        '#pragma GCC target("avx2")\n'
        "typedef int lanes __attribute__((vector_size(32)));\n"
        "lanes callee(lanes);\n"
        "void caller(lanes *p) { p[0] = callee(p[1]); }\n"
    )
    assert misaligned_functions(tmp_path / "call.c", "-O0", tmp_path) == ["caller"]


@pytest.mark.parametrize("unit", ["shared.c", "tool.c"])
def test_the_shared_vector_code_and_the_program_compile_unoptimised(tmp_path, unit):
    assert misaligned_functions(folder("mldsa44") / "src" / unit, "-O0", tmp_path) == []


@long
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", ["mldsa44", "mldsa65", "bliss1", "qtesla1"])
def test_a_signer_compiles_and_needs_no_aligned_stack(tmp_path, name, level):
    for source in folder(name).rglob("*.c"):
        assert misaligned_functions(source, level, tmp_path) == [], source.name


@long
@pytest.mark.parametrize("kind", KINDS)
def test_emitted_code_compiles_and_needs_no_aligned_stack(tmp_path, kind):
    keys = {key: value for key, value in KINDS[kind].items() if value is not None}
    rendered(tmp_path, **keys, name="g", target="avx2")
    for level in LEVELS:
        assert misaligned_functions(tmp_path / "g.c", level, tmp_path) == [], level

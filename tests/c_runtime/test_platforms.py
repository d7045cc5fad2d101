"""The signers and the example on other systems, word sizes and processors."""

import platform
import re
import shutil
import subprocess
import sys

import pytest
from signers import MaskedSigner, folder, sources
from support import ROOT, STRICT, compile_c, needs, only_quick

long = pytest.mark.campaign
SYSTEMS = [
    "x86_64-linux-musl",
    "x86_64-freebsd",
    "x86_64-netbsd",
    "x86_64-openbsd",
    "x86_64-windows-gnu",
    "aarch64-macos",
]


def zig(target, output, *arguments):
    line = [sys.executable, "-m", "ziglang", "cc", "-target", target, "-fno-sanitize=all", "-s"]
    subprocess.run(
        [*line, *STRICT, "-Wno-unused-command-line-argument", *arguments, "-o", output], check=True
    )
    return output


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_example_and_each_source_of_randomness_compile(generated, tmp_path, system):
    """Linking needs the system's C library, which the campaign builds."""
    (tmp_path / "mine.h").write_text((generated() / "g.h").read_text().replace("g_", "mine_"))
    source = folder("mldsa44") / "src"
    for file in (ROOT / "examples/sample.c", source / "tool.c", source / "keygen.c"):
        assert zig(system, tmp_path / "a.o", "-c", f"-I{tmp_path}", file).stat().st_size


@long
@pytest.mark.parametrize("name", ["bliss0", "mldsa44", "qtesla1"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_whole_signer_links(tmp_path, system, name):
    files = sources(folder(name), "keygen", "sign", "verify", "masked1", "tool")
    assert zig(system, tmp_path / "a.exe", "-O0", *files).stat().st_size


@pytest.mark.skipif(platform.machine() != "x86_64", reason="runs 32-bit x86 code")
@pytest.mark.parametrize(
    ("name", "target", "emulator"),
    [
        pytest.param("bliss0", "x86-linux-musl", [], marks=long),
        pytest.param("qtesla1", "x86-linux-musl", [], marks=long),
        *(
            pytest.param(
                name, "powerpc-linux-musleabihf", ["qemu-ppc"], marks=[long, needs("qemu-ppc")]
            )
            for name in ("bliss0", "qtesla1", "mldsa44")
        ),
    ],
)
def test_a_seed_gives_the_same_masked_key_on_other_processors(tmp_path, name, target, emulator):
    files = [ROOT / "tests/c/masked_seed.c", *sources(folder(name), "sign", "masked1")]
    output = subprocess.check_output([*emulator, zig(target, tmp_path / "a", "-O1", *files)])
    assert output == MaskedSigner(name, 1).keypair(0)[0]


@pytest.mark.parametrize("name", only_quick([1], ["bliss0", "qtesla1"]))
def test_a_32_bit_machine_word_gives_the_same_masked_key(tmp_path, name):
    files = [ROOT / "tests/c/masked_seed.c", *sources(folder(name), "sign", "masked1")]
    program = compile_c(tmp_path / "a", "-DGALACTICS_WORD=uint32_t", *files)
    assert subprocess.check_output([program]) == MaskedSigner(name, 1).keypair(0)[0]


@long
def test_firmware_builds_the_library_and_checks_without_a_system(tmp_path):
    copy = shutil.copytree(folder("qtesla1"), tmp_path / "copy")
    make = ["make", "-s", "-C", copy, "CPPFLAGS=-DGALACTICS_NO_OS", "CFLAGS=-O0 -Werror"]
    make.append("ORDERS=2 3")
    subprocess.run([*make, "clean", "all"], check=True)
    assert "getentropy" not in subprocess.check_output(["nm", *copy.glob("*.a")], text=True)
    assert not (copy / "signer").exists()
    subprocess.run([*make, "check"], check=True)
    unit = copy / "src/masked2.c"
    unit.write_text(unit.read_text().replace("KEY_SUMMANDS = 1024", "KEY_SUMMANDS = 768"))
    assert (
        "masked at order 2"
        in subprocess.run([*make, "check"], capture_output=True, text=True).stderr
    )


def test_dispatch_tests_for_every_extension_that_vector_code_is_compiled_with():
    texts = [
        path.read_text()
        for path in (ROOT / "c_runtime/common/platform.h", *(ROOT / "templates/c").rglob("*.j2"))
    ]
    for text in (texts[0], "".join(texts[1:])):
        compiled = set(",".join(re.findall(r'target\("(.*?)"\)', text)).split(","))
        assert compiled == set(re.findall(r'cpu_supports\("(.*?)"\)', text))

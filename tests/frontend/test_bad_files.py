"""Input that would exhaust the stack, the memory or the user's patience is refused by name."""

import os
import random
import shutil
import struct
import subprocess
import sys
import threading

import pytest
from elftools.elf.elffile import ELFFile
from support import ROOT, command, only_quick, write_claim

import galactics
from galactics.cli import commands, run
from galactics.core.storage import files

TABLE = 'sigma = "1.8205"\nbits = 20\n[table]\nbits = 72\n'
FOLDER = ROOT / "tests/fixtures/format1/function"
C = {"symbol": "f", "input": "int", "output": "int"}


def nested(opening, closing):
    return opening * 3000 + "1" + closing * 3000


def polynomial(function):
    keys = f'function = "{function}"\ninterval = [0, 1]\nerror = "absolute"\nbits = 9\n'
    return keys + "coefficients = [0, 1]"


CLAIMS = {
    "brackets": (TABLE + "tails = " + nested("[", "]"), "nested too deep"),
    "braces": (TABLE + "tails = " + nested("{", "}"), "nested too deep"),
    "brackets in a string": (TABLE + f'tails = "{nested("[", "]")}"', "nested too deep"),
    "another list": ("interval = " + nested("[", "]"), "nested more than 32"),
    "inline tables": ("a = " + nested("{a = ", "}"), "nested more than 32"),
    "a dotted key": ("a." * 100_000 + "a = 1", "nested more than 32"),
    "unclosed lists": (TABLE + "tails = [\n" * 24_000, "opens on line 5 is not closed"),
    "unclosed comments": (TABLE + "tails = [" + "/* " * 80_000, "not closed"),
    "a comment in a string": (TABLE + 'tails = "3, 2 /* , 1"', "comment is not closed"),
    "closed lists": (TABLE + "tails = [1]\n" * 24_000, "Cannot overwrite"),
    "wide entries": (TABLE + "tails = [" + "2^65535," * 30_000 + "]", "wider than the limit"),
    "a long number": ("bits = " + "9" * 100_000, "over 2000 characters"),
    "round brackets": (polynomial(nested("(", ")")), "nested more than 50"),
    "square brackets": (polynomial(nested("[", "]")), "nested more than 50"),
    "signs": (polynomial("-" * 3000 + "x"), "nested more than 200"),
    "digits": (polynomial("1" * 19_000 + "x"), "malformed"),
    "a doubling tree": (polynomial("cot(" * 40 + "x" + ")" * 40), "more than 40000 terms"),
}


@pytest.mark.parametrize("case", CLAIMS)
def test_a_monstrous_claim_is_refused(tmp_path, case):
    text, cause = CLAIMS[case]
    (tmp_path / "claim.toml").write_text(text)
    with pytest.raises(galactics.BadInput, match=cause):
        galactics.audit(tmp_path / "claim.toml")


def test_brackets_in_strings_and_comments_are_not_nesting(tmp_path):
    (tmp_path / "claim.toml").write_text(f"# {'[' * 99}\n" + polynomial("x"))
    assert galactics.audit(tmp_path / "claim.toml").verdict == "holds"


def test_a_deep_certificate_is_refused(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    (tmp_path / "certificate.json").write_text(nested("[", "]"))
    with pytest.raises(galactics.BadInput, match="nested more than 32"):
        galactics.verify_output(tmp_path)


@pytest.mark.parametrize("function", ["sin(2^60000*x)", "tan(x + 2^60000)", "cos(exp(40000*x))"])
def test_a_huge_angle_is_refused(tmp_path, function):
    cause = "the argument of ... is too large"
    with pytest.raises(galactics.BadInput, match=cause):
        galactics.approximate(function, (0, 1), bits=20, error="absolute")
    (tmp_path / "claim.toml").write_text(polynomial(function))
    with pytest.raises(galactics.BadInput, match=cause):
        galactics.audit(tmp_path / "claim.toml")


def test_a_huge_angle_is_refused_in_a_claim_about_code(tmp_path):
    (tmp_path / "f.c").write_text("int f(int x) { return x; }")
    keys = {"function": "sin(2^60000*x)", "interval": [0, 4096], "bits": 9}
    with pytest.raises(galactics.BadInput, match="the argument of sin is too large"):
        galactics.audit(write_claim(tmp_path / "c.toml", c=C | {"source": "f.c"}, **keys))


@pytest.mark.parametrize(
    ("function", "cause"),
    [("(exp(x) + 2^60000) - 2^60000", "cancel by more"), ("sin(2^-60000*x)", "too small")],
)
def test_a_function_past_the_working_precision_is_undecided(function, cause):
    with pytest.raises(galactics.Undecided, match=cause):
        galactics.approximate(function, (0, 1), bits=20, error="absolute")


@pytest.fixture
def silent_pipe(tmp_path, monkeypatch):
    """A FIFO to which nobody writes."""
    monkeypatch.setattr(files, "STREAM_SECONDS", 0.05)
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    return tmp_path / "pipe"


@pytest.mark.parametrize(
    "line",
    ["audit {}", "generate {} --out z", "signer {} --out z", "constant-time {} --symbol f"],
)
class TestEndlessFiles:
    def test_a_silent_pipe_is_refused(self, silent_pipe, line):
        status, message = run(line.format(silent_pipe).split())
        assert status == 2
        assert "did not end" in message

    @pytest.mark.campaign
    def test_an_endless_device_is_refused(self, tmp_path, line):
        limited = ["sh", "-c", 'ulimit -v 2000000; exec timeout 60 "$@"', "sh"]
        arguments = command(*line.format("/dev/zero").split())
        done = subprocess.run([*limited, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 2
        assert done.stderr.startswith("error: /dev/zero is larger than the limit")


def test_a_stream_is_read_only_up_to_its_limit(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    content = bytes(files.MAX_TEXT_BYTES + 1)
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[content], daemon=True).start()
    with pytest.raises(galactics.BadInput, match="larger than the limit of 4 MiB"):
        galactics.audit(tmp_path / "pipe")


def test_a_pipe_that_ends_is_read_although_its_writer_comes_late(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Timer(0.1, (tmp_path / "pipe").write_text, [polynomial("x")]).start()
    assert galactics.audit(tmp_path / "pipe").verdict == "holds"


@pytest.mark.parametrize("name", ["spec.toml", "fixture.c", "fixture.h", "certificate.json"])
def test_a_pipe_in_a_folder_is_refused(silent_pipe, tmp_path, name):
    folder = shutil.copytree(FOLDER, tmp_path / "folder")
    silent_pipe.replace(folder / name)
    with pytest.raises(galactics.BadInput, match=name):
        galactics.verify_output(folder)


def test_a_folder_that_includes_a_pipe_is_refused(silent_pipe, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "folder")
    (folder / "fixture.h").write_text(f'#include "{silent_pipe}"\n')
    with pytest.raises(galactics.BadInput, match="pipe is not a regular file"):
        galactics.verify_output(folder)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("pipe", ""),
        ("f.c", '#include "outer.h"'),
        ("f.rs", 'include!("pipe");'),
        ("f.rs", "mod m;"),
    ],
)
def test_a_pipe_among_the_sources_is_refused(silent_pipe, tmp_path, source, text):
    (tmp_path / "outer.h").write_text('#include "pipe"')
    (tmp_path / "m.rs").symlink_to(silent_pipe)
    if text:
        (tmp_path / source).write_text(text)
    keys = {"function": "x", "interval": [0, 9], "bits": 9}
    with pytest.raises(galactics.BadInput, match="is not a regular file"):
        galactics.audit(write_claim(tmp_path / "c.toml", c=C | {"source": source}, **keys))


def test_a_pipe_is_no_checkpoint(silent_pipe, tmp_path):
    campaign = galactics.Campaign(checkpoint=silent_pipe)
    with pytest.raises(galactics.BadInput, match="as a checkpoint: it is not a regular file"):
        galactics.audit(ROOT / "examples/exp_q41.toml", campaign=campaign)


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    """The bytes of an object and of a shared library."""
    folder = tmp_path_factory.mktemp("elf")
    (folder / "f.c").write_text("int g[9], *const p = g;\nint f(int x) { return g[1] = x * 3; }")
    clang = [sys.executable, "-m", "ziglang", "clang", "--target=x86_64-linux-gnu"]
    subprocess.run([*clang, "-O1", "-fPIC", "-c", "f.c", "-o", "f.o"], cwd=folder, check=True)
    link = [sys.executable, "-m", "ziglang", "ld.lld", "-shared", "f.o", "-o", "f.so"]
    subprocess.run(link, cwd=folder, check=True)
    return {name: (folder / name).read_bytes() for name in ("f.o", "f.so")}


FIELDS = {"flags": 8, "size": 32, "link": 40, "alignment": 48, "entry size": 56}


@pytest.mark.parametrize(
    ("name", "section", "field", "value", "cause"),
    [
        ("f.so", ".bss", "size", 2**62, "take more than the limit"),
        ("f.so", ".text", "size", 2**56, "past the end of the file"),
        ("f.so", ".text", "flags", 0x806, "both compressed and loaded"),
        ("f.so", ".rela.dyn", "link", 1000, "does not exist"),
        ("f.so", ".rela.dyn", "link", 0, "names a symbol that does not exist"),
        ("f.o", ".bss", "size", 2**62, "take more than the limit"),
        ("f.o", ".text", "alignment", 2**31, "alignment of 2147483648"),
        ("f.o", ".symtab", "entry size", 1, "entries of the wrong size"),
        ("f.o", ".symtab", "link", 0, "of the wrong type"),
    ],
)
def test_a_damaged_section_header_is_named(binaries, tmp_path, name, section, field, value, cause):
    path = tmp_path / name
    path.write_bytes(binaries[name])
    with path.open("r+b") as file:
        elf = ELFFile(file)
        file.seek(elf["e_shoff"] + 64 * elf.get_section_index(section) + FIELDS[field])
        file.write(struct.pack("<I" if field == "link" else "<Q", value))
    with pytest.raises(galactics.BadInput, match=f"damaged ELF file: .*{cause}"):
        galactics.constant_time(path, "f")


@pytest.mark.parametrize("seed", only_quick(range(4), range(1000)))
def test_a_mutated_binary_gets_a_verdict_or_a_message(binaries, tmp_path, seed):
    draw = random.Random(seed)
    content = bytearray(binaries["f.o" if seed % 2 else "f.so"])
    headers = struct.unpack_from("<Q", content, 40)[0]
    for _ in range(3):
        at = draw.randrange(draw.choice([0, headers]), len(content))
        content[at] = draw.choice([0, 127, 255, draw.randrange(256)])
    (tmp_path / "mutant").write_bytes(content)
    status, _ = run(["constant-time", str(tmp_path / "mutant"), "--symbol", "f"])
    assert status in range(4)


@pytest.mark.parametrize("words", [[], *([name] for name in commands.commands)], ids=str)
def test_the_short_option_gives_the_help(capsys, words):
    run([*words, "--help"])
    expected = capsys.readouterr().out
    assert run([*words, "-h"]) == (0, None)
    assert capsys.readouterr().out == expected


def test_an_h_in_an_expression_does_not_ask_for_help(capsys):
    run(["approx", "-cosh(x)", "--interval", "0", "1", "--degree", "1"])
    assert "real minimax" in capsys.readouterr().out

"""Whole operations of published libraries, as they are and with leaks planted in them."""

import re
import shutil

import pytest
from libraries import COMPILERS, LIBRARIES, build

import galactics

pytestmark = [
    pytest.mark.campaign,
    pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo, to fetch the sources"),
]

# Each takes a byte, and is one line.
LEAKS = {
    "branch": '{ static volatile int sink; if ((@) & 1) { sink = 1; __asm__(""); } }',
    "address": "{ static volatile char table[256]; table[(unsigned char)(@)] = 1; }",
    "division": "{ volatile unsigned by = 3329; by = (unsigned char)(@) / by; }",
}
# By the library, a file, a function in it, and a secret that the function begins with.
PLACES = {
    "ML-KEM-768, PQClean clean": [
        ("poly.c", "poly_tomsg", "a->coeffs[255]"),
        ("poly.c", "poly_frommsg", "msg[31]"),
        ("cbd.c", "cbd2", "buf[127]"),
        ("verify.c", "verify", "b[len - 1]"),
        ("verify.c", "cmov", "b"),
        ("fips202.c", "sha3_512", "input[0]"),
    ],
    "ML-KEM-768, PQClean avx2": [
        ("poly.c", "poly_tomsg", "a->coeffs[255]"),
        ("poly.c", "poly_frommsg", "msg[31]"),
        ("verify.c", "cmov", "b"),
    ],
    "ML-KEM-768, mlkem-native": [
        ("compress.c", "poly_tomsg", "r->coeffs[255]"),
        ("compress.c", "poly_frommsg", "msg[31]"),
        ("sampling.c", "poly_cbd2", "buf[127]"),
    ],
}


def cases(titles, machines):
    return [(t, m) for t in titles for m in machines if LIBRARIES[t].suits(m)]


def compiler(machine):
    if not shutil.which(COMPILERS[machine].split()[0]):
        pytest.skip(f"needs a compiler for {machine}")
    return COMPILERS[machine]


@pytest.mark.parametrize(("title", "machine"), cases(LIBRARIES, COMPILERS))
def test_the_operation_holds(tmp_path, title, machine):
    claim = build(LIBRARIES[title], compiler(machine), tmp_path)
    if machine == "x86-64, clang":  # Its loop that absorbs a message of any length is undecided.
        claim.write_text(claim.read_text().replace('"size"', "59", 1))
    result = galactics.audit(claim)
    assert result.not_followed == ()
    assert result.verdict == "holds"
    assert bool(result.declassified) != title.startswith("ML-KEM")


@pytest.mark.parametrize(("title", "machine"), cases(PLACES, ["x86-64", "Cortex-M4"]))
def test_every_planted_leak_is_listed(tmp_path, title, machine):
    def planting(file):
        def edit(text):
            for function, secret in (place[1:] for place in PLACES[title] if place[0] == file):
                lines = "".join(
                    f"\n{leak.replace('@', secret)} /* {kind} */" for kind, leak in LEAKS.items()
                )
                head = rf"(?m)^\w[^;(\n]*[ _]{function}\([^;{{]*\{{"
                text, count = re.subn(
                    head, lambda found, lines=lines: found[0] + lines + "\n", text
                )
                assert count == 1, function
            return text

        return edit

    files = {file for file, _, _ in PLACES[title]}
    edits = {file: planting(file) for file in files}
    result = galactics.audit(build(LIBRARIES[title], compiler(machine), tmp_path, edits))
    planted = {
        (file, number, found[1])
        for file in files
        for number, line in enumerate((tmp_path / file).read_text().splitlines(), 1)
        if (found := re.search(rf" \}} /\* ({'|'.join(LEAKS)}) \*/$", line))
    }
    assert len(planted) == len(LEAKS) * len(PLACES[title])
    assert result.verdict == "fails"
    assert {(e.file.rpartition("/")[2], e.line, e.kind) for e in result.findings} == planted

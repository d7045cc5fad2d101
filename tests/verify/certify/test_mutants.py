"""Mutants of emitted C: an operator, a constant or an operand changed, or a statement dropped.

Each is offered to `verify --recertify`, which has no stored certificate to help it. A refusal must
name the line. A survivor must be accounted for, by running it beside the original.
"""

import json
import random
import re
import shutil
import subprocess

import pytest
from support import ROOT, TARGETS, compile_c

import galactics

TOKEN = re.compile(
    r"/\*.*?\*/|\"[^\"\n]*\"|#\s*\w+|<\w+\.h>|\w+|<<|>>|[-+&|^<>=!]=|&&|\+\+|\S", re.S
)
GROUPS = ["+ -", "<< >>", "& | ^", "< <= >", ">= >", "== !=", "+= -=", "&= |= ^=", "&& ||"]
OPERATORS = {op: [b for b in g.split() if b != op] for g in GROUPS[::-1] for op in g.split()}
FUNCTION = {"input": "int16_t:Q14", "output": "int32_t:Q30", "bits": 20, "name": "g"}


def mutate(text, draw):
    """The new text, and the line that differs."""
    found = [m for m in TOKEN.finditer(text) if not m[0].startswith("/*")]
    names = set(re.findall(r"(?:u?int\d+_t|size_t|g_lanes) \*?([a-z]\w*)[,;)[ ]", text))
    while True:
        kind = draw.choice(["operator", "constant", "operand", "statement"])
        for k, match in draw.sample(list(enumerate(found)), len(found)):
            word, (start, end), new = match[0], match.span(), None
            if kind == "operator" and word in OPERATORS:
                new = draw.choice(OPERATORS[word])
            elif kind == "constant" and word.startswith("0x"):
                new = f"0x{int(word, 16) ^ 1 << draw.randrange(64):016x}"
            elif kind == "constant" and word.isdigit():
                new = str(abs(int(word) + draw.choice([-1, 1])))
            elif kind == "operand" and word in names and not found[k - 1][0].endswith(("_t", "s")):
                near = {m[0] for m in found[max(k - 25, 0) : k]} & names - {word}
                new = draw.choice(sorted(near)) if near else None
            elif kind == "statement" and word == ";" and not text[end:].split("\n")[0].strip():
                start = text.rfind("\n", 0, start) + 1
                new = None if re.match(r" *(const|return|typedef)\b", text[start:end]) else ""
            if new is not None:
                return text[:start] + new + text[end:], text.count("\n", 0, start) + 1


def behaviour(folder, scratch, kind):
    """What it gives on many inputs and bytes, with and without AVX2."""
    flags = [
        "-O1",
        f"-I{folder}",
        f"-D{kind.upper()}",
        ROOT / "tests/c/behaviour.c",
        folder / "g.c",
    ]
    flags += ["-DBATCH"] * ("_batch" in (folder / "g.h").read_text())
    programs = (
        compile_c(scratch / "run", *flags, *more) for more in ([], ["-DGALACTICS_PORTABLE"])
    )
    return [subprocess.check_output([program], timeout=60) for program in programs]


@pytest.fixture(scope="module")
def originals(generated, tmp_path_factory):
    made = {}

    def make(kind, target):
        if kind == "gaussian":
            return generated("3" if target == "int128" else "9", target, 30)
        if target not in made:
            made[target] = tmp_path_factory.mktemp(target)
            galactics.generate_function(
                made[target], "exp(x)/2", (-1, 1), target=target, **FUNCTION
            )
        return made[target]

    return make


@pytest.mark.parametrize(
    "seed",
    [pytest.param(k, marks=[] if k == 4 else pytest.mark.campaign) for k in range(540)],
)
def test_no_mutant_gets_a_certificate_that_is_false(originals, tmp_path, record_property, seed):
    draw, kind = random.Random(seed), "function" if seed % 5 == 4 else "gaussian"
    original = originals(kind, TARGETS[seed % 4])
    folder = shutil.copytree(original, tmp_path / "mutant")
    path = folder / ("g.h" if draw.random() < 0.04 else "g.c")
    before = path.read_text()
    text, line = mutate(before, draw)
    path.write_text(text)
    result = galactics.verify_output(folder, recertify=True)
    record_property("line", " => ".join(t.split("\n")[line - 1].strip() for t in (before, text)))
    if result.verdict != "holds":
        assert re.search(rf"{path.name}:({line}|{line + 1})\b", "\n".join(result.findings))
        record_property(
            "outcome",
            "by the compiler" if "compiler failed" in result.findings[0] else result.verdict,
        )
        return
    old = json.loads((original / "certificate.json").read_text())
    parts = ("functions", "sampler_core", "table", "parameters")
    if all(old.get(key) == result.certificate.get(key) for key in parts):
        assert behaviour(folder, tmp_path, kind) == behaviour(original, tmp_path, kind)
        record_property("outcome", "the same results")
        return
    # Other numbers that still meet the spec. Every input was run against the new bounds, by a
    # harness that shares nothing with the reader, and the old certificate does not pass for them.
    assert all("exhaustion" in entry for entry in result.certificate["functions"].values())
    stale = old | {"sha256": result.certificate["sha256"]}
    (folder / "certificate.json").write_text(json.dumps(stale))
    assert galactics.verify_output(folder).verdict == "fails"
    record_property("outcome", "within a new certificate")

"""Mutants of the templates. `verify` compares loops with the installed text, which then has the
same fault as the code, so only the definitions and the runs of real builds can catch them."""

import random
import re
from contextlib import contextmanager

import numpy as np
import pytest
from folders import KINDS
from jinja2 import ChoiceLoader, DictLoader
from support import ROOT, needs, only_quick

import galactics
from galactics.core.campaign import Campaign
from galactics.core.storage.scratch import write
from galactics.emit.sources import outline
from galactics.pipeline.generation import certificate_text
from galactics.pipeline.kinds import spec_of, steps
from galactics.templates import _environment
from galactics.verify.certify import certify

SMALL = {"sigma": 9, "bits": 16, "only": "gaussian"}
NOISE = KINDS["public sigma"] | {"error": "statistical", "bits": 40}
# What each edit does to a sampler: it keeps rejected candidates, uses bytes twice, loses or repeats
# a sample, or sets the input of a batch aside.
PLANTED = [
    ("c/samplers/envelope.j2", "done += accepted[i];", "done += 1;", SMALL),
    ("c/samplers/envelope.j2", "done += accepted[i + j];", "done += 1;", SMALL),
    ("c/samplers/envelope.j2", "done += accepted;", "done += accepted | 1;", KINDS["one word"]),
    (
        "c/samplers/envelope.j2",
        "while (!accepted)",
        "while (!accepted && state->left)",
        KINDS["centred"],
    ),
    ("c/samplers/envelope.j2", "_GROUP_BYTES * (next >> 4)", "_GROUP_BYTES * 0", KINDS["centred"]),
    ("rust/envelope.j2", "done += kept;", "done += kept | 1;", SMALL | {"language": "rust"}),
    ("c/samplers/envelope.j2", "* {{ NAME }}_GROUP && n -", "+ {{ NAME }}_GROUP && n -", SMALL),
    # One bit of a public sigma's rate, and the bytes of a group, on limbs.
    ("c/samplers/limbs.j2", "] = quotient;", "] = quotient ^ (k == 1 ? 1 << 29 : 0);", NOISE),
    ("c/samplers/limbs.j2", "group_bytes * (i >> 4)", "group_bytes * (i >> 5)", NOISE),
    ("rust/limbs.j2", "(0..30).rev()", "(1..30).rev()", NOISE | {"language": "rust"}),
]
OPERATORS = {
    **{" + ": " - ", " - ": " + ", " < ": " <= ", " <= ": " < ", " >= ": " > ", " > ": " >= "},
    **{" += ": " -= ", " -= ": " += ", " == ": " != ", " && ": " || ", " & ": " | ", " | ": " & "},
    **{" << ": " >> ", " >> ": " << ", " * ": " + ", " ^ ": " | "},
}
SITE = re.compile(
    r"(?s:\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|/\*.*?\*/)|//.*|"
    rf"({'|'.join(map(re.escape, OPERATORS))}|\b\d+\b)"
)


@contextmanager
def installed(template, text):
    environment = _environment()
    usual = environment.loader
    environment.loader = ChoiceLoader([DictLoader({template: text}), usual])
    try:
        yield
    finally:
        environment.loader = usual


def sources(spec):
    return next(steps(spec).sources(spec, Campaign(jobs=1))) | {"spec.toml": spec.to_toml()}


def findings(spec, files):
    return certify(spec, files, steps(spec).judge, outline, Campaign()).findings


@needs("rustc")
@pytest.mark.parametrize(("template", "old", "new", "keys"), only_quick([3], PLANTED))
def test_a_fault_in_a_gathering_loop_is_shown_with_its_input(template, old, new, keys):
    text, spec = (ROOT / "templates" / template).read_text(), spec_of(keys | {"name": "g"})
    assert text.count(old) == 1
    with installed(template, text.replace(old, new)):
        (found,) = findings(spec, sources(spec))
    assert re.search(r"g_\w+ at the input \d+.*, as built by", found)


def test_a_wipe_that_runs_over_on_other_compilers_gets_no_certificate():
    text, spec = (ROOT / "templates/c/bytes.j2").read_text(), spec_of(SMALL | {"name": "g"})
    with installed("c/bytes.j2", text.replace("i < size", "i <= size")):
        assert "g_wipe is wrong" in findings(spec, sources(spec))[0]


def test_a_fault_in_the_masked_library_gets_no_certificate(tmp_path):
    text = (ROOT / "templates/masking/masked.c.j2").read_text()
    with (
        installed("masking/masked.c.j2", text + "typedef int changed;\n"),
        pytest.raises(galactics.GalacticsError, match="failed verification"),
    ):
        galactics.table(2, bits=20, out=tmp_path, masking_order=1)


def mutants(spec, draw):
    """Templates with one operator or number changed, in a line that this request may print."""
    written = "".join(sources(spec).values())
    paths = sorted((ROOT / "templates/c").rglob("*.j2"))
    sites = [(path, m) for path in paths for m in SITE.finditer(path.read_text()) if m[1]]
    for path, site in draw.sample(sites, len(sites)):
        before, after = site.string[: site.start()], site.string[site.end() :]
        context = re.split(r"[}\n]", before)[-1] + site[1] + re.split(r"[{\n]", after)[0]
        if context in written:
            new = OPERATORS.get(site[1]) or str(abs(int(site[1]) + draw.choice([-1, 1])))
            line = before.rpartition("\n")[2] + f"@{new}@" + after.partition("\n")[0]
            yield str(path.relative_to(ROOT / "templates")), before + new + after, line


def behaviour(folder):
    """What each function gives. Zeros and ones come in runs, so that rare rows are reached."""
    draw, results = np.random.default_rng(0), {}

    def source(size):
        runs = draw.choice([0, 255, -1, -1], size // 4 + 1).repeat(4)[:size]
        return np.where(runs < 0, draw.integers(256, size=size), runs).astype(np.uint8).tobytes()

    code = galactics.load(folder, random=source)
    for name in code.functions:
        function = getattr(code, name)
        if name.startswith("gaussian"):
            setting = {"sigma": 1000.5} if "public_sigma" in code.certificate["request"] else {}
            results[name] = [function(n, **setting).tolist() for n in (*range(300), 50_000)]
        elif name == "sample_at":
            centres = draw.integers(2**64, size=20_000, dtype=np.uint64)
            results[name] = function(centres, draw.integers(2**61, 2**62, size=20_000)).tolist()
        else:
            results[name] = np.array(function(range(2**15 if name == "g" else 50_000))).tolist()
    return results


@pytest.mark.parametrize("seed", only_quick([4], range(240)))
def test_no_mutant_that_changes_a_result_gets_a_certificate(
    generated, tmp_path, record_property, seed
):
    keys = [*KINDS.values()][seed % len(KINDS)] | {
        "target": ("portable", "avx2")[seed // len(KINDS) % 2]
    }
    original = generated(**keys)
    spec = spec_of({k: v for k, v in keys.items() if v is not None} | {"name": "g"})
    for template, text, line in mutants(spec, random.Random(seed)):
        with installed(template, text):
            files = sources(spec)
            if all((original / name).read_text() == files[name] for name in spec.c_names):
                continue
            evidence = certify(spec, files, steps(spec).judge, outline, Campaign())
        record_property("mutant", f"{template}: {line.strip()}")
        record_property("findings", evidence.findings)
        if not evidence.findings:
            write(tmp_path, files | {"certificate.json": certificate_text(evidence)})
            assert behaviour(tmp_path) == behaviour(original)
        return
    pytest.fail("no mutant changed the text")

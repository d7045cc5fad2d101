"""Programs on words, printed in each dialect, compiled, and compared with their meaning."""

import operator
import random
import re
import subprocess

import pytest
from folders import KINDS
from support import STRICT, compile_c, needs

from galactics.core.distributions.designs import Envelope
from galactics.core.programs.program import Program
from galactics.core.programs.semantics import SEMANTICS
from galactics.emit import helpers
from galactics.emit.dialects import DIALECTS
from galactics.emit.printing import Printer
from galactics.emit.sources import outline
from galactics.emit.words import call, variables
from galactics.pipeline.kinds import spec_of
from galactics.templates import render

MEANINGS = {
    "~": lambda k, w, a: ~a,
    "below": lambda k, w, a, b: -(a < b),
    "shift_left": lambda k, w, a, n: a << n,
}
OPERATORS = (operator.add, operator.sub, operator.and_, operator.or_, operator.xor)
PRODUCTS = ("mul32", "mul_low", "mul_high", "mul_top")
COUNT = 12


def random_program(draw, lanes):
    inputs = variables("a b")
    words = list(inputs)
    for k in range(16):
        x, y = words[-1], draw.choice(words)
        choices = [
            *(op(*draw.sample([x, y], 2)) for op in OPERATORS),
            draw.choice(OPERATORS)(x, draw.getrandbits(draw.choice([6, 64]))),
            call(draw.choice(PRODUCTS), x, draw.choice([y, draw.getrandbits(64)])),
            (x << draw.randrange(64)) + (y >> draw.randrange(64)),
            7 - ~x,
            helpers.shift_right(x, y & 127) ^ helpers.shift_left(y, x & 63),
            helpers.clamp(x, 2**20, 2**63 + 5),
            helpers.pick4(x & 3, *(draw.getrandbits(64) for _ in range(4))) + y,
        ]
        if not lanes:
            choices.append(helpers.below(x, y) ^ x)
        word = draw.choice(choices)
        words.append(word.named(f"v{k}", draw.choice(["", "a note", "A sentence."])))
        if draw.random() < 0.5:
            words[-1] = word
    return Program(tuple(inputs), (words[-1] + inputs[0] + inputs[1],))


def c_caller(values, programs, pairs, lanes):
    printer = values["x4" if lanes else "c"]
    text = "#include <inttypes.h>\n#include <stdio.h>\n" + render("c/words.j2", **values)
    if lanes:
        text += render("c/lanes.j2", **values) + "#endif\n"
    for k, program in enumerate(programs):
        text += printer.function(f"f{k}", program) + "\n"
    form = "g_f{}_x4(g_splat_x4({}u), g_splat_x4({}u))[3]" if lanes else "g_f{}({}u, {}u)"
    calls = (form.format(k, *pair) for k in range(COUNT) for pair in pairs)
    return text + "int main(void) {" + "".join(f'printf("%" PRIu64 " ", {c});' for c in calls) + "}"


def rust_caller(values, programs, pairs):
    text = render("rust/head.j2", title="", mark="", programs={}, **values)
    for k, program in enumerate(programs):
        text += values["rust"].function(f"f{k}", program) + "\n"
    calls = (f'print!("{{}} ", f{k}(W({a}), W({b})));' for k in range(COUNT) for a, b in pairs)
    return text.replace("#![no_std]", "") + "fn main() {" + "".join(calls) + "}"


@pytest.mark.parametrize(
    ("dialect", "target"),
    [
        ("c", "mul32"),
        ("c", "int128"),
        ("x4", "avx2"),
        pytest.param("rust", "mul32", marks=needs("rustc")),
        pytest.param("rust", "int128", marks=needs("rustc")),
    ],
)
def test_a_printed_program_computes_what_it_means(tmp_path, monkeypatch, dialect, target):
    for op, meaning in MEANINGS.items():
        monkeypatch.setitem(SEMANTICS, op, meaning)
    draw, lanes = random.Random(dialect + target), dialect == "x4"
    programs = [random_program(draw, lanes) for _ in range(COUNT)]
    pairs = [(0, 2**64 - 1), *((draw.getrandbits(64), draw.getrandbits(64)) for _ in range(5))]
    spec = spec_of({"sigma": 9, "target": target})
    table = helpers.word_helpers(spec.features)
    uses = helpers.called([program.outputs[0] for program in programs], table)
    values = {"spec": spec, "name": "g", "NAME": "G", "helpers": table, "lane_uses": uses}
    values |= {"uses": set() if lanes else uses}
    values |= {key: Printer(each, "g") for key, each in DIALECTS.items()}
    if dialect == "rust":
        (tmp_path / "run.rs").write_text(rust_caller(values, programs, pairs))
        subprocess.run(["rustc", "--edition=2021", "run.rs"], check=True, cwd=tmp_path)
    else:
        (tmp_path / "probe.c").write_text('int main() { return !__builtin_cpu_supports("avx2"); }')
        probe = ["sh", "-c", "cc probe.c -o probe && ./probe"]
        if lanes and subprocess.run(probe, cwd=tmp_path, capture_output=True).returncode:
            pytest.skip("this processor has no AVX2")
        (tmp_path / "run.c").write_text(c_caller(values, programs, pairs, lanes))
        flags = ["-mavx2"] if lanes else STRICT
        compile_c(tmp_path / "run", tmp_path / "run.c", *flags)
    found = [int(word) for word in subprocess.check_output([tmp_path / "run"]).split()]
    assert found == [program.results(*pair)[0] for program in programs for pair in pairs]


def test_a_plain_shift_by_a_secret_amount_is_refused():
    a, n = variables("a n")
    with pytest.raises(ValueError, match="secret amount"):
        Printer(DIALECTS["c"], "g").expression(a >> (n & 63))


@pytest.mark.parametrize("packaging", [{"language": "rust"}, {"header_only": True}], ids=str)
def test_an_outline_is_plain_files_with_every_helper(packaging):
    spec = spec_of(KINDS["function"] | {"name": "g"} | packaging)
    texts = outline(spec)
    assert set(texts) == {"g.h", "g.c", *filter(None, [spec.module_name])}
    assert "static" not in texts["g.h"]
    for helper in helpers.word_helpers(spec.features):
        assert f"g_{helper.name}(uint64_t" in texts["g.c"]


def test_an_unchecked_sampler_has_an_outline():
    spec = spec_of(KINDS["one sigma"] | {"name": "g", "format": 1, "language": "rust"})
    design = Envelope((9, 3), 5, 6, 20, 63, 1, 0, 0, secret_centre=True)
    for text in outline(spec, design=design).values():
        assert not re.search(r"g_checked|(const|define) \w*OUT_OF_RANGE", text)

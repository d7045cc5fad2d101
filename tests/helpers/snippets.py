"""Short C functions, as claims and as programs."""

from support import write_claim

from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.programs.program import Graph
from galactics.verify.reading.sources import read_function
from galactics.verify.running.subject import Subject


def claim(folder, body, last=1000, first=0, function="x", error="absolute", bits=1, head="", **c):
    c = {"input": "int64_t", "output": "int64_t"} | c
    source = f"#include <stdint.h>\n#include <stdlib.h>\n{head}\n"
    source += f"static {c['output']} f({c['input']} x) {{ {body} }}\n"
    (folder / "my code.c").write_text(source)
    keys = {"function": function, "interval": [first, last], "error": error, "bits": bits}
    return write_claim(folder / "claim.toml", c={"source": "my code.c", "symbol": "f"} | c, **keys)


K = 3141592653589793238
START = f"#include <stdint.h>\n#include <string.h>\ntypedef uint64_t u64;\n#define K {K}ULL\n"
NEXT = "static u64 next(u64 *s) { return ++*s; }\n"
PEEK = "static u64 peek(const u64 *s) { return *s; }\n"
SWAP = """static void swap(u64 *restrict to, const u64 *restrict from) {
    to[0] = from[1]; to[1] = from[0]; }
"""
PAIR = "struct P { u64 v; }; static P next(u64 &s) { return {++s}; }\n"


def f(body):
    return f"u64 f(u64 x) {{ {body} }}\n"


def read(folder, *texts, suffix=".c"):
    paths = [folder / f"unit{k}{suffix}" for k in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(START + text)
    kind = IntegerType(64, False)
    subject = Subject(paths[0], "f", (kind,), kind, others=tuple(paths[1:]))
    return read_function(subject, Graph(), lambda _: True, steps=20_000)


def hazards(program, x):
    values = program.run(x)
    return [hazard.cause for hazard in program.hazards if values[hazard.condition]]

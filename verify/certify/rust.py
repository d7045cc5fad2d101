"""Tying a Rust module to the C that was proved beside it.

Its cores are read, and shown to be those of the C. The rest must be the installed template for the
parameters of the C. Then both are compiled, and must give the same results.
"""

import subprocess

from galactics.core.numbers.problem import EXHAUSTED, PROVED, SAMPLED
from galactics.templates import render
from galactics.verify.certify.evidence import EXHAUSTED_INPUTS, TEMPLATE, Json, Judge
from galactics.verify.reading.fixed_text import NOT_OURS
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.reading.rust import body_of, outputs_of, rust_tokens
from galactics.verify.reading.tokens import departures, words
from galactics.verify.running.compiler import run_compiler

_CORES = {"exp": "exp_core", "cosh": "cosh_core", "power": "power_core", "program": "offset_core"}
_DRAWING = (
    "bernoulli_exp",
    "bernoulli_sech",
    "gaussian",
    "gaussian_wide",
    "sample",
    "sample_wide",
    "sample_at",
)
_SAMPLED_INPUTS, _ROUNDS, _LENGTHS = 2**20, 100_000, 400


def judge_rust(judge: Judge, text: str) -> None:
    spec, file = judge.spec, f"{judge.spec.name}.rs"
    judge.campaign.progress("comparing the Rust with the C", 0, 0)
    theirs, bodies = rust_tokens(text), {}
    for label, core in judge.cores.items():
        bodies[label], place = body_of(file, theirs, _CORES[label])
        found = outputs_of(judge.prover.graph, bodies[label], place, core.inputs[0])
        if len(found) != len(core.outputs):
            raise Mismatch(f"{place}: {_CORES[label]} has the wrong number of results")
        judge.prover.require(f"{place}: {_CORES[label]}", found, core.outputs)
    ours = rust_tokens(render(f"rust/{spec.kind}.rs.j2", **judge.values | bodies))
    if words(ours) != words(theirs):
        raise Mismatch(f"{file}:{min(departures(ours, theirs), default=1)}: this {NOT_OURS}")
    judge.evidence.certificate["rust"] = {
        "cores": {_CORES[label]: f"{PROVED} equal to the C's" for label in judge.cores},
        "rest": TEMPLATE,
        "same_results_as_the_c": _compare(judge, text),
    }


def _compare(judge: Judge, text: str) -> Json:
    """With overflow checks on, as in a debug build."""
    spec, folder, config = judge.spec, judge.source.parent, judge.configurations[0]
    domains, runs = {}, Json()
    for label, entry in judge.evidence.certificate.get("functions", {}).items():
        if spec.kind == "function" or config.has(label):
            first, last = map(int, entry["inputs"])
            step = 1 if last - first < EXHAUSTED_INPUTS else (last - first) // _SAMPLED_INPUTS | 1
            domains[label] = first, last, step
            method = EXHAUSTED if step == 1 else SAMPLED
            runs[label] = {"method": method, "inputs": str((last - first) // step + 1)}
    drawing = list(filter(config.has, _DRAWING))
    for label in drawing:
        count = _ROUNDS if label.startswith("bernoulli") else sum(range(_LENGTHS))
        runs[label] = {"method": SAMPLED, "inputs": str(count)}
    values = {"domains": domains, "drawing": drawing, "rounds": _ROUNDS, "lengths": _LENGTHS}
    (folder / "compare.rs").write_text(
        render("check/compare.rs.j2", spec=spec, name=spec.name, **values)
    )
    (folder / "subject.rs").write_text(text, encoding="utf-8")
    run_compiler(["-O2", "-fPIC", "-c", judge.source.name, "-o", "proved.o"], folder)
    flags = [
        "--edition=2021",
        "-O",
        "-Coverflow-checks=on",
        "-Clink-arg=proved.o",
        "-Clink-arg=-lc",
    ]
    run_compiler(
        [*flags, "--error-format=short", "compare.rs", "-o", "compare-rust"], folder, "rust"
    )
    done = subprocess.run([folder / "compare-rust"], capture_output=True, text=True)
    if done.returncode:
        where = done.stdout.strip() or "a call that ended in a panic"
        raise Mismatch(f"{spec.name}.rs, once compiled, differs from the C in {where}")
    return runs

"""Random C that uses the language's corners: the reader's model against gcc's and clang's builds.

Any disagreement fails, whatever verdict an audit would have come to.
"""

import random
import subprocess

import pytest
from random_corners import PRELUDE, corner
from support import compile_c, needs, only_quick

from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.programs.program import Graph
from galactics.core.programs.semantics import SEMANTICS
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.sources import read_function
from galactics.verify.running.subject import Subject

pytestmark = needs("gcc", "clang")

QUICK = range(4, 8)
BATCHES = [QUICK, *(range(start, start + 40) for start in range(8, 2808, 40))]
LEAST_SHARE = 0.6
"""Of the functions that are defined everywhere, the share that must be read and compared."""
# The last one traps on undefined behaviour that happens to give the model's result in the others.
BUILDS = [
    *("gcc -O0", "gcc -O2", "clang -O0", "clang -O2"),
    "clang -O0 -fsanitize=undefined -fsanitize-trap=all",
]
ENDS = [0, 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**64 - 1]
DRIVER = """#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
static sigjmp_buf back;
static void crashed(int number) { siglongjmp(back, number); }
int main(void) {
    static u64 k, x;
    struct sigaction action = {.sa_handler = crashed};
    const int fatal[] = {SIGILL, SIGTRAP, SIGFPE, SIGSEGV, SIGBUS};
    for (int i = 0; i < 5; i++) sigaction(fatal[i], &action, NULL);
    while (scanf("%" SCNu64 " %" SCNu64, &k, &x) == 2)
        if (sigsetjmp(back, 1)) puts("crash");
        else printf("%" PRIu64 "\\n", functions[k](x));
}
"""


def inputs(case):
    draw = random.Random(case.seed)
    near = [(case.trigger + step) % 2**64 for step in (-1, 0, 1)]
    short = [draw.getrandbits(bits) * sign % 2**64 for bits in (4, 8, 16, 32) for sign in (1, -1)]
    return [*ENDS, *near, *short, *(draw.getrandbits(64) for _ in range(40))]


def model(folder, case):
    path, kind = folder / f"f{case.seed}.c", IntegerType(64, False)
    path.write_text(PRELUDE + case.text)
    subject = Subject(path, f"f{case.seed}", (kind,), kind)
    return read_function(subject, Graph(), lambda _: True, steps=20_000)


def outcomes(program, xs):
    """The results where there is no hazard, and elsewhere the cause of one, both by input."""
    values = program.runs([(x,) for x in xs])
    causes = {
        x: hazard.cause
        for hazard in program.hazards
        for x, is_met in zip(xs, values[hazard.condition], strict=True)
        if is_met
    }
    results = zip(xs, values[program.outputs[0]], strict=True)
    return {x: result for x, result in results if x not in causes}, causes


def disagreements(folder, cases, expected):
    """The first for each function. `expected` has the model's results, by seed and then input."""
    names = ", ".join(f"f{case.seed}" for case in cases)
    table = f"static u64 (*const volatile functions[])(u64) = {{{names}}};\n"
    (folder / "all.c").write_text(PRELUDE + "".join(case.text for case in cases) + table + DRIVER)
    calls = [(k, x) for k, case in enumerate(cases) for x in expected.get(case.seed, ())]
    asked, found = "".join(f"{k} {x}\n" for k, x in calls), {}
    for build in BUILDS:
        cc, *flags = build.split()
        built = compile_c(folder / "all", "-w", *flags, folder / "all.c", cc=cc)
        answers = subprocess.check_output([built], input=asked, text=True, timeout=60)
        for (k, x), answer in zip(calls, answers.split(), strict=True):
            seed = cases[k].seed
            if answer != str(wanted := expected[seed][x]):
                found.setdefault(seed, f"seed {seed}: at {x}, {build} gives {answer}, not {wanted}")
    return list(found.values())


def compare(folder, cases):
    """Return the reader's faults, and its refusals of functions that are defined everywhere."""
    faults, refusals, expected = [], [], {}
    for case in cases:
        try:
            program = model(folder, case)
        except Unsupported as refusal:
            if not (case.planted or case.unguarded):
                refusals.append(f"seed {case.seed}: {refusal}")
            continue
        except Exception as error:
            error.add_note(f"seed {case.seed}")
            raise
        expected[case.seed], causes = outcomes(program, inputs(case))
        if case.planted and not causes.pop(case.trigger, None):
            faults.append(f"seed {case.seed}: no hazard in {case.planted}")
        if causes and not case.unguarded:
            faults.append(f"seed {case.seed}: a false hazard, {min(causes.items())}")
    return faults + disagreements(folder, cases, expected), refusals


@pytest.mark.parametrize("seeds", only_quick({0}, BATCHES), ids=lambda s: f"{s[0]}-{s[-1]}")
def test_the_model_has_a_hazard_or_the_result_of_every_build(tmp_path, seeds):
    cases = [corner(seed) for seed in seeds]
    faults, refusals = compare(tmp_path, cases)
    assert not faults, "\n".join(faults)
    defined = sum(not (case.planted or case.unguarded) for case in cases)
    assert defined - len(refusals) >= LEAST_SHARE * defined > 0, "\n".join(refusals)


def test_a_wrong_operation_in_the_model_is_caught(tmp_path, monkeypatch):
    monkeypatch.setitem(SEMANTICS, "sext", SEMANTICS["zext"])
    faults, _ = compare(tmp_path, [corner(4)])
    assert any("gcc -O0 gives" in fault for fault in faults)


def test_a_reader_that_drops_hazards_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr("galactics.verify.reading.reader.Reader.hazard", lambda *_: None)
    faults, _ = compare(tmp_path, [corner(15)])
    assert any("no hazard" in fault for fault in faults)
    assert any("gives crash" in fault for fault in faults)

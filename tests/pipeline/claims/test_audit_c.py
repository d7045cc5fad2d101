import os
import random
import signal
from fractions import Fraction

import mpmath
import pytest
from snippets import claim
from support import ROOT, only_quick, write_claim

import galactics
from galactics.verify.running import workers
from galactics.verify.running.shard import run_shard


def test_the_example_agrees_with_a_model_on_every_input():
    def bits(x):
        total = 2**41
        for k in range(11, 0, -1):
            total = 2**41 - total * x // (92450 * k)
        return -mpmath.log(abs(total * mpmath.exp(mpmath.mpf(x) / 92450) / 2**41 - 1) + 1e-99, 2)

    with mpmath.workprec(120):
        least, worst = min((bits(x), x) for x in range(64083))
    found = galactics.audit(ROOT / "examples/exp_q41.toml")
    assert (found.verdict, found.inputs, found.worst_input) == ("fails", 64083, str(worst))
    assert found.proved_bits <= least <= found.attained_bits <= found.proved_bits + 0.002


@pytest.mark.campaign
def test_one_wrong_input_in_two_to_the_28_is_found(tmp_path):
    found = galactics.audit(
        claim(tmp_path, "return 3 * x + (x == 201326611);", 2**28 - 1, function="3*x")
    )
    assert (found.verdict, found.worst_input, found.attained_bits) == ("fails", "201326611", 0)


@pytest.mark.parametrize("seed", only_quick(range(3), range(12)))
def test_random_tables_are_measured_exactly(tmp_path, seed):
    draw = random.Random(seed)
    error = ["absolute", "relative", "complement"][seed % 3]
    point, first, step = (
        draw.choice([12, 41, 61]),
        draw.randint(-3000, -1),
        draw.choice([300, 70_000]),
    )
    inputs = range(first, first + 3000)
    exact = [mpmath.sin(mpmath.mpf(x) / step + 1 / mpmath.mpf(7)) * 1.5 for x in inputs]
    table = [int(value * 2**point) + draw.randint(-3, 3) for value in exact]
    weights = [{"absolute": 1, "relative": v, "complement": 1 - v}[error] for v in exact]
    errors = [
        abs((mpmath.mpf(t) / 2**point - v) / w)
        for t, v, w in zip(table, exact, weights, strict=True)
    ]
    head = f"static const int64_t table[] = {{{', '.join(f'{t}LL' for t in table)}}};"
    function = "1.5 * sin(x + 1/7)"
    scales = {"input_scale": str(Fraction(1, step)), "output_scale": f"2^-{point}"}
    found = galactics.audit(
        claim(
            tmp_path,
            f"return table[x - ({first})];",
            inputs[-1],
            first,
            function,
            error,
            head=head,
            **scales,
        )
    )
    assert found.worst_input == str(inputs[errors.index(max(errors))])
    assert found.proved_bits <= -mpmath.log(max(errors), 2) <= found.proved_bits + 0.002


def test_headers_defines_arguments_and_other_code_in_the_file(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/mine.h").write_text("typedef unsigned char small;\nint elsewhere(void);\n")
    (tmp_path / "a.c").write_text(
        '#include <stdio.h>\n#include "mine.h"\nint other(void) { return elsewhere(); }\n'
        "static int f(long long a, small x) { return (int)(a * x * FACTOR) + (TEXT[1] != 40); }\n"
        "int main(void) { return 1; }\n"
    )
    c = {
        "source": "a.c",
        "symbol": "f",
        "input": "uint8_t",
        "output": "int",
        "include_dirs": ["include"],
    }
    c |= {"defines": {"FACTOR": 2, "TEXT": '"$(a); b"'}, "arguments": ["-2^2", "input"]}
    found = galactics.audit(
        write_claim(tmp_path / "c.toml", function="-8*x", interval=[0, 255], bits=50, c=c)
    )
    assert (found.verdict, found.inputs, found.attained_bits) == ("holds", 256, None)


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("abort();", "crashes"),
        ("exit(0);", "ends the process"),
        ("for (volatile int i = 1; i;) {}", "hangs"),
        ("return x * INT64_MAX;", "undefined behaviour"),
        ("return 1 << x;", "undefined behaviour"),
        ("return 5 / (x - 777);", "undefined behaviour"),
        ("static int t[4]; return t[x];", "undefined behaviour"),
        ("static int t[4]; int *volatile p = t; return p[x - 773];", "undefined behaviour"),
        ("static int t[4] = {1}; const int *p = t; return p[x - 773];", "undefined behaviour"),
        ("int *volatile p = malloc(4); free(p); return *p;", "undefined behaviour"),
    ],
)
def test_a_fault_is_a_finding_with_its_input(tmp_path, fault, finding):
    found = galactics.audit(claim(tmp_path, f"if (x == 777) {{ {fault} }} return x;", first=-1000))
    assert (found.verdict, found.worst_input) == ("fails", "777")
    assert finding in found.finding


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"symbol": "g"}, "compiler failed"),
        ({"symbol": "f(); g"}, "not a C identifier"),
        ({"source": "none.c"}, "does not exist"),
        ({"output": "long double"}, "nor float or double"),
        ({"input": "uint8_t"}, "does not fit"),
        ({"arguments": ["1"]}, "input"),
        ({"last": 0.5}, "integer"),
        ({"function": "1/(x-5)"}, "pole.* 5"),
    ],
)
def test_bad_claims_name_the_cause(tmp_path, keys, cause):
    with pytest.raises(galactics.BadInput, match=cause):
        galactics.audit(claim(tmp_path, "return x;", **keys))


@pytest.mark.campaign
def test_a_checkpoint_resumes_and_does_not_outlive_the_code(tmp_path, monkeypatch):
    def interrupt(task, done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    ran = []
    monkeypatch.setattr(workers, "run_shard", lambda *a: ran.append(1) or run_shard(*a))
    path, checkpoint = claim(tmp_path, "return x + (x == 5);", 2**23 - 1), tmp_path / "progress"
    with pytest.raises(KeyboardInterrupt):
        galactics.audit(
            path, campaign=galactics.Campaign(checkpoint=checkpoint, progress=interrupt)
        )
    with checkpoint.open("ab") as file:
        file.write(b"a torn li")
    ran.clear()
    resumed = galactics.audit(path, campaign=galactics.Campaign(checkpoint=checkpoint))
    assert (len(ran), resumed.worst_input) == (3, "5")
    assert resumed == galactics.audit(path)
    changed = claim(tmp_path, "return x + (x == 6);", 2**23 - 1)
    assert (
        galactics.audit(changed, campaign=galactics.Campaign(checkpoint=checkpoint)).worst_input
        == "6"
    )
    with pytest.raises(galactics.BadInput, match="not a checkpoint"):
        galactics.audit(changed, campaign=galactics.Campaign(checkpoint=changed))


def test_a_lost_shard_is_undecided(tmp_path):
    body = "if (x == 3000000) { raise(SIGKILL); } return x;"
    with pytest.raises(galactics.Undecided, match="lost"):
        galactics.audit(claim(tmp_path, body, 2**22, head="#include <signal.h>"))


@pytest.mark.campaign
def test_a_cluster_finds_the_fault_although_a_worker_is_killed(tmp_path):
    from distributed import Client, LocalCluster

    path = claim(tmp_path, "return x + (x == 30000001);", 2**25)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def kill(task, done, total):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)

        found = galactics.audit(
            path, campaign=galactics.Campaign(cluster.scheduler_address, progress=kill)
        )
    assert not victims
    assert (found.verdict, found.worst_input, found.inputs) == ("fails", "30000001", 2**25 + 1)

"""The command as a process: interrupts, pipes, rivals for a folder, and the wording of errors."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import ROOT, cli, command, only_quick

import galactics
from galactics.pipeline import approximation


@pytest.mark.parametrize("seed", only_quick(range(2), range(300)))
def test_an_interrupt_at_any_time_gives_status_130(tmp_path, seed):
    process = subprocess.Popen(
        command("generate", "--sigma", 2500, "--out", tmp_path / "o"),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    # No program can handle a signal while Python itself is still starting.
    while "pydantic" not in Path(f"/proc/{process.pid}/maps").read_text():
        assert process.poll() is None
        time.sleep(0.01)
    time.sleep(random.Random(seed).uniform(0, 3.5))
    (os.killpg if seed % 2 else os.kill)(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors.split()[-2:]) == (130, ["error:", "interrupted"])
    assert "Traceback" not in errors
    assert not list(tmp_path.iterdir())


def test_sage_never_gets_to_handle_an_interrupt():
    for folder in ("approx", "verify", "leak_study"):
        for path in (ROOT / folder).rglob("*.py"):
            before, *uses = re.split(r"(?m)^from (?:sage|fpylll)\b", path.read_text())
            assert not uses or "import galactics.core.interrupts" in before, path
    check = "import signal, galactics.pipeline.approximation\n"
    check += "print(signal.getsignal(2), signal.getsignal(1))"
    handlers = subprocess.check_output([sys.executable, "-c", check], text=True)
    assert "python_check_interrupt" not in handlers


@pytest.mark.parametrize("json", [[], ["--json"]])
def test_a_closed_pipe_or_a_full_disk_is_no_verdict(json):
    line = command("precision", "--security", 128, "--queries", 9, *json)
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run(line, stdout=write, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (141, "")
    with open("/dev/full", "w") as full:
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "error: cannot write: No space left on device\n")


@pytest.mark.campaign
def test_the_slower_of_two_runs_into_one_folder_is_refused(tmp_path):
    def rival(*_):
        if not (tmp_path / "b.c").exists():
            galactics.generate(tmp_path, sigma=2, bits=8, name="b")

    with pytest.raises(galactics.BadInput, match=r"holds the certificate of b\."):
        galactics.generate(
            tmp_path, sigma=2, bits=8, name="a", campaign=galactics.Campaign(progress=rival)
        )
    assert not (tmp_path / "a.c").exists()
    assert galactics.verify_output(tmp_path).verdict == "holds"


@pytest.mark.parametrize("name", ["exp", "y1", "math", "errno", "FILE", "index", "class", "EDOM"])
def test_a_name_that_the_c_library_has_is_refused_at_once(tmp_path, name):
    line = "approx exp(x) --interval 0 1 --bits 8 --input Q9 --output Q12 --name"
    done = cli(*line.split(), name, "--out", tmp_path)
    assert done.returncode == 2
    assert re.fullmatch(rf"error: --name: .*{name}.* such as my_{name}\.\n", done.stderr)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("generate --sigma 2 --out x --bits many", "--bits: cannot read"),
        ("generate --sigma 2 --out x --security 1.5", "--security: the value must be an integer"),
        ("generate --sigma 2 --out x --masking-order two", "--masking-order: cannot read"),
        ("generate --sigma 2 --out x --name 3d", "--name: '3d' is not"),
        ("approx x --interval 0 1 --degree 2 --coefficient-bits z", "--coefficient-bits: "),
        ("approx x --interval 0 1 --degree 2 --input Z --output Q9 --out x", "--input: 'Z' is"),
        ("approx x --interval 0 1 --degree 2 --input Q9 --output Z --out x", "--output: 'Z' is"),
        ("approx x --interval 0 1 --bits -50", "bits must be from 1 to 512"),
    ],
)
def test_an_error_names_its_option(line, start):
    assert cli(*line.split()).stderr.startswith(f"error: {start}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('interval = "0 1"', "interval: it must be a list in square brackets"),
        ("interval = [0]", "interval: the list has too few entries"),
        ("interval = [0, 1, 2]", "interval: the list must have 2 entries"),
        ('interval = [0, 1]\nerror = "rel"', "error: it must be 'relative', .* not 'rel'"),
        ("interval = [0, 1]\nc = 3", "c: it must be a table"),
        ("interval = [0, 1]\ncoefficients = {1, 2, 3};", "This looks like C"),
        ("interval = [0, 1]\ncoefficients = {\n1, 2}", "This looks like C"),
        ("interval = [0, 1]\ncoefficients = [\n0x1FULL,\n]", "This looks like C"),
    ],
)
def test_a_file_of_the_wrong_shape_is_described_in_its_own_terms(tmp_path, line, message):
    (tmp_path / "c.toml").write_text(f'function = "x"\nbits = 9\n{line}\n')
    with pytest.raises(galactics.BadInput, match=message):
        galactics.audit(tmp_path / "c.toml")


def test_a_restyled_folder_is_said_to_prove_still(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format1/function", tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("*.[ch]"):
        text = re.sub(r" \{\n", "\n  {\n", path.read_text())
        path.write_text("/* Kept by someone@example.org, in C:\\code. Why?? */\n" + text)
    findings = galactics.verify_output(tmp_path).findings
    assert (len(findings), "the code still proves" in findings[-1]) == (2, True)


def test_writing_c_and_describing_its_polynomial_search_once(tmp_path, monkeypatch):
    searches, search = [], approximation.search
    monkeypatch.setattr(approximation, "search", lambda *a: searches.append(a) or search(*a))
    request = {"function": "exp(x/3)", "interval": (0, 1), "degree": 3}
    galactics.generate_function(tmp_path, input="Q9", output="Q30", **request)
    before = len(searches)
    assert (galactics.approximate(**request).degree, len(searches)) == (3, before)

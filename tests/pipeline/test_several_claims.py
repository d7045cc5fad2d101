"""Auditing in CI: several claims, JUnit, a time limit, and Ctrl-C."""

import json
import math
import os
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest
from contracts import ANY_WORD, contract
from support import cli, cli_json, command

import galactics
from galactics.pipeline.claims import polynomial

LINE = 'function = "x"\ninterval = [0, 1]\nerror = "absolute"\nbits = 3\ncoefficients = [{}, 1]\n'
TEXTS = {
    "holds": LINE.format(0),
    "fails": LINE.format(1),
    "undecided": LINE.format("0.125"),
    "bad": LINE.format('"<&\\u0001>"'),
}
# Its error is below an ulp, but the proof cannot follow the rounds, and goes on trying.
ENDLESS = """u64 f(u64 n) { u64 r = 0; for (u64 b = 1ULL << 62; b; b >>= 2)
    if (n >= r + b) { n -= r + b; r = (r >> 1) + b; } else r >>= 1;
    return r; }"""
ROOT_CLAIM = f'function = "sqrt(x)"; error = "ulp"; ulps = 1; interval = {ANY_WORD}'


def claims(folder, *names):
    for name in names:
        (folder / f"{name}.toml").write_text(TEXTS[name])
    return [folder / f"{name}.toml" for name in names]


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (["holds", "undecided", "bad", "fails"], 1),
        (["undecided", "bad", "holds"], 2),
        (["holds", "undecided"], 3),
        (["holds"], 0),
    ],
)
def test_the_status_is_the_first_of_one_two_three_and_zero(tmp_path, names, status):
    found = galactics.audit_all(claims(tmp_path, *names))
    assert found.status == status
    assert [each.verdict for each in found.claims] == [n.replace("bad", "undecided") for n in names]


def test_a_folder_gives_json_and_junit(tmp_path):
    (tmp_path / "deeper").mkdir()
    (tmp_path / ".hidden").mkdir()
    paths = [
        *claims(tmp_path, "bad"),
        *claims(tmp_path / "deeper", "fails"),
        *claims(tmp_path, "holds"),
    ]
    claims(tmp_path / ".hidden", "fails")
    status, found = cli_json("audit", tmp_path, "--junit", tmp_path / "out.xml")
    assert status == 1
    assert [(each["claim"], each["status"]) for each in found["claims"]] == [
        *zip(map(str, paths), (2, 1, 0), strict=True)
    ]
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite] == ["error", "failure", "system-out"]
    assert "<&" in suite[0][0].get("message")


def test_junit_replaces_only_its_own_file_and_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(galactics.BadInput, match=r"has no \.toml file"):
        galactics.audit_all(tmp_path)
    claims(tmp_path, "holds")
    for _ in range(2):
        assert galactics.audit_all(tmp_path, junit=tmp_path / "out.xml").verdict == "holds"
    with pytest.raises(galactics.BadInput, match="galactics did not write it"):
        galactics.audit_all(tmp_path, junit=tmp_path / "holds.toml")
    assert "--time-limit" in cli("audit", tmp_path, "--time-limit", 0).stderr


def test_claims_run_side_by_side(tmp_path, monkeypatch):
    """Each waits for the other to have begun."""
    audit = polynomial.audit

    def meeting(data, path, campaign):
        path.with_suffix(".begun").touch()
        while len([*tmp_path.glob("*.begun")]) < 2:
            time.sleep(0.01)
        return audit(data, path, campaign)

    monkeypatch.setattr(polynomial, "audit", meeting)
    paths, two = claims(tmp_path, "holds", "fails"), galactics.Campaign(jobs=2)
    found = galactics.audit_all(paths, time_limit=60, campaign=two)
    assert [each.verdict for each in found.claims] == ["holds", "fails"]


def test_work_that_never_ends_is_cut_short_and_does_not_hold(tmp_path, monkeypatch):
    (path,) = claims(tmp_path, "holds")
    monkeypatch.setattr(polynomial, "audit", lambda *_: time.sleep(600))
    with pytest.raises(galactics.Undecided, match=r"time limit of 0\.1 s"):
        galactics.audit(path, time_limit=0.1)


def test_a_process_that_is_killed_is_undecided(tmp_path, monkeypatch):
    monkeypatch.setattr(polynomial, "audit", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    assert galactics.audit_all(claims(tmp_path, "holds")).status == 3


def test_nothing_holds_before_its_second_opinion(tmp_path):
    claim = f'function = "x / 3"; error = "ulp"; ulps = 1; interval = {ANY_WORD}'
    path, seen = contract(tmp_path, "u64 f(u64 x) { return x / 3; }", claim), []
    assert (
        galactics.audit(path, campaign=galactics.Campaign(interim=seen.append)).verdict == "holds"
    )
    assert {each.verdict for each in seen} == {"undecided"}
    assert seen[-1].proved_ulps < 1


def test_an_interrupt_gives_the_best_bounds_so_far(tmp_path):
    def interrupt(result):
        if result.bounded:
            raise KeyboardInterrupt

    path, campaign = contract(tmp_path, ENDLESS, ROOT_CLAIM), galactics.Campaign(interim=interrupt)
    with pytest.raises(galactics.Interrupted) as caught:
        galactics.audit(path, time_limit=math.inf, campaign=campaign)
    found = caught.value.audits.claims[0].result
    assert found.verdict == "undecided"
    assert found.attained_ulps < 1 < found.proved_ulps
    assert "interrupted" in found.notes[-1]
    assert list(found.sources) == ["f.c"]


@pytest.mark.campaign
def test_the_command_prints_them_at_its_limit_and_on_ctrl_c(tmp_path):
    path = contract(tmp_path, ENDLESS, ROOT_CLAIM)
    status, found = cli_json("audit", path, "--time-limit", 8)
    assert status == 3
    assert found["attained_ulps"] < 1 < found["proved_ulps"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("audit", path, "--json"), **pipes) as process:
        while not process.stderr.readline().startswith("proving:"):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        found = json.loads(process.communicate()[0])
    assert process.returncode == 130
    assert found["attained_ulps"] < 1 < found["proved_ulps"]

"""The certificate's check for constant time, of the build by the user's compiler."""

import json
import shutil

import pytest

import galactics


@pytest.fixture
def folder(generated, tmp_path):
    return shutil.copytree(generated("100000", only="exp"), tmp_path / "copy")


def edit(folder, change):
    certificate = json.loads((folder / "certificate.json").read_text())
    change(certificate)
    (folder / "certificate.json").write_text(json.dumps(certificate))


def test_each_public_function_holds(generated):
    entry = json.loads((generated() / "certificate.json").read_text())["constant_time"]
    names = ("exp", "cosh", "bernoulli_exp", "bernoulli_sech", "gaussian")
    assert {f"g_{name}": "holds" for name in names}.items() <= entry["functions"].items()
    assert set(entry["functions"].values()) == {"holds"}
    assert entry["declassified"] == ["which candidates are accepted"]


def test_a_compiler_that_puts_in_a_branch_is_caught(folder, tmp_path, monkeypatch):
    """Its build gives the same numbers, and the text that is read has no branch."""
    compiler = tmp_path / "branching-cc"
    planted = 's/\\*quotient = q;/& if (x == 9) __asm__ volatile("nop");/'
    compiler.write_text(
        f'#!/bin/sh\ncase "$*" in *driver.in*) sed -i \'{planted}\' g.c;; esac\nexec cc "$@"\n'
    )
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    result = galactics.verify_output(folder)
    assert result.verdict == "fails"
    assert "g_exp, as built by the user's compiler, is not constant-time" in result.findings[0]


def test_a_function_that_is_added_to_the_entry_is_caught(folder):
    edit(folder, lambda whole: whole["constant_time"]["functions"].update(g_other="holds"))
    result = galactics.verify_output(folder)
    assert result.verdict == "fails"
    assert "constant_time.functions.g_other" in result.findings[0]


def test_a_certificate_without_the_entry_verifies(folder):
    edit(folder, lambda whole: whole.pop("constant_time"))
    assert galactics.verify_output(folder).verdict == "holds"

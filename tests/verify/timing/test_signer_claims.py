"""The claims in a signer's folder, proved of its library on three processors."""

import shutil
import subprocess
import sys
from functools import cache

import pytest
from signers import folder, mutated
from support import ROOT

import galactics
from galactics.emit.signer import signer_sources
from galactics.pipeline.output import write_all
from galactics.pipeline.presets import signer_scheme

long = pytest.mark.campaign
SCHEMES = [*(f"bliss{k}" for k in range(5)), "mldsa44", "mldsa65", "mldsa87", "qtesla1", "qtesla3"]
COMPILERS = {
    "AArch64": "aarch64-linux-gnu-gcc",
    "Cortex-M4": "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -DGALACTICS_NO_OS",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(name, machine, order=""):
        if machine == "x86-64":
            return folder(name)
        if not shutil.which(COMPILERS[machine].split()[0]):
            pytest.skip(f"needs gcc for {machine}")
        path = tmp_path_factory.mktemp(name)
        if machine == "Cortex-M4" and name.startswith("mldsa"):
            scheme = signer_scheme({"preset": name})
            files = signer_sources(scheme, [int(order)] if order else [], "cortex-m4")
            write_all({path / file: text for file, text in files.items()})
        else:
            subprocess.run(
                [sys.executable, ROOT / "tools/assemble.py", name, path, *order], check=True
            )
        library = f"libgalactics_{name}.a"
        subprocess.run(["make", "-sC", path, f"CC={COMPILERS[machine]}", library], check=True)
        return path

    return build


def check(path, function):
    result = galactics.audit(path / f"claims/{function}.toml")
    assert result.findings == ()
    assert result.not_followed == ()
    assert result.verdict == "holds"
    return result


def entry(function, machine):
    return f"{function}_from_seed" if machine == "Cortex-M4" else function


@pytest.mark.parametrize(
    ("name", "machine", "function"),
    [
        pytest.param(*case, marks=[] if case == ("bliss1", "x86-64", "keypair") else long)
        for name in SCHEMES
        for machine in ("x86-64", *COMPILERS)
        for case in ((name, machine, "keypair"), (name, machine, "signature"))
    ],
)
def test_key_generation_and_signing_hold(built, name, machine, function):
    result = check(built(name, machine), entry(function, machine))
    assert {each.cause for each in result.declassified} == {"GALACTICS_DECLASSIFY"}


@long
@pytest.mark.parametrize("function", ["keypair", "import", "signature"])
@pytest.mark.parametrize("machine", ["x86-64", *COMPILERS])
def test_masked_mldsa_holds(built, machine, function):
    check(built("mldsa44", machine, "1"), entry(f"masked1_{function}", machine))


@long
@pytest.mark.parametrize("function", ["prepare", "signature_prepared"])
@pytest.mark.parametrize("name", ["bliss1", "mldsa44", "qtesla1"])
def test_prepared_keys_hold(name, function):
    check(folder(name), function)


@pytest.mark.parametrize("name", ["bliss1", "mldsa44", "qtesla1"])
def test_every_claim_names_a_function_of_the_header_with_as_many_arguments(name):
    header = (folder(name) / f"include/galactics/{name}.h").read_text()
    claims = sorted((folder(name) / "claims").glob("*.toml"))
    assert len(claims) == 7 + 6 * 3 * (name == "mldsa44")
    for claim in claims:
        parameters = header.partition(f"galactics_{name}_{claim.stem}(")[2].partition(");")[0]
        assert parameters.count(",") + 1 == claim.read_text().count(",  #"), claim.name


@long
def test_a_leak_that_is_planted_in_a_signer_fails_its_folders_check(tmp_path):
    old = "if (!declassified(is_balanced(&w.f, &w.s2) & 1)) {"
    copy = mutated("bliss0", tmp_path, "keygen.c", old, "if (!(is_balanced(&w.f, &w.s2) & 1)) {")
    command = ["make", "-C", copy, "ct-check-keypair", f"GALACTICS={sys.executable} -m galactics"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert "this branch depends on a secret" in done.stdout

"""The contracts of our own runtime, and those of published libraries."""

import shutil

import pytest
from published_contracts import NEWLIB, PUBLISHED, write_claim
from support import ROOT, needs

import galactics


@pytest.mark.parametrize("claim", sorted(path.name for path in (ROOT / "claims").glob("*.toml")))
def test_the_runtimes_reductions_keep_their_contracts(claim):
    assert galactics.audit(ROOT / "claims" / claim).verdict == "holds"


def test_those_claims_are_about_the_runtime_as_it_stands(tmp_path):
    for folder in ("claims", "c_runtime/bliss"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "build").symlink_to(ROOT / "build")
    ring = tmp_path / "c_runtime/bliss/ring.h"
    ring.write_text(ring.read_text().replace("- high_half(multiple", "+ high_half(multiple"))
    assert galactics.audit(tmp_path / "claims/bliss1-montgomery.toml").verdict == "fails"


@pytest.mark.campaign
@needs("cargo")
@pytest.mark.parametrize("title", PUBLISHED)
def test_a_published_contract_has_its_verdict(tmp_path, title):
    published = PUBLISHED[title]
    if published.origin == "newlib" and not NEWLIB.exists():
        pytest.skip("needs the package newlib-source")
    found = galactics.audit(write_claim(published, tmp_path))
    assert found.verdict == published.verdict
    if published.origin == "newlib":
        found = found.wrapping or found
        assert found.proved_ulps - found.attained_ulps < 0.3

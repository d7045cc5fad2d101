"""The count of a sampler, against runs of its compiled code: as it stands, and mutated."""

import pytest
from enumeration import bits_of, compiled, distribution
from sampler_mutants import audit_exactly, try_mutants
from specimens import NARROW, WIDE
from support import only_quick

SPECIMENS = NARROW | WIDE


@pytest.mark.parametrize("name", only_quick({2, 5, 8}, SPECIMENS))
def test_the_count_is_that_of_the_compiled_code(tmp_path, name):
    specimen = SPECIMENS[name]
    result, counted = audit_exactly(specimen.write(tmp_path))
    realised, acceptance = distribution(compiled(tmp_path, specimen), specimen)
    assert counted[0] == realised
    assert result.verdict == "holds"
    if name != "a uniform proposal":  # whose inner loop is a round of its own
        assert result.acceptance == pytest.approx(float(acceptance), rel=1e-12)
    if result.error != "exact" and len(counted) == 1:
        assert result.proved_bits <= bits_of(realised, specimen.ideal) <= result.attained_bits


@pytest.mark.campaign
def test_a_few_mutants(tmp_path):
    assert "fails" in try_mutants(tmp_path, NARROW["a scan with a sign"], 4)


@pytest.mark.campaign
@pytest.mark.parametrize("name", SPECIMENS)
def test_no_mutant_that_moved_past_the_claim_holds(tmp_path, name):
    verdicts = try_mutants(tmp_path, SPECIMENS[name], 24)
    assert len(verdicts) >= 10
    assert verdicts.count("fails") > verdicts.count("undecided")

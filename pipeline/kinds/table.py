"""A sampler that scans the best table for a Gaussian."""

from collections.abc import Iterator, Mapping

from galactics.core.campaign import Campaign
from galactics.core.specs.table import TableSpec
from galactics.emit.masking.evaluation import scan_sources
from galactics.emit.sources import table_sources
from galactics.pipeline.tabulating import find_table
from galactics.verify.certify.evidence import Evidence
from galactics.verify.certify.table import judge_masked_table, judge_table

judge = judge_table


def sources(spec: TableSpec, campaign: Campaign) -> Iterator[dict[str, str]]:
    yield table_sources(spec, find_table(spec, campaign.progress)[0])


def masked_sources(spec: TableSpec, evidence: Evidence, *_: object) -> dict[str, str]:
    """For the table that was read from the unmasked C. None, if that could not be done."""
    if evidence.table is None:
        return {}
    return scan_sources(spec.name, spec.masking_order or 0, evidence.table)


def judge_masked(
    spec: TableSpec, files: Mapping[str, str], evidence: Evidence, campaign: Campaign
) -> None:
    campaign.progress("running the masked sampler", 0, 0)
    judge_masked_table(spec, files, masked_sources(spec, evidence), evidence)

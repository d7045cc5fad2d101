"""Verifying a folder of emitted C."""

import json
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.errors import BadInput
from galactics.core.schema import FORMAT, parse_toml, read_text
from galactics.core.spec import MARK, GaussianSpec, Spec, source_names, spec_of
from galactics.pipeline.output import CERTIFICATE, Report, check_writable, write_all
from galactics.pipeline.results import Verification


def load(folder: Path) -> tuple[Spec, dict[str, str], dict[str, Any]]:
    """The spec, the files that the certificate covers, and the certificate as stored."""
    if not (folder / CERTIFICATE).is_file():
        hint = "name a folder that galactics wrote"
        if (folder / "signer.toml").is_file():
            hint = "ML-DSA approximates nothing and needs none. Run `make check` there"
        raise BadInput(f"{folder} has no {CERTIFICATE}; {hint}")
    try:
        stored = json.loads(read_text(folder / CERTIFICATE))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{folder / CERTIFICATE} is not valid JSON: {error}") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise BadInput(
            f"{folder / CERTIFICATE} is not of format {FORMAT}, which this release reads"
        )
    files = {"spec.toml": read_text(folder / "spec.toml")}
    spec = spec_of(parse_toml(files["spec.toml"], folder / "spec.toml"), folder / "spec.toml")
    files |= {name: read_text(folder / name) for name in source_names(spec)}
    return spec, files, stored


def verify_folder(
    folder: Path, campaign: Campaign, report: Report | None, export: Path | None
) -> Verification:
    spec, files, stored = load(folder)
    check_writable(filter(None, [report and report.path, export and export / "README"]))

    from galactics.verify.certify import certify
    from galactics.verify.certify.comparison import differences
    from galactics.verify.certify.masked import judge_masked

    evidence = certify(spec, files, campaign)
    if isinstance(spec, GaussianSpec) and spec.masking_order:
        judge_masked(spec, files, evidence, campaign)
    findings = (*evidence.findings, *differences(stored, evidence))
    if findings and all(line.startswith(f"{CERTIFICATE}: sha256.") for line in findings):
        still = "Only the text has changed: the code still proves, with the same bounds."
        findings = (*findings[:-1], f"{findings[-1]}\n{still}")
    written: dict[Path, str] = {}
    if export is not None and not findings:
        written |= {
            export / name: text
            for name, text in _scripts(evidence.proofs, evidence.certificate).items()
        }
    result = Verification(
        "fails" if findings else "holds", evidence.certificate, findings, tuple(evidence.notes)
    )
    if report is not None:
        written[report.path] = report.render(result, evidence)
    write_all(written)
    return result


def _scripts(proofs: Mapping[str, Any], certificate: Mapping[str, Any]) -> dict[str, str]:
    from galactics.verify.proving.export import export

    scripts = {
        "README": f"{MARK}.\nRun `gappa FILE` on every .gappa file: each must exit with status 0.\n"
        "Run `sollya FILE` on every .sollya file: each must print `proved`.\n"
    }
    for label, proof in proofs.items():
        entry = certificate["functions"][label]
        # With no promise in the spec, the claim is the proved bound, less the checkers' slack.
        bits = entry["required_bits"] or round((entry["proof"]["proved_bits"] or 1000) - 0.1, 3)
        scripts |= export(label, proof, Fraction(str(bits)))
    return scripts

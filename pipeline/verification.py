"""Verifying a folder of emitted C."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.errors import BadInput, GalacticsError
from galactics.core.numbers.problem import Verdict
from galactics.core.specs.spec import MARK, REVISION, Spec
from galactics.core.storage.documents import parse_toml, read_json
from galactics.core.storage.files import read_source, read_text
from galactics.pipeline.kinds import migrated, spec_of, steps
from galactics.pipeline.output import (
    CERTIFICATE,
    Report,
    certified_sources,
    check_writable,
    write_all,
)
from galactics.pipeline.results import Verification
from galactics.verify.running.compiler import compiler

_STILL = (
    "Only the text has changed: the code still proves, with the same bounds. "
    "`galactics verify --recertify` stores a certificate for it."
)


def load(folder: Path) -> tuple[Spec, dict[str, str], dict[str, Any]]:
    """The spec, the files that the certificate covers, and the certificate as stored."""
    if not (folder / CERTIFICATE).is_file():
        hint = "name a folder that galactics wrote"
        if (folder / "signer.toml").is_file():
            hint = "ML-DSA approximates nothing and needs none. Run `make check` there"
        raise BadInput(f"{folder} has no {CERTIFICATE}; {hint}")
    stored = read_json(folder / CERTIFICATE)
    files = {"spec.toml": read_text(folder / "spec.toml")}
    spec = spec_of(parse_toml(files["spec.toml"], folder / "spec.toml"), folder / "spec.toml")
    if not isinstance(stored, dict) or stored.get("format") != spec.format:
        raise BadInput(f"{folder / CERTIFICATE} is not of format {spec.format}, as its spec is")
    if stored.get("revision", REVISION) != REVISION:
        raise BadInput(f"{folder / CERTIFICATE} is of a later revision; upgrade galactics")
    files |= {name: read_source(folder / name) for name in spec.source_names}
    if isinstance(stored.get("request"), dict):
        stored["request"] = migrated(stored["request"])
    return spec, files, stored


def verify_folder(
    folder: Path, campaign: Campaign, report: Report | None, export: Path | None, recertify: bool
) -> Verification:
    spec, files, stored = load(folder)
    paths = [report.path if report else None, export and export / "README"]
    check_writable(filter(None, [*paths, folder / CERTIFICATE if recertify else None]))
    for name in certified_sources(folder) if recertify else ():
        if name not in files:
            raise BadInput(
                f"{folder / name} was certified, and spec.toml no longer covers it. "
                "Move or delete that file first."
            )
    compiler(spec.language or "c")

    from galactics.emit.sources import outline
    from galactics.pipeline.generation import certificate_text, missed_budget
    from galactics.verify.certify import certify
    from galactics.verify.certify.comparison import differences, lost_shape

    evidence = certify(spec, files, steps(spec).judge, outline, campaign)
    if spec.masked_files:
        steps(spec).judge_masked(spec, files, evidence, campaign)
    if evidence.complete and spec.binds_budget and (missed := missed_budget(evidence)):
        evidence.findings.append(missed)
        evidence.undecided = False
    differing = lost_shape(stored, evidence) if recertify else differences(stored, evidence)
    # A certificate with a shape lists no constants, so its differences name no line by themselves.
    unplaced = [line for line in differing if "shape" in stored and "sha256" not in line]
    findings = (*evidence.findings, *_departures(spec, files, evidence.findings), *differing)
    findings += () if evidence.findings else tuple(_departures(spec, files, unplaced))
    if findings and all(line.startswith(f"{CERTIFICATE}: sha256.") for line in findings):
        findings = (*findings[:-1], f"{findings[-1]}\n{_STILL}")
    written: dict[Path, str] = {}
    if export is not None and not findings:
        scripts = _scripts(evidence.proofs, evidence.certificate) | evidence.scripts()
        written |= {export / name: text for name, text in scripts.items()}
    verdict: Verdict = "fails" if findings else "holds"
    if evidence.undecided and not differing:
        verdict = "undecided"
    if evidence.unconfirmed and not findings:
        verdict, findings, written = "undecided", tuple(evidence.unconfirmed), {}
    result = Verification(verdict, evidence.certificate, findings, tuple(evidence.notes))
    if recertify and not findings:
        written[folder / CERTIFICATE] = certificate_text(evidence)
        result = replace(result, files=(str(folder / CERTIFICATE),))
    if report is not None:
        written[report.path] = report.render(result, evidence)
    write_all(written)
    return result


def _departures(spec: Spec, files: Mapping[str, str], findings: Sequence[str]) -> list[str]:
    """A proof fails for a whole function. To say where, compare with what would be written now."""
    from galactics.verify.reading.refusals import Mismatch
    from galactics.verify.reading.rust import rust_tokens
    from galactics.verify.reading.tokens import departures, tokens

    places = []
    with suppress(Mismatch, GalacticsError):
        for file, text in _written(spec).items() if findings else ():
            split = rust_tokens if file.endswith(".rs") else tokens
            places += departures(split(file, text), split(file, files[file]))
    changes = f"The first changes from what galactics writes are at {', '.join(places)}."
    return [changes] if places else []


@lru_cache(maxsize=8)
def _written(spec: Spec) -> dict[str, str]:
    return next(steps(spec).sources(spec, Campaign(jobs=1)), {})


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

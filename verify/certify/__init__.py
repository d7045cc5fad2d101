"""From a spec and C text to a certificate. Nothing else goes in, so nothing else is trusted."""

from collections.abc import Callable, Mapping

from galactics.core.campaign import Campaign
from galactics.core.specs.packaging import relocated, unpacked
from galactics.core.specs.spec import MARK, Spec
from galactics.core.storage.digest import digest
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.certify.configurations import write
from galactics.verify.certify.evidence import Evidence, Judge
from galactics.verify.certify.rust import judge_rust
from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.running.compiler import CompileError, run_compiler
from galactics.verify.running.includes import check_sources


def certify(
    spec: Spec, files: Mapping[str, str], judge: Callable[[Spec, Judge], None], campaign: Campaign
) -> Evidence:
    """`files` holds the sources and spec.toml. What fails goes into the findings."""
    evidence = Evidence({"format": spec.format, "generator": MARK, "request": spec.to_json()})
    evidence.certificate["sha256"] = {name: digest(files[name]) for name in sorted(files)}
    sources = unpacked(spec, files)
    with scratch_folder() as scratch:
        folder = write(scratch, sources | {"empty-file.c": "int galactics;\n"})
        check_sources(folder / name for name in sources)
        run_compiler(["-c", "empty-file.c"], folder)  # so that a later failure is the C's own
        try:
            bench = Judge(spec, sources, folder, evidence, campaign)
            judge(spec, bench)
            if spec.language and not evidence.findings:
                judge_rust(bench, files[f"{spec.name}.rs"])
            bench.conclude()
        except (Mismatch, CompileError) as error:
            evidence.undecided = isinstance(error, Unsupported) and not evidence.findings
            evidence.findings.append(str(error))
    for messages in (evidence.findings, evidence.notes):
        messages[:] = [relocated(spec, message) for message in messages]
    evidence.places = {key: relocated(spec, place) for key, place in evidence.places.items()}
    return evidence

"""From a spec and C text to a certificate. Nothing else goes in, so nothing else is trusted."""

from collections.abc import Callable, Mapping

from galactics.core.campaign import Campaign
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.packaging import relocated, unpacked
from galactics.core.specs.spec import MARK, REVISION, Spec
from galactics.core.storage.digest import digest
from galactics.core.storage.scratch import scratch_folder, write
from galactics.verify.certify.evidence import Evidence
from galactics.verify.certify.judge import Judge, Outline
from galactics.verify.certify.reduced import judge_reduced
from galactics.verify.reading.refusals import Refusal, Unsupported
from galactics.verify.running.compiler import CompileError, run_compiler
from galactics.verify.running.includes import check_sources


def certify(
    spec: Spec,
    files: Mapping[str, str],
    judge: Callable[[Spec, Judge], None],
    outline: Outline,
    campaign: Campaign,
) -> Evidence:
    """`files` holds the sources and spec.toml. What fails goes into the findings."""
    evidence = Evidence(
        {"format": spec.format, "revision": REVISION, "generator": MARK, "request": spec.to_json()}
    )
    evidence.certificate["sha256"] = {name: digest(files[name]) for name in sorted(files)}
    sources = unpacked(spec, files)
    with scratch_folder() as scratch:
        folder = write(scratch, sources | {"empty-file.c": "int galactics;\n"})
        check_sources(folder / name for name in sources)
        run_compiler(["-c", "empty-file.c"], folder)  # so that a later failure is the C's own
        try:
            if isinstance(spec, FunctionSpec) and spec.is_reduced:
                judge_reduced(spec, files, outline(spec), folder, evidence, campaign)
            else:
                with Judge(spec, files, folder, outline, evidence, campaign) as bench:
                    judge(spec, bench)
                    if not evidence.findings:
                        bench.conclude()
        except (Refusal, CompileError) as error:
            evidence.undecided = isinstance(error, Unsupported) and not evidence.findings
            evidence.findings.append(str(error))
    for messages in (evidence.findings, evidence.notes):
        messages[:] = [relocated(spec, message) for message in messages]
    evidence.places = {key: relocated(spec, place) for key, place in evidence.places.items()}
    return evidence

"""From a spec and C text to a certificate. Nothing else goes in, so nothing else is trusted."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from galactics.core.campaign import Campaign
from galactics.core.digest import digest
from galactics.core.schema import FORMAT
from galactics.core.spec import MARK, Spec
from galactics.verify.certify.evidence import Evidence, Judge
from galactics.verify.certify.readings import write
from galactics.verify.reading.refusals import Beyond, Mismatch
from galactics.verify.running.compiler import CompileError, run_compiler


def certify(
    spec: Spec, files: Mapping[str, str], judge: Callable[[Spec, Judge], None], campaign: Campaign
) -> Evidence:
    """`files` holds NAME.h, NAME.c and spec.toml. What fails goes into the findings."""
    evidence = Evidence({"format": FORMAT, "generator": MARK, "request": spec.to_json()})
    evidence.certificate["sha256"] = {name: digest(files[name]) for name in sorted(files)}
    sources = {name: files[name] for name in (f"{spec.name}.h", f"{spec.name}.c")}
    with tempfile.TemporaryDirectory(prefix="galactics-") as name:
        folder = write(Path(name), sources | {"empty-file.c": "int galactics;\n"})
        run_compiler(["-c", "empty-file.c"], folder)  # so that a later failure is the C's own
        try:
            bench = Judge(spec, sources, folder, evidence, campaign)
            judge(spec, bench)
            bench.conclude()
        except (Mismatch, CompileError) as error:
            evidence.undecided = isinstance(error, Beyond) and not evidence.findings
            evidence.findings.append(str(error))
    return evidence

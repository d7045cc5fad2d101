"""From a spec and C text to a certificate. Nothing else goes in, so nothing else is trusted."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from galactics.core.campaign import Campaign
from galactics.core.digest import digest
from galactics.core.schema import FORMAT
from galactics.core.spec import MARK, GaussianSpec, Spec
from galactics.verify.certify.evidence import Evidence, Judge
from galactics.verify.certify.function import judge_function
from galactics.verify.certify.gaussian import judge_gaussian
from galactics.verify.reading.outline import Mismatch, outline
from galactics.verify.running.compiler import STRICT, CompileError, run_compiler


def certify(spec: Spec, files: Mapping[str, str], campaign: Campaign) -> Evidence:
    """`files` holds NAME.h, NAME.c and spec.toml. What fails goes into the findings."""
    evidence = Evidence({"format": FORMAT, "generator": MARK, "request": spec.to_json()})
    evidence.certificate["sha256"] = {name: digest(files[name]) for name in sorted(files)}
    sources = {name: files[name] for name in (f"{spec.name}.h", f"{spec.name}.c")}
    with tempfile.TemporaryDirectory(prefix="galactics-") as name:
        folder = Path(name)
        for file, text in sources.items():
            (folder / file).write_text(text, encoding="utf-8")
        (folder / "empty.c").write_text("int galactics;\n")
        run_compiler(["-c", "empty.c"], folder)  # so that a later failure is the C's own
        try:
            parts = outline(spec.name, sources)
            parts.check_reviewed()
            source = folder / f"{spec.name}.c"
            judge = Judge(evidence, parts, source, spec.target == "avx2", campaign)
            run_compiler([*STRICT, "-c", source.name], folder)
            if isinstance(spec, GaussianSpec):
                judge_gaussian(spec, judge)
            else:
                judge_function(spec, judge)
            evidence.complete = True
        except (Mismatch, CompileError) as error:
            evidence.findings.append(str(error))
    return evidence

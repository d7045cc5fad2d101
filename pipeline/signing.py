"""Writing a signer's folder, with known answers from compiling and running its sources."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from galactics.core.campaign import Campaign
from galactics.core.errors import Unreachable
from galactics.core.storage.digest import digest
from galactics.core.storage.scratch import scratch_folder
from galactics.emit.schemes.scheme import Scheme
from galactics.emit.signer import signer_sources
from galactics.pipeline.output import check_replaceable, check_writable, write_folder
from galactics.pipeline.results import Verification
from galactics.pipeline.writing import write_verified
from galactics.verify.running.compiler import run_compiler

if TYPE_CHECKING:
    from galactics.verify.certify.evidence import Evidence

KNOWN_ANSWERS = "known-answers.txt"


def write_signer(
    scheme: Scheme, orders: Sequence[int], target: str, folder: Path, campaign: Campaign
) -> Verification:
    files, sampler = signer_sources(scheme, orders, target), scheme.sampler
    check_writable(folder / path for path in [*files, KNOWN_ANSWERS])

    def complete(sampler_files: Mapping[str, str], evidence: "Evidence | None") -> dict[str, str]:
        campaign.progress("computing known answers", 0, 0)
        unmasked = {**signer_sources(scheme, ()), **sampler_files}
        answers = _known_answers(unmasked, small=target == "cortex-m4")
        if not digest(answers).startswith(scheme.answers_digest):
            raise Unreachable(
                "nothing was written, because the compiled signer departs from its standard"
            )
        if orders and sampler and evidence:
            from galactics.pipeline.masking import signer_parameters

            text = signer_parameters(sampler, evidence, scheme.masked_trials)
            return files | {"src/masked_params.h": text, KNOWN_ANSWERS: answers}
        return files | {KNOWN_ANSWERS: answers}

    if sampler:
        result = write_verified(sampler, folder, None, campaign, complete)
    else:
        check_replaceable(folder, files)
        written = {folder / path: text for path, text in complete({}, None).items()}
        write_folder(folder, files, written)
        note = "Compiled here, the unmasked code gives the standard's known answers."
        result = Verification("holds", {}, (), (note,), tuple(map(str, written)))
    return replace(result, notes=(*result.notes, *scheme.notes, scheme.caveat))


def _known_answers(files: Mapping[str, str], small: bool) -> str:
    """From the portable path, after checking that this machine's own path, or the small one, gives
    the same."""
    with scratch_folder() as folder:
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        answers = set()
        for flags in (["-DGALACTICS_PORTABLE"], ["-DGALACTICS_SMALL"] * small):
            sources = [path for path in files if path.endswith(".c")]
            flags += ["-DGALACTICS_LINK_ONCE"]
            run_compiler(["-std=c99", "-O0", *flags, *sources, "-o", "signer"], folder)
            done = subprocess.run(
                [folder / "signer", "known-answers"], capture_output=True, text=True
            )
            if done.returncode:
                raise Unreachable(
                    "nothing was written, because these parameters gave no key or no signature in "
                    "20,000 tries. Raise key_bound, or b2."
                )
            answers.add(done.stdout)
    if len(answers) > 1:
        raise Unreachable("nothing was written, because two builds of the signer disagree")
    return answers.pop()

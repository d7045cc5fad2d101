"""Known answers for a signer, from compiling and running its sources."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from galactics.core.errors import Unreachable
from galactics.verify.compiler import run_compiler

KNOWN_ANSWERS = "known-answers.txt"


def known_answers(files: Mapping[str, str]) -> str:
    """From the portable path, after checking that this machine's own path gives the same."""
    with tempfile.TemporaryDirectory(prefix="galactics-") as name:
        folder = Path(name)
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        answers = set()
        for flags in (["-DGALACTICS_PORTABLE"], []):
            sources = [path for path in files if path.endswith(".c")]
            run_compiler(["-std=c99", "-O1", *flags, *sources, "-o", "signer"], folder)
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
        raise Unreachable("nothing was written, because the AVX2 and portable paths disagree")
    return answers.pop()

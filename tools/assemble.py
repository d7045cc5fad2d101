"""The signers' folders that `make` builds, without proving their samplers again.

    assemble.py PRESET OUT ORDER...    writes what `galactics signer` would
    assemble.py PRESET                 runs that command, and keeps what took it long

generated/signers keeps each sampler with its certificate, and the known answers. The tests check
that those are what the command gives today.
"""

import sys
import tempfile
from pathlib import Path

import galactics
from galactics.emit.signer import signer_sources
from galactics.pipeline.output import write_all
from galactics.pipeline.presets import signer_scheme

KEPT = Path(__file__).parents[1] / "generated/signers"


def texts(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


def main(preset: str, out: str | None = None, *orders: str) -> None:
    scheme, kept = signer_scheme({"preset": preset}), KEPT / preset
    if out is None:
        with tempfile.TemporaryDirectory() as name:
            galactics.signer(name, preset=preset, masking_orders=[1])
            files, quick = texts(Path(name)), signer_sources(scheme, [1])
        write_all({kept / path: text for path, text in files.items() if path not in quick})
    else:
        files = signer_sources(scheme, list(map(int, orders))) | texts(kept)
        write_all({Path(out, path): text for path, text in files.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The second opinion on a function: real builds of the files as they are shipped."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from galactics.core.claims.constant_time import Operation
from galactics.core.errors import BadInput
from galactics.core.specs.function import FunctionSpec
from galactics.core.storage.scratch import write
from galactics.templates import render
from galactics.verify.certify import timing
from galactics.verify.functions.reading import ENTRY
from galactics.verify.reading.clang import clang
from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.units import user_options
from galactics.verify.running.compiler import STRICT, CompileError, optimisation, run_compiler
from galactics.verify.running.crates import FLAGS
from galactics.verify.running.recordings import BUILDS, RUST_BUILD, WATCHED
from galactics.verify.timing.checking import Checker
from galactics.verify.timing.image import Image

_SECONDS = 60


@dataclass(frozen=True)
class Build:
    title: str
    program: Path


def builds(
    spec: FunctionSpec, files: Mapping[str, str], folder: Path, module: Path | None
) -> Iterator[Build]:
    """The user's own comes first. `module` is the Rust, with its entry point."""
    write(folder, {Path(name).name: files[name] for name in spec.c_names})
    entry = render("check/function_entry.c.j2", spec=spec, entry=ENTRY, source=None)
    driver = render("check/function_driver.c.j2", spec=spec, entry=ENTRY)
    write(folder, {"the-entry.c": entry, "the-driver.c": driver})
    sources = ["the-entry.c", *([] if spec.header_only else [f"{spec.name}.c"])]
    run_compiler(["-c", "the-driver.c"], folder)
    for number, title in enumerate([*BUILDS, *([RUST_BUILD] if module else [])]):
        if title == BUILDS[0]:
            inputs = [*STRICT, *optimisation("c", ()), *sources]
        elif module and title == RUST_BUILD:
            arguments: list[str | Path] = [
                *FLAGS,
                "-O",
                f"./{module.name}",
                "-o",
                folder / "rust.a",
            ]
            run_compiler(arguments, module.parent, "rust")
            inputs = ["rust.a", "-lpthread", "-ldl", "-lm"]
        else:
            flags, inputs = WATCHED if title == BUILDS[1] else ["-O2"], []
            for source in sources:
                inputs.append(f"{source}-{number}.o")
                try:
                    clang([*user_options("c"), *flags, "-fPIC", "-c", source], folder, inputs[-1])
                except CompileError as error:
                    raise Unsupported(f"no build by {title} could be made: {error}") from None
        run_compiler(["the-driver.o", *inputs, "-o", f"build-{number}"], folder)
        yield Build(title, folder / f"build-{number}")


def results(spec: FunctionSpec, build: Build, inputs: Sequence[int]) -> list[int]:
    source, output = spec.input_format.type, spec.output_format.type
    size = output.bits // 8
    script = source.packed(inputs)
    try:
        done = subprocess.run(build.program, input=script, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise Mismatch(f"{spec.name}, as built by {build.title}, hangs") from None
    if done.returncode or len(done.stdout) != size * len(inputs):
        cause = f"ends with the status {done.returncode}"
        raise Mismatch(f"{spec.name}, as built by {build.title}, {cause}")
    return output.unpacked(done.stdout)


def constant_time(spec: FunctionSpec, build: Build) -> timing.Results:
    """Of the machine code, with every byte of the input secret."""
    try:
        checker = Checker(Image([build.program]))
    except BadInput as error:
        return str(error).replace(str(build.program), "the program")
    sizes = (form.type.bits // 8 for form in (spec.output_format, spec.input_format))
    arguments = [{"buffer": size} for size in sizes]
    stated = Operation.of({"files": ["program"], "symbol": ENTRY, "arguments": arguments})
    return [replace(checker.check(stated), symbol=spec.name)]

"""A function's C as each platform sees it, and its Rust, each read into one program."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from galactics.core.programs.program import Graph, Program, deeply
from galactics.core.specs.function import FunctionSpec
from galactics.core.storage.scratch import write
from galactics.templates import render
from galactics.verify.certify.platforms import Platform, platforms
from galactics.verify.functions.helpers import Helpers
from galactics.verify.proving.barriers import check_masks
from galactics.verify.proving.equivalence import Prover
from galactics.verify.reading.fixed_text import check_outline
from galactics.verify.reading.llvm import Module, Type
from galactics.verify.reading.pointers import moved
from galactics.verify.reading.reader import Reader
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.reading.rust import check_module, check_sizes, rust_items, rust_tokens
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.tokens import tokens, words
from galactics.verify.reading.understood import check_flags
from galactics.verify.running.compiler import STRICT, compiler, run_compiler
from galactics.verify.running.crates import FLAGS, TO_IR
from galactics.verify.running.recordings import PRIVATE

ENTRY = f"{PRIVATE}entry"
_FRONT = "galactics-entry"
_BLOCKS = 2_000_000


def c_programs(
    spec: FunctionSpec, sources: Mapping[str, str], installed: Mapping[str, str], folder: Path
) -> Iterator[tuple[str, Program]]:
    """Each with its title. The user's own compiler comes first. `folder` has the sources."""
    name = f"{spec.name}.c"
    check_flags(compiler())
    run_compiler([*STRICT, "-fsyntax-only", name], folder)
    usual = check_outline(spec.name, sources, installed)
    front = render("check/function_entry.c.j2", spec=spec, entry=ENTRY, source=name)
    write(folder, {f"{_FRONT}.c": front})
    seen = set[tuple[str, ...]]()
    for platform in [
        Platform(),
        *platforms(spec.features, words(tokens(name, sources[name])), usual),
    ]:
        unit, syntax = platform.unit(folder, _FRONT), Syntax()
        if (key := (platform.model or "", *unit.code)) in seen:
            continue
        module = Module(unit.translated(syntax))
        seen |= {key} | ({("LP64", *key[1:])} if not key[0] and module.pointer_size == 8 else set())
        if module.variables:
            raise Mismatch(f"{name} has a global variable, and emitted C has none")
        exported = {f[1:] for f, each in module.functions.items() if each.linkage != "internal"}
        for symbol in sorted(exported ^ {spec.name, ENTRY}):
            raise Mismatch(f"{name} must {'not ' * (symbol in exported)}define the symbol {symbol}")
        dialect = " without GNU C" if platform.dialect == "plain" else ""
        yield (
            f"{name} on {platform.model or 'this machine'}{dialect}",
            _program(spec, module, syntax),
        )


def rust_with_entry(spec: FunctionSpec, file: str, text: str, installed: str) -> str:
    theirs, ours = (rust_items(rust_tokens(file, each)) for each in (text, installed))
    check_module(theirs, ours, (spec.name,))
    return text + "\n" + render("check/function_entry.rs.j2", spec=spec, entry=ENTRY)


def rust_program(spec: FunctionSpec, source: Path) -> Program:
    """`source` has its entry point."""
    text = run_compiler([*FLAGS, *TO_IR, f"./{source.name}"], source.parent, "rust")
    items = rust_items(rust_tokens(source.name, source.read_text(encoding="utf-8")))
    check_sizes(run_compiler([*FLAGS, "--emit=mir=-", source], source.parent, "rust"), items, {})
    return _program(spec, Module(text), None)


def _program(spec: FunctionSpec, module: Module, syntax: Syntax | None) -> Program:
    g = Graph()
    prover = Prover(g)
    reader = Reader(module, syntax, g, prover.possible)
    reader.combined, reader.blocks_left = {}, _BLOCKS
    Helpers(reader, prover)
    x, bits = g.input(0, spec.input_format.type.bits), spec.output_format.type.bits
    source, out = reader.memory.allocate(x.width // 8), reader.memory.allocate(bits // 8)
    for low in range(0, x.width, 64):
        part = g.make("slice", x, value=low, width=min(x.width, 64))
        reader.memory.put(moved(source, low // 8), part, part.width // 8)
    with deeply():
        reader.call(f"@{ENTRY}", [out, source])
    word = Type("int", min(bits, 64) // 8, 1, min(bits, 64))
    result = g.joined(reader.memory.load(moved(out, at), word) for at in range(0, bits // 8, 8))
    reader.require_set([result])
    if not spec.public_input:
        for place, cause in reader.leaks.items():
            raise Mismatch(f"{place} {cause}, so the time may depend on it. Select with a mask.")
        check_masks(g, reader.combined)
    result, *conditions = g.without_barriers([result, *reader.hazards])
    pairs = zip(reader.hazards.values(), conditions, strict=True)
    return Program((x,), (result,), tuple(replace(h, condition=c) for h, c in pairs))

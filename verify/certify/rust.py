"""A Rust module as one more configuration. Entry points give its functions the signatures of their
twins in C, so the same proofs and the same recorded calls apply to it."""

import re
from collections.abc import Mapping
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.specs.spec import Spec
from galactics.core.storage.documents import parse_toml
from galactics.templates import render
from galactics.verify.certify.configurations import LIMB_STAGES, SETUP_STAGES, Configuration
from galactics.verify.proving.equivalence import Prover
from galactics.verify.reading.llvm import Module
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.reading.rust import check_module, check_sizes, rust_items, rust_tokens
from galactics.verify.reading.tokens import NOT_OURS, departures, words
from galactics.verify.running.compiler import run_compiler
from galactics.verify.running.crates import FLAGS, TO_IR
from galactics.verify.running.recordings import PRIVATE

_STRING = re.compile(r'//.*|("[^"]*")')
PREFIX = f"{PRIVATE}rust_"
# The helpers are among these because `sample_at` calls them, in lines that its entry points prove.
_PROVED = (
    *("exp", "cosh", "bernoulli_exp", "bernoulli_sech", "locate", "candidate", "draw"),
    *("clamp", "mul_high", "below"),
    *(*LIMB_STAGES, *SETUP_STAGES),
)


def with_entries(spec: Spec, file: str, text: str, installed: str, design: object) -> str:
    """Check the module's outline, and return it with its entry points."""
    theirs, ours = (rust_items(rust_tokens(file, each)) for each in (text, installed))
    check_module(theirs, ours, (*_PROVED, spec.name) if spec.kind == "function" else _PROVED)
    texts = {name: " ".join(words(item)) for name, item in theirs.items()}
    values = {"items": texts, "design": design, "prefix": PREFIX, "private": PRIVATE}
    return text + "\n" + render("check/entries.rs.j2", spec=spec, **values)


def check_crate(spec: Spec, files: Mapping[str, str], installed: Mapping[str, str]) -> None:
    """The manifest and the root only pass calls on to the module, and must be as installed."""
    manifest, root = spec.crate_names
    try:
        is_ours = parse_toml(files[manifest], manifest) == parse_toml(installed[manifest], manifest)
    except BadInput as error:
        raise Mismatch(str(error)) from None
    if not is_ours:
        raise Mismatch(f"{manifest} {NOT_OURS}")
    ours, theirs = (rust_tokens(root, side[root]) for side in (installed, files))
    # Tokens do not show the spaces in a string, which may be a path.
    strings = {"".join(_STRING.findall(side[root])) for side in (installed, files)}
    if words(ours) != words(theirs) or len(strings) > 1:
        raise Mismatch(f"{next(iter(departures(ours, theirs)), root)}: this {NOT_OURS}")


def rust_configuration(source: Path, installed: Path, prover: Prover) -> Configuration:
    """`source` has its entry points."""
    text = run_compiler([*FLAGS, *TO_IR, f"./{source.name}"], source.parent, "rust")
    config = Configuration(source.name, Module(text), None, prover)
    texts = (each.read_text(encoding="utf-8") for each in (source, installed))
    items, ours = (rust_items(rust_tokens(source.name, each)) for each in texts)
    check_sizes(run_compiler([*FLAGS, "--emit=mir=-", source], source.parent, "rust"), items, ours)
    for symbol in config.module.functions:
        if symbol.startswith(f"@{PREFIX}"):
            function = symbol.removeprefix(f"@{PREFIX}")
            config.symbols[function] = symbol[1:]
            twin = {"": source.stem, "checked": "sample_at", "candidates": "candidate"}
            config.places[function] = items[twin.get(function, function)][0].place
    return config

"""The values of a `const` or a `static` in someone's Rust, as their own compiler works them out.

A copy of the crate is built into a program that prints the item. It calls none of the crate's
functions, since rustc has evaluated every initialiser by then.
"""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from galactics.core.claims.table import MAX_NUMBERS
from galactics.core.storage.files import read_source
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.rust_items import Site, has_unsafe, sites_in
from galactics.verify.reading.tables import SourceTable, as_rows, check_size, is_named, not_one
from galactics.verify.reading.understood import check_rust_flags
from galactics.verify.running.compiler import CompileError, run_compiler
from galactics.verify.running.crates import asks_about_profile, crate_files, edited_crate, of_type
from galactics.verify.running.subject import Subject

_PROFILES = (
    ("-Cdebug-assertions=on",),
    ("-Cdebug-assertions=off", "-Coverflow-checks=off", "-Cpanic=unwind"),
)
_STATIC = re.compile(r"(?m)^static (mut )?.*?: (?!\d+:)(.*) = ")
_PLAIN_TYPE = re.compile(r"([][&;(), \d]|[ui](\d+|size)|str|bool|f32|f64)+")
_TIME_LIMIT = 60


@dataclass(frozen=True)
class _Printed:
    """`values` is None of an item that is not an array or a slice of integers."""

    site: int
    name: str
    type: str
    values: str | None


def read_rust_table(subject: Subject) -> SourceTable:
    check_rust_flags(subject.flags)
    paths = {Path(os.path.normpath(path)) for path in crate_files(subject)}
    paths = {path for path in paths if path.suffix == ".rs"} | {subject.source.resolve()}
    texts = {path: read_source(path) for path in sorted(paths)}
    profiles = _PROFILES if any(map(asks_about_profile, texts.values())) else _PROFILES[:1]
    tables = [_Crate(subject, texts, profile).table() for profile in profiles]
    if len({table.rows for table in tables}) > 1:
        cause = f"{subject.symbol} changes with the profile of a build"
        raise Unsupported(cause).at(tables[0].place)
    return next((table for table in tables if table.doubt), tables[0])


class _Crate:
    def __init__(self, subject: Subject, texts: Mapping[Path, str], profile: Sequence[str]) -> None:
        self._subject, self._texts, self._profile = subject, texts, profile
        self._name = subject.symbol.rpartition("::")[2]
        self._sites = [x for path, text in texts.items() for x in sites_in(path, text, self._name)]

    def table(self) -> SourceTable:
        """rustc's MIR lists every item, also those that a macro makes. A constant that is put in
        each site shows there if, and as often as, the site is compiled."""
        flags = {k: f"const GALACTICS_SITE_{k}: () = ();" for k in range(len(self._sites))}
        with scratch_folder() as folder:
            root, arguments = edited_crate(self._subject, folder, self._edited(flags), "")
            arguments = [*of_type("lib", arguments), *self._profile, "--emit=mir=-"]
            mir = run_compiler(arguments, root, "rust")
        live = sorted(map(int, re.findall(r"(?m)^const (?:.*::)?GALACTICS_SITE_(\d+): ", mir)))
        item = rf"(?m)^(?:const|static(?: mut)?) ((?:.*?::)?{re.escape(self._name)}): "
        items = re.findall(item, mir)
        is_associated = any(each.endswith(f">::{self._name}") for each in items)
        if len(items) == len(live) == len(set(live)) and not is_associated:
            printed, site = self._among(live)
        else:
            printed, site = self._from_root(items), None
        place = site.place if site else self._subject.source.name
        name = printed.name.removeprefix("crate::")
        if printed.values is None:
            cause = f"{name} has the type {printed.type}, and not that of an array of integers"
            raise Unsupported(cause).at(place)
        check_size(name, MAX_NUMBERS + 1 if printed.values == "many" else printed.values.count(" "))
        rows = as_rows([*map(int, row.split())] for row in printed.values.split(";")[:-1])
        doubt = ""
        if site and site.is_mutable:
            doubt = f"{place}: {name} is a static mut, so it may be written"
        elif "&" in printed.type and self._may_alias(mir):
            doubt = f"{place}: {name} is a reference, which unsafe code may aim at a mutable static"
        return SourceTable(name, place, rows, doubt)

    def _among(self, live: Sequence[int]) -> tuple[_Printed, Site]:
        symbol, file = self._subject.symbol, self._subject.source.name
        if not live:
            raise not_one(symbol, file, [])
        printers = {k: _printer(k, self._name, self._sites[k].is_mutable) for k in live}
        found = self._run(printers, live, "")
        # A macro may have taken the text apart, and put the printer in some other item.
        if not all(is_named(each.name, self._name) for each in found):
            raise Unsupported(f"a macro that rearranges the definition of {symbol}").at(file)
        chosen = [each for each in found if is_named(each.name, symbol)]
        if len(chosen) != 1:
            raise not_one(symbol, file, [(x.name, self._sites[x.site].place) for x in found])
        return chosen[0], self._sites[chosen[0].site]

    def _from_root(self, items: Sequence[str]) -> _Printed:
        """An item that a macro names, or that an `impl` has, is found by rustc from its path."""
        symbol, file = self._subject.symbol, self._subject.source.name
        if len(items) > 1 and "::" not in symbol:
            names = [each if "::" in each else f"crate::{each}" for each in items]
            raise not_one(symbol, file, [(name, file) for name in names])
        path = "crate::" + symbol.removeprefix("crate::").removeprefix("::")
        (found,) = self._run({}, [0], f"const _: () = {{ {_printer(0, path, False)} }};")
        return _Printed(0, path, found.type, found.values)

    def _may_alias(self, mir: str) -> bool:
        statics = _STATIC.findall(mir)
        can_change = any(mutable or not _PLAIN_TYPE.fullmatch(kind) for mutable, kind in statics)
        return can_change and any(map(has_unsafe, self._texts.values()))

    def _edited(self, items: Mapping[int, str]) -> dict[Path, str]:
        """Each of those sites' initialisers becomes a block, which begins with the given items."""
        insertions = []
        for k, item in items.items():
            site = self._sites[k]
            insertions += [(site.start, site.path, f" {{ {item} ("), (site.end, site.path, ") }")]
        texts: dict[Path, str] = {}
        for offset, path, inserted in sorted(insertions, reverse=True):
            text = texts.get(path, self._texts[path])
            texts[path] = text[:offset] + inserted + text[offset:]
        return texts

    def _run(
        self, printers: Mapping[int, str], sites: Sequence[int], at_root: str
    ) -> list[_Printed]:
        subject = self._subject
        entry = render("check/table_printer.rs.j2", sites=sites, at_root=at_root, limit=MAX_NUMBERS)
        texts, source = self._edited(printers), subject.source.resolve()
        texts[source] = "#![no_main] " + texts.get(source, self._texts[source])
        with scratch_folder() as folder:
            root, arguments = edited_crate(subject, folder, texts, entry)
            arguments = of_type("bin", arguments)
            try:
                run_compiler([*arguments, *self._profile, "-o", "../printer"], root, "rust")
                output = subprocess.run(
                    [folder / "printer"],
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    text=True,
                    timeout=_TIME_LIMIT,
                    check=True,
                ).stdout
            except (CompileError, OSError, subprocess.SubprocessError) as error:
                cause = f"{subject.symbol} could not be printed: {' '.join(str(error).split())}"
                raise Unsupported(cause).at(subject.source.name) from None
        return [_parsed(line) for line in output.split("\n") if line]


def _printer(site: int, path: str, is_mutable: bool) -> str:
    text = render("check/table_site.rs.j2", site=site, path=path, is_mutable=is_mutable)
    return text.replace("\n", " ")


def _parsed(line: str) -> _Printed:
    site, here, kind, shape, values = line.split("\t")
    name = "crate::" + here.partition("::")[2].removesuffix("::GalacticsHere")
    return _Printed(int(site), name, kind, values if shape == "rows" else None)

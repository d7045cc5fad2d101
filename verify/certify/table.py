"""The certificate for a sampler that scans a table.

The solver proves the comparison with one entry, whatever that entry is, so its work does not grow
with the table. The loop over the entries is compared with the template.
"""

from collections.abc import Mapping
from dataclasses import replace

from galactics.core.distributions.tables import ScannedTable
from galactics.core.numbers.problem import PROVED
from galactics.core.programs.definitions import Definitions
from galactics.core.programs.program import Operation
from galactics.core.specs.table import WIDTHS, TableSpec
from galactics.core.storage.digest import digest
from galactics.verify.bounds.divergence import distance, ideal_for, is_optimal
from galactics.verify.certify.configurations import CConfiguration, Configuration
from galactics.verify.certify.evidence import NO_BOUND, SOLVER, TEMPLATE, Evidence
from galactics.verify.certify.judge import Judge
from galactics.verify.certify.rust import PREFIX
from galactics.verify.reading.masked_outline import check_masked_scan
from galactics.verify.reading.refusals import Mismatch, Refusal, Unsupported
from galactics.verify.running.compiler import CompileError
from galactics.verify.running.scans import run_masked_scan, scan_calls

_MAX_ROWS = 1 << 16
_LANES = 8
_RUST_LIMB = 56
_PADDING = 8  # bytes past a sample's own, which a load may touch
_ENTRY, _ROW = 1 << 10, 1 << 11  # the numbers of inputs that are not random bytes


def judge_table(spec: TableSpec, judge: Judge) -> None:
    evidence = judge.evidence
    allowed = {
        "TABLE_BITS": WIDTHS if spec.table_bits is None else (spec.table_bits,),
        "ROWS": range(1, _MAX_ROWS),
        "FIRST": range(_MAX_ROWS - 2**31, 2**31 - _MAX_ROWS),
        "SIGNED": (0, 1),
    }
    width, rows, start, signed = (judge.parameter(*each) for each in allowed.items())
    shape = ScannedTable(width, (0,) * rows, start, bool(signed))
    tails = _tails(judge.primary, shape, spec.limb_bits)
    table = evidence.table = replace(shape, tails=tails)
    judge.expect(table=table)
    for config in judge.configurations:
        if not isinstance(config, CConfiguration):
            _prove_rust(config, shape)
            continue
        for suffix, lanes in (("", 1), ("_x8", _LANES)):
            if config.has(f"scan{suffix}"):
                _prove_parts(config, shape, spec.limb_bits, suffix, lanes)
        if _tails(config, shape, spec.limb_bits, "tails") != tails or sorted(tails) != [
            *tails[::-1]
        ]:
            raise Mismatch(f"{spec.name}.c: the table must fall, and be the same on every platform")
    evidence.certificate["table"] = [hex(tail) for tail in tails]
    judge.covered("gaussian", SOLVER, TEMPLATE)

    ideal, wanted = ideal_for(spec.gaussian, width), spec.bits_value
    error = distance(table, ideal, spec.measure).enclosure(table)
    optimal = is_optimal(table, ideal, spec.measure)
    entry: dict[str, object] = {
        "method": PROVED,
        "error": str(spec.measure),
        "required_bits": wanted and float(wanted),
        "proved_bits": error.proved_bits if error.is_bounded else NO_BOUND,
        "optimal": optimal,
    }
    evidence.certificate["distributions"] = {"gaussian": entry}
    if not optimal if wanted is None else error.verdict(wanted) != "holds":
        promise = f"the most for {width} bits" if wanted is None else f"{float(wanted):g}"
        raise Mismatch(f"{spec.name}.c: the table has {entry['proved_bits']} bits, not {promise}")
    calls, entry["run"] = scan_calls(table)
    judge.calls += calls


def _tails(
    config: CConfiguration, shape: ScannedTable, limb_bits: int, name: str = ""
) -> tuple[int, ...]:
    count, words = len(shape.limbs(limb_bits)[0]), config.table(name, limb_bits + 8)
    entries = [words[k : k + count] for k in range(0, len(words), count)]
    tails = tuple(sum(limb << limb_bits * k for k, limb in enumerate(each)) for each in entries)
    if max(words) >> limb_bits or max(tails) >> shape.bits:
        raise Mismatch(f"{config.file}: an entry of the table is out of range")
    return tails


def _prove_parts(
    config: Configuration, shape: ScannedTable, limb_bits: int, suffix: str, lanes: int
) -> None:
    """The three functions that a scan calls. None may change what it only reads."""
    g, word, size = config.graph, limb_bits + 8, shape.sample_bytes
    count, definitions = len(shape.limbs(limb_bits)[0]), Definitions(config.graph)
    random = [g.input(k, 8) for k in range(lanes * size + _PADDING)]
    samples = [random[k * size :][:size] for k in range(lanes)]
    buffer, u = config.array(8, len(random), random), config.array(word, count * lanes)
    _, hazards = config.call(f"uniform{suffix}", u, buffer)
    uniforms = config.stored(u, word, count * lanes)

    limbs = [g.input(_ENTRY + k, limb_bits) for k in range(count)]
    limbs = [g.resized(limb, word) for limb in limbs]
    entry, tail = (
        config.array(word, count, limbs),
        g.joined(g.resized(x, limb_bits) for x in limbs),
    )
    below, more = config.call(f"below{suffix}", u, entry, hidden=lanes == 1)
    results = below if isinstance(below, tuple) else (below,)
    if len(results) != lanes:
        raise Mismatch(f"{config.place(f'below{suffix}')}: its result has the wrong type")
    for result, own in zip(results, samples, strict=True):
        # A lane's answer is a mask, which the scan subtracts.
        meant = g.resized(definitions.beyond(shape, own, tail), 32, signed=lanes > 1)
        config.require(f"below{suffix}", [result], [meant], hazards + more)

    rows = tuple(g.resized(g.input(_ROW + k, _MAX_ROWS.bit_length() - 1), 32) for k in range(lanes))
    out = config.array(32, lanes)
    _, hazards = config.call(f"store{suffix}", out, rows if lanes > 1 else rows[0], buffer)
    values = [
        definitions.table_value(shape, own, row) for own, row in zip(samples, rows, strict=True)
    ]
    config.require(f"store{suffix}", config.stored(out, 32, lanes), values, hazards)
    kept: list[Operation] = [
        *config.stored(buffer, 8, len(random)),
        *config.stored(entry, word, count),
    ]
    kept += config.stored(u, word, count * lanes)
    config.require(f"scan{suffix}", kept, [*random, *limbs, *uniforms], ())


def _prove_rust(config: Configuration, shape: ScannedTable) -> None:
    """Its whole scan, on a table of one entry. The text of its loop shows that the rest follow."""
    g, size = config.graph, shape.sample_bytes
    random = [g.input(k, 8) for k in range(size + _PADDING)]
    limbs = [g.input(_ENTRY + k, _RUST_LIMB) for k in range(len(shape.limbs(_RUST_LIMB)[0]))]
    entry = config.reader.symbol(f"@{PREFIX}entry").target
    assert entry is not None
    entry.cells = {8 * k: (g.resized(limb, 64), 8) for k, limb in enumerate(limbs)}
    result, hazards = config.call("scan", config.array(8, len(random), random))
    row = g.resized(Definitions(g).beyond(shape, random[:size], g.joined(limbs)), 32)
    config.require(
        "scan", [result], [Definitions(g).table_value(shape, random[:size], row)], hazards
    )


def judge_masked_table(
    spec: TableSpec, files: Mapping[str, str], installed: Mapping[str, str], evidence: Evidence
) -> None:
    """`installed` has the masked files as they are written today, for the table that was proved."""
    certificate = evidence.certificate
    certificate["sha256"] |= {name: digest(files[name]) for name in spec.masked_files}
    if evidence.findings or evidence.table is None:
        return
    try:
        check_masked_scan(spec.name, spec.masking_order or 0, files, installed)
        run = run_masked_scan({file: files[file] for file in installed}, spec.name, evidence.table)
    except (Refusal, CompileError) as error:
        evidence.undecided = isinstance(error, Unsupported)
        evidence.findings.append(str(error))
        evidence.complete = False
        return
    entry = certificate["distributions"]["gaussian"] | {"run": run}
    certificate["masked"] = {"order": spec.masking_order, "distributions": {"gaussian": entry}}
    certificate["coverage"][f"{spec.name}_masked_gaussian"] = [TEMPLATE]

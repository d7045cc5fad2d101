"""The certificate for masked code. It is about the values computed, and says nothing of leakage."""

import math
import subprocess
from collections.abc import Mapping
from fractions import Fraction

from galactics.core.campaign import Campaign
from galactics.core.distributions.tables import DirectCosh, GaussianTable, NearZero
from galactics.core.numbers.problem import EXHAUSTED, PROVED, SAMPLED
from galactics.core.programs.program import Graph
from galactics.core.specs.spec import GaussianSpec
from galactics.core.storage.digest import digest
from galactics.core.storage.scratch import scratch_folder, write
from galactics.templates import render
from galactics.verify.certify.evidence import (
    ALGEBRA,
    TEMPLATE,
    Evidence,
    Json,
    bits,
    distribution_entry,
    within,
)
from galactics.verify.proving import distribution
from galactics.verify.proving.direct_cosh import prove_direct
from galactics.verify.proving.distribution import Span
from galactics.verify.proving.proof import Proof
from galactics.verify.reading.masked_outline import Parameters, check_masked, masked_cores
from galactics.verify.reading.refusals import Mismatch, Refusal, Unsupported
from galactics.verify.running.compiler import STRICT, CompileError, run_compiler

SAMPLES = 1024


def judge_masked(
    spec: GaussianSpec,
    files: Mapping[str, str],
    installed: Mapping[str, str],
    evidence: Evidence,
    campaign: Campaign,
) -> None:
    """Adds to the evidence for the unmasked code, on which this rests.

    `installed` has the masked files as they are written today, less their parameters.
    """
    evidence.certificate["sha256"] |= {name: digest(files[name]) for name in spec.masked_files}
    if evidence.findings:
        evidence.complete = False
        return
    file = f"{spec.name}_masked.c"
    try:
        found = check_masked(spec.name, spec.masking_order or 0, files, installed)
        entry = judge_parameters(spec, file, found, evidence)
        if "functions" not in entry:
            raise Mismatch(f"{file} has neither exp nor cosh")
        evidence.certificate["masked"] = {"order": spec.masking_order, **entry}
        evidence.certificate["coverage"][f"{spec.name}_masked_*"] = [ALGEBRA, TEMPLATE]
        _compare(spec, files, entry["functions"], evidence, campaign)
    except (Refusal, CompileError) as error:
        evidence.undecided = isinstance(error, Unsupported)
        evidence.findings.append(str(error))
        evidence.complete = False


def judge_parameters(spec: GaussianSpec, file: str, found: Parameters, evidence: Evidence) -> Json:
    entry = Json()
    try:
        results = {"gaussian": (error := _sampler(spec, file, found), error, spec.exp_bits)}
        if found.cores:
            entry["functions"], spans, graph = {}, {}, Graph()
            cores = masked_cores(found, graph)
            for label in ("exp", "cosh"):
                proof = evidence.proofs[label]
                is_same = cores.get(label) == graph.adopted(proof.goal.core, [graph.input(0)])
                spans[label], entry["functions"][label] = _core(
                    spec, file, found, label, proof, is_same
                )
            for label, core in (("bernoulli_exp", "exp"), ("bernoulli_sech", "cosh")):
                most = found.macros[f"{core.upper()}_QUOTIENT"]
                odds = distribution.trial(spec, core, spans[core], most, _near(file, found, core))
                results[label] = odds.accept, odds.divergence, getattr(spec, f"{core}_bits")
    except KeyError as missing:
        raise Mismatch(f"{file} does not define {missing}") from None
    entry["distributions"] = {
        label: distribution_entry(
            evidence,
            file,
            f"masked {label}",
            *result,
            spec.sampler_budget if label == "gaussian" else spec.trial_budget,
        )
        for label, result in results.items()
    }
    return entry


def _require(file: str, macros: Mapping[str, int], **allowed: range | tuple[int, ...]) -> None:
    for name, values in allowed.items():
        if macros[name] not in values:
            raise Mismatch(f"{file}: {name} cannot be {macros[name]}")


def _near(file: str, found: Parameters, core: str) -> NearZero | None:
    width, shift = f"{core.upper()}_NEAR_BITS", f"{core.upper()}_NEAR_SHIFT"
    if width not in found.macros:
        return None
    _require(file, found.macros, **{width: range(1, 64), shift: range(256)})
    terms = tuple(word for row in found.tables[f"{core}_near"] for word in row)
    return NearZero(1 + (core == "cosh"), found.macros[width], found.macros[shift], terms)


def _sampler(spec: GaussianSpec, file: str, found: Parameters) -> float:
    macros, rows = found.macros, found.tables["tails"]
    factors = [word for row in found.tables["factors"] for word in row]
    _require(file, macros, OFFSET_BITS=range(27), TAIL_LOW_BITS=(32, 63), FACTOR_BITS=range(64))
    _require(file, macros, ROWS=(len(rows),), ROW_BITS=(len(rows).bit_length(),))
    _require(file, macros, FACTORS=(len(factors),))
    _require(file, macros, FACTORS=range(2 * macros["OFFSET_BITS"] + macros["ROW_BITS"] + 2))
    low_bits = macros["TAIL_LOW_BITS"]
    if any(len(row) != 2 or row[0] >> 63 or row[1] >> low_bits for row in rows):
        raise Mismatch(f"{file}: a row of the table is out of range")
    tails = tuple(high << low_bits | low for high, low in rows)
    table = GaussianTable(macros["OFFSET_BITS"], low_bits, tails)
    return distribution.factored_sampler(spec, table, factors, macros["FACTOR_BITS"])


def _core(
    spec: GaussianSpec, file: str, found: Parameters, label: str, proof: Proof, is_same: bool
) -> tuple[list[Span], Json]:
    macros, most = found.macros, f"{label.upper()}_QUOTIENT"
    _require(file, macros, QUOTIENT_BITS=range(1, 16))
    _require(file, macros, **{f"{label.upper()}_LIMIT": (proof.goal.last,)})
    _require(file, macros, **{most: range(2 ** macros["QUOTIENT_BITS"] - 1)})
    if label == "cosh" and "DIRECT_TERMS" in macros:
        direct = _direct(file, found)
        spans, added = prove_direct(direct, proof.goal.oracle.problem, proof.goal.last)
        _require(file, macros, COSH_QUOTIENT=range(direct.width - direct.point))
        entry: Json = {"form": "direct", "degree": 2 * len(direct.terms) - 2}
    elif is_same:
        spans, added, entry = distribution.spans(proof), 0.0, {"form": "program"}
    else:
        raise Mismatch(f"{file}: the masked {label} is not the program that was proved")
    _require(file, macros, **{most: range(max(span.quotient for span in spans), 2**16)})
    error, wanted = max(span.bound for span in spans), getattr(spec, f"{label}_bits")
    if not within(error, wanted):
        raise Mismatch(f"{file}: the masked {label} has {bits(error)} bits, not {wanted}")
    entry |= {"required_bits": wanted, "method": PROVED, "proved_bits": bits(error)}
    return spans, entry | {"own_rounding_bits": bits(added)}


def _direct(file: str, found: Parameters) -> DirectCosh:
    macros, rows = found.macros, found.tables["direct"]
    _require(file, macros, DIRECT_TERMS=(len(rows),), DIRECT_WIDTH=range(128, 2**13, 64))
    width = macros["DIRECT_WIDTH"]
    _require(file, macros, DIRECT_POINT=range(63, width), DIRECT_INPUT_BITS=range(1, 64))
    if {64 * len(row) for row in rows} != {width}:
        raise Mismatch(f"{file}: a term of the direct polynomial is not DIRECT_WIDTH wide")
    terms = (sum(word << 64 * k for k, word in enumerate(row)) for row in rows)
    signed = tuple(term - (term >> width - 1 << width) for term in terms)
    return DirectCosh(macros["DIRECT_INPUT_BITS"], macros["DIRECT_POINT"], width, signed)


def _compare(
    spec: GaussianSpec, files: Mapping[str, str], entries: Json, evidence: Evidence, job: Campaign
) -> None:
    """Runs the compiled masked code beside the unmasked, which was itself run or proved."""
    with scratch_folder() as scratch:
        folder = write(scratch, files)
        (folder / "compare-masked.c").write_text(render("check/masked.c.j2", name=spec.name))
        sources = ["compare-masked.c", f"{spec.name}.c", f"{spec.name}_masked.c"]
        run_compiler([*STRICT, "-O1", *sources, "-o", "compare-masked"], folder)
        for label, entry in entries.items():
            job.progress(f"running the masked {label}", 0, 0)
            proof = evidence.proofs[label]
            last, tolerance = proof.goal.last, 64
            first = -last if label == "cosh" else 0
            if entry["form"] == "direct":
                apart = proof.worst.bound + 2.0 ** -entry["proved_bits"]
                tolerance = min(math.floor(-math.log2(apart)), 60) - 1
            runs = {"sample": (SAMPLED, math.ceil(Fraction(last - first, SAMPLES)))}
            for key, (method, step) in (runs | {"exhaustion": (EXHAUSTED, 1)}).items():
                if key in runs or job.exhaust:
                    arguments = map(str, (int(label == "cosh"), first, last, step, tolerance))
                    done = subprocess.run(
                        [folder / "compare-masked", *arguments], capture_output=True, text=True
                    )
                    if done.returncode:
                        raise Mismatch(
                            f"the compiled masked {label} differs from the unmasked one at the "
                            f"input {done.stdout.strip() or 'where it crashed'}"
                        )
                    entry[key] = {"method": method, "inputs": done.stdout.strip()}

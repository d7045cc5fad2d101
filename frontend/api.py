"""The public functions. Sage is imported only once the input is known to be good."""

import math
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from galactics.core.campaign import Campaign
from galactics.core.claims.timing_results import ConstantTime
from galactics.core.distributions.budget import Budget
from galactics.core.distributions.gaussians import Distribution, Divergence
from galactics.core.errors import BadInput, Unreachable
from galactics.core.numbers.numeric import constant, value_of, whole
from galactics.core.numbers.problem import MAX_BITS, ErrorKind
from galactics.core.progress import Progress, silent
from galactics.core.specs.function import FunctionSpec, Optimize, PolynomialSpec
from galactics.core.specs.spec import (
    MARK,
    Language,
    MaskedCosh,
    MaskedSampler,
    Method,
    Parity,
    Part,
    check_order,
)
from galactics.core.specs.table import TableSpec
from galactics.core.specs.targets import SIGNER_TARGETS, Target
from galactics.core.storage.documents import parse_toml
from galactics.core.storage.files import read_text
from galactics.pipeline import presets
from galactics.pipeline.kinds import requested
from galactics.pipeline.output import Report, check_writable, write_all
from galactics.pipeline.results import (
    Approximation,
    Audit,
    Audits,
    BestTable,
    Interrupted,
    LeakStudy,
    Sampler,
    Sweep,
    Verification,
)
from galactics.pipeline.signing import write_signer
from galactics.pipeline.writing import write_verified
from galactics.templates import render

if TYPE_CHECKING:
    from galactics.pipeline.loading import Loaded

Number = int | float | Fraction | str
"""Strings are exact expressions such as "2^64". A float counts as the decimal that it prints as."""
Location = str | os.PathLike[str]

_LOCAL = Campaign()
_MAX_TRACES = 30_000_000
_MAX_SECONDS = 10_000_000


def precision(security: Number, queries: Number) -> Budget:
    """The Renyi budget for a security level in bits and a number of queries.

    >>> precision(256, "2^64").bits
    37
    """
    return Budget(whole(str(security), "security"), whole(str(queries), "queries"))


def generate(
    out: Location,
    *,
    preset: str | None = None,
    sigma: Number | None = None,
    spec: Location | None = None,
    name: str | None = None,
    bits: Number | None = None,
    security: Number | None = None,
    queries: Number | None = None,
    target: Target | None = None,
    language: Language | None = None,
    header_only: bool | None = None,
    masking_order: Number | None = None,
    masked_cosh: MaskedCosh | None = None,
    masked_sampler: MaskedSampler | None = None,
    only: str | Sequence[Part] | None = None,
    report: Location | None = None,
    campaign: Campaign = _LOCAL,
) -> Verification:
    """Write verified C for one of `preset`, `sigma` and `spec`. Other arguments override it."""
    if [preset, sigma, spec].count(None) != 2:
        raise BadInput("give exactly one of a preset, a sigma and a spec file")
    data: dict[str, object] = {"sigma": sigma}
    security_given = security is not None
    if preset is not None:
        data = presets.preset(preset).gaussian().to_json()
    elif spec is not None:
        data = parse_toml(read_text(Path(spec)), spec)
        security_given |= "security" in data and "format" not in data
        if "preset" in data:
            data = presets.preset(str(data.pop("preset"))).gaussian().to_json() | data
    given: dict[str, object] = {"name": name, "target": target}
    given |= {"language": language, "header_only": header_only}
    given |= {"bits": bits, "security": security, "queries": queries}
    given |= {"masking_order": masking_order, "masked_cosh": masked_cosh}
    given |= {"masked_sampler": masked_sampler, "only": only}
    data |= {key: value for key, value in given.items() if value is not None}
    request = requested(data, spec, security_given)
    page = _report(report, "certificate_report")
    return write_verified(request, Path(out), page, campaign, security_given=security_given)


def sampler(
    out: Location,
    *,
    sigma: Number | None = None,
    sigma_min: Number | None = None,
    sigma_max: Number | None = None,
    public_sigma: bool | None = None,
    name: str | None = None,
    error: Divergence | None = None,
    bits: Number | None = None,
    security: Number | None = None,
    queries: Number | None = None,
    target: Target | None = None,
    language: Language | None = None,
    header_only: bool | None = None,
    crate: bool | None = None,
    report: Location | None = None,
    progress: Progress = silent,
) -> Verification:
    """Write a verified sampler and nothing else.

    It is for the centre 0 and one `sigma`, or a `public_sigma` from `sigma_min` to `sigma_max`.
    Otherwise that range is for a secret centre and a secret sigma.
    """
    keys = {"sigma": sigma, "sigma_min": sigma_min, "sigma_max": sigma_max, "name": name}
    keys |= {"bits": bits, "security": security, "queries": queries, "target": target}
    keys |= {"language": language, "header_only": header_only, "crate": crate}
    keys |= {"public_sigma": public_sigma, "error": error}
    page = _report(report, "certificate_report")
    given = {key: value for key, value in keys.items() if value is not None}
    security_given, campaign = security is not None, Campaign(progress=progress)
    request = requested({"kind": "sampler", **given}, None, security_given)
    return write_verified(request, Path(out), page, campaign, security_given=security_given)


def signer(
    out: Location,
    *,
    preset: str | None = None,
    spec: Location | None = None,
    name: str | None = None,
    masking_orders: Sequence[Number] = (),
    target: str = "portable",
    campaign: Campaign = _LOCAL,
) -> Verification:
    """Write a self-contained signer for `preset` or `spec`. Security is not estimated.

    ML-DSA approximates nothing, so its certificate is empty. It also has the target cortex-m4.
    """
    if target not in SIGNER_TARGETS:
        raise BadInput(f"a signer's target is {' or '.join(SIGNER_TARGETS)}, and not {target!r}")
    if (preset is None) == (spec is None):
        raise BadInput("give exactly one of a preset and a spec file")
    data = {"preset": preset} if spec is None else parse_toml(read_text(Path(spec)), spec)
    scheme = presets.signer_scheme(data | ({} if name is None else {"name": name}), spec)
    orders = sorted({check_order(whole(str(d), "the masking order")) for d in masking_orders})
    return write_signer(scheme, orders, target, Path(out), campaign)


def gadgets(out: Location, *, preset: str, masking_order: Number) -> Verification:
    """Write the Dilithium paper's masked gadgets for an ML-DSA `preset`, as one C header.

    Only small instances can be probed, so the verdict is "undecided" when the header is written.
    """
    known = presets.known_name(preset, presets.MLDSA_PRESETS)
    order = check_order(whole(str(masking_order), "the masking order"))
    from galactics.pipeline.gadgets import write_gadgets

    return write_gadgets(known, order, Path(out))


def verify_output(
    folder: Location,
    *,
    report: Location | None = None,
    export_proof: Location | None = None,
    recertify: bool = False,
    campaign: Campaign = _LOCAL,
) -> Verification:
    """Recompute a folder's certificate from its C. `export_proof` gets Gappa and Sollya scripts.

    With `recertify` the stored certificate is not compared, but replaced if the sources hold.
    """
    from galactics.pipeline.verification import verify_folder

    page = _report(report, "certificate_report")
    return verify_folder(Path(folder), campaign, page, _path(export_proof), recertify)


def load(folder: Location, *, random: Callable[[int], bytes] | None = None) -> "Loaded":
    """Compile a folder that galactics wrote, and give its functions on numpy arrays.

    `random(n)` gives n uniform bytes. By default they come from the operating system.
    """
    from galactics.pipeline.loading import Loaded

    return Loaded(Path(folder), random)


def audit(
    claim: Location,
    *,
    report: Location | None = None,
    time_limit: Number | None = None,
    campaign: Campaign = _LOCAL,
) -> Audit | ConstantTime:
    """Settle the claim in a TOML file. A claim about C compiles and runs that C.

    A claim of constant time runs nothing, and gives a `ConstantTime`. With a `time_limit`, in
    seconds, the work is done in a process of its own, and ends with the best that is known by then.
    """
    from galactics.pipeline.auditing import audit_claim
    from galactics.pipeline.supervision import supervised

    page = _report(report, "audit_report")
    check_writable([page.path] if page else [])
    if time_limit is None:
        result, plot = audit_claim(Path(claim), campaign)
        curve = plot() if page else []
    else:
        audits, curve = supervised([Path(claim)], campaign, _seconds(time_limit), bool(page))
        result = audits.claims[0].outcome()
    if page is not None:
        write_all({page.path: page.render(result, curve)})
    return result


def audit_all(
    claims: Location | Sequence[Location],
    *,
    junit: Location | None = None,
    time_limit: Number | None = None,
    campaign: Campaign = _LOCAL,
) -> Audits:
    """Settle several claims, or folders of them, side by side. Each has `time_limit` to itself.

    A malformed claim does not stop the others. `junit` names an XML file for CI.
    """
    from galactics import junit as xml
    from galactics.pipeline.auditing import claim_files
    from galactics.pipeline.supervision import supervised

    def recorded(audits: Audits) -> Audits:
        write_all({Path(junit): xml.junit(audits)} if junit else {})
        return audits

    seconds = math.inf if time_limit is None else _seconds(time_limit)
    paths = claim_files(map(Path, [claims] if isinstance(claims, str | os.PathLike) else claims))
    check_writable(filter(None, [_path(junit)]))
    try:
        return recorded(supervised(paths, campaign, seconds)[0])
    except Interrupted as stop:
        recorded(stop.audits)
        raise


def table(
    sigma: Number,
    *,
    center: Number | None = None,
    distribution: Distribution | None = None,
    table_bits: Number | None = None,
    bits: Number | None = None,
    error: Divergence | None = None,
    order: Number | None = None,
    claim: Location | None = None,
    out: Location | None = None,
    name: str | None = None,
    target: Target | None = None,
    language: Language | None = None,
    header_only: bool | None = None,
    masking_order: Number | None = None,
    progress: Progress = silent,
) -> BestTable:
    """The best table of `table_bits` bits for a Gaussian, or the narrowest that reaches `bits`.

    `claim` names a file in which to store it for `audit`, and `out` a folder for its sampler.

    >>> table("1.8205", distribution="half", table_bits=72).proved_bits
    78.412
    """
    code = {"name": name, "target": target, "masking_order": masking_order}
    code |= {"language": language, "header_only": header_only or None}
    if out is None and (given := [key for key, value in code.items() if value is not None]):
        raise BadInput("this is about the sampler's code, which needs --out", given[0])
    keys = {"sigma": sigma, "center": center, "distribution": distribution, "error": error}
    keys |= {"order": order, "bits": bits}
    spec = TableSpec.of(keys | code | {"table_bits": table_bits})
    check_writable(filter(None, [_path(claim)]))
    written = (
        None if out is None else write_verified(spec, Path(out), None, Campaign(progress=progress))
    )
    from galactics.pipeline.tabulating import find_table

    found = replace(find_table(spec, progress)[1], verification=written)
    if claim is not None:
        stated = {key: value for key, value in spec.to_json().items() if key in keys}
        stated["bits"] = spec.bits or _claimable(found.proved_bits, 2 * MAX_BITS)
        write_all({Path(claim): render("table_claim.toml.j2", mark=MARK, keys=stated, found=found)})
    return found


def constant_time(
    file: Location | Sequence[Location],
    symbol: str,
    *,
    public: Sequence[Number] = (),
    wide: Sequence[Number] = (),
    public_globals: Sequence[str] = (),
) -> ConstantTime:
    """Prove from ELF files that no branch, address, division or floating point meets a secret.

    Arguments count from 1. All are secret but the `public` ones, and so is what they point to. The
    `wide` ones take two registers. Writable globals are secret too, but for the `public_globals`.
    """
    from galactics.pipeline.timing import check_function

    shown, doubled = (
        {whole(str(n), "an argument's number") for n in each} for each in (public, wide)
    )
    files = [file] if isinstance(file, str | os.PathLike) else file
    return check_function(list(map(Path, files)), symbol, shown, doubled, public_globals)


def approximate(
    function: str,
    interval: tuple[Number, Number],
    *,
    bits: Number | None = None,
    degree: Number | None = None,
    coefficient_bits: Number | None = None,
    error: ErrorKind = "relative",
    parity: Parity | None = None,
    fix: Mapping[int, Number] | None = None,
    method: Method = "best",
    claim: Location | None = None,
    progress: Progress = silent,
) -> Approximation:
    """The least degree and narrowest coefficients for `bits`, or the best polynomial of `degree`.

    `claim` names a file in which to store the result as a claim for `audit`.

    >>> found = approximate("exp(x/92450)", (-64082, 0), bits=40)
    >>> found.degree, found.proved_bits >= 40, found.lower_degree.ruled_out
    (8, True, True)
    """
    spec = PolynomialSpec.of(
        _polynomial(function, interval, bits, degree, coefficient_bits, error, parity, fix, method)
    )
    spec.check_request()
    check_writable(filter(None, [_path(claim)]))
    from galactics.pipeline import approximation

    result = approximation.approximate(approximation.request_of(spec), progress)
    if claim is not None:
        stated = spec.bits or _claimable(result.proved_bits, MAX_BITS)
        write_all({Path(claim): render("claim.toml.j2", spec=spec, result=result, bits=stated)})
    return result


def sweep(
    function: str,
    interval: tuple[Number, Number],
    around: Approximation,
    *,
    parity: Parity | None = None,
    fix: Mapping[int, Number] | None = None,
    plot: Location | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Precision for degrees and widths near those of `around`. `plot` names an SVG file."""
    spec = PolynomialSpec.of(
        _polynomial(
            function, interval, None, around.degree, None, around.error, parity, fix, around.method
        )
    )
    check_writable(filter(None, [_path(plot)]))
    from galactics import plots
    from galactics.pipeline import approximation

    result = approximation.sweep(approximation.request_of(spec), around, progress)
    if plot is not None:
        write_all({Path(plot): plots.sweep_plot(result)})
    return result


def generate_function(
    out: Location,
    function: str,
    interval: tuple[Number, Number],
    *,
    input: str,
    output: str,
    name: str | None = None,
    target: Target | None = None,
    language: Language | None = None,
    header_only: bool | None = None,
    bits: Number | None = None,
    degree: Number | None = None,
    coefficient_bits: Number | None = None,
    error: ErrorKind | None = None,
    parity: Parity | None = None,
    fix: Mapping[int, Number] | None = None,
    method: Method = "best",
    ulps: Number | None = None,
    optimize: Optimize = "speed",
    public_input: bool = False,
    report: Location | None = None,
    campaign: Campaign = _LOCAL,
) -> Verification:
    """Write verified C for `function` between two formats, such as "Q16.16" or "int32_t:Q31".

    The `error` is relative by default, and absolute with `ulps`.
    """
    data = _polynomial(
        function, interval, bits, degree, coefficient_bits, error, parity, fix, method
    )
    data |= {"input": input, "output": output, "name": name, "target": target}
    data |= {"language": language, "header_only": header_only}
    data |= {"ulps": ulps, "optimize": optimize, "public_input": public_input}
    return write_verified(
        FunctionSpec.of(data), Path(out), _report(report, "certificate_report"), campaign
    )


def study_leak(
    preset: str,
    traces: Number,
    *,
    compressed: bool = False,
    sampler: Sampler = "leaky",
    seed: Number | None = None,
    plot: Location | None = None,
    progress: Progress = silent,
) -> LeakStudy:
    """Make a BLISS key, simulate signatures, and try to find the key from their restart counts.

    With `plot`, an SVG file, the estimators also run on each tenth of the way.
    """
    spec, count = presets.preset(preset), whole(str(traces), "the number of traces")
    start = secrets.randbits(32) if seed is None else whole(str(seed), "the seed")
    if not 1 <= count <= _MAX_TRACES:
        raise BadInput(f"the number of traces must be from 1 to {_MAX_TRACES}")
    if not 0 <= start < 2**53:
        raise BadInput("the seed must be from 0 to 2^53 - 1")
    if sampler not in get_args(Sampler):
        raise BadInput(f"the sampler must be leaky or constant-time, not {sampler!r}")
    check_writable(filter(None, [_path(plot)]))
    from galactics.pipeline.leakage import run_study

    counts = [count] if plot is None else sorted({-(-count * k // 10) for k in range(1, 11)})
    result = run_study(spec, sampler, compressed, start, counts, progress)
    if plot is not None:
        from galactics.plots import leak_plot

        write_all({Path(plot): leak_plot(result)})
    return result


def _polynomial(*values: object) -> dict[str, object]:
    keys = (
        "function",
        "interval",
        "bits",
        "degree",
        "coefficient_bits",
        "error",
        "parity",
        "fix",
        "method",
    )
    data = dict(zip(keys, values, strict=True))
    fix = data["fix"]
    return data | {
        "fix": [f"{k}={v}" for k, v in fix.items()] if isinstance(fix, Mapping) else None
    }


def _claimable(proved_bits: float | None, most: int) -> float:
    """The bits that a stored claim states. None stands for no error at all."""
    if proved_bits is not None and proved_bits < 1:
        raise Unreachable(
            f"no claim was written, because a claim has at least 1 bit, and only {proved_bits:g} "
            "are proved"
        )
    return most if proved_bits is None else min(proved_bits, most)


def _seconds(limit: Number) -> float:
    if limit == math.inf:
        return math.inf
    seconds = value_of(constant(str(limit), "the time limit"))
    if not 0 < seconds <= _MAX_SECONDS:
        raise BadInput(f"it must be above 0, and at most {_MAX_SECONDS} seconds", "time_limit")
    return float(seconds)


def _path(location: Location | None) -> Path | None:
    return None if location is None else Path(location)


def _report(location: Location | None, page: str) -> Report | None:
    """The plotting library is slow to load, so that waits until the page is drawn."""

    def draw(*results: object) -> str:
        return str(getattr(import_module("galactics.reports"), page)(*results))

    return None if location is None else Report(Path(location), draw)

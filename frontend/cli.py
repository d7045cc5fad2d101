"""The command line: options in, one call of the API, and a table or JSON out."""

import json
import math
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from galactics import api, tables, terminal
from galactics.core.campaign import Campaign
from galactics.core.claims.timing_results import ConstantTime
from galactics.core.distributions import budget
from galactics.core.distributions.gaussians import Distribution, Divergence
from galactics.core.errors import BadInput, GalacticsError
from galactics.core.numbers.numeric import whole
from galactics.core.numbers.problem import ErrorKind
from galactics.core.specs.function import Optimize
from galactics.core.specs.spec import Language, MaskedCosh, MaskedSampler, Method, Parity, Part
from galactics.core.specs.targets import TARGETS
from galactics.core.storage.scratch import remove_abandoned
from galactics.pipeline.presets import MLDSA_PRESETS, PRESETS, SIGNER_PRESETS
from galactics.pipeline.results import STATUS, Audit, Audits, Interrupted, Sampler, Verification

Command = TypeVar("Command", bound=Callable[..., int])

INTERRUPTED = 128 + signal.SIGINT

_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_report = click.option("--report", metavar="FILE.html", help="Also write a report page.")
_name = click.option("--name", help="The name of the C files and the prefix of their symbols.")


def _target(command: Command, default: str = "portable") -> Command:
    for option in (
        click.option("--header-only", is_flag=True, default=None, help="Write NAME.h alone."),
        click.option("--language", type=click.Choice(get_args(Language)), help="[default: c]"),
        click.option("--target", type=click.Choice(list(TARGETS)), help=f"[default: {default}]"),
    ):
        command = option(command)
    return command


def _shards(command: Command) -> Command:
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Run shards on this dask cluster."),
        click.option("--checkpoint", metavar="FILE", help="Record finished shards, and resume."),
        click.option("--jobs", type=click.IntRange(1, 1024), help="Local cores.  [default: all]"),
    ):
        command = option(command)
    return command


_exhaust = click.option("--exhaust", is_flag=True, help="Run every input, even past 2^32 of them.")


@contextmanager
def _campaign(options: dict[str, Any]) -> Iterator[Campaign]:
    """Takes its own options out of `options`."""
    checkpoint = options.pop("checkpoint")
    with terminal.progress() as progress:
        yield Campaign(
            options.pop("scheduler"),
            None if checkpoint is None else Path(checkpoint),
            options.pop("jobs"),
            options.pop("exhaust", False),
            progress,
        )


class ClosedPipe(Exception):
    """Nobody reads standard output any more."""


class _Commands(click.Group):
    """click would end with status 1 on a closed pipe, and here that status means "false"."""

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        try:
            return super().make_context(*arguments, **options)
        except BrokenPipeError:
            raise ClosedPipe from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise ClosedPipe from None


@click.group(
    cls=_Commands,
    context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="galactics")
def commands() -> None:
    """Certified integer polynomials and constant-time C for lattice signatures.

    Numbers are exact, and may be written as 3.2, 2^64, 0x10 or log(2). Exit status: 0 done or
    holds, 1 false or out of reach, 2 bad input, 3 undecided.
    """
    remove_abandoned()


@commands.command()
@click.option("--security", metavar="L", required=True, help="The security level in bits.")
@click.option("--queries", metavar="Q", required=True, help="The number of calls, such as 2^64.")
@_json
def precision(security: str, queries: str, as_json: bool) -> int:
    """Work out the precision that the Renyi argument needs."""
    result = api.precision(security, queries)
    if as_json:
        click.echo(json.dumps(result.to_json() | {"working": result.working}))
        return 0
    click.echo("\n".join([*result.working, f"bits              {result.bits}"]))
    if result.bits < budget.EXP_FLOOR:
        floors = f"{budget.EXP_FLOOR} bits for exp and {budget.COSH_FLOOR} for cosh"
        click.echo(f"Without --bits, `generate` keeps at least {floors}.")
    return 0


@commands.command()
@click.argument("spec", metavar="[SPEC.toml]", required=False)
@click.option("--preset", metavar="P", help=f"One of {', '.join(PRESETS)}.")
@click.option("--sigma", metavar="S", help="The Gaussian's parameter, from 1 to 2^24.")
@click.option("--out", metavar="DIR", required=True, help="The folder to write.")
@_name
@click.option("--bits", metavar="K", help="Precision of exp and cosh.  [default: from the budget]")
@click.option("--security", metavar="L", help="For the budget.  [default: 256]")
@click.option(
    "--queries", metavar="Q", help="For the budget.  [default: 2^78 samples, 2^64 trials]"
)
@_target
@click.option(
    "--only", metavar="PARTS", help=f"Some of {','.join(get_args(Part))}.  [default: all]"
)
@click.option("--masking-order", metavar="D", help="Also write masked C, at an order from 1 to 7.")
@click.option("--masked-cosh", type=click.Choice(get_args(MaskedCosh)), help="[default: program]")
@click.option(
    "--masked-sampler", type=click.Choice(get_args(MaskedSampler)), help="[default: factors]"
)
@_report
@_exhaust
@_shards
@_json
def generate(as_json: bool, **options: Any) -> int:
    """Write verified C for exp, cosh, trials and the sampler."""
    with _campaign(options) as campaign:
        result = api.generate(campaign=campaign, **options)
    return _show_verification(result, as_json)


@commands.command()
@click.option("--sigma", metavar="S", help="For the centre 0, from 1 to 2^120.")
@click.option("--sigma-min", metavar="A", help="The least sigma of a range, from 1.")
@click.option("--sigma-max", metavar="B", help="Up to 2^120 if public. Otherwise 8 A, and 2^20.")
@click.option(
    "--public-sigma",
    is_flag=True,
    default=None,
    help="The centre is 0, and sigma is set at run time. Without this, both are secret.",
)
@click.option("--out", metavar="DIR", required=True, help="The folder to write.")
@_name
@click.option("--error", type=click.Choice(get_args(Divergence)), help="[default: renyi]")
@click.option(
    "--bits", metavar="K", help="Its precision.  [default: from the budget, or 128 if statistical]"
)
@click.option("--security", metavar="L", help="For the Renyi budget.  [default: 256]")
@click.option("--queries", metavar="Q", help="For the Renyi budget.  [default: 2^78]")
@partial(_target, default="avx2 for C that is statistical or has a public sigma, else portable")
@click.option("--crate/--no-crate", default=None, help="Make a crate of Rust.  [default: crate]")
@_report
@_json
def sampler(as_json: bool, **options: Any) -> int:
    """Write a verified Gaussian sampler, and nothing else."""
    with terminal.progress() as progress:
        result = api.sampler(progress=progress, **options)
    return _show_verification(result, as_json)


@commands.command()
@click.argument("spec", metavar="[SPEC.toml]", required=False)
@click.option("--preset", metavar="P", help=f"One of {', '.join(SIGNER_PRESETS)}.")
@click.option("--out", metavar="DIR", required=True, help="The folder to write.")
@_name
@click.option(
    "--masking-order",
    "masking_orders",
    metavar="D",
    multiple=True,
    help="Add a masked signer. Repeatable.",
)
@click.option(
    "--target",
    metavar="T",
    default="portable",
    help="portable (the default), or for ML-DSA cortex-m4: small, with gadgets in assembly.",
)
@_shards
@_json
def signer(as_json: bool, **options: Any) -> int:
    """Write a self-contained, constant-time signer. Lattice security is not estimated."""
    with _campaign(options) as campaign:
        result = api.signer(campaign=campaign, **options)
    return _show_verification(result, as_json)


@commands.command()
@click.option("--preset", metavar="P", required=True, help=f"One of {', '.join(MLDSA_PRESETS)}.")
@click.option("--masking-order", metavar="D", required=True, help="From 1 to 7.")
@click.option("--out", metavar="DIR", required=True, help="The folder to write.")
@_json
def gadgets(as_json: bool, **options: Any) -> int:
    """Write masked gadgets for ML-DSA, as one C header.

    Only small instances can be probed, so a run that writes it ends undecided, with status 3.
    """
    return _show_verification(api.gadgets(**options), as_json)


@commands.command()
@click.argument("folder", metavar="DIR")
@click.option("--export-proof", metavar="DIR", help="Write the proof for Gappa and Sollya.")
@click.option(
    "--recertify", is_flag=True, help="Prove edited sources, and store their certificate."
)
@_report
@_exhaust
@_shards
@_json
def verify(as_json: bool, **options: Any) -> int:
    """Recompute a folder's certificate from its C, and compare."""
    with _campaign(options) as campaign:
        result = api.verify_output(campaign=campaign, **options)
    return _show_verification(result, as_json)


@commands.command()
@click.argument("claims", metavar="CLAIM.toml...", nargs=-1, required=True)
@_report
@click.option("--junit", metavar="FILE.xml", help="Also write the verdicts for CI.")
@click.option("--time-limit", metavar="SECONDS", help="End each claim with the best known by then.")
@click.option("--exhaust", is_flag=True, help="Run up to 2^40 inputs, even where a proof holds.")
@_shards
@_json
def audit(
    claims: tuple[str, ...], report: str | None, junit: str | None, as_json: bool, **options: Any
) -> int:
    """Settle claims, or folders of them. A claim about source code runs it."""
    are_several = len(claims) > 1 or Path(claims[0]).is_dir() or junit is not None
    if are_several and report is not None:
        raise BadInput("it is for one claim, and does not go with --junit", "report")
    # With a limit, even an endless one, the work has a process that Ctrl-C can stop at once.
    limit = options.pop("time_limit") or math.inf
    found: Audits | Audit | ConstantTime
    try:
        with _campaign(options) as campaign:
            if are_several:
                found = api.audit_all(claims, junit=junit, time_limit=limit, campaign=campaign)
            else:
                found = api.audit(claims[0], report=report, time_limit=limit, campaign=campaign)
    except Interrupted as stop:
        if not (known := stop.audits if are_several else stop.audits.claims[0].result):
            raise
        signal.setitimer(signal.ITIMER_REAL, 0)  # or the interrupt would be raised again
        _show_audit(known, as_json)
        return INTERRUPTED
    return _show_audit(found, as_json)


def _show_audit(result: Audits | Audit | ConstantTime, as_json: bool) -> int:
    if isinstance(result, ConstantTime):
        return _show_constant_time(result, as_json)
    if as_json:
        click.echo(json.dumps(result.to_json()))
    elif isinstance(result, Audit):
        terminal.show(tables.audit_table(result))
    else:
        terminal.show(tables.audits_table(result))
    if isinstance(result, Audit):
        return _conclude(result.verdict, (), result.notes, as_json)
    _conclude(result.verdict, (), (), as_json)
    return result.status


@commands.command()
@click.option("--sigma", metavar="S", required=True, help="From 0.1 to 1000.")
@click.option("--center", metavar="C", help="[default: 0]")
@click.option(
    "--distribution", type=click.Choice(get_args(Distribution)), help="[default: discrete]"
)
@click.option("--table-bits", metavar="N", help="Find the best table of this width, from 8 to 256.")
@click.option("--bits", metavar="K", help="Find the narrowest table with an error of 2^-K.")
@click.option("--error", type=click.Choice(get_args(Divergence)), help="[default: renyi]")
@click.option("--order", metavar="A", help="Of the Renyi divergence.  [default: 513]")
@click.option("--claim", metavar="FILE.toml", help="Store the table as a claim for `audit`.")
@click.option("--out", metavar="DIR", help="Write a verified sampler that scans the table.")
@_name
@_target
@click.option("--masking-order", metavar="D", help="Also write masked C, at an order from 1 to 7.")
@_json
def table(as_json: bool, **options: Any) -> int:
    """Find the best table for a small Gaussian. --out also writes its sampler."""
    with terminal.progress() as progress:
        found = api.table(progress=progress, **options)
    if as_json:
        click.echo(json.dumps(found.to_json()))
    elif found.verification:
        return _show_verification(found.verification, as_json)
    else:
        terminal.show(tables.tail_table(found))
        click.echo()
        terminal.show(tables.best_table(found))
    return 0


@commands.command()
@click.argument("file", metavar="FILE...", nargs=-1, required=True)
@click.option("--symbol", metavar="NAME", required=True, help="The function.")
@click.option(
    "--public", metavar="N", multiple=True, help="Argument N is public. Pointers need it."
)
@click.option("--wide", metavar="N", multiple=True, help="Argument N takes two registers.")
@click.option(
    "--public-global",
    "public_globals",
    metavar="NAME",
    multiple=True,
    help="This variable holds no secret.",
)
@_json
def constant_time(as_json: bool, **options: Any) -> int:
    """Prove that a function in ELF objects, archives or libraries runs in constant time."""
    return _show_constant_time(api.constant_time(**options), as_json)


def _show_constant_time(result: ConstantTime, as_json: bool) -> int:
    if as_json:
        click.echo(json.dumps(result.to_json()))
    else:
        for each in result.declassified:
            click.echo(f"declassified: {each.place}: {each.cause}")
    lines = (*map(str, result.findings), *(f"not followed: {e}" for e in result.not_followed))
    return _conclude(result.verdict, lines, result.notes, as_json)


class _TakesExpression(click.Command):
    """Unknown options pass, so that an expression may begin with a minus sign.

    click would find -h among the letters of -sinh(x), so here only the whole word asks for help.
    """

    ignore_unknown_options = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, ["--help" if word == "-h" else word for word in args])


@commands.command(cls=_TakesExpression, context_settings={"help_option_names": ["--help"]})
@click.argument("words", metavar="EXPR", nargs=-1, required=True)
@click.option("--interval", nargs=2, metavar="A B", required=True)
@click.option("--bits", metavar="K", help="Find the least degree, then the narrowest coefficients.")
@click.option("--degree", metavar="D", help="Find the most precise polynomial of this degree.")
@click.option("--coefficient-bits", metavar="N", help="Keep every |mantissa| below 2^N.")
@click.option("--ulps", metavar="U", help="With --out: the error, in the output's last bits.")
@click.option("--error", type=click.Choice(get_args(ErrorKind)), help="[default: relative]")
@click.option("--parity", type=click.Choice(get_args(Parity)))
@click.option("--fix", metavar="POWER=VALUE", multiple=True, help="Fix a coefficient. Repeatable.")
@click.option("--method", type=click.Choice(get_args(Method)), default="best", show_default=True)
@click.option("--claim", metavar="FILE.toml", help="Store the polynomial as a claim for `audit`.")
@click.option(
    "--sweep", is_flag=True, help="Chart nearby degrees and widths, also as DIR/sweep.svg."
)
@click.option("--out", metavar="DIR", help="Write verified C, for --input and --output.")
@click.option("--input", metavar="FORMAT", help="Such as Q16.16, int16_t:Q15 or int128:Q64.")
@click.option("--output", metavar="FORMAT", help="Likewise.")
@click.option("--optimize", type=click.Choice(get_args(Optimize)), help="[default: speed]")
@click.option(
    "--public-input", is_flag=True, help="Allow a table to be indexed: faster, not constant-time."
)
@_name
@_target
@_report
@_exhaust
@_shards
@_json
def approx(words: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Find an integer polynomial for any function. --out also writes its C."""
    if len(words) > 1:
        stray = next((word for word in words if word.startswith("--")), None)
        raise BadInput(f"no such option: {stray}" if stray else "put the expression in quotes")
    function, interval, fix = words[0], options.pop("interval"), _fixes(options.pop("fix"))
    sweep, out, claim = (options.pop(key) for key in ("sweep", "out", "claim"))
    keys = "input", "output", "name", "target", "language", "header_only", "report"
    code = {key: options.pop(key) for key in (*keys, "ulps", "optimize", "public_input")}
    emits = any(code.values()) or (out is not None and not sweep)
    if emits and None in (out, code["input"], code["output"]):
        raise BadInput("C needs --out, --input and --output, as in --input Q63 --output Q63")
    if code["ulps"] and (sweep or claim):
        raise BadInput("--sweep and --claim are about one polynomial, and need --bits, not --ulps")
    found = swept = emitted = None
    with _campaign(options) as campaign:
        if emits:
            emitted = api.generate_function(
                out, function, interval, fix=fix, campaign=campaign, **code, **options
            )
        options["error"] = options["error"] or "relative"
        polynomial = partial(
            api.approximate, function, interval, fix=fix, claim=claim, progress=campaign.progress
        )
        if not emits or sweep or claim:
            found = polynomial(**options)
        elif as_json and not code["ulps"]:
            with suppress(GalacticsError):  # the code may have a plan where no one polynomial does
                found = polynomial(**options)
        if sweep and found:
            plot = None if out is None else Path(out, "sweep.svg")
            swept = api.sweep(
                function,
                interval,
                found,
                parity=options["parity"],
                fix=fix,
                plot=plot,
                progress=campaign.progress,
            )
    if as_json:
        parts = [part.to_json() for part in (found, swept, emitted) if part]
        click.echo(json.dumps({key: value for part in parts for key, value in part.items()}))
        return 0
    if found and not emitted:
        terminal.show(tables.coefficient_table(found))
        click.echo()
        terminal.show(tables.approximation_table(found))
    if swept:
        click.echo()
        terminal.show(tables.sweep_table(swept))
    return _show_verification(emitted, as_json) if emitted else 0


@commands.command()
@click.option("--preset", metavar="P", required=True, help=f"One of {', '.join(PRESETS)}.")
@click.option("--traces", metavar="N", required=True, help="How many signatures to simulate.")
@click.option("--compressed", is_flag=True, help="Show the observer only the compressed z2.")
@click.option("--sampler", type=click.Choice(get_args(Sampler)), default="leaky", show_default=True)
@click.option("--seed", metavar="N", help="Repeat a run.  [default: random]")
@click.option("--plot", metavar="FILE.svg", help="Plot correct coefficients against traces.")
@_json
def leak_study(as_json: bool, **options: Any) -> int:
    """Simulate a timing attack on BLISS. It makes its own key, and counts restarts."""
    with terminal.progress() as progress:
        result = api.study_leak(progress=progress, **options)
    if as_json:
        click.echo(json.dumps(result.to_json()))
        return 0
    terminal.show(tables.leak_table(result))
    click.echo(
        f"{result.restarted} of {result.traces} traces had a restart, with seed {result.seed}. "
        f"Guessing zero gets {result.coefficients_zero} coefficients right."
    )
    click.secho("key recovered" if result.recovered else "key not recovered", bold=True)
    return 0


def _fixes(texts: tuple[str, ...]) -> dict[int, api.Number]:
    fixes: dict[int, api.Number] = {}
    for text in texts:
        power, equals, value = text.partition("=")
        if not equals or whole(power, "the power") in fixes:
            raise BadInput(f"--fix takes POWER=VALUE, once for each power, not {text!r}")
        fixes[whole(power, "the power")] = value
    return fixes


def _show_verification(result: Verification, as_json: bool) -> int:
    if as_json:
        click.echo(json.dumps(result.to_json()))
    else:
        if result.certificate:
            terminal.show(tables.certificate_table(result.certificate))
        if result.files:
            more = f" and {len(result.files) - 5} more" if len(result.files) > 5 else ""
            click.echo("wrote " + ", ".join(result.files[:5]) + more)
    return _conclude(result.verdict, result.findings, result.notes, as_json)


def _conclude(
    verdict: str, findings: tuple[str, ...], notes: tuple[str, ...], as_json: bool
) -> int:
    for note in notes:
        click.echo(f"note: {note}", err=True)
    for finding in findings:
        click.echo(finding, err=as_json)
    if not as_json:
        click.secho(verdict, fg="green" if verdict == "holds" else "red", bold=True)
    return STATUS[verdict]


def run(arguments: list[str]) -> tuple[int, str | None]:
    """The exit status, and the message if it is an error."""
    try:
        return commands.main(arguments, "galactics", standalone_mode=False), None
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return BadInput.status, None
    except click.ClickException as error:
        return BadInput.status, error.format_message()
    except BadInput as error:
        return error.status, _with_option(error, arguments[0])
    except GalacticsError as error:
        return error.status, str(error)


def _with_option(error: BadInput, command: str) -> str:
    """The message, with a key of the API named as the option that was typed."""
    for parameter in getattr(commands.commands.get(command), "params", ()):
        if parameter.name == error.key and isinstance(parameter, click.Option):
            return f"{parameter.opts[0]}: {error.cause}"
    return str(error)

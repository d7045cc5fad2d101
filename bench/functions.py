"""Fixed-point functions beside CMSIS-DSP's and libfixmath's, on an emulated Cortex-M4.

The peers' sources are downloaded once into build/: ARM's cmsisdsp from PyPI, and Debian's
libfixmath. Instructions and bytes come from a build for the Cortex-M4. Errors come from a build for
this machine, and the emulator must give the same output at the worst input.
"""

import argparse
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from pathlib import Path

from measure import ROOT

import galactics

sys.path.insert(0, str(ROOT / "tests/helpers"))
from call_cost import GCC, cost, spread
from every_input import CASES, Q15, Q16, Q31, Case, whole_domain

CMSIS_VERSION = "1.10.3"
STRIDE = 251

# The package lacks CMSIS-Core. Of its intrinsics these functions use only __CLZ, one instruction.
CMSIS_CORE = """
#include <stdint.h>
#define __STATIC_INLINE static inline
#define __STATIC_FORCEINLINE static inline __attribute__((always_inline))
#define __ALIGNED(n) __attribute__((aligned(n)))
__STATIC_FORCEINLINE uint8_t __CLZ(uint32_t x) { return x ? __builtin_clz(x) : 32; }
int32_t __SSAT(int32_t, uint32_t);
uint32_t __USAT(int32_t, uint32_t);
uint32_t __ROR(uint32_t, uint32_t);
"""


@dataclass(frozen=True)
class Library:
    header: str
    sources: list[Path]
    flags: list[str]


@dataclass(frozen=True)
class Peer:
    library: Callable[[str], Library]
    symbol: str
    case: Case
    body: str = "return {symbol}(x);"
    """How a function of x calls the peer. It has a variable y for the result."""
    valid: tuple[range, ...] = ()
    """The inputs on which the peer is judged, if it overflows or reports an error on others."""
    also_small: bool = False


def unpacked(name, download):
    """Return the folder under build/ of the archive that `download` fetches on the first run."""
    folder = ROOT / "build" / name
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            with tarfile.open(download(Path(scratch))) as archive:
                archive.extractall(Path(scratch, name), filter="data")
            Path(scratch, name).rename(folder)
    return folder


def download_cmsis(folder):
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    wanted = ["--no-deps", "--no-binary=cmsisdsp", f"cmsisdsp=={CMSIS_VERSION}"]
    subprocess.run([*pip, *wanted], cwd=folder, check=True)
    return next(folder.glob("*.tar.gz"))


def download_libfixmath(folder):
    """Ask the machine's own Debian mirrors for the source, and leave apt's settings as they are."""
    line = "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
    query = ["apt-get", "indextargets", "--format", line, "Origin: Debian", "Identifier: Packages"]
    mirrors = set(subprocess.check_output(query, text=True).splitlines())
    (folder / "sources.list").write_text("\n".join(sorted(mirrors)) + "\n")
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "parts").mkdir()
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "parts",
        "State::Lists": "lists",
        "Cache": ".",
    }
    apt = ["apt-get", "-qq", *(f"-oDir::{key}={folder / path}" for key, path in places.items())]
    for command in (["update"], ["source", "--download-only", "libfixmath"]):
        subprocess.run([*apt, *command], cwd=folder, check=True, stdout=sys.stderr)
    return next(folder.glob("*.orig.tar.*z"))


def cmsis(symbol):
    top = unpacked(f"cmsisdsp-{CMSIS_VERSION}", download_cmsis) / f"cmsisdsp-{CMSIS_VERSION}"
    (top / "Include/cmsis_compiler.h").write_text(CMSIS_CORE)
    files = (f"FastMathFunctions/{symbol}.c", "CommonTables/arm_common_tables.c")
    # Without the macro, the headers need no SIMD intrinsics. The compiler may still use them.
    flags = [f"-I{top}/Include", f"-I{top}/PrivateInclude", "-U__ARM_FEATURE_DSP"]
    return Library("dsp/fast_math_functions.h", [top / "Source" / file for file in files], flags)


def libfixmath(_symbol):
    top = next(unpacked("libfixmath", download_libfixmath).rglob("fix16.h")).parent
    sources = [top / f"fix16{part}.c" for part in ("", "_exp", "_sqrt", "_trig")]
    # Its caches of past results would take 32 KB or more of RAM for each function.
    return Library("fix16.h", sources, [f"-I{top}", "-DFIXMATH_NO_CACHE"])


def cmsis_peers(format, logarithm):
    suffix = format.partition(":")[2].lower()

    def peer(stem, function, output=format, **keys):
        return Peer(
            cmsis, f"arm_{stem}_{suffix}", Case(function, ("0", "1"), format, output), **keys
        )

    positive = whole_domain("log", format).inputs[1:]
    return [
        peer("sin", "sin(2*pi*x)", also_small=True),
        peer("cos", "cos(2*pi*x)"),
        peer("sqrt", "sqrt", body="{symbol}(x, &y); return y;"),
        peer("vlog", "log", logarithm, body="{symbol}(&x, &y, 1); return y;", valid=(positive,)),
    ]


def libfixmath_peers():
    def peer(function, symbol=None, **keys):
        return Peer(libfixmath, symbol or f"fix16_{function}", whole_domain(function, Q16), **keys)

    end, one, quarter_turn = 2**31, 2**16, 102943
    sine = peer("sin", also_small=True)
    return [
        sine,
        # Its error grows with each period, so one period is shown as well.
        replace(sine, case=Case("sin", ("-3.1416", "3.1416"), Q16, Q16), also_small=False),
        peer("cos", valid=(range(-end, end - quarter_turn),)),
        peer("atan", valid=(range(-end + one + 1, end - one),)),
        peer("exp"),
        peer("log"),
        # It takes the reciprocal of a small input, which overflows at 2^-15.
        peer("log2", valid=(range(2), range(3, end)), also_small=True),
        peer("sqrt", also_small=True),
        peer(
            "1/x",
            "fix16_div",
            body="return {symbol}(fix16_one, x);",
            valid=(range(-end, -2), range(3, end)),
        ),
    ]


PEERS = [*cmsis_peers(Q15, "int16_t:Q11"), *cmsis_peers(Q31, "int32_t:Q26"), *libfixmath_peers()]


def measured(case, folder, ranges, stride, symbol="f", sources=(), flags=()):
    """Return the worst error of a folder's f.c, and the cells of its row."""
    findings = [case.check(folder, r, flags=[*flags, *sources], stride=stride) for r in ranges]
    worst = max(findings, key=lambda found: found.worst)
    inputs = [worst.where, *(x for inputs in ranges for x in spread(inputs))]
    adapter = None if symbol == "f" else "f"
    spent = cost([folder / "f.c", *sources], inputs, symbol, flags=flags, adapter=adapter)
    if spent.outputs[worst.where] != worst.output:
        sys.exit(f"{symbol} gives another output on the Cortex-M4 at the input {worst.where}")
    is_whole = sum(found.count for found in findings) == sum(map(len, ranges))
    return worst.worst, [
        spent.most if spent.least == spent.most else f"{spent.least} to {spent.most}",
        spent.size,
        f"{worst.worst:.2f}",
        "every input" if is_whole else "sampled",
    ]


def theirs(peer, folder, stride):
    library, case = peer.library(peer.symbol), peer.case
    input, output = (format.partition(":")[0] for format in (case.input, case.output))
    body = peer.body.format(symbol=peer.symbol)
    adapter = f"{output} f({input} x) {{ {output} y; {body} }}"
    (folder / "f.c").write_text(f'#include "{library.header}"\n{adapter}\n')
    ranges = peer.valid or [case.inputs]
    return measured(case, folder, ranges, stride, peer.symbol, library.sources, library.flags)


def ours(case, folder, stride, **keys):
    formats = {"input": case.input, "output": case.output}
    try:
        galactics.generate_function(
            folder, case.expression, case.interval, name="f", **formats, **keys
        )
    except galactics.GalacticsError as refusal:
        print(f"{case}, {keys}: {refusal}", file=sys.stderr)
        return ["refused", "", "", ""]
    return measured(case, folder, [case.inputs], stride)[1]


def requests(peer, error):
    """Return what our generator is asked for beside a peer, by the label of each row."""
    ulps = f"{Context(prec=3, rounding=ROUND_CEILING).create_decimal(f'{error:.4f}'):f}"
    wanted = {
        "Ours, 1 ulp, constant time": {"ulps": 1},
        "Ours, 1 ulp, public input": {"ulps": 1, "public_input": True},
        f"Ours, {ulps} ulps, public input": {"ulps": ulps, "public_input": True},
    }
    if peer.also_small:
        wanted["Ours, 1 ulp, constant time, for size"] = {"ulps": 1, "optimize": "size"}
    return wanted


def title(case):
    names = {Q16: "Q16.16"}
    input, output = (names.get(f, f.partition(":")[2]) for f in (case.input, case.output))
    formats = input if input == output else f"{input} to {output}"
    return f"{formats} `{case.expression}` on [{', '.join(case.interval)})"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def generation():
    """The seconds that the command takes, with its proofs, for whole formats at 1 ulp."""

    def seconds(expression, interval, form):
        with tempfile.TemporaryDirectory() as out:
            request = [expression, "--interval", *interval, "--input", form, "--output", form]
            command = [sys.executable, "-m", "galactics", "approx", *request, "--ulps", "1"]
            start = time.perf_counter()
            subprocess.run([*map(str, command), "--out", out], check=True, capture_output=True)
            return time.perf_counter() - start

    times = [seconds(case.expression, case.interval, case.input) for case in CASES]
    print(f"Generating each of {len(times)} functions: {min(times):.1f} to {max(times):.1f} s.")
    for expression, lower in (("exp(x)", "-2^63"), ("log2(x)", "0")):
        print(f"Q64.64 {expression}: {seconds(expression, (lower, '2^63'), 'Q64.64'):.1f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("symbols", nargs="*", help="only the peers whose names hold one of these")
    parser.add_argument("--peers-only", action="store_true", help="leave out our functions")
    parser.add_argument("--every-input", action="store_true", help="sample no error; this is slow")
    options = parser.parse_args()
    stride = 1 if options.every_input else STRIDE
    peers = [peer for peer in PEERS if any(s in peer.symbol for s in options.symbols or [""])]

    version = subprocess.check_output([GCC[0], "-dumpversion"], text=True).strip()
    print(f"Built by `{' '.join(GCC)}`, version {version}.")
    print(f"`arm_*` is from cmsisdsp {CMSIS_VERSION}; `fix16_*` is libfixmath without caches.\n")
    row("Function", "Code", "Instructions", "Bytes", "Worst error, ulps", "Error from")
    print("|---" * 6 + "|")
    for peer in peers:
        with tempfile.TemporaryDirectory() as scratch:
            error, cells = theirs(peer, Path(scratch), stride)
            row(title(peer.case), f"`{peer.symbol}`", *cells)
            if options.peers_only:
                continue
            for k, (label, keys) in enumerate(requests(peer, error).items()):
                row("", label, *ours(peer.case, Path(scratch, str(k)), stride, **keys))
    print()
    for peer in peers:
        if peer.valid:
            ranges = " and ".join(f"{inputs[0]} to {inputs[-1]}" for inputs in peer.valid)
            print(f"- `{peer.symbol}` is judged on {ranges}, as it fails on other inputs.")
    if not options.symbols and not options.peers_only:
        generation()


if __name__ == "__main__":
    main()

"""An oracle that runs a fixed-point function on every input. It shares no code with the product."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

Q15, Q31, Q16 = "int16_t:Q15", "int32_t:Q31", "int32_t:Q16"
PROPERTIES = ("nondecreasing", "nonincreasing", "nonnegative", "odd", "even")

# Each function as the generator is asked for it, and as C computes it on doubles. Where the domain
# starts at 0, a negative input is taken as 0.
FUNCTIONS = {
    "sin": ("sin(x)", "sin(x)"),
    "cos": ("cos(x)", "cos(x)"),
    "atan": ("atan(x)", "atan(x)"),
    "exp": ("exp(x)", "exp(x)"),
    "exp2": ("exp2(x)", "exp2(x)"),
    "log": ("log(x)", "log(fmax(x, 0))"),
    "log2": ("log2(x)", "log2(fmax(x, 0))"),
    "sqrt": ("sqrt(x)", "sqrt(fmax(x, 0))"),
    "1/x": ("1/x", "1 / x"),
    "tanh": ("tanh(x)", "tanh(x)"),
    "sigmoid": ("1/(1+exp(-x))", "1 / (1 + exp(-x))"),
    "sin(2*pi*x)": ("sin(2*pi*x)", "sin(2 * PI * (x - rint(x)))"),
    "cos(2*pi*x)": ("cos(2*pi*x)", "cos(2 * PI * (x - rint(x)))"),
}


def _parts(format):
    """Return a format's C type, its width, and its bits of fraction."""
    c_type, fraction = format.split(":Q")
    return c_type, {"int16_t": 16, "int32_t": 32}[c_type], int(fraction)


def inputs_of(format, interval=None):
    """Return the integers of a format, or those of them that lie in an interval."""
    _, width, fraction = _parts(format)
    whole = range(-(2 ** (width - 1)), 2 ** (width - 1))
    if interval is None:
        return whole
    low, high = (Fraction(end) * 2**fraction for end in interval)
    return range(max(-(-low // 1), whole.start), min(high // 1 + 1, whole.stop))


@dataclass(frozen=True)
class Findings:
    worst: float
    """The largest distance, in ulps, from the true value saturated to the output's range."""
    where: int
    output: int
    """The output at `where`."""
    count: int
    """How many inputs were run."""
    broken: dict[str, int]
    """For each property that fails, an input that shows it. For a step, it is the later input."""

    @property
    def shape(self):
        return frozenset(PROPERTIES) - self.broken.keys()


def check(
    folder, function, input, output, inputs=None, *, name="f", flags=(), cc="cc", jobs=2, stride=1
):
    """Compile `name`.c of a folder, and run it on a range of integers, by default the whole format.

    The worst error is right to 2^-12 ulp. Symmetry is judged where both x and -x are in the range,
    and oddness only where neither output is an end of the output's range. `flags` may name more
    sources. A `stride` above 1 takes a sample: the 2^20 smallest magnitudes, the largest ones, and
    one block of 1024 in every `stride` between them.
    """
    whole = inputs_of(input)
    inputs = whole if inputs is None else inputs
    if not inputs or inputs.step != 1 or inputs[0] not in whole or inputs[-1] not in whole:
        raise ValueError(f"{inputs} is not a run of consecutive inputs of {input}")
    with tempfile.TemporaryDirectory() as scratch:
        oracle, program = Path(scratch, "oracle.o"), Path(scratch, "oracle")
        _compile_oracle(oracle, function, input, output, name)
        source = Path(folder, f"{name}.c")
        subprocess.run([cc, "-O2", source, *flags, oracle, "-lm", "-o", program], check=True)

        def run(job):
            arguments = (inputs[0], inputs[-1], stride, job, jobs)
            return _read(subprocess.check_output([program, *map(str, arguments)], text=True))

        with ThreadPoolExecutor(jobs) as pool:
            shares = list(pool.map(run, range(jobs)))
    worst = max(shares, key=lambda share: share.worst)
    witnesses = [witness for share in shares for witness in share.broken.items()]
    # Of two witnesses to one property, the one nearer to 0 comes later, and is kept.
    broken = dict(sorted(witnesses, key=lambda witness: -abs(witness[1])))
    count = sum(share.count for share in shares)
    return Findings(worst.worst, worst.where, worst.output, count, broken)


def _compile_oracle(path, function, input, output, name):
    input_type, _, input_fraction = _parts(input)
    output_type, _, output_fraction = _parts(output)
    macros = {
        "SUBJECT": name,
        "INPUT": input_type,
        "OUTPUT": output_type,
        "INPUT_FRACTION": input_fraction,
        "OUTPUT_FRACTION": output_fraction,
        "FORMULA": FUNCTIONS[function][1],
    }
    flags = ["-std=c99", "-O3", "-march=native", "-fno-trapping-math", "-fno-math-errno"]
    flags += [f"-D{macro}={value}" for macro, value in macros.items()]
    subprocess.run(["cc", *flags, "-c", Path(__file__).with_suffix(".c"), "-o", path], check=True)


def _read(line):
    worst, where, output, count, *witnesses = line.split()
    broken = {p: int(x) for p, x in zip(PROPERTIES, witnesses, strict=True) if x != "holds"}
    return Findings(float(worst), int(where), int(output), int(count), broken)


@dataclass(frozen=True)
class Case:
    function: str
    interval: tuple[str, str]
    input: str
    output: str
    shape: frozenset[str] = frozenset()
    """The properties that the true function has on the interval."""

    @property
    def expression(self):
        return FUNCTIONS[self.function][0]

    @property
    def inputs(self):
        return inputs_of(self.input, self.interval)

    def __str__(self):
        return f"{self.function}-{self.input.partition(':')[2]}"

    def check(self, folder, inputs=None, **options):
        inputs = self.inputs if inputs is None else inputs
        return check(folder, self.function, self.input, self.output, inputs, **options)


_SHAPES = {
    "sin": {"odd"},
    "cos": {"even"},
    "atan": {"odd", "nondecreasing"},
    "exp": {"nonnegative", "nondecreasing"},
    "exp2": {"nonnegative", "nondecreasing"},
    "log": {"nondecreasing"},
    "log2": {"nondecreasing"},
    "sqrt": {"nonnegative", "nondecreasing"},
    "1/x": {"odd"},
    "tanh": {"odd", "nondecreasing"},
    "sigmoid": {"nonnegative", "nondecreasing"},
}
_SHAPES_WITHIN_ONE = _SHAPES | {"sin": {"odd", "nondecreasing"}, "cos": {"even", "nonnegative"}}


def whole_domain(function, format):
    """Return the case of a function on all the inputs of a format at which it is defined."""
    _, width, fraction = _parts(format)
    end = 2 ** (width - 1 - fraction)
    start = 0 if function in ("log", "log2", "sqrt") else -end
    shapes = _SHAPES_WITHIN_ONE if end == 1 else _SHAPES
    return Case(function, (str(start), str(end)), format, format, frozenset(shapes[function]))


CASES = [whole_domain(function, format) for function in _SHAPES for format in (Q15, Q31, Q16)]

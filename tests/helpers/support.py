"""Running the command line, and calling emitted C."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
TARGETS = ["portable", "int128", "mul32", "avx2"]
FILL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint8), ctypes.c_size_t)


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


def only_quick(positions, cases):
    """Cases for `parametrize`, of which all but those at these positions are for the campaign."""
    return [
        pytest.param(*case, marks=[pytest.mark.campaign] * (k not in positions))
        for k, case in enumerate(each if isinstance(each, tuple) else (each,) for each in cases)
    ]


def command(*arguments):
    return [sys.executable, "-m", "galactics", *map(str, arguments)]


def cli(*arguments, env=None, cwd=None):
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, env=os.environ | (env or {}), cwd=cwd
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def cli_json(*arguments):
    done = cli(*arguments, "--json")
    return done.returncode, json.loads(done.stdout)


def compile_c(output, *arguments, cc="cc"):
    subprocess.run([cc, *map(str, arguments), "-o", output], check=True)
    return output


def write_claim(path, **keys):
    table = keys.pop("c", None)
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    if table:
        lines.append("[c]")
        lines += [f"defines.{k} = {json.dumps(v)}" for k, v in table.pop("defines", {}).items()]
        lines += [f"{key} = {json.dumps(value)}" for key, value in table.items()]
    path.write_text("\n".join(lines))
    return path


def threshold(accepts, size):
    """The number of values in range(size) that are accepted, given that the low ones are."""
    low, high = 0, size
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if accepts(middle) else (low, middle)
    return low


def filler(source):
    """A `fill` callback that takes its bytes from source(size)."""
    return FILL(lambda _, out, size: ctypes.memmove(out, source(size), size) and None)


class Emitted:
    """A folder from `generate`, compiled and loaded."""

    def __init__(self, folder, scratch, *flags):
        self.certificate = json.loads((folder / "certificate.json").read_text())
        self.name = self.certificate["request"]["name"]
        source = folder / f"{self.name}.c"
        library = compile_c(
            scratch / f"{id(self)}.so", *STRICT, "-O2", "-shared", "-fPIC", source, *flags
        )
        self.library = ctypes.CDLL(str(library))
        self.parameters = {k: int(v) for k, v in self.certificate.get("parameters", {}).items()}

    def function(self, suffix, result=None):
        function = getattr(self.library, f"{self.name}{suffix}")
        function.restype = result
        return function

    def scaled(self, which, x):
        exponent = ctypes.c_int32()
        result = self.function(f"_{which}", ctypes.c_uint64)(
            ctypes.c_int64(x), ctypes.byref(exponent)
        )
        return result, exponent.value

    def trial(self, which, x, source):
        return self.function(f"_bernoulli_{which}", ctypes.c_int)(
            ctypes.c_int64(x), filler(source), None
        )

    def gaussian(self, count, source):
        out = (ctypes.c_int32 * (count + 1))(*[0] * count, 77)
        self.function("_gaussian")(out, ctypes.c_size_t(count), filler(source), None)
        assert out[count] == 77
        return out[:count]

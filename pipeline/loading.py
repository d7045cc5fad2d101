"""Compiling a folder, and calling its functions on numpy arrays."""

import ctypes
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from galactics.core.distributions.designs import OUT_OF_RANGE
from galactics.core.distributions.limb_envelope import normalised
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import constant, value_of
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.packaging import unpacked
from galactics.core.specs.sampler import SamplerSpec
from galactics.core.specs.spec import Spec
from galactics.core.storage.digest import digest
from galactics.core.storage.scratch import scratch_folder
from galactics.pipeline.verification import load
from galactics.templates import render
from galactics.verify.running.compiler import run_compiler

Random = Callable[[int], bytes]
"""Gives so many uniform bytes."""

MAX_VALUES = 2**31
_SOURCE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.POINTER(ctypes.c_int))


@dataclass(frozen=True)
class _Function:
    """Types are numpy's. One with no inputs takes a count, and gives `words` values for each."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    words: int = 0


_FUNCTIONS = (
    _Function("exp", ("uint64",), ("uint64", "int32")),
    _Function("cosh", ("int64",), ("uint64", "int32")),
    _Function("bernoulli_exp", ("uint64",), ("uint8",)),
    _Function("bernoulli_sech", ("int64",), ("uint8",)),
    _Function("gaussian", (), ("int32",)),
    _Function("sample_at", ("uint64", "uint64"), ("int32",)),
)


class Loaded:
    """A folder's functions, as attributes without their prefix. `functions` has their names."""

    OUT_OF_RANGE = OUT_OF_RANGE
    """What `sample_at` gives for a sigma outside the proved range."""

    def __init__(self, folder: Path, random: Random | None) -> None:
        spec, files, self.certificate = load(folder)
        hashes = self.certificate.get("sha256")
        for name in (*spec.c_names, "spec.toml"):
            if not isinstance(hashes, dict) or hashes.get(name) != digest(files[name]):
                raise BadInput(
                    f"{folder / name} is not the file that was certified. "
                    "`galactics verify --recertify` proves it as it stands."
                )
        sources, self._random = unpacked(spec, files), random or os.urandom
        header = sources[f"{spec.name}.h"]
        found = [f for f in _FUNCTIONS if re.search(rf"\b{spec.name}_{f.name}\s*\(", header)]
        wide = spec if isinstance(spec, FunctionSpec) and spec.is_wide else None
        if isinstance(spec, FunctionSpec):
            types = (
                str(form.type).removesuffix("_t")
                for form in (spec.input_format, spec.output_format)
            )
            found = [_Function(spec.name, (next(types),), (next(types),))]
        elif words := re.search(rf"define {spec.name.upper()}_WORDS\s+(\d)", header):
            found = [_Function("gaussian_wide", (), ("uint64",), int(words[1]))]
        elif isinstance(spec, SamplerSpec) and spec.public_sigma:
            found = [_Function("gaussian", (), ("int32",))]
        self._spec = spec
        template = "check/wide_array.c.j2" if wide else "check/arrays.c.j2"
        sources["python-arrays.c"] = render(template, spec=spec, name=spec.name, functions=found)
        with scratch_folder() as scratch:
            for name, text in sources.items():
                (scratch / name).write_text(text, encoding="utf-8")
            flags = ["-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-o", "loaded.so"]
            run_compiler([*flags, f"{spec.name}.c", "python-arrays.c"], scratch)
            library = ctypes.CDLL(str(scratch / "loaded.so"))
        self.functions = tuple(function.name for function in found)
        self._calls: dict[str, Callable[..., Any]] = {
            f.name: partial(_call_wide, wide, library.python_wide)
            if wide
            else partial(self._call, f, library[f"python_{k}"])
            for k, f in enumerate(found)
        }
        if isinstance(spec, SamplerSpec) and spec.unchecked:
            self._calls["sample_at"] = _checked(self._calls["sample_at"], *spec.sampling.inverses)

    @staticmethod
    def signed(words: NDArray[np.uint64]) -> NDArray[Any]:
        """The samples of `gaussian_wide` as numbers: `int64`, or Python's for two words."""
        top = words[..., -1].view(np.int64)
        if words.shape[-1] == 1:
            return top
        both: NDArray[Any] = top.astype(object) * 2**64 + words[..., 0].astype(object)
        return both

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in vars(self).get("_calls", ()):
            known = ", ".join(vars(self).get("functions", ()))
            raise AttributeError(f"this folder has no function {name}; it has {known}")
        return self._calls[name]

    def __dir__(self) -> list[str]:
        return ["OUT_OF_RANGE", "certificate", "functions", "signed", *self.functions]

    def _call(
        self,
        function: _Function,
        compiled: Callable[..., int],
        *arguments: Any,
        random: Random | None = None,
        out: NDArray[Any] | None = None,
        sigma: int | float | Fraction | str | None = None,
    ) -> Any:
        if out is not None and (arguments or function.inputs):
            raise TypeError("`out` takes the place of a sampler's count")
        if out is None and len(arguments) != max(len(function.inputs), 1):
            count = max(len(function.inputs), 1)
            raise TypeError(f"{function.name} takes {count} argument(s), and any others by name")
        setting = _setting(self._spec, sigma)
        given = np.broadcast_arrays(*map(_integers, arguments, function.inputs))
        inputs = [np.array(array, order="C") for array in given]
        if out is not None:
            shape: tuple[int, ...] = (_samples_in(out, function.words),)
        elif inputs:
            shape = inputs[0].shape
        else:
            shape = tuple(map(int, _integers(arguments[0], "uint64").flat))
        if math.prod(shape) > MAX_VALUES:
            raise BadInput("one call is limited to 2^31 values")
        each = (function.words,) if function.words else ()
        outputs = [np.zeros(shape + each, k) if out is None else out for k in function.outputs]
        failures: list[BaseException] = [BadInput("no random bytes could be had")]

        def source(out: int, size: int, done: Any) -> None:
            try:
                data = bytes(memoryview((random or self._random)(size)))
                if len(data) != size:
                    raise BadInput(f"`random` was asked for {size} bytes, and gave {len(data)}")
                ctypes.memmove(out, data, size)
                done[0] = 1
            except BaseException as error:  # raised again, once the C has been left
                failures.append(error)

        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (*inputs, *outputs))
        if not compiled(ctypes.c_size_t(math.prod(shape)), _SOURCE(source), *pointers, *setting):
            raise failures[-1]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _setting(spec: Spec, sigma: object) -> tuple[object, ...]:
    """The arguments of `set_sigma`. A sigma of over 64 bits is rounded up, towards more noise."""
    limits = spec.sampling.limits if isinstance(spec, SamplerSpec) else None
    if not (isinstance(spec, SamplerSpec) and limits):
        if sigma is not None:
            raise TypeError("only a folder with a public sigma takes `sigma`")
        return ()
    if sigma is None:
        raise TypeError("this folder has a public sigma: give it, as `sigma=...`")
    # A float is the double itself, as in Rust. The decimal that 2.0**60 prints as is above 2^60.
    exact = Fraction(sigma) if isinstance(sigma, float) and math.isfinite(sigma) else sigma
    value = value_of(constant(str(exact), "sigma"))
    if not limits[0] <= value <= limits[1]:
        raise BadInput(f"sigma must be from {spec.sigma_min} to {spec.sigma_max}, not {sigma}")
    unit = Fraction(2) ** (normalised(value)[0] - 63)
    octave, mantissa = normalised(math.ceil(value / unit) * unit)
    return ctypes.c_uint64(mantissa), ctypes.c_int32(octave - 63)


def _samples_in(out: object, words: int) -> int:
    """How many an array holds, if the C can write them straight into it."""
    kinds = ("int64", "uint64") if words else ("int32",)
    if not isinstance(out, np.ndarray) or out.dtype not in map(np.dtype, kinds):
        raise BadInput(f"`out` must be a numpy array of {' or '.join(kinds)}")
    if not out.flags.carray:
        raise BadInput("`out` must be writable, aligned and contiguous in C's order")
    if words > 1 and out.shape[-1:] != (words,):
        raise BadInput(f"the last axis of `out` must be for the {words} words of a sample")
    return out.size // max(words, 1)


def _call_wide(spec: FunctionSpec, compiled: Callable[..., None], values: ArrayLike) -> Any:
    """numpy has no integers this wide, so the arrays hold Python's."""
    source, output, given = (
        spec.input_format.type,
        spec.output_format.type,
        np.array(values, object),
    )
    numbers = [int(n) for n in given.flat if isinstance(n, int | np.integer)]
    if len(numbers) < given.size or not all(source.least <= n <= source.most for n in numbers):
        raise BadInput(f"these arguments must be integers from {source.least} to {source.most}")
    results = ctypes.create_string_buffer(given.size * output.bits // 8)
    compiled(ctypes.c_size_t(given.size), results, source.packed(numbers))
    return np.array(output.unpacked(results.raw), object).reshape(given.shape)


def _checked(sample_at: Callable[..., Any], least: int, most: int) -> Callable[..., Any]:
    """The C of a format 1 folder gives a sample for any sigma, so its range is checked here."""

    def call(*arguments: Any, random: Random | None = None) -> Any:
        samples = sample_at(*arguments, random=random)
        inverses = _integers(arguments[1], "uint64")
        inside = (np.uint64(least) <= inverses) & (inverses <= np.uint64(most))
        return np.where(inside, samples, np.int32(OUT_OF_RANGE))

    return call


def _integers(values: ArrayLike, kind: str) -> NDArray[Any]:
    """C would round or wrap what does not fit, and give the answer to another question."""
    # numpy would make floats of a list that has both small and large integers.
    array, limits = (
        values if isinstance(values, np.ndarray) else np.array(values, object),
        np.iinfo(kind),
    )
    whole = array.dtype.kind in "iu" or all(isinstance(x, int | np.integer) for x in array.flat)
    if not whole or (
        array.size and not limits.min <= int(array.min()) <= int(array.max()) <= limits.max
    ):
        raise BadInput(f"these arguments must be integers from {limits.min} to {limits.max}")
    return array.astype(kind)

"""What this machine's processor can run, as its C compiler reports it."""

import re
from functools import cache

from galactics.core.errors import BadInput
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.running.compiler import CompileError, compiler, run_compiler
from galactics.verify.running.subject import Subject

_EXTENSION = re.compile(r"__(AVX\w*|FMA|BMI2?|SSE4_\d|SSSE3|POPCNT|LZCNT)__")
_FMA_MACROS = frozenset(["__FMA__", "__FP_FAST_FMA", "__FP_FAST_FMAF"])


def check_processor(subject: Subject) -> None:
    """An instruction that the processor lacks would be taken for a crash of the code."""
    flags = tuple(flag for flag in subject.flags if flag.startswith("-m"))
    if flags and subject.language != "rust" and (own := _macros("-march=native")):
        for macro in sorted(filter(_EXTENSION.fullmatch, _macros(*flags) - own)):
            raise BadInput(f"the flags ask for {macro.strip('_')}, which this processor cannot run")


def fusing_flags() -> tuple[str, ...] | None:
    """Those with which the compiler contracts all that it can. None if there is no FMA here."""
    if "__ARM_FEATURE_FMA" in _macros() or "__FP_FAST_FMA" in _macros():
        return ("-ffp-contract=fast",)
    return ("-mfma", "-ffp-contract=fast") if "__FMA__" in _macros("-march=native") else None


def other_fma_macros() -> list[str]:
    """Flags that tell a preprocessor the opposite of what it knows about FMA."""
    flag = "-U" if _FMA_MACROS & _macros() else "-D"
    return [flag + macro for macro in sorted(_FMA_MACROS)]


def _macros(*flags: str) -> frozenset[str]:
    return _defined(tuple(compiler()), flags)


@cache
def _defined(_command: tuple[str, ...], flags: tuple[str, ...]) -> frozenset[str]:
    with scratch_folder() as folder:
        try:
            text = run_compiler([*flags, "-dM", "-E", "-xc", "/dev/null"], folder)
        except CompileError:  # which the build itself will report, if the flags are the user's
            return frozenset()
    return frozenset(re.findall(r"#define (\w+)", text))


def supports(feature: str) -> bool:
    """Whether this processor has a feature, by its name for `__builtin_cpu_supports`."""
    return f"__{feature.upper().replace('.', '_')}__" in _macros("-march=native")

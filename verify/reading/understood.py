"""The flags and the extensions of C that the reader understands. Any other leaves code undecided.

clang passes over much that gcc acts on, so its instructions alone cannot show that nothing was
lost. A promise, such as `pure` or `nonnull`, is listed only if the reader checks that it is kept.
"""

import re
from collections.abc import Sequence

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.tokens import END, Token

# These change what the language means, and clang takes them as gcc does.
_PASSED_ON = re.compile(
    r"-std=.*|-f(no-)?(wrapv|(un)?signed-char|strict-(aliasing|overflow)|short-enums|short-wchar)"
    r"|-fno-builtin-(?!mem|l*abs)\w+|-fpack-struct.*|-m(arch=.*|32|x32|(no-)?(avx.*|sse.*|ssse3|bmi2?|fma|popcnt|lzcnt))"
)
# These are spent by the user's own preprocessor, or change no result of defined integer code.
_NEUTRAL = re.compile(
    r"-O([0-3sgz]|fast)?|-g[-\w]*|-W[^,]*|-w|-pedantic(-errors)?|-pipe|-pthread|-[DUILl].*"
    r"|-i(nclude|macros|system|quote|dirafter|sysroot).*|--sysroot.*|-static.*|-(no-)?pie"
    r"|-m(64|tune=.*)|-f(no-)?(PI[CE]|pi[ce]|plt|common|lto(=.*)?|use-ld=.*|visibility.*|trapv"
    r"|stack-(protector.*|clash-protection)|cf-protection.*|omit-frame-pointer|diagnostics-.*"
    r"|(function|data)-sections|inline.*|unroll-loops|(tree-)?vectorize|builtin.*|sanitize.*"
    r"|exceptions|rtti|trivial-auto-var-init=.*|fast-math|fp-contract=.*|math-errno)"
)
# With these, a result in floating point is no longer IEEE 754's, operation by operation.
_LOOSE_FLOATS = re.compile(r"-Ofast|-ffast-math|-m32|-mno-sse2?")
_RUST_FLAGS = re.compile(
    r"-O|-g|--(cfg|edition)=.*|-C(opt-level|debuginfo|overflow-checks|target-(cpu|feature))=.*"
)
_ATTRIBUTES = re.compile(
    "unused|maybe_unused|used|retain|deprecated|warn_unused_result|nodiscard|format|format_arg"
    "|always_inline|gnu_inline|noinline|noipa|noclone|flatten|artificial|hot|cold|optnone|minsize"
    "|likely|unlikely|fallthrough|nothrow|leaf|visibility|section|target|no_instrument_function"
    "|no_stack_protector|no_sanitize\\w*|aligned|packed|vector_size|mode|may_alias|cleanup|weak"
    "|noreturn|nonnull|returns_nonnull|pure|const"
)
# Whatever else `optimize` is given may change the language, as "no-wrapv" does.
_LEVELS = r'(?:"?-?(?:O?[0-3s]|f?(?:no-)?(?:unroll-loops|tree-vectorize|inline))"?(?: , )?)+'
_OPTIMIZE = re.compile(rf"(?:__)?optimize(?:__)? \( {_LEVELS} \)")
_PRAGMAS = re.compile(
    r"(once|unroll|nounroll|pack|message|(end)?region|mark|STDC FP_CONTRACT"
    r"|(GCC|clang) (diagnostic|system_header|warning)|clang loop (no)?unroll\w*"
    rf"|GCC (unroll|visibility|target|push_options|pop_options|optimize \( {_LEVELS} \))) .*",
    re.DOTALL,
)
_MATHEMATICS = (
    "(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p|b)?|ilogb|pow|sqrt|cbrt|hypot|erfc?"
    "|[lt]gamma|fabs|floor|ceil|trunc|l?l?round|l?l?rint|nearbyint|fmod|remainder|modf|frexp|ldexp"
    "|scalbl?n|copysign|nextafter|fmin|fmax|fdim|fma|nan)[fl]?"
)
# What these compile to is then judged as instructions are.
_BUILTINS = re.compile(
    r"__builtin_((clz|ctz|clrsb|ffs|popcount|parity)l?l?|bswap\d+|l?l?abs|mem(cpy|move|set|cmp)"
    r"|[su]?(add|sub|mul)l?l?_overflow|expect|assume|unreachable|trap|offsetof|bit_cast|va_\w+"
    r"|FILE|LINE|cpu_supports|shufflevector|convertvector|ia32_\w+|huge_val[fl]?|inf[fl]?|signbit"
    rf"|is(nan|inf(_sign)?|finite|normal)|fpclassify|{_MATHEMATICS})"
)
LIBRARY = re.compile(rf"{_MATHEMATICS}|memcmp|strlen|l?l?div")
"""Functions of the C library whose results depend on their arguments alone."""


def passed_on(command: Sequence[str]) -> list[str]:
    """Return those of a compiler's flags that the reader must be given too."""
    return list(filter(_PASSED_ON.fullmatch, command))


def check_flags(command: Sequence[str]) -> None:
    for word in command[1:]:
        if word.startswith(("-", "@")) and not (
            _PASSED_ON.fullmatch(word) or _NEUTRAL.fullmatch(word)
        ):
            raise Unsupported(f"the compiler's flag {word}, which the reader does not model")


def check_rust_flags(flags: Sequence[str]) -> None:
    for word in flags:
        if not _RUST_FLAGS.fullmatch(word):
            raise Unsupported(f"the compiler's flag {word}, which the reader does not model")


def loose_floats(command: Sequence[str], code: Sequence[Token]) -> str | None:
    """Return what lets a compiler depart from IEEE 754 other than by contraction, if anything."""
    if flag := next(filter(_LOOSE_FLOATS.fullmatch, command), None):
        return f"floating point under {flag}, which lets a compiler change its results"
    if any(token.text[0] == '"' and re.search("fpmath=|no-sse", token.text) for token in code):
        return "floating point for a target that may keep excess precision"
    return None


def wraps_around(command: Sequence[str]) -> bool:
    """Whether a signed overflow is defined. The last of the flags that say so counts."""
    flags = [
        word for word in command if re.fullmatch(r"-f(no-)?(wrapv|strict-overflow|trapv)", word)
    ]
    return flags[-1:] in (["-fwrapv"], ["-fno-strict-overflow"])


def names_target(command: Sequence[str]) -> bool:
    """Whether the flags say if the processor has FMA."""
    return any(re.fullmatch(r"-m(arch=.*|(no-)?fma)", word) for word in command)


def may_contract(command: Sequence[str]) -> bool:
    """gcc and clang differ on where they contract by default, so only this flag settles it."""
    flags = [word for word in command if word.startswith("-ffp-contract=")]
    return flags[-1:] != ["-ffp-contract=off"]


def check_extensions(code: Sequence[Token]) -> None:
    """Refuse the first attribute, pragma or builtin of preprocessed code that is not listed."""
    words = [token.text for token in code]
    for at, word in enumerate(words):
        unknown = []
        if word in ("__attribute__", "__attribute") or words[at : at + 2] == ["[", "["]:
            listed = _items(words, at + 2 if word == "[" else at + 3)
            unknown = [f"attribute {name}" for name in map(_unknown_attribute, listed) if name]
        elif word == "pragma" and words[at - 1] == "#":
            pragma = " ".join(words[at + 1 : words.index(END, at) + 1])
            unknown = [] if _PRAGMAS.fullmatch(pragma) else [f"pragma {pragma.strip()}"]
        elif word == "__declspec" or (word[:10] == "__builtin_" and not _BUILTINS.fullmatch(word)):
            unknown = [f"builtin {word}"]
        if unknown:
            raise Unsupported(f"the {unknown[0]}, which the reader does not model").at(
                code[at].place
            )


def _items(words: Sequence[str], start: int) -> list[list[str]]:
    """Return the words between the commas of a list, up to the bracket that closes it."""
    items: list[list[str]] = [[]]
    depth = 0
    for word in words[start : start + 1000]:
        depth += (word in "([") - (word in ")]")
        if depth < 0:
            return [item for item in items if item]
        if word == "," and not depth:
            items.append([])
        else:
            items[-1].append(word)
    return [["list"]]


def _unknown_attribute(item: list[str]) -> str | None:
    if item[:2] == ["gnu", "::"]:
        item = item[2:]
    name = "".join(item[: item.index("(")] if "(" in item else item).strip("_")
    return None if _ATTRIBUTES.fullmatch(name) or _OPTIMIZE.fullmatch(" ".join(item)) else name

"""Models of the functions that the files call and do not define: the C library's, and the
compiler's own. A function that the files do define is followed, whatever its name."""

import re
from collections.abc import Callable
from typing import Literal

from galactics.verify.timing.access import Reach
from galactics.verify.timing.layout import ROOM
from galactics.verify.timing.machine import Machine
from galactics.verify.timing.values import BY_LEVEL, DOUBT, LOST, PUBLIC, SECRET, Base, Value

NEVER_RETURNS = re.compile(
    r"abort|_?[eE]xit|quick_exit|__stack_chk_fail\w*|__chk_fail|__assert\w*|_ZSt9terminatev"
)
_MOST_BLOCKS = 256  # of one size, in use at once
_LONGEST_STRING = 4096
_MATHS = (
    "sqrt|cbrt|exp|exp2|expm1|log|log2|log10|log1p|pow|a?sinh?|a?cosh?|a?tanh?|atan2|erfc?"
    "|floor|ceil|trunc|l?l?round|l?l?rint|nearbyint|fmod|fma|fmin|fmax|ldexp|scalbn|hypot"
)


class Library:
    """Each model takes the call's place and the values in the registers for arguments, and gives
    those of the registers for results."""

    def __init__(self, machine: Machine, stacked: Callable[[int], list[Value]]) -> None:
        """`stacked` gives the first so many words of the arguments that are on the stack."""
        self.stacked = stacked
        self._machine, self._width = machine, machine.layout.width
        self._blocks: dict[tuple[int | None, int, bool], list[Base]] = {}
        self._errno = machine.layout.allocate("buffer", 4, PUBLIC[8], 4)
        self._uses_errno = any("errno" in name for name in machine.layout.image.outside.values())
        self.floats: list[Value] = []

    def model(self, name: str) -> Callable[..., list[Value]] | None:
        for pattern, method in _MODELS.items():
            if re.fullmatch(pattern, name):
                self._name = name
                return getattr(self, method)  # type: ignore[no-any-return]
        return None

    def has_floats(self, name: str) -> bool:
        """Whether it returns a number in the registers for floating point, where those are used."""
        return re.fullmatch(f"({_MATHS})f?", name) is not None

    def _copy(self, at: int, to: Value, source: Value, size: Value, *_: Value) -> list[Value]:
        self._machine.copy(to, source, size, at)
        return [self._machine.add(to, size, self._width) if "pcpy" in self._name else to]

    def _byte(self, value: Value) -> Value:
        return self._machine.piece(value, self._width, 0, 8)

    def _set(self, at: int, to: Value, byte: Value, size: Value, *_: Value) -> list[Value]:
        self._machine.fill(to, self._byte(byte), size, at)
        return [to]

    def _set_on_arm(self, at: int, to: Value, size: Value, byte: Value, *_: Value) -> list[Value]:
        return self._set(at, to, byte, size)

    def _clear(self, at: int, to: Value, size: Value, *_: Value) -> list[Value]:
        return self._set(at, to, 0, size)

    def _read(self, at: int, pointer: Value, size: Value) -> int:
        self._machine.require("address", at, pointer)
        self._machine.require("branch", at, size)
        return self._machine.level_of_bytes(pointer, size, at)

    def _stopping(self, at: int, level: int) -> list[Value]:
        """The result of a search, which stops as soon as it has one."""
        result = BY_LEVEL[level] or PUBLIC[self._width]
        self._machine.require("branch", at, result)
        return [result if level > LOST.level else PUBLIC[self._width]]

    def _compare(self, at: int, first: Value, second: Value, size: Value, *_: Value) -> list[Value]:
        return self._stopping(at, max(self._read(at, first, size), self._read(at, second, size)))

    def _compare_safely(
        self, at: int, first: Value, second: Value, size: Value, *_: Value
    ) -> list[Value]:
        level = max(self._read(at, first, size), self._read(at, second, size))
        return [BY_LEVEL[level] if level > LOST.level else PUBLIC[self._width]]

    def _search(self, at: int, pointer: Value, byte: Value, size: Value, *_: Value) -> list[Value]:
        level = max(self._read(at, pointer, size), self._machine.level(self._byte(byte)))
        return [self._machine.mix(self._width, LOST, *self._stopping(at, level))]

    def _string(self, at: int, pointer: Value) -> tuple[int | None, int]:
        """Its length if that is known, and the level of its bytes."""
        machine = self._machine
        for length in range(_LONGEST_STRING if type(pointer) in (int, tuple) else 0):
            byte = machine.load(machine.add(pointer, length, self._width), 1, at)
            if byte == 0:
                return length, 0
            if byte is SECRET and length == 0:
                return None, SECRET.level
            if type(byte) is not int:
                break
        return None, self._read(at, pointer, PUBLIC[self._width])

    def _length(self, at: int, pointer: Value, *_: Value) -> list[Value]:
        length, level = self._string(at, pointer)
        return self._stopping(at, level) if length is None else [length]

    def _compare_strings(self, at: int, first: Value, second: Value, *_: Value) -> list[Value]:
        return self._stopping(at, max(self._string(at, first)[1], self._string(at, second)[1]))

    def _block(self, at: int, size: Value, alignment: int, may_fail: bool = True) -> Value:
        """One that is not in use, and so no pointer that matters leads to it."""
        machine, state = self._machine, self._machine.state
        machine.require("address", at, size)
        most = machine.bounds(size, self._width)[1]
        key = int(most) if most < ROOM // 2 else None, alignment, may_fail
        blocks = self._blocks.setdefault(key, [])
        base = next((each for each in blocks if each not in state.heap), None)
        if base is None and len(blocks) == _MOST_BLOCKS:
            machine.reporter.lost(at, f"more than {_MOST_BLOCKS} blocks of one size on the heap")
            return LOST
        if base is None:
            blocks.append(base := machine.layout.allocate("heap", key[0], DOUBT, alignment))
        if may_fail:
            machine.layout.may_be_null.add(base)
        state.heap |= {base}
        machine.reset(base)
        return base, base.origin

    def _allocate(self, at: int, size: Value, *_: Value) -> list[Value]:
        may_fail = not self._name.startswith("_Zn")
        if not may_fail and self._machine.layout.image.has_handlers:
            cause = "new may throw, and handlers are not followed: compile with -fno-exceptions"
            self._machine.reporter.lost(at, cause)
        return [self._block(at, size, self._width // 4, may_fail)]

    def _allocate_zeros(self, at: int, count: Value, unit: Value, *_: Value) -> list[Value]:
        size = self._machine.multiply(count, unit, self._width)
        return self._clear(at, *self._allocate(at, size), size)

    def _allocate_aligned(self, at: int, alignment: Value, size: Value, *_: Value) -> list[Value]:
        is_known = type(alignment) is int and alignment.bit_count() == 1
        return [self._block(at, size, alignment if is_known else 1)]

    def _allocate_into(
        self, at: int, to: Value, alignment: Value, size: Value, *_: Value
    ) -> list[Value]:
        (block,) = self._allocate_aligned(at, alignment, size)
        self._machine.store(to, self._width // 8, at, block)
        return [PUBLIC[self._width]]

    def _free(self, at: int, pointer: Value, *_: Value) -> list[Value]:
        machine = self._machine
        machine.require("address", at, pointer)
        if type(pointer) is tuple and pointer[0].kind == "heap":
            machine.state.heap -= {pointer[0]}
            machine.reset(pointer[0])
        return []

    def _entropy(self, at: int, to: Value, size: Value, *_: Value) -> list[Value]:
        self._machine.classify(to, size, at)
        return [PUBLIC[self._width]]

    def _random_word(self, *_: Value) -> list[Value]:
        return [SECRET]

    def disturb(self) -> None:
        """A function that is not followed may set errno."""
        if self._uses_errno:
            self._machine.smear(
                Reach(self._errno, range(self._errno.low, self._errno.high), True), 1, 0
            )

    def _error_number(self, *_: Value) -> list[Value]:
        return [(self._errno, self._errno.origin)]

    def _wait(self, at: int, time: Value, *_: Value) -> list[Value]:
        self._machine.require("branch", at, 0 if self._name == "sched_yield" else time)
        return [PUBLIC[self._width]]

    def _swap(self, at: int, expected: Value, wanted: Value, to: Value, *_: Value) -> list[Value]:
        """AArch64's compare-and-swap of a word. On older processors it is a loop that branches."""
        machine = self._machine
        old = machine.load(to, 4, at)
        expected, wanted = (machine.piece(each, self._width, 0, 32) for each in (expected, wanted))
        if machine.level(both := machine.mix(32, old, expected)) > LOST.level:
            machine.check_branch(both, "branch", at)
        machine.store(to, 4, at, machine.mix(32, both, wanted))
        return [machine.mix(self._width, old)]

    def _operands(self, values: tuple[Value, ...]) -> list[Value]:
        """The names of the compiler's routines give their operands' sizes, as si, di, ti, sf or
        df."""
        name, word = self._name, self._width // 8
        if name.startswith("__aeabi_"):
            wide = re.match(r"__aeabi_(u?l|c?d)", name)
            is_unary = re.search(r"2|neg", name)
            return list(values[: (2 if wide else 1) * (1 if is_unary else 2)])
        sizes = [
            {"s": 4, "d": 8, "t": 16}[mode[0]]
            for mode in re.findall(r"[sdt][if](?=\d|$|[sdt][if]\d?$)", name)
        ]
        is_unary = re.match(r"__(fix|float|extend|trunc|neg|popcount|c[lt]z|parity|ffs)", name)
        return list(values[: -(-sizes[0] // word) * (1 if is_unary else 2)])

    def _slow(
        self, kind: Literal["division", "floating point", "address"], at: int, operands: list[Value]
    ) -> list[Value]:
        self._machine.require(kind, at, *operands)
        return [self._machine.mix(self._width, *operands)] * 4

    def _divide(self, at: int, *values: Value) -> list[Value]:
        operands = self._operands(values)
        if self._name in ("__aeabi_uidiv", "__aeabi_uidivmod") and self._machine.require(
            "division", at, *operands
        ):
            a, b = operands
            return [self._machine.divide(a, b, 32), self._machine.remainder(a, b, 32)]
        return self._slow("division", at, operands)

    def _soft_float(self, at: int, *values: Value) -> list[Value]:
        is_hard = self.floats and not self._name.startswith("__aeabi_")
        return self._slow(
            "floating point", at, [*self._operands(values), *(self.floats[:2] if is_hard else ())]
        )

    def _maths(self, at: int, *values: Value) -> list[Value]:
        count = (
            3
            if self._name.startswith("fma") and "max" not in self._name
            else 2
            if re.match("pow|atan2|fm|hypot", self._name)
            else 1
        )
        words = 1 if self._name.endswith("f") and self._name != "erf" else 64 // self._width
        operands = (self.floats or list(values))[: count * words]
        operands += self.stacked(count * words - len(operands))
        if re.match("ldexp|scalbn", self._name):
            operands.append(values[0 if self.floats else words])
        return self._slow("floating point", at, operands)[:2]

    def _count_bits(self, at: int, *values: Value) -> list[Value]:
        """libgcc may look the answer up in a table."""
        operands = self._operands(values)
        if self._machine.level(result := self._machine.mix(8, *operands)) > LOST.level:
            self._machine.reporter.lost(
                at, f"a call of {self._name} on a secret, which is not in the files"
            )
        return [result]


_MODELS = {
    r"(__aeabi_|__)?mem(p?cpy|move)([48]|_chk)?": "_copy",
    r"(__)?memset(_chk|_explicit)?": "_set",
    r"__aeabi_memset[48]?": "_set_on_arm",
    r"__aeabi_memclr[48]?|(__)?(explicit_)?bzero(_chk)?": "_clear",
    r"memcmp|bcmp|__memcmpeq|strncmp": "_compare",
    r"timingsafe_(b|mem)cmp|consttime_memequal": "_compare_safely",
    r"memr?chr": "_search",
    r"strlen": "_length",
    r"strcmp": "_compare_strings",
    r"malloc|_Zn[wa][mj]": "_allocate",
    r"calloc": "_allocate_zeros",
    r"aligned_alloc|memalign": "_allocate_aligned",
    r"posix_memalign": "_allocate_into",
    r"free|_Zd[la]Pv[mj]?": "_free",
    r"getentropy|getrandom|arc4random_buf": "_entropy",
    r"arc4random": "_random_word",
    r"__errno(_location)?": "_error_number",
    r"__aarch64_cas4_\w+": "_swap",
    r"sched_yield|u?sleep": "_wait",
    r"__aeabi_u?[il]div(mod)?|__u?(div|mod)[sdt]i3": "_divide",
    r"__aeabi_([df](add|r?sub|mul|div|neg|cmp\w\w|2\w+)|u?[il]2[df])": "_soft_float",
    r"__((add|sub|mul|div|neg|eq|ne|[lg][te]|unord)[sd]f\d)": "_soft_float",
    r"__(extend|trunc)[sd]f[sd]f2": "_soft_float",
    r"__(fix(uns)?[sd]f[sdt]i|float(un)?[sdt]i[sd]f)": "_soft_float",
    f"({_MATHS})f?": "_maths",
    r"__(popcount|c[lt]z|parity|ffs)[sd]i2": "_count_bits",
}

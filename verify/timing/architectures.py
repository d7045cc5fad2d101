"""The table of processors: how p-code names their registers, and where a C call puts arguments."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """`link` holds the return address, unless that is pushed. `cleared` registers are zero at a
    call. With `even_pairs` a wide argument starts at an even register. With `splits` it may lie
    half in the last register and half on the stack."""

    name: str
    language: str
    word: int
    arguments: tuple[str, ...]
    result: str
    stack: str
    link: str | None
    relative: int  # the type of the relocation that adds the load address
    cleared: tuple[str, ...] = ()
    thread: tuple[str, ...] = ()
    even_pairs: bool = False
    splits: bool = False
    thumb: bool = False

    def slots(self, count: int, wide: Collection[int]) -> Iterator[list[str | int]]:
        """For each argument, its registers or its offsets from the stack pointer."""
        free, offset, start = list(self.arguments), 0, self.word * (self.link is None)
        for number in range(1, count + 1):
            size = 1 + (number in wide)
            if size == 2 and self.even_pairs and len(free) % 2:
                free.pop(0)
            taken: list[str | int] = list(free[:size]) if len(free) >= size or self.splits else []
            del free[: len(taken)]
            if not taken:
                offset += -offset % (size * self.word)
            while len(taken) < size:
                taken.append(start + offset)
                offset += self.word
            yield taken


def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{k}" for k in range(count))


_SYSTEM_V = ("RDI", "RSI", "RDX", "RCX", "R8", "R9")

# By an ELF file's machine and class.
ARCHITECTURES = {
    ("EM_X86_64", 64): Architecture(
        "x86-64", "x86:LE:64:default", 8, _SYSTEM_V, "RAX", "RSP", None, 8, ("DF",), ("FS_OFFSET",)
    ),
    ("EM_AARCH64", 64): Architecture(
        "AArch64",
        "AARCH64:LE:64:v8A",
        8,
        _numbered("x", 8),
        "x0",
        "sp",
        "x30",
        1027,
        thread=("tpidr_el0",),
        even_pairs=True,
    ),
    ("EM_ARM", 32): Architecture(
        "Thumb-2",
        "ARM:LE:32:v8T",
        4,
        _numbered("r", 4),
        "r0",
        "sp",
        "lr",
        23,
        even_pairs=True,
        thumb=True,
    ),
    ("EM_RISCV", 32): Architecture(
        "RV32",
        "RISCV:LE:32:default",
        4,
        _numbered("a", 8),
        "a0",
        "sp",
        "ra",
        3,
        ("zero",),
        ("tp", "gp"),
        splits=True,
    ),
}

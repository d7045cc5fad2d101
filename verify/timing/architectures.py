"""The table of processors: how p-code names their registers, and what their C calls promise."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Architecture:
    """`link` holds the return address, unless that is pushed. A function gives the `preserved`
    registers back as it found them, and the `cleared` ones are zero at a call. The stack pointer is
    then a multiple of `alignment`, and a function may use `red_zone` bytes below it. `numbers` are
    DWARF's for the registers in `arguments`.

    With `even_pairs` an argument that is aligned to two words starts at an even register. With
    `splits` one may lie half in the last register and half on the stack. A struct of more than
    `by_value` words goes on the stack on x86-64, and by reference elsewhere. One of more than
    `returned` words is returned through a pointer, in `result_pointer` or as a first argument.
    Arguments use the `floating` registers if the ELF header has one of the `hard_float` flags, or
    if there are no such flags.

    `relative` is the type of the relocation that adds the load address. The `symbolic` ones give
    the address of a symbol, and the first of them is the one for a pointer in data.

    valgrind's request is the instructions in `request`, with its arguments at `request_register`.
    """

    name: str
    language: str
    word: int
    arguments: tuple[str, ...]
    numbers: tuple[int, ...]
    results: tuple[str, ...]
    preserved: tuple[str, ...]
    floating: tuple[str, ...]
    stack: str
    link: str | None
    relative: int
    symbolic: tuple[int, ...]
    request: tuple[bytes, ...]
    request_register: str
    alignment: int = 16
    red_zone: int = 0
    cleared: tuple[str, ...] = ()
    thread: tuple[str, ...] = ()
    even_pairs: bool = False
    splits: bool = False
    by_value: int | None = 2
    returned: int = 2
    result_pointer: str | None = None
    hard_float: int = 0
    thumb: bool = False


def _numbered(prefix: str, count: int, first: int = 0) -> tuple[str, ...]:
    return tuple(f"{prefix}{k}" for k in range(first, first + count))


_X86_64 = Architecture(
    name="x86-64",
    language="x86:LE:64:default",
    word=8,
    arguments=("RDI", "RSI", "RDX", "RCX", "R8", "R9"),
    numbers=(5, 4, 1, 2, 8, 9),
    results=("RAX", "RDX"),
    preserved=("RBX", "RBP", *_numbered("R", 4, 12)),
    floating=tuple(f"XMM{k}_Qa" for k in range(8)),
    stack="RSP",
    link=None,
    relative=8,
    symbolic=(1, 6, 7),
    request=(bytes.fromhex("48c1c703 48c1c70d 48c1c73d 48c1c733 4887db"),),
    request_register="RAX",
    red_zone=128,
    cleared=("DF",),
    thread=("FS_OFFSET",),
)
_AARCH64 = Architecture(
    name="AArch64",
    language="AARCH64:LE:64:v8A",
    word=8,
    arguments=_numbered("x", 8),
    numbers=tuple(range(8)),
    results=("x0", "x1"),
    preserved=(*_numbered("x", 11, 19), *_numbered("d", 8, 8)),
    floating=_numbered("d", 8),
    stack="sp",
    link="x30",
    relative=1027,
    symbolic=(257, 1025, 1026),
    request=(bytes.fromhex("8c0dcc93 8c35cc93 8ccdcc93 8cf5cc93 4a010aaa"),),
    request_register="x4",
    thread=("tpidr_el0",),
    even_pairs=True,
    result_pointer="x8",
)
_THUMB = Architecture(
    name="Thumb-2",
    language="ARM:LE:32:v8T",
    word=4,
    arguments=_numbered("r", 4),
    numbers=tuple(range(4)),
    results=("r0", "r1"),
    preserved=(*_numbered("r", 8, 4), *_numbered("s", 16, 16)),
    floating=_numbered("s", 16),
    stack="sp",
    link="lr",
    relative=23,
    symbolic=(2, 21, 22),
    request=(bytes.fromhex("4feafc0c 4fea7c3c 4fea7c7c 4feafc4c 4aea0a0a"),),
    request_register="r4",
    alignment=8,
    even_pairs=True,
    splits=True,
    by_value=None,
    returned=1,
    hard_float=0x400,
    thumb=True,
)
_RV32 = Architecture(
    name="RV32",
    language="RISCV:LE:32:default",
    word=4,
    arguments=_numbered("a", 8),
    numbers=tuple(range(10, 18)),
    results=("a0", "a1"),
    preserved=_numbered("s", 12),
    floating=_numbered("fa", 8),
    stack="sp",
    link="ra",
    relative=3,
    symbolic=(1, 5),
    request=(),
    request_register="a4",
    cleared=("zero",),
    thread=("tp",),
    splits=True,
    hard_float=0x6,
)
_RV64 = replace(
    _RV32,
    name="RV64",
    language="RISCV:LE:64:default",
    word=8,
    symbolic=(2, 5),
    request=(bytes.fromhex("13503000 1350d000 13503003 1350d003 3365a500"),),
)

# By an ELF file's machine and class.
ARCHITECTURES = {
    ("EM_X86_64", 64): _X86_64,
    ("EM_AARCH64", 64): _AARCH64,
    ("EM_ARM", 32): _THUMB,
    ("EM_RISCV", 32): _RV32,
    ("EM_RISCV", 64): _RV64,
}

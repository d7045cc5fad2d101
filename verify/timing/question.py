"""What the analysis of secret flow is asked, in addresses and registers, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

NOT_FOLLOWED = "not followed"
Place = str | int
"""The name of a register, or an offset from the stack pointer at the function's first
instruction."""


@dataclass(frozen=True)
class Word:
    """A register's worth of an argument. A public one is any value from `least` to `most`, which
    are unsigned. If it has no limit, it may also be a pointer to the caller's secrets."""

    public: bool
    least: int = 0
    most: int | None = None


@dataclass(frozen=True)
class Buffer:
    """A public pointer to `size` bytes, or to a number of them that is not known. They are secret,
    apart from the `public` ranges and the `fields`, which are words, by their offsets."""

    size: int | None
    public: tuple[range, ...] = ()
    all_public: bool = False
    fields: Mapping[int, "Given"] = field(default_factory=dict)


@dataclass(frozen=True)
class Fill:
    """A pointer to a function that has the hook "fill"."""

    address: int


Given = Word | Buffer | Fill


@dataclass(frozen=True)
class Hook:
    """What the claim says of a function.

    - random: it is f(out, size) and writes secret bytes. Its body is not followed.
    - fill: the same, but it is f(ctx, out, size).
    - call: it is f(address, size), and those bytes become public. Then its body is followed.
    - argument: the `size` bytes at which this argument points become public when it is called.
    - result: the word that it returns becomes public.
    """

    kind: Literal["random", "fill", "call", "argument", "result"]
    cause: str = ""
    argument: Place = 0
    size: int = 0


@dataclass(frozen=True)
class Question:
    """Places that `arguments` leaves out are secret. `hooks` are by the address of a function's
    first instruction. `excuse` gives the cause for which the branch at an address is declassified,
    if it is."""

    entry: int
    arguments: Mapping[Place, Given] = field(default_factory=dict)
    hooks: Mapping[int, tuple[Hook, ...]] = field(default_factory=dict)
    excuse: Callable[[int], str | None] = lambda _: None


@dataclass(frozen=True, order=True)
class Entry:
    """One place in the code. For a function that is modelled, it is the place of the call."""

    address: int
    kind: str
    instruction: str
    cause: str


@dataclass
class Answer:
    """The `kind` of a finding is branch, address, division or floating point. In `not_followed` it
    is "not followed", or else one of those that is possible only because something was lost track
    of. In `declassified` it is "declassified". `globals_` has addresses in the files that were read
    or written. `instructions` counts those that were interpreted."""

    findings: set[Entry] = field(default_factory=set)
    not_followed: set[Entry] = field(default_factory=set)
    declassified: set[Entry] = field(default_factory=set)
    globals_: set[int] = field(default_factory=set)
    instructions: int = 0

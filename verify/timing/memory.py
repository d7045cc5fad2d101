"""Memory as pages of cells, one for each byte. States share a page until one of them writes to it.

A cell is a byte's value, or `PUBLIC[8]`, or an `Opaque`. All the bytes of a wider value hold the
same tuple (value, address, size), so overwriting some of them leaves the others right. A `Below`
is a byte that was declassified if a size that is not known exactly reached it.
"""

from dataclasses import dataclass

from galactics.verify.timing.layout import PAGE, PAGE_BITS, STACK, Layout, Page
from galactics.verify.timing.values import DOUBT, Form, Value

_OFFSET = PAGE - 1


@dataclass(frozen=True, slots=True)
class Below:
    """Public if it is fewer than `State.limits[start]` bytes past `start`, and otherwise secret."""

    start: int


class Memory:
    """`forms` has the address of every `Form` in memory, and of some that have been overwritten.
    `floor` is the lowest page of the stack that may be in use."""

    __slots__ = ("floor", "forms", "layout", "owned", "pages")

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.pages: dict[int, Page] = {}
        self.owned: set[int] = set()
        self.forms: set[tuple[int, int]] = set()
        self.floor = STACK.stop >> PAGE_BITS

    def copy(self) -> "Memory":
        other = Memory(self.layout)
        other.pages, other.forms, other.floor = self.pages.copy(), self.forms.copy(), self.floor
        self.owned = set()
        return other

    def page(self, number: int) -> Page:
        return self.pages.get(number) or self.layout.page(number)

    def writable(self, number: int) -> Page:
        if number not in self.owned:
            self.pages[number] = self.page(number).copy()
            self.owned.add(number)
            if number < self.floor and number << PAGE_BITS in STACK:
                self.floor = number
        return self.pages[number]

    def read(self, start: int, stop: int) -> list[Value]:
        cells: list[Value] = []
        while start < stop:
            offset = start & _OFFSET
            cells += self.page(start >> PAGE_BITS)[offset : offset + stop - start]
            start += PAGE - offset
        return cells

    def write(self, start: int, cells: list[Value]) -> None:
        done = 0
        while done < len(cells):
            number, offset = start + done >> PAGE_BITS, start + done & _OFFSET
            part = cells[done : done + PAGE - offset]
            if self.page(number)[offset : offset + len(part)] != part:
                self.writable(number)[offset : offset + len(part)] = part
            done += len(part)

    def forget_stack_below(self, address: int) -> None:
        last = address >> PAGE_BITS
        for number in range(self.floor, last):
            self.pages.pop(number, None)
            self.owned.discard(number)
        if self.floor <= last:
            self.floor = last
            self.write(last << PAGE_BITS, [DOUBT] * (address & _OFFSET))

    def live_forms(self) -> list[tuple[Form, int, int]]:
        """The words that hold forms, whole or in part. The others are dropped from `forms`."""
        found = {}
        for address, size in self.forms:
            for cell in self.read(address, address + size):
                if type(cell) is tuple and cell[1] == address and type(cell[0]) is Form:
                    found[address, size] = cell
                    break
        self.forms = set(found)
        return list(found.values())

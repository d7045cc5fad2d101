"""The objects that a pointer may point into, and what each holds when the function is called."""

from bisect import bisect
from collections.abc import Iterable
from itertools import groupby

from galactics.verify.timing.image import Image, Section
from galactics.verify.timing.placing import SLACK, Placing
from galactics.verify.timing.values import DOUBT, NULL_PAGE, PUBLIC, SECRET, Base, Value

PAGE_BITS = 8
PAGE = 1 << PAGE_BITS
ROOM = 1 << 40
"""Each object has this many made-up addresses on either side of its origin."""
STACK_TOP = (1 << 64) + ROOM
STACK = range(STACK_TOP - (1 << 30), STACK_TOP + (1 << 20))

Page = list[Value]


class Layout:
    """`areas` are the runs of the files' sections that are all constant or all writable."""

    def __init__(self, image: Image) -> None:
        self.image, self.machine = image, image.architecture
        self.width = 8 * self.machine.word
        self.areas = [_area(list(run)) for run in _runs(image.sections)]
        self.placing = Placing(image.pieces, image.is_code)
        self._starts = [area.low for area in self.areas]
        self._first = max(self._starts[0] - SLACK, NULL_PAGE) if self.areas else 0
        self._last = self.areas[-1].high + SLACK if self.areas else -1
        self._frames: dict[tuple[int, int], Base] = {}
        self._pages: dict[int, Page] = {}
        self._fills: list[Value] = [DOUBT]  # by the object's number, and the stack is the first
        self.register_sizes: dict[int, int] = {}
        self.may_be_null: set[Base] = set()
        self.caller = self.allocate("caller", None, SECRET)

    def area_of(self, number: int) -> Base | None:
        """The part of the files into which a number points, or just outside which."""
        if not self._first <= number <= self._last:
            return None
        k = bisect(self._starts, number)
        near = self.areas[max(k - 1, 0) : k + 1]
        if near[-1].low - SLACK // 4 <= number < near[-1].low and not self.image.fixed(
            near[-1].low, 1
        ):
            return near[-1]  # Taking a variable for a constant would be the worse mistake.
        area = min(near, key=lambda each: max(each.low - number, number - each.high + 0.5))
        return area if area.low - SLACK <= number <= area.high + SLACK else None

    def allocate(self, kind: str, size: int | None, fill: Value, alignment: int = 1) -> Base:
        """With no size, it may reach anywhere above its origin."""
        origin = STACK_TOP + 2 * ROOM * len(self._fills)
        self._fills.append(fill)
        low = origin - ROOM // 2 if kind == "caller" else origin
        return Base.of(kind, origin, low, origin + (ROOM // 2 if size is None else size), alignment)

    def frame(self, top: int, alignment: int = 0) -> Base:
        """The frame of a function that was called with its stack pointer at `top`."""
        key = top, alignment or self.machine.alignment
        if key not in self._frames:
            self._frames[key] = Base.of("stack", top, STACK.start, STACK.stop, key[1])
        return self._frames[key]

    def fill_at(self, address: int) -> Value:
        """A byte that allows whatever the object there holds at first."""
        if address < 1 << 64 or STACK_TOP <= address < STACK.stop:
            return SECRET
        return self._fills[(address - (1 << 64)) // (2 * ROOM)]

    def page(self, number: int) -> Page:
        """Nobody may write to the list."""
        if number not in self._pages:
            start = number << PAGE_BITS
            is_ours = start >= 1 << 64
            self._pages[number] = [self.fill_at(start)] * PAGE if is_ours else self._of_files(start)
        return self._pages[number]

    def _of_files(self, start: int) -> Page:
        """Variables are secret, since an earlier call may have left anything in them."""
        page: Page = [SECRET] * PAGE

        def overlap(span: range) -> range:
            return range(max(span.start, start), min(span.stop, start + PAGE))

        def make_public(spans: Iterable[range]) -> None:
            for span in filter(None, map(overlap, spans)):
                page[span.start - start : span.stop - start] = [PUBLIC[8]] * len(span)

        # The padding between constant sections is no secret either.
        make_public(range(a.low, a.high) for a in self.areas if self.image.fixed(a.low, 1))
        for section in self.image.sections:
            span = overlap(range(section.start, section.start + section.size))
            if span and section.data is not None:
                page[span.start - start : span.stop - start] = self.image.fixed(span[0], len(span))
        self._gather_addresses(page, start)
        make_public(self.image.public)
        make_public(span for span in self.image.unsettled if self.image.fixed(span.start, 1))
        return page

    def _gather_addresses(self, page: Page, start: int) -> None:
        """A byte of an address that moves is no constant, so such a word is kept whole."""
        word = self.machine.word
        for k in range(0, PAGE, word):
            if self.placing.moves(
                value := int.from_bytes(self.image.fixed(start + k, word), "little")
            ):
                page[k : k + word] = [(value, start + k, word)] * word


def _runs(sections: list[Section]) -> Iterable[Iterable[Section]]:
    """Sections that lie far apart are not of one run."""
    keys, run, end = [], 0, 0
    for section in sections:
        run += section.start > end + (1 << 16)
        keys.append((run, section.data is None))
        end = section.start + section.size
    for _, group in groupby(zip(keys, sections, strict=True), key=lambda pair: pair[0]):
        yield (section for _, section in group)


def _area(run: list[Section]) -> Base:
    return Base.of("files", 0, run[0].start, max(each.start + each.size for each in run))

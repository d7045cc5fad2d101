"""Seeded C functions that may leak a secret, and a harness that asks memcheck which of them do.

The writer labels each variable, and each half of an array, as public or secret, and keeps to the
labels except where it slips. A function with no slip has no secret branch or index in its source.
Whether a slip is ever seen by a branch or an index is left to chance. All are memory-safe.
"""

import json
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass

from support import compile_c

WIDTHS = {f"{sign}int{8 * size}_t": size for sign in ("u", "") for size in (1, 2, 4, 8)}
# These slips put a secret straight into a branch or an index, so they are made less often.
PLAIN = {"argument", "compare", "condition", "count", "index", "rejection", "switch"}
PARAMETERS = (
    "uint8_t *out, const uint8_t *key, const uint8_t *message, size_t n, uint32_t secret, "
    "uint32_t mode, const uint8_t *data, size_t length, struct context *context"
)
HEADER = """\
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>
#define HELPER static __attribute__((noinline))
struct context { uint32_t open[2], hidden[2]; uint8_t *seed, *state; };
"""
GLOBALS = """\
uint32_t open_global[8], hidden_global[8];
volatile uint32_t sink;
static const uint8_t table[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
"""


@dataclass(eq=False)
class Place:
    """A variable, or a power of two of elements from `start` in the array `name`."""

    name: str
    type: str
    public: bool
    count: int = 1
    start: int = 0
    writable: bool = True
    after: "Place | None" = None  # what follows it in the same array

    @property
    def size(self):
        return self.count * WIDTHS[self.type]

    @property
    def pointer(self):
        return f"&{self.name}" if self.count == 1 else f"({self.name} + {self.start})"

    def at(self, index):
        return self.name if self.count == 1 else f"{self.name}[{self.start} + ({index})]"


class Writer:
    """Writes one function. A slip is a kind of mistake and the number of the chance to make it."""

    def __init__(self, name, seed, slips=()):
        self.name, self.draw, self.planned = name, random.Random(seed), slips
        self.chances, self.slips, self.suspects = Counter(), [], []
        self.helpers, self.places, self.counters, self.depth, self.names = {}, [], [], 0, 0
        self.open_half = self.draw.choice([0, 32])
        self.bound = self.draw.choice(["range", "range", "size", "public"])
        self.source = self.function()

    def claim(self, path):
        half, n = self.open_half, self.bound
        arguments = [
            "{ buffer = 64 }",
            f"{{ buffer = 64, public = [[{half}, {half + 32}]] }}",
            "{ buffer = 64, public = true }",
            "{ range = [0, 32] }" if n == "range" else f'"{n}"',
            '"secret"',
            '"public"',
            '{ buffer = "any" }',
            '"size"',
            "{ buffer = 32, public = [[0, 8]], pointers = "
            "{ 16 = { buffer = 16, public = true }, 24 = { buffer = 16 } } }",
        ]
        return (
            f'[constant_time]\nfiles = [{json.dumps(str(path))}]\nsymbol = "{self.name}"\n'
            'public_globals = ["open_global"]\narguments = [\n  '
            + ",\n  ".join(arguments)
            + ",\n]\n"
        )

    def slip(self, kind, *suspects):
        """Whether to make a mistake here, after which these places may belie their labels."""
        self.chances[kind] += 1
        if (kind, self.chances[kind]) not in self.planned:
            return False
        self.slips.append(kind)
        self.suspects += suspects
        return True

    def one(self, *options):
        return self.draw.choice(options)

    def chance(self, probability):
        return self.draw.random() < probability

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def place(self, public=None, where=lambda _: True):
        found = [p for p in self.places if public in (None, p.public) and where(p)]
        return self.draw.choice(found) if found else None

    def target(self, array=False):
        return self.place(where=lambda p: p.writable and p.count > array)

    def array(self, public):
        return self.place(public, lambda p: p.count > 1)

    def relabel(self, place, whole):
        """A label changes only outside loops and conditions, and to public only for a whole."""
        if self.depth == 0 and self.chance(0.5):
            place.public = whole and not place.public
        return place

    def feeds(self, target, kind):
        """The label of what to write to a place."""
        return target.public and not self.slip(kind, target)

    # Every expression has the type uint32_t and no side effect.

    def index(self, count, depth=1):
        if self.counters and self.chance(0.5):
            return f"({self.one(*self.counters)} + {self.draw.randrange(3)}) & {count - 1}"
        if depth <= 0 or self.chance(0.4):
            return self.draw.randrange(count)
        return f"{self.value(not self.slip('index'), depth - 1)} & {count - 1}"

    def element(self, place, depth=1):
        return place.at(place.count > 1 and self.index(place.count, depth))

    def value(self, public, depth=2):
        if depth <= 0 or self.chance(0.25):
            if public and self.chance(0.2):
                number = self.one(1, 3, 255, 3329, self.draw.getrandbits(32))
                return self.one(f"{number}u", "(uint32_t)n", "(uint32_t)(n % 3)", *self.counters)
            place = self.place(public and not self.slip("operand"))
            high = " >> 29" * (WIDTHS[place.type] == 8 and self.chance(0.5))
            return f"(uint32_t)({self.element(place, depth)}{high})"
        a, k = self.value(public, depth - 1), self.draw.randrange(1, 32)

        def b():
            return self.value(public or self.chance(0.5), depth - 1)

        return self.one(
            *[lambda: f"({a} {self.one(*'+-^^*|&')} {b()})"] * 6,
            lambda: f"({a} >> {k % 8} ^ {b()} << {k})",
            lambda: f"({a} {self.one('<<', '>>')} ({b()} & 7))",
            lambda: f"(uint32_t)({self.one('int8_t', 'int16_t', 'uint8_t', 'uint16_t')}){a}",
            lambda: f"(uint32_t)((int32_t){a} >> {k})",
            lambda: f"(uint32_t)((uint64_t){a} * {b()} >> {k})",
            lambda: f"(-(uint32_t)({a} < {b()}) ^ {k}u)",
            lambda: f"__builtin_bswap32({a})",
            lambda: f"({self.condition(0)} ? {a} : {b()})",
            lambda: f"{self.helper('mix')}({a}, {b()})",
            lambda: f"{self.helper('lookup')}({self.value(not self.slip('argument'), 0)}, {a})",
        )()

    def condition(self, depth=1):
        a = self.value(not self.slip("condition"), depth)
        return self.one(
            lambda: f"({a} & {1 << self.draw.randrange(8)})",
            lambda: f"(({a} & 255) < {self.draw.randrange(40, 220)})",
            lambda: f"((int8_t){a} < 0)",
            lambda: f"({a} > {self.value(True, 0)})",
            lambda: f"(({a} & 3) != 1 && n > {self.draw.randrange(24)})",
        )()

    def rarely(self):
        """A condition for one public value, or for one round of a loop."""
        rounds = [f"{i} == {self.draw.randrange(1, 8)}" for i in self.counters]
        return self.one(f"n == {self.draw.randrange(32)}", "(mode & 15) == 11", *rounds)

    def helper(self, kind):
        name = f"{self.name}_{kind}"
        if name not in self.helpers:
            self.helpers[name] = f"HELPER {self.definition(kind.rstrip('012'), name)}"
        return name

    def definition(self, kind, name):
        k = self.draw.randrange(1, 32)
        if kind == "mix":
            body = f"(a << {k} | a >> {32 - k}) {self.one(*'+^-')} b * {2 * k + 1}u"
        elif kind == "first":
            body = f"a * {2 * k + 1}u + {k}"
        elif kind == "lookup":
            body = self.one("table[a & 15] + b", "(a & 4) ? (sink = b, b) : ~b")
        elif kind == "copy":
            return (
                f"void {name}(uint8_t *to, const uint8_t *from, size_t size) {{\n"
                f"  while (size--) *to++ = *from++ ^ {k};\n}}"
            )
        else:
            lines = []
            for step in range(self.one(24, 48, 96)):
                a, b, k = step % 8, (step + self.one(1, 3, 5)) % 8, self.draw.randrange(1, 32)
                lines.append(f"  s[{a}] {self.one(*'+^')}= s[{b}] << {k} | s[{b}] >> {32 - k};\n")
            return f"void {name}(uint32_t *s) {{\n{''.join(lines)}}}"
        return f"uint32_t {name}(uint32_t a, uint32_t b) {{ return {body}; }}"

    def use(self, value):
        """A branch or an address that no compiler can remove."""
        return self.one(
            f"if ({value} & {self.one(1, 2, 16, 128)}) sink = {self.draw.randrange(99)};",
            f"sink = table[{value} & 15];",
            f"((volatile uint8_t *)out)[32 + ({value} & 31)] = (uint8_t)secret;",
        )

    def block(self, counter=None, most=2):
        self.depth += 1
        self.counters += [counter] * bool(counter)
        lines = [self.statement() for _ in range(self.draw.randint(1, most))]
        self.counters = [i for i in self.counters if i != counter]
        self.depth -= 1
        return "\n".join(lines)

    def statement(self):
        simple = [self.store] * 5 + [self.observe, self.late, self.copy, self.wipe, self.choose]
        simple += [self.indirect, self.request, self.compare, self.boxed]
        loops = [self.loop, self.loop, self.branch, self.branch, self.switch, self.walk, self.map]
        loops += [self.reject, self.carry, self.heavy, self.absorb, self.last_round, self.record]
        return self.one(*simple, *loops * (self.depth < 2))()

    def store(self):
        target = self.target()
        before = Place(**vars(target))
        self.relabel(target, target.count == 1)
        label, target.public = target.public, before.public
        value = self.value(label and not self.slip("store", target))
        line = f"{self.element(target)} = ({target.type}){value};"
        target.public = label
        return line

    def observe(self):
        return self.use(self.value(True))

    def late(self):
        target = self.target()
        value = self.value(self.feeds(target, "late"), 1)
        return f"if ({self.rarely()}) {self.element(target)} = ({target.type}){value};"

    def last_round(self):
        i, target = self.fresh("i"), self.target()
        rounds = self.one("5", "40", "300", "(uint32_t)n")
        value, other = self.value(self.feeds(target, "last round"), 0), self.value(True, 0)
        return (
            f"for (uint32_t {i} = 0; {i} < {rounds}; {i}++) {{\nsink = {i};\n"
            f"{target.at(f'{i} & {target.count - 1}')} = "
            f"({target.type})({i} + 1 == {rounds} ? {value} : {other} + {i});\n}}"
        )

    def carry(self):
        """A value moves one step along a chain in each round. Too few rounds keep it harmless."""
        c, i, steps = self.fresh("c"), self.fresh("i"), self.draw.randint(2, 9)
        if self.slip("carry"):
            public, rounds = False, self.one(steps + 1, 20, "n")
        else:
            public = self.chance(0.7)
            rounds = self.one(20, "n") if public else steps
        if self.chance(0.5):
            links, start = [f"{c}[{k}]" for k in range(steps)], f"{c}[{steps}] = {{0}}"
        else:
            links = [f"{c}_{k}" for k in range(steps)]
            start = ", ".join(f"{link} = mode" for link in links)
        sources = [*links[1:], self.value(public, 0)]
        moves = " ".join(f"{a} = {b} + {i};" for a, b in zip(links, sources, strict=True))
        return (
            f"{{ uint32_t {start};\nfor (uint32_t {i} = 0; {i} < {rounds}; {i}++) {{\n"
            f"{self.use(links[0])}\n{moves}\n}} }}"
        )

    def loop(self):
        i = self.fresh("i")
        count = self.one(
            lambda: self.one(2, 3, 8, 17, 64 >> 3 * len(self.counters)),
            lambda: "n",
            lambda: f"({self.value(not self.slip('count'), 0)} & 7)",
        )()
        head = self.one(
            f"uint32_t {i} = 0; {i} < {count}; {i}++",
            f"uint32_t {i} = 0; {i} < {count}; {i} += 3",
            f"uint32_t {i} = {count}; {i}-- > 0;",
        )
        leave = self.chance(0.25) and f"if {self.condition()} {self.one('break', 'continue')};\n"
        return f"for ({head}) {{\n{leave or ''}{self.block(i, 3)}\n}}"

    def branch(self):
        condition = f"({self.rarely()})" if self.chance(0.3) else self.condition()
        text = f"if {condition} {{\n{self.block()}\n}}"
        return text + (f" else {{\n{self.block()}\n}}" if self.chance(0.5) else "")

    def switch(self):
        value, cases = self.value(not self.slip("switch"), 1), []
        self.depth += 1
        for k in range(self.one(3, 6, 7)):
            cases.append(f"case {k}: {self.block(most=1)}{' break;' * self.chance(0.8)}\n")
        self.depth -= 1
        return f"switch ({value} & 7) {{\n{''.join(cases)}}}"

    def origin(self, target, kind):
        """Another array, from which a place may be written."""
        public = self.feeds(target, kind) or (not target.public and self.chance(0.3))
        return self.place(public, lambda p: p.count > 1 and p is not target)

    def extent(self, most, whole):
        """A public count of at most `most`, which is a power of two."""
        return str(most) if whole else self.one(f"(n & {most - 1})", f"(mode & {most - 1})", most)

    def overrun(self, target, whole):
        """Whether a write of secrets goes on into the public half of the same array."""
        after = target.after
        return whole and after and after.public > target.public and self.slip("overrun", after)

    def map(self):
        """A loop that a compiler can vectorise."""
        i, whole = self.fresh("i"), self.chance(0.7)
        target = self.target(array=True)
        other = self.value(True, 0)
        self.relabel(target, whole)
        source, k = self.origin(target, "map"), self.fresh("k")
        count = f"{self.extent(target.count, whole)}{' + 1' * bool(self.overrun(target, whole))}"
        index = i if source.count > target.count else f"{i} & {source.count - 1}"
        return (
            f"{{ uint32_t {k} = {other};\nfor (size_t {i} = 0; {i} < {count}; {i}++) "
            f"{target.at(i)} = ({target.type})((uint32_t){source.at(index)} "
            f"{self.one(*'+^*')} {k}); }}"
        )

    def walk(self):
        p, q, target = self.fresh("p"), self.fresh("q"), self.target(array=True)
        source = self.origin(target, "walk")
        count = self.extent(min(source.count, target.count), False)
        start, step = self.one((target.pointer, f"*{q}++"), (f"{target.pointer} + {p}n", f"*--{q}"))
        return (
            f"{{ size_t {p}n = {count}; {target.type} *{q} = {start};\n"
            f"for (const {source.type} *{p} = {source.pointer}; {p} != {source.pointer} + {p}n;) "
            f"{step} ^= ({target.type})*{p}++; }}"
        )

    def reject(self):
        i, kept, target = self.fresh("i"), self.fresh("kept"), self.target(array=True)
        source, released = self.origin(target, "kept"), self.chance(0.3)
        tested = self.array(not released and not self.slip("rejection"))
        request = "VALGRIND_MAKE_MEM_DEFINED(&ok, sizeof ok);\n" * released
        return (
            f"for (size_t {i} = 0, {kept} = 0; {kept} < {target.count} && {i} < 64; {i}++) {{\n"
            f"int ok = (uint8_t){tested.at(f'{i} & {tested.count - 1}')} < 150;\n{request}"
            f"if (ok) {target.at(f'{kept}++')} = "
            f"({target.type}){source.at(f'{i} & {source.count - 1}')};\n}}"
        )

    def absorb(self):
        i, target = self.fresh("i"), self.target()
        value = i if self.feeds(target, "absorb") else f"data[{i}]"
        return (
            f"for (size_t {i} = 0; {i} < length; {i}++) "
            f"{target.at(f'{i} & {target.count - 1}')} ^= ({target.type}){value};"
        )

    def copy(self):
        target = self.target(array=True)
        whole = target.size <= 32 and self.chance(0.5)
        self.relabel(target, False)
        source = self.origin(target, "copy")
        size = self.extent(min(source.size, target.size), whole)
        if source.after and source.size < target.size and target.public > source.after.public:
            size = source.size + 1 if self.slip("overread", target) else size
        function = self.one("memcpy", "memmove", None) or self.helper("copy")
        if function == "memcpy" and source.name == target.name:
            function = "memmove"
        return (
            f"{function}((uint8_t *){target.pointer}, (const uint8_t *){source.pointer}, {size});"
        )

    def wipe(self):
        target, whole = self.target(array=True), self.chance(0.7)
        was_public, values = target.public, {k: self.value(k, 0) for k in (True, False)}
        self.relabel(target, whole)
        size = self.extent(target.size, whole)
        if target.public > was_public and self.slip("short wipe", target):
            size = self.one(target.size - WIDTHS[target.type], f"n & {target.size - 1}")
        elif self.overrun(target, whole):
            size = target.size + 1
        return f"memset({target.pointer}, (uint8_t){values[self.feeds(target, 'wipe')]}, {size});"

    def request(self):
        target = self.target()
        if target.public:
            if self.depth == 0 and self.chance(0.5):
                target.public = False
            elif not self.slip("classify", target):
                return self.observe()
            start = self.draw.randrange(target.count)
            return f"VALGRIND_MAKE_MEM_UNDEFINED({target.pointer} + {start}, 1);"
        target.public = self.depth == 0
        short = target.public and self.slip("short request", target)
        start, size = (self.one(0, 1), target.size - 1) if short else (0, target.size)
        return f"VALGRIND_MAKE_MEM_DEFINED((uint8_t *){target.pointer} + {start}, {size});"

    def compare(self):
        a, b = self.array(True), self.array(not self.slip("compare"))
        size = self.extent(min(a.size, b.size), False)
        return f"if (memcmp({a.pointer}, {b.pointer}, {size}) {self.one('==', '<')} 0) sink = 1;"

    def pair(self):
        """Two places of one type to point at, and the label of what may be written to either."""
        a = self.target(array=True)

        def like(p):
            return p.writable and p.count > 1 and p.type == a.type

        b = self.place(a.public, like)
        other = self.place(not a.public, like)
        if other and self.slip("pointer", a if a.public else other):
            return a, other, False
        return a, b, a.public

    def choose(self):
        p, (a, b, public) = self.fresh("p"), self.pair()
        count = min(a.count, b.count)
        read = self.use(f"{p}[{self.index(count)}]") if a.public else f"sink = {p}[1];"
        return (
            f"{{ {a.type} *{p} = {self.condition()} ? {a.pointer} : {b.pointer};\n{read}\n"
            f"{p}[{self.index(count)}] = ({a.type}){self.value(public, 1)}; }}"
        )

    def boxed(self):
        """Pointers in a struct, which is copied before they are used."""
        x, (a, b, public) = self.fresh("box"), self.pair()
        size = self.one(f"sizeof {x}", f"*(volatile size_t *)&{x}.size")
        which = self.one("0", "1", "mode & 1", "n >> 2 & 1")
        return (
            f"{{ struct {{ size_t size; {a.type} *to[2]; uint64_t hidden; }} {x}_copy,\n"
            f"{x} = {{sizeof {x}, {{{a.pointer}, {b.pointer}}}, secret}};\n"
            f"memcpy(&{x}_copy, &{x}, {size}); sink = (uint32_t){x}_copy.hidden;\n"
            f"{x}_copy.to[{which}][{self.index(min(a.count, b.count))}] = "
            f"({a.type}){self.value(public, 1)}; }}"
        )

    def record(self):
        """An array of structs, in which public and secret fields alternate."""
        r, i, kind = self.fresh("r"), self.fresh("i"), self.one(*WIDTHS)
        field = "hidden" if self.slip("field") else "open"
        return (
            f"{{ struct {{ {kind} open, hidden; }} {r}[4];\n"
            f"for (uint32_t {i} = 0; {i} < 4; {i}++) {{ {r}[{i}].open = ({kind})(mode >> {i}); "
            f"{r}[{i}].hidden = ({kind})(mode + {i}); }}\n"
            f"{r}[{self.index(4)}].hidden = ({kind}){self.value(False, 1)};\n"
            f"sink = (uint32_t){r}[{self.index(4)}].hidden;\n"
            f"{self.use(f'{r}[{self.index(4)}].{field}')} }}"
        )

    def indirect(self):
        """Some of the functions ignore their second argument, which may then be secret."""
        f, target = self.fresh("call"), self.target()
        ignored = self.chance(0.5)
        kinds = ["first0", "first1"] if ignored else ["mix0", "first0"]
        if ignored and target.public and self.slip("callee", target):
            kinds[1] = "mix0"
        a, b = map(self.helper, kinds)
        start, callee = self.one(
            lambda: (f"(*volatile {f})(uint32_t, uint32_t) = {self.condition(0)} ? {a} : {b}", f),
            lambda: (
                f"(*const {f}[4])(uint32_t, uint32_t) = {{{a}, {b}, {b}, {a}}}",
                f"{f}[{self.index(4)}]",
            ),
        )()
        storage = "static " * (callee != f)
        return (
            f"{{ {storage}uint32_t {start};\n{self.element(target)} = ({target.type}){callee}("
            f"{self.value(target.public, 1)}, {self.value(target.public and not ignored, 0)}); }}"
        )

    def heavy(self):
        """One long helper, on a secret state and on a public one."""
        permute, i, lines = self.helper("permute"), self.fresh("i"), []
        for _ in range(self.one(2, 3)):
            state = self.place(where=lambda p: p.writable and p.type == "uint32_t" and p.count >= 8)
            value = self.value(self.feeds(state, "state"), 0)
            lines.append(f"{self.element(state)} ^= {value}; {permute}({state.pointer});\n")
        rounds = self.one(1, 3, "(n & 3)")
        return f"for (uint32_t {i} = 0; {i} < {rounds}; {i}++) {{\n{''.join(lines)}}}"

    def halves(self, name, kind, count, labels, writable=True):
        high = Place(name, kind, labels[1], count, count, writable)
        self.places += [Place(name, kind, labels[0], count, 0, writable, high), high]
        return self.places[-2:]

    def declarations(self):
        self.halves("key", "uint8_t", 32, (self.open_half == 0, self.open_half != 0), False)
        self.halves("message", "uint8_t", 32, (True, True), False)
        self.places += [
            Place("out", "uint8_t", False, 32),
            Place("secret", "uint32_t", False, writable=False),
            Place("mode", "uint32_t", True, writable=False),
            Place("open_global", "uint32_t", True, 8),
            Place("hidden_global", "uint32_t", False, 8),
        ]
        if self.chance(0.3):
            self.places += [
                Place("context->open", "uint32_t", True, 2),
                Place("context->hidden", "uint32_t", False, 2),
                Place("context->seed", "uint8_t", True, 16),
                Place("context->state", "uint8_t", False, 16),
            ]
        lines, new, ending = ["n &= 31;"] * (self.bound != "range"), [], []
        for _ in range(self.draw.randint(2, 4)):
            name, kind, public = self.fresh("v"), self.one(*WIDTHS), self.chance(0.6)
            lines.append(f"{kind} {name} = ({kind}){self.value(public, 1)};")
            self.places.append(Place(name, kind, public))
        for _ in range(self.draw.randint(1, 3)):
            name, count = self.fresh("a"), self.one(4, 8, 16, 32)
            kind, shape = self.one(*WIDTHS, "uint8_t", "uint32_t"), self.one(*"aaassh")
            if shape == "s":
                other, public = self.one(*WIDTHS), self.chance(0.5)
                lines.append(f"struct {{ {kind} x[{count}], tag; {other} y[4]; }} {name};")
                fields = [("x", kind, public, count), ("tag", kind, not public, 1)]
                fields.append(("y", other, self.chance(0.5), 4))
                new += [Place(f"{name}.{field}", *rest) for field, *rest in fields]
                self.places += new[-3:]
                continue
            new += self.halves(name, kind, count, (self.chance(0.5), self.chance(0.5)))
            if shape == "a":
                lines.append(f"{kind} {name}[{2 * count}];")
            else:
                lines.append(f"{kind} *{name} = malloc({2 * count} * sizeof *{name});")
                lines.append(f"if (!{name}) exit(1);")
                ending.append(f"free({name});")
        for place in new:
            source = "message" if place.public else f"(key + {32 - self.open_half})"
            lines.append(
                f"for (size_t i = 0; i < {place.count}; i++) "
                f"{place.at('i')} = ({place.type})({source}[i] * 0x01010101u);"
            )
        return lines, ending

    def probe(self, place):
        i = self.fresh("i")
        if self.chance(0.3):
            return self.use(place.at(f"mode >> 4 & {place.count - 1}"))
        return f"for (size_t {i} = 0; {i} < {place.count}; {i}++) {self.use(place.at(i))}"

    def function(self):
        lines, ending = self.declarations()
        for _ in range(self.draw.randint(3, 8)):
            lines.append(self.statement())
            if self.suspects and self.chance(0.3):
                lines.append(self.probe(self.suspects.pop()))
        public = [place for place in self.places if place.public and place.writable]
        probed = self.suspects + self.draw.sample(public, min(2, len(public)))
        lines += [self.probe(place) for place in probed if self.chance(0.9)]
        lines += [f"out[{k}] ^= (uint8_t){self.value(False, 1)};" for k in range(2)]
        body, depth = [], 1
        for line in "\n".join(lines + ending).splitlines():
            body.append("  " * (depth - line.startswith("}")) + line)
            depth += line.count("{") - line.count("}")
        head = f"void {self.name}({PARAMETERS}) {{"
        return "\n".join([*self.helpers.values(), head, *body, "}\n"])


def random_function(seed):
    """A first draft counts the chances to slip, so that the rare kinds get their share."""
    draw, draft = random.Random(f"slips {seed}"), Writer(f"f{seed}", seed)
    kinds = sorted(draft.chances)
    weights = [1 if kind in PLAIN else 5 for kind in kinds]
    kinds = draw.choices(kinds, weights, k=draw.choice([0, 0, 0, 1, 1, 1, 1, 1, 1, 2]))
    return Writer(f"f{seed}", seed, [(k, draw.randint(1, draft.chances[k])) for k in kinds])


DRIVER = """\
extern uint32_t open_global[8], hidden_global[8];
static uint64_t state = 1;

static void *filled(void *start, size_t size, int secret) {
  for (size_t i = 0; i < size; i++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    ((uint8_t *)start)[i] = (uint8_t)(state >> 56);
  }
  if (secret) VALGRIND_MAKE_MEM_UNDEFINED(start, size);
  return start;
}

static uint8_t *block(size_t size, int secret) { return filled(malloc(size), size, secret); }

static void run(const char *name, function *f, size_t open_half) {
  VALGRIND_PRINTF("function %s\\n", name);
  for (size_t round = 0; round < 66; round++) {
    size_t length = round * 7 % 50;
    uint8_t *out = block(64, 1), *key = block(64, 1), *message = block(64, 0);
    uint8_t *data = block(length, 1);
    struct context context = {.seed = block(16, 0), .state = block(16, 1)};
    uint32_t secret, mode;
    filled(key + open_half, 32, 0);
    filled(context.open, 8, 0);
    filled(context.hidden, 8, 1);
    filled(open_global, 32, 0);
    filled(hidden_global, 32, 1);
    filled(&secret, 4, 1);
    filled(&mode, 4, 0);
    f(out, key, message, round % 33, secret, mode, data, length, &context);
    free(out), free(key), free(message), free(data), free(context.seed), free(context.state);
  }
}
"""
# Memcheck passes over a conditional move on an undefined flag, and makes its result undefined. It
# does complain of `bt` between registers, which it emulates through the stack. So a report counts
# only if the instruction is a jump or a call, has an operand in memory, or is in the C library.
# Without chasing, memcheck does not merge two branches into one, and so names the right one.
MEMCHECK = ["valgrind", "-q", "--error-limit=no", "--vex-guest-chase=no", "--num-callers=4"]
BRANCH_OR_ADDRESS = re.compile(r"^(notrack |bnd )?(j|call)|^(?!lea|nop).*\(")
OF_SECRETS = ("Conditional jump or move depends on uninit", "Use of uninitialised value")


def compile_functions(folder, functions, compiler, *flags):
    (source := folder / "functions.c").write_text(
        HEADER + GLOBALS + "\n".join(function.source for function in functions)
    )
    return compile_c(folder / "functions.o", "-w", *flags, "-c", source, cc=compiler)


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True)


def memcheck(path, functions):
    """For each function of an object, the instructions at which a secret was seen to leak."""
    (driver := path.with_name("driver.c")).write_text(
        f"{HEADER}typedef void function({PARAMETERS});\n{DRIVER}"
        + "".join(f"function {f.name};\n" for f in functions)
        + "int main(void) {\n"
        + "".join(f'  run("{f.name}", {f.name}, {f.open_half});\n' for f in functions)
        + "}\n"
    )
    program = compile_c(path.with_name("driver"), "-O1", "-no-pie", driver, path, cc="gcc")
    listing = output("objdump", "-d", "--no-show-raw-insn", program).stdout
    code = {int(a, 16): text for a, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)}
    _, *parts = re.split(r"\*\*\d+\*\* function (\w+)\n", output(*MEMCHECK, program).stderr)
    leaks = {}
    for name, log in zip(parts[::2], parts[1::2], strict=True):
        leaks[name] = []
        for error, address, where in re.findall(r"== (\S.*)\n==\d+== +at 0x(\w+): (\S+)", log):
            assert error.startswith(OF_SECRETS), f"{name} is not memory-safe:\n{log}"
            instruction = code.get(int(address, 16))
            if instruction is None or BRANCH_OR_ADDRESS.search(instruction):
                leaks[name].append(f"{where}: {instruction or 'in the C library'}")
    assert list(leaks) == [function.name for function in functions]
    return leaks

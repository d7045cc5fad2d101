"""The meaning of the intrinsics that integer code compiles to, AVX2's among them."""

import re
from collections.abc import Callable
from functools import partial, reduce

from galactics.core.programs.program import Graph, Operation
from galactics.verify.reading import floating
from galactics.verify.reading.pointers import Value
from galactics.verify.reading.refusals import OutOfReach, Unsupported

Report = Callable[[Operation, str], None]

_EXTREMES = {"umin": ("<", 1), "umax": ("<", -1), "smin": ("slt", 1), "smax": ("slt", -1)}
_SIGNS = {"add": "+", "sub": "-", "mul": "*"}
_MODELLED = re.compile(
    r"(expect|is\.constant|assume|ct[lt]z|ctpop|bswap|fsh[lr]|abs|[us](min|max|cmp)|[us](add|sub)\.sat"
    r"|[us](add|sub|mul)\.with\.overflow|mem(cpy|move|set))(\.(p0|(v\d+)?i\d+))*"
    r"|x86\.(avx2\.(permd|ps[rl]lv\.[dq](\.256)?)|sse2\.packss(dw|wb)\.128"
    r"|(sse2|avx2)\.ps(rl|ll|ra)i\.[wdq]|ssse3\.phadd\.[wd]\.128)"
)
# These depend on their operands alone, so runs can decide what a proof cannot.
_PURE = re.compile(
    r"(\w+\.(v\d+)?(b?f\d+)|is\.fpclass|l?l?r(ound|int)|fpto[su]i\.sat|bitreverse"
    r"|stack(save|restore)|vector\.reduce|x86\.(s?sse\d*|avx\w*|bmi|fma|pclmulqdq))(\..*)?"
)


def check_intrinsic(name: str) -> None:
    """`name` is without its `llvm.`"""
    if not (_MODELLED.fullmatch(name) or floating.INTRINSIC.fullmatch(name)):
        is_pure = _PURE.fullmatch(name) and "mxcsr" not in name
        raise (OutOfReach if is_pure else Unsupported)(f"the intrinsic {name}")


def wraps(g: Graph, op: str, a: Operation, b: Operation) -> Operation:
    """Whether the unsigned sum, difference or product does not fit."""
    if op == "*":
        product = g.make("*", g.resized(a, 2 * a.width), g.resized(b, 2 * a.width))
        return g.test("<", g.constant(2**a.width - 1, product.width), product)
    return g.test("<", g.make("+", a, b), a) if op == "+" else g.test("<", a, b)


def intrinsic(g: Graph, name: str, args: list[Value], hazard: Report) -> Value:
    a, kind = args[0], re.sub(r"^x86\.\w+\.", "", name).partition(".")[0]
    match kind:
        case "permd":
            return tuple(g.make("lookup", g.resized(index, 3), *a) for index in args[1])
        case "packssdw" | "packsswb":
            return tuple(_saturated(g, lane) for lane in a + args[1])
        case "phadd":
            both = a + args[1]
            return tuple(g.make("+", x, y) for x, y in zip(both[::2], both[1::2], strict=True))
        case _ if isinstance(a, tuple):
            lanes = zip(*(x if isinstance(x, tuple) else (x,) * len(a) for x in args), strict=True)
            return tuple(intrinsic(g, name, list(lane), hazard) for lane in lanes)
    number = partial(g.constant, width=a.width)
    match kind:
        case "expect":
            return a
        case "is":  # only a standard library may ask, and it gives the same result either way
            return g.constant(0, 1)
        case "assume":
            return hazard(g.inverse(a), "undefined behaviour: an assumption that is false")
        case "psrlv" | "psllv":
            return g.make("lshr" if kind == "psrlv" else "shl", *args)
        case "psrli" | "pslli" | "psrai":  # by an int, which may be wider than the lane
            is_within = g.test("<", args[1], g.constant(a.width, args[1].width))
            amount = g.make("select", is_within, g.resized(args[1], a.width), number(a.width))
            return g.make({"psrli": "lshr", "pslli": "shl", "psrai": "ashr"}[kind], a, amount)
        case "ctlz" | "cttz":
            trailing = g.make("&", g.inverse(a), g.make("-", a, number(1)))
            count = g.make("-", number(a.width), g.make("clz", trailing))
            # The result is then poison, which does no harm where it is dropped, as in `ffs`.
            is_poison = g.make("&", g.test("==", a, number(0)), args[1])
            count = g.make("clz", a) if kind == "ctlz" else count
            return g.make("select", is_poison, g.undefined(a.width), count)
        case "ctpop":
            bits = (g.make("slice", a, value=k, width=1) for k in range(a.width))
            return reduce(partial(g.make, "+"), (g.resized(bit, a.width) for bit in bits))
        case "bswap":
            return g.joined(
                g.make("slice", a, value=k, width=8) for k in range(a.width - 8, -1, -8)
            )
        case "fshl" | "fshr":
            amount = g.resized(g.make("&", args[2], number(a.width - 1)), 2 * a.width)
            both = g.make("shl" if kind == "fshl" else "lshr", g.joined([args[1], a]), amount)
            return g.make("slice", both, value=a.width if kind == "fshl" else 0, width=a.width)
        case "abs":
            overflows = g.make("&", g.test("overflow-", number(0), a), args[1])
            hazard(overflows, "undefined behaviour: a signed overflow")
            return g.make("select", g.test("slt", a, number(0)), g.make("-", number(0), a), a)
        case "ucmp" | "scmp":
            width, less = int(name.split(".")[1][1:]), "<" if kind == "ucmp" else "slt"
            return g.make("-", *(g.resized(g.test(less, *args[::way]), width) for way in (-1, 1)))
        case _ if kind in _EXTREMES:
            return g.make("select", g.test(_EXTREMES[kind][0], *args), *args[:: _EXTREMES[kind][1]])
    op = _SIGNS[kind[1:]]
    result = g.make(op, *args)
    lost = g.test(f"overflow{op}", *args) if kind[0] == "s" else wraps(g, op, *args)
    if ".sat" not in name:
        return result, lost
    limit = number(-(op == "+"))
    if kind[0] == "s":  # an overflow goes the way of the first operand
        half = 1 << a.width - 1
        limit = g.make("select", g.test("slt", a, number(0)), number(half), number(half - 1))
    return g.make("select", lost, limit, result)


def _saturated(g: Graph, lane: Operation) -> Operation:
    """To a signed integer of half the width."""
    half = lane.width // 2
    least, most = (g.constant(end, lane.width) for end in (-(1 << half - 1), (1 << half - 1) - 1))
    lane = g.make("select", g.test("slt", lane, least), least, lane)
    return g.resized(g.make("select", g.test("slt", most, lane), most, lane), half)

"""The meaning of the intrinsics that integer C compiles to, AVX2's among them."""

from collections.abc import Callable

from galactics.core.programs.program import Graph, Operation
from galactics.verify.reading.memory import Value
from galactics.verify.reading.refusals import Unsupported

_EXTREMES = {"umin": ("<", 1), "umax": ("<", -1), "smin": ("slt", 1), "smax": ("slt", -1)}


def intrinsic(
    g: Graph, name: str, args: list[Value], hazard: Callable[[Operation, str], None]
) -> Value:
    """`name` is without its `llvm.`"""
    a, kind = args[0], name.removeprefix("x86.avx2.").removeprefix("x86.sse2.").partition(".")[0]
    match kind:
        case "expect":
            return a
        case "permd":
            return tuple(g.make("lookup", g.resized(index, 3), *a) for index in args[1])
        case "psrlv" | "psllv":
            op = "lshr" if kind == "psrlv" else "shl"
            return tuple(g.make(op, *pair) for pair in zip(*args, strict=True))
        case "packssdw" | "packsswb" if name.endswith(".128"):
            return tuple(_saturated(g, lane) for lane in a + args[1])
        case _ if kind in _EXTREMES and isinstance(a, tuple):
            return tuple(intrinsic(g, name, list(pair), hazard) for pair in zip(*args, strict=True))
        case _ if not isinstance(a, Operation):
            pass
        case "ctlz" | "cttz":
            zero = g.test("==", a, g.constant(0, a.width))
            hazard(g.make("&", zero, args[1]), "undefined behaviour: counting the zeros of zero")
            if kind == "ctlz":
                return g.make("clz", a)
            trailing = g.make("&", g.inverse(a), g.make("-", a, g.constant(1, a.width)))
            return g.make("-", g.constant(a.width, a.width), g.make("clz", trailing))
        case "abs":
            nothing = g.constant(0, a.width)
            overflows = g.make("&", g.test("overflow-", nothing, a), args[1])
            hazard(overflows, "undefined behaviour: a signed overflow")
            return g.make("select", g.test("slt", a, nothing), g.make("-", nothing, a), a)
        case _ if kind in _EXTREMES:
            return g.make("select", g.test(_EXTREMES[kind][0], *args), *args[:: _EXTREMES[kind][1]])
        case "sadd" | "ssub" | "smul" | "uadd" | "usub" if ".with.overflow." in name:
            op = {"add": "+", "sub": "-", "mul": "*"}[kind[1:]]
            result = g.make(op, *args)
            carry = g.test("<", result, a) if op == "+" else g.test("<", *args)
            return result, g.test(f"overflow{op}", *args) if kind[0] == "s" else carry
    raise Unsupported(f"the intrinsic {name}")


def _saturated(g: Graph, lane: Operation) -> Operation:
    """To a signed integer of half the width."""
    half = lane.width // 2
    least, most = (g.constant(end, lane.width) for end in (-(1 << half - 1), (1 << half - 1) - 1))
    lane = g.make("select", g.test("slt", lane, least), least, lane)
    return g.resized(g.make("select", g.test("slt", most, lane), most, lane), half)

"""The gadgets with what they should compute, and bitsliced sharings to feed them."""

import ctypes

import numpy as np
from support import ROOT, STRICT, compile_c

from galactics.emit.masking import gadgets, mixing, rings
from galactics.emit.masking.sharing import Builder

INCLUDES = [f"-I{ROOT}/c_runtime/{name}" for name in ("common", "masking")]
Q = 12289
# For each: the gadget, its sizes for the probing check and for real use, and its meaning.
GADGETS = {
    "refresh": (gadgets.refresh, (1,), (8,), lambda x: x),
    "and": (gadgets.conjunction, (1,), (8,), lambda x, y: x & y),
    "full adder": (gadgets.full_adder, (), (), lambda x, y, carry: x + y + carry),
    "to Boolean mod 2^k": (gadgets.to_boolean, (8,), (256,), lambda x: x),
    "to Boolean mod q": (gadgets.to_boolean, (3,), (Q,), lambda x: x),
    "to arithmetic mod 2^k": (gadgets.to_arithmetic, (4,), (256,), lambda x: x),
    "to arithmetic mod q": (gadgets.to_arithmetic, (3,), (Q,), lambda x: x),
    "to high bits": (gadgets.to_boolean, (6, 1), (44 << 6, 6), lambda x: x >> 6),
}


def load(scratch, text, flags):
    (scratch / "a.c").write_text(text)
    return ctypes.CDLL(
        str(
            compile_c(
                scratch / "a.so", *STRICT, "-shared", "-fPIC", *INCLUDES, *flags, scratch / "a.c"
            )
        )
    )


def shared(port, values, rng, masked=True):
    """Rows of shares, one column for each value."""
    size = 1 << len(port.wires[0]) if port.encoding == "boolean" else port.modulus
    rows = rng.integers(0, size, (len(port.wires), len(values))) * masked
    if port.encoding == "boolean":
        rows[-1] = values ^ np.bitwise_xor.reduce(rows[:-1])
    elif port.encoding == "arithmetic":
        rows[-1] = (values - rows[:-1].sum(axis=0)) % port.modulus
    return rows


def sliced(port, rows):
    """Bytes of shape (shares * width, lanes / 8)."""
    planes = rows[:, None] >> np.arange(len(port.wires[0]))[:, None] & 1
    return np.packbits(planes.reshape(-1, rows.shape[1]), axis=1, bitorder="little")


def planes_below(modulus, words, draw):
    """Bitsliced numbers that are uniform below `modulus`, in planes of so many 32-bit words.

    draw(rows) gives uniform words, with a column for each trace.
    """
    width = (modulus - 1).bit_length()
    planes, redraw = np.uint32(0), np.uint32(2**32 - 1)
    while redraw.any():
        fresh, above = draw(width * words).reshape(width, words, -1), np.uint32(0)
        for b, plane in enumerate(fresh):
            above = above & plane if (modulus - 1) >> b & 1 else above | plane
        planes = planes & ~redraw | fresh & redraw
        redraw = redraw & above
    return planes.reshape(width * words, -1)


def masks_that_are_kept(rows, moduli, draw):
    """So many 32-bit words of masks, of which the portable signers would throw none away.

    They branch on whether a mask modulo one of `moduli` is too large, and the traces would then
    part. draw(rows, below) gives uniform words below that bound, with a column for each trace.
    """
    for modulus in moduli:
        if rows == 2 * (modulus - 1).bit_length():  # as `uniform_below` asks
            return planes_below(modulus, 2, draw)
    # `uniform` throws away a word past the last multiple: one in a thousand, at most.
    return draw(rows, min((2**32 // modulus * modulus for modulus in moduli), default=2**32))


def recombined(port, data):
    width = len(port.wires[0])
    planes = np.unpackbits(data, axis=1, bitorder="little").reshape(len(port.wires), width, -1)
    rows = (planes.astype(np.int64) << np.arange(width)[:, None]).sum(axis=1)
    if port.encoding == "boolean":
        return np.bitwise_xor.reduce(rows)
    assert rows.max() < port.modulus
    return rows.sum(axis=0) % port.modulus


def entry_point(circuit, symbol="run"):
    """C for symbol(out, in), where `in` has the inputs and then the random words."""
    starts = np.cumsum([0, *(len(port.wires) * len(port.wires[0]) for port in circuit.inputs)])
    arguments = ", ".join(f"in + {start}" for start in starts)
    call = f"{circuit.name}_order{circuit.order}(out, {arguments});"
    head = '#ifdef GALACTICS_WIDE_WORD\n__attribute__((target("avx2")))\n#endif\n'
    return f"{head}void {symbol}(word *out, const word *in) {{ {call} }}\n"


def inputs(circuit, secrets, rng, masked=True):
    """What `entry_point` reads, with one lane for each secret."""
    lanes, values = len(secrets[0]), [*secrets, secrets[0]]
    parts = [
        sliced(p, shared(p, v, rng, masked)) for p, v in zip(circuit.inputs, values, strict=False)
    ]
    return np.vstack(
        [*parts, rng.integers(0, 256, (len(circuit.random), lanes // 8), np.uint8) * masked]
    )


def random_secrets(circuit, lanes, rng):
    return [
        rng.integers(0, port.modulus, lanes) for port in circuit.inputs if port.encoding != "mask"
    ]


def square():
    """x and x: what breaks an AND that does not refresh its second operand."""
    builder = Builder(1)
    return builder.circuit("square", "boolean", 16, [x & x for x in builder.boolean("x", 16)])


def ring_square(order, modulus):
    ring = rings.Ring(rings.Tape(order), modulus)
    x = ring.tape.shares("x", "arithmetic", modulus)
    return ring.circuit("square", mixing.product(ring, x, x))


def unrefreshed_cross_term(ring, a, b, mask):
    return ring.add(ring.multiply(a, b), mask)

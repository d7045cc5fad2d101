"""About how many instructions and bytes a program takes on a Cortex-M4, to rank plans by."""

from collections.abc import Sequence

from galactics.core.specs.function import FunctionSpec
from galactics.emit.functions.words import Word

# The instructions of an operation on 32 bits, and on 64.
_SCALAR = {
    **dict.fromkeys(("input", "opaque", "again", "limbs"), (0.0, 0.0)),
    **dict.fromkeys(("add", "sub", "and", "xor", "cell"), (1, 2)),
    **dict.fromkeys(("shift_left", "shift_right"), (1, 16)),
    **{"mul": (1, 3), "product": (1, 1), "clz": (1, 9), "loop": (2, 3), "shift": (0.6, 2.5)},
}
_CALL_BYTES, _HELPER_BYTES = 14, 70


def rank_of(words: Sequence[Word], spec: FunctionSpec) -> float:
    """Each aim breaks its near ties by the other."""
    instructions, size = _cost(words)
    return size + instructions / 64 if spec.optimize == "size" else instructions + size / 256


def _cost(words: Sequence[Word]) -> tuple[float, float]:
    instructions, size, rounds, shared = 0.0, 0.0, 1, set[object]()
    for word in words:
        rounds = word.detail if word.op == "loop" else 1 if word.op == "again" else rounds
        own = _instructions(word)
        has_arrays = word.is_array or any(arg.is_array for arg in word.args)
        instructions += rounds * own
        is_call = has_arrays or own > 8
        if word.op in ("row", "indexed"):
            size += (word.detail not in shared) * 4 * len(word.detail) * len(word.detail[0])
            shared.add(word.detail)
        if word.is_constant:
            size += 4 * word.limbs + 2 if own else 0
        elif is_call and word.op not in ("indexed", "cell"):
            size += _CALL_BYTES + _HELPER_BYTES * (word.op not in shared)
            shared.add(word.op)
        else:
            size += 3 * min(own, 8)
    return instructions, size


def _instructions(word: Word) -> float:
    widest = max([word.limbs, *(arg.limbs for arg in word.args if word.op != "cell")])
    match word.op:
        case "constant":
            return 0 if word.is_array or abs(word.lower).bit_count() < 4 else word.limbs
        case "indexed":
            return 3
        case "row":
            return len(word.detail) * (9 + 7 * word.limbs) + 3 * word.limbs
        case "high" if widest <= 2:
            return 7 if word.args[1].limbs == 1 else 18
        case "high":
            return 9 * word.limbs * word.args[1].limbs + 16 * word.limbs + 20
        case "shift" if word.detail[0] in (0, 32, -32):
            return 0.5 * (word.bits > word.args[0].bits)
        case "shift" if word.limbs == 1 and widest == 2:
            return 1 if word.detail[0] > 32 else 2
        case op if widest <= 2:
            return _SCALAR.get(op, (4, 4))[widest - 1]
        case "shift_left" | "shift_right":
            return 16 * widest * word.bits.bit_length()
        case "clz":
            return 12 * widest
    return 8 * word.limbs + 8

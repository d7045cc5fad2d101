"""The operations on words whose diagrams stay small, bit by bit."""

from collections.abc import Sequence

from oxidd.bcdd import BCDDFunction as Diagram

from galactics.core.programs.semantics import signed
from galactics.verify.counting.diagrams import Bit, Diagrams, Word

Placed = Sequence[Diagram]

PRODUCTS = ("*", "overflow*")
DIVISIONS = ("udiv", "sdiv", "urem", "srem")
_SMALL_FACTOR = 1 << 16
_SPARSE_FACTOR = 8  # set bits


def is_simple_factor(factor: int, width: int) -> bool:
    """Whether a product by it has few carries to remember."""
    size = abs(signed(factor, width))
    return size < _SMALL_FACTOR or size.bit_count() <= _SPARSE_FACTOR


class Circuits:
    """Each result is that of `semantics.py`. A bit that is only moved gets no place yet."""

    def __init__(self, diagrams: Diagrams) -> None:
        self._d, self._zero, self._one = diagrams, diagrams.false, diagrams.true

    def apply(self, op: str, k: int, width: int, *args: Word) -> Word:
        a = args[0]
        match op:
            case "barrier" | "zext" | "slice" | ">>":
                return _resized(a[k:], width, self._zero)
            case "sext" | "sar":
                return _resized(a[k:], width, a[-1])
            case "<<":
                return [*[self._zero] * min(k, width), *a][:width]
            case "concat":
                return [*a, *args[1]]
            case "&" | "|" | "^":
                return self._bitwise(op, *args)
            case "+" if all(self._zero in pair for pair in zip(*args, strict=True)):
                return self._bitwise("|", *args)
            case "select":
                return self._select(a[0], *args[1:])
            case "shl" | "lshr" | "ashr":
                return self._shifted(op, *args)
            case "*":
                return self._product(*args)
            case "overflow*":
                whole = self._product(*(_resized(x, 2 * len(a), x[-1]) for x in args))
                return [~self._are_equal(*self._d.placed(whole[len(a) :], whole[len(a) - 1 : -1]))]
            case "udiv" | "urem" if (divisor := self._d.value(args[1]) or 0).bit_count() == 1:
                cut = divisor.bit_length() - 1
                return _resized(a[cut:] if op == "udiv" else a[:cut], width, self._zero)
        return self._arithmetic(op, *self._d.placed(*args))

    def _arithmetic(self, op: str, a: Placed, b: Placed = ()) -> Word:
        match op:
            case "+":
                return self._sum(a, b, self._zero)
            case "-":
                return self._sum(a, [~bit for bit in b], self._one)
            case "==":
                return [self._are_equal(a, b)]
            case "<":
                return [self._is_below(a, b)]
            case "slt":
                return [self._is_below([*a[:-1], ~a[-1]], [*b[:-1], ~b[-1]])]
            case "overflow+" | "overflow-":
                (top,) = self._d.placed(self._arithmetic(op[-1], a, b)[-1:])[0]
                differ = a[-1] ^ b[-1]
                return [(differ if op[-1] == "-" else ~differ) & (top ^ a[-1])]
            case "udiv" | "urem":
                return self._divided(a, b)[op == "urem"]
            case "sdiv" | "srem":
                found = self._divided(self._negated(a[-1], a), self._negated(b[-1], b))
                is_remainder = op == "srem"
                return self._negated(a[-1] if is_remainder else a[-1] ^ b[-1], found[is_remainder])
            case "clz":
                count: Word = self._d.constant(len(a), len(a))
                for k, bit in enumerate(a):
                    count = self._select(bit, self._d.constant(len(a) - 1 - k, len(a)), count)
                return count
        raise NotImplementedError(op)

    def _bitwise(self, op: str, a: Word, b: Word) -> Word:
        neutral, absorbing = (self._one, self._zero) if op == "&" else (self._zero, self._one)
        result: list[Bit] = []
        for x, y in zip(a[::-1], b[::-1], strict=True):
            if neutral in (x, y):
                result.append(y if x == neutral else x)
            elif op != "^" and absorbing in (x, y):
                result.append(absorbing)
            else:
                (p,), (q,) = self._d.placed([x], [y])
                result.append(p & q if op == "&" else p | q if op == "|" else p ^ q)
        return result[::-1]

    def _select(self, condition: Bit, a: Word, b: Word) -> Word:
        if condition in (self._zero, self._one):
            return a if condition == self._one else b
        ((test,),) = self._d.placed([condition])
        return list(map(test.ite, *self._d.placed(a, b)))

    def _shifted(self, op: str, a: Word, amount: Word) -> Word:
        (steps,), width = self._d.placed(amount), len(a)
        fixed = {"shl": "<<", "lshr": ">>", "ashr": "sar"}[op]
        for k, bit in reversed(list(enumerate(steps))):
            a = self._select(bit, self.apply(fixed, min(1 << k, width), width, a), a)
        return a

    def _product(self, a: Word, b: Word) -> Word:
        """One of them must be constant."""
        width, factor = len(a), self._d.value(b)
        if factor is None:
            a, factor = b, self._d.value(a)
        assert factor is not None
        total: Word = self._d.constant(0, width)
        factor = signed(factor, width)
        if abs(factor).bit_count() > 1:
            (a,) = self._d.placed(a)
        for k in range(width):
            if abs(factor) >> k & 1:
                total = self.apply("+", 0, width, total, self.apply("<<", k, width, a))
        return self.apply("-", 0, width, self._d.constant(0, width), total) if factor < 0 else total

    def _sum(self, a: Placed, b: Placed, carry: Diagram) -> list[Diagram]:
        result = []
        for x, y in zip(a, b, strict=True):
            differ = x ^ y
            result.append(differ ^ carry)
            carry = differ.ite(carry, x)
        return result

    def _negated(self, condition: Diagram, a: Placed) -> list[Diagram]:
        return self._sum([bit ^ condition for bit in a], self._d.constant(0, len(a)), condition)

    def _are_equal(self, a: Placed, b: Placed) -> Diagram:
        result = self._one
        for x, y in zip(a, b, strict=True):
            result &= ~(x ^ y)
        return result

    def _is_below(self, a: Placed, b: Placed) -> Diagram:
        result = self._zero
        for x, y in zip(a, b, strict=True):
            result = (x ^ y).ite(y, result)
        return result

    def _divided(self, a: Placed, b: Placed) -> tuple[list[Diagram], list[Diagram]]:
        """Long division. By zero, the quotient is zero and all of a remains."""
        divisor, rest, quotient = [*b, self._zero], self._d.constant(0, len(a)), []
        opposite, is_proper = [~bit for bit in divisor], self._d.any_of(b)
        for bit in reversed(a):
            rest = [bit, *rest]
            quotient.append(is_proper & ~self._is_below(rest, divisor))
            if quotient[-1] != self._zero:
                rest = list(map(quotient[-1].ite, self._sum(rest, opposite, self._one), rest))
            rest.pop()
        return quotient[::-1], rest


def _resized(word: Word, width: int, padding: Bit) -> Word:
    return [*word[:width], *[padding] * (width - len(word))]

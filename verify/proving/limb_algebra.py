"""What a sum of products of limbs computes, by exact algebra on the program as it was read.

Intervals show that no word wraps. Each word is then a polynomial with rational coefficients, since
x >> k is (x - r) / 2^k for the remainder r = x & (2^k - 1). In the number that the limbs make up,
the remainders of all carries cancel. What is left beside the product that was meant is the lowest
remainder and the products that the code leaves out, and their ranges bound the error.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from galactics.core.programs.program import Operation, in_order
from galactics.verify.reading.refusals import Unsupported

Form = dict[tuple[int, ...], Fraction]
"""Coefficients by their monomials, each a sorted tuple of the numbers of atoms."""

_MOST_DEGREE = 64
_ONE: Form = {(): Fraction(1)}


def combined(*parts: tuple[Form, Fraction | int]) -> Form:
    """The sum of each form times its factor."""
    return _collected((m, c * factor) for form, factor in parts for m, c in form.items())


def product(a: Form, b: Form) -> Form:
    return _collected((tuple(sorted(m + n)), c * d) for m, c in a.items() for n, d in b.items())


def constant(value: Fraction | int) -> Form:
    return combined((_ONE, value))


def _collected(terms: Iterable[tuple[tuple[int, ...], Fraction]]) -> Form:
    total: Form = defaultdict(Fraction)
    for monomial, coefficient in terms:
        total[monomial] += coefficient
    return {monomial: c for monomial, c in total.items() if c}


class LimbAlgebra:
    """An atom is an integer from 0 to its entry in `_largest`: an input, a remainder, or an operand
    of a product. The last kind keeps every form of degree two, and has a form of its own."""

    def __init__(self) -> None:
        self._forms: dict[Operation, Form] = {}
        self._ranges: dict[Operation, tuple[int, int]] = {}
        self._atoms: dict[object, int] = {}
        self._largest: list[int] = []
        self._operands: dict[int, Form] = {}

    def number(self, limbs: Sequence[Operation], limb_bits: int, point: int) -> Form:
        """That of those limbs, lowest first, with so many bits after its point."""
        self._reach(limbs)
        units = (Fraction(2) ** (limb_bits * k - point) for k in range(len(limbs)))
        return combined(*zip(map(self._forms.__getitem__, limbs), units, strict=True))

    def largest(self, word: Operation) -> int:
        self._reach([word])
        return self._ranges[word][1]

    def size(self, form: Form) -> Fraction:
        """A bound on its magnitude."""
        sides = [Fraction(0), Fraction(0)]
        for monomial, c in form.items():
            sides[c > 0] += abs(c) * math.prod(self._largest[atom] for atom in monomial)
            sides[c < 0] -= abs(c) * (not monomial)
        return max(sides)

    def polynomial(self, total: Form, t: Form) -> tuple[list[Fraction], Fraction]:
        """Coefficients, lowest first, and how far `total` can be from their polynomial in t.

        t must be a sum of atoms that is below 1. Horner's rule is undone one step at a time: what
        multiplies t's top limb is taken for the rest of the polynomial. That is only a guess, and
        all that it does not explain counts as error.
        """
        (top,), unit = max(t.items(), key=lambda term: term[1])
        coefficients, error = list[Fraction](), Fraction(0)
        while total:
            if len(coefficients) > _MOST_DEGREE:
                raise Unsupported(f"it is no polynomial of a degree up to {_MOST_DEGREE}")
            terms = ((m[1:] if m[:1] == (top,) else m[:1], c) for m, c in total.items() if top in m)
            rest = _collected((monomial, c / unit) for monomial, c in terms)
            left = combined((total, 1), (product(rest, t), -1))
            coefficients.append(left.pop((), Fraction(0)))
            error += self.size(left)
            total = self._expanded(rest)
        return coefficients, error

    def _expanded(self, linear: Form) -> Form:
        """With its own form in the place of each operand."""
        forms = {m: self._operands.get(m[0]) if m else None for m in linear}
        return combined(*((forms[m] or {m: Fraction(1)}, c) for m, c in linear.items()))

    def _reach(self, roots: Sequence[Operation]) -> None:
        for op in in_order(roots, self._forms):
            self._forms[op], least, most = self._evaluated(op)
            if least < 0 or most >> op.width:
                raise Unsupported("a sum of limbs that may leave its word").at(op.place)
            self._ranges[op] = least, most

    def _evaluated(self, op: Operation) -> tuple[Form, int, int]:
        if op.op == "constant":
            return constant(op.value), op.value, op.value
        if op.op == "input":
            return self._atom(op, 2**op.width - 1), 0, 2**op.width - 1
        if op.op in ("&", "^"):
            return self._masked(op)
        if not op.args:
            raise Unsupported("a value that was never set").at(op.place)
        a, b = op.args[0], op.args[-1]
        (form, other), (least, most) = (self._forms[a], self._forms[b]), self._ranges[a]
        lower, upper = self._ranges[b]
        match op.op:
            case "zext":
                return form, least, most
            case "+":
                return combined((form, 1), (other, 1)), least + lower, most + upper
            case "-":
                return combined((form, 1), (other, -1)), least - upper, most - lower
            case "<<":
                return combined((form, 2**op.value)), least << op.value, most << op.value
            case ">>":
                unit = Fraction(1, 2**op.value)
                quotient = combined((form, unit), (self._remainder(a, op.value), -unit))
                return quotient, least >> op.value, most >> op.value
            case "*" | "mul32" if max(most, upper) < 2**32:
                return product(self._operand(a), self._operand(b)), least * lower, most * upper
            case "*" | "mul32":
                raise Unsupported("a product of limbs that may have over 32 bits").at(op.place)
        raise Unsupported(f"the operation {op.op} on a limb").at(op.place)

    def _masked(self, op: Operation) -> tuple[Form, int, int]:
        word, mask = sorted(op.args, key=lambda arg: arg.op == "constant")
        most = self._ranges[word][1]
        if mask.op != "constant" or mask.value & mask.value + 1:
            raise Unsupported("a mask that is not a run of low bits").at(op.place)
        if op.op == "&":
            return self._remainder(word, mask.value.bit_length()), 0, min(most, mask.value)
        difference = combined((self._forms[mask], 1), (self._forms[word], -1))
        return difference, mask.value - most, mask.value

    def _remainder(self, word: Operation, bits: int) -> Form:
        if self._ranges[word][1] >> bits:
            return self._atom((word, bits), 2**bits - 1)
        return self._forms[word]

    def _operand(self, word: Operation) -> Form:
        form = self._forms[word]
        if len(form) <= 1 and all(len(monomial) <= 1 for monomial in form):
            return form
        atom = self._atom((word, "operand"), self._ranges[word][1])
        self._operands[self._atoms[word, "operand"]] = form
        return atom

    def _atom(self, key: object, largest: int) -> Form:
        number = self._atoms.setdefault(key, len(self._largest))
        if number == len(self._largest):
            self._largest.append(largest)
        return {(number,): Fraction(1)}

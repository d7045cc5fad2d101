"""The ways to break a contract, each as a condition in the program's own graph.

The function is worked out on words that are wide enough never to wrap around.
"""

import math
from fractions import Fraction

from galactics.core.claims.contract import Contract
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import FloatType
from galactics.core.numbers.integer_terms import (
    NotRational,
    Term,
    as_ratio,
    in_order,
    input_term,
    whole,
)
from galactics.core.programs.program import Graph, Hazard, Operation, Program


class Goals:
    def __init__(self, graph: Graph, program: Program, contract: Contract) -> None:
        self._g, self._program, self._contract = graph, program, contract
        self._result = program.outputs[0]
        graph.place = ""

    def inexact(self) -> Hazard:
        """With the function N / D, the result r is right if r D - N is zero, or is a multiple of
        the modulus."""
        difference, denominator = self._difference()
        if (modulus := self._contract.modulus) is not None:
            if math.gcd(denominator.constant or 0, modulus) > 1:
                raise NotRational("it has a divisor that may have no inverse")
            difference += -(difference // whole(modulus) * whole(modulus))
        (word,) = self._words(difference)
        is_zero = self._g.test("==", word, self._g.constant(0, word.width))
        return Hazard(self._g.inverse(is_zero), "a result that is not the function's", "")

    def further_than(self, limit: Fraction) -> list[Hazard]:
        """From the function, in units of the output. Unlike a bound in balls, this settles a claim
        that the error attains, as a rounding's half an ulp."""
        difference, denominator = self._difference()
        top, bottom = map(whole, limit.as_integer_ratio())
        error, opposite, most = self._words(
            difference * bottom, -difference * bottom, denominator * top
        )
        cause = "an error above the claim's"
        return [Hazard(self._g.test("slt", most, each), cause, "") for each in (error, opposite)]

    def outside(self, least: Fraction, most: Fraction) -> list[Hazard]:
        """The ends are values of the result's type."""
        g, kind, result = self._g, self._contract.output, self._result
        test = "f<" if kind.is_float else "slt" if kind.signed else "<"
        low, high = (
            g.constant(
                kind.word(kind.nearest(end) if isinstance(kind, FloatType) else int(end)), kind.bits
            )
            for end in (least, most)
        )
        return [
            Hazard(g.test(test, result, low), "a result below its range", ""),
            Hazard(g.test(test, high, result), "a result above its range", ""),
        ]

    def asymmetric(self, is_odd: bool) -> Hazard:
        """The program a second time, on the negated input."""
        g, (x,), kind = self._g, self._program.inputs, self._contract.output
        opposite = self._negated(x, self._contract.domain.types[0].is_float)
        (mirrored,) = g.rewritten([self._result], lambda op: opposite if op is x else None)
        g.place, results = "", [self._result, mirrored]
        if not kind.is_float:
            results = [g.resized(each, kind.bits + 2, kind.signed) for each in results]
        if is_odd:
            results[1] = self._negated(results[1], kind.is_float)
        is_equal = g.test("f==" if kind.is_float else "==", *results)
        return Hazard(g.inverse(is_equal), "a result that breaks the symmetry", "")

    def _negated(self, word: Operation, is_float: bool) -> Operation:
        if is_float:
            return self._g.make("^", word, self._g.constant(1 << word.width - 1, word.width))
        return self._g.make("-", self._g.constant(0, word.width), word)

    def _difference(self) -> tuple[Term, Term]:
        """r D - N, and D. The result counts as one more input."""
        contract, output = self._contract, self._contract.output
        if not isinstance(output, IntegerType) or any(k.is_float for k in contract.domain.types):
            raise NotRational("the code takes or gives a float")
        ratio = as_ratio(contract.function / contract.unit, contract.domain.box)
        result = input_term(len(self._program.inputs), output.least, output.most)
        return ratio.gap_to(result), ratio.denominator

    def _words(self, *terms: Term) -> list[Operation]:
        g, order = self._g, in_order(terms)
        words = (*self._program.inputs, self._result)
        types = (*self._contract.domain.types, self._contract.output)
        # Room for a sign, and for a dividend that is moved up by as much as it can be negative.
        width = max(max(term.size for term in order).bit_length(), *(k.bits for k in types)) + 3
        found: dict[Term, Operation] = {}
        for term in order:
            if term.op == "number":
                found[term] = g.constant(term.lower, width)
            elif term.op == "input":
                found[term] = g.resized(words[term.value], width, types[term.value].signed)
            else:
                found[term] = self._operation(term, *(found[arg] for arg in term.args))
        return [found[term] for term in terms]

    def _operation(self, term: Term, a: Operation, b: Operation) -> Operation:
        g, (dividend, divisor) = self._g, term.args
        match term.op:
            case "+" | "*":
                return g.make(term.op, a, b)
            case "<<":
                return g.make("shl", a, b)
            case "min" | "max":
                return g.make(
                    "select", g.test("slt", a, b), *((a, b) if term.op == "min" else (b, a))
                )
        if divisor.constant and divisor.constant.bit_count() == 1:
            return g.make("sar", a, value=divisor.constant.bit_length() - 1)
        if divisor.constant:
            lifts = g.constant(max(-term.lower, 0), a.width)
            return g.make("-", g.make("udiv", g.make("+", a, g.make("*", lifts, b)), b), lifts)
        quotient = g.make("sdiv", a, b)
        if dividend.lower >= 0:
            return quotient
        is_too_high = g.test("slt", a, g.make("*", quotient, b))
        return g.make("-", quotient, g.resized(is_too_high, a.width))

"""The one printer: from a program on words to its text in any dialect."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from galactics.core.programs.program import Operation, Program, in_order
from galactics.emit.dialects import Dialect
from galactics.emit.program import Step
from galactics.emit.words import Word

_INFIX = {op: op for op in ("+", "-", "*", "&", "|", "^", "<<", ">>")}
_INFIX |= {"shl": "<<", "lshr": ">>", "shl64": "<<", "lshr64": ">>"}
_CHAINS = ({"+", "-"}, {"&"}, {"|"}, {"^"})


@dataclass(frozen=True)
class Printer:
    """`inputs` has a template's text for those inputs that are not variables of the same name."""

    dialect: Dialect
    name: str
    inputs: Mapping[str, str] = field(default_factory=dict)

    def given(self, **inputs: str) -> "Printer":
        return replace(self, inputs=inputs)

    def sharing(self, array: str, size: int) -> "Printer":
        """For programs that read an array of plain integers, which is the same for every lane."""
        words = (f"{array}[{k}]" for k in range(size))
        return self.given(**{word: self._spell(self.dialect.shared, word) for word in words})

    def stores(self, programs: Mapping[str, Sequence[Step]], arrays: Sequence[str]) -> str:
        """The body of a function that writes each of those arrays, from the program of its name."""
        lines = [self.statements(word for array in arrays for word in programs[array])]
        for array in arrays:
            lines += [
                f"    {array}[{k}] = {self._whole(x)};" for k, x in enumerate(programs[array])
            ]
        return "\n".join(filter(None, lines))

    def function(self, symbol: str, program: Program, body: str = "") -> str:
        """A template gives the `body` where the preprocessor is to choose between two."""
        inputs = cast(Sequence[Step], program.inputs)
        arguments = ", ".join(self._spell(self.dialect.argument, x.name) for x in inputs)
        results = self._spell(self.dialect.results[len(program.outputs) - 1])
        opening = self._spell(self.dialect.opening, symbol, arguments, results)
        return f"{opening}\n{body or self.body(program)}\n}}"

    def body(self, program: Program) -> str:
        """A quotient's statements come first, as the range is reduced before the polynomial."""
        results = [self._whole(output) for output in cast(Sequence[Step], program.outputs)]
        ending = self._spell(self.dialect.returns[len(results) - 1], *results)
        return f"{self.statements(reversed(program.outputs))}\n{ending}".lstrip("\n")

    def statements(self, results: Iterable[Operation]) -> str:
        """A note that is a sentence goes above its statement, and any other note after it."""
        lines = []
        for step in self.steps(results):
            line = self._spell(self.dialect.statement, step.name, self.expression(step))
            comment = self._spell(self.dialect.comment, step.note)
            if step.note.endswith("."):
                line = f"    {comment}\n{line}"
            elif step.note:
                line = f"{line} {comment}"
            lines.append(line)
        return "\n".join(lines)

    def steps(self, results: Iterable[Operation]) -> list[Step]:
        """Return those that get a statement, each after its operands."""
        steps = cast(list[Step], in_order(results))
        return [step for step in steps if self._is_variable(step) and step.op != "input"]

    def expression(self, step: Step) -> str:
        """Return the formula of a step, whether or not it has a name."""
        return self._whole(replace(step, name=""))

    def _whole(self, step: Step) -> str:
        text = self._text(step)
        return self._spell(self.dialect.broadcast, text) if step.is_constant else text

    def _text(self, step: Step) -> str:
        dialect = self.dialect
        if self._is_variable(step):
            return self.inputs.get(step.name) or self._spell(dialect.variable, step.name)
        if step.op == "parameter":
            return self._spell(dialect.special.get(step.name, dialect.parameter), step.name)
        if step.op == "constant" and isinstance(step, Word):
            return self._spell(dialect.literal, step.value if step.value < 256 else hex(step.value))
        if step.op == "constant":
            return self._spell(dialect.constant, step.value)
        if step.op in dialect.special or step.op == "~":
            return self._spell(dialect.special.get(step.op, "~{}"), *map(self._operand, step.args))
        if step.op not in _INFIX:
            return self._spell(dialect.call, step.op, ", ".join(map(self._whole, step.args)))
        left = step.args[0]
        is_chain = any({step.op, left.op} <= chain for chain in _CHAINS)
        text = self._text(left) if is_chain else self._operand(left)
        return f"{text} {_INFIX[step.op]} {self._right(step)}"

    def _right(self, step: Step) -> str:
        """The amount of a fixed shift is a plain number in every language, and not a word."""
        if step.op in ("<<", ">>"):
            return str(step.value)
        if step.op not in ("shl", "lshr"):
            return self._operand(step.args[1])
        if not step.args[1].is_constant:
            raise ValueError("a shift by a secret amount must call shift_left or shift_right")
        return replace(self, dialect=replace(self.dialect, literal="{}"))._operand(step.args[1])

    def _operand(self, step: Step) -> str:
        """Languages rank their operators differently, so the text relies on no ranking."""
        is_compound = step.op in _INFIX and not self._is_variable(step)
        return f"({self._text(step)})" if is_compound else self._text(step)

    def _is_variable(self, step: Step) -> bool:
        return bool(step.name) and step.op not in ("parameter", *self.dialect.inlined)

    def _spell(self, form: str, *parts: object) -> str:
        return form.format(*parts, name=self.name, NAME=self.name.upper())

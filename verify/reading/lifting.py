"""Reading a straight-line C function back into the operations that it performs."""

from dataclasses import dataclass
from typing import Any

from pycparser import CParser, c_ast
from pycparser.c_parser import ParseError

from galactics.verify.reading.outline import Item, Mismatch

# Helpers by their number of arguments. Their text is fixed, and `rounding` has their meaning.
_HELPERS = {"mul32": 2, "mul_low": 2, "mul_high": 2, "mul_top": 2, "shift_right": 2}
_HELPERS |= {"clamp": 3, "pick2": 3, "pick4": 5}
MAX_STATEMENTS = 2000


@dataclass(frozen=True, eq=False)
class Operation:
    """On 64-bit words. `value` is that of a constant, or the amount of a shift."""

    op: str
    args: tuple["Operation", ...] = ()
    value: int = 0
    place: str = ""


@dataclass(frozen=True)
class Core:
    """`operations` has each one after its operands, starting with the argument."""

    operations: tuple[Operation, ...]
    variables: dict[str, Operation]
    result: Operation
    quotient: Operation | None

    @property
    def constants(self) -> list[Operation]:
        """Every number in the text, in order."""
        return [op for op in self.operations if op.op in ("constant", ">>", "<<")]

    def variable(self, name: str) -> Operation:
        if name not in self.variables:
            raise Mismatch(f"{self.operations[0].place}: the variable {name} is missing")
        return self.variables[name]

    def difference(self, other: "Core") -> str | None:
        """The place in `other` of the first operation that is not as here."""

        def form(core: Core) -> list[object]:
            index = {op: k for k, op in enumerate(core.operations)}
            steps = [(op.op, op.value, [index[a] for a in op.args]) for op in core.operations]
            return [*steps, (index[core.result], core.quotient and index[core.quotient])]

        places = [op.place for op in other.operations] + [other.result.place]
        pairs = zip(form(self), form(other), places, strict=False)
        return next((place for ours, theirs, place in pairs if ours != theirs), None)


def lift(item: Item, quotient: bool) -> Core:
    lanes = (item.function or "").endswith("_x4")
    word = "@lanes" if lanes else "uint64_t"
    head = f"{'@VECTOR' if lanes else 'static inline'} {word} {item.function} ( {word} x "
    head += f", {word} * quotient ) {{" if quotient else ") {"
    body = item.tokens.index("{")
    if not item.text.startswith(head) or any(token[0] == "#" for token in item.tokens):
        raise Mismatch(f"{item.place}: this is not the head of a straight-line core")
    text, line = "typedef int uint64_t; typedef int own_lanes; void f(void)", 1
    for token, at in zip(item.tokens[body:], item.lines[body:], strict=True):
        if token.startswith("own_"):
            raise Mismatch(f"{item.file}:{at}: unknown name {token}")
        text, line = text + "\n" * (at - line) + " " + token.replace("@", "own_"), at
    try:
        statements = CParser().parse(text, item.file).ext[-1].body.block_items or []
        return _Lifter(item, word.replace("@", "own_"), lanes).core(statements, quotient)
    except (ParseError, RecursionError) as error:
        raise Mismatch(f"{item.place}: this function cannot be parsed: {error}") from None


class _Lifter:
    def __init__(self, item: Item, word: str, lanes: bool) -> None:
        self.item, self.word, self.suffix = item, word, "_x4" * lanes
        self.operations = [Operation("x", place=item.place)]
        self.variables = {"x": self.operations[0]}

    def core(self, statements: list[Any], has_quotient: bool) -> Core:
        if not 1 + has_quotient <= len(statements) <= MAX_STATEMENTS:
            raise Mismatch(f"{self.item.place}: this is not a straight-line core")
        *body, last = statements
        store = body.pop() if has_quotient else None
        for statement in body:
            match statement:
                case c_ast.Decl(
                    name=name, quals=["const"], storage=[], type=c_ast.TypeDecl(type=kind)
                ) if (
                    getattr(kind, "names", None) == [self.word]
                    and name not in self.variables
                    and not name.startswith("own_")
                    and statement.init
                ):
                    self.variables[name] = self.expression(statement.init)
                case _:
                    raise self.unexpected(statement)
        quotient = None
        match store:
            case c_ast.Assignment(
                op="=", lvalue=c_ast.UnaryOp(op="*", expr=c_ast.ID(name="quotient"))
            ):
                quotient = self.expression(store.rvalue)
            case _ if store is not None:
                raise self.unexpected(store)
        if not isinstance(last, c_ast.Return) or last.expr is None:
            raise self.unexpected(last)
        result = self.expression(last.expr)
        return Core(tuple(self.operations), self.variables, result, quotient)

    def expression(self, node: Any) -> Operation:
        match node:
            case c_ast.ID(name=name) if name in self.variables:
                return self.variables[name]
            case c_ast.BinaryOp(op="+" | "-" as op):
                return self.add(node, op, (self.expression(node.left), self.expression(node.right)))
            case c_ast.BinaryOp(op=">>" | "<<" as op) if (amount := self.integer(node.right)) < 64:
                return self.add(node, op, (self.expression(node.left),), amount)
            case c_ast.FuncCall(name=c_ast.ID(name=name), args=c_ast.ExprList(exprs=args)):
                helper = name.removeprefix("own_").removesuffix(self.suffix)
                if name == "UINT64_C" and len(args) == 1:
                    return self.add(node, "constant", (), self.integer(args[0]))
                if name == "own_splat_x4" and len(args) == 1:
                    return self.expression(args[0])
                if name == f"own_{helper}{self.suffix}" and _HELPERS.get(helper) == len(args):
                    return self.add(node, helper, tuple(map(self.expression, args)))
        raise self.unexpected(node)

    def integer(self, node: Any) -> int:
        """A literal with no suffix. Octal is refused, as Python refuses it."""
        try:
            if isinstance(node, c_ast.Constant) and (value := int(node.value, 0)) < 2**64:
                return value
        except ValueError:
            pass
        raise self.unexpected(node)

    def add(self, node: Any, op: str, args: tuple[Operation, ...], value: int = 0) -> Operation:
        self.operations.append(Operation(op, args, value, self.place(node)))
        return self.operations[-1]

    def place(self, node: Any) -> str:
        return f"{self.item.file}:{node.coord.line}" if node.coord else self.item.place

    def unexpected(self, node: Any) -> Mismatch:
        return Mismatch(f"{self.place(node)}: this is not an operation that galactics emits")

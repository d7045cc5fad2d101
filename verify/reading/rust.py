"""An emitted Rust module, as tokens and as the programs of its cores."""

import ast
import re
from collections.abc import Sequence
from itertools import pairwise

from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.semantics import HELPERS
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.reading.tokens import Token

# Only line comments are skipped. Block comments nest in Rust, and are left in to be refused.
_TOKEN = re.compile(r'//[^\n]*|"[^"\n]*"|\w+|<<=?|>>=?|->|::|\.\.=?|&&|\|\||[-+*/%&|^<>=!]=|\S')
_BINARY: dict[type[ast.operator], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.LShift: "<<",
    ast.RShift: ">>",
}


def rust_tokens(text: str) -> list[Token]:
    """Less the commas that rustfmt puts at the end of a list."""
    found = [
        Token(word, number)
        for number, line in enumerate(text.split("\n"), 1)
        for word in _TOKEN.findall(line)
        if not word.startswith("//")
    ]
    closes = [token.text in ")]}" for token in found[1:]] + [False]
    return [
        token for token, last in zip(found, closes, strict=True) if token.text != "," or not last
    ]


def body_of(file: str, tokens: Sequence[Token], function: str) -> tuple[str, str]:
    """Its text up to the first closing brace, and its place."""
    words = [token.text for token in tokens]
    try:
        start = words.index("{", list(pairwise(words)).index(("fn", function)))
        return " ".join(words[start + 1 : words.index("}", start)]), f"{file}:{tokens[start].line}"
    except ValueError:
        raise Mismatch(f"{file} does not define {function}") from None


def outputs_of(graph: Graph, body: str, place: str, x: Operation) -> list[Operation]:
    """A core is a list of `let` statements and a result. Their expressions are Python's too."""
    values = {"x": x}

    def value(node: ast.expr) -> Operation:
        match node:
            case ast.Name(name) if name in values:
                return values[name]
            case ast.Call(ast.Name("W"), [ast.Constant(int(number))], []) if number < 2**64:
                return graph.constant(number)
            case ast.Call(ast.Name(name), args, []) if name in HELPERS.get(len(args), ()):
                return graph.make(name, *map(value, args))
            case ast.BinOp(a, ast.Add() | ast.Sub() as op, b):
                return graph.make(_BINARY[type(op)], value(a), value(b))
            case ast.BinOp(a, ast.LShift() | ast.RShift() as op, ast.Constant(int(n))) if n < 64:
                return graph.make(_BINARY[type(op)], value(a), value=n)
        raise SyntaxError

    try:
        if not re.fullmatch(r"[-+<>=(),; \w]*", body, re.ASCII):
            raise SyntaxError
        *statements, last = body.split(" ; ")
        for statement in statements:
            if not (found := re.fullmatch(r"let ([a-z]\w*) = (.*)", statement)):
                raise SyntaxError
            values[found[1]] = value(ast.parse(found[2], mode="eval").body)
        result = ast.parse(last, mode="eval").body
        return list(map(value, result.elts if isinstance(result, ast.Tuple) else [result]))
    except (SyntaxError, RecursionError):
        raise Mismatch(f"{place}: this core has something that galactics does not emit") from None

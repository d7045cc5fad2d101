"""A program's statements in each language. A language is one table of formats."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from galactics.emit.functions.words import LIMB, Word


@dataclass(frozen=True)
class Dialect:
    """Formats, by operation. In them r is the result, a and b are operands, w is the result's
    width and v the first operand's, k is a number, and n, i and j count the limbs of r, a and b.
    `scalars` are expressions, and the `rest` are statements."""

    scalars: Mapping[str, str]
    rest: Mapping[str, str]
    literal: Callable[[int, int], str]


def _c_literal(value: int, bits: int) -> str:
    return f"UINT{bits}_C({value if value < 256 else hex(value)})"


def _rust_literal(value: int, bits: int) -> str:
    return f"{value}_u{bits}" if value < 256 else f"{value:#_x}_u{bits}"


C = Dialect(
    scalars={
        "input": "(uint{w}_t)input",
        "add": "{a} + {b}",
        "sub": "{a} - {b}",
        "and": "{a} & {b}",
        "xor": "{a} ^ {b}",
        "mul": "{a} * {b}",
        "product": "(uint64_t)((int64_t)(int32_t){hidden_a} * (int32_t){hidden_b})",
        "high": "{name}_high{k}({a}, {b})",
        "opaque": "{name}_opaque({a})",
        "clz": "{name}_clz{v}({a})",
        "shift_left32": "{a} << {b}",
        "shift_right32": "(uint32_t)((int32_t){a} >> {b})",
        "shift_left64": "{name}_shift_left64({a}, {b})",
        "shift_right64": "{name}_shift_right64({a}, {b})",
        "cell32": "{a}[{k}]",
        "cell64": "{a}[{k}] | (uint64_t){a}[{k} + 1] << 32",
        "signed": "(int{v}_t){a}",
        "cast": "(uint{w}_t){a}",
        "left": "{a} << {k}",
        "right": "({a} >> {k})",
        "wide_window": "(uint{w}_t){name}_extract({a}, {i}, {k})",
        "wide_clz": "{name}_clz({a}, {i})",
        "array": "{a}",
        "constant": "{name}_constant{k}",
    },
    rest={
        "let": "const uint{w}_t {r} = {a};",
        "variable": "uint{w}_t {r} = {a};",
        "assign": "{r} = {a};",
        "declare": "uint32_t {r}[{n}];",
        "wipe": "{name}_wipe({r}, {n});",
        "comment": "/* {a} */",
        "for": "for (int k = 0; k < {k}; k++) {{",
        "input": "{name}_load({r}, {n}, input.word);",
        **{
            op: f"{{name}}_{op}({{r}}, {{a}}, {{b}}, {{n}});" for op in ("add", "sub", "and", "xor")
        },
        "shift_left": "{name}_shift_left({r}, {a}, {n}, {b});",
        "shift_right": "{name}_shift_right({r}, {a}, {n}, {b});",
        "high": "{name}_high({r}, {a}, {n}, {b}, {j});",
        "window": "{name}_window({r}, {n}, {a}, {i}, {k});",
        "limbs": "{name}_limbs({r}, {n}, {a});",
        "cell": "{name}_copy({r}, {a} + {k}, {n});",
        "copy": "{name}_copy({r}, {a}, {n});",
        "row": "{name}_scan({r}, {n}, {name}_table{k}, {i}, {a});",
        "indexed": "const uint32_t *const {r} = {name}_table{k} + {n} * {a};",
    },
    literal=_c_literal,
)

RUST = Dialect(
    scalars={
        "input": "input as u{w}",
        "add": "{a}.wrapping_add({b})",
        "sub": "{a}.wrapping_sub({b})",
        "and": "{a} & {b}",
        "xor": "{a} ^ {b}",
        "mul": "{a}.wrapping_mul({b})",
        "product": "({a} as i32 as u64).wrapping_mul({b} as i32 as u64)",
        "high": "{name}_high{k}({a}, {b})",
        "opaque": "{name}_opaque({a})",
        "clz": "{name}_clz{v}({a})",
        "shift_left32": "{a}.wrapping_shl({b})",
        "shift_right32": "({a} as i32).wrapping_shr({b}) as u32",
        "shift_left64": "{name}_shift_left64({a}, {b})",
        "shift_right64": "{name}_shift_right64({a}, {b})",
        "cell32": "{a}[{k}]",
        "cell64": "u64::from({a}[{k}]) | (u64::from({a}[{k} + 1]) << 32)",
        "signed": "({a} as i{v})",
        "cast": "({a} as u{w})",
        "left": "{a} << {k}",
        "right": "({a} >> {k})",
        "wide_window": "{name}_extract({a}, {up}, {down}) as u{w}",
        "wide_clz": "{name}_clz({a})",
        "array": "&{a}",
        "constant": "&{NAME}_CONSTANT{k}",
    },
    rest={
        "let": "let {r} = {a};",
        "variable": "let mut {r} = {a};",
        "assign": "{r} = {a};",
        "declare": "let mut {r} = [0_u32; {n}];",
        "wipe": "{name}_wipe(&mut {r});",
        "comment": "// {a}",
        "for": "for k in 0..{k} {{",
        "input": "{name}_load(&mut {r}, {input});",
        **{
            op: f"{{name}}_{op}(&mut {{r}}, {{a}}, {{b}});"
            for op in ("add", "sub", "and", "xor", "high", "shift_left", "shift_right")
        },
        "window": "{name}_window(&mut {r}, {a}, {up}, {down});",
        "limbs": "{name}_limbs(&mut {r}, {a});",
        "cell": "{name}_copy(&mut {r}, {a}, {k});",
        "copy": "{name}_copy(&mut {r}, {a}, 0);",
        "row": "{name}_scan(&mut {r}, &{NAME}_TABLE{k}, {a});",
        "indexed": "let at = ({a} & 63) as usize;\nlet {r} = &{NAME}_TABLE{k}[at];",
    },
    literal=_rust_literal,
)


class Listing:
    """`lines` compute `result`, and `wipes` then clear the arrays.
    `constants` and `tables` are the data that they read, as limbs."""

    def __init__(self, words: Sequence[Word], dialect: Dialect, name: str) -> None:
        self._dialect, self._name = dialect, name
        self._names: dict[Word, str] = {}
        self._counts = Counter[str]()
        self._arrays: dict[str, int] = {}
        self._free: list[str] = []
        self._body: list[str] = []
        self._indent, self._loop = "", dict[Word, None]()
        self.constants: list[tuple[int, ...]] = []
        self.tables: list[tuple[tuple[int, ...], ...]] = []
        last_use = {arg: word for word in words for arg in word.args}
        for word in words:
            self._print(word)
            for arg in dict.fromkeys(word.args):
                self._loop |= {arg: None} if last_use[arg] is word else {}
            if not self._indent:  # an array that a loop reads is needed in every round
                self._release(word)
        self.result = self._operand(words[-1])
        declare, wipe = (dialect.rest[key] for key in ("declare", "wipe"))
        arrays = [{"name": name, "r": r, "n": n} for r, n in self._arrays.items()]
        self.lines = [*(declare.format(**each) for each in arrays), *self._body]
        self.wipes = [wipe.format(**each) for each in arrays]

    def _release(self, word: Word) -> None:
        names = {self._names[each] for each in self._loop} - {self._names[word]}
        self._free += sorted(names & self._arrays.keys())
        self._loop.clear()

    def _operand(self, word: Word) -> str:
        is_array = word.is_array and not word.is_constant and word.op != "indexed"
        text = self._names[word]
        return self._dialect.scalars["array"].format(a=text) if is_array else text

    def _say(self, key: str, **values: object) -> None:
        text = self._dialect.rest[key].format(name=self._name, NAME=self._name.upper(), **values)
        self._body += [self._indent + line for line in text.split("\n")]

    def _variable(self, word: Word) -> str:
        if word.is_array and word.op != "indexed":
            name = next((each for each in self._free if self._arrays[each] == word.limbs), "")
            if name:
                self._free.remove(name)
                return name
            self._arrays[name := f"w{len(self._arrays)}"] = word.limbs
            return name
        stem = word.name or "v"
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem]}"

    def _constant(self, word: Word) -> str:
        value = word.lower % 2**word.bits
        if not word.is_array:
            return self._dialect.literal(value, word.bits)
        self.constants.append(tuple(value >> k & 2**LIMB - 1 for k in range(0, word.bits, LIMB)))
        names = {"name": self._name, "NAME": self._name.upper()}
        return self._dialect.scalars["constant"].format(k=len(self.constants) - 1, **names)

    def _print(self, word: Word) -> None:
        if word.is_constant:
            self._names[word] = self._constant(word)
            return
        if word.comment:
            self._say("comment", a=word.comment)
        is_again = word.op == "again"
        self._names[word] = self._names[word.args[0]] if is_again else self._variable(word)
        values = self._values(word)
        if is_again:
            self._say("copy" if word.is_array else "assign", **values | {"a": values["b"]})
            self._indent = ""
            self._body.append("}")
        elif word.op == "loop":
            self._say("copy" if word.is_array else "variable", **values)
            self._say("for", k=word.detail)
            self._indent = "    "
        elif word.is_array or word.op == "indexed":
            self._say(word.op, **values)
        else:
            self._say("let", **values | {"a": self._expression(word, values)})

    def _values(self, word: Word) -> dict[str, object]:
        values: dict[str, object] = {"r": self._names[word], "w": word.bits, "n": word.limbs}
        for arg, text, count in zip(word.args, "ab", "ij", strict=False):
            values |= {text: self._operand(arg), count: arg.limbs}
        values |= {"v": word.args[0].bits if word.args else 0, "k": word.detail}
        match word.op:
            case "input":
                values["input"] = "input" if word.bits == 128 else "&input"
            case "window":
                values |= {"up": max(-word.detail, 0), "down": max(word.detail, 0)}
            case "product":  # knowing a factor's sign, gcc takes three instructions for one
                for arg, key in zip(word.args, "ab", strict=True):
                    hidden = f"{self._name}_opaque({values[key]})"
                    values[f"hidden_{key}"] = values[key] if arg.is_constant else hidden
            case "high":
                values["k"] = word.args[1].bits
            case "limbs" if word.bits == LIMB:
                values["a"] = _bare(self._dialect.scalars["cast"].format(a=values["a"], w=64))
            case "cell":
                offset, stride = word.detail
                values["k"] = f"{offset} + {stride} * k" if stride else offset
                values["a"] = values["a"] if word.is_array else self._names[word.args[0]]
            case "row" | "indexed":
                self.tables += [] if word.detail in self.tables else [word.detail]
                values |= {"k": self.tables.index(word.detail), "i": len(word.detail)}
        return values

    def _expression(self, word: Word, values: dict[str, object]) -> str:
        scalars = self._dialect.scalars
        if word.op == "shift":
            right, is_unsigned = word.detail
            keys = (
                [] if is_unsigned or (right <= 0 and word.bits <= word.args[0].bits) else ["signed"]
            )
            keys += ["right"] if right > 0 else []
            keys += ["cast"] if "signed" in keys or word.bits != word.args[0].bits else []
            keys += ["left"] if right < 0 else []
            text = values["a"]
            for key in keys:
                amount = min(right, word.args[0].bits - 1) if key == "right" else -right
                text = scalars[key].format(**values | {"a": text, "k": amount})
            return _bare(str(text))
        is_from_array = word.op != "cell" and any(arg.is_array for arg in word.args)
        key = f"wide_{word.op}" if is_from_array else word.op
        found = scalars.get(key) or scalars[f"{key}{word.bits}"]
        return found.format(name=self._name, **values)


def _bare(text: str) -> str:
    """Without brackets around the whole of it."""
    depth = 0
    for character in text[:-1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return text
    return text[1:-1]

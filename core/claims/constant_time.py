"""A claim that a whole operation, in machine code, takes constant time."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictStr, model_validator

from galactics.core.storage.schema import FORMAT, Format, Integer, Model

MAX_ARGUMENTS = 64
MAX_BUFFER = 1 << 24
_WORDS = {"secret": {"public": False}, "public": {"public": True}, "size": {"size": True}}


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    if "\0" in text:
        raise ValueError("it has a null character")
    return text.strip()


def _size(value: object) -> object:
    if isinstance(value, str) and value.strip().lower() == "any":
        return "any"
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value <= MAX_BUFFER:
        raise ValueError(f'it must be a number of bytes up to 2^24, or "any", not {value!r}')
    return value


def _spans(value: object) -> object:
    is_list = isinstance(value, list) and all(
        isinstance(pair, list) and [type(end) for end in pair] == [int, int] for pair in value
    )
    if not is_list and not isinstance(value, bool):
        raise ValueError("it must be true, false, or a list of ranges such as [[0, 32]]")
    return value


def _from_short_form(value: object) -> object:
    if isinstance(value, int) and not isinstance(value, bool):
        return {"value": value}
    if isinstance(value, str) and value.strip().lower() in _WORDS:
        return _WORDS[value.strip().lower()]
    if not isinstance(value, dict | Argument):
        raise ValueError(
            f'each is "secret", "public", "size", an integer or a table, not {value!r}'
        )
    return value


Name = Annotated[StrictStr, Field(max_length=4096), AfterValidator(_not_blank)]
ShortArgument = Annotated["Argument", BeforeValidator(_from_short_form)]


class Argument(Model):
    """A `buffer`, or the callback `fill`, or a number. A number is public if it has a fixed `value`
    or a `range`, or is the `size` of a buffer, or is called `public`. A `wide` one takes two
    registers. `pointers` has a buffer's fields by their offsets, and those may be numbers too."""

    buffer: Annotated[int | Literal["any"] | None, BeforeValidator(_size)] = None
    public: Annotated[StrictBool | tuple[tuple[int, int], ...], BeforeValidator(_spans)] = False
    pointers: dict[Integer, ShortArgument] = Field(default_factory=dict)
    fill: StrictBool = False
    value: Integer | None = None
    range: tuple[Integer, Integer] | None = None
    size: StrictBool = False
    wide: StrictBool = False

    @property
    def kinds(self) -> list[str]:
        given = {key: getattr(self, key) for key in ("buffer", "fill", "value", "range", "size")}
        return [key for key, value in given.items() if value is not None and value is not False]

    @property
    def is_secret_number(self) -> bool:
        return not self.kinds and not self.public

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.kinds) > 1:
            raise ValueError(f"an argument cannot have both {self.kinds[0]} and {self.kinds[1]}")
        if self.buffer is None and (self.pointers or not isinstance(self.public, bool)):
            raise ValueError("pointers, and ranges of public bytes, need a buffer")
        if self.wide and self.kinds not in ([], ["value"]):
            raise ValueError(f"wide does not go with {self.kinds[0]}")
        if any(field.wide for field in self.pointers.values()):
            raise ValueError("a field is one word, and cannot be wide")
        is_called_secret = "public" in self.model_fields_set and not self.public
        if is_called_secret and self.kinds not in ([], ["buffer"]):
            raise ValueError(f"an argument with {self.kinds[0]} is public")
        if self.range is not None and not 0 <= self.range[0] <= self.range[1]:
            raise ValueError("a range is [least, most], and neither is negative")
        size = self.buffer if isinstance(self.buffer, int) else MAX_BUFFER
        for first, end in () if isinstance(self.public, bool) else self.public:
            if not 0 <= first < end <= size:
                raise ValueError(f"the public range [{first}, {end}] is not within {size} bytes")
        return self

    def check_fields(self, word: int) -> str | None:
        """What is wrong with the offsets of its pointers, if words have this size."""
        size = self.buffer if isinstance(self.buffer, int) else MAX_BUFFER
        for offset in self.pointers:
            if not 0 <= offset <= size - word:
                return f"a pointer at offset {offset} is not within {size} bytes"
        for first, second in pairwise(sorted(self.pointers)):
            if second < first + word:
                return f"the pointers at offsets {first} and {second} overlap"
        return None


class Declassification(Model):
    """`call` names f(address, size). The rest name a function, and need a `reason`: its branches,
    its result, or the `size` bytes at which its argument `number` points when it is called."""

    call: Name | None = None
    branches_in: Name | None = None
    result_of: Name | None = None
    argument_of: Name | None = None
    number: Integer | None = None
    size: Integer | None = None
    reason: Name | None = None

    @property
    def subjects(self) -> dict[str, str]:
        keys = ("call", "branches_in", "result_of", "argument_of")
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.subjects) != 1:
            raise ValueError("each needs just one of call, branches_in, result_of and argument_of")
        if self.call is None and self.reason is None:
            ((key, name),) = self.subjects.items()
            raise ValueError(f"{key} = {name!r} needs a reason")
        if {self.number is None, self.size is None} != {self.argument_of is None}:
            raise ValueError("argument_of needs a number and a size, and nothing else takes them")
        if self.number is not None and not 1 <= self.number <= MAX_ARGUMENTS:
            raise ValueError(f"arguments are counted from 1 to {MAX_ARGUMENTS}")
        if self.size is not None and not 1 <= self.size <= 1 << 20:
            raise ValueError("the size is from 1 to 2^20 bytes")
        return self


class Operation(Model):
    files: tuple[Name, ...]
    symbol: Name
    arguments: tuple[ShortArgument, ...] = ()
    public_globals: tuple[Name, ...] = ()
    random: tuple[Name, ...] = ()
    declassify: tuple[Declassification, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.files:
            raise ValueError("files is empty")
        if len(self.arguments) > MAX_ARGUMENTS:
            raise ValueError(f"there are more than {MAX_ARGUMENTS} arguments")
        return self


class ConstantTimeClaim(Model):
    format: Format = FORMAT
    constant_time: Operation

"""Checked, frozen models of what TOML files hold, with one clear message for the first fault."""

import difflib
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import whole

FORMAT = 1
_EXPECTED = {
    "tuple_type": "a list in square brackets",
    "dict_type": "a table of keys and values",
    "model_type": "a table of keys and values",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


def _as_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Fraction):
        raise ValueError("it must be a number, or an expression in quotes")
    return " ".join(str(value).split())


def _as_integer(value: object) -> int:
    try:
        return whole(_as_text(value), "the value")
    except BadInput as error:  # as a ValueError, it is given its key
        raise ValueError(str(error)) from None


def _as_keyword(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _identifier(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value):
        raise ValueError(f"{value!r} is not a C identifier")
    return value


def _known_format(value: int) -> int:
    if value != FORMAT:
        raise ValueError(f"this release reads format {FORMAT}, not {value}; upgrade galactics")
    return value


Text = Annotated[str, BeforeValidator(_as_text)]
Integer = Annotated[int, BeforeValidator(_as_integer)]
Identifier = Annotated[Text, AfterValidator(_identifier)]
Format = Annotated[Integer, AfterValidator(_known_format)]
Keyword = BeforeValidator(_as_keyword)


def _cause(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in the terms of a TOML file."""
    details = error.get("ctx", {})
    match error["type"]:
        case "value_error":
            return str(details["error"])
        case "literal_error":
            return f"it must be {details['expected']}, not {error['input']!r}"
        case "missing":
            return "the list has too few entries"
        case "too_long":
            return f"the list must have {details['max_length']} entries"
        case "string_too_long":
            return f"it is longer than the limit of {details['max_length']} characters"
    return "it must be " + _EXPECTED.get(error["type"], "a value of another kind")


class Model(BaseModel):
    """A table with a fixed set of keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _no_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, n=1)
                known = "the keys are " + ", ".join(cls.model_fields)
                hint = f"did you mean {close[0]!r}?" if close else known
                raise ValueError(f"unknown key {key!r}; {hint}")
        return data

    @classmethod
    def of(cls, data: Mapping[str, Any], origin: object = None) -> Self:
        """Validate `data`, in which None stands for a key that was not given."""
        prefix = "" if origin is None else f"{origin}: "
        try:
            return cls.model_validate({k: v for k, v in data.items() if v is not None})
        except BadInput as error:
            raise BadInput(f"{prefix}{error}") if prefix else error from None
        except ValidationError as error:
            first = error.errors()[0]
            keys = [
                str(part) for part in first["loc"] if str(part).isidentifier() and part != "bool"
            ]
            key, cause = ".".join(keys), _cause(first)
            if first["type"] == "missing" and keys[-1] == first["loc"][-1]:
                raise BadInput(f"{prefix}{key} is missing") from None
            fault = BadInput(cause, key)
            raise BadInput(f"{prefix}{fault}") if prefix else fault from None

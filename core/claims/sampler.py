"""A claim about a whole sampler, as its file states it."""

import re
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from galactics.core.claims.distribution import DistributionClaim
from galactics.core.claims.function import SourceCode
from galactics.core.errors import BadInput
from galactics.core.storage.schema import Integer, Model, Text

MAX_GENERATORS = 16
BOUNDED = (
    "{name} takes a number, which may be a bound on its result. If so, name the generator that it "
    'calls. If not, write {{ name = "{name}", bits = {bits} }} in `uniform`.'
)


class Named(NamedTuple):
    """A source of randomness. One that `fills` a buffer then `returns` this, unless it is void.
    Of any other's result the low `bits` are uniform, and the rest zero; None stands for all."""

    name: str
    fills: bool
    bits: int | None = None
    returns: int = 0

    @property
    def own_name(self) -> str:
        return self.name.rpartition("::")[2]


def _as_tables(value: object) -> object:
    entries = value if isinstance(value, list) else [value]
    return [each if isinstance(each, dict) else {"name": each} for each in entries]


def _function_name(text: str) -> str:
    if not re.fullmatch(r"(::)?([A-Za-z_]\w*::)*([A-Za-z_]\w*|operator\(\))", text, re.ASCII):
        raise ValueError(f"{text!r} is not the name of a function")
    return text


class UniformFunction(Model):
    name: Annotated[Text, AfterValidator(_function_name)]
    bits: Integer | None = None


class RandomFunction(Model):
    name: Annotated[Text, AfterValidator(_function_name)]
    returns: Integer = 0


class SamplerCode(SourceCode):
    arguments: tuple[Text, ...] = ()
    uniform: Annotated[tuple[UniformFunction, ...], BeforeValidator(_as_tables)] = ()
    random: Annotated[tuple[RandomFunction, ...], BeforeValidator(_as_tables)] = ()

    @property
    def generators(self) -> list[Named]:
        words = [Named(each.name, fills=False, bits=each.bits) for each in self.uniform]
        return words + [Named(each.name, fills=True, returns=each.returns) for each in self.random]

    @model_validator(mode="after")
    def _has_randomness(self) -> Self:
        names = [each.name for each in self.generators]
        if not names and "fill" not in self.arguments:
            raise BadInput(
                "say where the sampler's randomness comes from: name functions in `uniform` or "
                '`random`, or pass "fill" in `arguments`'
            )
        if len(names) > MAX_GENERATORS:
            raise BadInput(f"`uniform` and `random` name at most {MAX_GENERATORS} functions")
        for name in names:
            if names.count(name) > 1 or name == self.symbol:
                raise BadInput(f"{name} is named twice among `symbol`, `uniform` and `random`")
        if any(each.bits is not None and each.bits < 1 for each in self.uniform):
            raise BadInput("a function in `uniform` gives at least 1 bit")
        if any(abs(each.returns) >= 2**31 for each in self.random):
            raise BadInput("what a function in `random` returns must fit an int")
        return self


class SamplerClaim(DistributionClaim):
    sampler: SamplerCode

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.error != "exact" and self.bits is None:
            raise BadInput("bits is missing")
        if self.error == "exact" and self.sigma is not None:
            raise BadInput(
                'error = "exact" is for a binomial or a uniform distribution. No sampler that can '
                "be counted gives a Gaussian's irrational probabilities, so claim some `bits`."
            )
        return self

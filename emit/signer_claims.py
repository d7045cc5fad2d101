"""The claims of constant time that a signer's folder carries: one for each use of a secret."""

from collections.abc import Iterator, Sequence

from galactics.core.specs.spec import MARK
from galactics.emit.schemes.scheme import Scheme
from galactics.templates import render

Arguments = list[tuple[str, str]]
"""Each parameter's name, and its entry in the claim."""

_SEED = ("seed", "{ buffer = 32 }")
_MESSAGE = [("m, which may be secret", '{ buffer = "any" }'), ("mlen", '"size"')]
_CONTEXT = [("context", '{ buffer = "any" }'), ("context_size", '"size"')]
_PREPARED_HEADER = 5  # its tag, and where the key begins


def _buffer(name: str, size: int, public: int = 0) -> tuple[str, str]:
    return (
        name,
        f"{{ buffer = {size}, public = [[0, {public}]] }}" if public else f"{{ buffer = {size} }}",
    )


def signer_claims(scheme: Scheme, orders: Sequence[int], on_device: bool) -> dict[str, str]:
    symbol, files = f"galactics_{scheme.name}", {}
    for function, arguments in _functions(scheme, orders, on_device):
        values = {"mark": MARK, "symbol": symbol, "function": function, "arguments": arguments}
        takes_lock = function.startswith("masked") and "signature" in function
        text = render("signer/claim.toml.j2", takes_lock=takes_lock, **values)
        files[f"claims/{function}.toml"] = text
    return files


def _functions(
    scheme: Scheme, orders: Sequence[int], on_device: bool
) -> Iterator[tuple[str, Arguments]]:
    sizes = scheme.thumb_sizes if on_device and scheme.thumb_sizes else scheme.sizes
    pk, sk = _buffer("pk", sizes["PUBLICKEYBYTES"]), _buffer("sk", sizes["SECRETKEYBYTES"])
    key = _buffer("sk", sizes["SECRETKEYBYTES"], scheme.public_in_key)
    signed = [_buffer("sig", sizes["BYTES"]), _buffer("siglen", 8), *_MESSAGE]
    with_context = [*signed, *_CONTEXT] if scheme.family == "mldsa" else signed
    seeded = {
        "keypair": [pk, sk],
        "signature": [*signed, key],
        "signature_prepared": [
            *with_context,
            _buffer("prepared", sizes["PREPAREDBYTES"], _PREPARED_HEADER),
        ],
    }
    public = scheme.public_in_masked_key
    for order in orders if public else ():
        size = scheme.masked_key_bytes(order)
        msk, masked = _buffer("msk", size), _buffer("msk", size, public or 0)
        seeded[f"masked{order}_keypair"] = [pk, msk]
        seeded[f"masked{order}_import"] = [msk, key]
        seeded[f"masked{order}_signature"] = [*signed, masked]
    if on_device:  # Its prepared key has a public seed, at an offset that a claim cannot state.
        del seeded["signature_prepared"]
    else:
        yield "prepare", [_buffer("prepared", sizes["PREPAREDBYTES"]), key]
    for function, arguments in seeded.items():
        yield f"{function}_from_seed", [*arguments, _SEED]
        if not on_device:
            yield function, arguments

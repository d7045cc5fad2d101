"""Short functions with contracts, written as their files would be."""

import galactics

HEAD = """#include <math.h>
#include <stdint.h>
#include <string.h>
typedef uint32_t u32;
typedef uint64_t u64;
typedef unsigned __int128 u128;
"""
ANY_WORD = '[0, "2^64 - 1"]'


def contract(folder, code, claim, c="", file="f.c", name="claim.toml"):
    """A semicolon and a space end a line of the claim. The code starts on line 7."""
    (folder / file).write_text(("" if file.endswith(".rs") else HEAD) + code + "\n")
    symbol = "" if "symbol" in c else 'symbol = "f"; '
    text = f'{claim}; [c]; source = "{file}"; {symbol}{c}\n'
    (folder / name).write_text(text.replace("; ", "\n"))
    return folder / name


def audit(*arguments, **keys):
    return galactics.audit(contract(*arguments, **keys))


def exactly(function, *lines):
    return "; ".join([f'function = "{function}"', 'error = "exact"', *lines])


def verdicts(result):
    return {each.name: each.verdict for each in result.properties}

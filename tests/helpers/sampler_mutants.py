"""Small changes to a sampler's code, each judged by the audit and by runs of it."""

import random
import re
from fractions import Fraction
from unittest.mock import patch

from enumeration import bits_of, compiled, distribution

import galactics
from galactics.pipeline.claims import counting

SWAPS = [
    *((" < ", " <= "), (" < ", " > "), (" >= ", " > "), (" > ", " >= "), (" == ", " != ")),
    *((" + ", " - "), (" - ", " + "), (" & ", " | "), (" | ", " & "), (" ^ ", " | ")),
    *((" >> ", " << "), (" << ", " >> "), (" += ", " -= "), (" += ", " |= "), (" -= ", " += ")),
    *((" * ", " + "), (" && ", " || "), (" ? -", " ? "), (" % ", " / ")),
]


def audit_exactly(claim):
    """With the exact probabilities of each variant, which a result does not carry."""
    with patch.object(counting, "Comparison", wraps=counting.Comparison) as spy:
        result = galactics.audit(claim)
    return result, [
        {z: Fraction(int(p.numerator), int(p.denominator)) for z, p in call.args[0].items()}
        for call in spy.call_args_list
    ]


def mutants(code, count, start, end):
    """Each has one operator swapped, or one number moved by a little, from `start` to `end`."""
    source, changes = random.Random(code[start:end]), []
    blank = re.sub(r"(?s)/\*.*?\*/|(?m:^#[^\n]*)", lambda found: " " * len(found[0]), code)
    for old, new in SWAPS:
        changes += [(*found.span(), new) for found in re.finditer(re.escape(old), blank)]
    numbers = list(re.finditer(r"(?<![\w.])(0x[\da-fA-F]+|\d+)(?=u?(?![\w.]))", blank))
    changes = [each for each in changes if start <= each[0] < end]
    numbers = [each for each in numbers if start <= each.start() < end]
    for found in source.sample(numbers, min(len(numbers), max(len(changes), count))):
        value = int(found[0], 0)
        step = source.choice([1, 1 << source.randrange(value.bit_length() + 1)])
        changes.append(
            (*found.span(), hex(value + step if source.random() < 0.5 else value ^ step))
        )
    for first, last, new in source.sample(changes, min(count, len(changes))):
        yield code[:first] + new + code[last:]


def try_mutants(folder, specimen, count, between=("", None), more=()):
    """Gives the verdicts. A mutant that does not compile has none."""
    verdicts, start = [], specimen.code.index(between[0])
    end = specimen.code.index(between[1], start) if between[1] else len(specimen.code)
    for number, code in enumerate(mutants(specimen.code, count, start, end)):
        (own := folder / str(number)).mkdir()
        try:
            result, counted = audit_exactly(specimen.write(own, code))
        except galactics.BadInput:
            continue
        verdicts.append(result.verdict)
        # A mutant may draw otherwise than its specimen's rounds say, so only some can be run.
        if result.verdict == "holds" or (counted and not specimen.fields):
            realised, _ = distribution(compiled(own, specimen, *more), specimen)
            bits = bits_of(realised, specimen.ideal)
            assert (bits >= specimen.ideal.get("bits", 0)) == (result.verdict == "holds"), own
            assert specimen.fields or counted[0] == realised, own
    print(f"mutants: {', '.join(f'{verdicts.count(v)} {v}' for v in sorted({*verdicts}))}")
    return verdicts

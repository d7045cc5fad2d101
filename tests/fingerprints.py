"""Prints the entries that verify/reviewed.py lacks for today's templates.

Add them only after checking the changed text against the arguments in docs/verification.md.
"""

from galactics.core.campaign import Campaign
from galactics.core.spec import MAX_MASKING_ORDER, spec_of
from galactics.emit import sources
from galactics.emit.masking.evaluation import evaluation_sources
from galactics.pipeline import generation
from galactics.verify.reading.masked_outline import split
from galactics.verify.reading.outline import outline
from galactics.verify.reading.reviewed import REVIEWED, REVIEWED_MASKED

HELPERS = {"mul32", "mul_low", "mul_high", "mul_top", "shift_right", "pick2", "pick4"}
FUNCTION = {"function": "exp(x)", "interval": [0, 1], "input": "Q20", "output": "Q20", "bits": 8}

if __name__ == "__main__":
    sources._operations = lambda programs: HELPERS
    known = set(REVIEWED)
    for target in ("portable", "int128", "mul32", "avx2"):
        for request in ({"sigma": 3, "bits": 8}, FUNCTION):
            spec = spec_of(request | {"target": target})
            for item in outline(spec.name, next(generation._sources(spec, Campaign()))).fixed:
                if item.fingerprint not in known:
                    known.add(item.fingerprint)
                    label = (item.function or item.text[:40]).replace('"', "'").strip()
                    print(f'    "{item.fingerprint}": "{label}",')
    for order in range(1, MAX_MASKING_ORDER + 1):
        fingerprint = split("a", evaluation_sources("a", order, ""))[0]
        if fingerprint not in REVIEWED_MASKED:
            print(f'    "{fingerprint}": {order},  # for REVIEWED_MASKED')

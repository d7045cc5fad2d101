"""The provers alone, with no run of the compiled code to catch their mistakes."""

import math

from galactics.core.campaign import Campaign
from galactics.core.claims.function import Claim
from galactics.pipeline.claims.attempt import Prover
from galactics.pipeline.claims.contract import Terms
from galactics.pipeline.claims.statement import Statement
from galactics.verify.bounds.reference import Reference
from galactics.verify.running.subject import Input, Subject


def attempt(source, symbol, inputs, output, keys, share=64, fixed=(), flags=(), **c):
    """`keys` are those of a claim. Its variables are the first arguments, and `fixed` the rest."""
    claim = Claim.of(keys | {"c": {"source": source.name, "symbol": symbol} | c})
    contract = Terms(claim).contract(inputs, output)
    statement = None if contract.is_exact else Statement.of(claim)
    arguments = (*map(Input, range(len(inputs))), *fixed)
    prover = Prover(statement, Reference(contract), Campaign(deadline=math.inf), share, False)
    prover.run(Subject(source, symbol, tuple(inputs), output, arguments, flags), lambda: None)
    return prover.attempt

"""Masked signers, derived from the C that has just been verified."""

from collections.abc import Sequence

from galactics.core.bliss import BlissSpec
from galactics.core.errors import Unreachable
from galactics.emit.masking.lowering import Lowered, Step, lower
from galactics.emit.schemes.masked_bliss import FACTOR_BITS, MaskedParts, factors, masked_sources
from galactics.verify.certify.evidence import Evidence, bits, within
from galactics.verify.distribution import factored_sampler
from galactics.verify.lifting import Core


def masked_files(spec: BlissSpec, evidence: Evidence, orders: Sequence[int]) -> dict[str, str]:
    table, sampler = evidence.table, spec.gaussian()
    assert table is not None
    divergence = factored_sampler(sampler, table, factors(spec, table), FACTOR_BITS)
    if not within(divergence, sampler.exp_bits):
        raise Unreachable(
            f"nothing was written, because the masked sampler has {bits(divergence)} bits"
        )
    evidence.notes.append(f"The masked sampler is proved to {bits(divergence)} bits.")
    cores = {name: _lowered(proof.goal.core) for name, proof in evidence.proofs.items()}
    quotients = {
        name: max(s.quotient for s in proof.stretches) for name, proof in evidence.proofs.items()
    }
    return masked_sources(spec, MaskedParts(table, cores, quotients), orders)


def _lowered(core: Core) -> Lowered:
    assert core.quotient is not None
    index = {operation: k for k, operation in enumerate(core.operations)}
    steps = [Step(op.op, tuple(index[arg] for arg in op.args), op.value) for op in core.operations]
    return lower(steps, index[core.result], index[core.quotient])

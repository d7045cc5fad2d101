"""Certified integer polynomials and constant-time C for lattice signatures.

The names in `__all__` are the public API. Submodules are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from galactics.api import (
        approximate,
        audit,
        audit_all,
        constant_time,
        gadgets,
        generate,
        generate_function,
        load,
        precision,
        sampler,
        signer,
        study_leak,
        sweep,
        table,
        verify_output,
    )
    from galactics.core.campaign import Campaign
    from galactics.core.claims.timing_results import ConstantTime, Finding
    from galactics.core.distributions.budget import Budget
    from galactics.core.errors import BadInput, GalacticsError, Undecided, Unreachable
    from galactics.core.numbers.polynomial import Term
    from galactics.pipeline.loading import Loaded
    from galactics.pipeline.results import (
        Approximation,
        Audit,
        Audited,
        Audits,
        BestTable,
        Interrupted,
        LeakPoint,
        LeakStudy,
        LowerDegree,
        Property,
        RejectionLoop,
        StatisticalTest,
        Sweep,
        SweepPoint,
        Verification,
    )

__all__ = [
    "Approximation",
    "Audit",
    "Audited",
    "Audits",
    "BadInput",
    "BestTable",
    "Budget",
    "Campaign",
    "ConstantTime",
    "Finding",
    "GalacticsError",
    "Interrupted",
    "LeakPoint",
    "LeakStudy",
    "Loaded",
    "LowerDegree",
    "Property",
    "RejectionLoop",
    "StatisticalTest",
    "Sweep",
    "SweepPoint",
    "Term",
    "Undecided",
    "Unreachable",
    "Verification",
    "approximate",
    "audit",
    "audit_all",
    "constant_time",
    "gadgets",
    "generate",
    "generate_function",
    "load",
    "precision",
    "sampler",
    "signer",
    "study_leak",
    "sweep",
    "table",
    "verify_output",
]

_HOMES = (
    "core.errors",
    "core.distributions.budget",
    "core.campaign",
    "core.numbers.polynomial",
    "core.claims.timing_results",
    "pipeline.results",
    "api",
    "pipeline.loading",
)


def __getattr__(name: str) -> object:
    """Names load on first use, so that the command line can handle Ctrl-C before they do."""
    if name not in __all__:
        raise AttributeError(f"module 'galactics' has no attribute {name!r}")
    modules = (import_module(f"galactics.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

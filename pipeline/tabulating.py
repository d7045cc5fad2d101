"""From a request to the best table, with a proved bound on its error."""

from bisect import bisect_left
from functools import cache, lru_cache

from galactics.approx.best_table import TableSearch
from galactics.core.distributions.tables import ScannedTable
from galactics.core.errors import Unreachable
from galactics.core.progress import Progress
from galactics.core.specs.table import WIDTHS, TableSpec
from galactics.pipeline.results import BestTable
from galactics.verify.bounds.divergence import distance, ideal_for, is_optimal
from galactics.verify.bounds.enclosure import Enclosure


@lru_cache(maxsize=1)
def find_table(spec: TableSpec, progress: Progress) -> tuple[ScannedTable, BestTable]:
    """A wider table can double every weight, and is never worse. So bisection finds the width."""
    gaussian, measure, wanted = spec.gaussian, spec.measure, spec.bits_value
    search, ideal = (
        TableSearch(gaussian, measure),
        ideal_for(gaussian, spec.table_bits or WIDTHS[-1]),
    )

    @cache
    def at(width: int) -> tuple[ScannedTable, Enclosure]:
        progress(f"finding the best table of {width} bits", 0, 0)
        table = search.best(width)
        return table, distance(table, ideal, measure).enclosure(table)

    width = spec.table_bits or 0
    if wanted is not None:
        width = WIDTHS[0] + bisect_left(
            WIDTHS, True, key=lambda n: at(n)[1].verdict(wanted) == "holds"
        )
        if width not in WIDTHS:
            raise Unreachable(
                f"the best table of {WIDTHS[-1]} bits, which is the limit, reaches only "
                f"{at(WIDTHS[-1])[1].proved_bits} bits"
            )
    table, error = at(width)
    optimal = is_optimal(table, ideal, measure)
    return table, BestTable(
        width, table.tails, table.signed, table.first, error.proved_bits, optimal
    )

"""Figures as SVG text. matplotlib is imported only when one is drawn."""

import io
import math
from collections.abc import Sequence
from typing import Any

from galactics.core.specs.spec import MARK
from galactics.pipeline.results import LeakStudy, Sweep

Curve = Sequence[tuple[float, float]]
"""Inputs, each with log2 of the error there."""

_SHOWN_BITS = 12
_LARGEST_RATIO = 2.0**200
_MOST_DOTS = 1000


def error_plot(
    curve: Curve, label: str, claimed: float | None, worst: tuple[float, float] | None
) -> str:
    axes = _axes("input", "log2 of the error")
    points = [(x, y) for x, y in curve if math.isfinite(y)]
    axes.plot([x for x, _ in points], [y for _, y in points], linewidth=1, label=label)
    marks = [max(y for _, y in points)] if points else []
    if claimed is not None:
        axes.axhline(-claimed, color="tab:red", linestyle="--", label=f"claimed: 2^{-claimed:g}")
        marks.append(-claimed)
    if worst is not None and math.isfinite(worst[1]):
        axes.plot(*worst, "o", color="black", label="worst input", clip_on=False)
        marks.append(worst[1])
    if marks:
        lowest = min([*marks, *(y for _, y in points)])
        axes.set_ylim(max(lowest - 1, min(marks) - _SHOWN_BITS), max(marks) + 1)
    return _svg(axes)


def ratio_plot(curve: Curve, label: str, worst: float | None) -> str:
    """The curve has each ratio less 1, which runs from 2^-100 at the centre to 1 in the tails. So
    the scale is logarithmic on both sides of zero."""
    axes = _axes("output", f"{label} / ideal probability, less 1")
    points = [(x, max(min(y, _LARGEST_RATIO), -1.0)) for x, y in curve]
    sizes = sorted(abs(y) for _, y in points if abs(y) > 1 / _LARGEST_RATIO**2) or [1.0]
    least, most = (math.floor(math.log2(sizes[k])) for k in (len(sizes) // 20, -1))
    axes.set_yscale("symlog", base=2, linthresh=2.0**least, linscale=max((most - least) / 12, 1))
    axes.yaxis.get_major_locator().set_params(numticks=9)
    axes.axhline(0, color="gray", linewidth=1)
    style = "." if len(points) < _MOST_DOTS else "-"
    axes.plot(*zip(*points, strict=True), style, linewidth=0.5, label=f"{label} over ideal")
    for point in (point for point in points if point[0] == worst):
        axes.plot(*point, "o", color="black", fillstyle="none", label="furthest off")
        break
    return _svg(axes)


def sweep_plot(sweep: Sweep) -> str:
    axes = _axes("degree", "bits, proved")
    for width in sorted({point.coefficient_bits for point in sweep.points}):
        line = [
            p for p in sweep.points if p.coefficient_bits == width and p.proved_bits is not None
        ]
        axes.plot(
            [p.degree for p in line], [p.proved_bits for p in line], "o-", label=f"{width}-bit"
        )
    axes.set_xticks(sorted({point.degree for point in sweep.points}))
    return _svg(axes)


def leak_plot(study: LeakStudy) -> str:
    axes = _axes("traces", f"coefficients right, of {study.coefficients_total}")
    for name in dict.fromkeys(point.estimator for point in study.points):
        line = [(p.traces, p.correct) for p in study.points if p.estimator == name]
        axes.plot(*zip(*line, strict=True), ".-", label=name.replace("_", " "))
    if whole := [(p.traces, p.correct) for p in study.points if p.recovered]:
        style = {"color": "black", "fillstyle": "none", "label": "corrected to the whole key"}
        axes.plot(*zip(*whole, strict=True), "o", **style)
    axes.axhline(study.coefficients_zero, color="gray", linestyle="--", label="guessing zero")
    return _svg(axes)


def _axes(x: str, y: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(8, 3.6), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    return axes


def _svg(axes: Any) -> str:
    from matplotlib import rc_context

    axes.figure.legend(loc="outside upper center", ncols=5, frameon=False)
    text = io.StringIO()
    with rc_context({"svg.hashsalt": "galactics"}):
        axes.figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return f"<!-- {MARK}. -->\n<svg" + text.getvalue().partition("<svg")[2]

"""The graph of a model: an arrow from each parent to its child, and a plate around each vector."""

from typing import Any

import sympy as sp

from bayesmeasure.core import LimitError, MeasureError
from bayesmeasure.display.pictures.style import FILLS, GREY, INK, literal
from bayesmeasure.measures.notation import text
from bayesmeasure.spaces import Graph, ProbabilitySpace

#: A picture shows at most this many variables, and names at most this many.
_MOST_DRAWN, _MOST_NAMED = 2500, 60
#: How far a plate reaches past the centres of its variables, as a share of the step between two.
_MARGIN = 0.38


def _places(graph: Graph, lengths: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """Each variable one level past its last parent. Each length of vector has columns of its own."""
    level: dict[str, int] = {}
    for name, node in graph.items():
        level[name] = 1 + max((level[parent] for parent in node.parents), default=-1)
    rows: dict[tuple[Any, int], list[str]] = {}
    for name in graph:
        rows.setdefault((lengths[name], level[name]), []).append(name)
    spans = {n: [k for m, k in rows if m == n] for n, _ in rows}
    places, left, taken = dict[str, tuple[float, float]](), 0.0, set[int]()
    for length, levels in sorted(spans.items(), key=lambda span: span[0] == 1):
        own = set(levels) if length == 1 else set(range(min(levels), max(levels) + 1))
        width = max(len(rows[length, k]) for k in levels)
        centre = left + (width + 1) / 2 if taken else 0.0
        for k in levels:
            here = centre if (length != 1 and own & taken) or k in taken else 0.0
            count = len(rows[length, k])
            places |= {name: (here + j - (count - 1) / 2, -k) for j, name in enumerate(rows[length, k])}
        left, taken = max(x for x, _ in places.values()), taken | own
    is_long = max(level.values()) > 6  # a chain reads from left to right
    return {name: (-y, -x) for name, (x, y) in places.items()} if is_long else places


def draw_graph(space: ProbabilitySpace, ax: Any) -> None:
    from matplotlib.patches import FancyBboxPatch

    omega = space._outcomes
    if not (graph := omega.graph):
        raise MeasureError(
            "Only a space from joint(...) has a graph. Plot one of its variables or its measure."
        )
    if len(graph) > _MOST_DRAWN:
        raise LimitError(f"A picture of a graph is limited to {_MOST_DRAWN:,} variables.")
    lengths = {name: getattr(space, name)._length for name in graph}
    is_named = len(graph) <= _MOST_NAMED
    places = _places(graph, lengths if is_named else dict.fromkeys(graph, 1))
    xs, ys = zip(*places.values(), strict=True)
    radius = min(17, 130 / (max(xs) - min(xs) + 1), 80 / (max(ys) - min(ys) + 1))
    for length in dict.fromkeys(n for n in lengths.values() if n != 1 and is_named):
        across, down = zip(*(places[name] for name in graph if lengths[name] == length), strict=True)
        left, low = min(across) - _MARGIN, min(down) - _MARGIN - 0.06
        right, high = max(across) + _MARGIN, max(down) + _MARGIN
        ax.add_patch(
            FancyBboxPatch((left, low), right - left, high - low, "round,pad=0.03", fill=False, ec=GREY)
        )
        ax.text(right, low, literal(str(length)), ha="right", va="bottom", color=INK, fontsize="small")
    for name, node in graph.items():
        for parent in node.parents:
            (x, y), (u, v) = places[parent], places[name]
            if is_named:  # an arrow that passes other levels bends around them
                bend = f"arc3,rad={0.35 * (max(abs(x - u), abs(y - v)) > 1.5 and (x == u or y == v))}"
                style = {"arrowstyle": "-|>", "color": INK, "shrinkA": radius, "shrinkB": radius}
                ax.annotate("", (u, v), (x, y), arrowprops=style | {"connectionstyle": bend})
            else:
                ax.plot((x, u), (y, v), color=GREY, linewidth=0.5, zorder=1)
    fills = [FILLS[0] if name in omega.observed else "white" for name in places]
    ax.scatter(xs, ys, (2 * max(radius, 1)) ** 2, fills, edgecolors=INK, zorder=2)
    for name, (x, y) in places.items() if is_named else ():
        shown = literal(text(sp.Symbol(name)), 12)
        size = min(11, 2.9 * radius / max(len(shown), 2))
        ax.text(x, y, shown, ha="center", va="center", fontsize=size, zorder=3)
    pad = max(0, 4 - (max(xs) - min(xs))) / 2 + 0.6
    ax.set(xlim=(min(xs) - pad, max(xs) + pad), ylim=(min(ys) - 0.6, max(ys) + 0.6))
    ax.set_axis_off()

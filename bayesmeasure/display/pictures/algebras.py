"""A σ-algebra is drawn as its partition: outcomes that it cannot tell apart share a colour."""

from collections.abc import Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

import numpy as np

from bayesmeasure.core import LimitError
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.outcomes import Grid, listed_outcomes, outcome_names
from bayesmeasure.processes import Filtration
from bayesmeasure.spaces import SigmaAlgebra
from bayesmeasure.spaces.charted import Charted

#: A generator with more values than this on the grid is shown in bands of its level sets.
_MOST_LEVELS, _BANDS = 64, 12
_RGBA = np.array([[*bytes.fromhex(colour[1:]), 255] for colour in style.FILLS]) / 255


def _coloured(labels: np.ndarray) -> np.ndarray:
    """A colour for each label, and none for a negative one."""
    return _RGBA[labels % len(_RGBA)] * (labels >= 0)[..., None]


def _on_grid(G: SigmaAlgebra, grid: Grid) -> tuple[np.ndarray, bool]:
    """The atom of each outcome (−1 off the support), and whether level sets had to be gathered in bands."""
    columns, banded = [np.zeros(np.count_nonzero(grid.inside))], False
    for formula in G._values:
        values = grid.values(formula)[grid.inside]
        if not grid.is_discrete and len(np.unique(values)) > _MOST_LEVELS:
            cuts = np.nanquantile(values, np.linspace(0, 1, _BANDS + 1)[1:-1])
            values, banded = np.searchsorted(cuts, values), True
        columns.append(values)
    labels = np.full(grid.inside.shape, -1)
    labels[grid.inside] = np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)[1].ravel()
    return labels, banded


def _strips(ax: Any, rows: Sequence[np.ndarray], edges: np.ndarray) -> None:
    """One strip for each partition, from the top down, with a block for each run of one atom."""
    for n, labels in enumerate(rows):
        cuts = [0, *(np.flatnonzero(np.diff(labels)) + 1), len(labels)]
        runs = [(a, b) for a, b in pairwise(cuts) if labels[a] >= 0]
        spans = [(edges[a], edges[b] - edges[a]) for a, b in runs]
        colours = _coloured(labels[[a for a, _ in runs]])
        ax.broken_barh(
            spans, (n - 0.4, 0.8), facecolors=colours, edgecolor="white", linewidth=2 * (len(runs) < 70)
        )
    ax.set(xlim=edges[[0, -1]], ylim=(len(rows) - 0.5, -0.5))
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.tick_params(length=0)


def _edges(centres: np.ndarray) -> np.ndarray:
    half = np.diff(centres).min(initial=np.inf) / 2 if len(centres) > 1 else 0.5
    return np.concatenate([[centres[0] - half], (centres[1:] + centres[:-1]) / 2, [centres[-1] + half]])


def _as_strips(ax: Any, algebras: Sequence[SigmaAlgebra]) -> str:
    """Draw the strips, and say what lies along them."""
    omega = algebras[0]._outcomes
    if isinstance(omega, Charted):
        grid = Grid(omega, [formula for G in algebras for formula in G._values])
        if len(grid.at) > 1:
            raise LimitError(
                "A filtration is drawn on a finite space or a line. Draw its σ-algebras one by one."
            )
        rows, banded = zip(*(_on_grid(G, grid) for G in algebras), strict=True)
        _strips(ax, rows, _edges(grid.at[0]))
        return grid.names[0] + "  (each colour is a band of level sets)" * any(banded)
    shown = outcome_names(listed_outcomes(omega))
    labels = [G._algebra.in_order().labels for G in algebras]
    order = np.lexsort(labels[::-1])  # so that each atom is in one piece
    _strips(ax, [row[order] for row in labels], np.arange(len(order) + 1) - 0.5)
    style.name_ticks(ax.xaxis, range(len(order)), [shown[i] for i in order])
    return "outcome"


def _as_cells(ax: Any, G: SigmaAlgebra) -> None:
    """A finite space of pairs as a table, with each outcome's atom named by a letter."""
    outcomes, labels = listed_outcomes(G._outcomes), G._algebra.in_order().labels
    # A number could be mistaken for the value of the variable that generates the σ-algebra.
    marks = ascii_uppercase if G._algebra.count <= len(ascii_uppercase) else range(1, G._algebra.count + 1)
    xs, ys = (
        {value: i for i, value in enumerate(dict.fromkeys(side))} for side in zip(*outcomes, strict=True)
    )
    cells = np.full((len(ys), len(xs)), -1)
    for (x, y), atom in zip(outcomes, labels, strict=True):
        cells[ys[y], xs[x]] = atom
        if max(cells.shape) <= style.MOST_TICKS:
            ax.text(xs[x], ys[y], marks[atom], ha="center", va="center", color=style.INK, fontsize="small")
    ax.imshow(_coloured(cells), origin="lower", interpolation="nearest")
    for axis, side in ((ax.xaxis, xs), (ax.yaxis, ys)):
        style.name_ticks(axis, range(len(side)), list(map(str, side)))


def draw_algebra(G: SigmaAlgebra, ax: Any) -> None:
    omega = G._outcomes
    if not isinstance(omega, Charted):
        title = f"{G.name}: {G._algebra.count:,} atom{'s' * (G._algebra.count != 1)}"
        if len(omega.coordinates) == 2:
            _as_cells(ax, G)
            style.label(ax, title, *(name.text for name in omega.coordinate_names()))
            return
    elif len((grid := Grid(omega, G._values)).at) == 2:
        labels, banded = _on_grid(G, grid)
        ax.pcolormesh(_edges(grid.at[0][0]), _edges(grid.at[1][:, 0]), _coloured(labels), rasterized=True)
        ax.set_box_aspect(1)
        style.label(ax, G.name + ", in bands of its level sets" * banded, *grid.names)
        return
    else:
        title = G.name
    style.label(ax, title, _as_strips(ax, [G]))
    ax.set(yticks=[], box_aspect=0.2)


def draw_filtration(F: Filtration, ax: Any) -> None:
    style.label(ax, "A filtration: each row refines the one above", _as_strips(ax, list(F)))
    style.name_ticks(ax.yaxis, range(len(F)), [f"F[{n}]" for n in range(len(F))])

"""A random variable by its graph. E[X | G] is drawn over X: the two have equal areas on each atom of G."""

from typing import Any

import numpy as np

from bayesmeasure.core import MOST_PICTURED
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.measures import draw_together
from bayesmeasure.display.pictures.outcomes import Grid, evaluated, listed_outcomes, outcome_names
from bayesmeasure.display.pictures.plane import box_around
from bayesmeasure.display.pictures.profiles import Window, as_floats, draws, padded, require_numbers
from bayesmeasure.measures import Measure
from bayesmeasure.spaces import RandomVariable, SigmaAlgebra
from bayesmeasure.spaces.charted import Charted

_MOST_BARS = 100


def draw_variable(Z: RandomVariable, ax: Any) -> None:
    omega = Z._outcomes
    require_numbers(omega.measure._form)
    X, G = Z._average_of or (None, None)
    if len(Z._values) != 1:
        _law(ax, Z)
    elif not isinstance(omega, Charted):
        if omega.size > MOST_PICTURED or any(isinstance(value, str) for value in Z.values):  # type: ignore[attr-defined]
            _law(ax, Z)
        else:
            _steps(ax, Z, X, G)
    else:
        formulas = [*Z._values, *(X._values if X is not None else ())]
        used = len(omega.used(*formulas))
        if used > 1 and X is not None and G is not None and len(G._values) == 1:
            _regression(ax, omega, Z, X, G)
        elif used > 2:
            _law(ax, Z)
        else:
            _graph(ax, Grid(omega, formulas), Z, X)


def _law(ax: Any, Z: RandomVariable) -> None:
    law = Z.law()
    assert isinstance(law, Measure)
    draw_together(ax, [(law, style.BLUE, None)], f"The law of {Z.name}", "value")


def _floats(Z: RandomVariable) -> np.ndarray:
    return as_floats(Z.values, f"the values of {Z.name}")


def _steps(ax: Any, Z: RandomVariable, X: RandomVariable | None, G: SigmaAlgebra | None) -> None:
    """Each outcome is as wide as its probability, so that areas are integrals."""
    omega: Any = Z._outcomes
    shown, chances = outcome_names(listed_outcomes(omega)), np.exp(omega.table.log_weights())
    atoms = np.zeros(omega.size, int) if G is None else G._algebra.in_order().labels
    order = np.array([i for i in np.argsort(atoms, kind="stable") if chances[i] > 0])
    edges = np.concatenate([[0], np.cumsum(chances[order])])
    under = Z if X is None else X
    heights = _floats(under)[order]
    name = style.literal(under.name, 30)
    if len(order) <= _MOST_BARS:
        ax.bar(edges[:-1], heights, chances[order], align="edge", fc=style.FILLS[0], ec="white", label=name)
    else:
        ax.fill_between(edges, [*heights, 0], step="post", color=style.FILLS[0], linewidth=0, label=name)
    if X is not None:
        starts = np.flatnonzero(np.diff(atoms[order], prepend=-1))
        cuts = edges[[*starts, -1]]
        means = _floats(Z)[order][starts]
        ax.hlines(means, cuts[:-1], cuts[1:], style.ORANGE, linewidth=2.5, label=style.literal(Z.name, 40))
        if len(starts) <= 40:
            ax.vlines(cuts[1:-1], 0, 1, style.GREY, ":", linewidth=0.8, transform=ax.get_xaxis_transform())
        style.legend(ax)
    if len(order) <= style.MOST_TICKS:
        style.name_ticks(ax.xaxis, (edges[1:] + edges[:-1]) / 2, [shown[i] for i in order])
    ax.set_xlim(0, 1)
    grouped = "" if X is None else ", atom by atom"
    style.label(ax, Z.name, f"outcomes{grouped}, each as wide as its probability", "value")


def _broken_at_jumps(y: np.ndarray) -> np.ndarray:
    """The heights with a gap at each jump, which would otherwise be drawn as a steep line."""
    rise = np.abs(np.diff(y, prepend=y[0], append=y[-1]))
    beside = np.fmax(np.roll(rise, 1), np.roll(rise, -1))
    jumps = rise > 20 * beside + 1e-9 * np.nanmax(np.abs(y))
    # At a pole such as that of 1/x, one long step goes against the steps on both sides of it.
    slope = np.sign(np.diff(y, prepend=y[0], append=y[-1]))
    poles = (slope * np.roll(slope, 1) < 0) & (slope * np.roll(slope, -1) < 0) & (rise > beside)
    return np.where((jumps | poles)[:-1], np.nan, y)


def _without_poles(heights: list[np.ndarray]) -> Window | None:
    """The range of most of the heights, if the others would flatten them."""
    y = np.concatenate(heights)
    if not len(y := y[np.isfinite(y)]):
        return None
    low, high = np.quantile(y, [0.03, 0.97])
    return padded((low, high), 0.2) if 0 < 10 * (high - low) < np.ptp(y) else None


def _graph(ax: Any, grid: Grid, Z: RandomVariable, X: RandomVariable | None) -> None:
    if len(grid.at) == 2:
        mesh = ax.pcolormesh(*grid.at, grid.values(Z._values[0]), cmap="viridis", rasterized=True)
        ax.set_box_aspect(1)
        ax.figure.colorbar(mesh, cax=ax.inset_axes((1.04, 0, 0.05, 1)))
        style.label(ax, Z.name, *grid.names)
        return
    curves = [(Z, style.BLUE)] if X is None else [(X, style.BLUE), (Z, style.ORANGE)]
    heights = [grid.values(each._values[0]) for each, _ in curves]
    if not grid.is_discrete and (window := _without_poles(heights)) is not None:
        ax.set_ylim(window)
    for (each, colour), y in zip(curves, heights, strict=True):
        marks, y = ("o", y) if grid.is_discrete else ("-", _broken_at_jumps(y))
        ax.plot(
            grid.at[0], y, marks, color=colour, linewidth=2, markersize=4, label=style.literal(each.name, 40)
        )
    style.label(ax, Z.name, grid.names[0], "value")
    if X is not None:
        style.legend(ax)


def _regression(ax: Any, omega: Charted, Z: RandomVariable, X: RandomVariable, G: SigmaAlgebra) -> None:
    """Draws of (Y, X) for the generator Y of G, with the curve of their means."""
    formulas = (*G._values, *X._values, *Z._values)
    used = [i for i, x in enumerate(omega.coordinates) if x in omega.used(*formulas)]
    coordinates = [omega.coordinates[i] for i in used]
    sample = as_floats(draws(omega.measure, 800)[:, used], "the coordinates")
    y, x, z = (evaluated(omega, formula, coordinates, list(sample.T)) for formula in formulas)
    order = np.argsort(y)
    ax.plot(
        y, x, ".", color=style.BLUE, alpha=0.3, markersize=4, label=style.literal(f"draws of {X.name}", 36)
    )
    marks = "o" if len(np.unique(y)) < len(y) / 4 else "-"
    ax.plot(y[order], z[order], marks, color=style.ORANGE, linewidth=2.2, label=style.literal(Z.name, 40))
    across, up = box_around(np.stack([y, x], axis=1))
    ax.set(xlim=across, ylim=up)
    generator = G.name.removeprefix("σ(").removesuffix(")") if G.name.startswith("σ(") else G.name
    style.label(ax, Z.name, generator, "value")
    style.legend(ax)

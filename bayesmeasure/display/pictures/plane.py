"""Measures on the plane: contours for a density, discs for atoms, and draws for mass on a curve."""

from typing import Any

import numpy as np

from bayesmeasure.answers import is_finite
from bayesmeasure.core import LimitError
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.profiles import Window, as_floats, draws, padded, require_numbers
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import Form, Kind, Pieces
from bayesmeasure.symbolic import Pending

_SHARES = (0.95, 0.8, 0.5)
_MOST_DISCS = 5000
_BOTH = "both coordinates, unless the measure is finitely many points"


def box_around(sample: np.ndarray) -> list[Window]:
    """A box for nearly all of the draws, but not for the stragglers of a heavy tail."""
    low, q1, q3, high = np.quantile(as_floats(sample, _BOTH), [0.002, 0.25, 0.75, 0.998], axis=0)
    reach = np.where(q3 > q1, 7 * (q3 - q1), np.inf)
    return [
        padded(side, 0.08)
        for side in zip(np.maximum(low, q1 - reach), np.minimum(high, q3 + reach), strict=True)
    ]


def has_density(form: Form) -> bool:
    return all(sheet.kinds == ("lebesgue", "lebesgue") for sheet in form.sheets)


def contours(ax: Any, mu: Measure, box: list[Window], colour: str, name: str, fill: bool) -> None:
    """The smallest regions that hold the `_SHARES` of the mass."""
    slow = any(
        len(s.fibre.variables) or any(p.free_symbols for p in s.fibre.weight.atoms(Pending))
        for s in mu._form.sheets
    )
    x, y = np.meshgrid(*(np.linspace(*side, 30 if slow else 160) for side in box))
    logs = mu.log_density(np.stack([x, y], axis=-1))
    seen = mu.log_density(draws(mu, 300 if slow else 4000))
    top = np.quantile(seen, 0.99)
    z = np.exp(np.minimum(logs - top, 3))
    # The margin lets a flat density, whose three levels coincide, show its support.
    levels = np.unique(np.exp(np.quantile(seen, 1 - np.array(_SHARES)) - top).round(9)) * (1 - 1e-6)
    if fill:
        for level in levels:
            ax.contourf(x, y, z, [level, 99], colors=colour, alpha=0.18)
    if z.min() < levels.max() and levels.min() < z.max():
        ax.contour(x, y, z, levels, colors=colour, linewidths=1.2)
    shares = "50, 80 and 95% of the mass" if len(levels) == len(_SHARES) else "level sets"
    ax.plot([], [], color=colour, label=f"{name}: {shares}" if name else shares)


def _places(values: np.ndarray, axis: Any) -> np.ndarray:
    """Numbers as they are, and labels at 0, 1, 2, … with their names along the axis."""
    if values.dtype != object or not any(isinstance(value, str) for value in values):
        if not (values.astype(float) % 1).any():
            axis.get_major_locator().set_params(integer=True)
        return values.astype(float)
    order = {value: i for i, value in enumerate(dict.fromkeys(values))}
    style.name_ticks(axis, range(len(order)), list(map(str, order)))
    return np.array([order[value] for value in values], dtype=float)


def _discs(ax: Any, mu: Measure, colour: str, name: str) -> None:
    form = mu._form
    if form.size is not None and form.size <= _MOST_DISCS:
        table = mu._table.positive()  # type: ignore[union-attr]
        atoms, masses = np.array(table.keys(), dtype=object), np.exp(table.log_weights())
    else:
        atoms = np.unique(draws(mu, _MOST_DISCS), axis=0)
        masses = mu.density(atoms)
    x, y = _places(atoms[:, 0], ax.xaxis), _places(atoms[:, 1], ax.yaxis)
    across = max(len(set(x)), len(set(y)), 6)
    shown = f"{name or 'atoms'}: area ∝ mass, the largest {masses.max():.3g}"
    ax.scatter(x, y, (130 / across) ** 2 * masses / masses.max(), colour, linewidths=0, label=shown, zorder=3)
    ax.margins(0.6 / across)


def draw_on_plane(ax: Any, mu: Measure, colour: str = style.BLUE, name: str = "") -> list[Window] | None:
    """Each kind of part in its own way. Returns the box that it chose, if it chose one."""
    form = mu._form
    require_numbers(form)
    if not is_finite(form.mass):
        raise LimitError("On the plane only a finite measure is drawn. Restrict this one to a bounded set.")
    if form.size is not None:
        _discs(ax, mu, colour, name)
        return None
    groups: dict[Kind, list[Any]] = {}
    for sheet in form.sheets:
        kind = sheet.kinds[0] if len(set(sheet.kinds)) == 1 else "cantor"  # mass on a curve is singular too
        groups.setdefault(kind, []).append(sheet.unfolded())
    box = None if list(groups) == ["pinned"] else box_around(draws(mu))
    for kind, pieces in groups.items():
        part = mu if len(groups) == 1 else Measure._of(Pieces(pieces, 2, inexact=True))
        if kind == "pinned":
            _discs(ax, part, colour, name)
        elif kind == "lebesgue":
            contours(ax, part, box_around(draws(part)), colour, name, fill=True)
        else:
            sample = as_floats(draws(part, 1000), _BOTH)
            shown = f"{name or 'mass on a set of area 0'}: 1,000 draws"
            shade = style.ORANGE if len(groups) > 1 else colour
            ax.plot(*sample.T, ".", color=shade, markersize=3, alpha=0.4, label=shown)
    if box is not None:
        ax.set(xlim=box[0], ylim=box[1])
    return box

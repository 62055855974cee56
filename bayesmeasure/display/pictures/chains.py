"""Sample paths of a chain or of an infinite sequence, and the graph of a finite chain."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import LimitError, MeasureError
from bayesmeasure.display.pictures import style
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.kernels.markov.transitions import has_mass_one
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.terms import Power
from bayesmeasure.processes import Trajectory
from bayesmeasure.processes.paths import Paths
from bayesmeasure.spaces import RandomVariable
from bayesmeasure.spaces.charted import evaluated
from bayesmeasure.symbolic import Entry, by_extremes, exact, is_number, written_out

#: The paths in a picture, and the entries of each if it has no end.
_PATHS, _ENTRIES = 4, 60
#: The states of a graph that can be told apart, and those whose edges have room for their weights.
_MOST_STATES, _MOST_LABELLED = 40, 10


def picture_of_chain(obj: Any) -> Callable[[Any], None] | None:
    """The function that draws a chain, an infinite sequence or a finite Markov kernel. None for the rest."""
    if isinstance(obj, Kernel):
        return partial(draw_graph, obj) if _stays_in_its_states(obj) else None
    if isinstance(obj, Measure) and (
        isinstance(form := obj._form, Trajectory) or (isinstance(form, Power) and form.count is sp.oo)
    ):
        return partial(draw_paths, _drawn(form), style.title_of(obj, "Sample paths"))
    if (
        isinstance(obj, RandomVariable)
        and obj._vector is not None
        and (obj._length is sp.oo or isinstance(obj._outcomes, Paths))
    ):
        return partial(draw_paths, _paths_of(obj), f"Sample paths of {obj.name}")
    return None


def _stays_in_its_states(K: Kernel) -> bool:
    if (
        K._points is None
        or len(K._points) < 2
        or not (K._function.is_table or len(K._points) <= _MOST_STATES)
    ):
        return K._matrix is not None
    states, rows = points.Index(K._points), (K(state)._form for state in K._points)
    return all(
        row.size is not None
        and has_mass_one(row)
        and None not in map(states.find, row.table.positive().keys())
        for row in rows
    )


def _drawn(form: Any, length: int | None = None) -> list[list[Any]]:
    """Some paths, each a list of states. They are the same at each call."""
    if isinstance(form, Trajectory):
        count = sp.Integer(length or (form.length if form.length.is_Integer else _ENTRIES))
        cut: Any = Trajectory(form.initial, form.kernel, count, form.conditions)
    else:
        cut = Power(form.factor, count := sp.Integer(length or _ENTRIES), form.columns)
    rows = Measure._of(cut).sample(_PATHS, rng=0).reshape(_PATHS, int(count), -1)
    return [[points.key(state) for state in path] for path in rows.tolist()]


def _paths_of(X: RandomVariable) -> list[list[Any]]:
    omega: Any = X._outcomes
    count = int(X._length) if X._length.is_Integer else _ENTRIES
    terms = sp.Tuple(*(by_extremes(written_out(X._vector.at(t))) for t in range(count)))  # type: ignore[union-attr]
    entries = terms.atoms(Entry)
    sources = (
        {omega.course.bases: omega.course.chain}
        if hasattr(omega, "course")
        else {(b,): p.power for b, p in omega.design.plates.items() if terms.has(b)}
    )
    if len(sources) != 1 or not all(entry.index.is_Integer for entry in entries):
        raise MeasureError(
            "Sample paths are drawn for a function of one sequence, at times that are numbers."
        )
    ((bases, form),) = sources.items()
    paths = []
    for path in _drawn(form, max(int(entry.index) for entry in entries) + 1):
        values = {
            Entry(b, t): x
            for t, state in enumerate(path)
            for b, x in zip(bases, points.coordinates(state), strict=True)
        }
        paths.append(
            [points.key(tuple(v) if isinstance(v, sp.Tuple) else v) for v in evaluated(terms, values)]
        )
    return paths


def _name(state: Any) -> str:
    return state if isinstance(state, str) else Notation(False, True).point(points.coordinates(state))


def draw_paths(paths: list[list[Any]], title: str, ax: Any) -> None:
    states = list(dict.fromkeys(state for path in paths for state in path))
    if all(isinstance(s, tuple) and len(s) == 2 and all(map(is_number, s)) for s in states):
        for path, colour in zip(paths, style.SERIES, strict=False):
            ax.plot(*np.array(path, float).T, color=colour, linewidth=1, marker="o", markevery=[-1])
        style.label(ax, title, "first coordinate", "second coordinate")
        return
    is_named = not all(map(is_number, states))
    for k, (path, colour) in enumerate(zip(paths[:2] if is_named else paths, style.SERIES, strict=False)):
        # Paths among a few named states are set slightly apart, or they would hide each other.
        heights = [states.index(s) + 0.04 * (k - len(paths) / 2) if is_named else float(s) for s in path]
        ax.plot(heights, color=colour, linewidth=1, drawstyle="steps-post" if is_named else "default")
    if is_named:
        style.name_ticks(ax.yaxis, range(len(states)), list(map(_name, states)))
    style.label(ax, title, "n", "state")


def draw_graph(K: Kernel, ax: Any) -> None:
    states: Any = K._points
    if len(states) > _MOST_STATES:
        raise LimitError(f"A graph is drawn with at most {_MOST_STATES} states. Choose some rows with at=.")
    angles = np.pi - 2 * np.pi * np.arange(len(states)) / len(states)
    places, index = np.column_stack([np.cos(angles), np.sin(angles)]), points.Index(states)
    disc = {"boxstyle": "circle,pad=0.4", "facecolor": style.FILLS[0], "edgecolor": style.INK}
    nodes = [
        ax.text(*place, style.literal(_name(state), 10), ha="center", va="center", bbox=disc, zorder=3)
        for state, place in zip(states, places, strict=True)
    ]
    for i, state in enumerate(states):
        table = (row := K(state)._form).table.positive()
        for target, weight in zip(table.keys(), table.weights_list(), strict=True):
            a, b = places[i], places[j := index.find(target)]
            if i == j:
                turn = np.linspace(0, 2 * np.pi, 50)
                ax.plot(
                    1.3 * a[0] + 0.22 * np.cos(turn),
                    1.3 * a[1] + 0.22 * np.sin(turn),
                    color=style.GREY,
                    linewidth=1,
                )
                middle = 1.56 * a
            else:
                ends = {"patchA": nodes[i].get_bbox_patch(), "patchB": nodes[j].get_bbox_patch()}  # type: ignore[index]
                arrow = {"arrowstyle": "-|>", "color": style.GREY, "connectionstyle": "arc3,rad=0.2", **ends}
                ax.annotate("", b, a, arrowprops=arrow, zorder=4)
                middle = 0.6 * a + 0.4 * b + 0.096 * np.array([b[1] - a[1], a[0] - b[0]])
            if len(states) <= _MOST_LABELLED:
                shown = style.literal(Notation(False, row.inexact).value(exact(weight)), 12)
                ground = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                ax.text(*middle, shown, ha="center", va="center", fontsize="small", bbox=ground, zorder=5)
    height = 1.7 if len(states) > 2 else 0.45
    ax.set(xlim=(-1.7, 1.7), ylim=(-height, height), aspect="equal")
    ax.set_axis_off()
    ax.set_title(f"A Markov kernel on {len(states)} states", fontsize="medium")

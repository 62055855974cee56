"""A Dirichlet process by some of its draws, each a staircase around the mean distribution function."""

from typing import Any

import numpy as np

from bayesmeasure.bayes import Model
from bayesmeasure.core import LimitError
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.profiles import padded, require_numbers
from bayesmeasure.nonparametric import DirichletProcess, broken_sticks

_DRAWS = 20


def draw_realisations(obj: Any, x: Any, ax: Any) -> None:
    """A process, or the prior of a model, beside its posterior if there are data."""
    prior: Any = obj.prior if isinstance(obj, Model) else obj
    named: list[tuple[Any, str, str]] = [(prior, style.BLUE, "")]
    if x is not None:
        named = [(prior, style.GREY, "prior "), (obj.posterior(x), style.ORANGE, "posterior ")]
    require_numbers(base := prior._base._form)
    if base.dimension != 1:
        raise LimitError(f"A random measure is drawn on the line, not in {base.dimension} coordinates.")
    rng = np.random.default_rng(0)
    sticks = [broken_sticks(process._base._form, _DRAWS, rng) for process, _, _ in named]
    seen = np.concatenate([places[:, 0] for each in sticks for places, _ in each])
    if seen.dtype.kind in "OU" and any(isinstance(point, str) for point in seen):
        labels = list(dict.fromkeys(seen))
        for each, (process, colour, name) in zip(sticks, named, strict=True):
            _draw_shares(ax, process, each, labels, colour, name)
    else:
        window = padded(tuple(np.quantile(seen.astype(float), [0.005, 0.995])), 0.08)
        for each, (process, colour, name) in zip(sticks, named, strict=True):
            _draw_staircases(ax, process, each, window, colour, name)
    style.label(ax, style.title_of(named[-1][0], "Draws from a Dirichlet process"), "x")
    style.legend(ax)


def _draw_staircases(
    ax: Any, process: DirichletProcess, sticks: Any, window: tuple[float, float], colour: str, name: str
) -> None:
    for i, (places, weights) in enumerate(sticks):
        order = np.argsort(points := places[:, 0].astype(float))
        steps = np.concatenate(
            [[min(window[0], points.min())], points[order], [max(window[1], points.max())]]
        )
        heights = np.concatenate([[0], np.cumsum(weights[order]), [1]])
        label = None if i else f"{name}draws"
        ax.step(steps, heights, where="post", color=colour, alpha=0.35, linewidth=0.8, label=label)
    grid = np.linspace(*window, 400)
    ax.plot(grid, process.mean().cdf(grid), color=colour, linewidth=2.2, label=f"{name}mean")
    ax.set(xlim=window, ylabel="distribution function")


def _draw_shares(
    ax: Any, process: DirichletProcess, sticks: Any, labels: list[Any], colour: str, name: str
) -> None:
    for i, (places, weights) in enumerate(sticks):
        shares = [weights[places[:, 0] == label].sum() for label in labels]
        ax.plot(shares, ".-", color=colour, alpha=0.35, linewidth=0.8, label=None if i else f"{name}draws")
    mean = process.mean()
    ax.plot(
        [float(mean({label})) for label in labels], "o-", color=colour, linewidth=2.2, label=f"{name}mean"
    )
    style.name_ticks(ax.xaxis, np.arange(len(labels)), list(map(str, labels)))
    ax.set_ylabel("mass")

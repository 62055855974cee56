"""A law of three shares that add up to 1, on a triangle whose corners are where one share is all."""

from typing import Any

import numpy as np

from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.profiles import draws, require_numbers
from bayesmeasure.measures import Measure
from bayesmeasure.measures.families.multivariate import Dirichlet
from bayesmeasure.measures.operations import terms_of

_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
_SHARES = np.array([0.95, 0.8, 0.5])
#: The number of steps along a side of the grid, and of the draws that add points where the mass is.
_STEPS, _DRAWS = 90, 4000


def is_on_triangle(mu: Measure) -> bool:
    """Whether it is a Dirichlet law of three shares, or a mixture of such laws."""
    laws = (part.law for _, part in terms_of(mu._form))
    return mu.dimension == 3 and all(law is not None and law.family is Dirichlet for law in laws)


def draw_on_triangle(mu: Measure, ax: Any) -> None:
    """The smallest regions that hold the `_SHARES` of the mass."""
    require_numbers(mu._form)
    steps = np.array([(i, j, _STEPS - i - j) for i in range(_STEPS + 1) for j in range(_STEPS + 1 - i)])
    shares = np.clip(np.concatenate([draws(mu, _DRAWS), steps / _STEPS]), 1e-9, None)  # a side may be a pole
    shares /= shares.sum(axis=1, keepdims=True)
    logs = mu.marginal(0, 1).log_density(shares[:, :2])
    top = np.quantile(logs[:_DRAWS], 0.99)
    heights = np.exp(np.clip(logs - top, -50, 3))
    # The margin lets a flat density, whose three levels coincide, fill the triangle.
    levels = np.unique(np.quantile(heights[:_DRAWS], 1 - _SHARES).round(9)) * (1 - 1e-6)
    places, kept = np.unique((shares @ _CORNERS).round(7), axis=0, return_index=True)
    for level in levels:
        ax.tricontourf(*places.T, heights[kept], [level, 99], colors=style.BLUE, alpha=0.18)
    if heights.min() < levels.max() and levels.min() < heights.max():
        ax.tricontour(*places.T, heights[kept], levels, colors=style.BLUE, linewidths=1.2)
    ax.plot(
        [], [], color=style.BLUE, label="50, 80 and 95% of the mass" if len(levels) == 3 else "level sets"
    )
    ax.plot(*_CORNERS[[0, 1, 2, 0]].T, color=style.INK, linewidth=1)
    for name, corner, shift in zip(("x₁", "x₂", "x₃"), _CORNERS, (-12, -12, 5), strict=True):
        ax.annotate(f"{name} = 1", corner, (0, shift), textcoords="offset points", ha="center")
    ax.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.08, 0.95))
    style.label(ax, style.title_of(mu, "A law of three shares"))
    ax.set_axis_off()
    style.legend(ax)

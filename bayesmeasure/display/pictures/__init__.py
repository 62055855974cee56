"""Pictures of measures, kernels, models, σ-algebras and random variables. Matplotlib is loaded on demand."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.bayes import Model
from bayesmeasure.display.pictures.algebras import draw_algebra, draw_filtration
from bayesmeasure.display.pictures.bayes import draw_evidence, draw_update
from bayesmeasure.display.pictures.chains import picture_of_chain
from bayesmeasure.display.pictures.graphs import draw_graph
from bayesmeasure.display.pictures.measures import draw_kernel, draw_measure
from bayesmeasure.display.pictures.random_measures import draw_realisations
from bayesmeasure.display.pictures.regions import draw_with_set
from bayesmeasure.display.pictures.signed import draw_signed
from bayesmeasure.display.pictures.simplex import draw_on_triangle, is_on_triangle
from bayesmeasure.display.pictures.variables import draw_variable
from bayesmeasure.measures import Measure, SignedMeasure
from bayesmeasure.measures.interop.conversion import as_kernel, as_measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.nonparametric import DirichletProcess
from bayesmeasure.processes import Filtration
from bayesmeasure.spaces import Event, ProbabilitySpace, RandomVariable, SigmaAlgebra

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(
    obj: object, x: object = None, ax: "Axes | None" = None, *, at: Iterable[object] | None = None
) -> "Axes":
    """Draw a measure, kernel, model, σ-algebra, filtration, event or random variable.

    ========================  ===============================================================
    Object                    Picture
    ========================  ===============================================================
    measure on the line       density as a curve and atoms as stems, each on its own scale;
                              with a Cantor part, the distribution function
    measure on the plane      contours that hold 50, 80 and 95% of the mass; discs for atoms
    measure with a set `x`    the same, with the set shaded, as in ``plot(mu, mu.hpd(0.9))``
    Dirichlet process         the distribution functions of some draws, and their mean
    Dirichlet law of 3 parts  the same contours, on a triangle
    signed measure            its two parts above and below the axis, over their Hahn sets
    kernel                    its measures at a few points
    finite Markov kernel      its graph, with the probability of each step
    chain, infinite sequence  a few sample paths
    model with data `x`       prior, likelihood and posterior
    model                     m(x), with C₀ and C∞ marked
    space from `joint`        its graph, with plates around vectors and data shaded
    σ-algebra, filtration     the partition, and how it refines
    random variable, event    its graph; E[X | G] is drawn over X
    ========================  ===============================================================

    Parameters
    ----------
    obj : object
    x : point or set, optional
        The data, for a model. For a measure on the line, a set to mark.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    at : sequence, optional
        For a kernel, the points at which to draw it.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> model = bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))
    >>> ax = bm.plot(model, 7)
    >>> ax.get_legend_handles_labels()[1]
    ['prior: Beta(2, 3)', 'posterior: Beta(9, 6)', 'likelihood (rescaled)']
    """
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            'Pictures need Matplotlib, which the "plot" extra installs: pip install ".[plot]" in the '
            "bayesmeasure directory."
        ) from error
    if ax is None and isinstance(x, pyplot.Axes):
        x, ax = None, x
    draw = _picture(obj, x, at)
    if ax is not None:
        if not isinstance(ax, pyplot.Axes):
            raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
        draw(ax)
        return ax
    figure, ax = pyplot.subplots(figsize=(6.4, 3.8), layout="constrained")
    try:
        draw(ax)
    except BaseException:
        pyplot.close(figure)  # or a notebook would show it, empty, under the error
        raise
    return ax


def _picture(obj: Any, x: Any, at: Any) -> "Callable[[Axes], None]":
    """The function that draws the object on some axes."""
    if isinstance(obj, Mapping | FunctionType):
        obj = as_kernel(obj)
    if isinstance(obj, Measure) and isinstance(x, sp.Set | set | frozenset) and at is None:
        return partial(draw_with_set, obj, x)
    if x is not None and not isinstance(obj, Model):
        raise TypeError("Only a model is drawn with data, as in plot(model, x).")
    if at is not None and not isinstance(obj, Kernel):
        raise TypeError("at= lists the points at which to draw a kernel.")
    if isinstance(obj.prior if isinstance(obj, Model) else obj, DirichletProcess):
        return partial(draw_realisations, obj, x)
    if isinstance(obj, Model):
        return partial(draw_evidence, obj) if x is None else partial(draw_update, obj, x)
    if at is None and (draw := picture_of_chain(obj)) is not None:
        return draw
    if isinstance(obj, Kernel):
        return partial(draw_kernel, obj, at)
    if isinstance(obj, ProbabilitySpace):
        return partial(draw_graph, obj)
    if isinstance(obj, SigmaAlgebra):
        return partial(draw_algebra, obj)
    if isinstance(obj, Filtration):
        return partial(draw_filtration, obj)
    if isinstance(obj, RandomVariable | Event):
        return partial(draw_variable, obj.indicator if isinstance(obj, Event) else obj)
    if isinstance(obj, SignedMeasure):
        return partial(draw_signed, obj)
    try:
        mu = as_measure(obj)
        return partial(draw_on_triangle if is_on_triangle(mu) else draw_measure, mu)
    except TypeError:
        raise TypeError(
            "plot draws a measure, kernel, model, σ-algebra, filtration, event or random variable, "
            f"not {type(obj).__name__}."
        ) from None

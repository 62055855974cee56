"""The questions that only a probability measure answers: moments, quantiles, the mode and draws."""

from numbers import Integral
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.algebra import fold
from bayesmeasure.calculus.constraints import between
from bayesmeasure.calculus.numbers import Estimate, Estimates, exact, has_float, is_number
from bayesmeasure.calculus.results import present, sign
from bayesmeasure.callables import note
from bayesmeasure.errors import LimitError, MeasureError, NotDominatedError
from bayesmeasure.measures import (
    comparison,
    containers,
    cumulative,
    modes,
    moments,
    points,
    quantiles,
    sampling,
)
from bayesmeasure.measures.base import Wrapped
from bayesmeasure.measures.forms import MOST_COORDINATES, Form, Power, Product
from bayesmeasure.measures.images import marginal

#: The most numbers that one call of `sample` returns.
MOST_DRAWN = 10**8


class Summaries(Wrapped):
    """The part of `Measure` that is for probability measures."""

    def _probability(self, question: str, *, on_line: bool = False, numeric: bool = False) -> Form:
        form = self._form
        moments.require_probability(form, question)
        if on_line and form.dimension != 1:
            raise MeasureError(
                f"{question} is for measures on the line, and this one has {form.dimension} "
                "coordinates. Take a marginal first."
            )
        if not isinstance(form.dimension, int) or (
            form.dimension > MOST_COORDINATES and question != "sample"
        ):
            raise LimitError(
                f"{question} is limited to {MOST_COORDINATES:,} coordinates. Take a marginal first."
            )
        if numeric and form.parameters:
            raise MeasureError(f"{question} needs numbers for {form.parameters}; use subs.")
        return form

    def _each_coordinate(self, question: str, answer: Any) -> Any:
        form = self._probability(question)
        results = tuple(answer(marginal(form, [i])) for i in range(form.dimension))
        return results[0] if form.dimension == 1 else results

    def mean(self) -> Any:
        """∫ x dμ; a tuple on a product space.

        Examples
        --------
        >>> bm.Beta(2, 3).mean(), bm.Pareto(1, 1).mean()
        (2/5, oo)
        """
        return self.moment(1)

    def moment(self, k: Any) -> Any:
        """The raw moment ∫ xᵏ dμ; a tuple on a product space.

        Examples
        --------
        >>> bm.Normal(0, 1).moment(4)
        3
        """
        order = exact(k, "k")
        return self._each_coordinate(
            "A moment", lambda line: present(moments.moment(line, order), line.inexact or has_float(k))
        )

    def variance(self) -> Any:
        """∫ (x − mean)² dμ; a tuple on a product space.

        Examples
        --------
        >>> bm.Uniform(0, 1).variance()
        1/12
        """
        return self._each_coordinate(
            "The variance", lambda line: present(moments.covariance(line, 0, 0), line.inexact)
        )

    def covariance(self) -> Any:
        """The covariance matrix, indexed ``[i, j]``: a SymPy matrix if it is exact, and otherwise an array.

        Examples
        --------
        >>> bm.MultivariateNormal([0, 0], [[2, 1], [1, 3]]).covariance()[0, 1]
        1
        """
        form = self._probability("The covariance")
        size = form.dimension
        known = form.law.params.get("cov") if form.law else None
        if isinstance(form, Product | Power) and len(form.factors) == size > 1:
            variances = self.variance()
            if all(type(v) is float for v in variances):
                return np.diag(variances)
            if all(isinstance(v, sp.Basic) and not v.has(sp.oo, sp.nan) for v in variances):
                return sp.ImmutableSparseMatrix(size, size, {(i, i): v for i, v in enumerate(variances)})
        entries = np.empty((size, size), dtype=object)
        for i, j in zip(*np.triu_indices(size), strict=True):
            value = known[i][j] if known else moments.covariance(form, int(i), int(j))
            entries[i, j] = entries[j, i] = present(value, form.inexact)
        if all(isinstance(entry, sp.Basic) for entry in entries.flat):
            return sp.ImmutableMatrix(entries)
        if not all(isinstance(entry, float) or entry.is_Number for entry in entries.flat):
            return entries
        result = entries.astype(float).view(Estimates)
        if any(isinstance(entry, Estimate) for entry in entries.flat):
            result.error = np.vectorize(lambda entry: getattr(entry, "error", 0.0))(entries)
            result.sampled = any(getattr(entry, "sampled", False) for entry in entries.flat)
        return np.asarray(result) if result.error is None else result

    def cdf(self, x: Any) -> Any:
        """μ(−∞, x], at a number, a symbol or an array.

        Examples
        --------
        >>> bm.Exponential(1).cdf(2)
        1 - exp(-2)
        """
        form = self._probability("cdf", on_line=True, numeric=points.is_sequence(x))
        if not points.is_sequence(x):
            return present(cumulative.cdf(form, exact(x, "x")), form.inexact or has_float(x))
        if np.isnan(array := _floats(x, "x")).any():
            raise MeasureError("x must not be NaN.")
        return cumulative.cdf_on_floats(form, array)

    def quantile(self, q: Any) -> Any:
        """inf{x : F(x) ≥ q}, at a number or an array. At 0 it is the lower end of the support.

        Examples
        --------
        >>> bm.Exponential(1).quantile(sp.Rational(1, 2))
        log(2)
        """
        form = self._probability("quantile", on_line=True, numeric=points.is_sequence(q))
        if points.is_sequence(q):
            return quantiles.quantile_on_floats(form, _floats(q, "q"))
        note(between(0, level := exact(q, "q"), 1))
        return quantiles.quantile(form, level, form.inexact or has_float(q))

    def median(self) -> Any:
        """The quantile at 1/2."""
        return self.quantile(sp.S.Half)

    def interval(self, level: Any) -> tuple[Any, Any]:
        """The equal-tailed interval ``(low, high)`` with probability `level`.

        Examples
        --------
        >>> bm.Uniform(0, 1).interval(sp.Rational(9, 10))
        (1/20, 19/20)
        """
        form, p = self._probability("interval", on_line=True), exact(level, "level")
        if not p.free_symbols and (p.is_infinite or sign(p) < 0 or sign(1 - p) < 0):
            raise MeasureError(f"level must lie in [0, 1], not {level}.")
        low, high = (
            quantiles.quantile(form, fold((1 + side * p) / 2), form.inexact or has_float(level))
            for side in (-1, 1)
        )
        return low, high

    def mode(self, base: Any = None) -> Any:
        """The point where the density against `base` is largest. Of several such points, one is returned.

        Examples
        --------
        >>> bm.Beta(3, 5).mode()
        1/3
        """
        if base is not None:
            if not isinstance(base, Wrapped):
                raise TypeError(f"base must be a measure, not {base!r}.")
            if not (verdict := comparison.absolutely_continuous(self._form, base._form)):
                raise NotDominatedError("The measure has no density against this base.", verdict.witness)
        return modes.mode(self._form, None if base is None else base._form)

    def sample(self, n: int, rng: Any = None) -> np.ndarray:
        """n independent draws, one row each on a product space. `rng` is a seed or generator, as in SciPy.

        Examples
        --------
        >>> (bm.Normal(0, 1) ** 3).sample(5, rng=0).shape
        (5, 3)
        """
        if not isinstance(n, Integral) or isinstance(n, bool):
            raise TypeError(f"n must be an integer, not {n!r}.")
        if n < 0:
            raise MeasureError(f"n must not be negative, but n = {n}.")
        form = self._probability("sample", numeric=True)
        if int(n) * form.dimension > MOST_DRAWN:
            raise LimitError(f"One call of sample is limited to {MOST_DRAWN:,} numbers.")
        rows = sampling.draws(form, int(n), np.random.default_rng(rng))
        return rows[:, 0] if form.dimension == 1 else rows


def _floats(values: Any, name: str) -> np.ndarray:
    array = containers.as_array(values if containers.is_array(values) else np.array(list(values)), name)
    if array.dtype.kind not in "biuf" and not all(map(is_number, array.flat)):
        raise TypeError(f"{name} must hold numbers.")
    return array.astype(float)

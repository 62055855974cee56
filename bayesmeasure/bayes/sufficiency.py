"""T is sufficient if the posterior given X = x depends on x only through T(x), for almost every x.

A factorisation of the likelihood proves it, and so does a look at every outcome of finite data.
Two data with one value of T and different posteriors refute it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.bayes import factorisation, instances
from bayesmeasure.bayes.instances import Draw
from bayesmeasure.bayes.level_sets import companions
from bayesmeasure.bayes.model import Model
from bayesmeasure.calculus.nodes import Label
from bayesmeasure.calculus.numbers import is_number
from bayesmeasure.calculus.probing import tolerating
from bayesmeasure.errors import LimitError, NullSetError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.applying import as_point
from bayesmeasure.measures.forms import MOST_COORDINATES
from bayesmeasure.measures.functions import Function, granted
from bayesmeasure.measures.integration import stand_ins
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.tracing import Untraceable
from bayesmeasure.verdict import Verdict, all_of

#: Finite data are gone through one by one up to this many outcomes.
MOST_OUTCOMES = 1100
#: Data with nearly one value of T are found numerically, so their posteriors agree only this far.
TOLERANCE = 1e-6
_DRAWS = 5
_SIZES = (2, 3, 4)


def is_sufficient(statistic: Any, model: Model) -> Verdict:
    """Whether the posterior depends on the data only through a statistic, almost surely.

    Parameters
    ----------
    statistic : callable
        A function of the data, whose value is a number, a label or a tuple of these.
    model : Model

    Returns
    -------
    Verdict
        If refuted, the witness is two data with one value of the statistic and different
        posteriors. For a symbolic number of observations it is tried on 2, 3 and 4 of them.

    Examples
    --------
    >>> model = bm.Model(bm.Gamma(2, rate=1), lambda rate: bm.Poisson(rate) ** 100)
    >>> bm.is_sufficient(lambda x: sum(x), model).status
    'proved'
    >>> tosses = bm.Model(bm.Beta(2, 3), lambda theta: bm.Bernoulli(theta) ** 2)
    >>> bm.is_sufficient(lambda x: x[0], tosses).witness
    ((0, 0), (0, 1))
    """
    if not isinstance(model, Model):
        raise TypeError(f"is_sufficient takes a statistic and a bm.Model, not {type(model).__name__}.")
    T = Function(statistic, "The statistic")
    try:
        if isinstance(model._likelihood.dimension, int):
            found = (route(T, model) for route in (_by_factorisation, _by_enumeration, _by_pairs))
            return next(verdict for verdict in found if verdict is not None)
        return _by_sizes(T, model)
    except (UndecidedError, LimitError) as error:
        return Verdict("undecided", str(error))


class _OnFew:
    """A statistic of a symbolic number of observations, on a given number of them."""

    def __init__(self, T: Function, values: dict[sp.Symbol, sp.Expr]) -> None:
        self.T, self.values = T, values

    def __call__(self, *x: Any) -> Any:
        try:
            result = self.T.function(*self.T.arguments(x))
        except TypeError:  # it indexes the data by a symbol, as in sp.Sum(x[i], (i, 0, n - 1))
            data = sp.IndexedBase("x")
            result = sp.Tuple(*points.flatten(self.T.function(data))).subs(self.values).doit()
            return tuple(result.xreplace({data[i]: sp.S(entry) for i, entry in enumerate(x)}))
        return tuple(e.subs(self.values) if isinstance(e, sp.Basic) else e for e in points.flatten(result))


def _by_sizes(T: Function, model: Model) -> Verdict:
    steps = {}
    for values in instances.sizes(model, _SIZES):
        name = ", ".join(f"{symbol} = {count}" for symbol, count in values.items())
        steps[name] = is_sufficient(_OnFew(T, values), instances.with_values(model, values))
    verdict = all_of(steps, "It is sufficient for the numbers of observations tried.")
    return replace(verdict, status="checked") if verdict.status == "proved" else verdict


def _by_factorisation(T: Function, model: Model) -> Verdict | None:
    if model._likelihood.dimension > MOST_COORDINATES or not getattr(model._likelihood, "is_dominated", True):
        return None
    x = stand_ins(model._likelihood.dimension)
    if (found := factorisation.natural_statistics(model, x)) is None:
        return None
    statistics, bounds = found
    try:
        values = as_point(T.made_exact(T.traced(x, granted)))
    except Untraceable:
        return None
    if any(value.has(Label) for value in values) or not factorisation.determines(
        values, statistics, set(x), bounds
    ):
        return None
    return Verdict("proved", "The likelihood factorises as h(x)·g(T(x), θ).")


def _value(T: Function, x: Any) -> Hashable:
    return points.key(T(points.key(x)))


def _posterior(model: Model, x: Any) -> Measure | None:
    try:
        return model.posterior(x)
    except NullSetError:
        return None


def _comparisons(model: Model, T: Function, groups: Iterable[Iterable[Any]]) -> Iterator[Verdict]:
    """Whether each x has the posterior of the first in its group. Those in C₀ and C∞ are left out."""
    for group in groups:
        defined = ((x, posterior) for x in group if (posterior := _posterior(model, x)) is not None)
        for x, first in islice(defined, 1):
            for y, second in defined:
                verdict = first.equals(second)
                if verdict.status == "refuted" and _value(T, x) != _value(T, y):
                    verdict = _beyond_rounding(verdict, first, second)
                if verdict.status == "refuted":
                    reason = (
                        f"The statistic is {_value(T, x)} at both data of the witness, but their "
                        "posteriors differ."
                    )
                    yield Verdict("refuted", reason, (x, y), lhs=first, rhs=second)
                    return
                yield verdict


def _beyond_rounding(refutation: Verdict, first: Measure, second: Measure) -> Verdict:
    """Where T agrees only nearly, the end of a support may move a little, but no probability by much."""
    a, b = (float(mu(refutation.witness)) for mu in (first, second))
    if abs(a - b) > TOLERANCE or 0 < min(a, b) < 0.99 * max(a, b):
        return refutation
    return Verdict("checked", "They agree within the tolerance.")


def _together(comparisons: list[Verdict], reason: str) -> Verdict:
    if comparisons and comparisons[-1].status == "refuted":
        return comparisons[-1]
    verdict = all_of({str(i): comparison for i, comparison in enumerate(comparisons)}, reason)
    reason = "Two posteriors could not be compared." if verdict.status == "undecided" else reason
    return replace(verdict, reason=reason, steps={})


def _by_enumeration(T: Function, model: Model) -> Verdict | None:
    forms = [form for _, form in model._bound.branches]
    if any(form.size is None or form.size > MOST_OUTCOMES for form in forms):
        return None
    tables = (form.table for form in forms)
    outcomes = dict.fromkeys(x for table in tables if table is not None for x in table.keys())  # noqa: SIM118
    if any(entry.free_symbols for x in outcomes for entry in points.coordinates(x)):
        return None
    groups = defaultdict(list)
    for x in outcomes:
        groups[_value(T, x)].append(x)
    comparisons = list(_comparisons(model, T, (group for group in groups.values() if len(group) > 1)))
    return _together(comparisons, "All data with one value of the statistic have one posterior.")


def _by_pairs(T: Function, model: Model) -> Verdict:
    model, rng = instances.with_values(model, instances.some_values(model, 1)), np.random.default_rng(0)
    pool = list(dict.fromkeys(instances.draws(model, 6 * _DRAWS, rng)))
    # Atoms that move with θ also move with x, and then nearly one value of T is not near enough.
    nearly = getattr(model._likelihood, "is_dominated", True)
    starts = [*pool[:_DRAWS], *(far for x in pool[:2] for far in _further_out(x, model))]
    groups = ([x.point, *companions(partial(_value, T), x, pool, rng, nearly)] for x in starts)
    with tolerating(TOLERANCE):
        comparisons = list(_comparisons(model, T, groups))
    if not comparisons:
        return Verdict(
            "undecided", "No factorisation was found, and no two data with one value of the statistic."
        )
    verdict = _together(
        comparisons,
        f"The posteriors agree at {len(comparisons)} pairs of data with one value of the statistic.",
    )
    holds = verdict.status in ("proved", "checked")
    return replace(verdict, status="checked", tolerance=TOLERANCE) if holds else verdict


def _further_out(x: Draw, model: Model) -> Iterator[Draw]:
    """Multiples of x that the model can give, since a statistic may lose information only in the tails."""
    for factor in (20, -20) if all(map(is_number, x.entries)) else ():
        far = x._replace(entries=tuple(factor * entry for entry in x.entries))
        with suppress(UndecidedError):  # so far out, the numerical work may fail
            if _posterior(model, far.point) is not None:
                yield far

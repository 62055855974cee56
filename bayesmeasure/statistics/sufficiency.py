"""T is sufficient if the posterior given X = x depends on x only through T(x), for almost every x.

A factorisation of the likelihood proves it, and so does a look at every outcome of finite data.
Two data with one value of T and different posteriors refute it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers.probing import differ, tolerating
from bayesmeasure.answers.sums import written_out
from bayesmeasure.bayes.model import Model
from bayesmeasure.callables import Untraceable
from bayesmeasure.core.errors import LimitError, NullSetError, UndecidedError
from bayesmeasure.core.limits import MOST_COORDINATES
from bayesmeasure.core.verdict import Verdict, all_of
from bayesmeasure.domains import points
from bayesmeasure.domains.functions import Function, granted
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.operations.integrals import stand_ins
from bayesmeasure.measures.terms.applying import as_point
from bayesmeasure.statistics import factorisation, instances
from bayesmeasure.statistics.instances import Draw
from bayesmeasure.statistics.level_sets import along_a_plane, companions, on_a_step
from bayesmeasure.symbolic.algebra import substitute
from bayesmeasure.symbolic.nodes import Label
from bayesmeasure.symbolic.numbers import exact, has_float, is_number

#: Finite data are gone through one by one up to this many outcomes.
MOST_OUTCOMES = 1100
#: Data with nearly one value of T are found numerically, so their posteriors agree only this far.
TOLERANCE = 1e-6
_DRAWS = 5
#: How many data with counts at their extremes are looked at.
_MOST_EXTREMES = 200
#: How many values one count runs through, and the factors that take data into the tails.
_SWEPT, _FAR, _FURTHEST = 300, 20, 1000
#: Below this, floats begin to lose their digits.
_SMALLEST = 1e-300
#: Of the numbers that stand for a symbolic one, those above this get a few pairs of data and no proof.
_MANY = 40
_NO_PAIRS = Verdict("undecided", "No factorisation was found, nor two data with one value of the statistic.")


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
        posteriors. For a symbolic number of observations it is tried on 2, 3, 4, 7, 30 and 250 of
        them, and on more than the last position that the statistic names.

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
            return _by_first_route(T, model)
        return _by_sizes(T, model)
    except (UndecidedError, LimitError) as error:
        return Verdict("undecided", str(error))


def _by_first_route(T: Function, model: Model) -> Verdict:
    found = (route(T, model) for route in (_by_factorisation, _by_enumeration, _by_pairs))
    return next(verdict for verdict in found if verdict is not None)


class _Data:
    """Symbolic data. Python's `sum` would run through a plain `IndexedBase` for ever."""

    def __getitem__(self, index: Any) -> sp.Indexed:
        return sp.IndexedBase("x")[index]

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("A statistic that indexes the data by a symbol cannot also loop over them.")


class _OnFew:
    """A statistic of a symbolic number of observations, on a given number of them."""

    def __init__(self, T: Function, values: dict[sp.Symbol, sp.Expr]) -> None:
        self.T, self.values = T, values

    def __call__(self, *x: Any) -> Any:
        try:
            result = self.T.function(*self.T.arguments(x))
        except TypeError:  # it indexes the data by a symbol, as in sp.Sum(x[i], (i, 0, n - 1))
            return tuple(substitute(self.formula, {datum: exact(x[i]) for datum, i in self.places.items()}))
        return tuple(e.subs(self.values) if isinstance(e, sp.Basic) else e for e in points.flatten(result))

    @cached_property
    def formula(self) -> sp.Tuple:
        return written_out(sp.Tuple(*points.flatten(self.T.function(_Data()))), self.values)

    @cached_property
    def places(self) -> dict[sp.Indexed, int]:
        return {datum: int(datum.indices[0]) for datum in self.formula.atoms(sp.Indexed)}


def _by_sizes(T: Function, model: Model) -> Verdict:
    steps: dict[str, Verdict] = {}
    for values in instances.sizes(model, instances.counts_for(T, model)):
        name = ", ".join(f"{symbol} = {count}" for symbol, count in values.items())
        on_few, sized = Function(_OnFew(T, values), T.role), instances.with_values(model, values)
        try:
            many = sized._likelihood.dimension > _MANY
            step = _by_pairs(on_few, sized, starts=1) if many else _by_first_route(on_few, sized)
        except IndexError:  # the statistic needs more data than these
            continue
        if not (many and steps and step is _NO_PAIRS):  # as for a statistic that keeps all the data
            steps[name] = step
        if step.status == "refuted":
            break
    if not steps:
        return Verdict("undecided", "The statistic is defined for none of the numbers of observations tried.")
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
                if verdict.status == "refuted" and _told_apart(T, x, y):
                    continue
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


def _grouped(T: Function, data: Iterable[Any]) -> list[list[Any]]:
    """The sets of two or more of these data that share a value of the statistic."""
    groups = defaultdict(list)
    for x in dict.fromkeys(data):
        groups[_value(T, x)].append(x)
    return [group for group in groups.values() if len(group) > 1]


def _by_enumeration(T: Function, model: Model) -> Verdict | None:
    if (outcomes := instances.outcomes(model, MOST_OUTCOMES)) is None:
        return None
    comparisons = list(_comparisons(model, T, _grouped(T, outcomes)))
    return _together(comparisons, "All data with one value of the statistic have one posterior.")


def _by_pairs(T: Function, model: Model, starts: int = _DRAWS) -> Verdict:
    model, rng = instances.with_values(model, instances.some_values(model, 1)), np.random.default_rng(0)
    pool = list(dict.fromkeys(instances.draws(model, 6 * _DRAWS, rng)))
    # Atoms that move with θ also move with x, and then nearly one value of T is not near enough.
    nearly = getattr(model._likelihood, "is_dominated", True)
    first = [*pool[:starts], *(far for x in pool[: starts // 2] for far in _further_out(T, x, model))]
    # Where the statistic is exactly the same at exact data, the posteriors get no tolerance.
    value, exact_ones = partial(_value, T), [_made_exact(x) for x in pool[: min(starts, 2)]]
    steps = [
        [x.point, _made_exact(x._replace(entries=y)).point] for x in exact_ones for y in on_a_step(value, x)
    ]
    planes = [[x.point, y] for x in exact_ones if any(x.diffuse) for y in along_a_plane(value, x, rng)]
    ends = [
        x.point for x in instances.extremes(pool, _MOST_EXTREMES) if _posterior(model, x.point) is not None
    ]
    with suppress(ValueError, ArithmeticError, LookupError):  # the sweep may leave the domain of T
        swept = _grouped(T, (x.point for x in instances.sweep(pool[0], _SWEPT if starts > 1 else 0)))
        planes += [group[:_DRAWS] for group in swept[:_MOST_EXTREMES]]
    comparisons = list(_comparisons(model, T, [*steps, *planes, *_grouped(T, ends)]))
    if not comparisons or comparisons[-1].status != "refuted":
        groups = ([x.point, *companions(value, x, pool, rng, nearly)] for x in first)
        with tolerating(TOLERANCE):
            comparisons += _comparisons(model, T, groups)
    if comparisons and comparisons[-1].status != "refuted" and steps:
        return Verdict("undecided", "The statistic rounds the data, by less than the posteriors can show.")
    if not comparisons:
        return _NO_PAIRS
    verdict = _together(
        comparisons,
        f"The posteriors agree at {len(comparisons)} pairs of data with one value of the statistic.",
    )
    holds = verdict.status in ("proved", "checked")
    return replace(verdict, status="checked", tolerance=TOLERANCE) if holds else verdict


def _made_exact(x: Draw) -> Draw:
    return x._replace(entries=tuple(map(_fraction, x.entries)))


def _fraction(entry: Any) -> Any:
    return Fraction(entry) if isinstance(entry, float) else entry


def _further_out(T: Function, x: Draw, model: Model) -> Iterator[Draw]:
    """Multiples of x that the model can give. A statistic in floats may underflow at the furthest."""
    for factor in (_FAR, _FURTHEST):
        for far in instances.further_out(x, factor):
            with suppress(UndecidedError, ArithmeticError, ValueError):  # so far out, the work may fail
                is_exact = not has_float(T(_made_exact(far).point))
                if (is_exact or factor == _FAR) and _posterior(model, far.point) is not None:
                    yield far


def _told_apart(T: Function, x: Any, y: Any) -> bool:
    """Whether the statistic differs at two data in exact arithmetic, as a product that underflows does."""
    a, b = (points.flatten(T(points.key(list(map(_fraction, points.flatten(z)))))) for z in (x, y))
    with tolerating(TOLERANCE):
        pairs = ((u, v) for u, v in zip(a, b, strict=False) if u != v and is_number(u) and is_number(v))
        return any(differ(exact(u), exact(v), True) and _is_lost(u) for u, v in pairs)


def _is_lost(value: Any) -> bool:
    """Whether a number is too small or too large for floats."""
    return bool(value != 0 and not _SMALLEST < abs(value) < 1 / _SMALLEST)

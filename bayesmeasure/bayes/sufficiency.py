"""T is sufficient if the posterior given X = x depends on x only through T(x), for almost every x.

A factorisation of the likelihood proves it, and so does a look at every outcome of finite data.
Two data with one value of T and different posteriors refute it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.bayes import factorisation, instances
from bayesmeasure.bayes.instances import Draw
from bayesmeasure.bayes.model import Model
from bayesmeasure.calculus.nodes import Label
from bayesmeasure.calculus.numbers import is_number
from bayesmeasure.calculus.probing import tolerating
from bayesmeasure.errors import LimitError, NullSetError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.applying import as_point
from bayesmeasure.measures.forms import MOST_COORDINATES
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.integration import stand_ins
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.tracing import Untraceable
from bayesmeasure.verdict import Verdict, all_of

#: Finite data are gone through one by one up to this many outcomes.
MOST_OUTCOMES = 1100
#: Data with nearly one value of T are found numerically, so their posteriors agree only this far.
TOLERANCE = 1e-6
_DRAWS, _PAIRS_PER_DRAW = 6, 8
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
        values = as_point(T.made_exact(T.traced(x)))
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


def _compared(model: Model, T: Function, groups: Iterable[Iterable[Any]]) -> Verdict:
    """Whether the posterior is the same throughout each group of data. Those in C₀ and C∞ are left out."""
    steps: dict[str, Verdict] = {}
    for group in groups:
        defined = ((x, posterior) for x in group if (posterior := _posterior(model, x)) is not None)
        x, first = next(defined, (None, None))
        for y, second in defined:
            steps[str(len(steps))] = verdict = second.equals(first)  # type: ignore[arg-type]
            if verdict.status == "refuted":
                reason = f"The statistic is {_value(T, x)} at both data of the witness, but their posteriors differ."
                return Verdict("refuted", reason, (x, y), lhs=first, rhs=second)
    verdict = all_of(
        steps, f"The posteriors agree at {len(steps):,} pairs of data with one value of the statistic."
    )
    reason = "Two posteriors could not be compared." if verdict.status == "undecided" else verdict.reason
    return replace(verdict, reason=reason, steps={}, witness=len(steps))


def _by_enumeration(T: Function, model: Model) -> Verdict | None:
    forms = [form for _, form in model._bound.branches]
    if (
        any(form.size is None or form.size > MOST_OUTCOMES for form in forms)
        or model.marginal._raw.size is None
    ):
        return None
    groups = defaultdict(list)
    for x in dict.fromkeys(key for form in forms for key in form.table.keys()):
        groups[_value(T, x)].append(x)
    verdict = _compared(model, T, (group for group in groups.values() if len(group) > 1))
    if verdict.status in ("proved", "checked"):
        return replace(
            verdict, reason="All data with one value of the statistic have one posterior.", witness=None
        )
    return verdict if verdict.status == "refuted" else replace(verdict, witness=None)


def _by_pairs(T: Function, model: Model) -> Verdict:
    model, rng = instances.with_values(model, instances.some_values(model, 1)), np.random.default_rng(0)
    pool = list(instances.draws(model, 4 * _DRAWS, rng))
    groups = ([x.point, *_companions(T, x, pool, rng)] for x in pool[:_DRAWS])
    with tolerating(TOLERANCE):
        verdict = _compared(model, T, groups)
    if verdict.status == "refuted":
        return verdict
    if verdict.status == "undecided" or not verdict.witness:
        return Verdict(
            "undecided", "No factorisation was found, and no two data with one value of the statistic."
        )
    return Verdict("checked", verdict.reason, tolerance=TOLERANCE)


def _companions(T: Function, x: Draw, pool: list[Draw], rng: np.random.Generator) -> Iterator[Any]:
    """Other data at which the statistic has its value at x."""
    target = _value(T, x.point)
    for moves in (_replacements(x, pool, rng), _rearrangements(x, rng)):
        found = (y for y in dict.fromkeys(moves) if y != x.entries and _value(T, y) == target)
        yield from (points.key(y) for y in islice(found, _PAIRS_PER_DRAW // 2))
    if any(x.diffuse) and all(map(is_number, points.flatten(target))):
        solved = (_on_level_set(T, x, other, rng) for other in pool[_DRAWS:] if other.diffuse == x.diffuse)
        yield from (points.key(y) for y in islice(filter(None, solved), _PAIRS_PER_DRAW // 2))


def _places(size: int, rng: np.random.Generator) -> list[int]:
    """Some positions among the data: both ends, and a few at random."""
    return list(dict.fromkeys([size - 1, 0, *rng.integers(size, size=6).tolist()]))


def _changed(entries: tuple[Any, ...], changes: dict[int, Any]) -> tuple[Any, ...]:
    return tuple(changes.get(i, entry) for i, entry in enumerate(entries))


def _replacements(x: Draw, pool: list[Draw], rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """Other draws, x with one entry changed, and x with a unit moved from one count to another."""
    places, old = _places(len(x.entries), rng), x.entries
    counts = [i for i in places if isinstance(old[i], int) and not x.diffuse[i]]
    for i, j in product(counts, repeat=2):
        if i != j and old[j] > 0:
            yield _changed(old, {i: old[i] + 1, j: old[j] - 1})
    yield from (other.entries for other in pool)
    yield from (_changed(old, {i: other.entries[i]}) for other in pool[:8] for i in places)
    yield from (_changed(old, {i: old[i] + 1}) for i in counts)


def _rearrangements(x: Draw, rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """x with signs changed, or with two entries exchanged."""
    places, old = _places(len(x.entries), rng), x.entries
    if all(map(is_number, old)):
        yield tuple(-entry for entry in old)
        yield from (_changed(old, {i: -old[i]}) for i in places[:2])
    yield from (_changed(old, {i: old[j], j: old[i]}) for i in places for j in places if i < j)


def _on_level_set(T: Function, x: Draw, other: Draw, rng: np.random.Generator) -> tuple[Any, ...] | None:
    """A point with T = T(x), by Newton's method in a few continuous entries, which start from another draw."""
    diffuse, width = np.flatnonzero(x.diffuse), len(points.flatten(_value(T, x.point)))
    free = rng.permutation(diffuse)[: width + 2].tolist()

    def values(z: np.ndarray) -> np.ndarray:
        return np.array(
            points.flatten(T(points.key(_changed(x.entries, dict(zip(free, z.tolist(), strict=True)))))),
            float,
        )

    def slopes(z: np.ndarray) -> np.ndarray:
        steps = np.diag(1e-6 * (np.abs(z) + 1e-3))
        return np.array([(values(z + h) - values(z - h)) / (2 * h.sum()) for h in steps]).T

    home, start = (np.array([draw.entries[i] for i in free], float) for draw in (x, other))
    z = home + (start - home) * rng.choice((1, 0.1))
    try:
        with np.errstate(all="raise"):
            target = values(home)
            # A miss must be far less than a small step changes T, and none at all where T is flat.
            allowed = 1e-11 * np.abs(slopes(home)) @ (np.abs(home) + 1e-3)
            for _ in range(25):
                if (np.abs(miss := values(z) - target) <= allowed).all():
                    # A round number may be a corner, where the posterior is only one version among many.
                    generic = (
                        np.abs(z - home).max() > 1e-4 * np.abs(home).max()
                        and (np.abs(z - z.round(2)) > 1e-9).all()
                    )
                    return _changed(x.entries, dict(zip(free, z.tolist(), strict=True))) if generic else None
                z = z - np.linalg.lstsq(slopes(z), miss)[0]
    except (ValueError, TypeError, ArithmeticError):  # a step left the domain of T
        return None
    return None

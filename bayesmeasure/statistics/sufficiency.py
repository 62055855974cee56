"""T is sufficient if all data with one value of T say the same about θ.

For a kernel that means that their likelihoods are proportional, and for a model that they have one posterior.
A factorisation of the likelihood proves it, and so does a look at every outcome of finite data. Two data
with one value of T that say different things refute it.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from bayesmeasure.answers import differ, tolerating
from bayesmeasure.bayes import Model
from bayesmeasure.core import LimitError, NullSetError, UndecidedError, Verdict, all_of
from bayesmeasure.domains import Function, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.statistics import instances
from bayesmeasure.statistics.experiment import Experiment, ExperimentLike, blocks_of
from bayesmeasure.statistics.factorisation import Factorisation
from bayesmeasure.statistics.instances import Draw
from bayesmeasure.statistics.level_sets import along_a_plane, companions, on_a_step
from bayesmeasure.statistics.proportionality import LikelihoodShape
from bayesmeasure.statistics.sizes import for_every_size
from bayesmeasure.symbolic import exact, has_float, is_number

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


def is_sufficient(statistic: Callable[..., Any], K: ExperimentLike) -> Verdict:
    """Whether the data say no more about θ than a statistic of them does.

    For a kernel, that is whether the likelihood is h(x)·g(T(x), θ). For a model, it is whether the
    posterior depends on the data only through T, almost surely, so only the θ of its prior count.

    Parameters
    ----------
    statistic : callable
        A function of the data, whose value is a number, a label or a tuple of these.
    K : Kernel, callable or Model

    Returns
    -------
    Verdict
        If refuted, the witness is two data with one value of the statistic, whose likelihoods are not
        proportional. With a symbolic number of observations it is about every number. Unless a
        factorisation proves it, it is tried on 2, 3, 4, 7, 30 and 250 of them, and on more than the last
        position that the statistic names.

    Examples
    --------
    >>> n = sp.Symbol("n", integer=True, positive=True)
    >>> bm.is_sufficient(lambda x: x.sum(), lambda rate: bm.Poisson(rate) ** n).status
    'proved'
    >>> tosses = bm.Model(bm.Beta(2, 3), lambda theta: bm.Bernoulli(theta) ** 2)
    >>> bm.is_sufficient(lambda x: x[0], tosses).witness
    ((0, 0), (0, 1))
    """
    if isinstance(statistic, Model | Kernel):
        raise TypeError("is_sufficient takes the statistic first, and then a kernel or a bm.Model.")
    experiment = Experiment(K, has_prior=True) if isinstance(K, Model) else Experiment.of(K)
    return sufficiency(Function(statistic, "The statistic"), experiment)


def sufficiency(T: Function, experiment: Experiment) -> Verdict:
    def for_one(T: Function, sized: Experiment) -> Verdict | None:
        if sized is not experiment and sized.dimension > _MANY:
            if len(blocks_of(sized.branches[0].form)) > _MANY:  # each row would be drawn by itself
                return None
            # A statistic that keeps all the data has no pairs.
            return None if (verdict := _by_pairs(T, sized, starts=1)) is _NO_PAIRS else verdict
        found = (route(T, sized) for route in (_by_factorisation, _by_enumeration, _by_pairs))
        return next(verdict for verdict in found if verdict is not None)

    return for_every_size(T, experiment, for_one, _by_factorisation, most=math.inf)


def _by_factorisation(T: Function, experiment: Experiment) -> Verdict | None:
    with suppress(UndecidedError, LimitError):
        if experiment.is_dominated and Factorisation(experiment).goes_through(T):
            return Verdict("proved", "The likelihood factorises as h(x)·g(T(x), θ).")
    return None


def _value(T: Function, x: Any) -> Hashable:
    return points.key(T(points.key(x)))


def _lesson(experiment: Experiment, x: Any) -> Any:
    """What the data say about θ: the shape of their likelihood, or their posterior. None on C₀ and C∞."""
    if experiment.is_dominated and not experiment.has_prior:
        return shape if (shape := LikelihoodShape(experiment, x)).is_possible else None
    try:
        return experiment.model.posterior(x)
    except NullSetError:
        return None


def _comparisons(experiment: Experiment, T: Function, groups: Iterable[Iterable[Any]]) -> Iterator[Verdict]:
    """Whether each x says the same as the first in its group."""
    for group in groups:
        defined = ((x, lesson) for x in group if (lesson := _lesson(experiment, x)) is not None)
        for x, first in islice(defined, 1):
            for y, second in defined:
                verdict, is_shape = first.equals(second), isinstance(first, LikelihoodShape)
                if verdict.status == "refuted" and _told_apart(T, x, y):
                    continue
                if verdict.status == "refuted" and (
                    _value(T, x) != _value(T, y) or (is_shape and has_float(x, y))
                ):
                    verdict = (
                        first.equals(second, nearly=True)
                        if is_shape
                        else _beyond_rounding(verdict, first, second)
                    )
                if verdict.status == "refuted":
                    how = (
                        f"likelihoods are not proportional. {verdict.reason}"
                        if is_shape
                        else "posteriors differ."
                    )
                    reason = f"The statistic is {_value(T, x)} at both data of the witness, but their {how}"
                    sides = {} if is_shape else {"lhs": first, "rhs": second}
                    yield Verdict("refuted", reason, (x, y), **sides)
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
    reason = "Two data could not be compared." if verdict.status == "undecided" else reason
    return replace(verdict, reason=reason, steps={})


def _grouped(T: Function, data: Iterable[Any]) -> list[list[Any]]:
    """The sets of two or more of these data that share a value of the statistic."""
    groups = defaultdict(list)
    for x in dict.fromkeys(data):
        groups[_value(T, x)].append(x)
    return [group for group in groups.values() if len(group) > 1]


def _by_enumeration(T: Function, experiment: Experiment) -> Verdict | None:
    if (outcomes := instances.outcomes(experiment.model, MOST_OUTCOMES)) is None:
        return None
    comparisons = list(_comparisons(experiment, T, _grouped(T, outcomes)))
    return _together(comparisons, "All data with one value of the statistic say the same about θ.")


def _by_pairs(T: Function, experiment: Experiment, starts: int = _DRAWS) -> Verdict:
    experiment, rng = experiment.sized(experiment.some_values()), np.random.default_rng(0)
    pool = list(dict.fromkeys(instances.draws(experiment.model, 6 * _DRAWS, rng)))
    # Atoms that move with θ also move with x, and then nearly one value of T is not near enough.
    nearly = experiment.is_dominated
    first = [*pool[:starts], *(far for x in pool[: starts // 2] for far in _further_out(T, x, experiment))]
    # Where the statistic is exactly the same at exact data, the posteriors get no tolerance.
    value, exact_ones = partial(_value, T), [_made_exact(x) for x in pool[: min(starts, 2)]]
    steps = [
        [x.point, _made_exact(x._replace(entries=y)).point] for x in exact_ones for y in on_a_step(value, x)
    ]
    short = [*islice(filter(None, map(_shortened, pool)), len(exact_ones)), *exact_ones]
    planes = [[x.point, y] for x in short if any(x.diffuse) for y in along_a_plane(value, x, rng)]
    ends = [
        x.point for x in instances.extremes(pool, _MOST_EXTREMES) if _lesson(experiment, x.point) is not None
    ]
    with suppress(ValueError, ArithmeticError, LookupError):  # the sweep may leave the domain of T
        swept = _grouped(T, (x.point for x in instances.sweep(pool[0], _SWEPT if starts > 1 else 0)))
        planes += [group[:_DRAWS] for group in swept[:_MOST_EXTREMES]]
    comparisons = list(_comparisons(experiment, T, [*planes, *steps, *_grouped(T, ends)]))
    if not comparisons or comparisons[-1].status != "refuted":
        groups = ([x.point, *companions(value, x, pool, rng, nearly)] for x in first)
        with tolerating(TOLERANCE):
            comparisons += _comparisons(experiment, T, groups)
    if comparisons and comparisons[-1].status != "refuted" and steps:
        return Verdict("undecided", "The statistic rounds the data, by less than the likelihoods can show.")
    if not comparisons:
        return _NO_PAIRS
    verdict = _together(
        comparisons,
        f"In {len(comparisons)} pairs of data with one value of the statistic, both say the same about θ.",
    )
    holds = verdict.status in ("proved", "checked")
    return replace(verdict, status="checked", tolerance=TOLERANCE) if holds else verdict


def _made_exact(x: Draw) -> Draw:
    return x._replace(entries=tuple(map(_fraction, x.entries)))


def _shortened(x: Draw) -> Draw | None:
    """The data with few digits, which a reader can check, unless that makes ties or round numbers."""
    entries = tuple(
        Fraction(f"{float(e):.3g}") if d else e for e, d in zip(x.entries, x.diffuse, strict=True)
    )
    is_round = any(e.denominator <= 2 for e, d in zip(entries, x.diffuse, strict=True) if d)
    return None if is_round or len(set(entries)) < len(set(x.entries)) else x._replace(entries=entries)


def _fraction(entry: Any) -> Any:
    return Fraction(entry) if isinstance(entry, float) else entry


def _further_out(T: Function, x: Draw, experiment: Experiment) -> Iterator[Draw]:
    """Multiples of x that the model can give. A statistic in floats may underflow at the furthest."""
    for factor in (_FAR, _FURTHEST):
        for far in instances.further_out(x, factor):
            with suppress(UndecidedError, ArithmeticError, ValueError):  # so far out, the work may fail
                is_exact = not has_float(T(_made_exact(far).point))
                if (is_exact or factor == _FAR) and _lesson(experiment, far.point) is not None:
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

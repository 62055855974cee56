"""A minimal sufficient statistic is equal at two data exactly when their likelihoods are proportional.

It is written with sums, extremes and order statistics where those are shown to be minimal. Otherwise its
value is the likelihood itself, up to a factor, which always is.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.core import LimitError, UndecidedError
from bayesmeasure.domains import Coordinates, points
from bayesmeasure.measures.terms import Observation, positions
from bayesmeasure.regions import BRANCHING, ROUNDING, Constraint, at, integer, positive
from bayesmeasure.statistics.experiment import Experiment, ExperimentLike, met
from bayesmeasure.statistics.exponential import Structure
from bayesmeasure.statistics.factorisation import Bound, Factorisation
from bayesmeasure.statistics.functions import Rule, Statistic
from bayesmeasure.statistics.proportionality import LikelihoodShape
from bayesmeasure.symbolic import Discrete, Ranked, Smallest, new_index, substitute


def can_move(likelihood: Factorisation, bounds: Sequence[Bound]) -> set[sp.Symbol] | None:
    """Coordinates of θ that can bring these bounds all the way in to any possible data. None if none can.

    It is so for the end of Uniform(0, θ) with θ > 0, and not with θ > 1.
    """
    experiment = likelihood.experiment
    ((source, _),), ((first, *_), *_) = experiment.branches, likelihood.rows
    facts, equations, ends = experiment.inside(source), [], []
    for bound in bounds:
        k, g = bound.terms[0]
        row = likelihood.rows[k][0]
        counts = any(c.relation == "integer" for c in row.support)
        x = {s: sp.Dummy(real=True, integer=counts or None) for s in row.x}
        facts = facts.given(
            *at([c if counts or c.relation != ">=" else positive(c.expr) for c in row.support], x)
        )
        equations.append(
            bound.of_theta
            - (end := sp.Dummy(real=True, integer=(counts and substitute(g, x).is_integer) or None))
        )
        terms = [substitute(term, x) for j, term in bound.terms if j == k]
        facts = facts.given(*(Constraint(end - term, ">=") for term in terms)) if len(terms) > 1 else facts
        if len(terms) > 1:  # the bound is the largest of several, as |x| is of x and −x, and is rarely 0
            facts = facts.given(Constraint(end - sp.Add(*terms) / len(terms), ">=" if counts else ">"))
        ends.append((end, terms[0] if len(terms) == 1 else end))
    if len(bounds) == 2:  # the data lie in order between a lower and an upper bound
        if len(likelihood.rows) > 1 or any(len(b.terms) > 1 for b in bounds):
            return None
        if (width := sp.expand(bounds[0].terms[0][1] + bounds[1].terms[0][1])).has(*first.x):
            return None
        facts = facts.given(Constraint(ends[0][1] + ends[1][1] - width, ">=" if counts else ">"))
    unknowns = [v for v in source.variables if any(e.has(v) for e in equations)]
    for chosen in combinations(unknowns, len(bounds)):
        plain = {v: sp.Dummy(real=True) for v in chosen}
        with suppress(NotImplementedError):
            for solution in sp.solve(
                [substitute(e, plain) for e in equations], list(plain.values()), dict=True
            ):
                values = {v: substitute(solution.get(s, s), dict(ends)) for v, s in plain.items()}
                needed = (*source.where, *(integer(v) for v in chosen if isinstance(v, Discrete)))
                if len(solution) == len(chosen) and met(needed, values, facts) == ():
                    return set(chosen)
    return None


def _is_location_sample(structure: Structure) -> bool:
    """Whether the terms that do not separate are g(x − θ), for a θ that runs through all real numbers.

    Each datum then puts the singularities of g at its own place, so the likelihood shows all the data.
    """
    likelihood, (x,) = structure.likelihood, positions(1)
    if not likelihood.is_exchangeable or len(structure.regions) > 1:
        return False
    tangled = structure.parts[0].tangled
    if tangled.has(sp.sin, sp.cos, sp.tan, sp.Piecewise, *ROUNDING) or any(likelihood.rows[0][0].support):
        return False
    (region,), facts = structure.regions, structure.experiment.facts
    real = (t for v, t in structure.renamings[0].items() if not v.is_integer)
    free = (t for t in real if tangled.has(t) and not any(c.involves(t) for c in region))
    return any(is_zero(tangled.diff(t) + side * tangled.diff(x), facts) for t in free for side in (1, -1))


def plainly_written(extreme: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """A maximum as (T, shift, scale) with maximum = shift + scale·T, so that max(1 − xᵢ) has T = min xᵢ."""
    j = new_index()
    terms = (
        [extreme.at(j)]
        if isinstance(extreme, Ranked)
        else extreme.args
        if isinstance(extreme, sp.Max)
        else [extreme]
    )
    split = [(shift, *rest.as_coeff_Mul()) for shift, rest in (term.as_coeff_Add() for term in terms)]
    if len({parts[:2] for parts in split}) > 1:
        return extreme, sp.S.Zero, sp.S.One
    shift, scale, first = split[0]
    if isinstance(extreme, Ranked):
        return Ranked.of(first, j, extreme.low, extreme.high, extreme.rank if scale > 0 else 1), shift, scale
    return (sp.Max if scale > 0 else sp.Min)(*(rest for _, _, rest in split), evaluate=False), shift, scale


def explicit(likelihood: Factorisation) -> Coordinates | None:
    """The formulas of a minimal sufficient statistic, if they are found."""
    structure, data = Structure(likelihood), likelihood.data
    found = [likelihood.bounds(b) for b in range(len(likelihood.experiment.branches))]
    if not any(bounds or others for bounds, others in found):
        if structure.is_separated:
            return structure.statistic
        if _is_location_sample(structure) and not data.is_vector:
            return tuple(Smallest(k + 1, *data.point) for k in range(len(data.point)))
        return None
    (bounds, others), *more = found
    if more or others or not structure.is_separated or any(eta.has(*BRANCHING) for eta in structure.natural):
        return None
    if any(can_move(likelihood, [bound]) is None for bound in bounds):
        return None
    if structure.natural and any(
        v.is_integer and t in sp.Tuple(*structure.natural).free_symbols
        for v, t in structure.renamings[0].items()
    ):
        return None
    return (*structure.statistic, *(plainly_written(likelihood.extreme(bound))[0] for bound in bounds))


def _shape(experiment: Experiment, x: Observation) -> tuple[LikelihoodShape, bool]:
    if x.is_symbolic:
        raise UndecidedError("This minimal sufficient statistic has no formula, so it needs numbers.")
    data = points.key(x.coordinates)
    if symbols := sp.S(experiment.dimension).free_symbols:
        (size,) = sp.solve(experiment.dimension - len(x.entries), list(symbols), dict=True)
        experiment = experiment.sized(size)
    return LikelihoodShape(experiment, data), False


def minimal_sufficient(K: ExperimentLike) -> Rule:
    """A statistic that is equal at two possible data exactly when their likelihoods are proportional.

    Its value is a tuple of sums, extremes or order statistics where those are shown to be minimal. Otherwise
    it is the likelihood up to a constant factor, as an object that ``==`` compares.

    Parameters
    ----------
    K : Kernel, callable or Model

    Examples
    --------
    >>> bm.minimal_sufficient(lambda mean, sd: bm.Normal(mean, sd) ** 2)
    (x_1, x_2) ↦ (x_1 + x_2, x_1**2 + x_2**2)
    >>> bm.minimal_sufficient(lambda theta: bm.Uniform(theta, theta + 10) ** 3)((4, 9, 2))
    (2, 9)
    """
    experiment = Experiment.of(K)
    experiment.model.dominating  # noqa: B018 (without a likelihood, this says why)
    with suppress(UndecidedError, LimitError):
        if (formulas := explicit(likelihood := Factorisation(experiment))) is not None:
            return Statistic(likelihood.data.point, formulas, experiment.inexact)
    return Rule(partial(_shape, experiment), experiment.dimension, ("x",))

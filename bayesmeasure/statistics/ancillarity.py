"""A statistic is ancillary if its law does not depend on θ.

In a location–scale family X = a(θ) + b(θ)·Z, where the law of Z is free of θ, so T is ancillary if T(a + bZ)
is. Otherwise the law of T is worked out, and two θ at which it differs refute the claim.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import TOLERANCE, differ, present
from bayesmeasure.core import (
    FOR_CLOSED_FORM,
    LimitError,
    NotIntegrableError,
    UndecidedError,
    Verdict,
    allowance,
)
from bayesmeasure.domains import Coordinates, Function, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.notation import user_point
from bayesmeasure.measures.operations import images
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import Facts, linear
from bayesmeasure.statistics import instances
from bayesmeasure.statistics.experiment import Experiment, ExperimentLike, law_under
from bayesmeasure.statistics.factorisation import Factorisation, Row, has_theta
from bayesmeasure.statistics.sizes import for_every_size
from bayesmeasure.symbolic import Vector, exact, is_number, new_index, substitute

_OUT_OF_REACH = (UndecidedError, LimitError)
#: The values of θ at which laws are compared, and the draws at which an opaque statistic is tried.
_THETAS, _TRIALS = 4, 20
#: The draws that show where two laws differ most.
_DRAWS = 4000


def _is_fixed(expr: sp.Expr, symbols: Any, facts: Facts) -> bool:
    """Whether a formula is shown not to depend on the symbols."""
    if not expr.has(*symbols) or not (expr := tidy(expr, facts)).has(*symbols):
        return True
    if not (expr := sp.factor_terms(sp.expand(expr, power_exp=False, log=False))).has(*symbols):
        return True
    fresh = {s: sp.Dummy(**s.assumptions0) for s in symbols}
    return is_zero(expr - substitute(expr, fresh), facts.given(*(c.at(fresh) for c in facts.constraints)))


def _pivot(row: Row, form: Form, theta: Coordinates, facts: Facts) -> tuple[Coordinates, sp.Expr] | None:
    """A shift a and a scale b such that the law of (X − a)/b is free of θ."""
    formulas = [e for value, where in row.cases for e in (value, *(c.expr for c in where))]
    params = form.law.params if form.law else {}
    sums = sp.ordered(set().union(*(e.atoms(sp.Add) for e in formulas)))
    roots = [
        -line[1] / line[0] for e in sums if len(row.x) == 1 and (line := linear(e, row.x[0])) and line[0] != 0
    ]
    centre = points.flatten(params.get("mean", params.get("loc", ())))
    shifts = [
        (sp.S.Zero,) * len(row.x),
        *([centre] if len(centre) == len(row.x) else []),
        *((r,) for r in roots),
    ]
    sizes = [*points.flatten(list(params.values())), *(a - b for a, b in permutations(roots, 2)), *theta]
    scales = [
        b
        for s in sizes
        if has_theta(s) and facts.is_positive(s)
        for b in (s, 1 / s, sp.sqrt(s), s**-sp.S.Half)
    ]
    for b, a in product(dict.fromkeys([sp.S.One, *scales]), dict.fromkeys(shifts)):
        values = {x: shift + b * x for x, shift in zip(row.x, a, strict=True)}
        for value, where in row.cases:
            moved = [c._replace(expr=sp.factor_terms(sp.expand(substitute(c.expr, values)))) for c in where]
            factors = (
                f for c in moved for f in sp.Mul.make_args(c.expr) if not c.relation.endswith("integer")
            )
            whole = (c.expr for c in moved if c.relation.endswith("integer"))
            if any(map(has_theta, whole)) or any(has_theta(f) and not facts.is_positive(f) for f in factors):
                break
            free = len(row.x) - sum(c.relation == "==" for c in where)
            if not _is_fixed(substitute(value, values) * b ** max(free, 0), theta, facts.given(*moved)):
                break
        else:
            return a, b
    return None


class Pivots:
    """The data of a location–scale family as a + b·Z, block by block. It is false if the family is none."""

    def __init__(self, likelihood: Factorisation) -> None:
        self.likelihood, ((source, _), *others) = likelihood, likelihood.experiment.branches
        self.theta, self.facts = source.variables, likelihood.experiment.inside(source)
        blocks = zip(likelihood.rows, likelihood.blocks[0], strict=True) if self.theta and not others else ()
        found = [_pivot(rows[0], block.row, self.theta, self.facts) for rows, block in blocks]
        self.pairs = [] if None in found else [pair for pair in found if pair is not None]

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def leave_alone(self, values: Coordinates) -> bool:
        """Whether a statistic is shown to be a function of Z alone."""
        scales = {b: sp.Dummy("b", positive=True) if has_theta(b) else b for _, b in self.pairs}
        maps = [partial(_affine, a, scales[b]) for a, b in self.pairs]
        symbols = (*self.theta, *(b for b in scales.values() if b.is_Dummy))
        data = self.likelihood.data.afresh(self.facts)
        values = tuple(v.at(new_index()) if isinstance(v, Vector) else v for v in values)
        return all(_is_fixed(data.normal(data.moved(value, maps)), symbols, data.facts) for value in values)

    def try_out(self, T: Function, experiment: Experiment) -> bool:
        """Whether a statistic keeps its value when data are carried from one θ to another."""
        thetas, rng = experiment.some(_THETAS, far=True), np.random.default_rng(0)
        rows = [
            pair
            for pair, (_, count) in zip(self.pairs, self.likelihood.blocks[0], strict=True)
            for _ in range(count)
        ]
        (source, _), maps = experiment.branches[0], []
        for theta in thetas:
            at = dict(zip(source.point, theta, strict=True))
            maps.append(
                np.array(
                    [
                        [float(present(substitute(e, at), True)) for e in (shift, b)]
                        for a, b in rows
                        for shift in a
                    ]
                ).T
            )
        for i in range(_TRIALS):
            (a, b), (c, d) = maps[k := i % len(maps)], maps[k - 1]
            x = np.array(Measure._of(experiment.law(thetas[k])).sample(1, rng), dtype=float).ravel()
            before, after = (points.flatten(T(points.key(y.tolist()))) for y in (x, c + d * (x - a) / b))
            for u, v in zip(before, after, strict=True):
                if u != v and not (
                    is_number(u) and is_number(v) and abs(u - v) <= TOLERANCE * (abs(u) + abs(v))
                ):
                    return False
        return len(thetas) > 1


def _affine(a: Coordinates, b: sp.Expr, row: Coordinates) -> Coordinates:
    return tuple(shift + b * x for shift, x in zip(a, row, strict=True))


def _by_pivots(T: Function, experiment: Experiment) -> Verdict | None:
    with suppress(*_OUT_OF_REACH), allowance(FOR_CLOSED_FORM):
        if experiment.is_dominated and (pivots := Pivots(likelihood := Factorisation(experiment))):
            reason = "The data are a(θ) + b(θ)·Z, with Z free of θ, and the statistic depends on Z alone"
            if (values := likelihood.data.read(T)) is not None and pivots.leave_alone(values):
                return Verdict("proved", f"{reason}.")
            is_plain = values is None and not likelihood.data.is_vector
            if is_plain and not instances.symbols_of(experiment.model) and pivots.try_out(T, experiment):
                return Verdict("checked", f"{reason} at the points tried.", tolerance=TOLERANCE)
    return None


def _refuted(first: Coordinates, second: Coordinates, how: str) -> Verdict:
    a, b = (user_point(theta, False) for theta in (first, second))
    return Verdict("refuted", f"The law of the statistic differs between θ = {a} and θ = {b}: {how}", (a, b))


def _by_laws(T: Function, experiment: Experiment) -> Verdict | None:
    """Proved if the law of T comes out free of θ."""
    with suppress(*_OUT_OF_REACH), allowance(FOR_CLOSED_FORM):
        laws = [law_under(form, T) for _, form in experiment.branches]
        is_free = not any(has_theta(s) for law in laws for s in law.parameters)
        if is_free and all(comparison.equal(laws[0], law).status == "proved" for law in laws[1:]):
            return Verdict("proved", "The law of the statistic is free of θ.")
    return None


def _by_instances(T: Function, experiment: Experiment) -> Verdict:
    values = experiment.some_values()
    plain = experiment.sized(values)
    first, *others = plain.some(_THETAS)
    given = "".join(f" That is for {s} = {v}." for s, v in values.items())
    law, verdicts = Measure._of(images.image(plain.law(first), T)), []
    for theta in others:
        other = Measure._of(images.image(plain.law(theta), T))
        if (gap := _difference(law, other)) is not None:
            return _refuted(first, theta, gap + given)
        verdicts.append(verdict := law.equals(other))
        if verdict.status == "refuted":
            return _refuted(first, theta, f"it gives the set {verdict.witness} two masses.{given}")
        if verdict.status == "undecided":
            return verdict
    is_all = not values and not any(source.variables for source, _ in experiment.branches)
    if is_all and all(verdict.status == "proved" for verdict in verdicts):
        return Verdict("proved", "The statistic has one law at every θ.")
    if (finding := _for_all_theta(T, experiment)) is not None:
        return finding
    return Verdict(
        "checked", f"The statistic has one law at {len(others) + 1} values of θ.", tolerance=TOLERANCE
    )


def _for_all_theta(T: Function, experiment: Experiment) -> Verdict | None:
    """The law at a symbolic θ against that at one point, which sees a change far from those tried."""
    with suppress(*_OUT_OF_REACH), allowance(FOR_CLOSED_FORM):
        fixed = images.image(experiment.law(experiment.some(1)[0]), T)
        found = [comparison.equal(images.image(experiment.apart(*b), T), fixed) for b in experiment.branches]
        if failed := [verdict for verdict in found if verdict.status == "refuted"]:
            return Verdict(
                "refuted", f"The law of the statistic depends on θ. {failed[0].reason}", failed[0].witness
            )
        if all(verdict.status == "proved" for verdict in found):
            return Verdict("proved", "The law of the statistic is free of θ.")
    return None


def _difference(first: Measure, second: Measure) -> str | None:
    """A probability that tells two laws apart. Draws suggest it, and integration shows it."""
    with suppress(*_OUT_OF_REACH, NotIntegrableError):
        samples = [mu.sample(_DRAWS, rng=0).reshape(_DRAWS, -1) for mu in (first, second)]
        if any(sample.dtype.kind not in "iuf" for sample in samples):
            return None
        levels = np.quantile(np.vstack(samples), [0.25, 0.5, 0.75], axis=0, method="nearest")
        gaps = np.abs(np.subtract(*((sample[:, None] <= levels).mean(axis=0) for sample in samples)))
        row, i = np.unravel_index(np.argmax(gaps), gaps.shape)
        if gaps[row, i] > 3 / np.sqrt(_DRAWS):
            c = sp.Rational(f"{levels[row, i]:.4g}")
            a, b = (exact(mu.marginal(int(i)).cdf(c)) for mu in (first, second))
            if differ(a, b, True) and abs(float(a - b)) > gaps[row, i] / 4:
                name = "T" if first.dimension == 1 else f"T[{i}]"
                return f"P({name} ≤ {float(c):g}) is {float(a):.6g} and {float(b):.6g}."
    return None


def _for_one_size(T: Function, experiment: Experiment) -> Verdict:
    # For many data the law at a symbolic θ is slow, and `_by_instances` asks for it last.
    is_short = experiment.dimension <= instances.MORE[0]
    found = (route(T, experiment) for route in (_by_pivots, *[_by_laws] * is_short, _by_instances))
    return next(verdict for verdict in found if verdict is not None)


def is_ancillary(statistic: Callable[..., Any], K: ExperimentLike) -> Verdict:
    """Whether the law of a statistic is the same for every θ.

    Parameters
    ----------
    statistic : callable
    K : Kernel, callable or Model

    Returns
    -------
    Verdict
        If refuted, the witness is two values of θ that give the statistic different laws.

    Examples
    --------
    >>> K = bm.Kernel(lambda theta: bm.Uniform(theta, theta + 1) ** 3)
    >>> bm.is_ancillary(lambda x: max(x) - min(x), K).status
    'proved'
    """
    T, experiment = Function(statistic, "The statistic"), Experiment.of(K)
    return for_every_size(T, experiment, _for_one_size, lambda T, e: _by_pivots(T, e) or _by_laws(T, e))

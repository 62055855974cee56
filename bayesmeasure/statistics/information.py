"""Fisher information, I(θ) = E_θ[s sᵀ] for the score s = ∇_θ log f(X|θ), and Jeffreys' prior √det I(θ) dθ.

The informations of independent rows add up, so a sample of any size costs one integral.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import agree, is_finite, total
from bayesmeasure.callables import note
from bayesmeasure.core import MeasureError, NotIntegrableError, UndecidedError
from bayesmeasure.domains import Coordinates
from bayesmeasure.integration import integrate, safe_to_add
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import layout
from bayesmeasure.measures.kernels import Branch
from bayesmeasure.measures.terms import Form, Listed, Mixture, Observation, Pieces, Power, Product
from bayesmeasure.regions import (
    Case,
    Facts,
    Piece,
    Unsolved,
    as_condition,
    between,
    nonnegative,
    split_logs,
    terms_in,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.statistics.experiment import Experiment, ExperimentLike, met
from bayesmeasure.statistics.functions import Rule
from bayesmeasure.statistics.smoothness import derivative, may_diverge, seams
from bayesmeasure.symbolic import Continuous, Discrete, Numerical, exact, substitute

#: Entry (i, j) of the information is the sum of the integrals of these pieces' points.
Integrals = Callable[[int, int], list[Piece]]


def _of_row(experiment: Experiment, source: Piece, form: Form) -> Integrals:
    theta, facts = source.point, experiment.inside(source).given(*form.conditions)
    if isinstance(form, Listed):
        weights = [piece.weight for piece in form.pieces]
        return lambda i, j: [
            Piece(point=(sp.Add(*(derivative(w, theta[i]) * derivative(w, theta[j]) / w for w in weights)),))
        ]
    x, (density,) = experiment.densities([Branch(source, form)])
    cases = [
        Case(value, where + more)
        for whole, where in density
        for value, more in branches(whole, {*x, *theta}, facts.given(*where))
        if value != 0
    ]
    _require_no_moving_jump(cases, x, theta, facts)
    logarithms = [Case(split_logs(sp.log(f, evaluate=False), facts.given(*w)), w) for f, w in cases]
    scores = [([derivative(value, t) for t in theta], where) for value, where in logarithms]
    # In an exponential family I = −E[∇s], which asks only for the means of the statistics.
    is_exponential = len(cases) == 1 and not any(t.has(*theta) for t in terms_in(logarithms[0].value, *x))

    def integrals(i: int, j: int) -> list[Piece]:
        products = [
            Case(-derivative(s[i], theta[j]) if is_exponential else s[i] * s[j], where) for s, where in scores
        ]
        if is_exponential and not products[0].value.has(*x):
            return [Piece(point=(products[0].value,))]
        found = []
        if isinstance(form, Mixture) and layout(form) == ("lebesgue",):  # one integral serves all its parts
            z = tuple(Continuous("x") for _ in x)
            whole = (Piece((), w, f, (g,)) for (f, w), (g, _) in zip(cases, products, strict=True))
            return [piece.at(dict(zip(x, z, strict=True)), *z) for piece in whole]
        for piece in form.pieces:
            values = dict(zip(x, piece.point, strict=True))
            for f, where in products:
                if (inside := met(where, values, facts.given(*piece.where))) is not None:
                    found.append(piece.within(*inside)._replace(point=(substitute(f, values),)))
        return found

    return integrals


def _require_no_moving_jump(cases: list[Case], x: Coordinates, theta: Coordinates, facts: Facts) -> None:
    if not any(c.involves(*x) and c.involves(*theta) for _, where in cases for c in where):
        return
    try:
        moving = [seam for seam in seams(cases, x, facts) if seam.place.has(*theta)]
    except Unsolved:
        raise UndecidedError("It could not be worked out whether the density is continuous in θ.") from None
    if any(agree(Piece(), seam.jump(), sp.S.Zero, seam.facts).status == "refuted" for seam in moving):
        raise MeasureError(
            "There is no Fisher information: the density has a jump that moves with θ, so it has no "
            "derivative in θ."
        )


def _of_form(experiment: Experiment, source: Piece, form: Form) -> Integrals:
    if isinstance(form, Product):
        parts = [_of_form(experiment, source, factor) for factor in form.factors]
        return lambda i, j: [piece for part in parts for piece in part(i, j)]
    if not isinstance(form, Power):
        return _of_row(experiment, source, form)
    row = _of_form(experiment, source, form.factor)
    if not form.columns:
        return lambda i, j: [piece.times(form.count) for piece in row(i, j)]

    def over_rows(i: int, j: int) -> list[Piece]:
        facts = experiment.inside(source).given(*form.factor.conditions)
        one = total(_cases(row(i, j), {}, facts), facts)
        if form.count.is_Integer:
            rows = zip(*form.covariates(int(form.count)), strict=True)
            terms = (substitute(one, dict(zip(form.symbols, map(exact, z), strict=True))) for z in rows)
            return [Piece(point=(sp.Add(*terms),))]
        k, (indices,) = Discrete("i"), form.columns
        term = substitute(one, {form.symbols[0]: indices.start + k * indices.step})
        return [Piece((k,), between(0, k, form.count - 1), point=(term,))]

    return over_rows


def _cases(pieces: list[Piece], values: dict[Any, sp.Expr], facts: Facts) -> list[Case]:
    moved = [piece.renamed().at(values) for piece in pieces]
    if any(expr.has(sp.nan, sp.zoo) for piece in moved for expr in piece.expressions):
        raise UndecidedError("The score is 0/0 at this θ. Ask at a symbol, and take the limit.")
    return safe_to_add([case for piece in moved for case in integrate(piece, piece.point[0], facts)], facts)


class Information:
    """θ ↦ I(θ), as a matrix."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        if experiment.interior and experiment.support_moves:
            raise MeasureError(
                "There is no Fisher information: the support of P_θ moves with θ, so the likelihood has no "
                "score."
            )
        self.entries  # noqa: B018 (it refuses a density that jumps)

    def __reduce__(self) -> tuple[Any, ...]:
        return Information, (self.experiment,)

    @cached_property
    def entries(self) -> list[dict[tuple[int, int], list[Piece]]]:
        pairs = list(combinations_with_replacement(range(self.experiment.size), 2))
        found = (_of_form(self.experiment, *branch) for branch in self.experiment.interior)
        return [{pair: integrals(*pair) for pair in pairs} for integrals in found]

    def on(self, k: int, theta: Coordinates, facts: Facts) -> sp.Matrix:
        """I(θ) by the formulas of branch k."""
        values = dict(zip(self.experiment.interior[k].source.point, theta, strict=True))
        upper = {
            pair: total(_cases(pieces, values, facts), facts) for pair, pieces in self.entries[k].items()
        }
        return sp.Matrix(len(theta), len(theta), lambda i, j: upper[min(i, j), max(i, j)])

    def _around(self, theta: Coordinates, closed: bool) -> Iterator[tuple[int, Any]]:
        for k, (source, _) in enumerate(self.experiment.interior):
            where = [nonnegative(c.expr) if closed and c.relation == ">" else c for c in source.where]
            values = dict(zip(source.point, theta, strict=True))
            if (left := met(tuple(where), values, self.experiment.facts)) is not None:
                yield k, left

    def __call__(self, theta: Observation) -> tuple[Any, bool]:
        point, facts = theta.coordinates, self.experiment.facts
        found = list(self._around(point, closed=False))
        if not found and len(found := list(self._around(point, closed=True))) < 2:
            raise MeasureError("The information is defined inside the kernel's domain, and this θ is not.")
        matrices = [self.on(k, point, facts.given(*where)) for k, where in found]
        if len(found) == 1:
            note(found[0][1])
        elif any(where for _, where in found):
            regions = [as_condition([where]) for _, where in found]
            entries = (sp.Piecewise(*zip(each, regions, strict=True)) for each in zip(*matrices, strict=True))
            matrices = [sp.Matrix(len(point), len(point), list(entries))]
        elif not all(is_zero(entry, facts) for other in matrices[1:] for entry in other - matrices[0]):
            raise MeasureError("The kernel has a corner at this θ: the information differs on its two sides.")
        return matrices[0][0] if len(point) == 1 else sp.ImmutableMatrix(matrices[0]), self.experiment.inexact


def fisher_information(K: ExperimentLike) -> Rule:
    """The function θ ↦ I(θ), the covariance of the score ∇ log f(X|θ), inside the kernel's domain.

    Parameters
    ----------
    K : Kernel, callable or Model

    Returns
    -------
    callable
        It takes the coordinates of θ. It gives a number, which may be ``oo``, or for several a SymPy matrix.

    Raises
    ------
    MeasureError
        If the support, or a jump of the density, moves with θ.

    Examples
    --------
    >>> bm.fisher_information(lambda rate: bm.Poisson(rate) ** 10)(2)
    5
    >>> bm.fisher_information(lambda mean, sd: bm.Normal(mean, sd))(0, 2).tolist()
    [[1/4, 0], [0, 1/2]]
    """
    experiment = Experiment.of(K)
    return Rule(Information(experiment), experiment.size, experiment.names)


def _root(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """√expr, factor by factor, so that a family's shape shows."""
    factors = (
        factor.as_base_exp() for factor in sp.Mul.make_args(expr if expr.has(Numerical) else sp.factor(expr))
    )
    roots = []
    for base, power in factors:
        signs = facts.signs(base)
        size = base if -1 not in signs else -base if 1 not in signs else sp.Abs(base)
        roots.append(size ** (power / 2))
    return tidy(sp.Mul(*roots), facts)


def jeffreys_prior(K: ExperimentLike) -> Measure:
    """The measure √det I(θ) dθ, which is the same in every parametrisation. It is normalised if it is finite.

    Parameters
    ----------
    K : Kernel, callable or Model

    Examples
    --------
    >>> bm.jeffreys_prior(lambda p: bm.Binomial(7, p))
    Beta(1/2, 1/2)
    >>> bm.jeffreys_prior(lambda rate: bm.Exponential(rate)).density(4)
    1/4
    """
    experiment = Experiment.of(K)
    information, pieces = Information(experiment), []
    for k, (source, _) in enumerate(experiment.interior):
        facts = experiment.inside(source)
        matrix = information.on(k, source.point, facts)
        if any(map(may_diverge, matrix)):
            raise NotIntegrableError("The Fisher information is infinite, so there is no Jeffreys prior.")
        for value, where in branches(matrix.det(method="berkowitz"), set(source.point), facts):
            if not is_zero(value, facts.given(*where)):
                pieces.append(source.within(*where)._replace(weight=_root(value, facts.given(*where))))
    if not pieces:
        raise MeasureError(
            "The Fisher information is singular, so Jeffreys' prior is 0: θ is not identified."
        )
    form = Pieces(pieces, experiment.size, experiment.facts.constraints, experiment.inexact)
    return Measure._of(form) if is_finite(form.mass) is False else Measure._of(form).normalize()

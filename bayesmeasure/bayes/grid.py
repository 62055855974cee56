"""A prior on many points: the likelihood is derived once, as a formula in θ, and then evaluated at each."""

import math
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import decide
from bayesmeasure.bayes.likelihoods import OfKernel
from bayesmeasure.callables import Untraceable
from bayesmeasure.domains import points
from bayesmeasure.measures import form_of
from bayesmeasure.measures.densities import collapsed, layout, leaves
from bayesmeasure.measures.kernels import Bound, Branch, Kernel
from bayesmeasure.measures.terms import Form, Listed, Observation, on_floats
from bayesmeasure.regions import Piece, as_condition, defined, facts_of
from bayesmeasure.symbolic import Counted, Pending, exact, fold, substitute
from bayesmeasure.tables import Table

#: A prior on fewer points than this has the kernel called at each of them.
_MANY = 40
#: Up to these many points a posterior is exact: with rational weights, and with any.
_MOST_RATIONAL, _MOST_FORMULAS = 50_000, 500


class Grid:
    """A finite prior on numbers, and a kernel that is one formula with one kind of base measure."""

    def __init__(self, prior: Listed, likelihood: OfKernel, columns: list[np.ndarray]) -> None:
        self.prior, self.likelihood, self.columns = prior, likelihood, columns
        self.theta = likelihood.bound.branches[0].source.variables

    @classmethod
    def of(cls, prior: Form, kernel: Kernel) -> "Grid | None":
        """The grid, or None if the model is not of this kind or the kernel may be invalid at one of
        the points.
        """
        if (
            not isinstance(prior, Listed)
            or len(prior.rows) < _MANY
            or prior.rows.is_symbolic
            or kernel.domain
        ):
            return None
        theta = tuple(Counted() for _ in range(prior.dimension))
        try:
            columns = [prior.rows.column(i) for i in range(prior.dimension)]
            form = form_of(kernel._function.traced(theta))
        except (Untraceable, TypeError):
            return None
        if not isinstance(form.dimension, int) or not form.normalised or not form.parameters <= set(theta):
            return None
        tables = (leaf for leaf in leaves(form) if leaf.law is None)
        if layout(form) is None or any(e.has(*theta) for f in tables for p in f.pieces for e in p.point):
            return None  # where θ moves the points, the kernel's own rounding decides which coincide
        if prior.inexact or all((c == np.rint(c)).all() and np.abs(c).max() < 2**53 for c in columns):
            valid = all(on_floats(c.condition(), theta, columns).all() for c in form.conditions)
        else:
            valid = all(
                all(map(decide, defined(form.conditions, values))) for values in _each(prior.rows, theta)
            )
        bound = Bound([Branch(Piece(theta, point=theta), form)], (), prior.inexact or form.inexact)
        return cls(prior, OfKernel(kernel, bound, None), columns) if valid else None

    def update(self, x: Observation) -> tuple[Table | None, sp.Expr] | None:
        """The posterior (None on C₀) and the evidence.

        None if the formula is singular at one of the points.
        """
        if x.is_symbolic:
            return None
        ((_, terms),) = self.likelihood.terms(x)
        term, table = collapsed(terms, facts_of()), self.prior.rows
        if term.weight.has(Pending):
            return None
        # A normaliser with thousands of different formulas in it is of no use to anyone.
        middle = points.coordinates(table.key(len(table) // 2))
        typical = fold(substitute(term.weight, dict(zip(self.theta, middle, strict=True))))
        most = _MOST_RATIONAL if typical.is_Rational else _MOST_FORMULAS
        if self.likelihood.inexact or x.inexact or len(table) > most:
            logs = quadrature.log_function(term.weight, self.theta)(*self.columns)
            inside = on_floats(as_condition([term.where]), self.theta, self.columns)
            if not ((logs := np.where(inside, logs, -np.inf)) < np.inf).all():
                return None
            if (logs + table.log_weights()).max() == -math.inf:
                return None, sp.S.Zero
            posterior, log_evidence = table.reweighted_by_logs(logs)
            return posterior, sp.exp(exact(log_evidence))
        weights = []
        for values, mass in zip(_each(table, self.theta), table.weights_list(), strict=True):
            weights.append(
                fold(mass * substitute(term.weight, values))
                if all(map(decide, defined(term.where, values)))
                else sp.S.Zero
            )
            if weights[-1].has(sp.nan, sp.zoo, sp.oo):
                return None
        joint = Table.of(table.keys(), weights)
        return (None if joint.mass == 0 else joint.normalized()), joint.mass


def _each(table: Table, theta: tuple[Counted, ...]) -> list[dict[Any, sp.Expr]]:
    return [dict(zip(theta, points.coordinates(key), strict=True)) for key in table.keys()]  # noqa: SIM118

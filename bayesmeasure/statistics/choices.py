"""The posterior loss ρ(a) = ∫ L(θ, a) dμ_{Θ|X}(θ|x), and the action that makes it least."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import is_finite, present, real_where, total
from bayesmeasure.callables import noting
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import Coordinates, Function, points
from bayesmeasure.integration import integrate, numerically, safe_to_add
from bayesmeasure.measures import Measure
from bayesmeasure.measures.operations import formula_cases, stand_ins
from bayesmeasure.measures.terms import Listed, Region, dimension_of, for_floats
from bayesmeasure.regions import (
    ROUNDING,
    Case,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    as_condition,
    interior,
    linear,
    split_logs,
    terms_in,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.statistics.experiment import met
from bayesmeasure.statistics.minima import Problem, best_of, least, no_minimum
from bayesmeasure.statistics.smoothness import may_diverge, seams
from bayesmeasure.symbolic import Counted, Positive, exact, numerical_symbols, substitute

#: The draws from a posterior that show where its loss has valleys, and the quantiles of them that are kept.
_DRAWS, _PLACES = 2000, 61
#: So many of a posterior's atoms are tried as actions, the heaviest first: of any, and of a table.
_ATOMS, _LISTED = 60, 2000


def as_whole(entries: Sequence[Any]) -> Any:
    """A point as a function receives it."""
    return entries[0] if len(entries) == 1 else tuple(entries)


class _OfBoth:
    """L(θ, a) as a function of the coordinates of θ and then of a."""

    def __init__(self, loss: Callable[..., Any], size: int) -> None:
        self.loss, self.size, self.calls, self.__name__ = loss, size, (loss,), "loss"

    def __call__(self, *entries: Any) -> Any:
        return self.loss(as_whole(entries[: self.size]), as_whole(entries[self.size :]))


def _is_convex(loss: sp.Expr, a: sp.Symbol, facts: Facts) -> bool:
    """Whether a loss is shown to bend upwards in the action, on each of its cases and at each seam."""
    if a in numerical_symbols(loss) or loss.has(*ROUNDING):
        return False
    cases = list(branches(loss, {a}, facts))
    if any(c.relation not in (">", ">=") and c.involves(a) for _, where in cases for c in where):
        return False
    poles = (node.base for node in loss.atoms(sp.Pow) if node.exp.is_negative and node.base.has(a))
    if any({-1, 1} <= facts.signs(base) for base in poles):
        return False
    try:
        return all(
            facts.given(*interior(w)).is_nonnegative(sp.factor_terms(f.diff(a, 2))) for f, w in cases
        ) and all(
            is_zero(seam.jump(), seam.facts)
            and not seam.jump(1).has(sp.zoo, sp.nan)
            and seam.facts.is_nonnegative(seam.jump(1))
            for seam in seams(cases, [a], facts)
        )
    except Unsolved:
        return False


class Choice:
    """The choice of an action under one posterior."""

    def __init__(self, posterior: Measure, loss: Callable[..., Any]) -> None:
        self.posterior, self.form = posterior, posterior._form
        self.loss = Function(_OfBoth(loss, self.form.dimension), "The loss")
        self.theta, self.facts = stand_ins(self.form.dimension), self.form.facts
        #: The posterior loss at an action, once one has been chosen.
        self.of_action: Callable[[Any], sp.Expr]
        self._regions: list[Conjunction] = []

    def losses(self, action: Coordinates) -> list[tuple[Any, sp.Expr]]:
        """Each piece of the posterior, with the loss on it."""
        try:
            with noting():
                return [
                    (p, self.loss.number_at(p.point + action)) for p in map(Piece.renamed, self.form.pieces)
                ]
        except ZeroDivisionError:
            raise MeasureError("The loss divides by zero on a set of positive probability.") from None

    def mean(self, losses: list[tuple[Any, sp.Expr]], facts: Facts) -> sp.Expr:
        is_one = len({loss for _, loss in losses}) == 1 and len(losses) == len(self.form.pieces)
        if is_one and not any(loss.has(*piece.variables) for piece, loss in losses):
            return losses[0][1]
        cases = [case for piece, loss in losses for case in integrate(piece, loss, facts, patient=False)]
        return total(safe_to_add(cases, facts), facts)

    def rho(self, losses: list[tuple[Any, sp.Expr]], a: Coordinates, facts: Facts) -> sp.Expr:
        """The posterior loss. If L = Σ gⱼ(a)·hⱼ(θ) with finite means, a stays out of the integrals."""
        opened = ((p, f.replace(sp.exp, lambda u: sp.exp(sp.expand_mul(u)))) for p, f in losses)
        split = [(p, terms_in(split_logs(f, facts.given(*interior(p.where))), *a)) for p, f in opened]
        if not any(term.has(*piece.variables) for piece, terms in split for term in terms if piece.variables):
            factors = dict.fromkeys(term for _, terms in split for term in terms)
            means = {
                g: self.mean([(p, terms[g]) for p, terms in split if g in terms], facts) for g in factors
            }
            if not any(may_diverge(mean) or is_finite(mean) is False for mean in means.values()):
                return sp.Add(*(g * mean for g, mean in means.items()))
            each = sp.Tuple(*means.values())
            self._regions = [where for _, where in branches(each, each.free_symbols, facts)]
        return self.mean(losses, facts)

    def among(self, actions: list[Coordinates]) -> Any:
        losses = [self.mean(self.losses(action), self.facts) for action in actions]
        self.of_action = lambda _: sp.Min(*losses, evaluate=False) if len(set(losses)) > 1 else losses[0]
        return best_of(list(map(as_whole, actions)), losses, self.facts)

    def within(self, actions: Any) -> Any:
        """The best of a set of actions. Where symbols decide whether the loss is finite, it goes by cases."""
        try:
            return self._within(actions)
        except UndecidedError:
            if len(regions := self._regions) < 2 or dimension_of(actions) > 1:
                raise
        cases, whole = [], self.facts
        for where in regions:
            self.facts = whole.given(*where)
            try:
                cases.append((self._within(actions), as_condition([where])))
            except MeasureError as error:
                if type(error) is not MeasureError:  # a plain one says that no action is best there
                    raise
        self.facts = whole
        if not cases:
            raise no_minimum("it is infinite for them all")
        self.of_action = lambda best: self.mean(self.losses((best,)), whole)
        return sp.Piecewise(*cases)

    def _within(self, actions: Any) -> Any:
        a = self.action = tuple(Counted("a") for _ in range(dimension_of(actions)))
        losses = self.losses(a)
        real = tuple(
            dict.fromkeys(
                alone
                for piece, loss in losses
                for c in real_where(loss)
                if (alone := _of_action(c, a, self.facts.given(*interior(piece.where)))) is not None
            )
        )
        allowed = [where + real for where in Region(actions).at(a, self.facts)]
        facts = self.facts.given(*real)
        parts = [(a, allowed, losses)]
        split = [(piece, terms_in(loss, *a)) for piece, loss in losses]
        tied = [*(term for _, terms in split for term in terms), *(c.expr for w in allowed for c in w)]
        if len(a) > 1 == len(allowed) and all(len(e.free_symbols.intersection(a)) <= 1 for e in tied):
            # Each entry of the action has its own terms of the loss, and the first takes the constants.
            parts = [
                (
                    (x,),
                    [tuple(c for c in allowed[0] if c.involves(x))],
                    [
                        (p, sp.Add(*(t * c for t, c in terms.items() if t.has(x) or (t == 1 and x == a[0]))))
                        for p, terms in split
                    ],
                )
                for x in a
            ]
        rhos = [self.rho(terms, own, facts) for own, _, terms in parts]
        self.of_action = lambda best: substitute(
            sp.Add(*rhos), dict(zip(a, map(exact, points.flatten(best)), strict=True))
        )
        best = (self._least(rho, *part, facts) for rho, part in zip(rhos, parts, strict=True))
        return as_whole(points.flatten(list(best)))

    def _least(
        self,
        rho: sp.Expr,
        a: Coordinates,
        allowed: list[Conjunction],
        losses: list[tuple[Any, sp.Expr]],
        facts: Facts,
    ) -> Any:
        if len(a) == 1:
            is_convex = all(_is_convex(f, a[0], facts.given(*interior(p.where))) for p, f in losses)
            problem = Problem(rho, a[0], allowed, facts, is_convex)
            return least(problem, self._guesses, partial(self._features, a[0]))
        if numerical_symbols(rho).isdisjoint(a) and not (bend := sp.hessian(rho, a)).has(*a):
            minors = (bend[:k, :k].det() for k in range(1, len(a) + 1))
            if all(facts.is_positive(minor) for minor in minors):
                slope = sp.Matrix([substitute(rho.diff(x), dict.fromkeys(a, sp.S.Zero)) for x in a])
                best = tuple(total([Case(entry)], facts) for entry in bend.LUsolve(-slope))
                if any(met(where, dict(zip(a, best, strict=True)), facts) == () for where in allowed):
                    return best
        raise UndecidedError(
            "A vector of actions needs a loss that is a sum over its coordinates, or is quadratic in them."
        )

    def _guesses(self) -> Iterator[sp.Expr]:
        """The centre of a symmetric posterior."""
        if self.form.dimension == 1 and self.form.law is not None:
            mean = total(formula_cases(self.form, self.theta, self.theta[0]), self.facts)
            yield from (
                v for v in (self.form.law.params.get("loc"), mean) if v is not None and not may_diverge(v)
            )

    def _features(self, a: sp.Symbol) -> tuple[np.ndarray, list[sp.Expr]]:
        """Where to look for valleys: near the actions that suit likely values of θ, and at the atoms."""
        try:
            draws = self.posterior.sample(_DRAWS, rng=0).reshape(_DRAWS, -1).astype(float)
        except (TypeError, ValueError) as error:
            if isinstance(error, MeasureError):
                raise
            return np.linspace(-1, 1, _PLACES), []  # θ is a label, and says nothing of the actions
        with noting():
            sums = self.loss.number_at((*self.theta, *self.action)).atoms(sp.Add, sp.Rel)
        lines = (linear(node.lhs - node.rhs if node.is_Relational else node, a) for node in sums)
        roots = {-line[1] / line[0] for line in lines if line and line[0] != 0}
        suited = list(sp.ordered({g for g in roots if g.free_symbols <= set(self.theta)} or set(self.theta)))
        columns = (quadrature.function(for_floats(g), self.theta)(*draws.T) for g in suited)
        found = [column[np.isfinite(column)] for column in columns]
        places = [np.quantile(column, np.linspace(0, 1, _PLACES)) for column in found if len(column)]
        if isinstance(self.form, Listed):
            pieces = sorted(self.form.pieces, key=lambda piece: -float(present(piece.weight, True)))
            heavy = [piece.point for piece in pieces[:_LISTED]]
        else:
            rows, counts = np.unique(draws, axis=0, return_counts=True)
            heavy = [
                tuple(map(exact, rows[i].tolist())) for i in np.argsort(-counts)[:_ATOMS] if counts[i] > 1
            ]
        atoms = (substitute(g, dict(zip(self.theta, point, strict=True))) for g in suited for point in heavy)
        return np.unique(np.concatenate(places or [[0.0]])), [atom for atom in atoms if atom.is_finite]


class NumericalChoice(Choice):
    """A choice whose means are left to quadrature, which keeps its digits where a closed form cancels."""

    def mean(self, losses: list[tuple[Any, sp.Expr]], facts: Facts) -> sp.Expr:
        if len(losses) == len(self.form.pieces) and not any(f.has(*p.variables) for p, f in losses):
            return super().mean(losses, facts)
        normaliser = sp.Mul(*(f for f in sp.Mul.make_args(self.form.pieces[0].weight) if f.has(Positive)))

        def integral(pairs: Any) -> sp.Expr:
            parts = (p._replace(weight=p.weight / normaliser, point=(f,)) for p, f in pairs)
            return total([case for part in parts for case in numerically(part, facts, patient=False)], facts)

        return integral(losses) / integral((piece, sp.S.One) for piece in self.form.pieces)


def _of_action(c: Any, a: Coordinates, facts: Facts) -> Any:
    """A condition for the loss to be real, as one on the action alone: a/θ > 0 is a > 0 for a positive θ."""
    others, own = c.expr.as_independent(*a, as_Add=False)
    if not c.involves(*a) or not own.free_symbols <= set(a) or len(signs := facts.signs(others)) != 1:
        return None
    own = 1 / own if own.is_Pow and own.exp == -1 else own
    return c._replace(expr=min(signs) * own)

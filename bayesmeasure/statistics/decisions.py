"""The risk of a rule δ is R(θ) = ∫ L(θ, δ(x)) dP_θ(x), and its Bayes risk is ∫ R dμ_Θ.

By Fubini the Bayes risk is least if each δ(x) makes the posterior loss ρ(a) = ∫ L(θ, a) dμ_{Θ|X}(θ|x) least.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers.probing import real_where
from bayesmeasure.answers.results import is_finite, present, total
from bayesmeasure.bayes.model import Model
from bayesmeasure.callables import Untraceable, is_reading, noting
from bayesmeasure.callables.reading import ask
from bayesmeasure.core.errors import MeasureError, NullSetError, UndecidedError
from bayesmeasure.domains import containers, points
from bayesmeasure.domains.functions import Function
from bayesmeasure.domains.points import Coordinates
from bayesmeasure.integration.iterated import integrate
from bayesmeasure.integration.remainders import numerically, safe_to_add
from bayesmeasure.measures.kernels.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.operations.integrals import formula_cases, integral, stand_ins
from bayesmeasure.measures.summaries.moments import is_probability
from bayesmeasure.measures.terms.forms import Form, Listed
from bayesmeasure.measures.terms.observations import Observation, for_floats
from bayesmeasure.measures.terms.recognition import canonical_pieces
from bayesmeasure.measures.terms.sets import Region, dimension_of
from bayesmeasure.measures.wrapped import form_of
from bayesmeasure.regions.branches import ROUNDING, branches
from bayesmeasure.regions.constraints import INFINITE, Case, Conjunction
from bayesmeasure.regions.facts import Facts
from bayesmeasure.regions.pieces import Piece, interior
from bayesmeasure.regions.shape import linear, terms_in
from bayesmeasure.regions.solve import Unsolved
from bayesmeasure.statistics.experiment import Experiment, met
from bayesmeasure.statistics.functions import Rule, as_vector, of_vector, shown, whole_or_apart
from bayesmeasure.statistics.instances import symbols_of
from bayesmeasure.statistics.minima import Problem, best_of, least
from bayesmeasure.statistics.smoothness import may_diverge, seams
from bayesmeasure.symbolic.algebra import substitute
from bayesmeasure.symbolic.nodes import Counted, Numerical, numerical_symbols
from bayesmeasure.symbolic.numbers import Estimate, exact, has_float

#: The draws from a posterior that show where its loss has valleys, and the quantiles of them that are kept.
_DRAWS, _PLACES = 2000, 61
#: So many of a posterior's atoms are tried as actions, the heaviest first: of any, and of a table.
_ATOMS, _LISTED = 60, 2000
#: The data, where their number is a symbol.
_DATA = sp.IndexedBase(sp.Dummy("x"))
#: Data with at most so many outcomes are gone through one by one.
_OUTCOMES = 200
#: The relative accuracy of a least loss that is found numerically.
_ACCURACY = 1e-9
#: A range of at most so many integers is gone through action by action.
_FEW_ACTIONS = 12


def _whole(entries: Sequence[Any]) -> Any:
    return entries[0] if len(entries) == 1 else tuple(entries)


def _as_loss(loss: Any) -> Callable[..., Any]:
    function = Function(loss, "The loss")
    if len(function.names) != 2 and not function.variadic:
        raise TypeError("The loss takes two arguments, the parameter and the action: lambda theta, a: ….")
    return function.function


class _OfBoth:
    """L(θ, a) as a function of the coordinates of θ and then of a."""

    def __init__(self, loss: Callable[..., Any], size: int) -> None:
        self.loss, self.size, self.calls, self.__name__ = loss, size, (loss,), "loss"

    def __call__(self, *entries: Any) -> Any:
        return self.loss(_whole(entries[: self.size]), _whole(entries[self.size :]))


class _OfData:
    """x ↦ L(θ, δ(x))."""

    def __init__(self, loss: Callable[..., Any], rule: Function, theta: Coordinates) -> None:
        self.loss, self.rule, self.calls, self.__name__ = loss, rule, (loss, rule.function), "loss"
        self.theta = _whole([e if e.free_symbols else points.argument(points.key(e)) for e in theta])

    def __call__(self, x: Any) -> Any:
        return self.loss(self.theta, self.rule.function(*whole_or_apart(self.rule, x)))


def _risk_under(
    form: Form, theta: Coordinates, rule: Function, loss: Callable[..., Any]
) -> tuple[sp.Expr, bool]:
    f = Function(_OfData(loss, rule, theta), "The loss")
    return integral(form, f), form.inexact or f.inexact


class _Risk:
    def __init__(self, kernel: Kernel, rule: Function, loss: Callable[..., Any]) -> None:
        self.kernel, self.rule, self.loss = kernel, rule, loss

    def __call__(self, theta: Observation) -> tuple[sp.Expr, bool]:
        form = form_of(self.kernel(points.key(theta.coordinates)))
        return _risk_under(form, theta.coordinates, self.rule, self.loss)


def risk(rule: Any, K: Any, loss: Any) -> Rule:
    """The function θ ↦ ∫ loss(θ, rule(x)) dP_θ(x).

    Parameters
    ----------
    rule : callable or dict
        The action for each value of the data.
    K : Kernel, callable or Model
    loss : callable
        It takes the point θ and the action.

    Examples
    --------
    >>> p = sp.Symbol("p", positive=True)
    >>> R = bm.risk(lambda k: k / 10, lambda p: bm.Binomial(10, p), lambda p, a: (p - a) ** 2)
    >>> R(sp.Rational(1, 2))
    1/40
    """
    experiment = Experiment.of(K)
    return Rule(
        _Risk(experiment.kernel, Function(rule, "The rule"), _as_loss(loss)),
        experiment.size,
        experiment.names,
    )


def _listed(actions: Any) -> list[Coordinates] | None:
    """The actions, if they are finitely many."""
    if (
        isinstance(actions, range | sp.Range)
        and sp.S(len(actions) if isinstance(actions, range) else actions.size) > _FEW_ACTIONS
    ):
        return None
    if isinstance(actions, sp.ProductSet) and actions.is_finite_set:
        actions = list(actions)
    if isinstance(actions, set | frozenset):
        actions = containers.in_order(actions)
    elif (
        not isinstance(actions, sp.FiniteSet | range | sp.Range | list | tuple)
        and actions is not sp.S.EmptySet
    ):
        return None
    if not (found := [points.coordinates(action) for action in actions]):
        raise MeasureError("There must be at least one action.")
    return found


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


class _Choice:
    """The choice of an action under one posterior."""

    def __init__(self, posterior: Measure, loss: Callable[..., Any]) -> None:
        self.posterior, self.form = posterior, posterior._form
        self.loss = Function(_OfBoth(loss, self.form.dimension), "The loss")
        self.theta, self.facts = stand_ins(self.form.dimension), self.form.facts
        #: The posterior loss at an action, once one has been chosen.
        self.of_action: Callable[[Any], sp.Expr]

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
        split = [(piece, terms_in(loss, *a)) for piece, loss in losses]
        if not any(term.has(*piece.variables) for piece, terms in split for term in terms if piece.variables):
            factors = dict.fromkeys(term for _, terms in split for term in terms)
            means = {
                g: self.mean([(p, terms[g]) for p, terms in split if g in terms], facts) for g in factors
            }
            if not any(may_diverge(mean) or is_finite(mean) is False for mean in means.values()):
                return sp.Add(*(g * mean for g, mean in means.items()))
        return self.mean(losses, facts)

    def among(self, actions: list[Coordinates]) -> Any:
        losses = [self.mean(self.losses(action), self.facts) for action in actions]
        self.of_action = lambda _: sp.Min(*losses, evaluate=False) if len(set(losses)) > 1 else losses[0]
        return best_of(list(map(_whole, actions)), losses, self.facts)

    def within(self, actions: Any) -> Any:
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
        return _whole(points.flatten(list(best)))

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


def _of_action(c: Any, a: Coordinates, facts: Facts) -> Any:
    """A condition for the loss to be real, as one on the action alone: a/θ > 0 is a > 0 for a positive θ."""
    others, own = c.expr.as_independent(*a, as_Add=False)
    if not c.involves(*a) or not own.free_symbols <= set(a) or len(signs := facts.signs(others)) != 1:
        return None
    own = 1 / own if own.is_Pow and own.exp == -1 else own
    return c._replace(expr=min(signs) * own)


class _BayesAction:
    def __init__(self, model: Model, loss: Any, actions: Any) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"A Bayes rule needs a bm.Model, which has a prior, not {type(model).__name__}.")
        self.model, self.loss, self.actions = model, _as_loss(loss), actions
        if (listed := _listed(actions)) is None and not isinstance(actions, sp.Set | range):
            raise TypeError(f"actions must be a SymPy set or a Python set, not {actions!r}.")
        self.listed = listed

    def chosen(self, data: Any) -> tuple[Any, _Choice]:
        choice = _Choice(self.model.posterior(data), self.loss)
        return choice.within(self.actions) if self.listed is None else choice.among(self.listed), choice

    def least_loss(self, data: Any) -> sp.Expr:
        action, choice = self.chosen(data)
        return choice.of_action(action)

    def __call__(self, x: Observation) -> tuple[Any, bool]:
        is_plain = isinstance(x.entries, sp.IndexedBase) or x.entries.dtype != object
        action, choice = self.chosen(x.entries if is_plain else x.coordinates)
        # Actions that can be counted are exact, whatever went into the choice.
        is_exact = self.listed is not None or getattr(self.actions, "is_iterable", True)
        floats = not is_exact and (choice.form.inexact or choice.loss.inexact or x.inexact)
        return action, floats or has_float(self.actions)


def _branch(value: sp.Expr) -> sp.Expr:
    """The case of a formula that applies on the path which is being read."""
    return next(case for case, condition in value.args if ask(condition)) if value.is_Piecewise else value


class _BayesRule(Rule):
    """Data are read as the model reads them, and an action from a list comes back as it was given."""

    _value: _BayesAction

    def _at(self, point: Any) -> Any:
        best, vector = self._value, as_vector(point)
        with nullcontext() if vector is None else noting():  # a vector from the model lies where it must
            action, inexact = best(best.model._observed(point if vector is None else _DATA))
        entries = points.flatten(action)
        if vector is not None:
            entries = tuple(of_vector(entry, _DATA, vector) for entry in entries)
        if (
            best.listed is not None and is_reading()
        ):  # the function that asks goes on with one action at a time
            entries = tuple(map(_branch, entries))
        if best.listed is not None and not any(entry.free_symbols for entry in entries):
            return points.key(entries)
        return shown(_whole(entries), inexact)


def bayes_rule(model: Model, loss: Any, actions: Any = sp.Reals) -> Rule:
    """The function x ↦ an action of least posterior loss.

    The minimum is exact where the derivative of the posterior loss can be solved for the action.
    Otherwise a search of all its valleys gives an `Estimate`.

    Parameters
    ----------
    model : Model
    loss : callable
        It takes the point θ and the action.
    actions : SymPy set or Python set, optional

    Returns
    -------
    callable
        It raises `MeasureError` where no action attains the least loss, and `NullSetError` on C₀ and C∞.

    Examples
    --------
    >>> model = bm.Model(bm.Gamma(2, rate=1), lambda theta: bm.Uniform(0, theta))
    >>> bm.bayes_rule(model, lambda theta, a: abs(theta - a))(3)
    log(2) + 3
    >>> bm.bayes_rule(model, lambda theta, a: (theta - a) ** 2, actions=sp.Integers)(2.7)
    4
    """
    return _BayesRule(_BayesAction(model, loss, actions), model._quick.dimension, ("x",))


def _averaged(model: Model, risk_on: Callable[[Form, Coordinates], tuple[sp.Expr, bool]]) -> Any:
    """∫ R dμ_Θ."""
    facts, cases, inexact = model._likelihood.facts, [], model._likelihood.inexact
    for source, form in model._bound.branches:
        value, floats = risk_on(form, source.point)
        cases += integrate(source, value, facts)
        inexact |= floats
    return present(total(safe_to_add(cases, facts), facts), inexact)


def bayes_risk(model: Model, loss: Any, rule: Any = None, actions: Any = sp.Reals) -> Any:
    """The risk of a rule, averaged over the prior. By default the rule is the Bayes rule.

    Parameters
    ----------
    model : Model
    loss : callable
        It takes the point θ and the action.
    rule : callable or dict, optional
    actions : SymPy set or Python set, optional
        What the Bayes rule chooses from.

    Examples
    --------
    >>> model = bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta, 1))
    >>> def squared(theta, a):
    ...     return (theta - a) ** 2
    >>> bm.bayes_risk(model, squared), bm.bayes_risk(model, squared, rule=lambda x: x)
    (1/2, 1)
    """
    best = _BayesAction(model, loss, actions)
    if rule is None and (found := _of_bayes_rule(best)) is not None:
        return found
    rule = Function(bayes_rule(model, loss, actions) if rule is None else rule, "The rule")
    return _averaged(model, lambda form, theta: _risk_under(form, theta, rule, best.loss))


def _of_bayes_rule(best: _BayesAction) -> Any:
    """∫ min ρ dμ_X, or None if that is better found from the risk of the rule's formula."""
    model, size = best.model, best.model._quick.dimension
    data = stand_ins(size) if isinstance(size, int) else _DATA
    try:
        with noting():
            action, choice = best.chosen(data)
    except UndecidedError:
        if symbols_of(model):
            raise
        return (
            _over_outcomes(best)
            if (model.marginal._form.size or np.inf) <= _OUTCOMES
            else _point_by_point(model, best.least_loss)
        )
    if isinstance(action, float):
        return None
    loss, facts = choice.of_action(action), model._likelihood.facts
    inexact = choice.form.inexact or choice.loss.inexact
    if best.listed is None and is_probability(model.prior._form):
        loss = loss if loss.has(Numerical) else total([Case(loss)], choice.facts)
        if not loss.has(*(data if isinstance(data, tuple) else [sp.Indexed])):  # as in a normal model
            return present(loss, inexact)
    entries = sp.Tuple(*points.flatten(action))
    if size != 1 or symbols_of(model) or not entries.has(Numerical, sp.erf, sp.erfc):
        return None
    if not loss.has(Numerical):  # its terms cancel in the tails, beyond what floats can follow
        return _point_by_point(model, lambda x: substitute(loss, {data[0]: exact(x)}))
    parts = (
        p._replace(point=(substitute(loss, {data[0]: p.point[0]}),)) for p in _densities(model.marginal._form)
    )
    return present(
        total([case for part in parts for case in numerically(part, facts, patient=False)], facts), inexact
    )


def _over_outcomes(best: _BayesAction) -> Any:
    """Σ m(x)·min ρ, which is exact if each best action is."""
    table, terms, is_exact = best.model.marginal._form.table.positive(), [], True  # type: ignore[union-attr]
    for x, mass in zip(table.keys(), table.weights_list(), strict=True):
        action, choice = best.chosen(x)
        terms.append(Case(mass * choice.of_action(action)))
        is_exact &= not any(isinstance(entry, Estimate) for entry in points.flatten(action))
    value = present(total(terms, choice.facts), not is_exact or choice.form.inexact or choice.loss.inexact)
    return value if is_exact else _estimate(value)


def _estimate(value: Any) -> Any:
    return (
        value
        if value in INFINITE
        else Estimate(float(value), getattr(value, "error", 0.0) + _ACCURACY * abs(float(value)))
    )


def _densities(form: Form) -> Iterator[Piece]:
    """A measure on the line in pieces whose only variable is the point."""
    for piece in canonical_pieces(form):
        own = tuple(v for v in piece.variables if v in piece.point[0].free_symbols)
        hidden = piece._replace(variables=tuple(v for v in piece.variables if v not in own))
        for value, where in integrate(hidden, sp.S.One, form.facts, patient=False):
            yield Piece(own, where, value, piece.point)


class _BlackBox:
    """x ↦ min ρ as a float. Data that are null under the marginal count for nothing."""

    def __init__(self, least_loss: Callable[[Any], sp.Expr]) -> None:
        self.least_loss = least_loss

    def __call__(self, x: Any) -> float:
        if is_reading():
            raise Untraceable
        try:
            return float(present(self.least_loss(x), True))
        except NullSetError:
            return 0.0
        except UndecidedError as error:  # quadrature looks far into the tails, and can do without them
            raise OverflowError(str(error)) from None


def _point_by_point(model: Model, least_loss: Callable[[Any], sp.Expr]) -> Any:
    return _estimate(model.marginal.integrate(_BlackBox(least_loss)))

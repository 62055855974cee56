"""The risk of a rule δ is R(θ) = ∫ L(θ, δ(x)) dP_θ(x), and its Bayes risk is ∫ R dμ_Θ.

By Fubini the Bayes risk is least if each δ(x) makes the posterior loss ρ(a) = ∫ L(θ, a) dμ_{Θ|X}(θ|x) least.
"""

from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import present, total
from bayesmeasure.bayes import Model
from bayesmeasure.callables import Untraceable, ask, is_reading, noting
from bayesmeasure.core import MeasureError, NullSetError, UndecidedError
from bayesmeasure.domains import Coordinates, Function, containers, points
from bayesmeasure.integration import integrate, numerically, safe_to_add
from bayesmeasure.measures import form_of
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.operations import integral, stand_ins
from bayesmeasure.measures.summaries import is_probability
from bayesmeasure.measures.terms import Form, Observation, canonical_pieces
from bayesmeasure.regions import INFINITE, Case, Piece, split_logs
from bayesmeasure.statistics.choices import Choice, NumericalChoice, as_whole
from bayesmeasure.statistics.experiment import Experiment, ExperimentLike
from bayesmeasure.statistics.functions import Rule, as_vector, of_vector, shown, whole_or_apart
from bayesmeasure.statistics.instances import from_marginal, symbols_of
from bayesmeasure.symbolic import Estimate, Numerical, has_float, substitute

#: The data, where their number is a symbol.
_DATA = sp.IndexedBase(sp.Dummy("x"))
#: Data with at most so many outcomes are gone through one by one.
_OUTCOMES = 200
#: Data are left to quadrature's own estimate of a tail if they lie so many ranges beyond so many draws.
_FAR, _DRAWS = 20, 40
#: The relative accuracy of a least loss that is found numerically.
_ACCURACY = 1e-9
#: A range of at most so many integers is gone through action by action.
_FEW_ACTIONS = 12


def _as_loss(loss: Any) -> Callable[..., Any]:
    function = Function(loss, "The loss")
    if len(function.names) != 2 and not function.variadic:
        raise TypeError("The loss takes two arguments, the parameter and the action: lambda theta, a: ….")
    return function.function


class _OfData:
    """x ↦ L(θ, δ(x))."""

    def __init__(self, loss: Callable[..., Any], rule: Function, theta: Coordinates) -> None:
        self.loss, self.rule, self.calls, self.__name__ = loss, rule, (loss, rule.function), "loss"
        self.theta = as_whole([e if e.free_symbols else points.argument(points.key(e)) for e in theta])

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


def risk(rule: Callable[..., Any], K: ExperimentLike, loss: Callable[[Any, Any], Any]) -> Rule:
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


class _BayesAction:
    def __init__(self, model: Model, loss: Any, actions: Any) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"A Bayes rule needs a bm.Model, which has a prior, not {type(model).__name__}.")
        self.model, self.loss, self.actions = model, _as_loss(loss), actions
        if (listed := _listed(actions)) is None and not isinstance(actions, sp.Set | range):
            raise TypeError(f"actions must be a SymPy set or a Python set, not {actions!r}.")
        self.listed = listed

    def chosen(self, data: Any, kind: type[Choice] = Choice) -> tuple[Any, Choice]:
        choice = kind(self.model.posterior(data), self.loss)
        return choice.within(self.actions) if self.listed is None else choice.among(self.listed), choice

    def least_loss(self, data: Any) -> sp.Expr:
        """For one of many data. Quadrature takes as long at each, while closed forms grow with the data."""
        is_line = self.model.prior.dimension == 1 and self.listed is None
        action, choice = self.chosen(data, NumericalChoice if is_line else Choice)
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
        return shown(as_whole(entries), inexact)


def bayes_rule(
    model: Model, loss: Callable[[Any, Any], Any], actions: sp.Set | Collection[Hashable] = sp.Reals
) -> Rule:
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


def bayes_risk(
    model: Model,
    loss: Callable[[Any, Any], Any],
    rule: Callable[..., Any] | None = None,
    actions: sp.Set | Collection[Hashable] = sp.Reals,
) -> sp.Expr | float:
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
        loss = loss if loss.has(Numerical) else total([Case(split_logs(loss, choice.facts))], choice.facts)
        if not loss.has(*(data if isinstance(data, tuple) else [sp.Indexed])):  # as in a normal model
            return present(loss, inexact)
    entries = sp.Tuple(*points.flatten(action))
    if size != 1 or symbols_of(model) or not entries.has(Numerical, sp.erf, sp.erfc):
        return None
    if not loss.has(Numerical):  # its terms cancel in the tails, beyond what floats can follow
        with noting():
            action, choice = best.chosen(data, NumericalChoice)
        loss = choice.of_action(action)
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

    def __init__(self, least_loss: Callable[[Any], sp.Expr], reach: float) -> None:
        self.least_loss, self.reach = least_loss, reach

    def __call__(self, x: Any) -> float:
        if is_reading():
            raise Untraceable
        if any(isinstance(entry, int | float) and abs(entry) > self.reach for entry in points.flatten(x)):
            raise OverflowError("The data lie too far out.")
        try:
            return float(present(self.least_loss(x), True))
        except NullSetError:
            return 0.0
        except UndecidedError as error:  # quadrature looks far into the tails, and can do without them
            raise OverflowError(str(error)) from None


def _point_by_point(model: Model, least_loss: Callable[[Any], sp.Expr]) -> Any:
    reach = np.inf
    if is_probability(model.prior._form):
        draws = np.array(list(from_marginal(model, _DRAWS, np.random.default_rng(0))))
        reach = float(np.abs(draws).max() + _FAR * np.ptp(draws)) if draws.dtype.kind in "iuf" else reach
    return _estimate(model.marginal.integrate(_BlackBox(least_loss, reach)))

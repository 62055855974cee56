"""E[X | G] is a G-measurable h with ∫_C h dℙ = ∫_C X dℙ for every C in G.

Probability and variance are its special cases: P(A | G) = E[1_A | G] and
Var(X | G) = E[(X − E[X | G])² | G]. Given an event C, each is a number: E[X | C] = E[X·1_C] / ℙ(C).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from bayesmeasure.calculus.numbers import has_float
from bayesmeasure.spaces import names
from bayesmeasure.spaces.algebras import sigma, trivial
from bayesmeasure.spaces.information import (
    common_outcomes,
    is_inexact,
    measurable_together,
    pieces_of,
    values_of,
)
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Values
from bayesmeasure.spaces.results import as_point
from bayesmeasure.spaces.variables import Event, RandomVariable, as_variable, has_values, with_event
from bayesmeasure.verdict import Verdict, all_of


class _Moment(NamedTuple):
    """One quantity in the three ways of conditioning: on an event, on a value, and on a σ-algebra."""

    on_event: Callable[..., Any]
    at_value: Callable[..., Any]
    on_algebra: Callable[..., Any]


def _condition(
    operator: Name, subjects: tuple[Any, ...], given: Any, at: Any, on_null: Any, shown: Name | None = None
) -> Any:
    """The mean of one subject, coordinate by coordinate, or the covariance of two."""
    pieces = [] if given is None else pieces_of(given)
    omega = common_outcomes(*subjects, *pieces)
    variables = [as_variable(subject, omega) for subject in subjects]
    measurable_together(*variables, *pieces)
    inexact = omega.inexact or is_inexact(*variables, *pieces) or has_float(at)
    arguments: list[Values] = [(value,) for value in variables[0]._values]
    moment = _Moment(omega.mean, omega.mean_at, omega.conditional_mean)
    if len(variables) == 2:
        if any(len(variable._values) != 1 for variable in variables):
            raise TypeError("Var and Cov take numbers. For a random vector X, use X.law().covariance().")
        arguments = [values_of([*variables])]
        moment = _Moment(omega.covariance, omega.covariance_at, omega.conditional_covariance)
    if at is not None:
        if not has_values(pieces):
            raise TypeError("at= is a value of the random variables in given=, as in E(X, given=Y, at=y).")
        return as_point([moment.at_value(*each, values_of(pieces), at) for each in arguments], inexact)
    if given is None or isinstance(given, Event):
        event = None if given is None else given._condition
        return as_point([moment.on_event(*each, event) for each in arguments], inexact)
    G, version = sigma(*pieces or [trivial(omega)]), omega.constant(on_null)
    values = tuple(moment.on_algebra(*each, G._algebra, version) for each in arguments)
    name = names.conditioned(operator, shown or variables[0]._name, G._name)
    result = RandomVariable(omega, values, name, inexact or has_float(on_null))
    result._average_of = (variables[0], G) if len(variables) == 1 else None
    return result


def E(X: Any, given: Any = None, *, at: Any = None, on_null: Any = 0) -> Any:
    """The expectation of X, or its conditional expectation.

    Parameters
    ----------
    X : RandomVariable
    given : Event, RandomVariable, SigmaAlgebra or a tuple of these, optional
    at : point, optional
        A value y of the random variables in `given`, for the number E[X | Y = y]. Where Y = y has
        probability 0, this is the value of the version that is continuous in y.
    on_null : number
        The value on the null atoms of the σ-algebra, where the definition allows any.

    Returns
    -------
    number or RandomVariable
        A number given nothing, an event or `at`, and otherwise a random variable.

    Raises
    ------
    NullSetError
        If the event has probability 0, or `at` is outside the support of Y.

    Examples
    --------
    >>> S = bm.joint(U=bm.Uniform(0, 1), V=bm.Uniform(0, 1))
    >>> M = bm.maximum(S.U, S.V)
    >>> bm.E(M), bm.E(S.U, given=S.U < S.V), bm.E(S.U, given=M, at=sp.Rational(4, 5))
    (2/3, 1/3, 3/5)
    >>> bm.E(S.U, given=M).equals(3 * M / 4).status
    'proved'
    """
    return _condition(names.EXPECTATION, (X,), given, at, on_null)


def P(A: Event, given: Any = None, *, at: Any = None, on_null: Any = 0) -> Any:
    """The probability of the event A, or its conditional probability. The other arguments are as in `E`.

    Examples
    --------
    >>> S = bm.joint(theta=bm.Uniform(0, 1), x=lambda theta: bm.Bernoulli(theta) ** 2)
    >>> bm.P(S.x[1] == 1), bm.P(S.x[1] == 1, given=S.x[0] == 1)
    (1/2, 2/3)
    """
    _require_event(A, "P")
    if given is None and at is None:
        omega = measurable_together(A)
        return as_point([omega.probability(A._condition)], omega.inexact or A._inexact)
    return _condition(names.PROBABILITY, (A,), given, at, on_null, A._name)


def Var(X: Any, given: Any = None, *, at: Any = None, on_null: Any = 0) -> Any:
    """The variance of X, or its conditional variance. The other arguments are as in `E`.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Poisson(2) * bm.Poisson(3)).coordinates
    >>> bm.Var(X + Y), bm.Var(X, given=X + Y, at=10)
    (5, 12/5)
    """
    return _condition(Name("Var", r"\operatorname{Var}"), (X, X), given, at, on_null)


def Cov(X: Any, Y: Any, given: Any = None, *, at: Any = None, on_null: Any = 0) -> Any:
    """The covariance of X and Y, or their conditional covariance. The other arguments are as in `E`.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.DiscreteUniform(1, 6) ** 2).coordinates
    >>> bm.Cov(X, X + Y), bm.Cov(X, Y, given=X + Y, at=3)
    (35/12, -1/4)
    """
    omega = common_outcomes(X, Y)
    shown = names.listing(as_variable(item, omega)._name for item in (X, Y))
    return _condition(Name("Cov", r"\operatorname{Cov}"), (X, Y), given, at, on_null, shown)


def _require_event(A: object, caller: str) -> None:
    if not isinstance(A, Event):
        raise TypeError(f"{caller} takes an event, such as X > 0 or S.event(A), not {type(A).__name__}.")


def almost_surely(A: Event) -> Verdict:
    """Whether the event has probability exactly 1. The witness is an event outside it that is not null.

    Examples
    --------
    >>> U, V = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates
    >>> bm.almost_surely(U != V).status
    'proved'
    """
    _require_event(A, "almost_surely")
    omega = measurable_together(A)
    return with_event(omega.almost_surely(A._condition), omega)


def independent(a: Any, b: Any, given: Any = None) -> Verdict:
    """Whether ℙ(A ∩ B | G) = ℙ(A | G) ℙ(B | G) almost surely, for all A in σ(a) and B in σ(b).

    Parameters
    ----------
    a, b : Event, RandomVariable, SigmaAlgebra or a tuple of these
    given : the same, optional
        An event C stands for the probability ℙ( · | C), and anything else for the σ-algebra G.

    Returns
    -------
    Verdict
        Its witness is the events (A, B), followed by an event of G if one was given.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Bernoulli(sp.Rational(1, 2)) ** 2).coordinates
    >>> bm.independent(X, Y).status, bm.independent(X, Y, given=X + Y).status
    ('proved', 'refuted')
    """
    g, h = sigma(a), sigma(b)
    G = trivial(g._outcomes) if given is None else sigma(given)
    omega = measurable_together(g, h, G)
    if isinstance(given, Event):
        omega.mean(omega.constant(1), given._condition)  # a null event is refused
        # Off the event both are made constant, so that there is nothing to test there.
        g, h = (sigma(_only_on(given, algebra._values)) for algebra in (g, h))
    return with_event(omega.independent(g._algebra, h._algebra, G._algebra), omega)


def _only_on(C: Event, values: Values) -> RandomVariable:
    omega = C._outcomes
    restricted = tuple(omega.cases([(value, C._condition)], omega.constant(0)) for value in values)
    return RandomVariable(omega, restricted, C._name)


def mutually_independent(*items: Any, given: Any = None) -> Verdict:
    """Whether each item is independent of all the earlier ones together, which pairs alone do not show.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Bernoulli(sp.Rational(1, 2)) ** 2).coordinates
    >>> bm.mutually_independent(X, Y, (X + Y) % 2).status
    'refuted'
    """
    algebras = [sigma(item) for item in items]
    steps = {
        f"item {i} and those before it": independent(algebras[:i], algebras[i], given)
        for i in range(1, len(algebras))
    }
    return all_of(steps, "Each is independent of all the earlier ones together.")

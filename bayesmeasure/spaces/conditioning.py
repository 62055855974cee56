"""E[X | G] is a G-measurable h with ∫_C h dℙ = ∫_C X dℙ for every C in G.

Probability and variance are its special cases: P(A | G) = E[1_A | G] and
Var(X | G) = E[(X − E[X | G])² | G]. Given an event C, each is a number: E[X | C] = E[X·1_C] / ℙ(C).
"""

from collections.abc import Sequence
from typing import Any

from bayesmeasure.core import MeasureError, Verdict
from bayesmeasure.domains import Data, Results, Scalar, points
from bayesmeasure.measures.operations import in_range
from bayesmeasure.spaces import names
from bayesmeasure.spaces.algebras import sigma, trivial
from bayesmeasure.spaces.composite import Composite
from bayesmeasure.spaces.information import (
    Information,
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
from bayesmeasure.symbolic import has_float


def _condition(
    operator: Name, subjects: tuple[Any, ...], given: Any, at: Any, on_null: Any, shown: Name | None = None
) -> Any:
    """The mean of one subject, coordinate by coordinate, or the covariance of two."""
    pieces = [] if given is None else pieces_of(given)
    omega = common_outcomes(*subjects, *pieces)
    X, *others = variables = [as_variable(subject, omega)._listed() for subject in subjects]
    measurable_together(*variables, *pieces)
    inexact = omega.inexact or is_inexact(*variables, *pieces) or has_float(at)
    arguments: list[Values]
    moment: list[Any]  # in the three ways of conditioning: on an event, a value and a σ-algebra
    if not others:
        arguments = [(value,) for value in X._values]
        moment = [omega.mean, omega.mean_at, omega.conditional_mean]
    elif len(values_of(variables)) == 2:
        arguments = [values_of(variables)]
        moment = [omega.covariance, omega.covariance_at, omega.conditional_covariance]
    else:
        raise TypeError("Var and Cov take numbers. For a random vector X, use X.law().covariance().")
    on_event, at_value, on_algebra = moment

    def number(found: list[Any]) -> Any:
        if operator is names.PROBABILITY:
            in_range(found[0], "A probability", 1)
        return as_point(found, inexact)

    if at is not None:
        if not has_values(pieces):
            raise TypeError("at= is a value of the random variables in given=, as in E(X, given=Y, at=y).")
        if len(point := points.flatten(at)) != len(Y := values_of(pieces)):
            raise MeasureError(f"at= needs {len(Y)} coordinate{'s' * (len(Y) != 1)}, not {len(point)}.")
        if any(getattr(y, "free_symbols", None) for y in point) and omega.has_few_values(Y):
            # Among finitely many values, a symbol gets the function that has a case for each.
            return _condition(operator, subjects, pieces, None, on_null).as_function_of(pieces)(*point)
        return number([at_value(*each, Y, point) for each in arguments])
    if given is None or isinstance(given, Event):
        event = None if given is None else given._condition
        return number([on_event(*each, event) for each in arguments])
    G, version = sigma(*pieces or [trivial(omega)]), omega.constant(on_null)
    values = tuple(on_algebra(*each, G._algebra, version) for each in arguments)
    name = names.conditioned(operator, shown or X._name, G._name)
    result = RandomVariable(omega, values, name, inexact or has_float(on_null))
    result._arguments = [piece for piece in pieces if isinstance(piece, RandomVariable)]
    result._average_of = None if others else (X, G)
    return result


def E(
    X: RandomVariable | Scalar,
    given: Information | Sequence[Information] | None = None,
    *,
    at: Data | None = None,
    on_null: Scalar = 0,
) -> Results | RandomVariable:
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
    if isinstance(X, Composite):
        return X.mean(given, at, is_number=given is None or at is not None or isinstance(given, Event))
    return _condition(names.EXPECTATION, (X,), given, at, on_null)


def P(
    A: Event,
    given: Information | Sequence[Information] | None = None,
    *,
    at: Data | None = None,
    on_null: Scalar = 0,
) -> Results | RandomVariable:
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


def Var(
    X: RandomVariable | Scalar,
    given: Information | Sequence[Information] | None = None,
    *,
    at: Data | None = None,
    on_null: Scalar = 0,
) -> Results | RandomVariable:
    """The variance of X, or its conditional variance. The other arguments are as in `E`.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Poisson(2) * bm.Poisson(3)).coordinates
    >>> bm.Var(X + Y), bm.Var(X, given=X + Y, at=10)
    (5, 12/5)
    """
    return _condition(Name("Var", r"\operatorname{Var}"), (X, X), given, at, on_null)


def Cov(
    X: RandomVariable | Scalar,
    Y: RandomVariable | Scalar,
    given: Information | Sequence[Information] | None = None,
    *,
    at: Data | None = None,
    on_null: Scalar = 0,
) -> Results | RandomVariable:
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

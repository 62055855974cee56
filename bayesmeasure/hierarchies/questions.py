"""The calls that build a model from named variables, and that ask about those variables by name."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import sympy as sp

from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import Data
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces import Outcomes, ProbabilitySpace, RandomVariable, hierarchy

Answer = TypeVar("Answer")
#: A kernel: a function of the parents, a table of their values, or a `Kernel`.
Conditional: TypeAlias = Callable[..., Measure] | Mapping[Any, Measure] | Kernel
#: The law of a named variable, perhaps after the names of its parents.
Law: TypeAlias = Measure | Conditional | tuple[str | tuple[str, ...], Conditional]


def joint(**variables: Law) -> ProbabilitySpace:
    """The space of a hierarchical model, whose named random variables are its attributes.

    Parameters
    ----------
    **variables : Measure, function, or a pair (parents, kernel)
        The law of each variable given the earlier ones. A function's parameters name those it
        depends on. In a pair, `parents` is a name or a tuple of names, and the kernel is a function
        with one argument for each, a dict or a `Kernel`. A variable on tuples stays whole, and is
        indexed as ``S.x[0]``.

    Examples
    --------
    >>> S = bm.joint(mu=bm.Normal(0, 1), x=lambda mu: bm.Normal(mu, 1) ** 2)
    >>> bm.Cov(S.x[0], S.x[1]), bm.E(S.mu, given=S.x, at=(1, 5))
    (1, 2)
    """
    if not variables:
        raise TypeError("joint needs at least one variable, as in joint(x=Normal(0, 1)).")
    for name in variables:
        if name.startswith("_") or hasattr(ProbabilitySpace, name):
            raise MeasureError(f"A variable cannot be called {name!r}, since the space uses that name.")
    graph = hierarchy.graph_of(variables)
    outcomes = hierarchy.space_of(graph)
    outcomes.graph = hierarchy.as_it_stands(graph) if outcomes.graph is None else graph
    return ProbabilitySpace._on(outcomes)


def _outcomes_with(space: ProbabilitySpace, values: dict[str, Any]) -> Outcomes:
    if not isinstance(space, ProbabilitySpace):
        raise TypeError(f"A space from joint(...) is needed here, not {type(space).__name__}.")
    named = space._outcomes.named
    for name in values:
        if name not in named:
            known = f"Its variables are {hierarchy.listed(named)}." if named else "Build it with joint(...)."
            raise MeasureError(f"The space has no variable {name!r}. {known}")
    return space._outcomes


def _found(answer: Answer | None) -> Answer:
    if answer is None:
        raise UndecidedError("No method was found for this question on a space of this kind.")
    return answer


def given(space: ProbabilitySpace, /, **values: Data) -> ProbabilitySpace:
    """The space conditioned on the values of some named variables: the whole posterior, under the same names.

    Parameters
    ----------
    space : ProbabilitySpace
        From `joint`, or from an earlier `given`. Its prior may be improper.
    **values : data or symbols
        A vector takes a list, array or Series, or an `sp.IndexedBase`.

    Raises
    ------
    NullSetError
        If the values lie in C₀ or C∞, where their density is 0 or ∞.

    Examples
    --------
    >>> S = bm.joint(rate=bm.Beta(2, 2) ** 3, y=lambda rate: bm.product(bm.Binomial, [4, 2, 5], rate))
    >>> T = bm.given(S, y=[1, 2, 0])
    >>> T.rate[0].law(), bm.E(T.rate[1] - T.rate[2])
    (Beta(3, 5), 4/9)
    """
    outcomes = _outcomes_with(space, values)
    if not values:
        return space
    posterior = _found(hierarchy.conditioned(outcomes, values))
    posterior.graph, posterior.observed = outcomes.graph, (*outcomes.observed, *values)
    return ProbabilitySpace._on(posterior)


def _density(space: ProbabilitySpace, values: dict[str, Any], log: bool) -> Any:
    outcomes = _outcomes_with(space, values)
    if not values:
        raise TypeError("The evidence needs the value of some variable, as in evidence(S, y=data).")
    return _found(hierarchy.evidence_of(outcomes, values, log))


def evidence(space: ProbabilitySpace, /, **values: Data) -> sp.Expr | float:
    """The density of some named variables at their values, with all the others integrated out.

    It is exactly 0 on C₀ and ∞ on C∞. The arguments are those of `given`.

    Examples
    --------
    >>> S = bm.joint(theta=bm.Uniform(0, 1), x=lambda theta: bm.Binomial(3, theta))
    >>> bm.evidence(S, x=2), bm.evidence(S, x=4)
    (1/4, 0)
    """
    return _density(space, values, log=False)


def log_evidence(space: ProbabilitySpace, /, **values: Data) -> sp.Expr | float:
    """The logarithm of `evidence`.

    Examples
    --------
    >>> bm.log_evidence(bm.joint(mu=bm.Lebesgue(), x=lambda mu: bm.Normal(mu, 1)), x=5)
    0
    """
    return _density(space, values, log=True)


def full_conditional(X: RandomVariable) -> Measure:
    """The law of a named variable, or of one entry of a vector, given all else: a step of a Gibbs sampler.

    The other variables appear as symbols with their own names, and vectors as `sp.IndexedBase`. The index
    of an entry may be a symbol.

    Examples
    --------
    >>> S = bm.joint(rate=bm.Gamma(2, rate=1), y=lambda rate: bm.Poisson(rate) ** 3)
    >>> bm.full_conditional(S.rate)
    Gamma(y[0] + y[1] + y[2] + 2, rate=4)
    """
    if not isinstance(X, RandomVariable):
        raise TypeError(f"full_conditional takes a variable of joint(...), not {type(X).__name__}.")
    return _found(hierarchy.full_conditional_of(X._outcomes, X))

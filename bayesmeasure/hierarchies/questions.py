"""The calls that build a model from named variables, and that ask about those variables by name."""

from typing import Any, TypeVar

from bayesmeasure.core.errors import MeasureError, UndecidedError
from bayesmeasure.measures.measure import Measure
from bayesmeasure.spaces import ProbabilitySpace, RandomVariable, hierarchy
from bayesmeasure.spaces.outcomes import Outcomes

Answer = TypeVar("Answer")


def joint(**variables: Any) -> ProbabilitySpace:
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


def given(space: ProbabilitySpace, /, **values: Any) -> ProbabilitySpace:
    """The space conditioned on the values of some named variables."""
    outcomes = _outcomes_with(space, values)
    if not values:
        return space
    posterior = _found(hierarchy.conditioned(outcomes, values))
    posterior.graph = outcomes.graph
    return ProbabilitySpace._on(posterior)


def evidence(space: ProbabilitySpace, /, **values: Any) -> Any:
    """The density of some named variables at their values."""
    return _found(hierarchy.evidence_of(_outcomes_with(space, values), values, False))


def log_evidence(space: ProbabilitySpace, /, **values: Any) -> Any:
    """The logarithm of `evidence`."""
    return _found(hierarchy.evidence_of(_outcomes_with(space, values), values, True))


def full_conditional(X: RandomVariable) -> Measure:
    """The law of a named variable, or of one entry of a vector, given all else."""
    if not isinstance(X, RandomVariable):
        raise TypeError(f"full_conditional takes a variable of joint(...), not {type(X).__name__}.")
    return _found(hierarchy.full_conditional_of(X._outcomes, X))

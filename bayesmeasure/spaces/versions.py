"""A candidate for a conditional expectation or distribution, held against the definition.

h is a version of E[X | G] when (i) it is G-measurable and (ii) ∫_C h dℙ = ∫_C X dℙ for each C in G.
K is a regular conditional distribution of X given G when (i) ω ↦ K(ω)(B) is G-measurable for each B,
(ii) ∫_C K(ω)(B) dℙ = ℙ({X ∈ B} ∩ C) for each C in G, and (iii) K(ω) is almost surely a probability.
"""

from collections.abc import Sequence

from bayesmeasure.core import Verdict, all_of
from bayesmeasure.domains import Map, Scalar
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces.algebras import sigma
from bayesmeasure.spaces.information import (
    Information,
    common_outcomes,
    measurable_together,
    pieces_of,
    values_of,
)
from bayesmeasure.spaces.variables import Event, RandomVariable, as_variable, has_values, with_event


def is_version(
    h: RandomVariable | Scalar, X: RandomVariable, given: Information | Sequence[Information]
) -> Verdict:
    """Whether h is a version of E[X | given].

    Returns
    -------
    Verdict
        With the steps ``"measurable"`` and ``"integrals"``. Where the integrals differ, the witness
        is an event of the σ-algebra over which they do.

    Examples
    --------
    >>> S = bm.ProbabilitySpace(bm.Finite([1, 2, 3, 4]))
    >>> (X,) = S.coordinates
    >>> bm.is_version(3 - X % 2, X, given=X % 2).status
    'proved'
    >>> bm.is_version(sp.Rational(5, 2), X, given=X % 2).witness
    {1, 3}
    """
    G = sigma(given)
    omega = common_outcomes(h, X, G)
    h, X = as_variable(h, omega), as_variable(X, omega)
    measurable_together(X, G)
    if len(h._values) != 1 or len(X._values) != 1:
        raise TypeError(
            "is_version takes random variables whose values are numbers, one coordinate at a time."
        )
    integrals = omega.compare_integrals(h._values[0], "==", X._values[0], G._algebra)
    steps = {"measurable": h.is_measurable(G), "integrals": with_event(integrals, omega)}
    verdict = all_of(steps, f"{h.name} is a version of E[{X.name} | {G.name}].")
    if integrals.status == "refuted":
        return Verdict(
            "refuted", f"{h.name} is no version. {integrals.reason}", steps["integrals"].witness, steps
        )
    return verdict


def is_regular_conditional(
    K: Kernel | Map, X: RandomVariable | None = None, given: Information | Sequence[Information] | None = None
) -> Verdict:
    """Whether the kernel K is a regular conditional distribution of X.

    Parameters
    ----------
    K : Kernel, function or dict
        As `RandomVariable.law` returns it: on the values of `given` if that is random variables,
        and on outcomes if it is a σ-algebra.
    X : RandomVariable, optional
        Without it, the identity of Ω, for which K is a regular conditional probability.
    given : RandomVariable, SigmaAlgebra or a tuple of these

    Returns
    -------
    Verdict
        With the steps ``"measurable"``, ``"integrals"`` and ``"probability"``.

    Examples
    --------
    >>> S = bm.joint(theta=bm.Uniform(0, 1), x=lambda theta: bm.Binomial(3, theta))
    >>> bm.is_regular_conditional(lambda t: bm.Binomial(3, t), S.x, given=S.theta).status
    'proved'
    >>> bm.is_regular_conditional(lambda t: bm.Binomial(3, 1 - t), S.x, given=S.theta).status
    'refuted'
    """
    if given is None or isinstance(given, Event):
        raise TypeError("is_regular_conditional needs given=, with random variables or a σ-algebra.")
    pieces = pieces_of(given)
    omega = measurable_together(X, *pieces)
    values = omega.coordinates if X is None else as_variable(X, omega)._values
    index = values_of(pieces) if has_values(pieces) else omega.coordinates
    kernel = K if isinstance(K, Kernel) else Kernel(K)
    steps = omega.regular_conditional_steps(kernel, values, index, sigma(pieces)._algebra)
    steps |= {name: with_event(steps[name], omega) for name in ("integrals", "probability")}
    return all_of(steps, "The kernel meets all three conditions.")

"""σ-algebras are independent if ℙ(A ∩ B) = ℙ(A) ℙ(B) for each A in one and B in the other."""

from collections.abc import Sequence

from bayesmeasure.core import Verdict, all_of
from bayesmeasure.spaces.algebras import sigma, trivial
from bayesmeasure.spaces.information import Information, measurable_together, unpacked
from bayesmeasure.spaces.outcomes import Values
from bayesmeasure.spaces.variables import Event, RandomVariable, with_event


def independent(
    a: Information | Sequence[Information],
    b: Information | Sequence[Information],
    given: Information | Sequence[Information] | None = None,
) -> Verdict:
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
    """The values on the event, and 0 off it."""
    omega = C._outcomes
    restricted = tuple(omega.cases([(value, C._condition)], omega.constant(0)) for value in values)
    return RandomVariable(omega, restricted, C._name)


def mutually_independent(
    *items: Information | Sequence[Information], given: Information | Sequence[Information] | None = None
) -> Verdict:
    """Whether each item is independent of all the earlier ones together, which pairs alone do not show.

    Parameters
    ----------
    *items : Event, RandomVariable, SigmaAlgebra or tuples of these
        They may also come as one list.
    given : as in `independent`, optional

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Bernoulli(sp.Rational(1, 2)) ** 2).coordinates
    >>> bm.mutually_independent(X, Y, (X + Y) % 2).status
    'refuted'
    """
    algebras = [sigma(item) for item in unpacked(items)]
    steps = {
        f"item {i} and those before it": independent(algebras[:i], algebras[i], given)
        for i in range(1, len(algebras))
    }
    return all_of(steps, "Each is independent of all the earlier ones together.")

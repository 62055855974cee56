"""The laws of conditional expectation. Each follows from ∫_C E[X | G] dℙ = ∫_C X dℙ for all C in G."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import sympy as sp

from bayesmeasure.checking import (
    Formulas,
    Undefined,
    compare,
    conjunction,
    hypotheses_of,
    same_integral,
    statement,
    sum_of,
    undefined_if_invalid,
)
from bayesmeasure.core import Verdict
from bayesmeasure.processes import (
    Endless,
    Filtration,
    as_filtration,
    is_martingale,
    is_stopping_time,
    process_of,
    stopped,
)
from bayesmeasure.regions import Facts
from bayesmeasure.spaces import (
    E,
    Information,
    RandomVariable,
    SigmaAlgebra,
    Var,
    almost_surely,
    sigma,
    with_event,
)
from bayesmeasure.theorems.convexity import is_convex_on_range
from bayesmeasure.theorems.stopping import without_a_bound


def _integrable(X: RandomVariable) -> Verdict:
    steps = {f"coordinate {i}": X._outcomes.integrable(value) for i, value in enumerate(X._values)}
    return steps["coordinate 0"] if len(steps) == 1 else conjunction(steps, "Each coordinate is integrable.")


def _facts(X: RandomVariable) -> Facts:
    return X._outcomes.measure._form.facts


def tower(X: RandomVariable, G: Information, H: Information) -> Verdict:
    """E[E[X | G] | H] = E[X | H] almost surely, for integrable X and H ⊆ G.

    Parameters
    ----------
    X : RandomVariable
    G, H : SigmaAlgebra, or what generates one

    Returns
    -------
    Verdict
        Its ``lhs`` and ``rhs`` are random variables. If it is refuted, the witness is an event.

    Examples
    --------
    >>> X = bm.joint(X=bm.Finite([0, 1, 2])).X
    >>> verdict = bm.theorems.tower(X, bm.sigma(X == 0), bm.sigma(X == 1))
    >>> verdict.hypotheses.status, verdict.status, verdict.lhs(0), verdict.rhs(0)
    ('refuted', 'refuted', 3/4, 1)
    """
    G, H = sigma(G), sigma(H)
    (X,) = process_of([X], G, H)
    return statement(
        "E[E[X|G]|H] = E[X|H]",
        hypotheses_of({"X is integrable": lambda: _integrable(X), "H ⊆ G": lambda: H <= G}),
        lambda: E(E(X, given=G), given=H),
        lambda: E(X, given=H),
        RandomVariable.equals,
    )


def take_out(X: RandomVariable, Y: RandomVariable, G: Information) -> Verdict:
    """E[XY | G] = Y·E[X | G] almost surely, for G-measurable Y with X and XY integrable.

    Parameters
    ----------
    X, Y : RandomVariable
    G : SigmaAlgebra, or what generates one

    Returns
    -------
    Verdict
        Its ``lhs`` and ``rhs`` are random variables. If it is refuted, the witness is an event.

    Examples
    --------
    >>> U, V = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates
    >>> bm.theorems.take_out(U + V, U**2, bm.sigma(U)).status
    'proved'
    """
    G = sigma(G)
    X, Y = process_of([X, Y], G)
    hypotheses = {
        "Y is G-measurable": lambda: Y.is_measurable(G),
        "X is integrable": lambda: _integrable(X),
        "XY is integrable": lambda: _integrable(X * Y),
    }
    return statement(
        "E[XY|G] = Y·E[X|G]",
        hypotheses_of(hypotheses),
        lambda: E(X * Y, given=G),
        lambda: Y * E(X, given=G),
        RandomVariable.equals,
    )


def _at_most(a: RandomVariable, b: RandomVariable, G: SigmaAlgebra) -> Verdict:
    """a ≤ b almost surely. Both are G-measurable, so their integrals over the events of G decide it."""
    omega = a._outcomes
    verdict = with_event(omega.compare_integrals(a._values[0], "<=", b._values[0], G._algebra), omega)
    if verdict.status == "undecided":
        return verdict
    larger = verdict.status == "refuted"
    reason = "The left side is larger on the witness." if larger else "The left side is almost never larger."
    return replace(verdict, reason=reason)


def _of_mean(phi: Any, X: RandomVariable, G: SigmaAlgebra) -> RandomVariable:
    """φ(E[X | G]). On a null atom any version will do, and E[X] is one that lies in the domain of φ."""
    mean = E(X)
    conditional = E(X, given=G, on_null=0 if mean in (sp.oo, -sp.oo) else mean)
    with undefined_if_invalid():
        image = conditional.map(phi)
    if any(value is sp.zoo or value is sp.nan for value in image._values):
        raise Undefined("φ is undefined at the mean.")
    return image


def jensen(phi: Callable[[Any], Any], X: RandomVariable, G: Information) -> Verdict:
    """φ(E[X | G]) ≤ E[φ(X) | G] almost surely, for integrable X and φ convex on an interval that holds X.

    Parameters
    ----------
    phi : callable
    X : RandomVariable
    G : SigmaAlgebra, or what generates one

    Returns
    -------
    Verdict
        Its ``lhs`` and ``rhs`` are random variables. If it is refuted, the witness is an event.

    Examples
    --------
    >>> S = bm.joint(X=bm.Uniform(0, 1))
    >>> bm.theorems.jensen(sp.exp, S.X, S.trivial).status
    'proved'
    >>> verdict = bm.theorems.jensen(sp.sqrt, S.X, S.trivial)
    >>> verdict.status, verdict.hypotheses.witness
    ('refuted', (0, 1))
    """
    G, function = sigma(G), Formulas(phi, "φ")
    (X,) = process_of([X], G)
    if len(X._values) != 1:
        raise TypeError("jensen takes a real random variable, not a vector.")
    hypotheses = {
        "φ is convex": lambda: is_convex_on_range(function, X),
        "X is integrable": lambda: _integrable(X),
    }
    return statement(
        "φ(E[X|G]) ≤ E[φ(X)|G]",
        hypotheses_of(hypotheses),
        lambda: _of_mean(phi, X, G),
        lambda: E(X.map(phi), given=G),
        lambda a, b: _at_most(a, b, G),
    )


def total_variance(X: RandomVariable, G: Information) -> Verdict:
    """Var X = E Var(X | G) + Var E[X | G], for square-integrable X.

    Parameters
    ----------
    X : RandomVariable
    G : SigmaAlgebra, or what generates one

    Returns
    -------
    Verdict

    Examples
    --------
    >>> S = bm.joint(rate=bm.Gamma(2, rate=1), N=lambda rate: bm.Poisson(rate))
    >>> verdict = bm.theorems.total_variance(S.N, bm.sigma(S.rate))
    >>> verdict.status, verdict.lhs, verdict.rhs
    ('proved', 4, 4)
    """
    G = sigma(G)
    (X,) = process_of([X], G)

    def within_and_between() -> Any:
        # Conditional means are rounded at the size of X, so floats are centred first.
        centred = X - E(X) if X._inexact and _integrable(X) else X
        return sum_of(E(Var(centred, given=G)), Var(E(centred, given=G)))

    return statement(
        "Var X = E Var(X|G) + Var E[X|G]",
        hypotheses_of({"X² is integrable": lambda: _integrable(X**2)}),
        lambda: Var(X),
        within_and_between,
        lambda a, b: compare(a, "=", b, _facts(X)),
    )


def optional_stopping(
    Xs: Iterable[RandomVariable] | Callable[[Any], RandomVariable], T: RandomVariable | int, F: Filtration
) -> Verdict:
    """E[X_T] = E[X₀], for a martingale and a stopping time.

    With an infinite filtration, the hypotheses also say that T is almost surely finite, and that the stopped
    process is uniformly integrable.

    Parameters
    ----------
    Xs : list of RandomVariable, or a function n ↦ RandomVariable
    T : RandomVariable
    F : Filtration

    Returns
    -------
    Verdict

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
    >>> Xs = [0, X, X + Y]
    >>> peeking = bm.theorems.optional_stopping(Xs, (X == 1).indicator, bm.Filtration.natural(Xs))
    >>> peeking.hypotheses.status, peeking.lhs, peeking.rhs
    ('refuted', 1/2, 0)
    """
    if isinstance(F, Endless):
        return without_a_bound(Xs, T, F)
    F = as_filtration(F)
    *process, T = process_of([*process_of(Xs, F[0]), T])

    def at_time() -> Any:
        in_time = T.isin(set(range(len(process))))
        if not almost_surely(in_time):
            raise Undefined(f"T is not almost surely one of the times 0, …, {len(process) - 1}.")
        return E(stopped(process, T * in_time.indicator)[-1])

    hypotheses = {
        "X is a martingale": lambda: is_martingale(process, F),
        "T is a stopping time": lambda: is_stopping_time(T, F),
    }
    return statement(
        "E[X_T] = E[X_0]",
        hypotheses_of(hypotheses),
        at_time,
        lambda: E(process[0]),
        lambda a, b: same_integral(a, b, _facts(T), lambda: E(abs(process[-1] - process[0]))),
    )

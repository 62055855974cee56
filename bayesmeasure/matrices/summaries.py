"""Means, covariances, entropies, divergences and draws of the laws in matrix form.

For x = m + ε with E εεᵀ = C, each word with ε twice has a mean that follows from

    E[ε M εᵀ] = tr(M)·C,     E[εᵀ M ε] = tr(MC),     E[ε M ε] = C Mᵀ,     E[εᵀ M εᵀ] = Mᵀ C.
"""

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import NotIntegrableError
from bayesmeasure.matrices.algebra import Letter, Reader, Word, Words, floats, values
from bayesmeasure.matrices.laws import (
    HALF,
    LOG_2PI,
    Exponent,
    Law,
    Normal,
    NoShape,
    Student,
    Wishart,
    index_beside,
    log_determinant,
    precision_of,
)
from bayesmeasure.matrices.network import Node, giving
from bayesmeasure.regions import Facts, positive
from bayesmeasure.symbolic import Hidden, symbols_in


def _where(margin: sp.Expr, value: sp.Expr, facts: Facts, what: str) -> sp.Expr:
    """A factor of a moment that exists only where the margin is positive."""
    if (holds := facts.holds(positive(margin))) is False:
        raise NotIntegrableError(f"With so few degrees of freedom, {what} does not exist.")
    return value if holds else sp.Piecewise((value, positive(margin).condition()), (sp.nan, True))


def mean(law: Law, facts: Facts) -> Words:
    if isinstance(law, Normal):
        return law.mean if law.count is None else Words.ones(law.count) @ law.mean.T
    if isinstance(law, Student):
        return law.loc * _where(law.df - 1, sp.S.One, facts, "the mean")
    assert isinstance(law, Wishart)
    margin = sp.expand(law.df - law.shape[0] - 1)
    return law.scale * (_where(margin, 1 / margin, facts, "the mean") if law.inverse else law.df)


def covariance(law: Law, facts: Facts) -> Words:
    if isinstance(law, Normal) and law.count is None:
        return law.cov
    if isinstance(law, Student):
        return law.spread * _where(law.df - 2, law.df / (law.df - 2), facts, "the covariance")
    raise NoShape("The covariance is for a law of vectors, and this one is of matrices.")


def mode(law: Law, facts: Facts) -> Words:
    if not isinstance(law, Wishart):
        return law.loc if isinstance(law, Student) else mean(law, facts)
    if law.inverse:
        return law.scale * (1 / (law.df + law.shape[0] + 1))
    return law.scale * _where(margin := law.df - law.shape[0] - 1, margin, facts, "the mode")


def expectation(matrix: Words, node: Node, facts: Facts) -> Words:
    """The mean of a polynomial in a variable: of degree two in a vector, and one in a matrix."""
    law, ((letter,),) = node.law, node.point.terms
    is_vector = not isinstance(law, Wishart) and not law.count
    spread, inverted = Words.zero(*matrix.shape), set()
    terms = list(matrix.expanded({node.symbol}))
    for word, c in terms:
        if node.symbol in symbols_in(c) and not word and not is_vector:  # tr(AW) is linear in W
            c, parts = sp.S.One, _traces_in(c, node)
            terms += [term for part in parts for term in part.expanded({node.symbol})]
        places = [i for i, other in enumerate(word) if node.symbol in other.atom.symbols]
        inverted |= {word[i].inverted for i in places}
        if (
            any(word[i].atom is not letter.atom for i in places)
            or node.symbol in symbols_in(c)
            or len(places) > 1 + is_vector
            or len(inverted) > 1
            or (True in inverted and not isinstance(law, Wishart))
        ):
            raise NoShape(
                "In matrix form, an integrand must have degree two in a vector, or one in a matrix."
            )
        if len(places) == 2:
            i, j = places
            pair = _of_pair(
                word[i], _part(word[i + 1 : j], word[i].shape[1]), word[j], covariance(law, facts)
            )
            spread += _part(word[:i], matrix.shape[0]) @ pair @ _part(word[j + 1 :], matrix.shape[1]) * c
    if isinstance(law, Wishart) and True in inverted:
        centre = precision_of(mean(law.inverted(), facts))
    else:
        centre = mean(law, facts)
    return giving([(node, centre)])(matrix) + spread


def _traces_in(c: sp.Expr, node: Node) -> list[Words]:
    """The matrices whose traces hold the variable, in a scalar that must be linear in those."""
    held = [s for s in c.atoms(Hidden) if node.symbol in symbols_in(s)]
    if not all(isinstance(s.definition, sp.Trace) and not c.diff(s).has(*held) for s in held):
        raise NoShape("In matrix form, an integrand must be linear in a matrix.")
    return [Reader({node.symbol}).matrix(s.definition.arg) for s in held]


def _part(word: Word, size: sp.Expr) -> Words:
    return Words.word(word) if word else Words.identity(size)


def _of_pair(first: Letter, between: Words, second: Letter, cov: Words) -> Words:
    if first.transposed == second.transposed:
        return between.T @ cov if first.transposed else cov @ between.T
    return Words.number(values.trace(between @ cov)) if first.transposed else cov * values.trace(between)


def _digamma(a: sp.Expr, size: sp.Expr) -> sp.Expr:
    """The derivative of log Γ_d at a."""
    if size.is_Integer:
        return sp.Add(
            *(sp.polygamma(0, a - sp.Rational(j, 2), evaluate=a.is_Rational and a < 50) for j in range(size))
        )
    j = index_beside(a + size)
    return Hidden(sp.Sum(sp.polygamma(0, a - j / 2), (j, 0, size - 1)))


def entropy(law: Law, inexact: bool) -> sp.Expr:
    """−E log p(x), from the means of the terms of the exponent."""
    law.require_density(inexact)
    if isinstance(law, Normal):
        n = sp.S.One if law.count is None else law.count
        total = Exponent(n * law.cov.shape[0] * (1 + LOG_2PI) / 2) + log_determinant(law.cov, n / 2)
        return total.total(inexact)
    if isinstance(law, Student):
        both = (law.df + law.shape[0]) / 2
        return both * (_digamma(both, sp.S.One) - _digamma(law.df / 2, sp.S.One)) - law.constant().total(
            inexact
        )
    assert isinstance(law, Wishart)
    d, sign = law.shape[0], -1 if law.inverse else 1
    scalar = law.df * d / 2 - law.power * sign * (_digamma(law.df / 2, d) + d * sp.log(2))
    return (law.normaliser() + Exponent(scalar) + log_determinant(law.scale, -law.power)).total(inexact)


def divergence(p: Normal, q: Normal, inexact: bool) -> sp.Expr:
    """∫ log(dp/dq) dp, for laws of one shape."""
    if p.is_flat(inexact) != q.is_flat(inexact):
        require_plainly_singular(p.cov, q.cov)
        return sp.oo
    q.require_density(inexact)
    weight, gap = precision_of(q.cov), (q.mean - p.mean).bracketed
    total = Exponent(
        -HALF * p.cov.shape[0], ((weight @ p.cov.as_symmetric()) * HALF, gap.T @ weight @ gap * HALF)
    )
    total += log_determinant(q.cov, HALF) + log_determinant(p.cov, -HALF)
    return total.total(inexact) * (1 if p.count is None else p.count)


def require_plainly_singular(*covs: Words) -> None:
    """Refuse where the rank may depend on a size, as that of uuᵀ does, or on rounding."""
    if any(not cov.shape[0].is_Integer or values.has_floats(cov) for cov in covs):
        raise NoShape(
            "Whether a covariance is singular depends on its size or on rounding. Substitute exact numbers."
        )


def draws(law: Law, n: int, rng: np.random.Generator) -> Any:
    """n points, along the first axis."""
    if isinstance(law, Wishart):  # Bartlett's decomposition
        d = int(law.shape[0])
        lower = np.tril(rng.standard_normal((n, d, d)), -1)
        lower[:, np.arange(d), np.arange(d)] = np.sqrt(rng.chisquare(float(law.df) - np.arange(d), (n, d)))
        factor = _root(law.scale) @ (np.linalg.inv(lower).swapaxes(1, 2) if law.inverse else lower)
        return factor @ factor.swapaxes(1, 2)
    centre, cov = law.matrices
    rows = () if law.count is None else (int(law.count),)
    noise = rng.standard_normal((n, *rows, int(cov.shape[0]))) @ _root(cov).T
    if isinstance(law, Student):
        noise /= np.sqrt(rng.chisquare(float(law.df), (n, 1)) / float(law.df))
    return floats.floats(centre)[:, 0] + noise


def _root(cov: Words) -> Any:
    return floats.square_root(floats.floats(cov))

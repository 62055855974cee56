"""Normal variables are removed one by one, by completing the square. For z ~ N(m, P) and y ~ N(Az + b, N),

    (z − m)ᵀP⁻¹(z − m) + (y − Az − b)ᵀN⁻¹(y − Az − b) = (z − μ)ᵀΛ(z − μ) + (y − Am − b)ᵀS⁻¹(y − Am − b),

with Λ = P⁻¹ + AᵀN⁻¹A, Λμ = P⁻¹m + AᵀN⁻¹(y − b) and S = APAᵀ + N. So the pair is also y ~ N(Am + b, S), and
z ~ N(μ, Λ⁻¹) given y. A variable that has been moved behind all its children in this way integrates to 1.
The gain K = PAᵀS⁻¹ gives the same law as μ = m + K(y − Am − b) and Λ⁻¹ = P − KAP, for a singular P too.
"""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.matrices.algebra import Reader, Words, floats, is_singular, transpose, values
from bayesmeasure.matrices.laws import Exponent, Normal, NoShape, log_determinant, precision_of
from bayesmeasure.matrices.network import Node
from bayesmeasure.symbolic import symbols_in

#: Σ Aᵢzᵢ + b, as the slope Aᵢ of each variable zᵢ, with b under the key None.
Affine = dict[Any, Words]
#: A matrix of numbers with at most this many rows is worked out at once. A larger one waits to be needed.
_SMALL = 300


class Conditional(NamedTuple):
    """A normal variable, or its observed value, given those in its mean."""

    symbol: Any
    value: Words | None
    mean: Affine
    cov: Words


def affine(matrix: Words, variables: Set[Any]) -> Affine:
    """The slopes of a column in some variables, or `NoShape`."""
    found: Affine = {None: Words.zero(matrix.shape[0])}
    for word, c in matrix.expanded(variables):
        places = [i for i, letter in enumerate(word) if not letter.atom.symbols.isdisjoint(variables)]
        key, width = None, sp.S.One
        if numbers := symbols_in(c) & variables:
            key = next(iter(numbers))
            if (
                places
                or not key.is_Symbol
                or isinstance(key, sp.MatrixSymbol)
                or (slope := c.diff(key)).has(*variables)
            ):
                raise _not_affine()
            if not variables.isdisjoint(symbols_in(rest := sp.expand(c - slope * key)) | symbols_in(slope)):
                raise _not_affine()
            found[None] += Words([(word, rest)], matrix.shape)
            c = slope
        elif places:
            before, letter, after = word[: places[0]], word[places[0]], word[places[0] + 1 :]
            if (
                len(places) > 1
                or letter.inverted
                or letter.is_bracket
                or letter.atom.content not in variables
            ):
                raise _not_affine()
            key, width = letter.atom.content, letter.atom.shape[0]
            if letter.transposed or width == 1:  # zᵀa is aᵀz
                word = before + transpose(after)
            else:
                word, c = before, c * (values.trace(Words.word(after)) if after else 1)
        term = Words([(word, c)], (matrix.shape[0], width))
        found[key] = found[key] + term if key in found else term
    return found


def _not_affine() -> NoShape:
    return NoShape("In matrix form, the mean of a normal law must be affine in the other normal variables.")


def _plus(*parts: Affine) -> Affine:
    found: Affine = {}
    for key, slope in (pair for part in parts for pair in part.items()):
        found[key] = found[key] + slope if key in found else slope
    return {key: slope for key, slope in found.items() if slope or key is None}


def _times(matrix: Words, part: Affine) -> Affine:
    return {key: matrix @ slope for key, slope in part.items()}


def _negated(part: Affine) -> Affine:
    return {key: -slope for key, slope in part.items()}


def settled(matrix: Words, inexact: bool, symmetric: bool = False) -> Words:
    """A small matrix of numbers, worked out and kept as one atom.

    Otherwise each step of a Kalman filter would hold the formulas of all the earlier steps.
    """
    c, rest = matrix.content()
    if rest.symbols or rest.length < 2 or max(rest.shape) > (_SMALL if 1 not in rest.shape else sp.oo):
        return matrix
    found = values.value(rest, inexact)
    return Reader().matrix((found + found.T) / 2 if symmetric else found) * c


def conditional(node: Node, variables: Set[Any]) -> tuple[Conditional, Exponent]:
    """A normal node as a `Conditional`, and a factor that is free of its mean.

    n rows of data depend on their mean only through their average, which is N(mean, cov/n). Their scatter
    about that average is the factor.
    """
    law = node.law
    assert isinstance(law, Normal)
    if not law.cov.symbols.isdisjoint(variables):
        raise NoShape("In matrix form, a covariance cannot depend on a normal variable.")
    mean = affine(law.mean, variables)
    if law.count is None:
        return Conditional(node.symbol, node.value, mean, law.cov), Exponent()
    assert node.value is not None
    n, d = node.value.shape
    average = node.value.T @ Words.ones(n) * (1 / n)
    residuals = (node.value - Words.ones(n) @ average.T).bracketed
    scatter = precision_of(law.cov) @ residuals.T @ residuals * -sp.S.Half
    scalar = -(n - 1) * d / 2 * sp.log(2 * sp.pi) - d / 2 * sp.log(n)
    rest = Exponent(scalar, (scatter,)) + log_determinant(law.cov, -(n - 1) / 2)
    return Conditional(node.symbol, average, mean, law.cov * (1 / n)), rest


def predicted(z: Conditional, y: Conditional) -> Conditional:
    """The law of y with z integrated out."""
    slope = y.mean[z.symbol].bracketed
    rest = {key: part for key, part in y.mean.items() if key != z.symbol}
    return y._replace(
        mean=_plus(_times(slope, z.mean), rest), cov=slope @ z.cov.as_symmetric() @ slope.T + y.cov
    )


def updated(z: Conditional, y: Conditional, marginal: Conditional, inexact: bool) -> Conditional:
    """The law of z given y. A formula is written in the shorter way, and numbers in the more stable one."""
    slope, prior, noise = y.mean[z.symbol].bracketed, z.cov.as_symmetric(), y.cov.as_symmetric()
    seen = {y.symbol: Words.identity(slope.shape[0])} if y.value is None else {None: y.value}
    surprise = _plus(seen, _negated(marginal.mean))
    if not any(m.content()[1].symbols for m in (slope, prior, noise)):
        gain, cov = _in_numbers(slope, prior, noise, marginal.cov, inexact)
        return z._replace(mean=_plus(z.mean, _times(gain, surprise)), cov=cov)
    forms = []
    if not is_singular(prior, inexact) and not is_singular(noise, inexact):
        weighed = slope.T @ noise.inverse()
        cov = precision_of(prior.inverse() + weighed @ slope)
        data = _plus(seen, _negated({key: part for key, part in y.mean.items() if key != z.symbol}))
        shift = _plus(_times(prior.inverse(), z.mean), _times(weighed, data))
        forms.append(z._replace(mean=_times(cov, shift), cov=cov))
    if forms or not is_singular(marginal.cov, inexact):
        gain = prior @ slope.T @ precision_of(marginal.cov)
        forms.append(z._replace(mean=_plus(z.mean, _times(gain, surprise)), cov=prior - gain @ slope @ prior))
    if not forms:
        raise _singular_data()
    return min(forms, key=lambda form: form.cov.length + sum(part.length for part in form.mean.values()))


def _singular_data() -> NoShape:
    return NoShape("The data have a singular covariance. Leave out the entries that the others determine.")


def _in_numbers(slope: Words, prior: Words, noise: Words, total: Words, inexact: bool) -> tuple[Words, Words]:
    """The gain and the posterior covariance, in a way that is stable in floats.

    With more data than unknowns that is the precision form. Otherwise it is Joseph's form
    (I − KA)P(I − KA)ᵀ + KNKᵀ, a sum in which nothing cancels.
    """
    rows, columns = slope.shape
    if rows > columns and prior and not is_singular(noise, inexact):
        c, rest = prior.content()
        factor = Words.identity(columns)
        if values.in_floats(rest, inexact) and rest != factor:  # P = c·RRᵀ needs no inverse of P
            factor, prior = Words.of(floats.square_root(floats.floats(rest))), factor * c
        if not is_singular(prior, inexact):
            weighed = slope.T @ noise.inverse()
            inner = prior.inverse() + factor.T @ settled(weighed @ slope, inexact, True) @ factor
            cov = factor @ precision_of(inner) @ factor.T
            return cov @ weighed, cov
    if is_singular(total, inexact):
        raise _singular_data()
    gain = prior @ slope.T @ precision_of(total)
    if list(slope.terms) == [()]:
        return gain, (gain @ noise @ slope.inverse()).as_symmetric()
    kept = (Words.identity(columns) - gain @ slope).bracketed
    return gain, kept @ prior @ kept.T + gain @ noise @ gain.T


def _worked_out(z: Conditional, inexact: bool) -> Conditional:
    mean = {key: settled(part, inexact) for key, part in z.mean.items()}
    return z._replace(mean=mean, cov=z.cov if z.value is not None else settled(z.cov, inexact, True))


def eliminated(chain: Sequence[Conditional], target: Any, inexact: bool) -> list[Conditional]:
    """The observed variables, each given the earlier ones, and then the `target` given them all."""
    todo: list[Conditional] = []
    for node in chain:  # data come as early as they can, so that a filter runs forwards
        parents = [
            i + 1 for i, other in enumerate(todo) if other.symbol in node.mean or other.value is not None
        ]
        todo.insert(len(todo) if node.value is None else max(parents, default=0), node)
    hidden = [node.symbol for node in todo if node.value is None]
    while hidden:
        # With fewer children, a variable leaves shorter formulas behind.
        symbol = min(hidden, key=lambda s: (s == target, sum(s in node.mean for node in todo)))
        hidden.remove(symbol)
        z = todo.pop(next(i for i, node in enumerate(todo) if node.symbol == symbol))
        children = [i for i, node in enumerate(todo) if symbol in node.mean]
        for i in children:
            y, todo[i] = todo[i], predicted(z, todo[i])
            if i != children[-1] or symbol == target:
                z = _worked_out(updated(z, y, todo[i], inexact), inexact)
            todo[i] = _worked_out(todo[i], inexact)
        if symbol == target:
            todo.append(z)
    return todo

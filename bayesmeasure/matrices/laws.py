"""Normal, Student and Wishart laws, and the one form that the logarithms of their densities take:

    log p = scalar + Σ c·tr(word) + Σ c·log |G|.

Products of densities add such `Exponent`s, and the law of a variable is read from the terms that hold it.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.matrices.algebra import (
    ONE,
    Atom,
    Substitution,
    Words,
    decimals,
    is_singular,
    symbols_of,
    values,
)
from bayesmeasure.measures.terms import Form
from bayesmeasure.symbolic import Hidden, revealed, symbols_in

HALF, LOG_2PI = sp.S.Half, sp.log(2 * sp.pi)


class NoShape(UndecidedError):
    """The answer has no closed form in matrices that the library can find."""


@dataclass(frozen=True)
class Exponent:
    """The logarithm of a density. No word among its `traces` has a negative trace."""

    scalar: sp.Expr = sp.S.Zero
    traces: tuple[Words, ...] = ()
    logs: dict[Atom, sp.Expr] = field(default_factory=dict)

    def __add__(self, other: "Exponent") -> "Exponent":
        logs = {g: self.logs.get(g, 0) + other.logs.get(g, 0) for g in self.logs | other.logs}
        return Exponent(
            self.scalar + other.scalar, self.traces + other.traces, {g: c for g, c in logs.items() if c != 0}
        )

    def total(self, inexact: bool) -> sp.Expr:
        """Its value, as a scalar formula."""
        logs = (c * values.log_determinant(atom, inexact) for atom, c in self.logs.items())
        return sp.Add(self.scalar, *logs, *(values.trace(m, inexact, nonnegative=True) for m in self.traces))


def log_determinant(matrix: Words, times: sp.Expr) -> Exponent:
    """times · log |matrix|."""
    c, letter = matrix.as_symmetric().letter()
    logs = {letter.atom: -times if letter.inverted else times} if letter else {}
    return Exponent(times * matrix.shape[0] * sp.log(c), (), logs)


def precision_of(cov: Words) -> Words:
    return cov.as_symmetric().inverse()


def _square(residual: Words, cov: Words) -> Words:
    return residual.bracketed.T @ precision_of(cov) @ residual


def index_beside(expr: sp.Expr) -> sp.Symbol:
    """An index of summation that does not print like a symbol of the formula."""
    return sp.Symbol("j" + "'" * sum(str(s).startswith("j") for s in expr.free_symbols), integer=True)


def log_gamma(a: sp.Expr, size: sp.Expr = ONE) -> sp.Expr:
    """The logarithm of Γ_d(a) = π^(d(d − 1)/4) ∏ⱼ Γ(a − j/2), over j < d."""
    if size.is_Integer:
        gammas = sp.Add(*(sp.loggamma(a - sp.Rational(i, 2), evaluate=False) for i in range(size)))
    else:
        j = index_beside(a + size)
        gammas = sp.log(Hidden(sp.Product(sp.gamma(a - j / 2), (j, 0, size - 1)), positive=True))
    return size * (size - 1) / 4 * sp.log(sp.pi) + gammas


def exponential(total: sp.Expr) -> sp.Expr:
    """exp(total), with a power for each logarithm."""
    powers, rest = [], []
    for term in sp.Add.make_args(total):
        logs = [f for f in sp.Mul.make_args(term) if isinstance(f, sp.log | sp.loggamma)]
        if len(logs) == 1:
            (log,) = logs
            powers.append((log.args[0] if isinstance(log, sp.log) else sp.gamma(*log.args)) ** (term / log))
        else:
            rest.append(term)
    return sp.Mul(*powers, sp.exp(sp.Add(*rest)))


def number(expr: sp.Expr, inexact: bool) -> Any:
    """A scalar formula as a user gets it."""
    if inexact and not expr.free_symbols and expr.is_finite is not False:
        near = expr.evalf(17)
        return float(near) if near == 0 or 1e-307 < abs(near) < 1e308 else sp.Float(near, 15)
    expr = expr.replace(
        sp.loggamma,
        lambda a: sp.log(sp.gamma(a)) if a.is_number and a < 100 else sp.loggamma(a, evaluate=False),
    )
    return revealed(decimals(expr) if inexact else expr)


def density(total: sp.Expr, inexact: bool, log: bool) -> Any:
    """A density or its logarithm as a user gets it, from the logarithm."""
    if total.free_symbols:
        logs = sp.collect(total, list(sp.ordered(total.atoms(sp.log))), evaluate=False)
        total = sp.Add(
            *(part * (c if part == 1 or c.has(sp.log) else sp.factor(c)) for part, c in logs.items())
        )
    if log or total.is_infinite:
        return number(total if log else sp.exp(total), inexact)
    return number(
        sp.exp(total.evalf(25)) if inexact and not total.free_symbols else exponential(total), inexact
    )


class Law:
    """A law whose fields are its parameters."""

    #: The name of its family.
    name = ""
    #: The number of independent rows, for a law of such a matrix.
    count: sp.Expr | None = None
    is_proper = True

    @property
    def params(self) -> dict[str, Words | sp.Expr]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Words | sp.Expr)}

    @property
    def matrices(self) -> list[Words]:
        """Its centre, if it has one, and then its spread."""
        return [value for value in self.params.values() if isinstance(value, Words)]

    @property
    def symbols(self) -> frozenset[sp.Basic]:
        return frozenset().union(*map(symbols_of, self.params.values()))

    @property
    def is_explicit(self) -> bool:
        """Whether the entries of its parameters can be written down."""
        return all(map(values.is_explicit, self.matrices))

    def is_flat(self, inexact: bool) -> bool:
        """Whether its spread is singular, so that it lives on a subspace."""
        return is_singular(self.matrices[-1], inexact)

    def require_density(self, inexact: bool) -> None:
        if self.is_flat(inexact):
            raise NoShape(
                "The covariance is singular, so the law lives on a subspace, and its density there has no "
                "formula in whole matrices. Substitute exact numbers for the symbols first."
            )

    def at(self, new: Substitution) -> Self:
        changed = {name: new(v) if isinstance(v, Words) else new.scalar(v) for name, v in self.params.items()}
        return replace(self, **changed)  # type: ignore[type-var]

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        """The shape of its point."""
        rows, columns = self.matrices[0].shape
        return (rows, columns) if self.count is None else (self.count, rows)

    def exponent(self, x: Words, inexact: bool) -> Exponent:
        """The logarithm of the density at x."""
        raise NotImplementedError


@dataclass(frozen=True)
class Normal(Law):
    """The normal law of a column, or with a `count` that of a matrix with so many independent rows."""

    mean: Words
    cov: Words
    count: sp.Expr | None = None
    name = "MultivariateNormal"

    def exponent(self, x: Words, inexact: bool) -> Exponent:
        self.require_density(inexact)
        n = ONE if self.count is None else self.count
        if self.count is None:
            square = _square(x - self.mean, self.cov)
        else:
            rows = (x - Words.ones(n) @ self.mean.T).bracketed
            square = precision_of(self.cov) @ rows.T @ rows
        return Exponent(-n * self.cov.shape[0] / 2 * LOG_2PI, (square * -HALF,)) + log_determinant(
            self.cov, -n / 2
        )


@dataclass(frozen=True)
class Student(Law):
    """The law of loc + z/√(w/df), for a centred normal z with the covariance `spread` and w ~ χ²(df)."""

    df: sp.Expr
    loc: Words
    spread: Words
    name = "MultivariateStudentT"

    def constant(self) -> Exponent:
        """The logarithm of the density at its centre."""
        df, d = self.df, self.loc.shape[0]
        scalar = log_gamma((df + d) / 2) - log_gamma(df / 2) - d / 2 * sp.log(df * sp.pi)
        return Exponent(scalar) + log_determinant(self.spread, -HALF)

    def exponent(self, x: Words, inexact: bool) -> Exponent:
        self.require_density(inexact)
        square = values.trace(_square(x - self.loc, self.spread), inexact, nonnegative=True)
        return self.constant() + Exponent(-(self.df + self.shape[0]) / 2 * sp.log(1 + square / self.df))


@dataclass(frozen=True)
class Wishart(Law):
    """The Wishart law, or the law of the `inverse` of a Wishart matrix with the inverse scale."""

    df: sp.Expr
    scale: Words
    inverse: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return "InverseWishart" if self.inverse else "Wishart"

    @property
    def power(self) -> sp.Expr:
        """The exponent of |x| in the density."""
        return ((-self.df if self.inverse else self.df) - self.shape[0] - 1) / 2

    def inverted(self) -> "Wishart":
        """The law of the inverse matrix."""
        return Wishart(self.df, precision_of(self.scale), not self.inverse)

    def normaliser(self, sign: int = 1) -> Exponent:
        """`sign` times the logarithm of the integral of the density's varying part."""
        df, d = self.df, self.shape[0]
        scalar = sign * df * d / 2 * sp.log(2) + sign * log_gamma(df / 2, d)
        return Exponent(scalar) + log_determinant(self.scale, (-sign if self.inverse else sign) * df / 2)

    def exponent(self, x: Words, inexact: bool) -> Exponent:
        product = precision_of(x) @ self.scale if self.inverse else precision_of(self.scale) @ x
        return self.normaliser(-1) + log_determinant(x, self.power) + Exponent(traces=(product * -HALF,))


@dataclass(frozen=True)
class OnTheLine(Law):
    """Any other law, of one number."""

    form: Form
    shape = ONE, ONE

    @property
    def is_proper(self) -> bool:  # type: ignore[override]
        return bool(self.form.mass == 1)

    @property
    def symbols(self) -> frozenset[sp.Basic]:
        return frozenset().union(*map(symbols_in, self.form.parameters))

    def at(self, new: Substitution) -> "OnTheLine":
        given = {old: value for old in self.form.parameters if (value := new.scalar(old)) != old}
        return OnTheLine(self.form.at(given)) if given else self

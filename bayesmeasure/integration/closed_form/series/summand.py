"""The question that a rule for sums is asked: Σ P(k) · ∏ bᵢ^ℓᵢ(k) · ∏ Γ(ℓⱼ(k))^nⱼ · ∏ ℓₘ(k)^pₘ, ℓ linear.

The geometric factors are kept apart, so that pᵏ(1 − p)ⁿ⁻ᵏ is never divided through by 1 − p, which may be 0.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import integer_gap
from bayesmeasure.integration.closed_form.integral import (
    HIGHEST_DEGREE,
    Polynomial,
    coefficients_of,
    multiply,
    shifted,
    value_at,
)
from bayesmeasure.regions import Facts, linear, shape_of
from bayesmeasure.symbolic import build, exp, factored, fold, power

_ZERO, _ONE = sp.S.Zero, sp.S.One


class Line(NamedTuple):
    """slope · k + offset."""

    slope: sp.Expr
    offset: sp.Expr

    def at(self, k: sp.Expr) -> sp.Expr:
        return self.slope * k if k.is_infinite else fold(self.slope * k + self.offset)

    def moved(self, origin: sp.Expr, side: int) -> "Line":
        return Line(side * self.slope, self.at(origin))


@dataclass(frozen=True)
class Series:
    """A sum over the integers from `low` to `high`, in normal form."""

    polynomial: Polynomial
    geometric: tuple[tuple[sp.Expr, Line], ...]
    gammas: dict[Line, int]
    lines: dict[Line, sp.Expr]
    low: sp.Expr
    high: sp.Expr
    facts: Facts

    def moved(self, origin: sp.Expr, side: int = 1) -> "Series":
        """The same sum over j, where k = origin + side · j."""
        ends = [Line(sp.S(side), -side * origin).at(end) for end in (self.low, self.high)][::side]
        return Series(
            shifted(self.polynomial, origin, side),
            tuple((base, line.moved(origin, side)) for base, line in self.geometric),
            {line.moved(origin, side): n for line, n in self.gammas.items()},
            {line.moved(origin, side): p for line, p in self.lines.items()},
            ends[0],
            ends[1],
            self.facts,
        )

    def but(self, **changes: object) -> "Series":
        return replace(self, **changes)  # type: ignore[arg-type]

    @property
    def ratio(self) -> sp.Expr:
        """What the geometric factors are multiplied by at each step."""
        return factored(sp.Mul(*(power(base, line.slope) for base, line in self.geometric)))

    def geometric_at(self, k: sp.Expr) -> sp.Expr:
        return sp.Mul(*(power(base, line.at(k)) for base, line in self.geometric))

    def at(self, k: sp.Expr) -> sp.Expr:
        """The k-th term."""
        return sp.Mul(
            value_at(self.polynomial, k),
            self.geometric_at(k),
            *(build(sp.gamma, line.at(k)) ** n for line, n in self.gammas.items()),
            *(power(line.at(k), p) for line, p in self.lines.items()),
        )


def series_of(
    summand: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts
) -> tuple[sp.Expr, Series] | None:
    """A constant and a series whose product is the sum, if the summand has the normal form."""
    geometric, rest = [], []
    for factor in sp.Mul.make_args(summand):
        if factor.is_Pow and k not in factor.base.free_symbols and k in factor.exp.free_symbols:
            if (line := linear(factor.exp, k)) is None:
                return None
            geometric.append((factor.base, Line(*line)))
        elif factor.is_Pow and factor.base.is_Add and factor.exp.is_Integer and factor.exp < 0:
            rest.append(factored(factor) if k in factor.free_symbols else factor)
        else:
            rest.append(factor)
    shape = shape_of(sp.Mul(*rest), k, facts)
    if not shape.exponent.keys() <= {k}:
        return None
    if shape.exponent:
        geometric.append((exp(shape.exponent[k]), Line(_ONE, _ZERO)))
    gammas: dict[Line, int] = {}
    constant, polynomial, lines = shape.constant, {0: _ONE}, {}
    for base, p in shape.powers.items():
        if isinstance(base, sp.gamma) and p.is_Integer and (line := linear(base.args[0], k)):
            gammas[Line(*line)] = gammas.get(Line(*line), 0) + int(p)
        elif not (coefficients := coefficients_of(base, k)) or k in p.free_symbols:
            return None
        elif p.is_Integer and 0 < p * max(coefficients) <= HIGHEST_DEGREE - max(polynomial):
            for _ in range(p):
                polynomial = multiply(polynomial, coefficients)
        elif max(coefficients) == 1 and coefficients[1] in (1, -1):
            lines[Line(coefficients[1], coefficients.get(0, _ZERO))] = p
        else:
            return None
    for line in [line for line, n in gammas.items() if line.slope == 2 and n > 0]:
        # Legendre: Γ(2z) = 2^(2z−1) Γ(z) Γ(z + ½)/√π
        n = gammas.pop(line)
        constant *= sp.pi ** (-n * sp.S.Half)
        geometric.append((sp.S(2), Line(n * line.slope, n * (line.offset - 1))))
        for half in (Line(_ONE, fold(line.offset / 2)), Line(_ONE, fold((line.offset + 1) / 2))):
            gammas[half] = gammas.get(half, 0) + n
    polynomial = _cancel_gammas(gammas, lines, polynomial)
    return constant, Series(polynomial, tuple(geometric), gammas, lines, low, high, facts)


def _cancel_gammas(gammas: dict[Line, int], lines: dict[Line, sp.Expr], polynomial: Polynomial) -> Polynomial:
    """Use Γ(z + 1) = zΓ(z) to cancel gamma functions, and to take denominators into them."""

    def raise_by(line: Line, steps: int, side: int) -> None:
        """Write one Γ(line)^side as Γ(line + steps)^side, times linear factors."""
        gammas[line] -= side
        top = Line(line.slope, fold(line.offset + steps))
        gammas[top] = gammas.get(top, 0) + side
        for i in range(min(steps, 0), max(steps, 0)):
            factor = Line(line.slope, fold(line.offset + i))
            lines[factor] = lines.get(factor, _ZERO) - side * sp.sign(steps)

    def gap(a: Line, b: Line) -> int | None:
        steps = integer_gap(a.offset, b.offset) if a.slope == b.slope and a.slope in (1, -1) else None
        return steps if steps is not None and abs(steps) <= 16 else None

    for above in list(gammas):
        for below in list(gammas):
            while gammas[above] > 0 > gammas[below] and (steps := gap(above, below)) is not None:
                raise_by(below, steps, -1)
    for line in list(lines):
        for other in list(gammas):
            if lines[line].is_Integer and lines[line] < 0 and (steps := gap(line, other)) is not None:
                if gammas[other] < 0 <= steps:
                    raise_by(other, steps + 1, -1)
                elif gammas[other] > 0 and steps == -1:
                    raise_by(other, -1, 1)
    for line, p in list(lines.items()):
        if p.is_Integer and 0 <= p <= HIGHEST_DEGREE:
            for _ in range(lines.pop(line)):
                polynomial = multiply(polynomial, {1: line.slope, 0: line.offset})
    for line in [line for line, n in gammas.items() if n == 0]:
        del gammas[line]
    return polynomial

"""What a rule is asked for: ∫ ∏ baseᵢ(x)^exponentᵢ · exp(Σ coefficientⱼ · termⱼ(x)) dx from low to high.

A rule is a function of an `Integral` that returns its value, or None to leave it to the next rule.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

import sympy as sp

from bayesmeasure.analysis.tidy import size
from bayesmeasure.core import check, remembered
from bayesmeasure.integration.closed_form import cases
from bayesmeasure.integration.closed_form.cases import Declined, Split
from bayesmeasure.regions import (
    Constraint,
    Facts,
    between,
    linear,
    nonnegative,
    polynomial,
    positive,
    shape_of,
    split_logs,
)
from bayesmeasure.symbolic import Held, exp, factored, fold, power, substitute

Polynomial = dict[int, sp.Expr]
#: The highest degree to which a polynomial is multiplied out.
HIGHEST_DEGREE = 64
_HIGHEST_WITH_FLOATS = 8
_DEEPEST = 12
_COST_OF_FAILURE = 20  # a dead end has tried every rule, so it uses up more of the allowance
_LARGEST_COEFFICIENT = 600


def multiply(p: Polynomial, q: Polynomial) -> Polynomial:
    """The product of two polynomials."""
    parts: dict[int, list[sp.Expr]] = {}
    for i, a in p.items():
        check(30 * len(q))
        for j, b in q.items():
            parts.setdefault(i + j, []).append(a * b)
    return _added(parts)


def _added(parts: dict[int, list[sp.Expr]]) -> Polynomial:
    sums = {k: sp.Add(*terms) for k, terms in parts.items()}
    if any(size(c) > _LARGEST_COEFFICIENT for c in sums.values()):
        raise Declined
    return {k: c for k, total in sums.items() if (c := fold(total)) != 0}


def shifted(p: Polynomial, centre: sp.Expr, side: int = 1) -> Polynomial:
    """The coefficients of p(centre + side · u) in u."""
    parts: dict[int, list[sp.Expr]] = {}
    for k, c in p.items():
        for j in range(k + 1) if centre != 0 else [k]:
            parts.setdefault(j, []).append(c * sp.binomial(k, j) * side**j * centre ** (k - j))
    return _added(parts)


def value_at(p: Polynomial, point: sp.Expr) -> sp.Expr:
    """p(point)."""
    return fold(sp.Add(*(c * point**k for k, c in p.items())))


coefficients_of = lru_cache(maxsize=4096)(polynomial)


def completed_square(base: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """(a, centre, d) if `base` is a(x − centre)² + d."""
    coefficients = coefficients_of(base, x)
    if not coefficients or max(coefficients) != 2:
        return None
    c, b, a = (coefficients.get(k, sp.S.Zero) for k in range(3))
    return factored(a), factored(-b / (2 * a)), factored(c - b**2 / (4 * a))


@dataclass(frozen=True)
class Integral:
    """An integral in normal form, with what is known of the other symbols (`outer`) and the rules to use."""

    x: sp.Symbol
    powers: dict[sp.Expr, sp.Expr]
    exponent: dict[sp.Expr, sp.Expr]
    low: sp.Expr
    high: sp.Expr
    outer: Facts
    rules: Sequence[Callable[["Integral"], sp.Expr | None]]
    allowance: Iterator[int]  # shared by all the integrals that one leads to, so the search ends
    depth: int = 0

    @cached_property
    def facts(self) -> Facts:
        """What is known inside the interval."""
        return self.outer.given(*between(self.low, self.x, self.high, strict=True))

    @cached_property
    def integrand(self) -> sp.Expr:
        return sp.Mul(*(power(base, p) for base, p in self.powers.items()), exp(self.argument))

    @property
    def argument(self) -> sp.Expr:
        """The argument of exp."""
        return sp.Add(*(c * term for term, c in self.exponent.items()))

    @property
    def is_whole_line(self) -> bool:
        return self.low is -sp.oo and self.high is sp.oo

    @property
    def is_numerical(self) -> bool:
        """Whether it holds floats and no symbols, so that quadrature serves as well as a long formula."""
        parts = sp.Tuple(*self.powers, *self.powers.values(), *self.exponent.values(), self.low, self.high)
        return parts.free_symbols <= {self.x} and parts.has(Held)

    def value(self) -> sp.Expr:
        """The answer of the first rule that has one."""
        if self.depth < _DEEPEST and next(self.allowance, None) is not None:
            for rule in self.rules:
                try:
                    if (value := rule(self)) is not None:
                        return value
                except Declined:
                    continue
        list(islice(self.allowance, _COST_OF_FAILURE))
        raise Declined

    def of(self, integrand: sp.Expr, low: sp.Expr | None = None, high: sp.Expr | None = None) -> sp.Expr:
        """The integral of another function of x, over the same interval unless one is given."""
        low, high = self.low if low is None else fold(low), self.high if high is None else fold(high)
        if integrand == 0 or low == high:
            return sp.S.Zero
        facts = self.outer.given(*between(low, self.x, high, strict=True))
        shape = _normal_form(integrand, self.x, facts)
        return self.times(shape[0], self.but(powers=shape[1], exponent=shape[2], low=low, high=high).value())

    def but(self, **changes: object) -> "Integral":
        """A related integral."""
        return replace(self, depth=self.depth + 1, **changes)  # type: ignore[arg-type]

    def barring(self, rule: Callable[["Integral"], sp.Expr | None]) -> "Integral":
        """The same integral without a rule that would undo the step being taken."""
        return self.but(rules=[other for other in self.rules if other is not rule])

    def times_power(self, base: sp.Expr, p: sp.Expr | int) -> "Integral":
        """The integral with one more factor."""
        powers = {**self.powers, base: fold(sp.S(self.powers.get(base, 0) + p))}
        return self.but(powers={b: e for b, e in powers.items() if e != 0})

    def without(self, *bases: sp.Expr) -> "Integral":
        """The integral with some factors left out."""
        return self.but(powers={base: p for base, p in self.powers.items() if base not in bases})

    def after(self, x_of_u: sp.Expr, slope: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        """The value by the substitution x = x(u), with |dx/du| = `slope`; u is written x again."""
        return self.of(substitute(self.integrand, {self.x: x_of_u}) * slope, low, high)

    def cut_at(self, point: sp.Expr) -> sp.Expr:
        """The value as a sum over both sides of an inner point."""
        return cases.total([self.of(self.integrand, high=point), self.of(self.integrand, low=point)])

    def is_inside(self, point: sp.Expr) -> bool:
        return self.is_positive(point - self.low) and self.is_positive(self.high - point)

    def holds(self, constraint: Constraint) -> bool:
        """Whether a constraint on the other symbols holds in the case at hand."""
        try:
            return cases.holds(constraint, self.facts)
        except Split:
            if constraint.involves(self.x):
                raise Declined from None
            raise

    def is_positive(self, expr: sp.Expr) -> bool:
        return self.holds(positive(_extended(expr)))

    def is_zero(self, expr: sp.Expr) -> bool:
        return self.holds(Constraint(_extended(expr), "=="))

    def is_nonnegative(self, expr: sp.Expr) -> bool:
        return self.holds(nonnegative(_extended(expr)))

    def sign(self, expr: sp.Expr) -> int:
        return cases.sign(_extended(expr), self.facts)

    def times(self, constant: sp.Expr, value: sp.Expr) -> sp.Expr:
        return cases.times(constant, value, self.facts)

    def line(self, base: sp.Expr) -> tuple[int, sp.Expr] | None:
        """(side, root) if `base` is side · (x − root) with side ±1."""
        coefficients = coefficients_of(base, self.x)
        if not coefficients or max(coefficients) != 1 or coefficients[1] not in (1, -1):
            return None
        return int(coefficients[1]), -coefficients[1] * coefficients.get(0, sp.S.Zero)

    def range_of(self, side: int, root: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The least and greatest values of side · (x − root)."""
        ends = [side * end if end.is_infinite else fold(side * (end - root)) for end in (self.low, self.high)]
        return ends[::side][0], ends[::side][1]

    @cached_property
    def polynomial_bases(self) -> list[sp.Expr]:
        """The bases whose powers are polynomials, if their product can be multiplied out."""
        degrees = {
            base: max(coefficients) * p
            for base, p in self.powers.items()
            if p.is_Integer and 0 < p <= HIGHEST_DEGREE and (coefficients := coefficients_of(base, self.x))
        }
        highest = _HIGHEST_WITH_FLOATS if len(degrees) > 1 and self.is_numerical else HIGHEST_DEGREE
        return list(degrees) if sum(degrees.values()) <= highest and len(degrees) <= 12 else []

    @cached_property
    def others(self) -> dict[sp.Expr, sp.Expr]:
        """The powers that are not polynomials."""
        return {base: p for base, p in self.powers.items() if base not in self.polynomial_bases}

    def polynomial(self, centre: sp.Expr = sp.S.Zero, side: int = 1) -> Polynomial:
        """The product of the polynomial factors, in powers of side · (x − centre)."""
        product = {0: sp.S.One}
        for base in self.polynomial_bases:
            factor = shifted(coefficients_of(base, self.x) or {}, centre, side)
            for _ in range(self.powers[base]):
                product = multiply(product, factor)
        return product

    def quadratic_exponent(self) -> tuple[sp.Expr, sp.Expr] | None:
        """(a, b) if the argument of exp is ax² + bx."""
        if not self.exponent.keys() <= {self.x, self.x**2}:
            return None
        return self.exponent.get(self.x**2, sp.S.Zero), self.exponent.get(self.x, sp.S.Zero)


def _extended(expr: sp.Expr) -> sp.Expr:
    """`expr`, or ±∞ if it is that plus something finite."""
    expr = sp.S(expr)
    return next((term for term in sp.Add.make_args(expr) if term in (sp.oo, -sp.oo)), expr)


@remembered(1024)
def _normal_form(
    integrand: sp.Expr, x: sp.Symbol, facts: Facts
) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr], dict[sp.Expr, sp.Expr]]:
    """The shape of an integrand whose logarithms are split, so that they too are of monic bases."""
    logs = {}
    for node in integrand.atoms(sp.log):
        if x in node.free_symbols:
            has_fraction = any(p.exp.is_negative for p in node.atoms(sp.Pow))
            parts = split_logs(sp.log(factored(node.args[0])) if has_fraction else node, facts)
            logs[node] = parts.xreplace({part: _monic_log(part, x, facts) for part in parts.atoms(sp.log)})
    shape = shape_of(substitute(integrand, logs), x, facts)
    if shape.constant.has(sp.nan, sp.zoo):
        raise Declined
    return shape.constant, shape.powers, shape.exponent


def _monic_log(node: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Expr:
    if x not in node.free_symbols or not (line := linear(node.args[0], x)):
        return node
    for side in (1, -1):
        if facts.is_positive(scale := side * line[0]):
            return sp.log(scale) + sp.log(side * x + fold(line[1] / scale))
    return node

"""A constraint says one thing of one expression: e > 0, e ≥ 0, e = 0, e ≠ 0, e ∈ ℤ or e ∈ the Cantor set.

A tuple of constraints is their conjunction, and a list of such tuples is a union. Where a
union comes from splitting into cases, its members are disjoint.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any, Literal, NamedTuple

import sympy as sp

from bayesmeasure.core import Provenance
from bayesmeasure.symbolic import Label, Opaque, Payload, Positive, as_fraction, minus, substitute

Relation = Literal[">", ">=", "==", "!=", "integer", "not integer", "cantor", "not cantor"]
_OPPOSITE: dict[Relation, Relation] = {
    "==": "!=",
    "!=": "==",
    "integer": "not integer",
    "not integer": "integer",
    "cantor": "not cantor",
    "not cantor": "cantor",
}


def in_cantor_set(x: Fraction) -> bool:
    """Whether x has a ternary expansion without the digit 1. That of a rational number repeats."""
    seen = set()
    while x not in seen:
        seen.add(x)
        if not 0 <= x <= 1 or 1 < 3 * x < 2:
            return False
        x = 3 * x if 3 * x <= 1 else 3 * x - 2
    return True


class CantorSet(sp.Set):
    """The middle-thirds Cantor set."""

    is_empty = is_finite_set = False

    def _contains(self, other: sp.Expr) -> Any:
        value = as_fraction(sp.Rational(other) if other.is_Float else other)
        return None if value is None else sp.S(in_cantor_set(value))

    def _sympystr(self, printer: Any) -> str:
        return "CantorSet"

    def _latex(self, printer: Any) -> str:
        return r"\mathcal{C}"


class Constraint(NamedTuple):
    """`expr` stands in `relation` to 0, or belongs to the set that `relation` names."""

    expr: sp.Expr
    relation: Relation

    def negated(self) -> "Constraint":
        if self.relation in _OPPOSITE:
            return Constraint(self.expr, _OPPOSITE[self.relation])
        return Constraint(-self.expr, ">=" if self.relation == ">" else ">")

    def at(self, values: Mapping[Any, Any]) -> "Constraint":
        return Constraint(substitute(self.expr, values), self.relation)

    def provided(self, where: "Conjunction") -> "Constraint":
        """The constraint that this one holds wherever all those do."""
        return positive(indicator_of([(self,), *((c.negated(),) for c in where)])) if where else self

    def involves(self, *symbols: sp.Basic) -> bool:
        return not self.expr.free_symbols.isdisjoint(symbols)

    def condition(self) -> sp.Basic:
        """The constraint as a SymPy condition, written as a reader would: x < 1, not 1 − x > 0."""
        if self.relation.endswith("integer"):
            # With a leading minus sign, `Piecewise` would turn the equation round for ever.
            expr = -self.expr if self.expr.could_extract_minus_sign() else self.expr
            return (sp.Eq if self.relation == "integer" else sp.Ne)(expr, sp.floor(expr))
        if self.relation.endswith("cantor"):
            member = sp.Contains(self.expr, CantorSet())
            return member if self.relation == "cantor" else ~member
        if self.relation == ">" and self.expr.is_Piecewise and [v for v, _ in self.expr.args] == [1, 0]:
            return self.expr.args[0][1]
        # `Facts` has settled what can be, so SymPy need not try again.
        relation = partial(sp.Rel, evaluate=not self.expr.free_symbols or self.expr.has(Label))
        terms = sp.Add.make_args(self.expr)
        constant = sp.Add(*(term for term in terms if not term.free_symbols))
        left = sp.Add(*(t for t in terms if t.free_symbols and not t.could_extract_minus_sign()))
        right = left + constant - self.expr
        if left == 0:
            return relation(right, constant, self.relation.replace(">", "<"))
        return relation(left, right - constant, self.relation)


def _rounded() -> float:
    return 1.0


_rounded.provenance = Provenance.ROUNDED  # type: ignore[attr-defined]
Conjunction = tuple[Constraint, ...]
#: A constraint that always holds. As one, it travels with whatever rests on work that was rounded, and so
#: has fewer digits than `digits=` could ask for.
ROUNDED = Constraint(Opaque(Payload(_rounded, "rounded")), ">")
#: The number 1, as a factor that says the same of a value.
ROUNDED_ONE = Positive(ROUNDED.expr)


#: The values of an integral that diverges.
INFINITE = (sp.oo, -sp.oo, sp.nan)


class Case(NamedTuple):
    """A value, and where it applies. The value is ±∞ for a divergent integral, and NaN for ∞ − ∞."""

    value: sp.Expr
    where: Conjunction = ()


def positive(expr: Any) -> Constraint:
    return Constraint(sp.S(expr), ">")


def nonnegative(expr: Any) -> Constraint:
    return Constraint(sp.S(expr), ">=")


def zero(expr: Any) -> Constraint:
    return Constraint(sp.S(expr), "==")


def nonzero(expr: Any) -> Constraint:
    return Constraint(sp.S(expr), "!=")


def integer(expr: Any) -> Constraint:
    return Constraint(sp.S(expr), "integer")


def between(low: Any, x: sp.Expr, high: Any, *, strict: bool = False) -> Conjunction:
    """low ≤ x ≤ high, or low < x < high, with nothing said at an infinite end."""
    relation: Relation = ">" if strict else ">="
    lower = () if low is -sp.oo else (Constraint(minus(x, low), relation),)
    return lower if high is sp.oo else (*lower, Constraint(minus(high, x), relation))


def at(where: Iterable[Constraint], values: Mapping[Any, Any]) -> Conjunction:
    """The constraints after a substitution."""
    return tuple(constraint.at(values) for constraint in where)


def as_condition(union: Iterable[Conjunction]) -> sp.Basic:
    """A union of conjunctions as one SymPy condition."""
    return sp.Or(*(sp.And(*(constraint.condition() for constraint in where)) for where in union))


def indicator_of(union: Iterable[Conjunction]) -> sp.Expr:
    """1 on the union and 0 off it."""
    return sp.Piecewise((1, as_condition(union)), (0, True))


def one_of(union: list[Conjunction]) -> Conjunction:
    """A union as a single conjunction: what its members share, and an indicator for the rest."""
    shared = tuple(c for c in union[0] if all(c in where for where in union)) if union else ()
    rest = indicator_of(tuple(c for c in where if c not in shared) for where in union)
    return shared if rest == 1 else (*shared, positive(rest))

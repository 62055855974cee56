"""What follows from a conjunction of constraints: signs, integrality, and contradictions.

Every answer is sound and some are incomplete: "cannot tell" only ever costs a split into cases.
The reasoning is structural (a product of positives is positive) and linear (Fourier–Motzkin
elimination, with each nonlinear monomial as an unknown of its own).
"""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache

import sympy as sp

from bayesmeasure.core import Memo, UndecidedError, check, count, remembered
from bayesmeasure.regions.constraints import ROUNDED, Conjunction, Constraint, in_cantor_set
from bayesmeasure.regions.factors import Factored, bounds_of, product_of, stated_product
from bayesmeasure.regions.inequalities import Linear, Row, contradictory, linear_form, negative, tightest
from bayesmeasure.symbolic import (
    Inverse,
    Label,
    Numerical,
    Pending,
    Positive,
    as_fraction,
    completed_squares,
    enclosures,
    factored,
    is_plainly_positive,
    is_whole,
)

Signs = frozenset[int]
POSITIVE, ZERO, NEGATIVE = frozenset({1}), frozenset({0}), frozenset({-1})
NONNEGATIVE, NONPOSITIVE, NONZERO = POSITIVE | ZERO, NEGATIVE | ZERO, POSITIVE | NEGATIVE
ANY = NONNEGATIVE | NEGATIVE
ALLOWED = {">": POSITIVE, ">=": NONNEGATIVE, "==": ZERO, "!=": NONZERO}

_ONE = sp.S.One
_FEW, _MANY = 4, 24
_SIGN_NAMES = {-1: "extended_negative", 0: "zero", 1: "extended_positive"}
_ODD_INCREASING = (sp.erf, sp.atan, sp.tanh, sp.sinh, sp.asinh, sp.asin, sp.atanh, sp.sign, sp.erfinv)
_RANGES = {sp.erf: (-1, 1), sp.tanh: (-1, 1), sp.erfc: (0, 2), sp.sin: (-1, 1), sp.cos: (-1, 1)}
#: A function is positive where these expressions in its arguments are.
_POSITIVE_WHERE: dict[type, Callable[..., list[sp.Expr]]] = {
    sp.gamma: lambda z: [z],
    sp.factorial: lambda n: [n + 1],
    sp.beta: lambda *args: list(args),
    sp.lowergamma: lambda s, x: [s, x],
    sp.uppergamma: lambda s, x: [x],
    sp.besselk: lambda s, x: [x],
    sp.zeta: lambda s, a=_ONE: [s - 1, a],
    sp.binomial: lambda n, k: [n + 1, k + 1, n - k + 1],
}


def _times(a: Signs, b: Signs) -> Signs:
    return frozenset(i * j for i in a for j in b)


def is_constant(expr: sp.Expr) -> bool:
    """Whether `expr` is a number with a closed form."""
    return not expr.free_symbols and not expr.has(Numerical, Label)


class Facts:
    """A conjunction of constraints, together with what the symbols declare about themselves."""

    def __init__(self, constraints: Conjunction = ()) -> None:
        self.constraints, self._stated = (
            constraints,
            frozenset(c for c in constraints if not c.expr.is_Number),
        )
        self._known: dict[sp.Expr, Memo[Signs]] = {}
        self._so_far: dict[sp.Expr, Signs] = {}
        self._integers = [
            linear_form(expr)
            for expr, relation in constraints
            if relation in ("integer", "==") and not expr.has(Label)
        ]
        self._nonzero = [linear_form(c.expr) for c in constraints if c.relation == "!="]
        stated = (stated_product(c.expr) for c in constraints if c.relation == ">")
        self._products = [product for product in stated if product is not None]
        self._rows: list[Row] = [
            self._row(linear_form(gap), True) for product in self._products for gap in bounds_of(product)
        ]
        for expr, relation in constraints:
            if relation in (">", ">=", "==") and not expr.has(Label):
                self._rows.append(self._row(linear_form(expr), relation == ">"))
                if relation == "==":
                    self._rows.append(self._row(negative(linear_form(expr)), False))
        if len(self._rows) > _FEW:
            self._rows = tightest(self._rows)

    def __reduce__(self) -> tuple[type, tuple[Conjunction]]:
        return Facts, (self.constraints,)

    @property
    def is_rounded(self) -> bool:
        """Whether rounded work has gone in already, so that exact arithmetic would gain nothing."""
        return ROUNDED in self._stated

    def given(self, *more: Constraint) -> "Facts":
        """These facts and some more."""
        return facts_of((*self.constraints, *more)) if more else self

    def holds(self, constraint: Constraint) -> bool | None:
        """Whether the constraint follows, its negation follows, or (None) neither was shown."""
        expr, relation = constraint
        if constraint in self._stated or (relation == ">=" and (expr, ">") in self._stated):
            return True
        if expr.has(Label) and not expr.has(sp.Piecewise):
            return self._of_label(constraint)
        if relation in ALLOWED:
            signs = self.signs(expr)
            return True if signs <= ALLOWED[relation] else None if signs & ALLOWED[relation] else False
        if constraint.negated() in self._stated:
            return False
        if relation.endswith("integer"):
            member = self.is_integer(expr)
        else:
            member = None if (value := as_fraction(expr)) is None else in_cantor_set(value)
        return None if member is None else member != relation.startswith("not")

    def _of_label(self, constraint: Constraint) -> bool | None:
        """A label is no number and no other label, so a symbol that is one is nothing else."""
        expr, relation = constraint
        if not expr.free_symbols:
            return relation == "!=" or relation.startswith("not")
        for known, how in self.constraints:
            if how in ("==", "!=") and relation in ("==", "!=") and known.has(Label):
                if expr in (known, -known):
                    return how == relation
                if how == "==" and not ((expr - known).free_symbols and (expr + known).free_symbols):
                    return relation == "!="
        return None

    def is_positive(self, expr: sp.Expr) -> bool:
        return (expr, ">") in self._stated or self.signs(expr) <= POSITIVE

    def is_nonnegative(self, expr: sp.Expr) -> bool:
        stated = (expr, ">") in self._stated or (expr, ">=") in self._stated
        return stated or self.signs(expr) <= NONNEGATIVE

    def is_zero(self, expr: sp.Expr) -> bool:
        return self.signs(expr) <= ZERO

    def is_integer(self, expr: sp.Expr) -> bool | None:
        """Whether `expr` is an integer, or None."""
        if expr.is_Rational:
            return bool(expr.q == 1)
        rest = self._fractional_part(linear_form(expr))
        for known in map(self._fractional_part, self._integers):
            pivot = next((m for m in known if m is not _ONE and m in rest), None)
            if pivot is not None and (times := rest[pivot] / known[pivot]).denominator == 1:
                rest = {m: rest.get(m, 0) - times * known.get(m, 0) for m in rest.keys() | known.keys()}
                rest = self._fractional_part(rest)
        if rest.keys() <= {_ONE}:
            return not rest
        if is_constant(expr):
            centre, radius = enclosures.evaluate(expr)
            nearest = int(enclosures.context().nint(centre))
            return None if (side := enclosures.sign(expr - nearest)) is None or radius > 0.1 else side == 0
        return None

    def _fractional_part(self, form: Linear) -> Linear:
        return {m: c for m, c in form.items() if not (c == 0 or (c.denominator == 1 and self._whole(m)))}

    def _whole(self, monomial: sp.Expr) -> bool:
        if monomial.is_Mul:
            return all(map(self._whole, monomial.args))
        if monomial.is_Pow and monomial.exp.is_Integer and monomial.exp > 0:
            return self._whole(monomial.base)
        return (not monomial.is_Pow and is_whole(monomial)) or {monomial: 1} in self._integers

    def _row(self, form: Linear, strict: bool) -> Row:
        """An inequality, tightened if it is among integers: 2k > 1 is k ≥ 1."""
        unknowns = {m: c for m, c in form.items() if m is not _ONE}
        if not unknowns or not all(map(self._whole, unknowns)):
            return form, strict
        step = Fraction(
            math.gcd(*(c.numerator for c in unknowns.values())),
            math.lcm(*(c.denominator for c in unknowns.values())),
        )
        constant = form.get(_ONE, 0) / step
        constant = Fraction(math.ceil(constant) - 1 if strict else math.floor(constant))
        return {m: c / step for m, c in unknowns.items()} | ({_ONE: constant} if constant else {}), False

    def signs(self, expr: sp.Expr) -> Signs:
        """The signs, among −1, 0 and 1, that `expr` may have where the facts hold and it is defined."""
        if expr.is_Rational:
            return POSITIVE if expr.p > 0 else NEGATIVE if expr.p else ZERO
        return self._recalled(expr, self._signs)

    def _recalled(self, key: sp.Expr, reason: Callable[[sp.Expr], Signs]) -> Signs:
        if (known := self._known.get(key)) is None:
            # Reasoning about an expression may come back to it; it then finds the answer so far.
            if (so_far := self._so_far.get(key)) is not None:
                return so_far
            self._so_far[key] = ANY
            try:
                known = self._known[key] = Memo(reason, key)
            finally:  # reasoning that was stopped must not pass for all that can be told
                self._so_far.pop(key, None)
        return known.recall()

    def _signs(self, expr: sp.Expr) -> Signs:
        check(70)
        signs = self._so_far[expr] = self._by_structure(expr)
        if len(signs) > 1:
            signs = self._so_far[expr] = self._by_elimination(linear_form(expr), signs)
        if len(signs) > 1 and self._products:
            signs = self._so_far[expr] = signs & self._by_products(expr)
        if len(signs) > 1 and expr.is_Add and any(not m.is_Atom for m in linear_form(expr)):
            for other in _rewritten(expr):
                if len(signs) > 1:
                    signs = self._so_far[expr] = signs & self.signs(other)
            if {1, -1} <= signs or (len(signs) > 1 and expr.has(sp.Sum)):
                signs = self._so_far[expr] = signs & self._by_squares(expr) & self._by_ends(expr)
        return signs

    def _by_structure(self, expr: sp.Expr) -> Signs:
        if expr.is_Symbol:
            given = dict(expr._assumptions0)
            return frozenset(side for side, name in _SIGN_NAMES.items() if given.get(name) is not False)
        if isinstance(expr, Positive | sp.exp | sp.erfc | sp.cosh) and not expr.has(sp.oo, -sp.oo):
            return POSITIVE
        if is_plainly_positive(expr):
            return POSITIVE
        if is_constant(expr) and not expr.is_Mul:
            try:
                return ANY if (side := enclosures.sign(expr)) is None else frozenset({side})
            except UndecidedError:
                check()  # if it was the work that ran out, this must not be remembered as the answer
                return ANY
        if expr.is_Mul:
            signs = POSITIVE
            for factor in expr.args:
                signs = _times(signs, self.signs(factor))
            return signs
        if expr.is_Add:
            tied = len(expr.args) > _MANY and any(len(form) > _MANY for form, _ in self._rows)
            if tied and all(monomial.is_Atom for monomial in linear_form(expr)):
                return ANY  # one elimination settles it, where each term would take one of its own
            parts = [self.signs(term) for term in expr.args]
            for weakly, strictly in ((NONNEGATIVE, POSITIVE), (NONPOSITIVE, NEGATIVE)):
                if all(part <= weakly for part in parts):
                    return strictly if strictly in parts else weakly
            return ANY
        if expr.is_Pow:
            return self._of_power(*expr.args)
        if isinstance(expr, sp.Function | sp.Max | sp.Min) and (signs := self._of_function(expr)) != ANY:
            return signs
        if isinstance(expr, Inverse):
            return NONNEGATIVE if self.is_nonnegative(expr.args[2]) else ANY
        if isinstance(expr, Pending):
            return ANY
        if isinstance(expr, sp.Sum | sp.Product) and self.is_nonnegative(expr.function):
            return (
                POSITIVE if isinstance(expr, sp.Product) and self.is_positive(expr.function) else NONNEGATIVE
            )
        declared = {side: getattr(expr, f"is_{name}") for side, name in _SIGN_NAMES.items()}
        return frozenset(side for side, known in declared.items() if known is not False)

    def _by_products(self, expr: sp.Expr) -> Signs:
        """What the stated products tell of a product that shares factors with them, or of a symbol."""
        signs, product = ANY, product_of(expr)
        for stated in self._products:
            if not stated.powers.keys().isdisjoint(product.powers):
                signs &= self._beside(product, stated)
            for base in stated.powers if expr.is_Symbol else ():
                # If ax + b > 0 and b ≤ 0, then x has the sign of a. So ab > c² and a > 0 give b > 0.
                rest, term = base.as_independent(expr, as_Add=True)
                if rest != 0 and term != 0 and not (slope := term / expr).has(expr):
                    side = self._beside(product_of(base), stated)
                    if len(side) == 1 and self.signs(-rest) <= side | ZERO:
                        signs &= _times(side, self.signs(slope) - ZERO) or ANY
        return signs

    def _beside(self, product: Factored, stated: Factored) -> Signs:
        """If P > 0, then e has the sign of eP, in which the factors that they share are squares."""
        signs = frozenset({product.side * stated.side})
        for base in stated.powers | product.powers:
            odd = (stated.powers.get(base, 0) + product.powers.get(base, 0)) % 2
            if base not in stated.powers:
                signs = _times(signs, self.signs(base) if odd else frozenset(map(abs, self.signs(base))))
            elif odd:
                signs = _times(signs, self.signs(base) - ZERO)
        return signs or ANY

    def _by_squares(self, expr: sp.Expr) -> Signs:
        """Aw² + R has the sign of A if R has that sign too."""
        for a, _, rest in completed_squares(expr):
            if (side := self.signs(a)) in (POSITIVE, NEGATIVE):
                signs = self.signs(factored(rest))
                return side | signs if signs <= side | ZERO else ANY
        return ANY

    def _by_ends(self, expr: sp.Expr) -> Signs:
        """What is linear in a probability p is a mixture of its values at p = 0 and p = 1."""
        for p in sorted(expr.atoms(sp.Symbol), key=sp.default_sort_key):
            slopes = [term / p for term in expr.args if term.has(p)]
            is_linear = not any(slope.has(p) for slope in slopes) and any(s.free_symbols for s in slopes)
            if is_linear and self.is_nonnegative(p) and self.is_nonnegative(1 - p):
                at_zero, at_one = (expr.xreplace({p: end}) for end in (sp.S.Zero, _ONE))
                if len(signs := self.signs(at_zero) | self.signs(at_one)) == 1:
                    return signs
                return self._by_structure(sp.Add((1 - p) * at_zero, p * at_one, evaluate=False))
        return ANY

    def _of_power(self, base: sp.Expr, exponent: sp.Expr) -> Signs:
        signs = self.signs(base)
        if exponent.is_Integer:
            signs = signs if exponent.p % 2 else frozenset(map(abs, signs))
            return signs - ZERO or ANY if exponent.p < 0 else signs
        if -1 in signs and self.is_integer(exponent) is not False and exponent.is_integer is not False:
            return ANY if 0 in signs else NONZERO
        return POSITIVE if 0 not in signs or self.signs(exponent) <= NONPOSITIVE else NONNEGATIVE

    def _of_function(self, expr: sp.Expr) -> Signs:
        first = expr.args[0]
        if isinstance(expr, sp.Piecewise):
            return frozenset().union(*(self.signs(value) for value, _ in expr.args))
        if isinstance(expr, sp.log):
            return self.signs(first - 1)
        if isinstance(expr, _ODD_INCREASING):
            return self.signs(first)
        if isinstance(expr, sp.Abs):
            return frozenset(map(abs, self.signs(first)))
        if isinstance(expr, sp.Max | sp.Min):
            pick, parts = max if isinstance(expr, sp.Max) else min, [self.signs(arg) for arg in expr.args]
            return frozenset(range(pick(map(min, parts), default=-1), pick(map(max, parts), default=1) + 1))
        if isinstance(expr, sp.floor | sp.ceiling) and self.is_nonnegative(first):
            return NONNEGATIVE if isinstance(expr, sp.floor) else self.signs(first)
        above_zero = _POSITIVE_WHERE.get(expr.func)
        return POSITIVE if above_zero and all(map(self.is_positive, above_zero(*expr.args))) else ANY

    def _own_rows(self, monomial: sp.Expr) -> list[Row]:
        """What is known of a monomial from its form alone."""
        one = Fraction(1)
        if is_constant(monomial) and not monomial.has(sp.oo, -sp.oo, sp.nan, sp.zoo, sp.I):
            centre, radius = enclosures.evaluate(monomial)
            if 1e-300 < abs(centre) < 1e300 and radius < abs(centre) * 1e-15:
                value, slack = Fraction(float(centre)), abs(Fraction(float(centre))) / 10**14
                return [
                    ({monomial: one, _ONE: slack - value}, True),
                    ({monomial: -one, _ONE: value + slack}, True),
                ]
        signs, rows = self._by_structure(monomial) if monomial.is_Atom else self._inner(monomial), []
        if -1 not in signs:
            rows.append(self._row({monomial: one}, 0 not in signs))
        if 1 not in signs:
            rows.append(self._row({monomial: -one}, 0 not in signs))
        gaps = []
        if monomial.func in _RANGES:
            low, high = _RANGES[monomial.func]
            strict = not isinstance(monomial, sp.sin | sp.cos)
            gaps = [(monomial - low, strict), (high - monomial, strict)]
        elif isinstance(monomial, sp.floor | sp.ceiling):
            gap = (monomial.args[0] - monomial) * (1 if isinstance(monomial, sp.floor) else -1)
            gaps = [(gap, False), (1 - gap, True)]
        elif isinstance(monomial, sp.Max | sp.Min):
            gaps = [
                ((monomial - arg) * (1 if isinstance(monomial, sp.Max) else -1), False)
                for arg in monomial.args
            ]
        elif isinstance(monomial, sp.exp) or (monomial.is_Pow and self.is_nonnegative(monomial.base)):
            base, exponent = monomial.as_base_exp()
            gaps = self._against_one(monomial, _times(self.signs(base - 1), self.signs(exponent)))
        elif monomial.is_Mul and all(map(self.is_nonnegative, monomial.args)):
            sides = frozenset().union(*(self.signs(factor - 1) for factor in monomial.args))
            gaps = self._against_one(monomial, sides)
        return rows + [(linear_form(gap), strict) for gap, strict in gaps]

    def _inner(self, monomial: sp.Expr) -> Signs:
        """The signs of a compound monomial, found from its parts so that the reasoning ends."""
        return self._recalled(sp.Tuple(monomial), lambda _: self._by_structure(monomial))

    @staticmethod
    def _against_one(monomial: sp.Expr, sides: Signs) -> list[tuple[sp.Expr, bool]]:
        return [(side * (monomial - 1), 0 not in sides) for side in (1, -1) if -side not in sides]

    def _relevant(self, form: Linear) -> list[Row]:
        """The rows that are linked to `form` through shared monomials."""
        rows: list[Row] = []
        waiting, seen, others = list(form), {_ONE}, self._rows
        while waiting:
            if (monomial := waiting.pop()) not in seen:
                seen.add(monomial)
                count(5)
                found = [row for row in others if monomial in row[0]] + self._own_rows(monomial)
                others = [row for row in others if monomial not in row[0]]
                rows += found
                waiting += [m for row, _ in found for m in row]
        return rows

    def _by_elimination(self, form: Linear, signs: Signs) -> Signs:
        rows, opposite = self._relevant(form), negative(form)
        if 1 in signs and contradictory([*rows, self._row(form, True)]):
            signs -= POSITIVE
        if -1 in signs and contradictory([*rows, self._row(opposite, True)]):
            signs -= NEGATIVE
        if 0 in signs and len(signs) > 1:
            told = form in self._nonzero or opposite in self._nonzero
            if told or contradictory([*rows, self._row(form, False), self._row(opposite, False)]):
                signs -= ZERO
        return signs


@remembered(4096)
def _rewritten(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """Other forms of a nonlinear sum, in which a sign may show."""
    if sp.count_ops(expr) > 120:
        return ()
    count(80 * len(expr.args))
    forms = [factored(expr), *_by_cauchy_schwarz(expr)]
    return tuple(form for form in forms if form != expr)


def _linked_to_sums(total: sp.Expr) -> set[sp.Basic]:
    """The sums in `total`, and the symbols of the terms that hold them."""
    return total.atoms(sp.Sum).union(*(term.free_symbols for term in total.args if term.has(sp.Sum)))


def _by_cauchy_schwarz(expr: sp.Expr) -> Iterator[sp.Expr]:
    """`expr` with Σf² written as (Σfg)²/Σg² plus a residual that is ≥ 0."""
    sums = {(node.function, node.limits): node for node in expr.atoms(sp.Sum) if len(node.limits) == 1}
    for (square, limits), node in sums.items():
        for (product, same), cross in sums.items():
            if square.is_Pow and square.exp == 2 and same == limits and cross != node:
                g, (_, first, last) = product / square.base, limits[0]
                if (norm := last - first + 1 if g == 1 else sums.get((g**2, limits))) is not None:
                    apart, linked = expr.as_independent(*_linked_to_sums(expr), as_Add=True)
                    residual = sp.Dummy(nonnegative=True)
                    yield apart + factored(linked.xreplace({node: cross**2 / norm + residual}))
                    return


@remembered(2048)
def _facts(constraints: Conjunction) -> Facts:
    count(20 * len(constraints))
    return Facts(constraints)


def facts_of(constraints: Iterable[Constraint] = ()) -> Facts:
    """The `Facts` of a conjunction. Equal conjunctions share one, and so share what it has worked out."""
    return _facts(tuple(dict.fromkeys(constraints)))


def narrowed(where: Iterable[Constraint], facts: Facts) -> Conjunction | None:
    """`where` without the constraints that follow from earlier ones, or None if it contradicts the facts."""
    check(10)
    kept: list[Constraint] = []
    for constraint in where:
        # Among very many constraints, as on a simplex, each is compared with its neighbours only.
        many = len(kept) > _MANY
        near = [c for c in kept if not _symbols(c).isdisjoint(_symbols(constraint))] if many else kept
        truth = facts.given(*near).holds(constraint)
        if truth is False:
            return None
        if truth is None:
            kept.append(constraint)
    return tuple(kept)


@lru_cache(maxsize=8192)
def _symbols(constraint: Constraint) -> set[sp.Symbol]:
    return constraint.expr.free_symbols

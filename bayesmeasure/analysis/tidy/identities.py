"""Proofs that an expression is identically 0.

The expression is rewritten, by identities that hold under the facts, as a rational function of as
few unknowns as possible. If that function is 0, so is the expression wherever it is defined. The
converse fails, so "not shown" is never "not zero".
"""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import combinations

import sympy as sp

from bayesmeasure.analysis.tidy.products import as_gammas, highest_of_each_class, integer_gap, raised_digammas
from bayesmeasure.analysis.tidy.writing import SEALED, size
from bayesmeasure.core import check
from bayesmeasure.regions import NEGATIVE, NONPOSITIVE, Constraint, Facts, linear_form, nonnegative, positive
from bayesmeasure.symbolic import (
    Field,
    Held,
    Positive,
    TooLarge,
    as_fraction,
    build,
    exp,
    factors_of,
    fold,
    has_infinity,
    substitute,
    unknowns_of,
)

_ONE = sp.S.One
_LONGEST_SHIFT = 40
_MOST_SPLITS = 5
_MOST_REBUILT = 500  # terms, written out again to use u^q = radicand
_BRANCHING = (sp.Piecewise, sp.Abs, sp.sign, sp.Max, sp.Min)
_DEFINITIONS: dict[type, Callable[..., sp.Expr | None]] = {
    sp.erfc: lambda z: 1 - sp.erf(z),
    sp.sinh: lambda z: (exp(z) - exp(-z)) / 2,
    sp.cosh: lambda z: (exp(z) + exp(-z)) / 2,
    sp.tanh: lambda z: (exp(2 * z) - 1) / (exp(2 * z) + 1),
    sp.asinh: lambda z: sp.log(z + sp.sqrt(z**2 + 1)),
    sp.atanh: lambda z: (sp.log(1 + z) - sp.log(1 - z)) / 2,
    sp.tan: lambda z: sp.sin(z) / sp.cos(z),
    sp.acos: lambda z: sp.pi / 2 - sp.asin(z),
    sp.harmonic: lambda n, m=1: sp.digamma(n + 1) + sp.EulerGamma if m == 1 else None,
    Positive: lambda z: z,
}


def solved(equation: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """{symbol: value} if `equation` = 0 plainly fixes one symbol, else {}."""
    while equation.is_Pow and equation.exp.is_positive:
        equation = equation.base
    if isinstance(equation, sp.log):
        equation = equation.args[0] - 1
    form = linear_form(equation)
    for symbol in sorted((m for m in form if m.is_Symbol), key=lambda s: (bool(s.is_integer), str(s))):
        if not any(m != symbol and m.has(symbol) for m in form):
            return {
                symbol: fold(sp.Add(*(-sp.Rational(c / form[symbol]) * m for m, c in form.items())) + symbol)
            }
    return {}


def is_zero(expr: sp.Expr, facts: Facts) -> bool:
    """Whether `expr` is shown to be 0 wherever the facts hold and it is defined."""
    return _is_zero(sp.S(expr), facts, _MOST_SPLITS)


def _is_zero(expr: sp.Expr, facts: Facts, splits: int) -> bool:
    for equation, relation in facts.constraints:
        if relation == "==" and expr != 0:
            expr = substitute(expr, solved(equation))
    if not expr.args:
        return bool(expr == 0 or (expr.is_Symbol and facts.is_zero(expr)))
    if (value := as_fraction(expr)) is not None:
        return value == 0
    if size(expr) > 4000:
        return False
    if (node := _first_branching(expr)) is not None and (branches := branches_of(node)) is not None:
        live = [(value, given) for value, where in branches if (given := _assuming(where, facts))]
        left = splits - (len(live) > 1)
        if left >= 0 and all(_is_zero(substitute(expr, {node: value}), f, left) for value, f in live):
            return True
    if has_infinity(expr):
        return False
    exponents = [node.exp for node in expr.atoms(sp.Pow, sp.exp) if not node.exp.is_Atom]
    # Exponents with different denominators can be compared only over a common one, which costs more.
    mixed = sum(bool(_denominator([exponent])) for exponent in exponents) > 1
    for common in (False, True) if mixed else (False,):
        with suppress(TooLarge, ZeroDivisionError):
            if _Algebra(facts).vanishes(expr, over_one_denominator=common):
                return True
    return False


def _first_branching(expr: sp.Expr) -> sp.Expr | None:
    if isinstance(expr, _BRANCHING):
        return expr
    if isinstance(expr, SEALED) or not expr.has(*_BRANCHING):
        return None
    return next((node for arg in expr.args if (node := _first_branching(arg)) is not None), None)


def branches_of(node: sp.Expr) -> list[tuple[sp.Expr, list[Constraint]]] | None:
    """The values that `node` takes, each with something that holds where it does."""
    first = node.args[0]
    if isinstance(node, sp.Abs):
        return [(first, [nonnegative(first)]), (-first, [positive(-first)])]
    if isinstance(node, sp.sign):
        return [(_ONE, [positive(first)]), (-_ONE, [positive(-first)]), (0 * _ONE, [Constraint(first, "==")])]
    if isinstance(node, sp.Max | sp.Min):
        side = 1 if isinstance(node, sp.Max) else -1
        return [(a, [nonnegative(side * (a - b)) for b in node.args if b != a]) for a in node.args]
    branches, earlier = [], list[Constraint]()
    for value, condition in node.args:
        parts = sp.And.make_args(condition)
        where = [as_constraint(part) for part in parts if part.is_Relational and not part.has(sp.oo, -sp.oo)]
        branches.append((value, [*earlier, *where]))
        if len(where) == len(parts) == 1:
            earlier.append(where[0].negated())
    return branches


def as_constraint(relation: sp.Rel) -> Constraint:
    relation = relation.reversed if relation.rel_op in ("<", "<=") else relation
    return Constraint(relation.lhs - relation.rhs, relation.rel_op)


def _assuming(where: list[Constraint], facts: Facts) -> Facts | None:
    for constraint in where:
        if facts.holds(constraint) is False:
            return None
        facts = facts.given(constraint)
        if facts.is_zero(constraint.expr):
            facts = facts.given(Constraint(constraint.expr, "=="))
    return facts


class _Algebra:
    """Rewrites expressions in canonical unknowns.

    A power b^(Σ cᵢmᵢ) with rational cᵢ becomes ∏ uᵢ^cᵢ, where the unknown uᵢ stands for b^mᵢ > 0.
    """

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.unknowns: dict[tuple[sp.Expr, sp.Expr], sp.Symbol] = {}
        self.denominator: dict[sp.Expr, int] = {}  # common to all the exponents
        self.done: dict[sp.Expr, sp.Expr] = {}

    def vanishes(self, expr: sp.Expr, *, over_one_denominator: bool = False) -> bool:
        if expr.has(sp.atan) and expr.has(sp.asin, sp.acos):
            expr = expr.replace(sp.atan, lambda u: sp.asin(u / sp.sqrt(1 + u**2)))
        expr = self._shifted(self._identified(self._defined(expr)))
        if over_one_denominator:
            self.denominator = _denominator([node.exp for node in expr.atoms(sp.Pow, sp.exp)])
        expr = self._rewritten(expr)
        orders = dict.fromkeys(self.unknowns.values(), 1)
        for node in expr.atoms(sp.Pow):
            if node.base in orders:
                orders[node.base] = math.lcm(orders[node.base], node.exp.q)
        expr, rebuilt = expr.xreplace({u: u**q for u, q in orders.items()}), 0
        roots = {u: (orders[u], b) for (b, m), u in self.unknowns.items() if m == 1 and b is not sp.E}
        for sine in expr.atoms(sp.sin):
            roots[sine] = (2, 1 - sp.cos(sine.args[0]) ** 2)
        for u, (q, radicand) in [*reversed(roots.items()), (None, (1, _ONE))]:
            field = Field(unknowns_of(expr), splitting=False)
            coefficient, factors = field.ratio(expr)
            if coefficient == 0:
                return True
            if u in field.unknowns:  # use u^q = radicand in the numerator
                index = field.unknowns.index(u)
                top = field.multiplied((f, 1) for f, e in factors.items() if e > 0 and len(f) > 1)
                degrees = {monomial[index] for monomial in top}
                if (rebuilt := rebuilt + len(top)) > _MOST_REBUILT:
                    raise TooLarge
                parts = ((k, field.expression(top.coeff_wrt(index, k))) for k in degrees)
                expr = sp.Add(
                    *(part * u ** (k % q) * self._rewritten(radicand) ** (k // q) for k, part in parts)
                )
        return False

    def _defined(self, expr: sp.Expr) -> sp.Expr:
        """`expr` with functions replaced by their definitions, and their arguments in one form."""
        if isinstance(expr, Held):
            return sp.Rational(expr.value)
        if not expr.args or isinstance(expr, (*SEALED, sp.Piecewise)) or not isinstance(expr, sp.Expr):
            return expr
        if expr.is_Pow:
            return build(sp.Pow, self._defined(expr.base), self._defined(expr.exp))
        if gammas := as_gammas(expr, self.facts):
            return sp.Mul(*(build(sp.gamma, _canonical(self._defined(z))) ** side for z, side in gammas))
        args = [self._defined(arg) for arg in expr.args]
        if expr.is_Add or expr.is_Mul or isinstance(expr, sp.exp):
            return expr.func(*args)
        if expr.func in _DEFINITIONS and (definition := _DEFINITIONS[expr.func](*args)) is not None:
            return self._defined(definition)
        if isinstance(expr, sp.binomial) and args[1].is_Integer and 0 <= args[1] <= _LONGEST_SHIFT:
            return sp.ff(*args) / sp.factorial(args[1])
        if isinstance(expr, sp.loggamma) and self.facts.is_positive(args[0]):
            return sp.log(build(sp.gamma, _canonical(args[0])))
        args = [_canonical(arg) for arg in args]
        if isinstance(expr, sp.lowergamma) and self.facts.is_positive(args[0]):
            return build(sp.gamma, args[0]) - build(sp.uppergamma, *args)
        if isinstance(expr, sp.betainc | sp.betainc_regularized):
            return self._incomplete_beta(expr.func, *args)
        if isinstance(expr, sp.sin | sp.cos) and size(args[0]) < 8 and args[0].as_coeff_Mul()[0].p < 9:
            return sp.expand_trig(expr.func(*args))
        return build(expr.func, *args)

    def _identified(self, expr: sp.Expr) -> sp.Expr:
        """`expr` with one node for each value of a function, where roots hide that arguments are equal."""
        nodes = sorted(
            expr.atoms(sp.erf, sp.atan, sp.asin, sp.uppergamma, sp.besselk), key=sp.default_sort_key
        )
        same = {}
        for first, second in combinations(nodes if len(nodes) <= 8 else [], 2):
            if first.func == second.func and first.args[:-1] == second.args[:-1] and first not in same:
                for side in (1, -1) if len(first.args) == 1 else (1,):  # those of one argument are odd
                    if _Algebra(self.facts).vanishes(first.args[-1] - side * second.args[-1]):
                        same[second] = side * first
        return expr.xreplace(same)

    def _incomplete_beta(
        self, function: type, a: sp.Expr, b: sp.Expr, low: sp.Expr, high: sp.Expr
    ) -> sp.Expr:
        """In terms of integrals from 0, with the parameters in one order."""
        if not (self.facts.is_positive(a) and self.facts.is_positive(b)):
            return function(a, b, low, high)
        whole = build(sp.gamma, a) * build(sp.gamma, b) / build(sp.gamma, _canonical(a + b))

        def up_to(x: sp.Expr) -> sp.Expr:
            if x in (0, 1):
                return x * whole
            mirrored = (b, a, sp.S.Zero, _canonical(1 - x))
            if sp.default_sort_key(mirrored) < sp.default_sort_key((a, b, sp.S.Zero, x)):
                return whole - sp.betainc(*mirrored)
            return sp.betainc(a, b, 0, x)

        return (up_to(high) - up_to(low)) / (1 if function is sp.betainc else whole)

    def _shifted(self, expr: sp.Expr) -> sp.Expr:
        """`expr` after the recurrences of Γ(z), Γ(z, x) and ψ(z), which leave one z of each class mod 1."""
        arguments = {node.args[0] for node in expr.atoms(sp.gamma)}
        doubled = {  # Legendre's duplication formula
            sp.gamma(z): 2 ** (z - 1) * sp.gamma(z / 2) * sp.gamma((z + 1) / 2) / sp.sqrt(sp.pi)
            for z in arguments
            if z.free_symbols and any(integer_gap(z, 2 * half) is not None for half in arguments)
        }
        expr = expr.xreplace(doubled)
        raised = raised_digammas(expr.atoms(sp.polygamma), _LONGEST_SHIFT)
        for function in (sp.gamma, sp.uppergamma):
            nodes = expr.atoms(function)
            tops = highest_of_each_class((node.args[0] for node in nodes), _LONGEST_SHIFT)
            for node in nodes:
                (top, count), cut = tops[node.args[0]], node.args[1:]
                value = build(function, top, *cut)
                for z in (top - k for k in range(1, count + 1)):
                    value = (value - sum(x**z * exp(-x) for x in cut)) / z
                raised[node] = value
        return substitute(expr, raised)

    def _rewritten(self, expr: sp.Expr) -> sp.Expr:
        check(20)
        if expr not in self.done:
            if expr.is_Add or expr.is_Mul:
                result = expr.func(*map(self._rewritten, expr.args))
            elif expr.is_Pow and expr.exp.is_Integer:
                result = self._rewritten(expr.base) ** expr.exp
            elif expr.is_Pow or expr is sp.E or isinstance(expr, sp.exp):
                result = self._power(*expr.as_base_exp())
            else:
                result = self._log(expr.args[0]) if isinstance(expr, sp.log) else expr
            self.done[expr] = result
        return self.done[expr]

    def _positive_factors(self, base: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """Pairs with base = ∏ bᵉ, where all but at most one b are ≥ 0, and that one has e = 1."""
        if base.is_Rational and base > 0:
            small = max(base.p, base.q) < 10**12
            primes = sp.factorrat(base) if small else sp.factorrat(base, limit=1000)
            return [(sp.Integer(p), sp.Integer(n)) for p, n in primes.items()]
        if isinstance(base, sp.exp):
            return [(sp.E, base.exp)]
        if base.is_Pow and self.facts.is_nonnegative(base.base):
            return [(b, e * base.exp) for b, e in self._positive_factors(base.base)]
        coefficient, factors = factors_of(base)
        if coefficient == 0:
            raise ZeroDivisionError
        pairs, rest = self._positive_factors(abs(coefficient)), sp.sign(coefficient)
        for factor, n in factors:
            if self.facts.is_nonnegative(factor):
                whole = not (factor.is_Pow or isinstance(factor, sp.exp)) or factor == base
                pairs += [
                    (b, e * n) for b, e in ([(factor, _ONE)] if whole else self._positive_factors(factor))
                ]
            elif self.facts.signs(factor) <= NONPOSITIVE:
                pairs.append((-factor, sp.Integer(n)))
                rest *= (-1) ** (n % 2)
            else:
                rest *= factor**n
        return pairs if rest == 1 else [*pairs, (rest, _ONE)]

    def _log(self, argument: sp.Expr) -> sp.Expr:
        pairs = self._positive_factors(argument)
        return sp.Add(*(self._rewritten(e) * sp.log(b) for b, e in pairs))

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        if base is sp.E:
            exponent = exponent.xreplace({node: self._plain_log(node) for node in exponent.atoms(sp.log)})
        result = _ONE
        for b, e in [(base, _ONE)] if base is sp.E else self._positive_factors(base):
            for monomial, c in _monomials(e * exponent, self.denominator).items():
                logs = [factor for factor in sp.Mul.make_args(monomial) if factor.has(sp.log)]
                if b is sp.E and len(logs) == 1 and isinstance(logs[0], sp.log):
                    result *= self._power(logs[0].args[0], sp.Rational(c) * monomial / logs[0])
                else:
                    result *= self._unknown(b, monomial, c)
        return result

    def _plain_log(self, node: sp.Expr) -> sp.Expr:
        return sp.Add(*(e * sp.log(b) for b, e in self._positive_factors(node.args[0])))

    def _unknown(self, base: sp.Expr, monomial: sp.Expr, c: Fraction) -> sp.Expr:
        """base^(c · monomial)."""
        if base == -1 and c.denominator == 1 and self.facts.is_integer(monomial):
            return sp.S.NegativeOne ** (monomial * (c.numerator % 2))
        if monomial == 1 and base is not sp.E and (whole := math.floor(c)) and abs(whole) <= 2000:
            return self._rewritten(base) ** whole * self._unknown(base, monomial, c - whole)
        if c.denominator > 64 or abs(c) > 2000:
            monomial, c = monomial * Held(abs(c)), Fraction(1 if c > 0 else -1)
        if self.facts.signs(base) == NEGATIVE and not self.facts.is_integer(monomial):
            raise ZeroDivisionError  # not a real number
        if len(self.unknowns) > 60:
            raise TooLarge
        return self.unknowns.setdefault((base, monomial), sp.Dummy(positive=True)) ** sp.Rational(c)


def _canonical(expr: sp.Expr) -> sp.Expr:
    """One form for equal rational functions: a sum of monomials over factored denominators."""
    if not isinstance(expr, sp.Expr) or not expr.has(sp.Add):
        return expr
    return sp.Add(*(sp.Rational(c) * m for m, c in _monomials(expr).items()))


def _monomials(expr: sp.Expr, denominator: dict[sp.Expr, int] | None = None) -> dict[sp.Expr, Fraction]:
    """`expr` as {monomial or monomial/D: rational coefficient}, by division with remainder.

    D is the least common multiple of its denominator and the given one, so that over one D, the
    monomials of a sum are those of its terms.
    """
    below = _denominator([expr], denominator)
    field = Field(unknowns_of(expr).union(*map(unknowns_of, below)))
    divisor = sp.Mul(*(factor**n for factor, n in below.items()))
    (coefficient, factors), (scale, divisors) = field.ratio(expr), field.ratio(divisor)
    powers = Counter(factors)
    powers.update(divisors)
    if min(powers.values(), default=0) < 0 or scale != 1:
        raise TooLarge  # the two denominators were not factored alike
    top, bottom = (field.multiplied(table.items()) for table in (powers, divisors))
    if len(top) > 300:
        raise TooLarge
    rationals = field.ring.clone(domain=sp.QQ)
    quotient, remainder = top.set_ring(rationals).div(bottom.set_ring(rationals))
    return {  # SymPy's own integers may be FLINT's or GMP's, which `Fraction` does not take
        field.expression(field.ring({monomial: 1})) / over: coefficient
        * Fraction(int(c.numerator), int(c.denominator))
        for part, over in ((quotient, _ONE), (remainder, divisor))
        for monomial, c in part.items()
        if coefficient
    }


def _denominator(exprs: list[sp.Expr], start: dict[sp.Expr, int] | None = None) -> dict[sp.Expr, int]:
    """The least common denominator of some rational functions, as {factor: exponent}."""
    below = dict(start or {})
    for expr in exprs:
        for factor, n in factors_of(expr)[1]:
            if n < 0:
                below[factor] = max(below.get(factor, 0), -n)
    return below

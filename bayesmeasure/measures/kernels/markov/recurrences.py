"""Linear recurrences in closed form.

If Σ aₙ x⁻ⁿ⁻¹ is the rational function R(x), then aₙ is the sum of the residues of xⁿ R(x). Where the
symbols make two poles meet, the formula changes, so each such coincidence is a case of its own.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from bayesmeasure.answers import total
from bayesmeasure.core import MOST_IN_RECURRENCE, LimitError, UndecidedError, check
from bayesmeasure.integration import integrate
from bayesmeasure.regions import Conjunction, Facts, Piece, between, defined, facts_of, linear, narrowed, zero
from bayesmeasure.symbolic import Discrete, Held, Positive, exact

_X = sp.Dummy("x")
Values = dict[sp.Symbol, sp.Expr]


class RootSum(sp.RootSum):
    """SymPy's sum over the roots of a polynomial, made quick when a number is put for the n in Σ rootⁿ."""

    def __new__(cls, polynomial: Any, f: sp.Lambda, *rest: Any, **options: Any) -> sp.Expr:
        (x,) = f.variables
        terms = [term.as_coeff_exponent(x) for term in sp.Add.make_args(sp.expand_mul(f.expr))]
        if any(c.has(x) or not k.is_Integer for c, k in terms):
            return super().__new__(cls, polynomial, f, *rest, **options)
        # The roots are the eigenvalues of the companion matrix C, so Σ rootᵏ is the trace of Cᵏ.
        C = DomainMatrix.from_Matrix(sp.Matrix.companion(sp.Poly(polynomial, *rest[:1]).monic())).to_field()
        powers = ((c, (C if k >= 0 else C.inv()).to_dense() ** abs(int(k))) for c, k in terms)
        return sp.Add(*(c * power.to_Matrix().trace() for c, power in powers))


def plain(expr: sp.Expr) -> sp.Expr:
    """The formula with fractions for its held floats, so that SymPy's algebra can use them."""
    if expr.is_Rational:
        return expr
    fractions = {number: sp.Rational(number.value) for number in expr.atoms(Held)}
    return expr.xreplace(fractions).replace(Positive, lambda inner: inner)


def summed(term: sp.Expr, k: Discrete, where: Conjunction, facts: Facts) -> sp.Expr:
    """Σ term over the integers k in a region."""
    return total(integrate(Piece((k,), where), term, facts), facts)


def zeros_of(expr: sp.Expr, facts: Facts) -> list[tuple[Values, Facts]] | None:
    """The values of one symbol at which a polynomial vanishes, with the facts there. None if not found."""
    if 0 not in facts.signs(expr):
        return []
    found = None
    for s in sp.ordered(expr.free_symbols):
        if (line := linear(expr, s)) and any(0 not in facts.signs(part) for part in line):
            found = [{s: sp.cancel(-line[1] / line[0])}]
            break
    if found is None and len(expr.free_symbols) == 1:
        roots = sp.solveset(expr, s, sp.S.Reals)
        found = (
            [{s: root} for root in roots] if roots.is_finite_set and isinstance(roots, sp.FiniteSet) else None
        )
        found = [] if roots is sp.S.EmptySet else found
    if found is None:
        return None
    possible = (values for values in found if all(sp.Eq(*pair) is not sp.false for pair in values.items()))
    after = ((values, narrowed(defined(facts.constraints, values), facts_of())) for values in possible)
    return [(values, facts_of(where)) for values, where in after if where is not None]


def require_few(size: int, n: sp.Expr) -> None:
    if size > MOST_IN_RECURRENCE and not n.is_Integer:
        raise LimitError(
            f"A formula in {n} is limited to {MOST_IN_RECURRENCE} states or moments, and this needs {size}."
        )


def times_power(
    row: Sequence[sp.Expr],
    matrix: sp.Matrix,
    n: sp.Expr,
    facts: Facts,
    inexact: bool = False,
    wanted: Any = None,
) -> list[sp.Expr]:
    """row · matrixⁿ, for a whole number or a symbol n ≥ 0. An entry that is not `wanted` may be left 0."""
    require_few(size := matrix.rows, n)
    both = DomainMatrix.from_Matrix(sp.Matrix([list(row)]).col_join(matrix).applyfunc(plain)).to_dense()
    terms, square = [both[:1, :]], both[1:, :]
    check(20 * size**3)
    if n.is_Integer:
        return [sp.factor(entry) for entry in (terms[0] * square ** int(n)).to_Matrix()]
    coefficients = square.charpoly()
    for c in coefficients[1:-1]:  # Horner's scheme gives the row times the adjugate of x − matrix
        terms.append(terms[-1] * square + terms[0] * c)
    bottom = sp.Poly([both.domain.to_sympy(c) for c in coefficients], _X).as_expr()
    tops = sp.Matrix([[_X**k for k in reversed(range(size))]]) * DomainMatrix.vstack(*terms).to_Matrix()
    return [
        _nth_term(top, bottom, n, facts, inexact) if wanted is None or wanted[i] else sp.S.Zero
        for i, top in enumerate(tops)
    ]


def _nth_term(top: sp.Expr, bottom: sp.Expr, n: sp.Expr, facts: Facts, inexact: bool) -> sp.Expr:
    check(5000)
    top, bottom = sp.fraction(sp.cancel(top / bottom))
    if top == 0:
        return top
    top = top / sp.Poly(bottom, _X).LC()
    factors = [(sp.Poly(f, _X), m) for f, m in sp.factor_list(bottom)[1] if f.has(_X)]
    poles = {f.monic().as_expr(): m for f, m in factors}
    bottom, cases = sp.Mul(*(f**m for f, m in poles.items())), []
    for gap, pair in _coincidences(poles).items():
        if (zeros := zeros_of(gap, facts)) is None:
            merged = _nth_term(top, _merged(poles, *pair), n, facts.given(zero(gap)), inexact)
            cases.append((merged, sp.Eq(gap, 0)))
        for values, known in zeros or ():
            special = _nth_term(top.subs(values), bottom.subs(values), n, known, inexact)
            cases.append((special, sp.And(*(sp.Eq(*pair) for pair in values.items()))))
    general = sp.Add(*(_residues(top, poles, pole, n, facts, inexact) for pole in poles))
    return sp.Piecewise(*cases, (general, True))


def _coincidences(poles: dict[sp.Expr, int]) -> dict[sp.Expr, tuple[sp.Expr, sp.Expr]]:
    """The formulas in the symbols that vanish where roots meet, each with the factors whose roots do."""
    gaps = [(sp.resultant(f, g, _X), (f, g)) for f, g in combinations(poles, 2)]
    gaps += [(sp.discriminant(f, _X), (f, f)) for f in poles if sp.degree(f, _X) > 1]
    return {
        factor: pair
        for gap, pair in gaps
        if gap.free_symbols
        for factor, _ in sp.factor_list(sp.numer(sp.together(gap)))[1]
        if factor.free_symbols
    }


def _merged(poles: dict[sp.Expr, int], f: sp.Expr, g: sp.Expr) -> sp.Expr:
    """The denominator, written so that it shows a root that two of its factors share."""
    f, g = sorted((f, g), key=lambda factor: sp.degree(factor, _X))
    degree, middle = sp.degree(g, _X), sp.Poly(g, _X).all_coeffs()[1]
    if degree > 2 or (f != g and sp.degree(f, _X) > 1):
        raise UndecidedError("The eigenvalues meet in ways that could not be told apart. Give some numbers.")
    new = (_X + middle / 2) ** 2 if f == g else f if degree == 1 else f * (2 * _X + middle - f)
    return sp.Mul(*((new if h == g else h) ** m for h, m in poles.items()))


def _residues(
    top: sp.Expr, poles: dict[sp.Expr, int], pole: sp.Expr, n: sp.Expr, facts: Facts, inexact: bool
) -> sp.Expr:
    """The sum of the residues of xⁿ · top / ∏ poles at the roots of one irreducible factor."""
    order, factor, root = poles[pole], sp.Poly(pole, _X), sp.Dummy("r")
    quotient = sp.quo(pole - pole.subs(_X, root), _X - root, _X)
    rest = top / sp.Mul(quotient**order, *(f**m for f, m in poles.items() if f != pole))
    shares = []  # of C(n, j)·rootⁿ⁻ʲ, as polynomials in the root
    for j in range(order):
        k = order - 1 - j
        above, below = sp.fraction(
            sp.cancel(rest.diff(_X, k).subs(_X, root).subs(root, _X) / sp.factorial(k))
        )
        shares.append(sp.rem(above * sp.invert(below, pole, _X), pole, _X))

    def term(value: sp.Expr, j: int) -> sp.Expr:
        may_vanish = value.is_zero is not False and not facts.is_nonnegative(n - j)
        if value == 0:
            return sp.S.Zero if facts.is_positive(n - j) else sp.Piecewise((1, sp.Eq(n, j)), (0, True))
        return sp.expand_func(sp.binomial(n, j)) * value ** (sp.Max(n - j, 0) if may_vanish else n - j)

    def at_root(value: sp.Expr) -> sp.Expr:
        return sp.Add(*(sp.factor(share.subs(_X, value)) * term(value, j) for j, share in enumerate(shares)))

    def at_pair(value: sp.Expr) -> sp.Expr:
        """At a complex root and its conjugate together."""
        size, angle, parts = abs(value), sp.arg(value), []
        for j, share in enumerate(shares):
            a, b = sp.expand(share.subs(_X, value)).as_real_imag()
            wave = 2 * a * sp.cos((n - j) * angle) - 2 * b * sp.sin((n - j) * angle)
            parts.append(sp.expand_func(sp.binomial(n, j)) * size ** (n - j) * wave)
        return sp.Add(*parts)

    is_numeric = pole.free_symbols == {_X}
    if factor.degree() == 1:
        return at_root(sp.expand(_X - pole))
    if is_numeric and inexact:
        values = factor.nroots(n=20, maxsteps=200)
        return exact(sp.Add(*(at_root(v) if v.is_real else at_pair(v) for v in values if sp.im(v) >= 0)))
    values = list(sp.roots(factor, cubics=False, quartics=False, trig=False))
    if is_numeric and len(values) == factor.degree():
        values = [sp.expand_complex(value) for value in values]
        return sp.Add(*(at_pair(v) if sp.im(v) else at_root(v) for v in values if sp.im(v) >= 0))
    if factor.degree() == 2:
        return sp.Add(*map(at_root, values))
    each = (share * sp.expand_func(sp.binomial(n, j)) * _X ** (n - j) for j, share in enumerate(shares))
    return RootSum(factor, sp.Lambda(_X, sp.Add(*each)))


def running_product(ratio: sp.Expr, k: Discrete, facts: Facts) -> sp.Expr | None:
    """An F > 0 with F(k + 1) = ratio(k) · F(k) where the facts hold, in Γ functions, or None."""
    parts, ratio = [], sp.factor(plain(ratio))
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(ratio)):
        # g(k + 1)/g(k) telescopes, also where g has no Γ function.
        is_curved = base.has(k) and not linear(base, k) and not exponent.has(k)
        if is_curved and ratio.has(later := sp.expand(base.subs(k, k + 1))):
            rest = running_product(ratio * (later / base) ** exponent, k, facts)
            return None if rest is None else rest / base**exponent
    for factor in sp.Mul.make_args(ratio):
        base, exponent = factor.as_base_exp()
        if not factor.has(k):
            parts.append((factor, None))
        elif not base.has(k) and (line := linear(exponent, k)):
            parts.append((sp.S.One, base ** (line[0] * k * (k - 1) / 2 + line[1] * k)))
        elif exponent.has(k) or not (line := linear(base, k)):
            return None
        elif facts.is_positive(shifted := k + line[1] / line[0]):
            parts.append((line[0] ** exponent, sp.gamma(shifted) ** exponent))
        elif facts.is_positive(-shifted):
            parts.append(((-line[0]) ** exponent, sp.gamma(1 - shifted) ** -exponent))
        else:
            return None
    constant = sp.Mul(*(c for c, _ in parts))
    if constant.could_extract_minus_sign():  # as −p/(p − 1), which is better written p/(1 − p)
        constant = sp.numer(-constant) / sp.expand(-sp.denom(-constant))
    return constant**k * sp.gammasimp(sp.Mul(*(growth for _, growth in parts if growth is not None)))


def first_order(
    ratio: sp.Expr, source: sp.Expr, k: Discrete, start: sp.Expr, first: sp.Expr, n: sp.Expr, facts: Facts
) -> sp.Expr | None:
    """aₙ, where a(start) = first and a(k + 1) = ratio(k) · a(k) + source(k)."""
    where = between(start, k, n - 1)
    if (growth := running_product(ratio, k, facts.given(*where))) is None:
        return None
    added = summed(sp.factor(source / growth.subs(k, k + 1)), k, where, facts) if source != 0 else 0
    return sp.factor(growth.subs(k, n) * (first / growth.subs(k, start) + added))

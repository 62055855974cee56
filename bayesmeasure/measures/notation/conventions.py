"""What a book writes for a formula: Φ(z) = (1 + erf(z/√2))/2, data counted from 1, and squares completed.

The formulas made here are for printing only: their x₁ is Python's x[0].
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bayesmeasure.analysis.tidy import shortest, size, tidy
from bayesmeasure.core import MeasureError
from bayesmeasure.regions import Facts, facts_of
from bayesmeasure.symbolic import Largest, Ranged

#: A formula of more symbols than this is not read as a whole, so it is not worth shortening.
_LONGEST = 150
_ERRORS = (sp.erf, sp.erfc, sp.erfinv, sp.erfcinv)
_ROOT_2 = sp.sqrt(2)


class Phi(sp.Function):
    """The standard normal distribution function."""

    is_positive = True

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 4, 20000, "Phi"  # the last factor of a product

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\Phi\left({printer._print(self.args[0])}\right)" + (f"^{{{exp}}}" if exp else "")


class Probit(sp.Function):
    """The inverse of Φ."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\Phi^{{-1}}\left({printer._print(self.args[0])}\right)" + (f"^{{{exp}}}" if exp else "")


class Root(sp.Function):
    """A square root that SymPy does not split, as it would √(2π)."""

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 4, 0, "Root"  # before the other functions of a product

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\sqrt{{{printer._print(self.args[0])}}}" + (f"^{{{exp}}}" if exp else "")


def conventional(expr: sp.Basic) -> sp.Basic:
    """The formula as it is typeset."""
    expr = _rewritten(expr)
    if not expr.has(sp.Indexed, MatrixElement) or _counts_from_one(expr):
        return expr
    shifted = _from_one(expr)
    for index in _generic_indices(expr):
        shifted = _lowered(shifted, index)
    return shifted


def _generic_indices(expr: sp.Basic) -> set[sp.Symbol]:
    """The user's symbols that do nothing but pick an entry. Such a y[j] is yⱼ, however one counts."""
    entries = expr.atoms(sp.Indexed, MatrixElement)
    bare = {i for entry in entries for i in entry.args[1:] if type(i) is sp.Symbol} & expr.free_symbols
    return bare and bare - expr.xreplace({entry: sp.Dummy() for entry in entries}).free_symbols


def _counts_from_one(expr: sp.Basic) -> bool:
    """Whether it sums x[i] from 1 to n, which whoever counts n data from 0 would not."""
    return any(
        first == 1 and last.is_Symbol and any(i in entry.indices for entry in total.atoms(sp.Indexed))
        for total in expr.atoms(sp.Sum, sp.Product)
        for i, first, last in total.limits
    )


def _rebuilt(node: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
    """The node with new arguments. Relations and cases stay as they stand."""
    if args == list(node.args):
        return node
    return node.func(*args, evaluate=False) if isinstance(node, sp.Rel | sp.Piecewise) else node.func(*args)


def _rewritten(node: sp.Basic) -> sp.Basic:
    if not node.args or not node.has(sp.exp, sp.Sum, *_ERRORS):
        return node
    if _is_ratio_of_exponentials(node) and (short := _tidied(node, shortest)).has(sp.tanh):
        return short
    node = _rebuilt(node, [_rewritten(arg) for arg in node.args])
    if node.is_Add and node.is_commutative and node.has(sp.Sum):
        node = _with_sums_of_squares(node)
    if isinstance(node, sp.exp) and any(len(total.args) > 2 for total in node.atoms(sp.Add)):
        return sp.exp(_tidied(node.exp), evaluate=False)
    if isinstance(node, _ERRORS) and not node.has(sp.I):
        return _in_phi(node)
    if (node.is_Add or node.is_Mul) and node.has(Phi) and not isinstance(node, sp.MatrixExpr):
        return _with_few_terms(node)
    return node


def _with_sums_of_squares(total: sp.Expr) -> sp.Expr:
    """Σxᵢ² − 2mΣxᵢ + nm² as Σ(xᵢ − m)²."""
    for squares in sorted(total.atoms(sp.Sum), key=sp.default_sort_key):
        entry, degree = squares.function.as_base_exp()
        if degree != 2 or len(squares.limits) != 1 or not total.is_Add:
            continue
        plain, (i, first, last) = sp.Sum(entry, *squares.limits), squares.limits[0]
        a, b = total.coeff(squares), total.coeff(plain)
        if a == 0 or b == 0 or (a * b).has(sp.Sum, i):
            continue
        centre = sp.cancel(-b / (2 * a))
        written_out = (a * squares, b * plain, a * centre**2 * (last - first + 1))
        rest = total - sp.Add(*written_out)
        if len(sp.Add.make_args(rest)) <= max(len(total.args) - len(written_out), rest == 0):
            total = rest + a * sp.Sum((entry - centre) ** 2, *squares.limits)
    return total


def _is_ratio_of_exponentials(node: sp.Basic) -> bool:
    below = (factor.base for factor in node.args if factor.is_Pow and factor.exp == -1)
    return bool(node.is_Mul) and any(base.is_Add and base.has(sp.exp) for base in below)


def _tidied(expr: sp.Expr, method: Callable[[sp.Expr, Facts], sp.Expr] = tidy) -> sp.Expr:
    """`expr`, or its tidy form if that is shorter."""
    if size(expr) <= _LONGEST and not expr.has(sp.I, sp.Float, sp.MatrixSymbol):
        with suppress(MeasureError):
            return min(expr, method(expr, facts_of()), key=size)
    return expr


def _in_phi(node: sp.Expr) -> sp.Expr:
    (z,) = node.args
    if isinstance(node, sp.erfinv | sp.erfcinv):
        return Probit(sp.expand_mul((1 + z) / 2 if isinstance(node, sp.erfinv) else 1 - z / 2)) / _ROOT_2
    u = min(sp.factor_terms(_ROOT_2 * z), sp.expand_mul(_ROOT_2 * z), _ROOT_2 * z, key=size)
    u = u.evalf() if u.has(sp.Float) else u
    return 2 * Phi(u) - 1 if isinstance(node, sp.erf) else 2 * Phi(_negated(u))


def _negated(u: sp.Expr) -> sp.Expr:
    """−u, with the sign taken into a difference: (y − m)/s and not −(m − y)/s."""
    for factor in sp.Mul.make_args(u):
        if factor.is_Add and any(term.could_extract_minus_sign() for term in factor.args):
            return -u if u.as_coeff_Mul()[0] < 0 else sp.Mul(-factor, u / factor)
    return -u


def _with_few_terms(expr: sp.Expr) -> sp.Expr:
    """A sum or product made shorter, where it can be, by Φ(u) + Φ(−u) = 1."""
    if size(expr) > _LONGEST:
        return expr
    if expr.is_Mul:  # the 2 of 2Φ cancels against those outside
        product = sp.Mul(*map(_without_content, expr.args))
        sums = [factor for factor in sp.Mul.make_args(product) if factor.is_Add and factor.has(Phi)]
        if len(sums) != 1:
            return product
        return min(product, sp.Add(*(product / sums[0] * term for term in sums[0].args)), key=size)
    for phi in sorted(expr.atoms(Phi), key=sp.default_sort_key):
        if (c := expr.coeff(phi)) != 0:
            expr = min(expr, expr - c * phi + c - c * Phi(_negated(phi.args[0])), key=size)
        expr = min(expr, expr.xreplace({phi: 1 - Phi(_negated(phi.args[0]))}), key=size)
    return expr


def _without_content(factor: sp.Expr) -> sp.Expr:
    base, exponent = factor.as_base_exp()
    if not (base.is_Add and base.has(Phi) and exponent.is_Integer):
        return factor
    content, rest = base.primitive()
    return sp.Mul(content**exponent, rest**exponent, evaluate=False) if size(rest) < size(base) else factor


def indexes_data(index: sp.Symbol, expr: sp.Basic) -> bool:
    """Whether the symbol picks entries in the formula, as i does in x[i]."""
    return any(i.has(index) for entry in expr.atoms(sp.Indexed, MatrixElement) for i in entry.args[1:])


def _from_one(node: sp.Basic) -> sp.Basic:
    """The formula with each index one higher, and each sum over data shifted to match."""
    if not node.args or isinstance(node, Ranged) or not node.has(sp.Indexed, MatrixElement):
        return node
    if isinstance(node, sp.Indexed | MatrixElement):
        # A matrix would refuse its last index plus one, so the entry is not checked again.
        return sp.Expr.__new__(type(node), node.args[0], *(_from_one(i) + 1 for i in node.args[1:]))
    args = [_from_one(arg) for arg in node.args]
    if isinstance(node, sp.Sum | sp.Product | Largest):
        for k, (i, first, last) in enumerate(node.args[1:], start=1):
            if indexes_data(i, node.args[0]):
                args[:k] = [_lowered(arg, i) for arg in args[:k]]
                args[k] = sp.Tuple(i, _from_one(first) + 1, _from_one(last) + 1)
    return _rebuilt(node, args)


def _lowered(node: sp.Basic, index: sp.Symbol) -> sp.Basic:
    """The formula at index − 1."""
    if node == index:
        return index - 1
    if isinstance(node, sp.Sum | sp.Product | Largest) and any(limit[0] == index for limit in node.args[1:]):
        return node
    args = [_lowered(arg, index) for arg in node.args]
    return sp.Expr.__new__(type(node), *args) if isinstance(node, MatrixElement) else _rebuilt(node, args)


def as_quotient(product: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """The numerator and denominator of a product with a power such as (b + n)^(−a − n), if it has one."""
    below = [
        factor
        for factor in product.args
        if factor.is_Pow and all(term.could_extract_minus_sign() for term in sp.Add.make_args(factor.exp))
    ]
    if not any(factor.base.is_Add and factor.exp.is_Add for factor in below):
        return None
    above, number = sp.fraction(
        sp.Mul(*(factor for factor in product.args if factor not in below)), exact=True
    )
    return above, sp.Mul(number, *(factor.base**-factor.exp for factor in below))


def with_one_base(product: sp.Expr) -> sp.Expr:
    """A product with (2π)ⁿ for 2ⁿπⁿ."""
    for factor in product.args:
        if (
            factor.is_Pow
            and factor.base is sp.pi
            and factor.exp.free_symbols
            and 2**factor.exp in product.args
        ):
            others = (other for other in product.args if other not in (factor, 2**factor.exp))
            return sp.Mul(sp.Pow(2 * sp.pi, factor.exp, evaluate=False), *others)
    return product


def with_one_root(product: sp.Expr) -> sp.Expr:
    """A product with its roots under one sign: 1/√(2πv) for √2/(2√π√v)."""
    coefficient, rest = product.as_coeff_Mul()
    above: list[sp.Expr] = []
    below: list[sp.Expr] = []
    others = []
    # √a·√b is √(ab) for a positive a, whatever the sign of b.
    unsigned = next(
        (f for f in sp.Mul.make_args(rest) if f.is_Pow and f.exp is sp.S.Half and f.base.is_Mul), None
    )
    for factor in sp.Mul.make_args(rest):
        base, exponent = factor.as_base_exp()
        if exponent not in (sp.S.Half, -sp.S.Half) or not (base.is_positive or factor == unsigned):
            others.append(factor)
        elif (
            base.is_Integer
            and coefficient.is_Rational
            and coefficient.q % base == 0
            and not product.is_algebraic
        ):
            coefficient *= base
            below.append(base)
        else:
            (above if exponent > 0 else below).append(base)
    if len(above) + len(below) < 2 and coefficient == product.as_coeff_Mul()[0]:
        return product
    if above and below:
        return sp.Mul(coefficient, Root(sp.Mul(*above, *(1 / base for base in below))), *others)
    return sp.Mul(coefficient, Root(sp.Mul(*above)) if above else 1 / Root(sp.Mul(*below)), *others)

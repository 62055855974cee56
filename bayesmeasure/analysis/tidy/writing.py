"""An equal expression, as a book would print it.

Each part is written in two ways, over one denominator and term by term, and the shorter is kept.
"""

from functools import lru_cache
from itertools import islice

import sympy as sp

from bayesmeasure.analysis.tidy.products import (
    LONGEST_SHIFT,
    Product,
    common_power,
    highest_of_each_class,
    lowest_terms,
    raised_digammas,
)
from bayesmeasure.core import check, remembered
from bayesmeasure.regions import NONNEGATIVE, NONPOSITIVE, Facts
from bayesmeasure.symbolic import (
    Held,
    Numerical,
    Positive,
    as_fraction,
    build,
    completed_squares,
    exp,
    factored,
    fold,
    has_infinity,
    power,
    substitute,
)

_ONE = sp.S.One
_LARGEST = 1500  # nodes; a larger expression is left as it is
_MOST_TERMS = 40
SEALED = (Numerical, sp.Sum, sp.Product, sp.Integral, sp.Indexed)


@lru_cache(maxsize=16384)
def size(expr: sp.Basic) -> int:
    """Roughly how many symbols it takes to print `expr`."""
    if expr.is_Rational:
        return 1 + (expr.q != 1) + (expr.p.bit_length() + expr.q.bit_length()) // 24
    if not expr.args or isinstance(expr, SEALED):
        return 1
    if expr.is_Pow and expr.exp.is_Rational:
        nested = expr.base.is_Add and any(map(_has_denominator, expr.base.args))  # a fraction in a fraction
        return size(expr.base) + (expr.exp != -1) + 3 * nested
    parts = sum(map(size, expr.args))
    if expr.is_Mul and (number := expr.args[0]).is_Rational and abs(number.p) == 1:
        parts -= number == -1 or _has_denominator(expr)  # the sign, or the 1 of 1/q, is not printed
    return parts + (0 if expr.is_Mul or expr.is_Pow else 1 if expr.is_Add else 2)


def _has_denominator(term: sp.Expr) -> bool:
    return any(f.is_Pow and f.exp.is_Rational and f.exp.p < 0 for f in sp.Mul.make_args(term))


def tidy(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """An expression that equals `expr` wherever the facts hold and `expr` is defined."""
    if not expr.args:
        return expr
    if expr.has(Positive):
        expr = _unwrapped(expr)
    expr = fold(expr)
    return expr if size(expr) > _LARGEST else _best(expr, facts)


def _unwrapped(expr: sp.Basic) -> sp.Basic:
    if isinstance(expr, Positive):
        return _unwrapped(expr.args[0])
    if isinstance(expr, Numerical) or not expr.has(Positive):
        return expr
    return substitute(expr, {arg: _unwrapped(arg) for arg in expr.args})


@remembered(8192)
def _best(expr: sp.Expr, facts: Facts) -> sp.Expr:
    if not expr.args or isinstance(expr, SEALED) or not isinstance(expr, sp.Expr):
        return expr
    check(7 * size(expr))
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((_best(value, facts), condition) for value, condition in expr.args))
    if as_fraction(expr) is not None or has_infinity(expr):
        return fold(expr)
    if _is_plain_sum(expr) or _is_monomial(expr):
        return expr
    expr = _with_tidy_functions(expr, facts)
    if not _has_sum(expr):
        return _gathered(expr, facts, joined=False).written()
    candidates = [_gathered(expr, facts, joined=True).written(), _term_by_term(expr, facts)]
    if not expr.is_Add and (spread := multiplied_out(expr)).is_Add:
        candidates.append(_term_by_term(spread, facts))
    if (inside := _exp_taken_inside(expr)) != expr:
        candidates.insert(0, _best(inside, facts))
    return min(candidates, key=size)


def _exp_taken_inside(expr: sp.Expr) -> sp.Expr:
    """eᵃ(eᵇ + c) as eᵃ⁺ᵇ + ceᵃ, where the exponents may cancel."""
    factors = sp.Mul.make_args(expr)
    outside = next((factor for factor in factors if isinstance(factor, sp.exp)), None)
    total = next((factor for factor in factors if factor.is_Add and factor.has(sp.exp)), None)
    if outside is None or total is None or len(total.args) > 8:
        return expr
    others = (factor for factor in factors if factor not in (outside, total))
    return sp.Mul(*others, sp.Add(*(outside * term for term in total.args)))


def _is_monomial(expr: sp.Expr) -> bool:
    """Whether `expr` is a rational number times whole powers of symbols and of sealed nodes."""
    bases = (f.base if f.is_Pow and f.exp.is_Integer else f for f in sp.Mul.make_args(expr))
    return all(base.is_Rational or base.is_Symbol or isinstance(base, SEALED) for base in bases)


def _is_plain_sum(expr: sp.Expr, signs: tuple[int, ...] = (1, -1)) -> bool:
    """Whether `expr` is like a + k − 1, which no rewriting can shorten."""
    multiples = (term.as_coeff_Mul() for term in expr.args if not term.is_Rational)
    return bool(expr.is_Add) and all(c in signs and rest.is_Symbol for c, rest in multiples)


def _has_sum(expr: sp.Expr) -> bool:
    """Whether a factor of `expr` is a sum that might be written in another way."""
    if expr.is_Mul:
        return any(map(_has_sum, expr.args))
    return _has_sum(expr.base) if expr.is_Pow else bool(expr.is_Add) and not _is_plain_sum(expr, (1,))


def _with_tidy_functions(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """`expr` with each function in its arithmetic tidied. Exponents wait until they have been merged."""
    if not expr.args or isinstance(expr, (*SEALED, sp.exp)):
        return expr
    if isinstance(expr, sp.Piecewise):
        return _best(expr, facts)
    if expr.is_Pow:
        args = [_with_tidy_functions(expr.base, facts), expr.exp]
    else:
        visit = _with_tidy_functions if expr.is_Add or expr.is_Mul else _best
        args = [visit(arg, facts) for arg in expr.args]
    if isinstance(expr, sp.Abs) and ((signs := facts.signs(args[0])) <= NONNEGATIVE or signs <= NONPOSITIVE):
        return args[0] if signs <= NONNEGATIVE else -args[0]
    if isinstance(expr, sp.erfc) and args[0].could_extract_minus_sign():
        return expr  # SymPy would write 2 − erfc(−z), in which a small tail loses its digits
    if isinstance(expr, sp.sign) and len(signs := facts.signs(args[0])) == 1:
        return sp.Integer(*signs)
    if isinstance(expr, sp.floor | sp.ceiling) and facts.is_integer(args[0]):
        return args[0]
    if isinstance(expr, sp.Max | sp.Min):
        side = 1 if isinstance(expr, sp.Max) else -1
        for arg in args:
            if all(facts.is_nonnegative(side * (arg - other)) for other in args):
                return arg
    if isinstance(expr, sp.betainc) and args[2] == args[3]:
        return sp.S.Zero
    if isinstance(expr, sp.betainc) and args[2:] == [0, 1]:
        return _with_tidy_functions(build(sp.beta, *args[:2]), facts)
    if isinstance(expr, sp.beta) and all(arg.is_Rational for arg in args):
        a, b = args
        if (2 * a).is_Integer and (2 * b).is_Integer and min(a, b) > 0:
            return build(sp.gamma, a) * build(sp.gamma, b) / build(sp.gamma, a + b)
    return expr if tuple(args) == expr.args else build(expr.func, *args)


def _gathered(expr: sp.Expr, facts: Facts, *, joined: bool) -> Product:
    """`expr` as a product, its sums over one denominator (`joined`) or each in its best form."""
    product = Product(facts, lambda part: _best(part, facts))
    product.take(expr, _ONE, lambda total: _joined(total, facts) if joined else _best(total, facts))
    return product


@remembered(4096)
def _joined(total: sp.Expr, facts: Facts) -> sp.Expr:
    """A sum as a product: what its terms share, times a rational function in lowest terms."""
    if len(total.args) > _MOST_TERMS:
        return total
    if _is_rational(total):
        return _with_short_factors(lowest_terms(total), facts)
    terms = [_gathered(term, facts, joined=True) for term in total.args]
    tops = highest_of_each_class((z for term in terms for z in term.gammas), LONGEST_SHIFT)
    for term in terms:
        term.shift_gammas(tops)
    shared = []
    for base in list(terms[0].powers):
        if (least := common_power([term.powers.get(base, sp.S.Zero) for term in terms])) != 0:
            shared.append(power(base, least))
            for term in terms:
                term.powers[base] = fold(term.powers.get(base, sp.S.Zero) - least)
    exponents = [_best(term.exponent, facts) for term in terms]
    if len(set(exponents)) == 1:
        shared.append(exp(exponents[0]))
        exponents = [sp.S.Zero] * len(terms)
    # Where z may be a pole, 1/Γ(z) is 0 and must not become a common denominator.
    reciprocals = {z: sp.Dummy(real=True) for z, _ in tops.values() if not facts.is_positive(z)}
    rest = sp.Add(
        *(
            sp.Mul(
                exp(exponent),
                *(power(base, _best(p, facts)) for base, p in term.powers.items()),
                *(
                    reciprocals[z] ** -n if n < 0 and z in reciprocals else build(sp.gamma, z) ** n
                    for z, n in term.gammas.items()
                ),
            )
            for term, exponent in zip(terms, exponents, strict=True)
        )
    )
    restored = {symbol: 1 / build(sp.gamma, z) for z, symbol in reciprocals.items()}
    return sp.Mul(
        *shared, _with_short_factors(lowest_terms(_collapsed(rest)), facts, restored), evaluate=False
    )


def _with_short_factors(
    product: sp.Expr, facts: Facts, restored: dict[sp.Expr, sp.Expr] | None = None
) -> sp.Expr:
    """A product whose sums have like terms collected, or a square completed, where that is shorter."""
    factors = []
    for factor in sp.Mul.make_args(product):
        base, n = factor.xreplace(restored or {}).as_base_exp()
        if base.is_Add:
            squares = [
                factored(a * w**2) + factored(rest) for a, w, rest in islice(completed_squares(base), 2)
            ]
            squares = [form for form in squares if not any(map(_has_denominator, sp.Add.make_args(form)))]
            factor = power(min(_collected(base, facts), *squares, base, key=size), n)
        factors.append(factor.xreplace(restored or {}))
    return sp.Mul(*factors, evaluate=False)


def _collected(total: sp.Expr, facts: Facts) -> sp.Expr:
    """A sum with like terms collected, if that is shorter: those that differ by a rational function."""
    if not total.is_Add or len(total.args) > _MOST_TERMS or _is_rational(total):
        return total
    like: dict[sp.Expr, list[sp.Expr]] = {}
    for term in total.args:
        rational, other = sp.sift(sp.Mul.make_args(term), _is_rational, binary=True)
        like.setdefault(sp.Mul(*other), []).append(sp.Mul(*rational))
    return min(
        total, sp.Add(*(_best(sp.Add(*parts), facts) * other for other, parts in like.items())), key=size
    )


def _is_rational(expr: sp.Expr) -> bool:
    """Whether `expr` is a rational function of symbols and held numbers."""
    if expr.is_Add or expr.is_Mul:
        return all(map(_is_rational, expr.args))
    if expr.is_Pow:
        return bool(expr.exp.is_Integer) and _is_rational(expr.base)
    return bool(expr.is_Rational or expr.is_Symbol) or isinstance(expr, (Held, *SEALED))


def multiplied_out(expr: sp.Expr) -> sp.Expr:
    """`expr` as a sum, with rational functions kept whole where they multiply something else."""
    if expr.is_Add:
        return sp.Add(*map(multiplied_out, expr.args))
    sums = [factor for factor in sp.Mul.make_args(expr) if factor.is_Add]
    if not _is_rational(expr):
        sums = [factor for factor in sums if not _is_rational(factor)]
    if len(sums) != 1 or len(sums[0].args) > _MOST_TERMS:
        return expr
    rest = sp.Mul(*(factor for factor in expr.args if factor is not sums[0]))
    return sp.Add(*(multiplied_out(rest * term) for term in sums[0].args))


def _term_by_term(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """`expr` with each term, or each group of like terms, in its best form."""
    if not expr.is_Add:
        return _gathered(expr, facts, joined=False).written()
    if len(expr.args) > _MOST_TERMS:
        return expr
    if _is_rational(expr):
        groups = _linked_terms(expr)
        return fold(sp.Add(*(_best(part, facts) for part in (groups if len(groups) > 1 else expr.args))))
    plain = fold(sp.Add(*(_best(term, facts) for term in expr.args)))
    if (spread := multiplied_out(plain)) != plain:
        spread = sp.Add(*(_best(term, facts) for term in sp.Add.make_args(spread)))
    return _one_log(min((_collapsed(plain), _collapsed(_collected(spread, facts))), key=size), facts)


def _linked_terms(total: sp.Expr) -> list[sp.Expr]:
    """A sum as parts with no symbol in common, so that b + x² − 2xm + m² can become b + (x − m)²."""
    groups: list[sp.Expr] = []
    for term in total.args:
        linked, groups = sp.sift(
            groups, lambda group, s=term.free_symbols: bool(s & group.free_symbols), binary=True
        )
        groups.append(sp.Add(term, *linked))
    return groups


def _collapsed(total: sp.Expr) -> sp.Expr:
    """A sum made shorter, if it can be, by erf + erfc = 1 or by the logarithm of a product."""
    if not total.is_Add:
        return total
    candidates = [total]
    if errors := total.atoms(sp.erf, sp.erfc):
        as_erf = {node: 1 - sp.erf(node.args[0]) for node in errors if isinstance(node, sp.erfc)}
        candidates.append(multiplied_out(total.xreplace(as_erf)))
        if total.has(sp.erfc):  # a tail is kept as one, or its digits would be lost
            candidates = [c for c in candidates if c is total or not c.has(sp.erf)]
    if len(digammas := total.atoms(sp.polygamma)) > 1:
        candidates.append(multiplied_out(total.xreplace(raised_digammas(digammas, 2))))
    if len(logs := [node for node in total.atoms(sp.log) if node.args[0].is_Rational]) > 1:
        primes = {
            node: sp.Add(*(n * sp.log(p) for p, n in sp.factorrat(node.args[0]).items()))
            for node in logs
            if 0 < node.args[0].p < 10**9 and node.args[0].q < 10**9
        }
        candidates.append(multiplied_out(total.xreplace(primes)))
    return min(candidates, key=size)


def _one_log(total: sp.Expr, facts: Facts) -> sp.Expr:
    """c log a − c log b as c log(a/b)."""
    logs: dict[sp.Expr, sp.Expr] = {}
    for term in total.args if total.is_Add else ():
        found = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        if len(found) == 1 and (other := logs.get(-term / found[0])) is not None:
            pair = [(term / found[0], found[0]), (-term / found[0], other)]
            (c, above), (_, below) = sorted(pair, key=lambda item: item[0].could_extract_minus_sign())
            joined = c * sp.log(_best(above.args[0] / below.args[0], facts))
            return min(total, total - c * above + c * below + joined, key=size)
        if len(found) == 1:
            logs[term / found[0]] = found[0]
    return total

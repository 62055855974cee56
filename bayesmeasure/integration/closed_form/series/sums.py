"""Sums over a range of integers: by the first rule that applies, by linearity, or term by term."""

from collections.abc import Callable

import sympy as sp

from bayesmeasure.integration.closed_form.cases import Declined, holds, is_infinite, times, total
from bayesmeasure.integration.closed_form.registry import ELEMENTARY_SERIES, SPECIAL_SERIES
from bayesmeasure.integration.closed_form.series.summand import Series, series_of
from bayesmeasure.regions import Facts, between, split_logs, terms_in, zero
from bayesmeasure.symbolic import Held, as_fraction, fold, substitute

#: Up to these many terms are simply added: formulas, and rational numbers.
_FEW, _MANY, _MOST = 24, 300, 3000


def sum_of(summand: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> sp.Expr:
    """Σ summand from low to high."""

    def again(summand: sp.Expr, low: sp.Expr = low, high: sp.Expr = high) -> sp.Expr:
        return sum_of(summand, k, low, high, facts)

    if low is -sp.oo:
        mirrored = substitute(summand, {k: -k})
        if high is sp.oo:
            return total([again(summand, sp.S.Zero), again(mirrored, sp.S.One)])
        return again(mirrored, -high, sp.oo)
    constant, varying = summand.as_independent(k, as_Add=False)
    steps = None if high is sp.oo else as_fraction(fold(high - low))
    count = sp.oo if steps is None else int(steps) + 1
    is_plain = not (varying.free_symbols - {k} or low.free_symbols or varying.has(Held))
    if count > 2:
        short = count <= (_MANY if is_plain else _FEW)
        inside = facts.given(*between(low, k, high))
        try:
            if (found := series_of(summand := split_logs(summand, inside), k, low, high, inside)) is None:
                if not short:
                    return _by_linearity(summand, k, again, facts)
            elif (value := _by_rules(found[1], short)) is not None:
                return (
                    times(found[0], value, inside)
                    if _is_defined(value, found)
                    else _one_term(summand, k, found[1])
                )
        except Declined:
            pass
    if count > (_MOST if is_plain else _MANY):
        raise Declined
    terms = [substitute(varying, {k: low + i}) for i in range(count)]
    if any(term.has(sp.nan, sp.zoo) for term in terms):
        raise Declined
    return times(constant, fold(total(terms)), facts)


def _by_rules(series: Series, short: bool) -> sp.Expr | None:
    rules = [*ELEMENTARY_SERIES, *([] if short else SPECIAL_SERIES)]
    for base, _ in series.geometric:
        if base == 0:
            return sp.zoo
    return next((value for rule in rules if (value := rule(series)) is not None), None)


def _is_defined(value: sp.Expr, found: tuple[sp.Expr, Series]) -> bool:
    """Whether no geometric factor has base 0 while the formula divides by it."""
    constant, series = found
    for base, _ in series.geometric:
        divides = any(
            not series.facts.is_nonnegative(node.exp)
            and (node.base.has(base) or base.has(node.base) or node.base == -base)
            for node in (constant * value).atoms(sp.Pow)
        )
        if base == 0 or (divides and holds(zero(base), series.facts)):
            return False
    return True


def _one_term(summand: sp.Expr, k: sp.Symbol, series: Series) -> sp.Expr:
    """A sum with a factor 0^ℓ(k), which is 0 except at the end where ℓ is least."""
    slope = next(line.slope for base, line in series.geometric if holds(zero(base), series.facts))
    end = series.low if series.facts.is_positive(slope) else series.high
    if end.is_infinite or not slope.is_Rational:
        raise Declined
    return substitute(summand, {k: end})


def _by_linearity(
    summand: sp.Expr, k: sp.Symbol, sum_over_range: Callable[[sp.Expr], sp.Expr], facts: Facts
) -> sp.Expr:
    sums = [
        factor
        for factor in sp.Mul.make_args(summand)
        if (pair := factor.as_base_exp())[0].is_Add and pair[1] in (1, 2, 3, 4)
        and k in factor.free_symbols and not factor.is_polynomial(k)
    ]  # fmt: skip
    if not 1 <= len(sums) <= 4:
        raise Declined
    rest = sp.Mul(*(factor for factor in sp.Mul.make_args(summand) if factor not in sums))
    values = [times(c, sum_over_range(term * rest), facts) for term, c in terms_in(sp.Mul(*sums), k).items()]
    if total(values) is sp.nan and sum(map(is_infinite, values)) > 1:
        raise Declined  # the infinities may cancel
    return total(values)

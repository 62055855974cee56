"""One integral or sum in closed form: the first rule that applies, in each case of the other symbols."""

import sympy as sp

from bayesmeasure.core import remembered
from bayesmeasure.integration.closed_form.cantor import cantor_integral
from bayesmeasure.integration.closed_form.cases import Declined, Values, by_cases, is_infinite
from bayesmeasure.integration.closed_form.integral import Integral
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.integration.closed_form.series import sum_of
from bayesmeasure.regions import Case, Facts
from bayesmeasure.symbolic import (
    Axis,
    Continuous,
    Discrete,
    Held,
    Numerical,
    Pending,
    Singular,
    fold,
    substitute,
)

#: How many integrals one may lead to.
_MOST_INTEGRALS = 400
_MOST_SUMS = 6


def closed_form(integrand: sp.Expr, axis: Axis, facts: Facts) -> list[Case] | None:
    """The integral or sum along `axis`, case by case, or None if no rule finds it.

    The cases are disjoint and cover all that the facts allow. If only some of them have a closed
    form, the others hold the `Pending` integral.
    """
    cases = _closed_form(integrand, Axis(axis.variable, sp.S(axis.low), sp.S(axis.high)), facts)
    return None if cases is None else list(cases)


@remembered(1024)
def _closed_form(integrand: sp.Expr, axis: Axis, facts: Facts) -> tuple[Case, ...] | None:
    x = axis.variable
    if any(x in node.free_symbols for node in integrand.atoms(Numerical, sp.Sum, sp.Product, sp.Indexed)):
        return None
    sums = [f for f in sp.Mul.make_args(integrand) if f.as_base_exp()[0].is_Add and x in f.free_symbols]
    if len(sums) > _MOST_SUMS and any(f.has(Held, sp.Function) for f in sums):
        return None  # a likelihood with a factor for each datum

    def value(known: Facts, fixed: Values) -> sp.Expr:
        f, low, high = (substitute(part, fixed) for part in (integrand, axis.low, axis.high))
        if f.has(sp.nan, sp.zoo) and fixed:
            raise Declined
        if f == 0:
            result = f
        elif isinstance(x, Singular):
            result = cantor_integral(f, x, low, high)
        elif isinstance(x, Discrete):
            result = sum_of(f, x, low, high, known)
        elif isinstance(x, Continuous):
            result = Integral(x, {}, {}, low, high, known, [*INTEGRALS], iter(range(_MOST_INTEGRALS))).of(f)
        else:
            raise Declined
        if not is_infinite(result) and result.has(sp.nan, sp.zoo, sp.I, x):
            raise Declined
        return fold(result)

    cases = by_cases(value, facts)
    if any(case.value is None for case in cases):
        solved = (case for case in cases if case.value is not None and not is_infinite(case.value))
        if not any(all(relation != "==" for _, relation in case.where) for case in solved):
            return None
        rest = Pending.of(sp.S.One, integrand, [axis])
        cases = [Case(rest, case.where) if case.value is None else case for case in cases]
    return tuple(cases)

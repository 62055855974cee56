"""Conditions as a theorem states them: none that always holds, and none that the others imply."""

import sympy as sp

from bayesmeasure.regions import Conjunction, Constraint, facts_of, nonnegative, positive
from bayesmeasure.symbolic import Indicator

#: Each condition is compared with all the others, which is slow for more than this.
_MOST_COMPARED = 12


def essential(conditions: Conjunction) -> Conjunction:
    """Conditions that say the same together, without those that add nothing."""
    kept = list(dict.fromkeys(_of_each_datum(c) for c in conditions if c.expr.free_symbols))
    for condition in list(kept) if len(kept) <= _MOST_COMPARED else ():
        others = [c for c in kept if c != condition]
        if facts_of(others).holds(condition) or _holds_by_terms(condition, others):
            kept = others
    return tuple(kept)


def _is_for_all(condition: Constraint) -> bool:
    """Whether it reads ∏ᵢ … > 0."""
    return condition.relation == ">" and isinstance(condition.expr, sp.Product)


def _demands(term: sp.Expr) -> list[Constraint]:
    """The inequalities that hold where a product with indicators is not 0."""
    tests = (factor.args[0] for factor in sp.Mul.make_args(term) if isinstance(factor, Indicator))
    return [
        (nonnegative if "=" in test.rel_op else positive)(test.gts - test.lts)
        for test in tests
        if isinstance(test, sp.Ge | sp.Gt | sp.Le | sp.Lt)
    ]


def _of_each_datum(condition: Constraint) -> Constraint:
    """∏ 1{xᵢ ≥ 0}/xᵢ! > 0 as ∏ 1{xᵢ ≥ 0} > 0."""
    if not _is_for_all(condition):
        return condition
    term, *limits = condition.expr.args
    facts = facts_of(_demands(term))
    factors = [f for f in sp.Mul.make_args(term) if isinstance(f, Indicator) or not facts.is_positive(f)]
    return positive(condition.expr.func(sp.Mul(*factors), *limits)) if factors else condition


def _holds_by_terms(condition: Constraint, others: list[Constraint]) -> bool:
    """Whether it is Σ f(xᵢ) ≥ 0 with no term negative. Data are real, whatever their symbol says."""
    total = condition.expr
    if condition.relation != ">=" or not isinstance(total, sp.Sum) or len(total.limits) != 1:
        return False
    (i, *span), known = total.limits[0], []
    for other in filter(_is_for_all, others):
        term, (j, *same), *more = other.expr.args
        if same == span and not more:
            known += _demands(term.xreplace({j: i}))
    real = {entry: sp.Dummy(real=True) for entry in total.atoms(sp.Indexed) if entry.is_real is None}
    return facts_of(c.at(real) for c in known).is_nonnegative(total.function.xreplace(real))

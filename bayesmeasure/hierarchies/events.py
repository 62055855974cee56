"""An event about many entries as a product of events about single ones: {max xᵢ ≤ c} = ⋂ {xᵢ ≤ c}."""

import sympy as sp


def _parts(condition: sp.Basic) -> list[sp.Basic]:
    """Conditions that all hold exactly where this one does."""
    if isinstance(condition, sp.And):
        return [part for arg in condition.args for part in _parts(arg)]
    if isinstance(condition, sp.Eq):
        for x, extreme in (condition.args, condition.args[::-1]):
            if isinstance(extreme, sp.Max | sp.Min) and x in extreme.args:
                return _parts((sp.Le if isinstance(extreme, sp.Max) else sp.Ge)(extreme, x, evaluate=False))
    if isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        relation = sp.Lt if isinstance(condition, sp.Lt | sp.Gt) else sp.Le
        lows = condition.lts.args if isinstance(condition.lts, sp.Max) else [condition.lts]
        highs = condition.gts.args if isinstance(condition.gts, sp.Min) else [condition.gts]
        return [relation(a, b, evaluate=False) for a in lows for b in highs if a != b or relation is sp.Lt]
    return [condition]


def as_product(expr: sp.Expr) -> tuple[list[sp.Expr], bool] | None:
    """Several indicators whose product is this indicator, or is 1 minus it if the flag is set."""
    if not expr.is_Piecewise or [value for value, _ in expr.args] != [1, 0]:
        return None
    condition = expr.args[0].cond
    opposite = sp.And(*map(sp.Not, condition.args)) if isinstance(condition, sp.Or) else sp.Not(condition)
    for event, is_complement in ((condition, False), (opposite, True)):
        if len(parts := _parts(event)) > 1:
            return [sp.Piecewise((1, part), (0, True)) for part in parts], is_complement
    return None

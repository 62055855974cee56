"""The regression function g(y) = E[X | Y = y] as a formula, so that E[X | σ(Y)] = g(Y)."""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.core import NotIntegrableError
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.operations import stand_ins
from bayesmeasure.spaces.charted.cases import polynomial_through, without_idle_cases
from bayesmeasure.spaces.charted.formulas import Formulas, equal_to
from bayesmeasure.spaces.listed import block_averages
from bayesmeasure.spaces.outcomes import require_few_cases
from bayesmeasure.symbolic import substitute
from bayesmeasure.tables import Table, constant, level_sets

_OFF_SUPPORT = sp.Dummy("off", real=True)


def regression(
    chart: Chart, value: sp.Expr, given: Formulas, on_null: sp.Expr
) -> tuple[sp.Expr, Sequence[sp.Symbol]]:
    """g and its symbols. Off the support, g is `on_null`, or whatever is simplest if that is 0."""
    if (table := chart.table([*given, value])) is not None:
        symbols: Sequence[sp.Symbol] = stand_ins(len(given))
        return _from_table(table, symbols, on_null), symbols
    symbols, g = chart.conditional_mean(value, given, _OFF_SUPPORT)
    cases = [tuple(case.args) for case in g.args] if isinstance(g, sp.Piecewise) else [(g, sp.true)]
    if any(mean is sp.nan for mean, _ in cases):
        defined = sp.Piecewise(*((int(mean is not sp.nan), where) for mean, where in cases))
        if not chart.equal(substitute(defined, dict(zip(symbols, given, strict=True))), sp.S.One):
            raise NotIntegrableError("The conditional expectation is ∞ − ∞ with positive probability.")
    if on_null != 0:
        return g.xreplace({_OFF_SUPPORT: on_null, sp.nan: on_null}), symbols
    *first, (last, _) = [case for case in cases if case[0] not in (_OFF_SUPPORT, sp.nan)]
    return without_idle_cases(sp.Piecewise(*first, (last, True)), symbols, chart, given), symbols


def _from_table(table: Table, symbols: Sequence[sp.Symbol], on_null: sp.Expr) -> sp.Expr:
    *given, value = table.columns
    levels = level_sets(given, len(table)).in_order()
    means = block_averages(value, table.weights, levels, constant(on_null))
    given = [column.take(levels.firsts) for column in given]
    if len(given) == 1 and (polynomial := polynomial_through(given[0], means, symbols[0])) is not None:
        return polynomial
    require_few_cases(levels.count)
    where = [equal_to(symbols, row) for row in zip(*(column.exprs() for column in given), strict=True)]
    return sp.Piecewise(*zip(means.exprs(), [*where[:-1], True], strict=True), evaluate=False)

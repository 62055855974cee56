"""The last step before an answer is shown: the shortest form that a few identities lead to."""

from contextlib import suppress

import sympy as sp

from bayesmeasure.analysis.tidy.merging import fewest_cases
from bayesmeasure.analysis.tidy.rewritings import REWRITINGS
from bayesmeasure.analysis.tidy.writing import SEALED, size
from bayesmeasure.core import FOR_CLOSED_FORM, Exhausted, allowance, remembered
from bayesmeasure.regions import Facts
from bayesmeasure.symbolic import has_infinity

_LARGEST = 400  # nodes; no book prints a longer formula
_MOST_STEPS = 6
_KEPT = 2  # forms carried from one step to the next, since the way to the shortest may begin uphill


def shortest(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """An expression that equals `expr` wherever the facts hold and `expr` is real, and is no longer."""
    if (
        isinstance(expr, sp.Expr)
        and expr.args
        and size(expr) <= _LARGEST
        and not expr.has(sp.I, sp.MatrixExpr)
    ):
        with suppress(Exhausted), allowance(FOR_CLOSED_FORM / 4):  # what is left long is still right
            return _shortest(expr, facts)
    return expr


def _length(expr: sp.Expr) -> int:
    """The number of operations, with one more for a function, and two for acos, which books avoid."""
    return int(sp.count_ops(expr)) + len(expr.atoms(sp.Function)) + len(expr.atoms(sp.acos))


@remembered(1024)
def _shortest(expr: sp.Expr, facts: Facts) -> sp.Expr:
    if isinstance(expr, sp.Piecewise):
        return fewest_cases(expr, facts, _shortest)
    if expr.has(sp.Piecewise, *SEALED[:-1]) or has_infinity(expr):
        return expr
    lengths, latest = dict[sp.Expr, int](), [expr]
    for step in range(_MOST_STEPS):
        found = (
            form
            for start in latest
            for functions, rewriting in REWRITINGS
            if start.has(*functions)
            for form in rewriting(start, facts)
        )
        new = {
            form: _length(form)
            for form in found
            if form != expr and form not in lengths and not has_infinity(form)
        }
        if not new:
            break
        lengths = lengths or {expr: _length(expr)}
        record = min(lengths.values())
        lengths |= new
        if step and min(new.values()) >= record:
            break
        latest = sorted(new, key=new.__getitem__)[:_KEPT]
    return min(lengths, key=lengths.__getitem__, default=expr)

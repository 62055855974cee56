"""φ is convex on an interval if φ((a + b)/2) ≤ (φ(a) + φ(b))/2 there, and it is continuous inside.

A proof shows φ'' ≥ 0 on each smooth stretch, and that neither a gap nor a fall in slope joins two
stretches. A refutation is a chord that passes below the graph.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import TOLERANCE, approximate, differ, formula, is_empty, is_nonnegative
from bayesmeasure.checking import Formulas
from bayesmeasure.core import UndecidedError, Verdict
from bayesmeasure.measures import form_of_argument
from bayesmeasure.measures.densities import at_parameters, comparison
from bayesmeasure.measures.terms import as_set, positions
from bayesmeasure.regions import Facts, Piece, Unsolved, between, positive, slices, smoothed, value_at, zero
from bayesmeasure.spaces import RandomVariable
from bayesmeasure.symbolic import Counted, Numerical, exact, substitute

_ANALYTIC = (sp.exp, sp.log, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.erf, sp.erfc)
_UNDEFINED = (sp.nan, sp.zoo, sp.I, sp.oo, -sp.oo)


class _Stretch(NamedTuple):
    low: sp.Expr
    high: sp.Expr
    formula: sp.Expr


def is_convex_on_range(phi: Formulas, X: RandomVariable) -> Verdict:
    """Whether φ is convex on the least closed interval in which X lies almost surely."""
    facts = X._outcomes.measure._form.facts
    try:
        low, high = _range_of(X)
    except UndecidedError:
        # Convexity on the whole line is enough, though its failure shows nothing.
        if (verdict := _is_convex(phi, -sp.oo, sp.oo, facts)).status != "refuted":
            return verdict
        raise
    return _is_convex(phi, low, high, facts)


def _range_of(X: RandomVariable) -> tuple[sp.Expr, sp.Expr]:
    law = form_of_argument(X.law())
    if law.size is not None and law.table is not None:
        values: list[Any] = law.table.positive().keys()
        if not any(getattr(value, "free_symbols", None) for value in values):
            return exact(min(values), "X"), exact(max(values), "X")
    ends = []
    for where in (w for sheet in law.sheets for w in comparison.support(sheet, law.facts)):
        hull = as_set([tuple(c for c in where if c.relation in (">", ">=", "=="))], positions(1), law.facts)
        if hull.free_symbols or not isinstance(hull, sp.Interval | sp.FiniteSet | sp.Union):
            raise UndecidedError("The range of X has no constant ends.")
        ends += [hull.inf, hull.sup]
    return exact(min(ends)), exact(max(ends))


def _is_convex(phi: Formulas, low: sp.Expr, high: sp.Expr, facts: Facts) -> Verdict:
    """Whether φ is convex between two ends. The witness is a pair of points whose chord dips below it."""
    span = formula(sp.Interval(low, high), True)
    if low == high:
        return Verdict("proved", "X is constant, and on one point every function is convex.")
    t = Counted("t")  # a change at a single point breaks convexity, so no point is null
    value = phi.number_at((t,))
    whole = Piece((t,), between(low, t, high, strict=True), point=(value,))
    stretches = _stretches(whole, facts)
    if stretches and _is_shown_convex(value, t, stretches, facts):
        return phi.judged(Verdict("proved", f"φ'' ≥ 0 on {span}, and its slope does not fall at any corner."))
    compared = 0
    for a, b in _chords(t, low, high, stretches, facts):
        left, middle, right = (substitute(value, {t: x}) for x in (a, (a + b) / 2, b))
        if any(side.has(*_UNDEFINED) for side in (left, middle, right)):
            continue
        compared += 1
        if (when := _dips(left, middle, right, facts, phi.inexact)) is not None:
            witness = (formula(a, True), formula(b, True))
            return Verdict("refuted", f"The chord over {witness} passes below the graph of φ{when}.", witness)
    if not compared:
        return Verdict("undecided", f"φ could not be evaluated on {span}.")
    return Verdict("checked", f"{compared} chords over {span} lie above the graph of φ.", tolerance=TOLERANCE)


def _dips(left: sp.Expr, middle: sp.Expr, right: sp.Expr, facts: Facts, inexact: bool) -> str | None:
    """None if the chord lies above the middle value, and else words for the symbols' values, if any."""
    chord, when = (left + right) / 2, ""
    values: dict[sp.Symbol, sp.Expr] = {}
    if (middle - chord).free_symbols:
        if (finding := is_nonnegative(Piece(), chord - middle, facts)).status != "refuted":
            return None
        values, when = at_parameters(finding)
    # Rounding is relative to the values at the ends, even where the chord passes through 0.
    graph, line = (value_at(height + abs(left) + abs(right), values) for height in (middle, chord))
    return when if differ(graph, line, inexact) and approximate(graph - line).centre > 0 else None


def _stretches(whole: Piece, facts: Facts) -> list[_Stretch]:
    """The intervals on which φ is one formula, from left to right; none if they cannot be told."""
    if whole.point[0].has(Numerical):
        return []
    found = []
    try:
        for part in smoothed(whole, facts):
            for where, low, high in slices(part.where, part.variables[0], facts) if part.variables else ():
                if where or part.variables != whole.variables or (low.value - high.value).free_symbols:
                    return []
                if low.value != high.value:
                    found.append(_Stretch(low.value, high.value, part.point[0]))
    except Unsolved:
        return []
    return sorted(found, key=lambda stretch: approximate(stretch.low).centre)


def _is_smooth(expr: sp.Expr, inside: Piece, facts: Facts) -> bool:
    """Whether the formula has no pole or branch point on an open stretch."""
    known = facts.given(*inside.where)
    nodes = [node for node in expr.atoms(sp.Function, sp.Pow) if node.has(*inside.variables)]
    for node in nodes:
        if node.is_Pow and node.exp.is_integer:
            if not node.exp.is_nonnegative and known.holds(zero(node.base)) is not False:
                return False
        elif node.is_Pow or isinstance(node, sp.log):
            if not known.is_positive(node.args[0]):
                return False
        elif not isinstance(node, _ANALYTIC):
            return False
    return True


def _is_shown_convex(value: sp.Expr, t: Counted, stretches: list[_Stretch], facts: Facts) -> bool:
    """Whether φ'' ≥ 0 on each stretch, and the stretches join without a gap or a fall in slope."""
    for low, high, expr in stretches:
        inside = Piece((t,), between(low, t, high, strict=True))
        curvature = tidy(expr.diff(t, 2), facts.given(*inside.where))
        if not _is_smooth(expr, inside, facts) or is_nonnegative(inside, curvature, facts).status != "proved":
            return False
    for left, right in pairwise(stretches):
        corner = {t: right.low}
        gaps = [substitute(value, corner) - substitute(side.formula, corner) for side in (left, right)]
        bend = substitute((right.formula - left.formula).diff(t), corner)
        if any(e.has(*_UNDEFINED) for e in (*gaps, bend)) or not facts.is_nonnegative(bend):
            return False
        if not all(is_zero(gap, facts) for gap in gaps):
            return False
    # At an end a convex function may jump up, but not down.
    for end, expr in ((stretches[0].low, stretches[0].formula), (stretches[-1].high, stretches[-1].formula)):
        if not end.is_infinite:
            jump = substitute(value, {t: end}) - substitute(expr, {t: end})
            if not jump.has(*_UNDEFINED) and not facts.is_nonnegative(jump):
                return False
    return True


def _chords(
    t: Counted, low: sp.Expr, high: sp.Expr, stretches: list[_Stretch], facts: Facts
) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Chords across the whole interval, then ever shorter ones around corners and points where φ'' < 0."""
    if (high - low).free_symbols:
        raise UndecidedError("The range of X depends on symbols.")
    steps = [sp.Rational(1, 10), sp.S.One, sp.Integer(3), sp.Integer(10), sp.Integer(40)]
    if not (low.is_infinite or high.is_infinite):
        grid = [low + (high - low) * k / 12 for k in range(13)]
    elif low.is_infinite and high.is_infinite:
        grid = [*(-step for step in steps[::-1]), sp.S.Zero, *steps]
    else:
        grid = [high - step for step in steps[::-1]] if low.is_infinite else [low + step for step in steps]
    yield from sorted(combinations(grid, 2), key=lambda chord: float(chord[0] - chord[1]))
    centres = [stretch.low for stretch in stretches[1:]]
    for start, stop, expr in stretches:
        bent = Piece((t,), (*between(start, t, stop, strict=True), positive(-expr.diff(t, 2))), point=(t,))
        if (finding := is_empty(bent, facts)).status == "refuted":
            centres += finding.point
    for centre in centres:
        for k in range(0, 40, 2):
            h = sp.Rational(1, 2**k)
            if all(facts.holds(c) for x in (centre - 3 * h, centre + 3 * h) for c in between(low, x, high)):
                yield from ((centre - i * h, centre + j * h) for i, j in ((1, 1), (3, 1), (1, 3)))

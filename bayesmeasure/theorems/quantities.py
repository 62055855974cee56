"""a = b and a ≤ b, for numbers and for formulas that must compare so at every value of their symbols.

Exact numbers get no tolerance. Floats get a relative one, and an `Estimate` its own error as well.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import sympy as sp

from bayesmeasure.calculus.constraints import Constraint, between, nonnegative, positive
from bayesmeasure.calculus.ends import known_range
from bayesmeasure.calculus.facts import Facts, facts_of, narrowed
from bayesmeasure.calculus.integral import integrate
from bayesmeasure.calculus.nodes import Continuous, Counted, Discrete, Numerical, Opaque, Variable
from bayesmeasure.calculus.numbers import Estimate, exact, has_float, substitute
from bayesmeasure.calculus.pieces import Piece, defined, smoothed
from bayesmeasure.calculus.probing import TOLERANCE, Finding, agree, is_empty, is_nonnegative, weakest
from bayesmeasure.calculus.results import approximate, formula, present, total
from bayesmeasure.calculus.tidy import is_zero
from bayesmeasure.errors import UndecidedError
from bayesmeasure.measures.printing import text
from bayesmeasure.theorems.statements import at_most_checked, verdict_of
from bayesmeasure.verdict import Verdict

Relation = Literal["=", "≤"]
_INFINITE = (sp.oo, -sp.oo)
_FAR = 40
_DECLARED = {"positive": (1, ">"), "nonnegative": (1, ">="), "negative": (-1, ">"), "nonpositive": (-1, ">=")}


def compare(
    a: Any, relation: Relation, b: Any, facts: Facts | None = None, tol: float | None = None
) -> Verdict:
    """Whether two of the library's results stand in the relation, wherever the facts hold."""
    x, y = exact(a, "The left side"), exact(b, "The right side")
    facts = facts or facts_of()
    if x != y and (x - y).has(sp.Integral, sp.Sum):
        x, y = _worked_out(x, facts), _worked_out(y, facts)
        if not (x.free_symbols or y.free_symbols):
            return compare(present(x, has_float(a)), relation, present(y, has_float(b)), facts, tol)
    if x.free_symbols or y.free_symbols:
        verdict = _formulas(x, relation, y, facts, has_float(a, b))
        return at_most_checked(verdict) if has_float(a, b) else verdict
    if x in _INFINITE or y in _INFINITE:
        holds = x == y or (relation == "≤" and (x is -sp.oo or y is sp.oo))
        return Verdict(
            "proved" if holds else "refuted", f"Both are {a}." if x == y else f"They are {a} and {b}."
        )
    if x == y and not has_float(a, b):
        return Verdict("proved", f"Both are {a}.")
    if tol is None and not has_float(a, b):
        return _exactly(x, relation, y)
    if not has_float(a, b) and is_zero(x - y, facts_of()):
        return Verdict("proved", "Their difference is exactly 0.")
    errors = sum(value.error for value in (a, b) if isinstance(value, Estimate))
    return _nearly(x, relation, y, errors, TOLERANCE if tol is None else tol)


def _worked_out(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The formula with its definite integrals and sums done by the library's rules, the innermost first."""

    def done(node: sp.Expr) -> sp.Expr:
        if node.has(sp.Indexed):
            return node
        value = node.function
        for variable, *ends in node.limits:
            if len(ends) != 2:
                raise UndecidedError(f"{node} has no limits, so it is fixed only up to a constant.")
            t, (low, high) = (Discrete if isinstance(node, sp.Sum) else Continuous)(str(variable)), ends
            # With its limits the wrong way round, an integral or sum changes sign.
            reverse = (high + 1, low - 1) if isinstance(node, sp.Sum) else (high, low)
            ranges = [(1, low, high), (-1, *reverse)][: 1 if low is -sp.oo or high is sp.oo else 2]
            ranges = [r for r in ranges if r[1] is not sp.oo and r[2] is not -sp.oo]
            f = substitute(value, {variable: t})
            cases = [
                c for side, a, b in ranges for c in integrate(Piece((t,), between(a, t, b)), side * f, facts)
            ]
            value = total(cases, facts)
        if value.has(sp.nan):
            raise UndecidedError(f"{node} does not converge absolutely.")
        return value

    return expr.replace(lambda node: isinstance(node, sp.Integral | sp.Sum), done)


def _gap(x: sp.Expr, y: sp.Expr) -> tuple[Any, Any]:
    centre, radius = approximate(x - y)
    if radius == float("inf"):
        raise UndecidedError(f"The number {formula(x - y)} could not be evaluated.")
    return centre, radius


def _by(gap: Any) -> str:
    return f"The left side is {'above' if gap > 0 else 'below'} the right by {sp.Float(abs(gap), 3)!s}."


def _exactly(x: sp.Expr, relation: Relation, y: sp.Expr) -> Verdict:
    if is_zero(x - y, facts_of()):
        return Verdict("proved", "Their difference is exactly 0.")
    gap, radius = _gap(x, y)
    if abs(gap) > radius:
        return Verdict("proved" if relation == "≤" and gap < 0 else "refuted", _by(gap))
    scale = max(abs(approximate(side).centre) for side in (x, y)) or 1
    return Verdict(
        "checked", "They agree to all the digits found.", tolerance=max(float(radius / scale), 1e-300)
    )


def _nearly(x: sp.Expr, relation: Relation, y: sp.Expr, errors: float, tolerance: float) -> Verdict:
    gap, radius = _gap(x, y)
    scale = max(abs(approximate(side).centre) for side in (x, y))
    if (gap if relation == "≤" else abs(gap)) > errors + radius + tolerance * scale:
        return Verdict("refuted", _by(gap), tolerance=tolerance)
    beside = f" and their stated errors, {errors:.1e} in all" if errors else ""
    holds = "They agree" if relation == "=" else "The left side is at most the right,"
    return Verdict("checked", f"{holds} within the tolerance{beside}.", tolerance=tolerance)


def _ranging(symbols: list[sp.Symbol], facts: Facts) -> Piece:
    """All the values that the symbols may take, under counting measure so that none is null."""
    variables = {s: (Discrete if s.is_integer else Counted)(str(s)) for s in symbols}
    declared = [
        Constraint(side * v, relation)  # type: ignore[arg-type]
        for s, v in variables.items()
        for name, (side, relation) in _DECLARED.items()
        if getattr(s, f"is_{name}")
    ]
    declared += [Constraint(v, "!=") for s, v in variables.items() if s.is_zero is False]
    for s, v in variables.items():
        if s.is_even is not None and s.is_integer:
            declared.append(Constraint((v - int(s.is_odd)) / 2, "integer"))
    taken = (c.at(variables) for c in facts.constraints)
    return Piece(tuple(variables.values()), (*declared, *taken), point=tuple(variables.values()))


def _real_where(expr: sp.Expr) -> Iterator[Constraint]:
    """What makes the roots and logarithms in a formula without branches real."""
    for node in sorted(expr.atoms(sp.Pow, sp.log), key=sp.count_ops):
        if node.args[0].has(Variable) and (isinstance(node, sp.log) or not node.exp.is_integer):
            yield (positive if isinstance(node, sp.log) else nonnegative)(node.args[0])


def _pinned(piece: Piece) -> Piece:
    """The piece with its value for each counted variable that two bounds leave only one."""
    ranges = {v: known_range(v, facts_of(piece.where)) for v in piece.variables if isinstance(v, Counted)}
    values = {v: low for v, (low, high) in ranges.items() if low == high}
    return piece.at(values) if narrowed(defined(piece.where, values), facts_of()) is not None else piece


def agree_as_reals(
    piece: Piece, a: sp.Expr, b: sp.Expr, facts: Facts, inexact: bool, lenient: bool = False
) -> Finding:
    """Whether a and b are real in the same places and equal there, as log(x²) and 2·log(x) are not.

    If `lenient`, it is enough that they are real together somewhere, and equal wherever they are.
    """
    if a == b:
        return Finding("proved")
    together, apart, overlap = [], [], False
    for part in smoothed(piece._replace(weight=sp.S.One, point=(*piece.point, a, b)), facts):
        *point, x, y = (part := _pinned(part)).point
        region = part._replace(point=tuple(point))
        shared = region.within(*_real_where(x), *_real_where(y))
        finding = agree(shared, x, y, facts, inexact)
        if finding.status == "checked" and not (x - y).has(Numerical):
            # Few integers lie near 0, and a polynomial may well vanish at them all.
            far = [side * v - _FAR for v in region.variables if isinstance(v, Discrete) for side in (1, -1)]
            beyond = (agree(shared.within(positive(gap)), x, y, facts, inexact) for gap in far)
            finding = next((other for other in beyond if other.status == "refuted"), finding)
        if finding.status == "refuted":
            return finding
        together.append(finding)
        overlap = overlap or (lenient and is_empty(shared, facts).status == "refuted")
        if not (overlap or x.has(Opaque) or y.has(Opaque)):  # an opaque function does not show its domain
            for first, second in ((x, y), (y, x)):
                real = region.within(*_real_where(first))
                apart += [is_empty(real.within(positive(-c.expr)), facts) for c in _real_where(second)]
    return weakest(together + apart * (not overlap))


def _formulas(x: sp.Expr, relation: Relation, y: sp.Expr, facts: Facts, inexact: bool) -> Verdict:
    if x == y:
        return Verdict("proved", "They are the same formula.")
    found = set().union(*(e.free_symbols for e in (x, y, *(c.expr for c in facts.constraints))))
    # x[0] is one unknown, although SymPy also lists the x inside it.
    symbols = sorted((s for s in found if not any(s != o and s in o.free_symbols for o in found)), key=str)
    piece = _ranging(symbols, facts)
    a, b = (substitute(side, dict(zip(symbols, piece.variables, strict=True))) for side in (x, y))
    if relation == "≤":
        finding = is_nonnegative(piece, b - a, facts_of())
        verdict = verdict_of(finding, "The left side is at most the right", "The left side is larger")
    else:
        # A symbol that declares nothing is taken to lie where the formulas make sense.
        finding = agree_as_reals(
            piece, a, b, facts_of(), inexact, lenient=not all(s.is_real for s in symbols)
        )
        verdict = verdict_of(finding, "They agree wherever both are defined", "They differ")
    if finding.status != "refuted":
        return verdict
    witness = dict(zip(symbols, map(formula, finding.point), strict=True))
    place = ", ".join(f"{text(symbol)} = {text(value)}" for symbol, value in witness.items())
    return replace(verdict, reason=f"{verdict.reason.partition(' at ')[0]} at {place}.", witness=witness)


def sum_of(a: Any, b: Any) -> Any:
    """a + b for two of the library's results, keeping the errors of estimates."""
    errors = [value.error for value in (a, b) if isinstance(value, Estimate)]
    total = a + b
    if getattr(total, "free_symbols", None) or total in _INFINITE or not has_float(a, b):
        return total
    return Estimate(float(total), sum(errors) + math.ulp(float(total))) if errors else float(total)

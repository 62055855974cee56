"""Whether two formulas agree on a region: by exact manipulation, or else at scattered points.

On a smooth piece the formulas are analytic, so one point where they differ refutes their
equality almost everywhere. Agreement at points is never a proof, only a check.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers.results import approximate, decide
from bayesmeasure.core import TOLERANCE, NotIntegrableError, Status, Verdict, allowance
from bayesmeasure.regions import (
    BRANCHING,
    Constraint,
    Facts,
    Piece,
    Unsolved,
    bound_of,
    example,
    few_values,
    linear,
    listed,
    nodes_in,
    nonnegative,
    positive,
    smoothed,
    value_at,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Discrete, Label, Numerical, Opaque, substitute

_chosen_tolerance: ContextVar[float | None] = ContextVar("tolerance", default=None)
_MOST_LISTED = 400
_RANK = ("refuted", "undecided", "checked", "proved")
#: The step that gives the values of the symbols, in a refutation whose witness is a set.
_SYMBOLS = "the symbols"
#: A constant counts as a real number if it is known to this part of its size, or of 1.
_ROUGHLY = 1e-4


class Finding(NamedTuple):
    """How a claim about a region fared.

    If refuted: the piece on which it fails, and values at a point of it.
    """

    status: Status
    piece: Piece | None = None
    values: dict[sp.Symbol, sp.Expr] | None = None

    @property
    def point(self) -> tuple[sp.Expr, ...]:
        assert self.piece is not None and self.values is not None
        return tuple(value_at(entry, self.values) for entry in self.piece.point)


def weakest(findings: Iterable[Finding]) -> Finding:
    """The finding for a conjunction of claims. It stops at the first that is refuted."""
    worst = Finding("proved")
    for finding in findings:
        worst = min(worst, finding, key=lambda f: _RANK.index(f.status))
        if worst.status == "refuted":
            break
    return worst


def failing_for(verdict: Verdict, values: dict[Any, sp.Expr]) -> Verdict:
    """A refutation with the values of the symbols that show it: as its witness, or beside a set that is."""
    if isinstance(verdict.witness, dict):
        return replace(verdict, witness=values)
    step = Verdict("refuted", "It fails for these values.", values)
    return replace(verdict, steps=verdict.steps | {_SYMBOLS: step}) if values else verdict


def values_in(verdict: Verdict) -> dict[Any, sp.Expr]:
    """The values of the symbols for which a claim was refuted, if there are any."""
    if isinstance(verdict.witness, dict):
        return verdict.witness
    refuted = [step for step in verdict.steps.values() if step.status == "refuted"]
    return values_in(verdict.steps.get(_SYMBOLS, refuted[0])) if refuted else {}


def real_where(expr: sp.Basic) -> Iterator[Constraint]:
    """What makes the roots, logarithms and arcs in a formula real, apart from those in its cases."""
    if isinstance(expr, sp.Piecewise):  # only the first condition is always looked at
        yield from real_where(expr.args[0].cond) if expr.args[0].cond.is_Relational else ()
    elif not isinstance(expr, Numerical | sp.Integral | sp.Sum | sp.Product) and expr.free_symbols:
        for argument in expr.args:
            yield from real_where(argument)
        if not expr.args or not (u := expr.args[0]).free_symbols:
            return
        if isinstance(expr, sp.log):
            yield positive(u)
        elif expr.is_Pow and not expr.exp.is_integer:
            yield nonnegative(u)
        elif isinstance(expr, sp.asin | sp.acos | sp.atanh):
            yield from (nonnegative(1 - u), nonnegative(1 + u))
        elif isinstance(expr, sp.acosh):
            yield nonnegative(u - 1)


def is_value(constant: sp.Expr) -> bool:
    """Whether a formula without symbols is defined, as a label, a real number or ±∞."""
    if constant.is_Rational or constant.has(Label):
        return True
    if constant.has(sp.nan, sp.zoo, sp.I):
        return False
    try:
        centre, radius = approximate(constant)
    except NotIntegrableError:
        return False
    return bool(radius <= _ROUGHLY * (abs(centre) + 1) and radius < float("inf"))


@contextmanager
def tolerating(tolerance: float | None) -> Iterator[None]:
    """Within this block, numbers that agree to a relative `tolerance` do not differ, exact or not."""
    token = _chosen_tolerance.set(tolerance)
    try:
        yield
    finally:
        _chosen_tolerance.reset(token)


def differ(a: sp.Expr, b: sp.Expr, inexact: bool) -> bool:
    """Whether two constants are shown to differ, by more than `TOLERANCE` if they are inexact."""
    if a == b or a.has(Label) or b.has(Label):
        return bool(a != b)
    chosen = _chosen_tolerance.get()
    if inexact or chosen is not None or (a - b).has(Numerical) or a.is_infinite or b.is_infinite:
        (x, r), (y, s) = approximate(a), approximate(b)
        if abs(x) + abs(y) == float("inf"):
            return bool(x != y)
        tolerance = TOLERANCE if chosen is None else chosen
        return bool(abs(x - y) > 2 * (r + s) + tolerance * max(abs(x), abs(y)))
    centre, radius = approximate(a - b)
    return bool(abs(centre) > radius)


@allowance()
def agree(piece: Piece, a: sp.Expr, b: sp.Expr, facts: Facts, inexact: bool = False) -> Finding:
    """Whether a = b almost everywhere on the piece's region, for all parameters that the facts allow."""
    if a == b:
        return Finding("proved")
    work = Piece(piece.variables, piece.where, point=(*piece.point, a, b))
    return weakest(_agree(part, facts, inexact) for part in smoothed(work, facts))


def _agree(piece: Piece, facts: Facts, inexact: bool) -> Finding:
    *point, a, b = piece.point
    for c in piece.where:  # a parameter that is pinned to a value is that value
        for s in c.expr.free_symbols if c.relation == "==" else ():
            if s not in piece.variables and (line := linear(c.expr, s)) and line[0] in (1, -1):
                a, b = (substitute(side, {s: bound_of(c, s)[1]}) for side in (a, b))
                break
    if a == b or (
        not (a - b).has(Label, sp.nan, sp.oo, -sp.oo) and is_zero(a - b, facts.given(*piece.where))
    ):
        return Finding("proved")
    if nodes_in(
        [a, b], BRANCHING, piece.parameters
    ):  # a case of the parameters may be too thin for probes to hit
        cases = branches(sp.Tuple(a, b), piece.parameters, facts.given(*piece.where))
        return weakest(
            _agree(piece.within(*where)._replace(point=(*point, *sides)), facts, inexact)
            for sides, where in cases
        )
    for x in (v for v in piece.variables if isinstance(v, Discrete)):
        bounds = (c for c in piece.where if c.relation == ">=" and c.involves(x))
        ends = (bound_of(c, x)[1] for c in bounds if linear(c.expr, x))
        for end in (e for e in ends if e.free_symbols and facts.given(*piece.where).is_integer(e)):
            off = (piece.within(positive(side * (x - end))) for side in (1, -1))
            if all(is_empty(part, facts).status == "proved" for part in off):  # d − 1 < x ≤ d says x = d
                return _agree(piece.at({x: end}), facts, inexact)
        if (values := few_values(piece, x, facts, _MOST_LISTED)) is not None:
            return weakest(_agree(part, facts, inexact) for part in listed(piece, x, values, facts))
    tries = 1 if not (piece.variables or piece.parameters) else 60 if (a - b).has(Opaque) else 10
    compared = 0
    for seed in range(1, tries + 1):
        try:
            values_at = example(piece, facts, seed)
        except Unsolved:
            if (values_at := _by_trial(piece, facts, seed)) is None:
                continue
        if values_at is None:
            return Finding("proved")
        left, right = value_at(a, values_at), value_at(b, values_at)
        if left.has(sp.nan, sp.zoo, sp.I) or right.has(sp.nan, sp.zoo, sp.I):
            continue
        try:
            apart = differ(left, right, inexact)
        except NotIntegrableError:
            continue
        # A point counts only if both sides are real there. One such point is enough to have compared them.
        if (apart or not compared) and not (is_value(left) and is_value(right)):
            continue
        if apart:
            return Finding("refuted", piece._replace(point=tuple(point)), values_at)
        compared += 1
    return Finding("checked" if compared else "undecided")


def _by_trial(piece: Piece, facts: Facts, seed: int) -> dict[sp.Symbol, sp.Expr] | None:
    """A point of a region that cannot be sliced: one within its linear constraints that meets the others."""
    lines = (c for c in piece.where if c.relation in (">", ">=") or c.expr.is_Symbol)
    plain = tuple(c for c in lines if all(linear(c.expr, s) for s in c.expr.free_symbols))
    for attempt in range(8):
        try:
            values = example(piece._replace(where=plain), facts, 8 * seed + attempt)
        except Unsolved:
            return None
        if values is not None and all(decide(c._replace(expr=value_at(c.expr, values))) for c in piece.where):
            return values
    return None


def is_empty(piece: Piece, facts: Facts) -> Finding:
    """Whether the piece's region is null, for all parameters that the facts allow."""
    try:
        values = example(piece, facts)
    except Unsolved:
        for seed in range(40):
            if (values := _by_trial(piece, facts, seed)) is not None:
                return Finding("refuted", piece, values)
        # Scattered points say nothing of a region that an equation makes thin.
        thin = any(c.relation in ("==", "integer") and not c.expr.has(Opaque) for c in piece.where)
        return Finding("undecided" if thin else "checked")
    return Finding("proved") if values is None else Finding("refuted", piece, values)


def is_nonnegative(piece: Piece, expr: sp.Expr, facts: Facts) -> Finding:
    """Whether expr ≥ 0 almost everywhere on the piece's region."""
    if facts.given(*piece.where).is_nonnegative(expr):
        return Finding("proved")
    return is_empty(piece.within(positive(-expr)), facts)

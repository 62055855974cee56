"""A user's function on the pieces of a measure, and the demands that its values must meet there."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import sympy as sp

from bayesmeasure.answers import formula, is_empty, present
from bayesmeasure.callables import Path, note, where_defined
from bayesmeasure.core import MOST_OPAQUE, MOST_PIECES, LimitError, MeasureError, UndecidedError
from bayesmeasure.domains import FEW_CALLS, Coordinates, Function, indicator, is_condition, points
from bayesmeasure.measures.terms.forms import Form
from bayesmeasure.regions import (
    Conjunction,
    Constraint,
    Facts,
    Piece,
    Unsolved,
    alternatives,
    between,
    example,
    few_values,
    interior,
    listed,
    nonnegative,
    nonzero,
    one_of,
    positive,
    shadow,
    smoothed,
    value_at,
    without,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Discrete, Label, Numerical, Variable, substitute

#: An opaque function is called point by point on a discrete variable with at most this many values.
MOST_CALLS = 20_000
#: The same for a function of numbers, where each value has an exact weight to work out. More go in floats.
_MOST_WEIGHTS = 1500
#: The functions that are real only between two numbers.
_REAL_BETWEEN = {
    **dict.fromkeys((sp.asin, sp.acos, sp.atanh, sp.erfinv), (-1, 1)),
    sp.erfcinv: (0, 2),
    sp.acosh: (1, sp.oo),
    sp.LambertW: (-1 / sp.E, sp.oo),
    **dict.fromkeys((sp.loggamma, sp.Ci, sp.Chi, sp.li, sp.bessely, sp.besselk), (0, sp.oo)),
}
_REAL_BEYOND_ONE = (sp.asec, sp.acsc, sp.acoth)
_PARTIAL = (sp.Pow, sp.log, *_REAL_BETWEEN, *_REAL_BEYOND_ONE)


def required(piece: Piece, constraint: Constraint, facts: Facts, complaint: str) -> Conjunction:
    """Demand that a constraint hold almost everywhere on a piece. Returns what that takes of free symbols."""
    if facts.given(*interior(piece.where)).holds(constraint):
        return ()
    broken = piece.within(constraint.negated())
    if piece.weight.has(sp.Piecewise) and next(smoothed(broken, facts, point=False), None) is None:
        return ()  # it fails only where the weight is 0
    if broken._replace(weight=sp.S.One, point=()).parameters:
        try:
            allowed = without([()], list(shadow(broken, facts)), facts)
        except Unsolved:
            allowed = [()]
        if allowed:
            note(taken := one_of(allowed))
            return taken
    finding = is_empty(broken, facts)
    if finding.status == "refuted":
        place = ", ".join(str(formula(entry, inexact=True)) for entry in finding.point)
        raise MeasureError(complaint + (f" That fails at {place}." if place else ""))
    return ()


def real_valued(
    piece: Piece, expr: sp.Expr, facts: Facts, role: str, functions: tuple[type, ...] = _PARTIAL
) -> Conjunction:
    """Demand that the values of these functions in `expr` be real numbers almost everywhere on a piece."""
    own = set(piece.variables)
    taken: Conjunction = ()
    needed = [c for node in expr.atoms(*functions) for c in _domain(node, own)]
    if not needed or all(map(facts.given(*interior(piece.where)).holds, needed)):
        return taken
    for value, where in islice(branches(expr, own, facts.given(*piece.where)), 500):
        for node in sorted(value.atoms(*functions), key=sp.count_ops):
            for constraint in _domain(node, own):
                place = formula(constraint.negated().condition(), True)
                region = "almost anywhere" if place is sp.true else f"where {place}"
                complaint = f"{role} must be a real number, but {formula(node, True)} is not {region}."
                taken += required(piece.within(*where), constraint, facts, complaint)
    return taken


def _domain(node: sp.Expr, own: set[Variable]) -> list[Constraint]:
    """Where a function is real. A pole matters only on atoms: elsewhere it is a null set."""
    inside = node.argument if isinstance(node, sp.bessely | sp.besselk) else node.args[0]
    moving = inside.free_symbols & own
    if node.is_Pow and not moving and any(not isinstance(v, Discrete) for v in node.exp.free_symbols & own):
        return [nonnegative(inside)] * (not node.exp.is_integer and not inside.has(Numerical, sp.I))
    if not moving or inside.has(Numerical):
        return []
    if node.func in _REAL_BETWEEN:
        low, high = _REAL_BETWEEN[node.func]
        return list(between(low, inside, high))
    if node.func in _REAL_BEYOND_ONE:
        return [nonnegative(inside**2 - 1)]
    rooted = isinstance(node, sp.log) or not node.exp.is_integer
    pole = (isinstance(node, sp.log) or node.exp.is_negative) and all(isinstance(v, Discrete) for v in moving)
    return [nonnegative(inside)] * rooted + [nonzero(inside)] * bool(pole)


def _holds_on(piece: Piece, facts: Facts, constraint: Constraint) -> bool:
    """Whether the constraint is shown to hold almost everywhere on the piece."""
    if facts.given(*interior(piece.where)).holds(constraint):
        return True
    broken = piece.within(constraint.negated())
    if all(s.is_Dummy for s in constraint.expr.free_symbols):
        return is_empty(broken, facts).status == "proved"
    try:  # the user's own symbols are taken to lie where it does, if they can
        return bool(without([()], shadow(broken, facts), facts))
    except Unsolved:
        return False


def holds_almost_everywhere(form: Form, symbols: Sequence[sp.Symbol], constraint: Constraint) -> bool:
    """Whether that is shown of a constraint in one symbol for each coordinate."""
    at_points = (
        (piece, constraint.at(dict(zip(symbols, piece.point, strict=True)))) for piece in form.pieces
    )
    return all(_holds_on(piece, form.facts, c) for piece, c in at_points)


def applied(
    pieces: Sequence[Piece], facts: Facts, f: Function, before: Coordinates = (), numbers: bool = False
) -> Iterator[tuple[Piece, Any]]:
    """Each piece with the raw result of f at `before` and its point, or with None where that has no formula.

    A piece is broken up by the paths of f, or along a discrete variable with few values.
    """
    for piece in pieces:
        try:
            paths = f.paths(before + piece.point, facts.given(*interior(piece.where)))
        except LimitError:  # the limit is on a symbolic number of factors
            if (parts := _value_by_value(piece, facts, MOST_CALLS)) is None:
                raise
            yield from applied(parts, facts, f, before)
            continue
        except ZeroDivisionError:
            raise MeasureError(f"{f.role} divides by zero on a set of positive measure.") from None
        if not any(entry.free_symbols for entry in before + piece.point) and paths[0].result is None:
            raise TypeError(f"{f.role} returned None.")
        if len(paths) > 1 and (parts := _value_by_value(piece, facts, FEW_CALLS)) is not None:
            yield from applied(parts, facts, f, before)
            continue
        most = _MOST_WEIGHTS if numbers and piece.weight.has(Discrete) else MOST_CALLS
        for path in paths:
            yield from _along(path, piece.within(*path.where), facts, f, before, most)


def _along(
    path: Path, piece: Piece, facts: Facts, f: Function, before: Coordinates, most: int
) -> Iterator[tuple[Piece, Any]]:
    """The path's formula where what it needs holds, and plain calls elsewhere, which may raise."""
    unproved = [c for c in path.needs if not _holds_on(piece, facts, c)]
    if path.result is not None and not unproved:
        yield piece, path.result
    elif (parts := _value_by_value(piece, facts, most)) is not None:
        plain = f if len(parts) <= FEW_CALLS else f.rounding()
        yield from applied(parts, facts, plain, before)
        f.inexact |= plain.inexact
    elif path.result is None or not all(_may_split(piece, c) for c in unproved):
        if not path.where or is_empty(piece, facts).status != "proved":
            yield piece, None
    else:
        for constraint in unproved:
            if not all(s.is_Dummy for s in constraint.expr.free_symbols):
                raise UndecidedError(
                    f"{f.role} has a formula only where {formula(constraint.condition(), True)}. Substitute "
                    "numbers for the symbols, or restrict the measure."
                )
            for part in smoothed(piece.within(constraint.negated()), facts, weight=False, point=False):
                if is_empty(part, facts).status != "proved":
                    yield from [(part, None)] if part.variables else applied([part], facts, f, before)
            piece = piece.within(constraint)
        yield piece, path.result


def _value_by_value(piece: Piece, facts: Facts, most: int) -> list[Piece] | None:
    """The piece at each value of one of its discrete variables, if those take at most so many."""
    mentioned = [v for v in piece.variables if any(v in entry.free_symbols for entry in piece.point)]
    few = [(x, values) for x in mentioned if (values := few_values(piece, x, facts, most)) is not None]
    if few and math.prod(len(values) for _, values in few) <= (most if most == FEW_CALLS else MOST_PIECES):
        return list(listed(piece, *few[0], facts))
    return None


def _may_split(piece: Piece, constraint: Constraint) -> bool:
    return {s for s in constraint.expr.free_symbols if s.is_Dummy} <= set(piece.variables)


def named(piece: Piece, names: Sequence[str]) -> Piece:
    """The piece with fresh variables, named after the parameters that receive them."""
    wanted = (
        dict(zip(piece.point, names, strict=False))
        if len(names) <= len(piece.point) and (len(names) > 1 or len(piece.point) == 1)
        else {}
    )
    fresh = {v: type(v)(str(wanted.get(v, v.name))) for v in piece.variables}
    return piece.at(fresh, *fresh.values())


def values_on(form: Form, f: Function, numbers: bool = False) -> Iterator[tuple[Piece, Any]]:
    """Each piece with the exact result of f on it. Unless f gives `numbers`, it may give tuples or labels."""
    # f may use the measure itself, as in mu.pushforward(mu.cdf), so it must not see the measure's variables.
    for piece, result in applied([piece.renamed() for piece in form.pieces], form.facts, f, numbers=numbers):
        if is_condition(result) and not numbers:  # a later function receives True or False
            holds = where_defined(f.made_exact(result))
            for truth, side in ((True, holds), (False, ~holds)):
                cases = alternatives(side, form.facts.given(*piece.where))
                yield from ((piece.within(*where), points.coordinates(truth)) for where in cases)
        elif result is not None:
            yield piece, f.made_exact(result)
        else:
            yield from [(piece, f.opaque(piece.point))] if numbers else _opaque_values(piece, f, form.facts)


def _opaque_values(piece: Piece, f: Function, facts: Facts) -> Iterator[tuple[Piece, Any]]:
    """An opaque map, whose results at some points show whether it gives numbers, tuples or labels."""
    found = [points.key(f(point)) for point in sample_points(piece, facts, 30)]
    labels = tuple(
        dict.fromkeys(key for key in found if any(isinstance(e, Label) for e in points.coordinates(key)))
    )
    if labels:
        for label in labels:
            yield (
                piece.within(positive(f.opaque(piece.point, partial(_is_label, labels, label)))),
                points.coordinates(label),
            )
    elif found and isinstance(found[0], tuple):
        yield piece, tuple(f.opaque(piece.point, partial(_entry, i)) for i in range(len(found[0])))
    else:
        yield piece, f.opaque(piece.point)


def _entry(i: int, result: Any) -> float:
    return float(points.flatten(result)[i])


def _is_label(labels: tuple[Any, ...], label: Any, result: Any) -> float:
    if (key := points.key(result)) not in labels:
        raise UndecidedError(
            f"The opaque map gives {key!r} so rarely that its values cannot be listed. Write it with "
            "plain comparisons."
        )
    return float(key == label)


def sample_points(piece: Piece, facts: Facts, count: int) -> list[Any]:
    """Scattered points of a piece as keys, with floats for all numbers but integers."""
    if (size := len(piece.variables)) > MOST_OPAQUE:
        raise LimitError(
            f"An opaque map or kernel is limited to {MOST_OPAQUE} coordinates. Write it with SymPy "
            "functions, such as sp.Max for max."
        )
    count = min(count, max(2, 120 // (size or 1)))
    try:
        places = [values for seed in range(count) if (values := example(piece, facts, seed)) is not None]
    except Unsolved:
        places = [
            values
            for seed in range(count)
            if (
                values := example(
                    piece._replace(where=tuple(c for c in piece.where if not c.expr.has(Numerical))),
                    facts,
                    seed,
                )
            )
            is not None
        ]
    entries = ([value_at(entry, values) for entry in piece.point] for values in places)
    return [
        points.key([e if isinstance(e, Label) or e.is_Integer else float(present(e, True)) for e in point])
        for point in entries
    ]


def as_number(result: Any, f: Function) -> sp.Expr:
    if is_condition(result):
        return indicator(result)
    if isinstance(result, tuple | Label):
        raise TypeError(f"{f.role} must return a number, not {result!r}.")
    return result


def as_point(result: Any) -> Coordinates:
    return tuple(
        indicator(entry) if is_condition(entry) else entry
        for entry in (result if isinstance(result, tuple) else (result,))
    )


def at_point(expr: Any, symbols: Sequence[sp.Symbol], point: Coordinates) -> Any:
    return substitute(expr, dict(zip(symbols, point, strict=True)))

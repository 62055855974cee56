"""Scheffé's lemma: densities that converge at almost every point, to a density of mass 1, converge in L¹.

A law that narrows, spreads or drifts has no such limit until its variable is written as x = cₙ + sₙ·u. A sum
over the integers becomes an integral over u if sₙ → ∞, which is a local limit theorem. The limit of the
point gₙ(cₙ + sₙ·u) at each u then gives the limit of its law, which is the delta method.

Centres and scales are only guessed. A guess is proved right when no mass is missing from the limit.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product, zip_longest
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis import Split, Unknown
from bayesmeasure.analysis.large_index import IndexExpander
from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import differ, is_empty, total
from bayesmeasure.answers.limits import by_signs, limit_of
from bayesmeasure.convergence.tails import eventually, free_of, pins
from bayesmeasure.core import (
    FOR_CLOSED_FORM,
    Exhausted,
    MeasureError,
    NotIntegrableError,
    Provenance,
    allowance,
    rest_on,
)
from bayesmeasure.integration import integrate, mass_of
from bayesmeasure.regions import (
    ROUNDING,
    Conjunction,
    Constraint,
    Facts,
    Piece,
    bound_of,
    interior,
    linear,
    nodes_in,
    polynomial,
    shape_of,
)
from bayesmeasure.symbolic import Continuous, Discrete, Label, Numerical, Variable, substitute


class NoLimit(MeasureError):
    """The sequence is shown to have no limit."""


def escaping() -> NoLimit:
    return NoLimit("There is no weak limit, since mass escapes to infinity: the sequence is not tight.")


class Frame(NamedTuple):
    """The substitution x = centre + scale·u."""

    centre: sp.Expr
    scale: sp.Expr


_STILL = Frame(sp.S.Zero, sp.S.One)
#: For several variables, so many combinations of their frames are tried.
_MOST_FRAMES = 12


def _settled(constraint: Constraint, n: sp.Symbol, facts: Facts) -> Constraint:
    """The constraint without n, if it stops depending on it, as k ≤ min(4, n) does."""
    if constraint.involves(n) and constraint.expr.has(sp.Max, sp.Min):
        with suppress(Split, Unknown):
            terms, remainder = IndexExpander.of(constraint.expr, n, facts).expand(constraint.expr)
            if remainder is None and len(terms) == 1 and not terms[0][1]:
                return constraint._replace(expr=terms[0][0])
    return constraint


def pointwise(piece: Piece, n: sp.Symbol, facts: Facts) -> list[Piece]:
    """The limit of a piece at almost every value of its variables. Its points may be infinite."""
    piece = piece._replace(where=tuple(_settled(c, n, facts) for c in piece.where))
    steady = interior(free_of(n, piece.where))

    def at_large_n(known: Facts) -> tuple[sp.Expr, ...] | None:
        if not all(eventually(c, n, known) for c in piece.where if c.involves(n)):
            return None
        if (weight := limit_of(piece.weight, n, known)) == 0:
            return None
        found = (weight, *(limit_of(entry, n, known) for entry in piece.point))
        if weight.is_infinite or sp.Tuple(*found).has(sp.nan, sp.zoo):
            raise Unknown
        return found

    cases = _merged(by_signs(at_large_n, facts.given(*steady), set(piece.variables)), facts.given(*steady))
    return [
        Piece(piece.variables, free_of(n, piece.where) + where, found[0], found[1:])
        for found, where in cases
        if found is not None
    ]


def _merged(cases: list[tuple[Any, Conjunction]], facts: Facts) -> list[tuple[Any, Conjunction]]:
    """The cases as one, if the formulas of one of them serve in all."""
    if len(cases) < 2 or any(found is None for found, _ in cases):
        return cases
    general, _ = min(cases, key=lambda case: len(pins(case[1])))
    alike = all(
        a == b or is_zero(substitute(a - b, pins(where)), facts.given(*where))
        for found, where in cases
        for a, b in zip(general, found, strict=True)
    )
    return [(general, ())] if alike else cases


def _ends(piece: Piece, x: Variable) -> list[tuple[int, sp.Expr]]:
    """The bounds on x that hold no other variable, each with the side on which x lies."""
    others, ends = set(piece.variables) - {x}, []
    for c in piece.where:
        if c.involves(x) and not c.involves(*others) and (line := linear(c.expr, x)) and line[0].is_number:
            ends.append(bound_of(c._replace(expr=sp.expand_mul(c.expr / abs(line[0]))), x))
    return ends


def _roots(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The zeros of a ratio of polynomials whose numerator has the degree 1 or 2."""
    coefficients = polynomial(sp.together(expr).as_numer_denom()[0], x)
    if not coefficients or max(coefficients) not in (1, 2):
        return []
    c, b, a = (coefficients.get(k, sp.S.Zero) for k in range(3))
    return [-c / b] if a == 0 else [(side * sp.sqrt(b * b - 4 * a * c) - b) / (2 * a) for side in (1, -1)]


def _by_shape(piece: Piece, x: Variable, n: sp.Symbol, facts: Facts) -> Iterator[Frame]:
    """Frames at the peaks of the weight: inside its range, and on a logarithmic scale from each end."""
    shape = shape_of(piece.weight, x, facts.given(*interior(piece.where)))
    logs = [exponent * sp.log(base) for base, exponent in shape.powers.items()]
    logs += [coefficient * term for term, coefficient in shape.exponent.items()]
    moving = [part for part in logs if n in part.free_symbols]
    for slope in dict.fromkeys(sp.Add(*parts).diff(x) for parts in (moving, logs)):
        if slope.free_symbols.isdisjoint(set(piece.variables) - {x}) and not slope.has(sp.Derivative):
            for peak in _roots(slope, x):
                yield Frame(peak, 1 / sp.sqrt(-substitute(slope.diff(x), {x: peak})))
            for side, end in _ends(piece, x):
                yield from (Frame(end, side * (peak - end)) for peak in _roots(1 + (x - end) * slope, x))
                yield Frame(end, -side / substitute(slope, {x: end}))


def _by_moments(piece: Piece, x: Variable, facts: Facts) -> list[Frame]:
    """The mean and the standard deviation of x, if they have closed forms."""
    if piece.weight.has(Numerical):
        return []
    try:
        with allowance(FOR_CLOSED_FORM / 2):
            mass, first, second = (
                total(integrate(piece._replace(point=(x,)), x**k, facts, patient=False), facts)
                for k in range(3)
            )
    except (Exhausted, NotIntegrableError):
        return []
    if sp.Tuple(mass, first, second).has(Numerical):
        return []
    return [Frame(first / mass, sp.sqrt(second / mass - (first / mass) ** 2))]


def _guesses(piece: Piece, x: Variable, n: sp.Symbol, facts: Facts) -> Iterator[Frame]:
    others = set(piece.variables) - {x}
    for entry in piece.point:  # the limit may be that of the point's own density
        if x in entry.free_symbols and others.isdisjoint(entry.free_symbols) and (line := linear(entry, x)):
            yield Frame(-line[1] / line[0], 1 / line[0])
    yield _STILL
    if isinstance(x, Continuous):
        yield from _by_shape(piece, x, n, facts)
    yield from _by_moments(piece, x, facts)
    ends = _ends(piece, x)
    yield from (Frame(low, high - low) for (s, low), (t, high) in product(ends, ends) if s > t)
    yield from (Frame(end, sp.S(side)) for side, end in ends)


class _Guessing(IndexExpander):
    """Expansions for a guess, which need not be right in every case and so never splits into them."""

    def sign(self, expr: sp.Expr, only_zero: bool = False) -> int:
        try:
            return super().sign(expr, only_zero)
        except Split:
            return 1


def _plain(frame: Frame, x: Variable, n: sp.Symbol, facts: Facts) -> Frame:
    """An equivalent frame, whose scale is a monomial and whose centre has no smaller terms."""
    if sp.Tuple(*frame).has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
        raise Unknown
    expander = _Guessing.of(sp.Tuple(*frame), n, facts)
    coefficient, size, _ = expander.leading(expander.expand(frame.scale))
    if coefficient == 0 or coefficient.has(sp.I):
        raise Unknown
    if isinstance(x, Discrete) and expander.growth(size) <= 0:  # the integers stay integers
        if not facts.is_integer(frame.centre):
            raise Unknown
        return Frame(frame.centre if n in frame.centre.free_symbols else sp.S.Zero, sp.S.One)
    terms, remainder = expander.expand(frame.centre)
    if remainder is not None and expander.compare(remainder, size) > 0:
        return Frame(frame.centre, expander.formula(size))
    centre = sp.Add(*(c * expander.formula(m) for c, m in terms if expander.compare(m, size) > 0))
    return Frame(centre, expander.formula(size))


def _frames(piece: Piece, x: Variable, n: sp.Symbol, facts: Facts) -> Iterator[Frame]:
    moves = any(n in e.free_symbols for e in (piece.weight, *(c.expr for c in piece.where)))
    if not moves or not isinstance(x, Continuous | Discrete):
        yield _STILL
        return
    seen = set()
    for guess in _guesses(piece, x, n, facts):
        try:
            frame = _plain(guess, x, n, facts)
        except Unknown:
            continue
        if frame not in seen:
            seen.add(frame)
            yield frame


def _in_frames(piece: Piece, frames: Sequence[Frame]) -> Piece:
    """The piece in the variables u."""
    for x, (centre, scale) in zip(piece.variables, frames, strict=True):
        if (centre, scale) == _STILL:
            continue
        if isinstance(x, Discrete) and scale == 1:
            u: Variable = x.fresh()
        else:
            u = Continuous("x")
            # On a lattice, the formula must not tell whole numbers from their neighbours.
            signs = [node for node in nodes_in(piece.expressions, (sp.Pow,), {x}) if node.base.is_negative]
            waves = nodes_in(piece.expressions, (*ROUNDING, sp.sin, sp.cos), {x})
            if isinstance(x, Discrete) and (signs or waves or any(c.relation[0] != ">" for c in piece.where)):
                raise Unknown
        piece = piece.at({x: centre + scale * u}, u).times(scale)
    return piece


def _attempts(piece: Piece, n: sp.Symbol, facts: Facts, known: Facts) -> Iterator[list[Piece]]:
    """The limits of a piece in one frame after another. `known` also holds what is true of n."""
    if len(piece.variables) == 1:
        choices: Iterator[Sequence[Frame]] = ([frame] for frame in _frames(piece, *piece.variables, n, known))
    else:
        choices = _together(piece, n, known)
    for frames in choices:
        try:
            yield pointwise(_in_frames(piece, frames), n, facts)
        except Unknown:
            yield []


def _together(piece: Piece, n: sp.Symbol, facts: Facts) -> Iterator[Sequence[Frame]]:
    """Frames for several variables: none, and then each variable's own."""
    yield (still := (_STILL,) * len(piece.variables))
    each = [list(_frames(piece, x, n, facts))[::-1] for x in piece.variables]
    yield from (
        frames for frames, _ in zip(product(*each), range(_MOST_FRAMES), strict=False) if frames != still
    )


def _is_one(mass: sp.Expr, facts: Facts) -> bool:
    if not mass.has(Numerical) or mass.free_symbols:
        return is_zero(mass - 1, facts)
    if agrees := not differ(mass, sp.S.One, True):
        rest_on(Provenance.ROUNDED)
    return agrees


def by_scheffe(pieces: Sequence[Piece], n: sp.Symbol, facts: Facts, known: Facts) -> list[Piece] | None:
    """The weak limit of a probability measure, or None. Where mass escapes, it raises `NoLimit`."""
    best: list[tuple[sp.Expr, list[Piece]]] = [(sp.S.Zero, [])] * len(pieces)
    for attempts in zip_longest(*(_attempts(piece, n, facts, known) for piece in pieces)):
        for i, parts in enumerate(attempts):
            for part in parts or ():
                # By Fatou's lemma the limit has no more mass than the sequence, whatever the frame.
                if any(entry.is_infinite for entry in part.point if not isinstance(entry, Label)):
                    _require_null(part, facts)
            finite = [part for part in parts or () if not sp.Tuple(*part.point).has(sp.oo, -sp.oo)]
            mass = mass_of(finite, facts) if finite else sp.S.Zero
            if mass != 0 and (best[i][0] == 0 or facts.is_positive(mass - best[i][0])):
                best[i] = mass, finite
        if _is_one(sp.Add(*(mass for mass, _ in best)), facts):
            return [part for _, parts in best for part in parts]
    return None


def _require_null(part: Piece, facts: Facts) -> None:
    """Refuse a part at infinity that has mass."""
    mass = mass_of([part._replace(point=())], facts)
    if mass.has(Numerical) and not mass.free_symbols:
        if is_empty(part._replace(point=()), facts).status == "refuted":
            raise escaping()
    elif (signs := facts.signs(mass)) != {0}:
        raise Split(mass) if 0 in signs and mass.free_symbols else escaping()

"""The verdict on a ≤ b over a region: refuted at exact values, proved, or checked by the search."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import sympy as sp

from bayesmeasure.answers import formula, real_where
from bayesmeasure.checking.conditions import VACUOUS, Tightest
from bayesmeasure.checking.inequalities.boxes import cover
from bayesmeasure.checking.inequalities.calculus import BOXES, SIGNS, Proof, proof_of
from bayesmeasure.checking.inequalities.extents import extent_of, in_cases
from bayesmeasure.checking.inequalities.margins import SLOW, Margins, Values, Violated
from bayesmeasure.checking.inequalities.phases import Phases, holds_at_every_phase
from bayesmeasure.checking.wording import place_of, two_numbers, value_at
from bayesmeasure.core import TOLERANCE, Exhausted, UndecidedError, Verdict, allowance, paused
from bayesmeasure.regions import ROUNDING, Piece, Unsolved, facts_of, linear, nodes_in, smoothed
from bayesmeasure.symbolic import Label, Numerical, Variable, precision, substitute

#: Steps for a proof by derivatives, for boxes where they may fail, and for boxes where they must succeed.
_FOR_CALCULUS, _FOR_SOME_BOXES, _FOR_ALL_BOXES = 2e6, 2.5e5, 2e7
#: A margin is strict if its logarithm, against the size of the sides, stays above this.
_STRICT = -25
#: A small margin further out than this is taken for a tail, and not for a point of equality.
_LARGEST_ZERO = 100
_MOST_JUMPS, _MOST_PARTS = 4, 24
_OPEN_PHASE = Verdict(
    "undecided",
    "It would fail at some phases of its periodic terms. No whole numbers were found that come close enough "
    "to those, and none were ruled out.",
)


class _Part(NamedTuple):
    """How the inequality fared on one part of the region."""

    margins: Margins
    piece: Piece
    proof: Proof


def at_most(
    region: Piece, a: sp.Expr, b: sp.Expr, symbols: list[sp.Symbol], inexact: bool, prove: bool
) -> Verdict:
    """Whether a ≤ b on a region, whose point gives the symbols their values. A proof is sought if `prove`."""
    parts, tolerance = [], TOLERANCE * inexact
    whole = region._replace(point=(*region.point, a, b))
    try:
        for piece in _where_real(_between_jumps(whole)):
            *_, left, right = piece.point
            margins = Margins(extent_of(piece.variables, piece.where), left, right, tolerance)
            with paused():
                margins.search()
            proof = _proof(margins, sp.S.Zero if left == right else right - left, prove)
            parts.append(_Part(margins, piece, proof))
        is_periodic = not all(part.proof for part in parts) and Phases(a, b).units
        for piece in _where_real([whole]) if is_periodic else ():
            with paused():
                if not holds_at_every_phase(piece, tolerance):
                    return _OPEN_PHASE
    except Violated as violation:
        witness = _of_symbols(violation.values, piece, symbols)
        left, right = (value_at(side, violation.values) for side in piece.point[-2:])
        reason = f"The left side is larger{place_of(witness)}: they are {two_numbers(left, right, inexact)}."
        return Verdict("refuted", reason, witness)
    return _unrefuted(parts, symbols)


def difference(
    region: Piece, a: sp.Expr, b: sp.Expr, symbols: list[sp.Symbol], inexact: bool
) -> Values | None:
    """Values of the symbols at which a ≠ b, if a scatter over all scales and near all ends meets any."""
    whole = region._replace(point=(*region.point, a, b))
    with suppress(UndecidedError):
        for piece in () if sp.Tuple(a, b).has(Numerical, Label) else _where_real(_between_jumps(whole)):
            extent = extent_of(piece.variables, piece.where)
            try:
                with paused():
                    Margins(
                        extent, piece.point[-2], piece.point[-1], TOLERANCE * inexact, is_equation=True
                    ).scatter()
            except Violated as violation:
                return _of_symbols(violation.values, piece, symbols)
    return None


def _where_real(pieces: list[Piece]) -> Iterator[Piece]:
    """The parts of some pieces on which both sides are real. The sides are the end of the point."""
    for part in pieces:
        if not any(side.has(sp.nan, sp.zoo) and not side.has(sp.Piecewise) for side in part.point[-2:]):
            real = (c for side in part.point[-2:] for c in real_where(side) if c.expr.has(Variable))
            yield from in_cases(part.within(*real))


def _between_jumps(piece: Piece) -> list[Piece]:
    """The piece in parts on which the sides do not jump, since a case may be too thin for a search to hit."""
    own = set(piece.variables)
    steps = (n for n in nodes_in(piece.point, ROUNDING, own) if all(linear(n.args[0], x) for x in own))
    jumps = [*nodes_in(piece.point, (sp.Piecewise, sp.sign, sp.Heaviside, sp.KroneckerDelta), own), *steps]
    if 0 < len(jumps) <= _MOST_JUMPS:
        # What stands in the weight is split into its cases, there and in the point.
        weight = sp.Add(sp.Dummy(), *(sp.Dummy() * jump for jump in jumps))
        with suppress(Unsolved, UndecidedError), allowance(_FOR_CALCULUS):
            parts = list(
                islice(smoothed(piece._replace(weight=weight), facts_of(), point=False), _MOST_PARTS + 1)
            )
            if len(parts) <= _MOST_PARTS:
                return [part._replace(weight=sp.S.One) for part in parts]
    return [piece]


def _of_symbols(values: Values, piece: Piece, symbols: list[sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
    return {s: formula(substitute(entry, values)) for s, entry in zip(symbols, piece.point, strict=False)}


def _proof(margins: Margins, f: sp.Expr, prove: bool) -> Proof:
    extent, least = margins.extent, margins.least
    with suppress(Exhausted), allowance(_FOR_CALCULUS / 4):
        if f is sp.oo or (not f.has(sp.nan) and facts_of(extent.where).is_nonnegative(f)):
            return frozenset({SIGNS})
    if not prove or f.has(Numerical) or f is sp.nan:
        return None
    with precision(64):
        is_boxed = len(extent.variables) <= 2 and all(side.is_bounded for side in extent.box())
    is_strict = least is not None and least.relative > _STRICT and least.absolute > -1e300
    share = 1 / 8 if f.has(*SLOW, sp.harmonic, sp.polygamma) else 1  # a box then takes that much longer
    size, some = len(extent.variables), share * _FOR_SOME_BOXES / (1 if is_boxed else 3)
    # No number of boxes covers a curve on which the sides are equal, so then calculus comes first.
    boxes_first = size == 1 or (is_strict and size <= 4)
    if boxes_first and _by_boxes(margins, f, some):
        return frozenset({BOXES})
    with suppress(UndecidedError), allowance(_FOR_CALCULUS):
        if proof := proof_of(f, extent):
            return proof
    if is_boxed or (is_strict and size <= 3):
        effort = _FOR_ALL_BOXES if is_strict and is_boxed else 4 * share * _FOR_SOME_BOXES
    else:
        effort = some * (size <= 4 and not boxes_first)
    return frozenset({BOXES}) if effort and _by_boxes(margins, f, effort) else None


def _by_boxes(margins: Margins, f: sp.Expr, steps: float) -> bool:
    """Whether boxes prove it. They also show the search where to look, as at a narrow spike."""
    is_tied = len(margins.extent.variables) == 1 and (least := margins.least) and least.absolute < _STRICT
    zeros = [z for z in ((margins.tightest() or {}) if is_tied else {}).values() if abs(z) < _LARGEST_ZERO]
    with paused():
        found = cover(f, margins.extent, steps, dict.fromkeys([*zeros, sp.S.Zero, sp.S.One]))
        if found.lowest is not None:
            with precision(128):
                u = margins.extent.coordinates(found.lowest)
            least, reading = margins.least, margins.at(u)
            if reading and (least is None or reading.absolute < least.absolute):
                margins.descend(u, 0, 1e-5)
    return found.is_proof


def _unrefuted(parts: list[_Part], symbols: list[sp.Symbol]) -> Verdict:
    met = [(least.absolute, i) for i, part in enumerate(parts) if (least := part.margins.least)]
    if not met:
        unfound = Verdict(
            "undecided", "No values were found that meet the condition and make both sides real."
        )
        return VACUOUS if all(part.proof for part in parts) else unfound
    best = parts[min(met)[1]]
    values = best.margins.tightest()
    tightest = None if values is None else Tightest(_of_symbols(values, best.piece, symbols))
    if tightest is not None:
        tightest.margin = min(met)[0]
    if all(part.proof for part in parts):
        *others, last = sorted(frozenset().union(*(part.proof or () for part in parts)) - {SIGNS}) or [SIGNS]
        methods = f"{', '.join(others)} and {last}" if others else last
        return Verdict("proved", f"The left side is at most the right, by {methods}.", tightest=tightest)
    tried = sum(bool(reading) for part in parts for reading in part.margins.readings.values())
    reason = (
        f"A search of {tried:,} points found no violation, and the least margin{place_of(tightest or {})}."
    )
    is_rough = any(part.margins.is_costly or part.margins.tolerance for part in parts)
    return Verdict("checked", reason, tolerance=TOLERANCE if is_rough else 0.0, tightest=tightest)

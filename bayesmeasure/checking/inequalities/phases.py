"""Periodic functions of whole numbers. sin n comes as near to 1 as one likes, but only at rare n.

So each phase is set free, as a variable of its own, and the inequality is searched again. Where it then
fails, lattice reduction finds whole numbers whose phases are close to those. In one dimension that is the
method of continued fractions.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import product

import sympy as sp
from flint import arb, fmpz_mat

from bayesmeasure.checking.inequalities.extents import extent_of, in_cases
from bayesmeasure.checking.inequalities.margins import IN_FULL, Margins, Values, Violated
from bayesmeasure.regions import Piece, linear, nonnegative, positive
from bayesmeasure.symbolic import Counted, Discrete, Held, Variable, enclosure, precision, substitute

_WAVES = (sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)
_STEPS = (sp.floor, sp.ceiling, sp.frac, sp.Mod)
#: Whole numbers are sought at distances of up to 10 to this power.
_MOST_DIGITS = 60
_WIDTHS = [lead * 10**digits for digits in range(_MOST_DIGITS) for lead in (1, 2, 5)]


def _turns(node: sp.Function) -> sp.Expr:
    """The argument, in units of the period."""
    period = 2 * sp.pi if isinstance(node, _WAVES) else node.args[1] if isinstance(node, sp.Mod) else 1
    turns = node.args[0] / period
    return sp.expand(turns.xreplace({c: sp.Rational(c.value) for c in turns.atoms(Held)}))


def _at_turns(node: sp.Function, turns: sp.Expr) -> sp.Expr:
    """The node, with another number of turns where only their fractional part matters."""
    if isinstance(node, _WAVES):
        return node.func(2 * sp.pi * turns)
    if isinstance(node, sp.floor | sp.ceiling):
        return node.args[0] + node.func(turns) - turns
    return (turns - sp.floor(turns)) * (node.args[1] if isinstance(node, sp.Mod) else 1)


def _goes_round(term: sp.Expr, node: sp.Function) -> bool:
    """Whether a term of the turns grows without end in whole numbers, as n and √n do, but not 1/n."""
    symbols = term.free_symbols
    if not symbols or not all(isinstance(x, Discrete) for x in symbols):
        return False
    if not isinstance(node, _WAVES):  # what is true of ⌊√n⌋ or ⌊n/k⌋ is mostly so for whole numbers only
        return bool(term.is_polynomial(*symbols))
    with precision(200):
        near, far = (enclosure(term, dict.fromkeys(symbols, arb(k))) for k in (10**3, 10**9))
        return bool(abs(far) > abs(near) + 1)


class Phases:
    """The sides of a ≤ b with free phases. Each is the fractional part of one of the `units`."""

    def __init__(self, a: sp.Expr, b: sp.Expr) -> None:
        turns = {node: _turns(node) for node in sp.ordered(sp.Tuple(a, b).atoms(*_WAVES, *_STEPS))}
        # sin 2n and cos 3n have one phase, that of n.
        multiples: dict[sp.Expr, list[sp.Rational]] = defaultdict(list)
        for node, whole in turns.items():
            for c, term in (t.as_coeff_Mul() for t in sp.Add.make_args(whole) if _goes_round(t, node)):
                multiples[term].append(c)
        self.units: dict[Variable, sp.Expr] = {}
        #: For each variable, the value at which its phase has gone round once.
        self.periods: dict[Variable, int] = {}
        free: dict[sp.Expr, sp.Expr] = {}
        for term, factors in multiples.items():
            unit = abs(reduce(sp.gcd, factors))
            if not term.is_integer or unit.q > IN_FULL:  # the search meets every phase of a short period
                phase = (Discrete if term.is_integer else Counted)("phase")
                self.units[phase], self.periods[phase] = unit * term, unit.q if term.is_integer else 1
                free |= {c * term: c / unit * phase / self.periods[phase] for c in factors}
        freed = {node: sp.Add(*(free.get(t, t) for t in sp.Add.make_args(u))) for node, u in turns.items()}
        nodes = {node: _at_turns(node, u) for node, u in freed.items() if u != turns[node]}
        self.a, self.b = a.xreplace(nodes), b.xreplace(nodes)
        self.whole = list(sp.ordered(sp.Tuple(*self.units.values()).free_symbols))

    def regions(self, piece: Piece) -> Iterator[Piece]:
        """The piece with the phases, away from the small whole numbers, which the search tries in full."""
        ranges = [c for x, period in self.periods.items() for c in (nonnegative(x), positive(period - x))]
        wider = Piece((*piece.variables, *self.units), (*piece.where, *ranges))
        for x, side in product(self.whole, (1, -1)):
            yield from in_cases(wider.within(positive(side * x - IN_FULL)))

    def near(self, aim: Values, width: int) -> Values:
        """Values whose whole numbers lie about `width` further out, with phases close to those of the aim."""
        values = {x: value for x, value in aim.items() if x not in self.units}
        for x in self.whole:
            centre = values.pop(x) + (width if aim[x] > 0 else -width)
            lines = (
                linear(substitute(unit, values | {x: centre + x}) - aim[phase] / self.periods[phase], x)
                for phase, unit in self.units.items()
                if unit.has(x) and linear(unit, x)
            )
            misses = [line for line in lines if line]
            values[x] = centre + (_closest(misses, width) if misses else 0)
        return {x: values[x] for x in aim if x in values}


def _closest(lines: list[tuple[sp.Expr, sp.Expr]], width: int) -> int:
    """A step k, not much larger than `width`, for which each slope · k + start is nearly whole."""
    unit, size = 10 ** (2 * _MOST_DIGITS + 20), len(lines)
    # In so many steps, each phase can be brought to within width^(−1/size) of its aim.
    miss = int(unit // round(width ** (1 / size)))
    with precision(4 * unit.bit_length()):
        slopes, starts = (
            [int((enclosure(c, {}) * unit).mid().floor().unique_fmpz()) for c in part]
            for part in zip(*lines, strict=True)
        )
    turns = [[unit * (i == j) for j in range(size + 2)] for i in range(size)]
    basis = fmpz_mat([*turns, [*slopes, miss // width, 0], [*starts, 0, miss]]).lll().tolist()
    return next((int(k * last // miss // (miss // width)) for *_, k, last in basis if abs(last) == miss), 0)


def holds_at_every_phase(piece: Piece, tolerance: float) -> bool:
    """Whether the search finds no violation with the phases free. One at whole numbers raises `Violated`.

    The two sides are the end of the piece's point.
    """
    *_, a, b = piece.point
    phases = Phases(a, b)
    for region in phases.regions(piece):
        try:
            Margins(extent_of(region.variables, region.where), phases.a, phases.b, tolerance).search()
        except Violated as violation:
            margins = Margins(extent_of(piece.variables, piece.where), a, b, tolerance)
            for values in (phases.near(violation.values, width) for width in _WIDTHS):
                if margins.exact_margin(values) < 0:
                    raise Violated(values) from None
            return False
    return True

"""The Lebesgue–Stieltjes measure of a function F, with μ(a, b] = F(b) − F(a).

The line is cut into intervals on each of which F is one smooth formula. There μ has the density F′, and at
the upper end b of each it has an atom of size F(b) − F(b−).
"""

from collections.abc import Callable, Iterator
from typing import Any

import sympy as sp

from bayesmeasure.analysis import limit_cases
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import differ, formula, is_empty
from bayesmeasure.callables import noting
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.integration import mass_of
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.terms import Pieces, real_valued, required
from bayesmeasure.regions import (
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    between,
    facts_of,
    is_constant,
    nodes_in,
    nonnegative,
    positive,
    slices,
    smoothed,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Continuous, Counted, Numerical, Pending, Singular, substitute

#: What is 0 at the poles of each of these functions.
_POLES: dict[Any, Callable[[sp.Expr], sp.Expr]] = {
    sp.log: lambda u: u, sp.tan: sp.cos, sp.sec: sp.cos, sp.cot: sp.sin, sp.csc: sp.sin, sp.coth: lambda u: u,
    sp.acot: lambda u: u,
}  # fmt: skip
_FALLS = "F must never fall."


def Stieltjes(F: Callable[[Any], Any]) -> Measure:
    """The measure with μ(a, b] = F(b) − F(a).

    Parameters
    ----------
    F : callable
        A real function on the whole line that is right-continuous and never falls. It must be written as a
        formula, which may have cases and `floor`, since calling it at points would not show its jumps.

    Examples
    --------
    >>> bm.Stieltjes(lambda x: 0 if x < 0 else 1 - sp.exp(-x) / 2)
    1/2·Exponential(1) + 1/2·Dirac(0)
    """
    if isinstance(law := getattr(F, "__self__", None), Measure) and F.__name__ == "cdf":
        law.cdf(sp.oo)  # it refuses a measure that has no distribution function
        return law
    function, x = Function(F, "F"), Continuous("x")
    with noting() as taken:
        whole = function.number_at((x,)).replace(sp.frac, lambda u: u - sp.floor(u))
    whole = whole.replace(sp.Mod, lambda u, m: u - m * sp.floor(u / m))
    if any(node.has(x) and not _is_staircase(node, x) for node in whole.atoms(Numerical)):
        raise UndecidedError(
            "F has no formula, so its jumps cannot be found. Write it with operators, if, and the functions "
            "of math or SymPy. For a SciPy distribution, use as_measure."
        )
    reader = _Reader(whole, x, tuple(c for c in taken if not c.involves(x)), function.inexact)
    try:
        atoms = [atom for stretch in reader.stretches() for atom in reader.jumps(*stretch)]
    except Unsolved:
        raise UndecidedError("The points at which F changes its formula could not be found.") from None
    pieces = [*reader.slopes(), *atoms]
    return Measure._of(Pieces(pieces, 1, reader.conditions, function.inexact))


def _is_staircase(node: sp.Expr, x: sp.Expr) -> bool:
    """Whether it is an integral up to x against the Cantor measure, as ``Cantor().cdf(x)`` is."""
    if not isinstance(node, Pending) or len(node.cell) != 1:
        return False
    ((variable, low, high),) = node.cell
    return isinstance(variable, Singular) and high == x and not sp.Tuple(node.weight, node.factor, low).has(x)


def _as_piece(node: Pending, high: sp.Expr) -> Piece:
    ((variable, low, _),) = node.cell
    return Piece((variable,), between(low, variable, high), node.weight * node.factor, (variable,)).renamed()


def _with_exact_stairs(expr: sp.Expr) -> sp.Expr:
    """A value of F with the heights of its staircases worked out, so that equal ones cancel."""
    stairs = [
        node for node in expr.atoms(Pending) if [type(axis.variable) for axis in node.cell] == [Singular]
    ]
    return expr.xreplace({node: mass_of([_as_piece(node, node.cell[0].high)], facts_of()) for node in stairs})


def _one_step_down(gap: sp.Expr) -> sp.Expr:
    """A jump with Γ(a + 1, z) − a·Γ(a, z) as zᵃe⁻ᶻ, so that it is no difference of nearly equal terms."""
    nodes = gap.atoms(sp.uppergamma)
    steps = {
        upper: lower.args[0] * lower + lower.args[1] ** lower.args[0] * sp.exp(-lower.args[1])
        for upper in nodes
        for lower in nodes
        if upper.args == (lower.args[0] + 1, lower.args[1])
    }
    return sp.expand_mul(gap.xreplace(steps)) if steps else gap


class _Reader:
    """A formula for F in x, with what has been taken for granted so far about its other symbols."""

    def __init__(self, whole: sp.Expr, x: Continuous, conditions: Conjunction, inexact: bool) -> None:
        self.whole, self.x, self.conditions, self.inexact = whole, x, conditions, inexact

    @property
    def facts(self) -> Facts:
        return facts_of(self.conditions)

    def _require(self, piece: Piece, size: sp.Expr, complaint: str) -> None:
        self.conditions += required(piece, nonnegative(size), self.facts, complaint)

    def stretches(self) -> Iterator[tuple[Piece, sp.Expr, Any, Any]]:
        """Each interval, as the integers that index it, F's formula there, and its two ends."""
        y = Counted("x")  # under counting measure no point is dropped as null
        for piece in smoothed(Piece((y,), point=(substitute(self.whole, {self.x: y}), y)), self.facts):
            value, place = piece.point
            if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
                raise MeasureError("F must be a finite number at every point of the line.")
            if place != y:
                continue
            self._require_smooth(piece._replace(point=(y,)), value)
            rest = tuple(v for v in piece.variables if v != y)
            for where, low, high in slices(piece.where, y, self.facts):
                if low.value != high.value:
                    yield Piece(rest, where), substitute(value, {y: self.x}), low.value, high.value

    def _require_smooth(self, piece: Piece, value: sp.Expr) -> None:
        self.conditions += real_valued(piece, value, self.facts, "F")
        zeros = [node.base for node in value.atoms(sp.Pow) if node.exp.is_negative]
        zeros += [_POLES[node.func](*node.args) for node in value.atoms(*_POLES)]
        for gap in (gap for gap in zeros if gap.has(*piece.point)):
            if 0 in self.facts.given(*piece.where).signs(gap):
                sides = (is_empty(piece.within(nonnegative(c * gap)), self.facts) for c in (1, -1))
                if all(side.status == "refuted" for side in sides):
                    raise MeasureError(
                        f"F must be finite on the whole line, but {formula(gap, True)} can be 0."
                    )

    def jumps(self, index: Piece, value: sp.Expr, low: sp.Expr, high: sp.Expr) -> Iterator[Piece]:
        """The atoms at the upper end of a stretch. At the lower end F must be continuous from the right."""
        for end, side in ((low, 1), (high, -1)):
            for limit, where in () if end.is_infinite else self._limits(value, end, side, index):
                there = substitute(self.whole, {self.x: end})
                if limit.is_infinite:
                    raise MeasureError(f"F must be finite, but it has no bound near {formula(end, True)}.")
                for part in smoothed(index.within(*where)._replace(point=(there, limit, end)), self.facts):
                    yield from self._jump(part, side)

    def _jump(self, part: Piece, side: int) -> Iterator[Piece]:
        there, limit, end = part.point
        known = self.facts.given(*part.where)
        for value, where in branches(there, there.free_symbols, known):
            size, piece = (
                tidy(_one_step_down(_with_exact_stairs(value - limit)), known.given(*where)),
                part.within(*where)._replace(point=(end,)),
            )
            # Decimals that meet but for rounding, as 0.1 + 0.2 and 0.3 may, are meant to meet.
            if size == 0 or (self.inexact and is_constant(size) and not differ(value, limit, True)):
                continue
            self._require(piece, size, _FALLS if side < 0 else "F must be continuous from the right.")
            if side > 0:
                self._require(piece, -size, _FALLS)
            else:
                for j in piece.variables:  # an atom at j + 1 is better written at j
                    if (shift := piece.point[0] - j).is_Integer:
                        piece, size = piece.at({j: j - shift}, j), substitute(size, {j: j - shift})
                yield from smoothed(piece.times(size).within(positive(size)), self.facts)

    def _limits(self, value: sp.Expr, end: sp.Expr, side: int, index: Piece) -> list[Any]:
        plain = substitute(value, {self.x: end})
        if not plain.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds):
            return [(plain, ())]
        return limit_cases(value, self.x, end, side, self.facts.given(*index.where))

    def slopes(self) -> Iterator[Piece]:
        """F′ times Lebesgue measure, and the part that any Cantor function in F stands for."""
        x = self.x
        cases = []
        for value, where in branches(self.whole, {x}, self.facts):
            steps = {node: sp.Dummy(real=True) for node in nodes_in([value], (sp.floor, sp.ceiling), {x})}
            for node in (node for node in value.atoms(Pending) if node.has(x)):
                steps[node] = sp.Dummy(real=True)
                rise = value.xreplace({node: steps[node]}).diff(steps[node]).xreplace({steps[node]: node})
                if rise.has(x):
                    raise UndecidedError(
                        "F may hold a Cantor function only as a term with a constant factor."
                    )
                piece = _as_piece(node, sp.oo)
                piece = piece.within(*where).times(rise).at({x: piece.point[0]})
                self._require(piece._replace(weight=sp.S.One), piece.weight, _FALLS)
                yield piece
            slope = value.xreplace(steps).diff(x).xreplace({dummy: node for node, dummy in steps.items()})
            cases.append((tidy(slope, self.facts.given(*where)), where))
        if len({slope for slope, _ in cases}) == 1:  # the cases differ in their steps alone
            cases = [(cases[0][0], ())]
        for slope, where in cases:
            for piece in smoothed(Piece((x,), where, slope, (x,)), self.facts):
                if (weight := tidy(piece.weight, self.facts.given(*piece.where))) != 0:
                    self._require(piece._replace(weight=sp.S.One), weight, _FALLS)
                    yield piece._replace(weight=weight)

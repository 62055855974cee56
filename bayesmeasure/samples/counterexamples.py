"""A search for samples, of any length, on which a condition fails.

Inequalities are tightest on samples with few distinct values, and the statistics of those take no longer
for a length of 10¹² than for 3. A continuous value is a small ball inside the support. So a condition that
is false in ball arithmetic is false on an event of positive probability.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, pairwise
from random import Random
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from bayesmeasure.answers import approximate
from bayesmeasure.core import UndecidedError, allowance
from bayesmeasure.measures.operations import images, multiplied
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import Constraint, Piece, positive
from bayesmeasure.samples.design import Design, Plate
from bayesmeasure.samples.summary import implied
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Entry,
    Held,
    Label,
    Numerical,
    Prod,
    Ranged,
    Total,
    Value,
    ball_from,
    new_index,
    outermost,
    precision,
)
from bayesmeasure.symbolic.programs import NAN, Program, Step, at_points, ball_of

#: Every search tries these sizes, and others near the constants of the claim.
_SIZES = (1, 2, 3, 4, 5, 7, 10, 16, 40, 100, 10**3, 10**4, 10**6, 10**9, 10**12, 10**40)
_SAMPLES_OF_A_SIZE, _TRIES, _MOST_STEPS = 40, 30, 1e6
#: Terms that change with their index are taken one by one, up to this many.
_MOST_TERMS = 128
_BITS, _RADIUS = 600, 1e-120


class _Runs(NamedTuple):
    """A vector whose entries are alike from one cut to the next. Each run is a function of the index."""

    cuts: list[int]
    runs: list[Callable[[int], Value]]
    is_iid: bool

    def entry(self, index: Value) -> Value:
        if not (index.is_integer() and index >= 0):
            return NAN
        return self.runs[bisect_right(self.cuts, i := _whole(index))](i)


def _whole(x: Value) -> int:
    return int(x.unique_fmpz())


def _on_runs(node: sp.Basic) -> Step:
    """The arithmetic of balls, in which the symbol of a vector has some `_Runs` as its value."""
    if isinstance(node, Entry):
        return _Runs.entry, node.args
    if isinstance(node, Label):  # it is only ever compared, so any number of its own will do
        return lambda: arb(int.from_bytes(repr(node.value).encode())), ()
    if isinstance(node, Numerical):
        constant = NAN if node.free_symbols else ball_from(approximate(node))
        return lambda: constant, ()
    if not isinstance(node, Ranged):
        return at_points(node)
    term = node.at(j := new_index())
    moving = [e for e in outermost(term, Entry) if e.index.has(j) and not (e.index - j).has(j)]
    is_alike = not term.xreplace({e: sp.Dummy() for e in moving}).has(j)
    symbols = list(sp.ordered(term.free_symbols - {j}))
    at_index = Program([term], [j, *symbols], _on_runs)
    ends = [node.low, node.high, getattr(node, "rank", sp.S.One), *(e.index - j for e in moving)]
    bases = [symbols.index(e.base) for e in moving]

    def value(*given: Any) -> Value:
        if not all(x.is_integer() for x in given[: len(ends)]):
            return NAN
        low, high, rank, *shifts = map(_whole, given[: len(ends)])
        outer = given[len(ends) :]
        vectors = [outer[place] for place in bases]
        if is_alike and all(vector.is_iid for vector in vectors):
            cuts = {cut - shift for v, shift in zip(vectors, shifts, strict=True) for cut in v.cuts}
        elif high - low <= _MOST_TERMS:
            cuts = set(range(low, high))
        else:
            return NAN
        starts = sorted({low, high} | {cut for cut in cuts if low < cut < high}) if low < high else []
        return _statistic(node, [(at_index(arb(a), *outer)[0], b - a) for a, b in pairwise(starts)], rank)

    return value, [*ends, *symbols]


def _statistic(node: Ranged, terms: list[tuple[Value, int]], rank: int) -> Value:
    """The sum, the product or an order statistic of some terms, each of which is repeated."""
    if isinstance(node, Total):
        return sum((x * times for x, times in terms), arb(0))
    if isinstance(node, Prod):
        return math.prod((x**times for x, times in terms), start=arb(1))
    if not all(x.is_finite() for x, _ in terms) or not 0 < rank <= sum(times for _, times in terms):
        return NAN

    def among(end: Callable[[Value], Value]) -> Value:
        values, counts = zip(*sorted((end(x), times) for x, times in terms), strict=True)
        return values[bisect_right(list(accumulate(counts)), rank - 1)]

    low, high = among(arb.lower), among(arb.upper)
    return low if low == high else low.union(high)


def _all_of(constraints: Sequence[Constraint]) -> sp.Basic:
    return sp.And(*(c.condition() for c in constraints), evaluate=False)


class _Support:
    """The points near which a measure has mass, given the values of some `symbols`."""

    def __init__(self, form: Form, symbols: Sequence[sp.Symbol]) -> None:
        kinds = Continuous | Discrete  # a ball is no neighbourhood for the others
        self.pieces = [p for p in form.pieces if all(isinstance(x, kinds) for x in p.variables)]
        self.programs = {p: self._program(p, symbols) for p in self.pieces}

    @staticmethod
    def _program(piece: Piece, symbols: Sequence[sp.Symbol]) -> Program:
        inside = _all_of([*piece.where, positive(piece.weight)])
        return Program([inside, *piece.point], [*piece.variables, *symbols], _on_runs)

    def point(self, piece: Piece, values: Sequence[Value]) -> list[Value] | None:
        """The point of a piece at values of its variables and of the symbols, if that is in the support."""
        is_inside, *point = self.programs[piece](*values)
        return point if is_inside else None


class Search:
    """The search for one condition. `trials` counts the samples that it was tried on."""

    def __init__(self, design: Design, condition: sp.Basic) -> None:
        taken = design.conditions + design.where + implied(design, condition)
        everything = sp.Tuple(condition, *(c.expr for c in taken)).free_symbols | design.parameters
        self.condition, self.parameters = condition, list(sp.ordered(everything - design.own))
        self.plates = {base: plate for base, plate in design.plates.items() if condition.has(base)}
        needed = sp.Tuple(condition, *(c.expr for c in taken)).free_symbols
        needed = needed.union(*(plate.power.parameters for plate in self.plates.values()))
        places = [i for i, x in enumerate(design.symbols) if x in needed]
        head = images.marginal(design.head, places) if places else multiplied([])
        scalars = [*self.parameters, *(design.symbols[i] for i in places)]
        lengths = [sp.S.Zero if p.length is sp.oo else p.length for p in self.plates.values()]
        self.setting = Program([_all_of(taken), *lengths], scalars, _on_runs)
        self.claim = Program([condition], [*scalars, *self.plates], _on_runs)
        self.head, j = _Support(head, self.parameters), new_index()
        self.rows = {base: _Support(plate.row(j), [j, *scalars]) for base, plate in self.plates.items()}
        pieces = [piece for support in (self.head, *self.rows.values()) for piece in support.pieces]
        #: The numbers in the claim, and those at which a support may end.
        self.marks: list[Fraction | int] = [
            0,
            1,
            *numbers_in(condition, *(c.expr for p in pieces for c in p.where)),
        ]
        self.rng, self.trials = Random(0), 0

    def counterexample(self) -> dict[sp.Symbol, sp.Expr] | None:
        """Values of the user's symbols at which the condition fails with positive probability."""
        scales = scales_in(self.condition)
        named = {size for c in scales for size in (c - 1, c, c + 1, 2 * c, c * c + 1, 2 ** min(2 * c, 200))}
        sizes = sorted(named.union(_SIZES))
        with suppress(UndecidedError), allowance(_MOST_STEPS), precision(_BITS):
            for k in range(1, len(sizes) + 1):
                for _ in range(_SAMPLES_OF_A_SIZE):
                    values = {x: self._parameter(x, sizes[:k]) for x in self.parameters}
                    is_declared = all(sp.check_assumptions(value, x) for x, value in values.items())
                    if is_declared and self._fails(list(map(ball_of, values.values())), sizes[k - 1]):
                        return values
        return None

    def _number(self, is_whole: bool, near: Sequence[Fraction | int]) -> Fraction:
        """A number on any scale, at or beside a mark."""
        rng = self.rng
        mark = rng.choice([0, rng.choice(self.marks), rng.choice(near) if near else 0])
        step = rng.randint(-9, 9) * Fraction(10) ** rng.choice((-9, -4, -2, -1, -1, -1, 0, 0, 1, 3, 9))
        return Fraction(round(mark + step) if is_whole else mark + step)

    def _parameter(self, x: sp.Symbol, sizes: Sequence[int]) -> sp.Rational:
        """A value of the sign that the symbol declares. Mostly, a count is the last of the sizes."""
        if x.is_integer and x.is_nonnegative:
            return sp.Integer(sizes[-1] if self.rng.random() < 0.7 else self.rng.choice(sizes))
        value = sp.Rational(self._number(bool(x.is_integer), ()))
        return abs(value) if x.is_nonnegative else -abs(value) if x.is_nonpositive else value

    def _drawn(
        self, support: _Support, near: Sequence[Fraction | int]
    ) -> Iterator[tuple[Piece, list[Value]]]:
        """Pieces with values for their variables, which may lie outside."""
        for _ in range(_TRIES if support.pieces else 0):
            piece = self.rng.choice(support.pieces)
            numbers = [(ball_of(self._number(x.is_integer, near)), x.is_integer) for x in piece.variables]
            yield piece, [x if is_whole else x + arb(0, _RADIUS) for x, is_whole in numbers]

    def _run(self, row: _Support, start: int, scalars: list[Value]) -> Callable[[int], Value] | None:
        """Entries that take one value from some index on, or NaN where they cannot. None if none is found."""
        near = [Fraction(float(x)) for x in scalars if abs(x) < 1e300]
        for piece, values in self._drawn(row, near):
            if row.point(piece, [*values, arb(start), *scalars]):
                return lambda i: (row.point(piece, [*values, arb(i), *scalars]) or [NAN])[0]
        return None

    def _vector(self, plate: Plate, row: _Support, length: int, scalars: list[Value]) -> _Runs | None:
        rng = self.rng
        places = (1, 2, length // 2, length - 1, math.isqrt(length), length * rng.randint(1, 99) // 100)
        cuts = sorted(set(rng.choices(places, k=rng.randint(0, 3))))
        runs = [run for start in (0, *cuts) if (run := self._run(row, start, scalars))]
        return _Runs(cuts, runs, plate.is_iid) if len(runs) > len(cuts) else None

    def _fails(self, parameters: list[Value], size: int) -> bool:
        """Whether the condition is false on one sample. A random length is often about `size`."""
        points = (self.head.point(p, [*values, *parameters]) for p, values in self._drawn(self.head, [size]))
        if (point := next((point for point in points if point is not None), None)) is None:
            return False
        is_valid, *lengths = self.setting(*(scalars := [*parameters, *point]))
        if not (is_valid and all(length.is_integer() for length in lengths)):
            return False
        vectors = [
            self._vector(plate, self.rows[base], _whole(length) or size, scalars)
            for (base, plate), length in zip(self.plates.items(), lengths, strict=True)
        ]
        if None in vectors:
            return False
        (holds,) = self.claim(*scalars, *vectors)
        self.trials += 1
        return holds is False


def scales_in(*exprs: sp.Basic) -> set[int]:
    """How far from 1 the constants of some formulas are, as whole factors."""
    return {math.ceil(max(c, 1 / c)) for c in numbers_in(*exprs) if c > 0}


def numbers_in(*exprs: sp.Basic) -> list[Fraction]:
    """The constants of some formulas, also inside their sums, with both signs."""
    found: set[Fraction] = set()
    for expr in exprs:
        found |= {Fraction(c.p, c.q) for c in expr.atoms(sp.Rational)} | {c.value for c in expr.atoms(Held)}
        found.update(numbers_in(*(node.at(new_index()) for node in outermost(expr, Ranged))))
    return sorted({side * c for c in found for side in (1, -1)} - {0})

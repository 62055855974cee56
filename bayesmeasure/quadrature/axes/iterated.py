"""Fubini's theorem: ∫∫ g(x) h(x, y) k(x, z) = ∫ g(x) (∫ h(x, y) dy) (∫ k(x, z) dz) dx.

Each inner integral is taken at all the outer nodes at once, and those that share no variable are taken apart.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from bayesmeasure.core import OPERATIONS, spent
from bayesmeasure.quadrature.axes.cantor import cantor_function, cantor_terms
from bayesmeasure.quadrature.axes.features import SIDE, Trail, sightings
from bayesmeasure.quadrature.axes.inversion import invert
from bayesmeasure.quadrature.axes.line import Guide, Line, Plan, fit
from bayesmeasure.quadrature.axes.survey import Function
from bayesmeasure.quadrature.cells import independent, nesting
from bayesmeasure.quadrature.effort import COSTLY
from bayesmeasure.quadrature.formulas.arithmetic import (
    EPS,
    Coordinate,
    Formula,
    Frame,
    Logged,
    Node,
    Points,
    count,
    distinct,
    flattened,
    select,
)
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.factors import factors as factors_of
from bayesmeasure.quadrature.formulas.integrand import Integrand, Values, black_boxes, is_cantor_mass
from bayesmeasure.quadrature.formulas.landmarks import Landmarks
from bayesmeasure.quadrature.formulas.smoothness import has_periodic_peaks, has_smooth_terms
from bayesmeasure.symbolic import Axis, Continuous, Discrete, Opaque, Pending, Singular

#: The relative error sought in each panel, by the number of nested integrals.
TOLERANCES = {1: 1e-12, 2: 1e-9, 3: 3e-8}
#: The panels of equal mass under a black box, by the number of nested integrals. Their nodes are at most
#: 1/13 of a panel apart, which is under 10⁻⁵ of the mass on the line, and 1/150 along each axis of the plane.
STRATA = {1: 8_000, 2: 12, 3: 1}
#: A black box that costs more than this for one point gets fewer of them.
_AFFORDABLE = 2500


class Iterated:
    """The integral of a product over some axes, as a function of the outer variables of the compiler."""

    def __init__(
        self,
        factors: Sequence[sp.Expr],
        axes: Sequence[Axis],
        compile: Compiler,
        depth: int,
        alone: bool = True,
    ) -> None:
        self.axis, self.compile, x = axes[0], compile, axes[0].variable
        self.factors, self.axes, self.depth = factors, axes, depth
        own, groups = independent(factors, axes[1:])
        self.own = Integrand(own, compile)
        self.inner = [Iterated(*group, compile, depth, False) for group in groups]
        self.low, self.high = compile(self.axis.low), compile(self.axis.high)
        outer = set(compile.variables) - {axis.variable for axis in axes}
        #: The outer variables that the integral depends on.
        self.outer = outer & sp.Tuple(*factors, *(end for axis in axes for end in axis[1:])).free_symbols
        bounds = [end for axis in axes[1:] for end in axis[1:]]
        self.landmarks = Landmarks([*factors, *bounds], x, outer, compile)
        kinks = sum(
            len(form.rows.columns[0]) for form, _ in self.landmarks.finders if form.hard and form.rows
        )
        #: So many outer points at a time keep the panels within some tens of megabytes.
        self.rows_at_once = max(2, 40_000 // (40 + min(kinks, 20_000)))
        #: More places to take as anchors.
        self.hints: list[float] = []
        #: More places at which panels are to end.
        self.cuts = np.empty(0)
        #: For the inner axis of a black box in the plane, where its narrow features have been seen.
        self.trail: Trail | None = None
        cost = self.own.cost + sum(200 * inner.plan.cost for inner in self.inner)
        nested = not alone or (depth > 1 and bool(self.inner))
        tolerance = TOLERANCES[min(max(depth, 1), 3)] * (1 if self.inner or depth < 2 else 0.3)
        boxes = black_boxes(sp.Tuple(*factors, *bounds))
        strata = STRATA[min(max(depth, 1 + nested), 3)]
        self.plan: Plan = Plan(
            tolerance,
            cost,
            nested,
            opaque=any(x in box.free_symbols for box in boxes),
            strata=strata,
            direct=not (self.inner or sp.Tuple(*own).has(Pending, Opaque)),
            periodic=has_periodic_peaks(factors, x),
        )
        if isinstance(x, Discrete):
            limits = [end for axis in axes[1:] if isinstance(axis.variable, Discrete) for end in axis[1:]]
            smooth = has_smooth_terms([*factors, *bounds], x) and not sp.Tuple(*limits).has(x)
            self.plan = self.plan._replace(reach=48 if smooth else 200 if nested else 2048, smooth=smooth)

    def function(self, outer: Points) -> Function:
        """What is integrated along the first axis."""

        def f(row: np.ndarray, x: Coordinate) -> Values:
            points = select(outer, row) | {self.axis.variable: x}
            values = self.own(points)
            for inner in self.inner:
                live = np.flatnonzero(values.log > -np.inf)
                if live.size:
                    product = inner(select(points, live)).times(values(live))
                    for part, found in zip(values, product, strict=True):
                        part[live] = found
            return values

        return f

    def bounds(self, outer: Points) -> tuple[np.ndarray, np.ndarray]:
        frame, n = Frame(outer), count(outer)
        return np.full(n, self.low.value(frame)), np.full(n, self.high.value(frame))

    def fit(self, outer: Points, plan: Plan | None = None) -> Line:
        """The rule along the first axis, at each outer point."""
        plan, f, (low, high) = plan or self.plan, self.function(outer), self.bounds(outer)
        if isinstance(self.axis.variable, Singular):
            return Line(plan, np.empty((len(low), 0)), cantor_terms(f, low, high, plan.tolerance))
        # A bound that moves is rounded on the scale of the whole range: a mark that near is the bound itself.
        slack = 32 * EPS * np.nan_to_num(np.abs([low, high]), posinf=0).max(axis=0)
        start, end = (slack * bool(bound.free_symbols) for bound in self.axis[1:])
        marks = self.landmarks(outer, low + start, high - end, plan.probes)
        if self.hints:
            marks = marks._replace(named=np.hstack([marks.named, np.tile(self.hints, (len(low), 1))]))
        if not plan.opaque:
            return fit(f, low, high, marks, plan, cuts=self.cuts)
        if not outer and self.inner:
            self._scout()
        plan = plan if plan.nested or plan.reach else self._afforded(f, low, high, plan)
        # The rule follows a weight's own mass anyway, so that takes few panels, unless nothing else has any.
        guides: list[Guide] = []
        for measure in self._measures:
            if guide := measure.guide(outer, plan.strata // 50 if guides else plan.strata):
                guides.append(guide)
        if len(guides) > 1:
            guides[0] = guides[0]._replace(
                anchors=np.hstack([g.anchors for g in guides]), cuts=np.hstack([g.cuts for g in guides])
            )
        x = next(iter(outer.values())).value if self.trail and outer else None
        cuts = self.cuts if x is None or self.trail is None else self.trail.expected(x)
        line = fit(f, low, high, marks, plan, guides[0] if guides else None, cuts)
        if x is not None and self.trail is not None and line.panels is not None:
            row, places = line.panels.coordinates(line.panels.jumps()[0], np.ones(1))
            self.trail.learn(x, row, places.value)
        return line

    @staticmethod
    def _afforded(f: Function, low: np.ndarray, high: np.ndarray, plan: Plan) -> Plan:
        """The plan, with fewer panels if the black box spends much of the budget on questions of its own."""
        length, before = min(high[0] - low[0], 1), spent()
        start = min(max(0.0, low[0]), high[0] - length)
        f(np.zeros(8, dtype=int), Coordinate(np.linspace(0.1, 0.9, 8) * length, np.full(8, start)))
        cost = max(plan.cost, (spent() - before) * OPERATIONS / 8)
        return plan._replace(strata=max(2, int(plan.strata * min(1, _AFFORDABLE / cost) ** 1.3)))

    def _scout(self) -> None:
        """In the plane, sample the black box by mass, and lead both rules to what stands out."""
        inner, variables = self.inner[0], [axis.variable for axis in self.axes]
        plane = len(variables) == 2 and all(isinstance(x, Continuous) for x in variables)
        if (
            not (plane and inner.plan.opaque and inner.outer and self._measures)
            or inner.trail
            or inner.own.cost > COSTLY
        ):
            return
        if (across := self._measures[0].guide({}, SIDE)) is None:
            return
        x = np.sort(across.cuts[0])
        if (along := inner._measures[0].guide({variables[0]: Coordinate(x)}, SIDE)) is None:
            return
        boxes = Integrand([part for part in inner.factors if black_boxes(part)], self.compile)

        def box(*place: np.ndarray) -> np.ndarray:
            log, sign, _ = boxes(dict(zip(variables, map(Coordinate, place), strict=True)))
            return sign * np.exp(log)

        seen = sightings(box, x, np.sort(along.cuts))
        inner.trail, self.cuts = Trail(seen), seen[: STRATA[2], 0]
        if len(seen):  # to learn where the middle of each lies
            inner.fit({variables[0]: Coordinate(seen[:, 0])})

    @cached_property
    def _measures(self) -> list["Iterated"]:
        """What a black box is integrated against: the factors with a formula, alone and with the weights."""
        if black_boxes(sp.Tuple(*(end for axis in self.axes for end in axis[1:]))):
            return []
        formulas = [part for part in self.factors if not black_boxes(part)]
        weights = [
            part for part in self.factors if all(box.is_extended_nonnegative for box in black_boxes(part))
        ]
        lone = not self.plan.nested and self.plan.reach is None and len(weights) > len(formulas)
        found = []
        for parts in [formulas, weights] if lone else [formulas]:
            tied, axes = independent(parts, self.axes)[1][0]
            found.append(measure := Iterated(tied, axes, self.compile, self.depth, not self.plan.nested))
            measure.plan = measure.plan._replace(tolerance=1e-6)
            measure._measures = []
        return found

    def guide(self, outer: Points, strata: int) -> Guide | None:
        """This integrand as the measure under a black box, if its mass is finite."""
        line, rows = self.fit(outer), count(outer)
        mass = line.total().log
        if not np.all(mass < np.inf) or not (live := np.flatnonzero(mass > -np.inf)).size:
            return None
        cuts = np.empty((rows, 0))
        if self.plan.reach is None and strata > 1:
            # In the tails, mass thins out within a panel, so these get smaller shares.
            tails = 0.5 ** np.arange(1, 3 if self.plan.nested else 8) / strata
            shares = np.concatenate([tails, np.arange(1, strata) / strata, 1 - tails])
            cuts = np.full((rows, len(shares)), np.nan)
            found = invert(line, np.repeat(live, len(shares)), np.tile(shares, len(live)))
            cuts[live] = found.value.reshape(len(live), -1)
        return Guide(self.function(outer), line.anchors, cuts)

    def batches(self, outer: Points, n: int) -> Iterator[tuple[Points, np.ndarray, np.ndarray]]:
        """Of n outer points, those that agree in the variables that matter here share one rule.

        Each batch has some distinct points, the positions of all that equal them, and which each equals.
        """
        needed = {x: outer[x] for x in self.compile.variables if x in self.outer}
        first, which = distinct(needed, n)
        for start in range(0, len(first), step := self.rows_at_once):
            members = np.flatnonzero((which >= start) & (which < start + step))
            yield select(needed, first[start : start + step]), members, which[members] - start

    def __call__(self, outer: Points) -> Values:
        values = np.empty((3, count(outer)))
        for points, members, row in self.batches(outer, count(outer)):
            values[:, members] = self._integral(points)(row)
        return Values(*values)

    def _integral(self, outer: Points) -> Values:
        values = self.fit(outer).total()
        if not sp.Tuple(*self.axis[1:]).free_symbols:
            return values
        # A bound past the range of floats, or too close to the other, leaves the integral unknown.
        (low, high), frame = self.bounds(outer), Frame(outer)
        lost = np.isnan(low) | np.isnan(high)
        for end, value in ((self.low, low), (self.high, high)):
            lost |= np.isinf(value) & (end.log(frame)[1] < np.inf)
        if self.plan.reach is None and not (self.axis.low.is_infinite or self.axis.high.is_infinite):
            sign, length = self.compile(self.axis.high - self.axis.low).log(frame)
            blur = np.where(length > -np.inf, EPS * np.maximum(np.abs(low), np.abs(high)) / (high - low), 0)
            lost |= (sign > 0) & (length > -np.inf) & ~((blur < 1e-3) & (length > -690))
            values = values._replace(noise=values.noise + np.abs(np.nan_to_num(blur)))
        return values._replace(log=np.where(lost, np.nan, values.log))


def inner_integral(compile: Compiler, expr: Pending) -> Node:
    """An integral inside a formula, which depends on its variables or data."""
    if is_cantor_mass(expr):
        scale, low, high = map(compile, (expr.weight * expr.factor, *expr.cell[0][1:]))

        def mass(frame: Frame) -> np.ndarray:
            a, b = low.value(frame), high.value(frame)
            # By symmetry an upper tail is a lower one, which keeps its digits.
            a, b = np.where(a > 0.5, 1 - b, a), np.where(a > 0.5, 1 - a, b)
            return scale.value(frame) * np.maximum(cantor_function(b) - cantor_function(a), 0)

        return Formula(mass)
    outer = sorted(expr.free_symbols - set(compile.variables), key=str)
    inner = Compiler((*outer, *compile.variables, *(axis.variable for axis in expr.cell)))
    fixed, groups = independent(factors_of(expr.weight) + factors_of(expr.factor), expr.cell)
    own, parts = (
        Integrand(fixed, inner),
        [Iterated(*g, inner, nesting(*g) + (len(expr.free_symbols) > 1), alone=False) for g in groups],
    )

    def log(frame: Frame) -> Logged:
        needed = {symbol: frame.points[symbol] for symbol in expr.free_symbols}
        shape = Frame(needed).shape
        points = flattened(needed, shape)
        values = own(points)
        for part in parts:
            values = values.times(part(points))
        size, ratio, noise = values.reshape(*shape)
        frame.errors[node] = np.nan_to_num(noise / np.abs(ratio), posinf=1e300)
        return np.sign(ratio), size + np.log(np.abs(ratio))

    node = Formula(log=log)
    return node

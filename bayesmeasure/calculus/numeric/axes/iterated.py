"""Fubini's theorem: ∫∫ g(x) h(x, y) k(x, z) = ∫ g(x) (∫ h(x, y) dy) (∫ k(x, z) dz) dx.

Each inner integral is taken at all the outer nodes at once, and those that share no variable are taken apart.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import sympy as sp

from bayesmeasure.calculus.nodes import Axis, Discrete, Opaque, Pending, Singular
from bayesmeasure.calculus.numeric.axes.cantor import cantor_terms
from bayesmeasure.calculus.numeric.axes.line import Line, Plan, fit
from bayesmeasure.calculus.numeric.axes.survey import Function
from bayesmeasure.calculus.numeric.cells import independent, nesting
from bayesmeasure.calculus.numeric.effort import scrutiny
from bayesmeasure.calculus.numeric.formulas.arithmetic import (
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
from bayesmeasure.calculus.numeric.formulas.compiler import Compiler
from bayesmeasure.calculus.numeric.formulas.factors import factors as factors_of
from bayesmeasure.calculus.numeric.formulas.integrand import Integrand, Values
from bayesmeasure.calculus.numeric.formulas.landmarks import Landmarks
from bayesmeasure.calculus.numeric.formulas.smoothness import has_periodic_peaks, has_smooth_terms

#: The relative error sought in each panel, by the number of nested integrals.
TOLERANCES = {1: 1e-12, 2: 1e-9, 3: 3e-8}


def _probe(f: Function, low: float, high: float, n: int) -> None:
    """Evaluate f at n ordinary places."""
    start = min(max(0.0, low), high - min(high - low, 1))
    f(np.zeros(n, dtype=int), Coordinate(np.linspace(0.1, 0.9, n) * min(high - low, 1), np.full(n, start)))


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
        cost = self.own.cost + sum(200 * inner.plan.cost for inner in self.inner)
        nested = not alone or (depth > 1 and bool(self.inner))
        tolerance = TOLERANCES[min(max(depth, 1), 3)] * (1 if self.inner or depth < 2 else 0.3)
        self.plan: Plan = Plan(
            tolerance,
            cost,
            nested,
            opaque=self.own.opaque or any(inner.plan.opaque for inner in self.inner),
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
        if plan.opaque and not plan.nested and len(low) == 1 and not self.inner:
            if plan.reach is None:
                plan = plan._replace(scrutiny=scrutiny(partial(_probe, f, low[0], high[0])))
            if (known := self.own.known) is not None:
                plan = plan._replace(known=lambda row, x: known(select(outer, row) | {self.axis.variable: x}))
        if self.hints:
            marks = marks._replace(named=np.hstack([marks.named, np.tile(self.hints, (len(low), 1))]))
        return fit(f, low, high, marks, plan)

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

"""A weight on a cell, with the rules that have been fitted to it."""

from functools import cached_property, lru_cache

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.axes.iterated import Iterated
from bayesmeasure.quadrature.axes.line import Line
from bayesmeasure.quadrature.cells import Cell, nesting
from bayesmeasure.quadrature.effort import COSTLY
from bayesmeasure.quadrature.formulas.arithmetic import Points
from bayesmeasure.quadrature.formulas.compiler import Compiler, constant
from bayesmeasure.quadrature.formulas.factors import factors, untied
from bayesmeasure.quadrature.formulas.integrand import Integrand, rows_of_data
from bayesmeasure.quadrature.formulas.smoothness import holds_mixture, is_mixture, is_smooth, may_have_poles
from bayesmeasure.quadrature.peaks.cubature import Cubature
from bayesmeasure.quadrature.peaks.landscape import Landscape
from bayesmeasure.quadrature.peaks.quasirandom import QuasiRandom
from bayesmeasure.quadrature.substitutions import Origin, recentred, recentred_cell
from bayesmeasure.quadrature.totals import UNIT, Total
from bayesmeasure.regions import is_constant
from bayesmeasure.symbolic import Axis, Continuous, Discrete, Numerical, Singular, evaluate, times

#: The most peaks that become anchors: in one variable, and in several.
_MOST_PEAKS = (1000, 100)
#: A rule that errs by more than this is worth fitting again about a new origin.
GOOD = 3e-11


def constant_and_rest(expr: sp.Expr) -> tuple[Total, list[sp.Expr]]:
    """The factors with a closed form and no variable, multiplied out, and the others."""
    fixed: list[sp.Expr] = []
    rest: list[sp.Expr] = []
    for factor in factors(expr):
        (rest if factor.free_symbols or factor.has(Numerical) else fixed).append(factor)
    return Total.around(evaluate(sp.Mul(*fixed, evaluate=False), bits=64)) if fixed else UNIT, rest


class Fit:
    """The variables are measured from the `origin`; `weight` and `cell` are written in those terms.

    A weight that is a polynomial times that of another fit is `like` it: the same bounds serve for both.
    """

    def __init__(
        self, weight: sp.Expr, cell: Cell, origin: Origin | None = None, like: "Fit | None" = None
    ) -> None:
        self.like = like
        self.original, self.origin = (weight, cell), origin or {}
        self.weight = recentred(weight, self.origin)
        self.cell = recentred_cell(cell, self.origin) if origin else cell
        self.variables = tuple(axis.variable for axis in cell)
        self.compile = Compiler(self.variables)
        self.constant, self.factors = constant_and_rest(self.weight)
        if len(cell) > 1 and (switches := {x for x in self.variables if isinstance(x, Discrete)}):
            self.factors = [part for factor in self.factors for part in untied(factor, switches)]

    @cached_property
    def integrand(self) -> Integrand:
        return Integrand(self.factors, self.compile)

    @cached_property
    def depth(self) -> int:
        return nesting(self.factors, self.cell)

    @cached_property
    def iterated(self) -> Iterated:
        return Iterated(self.factors, self.cell, self.compile, self.depth)

    @cached_property
    def line(self) -> Line:
        """The rule along the first axis, with the others integrated out."""
        plan = self.iterated.plan
        if self.continuous and self.landscape.may_hide_modes and not plan.opaque:
            self._point_out_peaks()
        if plan.reach is None or plan.opaque:
            return self.iterated.fit({})
        low, high = self.iterated.bounds({})
        if (high - low)[0] * plan.cost < (1e9 if rows_of_data(self.weight) and len(self.cell) == 1 else 3e5):
            plan = plan._replace(reach=max(plan.reach, int((high - low)[0])))
        # Where the terms are irregular, more of them are taken one by one.
        tried: list[tuple[float, Line]] = []
        while True:
            line = self.iterated.fit({}, plan)
            total, reach = Total.of(line.total()), 20 * plan.reach  # type: ignore[operator]
            if line.panels is None or (total.size and total.error < 30 * max(plan.tolerance, rounding(line))):
                return line
            tried.append((total.error if total.size else np.inf, line))
            in_vain = (
                self.iterated.plan.smooth and len(tried) > 2 and total.size and total.error > tried[-2][0] / 2
            )
            # In a vast finite range, terms near the ends cannot make up for an irregular middle.
            in_vain = in_vain or (
                total.size and total.error > 1e-2 and 1e10 < (high - low)[0] < np.inf and len(tried) > 1
            )
            if in_vain or reach * plan.cost > 1e8:
                return min(reversed(tried), key=lambda pair: pair[0])[1]
            plan = plan._replace(reach=reach, smooth=plan.smooth and reach < 1000)

    def _point_out_peaks(self) -> None:
        """Make each peak an anchor of the nested rules, and in one variable each plain box a panel."""
        peaks, waiting = self.landscape.peaks(), [self.iterated]
        if len(peaks) > _MOST_PEAKS[len(self.cell) > 1]:
            raise UndecidedError(f"The weight has {len(peaks)} peaks or more that matter, which is too many.")
        for iterated in waiting:
            iterated.hints = [*iterated.hints, *peaks[:, self.variables.index(iterated.axis.variable)]]
            waiting += iterated.inner
        if (cover := self.landscape.cover) is not None and cover.complete and cover.edges.size:
            self.iterated.cuts = self.landscape.chart.places(cover.edges[::2, None])[:, 0]

    def _spread(self) -> list[np.ndarray]:
        """For each variable, places spread evenly by the mass of its own factors, or over many scales."""
        found = []
        for x, low, high in self.cell:
            own = [part for part in self.factors if part.free_symbols == {x} and not part.has(Numerical)]
            fixed = not (low.free_symbols or high.free_symbols)
            guide = fixed and Iterated(own, [Axis(x, low, high)], self.compile, 1).guide({}, 4000)
            found.append(np.sort(guide.cuts[0]) if guide else np.sinh(np.linspace(-9, 9, 4000)))
        return found

    @cached_property
    def total(self) -> Total:
        """∫ weight by iterated integration, without the constant."""
        return Total.of(self.line.total())

    @property
    def cancels(self) -> bool:
        """Whether a formula in one variable is lost to rounding on the way to some end."""
        if (found := self.line.survey) is None or len(self.cell) > 1:
            return False
        log, _, noise = found.values(np.s_[:, found.ladder < 200])
        return bool(np.any(np.isnan(log) | (noise > 0.05 + 1e-3 * np.abs(log))))

    @property
    def too_deep(self) -> bool:
        """Whether nested rules would take too long."""
        return self.depth > 3 or (len(self.cell) > 2 and self.iterated.plan.cost > 1e7)

    @property
    def continuous(self) -> bool:
        return all(isinstance(x, Continuous) for x in self.variables)

    def suits_grids(self, factor: sp.Expr = sp.S.One) -> bool:
        """Whether rules about the modes are both safe and faster than nested ones, for factor · weight."""
        if self._suits_grids and (factor.is_Atom or self._is_regular(recentred(factor, self.origin))):
            return True
        return factor.has(Numerical) and self._is_resolved(recentred(factor, self.origin))

    def _is_resolved(self, factor: sp.Expr) -> bool:
        """Whether the factor is smooth, and nested rules agree with those about the modes on the mass."""
        both = sp.Tuple(*self.factors, factor)
        if (
            "total" not in vars(self)
            or len(self.cell) != 2
            or not (self.continuous and is_smooth(both, self.variables))
        ):
            return False
        found = None if may_have_poles(factor, self.cell, self.compile) else self.cubature.integrate()
        return bool(found and self.total.size and abs(found.size / self.total.size - 1) < 1e-7)

    @cached_property
    def _suits_grids(self) -> bool:
        d = len(self.cell)
        if d > 3 or not self.continuous or (d == 1 and self.integrand.cost <= COSTLY):
            return False
        ends = [end for axis in self.cell for end in axis[1:] if not end.is_Atom]
        if self.landscape.concave and not ends:  # it has no kink, pole or second peak
            return True
        if 0 < sum(is_mixture(part, self.variables) for part in self.factors) <= 4:
            return False
        return self._is_regular(sp.Tuple(*self.factors, *ends))

    def _is_regular(self, expr: sp.Basic) -> bool:
        d = len(self.cell)
        # Nested rules find a narrow part of a mixture from its landmarks, so they go first where they can.
        if d < 3 and self.integrand.cost <= COSTLY and holds_mixture(expr, self.variables):
            return False
        # They also sample a black box by mass. One that is called for each row is too costly for that.
        hopeful = d > 2 or (
            d == 2
            and Integrand([expr] if isinstance(expr, sp.Expr) else self.factors, self.compile).cost > COSTLY
        )
        return is_smooth(expr, self.variables, hopeful) and not may_have_poles(expr, self.cell, self.compile)

    @cached_property
    def landscape(self) -> Landscape:
        landscape = Landscape(self.integrand, self.cell, self._spread)
        if self.like is not None and self.like.landscape.may_hide_modes:
            landscape.cover = self.like.landscape.cover
        return landscape

    @cached_property
    def cubature(self) -> Cubature:
        return Cubature(self.landscape)

    @cached_property
    def quasi_random(self) -> QuasiRandom:
        return QuasiRandom(self.landscape, is_smooth(self.weight, self.variables))

    @cached_property
    def centred(self) -> "Fit":
        """This fit, or one from its highest mode if that is so narrow for its place that rounding matters."""
        fit = self
        for _ in range(2):
            if not fit.landscape.modes or fit.integrand.opaque:
                break
            mode, d = fit.landscape.modes[0], len(fit.cell)
            centre, *around = fit.landscape.chart.places(mode.at(np.eye(d + 1, d, -1)))
            widths = np.abs(around - centre).max(axis=0)
            noisy = mode.noise > 1e-9 + 1e-15 * fit.integrand.cost
            if not (far := np.abs(centre) > widths * (100 if noisy else 3e4 if d == 1 else 1e7)).any():
                break
            fit = fit.about({x: c for x, c, moved in zip(fit.variables, centre, far, strict=True) if moved})
        return fit

    def times(self, factor: sp.Expr) -> "Fit":
        """The fit of factor · weight."""
        weight, cell = self.original
        if factor == 1:
            return self
        tame = self.continuous and factor.is_polynomial() and not factor.has(Numerical)
        return fitted(times(weight, factor), cell, self) if tame else fitted(times(weight, factor), cell)

    def about(self, centre: Origin) -> "Fit":
        """The same weight, measured from a point given in the present terms."""
        origin = {x: self.origin.get(x, 0.0) + centre.get(x, 0.0) for x in self.variables}
        return Fit(
            *self.original, {x: round(c) if isinstance(x, Discrete) else c for x, c in origin.items() if c}
        )

    def heaviest(self) -> Origin:
        """A point near which the mass lies, as far as the rules along each axis tell."""
        centre: dict[sp.Symbol, float] = {}
        waiting: list[tuple[Iterated, Line, Points]] = [(self.iterated, self.line, {})]
        while waiting:
            iterated, line, outer = waiting.pop()
            if (point := line.heaviest()) is not None:
                x = iterated.axis.variable
                centre[x] = float(point.anchor[0]) if isinstance(x, Continuous | Discrete) else 0.0
                waiting += [
                    (inner, inner.fit(outer | {x: point}), outer | {x: point}) for inner in iterated.inner
                ]
        return centre

    @cached_property
    def steadiest(self) -> "Fit":
        """This fit, or one about a better origin if rounding spoils this one."""
        fit = self
        for _ in range(3):
            if fit.total.error < max(GOOD, 30 * fit.iterated.plan.tolerance) or fit.total.infinite:
                break
            centre = fit.heaviest()
            if not any(centre.values()) or fit.iterated.plan.opaque or fit.integrand.cost > 1e6:
                break
            other = fit.about(centre)
            if not other.total.error < fit.total.error:
                break
            fit = other
        return fit


def rounding(line: Line) -> float:
    """The relative error of the values where the mass lies, which no rule can remove."""
    parts = [part.values.reshape(-1) for part in (line.terms, line.panels) if part is not None]
    return max((float(v.noise[np.nanargmax(v.log)]) for v in parts if np.isfinite(v.log).any()), default=0.0)


@lru_cache(maxsize=32)
def fitted(weight: sp.Expr, cell: Cell, like: Fit | None = None) -> Fit:
    """The fit, kept for later questions. A short range far from 0 is measured from its start."""
    origin = {}
    for x, low, high in cell:
        if is_constant(low) and is_constant(high) and low != 0 and not isinstance(x, Singular):
            start, end = constant(low).number, constant(high).number
            if end - start < 1e-3 * abs(start) < np.inf:
                origin[x] = float(start)
    return Fit(weight, cell, origin, like)

"""The largest value of a weight on a closed cell.

Comparing values places a smooth maximum only to √ε of its width, so the last step solves
f′ = 0 instead, with differences of high order. A maximum at an end or a kink is at a landmark.
"""

import importlib
from collections.abc import Iterator

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.axes.line import Line, Plan, fit
from bayesmeasure.quadrature.axes.panels import NODES
from bayesmeasure.quadrature.cells import (
    Cell,
    check_dimension,
    finite_sums_first,
    independent,
    is_sum,
    term_by_term,
)
from bayesmeasure.quadrature.effort import metered
from bayesmeasure.quadrature.fits import Fit, fitted
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate, Frame, Points
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.factors import factors
from bayesmeasure.quadrature.formulas.integrand import Integrand, Values, rows_of_data
from bayesmeasure.quadrature.formulas.landmarks import Landmarks
from bayesmeasure.quadrature.formulas.smoothness import is_smooth
from bayesmeasure.quadrature.peaks.modes import Density, ascend, summits_of
from bayesmeasure.symbolic import Continuous, Discrete, Singular, context, substitute

_OFFSETS = np.array([1, 2, 3, 4, -1, -2, -3, -4])
_DERIVATIVE = np.array([672, -168, 32, -3, -672, 168, -32, 3]) / 840


def _logs(f: Density, x: np.ndarray) -> np.ndarray:
    return np.fmax(f(x).log, -np.inf)


def _polished(f: Density, x: np.ndarray, axes: np.ndarray) -> np.ndarray | None:
    """The zero of the gradient near x, if f is no lower there. The `axes` are the widths of the peak."""
    d, start = axes.shape[1], f(x[None])
    for h in (0.03, 1e-3):
        point = x
        for _ in range(12):
            around = point + h * (_OFFSETS[:, None, None] * axes.T).reshape(-1, len(x))
            slope = _DERIVATIVE @ (f(around).log.reshape(-1, d) - start.log) / h
            point = point + axes @ slope
            if not np.linalg.norm(slope) > 1e-12 + 3 * start.noise[0] / h:
                break
        if np.isfinite(point).all() and f(point[None]).log[0] >= start.log[0] - 2 * start.noise[0]:
            return point
    return None


def _zoomed(f: Density, low: float, best: float, high: float, whole: bool) -> float:
    """The maximum between two lower points."""
    fractions, width = np.linspace(0, 1, 7), None
    for _ in range(400):
        grid = np.concatenate([best + (low - best) * fractions[:0:-1], best + (high - best) * fractions])
        grid = np.unique(np.rint(grid) if whole else grid)
        log, _, noise = f(grid[:, None])
        log = np.where(np.isnan(log), -np.inf, log)
        k, old = int(np.searchsorted(grid, best)), (low, high)
        k = int(log.argmax()) if log.max() > log[k] + (0 if whole else noise[k]) else k
        near = [max(k - 1, 0), min(k + 1, len(grid) - 1)]
        (low, high), best, falls = grid[near], grid[k], log[k] - log[near]
        if width is None and 0 < k < len(grid) - 1 and 1e4 * noise[k] < falls.max() < 0.05:
            width = np.sqrt((high - low) / 2 / (falls[0] / (best - low) + falls[1] / (high - best)))
        if (low, high) == old or not falls.max() > (0 if whole else 2 * noise[k]):
            break
    point = None if whole or width is None else _polished(f, np.array([best]), np.array([[width]]))
    return float(best if point is None else point[0])


def _nodes(line: Line) -> list[np.ndarray]:
    """Places from a rule, which lie close together wherever the function changes."""
    places = [line.anchors[0]] + ([] if line.terms is None else [line.terms.points.value])
    if (found := line.survey) is not None and line.panels is not None:
        places.append(found.rays.at(np.arange(len(found.s)), found.s[:, found.ladder < 20])[1].value)
        places.append(line.panels.coordinates(slice(None), NODES[:-1:2])[1].value)
    return places


def _limits(line: Line, whole: bool) -> Iterator[tuple[float, float]]:
    """The limit of log f at the end of each ray, ∞ if it still rises there, and the place of that end."""
    if line.survey is None or line.last is None:
        return
    rays, (log, _, noise) = line.survey.rays, line.survey.values
    for ray, last in enumerate(line.last):
        if np.isfinite(log[ray, last]) and (rays.outward[ray] or not whole):
            rising = last > 0 and log[ray, last] - log[ray, last - 1] > 1e-3 + 4 * noise[ray, last]
            yield (
                np.inf if rising else log[ray, last],
                rays.side[ray] * np.inf if rays.outward[ray] else rays.anchor[ray],
            )


def _highest(f: Density, grid: np.ndarray, whole: bool) -> list[float]:
    """The maxima of f beside its six highest peaks on a grid."""
    log, found = _logs(f, grid), []
    for k in summits_of(log)[:6].tolist():
        lower = np.flatnonzero(log < log[k] - 0.1)
        left, right = lower[lower < k].max(initial=0), lower[lower > k].min(initial=len(grid) - 1)
        found.append(_zoomed(f, grid[left], grid[k], grid[right], whole))
    return found


class Search:
    """Maximises over plain points, one in each line of an array. A point past a bound is put on it."""

    def __init__(self, problem: Fit) -> None:
        self.problem, self.variables = problem, problem.variables
        self.smooth = is_smooth(problem.weight, self.variables)
        self.ends = [[problem.compile(end) for end in axis[1:]] for axis in problem.cell]

    def clipped(self, x: np.ndarray) -> Points:
        points: Points = {}
        for v, ends, column in zip(self.variables, self.ends, x.T, strict=True):
            frame = Frame(points)
            points[v] = Coordinate(np.zeros(len(x)), np.clip(column, *(end.value(frame) for end in ends)))
        return points

    def __call__(self, x: np.ndarray) -> Values:
        return self.problem.integrand(self.clipped(x))

    def along(self, x: np.ndarray, i: int) -> tuple[float, float, bool]:
        """The best value of coordinate i, log f there, and whether that is an end or a landmark."""
        v, integrand, base = self.variables[i], self.problem.integrand, self.clipped(x[None])
        whole, frame = isinstance(v, Discrete), Frame(base)
        low, high = (np.full(1, end.value(frame)) for end in self.ends[i])

        def moved(values: np.ndarray) -> np.ndarray:
            points = np.tile(x, (len(values), 1))
            points[:, i] = values.ravel()
            return points

        def exact(row: np.ndarray, coordinate: Coordinate) -> Values:
            return integrand(self.clipped(moved(coordinate.value)) | {v: coordinate})

        def f(values: np.ndarray) -> Values:
            found = self(moved(values))
            return found._replace(
                log=np.where((values.ravel() < low) | (values.ravel() > high), np.nan, found.log)
            )

        others = {u: c for u, c in base.items() if u != v}
        plan = Plan(
            1e-4, integrand.cost, opaque=integrand.opaque, reach=500 if whole else None, smooth=not whole
        )
        marks = Landmarks(self.problem.factors, v, set(others), self.problem.compile)(
            others, low, high, plan.probes
        )
        line = fit(exact, low, high, marks, plan)
        grid = np.concatenate([low, high, marks.named[0], *_nodes(line)])
        grid = np.unique(np.rint(grid) if whole else grid)
        found = _highest(f, grid[np.isfinite(grid) & (grid >= low) & (grid <= high)], whole)
        # An end or a kink that is as high as a maximum beside it is that maximum.
        named = np.concatenate([low, high, *([] if self.smooth else [marks.named[0], marks.kinks[0]])])
        if not whole:
            found = [named[np.nanargmin(np.abs(named - place))] for place in found] + found
        found = [place for place in found if np.isfinite(place)]
        values = f(np.array(found))
        options = [*zip(np.fmax(values.log, -np.inf), found, strict=True), *_limits(line, whole)]
        if not options:
            return x[i], -np.inf, False
        top = max(height for height, _ in options) - values.noise.max(initial=0) / 4
        height, place = next(option for option in options if option[0] >= top)
        return float(place), float(height), bool(place in named)

    def climb(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        """Global searches along each axis, in turn with Newton's method on the coordinates that are free."""
        height = -np.inf
        for _ in range(1 if len(x) == 1 else 25):
            x, before, free = x.copy(), height, []
            for i, v in enumerate(self.variables):
                x[i], height, held = self.along(x, i)
                if height == np.inf or np.isinf(x[i]):
                    return self.plain(x), height
                free += [i] if isinstance(v, Continuous) and not held else []
            x = self.plain(x)
            if len(x) == 1 or height == -np.inf:
                break
            settled = height <= before + 1e-13 * (1 + abs(height))
            if len(free) > 1 or (free and self._on_moving_bound(x)):
                x = self._newton(x, free)
            if not self.smooth and all(isinstance(v, Continuous) for v in self.variables):
                x = self._simplex(x)
            height = max(height, _logs(self, x[None])[0])
            if settled and height <= before + 1e-12 * (1 + abs(height)):
                break
        return x, height

    def plain(self, x: np.ndarray) -> np.ndarray:
        return np.array([c.anchor[0] for c in self.clipped(x[None]).values()])

    def _on_moving_bound(self, x: np.ndarray) -> dict[int, float]:
        frame = Frame(self.clipped(x[None]))
        return {
            i: side * np.inf
            for i, ends in enumerate(self.ends)
            for side, end in zip((-1, 1), ends, strict=True)
            if not end.fixed and np.all(end.value(frame) == x[i])
        }

    def _newton(self, x: np.ndarray, free: list[int]) -> np.ndarray:
        base = x.copy()
        for i, beyond in self._on_moving_bound(x).items():
            base[i] = beyond

        def placed(y: np.ndarray) -> np.ndarray:
            points = np.tile(base, (len(y), 1))
            points[:, free] = y
            return points

        def f(y: np.ndarray) -> Values:
            points, wanted = self.clipped(placed(y)), placed(y)
            inside = np.all([points[self.variables[i]].anchor == wanted[:, i] for i in free], axis=0)
            return self.problem.integrand(points).weighted(np.where(inside, 0, -np.inf))

        for mode in ascend(f, x[None, free], np.diag(1e-3 * np.abs(x[free]) + 1e-9), step=0.02):
            point = _polished(f, mode.centre, mode.axes)
            best = placed((mode.centre if point is None else point)[None])
            if _logs(self, best)[0] >= _logs(self, x[None])[0] - 2 * self(x[None]).noise[0]:
                return self.plain(best[0])
        return x

    def _simplex(self, x: np.ndarray) -> np.ndarray:
        """Nelder and Mead's method, which follows a kink that lies along no axis."""
        minimize = importlib.import_module("scipy.optimize").minimize  # slow to import, and seldom needed
        scale = np.abs(x) + 1e-3 * np.abs(x).max() + 1e-300
        options = {
            "xatol": 1e-12,
            "fatol": np.inf,
            "maxfev": 400 * len(x),
            "initial_simplex": np.eye(len(x) + 1)[:, 1:] / 20,
        }
        found = minimize(
            lambda u: -_logs(self, (x + scale * u)[None])[0], 0 * x, method="Nelder-Mead", options=options
        )
        start = self(x[None])
        return self.plain(x + scale * found.x) if -found.fun > start.log[0] + 2 * start.noise[0] else x


def _connected(weight: sp.Expr, cell: Cell) -> tuple[dict[sp.Symbol, float], float]:
    if any(isinstance(axis.variable, Singular) for axis in cell):
        raise UndecidedError("A maximum over the Cantor set is not searched for.")
    rest = cell[1:]
    if rest and is_sum(cell[0], 200):
        options = []
        for at, axes in term_by_term(cell):
            place, log = maximize(substitute(weight, at), axes)
            options.append(
                (dict(zip((a.variable for a in cell), (*map(float, at.values()), *place), strict=True)), log)
            )
        return max(options, key=lambda option: option[1])
    problem = fitted(weight, cell)
    starts = np.zeros((1, len(cell)))
    if problem.continuous and (rest or problem.suits_grids()):
        problem = problem.centred
        landscape = problem.landscape
        starts = landscape.chart.places(
            np.array([m.centre for m in landscape.modes[:4]] or landscape.starts())
        )
    else:
        problem = problem.steadiest
        if rest:
            starts[0] = [problem.heaviest().get(x, 0.0) for x in problem.variables]
    search = Search(problem)
    starts = starts[np.argsort(-_logs(search, starts))[: 4 if rest else 1]]
    x, log = max(map(search.climb, starts), key=lambda option: option[1])
    if log == -np.inf:
        raise UndecidedError("The weight is 0 at every point tried.")
    with context().workprec(120):
        log = float(context().log(problem.constant.size) + log)
    return {v: problem.origin.get(v, 0.0) + float(c) for v, c in zip(problem.variables, x, strict=True)}, log


def maximize(weight: sp.Expr, cell: Cell) -> tuple[tuple[float, ...], float]:
    """Where the weight is largest, and its log there: ∞ at a pole."""
    check_dimension(cell)
    fixed, groups = independent(factors(weight), cell)
    with metered(rows_of_data(weight)):
        place: dict[sp.Symbol, float] = {}
        log = 0.0 if len(groups) == 1 else float(Integrand(fixed, Compiler(()))({}).log[0])
        for tied, axes in groups:
            part, height = _connected(weight if len(groups) == 1 else sp.Mul(*tied), finite_sums_first(axes))
            place, log = place | part, log + height
    return tuple(place[axis.variable] for axis in cell), log

"""The highest-density set: the smallest set {dμ/dν ≥ c} whose mass is at least a given level.

The line is cut into stretches on which the density only rises or only falls. Each height c then meets a
stretch once, and the mass above c falls as c grows, so two nested searches for a root find the set.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import approximate, formula, present, sign
from bayesmeasure.core import Deferred, LimitError, MeasureError, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.measures.densities import Reference, support
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.summaries.cumulative import cdf_on_floats, compiled_cdf
from bayesmeasure.measures.summaries.quantiles import quantile
from bayesmeasure.measures.summaries.sampling import draws
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    as_set,
    canonical_pieces,
    for_floats,
    of_coordinates,
    of_keys,
    positions,
)
from bayesmeasure.regions import Piece, Unsolved, between, positive, slices, smoothed, split_logs
from bayesmeasure.symbolic import Continuous, Discrete, Numerical, Singular, exact, fold, substitute

scipy = Deferred("scipy")

#: The draws that show where the density has its features.
_DRAWS = 4000
#: The most atoms that are ranked.
_MOST_ATOMS = 10**6
#: Logarithms of densities that agree this well in floats may be equal.
_TIE = 1e-11
#: Steps away from the draws, in units of their spread, and towards an end, in units of the distance to it.
_STEPS = 2.0 ** np.arange(-6, 200)


class _Stretch(NamedTuple):
    """An interval on which the density has one smooth formula in x."""

    low: sp.Expr
    high: sp.Expr
    height: sp.Expr


def _ratio(form: Form, base: Form | None, x: sp.Expr) -> sp.Expr:
    """dμ/dν at x."""
    reference = Reference([(Piece(), member) for member in (form, base) if member is not None], form.facts)
    point = of_coordinates([x])
    return density(form, point, reference) / (1 if base is None else density(base, point, reference))


def _stretches(form: Form, base: Form | None, x: Continuous) -> list[_Stretch]:
    heights = [density(member, of_coordinates([x])) if member else sp.S.One for member in (form, base)]
    found = []
    for piece in smoothed(Piece((x,), weight=heights[0], point=(heights[1],)), form.facts):
        for others, low, high in slices(piece.where, x, form.facts):
            if others:
                raise Unsolved
            found.append(_Stretch(low.value, high.value, piece.weight / piece.point[0]))
    return found


def _by_quantiles(
    form: Form, whole: _Stretch, x: Continuous, level: sp.Expr
) -> tuple[sp.Expr, sp.Expr] | None:
    """The levels of the ends, if the density is monotone, or symmetric about a single peak."""
    facts = form.facts.given(*between(whole.low, x, whole.high, strict=True))
    if whole.height.has(Numerical):
        return None
    slope = sp.together(split_logs(sp.log(whole.height, evaluate=False), facts).diff(x))
    if not slope.has(sp.Abs, sp.sign) and (signs := facts.signs(slope) - {0}) in ({1}, {-1}):
        return (sp.S.Zero, level) if signs == {-1} else (1 - level, sp.S.One)
    law = form.law.params if form.law else {}
    centre = law.get("mean", law.get("loc", (whole.low + whole.high) / 2))
    if centre.has(sp.oo, -sp.oo) or centre is sp.nan:
        centre = sp.S.Zero
    right, own = facts.given(positive(x - centre)), density(form, of_coordinates([x]))
    mirrored = (substitute(f, {x: 2 * centre - x}) - f for f in (whole.height, own))
    around = substitute(slope, {x: centre + sp.Dummy(positive=True)})
    falls = right.signs(slope) == {-1} or form.facts.signs(sp.factor(around)) == {-1}
    if falls and all(is_zero(gap, right) for gap in mirrored):
        return (1 - level) / 2, (1 + level) / 2
    return None


class _Arm(NamedTuple):
    """A monotone part of the density, from its `foot` up to its `top`, with a grid of its logarithm."""

    foot: Any
    top: Any
    places: np.ndarray
    heights: np.ndarray
    log_density: Callable[..., Any]

    def above(self, c: float) -> tuple[Any, Any] | None:
        """The part on which the logarithm is at least c."""
        if (i := int(np.searchsorted(self.heights, c))) == len(self.heights):
            return None
        end = self.foot
        if i:
            around = sorted(self.places[i - 1 : i + 1])
            gaps = [self._gap(place, c) for place in around]
            end = (
                self.places[i]
                if gaps[0] * gaps[1] > 0
                else scipy.optimize.brentq(self._gap, *around, (c,), 1e-300, 1e-15, 500)
            )
        return (end, self.top) if float(end) <= float(self.top) else (self.top, end)

    def _gap(self, place: float, c: float) -> float:
        return float(np.clip(self.log_density(place) - c, -1e300, 1e300))


def _arms(stretch: _Stretch, x: Continuous, sample: np.ndarray) -> Iterator[_Arm]:
    f = quadrature.log_function(for_floats(stretch.height), (x,))
    low, high = (float(present(end, True)) for end in stretch[:2])
    bulk = np.quantile(sample, np.linspace(0, 1, 401))
    spread = float(bulk[300] - bulk[100]) or 1.0
    grids = [bulk, *(np.linspace(a, b, 5) for a, b in pairwise(bulk)), np.linspace(bulk[0], bulk[-1], 400)]
    grids += [bulk[0] - spread * _STEPS, bulk[-1] + spread * _STEPS]
    reach = min(high - low, spread)
    grids += [
        end + side * reach / _STEPS[7:] ** 4 for end, side in ((low, 1), (high, -1)) if math.isfinite(end)
    ]
    grids += [low + reach / _STEPS[7:60], high - reach / _STEPS[7:60]]
    grid = np.unique(
        np.concatenate([*grids, np.linspace(low, high, 50) if math.isfinite(high - low) else []])
    )
    grid = grid[(low < grid) & (grid < high)]
    values = f(grid)
    grid, values = grid[~np.isnan(values)], values[~np.isnan(values)]
    with np.errstate(invalid="ignore"):
        rises = np.nan_to_num(np.diff(values))
    moving = np.flatnonzero(np.abs(rises) > 1e-13 * (1 + np.abs(np.nan_to_num(values[1:]))))
    turns = [0]
    for before, after in pairwise(moving):
        if (side := np.sign(rises[before])) != np.sign(rises[after]):
            a, b = grid[before], grid[after + 1]
            options = {"xatol": 1e-12 * (b - a)}
            with np.errstate(all="ignore"):
                step = scipy.optimize.minimize_scalar(
                    lambda h, a=a, s=side: -s * f(a + h), bounds=(0, b - a), options=options
                )
            if side * f(a + step.x) > side * values[after] and a + step.x > grid[after - 1]:
                grid[after], values[after] = a + step.x, f(a + step.x)
            turns.append(int(after))
    ends = [stretch.low, *grid[turns[1:]], stretch.high]
    for k, (i, j) in enumerate(pairwise([*turns, len(grid) - 1]) if len(grid) else ()):
        way = 1 if values[j] >= values[i] else -1
        foot, top = ends[k : k + 2][::way]
        yield _Arm(foot, top, grid[i : j + 1][::way], np.maximum.accumulate(values[i : j + 1][::way]), f)


def _atoms(form: Form, base: Form | None, level: float) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """The atoms, apart from a negligible tail, with the logarithms of their densities, and their masses."""
    if isinstance(form, Listed) or (form.size is not None and form.law is None):
        table = form.table.positive()  # type: ignore[union-attr]
        keys, masses = list(table.keys()), np.exp(table.log_weights())
        if base is None:
            return keys, table.log_weights(), masses
        ratios = (_ratio(form, base, points.coordinates(key)[0]) for key in keys)
        return keys, np.array([float(sp.log(sp.Float(approximate(r).centre))) for r in ratios]), masses
    found: dict[Any, None] = {}
    for piece in canonical_pieces(form):
        (entry,) = piece.point
        if entry.has(Continuous):
            continue
        if not entry.free_symbols:
            found[points.key(entry)] = None
            continue
        (k,) = entry.free_symbols
        tail = min(1 - level, 1e-3) * 1e-3
        bulk = [math.floor(quantile(form, exact(q), True)) for q in (tail, 1 - tail)] if entry == k else None
        for _, low, high in slices(piece.where, k, form.facts):
            first, last = float(low.value), float(high.value)
            first, last = (max(first, bulk[0] - 1), min(last, bulk[1] + 1)) if bulk else (first, last)
            if not isinstance(k, Discrete) or last - first > _MOST_ATOMS:
                raise LimitError(f"A highest-density set is found among at most {_MOST_ATOMS:,} atoms.")
            indices = range(int(first), int(last) + 1)
            found |= dict.fromkeys(indices if entry == k else (points.key(entry.subs(k, i)) for i in indices))
    keys, x = list(found), sp.Dummy(real=True)

    def logarithms(value: Callable[[sp.Expr], sp.Expr]) -> np.ndarray:
        if all(type(key) is int for key in keys):
            return quadrature.log_function(for_floats(value(x)), (x,))(np.array(keys, dtype=float))
        return np.log([float(present(value(points.coordinates(key)[0]), True)) for key in keys])

    masses = logarithms(lambda z: density(form, of_coordinates([z])))
    return keys, masses if base is None else logarithms(lambda z: _ratio(form, base, z)), np.exp(masses)


def _as_set(keys: list[Any]) -> Any:
    whole = len(keys) > 1000 and all(type(key) is int for key in keys) and max(keys) - min(keys) < len(keys)
    return sp.Range(min(keys), max(keys) + 1) if whole else of_keys(keys)


def _among_atoms(form: Form, base: Form | None, level: sp.Expr, inexact: bool) -> Any:
    keys, heights, masses = _atoms(form, base, target := float(level))
    order = np.argsort(-heights, kind="stable")
    reached = np.cumsum(masses[order])
    last = min(int(np.searchsorted(reached, target - _TIE)), len(keys) - 1)

    def at(i: Any, base: Form | None) -> sp.Expr:
        return _ratio(form, base, points.coordinates(keys[i])[0])

    # Floats cannot tell whether the level is met exactly, or whether two densities are equal.
    if (
        not inexact
        and reached[last] < target + _TIE
        and sign(sp.Add(*(at(i, None) for i in order[: last + 1])) - level) < 0
    ):
        last = min(last + 1, len(keys) - 1)
    c = heights[order[last]]
    near = np.abs(heights - c) <= _TIE * (1 + abs(c))
    kept = (heights > c) | near
    for i in np.flatnonzero(near) if not inexact and 1 < near.sum() <= 100 else ():
        kept[i] = sign(at(i, base) - at(order[last], base)) >= 0 or i in order[:last]
    return _as_set([key for key, keep in zip(keys, kept, strict=True) if keep])


def _by_search(form: Form, base: Form | None, stretches: list[_Stretch], x: Continuous, level: float) -> Any:
    sample = draws(form, _DRAWS, np.random.default_rng(0)).astype(float).ravel()
    arms = [arm for stretch in stretches for arm in _arms(stretch, x, sample)]
    has_atoms = any(sheet.kinds == ("pinned",) for sheet in form.sheets)
    keys, heights, masses = _atoms(form, base, level) if has_atoms else ([], np.empty(0), np.empty(0))
    places = np.array([float(key) for key in keys])
    F = compiled_cdf(form) or (lambda ends: cdf_on_floats(form, ends))

    def parts(c: float) -> list[tuple[Any, Any]]:
        found = sorted(filter(None, (arm.above(c) for arm in arms)), key=lambda part: float(part[0]))
        joined = found[:1]
        for low, high in found[1:]:
            joined[-1:] = (
                [(joined[-1][0], high)] if float(low) <= float(joined[-1][1]) else [joined[-1], (low, high)]
            )
        return joined

    def excess(c: float) -> float:
        ends = np.array(parts(c), dtype=float).reshape(-1, 2)
        within = ((ends[:, :1] < places) & (places <= ends[:, 1:])).any(axis=0)
        diffuse = np.diff(F(ends)).sum() - masses[within].sum() if len(ends) else 0.0
        return float(diffuse + masses[heights >= c].sum() - level)

    tried = np.unique(np.concatenate([heights, *(arm.heights for arm in arms)]))
    tried = tried[np.isfinite(tried)]
    low, high = 0, len(tried)
    while high - low > 1:  # the greatest of these heights whose set is large enough
        middle = (low + high) // 2
        low, high = (middle, high) if excess(tried[middle]) >= -1e-15 else (low, middle)
    c = tried[low]
    past = c + _TIE * (1 + abs(c))
    if high < len(tried) and past < tried[high] and excess(past) > 0:  # no plateau or atom settles it
        c = scipy.optimize.brentq(excess, past, tried[high], xtol=1e-15)
    else:
        c -= 1e-14 * (1 + abs(c))
    whole = sp.Union(*(sp.Interval(*(formula(sp.S(end), form.inexact) for end in part)) for part in parts(c)))
    inside, outside = (
        [k for k, h in zip(keys, heights, strict=True) if (h >= c) == side] for side in (True, False)
    )
    return (whole - of_keys(outside)) | of_keys(inside) if keys else whole


def highest_density(form: Form, level: sp.Expr, base: Form | None, inexact: bool) -> Any:
    """The set as the user gets it. At level 1 it is the support."""
    if not level.free_symbols and (level.is_infinite or sign(level) <= 0 or sign(1 - level) < 0):
        raise MeasureError(f"level must lie in (0, 1], not {present(level, inexact)}.")
    if not isinstance(form, Listed) and any(piece.point[0].has(Singular) for piece in form.pieces):
        raise UndecidedError(
            "A density against the Cantor measure has no highest-density set that can be found."
        )
    x = Continuous("x")
    if level == 1 and isinstance(form, Listed):
        return of_keys(form.rows.positive().keys())
    if level == 1:
        return as_set([w for s in form.sheets for w in support(s, form.facts)], positions(1), form.facts)
    has_symbols = bool(form.parameters or level.free_symbols or (base and base.parameters))
    refusal = UndecidedError(
        "This highest-density set has no closed form. Substitute numbers for the symbols."
    )
    try:
        if isinstance(form, Listed) or all(sheet.kinds == ("pinned",) for sheet in form.sheets):
            if has_symbols:
                raise refusal
            return _among_atoms(form, base, level, inexact)
        stretches = _stretches(form, base, x)
        one = (
            [_Stretch(-sp.oo, sp.oo, _ratio(form, base, x))] if form.law and len(stretches) > 1 else stretches
        )
        if len(one) == len(form.sheets) == 1 and (levels := _by_quantiles(form, one[0], x, level)):
            with suppress(UndecidedError):
                return sp.Interval(*(sp.S(quantile(form, fold(q), inexact)) for q in levels))
        if has_symbols:
            raise refusal
        return _by_search(form, base, stretches, x, float(level))
    except Unsolved:
        raise UndecidedError("The support of this measure could not be split into intervals.") from None

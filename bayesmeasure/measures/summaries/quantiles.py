"""The quantile function Q(q) = inf{x : F(x) ≥ q}, which inverts the distribution function F."""

import math
import sys
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import approximate, decide, partition, present, sign, total
from bayesmeasure.core import (
    LimitError,
    MeasureError,
    NotIntegrableError,
    Provenance,
    UndecidedError,
    provenance_of,
)
from bayesmeasure.integration import factors_of
from bayesmeasure.measures.summaries.crossings import crossing
from bayesmeasure.measures.summaries.cumulative import (
    FEW,
    X,
    below,
    cdf,
    compiled_cdf,
    on_one_axis,
    one_weight,
)
from bayesmeasure.measures.summaries.sampling import draws
from bayesmeasure.measures.terms import Form, Law, Listed, Member
from bayesmeasure.regions import (
    CLOSED_FORM,
    Case,
    Piece,
    Unsolved,
    between,
    boxed,
    defined,
    example,
    is_constant,
    nonnegative,
    polynomial,
    slices,
    smoothed,
    value_at,
)
from bayesmeasure.symbolic import (
    Ball,
    Continuous,
    Counted,
    Discrete,
    Estimate,
    Inverse,
    Numerical,
    Pending,
    Singular,
    as_fraction,
    exact,
    fold,
    meant,
    substitute,
)

_DRAWS = 1000
#: Above this level, F has too few digits left in floats to place a quantile.
_TOP = 1 - 1e-6
_REACHES = (1e2, 1e4, 1e8, 1e16)


def _extreme(form: Form, side: int) -> sp.Expr:
    """The lower (side 1) or upper (side −1) end of the support."""
    ends = []
    for sheet in form.sheets:
        for piece in smoothed(sheet.unfolded(), form.facts, weight=False):
            (value,) = piece.point
            x = next(iter(value.free_symbols.intersection(piece.variables)), None)
            if x is None:
                ends.append(value)
                continue
            for cell, _ in boxed(piece, form.facts, first=x):
                ends += [value.xreplace({x: end}) for end in cell.axes[0][1:]]
    return (sp.Min if side > 0 else sp.Max)(*ends)


def _may_invert(F: sp.Expr) -> bool:
    """Whether F may have an inverse in closed form. Like x + eˣ, it has none if x occurs in unlike ways."""
    functions = {f for f in F.atoms(sp.Function) if f.has(X) and not isinstance(f, sp.Abs | sp.sign)}
    outer = [f for f in functions if not any(g is not f and g.has(f) for g in functions)]
    kinds = {type(f) for f in outer}
    bare = F.xreplace({f: sp.Dummy() for f in outer}).has(X)
    return len(kinds) + bare <= 1 and kinds.isdisjoint({sp.betainc, sp.lowergamma, sp.uppergamma})


def _is_intricate(piece: Piece) -> bool:
    """Whether two variables make up the point, and one has a weight like u⁴(1 − u)⁷ or u⁴e⁻ᵘ.

    A closed form of F is then long, slow to find, and has no inverse.
    """
    if len(piece.variables) != 2 or not all(isinstance(v, Continuous) for v in piece.variables):
        return False
    own = ([f for f in factors_of(piece.weight) if f.has(v)] for v in piece.variables)
    return piece.point[0].free_symbols == set(piece.variables) and any(
        len(fs) > 1 and any(f.is_Pow and f.exp.is_number and abs(f.exp) > 2 for f in fs) for fs in own
    )


def _has_many_variables(form: Form) -> bool:
    """Whether three or more variables make up the point. Then F is slow to find, and has no inverse."""
    return any(len(piece.point[0].free_symbols.intersection(piece.variables)) > 2 for piece in form.pieces)


def _of_family(form: Form, q: sp.Expr) -> sp.Expr | None:
    """A family's quantile, solved with a plain symbol for each parameter that is a compound formula."""
    if form.law is None or form.dimension != 1:
        return None
    family, params = form.law
    compound = {name: p for name, p in params.items() if p.free_symbols and not p.is_Symbol}
    if not compound:
        return None
    plain = {name: sp.Dummy(name, real=True, integer=p.is_integer or None) for name, p in compound.items()}
    params = params | plain
    conditions = [c for c, _, _ in family.requirements(**params) if c.expr.free_symbols]
    solved = _solved(Member(Law(family, params), (*form.conditions, *conditions), form.inexact), q)
    return solved if solved is None else substitute(solved, {plain[name]: compound[name] for name in plain})


def _solved(form: Form, q: sp.Expr) -> sp.Expr | None:
    """The quantile in closed form, if F(x) ≥ q can be solved for x."""
    if len(form.pieces) > 12 or any(
        p.weight.has(Numerical) or any(isinstance(v, Discrete | Singular) for v in p.variables)
        for p in form.pieces
    ):
        return None
    x, facts = Counted(), form.facts.given(*between(0, q, 1, strict=True), CLOSED_FORM)
    starts = []
    for value, where in partition(below(form, X), facts):
        if value.has(Numerical) or len(polynomial(value, X) or ()) > 3 or sp.count_ops(value) > 60:
            return None
        if not (q.free_symbols or form.parameters or _may_invert(value)):
            return None
        value = tidy(value, facts.given(*where))
        try:
            starts += slices(Piece((), (*where, nonnegative(value - q))).at({X: x}).where, x, facts)
        except Unsolved:
            return None
    if len({c for part in starts for c in part.where}) > 12:  # the cases would double with each
        return None
    cases = []
    for _, where in partition([Case(sp.Dummy(), part.where) for part in starts], facts):
        lows = [part.low.value for part in starts if all(facts.given(*where).holds(c) for c in part.where)]
        least = next(
            (
                a
                for a in lows
                if all(facts.given(*where).is_nonnegative(b - a) for b in lows if not a.is_infinite)
            ),
            None,
        )
        cases.append(Case(sp.Min(*lows) if least is None else least, where))
    result = total(cases, facts)
    return None if result.has(Numerical, sp.CRootOf, sp.oo, -sp.oo) else result


def quantile(form: Form, q: sp.Expr, inexact: bool) -> Any:
    """Q(q), as the user gets it. Q(0) is the lower end of the support."""
    if not q.free_symbols and (q.is_infinite or sign(q) < 0 or sign(1 - q) < 0):
        raise MeasureError(f"q must lie in [0, 1], not {present(q, inexact)}.")
    found = _atom_at_level(form, q) if inexact else None
    found = _quantile(form, q) if found is None else found
    return found if isinstance(found, float | sp.Float) else present(found, inexact)


def _atom_at_level(form: Form, q: sp.Expr) -> Any:
    """Q(q) for a float q, if it is an atom. F need only round to q there, so that Q(F(k)) = k."""
    value = as_fraction(q)
    if form.parameters or value is None or not 0 < value < 1 or meant(level := float(value)) != value:
        return None
    if not isinstance(form, Listed) and all(
        any(isinstance(v, Continuous | Singular) for v in piece.point[0].free_symbols)
        and not piece.point[0].has(sp.floor, sp.ceiling, sp.Piecewise, sp.Max, sp.Min, sp.sign)
        for piece in form.pieces
    ):
        return None
    x = _quantile(form, exact(math.nextafter(level, 0)))
    if isinstance(x, float | sp.Float) or not x.is_finite:
        return None
    reached = float(present(cdf(form, x), True)) >= level
    return x if reached else None


def _quantile(form: Form, q: sp.Expr) -> Any:
    """Q(q) as an expression, or as a number that was found numerically."""
    if isinstance(form, Listed) and not q.free_symbols:
        return form.rows.quantile(q)
    if q in (0, 1):
        return _extreme(form, 1 if q == 0 else -1)
    if not (q.free_symbols or form.parameters) and any(map(_is_intricate, form.pieces)):
        return _by_root_finding(form, q, by_quadrature=True)
    is_symbolic = q.free_symbols or form.parameters
    if (solved := _of_family(form, q)) is not None:
        return solved
    if (is_symbolic or not _has_many_variables(form)) and (solved := _solved(form, q)) is not None:
        return solved
    if is_symbolic:
        raise UndecidedError("This quantile has no closed form. Substitute numbers for the symbols first.")
    if float(q) < _TOP and (found := one_weight(form)) is not None and not found[0].has(Inverse):
        # The density may be a difference that floats cannot follow.
        with suppress(UndecidedError, NotIntegrableError):
            centre, radius = quadrature.quantile(*found, float(q))
            if isinstance(found[1][0].variable, Discrete):
                return _least_integer(form, q, int(centre)) if radius else sp.Integer(int(centre))
            if radius <= 1e-6 * (1 + abs(centre)):  # or else F is too flat there for quadrature
                return _number(centre, radius, form)
    return _by_root_finding(form, q)


def _number(centre: Any, radius: Any, form: Form) -> Any:
    """An `Estimate`, or a SymPy float for a number past the range of floats."""
    if abs(centre) > radius and not sys.float_info.min <= abs(centre) <= sys.float_info.max:
        return sp.Float(centre, 15)
    return Estimate(
        float(centre), float(radius) + math.ulp(float(centre)), Provenance.SAMPLED in provenance_of(form)
    )


def _least_integer(form: Form, q: sp.Expr, k: int) -> sp.Expr:
    """The quantile near k, settled by exact comparisons, since F may hit q exactly."""

    def reached(k: int) -> bool:
        return sign(cdf(form, sp.Integer(k)) - q) >= 0

    while not reached(k):
        k += 1
    while reached(k - 1):
        k -= 1
    return sp.Integer(k)


def _by_root_finding(form: Form, q: sp.Expr, by_quadrature: bool = False) -> Any:
    # The upper half is found from the upper tail, which keeps its relative accuracy there.
    side = 1 if float(q) <= 0.5 else -1

    # Among many variables, the integrals that have closed forms are done once, for all x.
    in_general = cache(partial(below, form, X)) if _has_many_variables(form) else None

    def by_tail(x: sp.Expr, side: int) -> Ball:
        nonlocal by_quadrature
        if in_general is None:
            tail = total(below(form, x, side, by_quadrature), form.facts)
        else:
            live = (v for v, where in in_general(side) if all(map(decide, defined(where, {X: x}))))
            tail = sp.Add(*(fold(substitute(value, {X: x})) for value in live))
            if tail.has(sp.nan, sp.zoo):
                raise UndecidedError(f"The formula for the distribution function is undefined at {x}.")
        # A closed form that is not found at one point is not sought at the next.
        by_quadrature |= tail.has(Pending)
        return approximate(tail - q if side > 0 else 1 - q - tail)

    @cache
    def gap(x: sp.Expr) -> Ball:
        nonlocal by_quadrature, in_general
        # Quadrature cannot show that a tail is empty, only that the rest is all.
        for way in (side, -side):
            with suppress(UndecidedError):
                return by_tail(x, way)
        by_quadrature, in_general = False, None
        return by_tail(x, side)

    root, error = crossing(gap, float(q), _guess(form, float(q)))
    if not isinstance(root, float):
        return _number(root, error, form)
    around = exact(root - error), exact(root + error)
    for piece in form.pieces:
        variables = piece.point[0].free_symbols
        if not any(isinstance(v, Continuous | Singular) for v in variables):
            near = piece.within(*between(around[0], piece.point[0], around[1]))
            if (values := _one_point(near, form)) is not None:
                return values
        elif any(isinstance(v, Singular) for v in variables):
            # F is flat almost everywhere, and takes its rational values at rational points.
            simple = sp.Rational(Fraction(root).limit_denominator(10**6))
            if abs(simple - root) <= error < 1e-12 and cdf(form, simple) == q:
                return simple
    return Estimate(root, error, Provenance.SAMPLED in provenance_of(form))


def _guess(form: Form, q: float) -> tuple[float, float]:
    """Two points that are likely to lie on either side of the quantile, from some draws."""
    if any(len(piece.variables) > 1 or piece.point != piece.variables for piece in form.pieces):
        with suppress(UndecidedError, LimitError):
            spread = 3 * math.sqrt(q * (1 - q) / _DRAWS) + 2 / _DRAWS
            sample = draws(form, _DRAWS, np.random.default_rng(0)).astype(float)
            levels = np.clip([q - spread, q + spread], 0, 1)
            low, high = np.quantile(sample, levels, method="nearest").tolist()
            if 1e-100 < high - low < 1e100:
                return low, high
    return -1.0, 1.0


def _one_point(piece: Piece, form: Form) -> sp.Expr | None:
    """Where an atomic piece lies, if it has been narrowed to a point."""
    try:
        values = example(piece, form.facts)
    except Unsolved:
        return None
    return None if values is None or not is_constant(point := value_at(piece.point[0], values)) else point


def _each_level(form: Form, q: np.ndarray) -> np.ndarray:
    """Q at each level by itself, except between two levels that lead to one atom."""
    levels, back = np.unique(q, return_inverse=True)
    at = cache(lambda i: float(quantile(form, exact(levels[i]), True)))

    def from_to(i: int, j: int) -> list[float]:
        if j - i < 2 or at(i) == at(j):
            return [at(i)] * (j - i)
        return from_to(i, (i + j) // 2) + from_to((i + j) // 2, j)

    last = len(levels) - 1
    return np.array([*from_to(0, last), at(last)])[back].reshape(q.shape) if q.size else np.empty(q.shape)


def quantile_on_floats(form: Form, q: np.ndarray) -> np.ndarray:
    """Q on an array: by bisection on all entries at once where F has a closed form."""
    if not ((q >= 0) & (q <= 1)).all():
        raise MeasureError("Every q must lie in [0, 1].")
    one_by_one = partial(_each_level, form)
    if q.size <= FEW or (F := compiled_cdf(form)) is None:
        result, central = np.empty(q.shape), np.zeros(q.shape, dtype=bool)
        if q.size > FEW and (found := on_one_axis(form)) is not None:
            central = np.abs(q - 0.5) < 0.499
            result[central] = quadrature.quantiles(*found, q[central])
        result[~central] = one_by_one(q[~central])
        return result
    # F is slow to work out far from the mass, so the search goes no farther than it has to.
    low = next((-x for x in _REACHES if F(np.array([-x])) < q[q > 0].min(initial=1)), -1e300)
    high = next((x for x in _REACHES if F(np.array([x])) >= q[q <= _TOP].max(initial=0)), 1e300)
    result = quadrature.bisect(lambda x: F(x) >= q, np.full(q.shape, low), np.full(q.shape, high)) + 0.0
    # Rounding in F would misplace a quantile at the very top, and one where F jumps to q or is flat at it.
    blur = 1e-14 + 1e-10 * q
    delicate = (q == 0) | (q > _TOP) | (np.abs(F(np.zeros(1)) - q) < blur)
    if any(kind == "pinned" for sheet in form.sheets for kind in sheet.kinds) or len(form.sheets) > 1:
        step = 1e-6 * np.abs(result) + 1e-12
        delicate |= (np.abs(F(result + step) - q) < blur) | (np.abs(F(result - step) - q) < blur)
    if delicate.any():
        settled = one_by_one(q[delicate])
        # A level that F itself gave at an atom leads back to that atom.
        at, level = result[delicate], q[delicate]
        jumps = (F(at) == level) & (F(np.nextafter(at, -np.inf)) < level * (1 - 1e-13)) & (level < 1)
        result[delicate] = np.where(jumps, np.minimum(at, settled), settled)
    return result

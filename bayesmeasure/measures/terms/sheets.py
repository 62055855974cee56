"""Slicing a piece along a map y = f(point): the change of variables behind densities and conditioning.

    ∫ g dμ = Σ over sheets of ∫ (∫ g · weight over the sheet's variables) dy

Each yᵢ in turn replaces one continuous variable, with its Jacobian. Where none is left for it
to replace, yᵢ is *pinned*: it sits on an atom, or is a function of the earlier coordinates.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

import sympy as sp
from sympy.simplify.fu import TR2i

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import sign
from bayesmeasure.core import UndecidedError, allowance
from bayesmeasure.domains import Coordinates
from bayesmeasure.integration import factors_of
from bayesmeasure.regions import (
    BRANCHING,
    NONPOSITIVE,
    Conjunction,
    Constraint,
    Facts,
    Piece,
    Unsolved,
    bound_of,
    defined,
    difficulty,
    integer,
    is_constant,
    limit,
    linear,
    narrowed,
    nodes_in,
    nonnegative,
    nonzero,
    positive,
    smoothed,
    zero,
)
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic import (
    ARGUMENT,
    Continuous,
    Counted,
    Discrete,
    Inverse,
    Numerical,
    Opaque,
    Singular,
    Variable,
    fold,
    substitute,
)

Kind = Literal["lebesgue", "cantor", "pinned"]
VARIABLE_OF = {"lebesgue": Continuous, "cantor": Singular, "pinned": Counted}


class NoInverse(UndecidedError):
    """A map could not be solved for any of its variables."""


@cache
def position(i: int) -> sp.Symbol:
    """The symbol that stands for coordinate i in a sheet."""
    return sp.Dummy("xyz"[i] if i < 3 else f"x{i + 1}", dummy_index=10**12 + i, real=True)


def positions(dimension: int) -> tuple[sp.Symbol, ...]:
    return tuple(map(position, range(dimension)))


class Sheet(NamedTuple):
    """The base measure of each coordinate, and the fibre over the point whose coordinates are `positions`."""

    kinds: tuple[Kind, ...]
    fibre: Piece

    def at(self, x: Coordinates, facts: Facts, rounded: bool = False) -> Piece | None:
        """The fibre over x, or None if x is off the sheet. At an end, the weight is its one-sided limit.

        Floats are `rounded`, so they cannot lie exactly on a curve or simplex. Points beside one are
        null for its base measure, so this version may, and does, give the nearest ones its density.
        """
        values = dict(zip(positions(len(x)), x, strict=True))
        where = narrowed(
            defined(tuple(c for c in self.fibre.where if not (rounded and _nearly_met(c, values))), values),
            facts,
        )
        if where is None:
            return None
        piece = self.fibre._replace(where=()).at(values)._replace(where=where)
        weight = without_zero_powers(piece.weight, facts)
        if weight.has(sp.nan, sp.zoo):
            weight = self._limit(values, facts)
        return None if weight == 0 else piece._replace(weight=weight)

    def _limit(self, values: dict[sp.Symbol, sp.Expr], facts: Facts) -> sp.Expr:
        weight = self.fibre.weight
        for y, value in values.items():
            upper = any(
                c.involves(y) and c.at(values).expr == 0 and c.expr.diff(y).is_negative
                for c in self.fibre.where
            )
            constant, varying = weight.as_independent(y, as_Add=False)
            factors = [substitute(factor, {y: value}) for factor in sp.Mul.make_args(varying)]
            if sp.zoo in factors and not any(
                f == 0 or (f != sp.zoo and f.has(sp.nan, sp.zoo)) for f in factors
            ):
                return sp.oo
            found = limit(varying, y, value, -1 if upper else 1)
            weight = found if found is sp.oo else constant * found
        if weight.has(sp.nan):
            raise UndecidedError(f"The density has no limit that could be found at {tuple(values.values())}.")
        return weight

    def unfolded(self) -> Piece:
        """The sheet as a piece of its own, whose point starts with the sheet's coordinates."""
        variables = [VARIABLE_OF[kind](position(i).name) for i, kind in enumerate(self.kinds)]
        piece = self.fibre.at(dict(zip(positions(len(variables)), variables, strict=True)))
        return piece._replace(variables=(*variables, *piece.variables), point=(*variables, *piece.point))


def _nearly_met(constraint: Constraint, values: dict[sp.Symbol, sp.Expr]) -> bool:
    if constraint.relation != "==" or len(constraint.expr.free_symbols) < 2:
        return False
    terms = [substitute(term, values) for term in sp.Add.make_args(constraint.expr)]
    if not all(is_constant(term) and term.is_real for term in terms):
        return False
    return abs(float(sp.Add(*terms))) <= 1e-15 * sum(abs(float(term)) for term in terms)


def without_zero_powers(weight: sp.Expr, facts: Facts) -> sp.Expr:
    """`weight` with each 0**p as the limit that it stands for: 0, 1 or ∞ by the sign of p."""
    powers = [factor for factor in sp.Mul.make_args(weight) if factor.is_Pow and factor.base in (0, sp.zoo)]
    for factor in powers:
        p, rest = factor.exp * (1 if factor.base == 0 else -1), weight.xreplace({factor: sp.S.One})
        options = {1: (0, p > 0), 0: (rest, sp.Eq(p, 0)), -1: (sp.oo, p < 0)}
        *first, (last, _) = (options[side] for side in sorted(facts.signs(p), reverse=True))
        weight = sp.Piecewise(*first, (last, True))
    return weight


@allowance()
def sheets_of(piece: Piece, values: Sequence[sp.Expr], facts: Facts) -> list[Sheet]:
    """The piece sliced along the map whose coordinates are `values`."""
    order = range(len(values))
    try:
        return _in_order(piece, values, order, facts)
    except NoInverse:
        # A density in all coordinates does not depend on the order of solving, as for polar coordinates.
        backwards = piece._replace(variables=piece.variables[::-1])
        for part, turn in [(piece, order[::-1]), (backwards, order)] if len(values) > 1 else []:
            with suppress(NoInverse):
                sheets = _in_order(part, values, turn, facts)
                if all(set(sheet.kinds) == {"lebesgue"} for sheet in sheets):
                    return sheets
        raise


def _in_order(piece: Piece, values: Sequence[sp.Expr], order: range, facts: Facts) -> list[Sheet]:
    size, plain = len(piece.point), _own_coordinates(piece, [values[i] for i in order])
    piece = piece._replace(point=(*piece.point, *values)).at(
        dict(zip(plain, map(position, order), strict=False))
    )
    whole = [integer(position(i)) for i, x in zip(order, plain, strict=False) if isinstance(x, Discrete)]
    first: tuple[Kind, ...] = tuple("pinned" if isinstance(x, Discrete) else "lebesgue" for x in plain)
    sheets = [Sheet(first, piece._replace(where=(*whole[::-1], *piece.where)))]
    for i in order[len(plain) :]:
        sheets = [
            Sheet((*kinds, kind), part)
            for kinds, fibre in sheets
            for kind, part in _sliced(fibre, size + i, position(i), facts)
            if not _is_thin(
                part, {position(j) for j, k in zip(order, kinds, strict=False) if k == "lebesgue"}
            )
        ]
    return [_half_open(Sheet(kinds, fibre._replace(point=fibre.point[:size]))) for kinds, fibre in sheets]


def _half_open(sheet: Sheet) -> Sheet:
    """A sheet on the line that stands for one interval for each integer, as that of x mod 1 does, with
    each closed below and open above. So a point where two of them meet is counted once.
    """
    counts = {v for v in sheet.fibre.variables if isinstance(v, Discrete)}
    if sheet.kinds != ("lebesgue",) or not counts:
        return sheet

    def one_sided(c: Constraint) -> Constraint:
        line = linear(c.expr, position(0)) if c.relation in (">", ">=") and c.involves(*counts) else None
        if line is None or not (line[0].is_positive or line[0].is_negative):
            return c
        return Constraint(c.expr, ">=" if line[0].is_positive else ">")

    return Sheet(sheet.kinds, sheet.fibre._replace(where=tuple(map(one_sided, sheet.fibre.where))))


def _is_thin(fibre: Piece, diffuse: set[sp.Symbol]) -> bool:
    """Whether an equation among the diffuse coordinates alone confines the fibre to a null set."""
    lines = (c.expr for c in fibre.where if c.relation == "==" and c.expr.is_polynomial())
    return any(expr.free_symbols and expr.free_symbols <= diffuse for expr in lines)


def _own_coordinates(piece: Piece, values: Sequence[sp.Expr]) -> list[Variable]:
    """The leading values that are different variables of the piece, and so need only a new name."""
    tied = {s for c in piece.where if c.relation not in (">", ">=") for s in c.expr.free_symbols}
    free = {x for x in piece.variables if isinstance(x, Continuous | Discrete)} - tied
    found = []
    for value in values:
        if value not in free:
            break
        free.remove(value)
        found.append(value)
    return found


def closed_alike(sheets: list[Sheet]) -> list[Sheet]:
    """The sheets of one piece on the line, with a shared end closed in all of them if it is in one.

    Both branches of |x| reach 0, although the split into cases gave the point to one of them.
    """
    if not 1 < len(sheets) <= 50:
        return sheets
    plain = [sheet for sheet in sheets if sheet.kinds == ("lebesgue",) and not sheet.fibre.variables]
    ends = {c.expr for sheet in plain for c in sheet.fibre.where if c.relation == ">="}

    def closed(sheet: Sheet) -> Sheet:
        where = (
            nonnegative(c.expr) if c.relation == ">" and c.expr in ends else c for c in sheet.fibre.where
        )
        return Sheet(sheet.kinds, sheet.fibre._replace(where=tuple(where)))

    return [closed(sheet) if sheet in plain else sheet for sheet in sheets]


def _sliced(piece: Piece, index: int, y: sp.Symbol, facts: Facts) -> Iterator[tuple[Kind, Piece]]:
    """The piece on the set where entry `index` of its point is y."""
    for x in _own_coordinates(piece, [piece.point[index]]):
        part = piece.at({x: y})
        yield (
            ("lebesgue", part)
            if isinstance(x, Continuous)
            else ("pinned", Piece((), (integer(y),)).then(part))
        )
        return
    for part in smoothed(piece, facts, weight=False):
        value, known = part.point[index], facts.given(*part.where)
        if not value.is_Atom and len(value.free_symbols) > 1:
            value = tidy(TR2i(value) if value.has(sp.sin) else value, known)  # sin/cos is solved as tan
            if nodes_in([value], BRANCHING, set(part.variables)):  # √(x²) has become |x|
                point = (*part.point[:index], value, *part.point[index + 1 :])
                yield from _sliced(part._replace(point=point), index, y, facts)
                continue
        diffuse = [
            v for v in reversed(part.variables) if isinstance(v, Continuous) and v in value.free_symbols
        ]
        if diffuse:
            yield from _changed(part, value - y, y, diffuse, facts)
        elif isinstance(value, Singular) and value in part.variables:
            yield "cantor", part.at({value: y}).within(Constraint(y, "cantor"))
        elif any(isinstance(v, Singular) and v in value.free_symbols for v in part.variables):
            raise UndecidedError(
                "An image of the Cantor measure has no base measure here to give a density against."
            )
        else:
            yield from (
                ("pinned", p)
                for p in smoothed(part.within(zero(y - value)), facts, weight=False, point=False)
            )


def _changed(
    piece: Piece, gap: sp.Expr, y: sp.Symbol, candidates: list[Continuous], facts: Facts
) -> Iterator[tuple[Kind, Piece]]:
    """One monotone branch after another, with y in place of a variable, where `gap` is 0."""
    for x in sorted(candidates, key=lambda v: difficulty(gap, v)):
        try:
            union = solve([zero(gap)], x, facts.given(*piece.where))
        except Unsolved:
            continue
        for where in union:
            root = next((c for c in where if c.relation == "==" and c.involves(x)), None)
            part = piece.within(*where)
            others = [v for v in candidates if v != x]
            rest = next(
                (c for c in where if c.relation == "==" and c.involves(y) and c.involves(*others)), None
            )
            if root is None and rest is not None:  # the map is flat in x here, but not in another variable
                for side in smoothed(part.without(rest), facts, weight=False, point=False):
                    yield from _changed(side, rest.expr, y, [v for v in others if rest.involves(v)], facts)
            elif root is None:  # the map is flat here, so it makes an atom
                yield from (("pinned", p) for p in smoothed(part, facts, weight=False, point=False))
            elif not any(c.relation == "==" and c != root and c.involves(y, *candidates) for c in where):
                inverse = bound_of(root, x)[1]
                if isinstance(inverse, Inverse) and inverse.args[0].free_symbols == {ARGUMENT}:
                    part = part._replace(where=tuple(_on_values(c, x, inverse) for c in part.where))
                if (branch := part.without(root).pinned(x, inverse, facts)) is not None:
                    yield "lebesgue", branch.times(_magnitude(inverse.diff(y), facts.given(*branch.where)))
        return
    cause = "is opaque" if gap.has(Opaque) else "could not be split into monotone branches"
    raise NoInverse(f"The map {cause}, so its image has no density here. Integrals against it still work.")


def _on_values(constraint: Constraint, x: Variable, inverse: Inverse) -> Constraint:
    """A constant bound on x as one on y = g(x), where g is monotone and has only a numerical inverse."""
    g, y, low, high = inverse.args
    line = linear(constraint.expr, x) if constraint.expr.free_symbols == {x} else None
    if line is None or constraint.relation not in (">", ">=") or not all(map(is_constant, line)):
        return constraint
    side, end = sign(line[0]), fold(-line[1] / line[0])
    near, far = (low, high)[::side]
    if not near.is_infinite and sign(side * (near - end)) >= 0:
        return nonnegative(0)
    if not far.is_infinite and sign(side * (end - far)) >= 0:
        return positive(0)
    other = end + side if far.is_infinite else (end + far) / 2
    at_end, inside = (substitute(g, {ARGUMENT: s}) for s in (end, other))
    return Constraint(sign(inside - at_end) * (y - at_end), constraint.relation)


def _magnitude(slope: sp.Expr, facts: Facts) -> sp.Expr:
    slope = slope if slope.is_Atom else tidy(slope, facts)
    if facts.is_nonnegative(slope):
        return slope
    return -slope if facts.signs(slope) <= NONPOSITIVE else sp.Abs(slope)


def where_positive(piece: Piece, facts: Facts, exactly: set[sp.Symbol] | None = None) -> list[Conjunction]:
    """The piece's constraints, less the zeros of its weight that are not null.

    A smooth factor that moves with a continuous variable vanishes on a null set only; so does one that
    moves with a symbol outside `exactly`, if that is given.
    """
    union = [piece.where]
    for factor in factors_of(piece.weight):
        base, exponent = factor.as_base_exp()
        diffuse = any(
            isinstance(v, Continuous | Singular) for v in base.free_symbols.intersection(piece.variables)
        )
        if diffuse or base.has(Numerical) or (exactly is not None and not base.free_symbols <= exactly):
            continue
        if 0 not in facts.given(*piece.where).signs(factor):
            continue
        options = [(nonzero(base),), (zero(base), nonnegative(-exponent))]
        union = [
            w + more for w in union for o in options if (more := narrowed(o, facts.given(*w))) is not None
        ]
    return union

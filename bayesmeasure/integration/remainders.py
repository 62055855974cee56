"""Where an iterated integral ends: in a constant, in ±∞, or in an integral left to quadrature.

The integrand rides along as the piece's point.
"""

from collections import defaultdict

import sympy as sp

from bayesmeasure.analysis import asymptotics
from bayesmeasure.answers import approximate, is_finite
from bayesmeasure.core import NotIntegrableError, UndecidedError
from bayesmeasure.integration import closed_form
from bayesmeasure.regions import (
    INFINITE,
    NONPOSITIVE,
    Case,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    between,
    boxed,
    constant_apart,
    plainly,
    positive,
    shadow,
    without,
)
from bayesmeasure.symbolic import (
    Axis,
    Continuous,
    Counted,
    Numerical,
    Pending,
    apart,
    fold,
    numerical_parts,
    times,
)


def constant(piece: Piece, facts: Facts) -> list[Case]:
    """The integral over a piece that has no variables left."""
    (f,), weight = piece.point, piece.weight
    if f == 0 or weight == 0:
        return []
    if weight in INFINITE or f in INFINITE:
        return infinite(piece, facts)
    return [Case(times(weight, f), where) for where in plainly(piece.where, facts)]


def infinite(piece: Piece, facts: Facts) -> list[Case]:
    """An integrand that is infinite gives ±∞ where its region is not null, and 0 elsewhere."""
    (f,), cases = piece.point, []
    for side in (1, -1):
        if f in INFINITE and (f is side * sp.oo or (f is sp.nan and side == 1)):
            region, value = piece, f
        elif f not in INFINITE:
            region, value = piece.within(positive(side * f)), side * piece.weight
        else:
            continue
        try:
            cases += [Case(value, where) for where in shadow(region, facts)]
        except Unsolved:
            raise UndecidedError("An inner integral diverges on a set that may or may not be null.") from None
    return cases


def numerically(piece: Piece, facts: Facts, *, patient: bool) -> list[Case]:
    """The integral as `Pending` nodes, one for each cell of the piece."""
    if any(isinstance(v, Counted) for v in piece.variables):
        raise UndecidedError("This integral against counting measure on an interval could not be worked out.")
    (f,), cases = piece.point, []
    outside, weight = constant_apart(piece.weight, piece.variables, facts.given(*piece.where))
    f_outside, f = apart(f, *piece.variables)
    for cell, indicator in boxed(piece, facts):
        integral = Pending.of(fold(weight), fold(f * indicator), cell.axes)
        found = [Case(integral)]
        if integral.free_symbols and len(cell.axes) == 1:
            found = _with_parameters(
                integral, weight * f * indicator, cell.axes[0], facts.given(*cell.where), patient
            )
        for value, where in found:
            scale, factor = (
                as_infinite(value, outside, f_outside) if value in INFINITE else (outside, f_outside * value)
            )
            cases += constant(Piece((), cell.where + where, scale, (factor,)), facts)
    return cases


def _with_parameters(
    integral: Pending, integrand: sp.Expr, axis: Axis, facts: Facts, patient: bool
) -> list[Case]:
    """SymPy's closed form, or else the integral itself wherever its exponents do not show it infinite."""
    if (
        patient
        and not integrand.has(Numerical)
        and (cases := closed_form.last_resort(integrand, axis, facts))
    ):
        return cases
    signs = facts.given(
        *between(axis.low, axis.variable, axis.high, strict=isinstance(axis.variable, Continuous))
    ).signs(integrand)
    divergent = None if {1, -1} <= signs else asymptotics.diverges(integrand, axis, facts)
    diverging = [Case(-sp.oo if signs <= NONPOSITIVE else sp.oo, w) for w in divergent or ()]
    return diverging + [Case(integral, w) for w in without([()], divergent or (), facts)]


def safe_to_add(cases: list[Case], facts: Facts) -> list[Case]:
    """The cases with each divergent integral that they hold with both signs written as ±∞.

    SymPy takes I − I for 0 and 2I − I for I, which is right only if the integral I converges.
    """
    sides: dict[Pending, list[set[int]]] = defaultdict(list)
    held = [(case, _integrals(case.value)) for case in cases if case.value.has(Pending)]
    for (value, where), integrals in held if len(held) > 1 else ():
        coefficient = value.xreplace(dict.fromkeys(integrals, sp.S.One))
        for integral in integrals:
            sides[integral].append(set(facts.given(*where).signs(coefficient)))
    opposed = {p for p, found in sides.items() if len(found) > 1 and {1, -1} <= set().union(*found)}
    if not opposed:
        return cases
    result = []
    for value, where in cases:
        if not (mine := opposed.intersection(_integrals(value))):
            result.append(Case(value, where))
        elif any(is_finite(integral) is False for integral in mine):
            result += _written_infinite(value, where, facts)
        else:
            require_convergence(sp.Add(*(p for p in mine if p.factor != 1)), facts.given(*where))
            result.append(Case(value, where))
    return result


def _integrals(value: sp.Expr) -> list[Pending]:
    return [part for part in dict.fromkeys(numerical_parts(value)) if isinstance(part, Pending)]


def _written_infinite(value: sp.Expr, where: Conjunction, facts: Facts) -> list[Case]:
    """A multiple of divergent integrals, as ±∞ by the sign of the multiple."""
    divergent = {p: sp.S.One for p in _integrals(value) if is_finite(p) is False}
    try:
        limit = sp.Mul(*(sp.sympify(float(approximate(p).centre)) for p in divergent))
    except NotIntegrableError:
        limit = sp.nan
    weight, factor = as_infinite(limit, sp.S.One, value.xreplace(divergent))
    return infinite(Piece((), where, weight, (factor,)), facts)


def require_convergence(value: sp.Expr, facts: Facts) -> None:
    """Refuse to cancel integrals that may diverge for some values of the user's symbols."""
    for integral in _integrals(value):
        if all(symbol.is_Dummy for symbol in integral.free_symbols):
            continue
        integrand, (axis, *others) = integral.weight * integral.factor, integral.cell
        if others or asymptotics.diverges(integrand, axis, facts) != []:
            raise UndecidedError(
                "The positive and negative parts of this integral cancel if they are finite, and it "
                "could not be worked out where they are. Substitute numbers for the symbols."
            )


def as_infinite(value: sp.Expr, weight: sp.Expr, factor: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """value · weight · factor as a weight of ∞ or NaN, and a factor that carries the sign.

    Since 0 · ∞ = 0, the factor also carries the zeros of the weight that are not null sets.
    """
    powers = (part.as_base_exp() for part in sp.Mul.make_args(weight))
    zeros = [
        b**2
        for b, p in powers
        if p.is_positive and not b.is_nonzero and b.is_polynomial() and not b.has(Continuous)
    ]
    factor = sp.Mul(factor, *zeros)
    return (value, factor) if value is sp.nan else (sp.oo, factor if value is sp.oo else -factor)

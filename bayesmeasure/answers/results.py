"""From cases to one expression, and from an expression to the number that a user gets.

Exact inputs and a closed form give a SymPy expression; a float among the inputs gives a float;
no closed form gives an `Estimate`, or an unevaluated integral if symbols remain. Where a float
or an `Estimate` would not be real, the result is a `complex`.
"""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import is_zero, shortest, tidy
from bayesmeasure.core import (
    FOR_CLOSED_FORM,
    MOST_DIGITS,
    MOST_DIGITS_FOUND,
    Exhausted,
    LimitError,
    MeasureError,
    NotIntegrableError,
    Provenance,
    UndecidedError,
    allowance,
    paused,
)
from bayesmeasure.regions import (
    ALLOWED,
    INFINITE,
    POSITIVE,
    ZERO,
    Case,
    Conjunction,
    Constraint,
    Facts,
    as_condition,
    between,
    facts_of,
    linear,
    narrowed,
    nonnegative,
    positive,
    zero,
)
from bayesmeasure.symbolic import (
    Ball,
    Estimate,
    Held,
    Hidden,
    Inverse,
    Numerical,
    Pending,
    Positive,
    Singular,
    Variable,
    as_fraction,
    cancels,
    context,
    evaluable,
    evaluate,
    fold,
    may_be_complex,
    numerical_parts,
    numerical_symbols,
    provenance_in,
    revealed,
    substitute,
    with_all_digits,
)

#: Whether a user's function is being read. A result then goes straight back into the library.
TRACING = ContextVar("tracing", default=False)
#: An exact result writes out factorials and powers up to this size, and leaves larger ones standing.
_LARGEST_WRITTEN_OUT = 20_000
#: A `complex` carries no error, so it is given only if its relative error is below this.
_COMPLEX_ACCURACY = 1e-8


@allowance()
def partition(cases: Sequence[Case], facts: Facts) -> list[Case]:
    """Cases that add up, as disjoint cases that cover all values of the parameters."""
    live = []
    for value, where in cases:
        possible = all(decide(c) is not False for c in where)
        if possible and (rest := narrowed([c for c in where if c.expr.free_symbols], facts)) is not None:
            live.append(Case(value, rest))
    infinite = [case for case in live if case.value in INFINITE]
    if any(not case.where for case in infinite):
        side = sp.Add(*(case.value for case in infinite if not case.where))
        live = infinite + [
            Case(sp.nan, c.where) for c in live if _opposes(c.value, side, facts.given(*c.where))
        ]
    split = next((case.where[0] for case in (*infinite, *live) if case.where), None)
    if split is None:
        return [Case(sp.Add(*(case.value for case in live)))]
    sides = [(c, partition(live, facts.given(c))) for c in (split, split.negated())]
    if sides[0][1] == sides[1][1]:
        return sides[0][1]
    return [Case(value, (c, *where)) for c, found in sides for value, where in found]


@allowance()
def _opposes(value: sp.Expr, infinity: sp.Expr, facts: Facts) -> bool:
    """Whether an integral without a closed form diverges the other way, so that the sum is ∞ − ∞."""
    integrals = [leaf for leaf in numerical_parts(value) if isinstance(leaf, Pending)]
    if not integrals or infinity is sp.nan:
        return False
    integrand = value.xreplace({p: p.weight * p.factor for p in integrals})
    inside = (c for p in integrals for x, low, high in p.cell for c in between(low, x, high))
    signs = facts.given(*inside).signs(integrand)
    if -sp.sign(infinity) not in signs or (
        infinity is sp.oo
        and all(p.factor == 1 for p in integrals)
        and -1 not in facts.signs(value.xreplace(dict.fromkeys(integrals, sp.S.One)))
    ):
        return False
    if value.free_symbols:
        raise UndecidedError("One part of this integral diverges, and another may do so with the other sign.")
    return bool(approximate(value).centre == -float(infinity))


def total(cases: Sequence[Case], facts: Facts) -> sp.Expr:
    """The sum of the cases as one tidy expression, a `Piecewise` if the parameters decide which apply."""
    groups: dict[sp.Expr, list[Conjunction]] = {}
    parts = partition(cases, facts)
    values, conditions = [part.value for part in parts], [shortened(part.where, facts) for part in parts]
    with (
        suppress(Exhausted),
        allowance(FOR_CLOSED_FORM / 2),
    ):  # what is left untidy is still right
        for i, (value, where) in enumerate(parts):
            if not value.has(sp.I):  # tidying is for real formulas
                values[i] = tidy(value, facts.given(*where))
    for value, where in _without_lone_points(list(map(Case, values, conditions)), facts):
        groups.setdefault(value, []).append(where)
    # The last branch needs no condition, so it goes to the plainest value.
    *branches, (last, _) = sorted(groups.items(), key=lambda group: (group[0] == 0, group[0] in INFINITE))
    return (
        sp.Piecewise(*((value, as_condition(union)) for value, union in branches), (last, True))
        if branches
        else last
    )


def _without_lone_points(cases: list[Case], facts: Facts) -> list[Case]:
    """The cases, with one for a single point x = c left to a neighbour whose formula is right there too."""
    uses = Counter(case.value for case in cases)
    for point in [c for c in cases if len(c.where) == uses[c.value] == 1 and c.where[0].relation == "=="]:
        gap = point.where[0].expr
        x, *others = gap.free_symbols
        if others or not x.is_Symbol or not (line := linear(gap, x)) or not line[0].is_Rational:
            continue
        there, ends = {x: fold(-line[1] / line[0])}, (positive(gap), positive(-gap))
        for i, (value, where) in enumerate(cases):
            closed = tuple(nonnegative(c.expr) if c in ends else c for c in where)
            is_beside = closed != where and all(map(facts.given(*point.where).holds, closed))
            if is_beside and _agree_at(value, point.value, there):
                cases = [Case(value, closed) if j == i else c for j, c in enumerate(cases) if c is not point]
                break
    return cases


def _agree_at(a: sp.Expr, b: sp.Expr, place: dict[sp.Symbol, sp.Expr]) -> bool:
    if sp.Tuple(a, b).has(Numerical, sp.Piecewise, sp.Sum, *INFINITE):
        return False
    return bool(fold(sp.expand_mul(substitute(a, place) - substitute(b, place))) == 0)


def shortened(where: Conjunction, facts: Facts) -> Conjunction:
    """The conjunction without the constraints that later ones imply, and with e ≥ 0 as e > 0 or e =
    0 if it is.
    """
    sharper = {POSITIVE: positive, ZERO: zero}
    known = facts.given(*where)
    where = tuple(
        sharper.get(known.signs(c.expr), nonnegative)(c.expr) if c.relation == ">=" else c for c in where
    )
    where = narrowed(where, facts) or where
    return (narrowed(where[::-1], facts) or where[::-1])[::-1]


@lru_cache(maxsize=256)
@paused()
def _value(node: sp.Expr, digits: int | None) -> Ball:
    return quadrature.value(node, digits)


@lru_cache(maxsize=256)
def approximate(expr: sp.Expr, digits: int | None = None) -> Ball:
    """A ball around a constant, doing whatever numerical work it holds."""
    if not expr.has(Numerical):
        return evaluate(expr, bits=56 if digits is None else math.ceil(3.33 * digits) + 8)
    for node in expr.atoms(sp.Piecewise) if expr.has(sp.Piecewise) else ():
        if not node.free_symbols:
            branch = next((value for value, condition in node.args if truth_of(condition)), sp.nan)
            return approximate(substitute(expr, {node: branch}), digits)
    working = None if digits is None else digits + 5
    leaves = {leaf: _value(leaf, working) for leaf in dict.fromkeys(numerical_parts(expr))}
    mp = context()
    if any(mp.isinf(ball.centre) for ball in leaves.values()):
        value = _unwrapped(expr).xreplace(
            {_unwrapped(leaf): sp.sympify(ball.centre) for leaf, ball in leaves.items()}
        )
        value = sp.N(value.xreplace({held: sp.Rational(held.value) for held in value.atoms(Held)}))
        if value.has(sp.nan, sp.zoo):
            raise NotIntegrableError("The integral is ∞ − ∞: its positive and negative parts both diverge.")
        return Ball(mp.convert(value._to_mpmath(53)), mp.zero)
    return evaluate(expr, bits=56 if digits is None else math.ceil(3.33 * digits) + 8, leaves=leaves)


def truth_of(condition: sp.Basic) -> bool:
    """The truth of a condition without free symbols, or `UndecidedError`."""
    if isinstance(condition, sp.Rel):
        left, right = condition.args
        relation: Any = condition.rel_op.replace("<", ">")
        return bool(decide(Constraint(right - left if "<" in condition.rel_op else left - right, relation)))
    return bool(condition.func(*map(truth_of, condition.args)) if condition.args else condition)


def decide(constraint: Constraint) -> bool | None:
    """The truth of a constraint without free symbols, or `UndecidedError`. None if it has some."""
    expr, relation = constraint
    if relation in ALLOWED and (value := as_fraction(expr)) is not None:
        return (value.numerator > 0) - (value.numerator < 0) in ALLOWED[relation]
    if expr.free_symbols:
        return None
    if (truth := facts_of().holds(constraint)) is not None:
        return truth
    if relation in ALLOWED:
        return sign(expr) in ALLOWED[relation]
    if relation.endswith("integer"):
        nearest = int(context().nint(approximate(expr).centre))
        return (sign(expr - nearest) == 0) == (relation == "integer")
    raise UndecidedError(f"It could not be decided whether {constraint.condition()}.")


def sign(expr: sp.Expr) -> int:
    """The sign of a constant, or `UndecidedError`."""
    if len(signs := facts_of().signs(expr)) == 1:
        return min(signs)
    centre, radius = approximate(expr)
    if abs(centre) > radius:
        return 1 if centre > 0 else -1
    if radius == 0 or is_zero(expr, facts_of()):
        return 0
    raise UndecidedError(f"The number {expr} could not be told from 0.")


def is_finite(expr: sp.Expr) -> bool | None:
    """Whether an integral's value is finite; None if it has no closed form and depends on symbols."""
    if expr in INFINITE:
        return False
    integrals = [leaf for leaf in numerical_parts(expr) if isinstance(leaf, Pending)]
    if any(integral.free_symbols for integral in integrals):
        return None
    try:
        return not any(context().isinf(_value(integral, None).centre) for integral in integrals)
    except NotIntegrableError:
        return False


def _unwrapped(expr: sp.Basic) -> sp.Basic:
    return expr.replace(Positive, lambda inner: inner)


def present(expr: sp.Expr, inexact: bool = False, digits: int | None = None) -> Any:
    """The user's form of a result. `inexact` says that a float was among the inputs."""
    if expr is sp.nan:
        raise NotIntegrableError("The integral is ∞ − ∞: its positive and negative parts both diverge.")
    if expr.is_Rational and not inexact and digits is None:
        return expr
    if expr is sp.oo or expr is -sp.oo:
        return expr
    if digits is not None and (isinstance(digits, bool) or not isinstance(digits, int) or digits < 1):
        raise MeasureError(f"digits must be a positive integer, not {digits!r}.")
    if digits is not None and digits > (most := MOST_DIGITS_FOUND if expr.has(Numerical) else MOST_DIGITS):
        raise LimitError(f"digits is limited to {most:,} for a result of this kind.")
    if expr.free_symbols or not (inexact or digits or expr.has(Numerical)):
        if digits is not None:
            raise MeasureError(f"digits= needs a number, but the result depends on {expr.free_symbols}.")
        if TRACING.get() and any(s.is_Dummy for s in numerical_symbols(expr)):
            return expr  # as an `sp.Integral` it would be beyond the library's own quadrature
        if any(root.free_symbols for root in expr.atoms(Inverse)):
            raise UndecidedError(
                "The answer rests on a root that has no closed form. Substitute numbers for the "
                "symbols first."
            )
        if any(isinstance(axis.variable, Singular) for part in expr.atoms(Pending) for axis in part.cell):
            raise UndecidedError(
                "An integral against the Cantor measure has no formula. Substitute numbers for the symbols."
            )
        expr = expr if TRACING.get() else shortest(expr, facts_of())
        written = evaluable(formula(_comparable(expr), inexact))
        return (
            with_all_digits(written)
            if not (expr.free_symbols or TRACING.get()) and cancels(expr)
            else written
        )
    mp = context()
    try:
        centre, radius = ball = approximate(expr) if digits is None else approximate(expr, digits)
    except UndecidedError:
        if digits is None and (number := _complex(expr)) is not None:
            return number
        raise
    if radius == mp.inf and digits is None and (number := _complex(expr)) is not None:
        return number
    if mp.isinf(centre):
        return sp.oo if centre > 0 else -sp.oo
    estimated = expr.has(Numerical)
    if not estimated and abs(centre) <= radius < mp.ldexp(1, -4000):
        centre = radius = mp.zero  # a closed form that cancels to thousands of bits is 0
    if radius == mp.inf or (
        (digits or not estimated) and radius > abs(centre) * mp.mpf(10) ** -(digits or 14)
    ):
        raise UndecidedError(f"The value could not be found to the accuracy asked for: it is {_shown(ball)}.")
    if digits is not None:
        return sp.Float(sp.Float._new(centre._mpf_, math.ceil(3.33 * digits) + 8, zero=False), digits)
    if abs(centre) > radius and not sys.float_info.min <= abs(centre) <= sys.float_info.max:
        return sp.Float._new(centre._mpf_, 53)
    value = float(centre)
    return (
        Estimate(value, float(radius) + math.ulp(value), Provenance.SAMPLED in provenance_in(expr))
        if estimated
        else value
    )


def _complex(expr: sp.Expr) -> complex | None:
    """The value of a constant that is not real, by ∫ f = ∫ Re f + i ∫ Im f. None if it is not one."""
    if not may_be_complex(expr):
        return None
    split = {
        p: Pending.of(p.weight, sp.re(p.factor), p.cell)
        + sp.I * Pending.of(p.weight, sp.im(p.factor), p.cell)
        for p in numerical_parts(expr)
        if isinstance(p, Pending) and may_be_complex(p.factor)
    }
    x, y = (approximate(part(expr.xreplace(split), evaluate=False)) for part in (sp.re, sp.im))
    number = complex(x.centre, y.centre)
    known = abs(y.centre) > y.radius and x.radius + y.radius <= _COMPLEX_ACCURACY * abs(number) < math.inf
    return number if known else None


def _comparable(expr: sp.Expr) -> sp.Expr:
    """`expr` with √|u| and log|u| in its conditions, since SymPy tests each even where another has
    ruled u < 0 out.
    """
    tests = expr.atoms(sp.Rel) if expr.has(sp.Piecewise) else set()
    real = {
        node: node.func(sp.Abs(node.args[0]), *node.args[1:])
        for test in tests
        for node in test.atoms(sp.Pow, sp.log)
        if not (node.is_Pow and node.exp.is_integer) and not facts_of().is_nonnegative(node.args[0])
    }
    return expr.xreplace({test: test.xreplace(real) for test in tests}) if real and len(tests) > 1 else expr


def _shown(ball: Ball) -> str:
    return f"{context().nstr(ball.centre, 12)} ± {context().nstr(ball.radius, 2)}"


def formula(expr: Any, inexact: bool = False) -> Any:
    """An expression, condition or set in SymPy's own terms, with floats where floats went in."""
    if not expr.has(Held, Positive, Numerical, Variable, Hidden):
        return expr

    @cache  # the cases of a formula often share their integrals
    def visit(node: Any) -> Any:
        if isinstance(node, Held):
            whole = node.value.denominator == 1
            return sp.Float(sp.Rational(node.value), 15) if inexact and not whole else sp.Rational(node.value)
        if isinstance(node, Positive):
            return visit(node.args[0])
        if isinstance(node, Numerical) and not node.free_symbols:
            return sp.Float._new(_value(node, None).centre._mpf_, 53, zero=False)
        if isinstance(node, Pending):
            names = {
                axis.variable: sp.Dummy(axis.variable.name, **axis.variable.assumptions0)
                for axis in node.cell
            }
            return visit(node.standard()).xreplace(names)
        if not node.args or isinstance(node, Numerical):
            return node
        args = [visit(arg) for arg in node.args]
        if args == list(node.args):
            return node
        if isinstance(node, sp.Function | sp.Pow) and _is_vast(node, args):
            return node if node.is_Pow else node.func(*args, evaluate=False)
        return node.func(*args)

    return revealed(visit(expr))


def _is_vast(node: sp.Expr, args: list[sp.Basic]) -> bool:
    if isinstance(node, sp.lowergamma | sp.uppergamma):
        return bool(args[0].is_Rational)
    if isinstance(node, sp.Pow):
        return bool(
            args[1].is_Rational
            and (abs(args[1].p) > _LARGEST_WRITTEN_OUT or args[1].q > 64)
            and args[0].is_number
        )
    return any(arg.is_Rational and abs(arg) > _LARGEST_WRITTEN_OUT for arg in args)

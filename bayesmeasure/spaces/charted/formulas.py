"""Building formulas and conditions, without the rearranging that makes SymPy slow on long ones."""

import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sympy as sp
from sympy.functions.elementary.piecewise import ExprCondPair

from bayesmeasure.answers import truth_of
from bayesmeasure.core import UndecidedError
from bayesmeasure.regions import as_condition, facts_of
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import CANONICAL_ORDER, Label, Numerical, Opaque, power, substitute

Formulas = tuple[sp.Expr, ...]
_FEW, _MOST_STEPS = 10, 128


def _add(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """a + b. One more coordinate goes straight to its place in a long sum, which SymPy would sort anew."""
    if a.is_Add and b.is_Symbol and all(term.is_Symbol for term in a.args):
        place = bisect_left(a.args, CANONICAL_ORDER(b), key=CANONICAL_ORDER)
        if b not in a.args[place : place + 1]:
            return sp.Add._from_args((*a.args[:place], b, *a.args[place:]), True)
    return a + b


def _extreme(kind: Any) -> Callable[[sp.Expr, sp.Expr], sp.Expr]:
    def operation(a: sp.Expr, b: sp.Expr) -> sp.Expr:
        args = dict.fromkeys(
            arg for side in (a, b) for arg in (side.args if isinstance(side, kind) else [side])
        )
        return kind(*args, evaluate=len(args) <= 3)  # SymPy would compare each pair of them

    return operation


OPERATIONS: dict[str, Callable[[sp.Expr, sp.Expr], sp.Expr]] = {
    "+": _add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": lambda a, b: sp.floor(a / b),
    "%": lambda a, b: sp.Mod(a, b, evaluate=not a.is_Add or len(a.args) < 5),
    "**": power,
    "max": _extreme(sp.Max),
    "min": _extreme(sp.Min),
}


def related(a: sp.Expr, relation: str, b: sp.Expr) -> sp.Basic:
    """The condition a ∘ b. A step function is compared branch by branch, which leaves plain conditions."""
    for side, other, swapped in ((a, b, False), (b, a, True)):
        if is_step(side) and not other.has(sp.Piecewise):
            cases: list[sp.Basic] = []
            earlier: list[sp.Basic] = []
            for value, condition in side.args:
                holds = related(other, relation, value) if swapped else related(value, relation, other)
                cases.append(sp.And(holds, condition, *earlier) if holds is not sp.false else holds)
                earlier.append(~condition)
            return sp.Or(*cases)
    if (a.has(sp.Piecewise) or b.has(sp.Piecewise)) and is_small(a, b):
        split = list(branches(a - b, (a - b).free_symbols, facts_of()))
        if not any(gap.has(sp.Piecewise) for gap, _ in split):
            return sp.Or(*(as_condition([where]) & related(gap, relation, sp.S.Zero) for gap, where in split))
    if a.has(sp.nan, sp.zoo) and not a.has(sp.Piecewise):  # an undefined value is equal to nothing
        return sp.S(relation == "!=")
    if (isinstance(a, Label) or isinstance(b, Label)) and relation not in ("==", "!="):
        raise TypeError("Labels have no order.")
    if any(isinstance(x, Label) and isinstance(y, Opaque) for x, y in ((a, b), (b, a))):
        raise UndecidedError("A function that cannot be followed on symbols must return numbers, not labels.")
    return sp.Rel(a, b, relation, evaluate=len(a.free_symbols) + len(b.free_symbols) < 8)


def is_small(*exprs: sp.Expr) -> bool:
    """Whether formulas can be split into their cases at little cost."""
    whole = sp.Tuple(*exprs)
    cases = sum(len(node.args) for node in whole.atoms(sp.Piecewise))
    return cases <= 24 and len(whole.free_symbols) <= 4 and not whole.has(Label, Numerical)


def is_step(value: sp.Expr) -> bool:
    """Whether the formula is a short list of constants, each with the condition under which it applies."""
    return (
        isinstance(value, sp.Piecewise)
        and len(value.args) <= _MOST_STEPS
        and not any(b.expr.free_symbols for b in value.args)
    )


def _cases_in(conditions: Iterable[sp.Basic]) -> int:
    return sum(len(node.args) for condition in conditions for node in condition.atoms(sp.Piecewise, sp.Or))


def by_cases(branches: Sequence[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """A `Piecewise`. A large one is left alone: SymPy would multiply out the cases in its conditions."""
    live = []
    for value, condition in branches:
        if condition is not sp.false:
            live.append((value, condition))
        if condition is sp.true:
            break
    while len(live) > 1 and live[-1] == (live[-2][0], sp.true):  # a last case that changes nothing
        del live[-2]
    is_short = len(live) <= _FEW and all(len(condition.free_symbols) <= _FEW for _, condition in live)
    if len(live) == 1 or (is_short and len(live) + _cases_in(c for _, c in live) <= _FEW):
        return sp.Piecewise(*live)
    return sp.Basic.__new__(sp.Piecewise, *(sp.Basic.__new__(ExprCondPair, *branch) for branch in live))


def put_in(condition: sp.Basic, values: dict[sp.Symbol, sp.Expr], examine: bool) -> sp.Basic:
    """A substitution in a condition. Among hundreds of cases, there is no time to `examine` each relation."""
    if not isinstance(condition, sp.Rel | sp.And | sp.Or | sp.Not):
        return substitute(condition, values)
    if not condition.is_Relational:
        return condition.func(*(put_in(arg, values, examine) for arg in condition.args))
    a, b = (substitute(side, values) if examine else side.xreplace(values) for side in condition.args)
    return related(a, condition.rel_op, b) if examine else condition.func(a, b, evaluate=False)


def equal_to(values: Sequence[sp.Expr], point: Sequence[sp.Expr]) -> sp.Basic:
    """The condition values = point."""
    return sp.And(*(related(value, "==", entry) for value, entry in zip(values, point, strict=True)))


def below(values: Formulas, bounds: Formulas) -> sp.Basic:
    """The condition values ≤ bounds. Such events determine a law. A label is matched exactly."""
    pairs = zip(values, bounds, strict=True)
    return sp.And(*(related(value, "==" if isinstance(t, Label) else "<=", t) for value, t in pairs))


def evaluated(expr: sp.Basic, values: dict[sp.Symbol, sp.Expr]) -> Any:
    """A formula at a point, with even those branches chosen that rest on numerical work."""
    result = substitute(expr, values)
    while waiting := [r for r in result.atoms(sp.Rel) if not r.free_symbols and len(r.atoms(sp.Rel)) == 1]:
        result = substitute(result, {relation: sp.S(truth_of(relation)) for relation in waiting})
    return result

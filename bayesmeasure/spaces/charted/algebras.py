"""X is σ(Y)-measurable exactly when Y(ω) = Y(ω′) implies X(ω) = X(ω′), for Borel functions on ℝⁿ."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy
import sympy as sp

from bayesmeasure.answers import differ
from bayesmeasure.core import MOST_CASES, LimitError, MeasureError, UndecidedError, Verdict
from bayesmeasure.domains import points
from bayesmeasure.measures.notation import named_apart
from bayesmeasure.regions import alternatives, as_condition, facts_of, narrowed
from bayesmeasure.spaces import names, results
from bayesmeasure.spaces.charted.formulas import Formulas, equal_to, evaluated, is_step, related
from bayesmeasure.spaces.charted.regression import regression
from bayesmeasure.spaces.charted.rewriting import Rewriter
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import told_apart, weakest
from bayesmeasure.symbolic import fold, has_float, substitute

if TYPE_CHECKING:
    from bayesmeasure.spaces.charted.space import Charted


_MOST_NULL_ATOMS = 8
#: Two outcomes are compared as one point of Ω × Ω only for formulas in this many coordinates.
_MOST_DOUBLED = 4


class Generated(NamedTuple):
    """σ(formulas), with the null events added if it is `complete`."""

    formulas: Formulas
    complete: bool = False


def generate(omega: Charted, values: Formulas) -> Generated:
    return Generated(tuple(value for value in dict.fromkeys(values) if omega.used(value)))


def generators(omega: Charted, algebra: Generated) -> Formulas:
    return algebra.formulas


def join(omega: Charted, g: Generated, h: Generated) -> Generated:
    return Generated(tuple(dict.fromkeys(g.formulas + h.formulas)), g.complete or h.complete)


def completion(omega: Charted, algebra: Generated) -> Generated:
    return Generated(algebra.formulas, True)


def is_complete(omega: Charted, algebra: Generated) -> bool:
    return algebra.complete


def meet(omega: Charted, g: Generated, h: Generated) -> Generated:
    for smaller, larger in ((g, h), (h, g)):
        if omega.included(smaller, larger).status == "proved":
            return smaller
    if not (g.complete or h.complete):
        a, b = (omega.rewriter(algebra.formulas).basis for algebra in (g, h))
        apart = [x for x in a if x not in b], [y for y in b if y not in a]
        shared = [x for x in a if x in b]
        # On a product of sets, only what does not vary can be a function of either factor alone.
        if omega.are_independent(*apart) and omega.are_independent(shared, apart[0] + apart[1]):
            return Generated(tuple(shared))
        for finite, other in ((g, h), (h, g)):
            if omega.is_partition(finite):
                return _unions_within(omega, omega.atoms(finite), other)
    raise UndecidedError("No generators were found for the intersection of these σ-algebras.")


def _unions_within(omega: Charted, atoms: Sequence[sp.Basic], algebra: Generated) -> Generated:
    """The unions of atoms that lie in a σ-algebra. Two are chained if it confuses points of them."""
    links = [
        [i > j and _confused(omega, A, B, algebra) for j, B in enumerate(atoms)] for i, A in enumerate(atoms)
    ]
    count, chain = scipy.sparse.csgraph.connected_components(np.array(links), directed=False)
    unions = (sp.Or(*(A for A, c in zip(atoms, chain, strict=True) if c == k)) for k in range(1, count))
    return Generated(tuple(map(omega.indicator, unions)))


def _confused(omega: Charted, A: sp.Basic, B: sp.Basic, algebra: Generated) -> bool:
    """Whether the generators take the same values at some outcome of A and some outcome of B."""
    doubled, first, second = omega.doubled
    alike = equal_to(*([substitute(Y, side) for Y in algebra.formulas] for side in (first, second)))
    return not doubled.everywhere(~(alike & substitute(A, first) & substitute(B, second)))


# Independence that shows in how the measure was built


def linked(omega: Charted, *exprs: sp.Basic) -> frozenset[int]:
    """The factors of the product measure on which the formulas depend."""
    return frozenset(omega.chart.factor_of[x] for x in omega.used(*exprs))


def are_independent(omega: Charted, a: Iterable[sp.Basic], b: Iterable[sp.Basic]) -> bool:
    """Whether two lists of formulas depend on different factors of a product measure."""
    return omega.linked(*a).isdisjoint(omega.linked(*b))


def relevant(omega: Charted, generators: Sequence[sp.Expr], *exprs: sp.Expr) -> Formulas:
    """The generators without those that are independent of the formulas and of the other generators."""
    reached, factors = omega.linked(*exprs), [omega.linked(Y) for Y in generators]
    while (wider := reached.union(*(f for f in factors if f & reached))) != reached:
        reached = wider
    return tuple(Y for Y, f in zip(generators, factors, strict=True) if f & reached)


def independent_groups(omega: Charted, formulas: Iterable[sp.Expr]) -> dict[frozenset[int], Formulas]:
    """The formulas that vary, in groups on disjoint sets of factors."""
    formulas = [Y for Y in formulas if omega.linked(Y)]
    groups: dict[frozenset[int], list[int]] = {}
    for i, factors in enumerate(map(omega.linked, formulas)):
        touched = [f for f in groups if not f.isdisjoint(factors)]
        groups[factors.union(*touched)] = [*(j for f in touched for j in groups.pop(f)), i]
    return {factors: tuple(formulas[i] for i in sorted(group)) for factors, group in groups.items()}


# Atoms


def is_partition(omega: Charted, algebra: Generated) -> bool:
    """Whether the generators are events, or other step functions."""
    return all(map(is_step, algebra.formulas))


def atoms(omega: Charted, algebra: Generated) -> list[sp.Basic]:
    if algebra.complete:
        raise MeasureError("The completion holds each null point, so its atoms cannot be listed.")
    # Ω is the product of the factors' supports, so atoms of independent groups always meet.
    groups = [_atoms_of(omega, group) for group in omega.independent_groups(algebra.formulas).values()]
    _require_few_atoms(math.prod(map(len, groups)))
    return [sp.And(*parts) for parts in product(*groups)]


def _atoms_of(omega: Charted, formulas: Formulas) -> list[sp.Basic]:
    if not formulas:
        return [sp.true]
    if formulas not in omega.known_atoms:
        coarser, levels = _atoms_of(omega, formulas[:-1]), _levels(omega, formulas[-1])
        _require_few_atoms(len(coarser) * len(levels))
        parts = (_shortened(A & B) for A, B in product(coarser, levels))
        omega.known_atoms[formulas] = [part for part in parts if not _is_empty(omega, part)]
    return omega.known_atoms[formulas]


def _is_empty(omega: Charted, condition: sp.Basic) -> bool:
    if (status := omega.everywhere(~condition).status) not in ("proved", "refuted"):
        raise UndecidedError(
            f"Whether the set {{{omega.written(condition).text}}} is empty could not be decided."
        )
    return status == "proved"


def _levels(omega: Charted, value: sp.Expr) -> list[sp.Basic]:
    """The sets on which a function with finitely many values takes each of them."""
    if is_step(value):
        return [related(value, "==", level) for level in dict.fromkeys(b.expr for b in value.args)]
    if (keys := omega.finite_range((value,))) is not None:
        levels = [equal_to([value], points.coordinates(key)) for key in keys]
        for _ in range(_MOST_NULL_ATOMS):  # such as ⌊3U⌋ = 3, at U = 1
            if verdict := omega.everywhere(sp.Or(*levels)):
                return levels
            levels.append(equal_to([value], omega.at((value,), verdict.witness)))
    raise LimitError(f"{omega.written(value).text} takes too many values for the atoms to be listed.")


# Measurability


def rewriter(omega: Charted, generators: Formulas) -> Rewriter:
    if generators not in omega.rewriters:
        # Along a filtration, each goes on from the one before.
        start = omega.rewriters.get(generators[:-1]) or Rewriter(omega.own, partial(_never_zero, omega))
        omega.rewriters[generators] = start.extended(generators[len(start.symbols) :])
    return omega.rewriters[generators]


def _never_zero(omega: Charted, value: sp.Expr) -> bool:
    if not value.free_symbols or value.is_nonzero:
        return bool(value.is_zero is False)
    if value.is_Mul or (value.is_Pow and value.exp.is_Integer):
        return all(map(partial(_never_zero, omega), value.args if value.is_Mul else [value.base]))
    return len(omega.used(value)) <= _MOST_DOUBLED and omega.everywhere(sp.Ne(value, 0)).status == "proved"


def expressed(omega: Charted, value: sp.Expr, generators: Formulas) -> sp.Expr | None:
    """The g with value = g(generators), in the symbols of their `rewriter`, if algebra finds one."""
    if value in omega.built:
        parts, symbols, g = omega.built[value]
        inner = [omega.rewriter(generators).express(part) for part in parts]
        if None not in inner:
            return substitute(g, dict(zip(symbols, inner, strict=True)))
    return omega.rewriter(generators).express(value)


def is_known(omega: Charted, value: sp.Expr, generators: Formulas) -> bool:
    """Whether algebra, or the way it was built, shows the value to be a function of the generators."""
    sources = omega.known_to.get(value, ())
    if value in generators or generators in sources:
        return True
    if omega.used(value) <= set(omega.rewriter(generators).basis):
        return True
    if value.has(sp.Piecewise):  # which is costly to rewrite
        if (value.is_Add or value.is_Mul) and all(omega.is_known(part, generators) for part in value.args):
            return True
        if not omega.used(value) <= omega.used(*generators):
            return False
    sufficient = [*sources, (value,)]
    return any(all(omega.expressed(Y, generators) is not None for Y in each) for each in sufficient)


def measurable(omega: Charted, values: Formulas, algebra: Generated) -> Verdict:
    decide = partial(_up_to_null_sets, omega) if algebra.complete else partial(_determined, omega)
    verdicts = (decide(value, algebra) for value in values if not omega.is_known(value, algebra.formulas))
    return weakest(verdicts, Verdict("proved", "It is a function of the generators."))


def included(omega: Charted, g: Generated, h: Generated) -> Verdict:
    verdict = omega.measurable(g.formulas, h)
    if not g.complete or h.complete or verdict.status == "refuted":
        return verdict
    # h must hold every null event. It does if it tells all outcomes apart, and not if it misses one.
    whole = omega.measurable(omega.own_algebra().formulas, h)
    if whole.status == "refuted" and not (whole.witness and _is_null_event(omega, whole.witness[0])):
        return Verdict("undecided", "Whether it holds every null event could not be decided.")
    return whole


def _is_null_event(omega: Charted, outcome: Any) -> bool:
    point = equal_to(omega.coordinates, points.coordinates(outcome))
    return omega.coarse is None and omega.probability(point) == 0


def _up_to_null_sets(omega: Charted, value: sp.Expr, algebra: Generated) -> Verdict:
    """Measurable for the completion means almost surely equal to a function of the generators."""
    verdict = omega.equal(value, omega.conditional_mean(value, algebra, sp.S.Zero))
    if verdict.status == "undecided":
        return verdict
    holds = "is not" if verdict.status == "refuted" else "is"
    return Verdict(verdict.status, f"It {holds} almost surely a function of the generators.")


def _determined(omega: Charted, value: sp.Expr, algebra: Generated) -> Verdict:
    """Whether outcomes with equal generators have equal values."""
    generators = omega.relevant(omega.rewriter(algebra.formulas).basis, value)
    if (pair := _pair_by_trial(omega, value, algebra.formulas)) is not None:
        return _told_apart(pair)
    verdict = Verdict(
        "undecided", "It was neither written as a function of the generators nor shown to be none."
    )
    if len(omega.used(value, *generators)) <= _MOST_DOUBLED or omega.measure._form.size is not None:
        doubled, first, second = omega.doubled
        here, there = ([substitute(e, side) for e in (value, *generators)] for side in (first, second))
        try:
            found = doubled.everywhere(~equal_to(here[1:], there[1:]) | related(here[0], "==", there[0]))
        except (UndecidedError, LimitError):
            return verdict
        if found.status == "refuted":
            n = len(omega.coordinates)
            return _told_apart(None if found.witness is None else (found.witness[:n], found.witness[n:]))
        if found.status == "proved":
            return Verdict("proved", "Outcomes on which the generators agree give it one value.")
    return verdict


def _pair_by_trial(omega: Charted, value: sp.Expr, generators: Formulas) -> tuple[Any, Any] | None:
    """Two outcomes that the value tells apart, and that differ only in factors no generator uses."""
    free = omega.linked(value) - omega.linked(*omega.rewriter(generators).basis)
    draws = omega.chart.examples if free and value.free_symbols <= omega.own else []
    for here, other in pairwise(draws):
        there = [
            b if omega.chart.factor_of[x] in free else a
            for x, a, b in zip(omega.coordinates, here, other, strict=True)
        ]
        a, b = (omega.value_at(value, outcome) for outcome in (here, there))
        if not (a - b).has(sp.nan, sp.zoo, sp.I) and differ(a, b, omega.inexact):
            return tuple(tuple(results.shown(e, omega.inexact) for e in point) for point in (here, there))  # type: ignore[return-value]
    return None


def factor(omega: Charted, values: Formulas, through: Formulas, inexact: bool) -> Callable[..., Any]:
    symbols, found = omega.rewriter(through).symbols, []
    for value in values:
        if (g := omega.expressed(value, through)) is None:
            # X = g(Y) is its own conditional expectation, which is g except perhaps on a null set.
            mean, own = regression(omega.chart, value, through, sp.S.Zero)
            if not omega.everywhere(related(value, "==", omega.composed(mean, own, through))):
                raise UndecidedError(
                    "There is such a function, but no formula was found that holds on null sets too."
                )
            g = substitute(mean, dict(zip(own, symbols, strict=True)))
        found.append(g)
    return FormulaFunction(symbols, tuple(found), inexact)


def show_algebra(omega: Charted, algebra: Generated, name: Name) -> Name:
    return name


def _require_few_atoms(count: int) -> None:
    if count > MOST_CASES:
        raise LimitError(f"More than {MOST_CASES:,} atoms would have to be listed.")


def _shortened(condition: sp.Basic) -> sp.Basic:
    """An intersection without the inequalities that the others imply."""
    if not isinstance(condition, sp.And) or not all(
        part.is_Relational and not part.has(sp.Piecewise) for part in condition.args
    ):
        return condition
    union = alternatives(condition, facts_of())
    return as_condition(narrowed(where[::-1], facts_of()) or where for where in union)


def _told_apart(pair: tuple[Any, Any] | None) -> Verdict:
    if pair is None:
        return Verdict("refuted", "It tells two outcomes apart, and the σ-algebra does not.")
    a, b = (point[0] if len(point) == 1 else tuple(point) for point in pair)
    return told_apart(a, b)


class FormulaFunction(names.Shown):
    """A function that is given by a formula. It takes numbers and symbols."""

    def __init__(self, symbols: Sequence[sp.Symbol], formulas: Formulas, inexact: bool) -> None:
        self._symbols, self._formulas, self._inexact = symbols, formulas, inexact

    def __call__(self, *point: Any) -> Any:
        entries = points.coordinates(point)
        if len(entries) != len(self._symbols):
            raise MeasureError(f"The function takes {len(self._symbols)} coordinates, not {len(entries)}.")
        values = dict(zip(self._symbols, entries, strict=True))
        return results.as_value(
            [fold(evaluated(g, values)) for g in self._formulas], self._inexact or has_float(point)
        )

    def _shown(self) -> Name:
        count = len(self._symbols)
        dummies = [sp.Dummy("y" if count == 1 else f"y{i}") for i in range(count)]
        parameters = sp.Tuple(*self._formulas).free_symbols - set(self._symbols)
        primed = named_apart(dummies, parameters)
        ys = [sp.Symbol(primed.get(y, y).name, real=True) for y in dummies]
        return names.equation(
            names.applied(names.word("g"), *map(names.of_value, ys)), names.of_value(self(*ys))
        )

"""What a σ-algebra knows of a sample, and conditional means given it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import total
from bayesmeasure.core import NullSetError
from bayesmeasure.measures import Measure
from bayesmeasure.measures.summaries import covariance_under
from bayesmeasure.regions import Case, nonzero
from bayesmeasure.samples.cases import as_formula, asked
from bayesmeasure.samples.conditioning import (
    may_take,
    plain_generators,
    seen_segments,
    sufficient_sums,
    symmetrised,
)
from bayesmeasure.samples.design import Design, Irreducible
from bayesmeasure.samples.means import mean_of, one_for_all
from bayesmeasure.samples.reduction import collected, reduced
from bayesmeasure.samples.summary import Segment, Summary, is_bounded
from bayesmeasure.spaces.charted import Charted, Formulas, Rewriter, equal_to
from bayesmeasure.spaces.charted.regression import regression
from bayesmeasure.symbolic import Total, Vector, listed, outermost, substitute


def small_space(design: Design, *exprs: Any) -> tuple[Charted, Formulas]:
    """A space with few coordinates, and formulas on it with the joint law of these."""
    form, symbols, formulas = reduced(design, exprs)
    omega = Charted(Measure._of(form))
    names = dict(zip(symbols, omega.coordinates, strict=True))
    return omega, tuple(substitute(formula, names) for formula in formulas)


def given_the_scalars(design: Design, generators: Sequence[Any]) -> tuple[Design, list[Any]]:
    """The design with its scalar variables as parameters if all are known, and the generators that remain."""
    generators = plain_generators(generators)
    generators += [g.length for g in generators if isinstance(g, Vector) and g.length.has(*design.symbols)]
    if design.symbols and set(design.symbols) <= set(generators):
        design = design.frozen()
    return design, [g for g in dict.fromkeys(generators) if not design.own.isdisjoint(g.free_symbols)]


class Knowledge:
    """Some `formulas` and `generators` in the symbols of one summary. The generators fix the `known`."""

    def __init__(self, design: Design, values: Sequence[Any], generators: Sequence[Any]) -> None:
        self.design, self.summary = design, Summary(design, [*values, *generators])
        symbols = self.summary.symbols
        formulas = [f if isinstance(f, Vector) else collected(f, symbols) for f in self.summary.formulas]
        self.formulas = formulas[: len(values)]
        self.generators = [g for g in formulas[len(values) :] if not isinstance(g, Vector)]
        self.seen = seen_segments(self.summary, generators)
        self.rewriter = Rewriter(set(symbols), lambda x: bool(design.known.holds(nonzero(x))))
        self.rewriter = self.rewriter.extended(self.generators)
        self.given: list[sp.Symbol] = []
        for segment in sorted(self.seen, key=lambda segment: not segment.is_single):
            fixed = [x for x in segment.symbols if self.rewriter.express(_inputs(segment, x)) is not None]
            self.given += fixed
            self.rewriter = self.rewriter.extended(fixed)
        self.known = {x for x in symbols if self.rewriter.express(x) is not None}

    def knows(self, formula: Any) -> bool:
        if isinstance(formula, Vector):
            inputs = sp.Add(*formula.args[2:]).xreplace(dict.fromkeys(self.design.plates, sp.S.Zero))
            return set(self.summary.within(formula)) <= set(self.seen) and not inputs.has(*self.design.own)
        return self.rewriter.express(formula) is not None

    def held(self, known: Sequence[sp.Symbol], *formulas: Any) -> tuple[list[Any], dict[sp.Symbol, sp.Expr]]:
        """Formulas on the design in which some statistics are parameters, and what those stand for."""
        parameters = {x: sp.Dummy("k", real=True) for x in known}
        nodes = {self.summary.restored(x): k for x, k in parameters.items()}
        restored = (self.summary.restored(substitute(formula, parameters)) for formula in formulas)
        return [substitute(formula, nodes) for formula in restored], {k: node for node, k in nodes.items()}

    def is_apart(self) -> bool:
        """Whether the generators are known symbols in all but name, and independent of the other symbols."""
        scalars, symbols = set(self.design.symbols), set(self.summary.symbols)
        if self.known & scalars or any(not g.free_symbols & symbols <= self.known for g in self.generators):
            return False
        touched = [s for s in self.summary.segments if not self.known.isdisjoint(s.symbols)] + self.seen
        return all(
            self.known.issuperset(s.symbols)
            and scalars.isdisjoint(s.row.parameters | s.length.free_symbols)
            and all(_inputs(s, x).free_symbols & symbols <= self.known for x in s.symbols)
            for s in touched
        )


def _inputs(segment: Segment, symbol: sp.Symbol) -> sp.Expr:
    """A formula in all that a statistic depends on, other than the segment's entries."""
    parts = [s for statistic, x in segment.statistics.items() if x == symbol for s in statistic[1:] if s]
    outer = sp.Tuple(segment.low, segment.high, *parts).free_symbols - set(segment.entries)
    return sp.Add(*(sp.Dummy() * x for x in outer))


def _by_freezing(design: Design, value: sp.Expr, generators: Sequence[Any]) -> sp.Expr | None:
    knowledge = Knowledge(design, [value], generators)
    if knowledge.knows(formula := knowledge.formulas[0]):
        return value
    if not knowledge.is_apart():
        return None
    (frozen,), meanings = knowledge.held(list(sp.ordered(knowledge.known)), formula)
    mean = mean_of(design, frozen)
    return None if mean.has(sp.nan) else substitute(mean, meanings)


def _without_a_law(design: Design, value: sp.Expr, generators: Sequence[Any]) -> sp.Expr | None:
    """The conditional mean by freezing and symmetry, if those give it."""
    with suppress(Irreducible):
        if (found := _by_freezing(design, value, generators)) is not None:
            return found
        average, terms = symmetrised(design, value, generators)
        means = [mean_of(design, term) for term in terms]
        finite = all(map(is_bounded, means))
        if terms and (finite or (len(terms) == 1 and means[0] is not sp.nan)):
            return _by_freezing(design, average, generators)
    return None


def _regressed(design: Design, value: sp.Expr, generators: Sequence[Any], on_null: sp.Expr) -> sp.Expr:
    meanings: dict[sp.Symbol, sp.Expr] = {}
    if vectors := [g for g in generators if isinstance(g, Vector)]:
        try:
            sums = [
                s for part in seen_segments(Summary(design, vectors), vectors) for s in sufficient_sums(part)
            ]
        except Irreducible:
            if (entries := listed(generators)) == tuple(generators):
                raise
            return _regressed(design, value, entries, on_null)
        knowledge = Knowledge(design, [value], generators)
        if any(not set(knowledge.given).issuperset(segment.symbols) for segment in knowledge.seen):
            raise Irreducible("A sum over known entries depends on something that is not known.")
        (value, *generators), meanings = knowledge.held(
            knowledge.given, *knowledge.formulas, *knowledge.generators
        )
        generators = [g for g in (*generators, *sums) if not design.own.isdisjoint(g.free_symbols)]
    if not generators:
        return substitute(mean_of(design, value), meanings)
    omega, (formula, *given) = small_space(design, value, *generators)
    g, symbols = regression(omega.chart, formula, tuple(given), on_null)
    if signed := [
        p for p in g.atoms(sp.Pow) if p.base.is_negative and p.exp.is_integer and p.exp.free_symbols
    ]:
        g = sp.factor(sp.expand(g.xreplace({p: (-1) ** p.exp * (-p.base) ** p.exp for p in signed})))
    return substitute(substitute(g, dict(zip(symbols, generators, strict=True))), meanings)


def _with_fewer_sums(work: Any, design: Design, value: sp.Expr, given: Sequence[Any]) -> sp.Expr:
    """work(value), or else work on a formula with the same conditional mean and one entry for a sum."""
    try:
        return work(value)
    except Irreducible:
        if (simpler := one_for_all(design, value, given)) is None:
            raise
        return work(simpler)


def conditional_mean(design: Design, value: sp.Expr, generators: Sequence[Any], on_null: sp.Expr) -> sp.Expr:
    """E[value | σ(generators)], in all cases of the symbols."""

    def work(design: Design, value: sp.Expr, *generators: Any) -> sp.Expr:
        if on_null == 0 and (found := _without_a_law(design, value, generators)) is not None:
            return found
        return _with_fewer_sums(
            lambda v: _regressed(design, v, generators, on_null), design, value, generators
        )

    design, generators = given_the_scalars(design, generators)
    return asked(work, as_formula, design, value, *generators)


def _require_on_support(design: Design, given: Formulas, point: Formulas) -> None:
    if any(entry.free_symbols for entry in point):
        return
    if (possible := may_take(design, *given, *point) if len(given) == 1 else None) is None:
        omega, formulas = small_space(design, *given)
        omega.mean_at(sp.S.One, formulas, point)
    elif not possible:
        raise NullSetError(
            f"The conditioning variable does not take the value {point[0]}: it is off the support, where any "
            "conditional law would do."
        )


def _on_the_fibre(design: Design, value: sp.Expr, given: Formulas, point: Formulas) -> sp.Expr:
    omega, (formula, *formulas) = small_space(design, value, *given)
    if omega.measure._form.size is None or not any(entry.free_symbols for entry in point):
        return omega.mean_at(formula, tuple(formulas), point)
    g, symbols = regression(omega.chart, formula, tuple(formulas), sp.S.Zero)
    return substitute(g, dict(zip(symbols, point, strict=True)))


def _on_an_atom(design: Design, value: sp.Expr, event: sp.Basic) -> sp.Expr:
    """E[value · 1_event] / P(event), which needs the law of a random sum at one point only."""
    chance, part = (mean_of(design, sp.Piecewise((v, event), (0, True))) for v in (sp.S.One, value))
    if chance == 0:
        raise NullSetError("The conditioning variable does not take this value: it is off the support.")
    return tidy(part / chance, design.facts)


def mean_at(design: Design, value: sp.Expr, given: Formulas, point: Formulas) -> sp.Expr:
    """E[value | given = point]."""
    inner, generators = given_the_scalars(design, given)
    if (found := _without_a_law(inner, value, generators)) is not None:
        with suppress(Irreducible):
            knowledge = Knowledge(design, [found], given)
            if (g := knowledge.rewriter.express(knowledge.formulas[0])) is not None:
                _require_on_support(design, given, point)
                at_point = substitute(g, dict(zip(knowledge.rewriter.symbols, point, strict=True)))
                return total([Case(tidy(at_point, design.facts))], design.facts)
    is_atom = all(y.is_integer for y in given) and not any(entry.free_symbols for entry in point)
    if is_atom and any(node.length.has(*design.own) for node in outermost(sp.Tuple(*given), Total)):
        return _on_an_atom(design, value, equal_to(given, point))
    return _with_fewer_sums(lambda v: _on_the_fibre(design, v, given, point), design, value, given)


def covariance_at(design: Design, a: sp.Expr, b: sp.Expr, given: Formulas, point: Formulas) -> sp.Expr:
    """Cov(a, b | given = point)."""
    if _without_a_law(design, a * b, given) is None:
        with suppress(Irreducible):
            omega, (x, y, *formulas) = small_space(design, a, b, *given)
            if omega.measure._form.size is None or not any(entry.free_symbols for entry in point):
                return omega.covariance_at(x, y, tuple(formulas), point)
    return covariance_under(lambda value: mean_at(design, value, given, point), a, b, design.facts)

"""The factorisation theorem: T is sufficient if f(x|θ) = h(x)·g(T(x), θ).

The logarithm of a likelihood is multiplied out as log h(x) + Σ aⱼ(θ)·sⱼ(x), and bounds such as
xᵢ ≤ θ are gathered into one, max xᵢ ≤ θ. Then x meets θ only through the statistics sⱼ, and T is
sufficient if it determines each of them. This can prove sufficiency, but not refute it.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from bayesmeasure.callables import noting
from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import Coordinates, Function
from bayesmeasure.measures.kernels import Branch
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Constraint,
    Facts,
    facts_of,
    indicator_of,
    linear,
    nonnegative,
    nonnegative_factors,
    one_of,
    positive,
    split_logs,
    terms_in,
)
from bayesmeasure.statistics.data import Data
from bayesmeasure.statistics.dependence import determines
from bayesmeasure.statistics.experiment import Block, Experiment, blocks_of
from bayesmeasure.symbolic import (
    Label,
    Numerical,
    Positive,
    Smallest,
    Variable,
    Vector,
    as_fraction,
    column,
    power,
    substitute,
    times,
)


def has_theta(expr: sp.Basic) -> bool:
    return any(isinstance(s, Variable) for s in expr.free_symbols)


class Row(NamedTuple):
    """One row of a block on one branch of the kernel, in the symbols x."""

    x: Coordinates
    cases: list[Case]
    logarithm: sp.Expr
    support: Conjunction


class Bound(NamedTuple):
    """The data keep to `of_theta` ≥ g for each of the `terms` g, which are given as (block, formula)."""

    of_theta: sp.Expr
    terms: list[tuple[int, sp.Expr]]


def _separated(logarithm: sp.Expr, x: Coordinates, facts: Facts) -> sp.Expr:
    """A log-density with (x/θ)ᵃ as xᵃ/θᵃ and the like, so that the data and θ come apart where they can."""
    values = {}
    for node in logarithm.atoms(sp.Pow, sp.Abs, sp.log, sp.exp, sp.sin, sp.cos):
        if node.has(*x) and has_theta(node) and not node.has(Numerical):
            inner = sp.factor_terms(sp.together(node.args[0]))
            if isinstance(node, sp.sin | sp.cos):
                values[node] = sp.expand_trig(node)
            elif isinstance(node, sp.exp):
                values[node] = sp.exp(sp.expand_mul(node.exp))
            elif (
                inner.is_Mul and (parts := nonnegative_factors(inner, facts)) and not isinstance(node, sp.Abs)
            ):
                values[node] = (
                    times(*(power(p, node.exp) for p in parts)) if node.is_Pow else sp.log(times(*parts))
                )
            elif isinstance(node, sp.Abs) and inner.is_Mul:
                values[node] = times(*(f if facts.is_nonnegative(f) else sp.Abs(f) for f in inner.args))
    return split_logs(substitute(logarithm, values), facts)


def _without_faces(where: Conjunction) -> Conjunction:
    """A region without its faces, which are null unless the coordinates count."""
    counts = any(c.relation in ("integer", "==") for c in where)
    return tuple(c if counts or c.relation != ">=" else positive(c.expr) for c in where)


def row_of(x: Coordinates, cases: list[Case], facts: Facts) -> Row:
    """The log-density of disjoint cases as one formula, with an indicator for each."""
    support = one_of([where for _, where in cases])
    terms = []
    for value, where in cases:
        known = facts.given(*_without_faces(where))
        pins = (
            (s, linear(c.expr, s)) for c in where for s in x if c.relation == "==" and not c.expr.has(Label)
        )
        value = substitute(
            value,
            {s: -line[1] / line[0] for s, line in pins if line and line[0] in (1, -1) and line[1].is_number},
        )
        logarithm = split_logs(sp.log(value.replace(Positive, lambda e: e), evaluate=False), known)
        on = indicator_of([tuple(c for c in where if c not in support)])
        terms += [on * t * c for t, c in terms_in(_separated(logarithm, x, known), *x).items()]
    return Row(x, cases, sp.Add(*terms), tuple(c for c in support if c.involves(*x)))


def _without_theta(expr: sp.Basic, data: Set[sp.Symbol]) -> Iterator[sp.Expr]:
    """The largest parts of a formula that depend on the data and not on θ."""
    if expr.free_symbols.isdisjoint(data):
        return
    if isinstance(expr, sp.Expr) and not has_theta(expr):
        yield expr
        return
    args = list(expr.args)
    if expr.is_Add or expr.is_Mul:
        alone = [arg for arg in args if not has_theta(arg)]
        args = [expr.func(*alone), *(arg for arg in args if arg not in alone)]
    for arg in args:
        yield from _without_theta(arg, data)


def _split(term: sp.Expr, data: Set[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """A product as (a(θ), the rest). Irrational constants go with θ, and the user's symbols with the data."""
    of_theta: list[sp.Expr] = []
    rest: list[sp.Expr] = []
    for factor in sp.Mul.make_args(term):
        symbols = factor.free_symbols
        moves = any(isinstance(s, Variable) for s in symbols) or (not symbols and as_fraction(factor) is None)
        (of_theta if moves and symbols.isdisjoint(data) else rest).append(factor)
    return sp.Mul(*of_theta), sp.Mul(*rest)


def _as_bound(c: Constraint, x: Coordinates, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    """An inequality as a(θ) ≥ g(x), with a coordinate of θ alone on the left if it can be."""
    if c.relation not in (">", ">="):
        return None
    t, *others = (s for s in c.expr.free_symbols if isinstance(s, Variable))
    if not others and (line := linear(c.expr, t)) and (signs := facts.signs(line[0])) in ({1}, {-1}):
        return min(signs) * t, sp.expand_mul(-min(signs) * line[1] / line[0])
    bound, rest = sp.expand_mul(c.expr).as_independent(*x, as_Add=True)
    return None if has_theta(rest) else (bound, -rest)


class Factorisation:
    """The likelihood of an experiment, block by block. It raises `UndecidedError` if that has no formula.

    Attributes
    ----------
    rows
        For each block, its row on each branch.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, branches = experiment, experiment.branches
        blocks = [blocks_of(form) for _, form in branches]
        if len({tuple((row.dimension, count) for row, count in each) for each in blocks}) > 1:
            blocks = [[Block(form, sp.S.One)] for _, form in branches]
        self.blocks, self.rows = blocks, []
        for alike in zip(*blocks, strict=True):
            forms = [Branch(b.source, block.row) for b, block in zip(branches, alike, strict=True)]
            x, densities = experiment.densities(forms)
            inside = (experiment.inside(source).given(*form.conditions) for source, form in forms)
            self.rows.append([row_of(x, *each) for each in zip(densities, inside, strict=True)])
        formulas = [
            e for rows in self.rows for r in rows for e in (r.logarithm, *(c.expr for c in r.support))
        ]
        of_data = (e for rows in self.rows for r in rows for e in r.logarithm.atoms(Numerical) if e.has(*r.x))
        if any(e.has(sp.zoo, sp.nan, sp.oo, -sp.oo, column(0)) for e in formulas) or any(of_data):
            raise UndecidedError("The likelihood has no formula in which θ and the data can be told apart.")
        self.data = Data(blocks[0], experiment.facts)
        for k, rows in enumerate(self.rows):
            known = [
                experiment.inside(source).given(*_without_faces(where))
                for (source, _), row in zip(branches, rows, strict=True)
                for _, where in row.cases
            ]
            fixed = (c.expr for c in rows[0].support if c.relation in (">", ">=") and not has_theta(c.expr))
            claims = (kind(e) for e in (*rows[0].x, *fixed) for kind in (positive, nonnegative))
            self.data.assume(k, rows[0].x, tuple(c for c in claims if all(facts.holds(c) for facts in known)))

    def bounds(self, branch: int) -> tuple[list[Bound], list[tuple[int, Constraint]]]:
        """The inequalities of the support that move with θ, and the other constraints that do."""
        groups: dict[tuple[sp.Expr, object], list[tuple[int, sp.Expr]]] = defaultdict(list)
        others = []
        facts = self.experiment.inside(self.experiment.branches[branch].source)
        for k, rows in enumerate(self.rows):
            for c in rows[branch].support:
                if has_theta(c.expr) and (found := _as_bound(c, rows[branch].x, facts)):
                    groups[found[0], c.relation].append((k, found[1]))
                elif (
                    c.relation in (">", ">=")
                    and not has_theta(c.expr)
                    and any(c not in r.support for r in rows)
                ):
                    groups[sp.S.Zero, c].append((k, -c.expr))
                elif has_theta(c.expr) or any(c not in row.support for row in rows):
                    others.append((k, c))
        return [Bound(a, terms) for (a, _), terms in groups.items()], others

    def extreme(self, bound: Bound) -> sp.Expr:
        """The one statistic that a bound asks for."""
        return self.data.greatest(
            [t for k, g in bound.terms for t in self.data.each(k, self.rows[k][0].x, g)]
        )

    @cached_property
    def statistics(self) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """The statistics through which alone the data meet θ: sums and extremes, and those of single rows."""
        data, gathered, single = self.data, [], []
        for branch in range(len(self.experiment.branches)):
            groups: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
            bounds, others = self.bounds(branch)
            for k, rows in enumerate(self.rows):
                x, sums = rows[0].x, defaultdict(list)
                log_h = (-term for term in sp.Add.make_args(rows[0].logarithm) if not has_theta(term))
                for term in sp.Add.make_args(sp.expand_mul(sp.Add(rows[branch].logarithm, *log_h))):
                    coefficient, rest = _split(term, set(x))
                    if has_theta(rest):
                        single += [s for part in _without_theta(rest, set(x)) for s in data.each(k, x, part)]
                    elif rest.has(*x):
                        sums[coefficient].append(rest)
                for coefficient, terms in sums.items():
                    groups[coefficient].append(data.total(k, x, sp.Add(*terms)))
            for k, c in others:
                x = self.rows[k][0].x
                single += [s for part in _without_theta(c.expr, set(x)) for s in data.each(k, x, part)]
            gathered += [*(sp.Add(*totals) for totals in groups.values()), *map(self.extreme, bounds)]
        return list(dict.fromkeys(gathered)), list(dict.fromkeys(single))

    @property
    def is_exchangeable(self) -> bool:
        """Whether the data are one sample of numbers."""
        return len(self.blocks[0]) == 1 and self.blocks[0][0].row.dimension == 1

    def _keeps_the_sample(self, T: Function, values: Coordinates | None) -> bool:
        """Whether T gives the data, or for one sample the data in some order."""
        data = self.data
        if data.is_vector or not self.is_exchangeable:
            return values is not None and set(data.point) <= set(values)
        ranks = {Smallest(k + 1, *data.point) for k in range(len(data.point))}
        if values is not None and {data.normal(rank) for rank in ranks} <= set(map(data.normal, values)):
            return True
        with noting():
            paths = T.paths(data.point, facts_of())
        return all(
            isinstance(path.result, tuple | list) and set(data.point) <= set(T.made_exact(path.result))
            for path in paths
        )

    def goes_through(self, T: Function) -> bool:
        """Whether the likelihood is shown to be h(x)·g(T(x), θ)."""
        gathered, single = self.statistics
        values = self.data.read(T)
        if values is not None and not (self.data.is_vector and single):
            numbers = [value for value in values if not isinstance(value, Vector)]
            if determines(numbers, [*gathered, *single], self.data):
                return True
        return self._keeps_the_sample(T, values)

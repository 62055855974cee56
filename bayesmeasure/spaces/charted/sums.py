"""Independent coordinates that are only ever added together can be replaced by their sum.

So E[X₁ | X₁ + … + Xₙ] is a question about two variables, X₁ and X₂ + … + Xₙ, however large n is.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from bayesmeasure.measures import Measure
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.densities import Disintegration
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form
from bayesmeasure.spaces.charted.formulas import Formulas
from bayesmeasure.symbolic import substitute

_FEWEST_TERMS = 3


def _places(exprs: Sequence[sp.Basic]) -> dict[sp.Basic, frozenset[tuple[sp.Basic, sp.Basic]]]:
    """For each symbol, the sums that it is a term of, with its coefficient in each."""
    places = defaultdict(set)
    seen, waiting = set(), [sp.Tuple(*exprs)]
    while waiting:
        for arg in (node := waiting.pop()).args:
            coefficient, x = arg.as_coeff_Mul() if node.is_Add else (arg, arg)
            if x.is_Symbol:  # outside a sum, its place is one that no other symbol has
                places[x].add((node, coefficient))
            elif arg not in seen:
                seen.add(arg)
                waiting.append(arg)
    return {x: frozenset(found) for x, found in places.items()}


def _multiplies_out(expr: sp.Expr) -> bool:
    """Whether a formula in sums is a sum of products in their terms, as (x + y)² and exp(x + y) are."""
    waves = all(isinstance(f, sp.exp | sp.sin | sp.cos) for f in expr.atoms(sp.Function, sp.Max, sp.Min))
    return waves and all(not p.base.is_Add or (p.exp.is_Integer and p.exp > 0) for p in expr.atoms(sp.Pow))


class SummingChart(Chart):
    """A chart that adds up such coordinates before it answers a question."""

    def _always_added(self, exprs: Sequence[sp.Basic], fewest_sums: int = 1) -> list[list[sp.Symbol]]:
        """Groups of independent coordinates that have the same places, if there are that many sums."""
        places, groups = _places(exprs), defaultdict(list)
        for x in sorted(places.keys() & self.factor_of.keys(), key=self.factor_of.__getitem__):
            if self._factor(x).dimension == 1:
                groups[places[x]].append(x)
        large = {where: group for where, group in groups.items() if len(group) >= _FEWEST_TERMS}
        sums = {node for where in large for node, _ in where}
        return list(large.values()) if len(sums) >= fewest_sums else []

    def _factor(self, x: sp.Symbol) -> Form:
        return self.factors[self.factor_of[x]][0]

    def with_sums(self, exprs: Sequence[sp.Basic], fewest_sums: int = 1) -> tuple[Chart, Formulas]:
        """A plain chart with fewer coordinates, and formulas on it that have the same joint law."""
        # On a finite product, sums are convolved as they are met.
        if self.form.size is not None or not (groups := self._always_added(exprs, fewest_sums)):
            return self._plain, tuple(exprs)
        dropped = {x: sp.S.Zero for _, *others in groups for x in others}
        factors = {self.symbols[place]: form for form, place in self.factors}
        factors |= {(group[0],): self._plain.law([sp.Add(*group)])._form for group in groups}
        factors = {symbols: form for symbols, form in factors.items() if dropped.keys().isdisjoint(symbols)}
        form = combining.multiplied(list(factors.values())).marked(self.form.conditions, self.form.inexact)
        fewer = Chart(Measure._of(form), [x for symbols in factors for x in symbols])
        return fewer, tuple(substitute(expr, dropped) for expr in exprs)

    @cached_property
    def _plain(self) -> Chart:
        return Chart(self.measure, self.symbols)

    def symmetrised(self, value: sp.Expr, given: Formulas) -> sp.Expr:
        """A formula with the same conditional mean, in which exchangeable terms are averaged."""
        averages: dict[sp.Expr, sp.Expr] = {}
        for group in self._always_added(given):
            if all(self._factor(x) is self._factor(group[0]) for x in group):
                averages |= dict.fromkeys(group, sp.Add(*group) / len(group))
        shares: dict[sp.Expr, sp.Expr] = defaultdict(int)
        for coefficient, x in (term.as_coeff_Mul() for term in sp.Add.make_args(value)):
            shares[averages.get(x, x)] += coefficient
        return sp.Add(*(share * x for x, share in shares.items()))

    def integrate(self, expr: sp.Expr) -> sp.Expr:
        # What multiplies out, or is a function of a single sum, has a cheaper way.
        fewest = 1 if expr.is_Mul and expr.has(sp.Piecewise) else 2  # as in E[X₁; X₁ + … + Xₙ > 0]
        chart, (expr,) = (self._plain, (expr,)) if _multiplies_out(expr) else self.with_sums([expr], fewest)
        return chart.integrate(expr)

    def law(self, exprs: Sequence[sp.Expr]) -> Measure:
        chart, exprs = self.with_sums(exprs, 2 if len(exprs) == 1 else 1)
        return chart.law(exprs)

    def law_on(self, exprs: Sequence[sp.Expr], event: sp.Basic) -> Measure:
        chart, (event, *exprs) = self.with_sums([event, *exprs])
        return chart.law_on(exprs, event)

    def disintegration(self, exprs: Sequence[sp.Expr], given: Sequence[sp.Expr]) -> Disintegration:
        chart, both = self.with_sums([*exprs, *given])
        return chart.disintegration(both[: len(exprs)], both[len(exprs) :])

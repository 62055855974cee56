"""The limit in law of a statistic of a growing sample, which needs no closed form for the law at each n."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.convergence import weak
from bayesmeasure.convergence.laws_of_sums import Sample
from bayesmeasure.convergence.rescaling import by_scheffe
from bayesmeasure.convergence.tails import Index
from bayesmeasure.domains import Function
from bayesmeasure.measures.operations import image
from bayesmeasure.measures.terms import Form, Pieces, as_point
from bayesmeasure.regions import Facts, Piece
from bayesmeasure.samples.design import Design, Irreducible
from bayesmeasure.samples.powers import by_reduction, law_of
from bayesmeasure.symbolic import substitute


class Statistic(Form):
    """The law of some formulas in a sample, for which there is no closed form."""

    def __init__(self, design: Design, exprs: Sequence[sp.Expr]) -> None:
        super().__init__(design.conditions, design.inexact, True)
        self.design, self.exprs, self.dimension = design, tuple(exprs), len(exprs)

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        return (self.design.parameters | sp.Tuple(*self.exprs).free_symbols) - self.design.own

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return self.exprs, [self.design]

    def _size(self) -> None:
        return None

    def _written_out(self) -> Sequence[Piece]:
        return by_reduction(self.design, *self.exprs).pieces

    def at(self, values: Mapping[Any, Any]) -> Form:
        return Statistic(self.design.at(values), [substitute(expr, values) for expr in self.exprs])


@law_of.rule(50)
def kept_for_its_limit(design: Design, *exprs: sp.Expr) -> Form | None:
    if not sp.Tuple(*exprs).has(Index):
        return None
    try:
        return by_reduction(design, *exprs)
    except Irreducible:
        return Statistic(design, exprs)


@image.rule(10, on=Statistic)
def of_statistic(form: Statistic, f: Function) -> Form:
    return Statistic(form.design, as_point(f.at(form.exprs))).marked(
        form.conditions, form.inexact or f.inexact
    )


@weak.rule(10, on=Statistic)
def by_the_limit_theorems(form: Statistic, n: sp.Symbol, facts: Facts) -> Form | None:
    sample = Sample(form.design, n, facts)
    found = by_scheffe(sample.in_law(sample.linear(sp.Tuple(*form.exprs))), n, facts, facts)
    return None if found is None else Pieces(found, form.dimension, facts.constraints, normalised=True)

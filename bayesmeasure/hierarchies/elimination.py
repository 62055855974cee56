"""E f = ∫ E[f | h] p(h) dh, where p(h) ∝ the factors of the cutset h times the masses of the blocks."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import total
from bayesmeasure.core import MOST_DIMENSIONS, LimitError, MeasureError, check
from bayesmeasure.hierarchies.blocks import (
    Block,
    Draws,
    Local,
    Parameters,
    Rows,
    Setting,
    Tables,
    alike,
    as_one_node,
    linear_forms,
    normal_block,
    product_of,
)
from bayesmeasure.hierarchies.events import as_product
from bayesmeasure.hierarchies.factors import (
    Factor,
    Var,
    Variables,
    components,
    factors_on,
    in_order,
    incidence,
    multiplied,
)
from bayesmeasure.hierarchies.ordering import cutset, kind_of, names_of, separating
from bayesmeasure.integration import integrate, mass_of, safe_to_add
from bayesmeasure.measures import Measure
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.operations import combining, normalised
from bayesmeasure.measures.summaries import draws
from bayesmeasure.measures.terms import Form, Pieces, at_point, real_valued
from bayesmeasure.quadrature.formulas.smoothness import is_smooth
from bayesmeasure.regions import INFINITE, Conjunction, Facts, Piece, facts_of, terms_in
from bayesmeasure.symbolic import Label, RowProduct, apart, substitute, times


class Elimination:
    """The measure whose density is the product of some factors."""

    def __init__(
        self,
        factors: Sequence[Factor],
        conditions: Conjunction,
        inexact: bool,
        chosen: list[Var] | None = None,
    ) -> None:
        """With a `chosen` cutset, each variable that is alone given it is a row."""
        self.factors, touching = factors, incidence(factors)
        cut = cutset(touching) if chosen is None else chosen
        if len(cut) > MOST_DIMENSIONS:
            raise LimitError(
                f"{len(cut)} variables are left after closed forms, and the limit is {MOST_DIMENSIONS}: "
                f"{names_of(cut)}. Use a Markov chain sampler such as PyMC or NumPyro."
            )
        bounds = (c for v in cut for c in v.support.bounds(v.symbol))
        self.setting = Setting(cut, facts_of((*conditions, *bounds)), inexact)
        self.conditions, self.cut, self.inexact = conditions, cut, inexact
        self.variables = Variables((v.symbol, v) for v in cut)
        self.outer = [f for f in factors if all(v in cut for v in f.variables)]
        kinds: dict[tuple[Any, ...], list[list[Var]]] = {}
        for group in components((v for v in touching if v not in cut), touching):
            is_tied = bool(cut) and any(v in cut for f in factors_on(group, touching) for v in f.variables)
            kind = "row" if chosen is not None and len(group) == 1 else kind_of(group, touching, not is_tied)
            kinds.setdefault((kind, is_tied, kind == "table" and all(v.size for v in group)), []).append(
                group
            )
        self.block_of: dict[Var, Block] = {}
        for (kind, is_tied, _), groups in kinds.items():
            setting = self.setting if is_tied else Setting((), facts_of(conditions), inexact)
            variables = in_order(v for group in groups for v in group)
            make = Tables if kind == "table" else normal_block
            block = (
                Rows(groups, touching, setting)
                if kind == "row"
                else make(variables, factors_on(variables, touching), setting)
            )
            self.block_of.update(dict.fromkeys(variables, block))
        self.means: dict[sp.Expr, sp.Expr] = {}

    @cached_property
    def _piece(self) -> Piece:
        """The measure of the cutset, before it is normalised."""
        parts = [
            product_of(*key, group, self.setting) for key, group in alike(self.outer, lambda v: v).items()
        ]
        parts += [block.mass() for block in dict.fromkeys(self.block_of.values())]
        if any(part.weight == 0 for part in parts):
            return Piece(weight=sp.S.Zero)
        if any(part.weight is sp.oo for part in parts):
            return Piece(weight=sp.oo)
        return multiplied(parts, self.setting.symbols)

    @cached_property
    def mass(self) -> sp.Expr:
        piece = self._piece
        if not piece.variables and not piece.where:
            return piece.weight
        return mass_of([piece], facts_of(self.conditions), patient=False)

    @cached_property
    def outer_law(self) -> Form:
        """The law of the cutset."""
        return normalised(Pieces([self._piece], len(self.cut), self.conditions, self.inexact))

    def is_normal(self, variables: Sequence[Var]) -> bool:
        """Whether the variables lie in one Gaussian block."""
        blocks = {self.block_of.get(v) for v in variables}
        return len(blocks) == 1 and not isinstance(blocks.pop(), Tables | Rows | None)

    def is_one_integral(self, variables: Sequence[Var]) -> bool:
        """Whether a mean in these variables is taken at once, with no conditional mean on the way."""
        if self.cut:
            return all(v in self.cut for v in variables)
        return len(self._units(variables)) <= 1 and (len(variables) <= 1 or self.is_normal(variables))

    def _units(self, variables: Sequence[Var]) -> dict[Any, list[Var]]:
        """The variables outside the cutset, in groups that are independent given it."""
        units: dict[Any, list[Var]] = {}
        for v in (v for v in variables if v in self.block_of):
            units.setdefault(self.block_of[v].unit(v), []).append(v)
        return units

    def _local(self, exprs: Sequence[Any]) -> Local:
        """The law, given the cutset, of the other variables that the formulas mention."""
        parameter, forms, symbols = Parameters(), [], []
        for variables in self._units(self.variables.mentioned(*exprs)).values():
            form, own, exprs = self.block_of[variables[0]].law(variables, exprs, parameter)
            forms.append(form)
            symbols += own
        return Local(combining.multiplied(forms), symbols, exprs, parameter.values)

    def law(self, exprs: Sequence[sp.Expr], variables: Sequence[Var]) -> Form:
        """The joint law of some formulas in these variables."""
        self.variables.update((v.symbol, v) for v in variables)
        form, symbols, exprs, values = self._local(exprs)
        if not symbols:
            form, symbols = self.outer_law, self.setting.symbols
        elif self._is_tied(form, values, exprs):
            inner = [piece.at(values) for piece in form.pieces]
            form = extended(self.outer_law, self.setting.symbols, inner, len(symbols)).marked(
                inexact=form.inexact
            )
            symbols = [*self.setting.symbols, *symbols]
        elif values:
            form = form.at(values)
        return image(form.marked(self.conditions, self.inexact), symbols, exprs)

    def _is_tied(self, form: Form, values: dict[sp.Symbol, sp.Expr], exprs: Sequence[Any]) -> bool:
        """Whether a local law or the formulas on it still depend on the cutset."""
        used = form.parameters.union(*(expr.free_symbols for expr in (*exprs, *values.values())))
        return not used.isdisjoint(self.setting.symbols)

    def mean(self, expr: sp.Expr, variables: Sequence[Var]) -> sp.Expr:
        """The mean of a formula in these variables."""
        self.variables.update((v.symbol, v) for v in variables)
        if (found := self._entry_by_entry(expr, variables)) is not None:
            return found
        given = self._given_cutset(expr)
        doubts = {self.block_of[v].doubt for v in variables if v in self.block_of}
        if not given.free_symbols.isdisjoint(self.setting.symbols):
            law = self.outer_law
            if law.pieces[0].weight.has(RowProduct) and self._is_average(expr, given):
                given = as_one_node(given, self.setting.symbols)
            given = integral(law, self.setting.symbols, given, law.facts)
        return given if given in INFINITE else times(given, *doubts)

    def _entry_by_entry(self, expr: sp.Expr, variables: Sequence[Var]) -> sp.Expr | None:
        """The chance of an event such as max θᵢ ≤ c, as E ∏ P(θᵢ ≤ c | h).

        The cutset h is enlarged until the entries are independent given it.
        """
        if len(variables) < 3 or all(v.size for v in variables) or (found := as_product(expr)) is None:
            return None
        indicators, is_complement = found
        held = [self.variables.mentioned(indicator) for indicator in indicators]
        shared = {v for v, n in Counter(v for some in held for v in some).items() if n > 1}
        cut = separating(incidence(self.factors), {*self.cut, *shared}, variables)
        if cut is None:
            return None
        other = Elimination(self.factors, self.conditions, self.inexact, cut)
        chance = other.mean(sp.Mul(*indicators), variables)
        return 1 - chance if is_complement else chance

    def _is_average(self, expr: sp.Expr, given: sp.Expr) -> bool:
        """Whether a conditional mean is smooth and bounded, as an average of finitely many values is."""
        is_bounded = all(v.size and v in self.block_of for v in self.variables.mentioned(expr))
        symbols = self.setting.symbols
        return is_bounded and given.free_symbols <= set(symbols) and is_smooth(given, symbols)

    def _given_cutset(self, expr: sp.Expr) -> sp.Expr:
        """E[expr | the cutset]."""
        if expr not in self.means:
            units = self._units(self.variables.mentioned(expr))
            found = None if units else expr
            if sum(map(len, units.values())) > 1:
                found = self._term_by_term(expr, units)
            if found is None or (units and found.has(sp.nan)):
                found = self._integrated(expr)
            self.means[expr] = found
        return self.means[expr]

    def _integrated(self, expr: sp.Expr) -> sp.Expr:
        variables, *others = self._units(self.variables.mentioned(expr)).values()
        if not others and (found := self.block_of[variables[0]].mean(variables, expr)) is not None:
            return found
        form, symbols, (expr,), values = self._local([expr])
        if not self._is_tied(form, values, [expr]):
            form = form.at(values) if values else form
            return Chart(Measure._of(form.marked(self.conditions, self.inexact)), symbols).integrate(expr)
        mean = form.law.family.mean_of(**form.law.params) if form.law and form.dimension == 1 else None
        if mean is not None and (terms := terms_in(expr, *symbols)).keys() <= {sp.S.One, *symbols}:
            return substitute(terms.get(sp.S.One, 0) + terms.get(symbols[0], 0) * mean, values)
        return substitute(integral(form, symbols, expr, self.setting.facts.given(*form.conditions)), values)

    def _term_by_term(self, expr: sp.Expr, units: dict[Any, list[Var]]) -> sp.Expr | None:
        """The conditional mean by linearity and independence, where that makes the problem smaller."""
        check(20 * len(expr.args))
        variables = [v for some in units.values() for v in some]
        constant, rest = apart(expr, *(v.symbol for v in variables))
        if constant != 1:
            return times(constant, self._given_cutset(rest))
        if self.is_normal(variables) and len(linear_forms(variables, [expr])[0]) == 1:
            return None
        if expr.is_Add:
            return sp.Add(*map(self._given_cutset, expr.args))
        parts = expr.args if expr.is_Mul else [expr.base] * 2 if expr.is_Pow and expr.exp == 2 else []
        held = [self._units(self.variables.mentioned(part)).keys() for part in parts]
        if expr.is_Mul and sum(map(len, held)) == len(units):
            means = [self._given_cutset(part) for part in parts]
            return None if any(mean.has(*INFINITE) for mean in means) else times(*means)
        if len(parts) != 2 or not any(part.is_Add for part in parts) or len(variables) <= 2:
            return None
        a, b = (self._by_unit(part) for part in parts)
        if a is None or b is None or len(units) == 1:
            terms = (x * y for x in sp.Add.make_args(parts[0]) for y in sp.Add.make_args(parts[1]))
            return sp.Add(*map(self._given_cutset, terms))
        mean = self._given_cutset
        covariances = (mean(a[u] * b[u]) - mean(a[u]) * mean(b[u]) for u in a if u in b)
        return sp.Add(mean(parts[0]) * mean(parts[1]), *covariances)

    def _by_unit(self, expr: sp.Expr) -> dict[Any, sp.Expr] | None:
        """The terms of a sum that vary given the cutset, by their unit, if each has one."""
        found: dict[Any, sp.Expr] = {}
        for term in sp.Add.make_args(expr):
            if len(units := self._units(self.variables.mentioned(term))) > 1:
                return None
            found.update((u, found.get(u, 0) + term) for u in units)
        return found

    def draws(self, variables: Sequence[Var], n: int, rng: np.random.Generator) -> Draws:
        found: Draws = dict(zip(self.cut, draws(self.outer_law, n, rng).T, strict=True)) if self.cut else {}
        for block in dict.fromkeys(self.block_of[v] for v in variables if v in self.block_of):
            found |= block.draws([v for v in variables if self.block_of.get(v) is block], found, n, rng)
        return found


def extended(form: Form, symbols: Sequence[sp.Symbol], kernel: Sequence[Piece], more: int) -> Form:
    """μ ⊗ K, for a Markov kernel to `more` coordinates whose pieces hold a symbol for each of μ's."""
    pieces = [p.then(q.at(dict(zip(symbols, p.point, strict=True)))) for p in form.pieces for q in kernel]
    return Pieces(pieces, len(symbols) + more, form.conditions, form.inexact, normalised=True)


def image(form: Form, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr]) -> Form:
    """The law of some formulas in the coordinates."""
    if list(exprs) == list(symbols):
        return form
    return Chart(Measure._of(form), symbols).law(exprs)._raw


def integral(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr, facts: Facts) -> sp.Expr:
    """∫ expr dμ, without the long search for a closed form that a user's own symbols would be worth."""
    cases = []
    for piece in form.pieces:
        value = at_point(expr, symbols, piece.point)
        if isinstance(value, Label):
            raise MeasureError("This variable takes labels, which cannot be integrated as numbers.")
        known = facts.given(*real_valued(piece, value, facts, "An integrand", (sp.Pow, sp.log)))
        cases += integrate(piece, value, known, patient=False)
    return total(safe_to_add(cases, facts), facts)

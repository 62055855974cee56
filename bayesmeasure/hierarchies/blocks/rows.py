"""The rows of a plate are independent given the cutset: m(h) = ∏ᵢ ∫ f(x, h, dataᵢ) dx.

The integral is taken once, with symbols for the data. A row's own observations enter through their sums.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import LimitError, spend
from bayesmeasure.hierarchies.blocks.base import (
    FEW_ROWS,
    NOTHING,
    Block,
    Draws,
    Parameters,
    Setting,
    alike,
    as_numbers,
    checked,
    chosen_rows,
    drawn_from,
    over,
    product_of,
    without_data_constraints,
)
from bayesmeasure.hierarchies.blocks.random_effects import NormalAverage
from bayesmeasure.hierarchies.factors import Factor, Template, Var, as_float, factors_on, multiplied
from bayesmeasure.hierarchies.ordering import Touching, names_of
from bayesmeasure.integration import mass_of
from bayesmeasure.measures.densities import Numbers, column_facts, over_rows
from bayesmeasure.measures.operations import normalised
from bayesmeasure.measures.summaries import draws
from bayesmeasure.measures.terms import Form, Law, Member, Pieces, shaped
from bayesmeasure.regions import (
    ROUNDED,
    Conjunction,
    Facts,
    Piece,
    between,
    constant_apart,
    indicator_of,
    linear,
)
from bayesmeasure.symbolic import Continuous, Pending, apart, column, exact, exp, power, times

#: A variable with at most this many values is summed term by term.
_FEW_VALUES = 32


class _Sums:
    """The observations of any one row, with a symbol for each sum or maximum over them that is asked for.

    For Poisson counts the likelihood then reads λˢ·exp(−nλ), and s and n become columns with an entry for
    each row.
    """

    rounded = False

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self.symbols = tuple(map(column, range(len(arrays))))
        self.known = sum(map(column_facts, self.symbols, arrays), ())
        self.count = sp.Dummy("n", integer=True, positive=True)
        self.statistics: dict[tuple[str, sp.Expr], sp.Symbol] = {}
        self.constant = sp.S.One

    def centred(self, expr: sp.Expr) -> tuple[sp.Expr, "_Sums"]:
        return expr, self

    def sum(self, term: sp.Expr) -> sp.Expr:
        return self.statistics.setdefault(("sum", term), sp.Dummy("s", real=True))

    def largest(self, term: sp.Expr) -> sp.Expr:
        return self.statistics.setdefault(("largest", term), sp.Dummy("s", real=True))

    def product(self, factor: sp.Expr) -> sp.Expr:
        if not factor.free_symbols <= set(self.symbols):
            raise Untraceable
        self.constant *= factor
        return sp.S.One


class Rows(Block):
    """Small groups of variables that are independent of each other given the cutset."""

    def __init__(self, groups: list[list[Var]], touching: Touching, setting: Setting) -> None:
        self.groups, self.setting = [tuple(group) for group in groups], setting
        self.group_of = {v: group for group in self.groups for v in group}
        self.factors = {
            group: alike(factors_on(group, touching), lambda v, g=group: g.index(v) if v in g else v)  # type: ignore[misc]
            for group in self.groups
        }
        self.laws: dict[tuple[Var, ...], Form] = {}

    def unit(self, v: Var) -> Any:
        return self.group_of[v]

    def _piece(self, group: tuple[Var, ...]) -> Piece:
        """The product of one group's factors."""
        parts = (product_of(*key, some, self.setting) for key, some in self.factors[group].items())
        return multiplied(parts, (v.symbol for v in group))

    def mass(self) -> Piece:
        kinds: dict[Any, list[tuple[Var, ...]]] = {}
        for group, factors in self.factors.items():
            key = (*((*kind, len(some) > 1) for kind, some in factors.items()), *(v.support for v in group))
            kinds.setdefault(key, []).append(group)
        parts = []
        for groups in kinds.values():
            found = self._together(groups) if len(groups) > FEW_ROWS else None
            parts += (
                [found] if found else [self._summed(self._piece(g), g, self.setting.facts) for g in groups]
            )
        return multiplied(parts)

    def _together(self, groups: list[tuple[Var, ...]]) -> Piece | None:
        """The mass of some groups that differ only in their numbers."""
        first, parts, constants = groups[0], [], []
        columns: dict[sp.Symbol, Any] = {}
        for (template, pattern), some in self.factors[first].items():
            lists = [self.factors[group][template, pattern] for group in groups]
            places = [k for k, role in enumerate(pattern) if role is None]
            arrays: Any = [
                as_numbers([f.args[k] for fs in lists for f in fs], self.setting.inexact) for k in places
            ]
            if any(array is None for array in arrays):
                return None
            piece = _in_columns(template, some[0], places, arrays)
            if piece.weight == 0:
                return NOTHING
            if len(some) == 1:
                own = {column(j): sp.Dummy("c", real=True) for j in range(len(arrays))}
                columns.update(zip(own.values(), (array.tolist() for array in arrays), strict=True))
                parts.append(piece.at(own))
                continue
            facts = self.setting.facts.given(*(c for v in first for c in v.support.bounds(v.symbol)))
            try:
                parts.append(over_rows(piece, sums := _Sums(arrays), facts))
            except Untraceable:
                return None
            columns[sums.count] = sizes = [len(fs) for fs in lists]
            shares = zip(*(np.split(array, np.cumsum(sizes)[:-1]) for array in arrays), strict=True)
            samples = [Numbers(share, exact=not self.setting.inexact) for share in shares]
            for (how, term), symbol in sums.statistics.items():
                columns[symbol] = [getattr(sample, how)(term) for sample in samples]
                if None in columns[symbol]:
                    return None
            data = dict(zip(sums.symbols, (array.tolist() for array in arrays), strict=True))
            constants.append(over(Piece(weight=sums.constant), {}, data, sum(sizes), self.setting))
            constants += [Piece(where=(ROUNDED,))] * any(sample.rounded for sample in samples)
        known = [c for s, values in columns.items() for c in _range_of(s, values)]
        row = multiplied(parts)._replace(variables=tuple(v.symbol for v in first))
        mass = self._summed(row, first, self.setting.facts.given(*known))
        return multiplied([over(mass, {}, columns, len(groups), self.setting), *constants])

    def _summed(self, piece: Piece, group: tuple[Var, ...], facts: Facts) -> Piece:
        """The integral of a piece over the variables of a group, by a closed form if there is one."""
        found = _summed(piece, group, facts)
        if found.weight.has(Pending) and (average := _average(piece, facts)) is not None:
            return found._replace(weight=average[0] * average[1].mass())
        return found

    def mean(self, variables: list[Var], expr: sp.Expr) -> sp.Expr | None:
        if not self.setting.cut or len(group := self.group_of[variables[0]]) > 1 or group[0].is_discrete:
            return None
        average = _average(self._piece(group), self.setting.facts)
        return average and average[1].mean(expr)

    def _law(self, group: tuple[Var, ...]) -> Form:
        piece, (cut, facts, inexact) = self._piece(group), self.setting
        if piece.parameters.isdisjoint(self.setting.symbols):
            return normalised(Pieces([piece], len(group), facts.constraints * (not cut), inexact))
        piece = piece._replace(where=tuple(c for c in piece.where if c.involves(*piece.variables)))
        piece = piece._replace(
            weight=constant_apart(piece.weight, piece.variables, facts.given(*piece.where))[1]
        )
        if not group[0].size and (found := shaped(piece, facts)) is not None:
            return found.changed(conditions=())
        share = power(self._summed(piece, group, facts).weight, -1)
        parts = _by_values(piece, group)
        return Pieces([part.times(share) for part in parts], len(group), normalised=True)

    def law(
        self, variables: list[Var], exprs: Sequence[Any], parameter: Parameters
    ) -> tuple[Form, list[sp.Symbol], Sequence[Any]]:
        if (group := self.group_of[variables[0]]) not in self.laws:
            self.laws[group] = self._law(group)
        form = self.laws[group]
        if form.law and form.law.family.variable and self.setting.cut:
            family, params = form.law
            positive = {c.expr for c, _, _ in family.requirements(**params) if c.relation == ">"}
            params = {name: parameter(value, value in positive) for name, value in params.items()}
            needs = tuple(c for c, _, _ in family.requirements(**params) if c.expr.free_symbols)
            form = Member(Law(family, params), needs)
        return form, [v.symbol for v in group], exprs

    def draws(self, variables: list[Var], at: Draws, n: int, rng: np.random.Generator) -> Draws:
        found: Draws = {}
        symbols, arrays = self.setting.symbols, [at[v] for v in self.setting.cut]
        for group in dict.fromkeys(self.group_of[v] for v in variables):
            form = self.laws[group] = self.laws.get(group) or self._law(group)
            if not form.parameters:
                found.update(zip(group, draws(form, n, rng).T, strict=True))
            elif form.law and form.law.family.variable:
                found[group[0]] = drawn_from(form.law, symbols, arrays, n, rng)
            elif not any(piece.variables for piece in form.pieces):
                logs = np.array([quadrature.log_function(p.weight, symbols)(*arrays) for p in form.pieces])
                values = np.array([piece.point for piece in form.pieces], dtype=np.int64)[
                    chosen_rows(logs, rng)
                ]
                found.update(zip(group, values.T, strict=True))
            elif len(group) == 1 and not group[0].is_discrete:
                found[group[0]] = _by_inversion(self._piece(group), group[0], symbols, arrays, rng)
            else:
                raise LimitError(f"Draw {names_of(group)} by itself. It cannot be drawn jointly with others.")
        return found


def _in_columns(template: Template, factor: Factor, places: list[int], arrays: list[np.ndarray]) -> Piece:
    """A factor with `column` symbols for those of its numbers that change from row to row.

    It may add to the `arrays`.
    """
    values = factor.values
    values |= {template.slots[k]: column(j) for j, k in enumerate(places) if np.ptp(arrays[j])}
    piece = without_data_constraints(checked(template.piece, values), arrays)
    # The failures n − y get their own column, so that b + (n − y) is plainly positive and keeps its digits.
    symbols = [column(j) for j in range(len(arrays))]
    for gap in {
        p.exp for p in piece.weight.atoms(sp.Pow) if p.exp.is_Add and p.exp.free_symbols <= set(symbols)
    }:
        if gap.is_polynomial() and all(array.dtype.kind == "i" for array in arrays[: len(symbols)]):
            found = quadrature.function(gap, symbols)(*arrays[: len(symbols)])
            if (found == np.floor(found)).all():
                piece = piece._replace(weight=piece.weight.xreplace({gap: column(len(arrays))}))
                arrays.append(found.astype(np.int64))
    return piece


def _range_of(symbol: sp.Symbol, values: Sequence[Any]) -> Conjunction:
    if (array := as_numbers(values, inexact=False)) is not None:
        return column_facts(symbol, array)
    low, high = min(values, key=as_float), max(values, key=as_float)
    return between(exact(low), symbol, exact(high))


def _by_values(piece: Piece, group: Sequence[Var]) -> list[Piece]:
    """One piece for each value of the group's variables that have few."""
    pieces = [piece]
    for v in (v for v in group if v.size and v.size <= _FEW_VALUES):
        values = [{v.symbol: v.support.low + k} for k in range(v.size)]  # type: ignore[arg-type]
        found = (
            (checked(p._replace(point=()), at), p._replace(where=(), weight=sp.S.One).at(at))
            for p in pieces
            for at in values
        )
        pieces = [
            rest._replace(where=part.where, weight=part.weight) for part, rest in found if part.weight != 0
        ]
    return pieces


def _summed(piece: Piece, group: Sequence[Var], facts: Facts) -> Piece:
    """The integral of a piece over the variables of a group."""
    outer = tuple(c for c in piece.where if not c.involves(*piece.variables))
    facts = facts.given(*outer)
    terms = []
    for part in _by_values(piece._replace(where=tuple(c for c in piece.where if c not in outer)), group):
        if part.variables:
            terms.append(mass_of([part._replace(point=())], facts, patient=False))
        else:
            terms.append(
                times(part.weight, indicator_of([tuple(c for c in part.where if not facts.holds(c))]))
            )
    return Piece((), outer, sp.Add(*terms))


def _average(piece: Piece, facts: Facts) -> tuple[sp.Expr, NormalAverage] | None:
    """A weight c·L(x)·Normal(m, s) with L log-concave, as c and the integrals against the rest."""
    x, *others = piece.variables
    if others or not isinstance(x, Continuous) or any(c.involves(x) for c in piece.where):
        return None
    constant, varying = apart(piece.weight, x)
    exponents = [
        term for f in sp.Mul.make_args(varying) if isinstance(f, sp.exp) for term in sp.Add.make_args(f.exp)
    ]
    rest = [f for f in sp.Mul.make_args(varying) if not isinstance(f, sp.exp)]
    for term in exponents:
        scale, square = apart(term, x)
        line = linear(square.base, x) if square.is_Pow and square.exp == 2 else None
        if line and facts.is_positive(-scale):
            likelihood = times(*rest, *(exp(other) for other in exponents if other is not term))
            m, s = -line[1] / line[0], tidy(sp.sqrt(-1 / (2 * scale * line[0] ** 2)), facts)
            average = NormalAverage.of(likelihood, x, m, s, facts)
            return None if average is None else (times(constant, sp.sqrt(2 * sp.pi), s), average)
    return None


#: The steps of the grid on which a density is inverted, and the fall of its logarithm that the grid spans.
_STEPS, _FALL = 1024, 30.0


def _by_inversion(
    piece: Piece, v: Var, symbols: list[sp.Symbol], arrays: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """A draw at each value of the cutset, by inverting the distribution function on a grid.

    Each pass narrows the grid to where the density is not negligible.
    """
    log_weight = quadrature.log_function(piece.weight * indicator_of([piece.where]), [v.symbol, *symbols])
    low, high = as_float(v.support.low), as_float(v.support.high)

    def place(s: np.ndarray) -> tuple[np.ndarray, Any]:
        """A map from the line onto the support, and the logarithm of its slope."""
        if np.isinf(low) and np.isinf(high):
            return np.sinh(s), np.log(np.cosh(s))
        if np.isinf(low) or np.isinf(high):
            return (low + np.exp(s) if np.isinf(high) else high - np.exp(s)), s
        return low + (high - low) / (1 + np.exp(-s)), -np.logaddexp(0, s) - np.logaddexp(0, -s)

    found = []
    for start in range(0, len(arrays[0]), 256):
        at = [array[start : start + 256, None] for array in arrays]
        first, last = np.full(len(at[0]), -60.0), np.full(len(at[0]), 60.0)
        for steps in (64, 64, 64, 64, 64, _STEPS):
            spend(20 * steps * len(first))
            edges = np.linspace(first, last, steps + 1, axis=1)
            x, slope = place((edges[:, 1:] + edges[:, :-1]) / 2)
            logs = np.fmax(log_weight(x, *at) + slope, -np.inf)
            logs -= logs.max(axis=1, keepdims=True)
            live, width = logs > -_FALL, (last - first) / steps
            first, last = (
                first + width * (live.argmax(axis=1) - 1),
                last - width * (live[:, ::-1].argmax(axis=1) - 1),
            )
        totals = np.exp(logs).cumsum(axis=1)
        cell = (totals < totals[:, -1:] * rng.random((len(totals), 1))).sum(axis=1)
        found.append(place(edges[np.arange(len(cell)), cell] + width * rng.random(len(cell)))[0])
    return np.concatenate(found) if found else np.empty(0)

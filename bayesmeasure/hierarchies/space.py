"""The sample space of a network. Each question sees only the law of the coordinates that it names."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.core import LimitError, NullSetError, UndecidedError, Verdict
from bayesmeasure.domains import Function, points
from bayesmeasure.hierarchies.factors import Unreadable, Var
from bayesmeasure.hierarchies.network import Network
from bayesmeasure.measures import Measure
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.operations import OF_FORMULAS, image, integral, marginal, stand_ins
from bayesmeasure.measures.summaries import covariance_under, draws
from bayesmeasure.measures.terms import Form, as_number, as_point
from bayesmeasure.regions import Case
from bayesmeasure.spaces import RandomVariable, hierarchy, names
from bayesmeasure.spaces.charted import Charted, Formulas, Generated, independence, integrals, put_in
from bayesmeasure.symbolic import Label, substitute

#: The law of some finite variables is listed at once if it has at most this many points.
_FEW_OUTCOMES = 4096
#: The law of few coordinates is worked out at once, and so is that of some more if it may be a family.
_FEW_COORDINATES, _MOST_AT_ONCE = 2, 60


class Joint(Form):
    """The joint law of some entries of a network."""

    def __init__(self, network: Network, entries: Sequence[Any], in_words: str) -> None:
        super().__init__(network.conditions, network.inexact, not network.is_improper)
        self.network, self.entries, self.dimension, self.in_words = network, entries, len(entries), in_words

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        factors = self.network.factors
        numbers = (arg for f in factors for arg in f.args if isinstance(arg, sp.Expr))
        templates = {f.template for f in factors}
        return set().union(*(t.parameters for t in templates), *(arg.free_symbols for arg in numbers))

    @cached_property
    def formulas(self) -> list[sp.Expr]:
        return [self.network.formula(entry) for entry in self.entries]

    @property
    def has_labels(self) -> bool:
        return any(formula.has(Label) for formula in self.formulas)

    @cached_property
    def whole(self) -> Form:
        return self.network.law(self.formulas)

    def translated(self, symbols: Sequence[sp.Symbol], expr: Any) -> Any:
        """A formula in symbols for the coordinates, as one in the network's variables."""
        used = expr.free_symbols
        pairs = zip(symbols, self.entries, strict=True)
        return in_variables(expr, {s: self.network.formula(entry) for s, entry in pairs if s in used})

    def _written_out(self) -> Any:
        return self.whole.pieces

    def _mass(self) -> sp.Expr:
        return sp.oo

    def _size(self) -> None:
        return None

    def at(self, values: Mapping[Any, Any]) -> Form:
        return self.whole.at(values)


def in_variables(expr: Any, values: dict[sp.Symbol, sp.Expr]) -> Any:
    """A substitution. A comparison of listed values becomes one of their positions."""
    if any(value.is_Piecewise for value in values.values()):
        values = values | {test: put_in(test, values, examine=True) for test in expr.atoms(sp.Rel)}
    return substitute(expr, values)


@marginal.rule(20, on=Joint)
def by_elimination(form: Joint, indices: Sequence[int]) -> Form:
    part = Joint(form.network, [form.entries[i] for i in indices], f"law of {len(indices)} coordinates")
    if len(indices) <= _FEW_COORDINATES:
        return part.whole
    variables = form.network.mentioned(*part.formulas)
    if len(indices) > _MOST_AT_ONCE or math.prod(v.size or 1 for v in variables) > _FEW_OUTCOMES:
        return part
    return part.whole if form.network.is_plain(variables) else part


@OF_FORMULAS.rule(15, on=Joint)
def mean_by_elimination(form: Joint, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case]:
    return [Case(form.network.mean(form.translated(symbols, expr)))]


@integral.rule(15, on=Joint)
def integral_by_elimination(form: Joint, f: Function) -> sp.Expr | None:
    if form.has_labels:
        return None
    symbols = stand_ins(form.dimension)
    return form.network.mean(form.translated(symbols, as_number(f.at(symbols), f)))


@image.rule(5, on=Joint)
def image_by_elimination(form: Joint, f: Function) -> Form | None:
    if form.has_labels:
        return None
    symbols = stand_ins(form.dimension)
    found = form.network.law([form.translated(symbols, expr) for expr in as_point(f.at(symbols))])
    return found.marked(inexact=f.inexact)


@draws.rule(20, on=Joint)
def from_parents_to_children(form: Joint, n: int, rng: np.random.Generator) -> np.ndarray:
    found = form.network.draws(form.network.mentioned(*form.formulas), n, rng)
    columns = []
    for expr in form.formulas:
        variables = form.network.mentioned(expr)
        if expr.has(Label):
            rows = list(zip(*(found[v].tolist() for v in variables), strict=True)) or [()] * n
            at = {row: {v.symbol: sp.S(x) for v, x in zip(variables, row, strict=True)} for row in set(rows)}
            keys = {row: points.key(substitute(expr, values)) for row, values in at.items()}
            columns.append(np.fromiter((keys[row] for row in rows), object, n))
        else:
            values = quadrature.function(expr, [v.symbol for v in variables])(*(found[v] for v in variables))
            columns.append(np.broadcast_to(values.astype(np.int64) if expr.is_integer else values, n))
    return np.stack(columns, axis=1)


class Eliminating(Chart):
    """A chart that eliminates the variables which a question does not mention, and never lists them all."""

    def with_sums(self, exprs: Sequence[sp.Basic]) -> tuple[Chart, Formulas]:
        return self, tuple(exprs)

    def symmetrised(self, value: sp.Expr, given: Formulas) -> sp.Expr:
        return value

    def probability(self, condition: sp.Basic) -> sp.Expr:
        return self.integrate(sp.Piecewise((1, condition), (0, True)))


class GraphChart(Eliminating):
    """The chart of a network, with a symbol for each entry of its named variables."""

    form: Joint

    @cached_property
    def place(self) -> dict[sp.Symbol, int]:
        return {x: i for i, x in enumerate(self.symbols)}

    def used(self, exprs: Sequence[sp.Basic]) -> list[sp.Symbol]:
        symbols = set().union(*(expr.free_symbols for expr in exprs))
        return sorted(symbols & self.place.keys(), key=self.place.__getitem__)

    def translated(self, expr: Any, network: Network | None = None) -> Any:
        """A formula in the coordinates, as one in the network's variables."""
        network, entries = network or self.form.network, self.form.entries
        return in_variables(expr, {x: network.formula(entries[self.place[x]]) for x in self.used([expr])})

    @cached_property
    def factor_of(self) -> dict[sp.Symbol, int]:
        """A number for each coordinate, which it shares with all those on which it may depend.

        A coordinate in variables of several independent groups joins those groups, as in union–find.
        """
        network, above = self.form.network, dict[int, int]()

        def root(k: int) -> int:
            return root(above[k]) if k in above else k

        firsts = []
        for i, entry in enumerate(self.form.entries):
            is_free = type(entry) is Var and entry in network.owner
            held = [entry] if is_free else [] if type(entry) is Var and entry in network.known else None
            held = network.mentioned(network.formula(entry)) if held is None else held
            first, *others = {root(network.groups[v]) for v in held} or [-1 - i]
            above.update(dict.fromkeys(others, first))
            firsts.append(first)
        return {x: root(k) for x, k in zip(self.symbols, firsts, strict=True)}

    def _touched(self, exprs: Sequence[sp.Basic]) -> tuple[Form, list[sp.Symbol]]:
        symbols = self.used(exprs) or [self.symbols[0]]
        return self.law(symbols)._form, symbols

    @cached_property
    def examples(self) -> list[Any]:
        if self.form.parameters or len(self.symbols) > 200:
            return []
        try:
            rows = draws(self.form, 12, np.random.default_rng(0))
        except (LimitError, UndecidedError):
            return []
        return [points.coordinates(row.tolist()) for row in rows]

    def contains(self, point: Any) -> bool:
        return True

    def integrate(self, expr: sp.Expr) -> sp.Expr:
        return self.form.network.mean(self.translated(expr))

    def law(self, exprs: Sequence[sp.Expr]) -> Measure:
        return Measure._of(self.form.network.law([self.translated(expr) for expr in exprs]))


class Graphical(Charted):
    """The space of a network."""

    chart: Any

    def __init__(self, network: Network) -> None:
        entries, named = list[Any](), {}
        for name, variable in network.named.items():
            named[name] = slice(len(entries), len(entries) + len(variable.entries))
            entries += variable.entries
        data = f" given {hierarchy.listed(network.data)}" if network.data else ""
        super().__init__(Measure._of(Joint(network, entries, f"their joint law{data}")))
        self.chart = GraphChart(self.measure, self.coordinates)
        self.network, self.named, self.graph = network, named, {}
        self._fibres: dict[Any, Network] = {}

    def is_whole(self, value: sp.Expr) -> bool:
        return bool(self.chart.translated(value).is_integer)

    def _at_point(self, given: Formulas, point: Any) -> Network | None:
        """The network given the values of some coordinates, if that is what the formulas are."""
        if not all(x in self.own for x in given):
            return None
        if (key := (given, points.key(point))) not in self._fibres:
            entries = (self.chart.form.entries[self.chart.place[x]] for x in given)
            try:
                network = self.network.at(list(zip(entries, points.coordinates(point), strict=True)))
                network.require_posterior([self.printed_names[x].name for x in given])
            except Unreadable:
                return None
            except NullSetError:
                if all(v.is_discrete for v in self.network.mentioned(*map(self.chart.translated, given))):
                    raise
                return None  # a density may vanish at a point where the conditional law has a limit
            self._fibres = {key: network}
        return self._fibres[key]

    def mean_at(self, value: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        if (network := self._at_point(given, point)) is None:
            return integrals.mean_at(self, value, given, point)
        return network.mean(self.chart.translated(value, network))

    def covariance_at(self, a: sp.Expr, b: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        if (network := self._at_point(given, point)) is None:
            return integrals.covariance_at(self, a, b, given, point)
        a, b = (self.chart.translated(x, network) for x in (a, b))
        return covariance_under(network.mean, a, b, network.facts)

    def independent(self, g: Generated, h: Generated, given: Generated) -> Verdict:
        network, chart = self.network, self.chart
        a, b = (network.mentioned(*map(chart.translated, side.formulas)) for side in (g, h))
        entries = (chart.form.entries[chart.place[x]] for x in given.formulas if x in self.own)
        known = [v for v in entries if type(v) is Var and v in network.owner]
        others = [v for v in network.mentioned(*map(chart.translated, given.formulas)) if v not in known]
        if network.separates(known, a + others, b) or network.separates(known, a, b + others):
            return Verdict(
                "proved", "In the graph of the model, what is given blocks each path between them."
            )
        return independence.independent(self, g, h, given)


@hierarchy.variable_of.rule(20, on=Graphical)
def named_coordinates(omega: Graphical, name: str) -> RandomVariable:
    return RandomVariable(omega, omega.coordinates[omega.named[name]], names.word(name))

"""The full conditional of x is proportional to its own density times those of its children:

    p(x | all else) ∝ p(x | its parents) · ∏ p(child | its parents).

The other variables in those factors are known as the Markov blanket of x.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.core import MeasureError, NotIntegrableError, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.hierarchies.blocks import checked
from bayesmeasure.hierarchies.factors import Support, Var, components, factors_on, incidence, multiplied
from bayesmeasure.hierarchies.network import Network
from bayesmeasure.hierarchies.observing import network_of, plates_of
from bayesmeasure.hierarchies.plates import ROW, Plates
from bayesmeasure.measures import Measure
from bayesmeasure.measures.operations import Degenerate, combining, normalised
from bayesmeasure.measures.terms import Form, Listed, Pieces, Power, cases
from bayesmeasure.regions import Conjunction, Piece, constant_apart, facts_of, indicator_of, narrowed, zero
from bayesmeasure.spaces import Outcomes, RandomVariable, hierarchy
from bayesmeasure.symbolic import (
    Discrete,
    Entry,
    Indicator,
    apart,
    column,
    exp,
    power,
    substitute,
    times,
)
from bayesmeasure.tables import Table

#: A variable with at most this many values, and no family of its own, is listed.
_FEW_VALUES = 64


class Blanket(NamedTuple):
    """The factors that hold some variables, written in the model's own names.

    Attributes
    ----------
    own, children
        The variables' own density, and those of their children by name.
    point
        The entries that are asked about, as formulas in the variables.
    known
        What holds of the other variables.
    """

    variables: tuple[Any, ...]
    own: Piece
    children: dict[str, Piece]
    point: tuple[sp.Expr, ...]
    known: Conjunction
    inexact: bool
    values: Sequence[tuple[sp.Expr, Any]] = ()

    @property
    def piece(self) -> Piece:
        """The product of the factors, without those of its parts that are free of the variables."""
        _, where, weight, _ = multiplied([self.own, *self.children.values()])
        own = tuple(c for c in where if c.involves(*self.variables))
        weight = constant_apart(weight, self.variables, facts_of((*self.known, *where)))[1]
        return Piece(self.variables, own, weight, self.point)

    def law(self) -> Form:
        piece = self.piece
        used = piece.parameters
        known = narrowed((c for c in self.known if c.expr.free_symbols & used), facts_of()) or ()
        if not self.values:
            return normalised(Pieces([piece], len(self.point), known, self.inexact))
        parts = [checked(piece._replace(point=()), {self.variables[0]: code}) for code, _ in self.values]
        weights = [part.weight * indicator_of([part.where]) for part in parts]
        total = sp.Add(*weights)
        table = Table.of([key for _, key in self.values], [weight / total for weight in weights])
        return Listed(table, known, self.inexact, normalised=True)


def _assumptions(supports: Sequence[Support]) -> dict[str, bool]:
    if any(support.keys for support in supports):
        return {}
    is_whole = all(support.kind is Discrete for support in supports)
    is_positive = all(s.low > 0 or (s.low == 0 and s.kind is not Discrete) for s in supports)
    sign = "positive" if is_positive else "nonnegative" if all(s.low >= 0 for s in supports) else "real"
    return {sign: True} | ({"integer": True} if is_whole else {})


def symbol_for(name: str, supports: Sequence[Support], is_vector: bool) -> Any:
    """The symbol under which a named variable appears in a result."""
    return (sp.IndexedBase if is_vector else sp.Symbol)(name, **_assumptions(supports))


def _code(v: Var, value: sp.Expr) -> sp.Expr:
    """A variable as a formula in its value."""
    if (keys := v.support.keys) is None:
        return value
    tests = [sp.Eq(value, points.plain(points.coordinates(key)[0]), evaluate=False) for key in keys[:-1]]
    return sp.Piecewise(*zip(range(len(keys)), [*tests, True], strict=True))


def _by_powers(piece: Piece, variables: Sequence[sp.Symbol]) -> Piece:
    """A weight f(a if c else b) as f(a)^1[c] · f(b)^1[not c].

    A product of such powers has the shape of a family, as for the mean of one component of a mixture.
    """
    nodes = [node for node in piece.weight.atoms(sp.Piecewise) if node.has(*variables)]
    tests = {tuple(test for _, test in node.args) for node in nodes}
    if len(tests) != 1 or piece.weight in nodes or any(test.has(*variables) for test in next(iter(tests))):
        return piece
    (conditions,), factors = tests, []
    for k, condition in enumerate(conditions):
        share = Indicator(sp.And(condition, *map(sp.Not, conditions[:k])))
        weight = substitute(piece.weight, {node: node.args[k].expr for node in nodes})
        for factor in sp.Mul.make_args(apart(weight, *variables)[1]):
            base, p = factor.as_base_exp()
            factors.append(exp(p * share) if base is sp.E else power(base, p * share))
    return piece._replace(weight=times(*factors))


def _in_network(network: Network, name: str, index: int | None) -> list[Blanket]:
    """The blankets of the independent parts of a named variable, or of one of its entries."""
    entries = network.named[name].entries
    chosen = range(len(entries)) if index is None else [index]
    point = [network.formula(entries[k]) for k in chosen]
    variables = network.mentioned(*point)
    if not variables:
        return [Blanket((), Piece(), {}, tuple(point), (), network.inexact)]
    touching = incidence(network.factors)
    nearby = {u for factor in factors_on(variables, touching) for u in factor.variables}
    written: dict[sp.Symbol, sp.Expr] = {}
    known = list(network.conditions)
    child_of: dict[Any, str] = {}
    for other, (others, _, _) in network.named.items():
        plain = [v for v in others if type(v) is Var]
        child_of.update((network.owner[v], other) for v in plain if v in network.owner)
        symbol = (
            symbol_for(other, [v.support for v in plain], len(others) > 1)
            if nearby.intersection(plain)
            else None
        )
        for k, entry in enumerate(others):
            if other == name and k in chosen:
                continue
            if type(entry) is not Var and set(variables).intersection(network.mentioned(entry)):
                raise UndecidedError(f"{other} is a function of {name}, so they move together. Leave it out.")
            if symbol is not None and entry in nearby and entry not in variables:
                value = symbol[k] if len(others) > 1 else symbol
                written[entry.symbol] = _code(entry, value)
                known += [] if entry.support.keys else entry.support.bounds(value)
    if any(u.symbol not in written for u in nearby - set(variables)):
        raise UndecidedError(f"{name} is tied to a variable whose law has no density, so it has no formula.")
    groups = components(variables, touching)
    is_apart = [[v] for v in variables] == groups and [entries[k] for k in chosen] == variables
    found = []
    for k, group in enumerate(groups if is_apart else [variables]):
        own = dict.fromkeys(network.owner[v] for v in group)
        children: dict[str, list[Piece]] = {}
        for factor in (f for f in factors_on(group, touching) if f not in own):
            children.setdefault(child_of.get(factor, "data"), []).append(
                _by_powers(factor.piece.at(written), [u.symbol for u in group])
            )
        v = group[0]
        is_listed = (
            len(group) == 1
            and v.size
            and v.size <= _FEW_VALUES
            and (v.support.keys or not network.owner[v].template.law)
        )
        values = [(v.support.low + j, key) for j, key in enumerate(v.keys)] if is_listed else []
        found.append(
            Blanket(
                tuple(u.symbol for u in group),
                multiplied(factor.piece.at(written) for factor in own),
                {child: multiplied(pieces) for child, pieces in children.items()},
                (point[k],) if is_apart else tuple(point),
                tuple(known),
                network.inexact,
                values,
            )
        )
    return found


def _in_plates(plates: Plates, name: str, index: Any) -> Blanket:
    level = plates.levels[name]
    variables = level.symbols if level.length is not None or index is None else (level.symbols[index],)
    if any(x in plates.known for x in variables):
        raise MeasureError(f"{name} has been given, so it has no conditional law to find.")
    written: dict[sp.Symbol, sp.Expr] = {}
    for other, (symbols, _, count, _) in plates.levels.items():
        symbol = symbol_for(
            other, [plates.supports[s] for s in symbols], count is not None or len(symbols) > 1
        )
        places = [ROW] if count is not None else range(len(symbols))
        written |= {
            s: symbol[k] if isinstance(symbol, sp.IndexedBase) else symbol
            for s, k in zip(symbols, places, strict=True)
        }
    written = {s: value for s, value in (written | plates.known).items() if s not in variables}
    scalars = {s: value for s, value in written.items() if not value.has(ROW)}
    here = (
        {s: substitute(value, {ROW: index}) for s, value in written.items()} | {ROW: index}
        if level.base
        else scalars
    )
    known = (
        *plates.conditions,
        *(
            c.at(here)
            for c in plates.bounds(s for s in here if s in plates.supports and s not in plates.known)
        ),
    )
    facts = facts_of((*known, *plates.bounds(variables)))
    pieces = {}
    for other, child in plates.levels.items():
        if other != name and not child.piece.parameters & {*variables, level.base}:
            continue
        piece, count = child.density, child.length
        if count is None or level.base:
            pieces[other] = piece.at(here)
        else:
            entries = {s: value for s, value in written.items() if value.has(ROW) and s in piece.parameters}
            own = tuple(c for c in piece.where if c.involves(*variables))
            inside = facts.given(
                *(c.at({s: column(k) for k, s in enumerate(entries)}) for c in plates.bounds(entries))
            )
            row = _by_powers(piece._replace(where=own).at(scalars), variables)
            row = row._replace(
                weight=constant_apart(row.weight, variables, facts.given(*piece.at(scalars).where))[1]
            )
            pieces[other] = plates.over_plate(row, entries, count, inside)
    return Blanket(variables, pieces.pop(name), pieces, variables, known, plates.inexact)


def _located(omega: Outcomes, X: RandomVariable) -> tuple[str, Any]:
    """The name of a variable, and the index if it is one entry of a vector."""
    (value, *more) = X._values
    is_entry = isinstance(value, Entry) and not more and not any(s.is_Dummy for s in value.index.free_symbols)
    if is_entry and value.base.name in omega.named:
        return value.base.name, value.index

    def same(a: Any, b: Any) -> bool:
        return a is b or (omega.has_formulas and a == b)

    for name in omega.named:
        values = hierarchy.variable_of(omega, name)._values
        if len(values) == len(X._values) and all(map(same, values, X._values)):
            return name, None
        for k in (k for k, entry in enumerate(values) if not more and same(entry, value)):
            return name, sp.Integer(k)
        if isinstance(value, sp.Piecewise) and not more and tuple(case.expr for case in value.args) == values:
            test = value.args[0].cond
            if isinstance(test, sp.Eq) and not any(s.is_Dummy for s in test.free_symbols):
                return name, test.lhs - test.rhs
    raise MeasureError(
        f"A full conditional is that of a named variable or of one of its entries, not of {X.name}."
    )


def blankets(omega: Outcomes, X: RandomVariable) -> tuple[list[Blanket], Any]:
    """The blankets of a variable's independent parts, or with a symbolic index those of each entry."""
    if omega.graph is None and not hasattr(omega, "network") and not hasattr(omega, "plates"):
        raise MeasureError("A full conditional needs a space that joint(...) has built.")
    name, index = _located(omega, X)
    if (network := network_of(omega)) is not None:
        if index is None or index.is_Integer:
            return _in_network(network, name, None if index is None else int(index)), None
        return [_in_network(network, name, k)[0] for k in range(len(network.named[name].entries))], index
    if (plates := plates_of(omega)) is None:
        raise UndecidedError(
            "The model's laws cannot be read as densities, so its full conditionals have no formula."
        )
    is_plate = plates.levels[name].length is not None
    return [_in_plates(plates, name, ROW if is_plate and index is None else index)], (
        plates.levels[name].length if is_plate and index is None else None
    )


@hierarchy.full_conditional_of.rule(90)
def from_its_blanket(omega: Outcomes, X: RandomVariable) -> Measure:
    parts, symbol = blankets(omega, X)
    try:
        forms = [part.law() for part in parts]
    except Degenerate as error:
        size = "∞" if error.infinite else "0"
        raise NotIntegrableError(
            f"The factors that hold {X.name} have mass {size}, so it has no full conditional."
        ) from None
    if symbol is None:
        return Measure._of(forms[0] if len(forms) == 1 else combining.multiplied(forms))
    if len(forms) == 1:
        return Measure._of(Power(forms[0].at({ROW: column(0)}), symbol, [sp.Range(symbol)]))
    return Measure._of(_at_index(forms, symbol))


def _at_index(forms: list[Form], index: sp.Expr) -> Form:
    """The i-th of some laws: one formula in i if they differ only in their entries, or else cases."""
    moved = []
    for k, form in enumerate(forms):
        entries = (s for s in form.parameters if isinstance(s, sp.Indexed) and s.indices == (k,))
        moved.append(form.at({entry: entry.base[index] for entry in entries}))
    if all(form.law and form.law == moved[0].law for form in moved):
        return moved[0]
    return cases.by_cases([(zero(index - k),) for k in range(len(forms))], forms)

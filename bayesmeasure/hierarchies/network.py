"""A model with some variables observed. A question is put only to the factors that can bear on it.

A variable with no observed descendant integrates to 1, and so does not bear on its ancestors.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import decide, is_finite, sign
from bayesmeasure.core import LimitError, MeasureError, NotIntegrableError, NullSetError
from bayesmeasure.domains import indicator, points
from bayesmeasure.hierarchies.blocks import Draws, chosen_rows, drawn_from
from bayesmeasure.hierarchies.elimination import Elimination, extended, image, integral
from bayesmeasure.hierarchies.factors import (
    Factor,
    Template,
    Unreadable,
    Var,
    as_float,
    as_formula,
    components,
    factors_on,
    in_order,
    incidence,
    multiplied,
)
from bayesmeasure.hierarchies.ordering import kind_of, names_of
from bayesmeasure.hierarchies.reading import Reading
from bayesmeasure.hierarchies.tonelli import absolutely
from bayesmeasure.measures.summaries import draws
from bayesmeasure.measures.terms import Form, Listed, Pieces, observed
from bayesmeasure.regions import Conjunction, Facts, Piece, facts_of, linear, zero
from bayesmeasure.spaces import Graph
from bayesmeasure.spaces.charted import related
from bayesmeasure.spaces.hierarchy import listed
from bayesmeasure.symbolic import Label, as_fraction, fold, substitute, times
from bayesmeasure.tables import Table

#: Up to this many variables without observed descendants are integrated by their own laws, first.
_FEW_UNOBSERVED = 3


class Network:
    """The factors of a model, and the values that have been observed.

    Attributes
    ----------
    owner
        The density of each variable that has no value.
    anchors
        The factors that do not integrate to 1, and so can never be left out: likelihoods and improper priors.
    known, solved
        The variables that have a value, and those that the values make a formula in the others.
    """

    def __init__(self, graph: Graph) -> None:
        reading = Reading(graph)
        self.named, self.variables, self.mentioned = reading.named, reading.variables, reading.mentioned
        self.owner, self.anchors = reading.owner, reading.improper
        self.conditions: Conjunction = tuple(dict.fromkeys(reading.conditions))
        self.inexact, self.is_improper, self.is_possible = reading.inexact, bool(self.anchors), True
        self.has_plates = reading.has_plates
        self.known: dict[Var, Any] = {}
        self.solved: dict[Var, sp.Expr] = {}
        self.data: list[str] = []
        self._eliminations: dict[Any, Elimination] = {}
        for codes, error in reading.doubts:
            if self.is_improper or not _is_zero(self._with(codes).mass):
                raise error

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys([*self.anchors, *self.owner.values()]))

    @property
    def facts(self) -> Facts:
        return facts_of(self.conditions)

    # Observing

    def given(self, values: Mapping[str, Any]) -> "Network":
        """The network with values for some named variables. Its mass is their density."""
        pairs: list[tuple[Any, Any]] = []
        inexact = False
        for name, value in values.items():
            entries, whole, shape = self.named[name]
            if len(entries) == 1 and type(value) in (int, float, np.int64, np.float64) and np.isfinite(value):
                inexact |= isinstance(value, float)
                pairs.append((entries[0], int(value) if value == int(value) else float(value)))
                continue
            data = observed(value, len(entries), f"The value of {name}", [shape])
            inexact |= data.inexact
            numbers = data.entries.tolist()
            pairs += [(whole, tuple(numbers))] if whole else list(zip(entries, numbers, strict=True))
            if data.labels and not (whole or any(self.formula(entry).has(Label) for entry in entries)):
                raise TypeError(f"The value of {name} must be numbers, but it holds {data.labels[0]!r}.")
        found = self.at(pairs)
        found.inexact |= inexact
        found.data = [*self.data, *values]
        return found

    def at(self, pairs: Sequence[tuple[Any, Any]]) -> "Network":
        """The network with a value for each of some entries."""
        is_free = [type(entry) is Var and entry in self.owner for entry, _ in pairs]
        codes: dict[Var, Any] = {}
        others = []
        for (entry, value), free in zip(pairs, is_free, strict=True):
            if free and entry not in codes:
                codes[entry] = _code(entry, value)
            else:
                others.append((entry, value))
        network = self._with({v: code for v, code in codes.items() if code is not None})
        network.is_possible &= not any(code is None for code in codes.values())
        for entry, value in others if network.is_possible else ():
            parts = zip(entry.point, value, strict=True) if isinstance(value, tuple) else [(entry, value)]
            for part, number in parts:
                network._constrain(network.formula(part), as_formula(number))
        return network

    def _with(self, known: Mapping[Var, Any]) -> "Network":
        network = copy.copy(self)
        for name in ("_parts", "mass", "groups"):
            vars(network).pop(name, None)
        network._eliminations, network.solved, network.known = {}, dict(self.solved), self.known | dict(known)
        moved = {f: f if known.keys().isdisjoint(f.variables) else f.at(known) for f in self.factors}
        network.owner = {v: moved[f] for v, f in self.owner.items() if v not in known}
        network.anchors = list(
            dict.fromkeys(moved[f] for f in (*self.anchors, *(self.owner[v] for v in known)))
        )
        network.is_improper = False
        return network

    def _constrain(self, expr: sp.Expr, value: sp.Expr) -> None:
        """Observe that a formula has a value.

        A formula in counts gets an indicator. Otherwise the equation is solved for a continuous variable in
        which it is linear, and the Jacobian becomes a factor.
        """
        variables = self.mentioned(expr)
        if not variables and not (expr.free_symbols or value.free_symbols):
            is_label = isinstance(expr, Label) or isinstance(value, Label)
            self.is_possible &= expr == value if is_label else bool(decide(zero(expr - value)))
        elif all(v.is_discrete for v in variables):
            piece = Piece(weight=sp.S(indicator(related(expr, "==", value))))
            self.anchors.append(Factor(Template([v.symbol for v in variables], piece), variables, ()))
        else:
            lines = ((v, linear(expr, v.symbol)) for v in variables[::-1] if not v.is_discrete)
            facts = facts_of(self._bounds(variables))
            x, line = next(((v, s) for v, s in lines if s and facts.signs(s[0]) in ({1}, {-1})), (None, None))
            if x is None or line is None:
                raise Unreadable(
                    "A variable can be given only if it has a density, or is linear in one that has."
                )
            self.solved[x] = root = fold((value - line[1]) / line[0])
            others = [v for v in variables if v is not x]
            self.anchors = list(dict.fromkeys([*self.anchors, self.owner.pop(x)]))
            moved = {
                f: f.rewritten(x, root, others, tuple(v for v in f.own if v is not x))
                for f in self.factors
                if x in f.variables
            }
            self.owner = {v: moved.get(f, f) for v, f in self.owner.items()}
            held = self.mentioned(line[0])
            jacobian = Template([v.symbol for v in held], Piece(weight=1 / sp.Abs(line[0])))
            self.anchors = [*(moved.get(f, f) for f in self.anchors), Factor(jacobian, held, ())]

    def _bounds(self, variables: Iterable[Var]) -> Conjunction:
        return (*self.conditions, *(c for v in variables for c in v.support.bounds(v.symbol)))

    def formula(self, entry: Any) -> sp.Expr:
        """An entry of a named variable, in the symbols of the variables that have no value."""
        if type(entry) is Var:
            if entry in self.known and entry.support.keys is None:
                return as_formula(self.known[entry])
            self.variables[entry.symbol], entry = entry, entry.point[0]
        while fixed := [v for v in self.mentioned(entry) if v not in self.owner]:
            entry = substitute(
                entry, {v.symbol: as_formula(self.known.get(v, self.solved.get(v))) for v in fixed}
            )
        return entry

    # The factors that bear on a question

    def ancestral(self, factors: Iterable[Factor], known: Any = ()) -> list[Factor]:
        """These factors, and the densities of all the variables above them that are not `known`."""
        found = dict.fromkeys(factors)
        waiting = list(found)
        for factor in waiting:
            for v in factor.variables:
                if v not in known and (above := self.owner[v]) not in found:
                    found[above] = None
                    waiting.append(above)
        return waiting

    @cached_property
    def _parts(self) -> tuple[list[list[Factor]], dict[Var, int]]:
        """The factors that the data bear on, in independent parts, and the number of each variable's part.

        Part 0 gathers all the groups that need no cutset.
        """
        factors = self.ancestral(self.anchors)
        touching, parts, place = incidence(factors), [[f for f in factors if not f.variables]], {}
        groups = components(touching, touching)
        for group in groups:
            if len(groups) == 1 or kind_of(group, touching, True) is None:
                parts.append([])
                k = len(parts) - 1
            else:
                k = 0
            parts[k] += factors_on(group, touching)
            place.update(dict.fromkeys(group, k))
        return parts, place

    def _elimination(self, parts: Iterable[int], more: Sequence[Factor] = ()) -> Elimination:
        if (key := (frozenset(parts), frozenset(more))) not in self._eliminations:
            factors = [*(f for k in sorted(key[0]) for f in self._parts[0][k]), *more]
            if len(self._eliminations) > 8 + len(self._parts[0]):
                self._eliminations.pop(
                    next(key for key in self._eliminations if key[1] or len(key[0]) > 1), None
                )
            self._eliminations[key] = Elimination(factors, self.conditions, self.inexact)
        return self._eliminations[key]

    def _unobserved(self, variables: Iterable[Var]) -> list[Factor]:
        """The densities, above these variables, on which the data have no bearing."""
        if self.is_improper:
            raise improper_prior_error()
        place = self._parts[1]
        return self.ancestral((self.owner[v] for v in variables if v not in place), place)

    def _plan(self, variables: list[Var]) -> tuple[Elimination, Piece | None]:
        """The elimination that a question about some variables needs, and perhaps a *tail*.

        The tail is the law of a few variables with no observed descendant. They are integrated out first by
        that law, so that they do not enlarge the cutset.
        """
        more, place = self._unobserved(variables), self._parts[1]
        own = in_order(v for f in more for v in f.own)
        reached = {v for f in more for v in f.variables}.union(variables)
        parts = {place[v] for v in reached if v in place}
        if 0 < len(own) <= _FEW_UNOBSERVED:
            touching = incidence([*more, *(f for k in parts for f in self._parts[0][k])])
            if not all(
                kind_of(g, touching, True) in ("table", "gaussian") for g in components(touching, touching)
            ):
                self.variables.update((v.symbol, v) for v in reached)
                return self._elimination(parts), multiplied((f.piece for f in more), (v.symbol for v in own))
        return self._elimination(parts, more), None

    # Questions

    @cached_property
    def mass(self) -> sp.Expr:
        """The density of the observed variables."""
        if not self.is_possible:
            return sp.S.Zero
        masses = [self._elimination([k]).mass for k, part in enumerate(self._parts[0]) if part]
        return sp.S.Zero if 0 in masses else sp.oo if sp.oo in masses else times(*masses)

    def require_posterior(self, names: Sequence[str]) -> None:
        """`NullSetError` if the data lie in C₀ or C∞."""
        require_posterior(self.mass, names)

    def is_plain(self, variables: list[Var]) -> bool:
        """Whether the joint law of some variables needs no integral over others, and no long table."""
        elimination, tail = self._plan(variables)
        if tail is not None or any(v.is_discrete and not v.size for v in variables):
            return False
        return not elimination.cut or set(variables) == set(elimination.cut)

    def mean(self, expr: sp.Expr) -> sp.Expr:
        """The mean of a formula in the variables."""
        elimination, tail = self._plan(variables := self.mentioned(expr))
        if tail is None and elimination.is_one_integral(variables):
            return self._in_stages(expr)
        supports = {v.symbol: v.support for v in variables}
        return absolutely(self._in_stages, expr, supports, self.facts)

    def _in_stages(self, expr: sp.Expr) -> sp.Expr:
        """The iterated integral: over unobserved variables, then over blocks, then over the cutset."""
        elimination, tail = self._plan(variables := self.mentioned(expr))
        if tail is not None:
            above = [v for v in self.mentioned(*tail.expressions, expr) if v.symbol not in tail.variables]
            expr = integral(Pieces([tail], len(tail.point)), tail.point, expr, facts_of(self._bounds(above)))
            variables = self.mentioned(expr)
        return elimination.mean(expr, variables) if variables else expr

    def law(self, exprs: Sequence[sp.Expr]) -> Form:
        """The joint law of some formulas in the variables."""
        elimination, tail = self._plan(variables := self.mentioned(*exprs))
        if not variables:
            return Listed(Table.of([points.key(tuple(exprs))], [1]), self.conditions, self.inexact, True)
        if tail is None:
            return elimination.law(exprs, variables)
        above = [v for v in self.mentioned(*tail.expressions, *exprs) if v.symbol not in tail.variables]
        symbols = [v.symbol for v in above]
        form = (
            elimination.law(symbols, above) if above else Pieces([Piece()], 0, self.conditions, self.inexact)
        )
        return image(extended(form, symbols, [tail], len(tail.point)), [*symbols, *tail.point], exprs)

    def draws(self, variables: list[Var], n: int, rng: np.random.Generator) -> Draws:
        """Joint draws of some variables: from the posterior, and then from parents to children."""
        more, place = self._unobserved(variables), self._parts[1]
        needed = [v for v in in_order({*variables, *(v for f in more for v in f.variables)}) if v in place]
        found: Draws = {}
        for k in dict.fromkeys(place[v] for v in needed):
            found |= self._elimination([k]).draws([v for v in needed if place[v] == k], n, rng)
        for factor in sorted(more, key=lambda f: f.own[0].rank):
            found |= _drawn(factor, found, n, rng)
        return found

    @cached_property
    def groups(self) -> dict[Var, int]:
        """A number for each variable, which those that may depend on each other share."""
        touching = incidence(self.factors)
        return {v: k for k, group in enumerate(components(touching, touching)) for v in group}

    def separates(self, given: Sequence[Var], a: Sequence[Var], b: Sequence[Var]) -> bool:
        """Whether `given` d-separates a from b, which makes them conditionally independent.

        That is, each path between them in the moral graph of the ancestors passes through `given`.
        """
        touching = incidence(self.ancestral([*self.anchors, *(self.owner[v] for v in (*given, *a, *b))]))
        groups = components((v for v in touching if v not in given), touching)
        return not any(set(a).intersection(group) and set(b).intersection(group) for group in groups)


def improper_prior_error() -> NotIntegrableError:
    return NotIntegrableError(
        "The prior has infinite mass, so this is no probability space yet. Condition on the data with "
        "given(space, name=data) first."
    )


def _is_zero(mass: sp.Expr) -> bool:
    return bool(mass == 0 or (not mass.free_symbols and sign(mass) == 0))


def require_posterior(mass: sp.Expr, names: Sequence[str]) -> None:
    """`NullSetError` unless the density of the named data lies strictly between 0 and ∞."""
    if is_finite(mass) is False:
        raise NullSetError(
            f"These values of {listed(names)} lie in C∞: their density, an integral over all the rest, "
            "diverges. There is no posterior. Use a proper prior, or more data.",
            "Cinf",
        )
    if _is_zero(mass):
        raise NullSetError(
            f"These values of {listed(names)} lie in C₀: their density is 0, so there is no posterior.", "C0"
        )


def _code(v: Var, value: Any) -> Any:
    """The value of the variable at which its entry has this value, or None if there is none."""
    if isinstance(value, sp.Expr) and value.free_symbols:
        if v.support.keys is not None:
            raise MeasureError(f"{v.name} takes listed values, so it cannot be given as a symbol.")
        return value
    if v.support.keys is not None:
        return points.Index(v.keys).find(points.key(value))
    if isinstance(value, Label):
        return None
    if isinstance(value, sp.Expr) and (number := as_fraction(value)) is not None and number.denominator == 1:
        value = int(number)
    if not v.is_discrete:
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and float(v.support.low) <= value <= float(v.support.high) else None


def _drawn(factor: Factor, found: Draws, n: int, rng: np.random.Generator) -> Draws:
    """Draws of a factor's own variables, given those of their parents."""
    template, (v, *_) = factor.template, factor.own
    arrays = [
        found[a] if type(a) is Var else as_float(a) for a in factor.args[len(factor.own) :] if a is not v
    ]
    slots = template.slots[len(factor.own) :]
    if template.law is not None:
        return {v: drawn_from(template.law, slots, arrays, n, rng)}
    if len(factor.own) == 1 and v.size:
        values = v.support.low.p + np.arange(v.size)[:, None]
        logs = quadrature.log_function(template.density, template.slots)(values, *arrays)
        return {v: v.support.low.p + chosen_rows(np.broadcast_to(logs, (v.size, n)), rng)}
    if set(factor.variables) != set(factor.own):
        raise LimitError(f"Draw {names_of(factor.own)} by itself. It cannot be drawn jointly with others.")
    form = Pieces(
        [multiplied([factor.piece], (u.symbol for u in factor.own))], len(factor.own), normalised=True
    )
    return dict(zip(factor.own, draws(form, n, rng).T, strict=True))

"""The density of a model is a product of factors, p(x) = ∏ f(a few of the variables).

Factors that differ only in their variables and numbers share one `Template`, so that symbolic work is done
once for a whole plate or chain. A chain xₜ ~ Normal(0.9·xₜ₋₁, 1) has one template, with two *slots* for
xₜ and xₜ₋₁, and one `Factor` for each t, which says what stands in the slots.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.measures.terms import Law
from bayesmeasure.regions import Conjunction, Piece, as_condition, between, terms_in
from bayesmeasure.spaces.charted import by_cases
from bayesmeasure.symbolic import Continuous, Discrete, Variable, as_fraction, exact, substitute, times


class Unreadable(UndecidedError):
    """The model cannot be taken apart into factors."""


class SymbolicLength(Unreadable):
    """The length of a variable is not a number."""


class Support(NamedTuple):
    """An interval that holds a variable's values.

    Attributes
    ----------
    keys
        Values that are not a run of integers. The variable is then their position, from 0.
    loose
        Whether the parents narrow the interval further.
    """

    kind: type[Variable]
    low: sp.Expr
    high: sp.Expr
    keys: tuple[Hashable, ...] | None = None
    loose: bool = False

    def bounds(self, x: sp.Expr) -> Conjunction:
        """What holds of x almost surely."""
        return between(self.low, x, self.high, strict=self.kind is Continuous)


_RANKS = count()


class Var:
    """One scalar variable of integration. `size` is the number of its values, if they are finitely many."""

    def __init__(self, name: str, support: Support) -> None:
        self.name, self.support, self.rank = name, support, next(_RANKS)
        self.is_discrete = support.kind is Discrete
        is_finite = self.is_discrete and support.low.is_Integer and support.high.is_Integer
        self.size: int | None = support.high.p - support.low.p + 1 if is_finite else None

    @cached_property
    def symbol(self) -> Variable:
        return self.support.kind(self.name)

    @cached_property
    def keys(self) -> Sequence[Hashable]:
        """The values of a finite variable."""
        return self.support.keys or range(self.support.low.p, self.support.high.p + 1)

    @cached_property
    def point(self) -> tuple[sp.Expr, ...]:
        """The value's coordinates, as formulas in the `symbol`."""
        if (keys := self.support.keys) is None:
            return (self.symbol,)
        conditions = [*(sp.Eq(self.symbol, k, evaluate=False) for k in range(len(keys) - 1)), sp.true]
        columns = zip(*(map(points.plain, points.coordinates(key)) for key in keys), strict=True)
        return tuple(by_cases(list(zip(column, conditions, strict=True))) for column in columns)


def in_order(variables: Iterable[Var]) -> list[Var]:
    """The variables in the order in which the model made them, which has parents first."""
    return sorted(variables, key=lambda v: v.rank)


class Variables(dict[sp.Basic, Var]):
    """The variable behind each symbol that has been handed out. Most variables never need a symbol."""

    def symbol(self, v: Var) -> Variable:
        self[v.symbol] = v
        return v.symbol

    def mentioned(self, *exprs: sp.Basic) -> list[Var]:
        """The variables in some formulas, parents first."""
        symbols = set().union(*(expr.free_symbols for expr in exprs))
        return in_order(self[s] for s in symbols if s in self)


class Template:
    """A weight on a region, as a function of some `slots`.

    Attributes
    ----------
    table
        The weights at all values of the slots, if those are finite and were listed. It starts at `origin`.
    law
        The family of the first slot given the others, if it has one.
    normal
        (r, v), if the weight is the density of Normal(0, var=v) at r.
    """

    def __init__(
        self,
        slots: Sequence[sp.Symbol],
        piece: Piece | None = None,
        *,
        table: np.ndarray | None = None,
        origin: Sequence[int] = (),
        law: Law | None = None,
        normal: tuple[sp.Expr, sp.Expr] | None = None,
    ) -> None:
        self.slots, self.table, self.origin, self.law, self.normal = tuple(slots), table, origin, law, normal
        if piece is not None:
            self.piece = piece
        self._linear: dict[tuple[int, ...], dict[sp.Expr, sp.Expr] | None] = {}

    @cached_property
    def piece(self) -> Piece:
        """The region and the weight."""
        if self.table is None:
            assert self.law is not None
            (piece,) = self.law.family.pieces(**self.law.params)
            return piece.at({piece.variables[0]: self.slots[0]})._replace(point=())
        cases = [
            (weight, sp.And(*map(_equals, self.slots, np.add(index, self.origin).tolist())))
            for index, weight in np.ndenumerate(self.table)
            if weight != 0
        ]
        low = self.origin[0]
        where = between(low, self.slots[0], low + len(self.table) - 1)
        return Piece((), where, by_cases([*cases, (sp.S.Zero, sp.true)]))

    @cached_property
    def density(self) -> sp.Expr:
        """The weight on the region, and 0 off it."""
        return on_region(self.piece.weight, self.piece.where)

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        """The user's symbols."""
        if self.table is not None:
            return set().union(*(weight.free_symbols for weight in self.table.flat))
        parts = self.normal or self.piece.expressions
        return set().union(*(part.free_symbols for part in parts)) - set(self.slots)

    @cached_property
    def logs(self) -> np.ndarray:
        """The logarithms of the table."""
        assert self.table is not None
        with np.errstate(divide="ignore"):
            return np.log([as_float(weight) for weight in self.table.flat]).reshape(self.table.shape)

    def is_flat(self, places: tuple[int, ...]) -> bool:
        """Whether it does not depend on these slots, as the density of Lebesgue measure does not."""
        if self.table is not None or self.law is not None:
            return False
        return not any(part.has(*(self.slots[k] for k in places)) for part in self.piece.expressions)

    def linear(self, places: tuple[int, ...]) -> dict[sp.Expr, sp.Expr] | None:
        """The coefficients of r, if the weight is Gaussian in these slots together."""
        if self.normal is None:
            return None
        if places not in self._linear:
            slots, (residual, variance) = [self.slots[k] for k in places], self.normal
            terms = None if variance.has(*slots) else terms_in(residual, *slots)
            self._linear[places] = terms if terms and terms.keys() <= {sp.S.One, *slots} else None
        return self._linear[places]


def on_region(weight: sp.Expr, where: Conjunction) -> sp.Expr:
    """The weight where the constraints hold, and 0 elsewhere."""
    return by_cases([(weight, as_condition([where])), (sp.S.Zero, sp.true)])


def _equals(x: sp.Symbol, k: int) -> sp.Basic:
    return sp.Eq(x, k, evaluate=False)


class Factor:
    """A template whose slots hold variables and numbers. It is the density of its `own` variables."""

    __slots__ = ("args", "own", "template", "variables")

    def __init__(self, template: Template, args: Sequence[Any], own: tuple[Var, ...]) -> None:
        self.template, self.args, self.own = template, tuple(args), own
        self.variables = tuple(dict.fromkeys(arg for arg in args if type(arg) is Var))

    def at(self, known: Mapping[Var, Any]) -> "Factor":
        """The factor with numbers for some variables."""
        args = [known.get(arg, arg) if type(arg) is Var else arg for arg in self.args]
        return Factor(self.template, args, tuple(v for v in self.own if v not in known))

    @property
    def values(self) -> dict[sp.Symbol, sp.Expr]:
        """The formula in each slot."""
        return dict(zip(self.template.slots, map(as_formula, self.args), strict=True))

    @property
    def piece(self) -> Piece:
        """The region and the weight, in the symbols of its variables."""
        return self.template.piece.at(self.values)

    def rewritten(self, x: Var, formula: sp.Expr, others: Sequence[Var], own: tuple[Var, ...]) -> "Factor":
        """The factor with a formula in `others` for the variable x."""
        variables = list(dict.fromkeys([*own, *(v for v in self.variables if v is not x), *others]))
        values = self.values | {
            s: formula for s, a in zip(self.template.slots, self.args, strict=True) if a is x
        }
        normal: Any = self.template.normal and tuple(substitute(e, values) for e in self.template.normal)
        template = Template([v.symbol for v in variables], self.template.piece.at(values), normal=normal)
        return Factor(template, variables, own)

    def places(self, variables: Any) -> tuple[int, ...]:
        """The slots that hold any of these variables."""
        return tuple(k for k, arg in enumerate(self.args) if type(arg) is Var and arg in variables)


def as_formula(arg: Any) -> sp.Expr:
    """What a slot holds, a variable or a number, as a formula."""
    return arg.symbol if type(arg) is Var else arg if isinstance(arg, sp.Expr) else exact(arg)


def as_float(number: Any) -> float:
    if not isinstance(number, sp.Expr):
        return float(number)
    return float(number if (value := as_fraction(number)) is None else value)


def is_symbolic(factors: Iterable[Factor]) -> bool:
    """Whether the user's symbols occur in the factors."""
    return any(
        f.template.parameters or any(isinstance(arg, sp.Expr) and arg.free_symbols for arg in f.args)
        for f in factors
    )


def multiplied(pieces: Iterable[Piece], over: Iterable[Variable] = ()) -> Piece:
    """The product of some weights on the common part of their regions, as a measure `over` some symbols."""
    pieces, over = list(pieces), tuple(over)
    where = tuple(dict.fromkeys(c for piece in pieces for c in piece.where))
    return Piece(over, where, times(*(piece.weight for piece in pieces)), over)


def components(variables: Iterable[Var], touching: Mapping[Var, Sequence[Factor]]) -> list[list[Var]]:
    """The connected components of some variables, where two are joined if a factor holds both."""
    waiting, found = dict.fromkeys(variables), []
    for start in list(waiting):
        if start in waiting:
            del waiting[start]
            found.append(group := [start])
            for v in group:
                for u in (u for factor in touching[v] for u in factor.variables if u in waiting):
                    del waiting[u]
                    group.append(u)
    return [in_order(group) for group in found]


def incidence(factors: Iterable[Factor]) -> dict[Var, list[Factor]]:
    """The factors in which each variable occurs."""
    touching: dict[Var, list[Factor]] = {}
    for factor in factors:
        for v in factor.variables:
            touching.setdefault(v, []).append(factor)
    return touching


def factors_on(variables: Iterable[Var], touching: Mapping[Var, Sequence[Factor]]) -> list[Factor]:
    """The factors that hold any of the variables, each once."""
    return list(dict.fromkeys(factor for v in variables for factor in touching[v]))

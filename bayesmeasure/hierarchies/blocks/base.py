"""A block is some variables that can be integrated out at each value h of the cutset.

It gives its mass m(h), and the law of its variables given h.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import decide
from bayesmeasure.core import check
from bayesmeasure.hierarchies.factors import Factor, Template, Var, as_float, as_formula, multiplied
from bayesmeasure.measures.densities import Numbers, over_rows
from bayesmeasure.measures.terms import Form, Law, on_floats
from bayesmeasure.quadrature.formulas.factors import factors as paired_factors
from bayesmeasure.regions import Conjunction, Facts, Piece, defined
from bayesmeasure.symbolic import Held, Payload, RowProduct, Rows, as_fraction, column, power, times

#: Up to this many rows, a product is written out.
FEW_ROWS = 3
#: Exact rows are written out too where the cutset is summed over, or holds a switch such as a change point.
_MOST_SUMMED, _MOST_SWITCHED = 50, 20
NOTHING = Piece(weight=sp.S.Zero)
Draws = dict[Var, np.ndarray]


class Setting(NamedTuple):
    """The cutset, what is known of it and of the user's symbols, and whether floats went into the model."""

    cut: Sequence[Var]
    facts: Facts
    inexact: bool

    @property
    def symbols(self) -> list[sp.Symbol]:
        return [v.symbol for v in self.cut]


class Local(NamedTuple):
    """A law given the cutset, on some `symbols`, and some formulas written in those.

    The law's parameters stand for the formulas in `values`, so that its integrals are worked out once.
    """

    form: Form
    symbols: Sequence[sp.Symbol]
    exprs: Sequence[Any]
    values: dict[sp.Symbol, sp.Expr]


class Parameters:
    """Names for the formulas that are the parameters of a local law.

    A row's posterior Beta(α + 3, β + 7) becomes Beta(a₁, a₂). Every row then has the same law, so its mean is
    worked out once, and the formulas go back in afterwards.
    """

    def __init__(self) -> None:
        self.values: dict[sp.Symbol, sp.Expr] = {}

    def __call__(self, value: sp.Expr, positive: bool = False) -> sp.Expr:
        if not value.free_symbols:
            return value
        self.values[symbol := _parameter(len(self.values), positive)] = value
        return symbol


@cache
def _parameter(k: int, positive: bool) -> sp.Symbol:
    return sp.Dummy("a", positive=True) if positive else sp.Dummy("a", real=True)


class Block(ABC):
    """Some variables, and the factors that hold them."""

    #: A factor 1 that carries the error of a law which is given in floats although the model is exact.
    doubt: sp.Expr = sp.S.One

    @abstractmethod
    def mass(self) -> Piece:
        """The integral of the factors over the variables."""

    def unit(self, v: Var) -> Any:
        """A key for the variables that may depend on v, given the cutset. Different units are independent."""
        return self

    def mean(self, variables: list[Var], expr: sp.Expr) -> sp.Expr | None:
        """The mean of a formula in some variables of one unit, if there is a way that needs no law."""
        return None

    @abstractmethod
    def law(
        self, variables: list[Var], exprs: Sequence[Any], parameter: Parameters
    ) -> tuple[Form, list[sp.Symbol], Sequence[Any]]:
        """The law of some variables of one unit, its coordinates, and the formulas in those."""

    @abstractmethod
    def draws(self, variables: list[Var], at: Draws, n: int, rng: np.random.Generator) -> Draws:
        """One draw of these variables at each of n values of the cutset."""


def chosen_rows(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each column, a row drawn in proportion to exp(logs): the largest after adding Gumbel noise."""
    return np.argmax(logs + rng.gumbel(size=logs.shape), axis=0)


def drawn_from(
    law: Law, symbols: Sequence[sp.Symbol], arrays: Sequence[Any], n: int, rng: np.random.Generator
) -> np.ndarray:
    """One draw at each of n values of the symbols in a family's parameters."""
    params = {name: quadrature.function(value, symbols)(*arrays) for name, value in law.params.items()}
    return law.family.draw(rng, n, **params)


#: What each slot of a template holds: a variable of the cutset, a place among the inner ones, or None.
Pattern = tuple[Any, ...]


def alike(
    factors: Iterable[Factor], role: Callable[[Var], Any]
) -> dict[tuple[Template, Pattern], list[Factor]]:
    """The factors by their template and by the `role` of the variable in each slot. A number has none."""
    groups: dict[tuple[Template, Pattern], list[Factor]] = {}
    for f in factors:
        groups.setdefault(
            (f.template, tuple(role(a) if type(a) is Var else None for a in f.args)), []
        ).append(f)
    return groups


def as_numbers(values: Sequence[Any], inexact: bool) -> np.ndarray | None:
    """A column as an array, unless that would round exact numbers or lose symbols."""
    if any(isinstance(value, sp.Expr) for value in values):
        fractions = [as_fraction(v) if isinstance(v, sp.Expr) else v for v in values]
        if any(v is None or not (inexact or v == int(v)) for v in fractions):
            return None
        values = [int(v) if v == int(v) and abs(v) < 2**53 else float(v) for v in fractions]  # type: ignore[arg-type]
    array = np.array(values)
    return array if array.dtype != object else None


def on_arrays(
    expr: sp.Expr, template: Template, pattern: Pattern, group: Sequence[Factor], log: bool = False
) -> Callable[[dict[Any, Any]], np.ndarray]:
    """A formula in the slots, as a function of an array for each slot that holds a variable.

    The first axis of those arrays and of the result runs over the factors.
    """
    used = [k for k, slot in enumerate(template.slots) if expr.has(slot)]
    numbers = {k: np.array([as_float(f.args[k]) for f in group]) for k in used if pattern[k] is None}
    return _OnArrays(expr, [template.slots[k] for k in used], used, numbers, log)


@dataclass
class _OnArrays:
    expr: sp.Expr
    slots: list[sp.Symbol]
    used: list[int]
    numbers: dict[int, np.ndarray]
    log: bool

    def __call__(self, arrays: dict[Any, Any], /) -> np.ndarray:
        depth = max((np.ndim(array) for array in arrays.values()), default=1)
        numbers = {k: values.reshape(-1, *[1] * (depth - 1)) for k, values in self.numbers.items()}
        f = (quadrature.log_function if self.log else quadrature.function)(self.expr, self.slots)
        found = f(*((arrays | numbers)[k] for k in self.used))
        return found.reshape((1,) * (depth - found.ndim) + found.shape)


def checked(piece: Piece, values: dict[sp.Symbol, sp.Expr]) -> Piece:
    """The piece at some values, or `NOTHING` if they break a constraint, where the weight may fail."""
    where: Conjunction = tuple(defined(piece.where, values))
    if any(decide(c) is False for c in where):
        return NOTHING
    weight = piece._replace(where=()).at(values).weight
    return Piece((), tuple(c for c in where if c.expr.free_symbols), weight)


def product_of(template: Template, pattern: Pattern, group: Sequence[Factor], setting: Setting) -> Piece:
    """The product of some factors that hold the same variables."""
    if template.table is not None and all(type(arg) is int for f in group for arg in f.args):
        entries = Counter(template.table[tuple(np.subtract(f.args, template.origin))] for f in group)
        return Piece(weight=times(*(power(weight, n) for weight, n in entries.items())))
    places = [k for k, role in enumerate(pattern) if role is None]
    named = {s: arg.symbol for s, arg in zip(template.slots, group[0].args, strict=True) if type(arg) is Var}
    columns = {template.slots[k]: [f.args[k] for f in group] for k in places}
    return over(template.piece, named, columns, len(group), setting)


def over(
    row: Piece, named: dict[sp.Symbol, sp.Expr], columns: dict[sp.Symbol, Any], count: int, setting: Setting
) -> Piece:
    """The product of a weight over `count` rows.

    Its slots stand for `named` formulas or for `columns` of numbers. Many rows are reduced to sums over the
    data, and a few are multiplied out, which keeps them exact.
    """
    named = named | {s: as_formula(values[0]) for s, values in columns.items() if len(set(values)) == 1}
    columns = {s: values for s, values in columns.items() if s not in named}
    arrays: Any = [as_numbers(values, setting.inexact) for values in columns.values()]
    finite = [bool(v.size) for v in setting.cut]
    is_sum = (
        any(finite) and not setting.inexact and count <= (_MOST_SUMMED if all(finite) else _MOST_SWITCHED)
    )
    if columns and count > FEW_ROWS and not is_sum and not any(array is None for array in arrays):
        symbols = [column(j) for j in range(len(arrays))]
        piece = without_data_constraints(
            checked(row, named | dict(zip(columns, symbols, strict=True))), arrays
        )
        if piece.weight == 0:
            return NOTHING
        found = _over(piece, arrays, False, setting)
        if not _is_numerical(found):
            return found if setting.inexact else _over(piece, arrays, True, setting)
        if all(s.is_Dummy for s in piece.parameters):  # a user's symbol needs a formula
            return found
    rows = Counter(zip(*columns.values(), strict=True)) if columns else {(): count}
    pieces = []
    for values, n in rows.items():
        check(200)
        piece = checked(row, named | dict(zip(columns, map(as_formula, values), strict=True)))
        pieces.append(piece._replace(weight=times(*(power(f, n) for f in _paired(piece.weight, n > 1)))))
    return multiplied(pieces)


def without_data_constraints(piece: Piece, arrays: Sequence[np.ndarray]) -> Piece:
    """The piece without its constraints on the columns alone, or `NOTHING` if a row breaks one."""
    symbols = [column(j) for j in range(len(arrays))]
    own = [c for c in piece.where if c.expr.free_symbols <= set(symbols)]
    if not all(on_floats(c.condition(), symbols, arrays).all() for c in own):
        return NOTHING
    return piece._replace(where=tuple(c for c in piece.where if c not in own))


def _is_numerical(piece: Piece) -> bool:
    return any(node.free_symbols for node in piece.weight.atoms(RowProduct))


def _paired(weight: sp.Expr, needed: bool = True) -> Sequence[sp.Expr]:
    """The factors, with Γ(a + k)/Γ(a) as one. Apart, they would lose their digits where a is large."""
    if not needed or not weight.has(sp.gamma, sp.beta):
        return sp.Mul.make_args(weight)
    gammas = weight.replace(sp.beta, lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b))
    return [_rising(*factor.as_base_exp()) for factor in paired_factors(gammas)]


def _rising(base: sp.Expr, p: sp.Expr) -> sp.Expr:
    """A power of a factor, in which a rising factorial (z + k)₋ₖ of negative length is written 1/(z)ₖ."""
    if isinstance(base, sp.rf) and all(
        term.could_extract_minus_sign() for term in sp.Add.make_args(base.args[1])
    ):
        base, p = sp.rf(sp.Add(*base.args), -base.args[1], evaluate=False), -p
    return sp.Pow(base, p, evaluate=p == 1)


def _over(piece: Piece, arrays: list[np.ndarray], exact: bool, setting: Setting) -> Piece:
    if not exact and piece.weight.has(sp.gamma, sp.beta):
        paired = _paired(piece.weight)
        if any(f.has(sp.rf) and f.free_symbols & set(setting.symbols) for f in paired):
            piece = piece._replace(weight=sp.Mul(*paired, evaluate=False))
    found = over_rows(piece, Numbers(arrays, exact=exact), setting.facts)
    parts = (_by_distinct_rows(f) if isinstance(f, RowProduct) else f for f in sp.Mul.make_args(found.weight))
    return found._replace(weight=times(*parts))


def _by_distinct_rows(product: RowProduct) -> sp.Expr:
    """A product over rows, with each of its factors taken once for each distinct value of its data."""
    arrays = product.args[1].value.columns
    symbols = [column(j) for j in range(len(arrays))]
    groups: dict[tuple[sp.Expr, ...], list[sp.Expr]] = {}
    for factor in sp.Mul.make_args(product.args[0]):
        base = factor.as_base_exp()[0]
        data = sorted(factor.free_symbols.intersection(symbols), key=symbols.index)
        if isinstance(base, sp.rf) and len(data) > 1 and not base.args[0].has(*data):
            data = [base.args[1]] if base.args[1].free_symbols <= set(symbols) else data
        groups.setdefault(tuple(data), []).append(factor)
    if () in groups or not product.free_symbols:
        return product
    if not product.has(sp.rf):  # other factors may be positive, or well behaved, only together
        groups = {tuple(symbols): [product.args[0]]}
    parts = []
    for held_data, factors in groups.items():
        table = np.stack([quadrature.function(expr, symbols)(*arrays) for expr in held_data], axis=1)
        rows, counts = np.unique(table, axis=0, return_counts=True)
        factor = sp.Mul(*factors).xreplace({expr: column(j) for j, expr in enumerate(held_data)})
        held = Rows(tuple(np.ascontiguousarray(rows.T)), counts.astype(float) if counts.max() > 1 else None)
        parts.append(RowProduct(factor, Payload(held)))
    return times(*parts)


def rational(expr: sp.Expr) -> sp.Expr:
    """The formula with its held numbers written out."""
    return expr.xreplace({held: sp.Rational(held.value) for held in expr.atoms(Held)})

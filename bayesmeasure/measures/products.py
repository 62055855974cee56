"""Products ⊗ᵢ f(xᵢ, zᵢ, …) over columns of covariates. The function is traced once, not once a row."""

import dis
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from operator import mul
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.callables import Untraceable, is_reading, signature_of
from bayesmeasure.core import MOST_OUTCOMES, LimitError, MeasureError, Rules
from bayesmeasure.domains import Data, Function, containers, granted, points
from bayesmeasure.measures.densities import column_facts, columns_in_use
from bayesmeasure.measures.measure import Measure, form_of_argument
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form, Power, on_floats
from bayesmeasure.measures.wrapped import form_of
from bayesmeasure.regions import (
    Conjunction,
    Constraint,
    Facts,
    Piece,
    Unsolved,
    facts_of,
    integer,
    linear,
    narrowed,
    nonnegative,
    one_of,
    shadow,
    without,
)
from bayesmeasure.symbolic import Counted, column, exact, has_float, is_number
from bayesmeasure.tables import require_listable

#: A product over fewer rows than this calls its function row by row.
_FEW_ROWS = 7
_MOST_ROWS_CHECKED = 60
#: (f, columns) ↦ the product, where a column holds something other than data. These may all decline.
OVER_COLUMNS = Rules[Form | None]()


def product(measures: Iterable[Measure] | Callable[..., Measure], *columns: Data | sp.Range) -> Measure:
    """The product of some measures, or ⊗ᵢ f(xᵢ, zᵢ, …) over columns of covariates.

    Parameters
    ----------
    measures : iterable of Measure, or callable
        The factors, or the function f from a row of covariates to its factor.
    *columns : list, array, Series or sp.Range
        The covariates, read by position. An `sp.Range` may have a symbolic length.

    Examples
    --------
    >>> bm.product(lambda dose: bm.Poisson(2 * dose), [1, 2, 3])
    Poisson(2) ⊗ Poisson(4) ⊗ Poisson(6)
    """
    if columns and (found := OVER_COLUMNS(_of_columns(measures, len(columns)), columns)) is not None:
        return Measure._of(found)
    if not columns:
        if callable(measures) or not isinstance(measures, Iterable):
            raise TypeError("product takes a list of measures, or a function and its columns of covariates.")
        forms = [form_of_argument(mu, "Each factor") for mu in measures]
        if any(form.is_whole for form in forms):
            return reduce(mul, map(Measure._of, forms))
        return Measure._of(combining.multiplied(forms))
    f = _of_columns(measures, len(columns))
    if isinstance(columns[0], sp.Range) and (columns[0].free_symbols or columns[0].stop is sp.oo):
        return Measure._of(_over_symbolic_range(f, columns))
    # Inside a kernel, a variable with the law mu ** 1 is a number, and serves as a column of one.
    arrays = [as_column([c] if is_reading() and is_number(c) else c) for c in columns]
    if len({len(values) for values in arrays}) > 1:
        raise MeasureError(f"The columns must have one length, not {[len(values) for values in arrays]}.")
    truths = [values for values in arrays if values.dtype == bool]
    as_numpy = bool(truths) and _wants_numpy_truths(measures, columns)
    at_row = _with_truth_values(f, as_numpy) if truths else f
    numbers = [values.astype(np.int64) if values.dtype == bool else values for values in arrays]
    if len(arrays[0]) >= _FEW_ROWS and all(values.dtype != object for values in arrays):
        with suppress(Untraceable):
            form = _over_columns(f, numbers)
            # A formula does not see the difference between True and 1, so a row of each kind is called.
            tried = {int(i) for values in truths for i in (values.argmin(), values.argmax())}
            if as_numpy or all(_is_row(at_row(points.key([v[i] for v in arrays])), form, i) for i in tried):
                return Measure._of(form)
    rows = zip(*(values.tolist() for values in arrays), strict=True)
    entries = (e for values in arrays if values.dtype == object for e in containers.one_of_each_type(values))
    if len(arrays) == len(f.names) > 1 and any(map(points.is_sequence, entries)):
        factors = [form_of(f.function(*(_argument(points.key(e)) for e in row))) for row in rows]
    else:
        factors = [form_of(at_row(points.key(row))) for row in rows]
    return Measure._of(combining.multiplied(factors).marked(inexact=has_float(*arrays)))


def _of_columns(f: Any, count: int) -> Function:
    """The function with one argument for each column, also where its parameters have defaults."""
    function = Function(f, "The function")
    if len(function.names) < count and not function.variadic and not function.is_table:
        parameters = signature_of(f).parameters.values()
        if len(names := [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]) >= count:
            function.names = tuple(names[:count])
    return function


def _argument(key: Any) -> Any:
    """An entry of a column as the function receives it. A tuple stays one argument."""
    return tuple(map(points.argument, key)) if isinstance(key, tuple) else points.argument(key)


class _Truth(points.Whole):
    """An entry of a boolean array: 0 or 1 in arithmetic, and negated by ``~`` as in NumPy."""

    def __invert__(self) -> "_Truth":
        return _Truth(1 - self)


def _wants_numpy_truths(f: Any, columns: tuple[Any, ...]) -> bool:
    """No truth value is both negated by ``~``, as NumPy's are, and found by ``is True``, as Python's are."""
    f = inspect.unwrap(f)  # inside a kernel it comes wrapped
    operators = {step.opname for step in dis.get_instructions(f)} if hasattr(f, "__code__") else set()
    from_numpy = any(isinstance(values, np.ndarray) and values.dtype == bool for values in columns)
    return "UNARY_INVERT" in operators or (from_numpy and "IS_OP" not in operators)


def _with_truth_values(f: Function, as_numpy: bool) -> Function:
    def call(*row: Any) -> Any:
        if not as_numpy:
            with suppress(TypeError):  # SymPy does no arithmetic with True
                return f.function(*f.arguments(row))
        return f.function(*f.arguments(tuple(_Truth(e) if type(e) is bool else e for e in row)))

    return Function(call, f.role)


def _is_row(factor: Any, form: Power, i: int) -> bool:
    """Whether the factor is plainly the same as row i of the product."""
    called, read = form_of(factor), form.row(i)
    if called.law and read.law:
        return called.law.family is read.law.family and called.law.params == read.law.params
    return bool(factor == Measure._of(read))


def as_column(values: Any) -> np.ndarray:
    """A column of covariates, checked."""
    if isinstance(values, sp.Range):
        values = range(*values.args)
    if isinstance(values, range):
        if len(values) > MOST_OUTCOMES:
            raise LimitError(f"A column is limited to {MOST_OUTCOMES:,} rows.")
        values = np.arange(values.start, values.stop, values.step)
    if isinstance(values, Iterator):
        values = list(islice(values, MOST_OUTCOMES + 1))
        require_listable(len(values))
    if not points.is_sequence(values):
        raise TypeError(f"A column must be a list, array, Series or sp.Range, not {type(values).__name__}.")
    if containers.is_array(values):
        array = containers.as_array(values, "A column")
    else:
        types = set(map(type, values := containers.entries_of(values)))
        if type(None) in types:
            raise containers.missing("A column", values.index(None))
        plain = types <= {int, float, np.float64, np.int64} or types <= {bool, np.bool_}
        array = np.array(values) if plain else np.fromiter(values, dtype=object)
    if array.ndim != 1:
        raise MeasureError("A column must be one-dimensional; pass a matrix as its columns, *X.T.")
    if array.dtype.kind not in "biuf" or (array.dtype == np.uint64 and array.max(initial=0) >= 2**63):
        return np.fromiter(containers.entries_of(array), object, len(array))
    if not np.isfinite(array).all():
        raise MeasureError(
            f"A column must be finite, but the entry at position {int(np.argmin(np.isfinite(array)))} is not."
        )
    return array.astype({"f": float, "b": bool}.get(array.dtype.kind, np.int64))


def _over_columns(f: Function, arrays: list[np.ndarray]) -> Power:
    symbols = tuple(map(column, range(len(arrays))))
    known = facts_of(c for s, values in zip(symbols, arrays, strict=True) for c in column_facts(s, values))
    with columns_in_use():
        factor = form_of(
            f.traced(symbols, lambda c: known.holds(c) or not all(s.is_Dummy for s in c.expr.free_symbols))
        )
    if not isinstance(factor.dimension, int):
        raise Untraceable
    conditions = _on_every_row(f, arrays, [c for c in factor.conditions if c.involves(*symbols)], known)
    count = sp.Integer(len(arrays[0]))
    return Power(factor.marked(known.constraints), count, arrays, conditions, has_float(*arrays))


def _on_every_row(
    f: Function, arrays: list[np.ndarray], needed: list[Constraint], known: Facts
) -> Conjunction:
    """What it takes of the other symbols for the factor's conditions to hold in every row."""
    symbols, conditions = tuple(map(column, range(len(arrays)))), []
    for c in (c for c in needed if not known.holds(c)):
        if c.expr.free_symbols <= set(symbols):
            for bad in np.flatnonzero(~on_floats(c.condition(), symbols, arrays))[:1]:
                f(points.key([values[bad] for values in arrays]))  # raises, naming the parameter
            continue
        rows = np.unique(np.stack(arrays, axis=1), axis=0, return_index=True)[1]
        if len(arrays) == 1 and c.relation[0] == ">" and linear(c.expr, symbols[0]):
            rows = rows[[0, -1]]  # a line is least at an end
        if len(rows) <= _MOST_ROWS_CHECKED:
            conditions += [c.at({s: exact(v[i]) for s, v in zip(symbols, arrays, strict=True)}) for i in rows]
            continue
        # A condition that holds on the whole box around the rows holds on each of them.
        box = {s: Counted() for s in symbols}
        broken = Piece((), (*known.constraints, c.negated())).at(box, *box.values())
        try:
            conditions += one_of(without([()], shadow(broken, facts_of()), facts_of()))
        except Unsolved:
            raise Untraceable from None
    return tuple(conditions)


def _over_symbolic_range(f: Function, columns: tuple[Any, ...]) -> Form:
    if len(columns) > 1 or columns[0].step != 1:
        raise MeasureError(
            "A symbolic number of rows takes one column, sp.Range(n); index other covariates with it."
        )
    (index,), i = columns, sp.Dummy("i", integer=True, nonnegative=columns[0].start.is_nonnegative)
    try:
        factor = form_of(f.traced((i,), granted)).at({i: column(0)})
    except Untraceable:
        raise MeasureError(
            "Over a symbolic number of rows, the function must be written with SymPy operations."
        ) from None
    count = index.stop - index.start
    needs = [] if count is sp.oo else [integer(count), nonnegative(count)]
    return Power(factor, count, [index], narrowed(needs, facts_of()) or ())

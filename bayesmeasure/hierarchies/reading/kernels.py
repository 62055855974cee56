"""A kernel's value at its parents: once for each value of the finite ones, and at symbols for the others.

A vector parent arrives as an array of stand-ins. A `product` over such columns is read once for all rows
that look alike, and comes back as a `Plate`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.callables import Guarded, StandIn, Untraceable, ask, guard, plain
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import Function, points
from bayesmeasure.hierarchies.factors import Unreadable, Var, Variables
from bayesmeasure.measures import OVER_COLUMNS, as_column, form_of
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.terms import Form, Pieces, Product, cases
from bayesmeasure.regions import Constraint, zero
from bayesmeasure.spaces import Node
from bayesmeasure.spaces.charted import by_cases
from bayesmeasure.symbolic import Continuous, Discrete, Label, as_fraction, exact, has_float

#: A kernel is called at no more than this many values of its finite parents.
MOST_CALLS = 50_000
#: What each slot of a form stands for in one row: a variable or a number.
Binding = dict[sp.Symbol, Any]


class Scope:
    """The variables behind the symbols that kernels are handed."""

    def __init__(self) -> None:
        self.variables = Variables()
        self.symbol, self.mentioned = self.variables.symbol, self.variables.mentioned
        #: Symbols for the entry of a vector at an index that changes from row to row.
        self.gathered: dict[sp.Symbol, tuple[Sequence[Var], sp.Expr]] = {}

    def formula(self, entry: Any) -> sp.Expr:
        """An entry of a named variable as a formula. One that may be a label is only a token for it."""
        if type(entry) is not Var:
            return entry
        self.symbol(entry)
        formula = Label(entry) if entry.point[0].has(Label) else entry.point[0]
        self.variables[formula] = entry
        return formula

    def pattern(self, expr: sp.Expr, args: list[Any]) -> sp.Expr:
        """The formula with a slot for each variable and coefficient, which are added to `args`.

        So 2x + 3 and 5y + 1 have the same pattern c₁t + c₂, and their rows can share one template.
        """

        def visit(node: sp.Expr, numbers: bool) -> sp.Expr:
            if node.is_Symbol and (v := self.variables.get(node)):
                if not any(arg is v for arg in args):
                    args.append(v)
                return _slot(next(k for k, arg in enumerate(args) if arg is v), v.support.kind)
            if numbers and as_fraction(node) is not None and node is not sp.S.NegativeOne:
                args.append(int(node) if node.is_Integer else node)
                return _slot(len(args) - 1, None)
            if not node.args or not node.free_symbols:
                return node
            numbers = numbers and isinstance(node, sp.Add | sp.Mul | sp.exp | sp.Pow)
            parts = [visit(arg, numbers and not (node.is_Pow and k)) for k, arg in enumerate(node.args)]
            return node.func(*parts)

        return visit(expr, True)

    @contextmanager
    def entered(self) -> Iterator[None]:
        token = _SCOPE.set(self)
        try:
            yield
        finally:
            _SCOPE.reset(token)


_SCOPE: ContextVar[Scope | None] = ContextVar("scope", default=None)
_SLOTS: dict[tuple[int, Any], sp.Symbol] = {}


def _slot(k: int, kind: Any) -> sp.Symbol:
    """The k-th slot of a pattern. Patterns share them, so that equal patterns are equal formulas."""
    if (k, kind) not in _SLOTS:
        _SLOTS[k, kind] = kind("t") if kind else sp.Dummy("c", real=True)
    return _SLOTS[k, kind]


def slots_for(args: Sequence[Any]) -> list[sp.Symbol]:
    """The slots that `Scope.pattern` has used for these arguments."""
    return [_slot(k, arg.support.kind if type(arg) is Var else None) for k, arg in enumerate(args)]


class Plate(Form):
    """⊗ over rows, each of them a form and the meaning of its slots."""

    def __init__(self, rows: Sequence[tuple[Form, Binding]], inexact: bool) -> None:
        super().__init__((), inexact or any(form.inexact for form, _ in rows), True)
        self.rows, self.dimension = rows, sum(form.dimension for form, _ in rows)

    @property
    def in_words(self) -> str:
        """Its rows, by which two calls of one kernel are seen to agree."""
        forms = dict.fromkeys(form for form, _ in self.rows)
        return " ⊗ ".join(map(Notation(latex=False).measure, forms))

    def _written_out(self) -> Any:
        raise Untraceable

    _size = _written_out


class Cases(Form):
    """A form for each value of some finite variables, or the error that the kernel raises there."""

    def __init__(self, switches: dict[sp.Symbol, Var], forms: dict[tuple[int, ...], Any]) -> None:
        self.switches, self.errors = switches, {k: e for k, e in forms.items() if isinstance(e, Exception)}
        self.forms: dict[tuple[int, ...], Form] = {k: f for k, f in forms.items() if k not in self.errors}
        if not self.forms:
            raise next(iter(self.errors.values()))
        if len(sizes := {form.dimension for form in self.forms.values()}) > 1:
            raise Unreadable("The number of coordinates of a variable depends on its parents.")
        super().__init__((), any(form.inexact for form in self.forms.values()), True)
        (self.dimension,) = sizes

    @property
    def in_words(self) -> str:
        return " or ".join(map(Notation(latex=False).measure, self.forms.values()))

    @cached_property
    def merged(self) -> Form:
        """One form with the cases inside it."""
        forms = [form.merged if isinstance(form, Cases) else form for form in self.forms.values()]
        if len(forms) == 1:
            return forms[0]
        regions = [tuple(zero(x - k) for x, k in zip(self.switches, key, strict=True)) for key in self.forms]
        return cases.by_cases(regions, forms)


def _raising(*operands: Any) -> Any:
    raise Untraceable


class _Unknown(Guarded):
    """An entry that may be a label. Only indexing can find out which."""

    __slots__ = ()
    __eq__ = __ne__ = __hash__ = _raising


class _Entries(np.ndarray):
    """A vector inside a kernel. It may be indexed by a variable or by a column of integers."""

    def __iter__(self) -> Any:
        return (self[k] for k in range(len(self)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (
            x if isinstance(x, StandIn) or not points.is_sequence(plain(x)) else _as_array(x) for x in inputs
        )
        found = getattr(ufunc, method)(*arrays, **options)
        return found.view(_Entries) if isinstance(found, np.ndarray) and found.dtype == object else found

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, StandIn) and index.number.free_symbols:
            return guard(self._at(index.number), True)
        if not isinstance(index, slice | tuple) and points.is_sequence(index := plain(index)):
            if (index := as_column(index)).dtype == object:
                return np.fromiter((self[guard(k, True)] for k in index), object).view(_Entries)
            if index.dtype != bool and not (index == np.floor(index)).all():
                raise MeasureError("A vector is indexed by whole numbers.")
            index = index if index.dtype == bool else index.astype(int)
        try:
            entry = super().__getitem__(index)
        except IndexError as error:
            if isinstance(index, int | sp.Integer | np.ndarray):
                raise MeasureError(f"An index lies outside a vector of length {len(self)}.") from None
            raise error
        if isinstance(entry, _Unknown):
            v = plain(entry).value
            return next((key for k, key in enumerate(v.keys[:-1]) if ask(sp.Eq(v.symbol, k))), v.keys[-1])
        return entry

    def _at(self, index: sp.Expr) -> sp.Expr:
        scope, entries = _SCOPE.get(), [sp.S(plain(entry)) for entry in self.flat]
        if any(isinstance(entry, Label) for entry in entries):
            raise Untraceable
        if not index.has(Discrete, Continuous):  # it is a formula in the columns of a product
            if scope is None:
                raise Untraceable
            found: Any = [scope.variables.get(entry) if entry.is_Symbol else None for entry in entries]
            if None in found or len(kinds := {v.support.kind for v in found}) > 1:
                raise Untraceable
            scope.gathered[symbol := kinds.pop()("t")] = found, index
            return symbol
        conditions = [*(sp.Eq(index, k) for k in range(len(entries) - 1)), sp.true]
        chosen = by_cases(list(zip(entries, conditions, strict=True)))
        _NEEDS.get().extend([Constraint(index, ">="), Constraint(len(entries) - index, ">")])
        return chosen


def _as_array(values: Any) -> np.ndarray:
    """A vector, or a column that may be a Series, as a plain array of numbers and stand-ins."""
    if isinstance(values, Guarded):
        return np.asarray(guard(np.asarray(plain(values)), values._varies))
    return np.asarray(values)


_NEEDS: ContextVar[list[Constraint]] = ContextVar("needs")


class Vector(Guarded):
    """A vector parent, on its way to a kernel."""

    def __init__(self, entries: Sequence[sp.Expr]) -> None:
        super().__init__(tuple(entries), True)
        self.entries = tuple(entries)
        tokens = (e.value.symbol if isinstance(e, Label) and type(e.value) is Var else e for e in entries)
        self.free_symbols = set().union(*(entry.free_symbols for entry in tokens))

    def as_stand_in(self) -> _Entries:
        entries = (
            _Unknown(e, True) if isinstance(e, Label) else StandIn(e, True, int if e.is_integer else float)
            for e in self.entries
        )
        return np.fromiter(entries, object).view(_Entries)


def traced(f: Function, args: Sequence[Any]) -> Form:
    """A kernel's law at some numbers, labels, formulas and vectors, with its needs as conditions."""
    needs: list[Constraint] = []

    def grant(constraint: Constraint) -> bool:
        needs.append(constraint)
        return True

    token = _NEEDS.set(needs)
    try:
        varying = [isinstance(arg, Vector | sp.Expr) and bool(arg.free_symbols) for arg in args]
        if not any(varying) and not any(isinstance(arg, tuple) for arg in args):
            value = f(tuple(args) if len(args) > 1 else args[0])
        elif f.is_table or isinstance(f.function, Kernel | type):
            flat = points.flatten([arg.entries if isinstance(arg, Vector) else arg for arg in args])
            if any(isinstance(entry, Label) for entry in flat) or (f.is_table and any(varying)):
                raise Untraceable
            whole = [arg.entries if isinstance(arg, Vector) else arg for arg in args]
            try:
                value = f.function(points.key(flat)) if f.is_table else f.function(*whole)
            except UndecidedError:
                raise Untraceable from None
        elif not any(varying):
            value = f.function(*(_as_argument(arg) for arg in args))
        else:
            value = f.traced(tuple(map(_as_coordinate, args)), grant)
    finally:
        _NEEDS.reset(token)
    return form_of(value).marked(tuple(needs), f.inexact)


def _as_argument(key: Any) -> Any:
    return tuple(map(points.argument, key)) if isinstance(key, tuple) else points.argument(key)


class _Constant(Guarded):
    """A tuple of numbers and labels, on its way to a kernel as one argument."""

    free_symbols = frozenset([sp.Dummy()])

    def __init__(self, key: tuple[Any, ...]) -> None:
        super().__init__(key, False)
        self.key = key

    def as_stand_in(self) -> Any:
        return _as_argument(self.key)


def _as_coordinate(arg: Any) -> Any:
    if isinstance(arg, Vector | sp.Expr):
        return arg
    return _Constant(arg) if isinstance(arg, tuple) else points.coordinates(arg)[0]


def kernel_of(node: Node) -> Function:
    """The law of a named variable, as a function with one argument for each parent."""
    f = Function(node.law, "The kernel")
    f.names, f.variadic = node.parents, False
    return f


def form_at(f: Function, args: Sequence[Any], listed: dict[int, Any], symbol: Callable[..., Any]) -> Form:
    """The form at the arguments. Those at the `listed` places are finite variables, or tuples of them."""
    if not listed:
        return traced(f, args)
    places = [(k, v) for k, held in listed.items() for v in (held if isinstance(held, tuple) else [held])]
    switches = {symbol(k, v): v for k, v in places}
    if math.prod(v.size for v in switches.values()) > MOST_CALLS:
        raise Untraceable
    forms: dict[tuple[int, ...], Any] = {}
    for chosen in product(*(enumerate(v.keys, v.support.low.p) for v in switches.values())):
        values, here = dict(zip(switches, chosen, strict=True)), list(args)
        for k, held in listed.items():
            keys = [values[symbol(k, v)][1] for v in (held if isinstance(held, tuple) else [held])]
            here[k] = tuple(keys) if isinstance(held, tuple) else keys[0]
        try:
            forms[tuple(code for code, _ in chosen)] = traced(f, here)
        except UndecidedError:
            raise
        except (MeasureError, LookupError, ZeroDivisionError) as error:
            # These values may never occur together.
            forms[tuple(code for code, _ in chosen)] = error
    return Cases(switches, forms)


@OVER_COLUMNS.rule(10)
def in_a_kernel(f: Function, columns: Sequence[Any]) -> Form | None:
    """A product inside a kernel, read once for each kind of row."""
    if (scope := _SCOPE.get()) is None:
        return None
    if any(isinstance(column, sp.Basic) and column.free_symbols for column in columns):
        raise Untraceable
    arrays = [as_column(column) for column in columns]
    if len({len(values) for values in arrays}) > 1:
        raise MeasureError(f"The columns must have one length, not {[len(values) for values in arrays]}.")
    for literal in ("", "i", "if"):  # the kinds of column that the function gets number by number
        for listing in (False, True):
            with suppress(Untraceable):
                return Plate(_rows(scope, f, arrays, literal, listing), has_float(*arrays))
    raise Untraceable


def _rows(
    scope: Scope, f: Function, arrays: list[np.ndarray], literal: str, listing: bool
) -> list[tuple[Form, Binding]]:
    """Each row's form and binding. With `listing`, the function is called at each value of a finite entry."""
    listing |= f.is_table or (isinstance(f.function, Kernel) and f.function._points is not None)
    own = [sp.Dummy("c", real=True, integer=values.dtype.kind == "i" or None) for values in arrays]
    is_slot = [values.dtype.kind in "if" and values.dtype.kind not in literal for values in arrays]
    renaming: dict[tuple[int, sp.Symbol], sp.Symbol] = {}
    forms: dict[Any, Form] = {}
    rows = []

    def slot(k: int, shared: sp.Symbol) -> sp.Symbol:
        if (k, shared) not in renaming:
            is_variable = isinstance(shared, Continuous | Discrete)
            renaming[k, shared] = shared.fresh() if is_variable else sp.Dummy("c", real=True)
        return renaming[k, shared]

    for row in zip(*(values.tolist() for values in arrays), strict=True):
        args: list[Any] = []
        binding: Binding = {}
        listed: dict[int, Var] = {}
        for k, entry in enumerate(row):
            v = scope.variables.get(entry) if isinstance(entry, sp.Basic) else None
            if is_slot[k] or v is not None:
                args.append(own[k] if v is None else slot(k, _slot(0, v.support.kind)))
                binding[args[-1]] = entry if v is None else v
                if v is not None and v.size and (listing or v.support.keys):
                    listed[k] = v
            elif isinstance(entry, sp.Expr) and (entry.free_symbols or not literal):
                held: list[Any] = []
                pattern = scope.pattern(exact(entry), held)
                names = {shared: slot(k, shared) for shared in slots_for(held)}
                args.append(pattern.xreplace(names))
                binding.update(zip(names.values(), held, strict=True))
            else:
                args.append(points.key(entry))
        key = (*args, *(v.support for v in listed.values()))
        if key not in forms:
            forms[key] = form_at(f, args, listed, lambda k, v, args=args: args[k])
        rows.append((forms[key], binding))
    return rows


def shape_of(form: Form) -> Form:
    """A form whose points are nested like this one's, against which the shape of data is checked."""
    if isinstance(form, Cases):
        return shape_of(next(iter(form.forms.values())))
    if not isinstance(form, Plate):
        return form
    return Product([Pieces((), row.dimension) for row, _ in form.rows])

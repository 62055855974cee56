"""An opaque kernel as one form with opaque numbers: Normal(m(θ), s(θ)), if its values are all normal."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import approximate
from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import Function, OutOfRange, points
from bayesmeasure.measures.summaries import is_probability
from bayesmeasure.measures.terms import (
    Form,
    Law,
    Member,
    Mixture,
    Pieces,
    Power,
    Product,
    applying,
    on_floats,
)
from bayesmeasure.measures.wrapped import form_of
from bayesmeasure.regions import Facts, Piece, as_condition, facts_of, known_range
from bayesmeasure.symbolic import Counted, Discrete, Label, Positive, as_fraction

#: A kernel of tables is scanned at this many points. With more outcomes than this, its atoms count as moving.
_SCANNED, _MOST_KEYS = 2000, 60

#: What it costs to build a measure, in operations on an array element. Rules then ask for fewer.
_COST = 15_000


def template(kernel: Function, piece: Piece, facts: Facts) -> Form:
    """An opaque kernel as a measure of the form that it has at sample points, with opaque parameters."""
    cached = Function(_Cached(kernel), kernel.role)
    probes = [cached.function(*points.flatten(point)) for point in applying.sample_points(piece, facts, 8)]
    if not probes:
        return Pieces((), 1)

    def opaque(part: Callable[..., float], *more: sp.Expr) -> sp.Expr:
        size = len(piece.point)
        number = Function(lambda *x: part(cached.function(*x[:size]), *x[size:]), kernel.role)
        node = number.opaque(piece.point + more)
        node.args[0].value.cost = _COST
        return node

    if all(probe.law is None and probe.size is not None and probe.size <= _MOST_KEYS for probe in probes):
        probes += _with_other_points(cached.function, piece, probes)
    countable = all(isinstance(v, Discrete) for v in piece.variables)
    return _generalised(probes, opaque, lambda form: form, countable).marked(inexact=True)


def _with_other_points(kernel: Callable[..., Form], piece: Piece, probes: list[Form]) -> list[Form]:
    """Further values of a kernel of tables that have points not seen so far, from a scan of its argument."""
    if piece.point != piece.variables or any(
        not c.expr.free_symbols <= set(piece.point) for c in piece.where
    ):
        return []
    rng, columns = np.random.default_rng(0), []
    for x in piece.variables:
        low, high = (
            np.arcsinh(np.clip(float(end), -1e300, 1e300)) for end in known_range(x, facts_of(piece.where))
        )
        low, high = max(low, min(high, 0) - 7), min(high, max(low, 0) + 7)
        values = np.sinh(low + (high - low) * (rng.permutation(_SCANNED) + 0.5) / _SCANNED)
        columns.append(np.rint(values).astype(int) if isinstance(x, Discrete) else values)
    inside = on_floats(as_condition([piece.where]), piece.variables, columns)
    seen, found = {key for probe in probes for key in probe.table.keys()}, []  # type: ignore[union-attr]  # noqa: SIM118
    for row in dict.fromkeys(zip(*(values[inside].tolist() for values in columns), strict=True)):
        with suppress(ArithmeticError, OutOfRange):
            table = (form := kernel(*row)).table
            if table is None or not seen.issuperset(table.keys()):
                found.append(form)
                if table is None or len(seen := seen | set(table.keys())) > _MOST_KEYS:
                    break
    return found


class _Cached:
    """A kernel's form at plain coordinates. Each parameter asks for it in turn, so the latest are kept."""

    def __init__(self, kernel: Function) -> None:
        self.__name__ = "kernel"
        self._call = lru_cache(maxsize=2**15)(lambda x: form_of(kernel.function(*kernel.arguments(x))))

    def __call__(self, *x: Any) -> Form:
        form = self._call(x)  # at a point where the rows do not matter, a product may come out as a power
        return form.expanded if isinstance(form, Power) and form.columns else form


def _as_float(number: sp.Expr) -> float:
    return float(approximate(number).centre if (value := as_fraction(number)) is None else value)


def _changes_kind() -> UndecidedError:
    return UndecidedError(
        "This opaque kernel returns different kinds of measure at different points. "
        "Write it with SymPy functions, sp.Piecewise and bm.indicator."
    )


def _generalised(
    probes: list[Any], opaque: Callable[..., sp.Expr], get: Callable[[Form], Any], countable: bool
) -> Form:
    """One form for the kernel's values at all points.

    `get` finds the part of a value that the probes show, and `opaque` makes a formula of a number in it.
    `countable` says that the kernel's argument has countably many values.
    """
    first = probes[0]
    constants: dict[str, sp.Expr] = {}

    def checked(whole: Form) -> Any:
        part = get(whole)
        if (
            type(part) is not type(first)
            or part.dimension != first.dimension
            or (part.law and part.law.family) is not (first.law and first.law.family)
            or any(part.law.params[name] != value for name, value in constants.items())
        ):
            raise _changes_kind()
        return part

    def number(find: Callable[[Any], sp.Expr]) -> sp.Expr:
        return opaque(lambda whole: _as_float(find(checked(whole))))

    def parameter(find: Callable[[Any], Any]) -> Any:
        if isinstance(value := find(first), tuple):
            return tuple(parameter(lambda form, i=i: find(form)[i]) for i in range(len(value)))  # type: ignore[misc]
        return number(find)

    alike = all(
        type(p) is type(first) and (p.law and p.law.family) is (first.law and first.law.family)
        for p in probes
    )
    if alike and first.law is not None:
        params = {name: parameter(lambda form, name=name: form.law.params[name]) for name in first.law.params}  # type: ignore[misc]
        if first.dimension > 1:  # an opaque number of trials would seem to move the outcomes
            needs = first.law.family.requirements(**first.law.params)
            for name in {name for c, name, _ in needs if c.relation == "integer"}:
                if len({probe.law.params[name] for probe in probes}) == 1:
                    params[name] = constants[name] = first.law.params[name]
        scales = {c.expr for c, _, _ in first.law.family.requirements(**params) if c.relation == ">"}
        return Member(
            Law(first.law.family, {k: Positive(v) if v in scales else v for k, v in params.items()})
        )
    if alike and isinstance(first, Power) and not first.columns:
        return Power(
            _generalised([p.factor for p in probes], opaque, lambda w: checked(w).factor, countable),
            first.count,
        )
    if alike and isinstance(first, Product):
        return Product(
            [
                _generalised(
                    [p.factors[i] for p in probes],
                    opaque,
                    partial(lambda i, w: checked(w).factors[i], i),
                    countable,
                )
                for i in range(len(first.factors))
            ]
        )
    if alike and isinstance(first, Mixture) and len({len(p.terms) for p in probes}) == 1:
        parts = [partial(lambda i, w: checked(w).terms[i][1], i) for i in range(len(first.terms))]
        weights = [number(partial(lambda i, form: form.terms[i][0], i)) for i in range(len(parts))]
        forms = [
            _generalised([p.terms[i][1] for p in probes], opaque, part, countable)
            for i, part in enumerate(parts)
        ]
        return Mixture(list(zip(weights, forms, strict=True)), normalised=all(map(is_probability, probes)))
    return _by_masses(probes, opaque, get, countable)


def _by_masses(probes: list[Form], opaque: Any, get: Callable[[Form], Any], countable: bool) -> Form:
    """A kernel whose values are tables, as an opaque mass function."""
    if any(p.size is None for p in probes):
        raise _changes_kind()
    supports = [dict.fromkeys(p.table.keys()) for p in probes]  # type: ignore[union-attr]
    dimension, normalised = probes[0].dimension, all(map(is_probability, probes))
    keys = dict.fromkeys(key for keys in supports for key in keys)
    labelled = any(isinstance(e, Label) for key in keys for e in points.coordinates(key))
    fixed = labelled or len(keys) <= max(_MOST_KEYS, min(map(len, supports)))

    def mass(whole: Form, *point: Any) -> float:
        table = get(whole).table
        if table is None or (fixed and not keys.keys() >= set(table.positive().keys())):
            raise _changes_kind()
        return _as_float(table.weight_at(points.key(point)))

    if fixed:
        atoms = [(opaque(partial(lambda key, whole: mass(whole, key), key)), key) for key in keys]
        pieces = [Piece(weight=weight, point=points.coordinates(key)) for weight, key in atoms]
        return Pieces(pieces, dimension, normalised=normalised)
    if not (countable or all(isinstance(e, int) for key in keys for e in points.flatten(key))):
        raise UndecidedError(
            "The atoms of this opaque kernel move with its argument. Write it with SymPy functions, and "
            "with bm.Finite(points, weights) or sums of bm.Dirac."
        )
    # The atoms may be anywhere, so the mass of any given point is known, and no sum over them all.
    x = tuple(Counted() for _ in range(dimension))
    return Pieces([Piece(x, (), opaque(mass, *x), x)], dimension, normalised=normalised)

"""A kernel along a measure: on each piece of μ, the measure K(θ) with θ as that piece's point.

The joint measure is (μ ⊗ K)(A × B) = ∫_A K(θ)(B) μ(dθ), and the mixture is its second marginal.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.calculus.constraints import Conjunction
from bayesmeasure.calculus.facts import Facts, facts_of
from bayesmeasure.calculus.nodes import Counted, Discrete, Label, Opaque, Positive
from bayesmeasure.calculus.numbers import times
from bayesmeasure.calculus.pieces import Piece, all_smoothed, few_values, interior, listed
from bayesmeasure.calculus.results import approximate, formula
from bayesmeasure.errors import MeasureError, UndecidedError
from bayesmeasure.measures import applying, operations, points
from bayesmeasure.measures.base import Wrapped
from bayesmeasure.measures.finite import Table
from bayesmeasure.measures.forms import Form, Law, Listed, Member, Mixture, Pieces, Power, Product
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.moments import is_probability
from bayesmeasure.measures.printing import text


class Branch(NamedTuple):
    """A piece of the measure, and the kernel's value on it."""

    source: Piece
    form: Form


class Bound(NamedTuple):
    """A kernel along a measure, with what that takes for granted about the user's symbols."""

    branches: list[Branch]
    conditions: Conjunction
    inexact: bool


def form_of(value: Any) -> Form:
    """The form of a kernel's value."""
    if not isinstance(value, Wrapped):
        raise TypeError(f"A kernel must return a measure, not {type(value).__name__} {value!r}.")
    return value._form


def _values(pieces: list[Piece], facts: Facts, kernel: Function) -> Iterator[tuple[Piece, Any]]:
    """The kernel's raw values. Where θ sets the length of a power, as a change point does, it is listed."""
    for piece, value in applying.applied(pieces, facts, kernel):
        form = None if value is None else form_of(value)
        powers = [f for f in (form.factors if isinstance(form, Product) else [form]) if isinstance(f, Power)]
        x = next((v for v in piece.variables if any(f.count.has(v) for f in powers)), None)
        if x is not None and (counts := few_values(piece, x, facts, applying.MOST_CALLS)) is not None:
            yield from _values(listed(piece, x, counts, facts), facts, kernel)
        else:
            yield piece, value


def bind(form: Form, kernel: Function) -> Bound:
    """The kernel on each piece. Its parameters must be valid almost everywhere."""
    conditions, branches = form.conditions, []
    pieces = [
        applying.named(p, kernel.names)
        for p in all_smoothed(form.pieces, form.facts, weight=False, point=False)
    ]
    for piece, value in _values(pieces, form.facts, kernel):
        result = _template(kernel, piece, form.facts) if value is None else form_of(value)
        for constraint in result.conditions:
            if constraint.expr.has(Opaque):
                continue
            if not constraint.involves(*piece.variables):
                conditions += (constraint,)
            elif not facts_of(conditions).given(*interior(piece.where)).holds(constraint):
                needed = text(formula(constraint.condition(), True))
                complaint = f"The kernel needs {needed} for almost every point of the prior."
                conditions += applying.required(piece, constraint, facts_of(conditions), complaint)
        branches.append(Branch(piece, result.marked(interior(piece.where))))
    if len({b.form.dimension for b in branches}) > 1:
        raise MeasureError("The kernel's measures live on points with different numbers of coordinates.")
    return Bound(
        branches, tuple(dict.fromkeys(conditions)), form.inexact or any(b.form.inexact for b in branches)
    )


def joint(form: Form, bound: Bound) -> Form:
    """μ ⊗ K."""
    normalised = form.normalised and all(b.form.normalised for b in bound.branches)
    dimension = form.dimension + (bound.branches[0].form.dimension if bound.branches else 0)
    if bound.branches and all(
        not b.source.variables and not b.source.where and b.form.size is not None for b in bound.branches
    ):
        parts = [
            Listed(Table.of([points.key(b.source.point)], [b.source.weight]).times(b.form._table()))
            for b in bound.branches
        ]
        return operations.summed(parts).marked(bound.conditions, bound.inexact)
    pieces = [source.then(piece) for source, value in bound.branches for piece in value.pieces]
    return Pieces(pieces, dimension, bound.conditions, bound.inexact, normalised)


def mixture(form: Form, bound: Bound) -> Form:
    """∫ K(θ) μ(dθ)."""
    terms: list[tuple[sp.Expr, Form]] = []
    whole = len(bound.branches) == 1 and form.normalised
    for source, value in bound.branches:
        if not source.variables and not source.where:
            terms += [(times(source.weight, c), part) for c, part in operations.terms_of(value)]
        else:
            pieces = [source._replace(point=()).then(piece) for piece in value.pieces]
            terms.append(
                (
                    sp.S.One,
                    Pieces(
                        pieces, value.dimension, bound.conditions, bound.inexact, whole and value.normalised
                    ),
                )
            )
    terms = operations.gathered_terms(terms)
    if not terms:
        return Pieces((), 1, bound.conditions, bound.inexact)
    if len(terms) == 1 and terms[0][0] == 1:
        return terms[0][1].marked(bound.conditions, bound.inexact)
    result = Mixture(
        terms,
        bound.conditions,
        bound.inexact,
        form.normalised and all(b.form.normalised for b in bound.branches),
    )
    return (
        Listed(result._table(), bound.conditions, bound.inexact)
        if all(isinstance(part, Listed) for _, part in terms)
        else result
    )


def _template(kernel: Function, piece: Piece, facts: Facts) -> Form:
    """An opaque kernel as a measure of the form that it has at sample points, with opaque parameters."""
    cached = Function(_Cached(kernel), kernel.role)
    probes = [cached.function(*points.flatten(point)) for point in applying.sample_points(piece, facts, 8)]
    if not probes:
        return Pieces((), 1)

    def opaque(part: Callable[..., float], *more: sp.Expr) -> sp.Expr:
        size = len(piece.point)
        number = Function(lambda *x: part(cached.function(*x[:size]), *x[size:]), kernel.role)
        return number.opaque(piece.point + more)

    countable = all(isinstance(v, Discrete) for v in piece.variables)
    return _generalised(probes, opaque, lambda form: form, countable).marked(inexact=True)


class _Cached:
    """A kernel's form at plain coordinates. Each parameter asks for it in turn, so the latest are kept."""

    def __init__(self, kernel: Function) -> None:
        self.__name__ = "kernel"
        self._call = lru_cache(maxsize=4096)(lambda x: form_of(kernel.function(*kernel.arguments(x))))

    def __call__(self, *x: Any) -> Form:
        form = self._call(x)  # at a point where the rows do not matter, a product may come out as a power
        return form.expanded if isinstance(form, Power) and form.columns else form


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

    def checked(whole: Form) -> Any:
        part = get(whole)
        if (
            type(part) is not type(first)
            or part.dimension != first.dimension
            or (part.law and part.law.family) is not (first.law and first.law.family)
        ):
            raise _changes_kind()
        return part

    def number(find: Callable[[Any], sp.Expr]) -> sp.Expr:
        return opaque(lambda whole: float(approximate(find(checked(whole))).centre))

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
    fixed = all(keys.keys() == supports[0].keys() for keys in supports)
    labelled = any(isinstance(e, Label) for keys in supports for key in keys for e in points.coordinates(key))
    keys = dict.fromkeys(key for keys in supports for key in keys)

    def mass(whole: Form, *point: Any) -> float:
        table = get(whole).table
        if table is None or ((fixed or labelled) and not keys.keys() >= set(table.positive().keys())):
            raise _changes_kind()
        return float(approximate(table.weight_at(points.key(point))).centre)

    if fixed or labelled:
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

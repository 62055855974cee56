"""Instances of a model: numbers for its symbols, and data x drawn from the support of μ_X.

A claim about almost every x that cannot be settled by formulas is tried on these.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.bayes import Model
from bayesmeasure.core import LimitError, MeasureError, UndecidedError
from bayesmeasure.domains import Function, Point, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import layout
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.terms import Form, Listed, Pieces, Power, Product, where_positive
from bayesmeasure.regions import Facts, Piece, Unsolved, defined, example, facts_of, narrowed, value_at
from bayesmeasure.symbolic import Continuous, is_number

#: Numbers of observations that stand for a symbolic one. With one, x would be no sequence.
FEW, MORE = (2, 3, 4), (7, 30, 250)
#: The most observations that are tried because a function looks that far.
_MOST_OBSERVATIONS = 20_000


class Draw(NamedTuple):
    """A point, and which of its entries vary continuously around it."""

    entries: tuple[Any, ...]
    diffuse: tuple[bool, ...]

    @property
    def point(self) -> Any:
        return self.entries[0] if len(self.entries) == 1 else self.entries


def symbols_of(model: Model) -> set[sp.Symbol]:
    """The user's symbols in the prior and the kernel."""
    branches = model._bound.branches
    in_kernel = (form.parameters - set(source.variables) for source, form in branches)
    return set(model.prior._form.parameters).union(*in_kernel)


class Substituted:
    """A kernel with values for its symbols."""

    def __init__(self, kernel: Kernel, values: Mapping[sp.Symbol, sp.Expr]) -> None:
        self.kernel, self.values = kernel, values

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.kernel._function.function,)

    def __call__(self, *point: Any) -> Any:
        return self.kernel(*point).subs(self.values)


def with_values(model: Model, values: Mapping[sp.Symbol, sp.Expr]) -> Model:
    """The model with values for some of its symbols."""
    return Model(model.prior.subs(values), Substituted(model.kernel, values)) if values else model


class _Watched(Point):
    """Data that record the positions for which they are asked."""

    asked: list[int]

    def __getitem__(self, key: Any) -> Any:
        ends = (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)
        self.asked += [abs(int(end)) for end in ends if isinstance(end, Integral)]
        return super().__getitem__(key)


def require_few_observations(count: int) -> None:
    if count > _MOST_OBSERVATIONS:
        raise LimitError(f"A symbolic number of data is tried up to {_MOST_OBSERVATIONS:,}.")


def counts_for(function: Function, model: Model) -> tuple[int, ...]:
    """Numbers of observations to try a function of the data on: few, more, and past all that it names."""
    for values in islice(sizes(model, MORE), 1) if function.names and not function.variadic else ():
        data = _Watched([1] * int(sp.S(model._likelihood.dimension).subs(values)))
        data.asked = []
        with suppress(TypeError, ValueError, ArithmeticError, LookupError):  # only the positions matter
            function.function(data)
        require_few_observations(furthest := max(data.asked, default=0))
        return tuple(sorted({*FEW, *MORE, furthest + 2}))
    return FEW + MORE


def sizes(model: Model, counts: tuple[int, ...]) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Values for the symbols in the number of observations; one empty choice if that is a number."""
    symbols = sp.S(model._likelihood.dimension).free_symbols
    for count in counts if symbols else counts[:1]:
        options = map(sp.Integer, (count, count + 1))  # a symbol may be declared odd or even
        for size in islice((k for k in options if all(sp.check_assumptions(k, s) for s in symbols)), 1):
            values = dict.fromkeys(symbols, size)
            if narrowed(defined(model._bound.conditions, values), facts_of()) is not None:
                yield values


def outcomes(model: Model, most: int) -> list[Any] | None:
    """All the data that a model can give, if they are at most so many and hold no symbols."""
    forms = [form for _, form in model._bound.branches]
    if any(form.size is None or form.size > most for form in forms):
        return None
    tables = (form.table for form in forms)
    found = dict.fromkeys(x for table in tables if table is not None for x in table.keys())  # noqa: SIM118
    return None if any(entry.free_symbols for x in found for entry in points.coordinates(x)) else list(found)


def is_exchangeable(model: Model) -> bool:
    """Whether the data are numbers whose order cannot matter to the posterior."""
    forms = (form for _, form in model._bound.branches)
    return all(isinstance(f, Power) and not f.columns and f.factor.dimension == 1 for f in forms)


def generic(symbols: Iterable[sp.Symbol], facts: Facts, seed: int = 1) -> dict[sp.Symbol, sp.Expr]:
    """Admissible values for some symbols."""
    point = tuple(symbols)
    try:
        values = example(Piece(point=point), facts, seed) if point else {}
    except Unsolved:
        values = None
    if values is None:
        raise UndecidedError("No values were found for the symbols of the model.")
    return values


def some_values(model: Model, seed: int) -> dict[sp.Symbol, sp.Expr]:
    """Admissible values for all the symbols of a model."""
    return generic(symbols_of(model), facts_of(model._bound.conditions), seed)


def draw(form: Form, rng: np.random.Generator) -> Draw:
    if (
        isinstance(form, Power)
        and not form.columns
        and form.factor.law is not None
        and form.factor.dimension == 1
    ):
        return _from_family(form.factor, int(form.count), rng)
    if isinstance(form, Power | Product):
        parts = [draw(factor, rng) for factor in form.factors]
        return Draw(*(tuple(e for part in side for e in part) for side in zip(*parts, strict=True)))
    if isinstance(form, Listed):
        table = form.rows.positive()
        entries = points.flatten(table.key(int(rng.integers(len(table)))))
        return Draw(entries, (False,) * len(entries))
    if form.law is not None and form.dimension == 1:
        return _from_family(form, 1, rng)
    # Only the support matters, so each piece is as likely as another, and atoms keep their exact places.
    regions = [
        Piece(p.variables, w, point=p.point) for p in form.pieces for w in where_positive(p, form.facts)
    ]
    for i in rng.permutation(len(regions)):
        try:
            values = example(regions[i], form.facts, int(rng.integers(1, 2**31)))
        except Unsolved:
            continue
        if values is not None:
            point = regions[i].point
            entries = points.flatten(points.key([value_at(entry, values) for entry in point]))
            return Draw(entries, tuple(entry.has(Continuous) for entry in point))
    raise UndecidedError("No point of the support could be found.")


def _from_family(form: Form, count: int, rng: np.random.Generator) -> Draw:
    entries = Measure._of(form).sample(count, rng).tolist()
    return Draw(tuple(entries), (layout(form) == ("lebesgue",),) * count)


def _parameter(model: Model, rng: np.random.Generator) -> Any:
    """A θ in the support of the prior.

    It is a moderate one, so that its data neither overflow nor underflow.
    """
    prior = model.prior._form
    if not isinstance(prior, Listed):
        prior = Pieces(prior.pieces, prior.dimension, prior.conditions)
    return draw(prior, rng).point


def draws(model: Model, count: int, rng: np.random.Generator) -> Iterator[Draw]:
    """Data around which the marginal of a model without symbols has mass."""
    for _ in range(count):
        yield draw(model.kernel(_parameter(model, rng))._form, rng)


def from_marginal(model: Model, count: int, rng: np.random.Generator) -> Iterator[Any]:
    """Independent draws from the marginal of a model with a finite prior and no symbols."""
    for theta in model.prior.normalize().sample(count, rng).tolist():
        with suppress(MeasureError):  # a parameter may have been rounded to the end of its range
            yield points.key(model.kernel(points.key(theta)).sample(1, rng).tolist()[0])


def extremes(pool: list[Draw], most: int) -> Iterator[Draw]:
    """Counts from all at their least to all at their greatest, one entry at a time. Draws rarely are."""
    if any(any(x.diffuse) or not all(isinstance(entry, int) for entry in x.entries) for x in pool):
        return
    columns = list(zip(*(x.entries for x in pool), strict=True))
    low, high = (tuple(map(end, columns)) for end in (min, max))
    steps = sorted(range(len(low) + 1), key=lambda k: min(k, len(low) - k))
    yield from (pool[0]._replace(entries=high[:k] + low[k:]) for k in steps[:most])


def sweep(x: Draw, most: int) -> Iterator[Draw]:
    """The data with their last count at each of its first values."""
    counts = [i for i, entry in enumerate(x.entries) if isinstance(entry, int) and not x.diffuse[i]]
    for i in counts[-1:]:
        yield from (x._replace(entries=(*x.entries[:i], k, *x.entries[i + 1 :])) for k in range(most))


def further_out(x: Draw, factor: int) -> Iterator[Draw]:
    """Multiples of x, since a claim may fail only in the tails. The model need not be able to give them."""
    for times in (factor, -factor) if all(map(is_number, x.entries)) else ():
        yield x._replace(entries=tuple(times * entry for entry in x.entries))

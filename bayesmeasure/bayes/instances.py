"""Instances of a model: numbers for its symbols, and data x drawn from the support of μ_X.

A claim about almost every x that cannot be settled by formulas is tried on these.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.bayes.model import Model
from bayesmeasure.calculus.facts import facts_of
from bayesmeasure.calculus.nodes import Continuous
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.calculus.regions import example, value_at
from bayesmeasure.calculus.solve import Unsolved
from bayesmeasure.errors import UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.forms import Form, Listed, Pieces, Power, Product
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.reference import layout
from bayesmeasure.measures.sheets import where_positive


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


def sizes(model: Model, counts: tuple[int, ...]) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Values for the symbols in the number of observations; one empty choice if that is a number."""
    symbols = sp.S(model._likelihood.dimension).free_symbols
    for count in counts if symbols else counts[:1]:
        yield dict.fromkeys(symbols, sp.Integer(count))


def some_values(model: Model, seed: int) -> dict[sp.Symbol, sp.Expr]:
    """Admissible values for all the symbols of a model."""
    symbols = tuple(symbols_of(model))
    try:
        values = example(Piece(point=symbols), facts_of(model._bound.conditions), seed) if symbols else {}
    except Unsolved:
        values = None
    if values is None:
        raise UndecidedError("No values were found for the symbols of the model.")
    return values


def _draw(form: Form, rng: np.random.Generator) -> Draw:
    if (
        isinstance(form, Power)
        and not form.columns
        and form.factor.law is not None
        and form.factor.dimension == 1
    ):
        return _from_family(form.factor, int(form.count), rng)
    if isinstance(form, Power | Product):
        parts = [_draw(factor, rng) for factor in form.factors]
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
    return _draw(prior, rng).point


def draws(model: Model, count: int, rng: np.random.Generator) -> Iterator[Draw]:
    """Data around which the marginal of a model without symbols has mass."""
    for _ in range(count):
        yield _draw(model.kernel(_parameter(model, rng))._form, rng)

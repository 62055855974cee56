"""Independent draws from a probability measure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import approximate, total
from bayesmeasure.core import LimitError, Rules
from bayesmeasure.integration import blocks_of, factors_of, integrate
from bayesmeasure.measures.operations import normalised
from bayesmeasure.measures.terms import Form, Listed, Member, Mixture, Power, Product, shaped
from bayesmeasure.regions import Piece, all_smoothed, boxed
from bayesmeasure.symbolic import Label, Pending, context

_Draw = Callable[[int], np.ndarray]

#: draws(μ, n, rng) is n draws, as an array with one row each.
draws = Rules[np.ndarray]()


@draws.rule(20, on=Listed)
def from_table(form: Listed, n: int, rng: np.random.Generator) -> np.ndarray:
    return form.rows.sample(n, rng).reshape(n, form.dimension)


@draws.rule(20, on=Member)
def from_family(form: Member, n: int, rng: np.random.Generator) -> np.ndarray | None:
    return None if form.law.family.draw is None else _of_family(form, n, rng, {})


@draws.rule(20, on=Product)
def from_factors(form: Product, n: int, rng: np.random.Generator) -> np.ndarray:
    return np.hstack([draws(normalised(factor), n, rng) for factor in form.factors])


@draws.rule(20, on=Power)
def from_rows(form: Power, n: int, rng: np.random.Generator) -> np.ndarray:
    count = int(form.count)
    if not form.columns:
        return draws(form.factor, n * count, rng).reshape(n, form.dimension)
    if form.factor.law is None or form.factor.law.family.draw is None or form.factor.dimension != 1:
        return draws(form.expanded, n, rng)
    rows = {s: np.tile(c.astype(float), n) for s, c in zip(form.symbols, form.covariates(count), strict=True)}
    return _of_family(form.factor, n * count, rng, rows).reshape(n, count)


@draws.rule(20, on=Mixture)
def from_parts(form: Mixture, n: int, rng: np.random.Generator) -> np.ndarray:
    parts = [(c * part.mass, part) for c, part in form.terms if part.mass != 0]
    each: list[Any] = [lambda k, p=part: draws(normalised(p), k, rng) for _, part in parts]
    return _mixed([mass for mass, _ in parts], each, n, rng)


@draws.rule(100)
def from_pieces(form: Form, n: int, rng: np.random.Generator) -> np.ndarray:
    pieces = all_smoothed(form.pieces, form.facts, weight=False, point=False)
    masses = [
        total(integrate(p, sp.S.One, form.facts), form.facts) if len(pieces) > 1 else sp.S.One for p in pieces
    ]
    return _mixed(masses, [lambda k, p=piece: _of_piece(p, form, k, rng) for piece in pieces], n, rng)


def _of_family(
    form: Form, n: int, rng: np.random.Generator, known: dict[sp.Symbol, np.ndarray]
) -> np.ndarray:
    def value(param: Any) -> Any:
        if isinstance(param, tuple):
            return np.array([value(entry) for entry in param])
        return (
            quadrature.function(param, tuple(known))(*known.values())
            if param.free_symbols
            else float(approximate(param).centre)
        )

    assert form.law is not None
    params = {name: value(param) for name, param in form.law.params.items()}
    try:
        return np.reshape(form.law.family.draw(rng, n, **params), (n, form.dimension))
    except (ValueError, OverflowError) as error:  # the parameters are valid, so they are too large for NumPy
        raise LimitError(
            f"Draws from this {form.law.family.__name__} law do not fit 64-bit numbers: {error}."
        ) from None


def _mixed(masses: Sequence[sp.Expr], parts: Sequence[_Draw], n: int, rng: np.random.Generator) -> np.ndarray:
    if len(parts) == 1 or n == 0:
        return parts[0](n)
    weights = [approximate(mass).centre for mass in masses]
    counts = rng.multinomial(n, [float(w / context().fsum(weights)) for w in weights])
    return rng.permutation(np.concatenate([draw(int(k)) for draw, k in zip(parts, counts, strict=True) if k]))


def _of_piece(piece: Piece, form: Form, n: int, rng: np.random.Generator) -> np.ndarray:
    weights = factors_of(piece.weight)
    values: dict[sp.Symbol, np.ndarray] = {}
    for block in blocks_of(piece.variables, [*weights, *(c.expr for c in piece.where)]):
        variables = tuple(v for v in piece.variables if v in block)
        where = tuple(c for c in piece.where if c.involves(*block))
        part = Piece(variables, where, sp.Mul(*(w for w in weights if w.free_symbols & block)), variables)
        values.update(zip(variables, _of_block(part, form, n, rng).T, strict=True))
    result = np.empty(
        (n, len(piece.point)), dtype=object if any(isinstance(e, Label) for e in piece.point) else float
    )
    for i, entry in enumerate(piece.point):
        result[:, i] = (
            [entry.value] * n
            if isinstance(entry, Label)
            else quadrature.function(entry, tuple(values))(*values.values())
        )
    whole = all(entry.is_integer for entry in piece.point) and np.abs(result).max(initial=0) < 2**53
    return result.astype(np.int64) if whole else result


def _of_block(piece: Piece, form: Form, n: int, rng: np.random.Generator) -> np.ndarray:
    if (known := shaped(piece, form.facts)) is not None and known.law and known.law.family.draw is not None:
        return draws(known, n, rng).astype(float)
    found = [(cell.axes, piece.weight * indicator) for cell, indicator in boxed(piece, form.facts)]

    def on(axes: Any, weight: sp.Expr) -> _Draw:
        order = [[axis.variable for axis in axes].index(v) for v in piece.variables]
        return lambda k: quadrature.sample(weight, axes, k, rng)[:, order]

    return _mixed([Pending.of(w, sp.S.One, axes) for axes, w in found], [on(*cell) for cell in found], n, rng)

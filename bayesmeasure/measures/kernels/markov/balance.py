"""μ is invariant if μK = μ, and reversible if μ(dx) K(x)(dy) is the same measure with x and y exchanged."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.core import MeasureError, Verdict
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.kernels import binding
from bayesmeasure.measures.kernels.markov.flows import Flow
from bayesmeasure.measures.kernels.markov.graphs import atoms_of
from bayesmeasure.measures.kernels.markov.transitions import has_mass_one
from bayesmeasure.measures.terms import Form, Listed, Pieces, recognised
from bayesmeasure.measures.wrapped import Wrapped
from bayesmeasure.regions import Piece
from bayesmeasure.symbolic import Counted

if TYPE_CHECKING:
    from bayesmeasure.measures.kernels.kernel import Kernel


def _sigma_finite(mu: Any) -> Form:
    if not isinstance(mu, Wrapped):
        raise TypeError(f"mu must be a measure, not {type(mu).__name__} {mu!r}.")
    form = mu._form
    if form.size is None and any(isinstance(v, Counted) for piece in form.pieces for v in piece.variables):
        raise MeasureError("The measure must be σ-finite, and this one counts the points of an interval.")
    return form


def _worded(verdict: Verdict, holds: str, fails: str) -> Verdict:
    if verdict.status == "undecided":
        return verdict
    return replace(verdict, reason=f"{fails if verdict.status == 'refuted' else holds} {verdict.reason}")


def _in_one_exponential(piece: Piece) -> Piece:
    """The piece with its exponents added up and multiplied out, which shows if they are symmetric."""
    exponentials, others = sp.sift(
        sp.Mul.make_args(piece.weight), lambda f: isinstance(f, sp.exp), binary=True
    )
    if len(exponentials) < 2:
        return piece
    exponent = sp.expand(sp.Add(*(factor.exp for factor in exponentials)), power_exp=False, log=False)
    return piece._replace(weight=sp.Mul(*others) * sp.exp(exponent))


def is_reversible(kernel: Kernel, mu: Any) -> Verdict:
    form = _sigma_finite(mu)
    size, bound = form.dimension, kernel._bound(form)
    pairs = binding.joint(form, bound)
    if pairs.dimension != 2 * size:
        raise MeasureError("The kernel must lead to points with as many coordinates as those of the measure.")
    back = [*range(size, 2 * size), *range(size)]
    if isinstance(pairs, Listed) and not pairs.rows.is_symbolic:
        there, returning = pairs, Listed(pairs.rows.marginal(back), pairs.conditions, pairs.inexact)
    else:  # staying put is its own reverse, so the mass of a rejection need not be worked out
        moves = [
            _in_one_exponential(piece) for piece in pairs.pieces if piece.point[:size] != piece.point[size:]
        ]
        swapped = [piece._replace(point=tuple(piece.point[i] for i in back)) for piece in moves]
        there, returning = (Pieces(p, 2 * size, pairs.conditions, pairs.inexact) for p in (moves, swapped))  # type: ignore[assignment]
    return _worded(
        comparison.equal(there, returning),
        "As much flows from x to y as from y to x.",
        "The flow from x to y differs from that back, over the pairs (x, y) in the witness.",
    )


def is_invariant(kernel: Kernel, mu: Any) -> Verdict:
    form = _sigma_finite(mu)
    if (matrix := kernel._matrix) is not None and (atoms := atoms_of(form)):
        image = (flow := Flow(matrix, atoms)).law(flow.moved(flow.start))
    else:
        bound = kernel._bound(form)
        is_markov = form.size is None and all(
            has_mass_one(row.marked(at.where)) for at, row in bound.branches
        )
        if is_markov and (verdict := is_reversible(kernel, mu)).status in ("proved", "checked"):
            return replace(verdict, reason="The measure is reversible, and so invariant.")
        image = recognised(binding.mixture(form, bound))
    return _worded(
        comparison.equal(image, form), "One step keeps the measure.", "One step changes the measure."
    )

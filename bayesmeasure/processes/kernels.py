"""Markov kernels from a transition matrix, and from a target by the rule of Metropolis and Hastings.

A move from x to y that Q proposes is accepted with probability min(1, r(x, y)), where r is the derivative
of π(dy) Q(y)(dx) against π(dx) Q(x)(dy). So the accepted flow is the lesser of the two, which is symmetric.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from scipy import sparse

from bayesmeasure.answers import approximate, present
from bayesmeasure.core import TOLERANCE, MeasureError
from bayesmeasure.domains import Coordinates, points
from bayesmeasure.measures import Finite, Measure, form_of_argument, is_sigma_finite, quotient
from bayesmeasure.measures.densities import Reference, comparison
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.kernels.markov.graphs import Graph
from bayesmeasure.measures.kernels.markov.transitions import has_mass_one, not_markov
from bayesmeasure.measures.summaries import draws
from bayesmeasure.measures.terms import Form, Listed, Pieces, of_coordinates
from bayesmeasure.regions import Facts, Piece, narrowed, nonnegative, positive
from bayesmeasure.regions.branches import branches
from bayesmeasure.tables import Table


class _Rows:
    """state ↦ its row of a sparse matrix."""

    def __init__(self, graph: Graph, ends: np.ndarray) -> None:
        self.graph, self.ends = graph, ends

    def __call__(self, state: Any) -> Measure:
        i = self.graph.place(points.key(state))
        row = slice(self.ends[i], self.ends[i + 1])
        return Measure._of(self.graph.law(self.graph.weights[row], self.graph.targets[row].tolist()))  # type: ignore[arg-type]


def transition_kernel(matrix: Any, states: Sequence[Any] | None = None) -> Kernel:
    """The kernel of a transition matrix, whose row i is the law of the next state from the i-th one.

    Parameters
    ----------
    matrix : nested lists, array, SymPy matrix, data frame or SciPy sparse matrix
        A sparse matrix is never made dense.
    states : sequence, optional
        By default, the index of a data frame, and otherwise 0, 1, 2, ….

    Examples
    --------
    >>> bm.transition_kernel([[0.5, 0.5], [1, 0]], ["wet", "dry"]).stationary()({"dry"})
    0.3333333333333333
    """
    if hasattr(matrix, "columns") and hasattr(matrix, "index"):
        if set(matrix.columns) != set(matrix.index):
            raise MeasureError("The rows and the columns of the data frame must be named by the same states.")
        states = list(matrix.index) if states is None else states
        matrix = matrix.loc[list(states), list(states)].to_numpy()
    if not sparse.issparse(matrix):
        matrix = np.array(matrix.tolist() if hasattr(matrix, "tolist") else matrix, object)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise MeasureError(f"A transition matrix is square, but this one has the shape {matrix.shape}.")
    keys: Any = range(matrix.shape[0]) if states is None else [points.key(state) for state in states]
    if len(keys) != matrix.shape[0] or (states is not None and len(set(keys)) < len(keys)):
        raise MeasureError(f"The matrix has {matrix.shape[0]} rows, so it needs as many distinct states.")
    if not sparse.issparse(matrix):
        kernel = Kernel({state: Finite(keys, list(row)) for state, row in zip(keys, matrix, strict=True)})
        for state in keys:
            kernel._transition.row(state)
        return kernel
    matrix = sparse.csr_array(matrix, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    sources = np.repeat(np.arange(len(keys)), np.diff(matrix.indptr))
    if not (matrix.data > 0).all():
        raise MeasureError(
            f"The row of {keys[sources[np.argmin(matrix.data > 0)]]!r} has a negative or NaN weight."
        )
    if (wrong := np.abs((masses := np.bincount(sources, matrix.data, len(keys))) - 1) > TOLERANCE).any():
        raise not_markov(keys[wrong.argmax()], masses[wrong.argmax()])
    graph = Graph(keys, sources, matrix.indices, matrix.data, inexact=True)
    kernel = Kernel.on_points(_Rows(graph, matrix.indptr), keys)
    kernel.__dict__["_matrix"] = graph
    return kernel


def _kinds(form: Form) -> set[Any]:
    return {("pinned",) * form.dimension} if form.size is not None else {sheet.kinds for sheet in form.sheets}


def _density(form: Form, point: Coordinates, facts: Facts) -> sp.Expr:
    return density(form, of_coordinates(point), Reference([(Piece(), form)], facts))


class _Metropolis:
    """x ↦ the accepted moves, and the atom at x."""

    def __init__(self, target: Measure, proposal: Kernel) -> None:
        self.target, self.proposal = target, proposal

    @cached_property
    def _derivative(self) -> Callable[[Coordinates, Facts], sp.Expr]:
        """r on the pairs (x, y), where the two flows need not have a base measure in common."""
        there, size = (self.target * self.proposal)._form, self.target.dimension
        swapped = [p._replace(point=p.point[size:] + p.point[:size]) for p in there.pieces]
        back = comparison.decomposition(Pieces(swapped, 2 * size, there.conditions, there.inexact), there)[0]

        def at(pair: Coordinates, facts: Facts) -> sp.Expr:
            reference = Reference([(Piece(), back), (Piece(), there)], facts)
            return quotient(*(density(f, of_coordinates(pair), reference) for f in (back, there)), facts)  # type: ignore[call-arg]

        return at

    def _ratio(self, x: Coordinates, y: Coordinates, moves: Form, facts: Facts) -> sp.Expr:
        target = self.target._form
        kinds = _kinds(target)
        if len(kinds) > 1 or _kinds(moves) != kinds or len(set(*kinds)) > 1:
            return self._derivative(x + y, facts)
        if (there := _density(target, y, facts)) == 0:
            return there
        back = there * _density(self.proposal(*y)._form, x, facts)
        forth = _density(target, x, facts) * _density(moves, y, facts)
        return quotient(sp.piecewise_fold(back), sp.piecewise_fold(forth), facts)

    def drawn(self, state: Any, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draws of the next state, by proposing and accepting. That needs no integral."""
        moves, x = self.proposal(state)._form, points.coordinates(state)
        rows = draws(moves, count, rng)
        if _density(self.target._form, x, moves.facts) != 0:
            ratios = [self._ratio(x, points.coordinates(y), moves, moves.facts) for y in rows.tolist()]
            rejected = rng.random(count) >= np.array([float(approximate(r).centre) for r in ratios])
            rows = np.where(
                rejected[:, None],
                np.array([points.flatten(state)], rows.dtype if rows.dtype == object else None),
                rows,
            )
        return rows

    def __call__(self, state: Any) -> Measure:
        moves, target, x = self.proposal(state)._form, self.target._form, points.coordinates(state)
        if not has_mass_one(moves):
            raise not_markov(points.key(state), present(moves.mass, moves.inexact))
        if moves.dimension != target.dimension:
            raise MeasureError("The proposal must lead to points with as many coordinates as the target's.")
        conditions = moves.conditions + target.conditions
        facts, pieces = moves.facts.given(*conditions), []
        here = _density(target, x, facts)
        for mass, case in branches(here, here.free_symbols, facts):
            for move in (piece.renamed().within(*case) for piece in moves.pieces):
                known = facts.given(*move.where)
                # From where the target has no mass, any move will do.
                ratio = sp.S.One if mass == 0 or move.point == x else self._ratio(x, move.point, moves, known)
                for r, where in branches(ratio, ratio.free_symbols, known):
                    less = move.within(*where, positive(1 - r))
                    parts = [
                        move.within(*where, nonnegative(r - 1)),
                        less.times(r),
                        less.times(1 - r)._replace(point=x),
                    ]
                    kept = ((p, narrowed(p.where, facts)) for p in parts if p.weight != 0)
                    pieces += [p._replace(where=where) for p, where in kept if where is not None]
        inexact = moves.inexact or target.inexact
        if any(piece.variables or piece.where for piece in pieces):
            return Measure._of(Pieces(pieces, len(x), conditions, inexact, True))
        table = Table.of([points.key(p.point) for p in pieces], [present(p.weight, inexact) for p in pieces])
        return Measure._of(Listed(table, conditions, inexact, True))


def metropolis(target: Measure, proposal: Kernel | Callable[..., Measure] | Mapping[Any, Measure]) -> Kernel:
    """The Metropolis–Hastings kernel. It is reversible for `target`, and has an atom where it stays put.

    Parameters
    ----------
    target : Measure
        It need not be normalised, and may have both atoms and a density.
    proposal : Kernel, function or dict
        A Markov kernel. From a point where the target has no density, each move is accepted.

    Examples
    --------
    >>> K = bm.metropolis(bm.Normal(0, 1), lambda x: bm.Normal(x, 1))
    >>> K(0)({0})
    1 - sqrt(2)/2
    """
    form = form_of_argument(target, "The target")
    if not is_sigma_finite(form) or (form.size is not None and form.mass == 0):
        raise MeasureError("The target must be σ-finite, and must have some mass.")
    proposal = Kernel(proposal)
    kernel = proposal._then(_Metropolis(target, proposal))
    if proposal.domain is None and proposal._points is None and form.size is not None:
        kernel.__dict__["_points"] = form.table.keys()  # type: ignore[union-attr]
    return kernel

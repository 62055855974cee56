"""Matrices in floats. No inverse is formed: a definite G is used through a map H with HᵀH = G⁻¹.

For G = LLᵀ (Cholesky), H is L⁻¹. For G = D + UUᵀ with D diagonal and U tall, as the covariance of many
responses is, G itself is never formed either. With V = D^(−½)U and μ = (I + VᵀV)⁻¹Vᵀs,

    H r = (s − Vμ, μ)  for s = D^(−½) r,        |G| = |D| · |I + VᵀV|.

So rᵀG⁻¹r is always a sum of squares, in which nothing cancels.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy import linalg

from bayesmeasure.core import LimitError, MeasureError
from bayesmeasure.core.budget import budget
from bayesmeasure.matrices.algebra.words import Atom, Letter, Word, Words, transpose

Array = np.ndarray
#: The entries of the largest matrix that is formed: 3.2 GB.
MOST_FORMED = 4 * 10**8
#: An eigenvalue this far below 0, relative to the trace, is put down to rounding.
_ROUNDING = 1e-13
#: The rows of the blocks in which a matrix is compared with its transpose, so that both stay in the cache.
_BLOCK = 128
#: NumPy and SciPy each keep their own threads, which get in each other's way for some milliseconds after
#: a change from one to the other. Up to this many rows that costs more than SciPy's routines save.
_SMALL = 256


class Singular(MeasureError):
    """A matrix that has to be inverted cannot be."""

    def __init__(
        self, message: str = "A matrix that must be inverted is singular, or too nearly so."
    ) -> None:
        super().__init__(message)


class Root(NamedTuple):
    """For a definite G: r ↦ Hr, r ↦ G⁻¹r, and log |G|."""

    half: Callable[[Array], Array]
    solve: Callable[[Array], Array]
    log_determinant: float


def _remembered(atom: Atom, key: Any, work: Callable[[], Any]) -> Any:
    if key not in atom.known:
        atom.known[key] = work()
    return atom.known[key]


def checksums(array: Array) -> Array:
    """A weighted sum of each row. One pass finds the NaNs of an array, and shows later if it has changed."""
    with np.errstate(all="ignore"):
        return array @ np.sqrt(np.arange(2, array.shape[-1] + 2))


def watch(atom: Atom, sums: Array) -> None:
    """Have an array that was too large to copy compared with its `checksums`, once in each later call."""
    with budget() as call:
        atom.known.update(sums=sums, call=call)


def _require_unchanged(atom: Atom) -> None:
    if (sums := atom.known.get("sums")) is not None:
        with budget() as call:
            if atom.known["call"] is not call:
                if not np.abs(checksums(atom.content) - sums).max() <= _ROUNDING * np.abs(sums).max():
                    raise MeasureError(
                        "An array has changed since it was given, and it was too large to be copied then. "
                        "Build the measure or the model again."
                    )
                atom.known["call"] = call


def _of_atom(atom: Atom) -> Array:
    """Its entries, or for a diagonal matrix its diagonal."""
    content = atom.content
    if isinstance(content, np.ndarray):
        _require_unchanged(atom)
        return _remembered(atom, "floats", lambda: content.astype(float, copy=False))
    if isinstance(content, Words):
        return _remembered(atom, "floats", lambda: _of_sum(content))
    if isinstance(content, sp.MatrixSlice) and content.parent.is_Identity:
        chosen = np.arange(int(atom.shape[0]))[slice(*map(int, content.colslice))]
        return (np.arange(int(atom.shape[0]))[:, None] == chosen).astype(float)
    if isinstance(content, sp.OneMatrix):
        return np.ones(tuple(map(int, atom.shape)))
    return _remembered(atom, "floats", lambda: np.array(content.as_explicit().tolist(), dtype=float))


def _is_diagonal(word: Word) -> bool:
    contents = (letter.atom.content for letter in word)
    return all(
        all(map(_is_diagonal, c.terms)) if isinstance(c, Words) else getattr(c, "ndim", 2) == 1
        for c in contents
    )


def _of_sum(matrix: Words) -> Array:
    rows, columns = map(int, matrix.shape)
    diagonal, total = np.zeros(rows), None
    for word, c in matrix:
        if _is_diagonal(word):
            powers = (_of_atom(letter.atom) ** (-1 if letter.inverted else 1) for letter in word)
            diagonal += math.prod(powers, start=float(c))
        elif total is None:
            total = float(c) * _of_word(word)
        else:
            total += _of_word(word) if c == 1 else float(c) * _of_word(word)
    if total is None:
        return diagonal if matrix or rows == columns else np.zeros((rows, columns))
    if rows == columns:
        total[np.diag_indices(rows)] += diagonal
    return total


def _require_formable(rows: Any, columns: Any) -> None:
    if rows * columns > MOST_FORMED:
        raise LimitError(
            f"This needs a {rows:,} × {columns:,} matrix, and the limit is {MOST_FORMED:,} entries."
        )


def _full(array: Array) -> Array:
    _require_formable(len(array), array.shape[-1])
    return np.diag(array) if array.ndim == 1 else array


def floats(matrix: Words) -> Array:
    """The entries of a matrix that has no symbols."""
    return _full(_of_sum(matrix))


def _applied(letter: Letter, right: Array | None) -> Array:
    """letter · right."""
    if letter.inverted:
        right = _full(np.ones(int(letter.shape[0]))) if right is None else right
        if (found := root(letter.atom)) is not None:
            return found.solve(right)
        try:
            return np.linalg.solve(_applied(letter.inverse, None), right)
        except np.linalg.LinAlgError:
            raise Singular from None
    left = _of_atom(letter.atom)
    left = left.T if letter.transposed else left
    return _full(left) if right is None else left[:, None] * right if left.ndim == 1 else left @ right


def _of_word(word: Word) -> Array:
    rows, columns = int(word[0].shape[0]), int(word[-1].shape[1])
    _require_formable(rows, columns)
    if len(word) == 1:
        return _applied(word[0], None)
    if rows < columns or (rows == columns and word[-1].inverted and not word[0].inverted):
        return _of_word(transpose(word)).T

    def product() -> Array:
        middle = len(word) // 2
        if word != transpose(word):
            return _applied(word[0], _of_word(word[1:]))
        right = _of_word(word[-middle:])
        if len(word) % 2 and word[middle].inverted and (found := root(word[middle].atom)):
            right = found.half(right)
        elif len(word) % 2:
            return right.T @ _applied(word[middle], right)
        return right.T @ right

    # A Gram matrix XᵀX is asked for again and again, and costs more than all the rest.
    is_gram = len({letter.atom for letter in word}) == 1 and rows <= word[0].shape[1]
    return _remembered(word[0].atom, tuple(letter[1:] for letter in word), product) if is_gram else product()


def _cholesky(array: Array) -> Array | None:
    """The lower triangular L with LLᵀ the array, if that is positive definite."""
    try:
        if len(array) <= _SMALL:
            return np.linalg.cholesky(array)
        return linalg.cholesky(array.T, lower=True, check_finite=False)
    except np.linalg.LinAlgError:
        return None


def _substituted(factor: Array, r: Array, transposed: bool = False) -> Array:
    """L⁻¹r or L⁻ᵀr, for a lower triangular L."""
    if len(factor) > _SMALL:
        return linalg.solve_triangular(factor, r, trans=int(transposed), lower=True, check_finite=False)
    # On an upper triangle `solve` exchanges no rows, and so it is plain back substitution.
    return np.linalg.solve(factor.T, r) if transposed else np.linalg.solve(factor[::-1, ::-1], r[::-1])[::-1]


def _root_of(array: Array) -> Root | None:
    if array.ndim == 1:
        if not (array > 0).all():
            return None
        column = array[:, None]
        return Root(lambda r: r / np.sqrt(column), lambda r: r / column, float(np.log(array).sum()))
    factor = _cholesky(array)
    # A pivot that is all rounding belongs to a singular matrix.
    if (
        factor is None
        or (factor.diagonal() ** 2 <= 4 * len(array) * np.finfo(float).eps * array.diagonal()).any()
    ):
        return None
    return Root(
        partial(_substituted, factor),
        lambda r: _substituted(factor, _substituted(factor, r), transposed=True),
        2 * float(np.log(factor.diagonal()).sum()),
    )


def _by_low_rank(matrix: Words) -> Root | None:
    """The root of D + Σ Uᵢ Mᵢⱼ Uⱼᵀ, where the Uᵢ together have few columns."""
    size = int(matrix.shape[0])
    tall = [(word, c) for word, c in matrix if not _is_diagonal(word)]
    sides = list(dict.fromkeys(side for word, _ in tall for side in (word[0], word[-1].T)))
    ends = np.cumsum([0, *(int(side.shape[1]) for side in sides)])
    if not 0 < 2 * ends[-1] <= size:
        return None
    diagonal = Words((term for term in matrix if _is_diagonal(term[0])), matrix.shape)
    if not diagonal or (noise := _root_of(_of_sum(diagonal))) is None:
        return None
    places = {side: slice(*ends[i : i + 2]) for i, side in enumerate(sides)}
    middle = np.zeros((ends[-1], ends[-1]))
    for word, c in tall:
        inner = Words([(word[1:-1], c)], (word[0].shape[1], word[-1].shape[0]))
        middle[places[word[0]], places[word[-1].T]] += floats(inner)
    if (factor := square_root(middle)) is None:
        return None
    weight, columns = diagonal.inverse(), [Words.word((side,)) for side in sides]
    gram = np.block([[floats(u.T @ weight @ v) for v in columns] for u in columns])
    if (small := _root_of(np.eye(ends[-1]) + factor.T @ gram @ factor)) is None:
        return None

    def fitted(r: Array) -> tuple[Array, Array]:
        """The residual r − Uμ, and μ."""
        mean = small.solve(factor.T @ np.vstack([_applied(side.T, noise.solve(r)) for side in sides]))
        return r - sum(_applied(side, (factor @ mean)[places[side]]) for side in sides), mean

    def half(r: Array) -> Array:
        residual, mean = fitted(r)
        return np.vstack([noise.half(residual), mean])

    return Root(half, lambda r: noise.solve(fitted(r)[0]), noise.log_determinant + small.log_determinant)


def root(atom: Atom) -> Root | None:
    """The root of an atom, if it is symmetric and positive definite."""

    def work() -> Root | None:
        found = _by_low_rank(atom.content.opened()) if isinstance(atom.content, Words) else None
        return found or _root_of(_of_atom(atom))

    return _remembered(atom, "root", work) if atom.symmetric else None


def square_root(array: Array) -> Array | None:
    """An R with RRᵀ the symmetric array, which may be singular. None if it has a negative eigenvalue."""
    if (factor := _cholesky(array)) is not None:
        return factor
    values, vectors = linalg.eigh(array, check_finite=False)
    return None if values[0] < -_ROUNDING * values.sum() else vectors * np.sqrt(values.clip(0))


def is_semidefinite(matrix: Words) -> bool:
    """Whether no eigenvalue of a symmetric matrix is negative, beyond rounding."""
    c, letter = matrix.letter()
    if letter is None or root(letter.atom):
        return bool(c > 0)
    array = float(c) * _of_atom(letter.atom)
    if array.ndim == 1:
        return bool((array >= 0).all())
    # Each coordinate is judged on its own scale.
    array[np.diag_indices(len(array))] *= 1 + _ROUNDING * len(array)
    live = array.any(axis=0)
    return not live.any() or _cholesky(array if live.all() else array[np.ix_(live, live)]) is not None


def symmetrised(array: Array) -> Array:
    """A square array that is symmetric but for rounding, changed in place to be exactly so."""
    for i in range(0, len(array), _BLOCK):
        block = (array[i : i + _BLOCK, i:] + array[i:, i : i + _BLOCK].T) / 2
        array[i : i + _BLOCK, i:], array[i:, i : i + _BLOCK] = block, block.T
    return array


def is_symmetric(array: Array, rounded: bool) -> bool:
    """Whether a square array equals its transpose, or nearly so if it is `rounded`, as an inverse is."""
    scale = np.sqrt(np.abs(array.diagonal())) * rounded
    for i in range(0, len(array), _BLOCK):
        upper, lower = array[i : i + _BLOCK, i:], array[i:, i : i + _BLOCK].T
        if (upper != lower).any() and (
            np.abs(upper - lower) > 1e-9 * np.outer(scale[i : i + _BLOCK], scale[i:])
        ).any():
            return False
    return True

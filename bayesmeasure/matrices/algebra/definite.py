"""What makes a matrix a covariance: it is symmetric, and no eigenvalue is negative.

Numbers are checked. A matrix with symbols is taken to be symmetric and positive definite, unless it is
singular for all their values, and what was taken becomes a condition that a substitution must keep.
"""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import decide, formula
from bayesmeasure.core import MeasureError
from bayesmeasure.matrices.algebra import floats, values
from bayesmeasure.matrices.algebra.reading import Reader, Substitution
from bayesmeasure.matrices.algebra.words import Words, shown, transpose
from bayesmeasure.matrices.algebra.writing import is_variable, written
from bayesmeasure.regions import Conjunction, Constraint, facts_of, positive
from bayesmeasure.symbolic import Hidden, pivots_in_order, symbols_in

#: The size that stands for every symbolic one, and the largest fixed one at which a rank is tried.
_GENERIC_SIZE, _MOST_TRIED = 4, 500


def symmetric_in(matrix: Words) -> set[Any]:
    """The symbols that a covariance uses as covariances: P and C in APAᵀ + C, and none in A + Aᵀ."""
    found: set[Any] = set()
    matrix = matrix.expanded()
    for word, c in matrix:
        pairs = list(zip(word, reversed(word), strict=True))
        is_mirrored = all((a.atom, a.inverted) == (b.atom, b.inverted) for a, b in pairs)
        if is_mirrored and matrix.terms.get(transpose(word)) != c:
            for atom in (a.atom for a, b in pairs if a != b.T):
                if isinstance(atom.content, Words):
                    found |= symmetric_in(atom.content)
                elif atom.shape[0] == atom.shape[1] and isinstance(atom.content, sp.MatrixExpr):
                    found |= {atom.content} if atom.content.has(sp.MatrixSymbol) else set()
    return found


def covariance(value: Any, role: str, size: Any, reader: Reader) -> Words:
    """A user's covariance in normal form. A number or a flat list gives its diagonal, as in SciPy."""
    is_number = isinstance(value, int | float | np.number | sp.Expr) and not getattr(
        value, "is_Matrix", False
    )
    if is_number and size is not None:
        return Words.identity(size) * reader.scalar(value, role)
    matrix = reader.matrix(value, role, diagonal=True, rounded=True)
    size = matrix.shape[0] if size is None else size
    if matrix.shape != (size, size):
        raise MeasureError(f"{role} must be a {size} × {size} matrix, not {shown(matrix.shape)}.")
    if isinstance(value, sp.MatrixExpr) and (found := symmetric_in(matrix)):
        reader.symmetric = reader.symmetric | found
        matrix = Reader(reader.symmetric).matrix(value)
    return matrix.opened()


def _condition(condition: sp.Basic) -> Constraint:
    return positive(Hidden(condition))


def is_about_a_matrix(condition: Constraint) -> bool:
    return isinstance(condition.expr, Hidden) and isinstance(condition.expr.definition, sp.AppliedPredicate)


def is_plainly_definite(matrix: Words) -> bool:
    """Whether it is a positive sum of forms A·M·Aᵀ, one of which is square, for definite M."""

    def kind(word: Any) -> int:
        """2 if definite, 1 if no eigenvalue is negative, 0 if that is not plain."""
        if word != transpose(word):
            return 0
        middle = word[len(word) // 2] if len(word) % 2 else None
        if middle and middle.is_bracket and not is_plainly_definite(middle.atom.content):
            return 0
        if middle and not middle.is_bracket and not isinstance(middle.atom.content, sp.MatrixSymbol):
            return 0
        return 2 if len(word) < 2 else 1

    kinds = [kind(word) if c.is_positive else 0 for word, c in matrix]
    return 0 not in kinds and 2 in kinds


def generic(symbols: Iterable[Any], symmetric: Set[Any], sizes: dict[Any, Any], rng: Any) -> dict[Any, Any]:
    """Arrays in general position for some matrix symbols, definite where they are `symmetric`."""
    found = {}
    for symbol in symbols:
        array = rng.normal(size=[int(size.xreplace(sizes)) for size in symbol.shape])
        is_symmetric = symbol in symmetric
        found[symbol] = Words.of(
            array @ array.T + np.eye(len(array)) if is_symmetric else array, is_symmetric
        )
    return found


def taken_symmetric(*matrices: Words) -> set[Any]:
    """The matrix symbols that are symmetric in some matrices."""
    atoms = (atom for matrix in matrices for atom in matrix.atoms())
    return {a.content for a in atoms if a.symmetric and isinstance(a.content, sp.MatrixSymbol)}


def is_singular(matrix: Words, inexact: bool = False) -> bool:
    """Whether a covariance is singular for all values of its symbols, by its rank at random ones."""
    if not matrix or is_plainly_definite(matrix := matrix.as_symmetric()):
        return not matrix
    letter = matrix.letter()[1]
    if letter is None or letter.inverted:
        return False
    matrix = Words.word((letter,))
    if values.in_floats(matrix, inexact):
        return floats.root(letter.atom) is None
    if not matrix.symbols:
        return values.determinant(matrix) == 0
    symbols, scalars = sp.sift(
        sp.ordered(matrix.symbols), lambda s: isinstance(s, sp.MatrixSymbol), binary=True
    )
    shapes = sp.Tuple(*(size for atom in matrix.atoms() for size in atom.shape))
    at = {
        s: sp.Integer(_GENERIC_SIZE) if shapes.has(s) or s.is_integer else sp.Rational(7 + i, 17)
        for i, s in enumerate(scalars)
    }
    if max(shapes.xreplace(at)) > _MOST_TRIED:
        inner = (
            min(side.shape[1].xreplace(at) for side in word) if word else sp.oo
            for word in matrix.expanded().terms
        )
        return bool(sum(inner) < matrix.shape[0].xreplace(at))
    at |= generic(symbols, taken_symmetric(matrix), at, np.random.default_rng(0))
    array = floats.floats(Substitution(at, True)(matrix))
    return bool(np.linalg.matrix_rank(array, rtol=1e-12) < len(array))


def required(matrix: Words, role: str, inexact: bool, singular: bool = False) -> Conjunction:
    """The conditions for a matrix to be positive definite, or just a covariance if it may be `singular`."""
    words = f"{role} must " + ("have no negative eigenvalue." if singular else "be positive definite.")
    if not matrix:
        if not singular:
            raise MeasureError(words)
        return ()
    c, letter = matrix.letter()
    whole = Words.word((letter,)) if letter else Words.identity(1)
    if c.is_nonpositive and (letter is None or is_plainly_definite(whole)):
        raise MeasureError(words)
    if c.is_negative:
        c, whole = -c, -whole
    conditions = [positive(c)] * (not c.is_positive)
    if values.in_floats(whole, inexact) and letter:
        if whole != whole.T and not floats.is_symmetric(floats.floats(whole), True):
            raise MeasureError(f"{role} must be symmetric.")
        whole = whole.as_symmetric()
        if not floats.is_semidefinite(whole) or (not singular and is_singular(whole, True)):
            raise MeasureError(words)
    elif values.is_explicit(whole) and not any(map(is_variable, whole.symbols)):
        if not (entries := values.explicit(whole)).is_symmetric():
            raise MeasureError(f"{role} must be symmetric.")
        pivots = pivots_in_order(entries)
        if pivots is None or any(p.is_negative for p in pivots) or (not singular and 0 in pivots):
            raise MeasureError(words)
        conditions += [positive(p) for p in pivots if p != 0 and not p.is_positive]
    else:
        taken = [s for s in sp.ordered(taken_symmetric(whole)) if not is_variable(s)]
        conditions += [
            _condition(test(s)) for s in taken for test in (sp.Q.symmetric, sp.Q.positive_definite)
        ]
        if is_plainly_definite(whole):
            return tuple(conditions)
        if not is_singular(whole):
            if not any(map(is_variable, whole.symbols)):
                conditions.append(_condition(sp.Q.positive_definite(written(whole))))
        elif not singular:
            raise MeasureError(words)
    return tuple(conditions)


def after(conditions: Conjunction, new: Substitution) -> Conjunction:
    """The conditions that remain after a substitution. One that it breaks is a `MeasureError`."""
    left: list[Constraint] = []
    for condition in conditions:
        if symbols_in(condition.expr).isdisjoint(new.given):
            left.append(condition)
            continue
        complaint = f"These values break the condition {formula(condition.condition(), True)}"
        if is_about_a_matrix(condition):
            (old,) = (test := condition.expr.definition).arguments
            matrix = new(Reader().matrix(old))
            matrix = Reader(found).matrix(written(matrix)) if (found := symmetric_in(matrix)) else matrix
            if test.function != sp.Q.symmetric:
                left += required(matrix, f"{complaint}: {old}", new.inexact)
            continue
        moved = Constraint(new.scalar(condition.expr), condition.relation)
        if (holds := facts_of().holds(moved) if moved.expr.free_symbols else decide(moved)) is False:
            raise MeasureError(f"{complaint}.")
        left += [moved] * (not holds)
    return tuple(dict.fromkeys(left))

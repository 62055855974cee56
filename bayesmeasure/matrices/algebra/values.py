"""The value of a matrix, its trace and its determinant: in numbers where it has no matrix symbols.

Exact entries give exact results, and floats go through Cholesky factors. What is left as a formula is
`Hidden`. The trace does not change when a word is rotated or transposed, and one of those forms is chosen.
"""

from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import LimitError
from bayesmeasure.matrices.algebra import floats
from bayesmeasure.matrices.algebra.words import ONE, Atom, Letter, Word, Words, transpose
from bayesmeasure.matrices.algebra.writing import MOST_WRITTEN, decimals, written, written_trace
from bayesmeasure.symbolic import Hidden, eliminate, meant, revealed

#: The rows of the largest square matrix that is worked out exactly.
MOST_EXACT = 300


def rational(x: float) -> sp.Rational:
    """The number that a float stands for."""
    return sp.Rational(meant(float(x)))


def _holds_floats(atom: Atom) -> bool:
    return isinstance(atom.content, np.ndarray) and atom.content.dtype.kind == "f"


def has_floats(matrix: Words) -> bool:
    return any(map(_holds_floats, matrix.atoms()))


def in_floats(matrix: Words, inexact: bool) -> bool:
    """Whether the matrix is worked out by NumPy."""
    return not matrix.symbols and (inexact or has_floats(matrix))


def is_explicit(matrix: Words) -> bool:
    """Whether its entries can be written down, although scalar symbols may stand in them."""
    if any(isinstance(symbol, sp.MatrixSymbol) for symbol in matrix.symbols):
        return False
    atoms = matrix.atoms()
    shapes = matrix.shape, *(atom.shape for atom in atoms)
    if not all(size.is_Integer for shape in shapes for size in shape):
        return False
    return not matrix.symbols or all(a.content.size <= MOST_WRITTEN for a in atoms if _holds_floats(a))


def _of_letter(letter: Letter) -> sp.Matrix:
    atom, content = letter.atom, letter.atom.content
    if "exact" not in atom.known:
        if isinstance(content, np.ndarray):
            entries = sp.Matrix(np.diag(content) if content.ndim == 1 else content)
            atom.known["exact"] = entries.applyfunc(rational) if _holds_floats(atom) else entries
        else:
            atom.known["exact"] = explicit(content) if letter.is_bracket else sp.Matrix(content.as_explicit())
    if letter.inverted and "inverse" not in atom.known:
        try:
            atom.known["inverse"] = eliminate(atom.known["exact"], sp.eye(atom.shape[0]))[1]
        except ZeroDivisionError:
            raise floats.Singular("A matrix that must be inverted is singular.") from None
    value = atom.known["inverse" if letter.inverted else "exact"]
    return value.T if letter.transposed else value


def explicit(matrix: Words) -> sp.Matrix:
    """The exact entries of a matrix that `is_explicit`."""
    if min(matrix.shape) > MOST_EXACT:
        raise LimitError(f"Exact matrices are limited to {MOST_EXACT} rows and columns. Give floats instead.")
    total = sp.zeros(*matrix.shape)
    for word, c in matrix:
        factors = [_of_letter(letter) for letter in reversed(word)] or [sp.eye(matrix.shape[0])]
        total += c * reduce(lambda right, left: left * right, factors)
    return total.applyfunc(sp.factor) if total.free_symbols else total


def value(matrix: Words, inexact: bool) -> Any:
    """The matrix as a user gets it: an array, an explicit matrix or a matrix expression."""
    if in_floats(matrix, inexact):
        return floats.floats(matrix)
    if not is_explicit(matrix):
        return written(matrix, inexact)
    return sp.ImmutableMatrix(explicit(matrix).applyfunc(lambda e: revealed(decimals(e) if inexact else e)))


def _rotated(word: Word) -> tuple[sp.Expr, list[Word]]:
    """tr(word) as a number times the traces of some words, each in its chosen form."""
    for i in range(1, len(word)):
        turned = Words.word(word[i:]).times(Words.word(word[:i]))
        ((shorter, c),) = turned
        if len(shorter) < len(word):
            more, words = _rotated(shorter) if shorter else (turned.shape[0], [])
            return c * more, words
    cuts = [i for i, letter in enumerate(word) if letter.shape[0] == 1]
    if cuts:  # a product of numbers such as uᵀAv
        parts = [(word + word)[i:j] for i, j in zip(cuts, [*cuts[1:], cuts[0] + len(word)], strict=True)]
        return ONE, [min(part, transpose(part), key=_order) for part in parts]
    return ONE, [min((w[i:] + w[:i] for w in (word, transpose(word)) for i in range(len(w))), key=_order)]


def _order(word: Word) -> tuple[Any, ...]:
    if word == transpose(word) and word[0].shape[0] == 1:
        return ()
    flags = [(not letter.inverted, letter.transposed) for letter in word]
    return sum(letter.transposed for letter in word), flags, str(written(Words.word(word)))


def _as_number(word: Word, assumptions: dict[str, bool]) -> sp.Expr:
    if len(word) == 1 and word[0].is_bracket and word[0].shape == (1, 1):
        return trace(word[0].inside) ** (-1 if word[0].inverted else 1)
    return Hidden(written_trace(word), **assumptions)


def _smallest(word: Word) -> Words:
    """The rotation of a word that has the fewest rows."""
    start = min(range(len(word)), key=lambda i: word[i].shape[0])
    return Words.word(word[start:] + word[:start])


def trace(matrix: Words, inexact: bool = False, **assumptions: bool) -> sp.Expr:
    """The trace. The `assumptions` hold for that of each word."""
    terms = []
    for word, c in matrix:
        if not word:
            terms.append(c * matrix.shape[0])
        elif in_floats(whole := Words.word(word), inexact):
            terms.append(c * rational(np.trace(floats.floats(_smallest(word)))))
        elif is_explicit(whole):
            terms.append(c * sp.factor(explicit(_smallest(word)).trace()))
        else:
            factor, parts = _rotated(word)
            known = assumptions if len(parts) == 1 else {}
            terms.append(sp.Mul(c, factor, *(_as_number(part, known) for part in parts)))
    return sp.Add(*terms)


def determinant(matrix: Words, **assumptions: bool) -> sp.Expr:
    """The determinant, of any square matrix."""
    if not matrix:
        return sp.S.Zero
    if in_floats(matrix, False):
        sign, size = np.linalg.slogdet(floats.floats(matrix))
        return int(sign) * sp.exp(rational(size)) if sign else sp.S.Zero
    c, letter = matrix.letter()
    if letter is None:
        return c ** matrix.shape[0]
    whole = Words.atom(letter.atom)
    if is_explicit(whole):
        found = sp.factor(explicit(whole).det(method="berkowitz" if whole.symbols else "bareiss"))
    else:
        found = Hidden(sp.Determinant(written(whole)), **assumptions)
    return c ** matrix.shape[0] * found ** (-1 if letter.inverted else 1)


def log_determinant(atom: Atom, inexact: bool) -> sp.Expr:
    """log |G|, for an atom that must be positive definite."""
    whole = Words.atom(atom)
    if in_floats(whole, inexact):
        if (found := floats.root(atom)) is None:
            raise floats.Singular
        return rational(found.log_determinant)
    if (size := determinant(whole, positive=True)) == 0:
        raise floats.Singular("A matrix that must be inverted is singular.")
    return sp.log(size)

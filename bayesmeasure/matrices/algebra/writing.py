"""From the normal form back to SymPy's matrix expressions, with nothing multiplied out."""

from itertools import count
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.symbol import Str
from sympy.matrices.expressions.matexpr import MatrixElement

from bayesmeasure.matrices.algebra.words import Atom, Letter, Word, Words, shown
from bayesmeasure.symbolic import Hidden, revealed

#: In a formula, an array with more entries than this stands as a name.
MOST_WRITTEN = 400
_SERIAL = count()


class Tag(Str):
    """The name of a matrix symbol that equals no other, as a `Dummy` does. It may stand for an `atom`."""

    __slots__ = ("atom", "serial")
    atom: Atom | None
    serial: int

    def __new__(cls, name: str, atom: Atom | None = None, serial: int | None = None) -> "Tag":
        self = super().__new__(cls, name)
        self.atom, self.serial = atom, hash((next(_SERIAL), id(self))) if serial is None else serial
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.name, self.atom, self.serial

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.serial


def is_variable(symbol: sp.Basic) -> bool:
    """Whether the library made the symbol, for the argument of a function."""
    return bool(
        isinstance(tag := symbol.args[0], Tag) and tag.atom is None
        if isinstance(symbol, sp.MatrixSymbol)
        else symbol.is_Dummy
    )


def decimals(expr: Any) -> Any:
    """A scalar formula with floats for its fractions, other than exponents, as a result of floats has."""
    if expr.is_Rational:
        return expr if expr.is_Integer else sp.Float(expr)
    if expr.is_Pow:
        return decimals(expr.base) ** expr.exp
    return expr.func(*map(decimals, expr.args)) if expr.is_Add or expr.is_Mul else expr


def written(matrix: Words, inexact: bool = False) -> sp.MatrixExpr:
    """The matrix as a SymPy expression."""
    done: dict[Atom, sp.MatrixExpr] = {}

    def of_letter(letter: Letter) -> sp.MatrixExpr:
        if (atom := letter.atom) not in done:
            done[atom] = visit(atom.content.opened()) if letter.is_bracket else _of_content(atom)
        expr = done[atom]
        if letter.transposed:
            expr = expr.T if isinstance(expr, sp.MatrixBase) else sp.Transpose(expr)
        return sp.Inverse(expr) if letter.inverted else expr

    def visit(part: Words) -> sp.MatrixExpr:
        if len(part) > 1:  # a long factor that the terms share is written once
            shared = sp.Mul(*set.intersection(*(set(sp.Mul.make_args(c)) for _, c in part)))
            if sp.count_ops(shared) > 1 or shared.has(Hidden):
                return sp.MatMul(
                    revealed(decimals(shared) if inexact else shared), visit(part * (1 / shared))
                )
        terms = []
        for word, c in part:
            factors = [of_letter(letter) for letter in word] or [sp.Identity(part.shape[0])]
            scalar = revealed(decimals(c) if inexact else c)
            terms.append(
                factors[0] if (c, len(factors)) == (1, 1) else sp.MatMul(*[scalar] * (c != 1), *factors)
            )
        if len(terms) < 2:
            return terms[0] if terms else sp.ZeroMatrix(*part.shape)
        return sp.MatAdd(*sorted(terms, key=sp.default_sort_key))

    return visit(matrix.opened())


def _of_content(atom: Atom) -> sp.MatrixExpr:
    if not isinstance(array := atom.content, np.ndarray):
        return array
    if atom.shape[0] * atom.shape[1] <= MOST_WRITTEN:
        return sp.ImmutableMatrix(np.diag(array) if array.ndim == 1 else array)
    return sp.MatrixSymbol(Tag(f"[{shown(atom.shape)} array]", atom, id(atom)), *atom.shape)


def written_trace(word: Word) -> sp.Expr:
    """The trace of a word. That of eᵢᵀ M eⱼ is an entry of M."""
    first, last = word[0], word[-1]
    places, inner = [sp.S.Zero, sp.S.Zero], word
    if first.shape[0] == 1 and len(word) > 1:
        if isinstance(first.atom.content, sp.MatrixSlice) and first.atom.content.parent.is_Identity:
            places[0], inner = first.atom.content.colslice[0], inner[1:]
        if isinstance(last.atom.content, sp.MatrixSlice) and last.atom.content.parent.is_Identity:
            places[1], inner = last.atom.content.colslice[0], inner[:-1]
    if len(inner) == 1 < len(word) and not inner[0].inverted:
        entry = places[::-1] if inner[0].transposed else places
        return MatrixElement(written(Words.atom(inner[0].atom)), *entry)
    return sp.Trace(written(Words.word(word)))

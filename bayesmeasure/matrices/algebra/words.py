"""The normal form of a matrix expression: a sum of words, Σ cᵢ · A₁A₂⋯Aₖ, whose letters do not commute.

A letter is an atom, its transpose or its inverse. A sum inside a product stays one atom, a *bracket*, with
the factors that its terms share outside it. So (P⁻¹ + XᵀX)/v has the inverse v·G⁻¹ for the bracket
G = P⁻¹ + XᵀX, the product G·G⁻¹ cancels, and nothing is multiplied out unless that is asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Set
from functools import cached_property, reduce
from itertools import takewhile
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError, check
from bayesmeasure.symbolic import symbols_in

ONE = sp.S.One
_ATOMS: WeakValueDictionary[Any, Atom] = WeakValueDictionary()


class Atom:
    """A matrix that the algebra does not look into. Equal atoms are one object.

    Attributes
    ----------
    content
        A SymPy matrix, an array (in one dimension, a diagonal), or the `Words` inside a bracket.
    symbols
        The matrix symbols and scalar symbols in it, sizes included.
    length
        How many letters it takes to write.
    known
        What has been worked out about it in numbers.
    """

    content: Any
    symmetric: bool
    shape: tuple[sp.Expr, sp.Expr]
    symbols: frozenset[sp.Basic]
    length: int
    known: dict[Any, Any]

    def __new__(cls, content: Any, symmetric: bool = False) -> Atom:
        is_array = isinstance(content, np.ndarray)
        key = id(content) if is_array else content, symmetric
        if (atom := _ATOMS.get(key)) is None:
            atom = _ATOMS[key] = super().__new__(cls)
            atom.content, atom.known, atom.length = content, {}, 1
            atom.shape = sp.S(content.shape[0]), sp.S(content.shape[-1])
            atom.symmetric = symmetric or atom.shape == (1, 1)
            if isinstance(content, Words):
                atom.symbols, atom.length = content.symbols, content.length
            else:
                atom.symbols = frozenset(
                    () if is_array else symbols_in(content) | sp.Tuple(*atom.shape).free_symbols
                )
        return atom

    def __reduce__(self) -> tuple[Any, tuple[Any, bool]]:
        return Atom, (self.content, self.symmetric)


class Letter(NamedTuple):
    """An atom, perhaps transposed, perhaps inverted."""

    atom: Atom
    transposed: bool = False
    inverted: bool = False

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return self.atom.shape[::-1] if self.transposed else self.atom.shape

    @property
    def T(self) -> Letter:
        return self if self.atom.symmetric else self._replace(transposed=not self.transposed)

    @property
    def inverse(self) -> Letter:
        return self._replace(inverted=not self.inverted)

    @property
    def is_bracket(self) -> bool:
        return isinstance(self.atom.content, Words)

    @property
    def inside(self) -> Words:
        """What a bracket holds, before any inverse is taken."""
        return self.atom.content.T if self.transposed else self.atom.content


Word = tuple[Letter, ...]


def transpose(word: Word) -> Word:
    return tuple(letter.T for letter in reversed(word))


def _joined(left: Word, right: Word) -> tuple[sp.Expr, Word]:
    """The product of two words, in which A·A⁻¹ cancels and 1ᵀ1 is a number."""
    factor = ONE
    while left and right:
        a, b = left[-1], right[0]
        if a.atom is b.atom and a.transposed > b.transposed and isinstance(a.atom.content, sp.OneMatrix):
            factor *= a.atom.shape[0]
        elif a != b.inverse:
            break
        left, right = left[:-1], right[1:]
    word = left + right
    for i, letter in enumerate(word if left and right else ()):  # (XᵀX)⁻¹ cancels XᵀX too
        if letter.inverted and letter.is_bracket and len(letter.atom.content) == 1:
            ((inner, c),) = letter.inside
            for start in (i + 1, i - len(inner)):
                if start >= 0 and word[start : start + len(inner)] == inner:
                    more, word = _joined(word[: min(i, start)], word[max(i + 1, start + len(inner)) :])
                    return factor * more / c, word
    return factor, word


def shown(shape: Iterable[Any]) -> str:
    return " × ".join(map(str, shape))


class Words:
    """A matrix as a sum of words with scalar coefficients. The empty word is the identity."""

    def __init__(self, terms: Iterable[tuple[Word, sp.Expr]], shape: Iterable[Any]) -> None:
        self.shape = tuple(map(sp.S, shape))
        found: dict[Word, sp.Expr] = {}
        for word, c in terms:
            check(20)
            found[word] = c if word not in found else _tidied(found[word] + c)
        self.terms = {word: c for word, c in found.items() if c != 0}

    @staticmethod
    def of(content: Any, symmetric: bool = False) -> Words:
        return Words.atom(Atom(content, symmetric))

    @staticmethod
    def word(word: Word) -> Words:
        return Words([(word, ONE)], (word[0].shape[0], word[-1].shape[1]))

    @staticmethod
    def atom(atom: Atom) -> Words:
        return Words.word((Letter(atom),))

    @staticmethod
    def number(c: sp.Expr) -> Words:
        """A scalar as a 1 × 1 matrix."""
        return Words([((), c)], (1, 1))

    @staticmethod
    def identity(size: Any) -> Words:
        return Words([((), ONE)], (size, size))

    @staticmethod
    def zero(rows: Any, columns: Any = 1) -> Words:
        return Words([], (rows, columns))

    @staticmethod
    def ones(size: Any) -> Words:
        """The column of ones."""
        return Words.identity(1) if size == 1 else Words.of(sp.OneMatrix(size, 1))

    @staticmethod
    def unit(size: Any, index: Any) -> Words:
        """A column of the identity."""
        if size == 1:
            return Words.identity(1)
        return Words.of(sp.MatrixSlice(sp.Identity(size), (0, size, 1), (index, index + 1, 1)))

    def __iter__(self) -> Iterator[tuple[Word, sp.Expr]]:
        return iter(self.terms.items())

    def __len__(self) -> int:
        return len(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Words) and (self.shape, self.terms) == (other.shape, other.terms)

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @cached_property
    def symbols(self) -> frozenset[sp.Basic]:
        scalars = (symbols_in(c) for c in (*self.terms.values(), *self.shape))
        return frozenset().union(*scalars, *(letter.atom.symbols for word in self.terms for letter in word))

    @cached_property
    def length(self) -> int:
        return sum(sum(letter.atom.length for letter in word) or 1 for word in self.terms)

    def atoms(self) -> list[Atom]:
        """All its atoms, also those inside brackets."""
        found = list(dict.fromkeys(letter.atom for word in self.terms for letter in word))
        seen = set(found)
        for atom in found:
            for word in atom.content.terms if isinstance(atom.content, Words) else ():
                found += [a for a, *_ in word if a not in seen and not seen.add(a)]  # type: ignore[func-returns-value]
        return found

    @cached_property
    def T(self) -> Words:
        return Words(((transpose(word), c) for word, c in self), self.shape[::-1])

    def __add__(self, other: Words) -> Words:
        if self.shape != other.shape:
            raise MeasureError(f"A {shown(self.shape)} matrix and a {shown(other.shape)} one have no sum.")
        return Words([*self.opened(), *other.opened()], self.shape) if self and other else self or other

    def __neg__(self) -> Words:
        return self * -1

    def __sub__(self, other: Words) -> Words:
        return self + -other

    def __mul__(self, c: Any) -> Words:
        return Words(((word, c * old) for word, old in self), self.shape)

    def times(self, other: Words) -> Words:
        """The product, term by term."""
        if self.shape[1] != other.shape[0]:
            raise MeasureError(f"A {shown(self.shape)} matrix cannot multiply a {shown(other.shape)} one.")
        products = ((_joined(u, v), a * b) for u, a in self for v, b in other)
        return Words(((word, n * c) for (n, word), c in products), (self.shape[0], other.shape[1]))

    def __matmul__(self, other: Words) -> Words:
        """The product, with each sum in a bracket."""
        return self.bracketed.times(other.bracketed)

    def opened(self) -> Words:
        """The same sum with no bracket as a term of its own: A + 2(B + C) is A + 2B + 2C."""
        terms: list[tuple[Word, sp.Expr]] = []
        for word, c in self:
            is_alone = len(word) == 1 and word[0].is_bracket and not word[0].inverted
            terms += (word[0].inside * c).opened() if is_alone else [(word, c)]
        return Words(terms, self.shape)

    def expanded(self, symbols: Set[sp.Basic] | None = None) -> Words:
        """The brackets multiplied out, or just those that hold one of the `symbols`. Inverses stay."""

        def opened(letter: Letter) -> Words:
            wanted = symbols is None or not letter.atom.symbols.isdisjoint(symbols)
            is_sum = wanted and letter.is_bracket and not letter.inverted
            return letter.inside.expanded(symbols) if is_sum else Words.word((letter,))

        products = (reduce(Words.times, map(opened, w), Words.identity(self.shape[0]) * c) for w, c in self)
        return Words((term for product in products for term in product), self.shape)

    def content(self) -> tuple[sp.Expr, Words]:
        """(c, M) with c·M this matrix, where c holds the positive factors that all the terms share."""
        if len(self) < 2:
            c = next(iter(self.terms.values()), ONE)
            return c, self * (1 / c)
        first, *others = (_tidied(c).as_powers_dict() for c in self.terms.values())
        shared = ONE
        for base in (base for base in first if base.free_symbols and base.is_positive):
            powers = [sp.S(factors.get(base, 0)) for factors in (first, *others)]
            if all(p.is_Rational and p * powers[0] > 0 for p in powers):
                shared *= base ** min(powers, key=abs)
        return shared, Words(((word, _tidied(c / shared)) for word, c in self), self.shape)

    @cached_property
    def bracketed(self) -> Words:
        """The same matrix as at most one term."""
        if len(self) < 2:
            return self
        c, rest = self.content()
        left = _shared(list(rest.terms))
        right = _shared([word[len(left) :][::-1] for word in rest.terms])[::-1]
        inner = Words(((word[len(left) : len(word) - len(right)], k) for word, k in rest), self.shape)
        return Words.word((*left, Letter(Atom(inner, inner == inner.T)), *right)) * c

    def as_symmetric(self) -> Words:
        """A matrix that is known to be symmetric, written so that this can be seen."""
        if self == self.T:
            return self
        c, rest = self.content()
        return Words.of(rest, symmetric=True) * c

    def letter(self) -> tuple[sp.Expr, Letter | None]:
        """This nonzero matrix as c·L, for a number c and one letter L. L is None for the identity."""
        ((word, c),) = self.bracketed
        if len(word) > 1:
            return c, Letter(Atom(Words.word(word), word == transpose(word)))
        return c, word[0] if word else None

    def inverse(self) -> Words:
        """The inverse, of a matrix that is taken to have one."""
        if not self or self.shape[0] != self.shape[1]:
            raise MeasureError(f"This {shown(self.shape)} matrix has no inverse.")
        ((word, c),) = self.bracketed
        if any(letter.shape != self.shape for letter in word):
            word = (self.letter()[1],)  # type: ignore[assignment]
        return Words([(tuple(letter.inverse for letter in reversed(word)), 1 / c)], self.shape)

    def mapped(self, of_atom: Callable[[Atom], Words], of_scalar: Callable[[sp.Expr], sp.Expr]) -> Words:
        """The matrix after a substitution, given on scalars and on the atoms that are no brackets."""
        done: dict[Atom, Words] = {}

        def of_letter(letter: Letter) -> Words:
            if (atom := letter.atom) not in done:
                new = visit(atom.content) if letter.is_bracket else of_atom(atom)
                done[atom] = new.as_symmetric() if atom.symmetric else new
            new = done[atom].T if letter.transposed else done[atom]
            return new.inverse() if letter.inverted else new

        def visit(matrix: Words) -> Words:
            rows, columns = map(of_scalar, matrix.shape)
            terms = (
                reduce(Words.__matmul__, map(of_letter, w), Words.identity(rows) * of_scalar(c))
                for w, c in matrix
            )
            return reduce(Words.__add__, terms, Words.zero(rows, columns))

        return visit(self)


def symbols_of(value: Words | sp.Expr) -> Set[sp.Basic]:
    """The symbols in a matrix or a scalar formula."""
    return value.symbols if isinstance(value, Words) else symbols_in(value)


def _shared(words: list[Word]) -> Word:
    """The square letters that all the words begin with. Without any other, the sum might be far larger."""
    places = zip(*words, strict=False)
    alike = takewhile(lambda letters: len(set(letters)) == len(set(letters[0].shape)) == 1, places)
    return tuple(letters[0] for letters in alike)


def _tidied(c: sp.Expr) -> sp.Expr:
    return sp.factor(c) if c.free_symbols and c.has(sp.Add) else c

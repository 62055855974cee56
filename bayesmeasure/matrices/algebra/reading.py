"""From what a user writes, in SymPy's matrices, lists or arrays, to the normal form."""

from collections.abc import Mapping, Set
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bayesmeasure.answers import formula
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import containers
from bayesmeasure.matrices.algebra import floats, values
from bayesmeasure.matrices.algebra.words import ONE, Atom, Words
from bayesmeasure.matrices.algebra.writing import Tag, is_variable
from bayesmeasure.symbolic import Hidden, exact, has_float, revealed, symbols_in

#: An array with more entries is not copied, since that takes longer than a regression on it.
MOST_COPIED = 5 * 10**6


def depends_on_a_variable(expr: sp.Basic) -> bool:
    return any(isinstance(s, sp.MatrixSymbol) and is_variable(s) for s in symbols_in(expr))


class Reader:
    """Reads matrices and scalars.

    Attributes
    ----------
    symmetric
        The matrix symbols that are taken to be symmetric.
    inexact
        Whether it has met a float.
    """

    def __init__(self, symmetric: Set[Any] = frozenset()) -> None:
        self.symmetric, self.inexact = symmetric, False
        self._done: dict[sp.Basic, Words] = {}

    def matrix(
        self, value: Any, role: str = "A matrix", diagonal: bool = False, rounded: bool = False
    ) -> Words:
        """A matrix. A flat list is a column, or the `diagonal` of a square matrix.

        An array of floats that is `rounded` counts as symmetric if it nearly is.
        """
        if hasattr(value, "_words"):
            self.inexact |= value._inexact
            return value._words
        if isinstance(value, sp.MatrixExpr | sp.MatrixBase):
            value = value if isinstance(value, sp.Basic) else sp.ImmutableMatrix(value)
            if value not in self._done:
                self._done[value] = self._expression(value, role)
            return self._done[value]
        if hasattr(value, "toarray"):  # a sparse matrix of SciPy
            entries = value.diagonal()
            diagonal = value.shape[0] == value.shape[1] and value.count_nonzero() == np.count_nonzero(entries)
            value = entries if diagonal else value.toarray()
        if not containers.is_sequence(value):
            raise TypeError(f"{role} must be a matrix expression, a list or an array, not {value!r}.")
        return self._array(value, role, diagonal, rounded)

    def _array(self, value: Any, role: str, diagonal: bool, rounded: bool) -> Words:
        try:
            array = containers.as_array(value, role) if containers.is_array(value) else np.array(value)
        except ValueError as error:
            raise (
                error
                if isinstance(error, MeasureError)
                else MeasureError(f"{role} must have rows of one length.")
            ) from None
        rounded = rounded and array.dtype.kind == "f"
        if array.ndim > 2 or not array.size:
            raise MeasureError(f"{role} must be a vector or a matrix, but its shape is {array.shape}.")
        if array.dtype.kind not in "biuf":
            if array.ndim == 1 and not diagonal and (column := self._linear(array)) is not None:
                return column
            entries = np.frompyfunc(lambda entry: exact_scalar(entry, role), 1, 1)(array).tolist()
            self.inexact |= has_float(array)
            is_diagonal = diagonal and array.ndim == 1
            return self.matrix(sp.diag(*entries) if is_diagonal else sp.Matrix(entries), role)
        self.inexact |= array.dtype.kind == "f"
        sums = floats.checksums(array)
        if not np.isfinite(sums).all() and not np.isfinite(array).all():
            raise MeasureError(f"{role} must hold finite numbers, and no NaN.")
        array = array.astype(np.int64) if array.dtype == bool else array
        array = array[:, None] if array.ndim == 1 and not diagonal else array
        is_square = array.ndim == 1 or array.shape[0] == array.shape[1]
        if is_square and array.ndim == 2 and not array[0, 1:].any():
            array = (
                array.diagonal() if np.count_nonzero(array) == np.count_nonzero(array.diagonal()) else array
            )
        if array.ndim == 1 and (array == array[0]).all():
            return Words.identity(len(array)) * self.scalar(array[0])
        if not array[0].any() and not array.any():
            return Words.zero(*array.shape)
        symmetric = array.ndim == 1 or (is_square and floats.is_symmetric(array, rounded))
        is_watched = array.size > MOST_COPIED and min(array.shape) > 1 and array.ndim == 2
        atom = Atom(array.view() if is_watched else array.copy(), symmetric)
        if is_watched:
            floats.watch(atom, sums)
        return Words.atom(atom)

    def _linear(self, entries: np.ndarray) -> Words | None:
        """A column that NumPy has worked out entry by entry from floats and variables, as in ``X.dot(w)``."""
        if not all(isinstance(entry, sp.Expr) for entry in entries) or not entries[0].has(sp.Float):
            return None
        rows = [entry.as_coefficients_dict() for entry in entries]
        terms = dict.fromkeys(term for row in rows for term in row)
        if not all(
            term == 1 or (term.is_Symbol and any(map(is_variable, symbols_in(term)))) for term in terms
        ):
            return None
        return self.combination({term: np.array([float(row.get(term, 0)) for row in rows]) for term in terms})

    def combination(self, columns: Mapping[sp.Expr, np.ndarray]) -> Words:
        """Σ c·column, where the columns of the entries of one vector variable make up one matrix."""
        total = Words.zero(size := len(next(iter(columns.values()))))
        slopes: dict[Any, np.ndarray] = {}
        for c, column in columns.items():
            if _is_an_entry(entry := revealed(c)):
                if entry.parent not in slopes:
                    slopes[entry.parent] = np.zeros((size, entry.parent.rows), order="F")
                slopes[entry.parent][:, int(entry.i)] = column
            else:
                total += self._scaled(self.matrix(column), self.scalar(c))
        return sum((self.matrix(slope) @ self.matrix(vector) for vector, slope in slopes.items()), total)

    def _explicit(self, matrix: sp.MatrixBase, role: str) -> Words:
        """Each variable is taken out of the entries: (v, 2v)ᵀ is v·(1, 2)ᵀ."""
        entries = matrix.applyfunc(lambda entry: self.scalar(entry, role))
        variables = [s for s in entries.free_symbols if any(map(is_variable, symbols_in(s)))]
        parts: dict[sp.Expr, sp.Matrix] = {}
        for place, entry in entries.todok().items():
            for term in sp.Add.make_args(sp.expand_mul(entry) if variables else entry):
                c, varying = term.as_independent(*variables, as_Add=False) if variables else (term, ONE)
                parts.setdefault(varying, sp.zeros(*matrix.shape))[place] += c
        total, slopes = Words.zero(*matrix.shape), dict[Any, sp.Matrix]()
        for varying, part in parts.items():
            if matrix.cols == 1 and _is_an_entry(entry := revealed(varying)):
                slopes.setdefault(entry.parent, sp.zeros(matrix.rows, entry.parent.rows))[:, entry.i] = part
            else:
                total += self._scaled(_constant(part), varying)
        return sum((_constant(slope) @ self.matrix(vector) for vector, slope in slopes.items()), total)

    def _scaled(self, matrix: Words, c: sp.Expr) -> Words:
        """c·M. A number that depends on a vector variable joins the words, as u·(aᵀw) does."""
        if depends_on_a_variable(c) and 1 in matrix.shape and (entry := self.entry(c)) is not None:
            return matrix @ entry if matrix.shape[1] == 1 else entry @ matrix
        return matrix * c

    def _expression(self, expr: Any, role: str) -> Words:
        if isinstance(expr, sp.MatrixBase):
            return self._explicit(expr, role)
        if isinstance(expr, sp.MatAdd):
            return reduce(Words.__add__, map(self.matrix, expr.args))
        if isinstance(expr, sp.MatMul):
            factors, scalars = sp.sift(expr.args, lambda arg: bool(arg.is_Matrix), binary=True)
            product = reduce(Words.__matmul__, map(self.matrix, factors))
            return self._scaled(product, sp.Mul(*map(self.scalar, scalars)))
        if isinstance(expr, sp.Transpose | sp.Adjoint):
            return self.matrix(expr.arg).T
        if isinstance(expr, sp.MatPow) and expr.exp.is_Integer:
            base = self.matrix(expr.base).inverse() if expr.exp < 0 else self.matrix(expr.base)
            return reduce(Words.__matmul__, [base] * abs(expr.exp), Words.identity(expr.rows))
        if isinstance(expr, sp.Identity):
            return Words.identity(expr.rows)
        if isinstance(expr, sp.ZeroMatrix):
            return Words.zero(*expr.shape)
        if isinstance(expr, sp.OneMatrix):
            return Words.ones(expr.rows) @ Words.ones(expr.cols).T
        if isinstance(expr, sp.MatrixSlice) and not expr.parent.is_Identity:
            left, right = map(_selection, expr.parent.shape, (expr.rowslice, expr.colslice))
            return left.T @ self.matrix(expr.parent) @ right
        if isinstance(expr, sp.MatrixSymbol) and isinstance(tag := expr.args[0], Tag) and tag.atom:
            return Words.of(tag.atom.content, tag.atom.symmetric)
        is_diagonal = isinstance(expr, sp.DiagMatrix | sp.DiagonalMatrix) and expr.rows == expr.cols
        return Words.of(expr, is_diagonal or expr in self.symmetric)

    def scalar(self, value: Any, role: str = "A number") -> sp.Expr:
        """A scalar formula, with its traces and determinants in normal form and `Hidden`."""
        self.inexact |= has_float(value)
        return self._numbers_in(exact_scalar(value, role))

    def _numbers_in(self, expr: sp.Expr) -> sp.Expr:
        if not expr.has(sp.MatrixExpr):
            return expr
        if (
            isinstance(expr, MatrixElement)
            and is_variable(expr.parent)
            and expr.parent.cols == 1 != expr.parent.rows
        ):
            return Hidden(expr)
        if isinstance(expr, sp.Determinant):
            return values.determinant(self.matrix(expr.arg))
        if isinstance(expr, sp.Trace | sp.MatrixExpr):
            return values.trace(self.matrix(expr.arg if isinstance(expr, sp.Trace) else expr))
        if isinstance(expr, MatrixElement | sp.Sum | sp.Product):
            entry = self._contracted(expr)
            return Hidden(expr) if entry is None else values.trace(entry)
        return expr.func(*map(self._numbers_in, expr.args))

    def entry(self, expr: sp.Expr) -> Words | None:
        """A polynomial in entries and quadratic forms of a variable as a 1 × 1 matrix, or None."""
        expr = revealed(expr)
        if not depends_on_a_variable(expr):
            return Words.number(self.scalar(expr))
        if isinstance(expr, sp.Trace):
            total = Words.zero(1)
            matrix = self.matrix(expr.arg)
            for word, c in matrix.expanded({s for s in matrix.symbols if is_variable(s)}):
                if (
                    i := next((i for i, letter in enumerate(word) if letter.shape[0] == 1), None)
                ) is not None:
                    total += Words.word(word[i:] + word[:i]) * c
                else:
                    total += Words.number(values.trace(Words([(word, c)], matrix.shape)))
            return total
        if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and expr.exp > 0):
            parts: list[Any] = list(map(self.entry, [expr.base] * expr.exp if expr.is_Pow else expr.args))
            return (
                None if None in parts else reduce(Words.__add__ if expr.is_Add else Words.__matmul__, parts)
            )
        return self._contracted(expr)

    def _contracted(self, expr: sp.Expr) -> Words | None:
        """An entry of a product, which SymPy writes as Σᵢ A[0, i]·B[i, 0], as a product again."""
        limits = {index: (low, high) for node in expr.atoms(sp.Sum) for index, low, high in node.limits}
        body = expr.replace(sp.Sum, lambda term, *_: term)
        if limits and (not isinstance(expr, sp.Sum) or (body.has(sp.Add) and expr.function.has(sp.Sum))):
            return None
        total = Words.zero(1)
        for term in sp.Add.make_args(sp.expand_mul(body)):
            links, scalars = [], []
            for factor in sp.Mul.make_args(term):
                base, power = factor.as_base_exp()
                if isinstance(base, MatrixElement) and power.is_Integer and power > 0:
                    links += [(self.matrix(base.parent), base.i, base.j)] * power
                elif factor.has(sp.MatrixExpr, *limits):
                    return None
                else:
                    scalars.append(factor)
            if (product := _chained(links, limits)) is None:
                return None
            total += product * self.scalar(sp.Mul(*scalars))
        return total


def _is_an_entry(expr: sp.Expr) -> bool:
    """Whether it is one entry of a column of fixed length."""
    return (
        isinstance(expr, MatrixElement)
        and expr.parent.cols == 1
        and sp.S(expr.parent.rows).is_Integer
        and expr.i.is_Integer
    )


def _constant(matrix: sp.MatrixBase) -> Words:
    if matrix.is_square and matrix == matrix[0, 0] * sp.eye(matrix.rows):
        return Words.identity(matrix.rows) * matrix[0, 0]
    return Words.of(sp.ImmutableMatrix(matrix), matrix == matrix.T)


def _chained(links: list[tuple[Words, Any, Any]], limits: Mapping[Any, Any]) -> Words | None:
    """The product of entries M[i, j], summed over each index that joins two of them or ends one."""
    for index, ends in limits.items():
        held = [link for link in links if index in link[1:]]
        links = [link for link in links if index not in link[1:]]
        turned = [(m, i) if j == index else (m.T, j) for m, i, j in held if i != j]
        if not 0 < len(held) == len(turned) < 3 or any(ends != (0, m.shape[1] - 1) for m, _ in turned):
            return None
        (left, i), (right, j) = (*turned, (Words.ones(ends[1] + 1).T, sp.S.Zero))[:2]
        links.append((left @ right.T, i, j))
    if any(sp.Tuple(i, j).has(*limits) for _, i, j in links):
        return None
    entries = (Words.unit(m.shape[0], i).T @ m @ Words.unit(m.shape[1], j) for m, i, j in links)
    return reduce(Words.__matmul__, entries, Words.identity(1))


def _selection(size: sp.Expr, span: sp.Tuple) -> Words:
    """Some columns of the identity."""
    whole = (0, size, 1)
    return Words.identity(size) if span == whole else Words.of(sp.MatrixSlice(sp.Identity(size), whole, span))


def exact_scalar(value: Any, role: str) -> sp.Expr:
    """A user's scalar in SymPy's own terms, with fractions for floats."""
    if isinstance(value, sp.MatrixExpr | sp.MatrixBase):
        if value.shape != (1, 1):
            raise MeasureError(f"{role} must be a number, not a matrix.")
        return sp.Trace(value)
    if isinstance(value, sp.Expr) and value.has(sp.MatrixExpr):
        return formula(value.xreplace({x: values.rational(x) for x in value.atoms(sp.Float)}))
    if (number := exact(value, role)).is_infinite:
        raise MeasureError(f"{role} must be finite, not {value}.")
    return formula(number)


class Substitution:
    """Values for scalar symbols, sizes and matrix symbols, put in together."""

    def __init__(self, given: Mapping[Any, Any], inexact: bool = False) -> None:
        self.given, self.inexact = dict(given), inexact
        self._scalars = {old: new for old, new in given.items() if not isinstance(new, Words)}

    def __call__(self, matrix: Words) -> Words:
        return matrix if matrix.symbols.isdisjoint(self.given) else matrix.mapped(self._of_atom, self.scalar)

    def _of_atom(self, atom: Atom) -> Words:
        content = atom.content
        if atom.symbols.isdisjoint(self.given):
            return Words.of(content, atom.symmetric)
        if isinstance(content, sp.MatrixBase):
            return Reader().matrix(content.applyfunc(self.scalar))
        if content in self.given:
            return self.given[content]
        inner = {
            old: values.value(new, False)
            for old, new in self.given.items()
            if isinstance(new, Words) and old in atom.symbols
        }
        new = content.xreplace(
            {old: m if isinstance(m, sp.Basic) else sp.ImmutableMatrix(m) for old, m in inner.items()}
            | self._scalars
        )
        if inner and not new.has(sp.MatrixSymbol) and not sp.Tuple(*new.shape).free_symbols:
            new = new.doit().as_explicit()
        return Reader({new} if atom.symmetric else set()).matrix(new)

    def scalar(self, expr: sp.Expr) -> sp.Expr:
        """The value of a scalar formula, which may have `Hidden` symbols."""
        found = {
            s: self._of_hidden(s) for s in expr.atoms(Hidden) if not symbols_in(s).isdisjoint(self.given)
        }
        return expr.xreplace(self._scalars | found)

    def _of_hidden(self, symbol: Hidden) -> sp.Expr:
        definition, reader = symbol.definition, Reader()
        known = {name: True for name in ("positive", "nonnegative") if symbol.assumptions0.get(name)}
        if isinstance(definition, sp.Determinant):
            return values.determinant(self(reader.matrix(definition.arg)), **known)
        if isinstance(definition, sp.Trace):
            return values.trace(self(reader.matrix(definition.arg)), self.inexact)
        if not definition.has(sp.MatrixSymbol):  # a sum or product over the coordinates
            found = definition.subs(self._scalars)
            return (
                found.doit() if all(high.is_Integer for *_, high in found.limits) else Hidden(found, **known)
            )
        if (entry := reader._contracted(definition)) is not None:
            return values.trace(self(entry), self.inexact)
        matrices = {
            old: values.value(new, False) for old, new in self.given.items() if isinstance(new, Words)
        }
        return reader.scalar(definition.xreplace(matrices | self._scalars).doit())

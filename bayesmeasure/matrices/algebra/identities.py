"""Whether two formulas in matrices are equal, for all sizes and all entries at which both are defined.

A difference is shown by small exact matrices. Equality is proved by power series in letters that do not
commute: put each square matrix near a multiple of I, and each other one near 0. A rational expression is 0
exactly when every coefficient of its series is. The coefficients are the constant terms of its derivatives
by letters, and those span a space of finite dimension (Schützenberger), so finitely many decide.
"""

import random
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import cache
from itertools import count, permutations
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from sympy.polys.constructor import construct_domain
from sympy.polys.fields import FracElement

from bayesmeasure.core import FOR_CLOSED_FORM, TOLERANCE, Exhausted, MeasureError, Verdict, allowance, check
from bayesmeasure.matrices.algebra import definite, values
from bayesmeasure.matrices.algebra.reading import Reader, Substitution
from bayesmeasure.matrices.algebra.words import Letter, Word, Words, shown, symbols_of
from bayesmeasure.regions import Conjunction
from bayesmeasure.symbolic import Hidden

#: The choices of sizes that are tried, and those at which both sides must turn out to be defined.
_LEAST_TRIED, _LEAST_AGREEING = 10, 3
#: The values that are drawn for one choice of sizes, until both sides are defined.
_ATTEMPTS = 8
#: Past this many rows, an instance is worked out in floats.
_MOST_EXACT = 8
Combination = dict[Word, Any]
#: A matrix, or a scalar formula.
Side: TypeAlias = Any


def vanishes(matrix: Words) -> bool:
    """Whether the matrix is shown to be 0."""
    sums = [matrix, *(atom.content for atom in matrix.atoms() if isinstance(atom.content, Words))]
    scalars = list({c for part in sums for c in part.terms.values()} | {sp.S.One})
    field, elements = construct_domain(scalars, field=True, composite=True)
    scalar, centres = dict(zip(scalars, elements, strict=True)), count(2)

    @cache
    def centre(atom: Any) -> Any:
        if isinstance(atom.content, Words):
            return constant({word: scalar[c] for word, c in atom.content})
        return field.convert(sp.prime(next(centres))) if atom.shape[0] == atom.shape[1] else field.zero

    def at_centre(letter: Letter) -> Any:
        value = centre(letter.atom)
        # An inverse that does not exist at the centre, as (XᵀX)⁻¹, counts as a letter of its own.
        return value if not letter.inverted else field.one / (value or field.one)

    def constant(combination: Combination) -> Any:
        total = field.zero
        for word, c in combination.items():
            for letter in word:
                c *= at_centre(letter)
            total += c
        return total

    @cache
    def of_letter(letter: Letter) -> dict[Letter, Combination]:
        if letter.inverted and centre(letter.atom):  # ∂G⁻¹ = −G(0)⁻¹ · ∂G · G⁻¹
            inner = of_letter(letter.inverse).items()
            return {by: {(*w, letter): -c * at_centre(letter) for w, c in part.items()} for by, part in inner}
        if letter.is_bracket and not letter.inverted:
            return derivatives({word: scalar[c] for word, c in letter.inside})
        return {letter: {(): field.one}}

    def derivatives(combination: Combination) -> dict[Letter, Combination]:
        found: dict[Letter, Combination] = {}
        for word, c in combination.items():
            for i, letter in enumerate(word):
                for by, part in of_letter(letter).items():
                    _add(found.setdefault(by, {}), {w + word[i + 1 :]: k for w, k in part.items()}, c)
                if not (c := c * at_centre(letter)):
                    break
        return found

    basis: dict[Word, Combination] = {}
    waiting = [{word: scalar[c] for word, c in matrix}]
    for combination in waiting:
        for pivot, row in basis.items():
            if pivot in combination:
                _add(combination, row, -combination[pivot] / row[pivot])
        if constant(combination):
            return False
        if combination:
            basis[next(iter(combination))] = combination
            waiting += derivatives(combination).values()
    return True


def _add(total: Combination, part: Combination, factor: Any) -> None:
    for word, c in part.items():
        check(150 * (len(c.numer) + len(c.denom)) if isinstance(c, FracElement) else 5)
        total[word] = total[word] + factor * c if word in total else factor * c
        if not total[word]:
            del total[word]


def _is_zero(difference: sp.Expr, symmetric: Set[Any]) -> bool:
    """Whether a scalar is shown to be 0, once its traces are multiplied out."""
    traces = {
        s: Reader(symmetric).matrix(s.definition.arg)
        for s in difference.atoms(Hidden)
        if isinstance(s.definition, sp.Trace)
    }
    opened = {s: values.trace(matrix.expanded()) for s, matrix in traces.items()}
    return sp.cancel(sp.expand(difference.xreplace(opened))) == 0


def _is_zero_as_a_form(difference: sp.Expr, symmetric: Set[Any]) -> bool:
    """Whether a combination of numbers uᵀMv is shown to be 0. Each counts as the mean of it and vᵀMᵀu."""
    total, reader = Words.zero(1), Reader(symmetric)
    for term in sp.Add.make_args(sp.expand_mul(difference)):
        c, part = term.as_independent(*term.atoms(Hidden), as_Add=False)
        if part == 1:
            total += Words.number(c)
        elif (
            isinstance(part, Hidden)
            and isinstance(part.definition, sp.Trace)
            and part.definition.arg.rows == 1
        ):
            total += reader.matrix(part.definition.arg) * c
        else:
            return False
    return vanishes(total + total.T)


def _proved(left: Side, right: Side, symmetric: Set[Any]) -> bool:
    if left == right:
        return True
    with suppress(Exhausted), allowance(FOR_CLOSED_FORM / 4):
        if isinstance(left, Words):
            return vanishes(left - right)
        return _is_zero(left - right, symmetric) or _is_zero_as_a_form(left - right, symmetric)
    return False


def _sizes(count: int, rng: random.Random) -> list[Sequence[int]]:
    """Values to try for `count` symbolic sizes: equal ones, unequal ones in each order, and some 1s."""
    if count < 5:
        orders: list[Sequence[int]] = list(permutations(range(2, count + 2)))
    else:
        orders = [rng.choices(range(2, 6), k=count) for _ in range(24)]
    few_ones = [[1 if i == j else 3 for i in range(count)] for j in range(count)]
    found = [[2] * count, *orders, *few_ones, [3] * count, [5] * count]
    return [found[i % len(found)] for i in range(max(len(found), _LEAST_TRIED))]


def instances(symbols: Set[Any], symmetric: Set[Any]) -> Iterator[Iterator[dict[Any, Any]]]:
    """For each choice of sizes, some exact values for the symbols. A `symmetric` matrix is also definite."""
    matrices, scalars = sp.sift(sp.ordered(symbols), lambda s: isinstance(s, sp.MatrixSymbol), binary=True)
    sizes = [s for s in scalars if any(sp.Tuple(*matrix.shape).has(s) for matrix in matrices)]
    rng = random.Random(0)

    def drawn(lengths: Sequence[int]) -> Iterator[dict[Any, Any]]:
        at: dict[Any, Any] = dict(zip(sizes, map(sp.Integer, lengths), strict=True))
        shapes = [[size.xreplace(at) for size in s.shape] for s in matrices]
        for attempt in range(_ATTEMPTS if all(size > 0 for shape in shapes for size in shape) else 0):
            for s in (s for s in scalars if s not in sizes):
                is_negative = s.is_nonpositive or (not s.is_nonnegative and rng.random() < 0.3)
                top = rng.randint(1, 12 + 6 * attempt) * (-1 if is_negative else 1)
                at[s] = sp.Rational(top, 1 if s.is_integer else rng.choice((2, 3, 7, 20)))
            for s, (rows, columns) in zip(matrices, shapes, strict=True):
                entries = np.reshape(rng.choices((-3, -2, -1, 1, 2, 3), k=rows * columns), (rows, columns))
                at[s] = sp.ImmutableMatrix(
                    entries @ entries.T + np.eye(rows, dtype=int) if s in symmetric else entries
                )
            yield dict(at)

    return map(drawn, _sizes(len(sizes), rng))


def _differ(left: Side, right: Side, new: Substitution, tolerance: float) -> bool | None:
    """Whether the sides differ at an instance, or None if one is not defined or not real there."""
    if isinstance(left, Words) and isinstance(right, Words):
        pair = [values.value(new(side), new.inexact) for side in (left, right)]
        if any(isinstance(side, np.ndarray) for side in pair):
            a, b = (np.array(side, dtype=float) for side in pair)
            return (
                bool(np.abs(a - b).max() > tolerance * np.abs([a, b]).max())
                if np.isfinite([a, b]).all()
                else None
            )
    else:
        pair = [[new.scalar(side)] for side in (left, right)]
    first, second = ([entry.evalf(40) for entry in side] for side in pair)
    if not all(entry.is_Number and entry.is_finite for entry in first + second):
        return None
    allowed = tolerance * max(map(abs, first + second)) + 1e-100
    return any(abs(x - y) > allowed for x, y in zip(first, second, strict=True))


def agree(
    sides: dict[str, tuple[Side, Side]], symmetric: Set[Any], conditions: Conjunction, tol: float | None
) -> Verdict:
    """The verdict on some named equations, where the conditions hold. `tol` is for inputs with floats."""
    for name, (left, right) in sides.items():
        if isinstance(left, Words) and left.shape != right.shape:
            reason = f"The {name} have different shapes, {shown(left.shape)} and {shown(right.shape)}."
            return Verdict("refuted", reason, (left.shape, right.shape))
    if all(_proved(*pair, symmetric) for pair in sides.values()):
        return Verdict("proved", "The difference vanishes for matrices of every size.")
    parts: Sequence[Side] = [
        *(side for pair in sides.values() for side in pair),
        *(c.expr for c in conditions),
    ]
    symbols = set().union(*map(symbols_of, parts))
    symbols |= {
        s
        for matrix in symbols
        if isinstance(matrix, sp.MatrixSymbol)
        for s in sp.Tuple(*matrix.shape).free_symbols
    }
    agreeing, tolerance = 0, TOLERANCE
    for attempts in instances(symbols, symmetric):
        for at in attempts:
            check(2000)
            is_large = any(min(m.shape) > _MOST_EXACT for m in at.values() if m.is_Matrix)
            tolerance = max(tol or 1e-25, 1e-6 * is_large)
            given = {s: Reader().matrix(m) if m.is_Matrix else m for s, m in at.items()}
            new = Substitution(given, is_large or bool(tol and not at))
            with suppress(MeasureError):  # a condition fails here, or an inverse does not exist
                definite.after(conditions, new)
                found = {name: _differ(*pair, new, tolerance) for name, pair in sides.items()}
                if None not in found.values():
                    if different := [name for name in found if found[name]]:
                        return Verdict("refuted", f"The {different[0]} differ at these values.", at)
                    agreeing += 1
                    break
    if agreeing < _LEAST_AGREEING:
        return Verdict("undecided", "Too few matrices were found at which both sides are defined and real.")
    return Verdict(
        "checked", "They agree at matrices drawn at random, of several sizes.", tolerance=tolerance
    )

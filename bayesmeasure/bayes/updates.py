"""A posterior that serves as the next prior, kept as short as that of all the data at once.

Written out, n updates by a mixture are 2ⁿ terms, and n updates by anything else are n factors, all of which
each later update would go through. So terms are added up, and like factors become one product over rows.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import sympy as sp

from bayesmeasure.regions import ROUNDED, Piece, facts_of, interior, linear
from bayesmeasure.symbolic import Held, Numerical, Payload, RowProduct, Rows, column, exact, times

#: Up to so many terms are kept apart, since each may be a member of a family.
_MOST_TERMS = 32
#: With floats there is no exact answer to keep, so a prior of this many terms is not multiplied out again.
_MANY_FLOAT_TERMS = 8
#: Up to so many like factors are written out, since they may have a closed form.
_FEW_FACTORS = 8


def updated(terms: Sequence[tuple[Piece, Sequence[Piece]]]) -> list[Piece]:
    """Each piece of the prior times each term of the likelihood on it."""
    pieces = [source.then(term) for source, parts in terms for term in parts]
    floats = any(term.weight.has(Held) for _, parts in terms for term in parts)
    many = len(pieces) > _MOST_TERMS or (floats and len(terms) >= _MANY_FLOAT_TERMS)
    multiplying = many and 1 < len(terms) < len(pieces)
    if multiplying or any(len(parts) > 1 and _is_shapeless(source) for source, parts in terms):
        return [_in_rows(piece, summed=True) for piece in _added_up(pieces)]
    return [_in_rows(piece, summed=False) for piece in pieces]


def _is_shapeless(piece: Piece) -> bool:
    """Whether the weight has a factor that keeps its terms from being Beta, gamma or normal laws."""
    bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(piece.weight))
    return any(
        isinstance(base, RowProduct)
        or (base.is_Add and any(linear(base, x) is None for x in piece.variables))
        for base in bases
    )


def _added_up(pieces: list[Piece]) -> list[Piece]:
    """The pieces that differ only in their weights as one, with the factors that they share in front."""
    names: dict[tuple[type, ...], tuple[sp.Symbol, ...]] = {}
    groups = defaultdict(list)
    for piece in pieces:
        first = names.setdefault(tuple(map(type, piece.variables)), piece.variables)
        if set(first).isdisjoint(piece.variables):
            piece = piece.at(dict(zip(piece.variables, first, strict=True)), *first)
        groups[piece._replace(weight=sp.S.One)].append(piece.weight)
    return [like._replace(weight=_sum_of(weights)) for like, weights in groups.items()]


def _sum_of(weights: list[sp.Expr]) -> sp.Expr:
    factors = [Counter(sp.Mul.make_args(weight)) for weight in weights]
    shared = Counter({f: 1 for f in factors[0] if all(f in others for others in factors)})
    return times(*shared, sp.Add(*(times(*(each - shared).elements()) for each in factors)))


def _in_rows(piece: Piece, *, summed: bool) -> Piece:
    """The piece with the factors that differ only in their floats as one `RowProduct`.

    If terms were `summed`, a lone sum becomes one too, or the search for a closed form would expand it again.
    """
    factors = sp.Mul.make_args(piece.weight)
    numerical = summed or any(isinstance(factor, RowProduct) for factor in factors)
    if len(factors) <= _FEW_FACTORS and not numerical:
        return piece
    blocks: dict[sp.Expr, list[tuple[sp.Expr, np.ndarray]]] = defaultdict(list)
    kept, rounded = [], set()
    for factor in factors:
        floats = [node for node in dict.fromkeys(sp.preorder_traversal(factor)) if isinstance(node, Held)]
        if isinstance(factor, RowProduct) and factor.args[1].value.counts is None:
            blocks[factor.args[0]].append((factor, np.array(factor.args[1].value.columns)))
        elif floats and _is_a_row(factor, floats, piece):
            pattern = factor.xreplace({held: column(j) for j, held in enumerate(floats)})
            blocks[pattern].append((factor, np.array([[float(held.value)] for held in floats])))
            if any(exact(float(held.value)) != held for held in floats):
                rounded.add(pattern)
        else:
            kept.append(factor)
    merged = set()
    for pattern, found in blocks.items():
        rows = [values for _, values in found]
        many = len(rows) > 1 and (numerical or len(rows) > _FEW_FACTORS)
        if (many or (summed and pattern.is_Add)) and len(set(map(len, rows))) == 1:
            columns = np.hstack(rows)
            columns.flags.writeable = False
            kept.append(RowProduct(pattern, Payload(Rows(tuple(columns)))))
            merged.add(pattern)
        else:
            kept += [factor for factor, _ in found]
    if not merged:
        return piece
    return piece._replace(weight=times(*kept)).within(*[ROUNDED] * bool(merged & rounded))


def _is_a_row(factor: sp.Expr, floats: list[Held], piece: Piece) -> bool:
    """Whether a factor is ≥ 0 and in the piece's variables alone, with numbers that floats can hold."""
    return (
        set() < factor.free_symbols <= set(piece.variables)
        and not factor.has(Numerical)
        and all(2.0**-500 < abs(held.value) < 2**53 for held in floats)
        and facts_of(interior(piece.where)).is_nonnegative(factor)
    )

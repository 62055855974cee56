"""Images under affine maps. Ax + b has the centre Am + b and the spread ACAᵀ, and AWAᵀ is Wishart if W is."""

from dataclasses import replace
from typing import Any

import sympy as sp

from bayesmeasure.domains import containers
from bayesmeasure.matrices.algebra import Reader, Vector, Words, is_singular, transpose, values
from bayesmeasure.matrices.inference import solved
from bayesmeasure.matrices.laws import Law, Normal, NoShape, Student, Wishart
from bayesmeasure.matrices.network import Network, Node, Style, giving, node_of
from bayesmeasure.matrices.squares import affine
from bayesmeasure.symbolic import is_expression, symbols_in


def as_matrix(result: Any, network: Network) -> tuple[Words, Style, bool]:
    """A function's result as a matrix in the variables, how the user sees it, and whether it has floats."""
    symmetric = {node.symbol for node in network.nodes if isinstance(node.law, Wishart)}
    reader = Reader(symmetric | network.symmetric)
    style: Style = "expression" if is_expression(result) else "tuple"
    if is_expression(result) or containers.is_sequence(result):
        matrix = reader.matrix(result, "The function's value")
    elif (matrix := reader.entry(reader.scalar(result, "The function's value"))) is not None:  # type: ignore[assignment]
        style = "number"
    else:
        raise NoShape("In matrix form, a function must be a polynomial in the variable.")
    data = giving((node, node.value) for node in network.nodes if node.value is not None)
    return data(matrix), style, reader.inexact or (isinstance(result, Vector) and result._inexact)


def image(network: Network, result: Any) -> Network:
    """The law of a function of the variables, from what it returned for them."""
    matrix, style, inexact = as_matrix(result, network)
    network = replace(network, inexact=network.inexact or inexact)
    used = [node for node in network.nodes if node.symbol in matrix.symbols]
    if len(used) == 1 and (alone := solved(network.showing(used[0].symbol))).law is not None:
        law = _of_one(alone.nodes[0], matrix)
        style = "expression" if law.shape[1] != 1 and style == "tuple" else style
        return Network.of(law, style, alone.conditions, alone.inexact)
    if matrix.shape[1] != 1 or not all(isinstance(node.law, Normal) for node in used):
        raise _no_image()
    affine(matrix, {node.symbol for node in used})
    node = node_of(Normal(matrix, Words.zero(matrix.shape[0], matrix.shape[0])), style)
    return solved(replace(network, nodes=(*network.nodes, node), outputs=(node.symbol,)))


def _no_image() -> NoShape:
    return NoShape("In matrix form, a map must be affine, and its image a normal, Student or Wishart law.")


def _of_one(node: Node, matrix: Words) -> Law:
    law = node.law
    if isinstance(law, Wishart):
        return _of_wishart(node, law, matrix)
    if isinstance(law, Normal) and law.count is not None:
        return _of_rows(node, law, matrix)
    if matrix.shape[1] != 1 or not isinstance(law, Normal | Student):
        raise _no_image()
    parts = affine(matrix, {node.symbol})
    slope = parts.get(node.symbol, Words.zero(matrix.shape[0], law.shape[0])).bracketed
    centre, spread = law.matrices
    moved = slope @ centre + parts[None], slope @ spread.as_symmetric() @ slope.T
    return Normal(*moved) if isinstance(law, Normal) else Student(law.df, *moved)


def _around(node: Node, matrix: Words) -> tuple[Words, Any, Words, Words]:
    """(L, x, R, B) for a matrix L·x·R + B, where x is a letter of the variable."""
    terms, rest = sp.sift(
        matrix.expanded({node.symbol}), lambda t: node.symbol in Words([t], matrix.shape).symbols, binary=True
    )
    ((word, c),) = Words(terms, matrix.shape).bracketed
    places = [i for i, letter in enumerate(word) if node.symbol in letter.atom.symbols]
    if len(places) != 1 or word[i := places[0]].is_bracket or node.symbol in symbols_in(c):
        raise _no_image()
    left = Words([(word[:i], c)], (matrix.shape[0], word[i].shape[0]))
    return (
        left,
        word[i],
        Words([(word[i + 1 :], sp.S.One)], (word[i].shape[1], matrix.shape[1])),
        Words(rest, matrix.shape),
    )


def _of_wishart(node: Node, law: Wishart, matrix: Words) -> Law:
    left, letter, right, rest = _around(node, matrix)
    c, left = left.content()
    if rest or not c.is_positive or transpose(*left.terms) not in right.terms:
        raise _no_image()
    if letter.inverted:
        law = law.inverted()
    if is_singular(scale := left @ law.scale.as_symmetric() @ right * c):
        raise _no_image()
    return Wishart(law.df - (law.shape[0] - scale.shape[0]) * int(law.inverse), scale, law.inverse)


def _of_rows(node: Node, law: Normal, matrix: Words) -> Law:
    """A sum Yᵀa of the rows is normal, and Y·B + 1·bᵀ has independent rows."""
    left, letter, right, rest = _around(node, matrix)
    ones, cov = Words.ones(law.count), law.cov.as_symmetric()
    if letter.transposed and matrix.shape[1] == 1:
        mean = left @ law.mean * values.trace(ones.T @ right) + rest
        return Normal(mean, left @ cov @ left.T * values.trace(right.T @ right))
    shift = rest.T @ ones * (1 / law.count) if rest.shape[0] == law.count else None
    if (
        letter.transposed
        or letter.inverted
        or list(left.terms) != [()]
        or shift is None
        or (ones @ shift.T - rest).expanded()
    ):
        raise _no_image()
    right = right * left.terms[()]
    return Normal(right.T @ law.mean + shift, right.T @ cov @ right, law.count)

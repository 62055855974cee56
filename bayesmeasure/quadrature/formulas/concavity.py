"""A product of log-concave functions is log-concave, and so has one mode: no other need be sought."""

import numpy as np

from bayesmeasure.quadrature.formulas.arithmetic import Constant, Node
from bayesmeasure.quadrature.formulas.likelihood import Likelihood, Raised
from bayesmeasure.quadrature.formulas.operations import Exp, OnePlus, Polynomial, Power, Product, Scaled, Sum

#: The set of signs that the second derivative may have along a line. An affine function has none.
Curvature = frozenset[int]
AFFINE, CONVEX, CONCAVE, ANY = frozenset[int](), frozenset({1}), frozenset({-1}), frozenset({1, -1})


def _scaled(curvature: Curvature, factor: np.ndarray | float) -> Curvature:
    """The curvature of a function times a factor, or times any one of an array of factors."""
    least, largest = (factor, factor) if isinstance(factor, float) else (np.min(factor), np.max(factor))
    return frozenset([c for c in curvature if largest > 0] + [-c for c in curvature if least < 0])


def _of_value(node: Node) -> Curvature:
    if node.fixed:
        return AFFINE
    if isinstance(node, Scaled):
        return _scaled(_of_value(node.node), node.p)
    if isinstance(node, Sum):
        return AFFINE.union(*map(_of_value, node.terms))
    if isinstance(node, OnePlus):
        return _of_value(node.u)
    if isinstance(node, Polynomial):
        rest, slope, *higher = node.coefficients
        if slope.fixed and not higher:
            return _of_value(rest)
        if slope.fixed and len(higher) == 1 and isinstance(higher[0], Constant):
            return _of_value(rest) | _scaled(CONVEX, higher[0].number)
    if isinstance(node, Product) and len(varying := [f for f in node.factors if not f.fixed]) == 1:
        inner = _of_value(varying[0])
        return inner if not inner or all(f.nonnegative for f in node.factors if f.fixed) else ANY
    if isinstance(node, Product) and node.nonnegative and _of_log(node) <= CONVEX:  # as eᵃ·eᵇ is
        return CONVEX
    if isinstance(node, Power) and node.p == 2 and not _of_value(node.base):
        return CONVEX
    return CONVEX if isinstance(node, Exp) and _of_value(node.z) <= CONVEX else ANY


def _of_log(node: Node) -> Curvature:
    if node.fixed:
        return AFFINE
    if isinstance(node, Exp):
        return _of_value(node.z)
    if isinstance(node, Scaled):
        return _of_log(node.node)
    if isinstance(node, Product):
        return AFFINE.union(*map(_of_log, node.factors))
    if isinstance(node, Power) and node.p is not None:
        return _scaled(_of_log(node.base), node.p)
    if isinstance(node, OnePlus) and _of_log(node.u) <= CONVEX:
        return CONVEX
    if isinstance(node, Likelihood) and not node.whole:
        powers = [power for group in node.groups.values() for power in group.powers]
        powers += [Raised(base, p.number if isinstance(p, Constant) else [1, -1]) for base, p in node.common]
        return AFFINE.union(*(_scaled(_of_log(base), p) for base, p, _ in powers))
    return ANY


def is_log_concave(node: Node) -> bool:
    return _of_log(node) <= CONCAVE

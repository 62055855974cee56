"""Matrix symbols for tests, and NumPy's value of a formula in them, found without the library."""

import operator
from functools import reduce

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

n, d, k = sp.symbols("n d k", integer=True, positive=True)
a, b, alpha, beta, kappa, nu = sp.symbols("a b alpha beta kappa nu", positive=True)
A, B, C, P = (sp.MatrixSymbol(name, d, d) for name in "ABCP")
X, Y, Z = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("Y", n, d), sp.MatrixSymbol("Z", k, d)
m, u, y, z = (sp.MatrixSymbol(name, size, 1) for name, size in zip("muyz", (d, d, n, k), strict=True))
N, Q = sp.MatrixSymbol("N", n, n), sp.MatrixSymbol("Q", k, k)


def _instance(seed, sizes):
    rng = np.random.default_rng(seed)
    at = dict(zip((n, d, k), sizes, strict=True)) | {
        a: 2.5,
        b: 1.5,
        alpha: 0.7,
        beta: 3.0,
        kappa: 2.0,
        nu: 6.5,
    }
    for symbol in (A, B, C, P, X, Y, Z, m, u, y, z, N, Q):
        array = rng.normal(size=[at.get(size, 1) for size in symbol.shape])
        at[symbol] = array @ array.T + np.eye(len(array)) if symbol in (C, P, N, Q) else array
    return at


TALL, WIDE = _instance(0, (5, 2, 2)), _instance(1, (2, 4, 3))
_OF_MATRICES = {
    sp.Inverse: lambda matrix, _: np.linalg.inv(matrix),
    sp.MatPow: lambda matrix, power: np.linalg.matrix_power(matrix, int(power)),
    sp.Transpose: np.transpose,
    sp.Trace: np.trace,
    sp.Determinant: np.linalg.det,
    sp.Identity: lambda size: np.eye(int(size)),
    sp.ZeroMatrix: lambda *shape: np.zeros(tuple(map(int, shape))),
    sp.OneMatrix: lambda *shape: np.ones(tuple(map(int, shape))),
    sp.MatAdd: lambda *terms: sum(terms),
    sp.MatMul: lambda *factors: reduce(lambda p, q: p @ q if np.ndim(p) and np.ndim(q) else p * q, factors),
    MatrixElement: lambda matrix, i, j: matrix[int(i), int(j)],
}


def value(expr, at):
    expr = sp.S(expr)
    if expr in at:
        return at[expr]
    if isinstance(expr, sp.Sum | sp.Product):
        ((index, low, high),) = expr.limits
        terms = (value(expr.function, at | {index: i}) for i in range(low, int(value(high, at)) + 1))
        return reduce(operator.add if isinstance(expr, sp.Sum) else operator.mul, terms)
    if type(expr) in _OF_MATRICES:
        return _OF_MATRICES[type(expr)](*(value(arg, at) for arg in expr.args))
    if isinstance(expr, sp.Piecewise):
        return value(
            next(
                branch
                for branch, holds in expr.args
                if holds is sp.true or holds.subs({s: at[s] for s in holds.free_symbols})
            ),
            at,
        )
    return float(expr.func(*(value(arg, at) for arg in expr.args)) if expr.args else expr)


def assert_same(got, want, instances=(TALL, WIDE)):
    """`want` is a formula, or a function of the function that gives a formula's value."""
    for at in instances:
        is_formula = isinstance(want, sp.Basic | int)
        wanted = value(want, at) if is_formula else want(lambda expr, at=at: np.squeeze(value(expr, at))[()])
        np.testing.assert_allclose(np.squeeze(value(got, at)), np.squeeze(wanted), rtol=1e-8, atol=1e-11)


def assert_law(law, family, instances=(TALL, WIDE), **params):
    assert law.family is family
    for name, want in params.items():
        assert_same(law.params[name], want, instances)

"""Small probability spaces, and assertions about what lives on them."""

import itertools

import sympy as sp
from compare import assert_exact
from sympy import Rational as R

import bayesmeasure as bm

TENTHS = [R(1, 10), R(2, 10), R(3, 10), R(4, 10)]


def finite(weights, *columns):
    """The space on 0, 1, ... with these weights, followed by one random variable per column."""
    S = bm.ProbabilitySpace(bm.Finite(dict(enumerate(weights))))
    return S, *(S.variable(dict(enumerate(column))) for column in columns)


def generated(S, *sets):
    return bm.sigma(*(S.event(A) for A in sets))


def coordinates(measure):
    return bm.ProbabilitySpace(measure).coordinates


def walk(n, up=sp.S.Half, start=0):
    """The positions at times 0, ..., n of a walk with steps ±1, and their filtration."""
    steps = coordinates(bm.Finite({-1: 1 - up, 1: up}) ** n)
    Xs = list(itertools.accumulate(steps, initial=0 * steps[0] + start))
    return Xs, bm.Filtration.natural(Xs)


def assert_values(X, want):
    for omega, value in enumerate(want):
        assert_exact(X(omega), value)


def assert_atoms(G, *blocks):
    assert len(G.atoms) == len(blocks)
    assert {A.outcomes for A in G.atoms} == {frozenset(block) for block in blocks}

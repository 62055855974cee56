"""A posterior that is fed back as the prior gives what all the data at once give, and stays as short."""

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import bayesmeasure as bm


def test_updates_of_a_mixture_weight_do_not_double_the_terms():
    counts, belief = [0, 3, 1, 2, 5, 1, 0, 4, 2, 2, 1, 3], bm.Beta(1, 1)
    nodes, weights = special.roots_sh_legendre(10)
    for k in counts:
        belief = bm.Model(belief, lambda t: t * bm.Poisson(1) + (1 - t) * bm.Poisson(3)).posterior(k)
        weights = weights * (nodes * stats.poisson.pmf(k, 1) + (1 - nodes) * stats.poisson.pmf(k, 3))
    assert float(belief.mean()) == pytest.approx(weights @ nodes / weights.sum())
    assert len(belief._form.pieces) <= len(counts)


def test_updates_of_a_location_become_one_product_over_rows():
    readings, belief = np.random.default_rng(0).normal(1, 1, 14), bm.Cauchy(0, 1)
    for y in readings:
        belief = bm.Model(belief, lambda t: bm.StudentT(4, t, 1)).posterior(y)
    grid = np.linspace(-4, 6, 1001)
    weights = stats.cauchy.pdf(grid) * stats.t.pdf(readings[:, None] - grid, 4).prod(axis=0)
    assert belief.mean() == pytest.approx(weights @ grid / weights.sum())
    (piece,) = belief._form.pieces
    assert sum(bool(factor.free_symbols) for factor in sp.Mul.make_args(piece.weight)) < len(readings)


def test_updates_by_a_contaminated_normal_agree_with_all_the_data_at_once():
    def kernel(t):
        return 0.9 * bm.Normal(t, 1) + 0.1 * bm.Normal(t, 5)

    readings, belief = [0.3, -0.7, 6.1, 1.2, -0.1, 0.8, 0.5], bm.Normal(0, 2)
    for y in readings:
        belief = bm.Model(belief, kernel).posterior(y)
    at_once = bm.Model(bm.Normal(0, 2), lambda t: kernel(t) ** len(readings)).posterior(readings)
    assert belief.mean() == pytest.approx(at_once.mean())
    assert len(belief._form.pieces) == 1

"""The theorems of Cramér and Rao, of Rao and Blackwell, and of Basu."""

import sympy as sp

import bayesmeasure as bm
from bayesmeasure.theorems import basu, cramer_rao, rao_blackwell

n = sp.Symbol("n", integer=True, positive=True)
u = sp.Symbol("u", positive=True)


def statuses(verdict):
    return verdict.hypotheses.status, verdict.status


def test_a_poisson_mean_attains_the_bound_for_every_n():
    verdict = cramer_rao(lambda x: x.mean(), lambda rate: bm.Poisson(rate) ** n)
    assert statuses(verdict) == ("proved", "proved")
    assert verdict.lhs(u) == verdict.rhs(u) == u / n


def test_the_bound_is_checked_where_the_mean_has_no_closed_form():
    assert statuses(cramer_rao(sp.tanh, lambda t: bm.Normal(t, 1))) == ("checked", "checked")


def test_there_is_no_bound_where_the_support_moves():
    assert statuses(cramer_rao(max, lambda t: bm.Uniform(0, t) ** 3)) == ("refuted", "refuted")


def test_conditioning_on_the_maximum_improves_an_estimate_of_the_end():
    verdict = rao_blackwell(lambda x: 2 * x[0], lambda x: x.max(), lambda t: bm.Uniform(0, t) ** n)
    assert statuses(verdict) == ("proved", "proved")
    assert (verdict.lhs(u), verdict.rhs(u)) == (u**2 / (n * (n + 2)), u**2 / 3)


def test_rao_blackwell_asks_for_a_sufficient_statistic():
    verdict = rao_blackwell(lambda x: x[0], lambda x: x[0] + x[1], lambda p: bm.Bernoulli(p) ** 3)
    assert statuses(verdict) == ("refuted", "proved")


def test_basu_needs_completeness():
    normal = basu(lambda x: x.mean(), lambda x: x.var(), lambda t: bm.Normal(t, 1) ** n)
    assert statuses(normal) == ("proved", "proved")
    curved = basu(lambda a, b: (a, b), lambda a, b: a - b, lambda t: bm.Normal(t, 1) ** 2)
    assert statuses(curved) == ("refuted", "refuted")

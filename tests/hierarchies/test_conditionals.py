"""Full conditionals, symbolic lengths, improper priors, and what is refused."""

import math

import matplotlib.pyplot as plt
import pytest
import sympy as sp
from sympy import Rational as R

import bayesmeasure as bm

a, b = sp.symbols("a b", positive=True)
n, i = sp.Symbol("n", integer=True, positive=True), sp.Symbol("i", integer=True, nonnegative=True)
POSITIVE = sp.Interval.open(0, sp.oo)
STATE = {"a": 2, "b": 5, "n": 4, "i": 2, "mu": 1, "v": 3, "theta": [2, -1, 4, 0], "y": [6, 0, 3, 1]}


def value(formula):
    """A formula in the state, whose symbols are known by name."""
    symbols = (s for s in formula.free_symbols if s.is_Symbol and isinstance(STATE.get(s.name), int))
    formula = formula.subs({s: STATE[s.name] for s in symbols}).doit()
    return formula.subs({e: STATE[str(e.base)][e.indices[0]] for e in formula.atoms(sp.Indexed)})


def groups(size, mu=None, v=None):
    return bm.joint(
        mu=mu or bm.Normal(0, 1),
        v=v or bm.InverseGamma(a, b),
        theta=lambda mu, v: bm.Normal(mu, var=v) ** size,
        y=lambda theta: bm.product(lambda mean: bm.Normal(mean, 1), theta),
    )


@pytest.mark.parametrize("size", [n, 4])
def test_normal_groups_have_normal_and_inverse_gamma_conditionals(size):
    S = groups(size)
    centre, spread, one = (bm.full_conditional(X) for X in (S.mu, S.v, S.theta[i]))
    assert (centre.family, spread.family, one.family) == (bm.Normal, bm.InverseGamma, bm.Normal)
    assert [value(x) for x in (centre.mean(), *spread.params.values(), one.mean())] == [
        R(5, 7),
        4,
        R(25, 2),
        R(5, 2),
    ]


def test_covariates_of_symbolic_length_enter_a_conditional_by_their_index():
    time = sp.IndexedBase("theta", positive=True)
    S = bm.joint(
        v=bm.Gamma(b, rate=1),
        rate=lambda v: bm.Gamma(a, rate=v) ** n,
        y=lambda rate: bm.product(lambda j: bm.Poisson(rate[j] * time[j]), sp.Range(n)),
    )
    law = bm.full_conditional(S.rate[i])
    assert (law.family, value(law.params["shape"]), value(law.params["rate"])) == (bm.Gamma, 5, 7)


def test_a_symbolic_number_of_groups_agrees_with_a_fixed_one():
    def posterior(size, data):
        S = bm.joint(
            mu=bm.Lebesgue(),
            theta=lambda mu: bm.Normal(mu, var=a) ** size,
            y=lambda theta: bm.product(lambda mean: bm.Normal(mean, var=b), theta),
        )
        T = bm.given(S, y=data)
        return [value(x) for x in (bm.E(T.theta[0]), bm.Cov(T.theta[0], T.theta[1]), bm.Var(T.theta.mean()))]

    assert (
        posterior(n, sp.IndexedBase("y", real=True))
        == posterior(4, STATE["y"])
        == [R(7, 2), R(25, 28), R(5, 4)]
    )


def test_a_conjugate_model_stays_exact():
    S = bm.joint(
        v=bm.InverseGamma(2, 3), mu=lambda v: bm.Normal(0, var=v), y=lambda mu, v: bm.Normal(mu, var=v) ** 5
    )
    assert bm.given(S, y=[1, 2, 3, 4, 6]).v.law() == bm.InverseGamma(R(9, 2), R(44, 3))


def layout(tau):
    return bm.joint(
        mu=bm.Lebesgue(),
        tau=tau,
        theta=lambda mu, tau: bm.Normal(mu, tau) ** 5,
        y=lambda theta: bm.product(lambda mean: bm.Normal(mean, 1), theta),
    )


def test_an_improper_prior_answers_only_after_the_data():
    S, data = layout(bm.Lebesgue(POSITIVE)), [1, 2, 4, 9, -3]
    with pytest.raises(bm.NotIntegrableError):
        bm.E(S.mu)
    T = bm.given(S, y=data)
    assert (bm.evidence(S, y=data), bm.E(T.theta[3])) == pytest.approx(
        (2.13590778401309e-05, 8.747791215317351)
    )
    assert bm.E(T.tau**3) == sp.oo


def test_proper_conditionals_do_not_make_a_posterior():
    S = layout(bm.Lebesgue(POSITIVE).weight(lambda tau: 1 / tau))
    assert bm.full_conditional(S.tau).mass == 1
    with pytest.raises(bm.NullSetError) as caught:
        bm.given(S, y=[1, 2, 4, 9, -3])
    assert caught.value.which == "Cinf"


def test_bad_data_are_refused():
    S = bm.joint(theta=bm.Beta(2, 2) ** 3, y=lambda theta: bm.product(bm.Binomial, [4, 2, 5], theta))
    assert (bm.evidence(S, y=[1, 2, 0]), bm.evidence(S, y=[1, 3, 0])) == (R(9, 1225), 0)
    for values, words in [
        ({"y": [1, 3, 0]}, "C₀"),
        ({"z": 1}, "no variable 'z'"),
        ({"y": [1, 2]}, "3 entries"),
        ({"y": [1, 2, math.nan]}, "finite"),
    ]:
        with pytest.raises(bm.MeasureError, match=words):
            bm.given(S, **values)


def test_bad_graphs_are_refused():
    with pytest.raises(bm.MeasureError, match="cycle, x ← y ← x"):
        bm.joint(x=lambda y: bm.Normal(y, 1), y=lambda x: bm.Normal(x, 1))
    with pytest.raises(bm.MeasureError, match="theta needs"):
        groups(8, v=bm.Normal(0, 1))


def test_a_kernel_keeps_the_meaning_that_it_had():
    spaces = []
    for size in (2, 5):
        spaces.append(bm.joint(p=bm.Uniform(0, 1), k=lambda p: bm.Binomial(size, p)))  # noqa: B023
    assert [bm.evidence(S, k=1) for S in spaces] == [R(1, 3), R(1, 6)]


def test_a_conditional_is_explained_from_its_blanket():
    S = groups(n)
    derivation = bm.explain(S.v)
    assert derivation.result.family is bm.InverseGamma
    assert "p(v) p(θ | mu, v)" in str(derivation).replace("theta", "θ")


def test_the_graph_is_drawn_with_its_plate_and_its_data():
    ax = bm.plot(bm.given(layout(bm.Exponential(1)), y=[1, 2, 4, 9, -3]))
    shaded = [tuple(colour[:3]) != (1, 1, 1) for colour in ax.collections[0].get_facecolors()]
    assert (len(ax.patches), sum(shaded), "5" in [text.get_text() for text in ax.texts]) == (1, 1, True)
    plt.close(ax.figure)


@pytest.mark.parametrize("size", [n, 4])
def test_the_centre_of_a_mixture_sees_only_the_data_with_its_label(size):
    S = bm.joint(
        centre=bm.Normal(0, 1) ** 2,
        theta=bm.Bernoulli(R(1, 3)) ** size,
        y=lambda centre, theta: bm.product(lambda z: bm.Normal(centre[z], 1), theta),
    )
    law = bm.full_conditional(S.centre[0])
    assert (law.family, value(law.mean())) == (bm.Normal, R(1, 2))


def test_the_law_of_a_vector_keeps_its_family():
    S = bm.joint(w=bm.Dirichlet([1, 2, 3]), k=lambda w: bm.Multinomial(10, w))
    assert bm.given(S, k=[2, 3, 5]).w.law() == bm.Dirichlet([3, 5, 8])


def test_laws_with_no_density_and_random_lengths_can_be_given():
    S = bm.joint(p=bm.Uniform(0, 1), x=lambda p: p * bm.Dirac(0) + (1 - p) * bm.Normal(0, 1))
    assert (bm.given(S, x=0).p.law(), bm.evidence(S, x=0)) == (bm.Beta(2, 1), R(1, 2))
    claims = bm.joint(N=bm.Poisson(4), X=lambda N: bm.Exponential(1) ** N)
    assert bm.E(bm.given(claims, N=3).X.sum()) == 3

"""Entries and hitting times of chains, and of sums of independent entries."""

import itertools
import pickle

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, assert_formula
from scipy import sparse
from sympy import Rational as R

import bayesmeasure as bm
from bayesmeasure.processes.passages import finite, walks
from bayesmeasure.processes.passages.passage import FROM_A_POINT, PASSAGES

HALF = R(1, 2)
n, m, a, b = sp.symbols("n m a b", positive=True, integer=True)
p = sp.Symbol("p", positive=True)
WEATHER = {
    "wet": bm.Finite({"wet": R(7, 10), "dry": R(3, 10)}),
    "dry": bm.Finite({"wet": R(2, 5), "dry": R(3, 5)}),
}


def chain(initial, kernel, **options):
    return bm.joint(X=bm.MarkovChain(initial, kernel, **options)).X


def walk(start, up=HALF):
    return chain(start, lambda s: bm.Finite({s + 1: up, s - 1: 1 - up}))


def test_labelled_states_at_fixed_and_symbolic_times():
    X = chain("wet", WEATHER)
    assert_formula(bm.P(X[n] == "wet"), (4 + 3 * R(3, 10) ** n) / 7, [{n: 1}, {n: 6}])
    assert bm.P(X[1] == "wet", given=X[3] == "dry") == R(91, 139)
    assert X[:3].each(lambda s: s == "wet").sum().law()({2}) == R(33, 100)
    assert bm.E(pickle.loads(pickle.dumps(bm.hitting_time(X, {"dry"})))) == R(10, 3)
    assert bm.MarkovChain("wet", WEATHER, length=3).density(("wet", "dry", "dry")) == R(9, 50)


def test_walk_agrees_with_its_listed_paths():
    X, paths = walk(0), np.cumsum(list(itertools.product([-1, 1], repeat=8)), axis=1)
    assert_close(bm.P(X[:9].max() >= 3), np.mean(paths.max(axis=1) >= 3))
    assert_close(bm.P(bm.hitting_time(X, {3}) <= 8), np.mean(paths.max(axis=1) >= 3))
    assert_close(bm.Var(X[:n].sum()).subs(n, 9), paths.sum(axis=1).var())
    assert bm.E(X[n] * X[m]).subs({n: 7, m: 4}) == 4


def test_moments_at_a_symbolic_time():
    Z = chain(1, lambda z: bm.Poisson(p * z))
    assert_formula(bm.Var(Z[n]).subs(n, 3), p**3 * (1 + p + p**2), [{p: HALF}, {p: 1}])
    urn = chain((1, 1), lambda r, s: bm.Finite({(r + 1, s): r / (r + s), (r, s + 1): s / (r + s)}))
    assert_formula(bm.Var(urn[n][0]), n * (n + 2) / 12, [{n: 1}, {n: 9}])


def test_gamblers_ruin():
    X = walk(3)
    T = bm.hitting_time(X, {0, 10})
    assert (X[T].law()({10}), bm.E(T), bm.Var(T)) == (R(3, 10), 21, 392)
    assert (bm.E(T, given=X[T] == 10), bm.E(T, given=X[1] == 4), bm.E(X[:T].sum())) == (R(91, 3), 25, 91)
    assert bm.P(bm.hitting_time(X, {10}) < bm.hitting_time(X, {0})) == R(3, 10)


def test_symbolic_ruin_is_right_for_the_fair_coin_too():
    duration = bm.E(bm.hitting_time(walk(0, p), {-a, b}))
    for up in (HALF, R(1, 3)):
        assert_exact(duration.subs({p: up, a: 2, b: 3}), bm.E(bm.hitting_time(walk(0, up), {-2, 3})))


def test_three_routes_to_one_passage_agree():
    def mean():
        return bm.E(bm.hitting_time(walk(0, R(1, 3)), {-2, b})).subs(b, 3)

    by_roots = mean()
    with FROM_A_POINT.without(walks.of_random_walk):
        assert_exact(mean(), by_roots)
    with PASSAGES.without(finite.among_few_states):
        assert_exact(bm.E(bm.hitting_time(walk(0, R(1, 3)), {-2, 3})), by_roots)


def test_a_barrier_that_may_never_be_reached():
    X = walk(0, R(1, 3))
    T = bm.hitting_time(X, {3})
    assert (bm.P(sp.oo == T), bm.P(X[T] == 3), bm.P(X[T] != 3)) == (R(7, 8), R(1, 8), 0)
    assert (bm.E(T), bm.E(T, given=sp.oo > T)) == (sp.oo, 9)
    for question in (lambda: bm.E(X[T]), X[T].law, T.law):
        with pytest.raises(bm.MeasureError, match="∞ with positive probability"):
            question()


def test_a_difference_of_two_infinite_times_compares_with_nothing():
    X = walk(0, R(1, 3))
    first, second = bm.hitting_time(X, {1}), bm.hitting_time(X, {2})
    assert (bm.P(first < second), bm.P(first == second), bm.P(second - first == 1)) == (HALF, HALF, R(1, 6))


def test_first_passage_has_three_regimes():
    T = bm.hitting_time(walk(0, p), {1})
    assert [bm.E(T).subs(p, up) for up in (R(1, 3), HALF, R(2, 3))] == [sp.oo, sp.oo, 3]
    assert bm.P(sp.oo > T).subs(p, R(1, 3)) == HALF
    golden = bm.P(bm.hitting_time(chain(a, lambda s: bm.Finite([s - 1, s + 2])), {0}) < sp.oo)
    assert_formula(golden, ((sp.sqrt(5) - 1) / 2) ** a, [{a: 1}, {a: 4}])


def test_a_probability_that_may_vanish_is_a_case_of_its_own():
    T = bm.hitting_time(chain(1, {0: bm.Dirac(0), 1: bm.Bernoulli(p)}), {0})
    assert [bm.P(sp.oo > T).subs(p, stay) for stay in (HALF, 1)] == [1, 0]


def test_birth_and_death_with_a_symbolic_barrier():
    reflected = chain(0, lambda s: bm.Finite([s + 1, max(s - 1, 0)]))
    assert_formula(bm.E(bm.hitting_time(reflected, {n})), n * (n + 1), [{n: 1}, {n: 2}, {n: 9}])
    coupons = chain(0, lambda s: bm.Finite({s + 1: 1 - s / n, s: s / n}))
    assert_formula(bm.E(bm.hitting_time(coupons, {n})), n * sp.harmonic(n), [{n: 1}, {n: 6}])
    assert bm.E(bm.hitting_time(chain(0, lambda s: bm.Finite([(s + 1) % 7, (s - 1) % 7])), {0}, start=1)) == 7


def test_mean_return_to_an_empty_queue_with_discouraged_arrivals():
    def step(s):
        return bm.Finite([s + 1, max(s - 1, 0), s], [HALF / (s + 1), HALF, HALF - HALF / (s + 1)])

    assert_exact(bm.E(bm.hitting_time(chain(0, step), {0}, start=1)), sp.E)


def test_extinction_is_the_least_fixed_point():
    T = bm.hitting_time(chain(1, lambda z: bm.Poisson(2 * z)), {0})
    assert_estimate(bm.P(sp.oo > T), 0.20318786997997995)
    assert_exact(bm.P(T <= 2), sp.exp(2 * sp.exp(-2) - 2))
    extinct = bm.P(bm.hitting_time(chain(1, lambda z: bm.Binomial(2 * z, p)), {0}) < sp.oo)
    assert [extinct.subs(p, chance) for chance in (R(1, 4), HALF, R(3, 4))] == [1, 1, R(1, 9)]


def test_hitting_times_of_independent_entries_and_their_sums():
    U = bm.joint(U=bm.Uniform(0, 1) ** sp.oo).U
    T = bm.hitting_time(U, sp.Interval(R(3, 4), 1))
    assert (bm.E(T), bm.E(U[: T + 1].sum()), U[T].law()) == (3, 2, bm.Uniform(R(3, 4), 1))
    assert_exact(bm.E(bm.hitting_time(U.cumsum(), lambda s: s > 1) + 1), sp.E)
    S = bm.joint(X=bm.DiscreteUniform(1, 6) ** sp.oo).X.cumsum()
    T = bm.hitting_time(S, lambda s: s >= 10)
    assert bm.E(S[T]) == R(7, 2) * bm.E(T + 1)


@pytest.mark.parametrize(("up", "size"), [(0.5, 3000), (0.3, 200)])
def test_long_chain_in_floats_is_accurate_however_long_the_wait(up, size):
    matrix = sparse.diags_array(
        [[1 - up] * size, [1 - up] + [0] * (size - 1) + [up], [up] * size], offsets=[-1, 0, 1]
    )
    waits = itertools.accumulate(range(size - 1), lambda wait, _: (1 + (1 - up) * wait) / up, initial=1 / up)
    assert_close(bm.E(bm.hitting_time(chain(0, bm.transition_kernel(matrix)), {size})), sum(waits))


def test_a_faulty_row_is_named_and_no_horizon_is_cut():
    with pytest.raises(bm.MeasureError, match="state 7 has mass 3/4"):
        bm.E(chain(0, lambda s: bm.Finite({s + 1: HALF, s - 1: HALF if s < 7 else R(1, 4)}))[n])
    with pytest.raises(bm.MeasureError, match="state 'b'"):
        chain("a", {"a": bm.Finite(["a", "b"])})
    with pytest.raises(bm.MeasureError, match="whole number"):
        chain("wet", WEATHER, length=-3)
    with pytest.raises(bm.UndecidedError):
        bm.E(bm.hitting_time(chain(0, lambda x: bm.Normal(x, 1)), lambda x: abs(x) > 1))
